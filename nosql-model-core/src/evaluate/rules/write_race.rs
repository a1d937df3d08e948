//! `write-race`.

use crate::design::rule::{RuleContext, RuleInfo, UnguardedReads};
use crate::design::{Finding, PatternReport, Severity, rounded};
use crate::model::{Action, Change, Count, Write};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "write-race",
    "A write acts on values that it can neither guard nor check again",
    "These are the values that a total takes from other records, those of owned records that a delete takes along, and \
     the list of copies in an index that lags. If another write changes them meanwhile, a total or derived row stays \
     wrong until `audit --repair`. It is only a note where that is rare.",
    "Serialize the two writes per record in the application, or pin `never_copy` on the field.",
)
.options(&["limits.races_per_year"])
.reference("https://www.mongodb.com/docs/manual/data-modeling/data-consistency/")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 1k, fields: {id: uuid, country: {type: string, distinct: 50}}}
  Post: {count: 5M, fields: {id: uuid}}
relationships:
  - {kind: one-to-many, from: User.posts, to: Post.author}
reads:
  posts: {from: Post, where: [author.country = :country], aggregate: {n: count(*)}, rate: 100/s}
writes:
  publish: {insert: Post, rate: 50/s} # reads the country that it counts in
  emigrate: {update: User, set: [country], rate: 10/h}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: user, entity: User, role: home, partition_key: [id]}
  - {name: post, entity: Post, role: home, partition_key: [author.id], sort_key: [id]}
  - {name: by_country, entity: Post, partition_key: [author.country], totals: [count(*)]}
";

const YEAR_SECONDS: f64 = 365.0 * 86_400.0;

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let plans = context.model.writes().iter().zip(context.write_plans()).zip(&context.design.writes);
    let findings = plans.filter_map(|((write, plan), report)| {
        let rivals = rivals(context, write, &plan.unguarded, report);
        let yearly = rounded(rivals.iter().map(|(_, yearly)| yearly).sum());
        let names = rivals.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        let often = match yearly {
            1.0.. => format!("about {} times a year", Count::new(yearly.round())),
            ..=0.0 => "never at these rates".to_owned(),
            _ => format!("about once in {} years", Count::new(1.0 / yearly)),
        };
        let message = format!(
            "what it reads can be changed by {names} before it commits: {often}, if calls spread evenly over records"
        );
        let severity = if yearly > context.limits.races_per_year.get() { Severity::Warning } else { Severity::Note };
        (!rivals.is_empty()).then(|| RULE.finding(severity, &write.name, message))
    });
    findings.collect()
}

/// Each write that can change what `write` relies on, with the times a year that the two overlap.
fn rivals<'a>(
    context: &RuleContext<'a>,
    write: &Write,
    unguarded: &UnguardedReads,
    report: &PatternReport,
) -> Vec<(&'a str, f64)> {
    let (model, UnguardedReads { values, relatives: lists, .. }) = (context.model, unguarded);
    let disturbs = |action: &Action| match action.change {
        Change::Update { .. } => values.iter().any(|(entity, part)| *entity == action.entity && action.changes(*part)),
        Change::Link(hop) | Change::Unlink(hop) => lists.contains(&hop) || lists.contains(&hop.reversed()),
        _ => lists.iter().any(|hop| {
            model.target(*hop) == action.entity && (action.change == Change::Delete || !model.is_link(*hop))
        }),
    };
    let rivals = model.writes().iter().filter_map(|other| {
        let action = other.actions().find(|action| disturbs(action))?;
        // Two calls meet if they are about the same record; skew makes that likelier than this.
        let records = context.records[action.entity.index()].min(context.records[write.action.entity.index()]).max(1.0);
        let overlaps = write.traffic.rate.get() * other.traffic.rate.get() * report.latency_ms / 1e3;
        Some((other.name.as_str(), overlaps / records * YEAR_SECONDS))
    });
    rivals.collect()
}
