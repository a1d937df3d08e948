//! `under-provisioned`.

use nosql_model_core::design::{Design, Finding, Severity};
use nosql_model_core::rule::RuleInfo;

use crate::annotate::BoundLayout;
use crate::heat::capacity_for;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "under-provisioned",
    "A table or GSI has less capacity than its peak takes",
    "Requests beyond the capacity are throttled once the burst credit is spent, and auto scaling takes minutes to \
     follow.",
    "Provision for the peak, or pay on demand.",
)
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/Constraints.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Order: {count: 1M, fields: {id: uuid}}
reads: {}
writes:
  place: {insert: Order, rate: 50/s, peak: 4}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: order, entity: Order, role: home, partition_key: [id]}
binding:
  key_encoding: 1
  tables:
    - name: shop
      capacity: {read: 10, write: 100}
      items:
        - {structure: order, partition_prefix: ORDER, sort_prefix: ORDER}
";

pub(super) fn check(layout: BoundLayout<'_>, _design: &Design) -> Vec<Finding> {
    let mut findings = Vec::new();
    for container in layout.containers().into_iter().filter(|container| container.is_provisioned) {
        let name = &container.throughput.container;
        for (kind, peak, capacity) in container.sides().into_iter().filter(|(_, peak, capacity)| peak > capacity) {
            let message = format!("`{name}` takes {peak} {kind} units a second at peak, and has {capacity}");
            let fix = format!("Provision {} {kind} units, or pay on demand.", capacity_for(peak));
            findings.push(RULE.finding(Severity::Error, &container.busiest.structure.name, message).with_fix(fix));
        }
    }
    findings
}
