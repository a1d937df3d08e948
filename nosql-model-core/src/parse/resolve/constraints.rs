//! What limits an entity's records: unique lists, a retention and a cap.

use std::collections::BTreeSet;

use super::entities::{Declared, spell_out};
use super::pattern::{Clause, Parameters, record_order};
use super::section::Section;
use crate::model::diagnostic::DiagnosticKind::{Conflict, InvalidValue, TypeMismatch};
use crate::model::{Cap, Duration, KeyPart, Model, Node, PartialUnique, Path, Retention};
use crate::parse::{Mistake, limits, schema};

impl Declared<'_> {
    pub(super) fn constrain(&self, model: &mut Model) {
        let (unique, retention, cap) = (self.unique_lists(model), self.retention(model), self.cap(model));
        let (whole, partial): (Vec<_>, Vec<_>) = unique.into_iter().partition(|it| it.conditions.is_empty());
        let entity = &mut model.entities[self.id.index()];
        (entity.unique, entity.partially_unique) = (whole.into_iter().map(|it| it.paths).collect(), partial);
        (entity.retention, entity.cap) = (retention, cap);
    }

    fn paths(&self, model: &Model, node: &Node) -> Option<Vec<Path>> {
        self.section.report.ok(node, spell_out(model, &self.parts(model, node, false)?))
    }

    fn unique_lists(&self, model: &Model) -> Vec<PartialUnique> {
        let whole = |paths| PartialUnique { paths, conditions: Vec::new() };
        let mut lists = Vec::from_iter(self.unique.iter().map(|field| whole(vec![model.compared(Path::own(*field))])));
        match self.section.items("unique", limits::CLAUSES) {
            items @ [first, _, ..] if items.iter().all(|item| item.text().is_some()) => {
                let suggestion = "write `[[a, b]]` if they are unique together, or `[[a], [b]]` if each is";
                self.section.report.say(first, InvalidValue, "`unique` is a list of lists", suggestion);
            }
            items => lists.extend(items.iter().filter_map(|item| match item.is_map() {
                true => self.partially_unique(model, item),
                false => self.paths(model, item).map(whole),
            })),
        }
        // A list that is unique among all records says all that it could among some.
        lists.sort_by(|a, b| (&a.conditions, &a.paths).cmp(&(&b.conditions, &b.paths)));
        let as_set = |list: &[Path]| list.iter().cloned().collect::<BTreeSet<_>>();
        let mut seen = BTreeSet::from([(as_set(&model[self.id].key), Vec::new())]);
        lists.retain(|it| {
            !seen.contains(&(as_set(&it.paths), Vec::new())) && seen.insert((as_set(&it.paths), it.conditions.clone()))
        });
        lists
    }

    fn partially_unique(&self, model: &Model, node: &Node) -> Option<PartialUnique> {
        let section = Section::open(self.section.report, node, node, "a unique list", schema::Unique::KEYS)?;
        let (conditions, _) = Parameters::default().conditions(model, &section, Clause::UniqueWhere, self.id);
        Some(PartialUnique { paths: self.paths(model, section.require("fields", "[phone]")?)?, conditions })
    }

    fn retention(&self, model: &Model) -> Option<Retention> {
        let (report, node) = (self.section.report, self.section.get("retention")?);
        let section = Section::open(report, node, node, "a retention", schema::Retention::KEYS)?;
        let field = section.require("field", "created_at").and_then(|node| {
            report.parse(node, |name| match model.parse_member(self.id, name)? {
                KeyPart::Field(field) if model[field].ty.is_time() => Ok(field),
                _ => {
                    let suggestion = "name the field from which a record's life is counted";
                    Err(Mistake::new(TypeMismatch, format!("`{name}` is not a timestamp or date"), suggestion))
                }
            })
        });
        let totals = section.quantity::<Duration>("totals").filter(|totals| totals.millis() > 0);
        let is_owned = model[self.id].hops.iter().any(|hop| model.owns(hop.reversed()));
        if let Some(node) = section.get("totals").filter(|_| is_owned) {
            let message = "totals can't outlast records that go with an owner, as nothing would find them to remove";
            report.say(node, Conflict, message, "remove `owned` from the relationship");
        }
        let node = section.require("keep", "90d")?;
        let keep: Duration = report.quantity(node)?;
        if keep.millis() == 0 && keep.seconds() > 0.0 {
            report.expected(node, "0, or a duration of at least 1ms", "say how long a record lives, as in `90d`");
        }
        Some(Retention { field: field?, keep, totals })
    }

    fn cap(&self, model: &Model) -> Option<Cap> {
        let (report, node) = (self.section.report, self.section.get("cap")?);
        let section = Section::open(report, node, node, "a cap", schema::Cap::KEYS)?;
        let order = section.require("order_by", "[at desc]").map(|_| record_order(model, &section, self.id));
        let limit = section.require("limit", "1k").and_then(|node| report.number(node, 1.0..=limits::LIMIT, true));
        let mut per = Vec::new();
        if let Some(node) = section.get("per").filter(|node| !node.items().is_empty()) {
            per = self.paths(model, node)?;
            let is_optional = |path: &&Path| {
                path.hops.first().map_or(model[path.field].optional, |hop| model[hop.relationship].optional)
            };
            if let Some(path) = per.iter().find(is_optional) {
                let message =
                    format!("`{}` is optional, so a record could be in no group", model.spell_part(path.first_part()));
                report.say(node, TypeMismatch, message, "remove its `optional`");
            }
        }
        Some(Cap { per, order: order?, limit: limit?.get() as usize })
    }
}
