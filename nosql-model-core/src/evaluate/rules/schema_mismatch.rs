//! `schema-mismatch`.

use super::differences;
use crate::design::Finding;
use crate::design::rule::{Difference, DifferenceKind, RuleContext, RuleInfo};
use crate::model::{Order, SortBy};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "schema-mismatch",
    "A reviewed schema was planned with something that it doesn't declare",
    "The plans and figures hold for the schema only once it has that too.",
    "Change the schema, or the model, so that they agree.",
)
.reference("https://cassandra.apache.org/doc/latest/cassandra/managing/operating/compaction/tombstones.html")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Session: {count: 1M, retention: {field: at, keep: 1d}, fields: {id: uuid, at: timestamp}}
reads: {}
";

const LAYOUT: &str = "\
CREATE TABLE sessions (id uuid PRIMARY KEY, at timestamp) WITH default_time_to_live = 3600;
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let mut findings = differences(context, &DifferenceKind::Assumed, RULE);
    findings.extend(context.differences.iter().filter_map(|difference| lengthened(context, difference)));
    findings
}

/// A key that was lengthened matters only to the reads that rely on its end for their order or their pages.
fn lengthened(context: &RuleContext<'_>, difference: &Difference) -> Option<Finding> {
    let DifferenceKind::LengthenedKey { by, resumes } = &difference.kind else { return None };
    let is_added =
        |order: &Order| matches!(&order.by, SortBy::Term(term) if by.iter().any(|path| path.field == term.path.field));
    let relying = context.model.reads().iter().zip(&context.design.reads).filter(|(read, report)| {
        let needs_end = (read.paged && !resumes) || read.query.order.iter().any(is_added);
        needs_end
            && report.uses.contains(&difference.subject)
            && report.records_sorted.is_none_or(|sorted| sorted == 0.0)
    });
    let relying: Vec<&str> = relying.map(|(read, _)| read.name.as_str()).collect();
    let message = format!("{} is {}", relying.join(", "), difference.message);
    (!relying.is_empty())
        .then(|| RULE.finding(difference.severity, &difference.subject, message).with_fix(&difference.fix))
}
