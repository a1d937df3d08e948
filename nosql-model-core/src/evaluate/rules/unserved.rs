//! `unserved`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "unserved",
    "No correct plan exists for a pattern",
    "The application can't make this call on this layout.",
    "Add a structure keyed by the pattern's conditions, or let `design` choose the layout.",
)
.reference("https://cassandra.apache.org/doc/latest/cassandra/developing/data-modeling/data-modeling_logical.html")
.example("redis", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 1M, fields: {id: uuid, city: {type: string, distinct: 5k}}}
reads:
  neighbours: {from: User, where: [city = :city], rate: 10/s}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: user, entity: User, role: home, partition_key: [id]} # nothing is keyed by city
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let why = "no structure has its records under a key that it gives, and the engine can't scan";
    let names = context.plans.iter().filter(|plan| !plan.is_served).map(|plan| &plan.name);
    names.map(|name| RULE.finding(Severity::Error, name, format!("{name} has a step for which {why}"))).collect()
}
