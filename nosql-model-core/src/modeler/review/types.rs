//! Holding a table's column types against the model's.

use super::remarks::Remarks;
use super::tables::Draft;
use crate::design::Severity;
use crate::model::value::Type;
use crate::model::{FieldId, Model, Query};

pub(super) fn check(model: &Model, name: &str, draft: &Draft<'_>, remarks: &mut Remarks) {
    let keys = || std::iter::once(&draft.table.key).chain(draft.table.indexes.iter().map(|index| &index.key));
    for (column, native) in &draft.table.types {
        let (Some([part]), Some(held)) = (draft.subject.meaning(column).map(|it| it.parts()), &native.ty) else {
            continue;
        };
        let Some(path) = part.plain() else { continue };
        let (wanted, spelled) = (&model[path.field].ty, &native.spelled);
        let is_sorted = keys().any(|key| key.sort.iter().any(|(name, _)| name.text == *column));
        let (severity, harm) = match (held, wanted) {
            (Type::String, wanted) if wanted.is_number() && is_sorted => {
                let reads = model.reads().iter().filter(|read| relies_on_order(&read.query, path.field));
                let reads = Vec::from_iter(reads.map(|read| format!("`{}`", read.name)));
                if reads.is_empty() {
                    continue;
                }
                (
                    Severity::Error,
                    format!(
                        "sorts 9 after 10, so {} gets wrong rows unless every value is padded",
                        reads.join(" and ")
                    ),
                )
            }
            (Type::Float, Type::Decimal { .. }) => (Severity::Warning, "rounds its values".to_owned()),
            (Type::Date, Type::Timestamp) => (Severity::Warning, "loses the time of day".to_owned()),
            (held, Type::String | Type::Uuid | Type::Json | Type::Bytes) if held.is_number() || *held == Type::Bool => {
                (Severity::Error, "refuses its values".to_owned())
            }
            (Type::Uuid | Type::Bool, wanted) if wanted.is_number() => {
                (Severity::Error, "refuses its values".to_owned())
            }
            _ => continue,
        };
        let message =
            format!("`{column}` holds the {wanted} {} as `{spelled}`, which {harm}", model.spell_field(path.field));
        remarks.fault(severity, name, message, "Give the column the type of its values, or correct the model's.");
    }
}

fn relies_on_order(query: &Query, field: FieldId) -> bool {
    query.order.iter().filter_map(|order| order.term()).any(|term| term.path.field == field)
        || query.tests().any(|condition| condition.term.path.field == field && condition.is_range())
        || query.includes.iter().any(|include| relies_on_order(&include.query, field))
}
