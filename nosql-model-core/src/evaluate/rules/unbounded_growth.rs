//! `unbounded-growth`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Quantity, Severity};
use crate::model::{ByteSize, Model};
use crate::storage::structure::Shape;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "unbounded-growth",
    "Nothing bounds a record's size",
    "It works until one record outgrows the limit, and then that record can't be written.",
    "Give the collection a `max_items` or the relationship a `max`, or make its elements an entity.",
)
.reference("https://www.mongodb.com/docs/manual/data-modeling/design-antipatterns/")
.example("mongo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Post: {count: 1M, fields: {id: uuid, likes: {type: list<uuid>, items: 40}}} # no max_items
reads: {}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: post, entity: Post, role: home, sort_key: [id]}
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let stored = context.structures().filter(|(structure, ..)| structure.base.is_none());
    let findings = stored.filter_map(|(structure, _, report)| {
        let mut found = Vec::new();
        unbounded(context.model, &structure.shape, &mut found);
        (!found.is_empty()).then_some(())?;
        let (largest, limit) = (ByteSize::from_bytes(report.record_bytes.max), context.limits.record_bytes);
        let mut message =
            format!("its records hold {}, which nothing bounds; the largest is put at {largest}", found.join(" and "));
        if limit.bytes().is_finite() {
            let when = context.reached(&report.name, Quantity::RecordBytes).unwrap_or_default();
            message += &format!(", and the limit is {limit}{when}");
        }
        Some(RULE.finding(Severity::Warning, &report.name, message))
    });
    findings.collect()
}

fn unbounded(model: &Model, shape: &Shape, found: &mut Vec<String>) {
    for column in &shape.columns {
        found.extend(
            column
                .path()
                .filter(|path| column.ty.element().is_some() && model[path.field].max_items.is_none())
                .map(|path| model.spell_field(path.field)),
        );
        if let Some(embed) = column.embed() {
            let is_bounded = embed.limit.is_some()
                || !model.is_many(embed.hop)
                || model.side(embed.hop).max.is_some()
                || (embed.shape.grouped && embed.shape.key_len() == 0);
            found.extend((!is_bounded).then(|| model.spell_hop(embed.hop)));
            unbounded(model, &embed.shape, found);
        }
    }
}
