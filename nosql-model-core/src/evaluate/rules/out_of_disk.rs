//! `out-of-disk`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Cluster, Finding, Forecast, Quantity, Resource, Severity};
use crate::model::ByteSize;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "out-of-disk",
    "A node holds more data than it should",
    "A full disk stops writes, and long before that a dense node is slow to compact, back up and replace. Sizes \
     are before compression, so this is a warning. For Redis, see `out-of-memory`.",
    "Add nodes, set the target's options to what yours hold, or keep less with a retention.",
)
.options(&["node_bytes", "shard_bytes"])
.reference("https://docs.datastax.com/en/planning/oss/oss-capacity-planning.html")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Photo: {count: 100M, fields: {id: uuid, image: {type: bytes, size: 50KB, max_size: 500KB}}} # 15 TB with its copies
reads: {}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: photo, entity: Photo, role: home, partition_key: [id]}
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let is_full = |cluster: &&Cluster| cluster.disk_bytes.is_some() && cluster.utilization(Resource::Bytes) > 1.0;
    let cluster = context.design.totals.cluster.as_ref().filter(is_full);
    let biggest = context.design.structures.iter().rev().max_by(|a, b| a.bytes.total_cmp(&b.bytes));
    let Some((cluster, biggest)) = cluster.zip(biggest) else { return Vec::new() };
    let sizes = [biggest.bytes, cluster.busiest_node.bytes, cluster.node_capacity.bytes];
    let [own, held, most] = sizes.map(ByteSize::from_bytes);
    let when = context.reached(Forecast::CLUSTER, Quantity::NodeBytes).unwrap_or_default();
    let node =
        if cluster.nodes > 1 { format!("the fullest node of {}", cluster.nodes) } else { "the one node".to_owned() };
    let message =
        format!("it is the biggest structure, at {own}; {node} holds {held}, and the guideline is {most}{when}");
    let fix = format!(
        "Run {} nodes, set the target's options to what yours hold, or keep less with a retention.",
        cluster.nodes_needed
    );
    vec![RULE.finding(Severity::Warning, &biggest.name, message).with_fix(fix)]
}
