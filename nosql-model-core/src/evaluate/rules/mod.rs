//! The built-in rules. Each has a file with its text, its example and its check, and uses only the public API.

mod atomicity;
mod blocking_sort;
mod consistency;
mod contention;
mod empty_buckets;
mod falls_behind;
mod heat;
mod hot_partition;
mod hot_record;
mod key_collision;
mod latency_budget;
mod low_cardinality_key;
mod missing_home;
mod monotonic_key;
mod n_plus_one;
mod out_of_disk;
mod overloaded_node;
mod partition_too_large;
mod pin;
mod read_amplification;
mod record_too_large;
mod redundant_index;
mod scan;
mod scatter;
mod schema_fault;
mod schema_mismatch;
mod shrinking_count;
mod stale_copy;
mod too_many_indexes;
mod unbounded_growth;
mod uniqueness;
mod unmatched_name;
mod unsafe_write;
mod unserved;
mod unused_structure;
mod write_amplification;

use crate::design::rule::{Difference, DifferenceKind, RuleContext, RuleFn, RuleInfo};
use crate::design::{Design, Finding};
use crate::model::ByteSize;

pub(crate) const BUILT_IN: &[RuleFn] = &[
    RuleFn::new(atomicity::RULE, atomicity::check),
    RuleFn::new(blocking_sort::RULE, blocking_sort::check),
    RuleFn::new(consistency::RULE, consistency::check),
    RuleFn::new(contention::RULE, contention::check),
    RuleFn::new(empty_buckets::RULE, empty_buckets::check),
    RuleFn::new(falls_behind::RULE, falls_behind::check),
    RuleFn::new(hot_partition::RULE, hot_partition::check),
    RuleFn::new(hot_record::RULE, hot_record::check),
    RuleFn::new(key_collision::RULE, key_collision::check),
    RuleFn::new(latency_budget::RULE, latency_budget::check),
    RuleFn::new(low_cardinality_key::RULE, low_cardinality_key::check),
    RuleFn::new(missing_home::RULE, missing_home::check),
    RuleFn::new(monotonic_key::RULE, monotonic_key::check),
    RuleFn::new(n_plus_one::RULE, n_plus_one::check),
    RuleFn::new(out_of_disk::RULE, out_of_disk::check),
    RuleFn::new(overloaded_node::RULE, overloaded_node::check),
    RuleFn::new(partition_too_large::RULE, partition_too_large::check),
    RuleFn::new(pin::RULE, pin::check),
    RuleFn::new(read_amplification::RULE, read_amplification::check),
    RuleFn::new(record_too_large::RULE, record_too_large::check),
    RuleFn::new(redundant_index::RULE, redundant_index::check),
    RuleFn::new(scan::RULE, scan::check),
    RuleFn::new(scatter::RULE, scatter::check),
    RuleFn::new(schema_fault::RULE, schema_fault::check),
    RuleFn::new(schema_mismatch::RULE, schema_mismatch::check),
    RuleFn::new(shrinking_count::RULE, shrinking_count::check),
    RuleFn::new(stale_copy::RULE, stale_copy::check),
    RuleFn::new(too_many_indexes::RULE, too_many_indexes::check),
    RuleFn::new(unbounded_growth::RULE, unbounded_growth::check),
    RuleFn::new(uniqueness::RULE, uniqueness::check),
    RuleFn::new(unmatched_name::RULE, unmatched_name::check),
    RuleFn::new(unsafe_write::RULE, unsafe_write::check),
    RuleFn::new(unserved::RULE, unserved::check),
    RuleFn::new(unused_structure::RULE, unused_structure::check),
    RuleFn::new(write_amplification::RULE, write_amplification::check),
];

/// A finding of `rule` for each of a review's differences of one kind.
fn differences(context: &RuleContext<'_>, kind: &DifferenceKind, rule: RuleInfo) -> Vec<Finding> {
    let finding = |it: &Difference| rule.finding(it.severity, &it.subject, &it.message).with_fix(&it.fix);
    context.differences.iter().filter(|difference| difference.kind == *kind).map(finding).collect()
}

/// Ends a finding's message with the size of its subject.
fn with_size(design: &Design, mut finding: Finding) -> Finding {
    let bytes = design.structure(&finding.subject).map(|structure| ByteSize::from_bytes(structure.bytes));
    finding.message.extend(bytes.map(|bytes| format!("; it takes {bytes}")));
    finding
}
