//! `read-amplification`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Access, Finding, Severity};
use crate::model::Count;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "read-amplification",
    "A read examines far more than it returns",
    "Most of its time and cost go on rows that the caller never sees.",
    "Narrow the conditions, or group by something whose totals can be kept on write.",
)
.options(&["limits.examined_per_returned"])
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/Query.Other.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Order: {count: 10M, fields: {id: uuid, buyer: {type: uuid, distinct: 2k}, total: int}}
reads:
  spent: {from: Order, where: [buyer = :buyer], aggregate: {all: sum(total)}, rate: 10/s}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: order, entity: Order, role: home, partition_key: [buyer], sort_key: [id]} # keeps no totals
";

const KEY_ITS_CONDITIONS: &str = "Give it an equality that narrows it, or order it by the field that its range is on.";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let most = context.limits.examined_per_returned;
    let findings =
        context
            .design
            .reads
            .iter()
            .zip(context.model.reads())
            .filter(|(read, _)| read.access != Access::Scan)
            .filter_map(|(read, stated)| {
                let (examined, returned) = (read.records_examined?, read.records_returned?.max(1.0));
                (examined > returned * most.get()).then(|| {
                    let [examined, returned] = [examined, returned].map(|records| Count::new(records.round()));
                    let message = format!(
                        "it examines {examined} records to return {returned}, and the guideline is {most} for each"
                    );
                    RULE.finding(Severity::Warning, &read.name, message)
                        .with_fix(if stated.query.aggregates.is_empty() { KEY_ITS_CONDITIONS } else { "" })
                })
            });
    findings.collect()
}
