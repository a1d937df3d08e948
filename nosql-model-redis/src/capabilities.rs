//! What Redis can do and bear, and what its work costs.

use nosql_model_core::backend::{EmbedEdits, LatencyModel, Pricing, Profile, Stamps, Transactions};
use nosql_model_core::model::{ByteSize, Count, Duration};
use nosql_model_core::request::Clears;

use crate::Options;

/// The longest key, value or member: the default of the server's `proto-max-bulk-len`.
pub(crate) const MAX_VALUE_BYTES: usize = 512 << 20;
/// The longest command: the default of the server's `client-query-buffer-limit`.
const COMMAND_BYTES: f64 = (1 << 30) as f64;
/// Redis's monitoring guide calls a value large from hundreds of kilobytes on.
const ADVISED_VALUE_BYTES: f64 = 100e3;

// The rest are our own guidelines, not measurements.

/// A big sorted set is read by range as fast as a small one, but it is moved between nodes whole.
const PARTITION_BYTES: f64 = 1e9;
/// One thread serves a key, and all the other keys of its node.
pub(crate) const KEY_READS_PER_S: f64 = 50_000.0;
/// Most writes run the commit function, which is several commands.
pub(crate) const KEY_WRITES_PER_S: f64 = 25_000.0;
/// A commit stalls its node, and after 5 seconds (`busy-reply-threshold`) other clients get errors.
const ATOMIC_ROWS: f64 = 10_000.0;
/// The members of a range that take as long to return as one more command.
pub(crate) const ROWS_PER_READ_UNIT: f64 = 50.0;
/// The keys, slices or mutations of one function call, during which the server does nothing else.
pub(crate) const BATCH: usize = 500;
/// The most members that one command asks of one sorted set, for the same reason.
pub(crate) const PAGE_ROWS: usize = 10_000;

/// Our own judgement: memory is dear.
const GIGABYTE_WEIGHT: f64 = 15.0;

pub(crate) fn profile(options: &Options) -> Profile {
    let mut profile = Profile::default();

    let can = &mut profile.capabilities;
    can.counts = true;
    can.counts_by_rank = true;
    can.increments = true;
    can.comparisons = true;
    can.embed_edits = EmbedEdits::All;
    can.counters = true;
    can.float_counters = true;
    can.expiring_counters = true;
    can.journals = true;
    (can.modifications.by_key, can.modifications.creations) = (true, true);
    (can.scores, can.sets, can.lists) = (true, true, true);
    if options.is_cluster() {
        (can.transactions, can.stamps) = (Transactions::SamePartition, Stamps::Receipts);
    } else {
        (can.transactions, can.checks, can.intersections) = (Transactions::Anywhere, true, true);
        // A cluster's client sends a command again by itself, and the receipt that makes that safe holds no rows.
        (can.modifications.returning, can.modifications.trims) = (true, true);
        (can.modifications.picked_deletes, can.modifications.clears) = (PAGE_ROWS, Clears::Counting);
        (can.keys_per_get, can.slices_per_range, can.mutations_per_batch) = (BATCH, BATCH, BATCH);
    }

    let limits = &mut profile.limits;
    limits.record_bytes = ByteSize::from_bytes(MAX_VALUE_BYTES as f64);
    limits.advised_record_bytes = ByteSize::from_bytes(ADVISED_VALUE_BYTES);
    limits.partition_bytes = ByteSize::from_bytes(PARTITION_BYTES);
    (limits.partition_reads, limits.record_reads) = (Count::new(KEY_READS_PER_S), Count::new(KEY_READS_PER_S));
    (limits.partition_writes, limits.record_writes) = (Count::new(KEY_WRITES_PER_S), Count::new(KEY_WRITES_PER_S));
    (limits.atomic_rows, limits.atomic_bytes) = (Count::new(ATOMIC_ROWS), ByteSize::from_bytes(COMMAND_BYTES));
    limits.apply(&options.limits);

    profile.latency = fitted();
    profile.weights.follow(&profile.latency);
    profile.weights.gigabyte_stored = Count::new(GIGABYTE_WEIGHT);
    profile.weights.apply(&options.weights);
    profile.latency.apply(&options.latency);

    profile.allow.clone_from(&options.allow);
    profile.pricing = Some(Pricing::Servers { nodes_option: "nodes", prices: options.prices.clone() });
    profile
}

/// The times that `scripts/fit.py` found; see docs/benchmarks.md.
fn fitted() -> LatencyModel {
    let mut latency = LatencyModel::default();
    latency.round_trip = LatencyModel::over_network(Duration::from_micros(97.0));
    latency.parallel_request = Duration::from_micros(0.0);
    latency.partition = Duration::from_micros(13.0);
    // Timed apart, as the model of the fit has no intersection.
    latency.joined_row = Duration::from_micros(0.1);
    latency.record_read = Duration::from_micros(6.4);
    latency.megabyte_read = Duration::from_micros(2200.0);
    latency.record_written = Duration::from_micros(48.0);
    latency.megabyte_written = Duration::from_micros(3400.0);
    latency.commit = Duration::from_micros(7.1);
    latency.transaction = Duration::from_micros(92.0);
    latency.guard = Duration::from_micros(82.0);
    latency
}
