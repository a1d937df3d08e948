//! `redundant-index`.

use super::{differences, with_size};
use crate::design::rule::{DifferenceKind, RuleContext, RuleInfo};
use crate::design::{Finding, Severity};
use crate::model::ByteSize;
use crate::storage::structure::{Structure, StructureId};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "redundant-index",
    "Another index serves all that this one does",
    "It is written and stored for nothing.",
    "Drop the shorter index.",
)
.reference("https://www.mongodb.com/docs/manual/data-modeling/design-antipatterns/")
.example("mongo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 1M, fields: {id: uuid, city: string, team: string}}
reads: {}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: user, entity: User, role: home, sort_key: [id]}
  - {name: short, entity: User, index_of: user, sort_key: [city, id]}
  - {name: long, entity: User, index_of: user, sort_key: [city, id, team]}
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let indexes = context.schema.structures().zip(&context.design.structures).filter(|((_, index), _)| !index.unique);
    let findings = indexes.filter_map(|((id, index), report)| {
        let (_, wider) = context.schema.indexes(index.base?).find(|other| covers(*other, (id, index)))?;
        let (wider, bytes) = (&wider.name, ByteSize::from_bytes(report.bytes));
        let message = format!("its key begins that of {wider}, and it takes {bytes}");
        Some(RULE.finding(Severity::Warning, &report.name, message))
    });
    let mut findings: Vec<Finding> = findings.collect();
    // A review lengthens each declared key to tell its entries apart, which can hide that one began another.
    let mut declared = differences(context, &DifferenceKind::RedundantIndex, RULE);
    declared.retain(|finding| findings.iter().all(|found| found.subject != finding.subject));
    findings.extend(declared.into_iter().map(|finding| with_size(context.design, finding)));
    findings
}

/// Of two equal indexes, the later covers the earlier.
fn covers((other_id, other): (StructureId, &Structure), (id, index): (StructureId, &Structure)) -> bool {
    let (wider, shape) = (&other.shape, &index.shape);
    (wider.key_len(), other_id) > (shape.key_len(), id)
        && (wider.partition_len, &wider.filter) == (shape.partition_len, &shape.filter)
        && wider.columns.starts_with(&shape.columns[..shape.key_len()])
        && wider.descending.starts_with(&shape.descending)
        && shape.columns.iter().all(|column| wider.columns.contains(column))
}
