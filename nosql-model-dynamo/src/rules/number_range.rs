//! `number-range`.

use nosql_model_core::design::{Design, Finding, Severity};
use nosql_model_core::model::FieldId;
use nosql_model_core::rule::RuleInfo;
use nosql_model_core::structure::Shape;
use nosql_model_core::value::Value;

use crate::annotate::BoundLayout;
use crate::codec::values::holds_float;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "number-range",
    "A float's `range` reaches beyond DynamoDB's numbers, whose magnitudes are from 1E-130 to under 1E+126",
    "A write of such a value fails, since it would otherwise be rounded.",
    "Store the value in another unit, as its logarithm, or as text.",
)
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/Constraints.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Position: {count: 1M, fields: {id: uuid, games: {type: float, range: [0, 1.0e170]}}}
reads: {}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: position, entity: Position, role: home, partition_key: [id]}
";

pub(super) fn check(layout: BoundLayout<'_>, _design: &Design) -> Vec<Finding> {
    let model = layout.codec.schema.model();
    let mut findings = Vec::new();
    for (id, field) in model.fields() {
        let mut ends = field.range.iter().flat_map(|(least, greatest)| [least, greatest]);
        let Some(end) = ends.find(|end| matches!(end, Value::Float(number) if !holds_float(*number))) else { continue };
        let holder = layout.codec.all().find(|found| holds(&found.structure.shape, id));
        findings.extend(holder.map(|found| {
            let message = format!("`{}` reaches {end}, which DynamoDB's numbers don't", model.spell_field(id));
            RULE.finding(Severity::Warning, &found.structure.name, message)
        }));
    }
    findings
}

fn holds(shape: &Shape, field: FieldId) -> bool {
    shape.columns.iter().any(|column| {
        column.path().is_some_and(|path| path.field == field)
            || column.embed().is_some_and(|embed| holds(&embed.shape, field))
    })
}
