//! What MongoDB can do and bear. Hard limits are from the manual's "MongoDB Limits and Thresholds".

use nosql_model_core::backend::{EmbedEdits, LatencyModel, Pricing, Profile, Transactions};
use nosql_model_core::model::{ByteSize, Count, Duration};
use nosql_model_core::request::Children;

use crate::Options;

pub(crate) const MAX_DOCUMENT_BYTES: usize = 16 * 1024 * 1024;
/// With the one on `_id`.
pub(crate) const MAX_INDEXES: usize = 64;
pub(crate) const MAX_INDEX_FIELDS: usize = 32;
/// The server's default for `indexMaxNumGeneratedKeysPerDocument`.
pub(crate) const MAX_INDEX_KEYS_PER_DOCUMENT: f64 = 100_000.0;
/// What is left of a sharded namespace's 235 bytes after a dot and the longest database name, of 63.
pub(crate) const MAX_NAME_BYTES: usize = 171;

/// Our own batch size, which keeps a command far below the size of a document.
pub(crate) const KEYS_PER_GET: usize = 1000;
/// A slice can take a stage, and a pipeline has at most 1,000.
pub(crate) const SLICES_PER_RANGE: usize = 500;
/// Our own batch size; the server takes 100,000.
pub(crate) const MUTATIONS_PER_BATCH: usize = 1000;

/// Where Atlas's schema advisor calls a document bloated.
const ADVISED_DOCUMENT_BYTES: f64 = 2e6;
/// The indexes that a collection can have besides the planner's: on `_id`, its parts, the expiry and the shard key.
const COMPANION_INDEXES: usize = 4;
/// Our own guideline. Writers of one document conflict and retry, so they take turns at about a millisecond each.
const DOCUMENT_WRITES_PER_S: f64 = 1000.0;
/// Our own guideline for what surely commits within a transaction's 60 seconds.
const TRANSACTION_DOCUMENTS: f64 = 10_000.0;
/// Our own judgement of finding a key on another shard. The fit was made on one server.
const SHARD_WEIGHT: f64 = 0.2;
/// Fields that a projection leaves out never leave the server. On MongoDB 8.3, with the documents in cache, 2 MB of
/// them took about three quarters of the processor time of a get.
const KILOBYTE_EXAMINED_WEIGHT: f64 = 0.0005;
/// Our own judgement: a derived collection takes transactions, backfills and indexes of its own, so it must save
/// this many requests a second over an index.
const DERIVED_COLLECTION_WEIGHT: f64 = 50.0;

pub(crate) fn profile(options: &Options) -> Profile {
    let mut profile = Profile::default();

    let can = &mut profile.capabilities;
    can.unpartitioned = true;
    can.transactions = Transactions::Anywhere;
    can.transactions_conflict = true;
    can.scans = true;
    can.key_columns = Some(MAX_INDEX_FIELDS);
    can.counts = true;
    can.keys_per_get = KEYS_PER_GET;
    can.slices_per_range = SLICES_PER_RANGE;
    can.mutations_per_batch = MUTATIONS_PER_BATCH;
    can.indexes_hold_all = true;
    // Each shard checks only its own documents.
    can.unique_indexes = options.shards == 1;
    // A shard fetches each document to see whether it still owns it.
    can.indexes_cover = options.shards == 1;
    can.streams = true;
    can.increments = true;
    can.comparisons = true;
    can.checks = true;
    can.journals = true;
    can.transactions_are_interactive = true;
    can.embed_edits = EmbedEdits::All;
    let modifies = &mut can.modifications;
    (modifies.by_key, modifies.elements) = (true, true);
    // Upserts and `findAndModify` are sure of their document only where the filter has the whole shard key.
    if options.shards == 1 {
        (modifies.returning, modifies.creations) = (true, true);
        (modifies.picked_updates, modifies.picked_deletes) = (1, 1);
        // Across shards, the router would send each of a join's lookups by itself.
        (can.joins.children, can.joins.parents, can.packs) = (Children::Anywhere, true, true);
    }
    can.counters = true;
    can.float_counters = true;
    can.expiring_counters = true;

    let limits = &mut profile.limits;
    limits.record_bytes = ByteSize::from_bytes(MAX_DOCUMENT_BYTES as f64);
    limits.advised_record_bytes = ByteSize::from_bytes(ADVISED_DOCUMENT_BYTES);
    limits.record_writes = Count::new(DOCUMENT_WRITES_PER_S);
    limits.indexes = Count::new((MAX_INDEXES - COMPANION_INDEXES) as f64);
    limits.atomic_rows = Count::new(TRANSACTION_DOCUMENTS);
    limits.apply(&options.limits);

    profile.latency = fitted();
    profile.weights.follow(&profile.latency);
    if options.shards > 1 {
        profile.weights.partition = Count::new(SHARD_WEIGHT);
    }
    profile.weights.kilobyte_read = Count::new(KILOBYTE_EXAMINED_WEIGHT);
    profile.weights.kept_by_application = Count::new(DERIVED_COLLECTION_WEIGHT);
    profile.weights.apply(&options.weights);
    profile.latency.apply(&options.latency);
    profile.allow.clone_from(&options.allow);
    profile.pricing = Some(Pricing::Servers { nodes_option: "shards", prices: options.prices.clone() });
    profile
}

/// The times that `scripts/fit.py` found; see docs/benchmarks.md.
fn fitted() -> LatencyModel {
    let mut latency = LatencyModel::default();
    latency.round_trip = LatencyModel::over_network(Duration::from_micros(810.0));
    latency.parallel_request = Duration::from_micros(84.0);
    latency.partition = Duration::from_micros(10.0);
    // Our own judgement. The example `techniques` measures 8 µs, on a faster machine than the fit's.
    latency.joined_row = Duration::from_micros(40.0);
    latency.record_read = Duration::from_micros(18.0);
    latency.megabyte_read = Duration::from_micros(1300.0);
    latency.record_written = Duration::from_micros(210.0);
    latency.megabyte_written = Duration::from_micros(12000.0);
    latency.commit = Duration::from_micros(1700.0);
    latency.transaction = Duration::from_micros(1600.0);
    latency.guard = Duration::from_micros(0.0);
    latency
}
