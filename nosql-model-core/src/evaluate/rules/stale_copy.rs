//! `stale-copy`.

use std::collections::BTreeMap;

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Propagation, Severity};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "stale-copy",
    "A copy lags behind its original",
    "Reads show the old value until the stream's worker has run, and for ever if there is none. A read that can't \
     bear the lag is planned on the original instead, at the price of a join.",
    "Run a worker that refreshes each changed record.",
)
.reference("https://www.mongodb.com/docs/manual/data-modeling/data-consistency/")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 1k, fields: {id: uuid, name: string}}
  Post: {count: 5M, fields: {id: uuid}}
relationships:
  - {kind: one-to-many, from: User.posts, to: Post.author}
reads:
  post: {from: Post, where: [id = :id], select: [author.name], rate: 100/s}
writes:
  rename: {update: User, set: [name], rate: 1/day}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: user, entity: User, role: home, partition_key: [id]}
  - {name: post, entity: Post, role: home, partition_key: [id], stores: [author.name]}
  - {name: by_author, entity: Post, partition_key: [author.id], sort_key: [id]}
streamed: [User.name]
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let lag = context.profile.latency.lag;
    let mut holders: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for structure in &context.design.structures {
        let streamed = structure.copies.iter().filter(|copy| copy.propagation == Propagation::Stream);
        streamed.for_each(|copy| holders.entry(&copy.owner).or_default().push(&structure.name));
        if structure.propagation == Some(Propagation::Stream) {
            holders.entry("the totals").or_default().push(&structure.name);
        }
    }
    let findings = holders.into_iter().map(|(owner, mut holders)| {
        holders.dedup();
        let message = format!("a change stream refreshes {owner} in {}, up to {lag} late", holders.join(", "));
        RULE.finding(Severity::Note, holders[0], message)
    });
    findings.collect()
}
