//! `out-of-memory`.

use nosql_model_core::design::{Design, Finding, Resource, Severity, StructureReport};
use nosql_model_core::model::ByteSize;
use nosql_model_core::rule::{RuleContext, RuleInfo};

use crate::{Options, Redis};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "out-of-memory",
    "The data passes the memory of a node",
    "A full node refuses writes, or evicts keys and so loses records and breaks their indexes. Where no `memory` \
     is set, it is a warning past our guideline of 100 GB.",
    "Add nodes or memory, or keep less with a retention.",
)
.options(&["memory"])
.reference("https://redis.io/docs/latest/develop/reference/eviction/")
.example("redis", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 200M, fields: {id: uuid, name: string}}
reads: {}
targets:
  redis: {memory: 8GB}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: user, entity: User, role: home, partition_key: [id]}
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    Vec::from_iter(context.backend().and_then(|Redis { options, .. }| finding(options, context.design)))
}

fn finding(options: &Options, design: &Design) -> Option<Finding> {
    let cluster = design.totals.cluster.as_ref().filter(|cluster| cluster.utilization(Resource::Bytes) > 1.0)?;
    let [needed, key, memory] =
        [cluster.busiest_node, cluster.undivided, cluster.node_capacity].map(|node| ByteSize::from_bytes(node.bytes));
    let most =
        |bytes: fn(&StructureReport) -> f64| design.structures.iter().max_by(|a, b| bytes(a).total_cmp(&bytes(b)));
    let (subject, need, fix) = if key > memory {
        let fix = "Split that key with a time bucket or `shard(n)`, or add memory.".to_owned();
        (most(|structure| structure.partition_bytes.max)?, format!("one key needs {key}"), fix)
    } else {
        let fix = format!("Run {} nodes, add memory, or keep less with a retention.", cluster.nodes_needed);
        (most(|structure| structure.bytes)?, format!("the fullest node needs {needed}"), fix)
    };
    let (severity, verb) = match options.memory {
        Some(_) => (Severity::Error, "a node has"),
        None => (Severity::Warning, "no `memory` is set, so the guideline is"),
    };
    let bytes = ByteSize::from_bytes(subject.bytes.round());
    let message = format!("{need}, and {verb} {memory}; {} takes {bytes}", subject.name);
    Some(RULE.finding(severity, &subject.name, message).with_fix(fix))
}
