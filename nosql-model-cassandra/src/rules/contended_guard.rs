//! `hot-partition`.

use nosql_model_core::design::{Finding, Severity};
use nosql_model_core::rule::RuleInfo;

use super::BoundTable;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "hot-partition",
    "Lightweight transactions queue on one partition",
    "Paxos decides one at a time in each partition, so they time out at a far lower rate than plain writes would.",
    "State the facts that spare them, such as `blind` and `generated`, or model the increments as records to be counted.",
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

pub(super) fn check(BoundTable { profile, usage, report, .. }: &BoundTable<'_>) -> Option<Finding> {
    let most = 1.0 / (profile.latency.round_trip.seconds() + profile.latency.guard.seconds());
    let writes = report.hottest.writes_per_s;
    (usage.guarded && writes > most).then(|| {
        let message = format!(
            "its busiest partition takes {writes:.0} writes a second, and can take only about {most:.0} of those \
             that are lightweight transactions"
        );
        RULE.finding(Severity::Warning, &report.name, message)
    })
}
