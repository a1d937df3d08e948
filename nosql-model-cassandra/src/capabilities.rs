//! What Cassandra can do and bear. Setting names are those of `cassandra.yaml` in 5.0, at their defaults.

use nosql_model_core::backend::{LatencyModel, Pricing, Profile, Stamps, Tombstones, Transactions};
use nosql_model_core::model::{ByteSize, Count, Duration};
use nosql_model_core::request::Clears;

use crate::Options;

/// `max_mutation_size`: half of a commit log segment.
pub(crate) const MUTATION_BYTES: usize = 16 << 20;
/// The length of a partition key, and of a clustering key, is stored in 16 bits.
pub(crate) const KEY_BYTES: usize = u16::MAX as usize;
/// `batch_size_fail_threshold`, which holds for a batch that spans partitions.
const BATCH_BYTES: f64 = 50.0 * 1024.0;
/// The guideline of Cassandra's data modelling guide.
const PARTITION_BYTES: f64 = 100e6;

// The rest are our own guidelines: Cassandra documents no such limits.

/// Where rows of 100 bytes reach [`PARTITION_BYTES`]. The guide's 100,000 cells predate the 3.0 storage engine.
const PARTITION_ROWS: f64 = 1e6;
/// A row is read and written whole, on the heap.
const ADVISED_ROW_BYTES: f64 = 1e6;
/// A frozen list is rewritten for each change to it.
const EMBEDDED_RECORDS: f64 = 100.0;
/// A partition lives on its replicas alone, however big the cluster. Every one of them takes each write.
const PARTITION_READS: f64 = 10_000.0;
const PARTITION_WRITES: f64 = 5_000.0;
/// Each index or view adds work to every write of its table.
const INDEXES_PER_TABLE: f64 = 10.0;
/// A row is also written on two more replicas, which the lone node of the fit didn't have.
const REPLICATED_ROW_WEIGHT: f64 = 0.5;
/// Paxos v1 takes three more round trips than a plain write. With the network's share of those, the fit's 2.1 ms
/// come to this many of a client's.
const GUARD_ROUND_TRIPS: f64 = 2.3;

pub(crate) fn profile(options: &Options) -> Profile {
    let mut profile = Profile::default();
    let Profile { capabilities, limits, weights, latency, allow, .. } = &mut profile;

    (capabilities.transactions, capabilities.stamps) = (Transactions::Unguarded, Stamps::Clock);
    capabilities.journals = true;
    capabilities.scans = true;
    capabilities.counts = true;
    capabilities.keys_per_get = 1;
    capabilities.nodes = options.nodes as usize;
    capabilities.indexes_hold_all = true;
    capabilities.index_kinds = &[crate::indexes::VIEW, crate::indexes::ATTACHED];
    capabilities.counters = true;
    capabilities.tombstones = Some(Tombstones { grace: options.gc_grace, most: options.tombstone_failure });
    capabilities.modifications.clears = Clears::Blindly;

    limits.record_bytes = ByteSize::from_bytes(MUTATION_BYTES as f64);
    limits.advised_record_bytes = ByteSize::from_bytes(ADVISED_ROW_BYTES);
    limits.embedded_records = Count::new(EMBEDDED_RECORDS);
    limits.partition_bytes = ByteSize::from_bytes(PARTITION_BYTES);
    limits.partition_rows = Count::new(PARTITION_ROWS);
    limits.partition_reads = Count::new(PARTITION_READS);
    limits.partition_writes = Count::new(PARTITION_WRITES);
    limits.record_reads = Count::new(PARTITION_READS);
    limits.record_writes = Count::new(PARTITION_WRITES);
    limits.indexes = Count::new(INDEXES_PER_TABLE);
    limits.atomic_bytes = ByteSize::from_bytes(BATCH_BYTES);
    limits.apply(&options.limits);

    *latency = fitted();
    weights.follow(latency);
    weights.record_written = Count::new(REPLICATED_ROW_WEIGHT);
    // A guard's price follows the user's round trip, unless they give that too.
    weights.apply(&options.weights);
    let trip = weights.request.get() + weights.round_trip.get();
    weights.guard = options.weights.guard.unwrap_or(Count::new(GUARD_ROUND_TRIPS * trip));
    latency.apply(&options.latency);
    let wait = GUARD_ROUND_TRIPS * latency.round_trip.seconds();
    latency.guard = options.latency.guard.unwrap_or(Duration::from_seconds(wait));

    allow.clone_from(&options.allow);
    profile.pricing = Some(Pricing::Servers { nodes_option: "nodes", prices: options.prices.clone() });
    profile
}

/// The times that `scripts/fit.py` found; see docs/benchmarks.md.
fn fitted() -> LatencyModel {
    let mut latency = LatencyModel::default();
    latency.round_trip = LatencyModel::over_network(Duration::from_micros(970.0));
    latency.parallel_request = Duration::from_micros(41.0);
    latency.partition = Duration::from_micros(150.0);
    latency.record_read = Duration::from_micros(16.0);
    latency.megabyte_read = Duration::from_micros(4800.0);
    latency.record_written = Duration::from_micros(0.0);
    latency.megabyte_written = Duration::from_micros(44000.0);
    latency.commit = Duration::from_micros(0.0);
    latency.transaction = Duration::from_micros(660.0);
    latency
}
