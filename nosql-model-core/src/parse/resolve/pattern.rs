//! What reads and writes share: conditions, their parameters, and traffic.

use std::collections::BTreeMap;

use super::section::Section;
use crate::model::diagnostic::DiagnosticKind::TypeMismatch;
use crate::model::value::Type;
use crate::model::{Condition, EntityId, Model, Operand, Test, Traffic};
use crate::parse::{Mistake, limits};

/// The type of each parameter of one pattern, and the term that first gave it one.
#[derive(Default)]
pub(super) struct Parameters(BTreeMap<String, (Type, String)>);

impl Parameters {
    /// The conditions under `key`, sorted and distinct. Those under `require` test the record's own fields.
    pub fn conditions(&mut self, model: &Model, section: &Section<'_>, key: &str, entity: EntityId) -> Vec<Condition> {
        let mut parse = |text: &str| {
            let condition = model.parse_condition(entity, text)?;
            if key == "require" && !model.record_paths(entity).contains(&condition.term.path) {
                let message =
                    format!("`{}` is not the record's own field or reference", model.spell(&condition.term.path));
                return Err(Mistake::new(TypeMismatch, message, "test a relative's field in `where`"));
            }
            self.note(model, &condition).map(|()| condition)
        };
        let mut conditions = Vec::new();
        for item in section.items(key, limits::CLAUSES) {
            let condition = section.report.parse(item, &mut parse);
            // YAML has cut `in (1, 2)` at its comma, and the items after it are the other pieces.
            if condition.is_none() && item.text().is_some_and(|text| text.contains('(') && !text.contains(')')) {
                break;
            }
            conditions.extend(condition);
        }
        conditions.sort();
        conditions.dedup();
        conditions
    }

    fn note(&mut self, model: &Model, condition: &Condition) -> Result<(), Mistake> {
        let field = &model[condition.term.path.field].ty;
        let scalar = match field.element().unwrap_or(field) {
            Type::Enum => Type::String,
            other => other.clone(),
        };
        let ty = if matches!(condition.test, Test::In(_)) { Type::List(Box::new(scalar)) } else { scalar };
        for operand in condition.test.operands() {
            let Operand::Parameter(name) = operand else { continue };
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
