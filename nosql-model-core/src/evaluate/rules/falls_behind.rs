//! `falls-behind`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity};
use crate::model::{Count, Duration, Rate, Read};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "falls-behind",
    "A slow call is made again before it can end",
    "Its calls pile up, time out, and take the servers from every other pattern.",
    "Make it less often, or have it reach fewer records.",
)
.reference("https://en.wikipedia.org/wiki/Little%27s_law")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Span: {count: 100M, fields: {id: uuid, service: {type: int, distinct: 200}}}
reads:
  services: {from: Span, group_by: [service], aggregate: {n: count(*)}, rate: 1/s}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: span, entity: Span, role: home, partition_key: [id]} # keeps no totals
";

/// Up to this, calls may well overlap. It is Cassandra's `range_request_timeout`.
const SLOW: Duration = Duration::from_seconds(10.0);

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let findings = context.design.patterns().filter_map(|pattern| {
        let time = Duration::from_seconds(pattern.latency_ms / 1e3);
        let under_way = time.seconds() * pattern.calls_per_s;
        (time > SLOW && under_way > 1.0).then_some(())?;
        let (rate, under_way) = (Rate::per_second(pattern.calls_per_s), Count::new(under_way.ceil()));
        let message = format!("a call takes about {time}, so at {rate} there are {under_way} under way at once");
        let read = context.model.reads().iter().find(|read| read.name == pattern.name);
        Some(RULE.finding(Severity::Error, &pattern.name, message).with_fix(read.map_or("", |read| fix(context, read))))
    });
    findings.collect()
}

/// What would spare a read most of its records; empty if nothing in particular.
pub(super) fn fix(context: &RuleContext<'_>, read: &Read) -> &'static str {
    let expires = context.model[read.query.entity].retention.is_some();
    match (read.query.aggregates.is_empty(), read.query.limit) {
        (false, _) if expires && context.model.overcounts(&read.query).is_none() => {
            "State `approximate: true`, or group by a period of the retention's time, so that its totals can be kept."
        }
        (true, None) => "Give it a `limit` and make it `paged`.",
        _ => "",
    }
}
