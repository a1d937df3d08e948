//! The `cassandra` entry under a model's `targets`.

use nosql_model_core::backend::{CostWeightsOptions, LatencyModelOptions, LimitsOptions, OptionError, ServerPrices};
use nosql_model_core::model::{ByteSize, Count, Duration, Rate};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The default of a table's `gc_grace_seconds`: ten days.
pub(crate) const GC_GRACE_SECONDS: f64 = 864_000.0;

/// Which server speaks the CQL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Dialect {
    /// Apache Cassandra 5.0.
    #[default]
    Cassandra,
    /// ScyllaDB, which has no storage-attached indexes and no unified compaction.
    Scylla,
}

/// The cluster, and what a design may use on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    /// Which server speaks the CQL.
    pub dialect: Dialect,
    /// The nodes in the data centre.
    pub nodes: u32,
    /// The copies of each partition.
    pub replication: u32,
    /// The data that one node holds, before compression. The default is the density that DataStax advises.
    pub node_bytes: ByteSize,
    /// The reads of a partition that one node bears. The default is our own guideline, not a measurement.
    pub node_reads: Rate,
    /// The row writes that one node bears. The default is our own guideline, not a measurement.
    pub node_writes: Rate,
    /// The tables' `gc_grace_seconds`, for which a tombstone stays. This default and the next two are Cassandra's.
    pub gc_grace: Duration,
    /// The server's `tombstone_warn_threshold`.
    pub tombstone_warn: Count,
    /// The server's `tombstone_failure_threshold`.
    pub tombstone_failure: Count,
    /// Whether a design may use materialized views, which Cassandra ships switched off.
    pub materialized_views: bool,
    /// Whether a design may use storage-attached indexes. It has no effect on ScyllaDB.
    pub sai: bool,
    /// The prices behind `monthly_usd`.
    pub prices: ServerPrices,
    /// Rules whose findings are left out, each as `rule` or `rule:subject`.
    pub allow: Vec<String>,
    /// Changes to the limits.
    pub limits: LimitsOptions,
    /// Changes to the cost weights.
    pub weights: CostWeightsOptions,
    /// Changes to the latency model.
    pub latency: LatencyModelOptions,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            dialect: Dialect::Cassandra,
            nodes: 6,
            replication: 3,
            node_bytes: ByteSize::from_bytes(2e12),
            node_reads: Rate::per_second(20_000.0),
            node_writes: Rate::per_second(20_000.0),
            gc_grace: Duration::from_seconds(GC_GRACE_SECONDS),
            tombstone_warn: Count::new(1000.0),
            tombstone_failure: Count::new(100_000.0),
            materialized_views: false,
            sai: true,
            prices: ServerPrices::default(),
            allow: Vec::new(),
            limits: LimitsOptions::default(),
            weights: CostWeightsOptions::default(),
            latency: LatencyModelOptions::default(),
        }
    }
}

impl Options {
    pub(crate) fn check(&self) -> Result<(), OptionError> {
        self.prices.check()?;
        OptionError::unless_at_least_one([
            ("nodes", self.nodes.into()),
            ("replication", self.replication.into()),
            ("node_bytes", self.node_bytes.bytes()),
            ("node_reads", self.node_reads.get()),
            ("node_writes", self.node_writes.get()),
        ])?;
        let (option, problem) = match (self.nodes, self.replication) {
            (nodes, copies) if copies > nodes => ("replication", format!("is {copies}, more than `nodes` ({nodes})")),
            _ if self.gc_grace.seconds() > i32::MAX.into() => ("gc_grace", format!("must be at most {}s", i32::MAX)),
            _ => return Ok(()),
        };
        Err(OptionError { option: option.to_owned(), problem })
    }
}
