//! The `redis` entry under a model's `targets`.

use nosql_model_core::backend::{CostWeightsOptions, LatencyModelOptions, LimitsOptions, OptionError, ServerPrices};
use nosql_model_core::model::{ByteSize, Rate};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::binding::prefix_problem;
use crate::capabilities::{KEY_READS_PER_S, KEY_WRITES_PER_S};

/// Our own guideline, where no `memory` is given: a bigger node is slow to snapshot, restart and replicate.
const LARGE_NODE_BYTES: f64 = 100e9;
/// A cluster has this many slots, and a primary holds one at least.
const SLOTS: u32 = 16_384;

/// How Redis is deployed, and what a design should weigh.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    /// Primaries. More than one means Redis Cluster.
    pub nodes: u32,
    /// What goes before every key, with a colon, so that applications can share a server.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub prefix: String,
    /// The memory that one node has for data. If left out, more than 100 GB is a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<ByteSize>,
    /// The copies of each key: the primary's and its replicas'.
    pub replication: u32,
    /// The reads that one primary bears. One thread serves all its keys, so the default is our guideline for one key.
    pub node_reads: Rate,
    /// The writes that one primary bears, likewise.
    pub node_writes: Rate,
    /// The prices behind `monthly_usd`.
    pub prices: ServerPrices,
    /// Rules whose findings are left out, each as `rule` or `rule:subject`.
    pub allow: Vec<String>,
    /// Changes to the limits and guidelines.
    pub limits: LimitsOptions,
    /// Changes to the cost weights.
    pub weights: CostWeightsOptions,
    /// Changes to the latency model.
    pub latency: LatencyModelOptions,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            nodes: 1,
            prefix: String::new(),
            memory: None,
            replication: 2,
            node_reads: Rate::per_second(KEY_READS_PER_S),
            node_writes: Rate::per_second(KEY_WRITES_PER_S),
            prices: ServerPrices::default(),
            allow: Vec::new(),
            limits: LimitsOptions::default(),
            weights: CostWeightsOptions::default(),
            latency: LatencyModelOptions::default(),
        }
    }
}

impl Options {
    pub(crate) fn is_cluster(&self) -> bool {
        self.nodes > 1
    }

    /// The data that one node may hold.
    pub(crate) fn node_bytes(&self) -> f64 {
        self.memory.map_or(LARGE_NODE_BYTES, ByteSize::bytes)
    }

    pub(crate) fn check(&self) -> Result<(), OptionError> {
        self.prices.check()?;
        let refuse = |option: &str, problem: String| Err(OptionError { option: option.to_owned(), problem });
        if !(1..=SLOTS).contains(&self.nodes) {
            return refuse("nodes", format!("must be from 1 to {SLOTS}"));
        }
        if let Some(problem) = prefix_problem(&self.prefix) {
            return refuse("prefix", problem.to_owned());
        }
        if self.memory.is_some_and(|memory| !memory.bytes().is_finite() || memory.bytes() <= 0.0) {
            return refuse("memory", "must be above zero".to_owned());
        }
        OptionError::unless_at_least_one([
            ("replication", self.replication.into()),
            ("node_reads", self.node_reads.get()),
            ("node_writes", self.node_writes.get()),
        ])
    }
}
