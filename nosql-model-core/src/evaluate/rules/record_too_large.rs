//! `record-too-large`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Quantity, Severity};
use crate::model::ByteSize;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "record-too-large",
    "A document, item, row or value passes a limit",
    "Past the engine's limit the write fails; well before it, every read and write of the record is slow.",
    "Lower the `max_size` or `max` behind it, reference what is embedded, or keep large values in an object \
     store.",
)
.options(&["limits.record_bytes", "limits.advised_record_bytes"])
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/Constraints.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Scan: {count: 1k, fields: {id: uuid, image: {type: bytes, size: 50KB, max_size: 2MB}}} # an item holds 400 KiB
reads: {}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: scan, entity: Scan, role: home, partition_key: [id]}
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let limits = [
        (Severity::Error, context.limits.record_bytes, "limit"),
        (Severity::Warning, context.limits.advised_record_bytes, "advised size"),
    ];
    let findings = context.design.structures.iter().filter_map(|structure| {
        let largest = ByteSize::from_bytes(structure.record_bytes.max);
        let (severity, limit, kind) = limits.into_iter().find(|(_, limit, _)| largest > *limit)?;
        let when = context.reached(&structure.name, Quantity::RecordBytes).filter(|_| severity == Severity::Error);
        let message = format!("its largest record is {largest}, and the {kind} is {limit}{}", when.unwrap_or_default());
        Some(RULE.finding(severity, &structure.name, message))
    });
    findings.collect()
}
