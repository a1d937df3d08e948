//! `shrinking-count`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity, rounded};
use crate::model::Count;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "shrinking-count",
    "An entity is sized at under a tenth of its count",
    "Its count, its rate of inserts and its retention disagree, so every size of it is likely to be too small.",
    "Correct the `count`, the `keep` or the rates. If the model lacks some of the inserts, state the `growth`.",
)
.reference("https://en.wikipedia.org/wiki/Little%27s_law")
.example("mongo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Visit: {count: 2M, retention: {field: at, keep: 1h}, fields: {id: uuid, at: {type: timestamp, monotonic: true}}}
reads: {}
writes:
  visit: {insert: Visit, rate: 1/s}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: visit, entity: Visit, role: home, sort_key: [id]}
";

/// Our own judgement of a fall that nobody means.
const LEAST_SHARE: f64 = 0.1;

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let findings = context.model.entities().zip(context.records).filter_map(|((_, entity), records)| {
        (*records < LEAST_SHARE * entity.count.get()).then_some(())?;
        let cap = entity.cap.as_ref().map(|cap| format!("the {} of each group that its cap keeps", cap.limit));
        let left =
            Vec::from_iter(entity.retention.map(|it| format!("those of the last {}", it.keep)).into_iter().chain(cap));
        let left = (!left.is_empty()).then(|| left.join(", and "))?;
        let (today, then) = (entity.count, Count::new(rounded(records.round())));
        let message = format!("it has {today} records today and {then} at the horizon, when only {left} are left");
        Some(RULE.finding(Severity::Warning, &entity.name, message))
    });
    findings.collect()
}
