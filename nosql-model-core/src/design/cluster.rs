//! The servers that a design takes on an engine that you run yourself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{USABLE, rounded};
use crate::storage::pricing::{BILLED_GIGABYTE, SECONDS_PER_MONTH, ServerPrices};

/// The cores of the smallest server, which [`ServerPrices::server_hour`] is for.
pub const UNIT_CORES: f64 = 2.0;
const UNIT_BYTES: f64 = 8.0 * BILLED_GIGABYTE;
/// A node that bears its limits on disk is so many of those. Our own guideline.
const UNITS_PER_NODE: f64 = 4.0;

/// The servers and disks that a cluster is priced for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Rental {
    /// Where and when the prices held.
    pub prices: String,
    /// The servers, replicas included.
    pub servers: u64,
    /// The cores of each.
    pub cores: f64,
    /// The memory of each.
    pub memory_bytes: f64,
    /// The disk of all of them, for the compressed data and free space.
    pub disk_bytes: f64,
    /// US dollars a month for the servers.
    pub servers_usd: f64,
    /// US dollars a month for the disks.
    pub disk_usd: f64,
}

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
    /// Whether the model states `nodes`. If not, the bill is for `nodes_needed`.
    #[serde(default)]
    pub is_fixed: bool,
    /// What the bill is for, where prices apply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rental: Option<Rental>,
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
            is_fixed: false,
            rental: None,
        }
    }

    /// The smallest servers, in steps of two, on which the nodes keep their headroom.
    pub fn rent(&self, prices: &ServerPrices) -> Rental {
        let nodes = if self.is_fixed { self.nodes.into() } else { self.nodes_needed }.max(1);
        let servers = nodes.saturating_mul(self.servers_needed / self.nodes_needed.max(1));
        let load = |of: Resource| {
            let divided = (self.busiest_node.of(of) - self.undivided.of(of)).max(0.0) * f64::from(self.nodes);
            (self.undivided.of(of) + divided / nodes as f64) / USABLE
        };
        let used = Resource::ALL.map(|of| load(of) / self.node_capacity.of(of)).into_iter().fold(0.0, f64::max);
        let units = match self.disk_bytes {
            Some(_) => used.min(1.0) * UNITS_PER_NODE,
            None => load(Resource::Bytes) / UNIT_BYTES,
        };
        let units = units.max(1.0).log2().ceil().exp2();
        let disk_bytes = self.disk_bytes.unwrap_or(0.0) / prices.compression / USABLE;
        Rental {
            prices: prices.source().to_owned(),
            servers,
            cores: units * UNIT_CORES,
            memory_bytes: units * UNIT_BYTES,
            disk_bytes: rounded(disk_bytes),
            servers_usd: rounded(servers as f64 * units * prices.server_hour * SECONDS_PER_MONTH / 3600.0),
            disk_usd: rounded(disk_bytes / BILLED_GIGABYTE * prices.gigabyte_month),
        }
    }

    /// The share of a resource that the busiest node uses.
    pub fn utilization(&self, resource: Resource) -> f64 {
        self.busiest_node.of(resource) / self.node_capacity.of(resource)
    }
}
