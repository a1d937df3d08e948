//! `throughput-quota`.

use nosql_model_core::design::{Design, Finding, Severity};
use nosql_model_core::model::Count;
use nosql_model_core::rule::RuleInfo;

use crate::annotate::BoundLayout;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "throughput-quota",
    "A table or GSI takes more than the account's quota of units",
    "On demand, requests beyond the quota are throttled; provisioned, capacity beyond it is refused. It is a \
     warning, since AWS raises the quota on request.",
    "Ask AWS for a higher quota and set `table_units` to it, or set `tables: multiple`.",
)
.options(&["table_units"])
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/ServiceQuotas.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Event: {count: 1B, growth: 0, fields: {id: uuid}}
reads: {}
writes:
  log: {insert: Event, rate: 50k/s}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: event, entity: Event, role: home, partition_key: [id]}
";

pub(super) fn check(layout: BoundLayout<'_>, _design: &Design) -> Vec<Finding> {
    let (quota, mut findings) = (layout.backend.options.table_units, Vec::new());
    for container in layout.containers() {
        for (kind, peak, capacity) in container.sides() {
            let units = Count::new(if container.is_provisioned { capacity } else { peak });
            let message = format!(
                "`{}` needs {units} {kind} units a second, and the quota is {quota}",
                container.throughput.container
            );
            findings.extend(
                (units > quota).then(|| RULE.finding(Severity::Warning, &container.busiest.structure.name, message)),
            );
        }
    }
    findings
}
