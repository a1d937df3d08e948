//! DynamoDB's limits, and the profile that the planner works from.
//!
//! Each limit names its page in the DynamoDB Developer Guide or API Reference.

use nosql_model_core::backend::{EmbedEdits, Pricing, Profile, Transactions};
use nosql_model_core::model::{ByteSize, Count, Duration};
use nosql_model_core::request::Children;

use crate::options::{Options, Prices};

/// ServiceQuotas: 400 KB, names included.
pub(crate) const ITEM_BYTES: usize = 409_600;
/// Our own guideline: half the limit, which leaves room for index keys and for growth.
const ADVISED_ITEM_BYTES: f64 = 204_800.0;
/// ServiceQuotas; for indexes too.
pub(crate) const PARTITION_KEY_BYTES: usize = 2048;
/// ServiceQuotas; for indexes too.
pub(crate) const SORT_KEY_BYTES: usize = 1024;
/// ServiceQuotas: the name of a key attribute or a projected one, and of a table or index.
pub(crate) const NAME_BYTES: usize = 255;
/// ServiceQuotas: the length of one expression.
pub(crate) const EXPRESSION_BYTES: usize = 4096;
/// ServiceQuotas: the operators and functions in one expression.
pub(crate) const EXPRESSION_OPERATORS: usize = 300;
/// ServiceQuotas: global secondary indexes on a table, by default.
pub(crate) const GSI_QUOTA: u32 = 20;
/// ServiceQuotas: local secondary indexes on a table.
pub(crate) const LSI_QUOTA: u32 = 5;
/// LSI: the items of one partition key and their entries, in a table that has such an index.
pub(crate) const COLLECTION_BYTES: f64 = 10e9;
/// API_Projection: names in one INCLUDE projection.
pub(crate) const INCLUDED_PER_INDEX: usize = 20;
/// API_Projection: names in all of a table's INCLUDE projections.
pub(crate) const INCLUDED_PER_TABLE: usize = 100;
/// GSI.DesignPattern.MultiAttributeKeys: attributes in a partition key, and in a sort key.
pub(crate) const KEY_ATTRIBUTES: usize = 4;
/// API_BatchGetItem.
pub(crate) const KEYS_PER_GET: usize = 100;
/// API_BatchWriteItem.
pub(crate) const WRITES_PER_BATCH: usize = 25;
/// API_TransactWriteItems.
pub(crate) const TRANSACTION_ITEMS: usize = 100;
/// API_TransactWriteItems: 4 MB.
pub(crate) const TRANSACTION_BYTES: usize = 4 << 20;
/// bp-partition-key-design: read units a second on one partition.
const PARTITION_READS: f64 = 3000.0;
/// bp-partition-key-design: write units a second on one partition.
const PARTITION_WRITES: f64 = 1000.0;

pub(crate) fn profile(options: &Options) -> Profile {
    let mut profile = Profile::default();

    let can = &mut profile.capabilities;
    can.transactions = Transactions::Anywhere;
    can.transactions_conflict = true;
    can.commits_count_whole_rows = true;
    can.scans = true;
    can.scans_read_others = true;
    can.counts = true;
    can.index_kinds = &["gsi", crate::indexes::LOCAL];
    can.keys_per_get = KEYS_PER_GET;
    can.mutations_per_batch = WRITES_PER_BATCH;
    can.streams = true;
    can.increments = true;
    can.refuses_overflow = true;
    can.comparisons = true;
    can.checks = true;
    can.journals = true;
    can.embed_edits = EmbedEdits::Keyed;
    // ADD works in decimal, so its sums of floats are not those of binary arithmetic: no `float_counters`.
    can.counters = true;
    (can.modifications.by_key, can.modifications.returning) = (true, true);
    can.expiring_counters = true;
    can.joins.children = Children::SamePartition;
    can.bills_units = true;
    can.throttles = true;

    // Without local secondary indexes, an item collection has no limit on its size.
    let limits = &mut profile.limits;
    limits.record_bytes = ByteSize::from_bytes(ITEM_BYTES as f64);
    limits.advised_record_bytes = ByteSize::from_bytes(ADVISED_ITEM_BYTES);
    limits.partition_reads = Count::new(PARTITION_READS);
    limits.partition_writes = Count::new(PARTITION_WRITES);
    limits.record_reads = Count::new(PARTITION_READS);
    limits.record_writes = Count::new(PARTITION_WRITES);
    limits.indexes = Count::new(options.max_gsis.into());
    limits.atomic_rows = Count::new(TRANSACTION_ITEMS as f64);
    limits.atomic_bytes = ByteSize::from_bytes(TRANSACTION_BYTES as f64);
    limits.apply(&options.limits);

    // The weights follow the on-demand bill. One eventually consistent 4 KB read a second, $0.16 a month, costs 1.
    let weights = &mut profile.weights;
    weights.read_unit = Count::new(2.0);
    weights.write_unit = Count::new(10.0);
    weights.gigabyte_stored = Count::new(1.5);
    // These are not billed, but the caller's time and connections are not free.
    weights.request = Count::new(0.5);
    weights.round_trip = Count::new(0.5);
    weights.partition = Count::new(0.0);
    weights.record_read = Count::new(0.001);
    weights.kilobyte_read = Count::new(0.002);
    weights.record_written = Count::new(0.0);
    weights.kilobyte_written = Count::new(0.01);
    // Our own judgement: items that can drift must save about $2.40 a month over a GSI, which the engine keeps.
    weights.kept_by_application = Count::new(15.0);
    weights.apply(&options.weights);

    // AWS promises "single-digit milliseconds"; this is our reading of it, not a measurement.
    profile.latency.round_trip = Duration::from_seconds(4e-3);
    profile.latency.apply(&options.latency);

    profile.allow.clone_from(&options.allow);
    let Prices { million_reads, million_writes, gigabyte_month, .. } = options.prices;
    profile.pricing = Some(Pricing::Units { million_reads, million_writes, gigabyte_month });
    profile
}
