//! `contention`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity};

use crate::storage::profile::Transactions;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "contention",
    "Writes that take turns on one record come too fast",
    "A compare-and-set, a lightweight transaction and a transaction that conflicts each succeed one at a time. The \
     others wait and try again, and some end in an error. Past five times the limit, it is a `hot-record` error.",
    "Gather the writes before sending them, or record each change as a new entity. On Cassandra, state the facts that \
     spare a lightweight transaction, such as `blind` and `generated`.",
)
.options(&["latency.guard"])
.reference("https://cassandra.apache.org/doc/latest/cassandra/architecture/guarantees.html")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Product: {count: 10k, fields: {id: uuid, stock: int}}
reads: {}
writes:
  sell: {update: Product, increment: [stock], require: [stock > 0], rate: 800/s, hottest: 50%}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: product, entity: Product, role: home, partition_key: [id]}
";

/// No server bore much more than so many times its estimated limit; see docs/benchmarks.md.
pub(super) const SURELY_BEHIND: f64 = 5.0;

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let contended = context
        .structures()
        .filter(|(_, usage, _)| usage.contention.utilization > 1.0 && usage.contention.utilization <= SURELY_BEHIND);
    contended
        .map(|(_, usage, report)| {
            RULE.finding(
                Severity::Warning,
                &report.name,
                message(context, usage.contention.writes_per_s, usage.contention.utilization),
            )
        })
        .collect()
}

pub(super) fn message(context: &RuleContext<'_>, writes: f64, utilization: f64) -> String {
    let unit = match context.profile.capabilities.transactions {
        Transactions::Unguarded => "partition",
        _ => "record",
    };
    let most = writes / utilization;
    format!("at peak {writes:.0} writes a second take turns on its busiest {unit}, which bears about {most:.0}")
}
