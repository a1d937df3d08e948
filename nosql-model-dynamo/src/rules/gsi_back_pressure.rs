//! `gsi-back-pressure`.

use nosql_model_core::design::{Design, Finding, Severity};
use nosql_model_core::rule::RuleInfo;

use crate::annotate::BoundLayout;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "gsi-back-pressure",
    "A GSI that can't keep up throttles the writes of its table",
    "The table's own key may be well spread and its capacity ample, and its writes still fail. `hot-partition` or \
     `under-provisioned` reports the index itself.",
    "Add `shard(n)` to the index's partition key, project less, or provision the GSI for its writes.",
)
.options(&["limits.partition_writes"])
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/gsi-throttling.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Order: {count: 100M, fields: {id: uuid, state: {type: enum, values: {open: 80%, paid: 20%}}}} # most are open
reads: {}
writes:
  place: {insert: Order, rate: 2k/s}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: order, entity: Order, role: home, partition_key: [id]}
  - {name: by_state, entity: Order, index_of: order, partition_key: [state], sort_key: [id]}
";

pub(super) fn check(_layout: BoundLayout<'_>, design: &Design) -> Vec<Finding> {
    let findings = design.structures.iter().filter_map(|item| {
        let pressure = item.back_pressure.as_ref().filter(|pressure| pressure.utilization > 1.0)?;
        let held_up = design
            .writes
            .iter()
            .filter(|write| write.uses.contains(&pressure.index) && write.uses.contains(&item.name));
        let names: Vec<&str> = held_up.map(|write| write.name.as_str()).collect();
        let message = format!(
            "at peak its index `{}` takes {:.0}% of the writes that it bears, which throttles {}",
            pressure.index,
            100.0 * pressure.utilization,
            names.join(", ")
        );
        Some(RULE.finding(Severity::Warning, &item.name, message))
    });
    findings.collect()
}
