//! The servers that a design takes on an engine that you run yourself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{USABLE, rounded};

/// What one node holds at the horizon and serves at peak; or the most that it can.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeLoad {
    /// Data, before compression.
    pub bytes: f64,
    /// Reads a second.
    pub reads_per_s: f64,
    /// Rows written a second.
    pub writes_per_s: f64,
}

impl NodeLoad {
    /// The amount of one resource.
    pub fn of(&self, resource: Resource) -> f64 {
        match resource {
            Resource::Bytes => self.bytes,
            Resource::Reads => self.reads_per_s,
            Resource::Writes => self.writes_per_s,
        }
    }

    fn from_fn(amount: impl Fn(Resource) -> f64) -> Self {
        let [bytes, reads_per_s, writes_per_s] = Resource::ALL.map(|resource| rounded(amount(resource)));
        Self { bytes, reads_per_s, writes_per_s }
    }
}

/// Something that a node runs out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Resource {
    /// Room for data.
    Bytes,
    /// Reads a second.
    Reads,
    /// Writes a second.
    Writes,
}

impl Resource {
    const ALL: [Self; 3] = [Self::Bytes, Self::Reads, Self::Writes];
}

/// A cluster's size and load. A node is what the data is divided among: a Cassandra node, a MongoDB shard or a Redis
/// primary.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Cluster {
    /// The nodes that the target's options give it.
    pub nodes: u32,
    /// The fewest nodes that bear the design with headroom.
    pub nodes_needed: u64,
    /// The servers of that many nodes, with their replicas.
    pub servers_needed: u64,
    /// What sets `nodes_needed`. Left out if the smallest cluster will do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limited_by: Option<Resource>,
    /// The copies of each record.
    pub replication: u32,
    /// The disk that all copies take, before compression and with no free space.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disk_bytes: Option<f64>,
    /// The memory that all copies take: of the data if the engine keeps it there, else of the indexes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory_bytes: Option<f64>,
    /// The load of the busiest of `nodes`.
    pub busiest_node: NodeLoad,
    /// The part of that load which more nodes don't divide: one key's, and the reads that ask every node.
    pub undivided: NodeLoad,
    /// What one node bears.
    pub node_capacity: NodeLoad,
}

impl Cluster {
    /// A cluster of `nodes` that share the load `divided` evenly, while the busiest takes `undivided` besides. It
    /// can't have fewer than `least`. The caller sets the replication, and what follows from it.
    pub fn new(nodes: u32, least: u32, divided: NodeLoad, undivided: NodeLoad, capacity: NodeLoad) -> Self {
        let needs = |resource: Resource| {
            // Beside a key that nearly fills its node, the rest may use the headroom: no count of nodes would do else.
            let most = capacity.of(resource);
            let room = (USABLE * most - undivided.of(resource)).max((1.0 - USABLE) * most);
            ((divided.of(resource) / room).ceil() as u64, resource)
        };
        let greatest = Resource::ALL.into_iter().rev().map(needs).max_by_key(|(nodes, _)| *nodes);
        let limit = greatest.filter(|(nodes, _)| *nodes > least.into());
        let nodes_needed = limit.map_or(least.into(), |(nodes, _)| nodes);
        Self {
            nodes,
            nodes_needed,
            servers_needed: nodes_needed,
            limited_by: limit.map(|(_, resource)| resource),
            replication: 1,
            disk_bytes: None,
            memory_bytes: None,
            busiest_node: NodeLoad::from_fn(|of| undivided.of(of) + divided.of(of) / f64::from(nodes.max(1))),
            undivided: NodeLoad::from_fn(|of| undivided.of(of)),
            node_capacity: capacity,
        }
    }

    /// The share of a resource that the busiest node uses.
    pub fn utilization(&self, resource: Resource) -> f64 {
        self.busiest_node.of(resource) / self.node_capacity.of(resource)
    }
}
