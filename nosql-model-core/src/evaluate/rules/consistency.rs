//! `consistency`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "consistency",
    "A strong read can't rely on what would serve it best",
    "An index that lags can miss an acknowledged write, so the read has to go another way.",
    "Keep the read's key in a structure that the application writes, or make the read `eventual`.",
)
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/HowItWorks.ReadConsistency.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 1M, fields: {id: uuid, city: {type: string, distinct: 5k}}}
reads:
  neighbours: {from: User, where: [city = :city], consistency: strong, rate: 10/s}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: user, entity: User, role: home, partition_key: [id]}
  - {name: by_city, entity: User, index_of: user, partition_key: [city], sort_key: [id]} # a GSI, which lags
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let findings = context.plans.iter().filter_map(|plan| {
        let (index, lag) = (&context.schema[plan.lagging_index?].name, context.profile.latency.lag);
        let message = format!("{index} would serve it, but may lag by {lag}, which is more than it can bear");
        Some(RULE.finding(Severity::Error, &plan.name, message))
    });
    findings.collect()
}
