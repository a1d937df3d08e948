//! `overloaded-node`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Design, Finding, Resource, Severity, StructureReport};
use crate::model::Rate;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "overloaded-node",
    "A node is asked for more than it bears",
    "All the keys of that node slow down together, though none is too busy alone. The default limits are \
     guidelines, not measurements. DynamoDB has no nodes: see `throughput-quota`.",
    "Add nodes, or set the target's options to what yours bear.",
)
.options(&["node_reads", "node_writes", "shard_reads", "shard_writes"])
.reference("https://docs.datastax.com/en/planning/oss/oss-capacity-planning.html")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 1M, fields: {id: uuid, seen_at: timestamp}}
reads: {}
writes:
  touch: {update: User, set: [seen_at], rate: 10k/s, peak: 6} # three copies of each, on six nodes
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: user, entity: User, role: home, partition_key: [id]}
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let reads = overloaded(context.design, Resource::Reads, "reads", |report| report.peak_read_units);
    let writes = overloaded(context.design, Resource::Writes, "writes", |report| report.peak_write_units);
    reads.into_iter().chain(writes).collect()
}

/// The finding's subject is the structure with the greatest `load`.
fn overloaded(design: &Design, resource: Resource, verb: &str, load: fn(&StructureReport) -> f64) -> Option<Finding> {
    let cluster = design.totals.cluster.as_ref().filter(|cluster| cluster.utilization(resource) > 1.0)?;
    let busiest = design.structures.iter().rev().max_by(|a, b| load(a).total_cmp(&load(b)))?;
    let loads = [cluster.busiest_node, cluster.node_capacity, cluster.undivided];
    let [taken, most, undivided] = loads.map(|node| Rate::per_second(node.of(resource)));
    let node =
        if cluster.nodes > 1 { format!("the busiest node of {}", cluster.nodes) } else { "the one node".to_owned() };
    let message = format!("it has the most {verb}; if all peaks coincide, {node} {verb} {taken}, and bears {most}");
    let fix = match undivided < most {
        true => format!("Run {} nodes, or set the target's options to what yours bear.", cluster.nodes_needed),
        false => format!("More nodes don't divide {undivided} of it: first mend the hot key, scan or scatter."),
    };
    Some(RULE.finding(Severity::Warning, &busiest.name, message).with_fix(fix))
}
