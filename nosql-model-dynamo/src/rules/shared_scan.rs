//! `shared-scan`.

use nosql_model_core::design::{Access, Design, Finding, PatternReport, Severity};
use nosql_model_core::model::Count;
use nosql_model_core::rule::RuleInfo;

use crate::annotate::BoundLayout;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "shared-scan",
    "A pattern scans a table that also holds other item types",
    "A scan reads and bills every item of its table, not only those of the type that it wants.",
    "Move the scanned structure to a table of its own in the layout's binding, or give the pattern a condition.",
)
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/Scan.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Room: {count: 50, fields: {id: int, topic: string}}
  Message: {count: 1B, key: [room, id], fields: {id: int}}
relationships:
  - {kind: one-to-many, from: Room.messages, to: Message.room}
reads:
  rooms: {from: Room, rate: 1/s} # reads every message too
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: room, entity: Room, role: home, partition_key: [id]}
  - {name: message, entity: Message, role: home, partition_key: [room.id], sort_key: [id]}
";

pub(super) fn check(layout: BoundLayout<'_>, design: &Design) -> Vec<Finding> {
    let finding = |plan: &PatternReport| {
        let scan = plan.steps.iter().find(|step| step.request["operation"] == "Scan")?;
        let table = scan.request["input"]["TableName"].as_str()?;
        let types = layout.codec.all().filter(|found| found.index.is_none() && found.table.name == table).count();
        let units = Count::new(plan.read_units?);
        let message =
            format!("its scan reads all {types} item types of `{table}`, and a call takes {units} read units");
        (types > 1).then(|| RULE.finding(Severity::Warning, &plan.name, message))
    };
    design.patterns().filter(|plan| plan.access == Access::Scan).filter_map(finding).collect()
}
