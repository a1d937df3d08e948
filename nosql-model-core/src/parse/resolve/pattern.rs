//! What reads and writes share: conditions, their parameters, and traffic.

use std::collections::{BTreeMap, BTreeSet};

use super::section::Section;
use super::tokens::Tokens;
use crate::model::diagnostic::DiagnosticKind::{Conflict, Duplicate, InvalidValue, TypeMismatch};
use crate::model::value::Type;
use crate::model::{Condition, Disjunction, EntityId, Hop, Model, Node, Path, Test, Traffic};
use crate::parse::{Mistake, limits};

/// A place for conditions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clause {
    /// With `optional_where`, if the section has that.
    Where,
    /// It tests the record's own fields and references.
    Require,
    /// It compares the record's own fields with constants.
    UniqueWhere,
}

/// The type of each parameter of one pattern, and the term that first gave it one.
#[derive(Default)]
pub(super) struct Parameters(BTreeMap<String, (Type, String)>);

impl Parameters {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// A clause's plain conditions and its other items, each sorted and distinct.
    pub fn conditions(
        &mut self,
        model: &Model,
        section: &Section<'_>,
        clause: Clause,
        entity: EntityId,
    ) -> (Vec<Condition>, Vec<Disjunction>) {
        let keys: &[&str] = match clause {
            Clause::Where => &["where", "optional_where"],
            Clause::Require => &["require"],
            Clause::UniqueWhere => &["where"],
        };
        let (mut conditions, mut disjunctions) = (BTreeSet::new(), BTreeMap::new());
        for key in keys {
            for item in section.items(key, limits::CLAUSES) {
                let parsed = section.report.parse(item, |text| {
                    let either = Disjunction {
                        alternatives: model.parse_alternatives(entity, text)?,
                        is_optional: *key == "optional_where",
                    };
                    check_place(model, &either, clause, entity)?;
                    either.tests().try_for_each(|condition| self.note(model, condition)).map(|()| either.clone())
                });
                match parsed {
                    Some(either) if either.is_optional || either.alternatives.len() > 1 => {
                        _ = disjunctions.insert(either, item)
                    }
                    Some(plain) => conditions.extend(plain.alternatives.concat()),
                    // YAML has cut `in (1, 2)` at its comma, and the items after it are the other pieces.
                    None if item.text().is_some_and(|text| text.matches('(').count() > text.matches(')').count()) => {
                        break;
                    }
                    None => {}
                }
            }
        }
        check_relatives(model, section, &conditions, &disjunctions);
        (conditions.into_iter().collect(), disjunctions.into_keys().collect())
    }

    fn note(&mut self, model: &Model, condition: &Condition) -> Result<(), Mistake> {
        let field = &model[condition.term.path.field].ty;
        let scalar = match field.element().unwrap_or(field) {
            Type::Enum => Type::String,
            other => other.clone(),
        };
        let ty = if matches!(condition.test, Test::In(_) | Test::ContainsAny(_)) {
            Type::List(Box::new(scalar))
        } else {
            scalar
        };
        for name in condition.parameters() {
            let first = || (ty.clone(), model.spell_condition(condition));
            let (earlier, place) = self.0.entry(name.clone()).or_insert_with(first);
            if *earlier != ty {
                let message = format!("`:{name}` is {} here, but {} in `{place}`", describe(&ty), describe(earlier));
                return Err(Mistake::new(TypeMismatch, message, "give one of the two another name"));
            }
        }
        Ok(())
    }
}

fn check_place(model: &Model, either: &Disjunction, clause: Clause, entity: EntityId) -> Result<(), Mistake> {
    if either.is_optional && either.switches().next().is_none() {
        return Err(Mistake::new(
            InvalidValue,
            "this has no parameter, so it would always apply",
            "move it to `where`",
        ));
    }
    for Condition { term, .. } in either.tests().filter(|_| clause != Clause::Where) {
        check_own(model, entity, &term.path, "test a relative's field in the `where` of a pattern")?;
    }
    let is_plain = |condition: &Condition| condition.is_constant() && condition.term.path.hops.is_empty();
    if clause == Clause::UniqueWhere && (either.alternatives.len() > 1 || !either.tests().all(is_plain)) {
        let message = "a unique list's conditions compare the record's own fields with constants, and have no `or`";
        return Err(Mistake::new(
            InvalidValue,
            message,
            "write it like `deleted_at is null`, or use `in` for several values",
        ));
    }
    Ok(())
}

pub(super) fn check_own(model: &Model, entity: EntityId, path: &Path, suggestion: &str) -> Result<(), Mistake> {
    if path.hops.is_empty() || model.record_paths(entity).contains(path) {
        return Ok(());
    }
    Err(Mistake::new(
        TypeMismatch,
        format!("`{}` is not the record's own field or reference", model.spell(path)),
        suggestion,
    ))
}

/// Conditions that share a to-many relationship speak of one relative, which has no meaning across an `or`.
fn check_relatives(
    model: &Model,
    section: &Section<'_>,
    plain: &BTreeSet<Condition>,
    others: &BTreeMap<Disjunction, &Node>,
) {
    let mut taken: BTreeSet<Vec<Hop>> = model.expansions(plain.iter().map(|it| &it.term.path)).into_iter().collect();
    for (either, node) in others {
        let routes = model.expansions(either.tests().map(|it| &it.term.path));
        if let Some(route) = routes.iter().find(|route| taken.contains(*route)) {
            let message = format!(
                "another item also tests `{}`, so it isn't clear whether both mean one relative",
                model.spell_route(route)
            );
            section.report.say(node, Conflict, message, "join the two with `and`, in one item");
        }
        taken.extend(routes);
    }
}

/// An `order_by` of the record's own paths, with as much of the key after it as tells all records apart.
pub(super) fn record_order(model: &Model, section: &Section<'_>, entity: EntityId) -> Vec<(Path, bool)> {
    let mut order: Vec<(Path, bool)> = Vec::new();
    for item in section.items("order_by", limits::CLAUSES) {
        let part = section.report.parse(item, |text| {
            let (path, descends) = Tokens::all(text, |tokens| {
                Ok((model.compared(model.read_path(entity, tokens)?), tokens.direction()?))
            })?;
            check_own(model, entity, &path, "order by a field of the record itself")?;
            model.check_ordered(&path)?;
            let twice = || Mistake::new(Duplicate, "the order already has this term", "remove one of the two");
            order.iter().all(|(held, _)| *held != path).then_some((path, descends)).ok_or_else(twice)
        });
        order.extend(part);
    }
    let descends = order.last().is_some_and(|(_, descends)| *descends);
    let rest = model[entity].key.iter().filter(|path| order.iter().all(|(held, _)| held != *path));
    let rest = Vec::from_iter(rest.map(|path| (path.clone(), descends)));
    [order, rest].concat()
}

fn describe(ty: &Type) -> String {
    match ty.element().unwrap_or(ty) {
        Type::Decimal { scale } => format!("of type {ty} with scale {scale}"),
        _ => format!("of type {ty}"),
    }
}

pub(super) fn traffic(section: &Section<'_>) -> Traffic {
    let peak = section.get("peak").and_then(|node| section.report.number(node, 1.0..=limits::PEAK, false));
    Traffic {
        rate: section.require("rate", "100/s").and_then(|node| section.report.quantity(node)).unwrap_or_default(),
        peak: peak.map_or(1.0, |peak| peak.get()),
        hottest: section.quantity("hottest"),
        latency: section.quantity("latency"),
    }
}
