//! `scan`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Access, Finding, Severity};
use crate::model::{Count, Rate};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "scan",
    "A read walks a whole container",
    "Its time and cost grow with all the data, not with its result. A read that asks for every record is not reported while they are few.",
    "Give the pattern an equality or range that a key can serve, or a `limit` with an order.",
)
.options(&["limits.sorted_records"])
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/Scan.html")
.example("cassandra", MODEL, LAYOUT);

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
    let scanning = context.design.patterns().zip(context.plans).filter(|(pattern, _)| pattern.access == Access::Scan);
    let findings = scanning.filter_map(|(pattern, plan)| {
        let scans = plan.lookups.iter().filter(|lookup| lookup.access == Access::Scan);
        let records = Count::new(scans.map(|lookup| lookup.rows).sum::<f64>().round());
        let wants_all = context.model.reads().iter().any(|read| {
            read.name == pattern.name
                && read.query.conditions.is_empty()
                && read.query.disjunctions.iter().all(|it| it.is_optional)
        });
        let is_harmless = wants_all && records <= context.limits.sorted_records;
        let read = context.model.reads().iter().find(|read| read.name == pattern.name && wants_all);
        let fix = read.map_or("", |read| super::falls_behind::fix(context, read));
        let rate = Rate::per_second(pattern.calls_per_s);
        let message = format!("it reads a whole structure, {records} records a call, at {rate}");
        (!is_harmless).then(|| RULE.finding(Severity::Warning, &pattern.name, message).with_fix(fix))
    });
    findings.collect()
}
