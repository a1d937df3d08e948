//! What a user can set under `targets.mongo`.

use nosql_model_core::backend::{CostWeightsOptions, LatencyModelOptions, LimitsOptions, OptionError, ServerPrices};
use nosql_model_core::model::{ByteSize, Count, Rate};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The options of the `mongo` target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "MongoOptions")]
#[non_exhaustive]
pub struct Options {
    /// The shards of the cluster. With more than one, every collection that is large or busy gets a shard key.
    pub shards: u32,
    /// The members of each shard's replica set that hold data.
    pub replication: u32,
    /// The data that one shard holds, before compression. The default is our own guideline.
    pub shard_bytes: ByteSize,
    /// The reads that one shard bears. The default is our own guideline, not a measurement.
    pub shard_reads: Rate,
    /// The document writes that one shard bears. The default is our own guideline, not a measurement.
    pub shard_writes: Rate,
    /// The size at which the balancer wants to split a range. The default is MongoDB's.
    pub range_bytes: ByteSize,
    /// The size under which a collection with little traffic is not sharded. The default is three ranges, the least
    /// difference between shards that the balancer acts on.
    pub unsharded_bytes: ByteSize,
    /// The elements past which an array is reported. This default and the next two follow Atlas's schema advisor.
    pub advised_array_items: Count,
    /// The indexes past which a collection is reported.
    pub advised_indexes: Count,
    /// The collections past which a database is reported.
    pub advised_collections: Count,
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
            shards: 1,
            replication: 3,
            shard_bytes: ByteSize::from_bytes(2e12),
            shard_reads: Rate::per_second(50_000.0),
            shard_writes: Rate::per_second(20_000.0),
            range_bytes: ByteSize::from_bytes(128.0 * 1024.0 * 1024.0),
            unsharded_bytes: ByteSize::from_bytes(3.0 * 128.0 * 1024.0 * 1024.0),
            advised_array_items: Count::new(10_000.0),
            advised_indexes: Count::new(30.0),
            advised_collections: Count::new(100.0),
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
            ("shards", f64::from(self.shards)),
            ("replication", f64::from(self.replication)),
            ("shard_bytes", self.shard_bytes.bytes()),
            ("shard_reads", self.shard_reads.get()),
            ("shard_writes", self.shard_writes.get()),
            ("range_bytes", self.range_bytes.bytes()),
        ])
    }
}
