//! An engine's capabilities, limits and prices, as data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pricing::Pricing;
use super::request::{Edit, Guard, Joins, Modifications, Mutation};
use super::structure::{Embed, Form, Shape, Source};
use crate::model::value::Type;
use crate::model::{ByteSize, Count, Duration, Model, Share};

/// All that core needs to know of an engine as plain data. A backend starts from the default and edits it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Profile {
    /// What it can do.
    pub capabilities: Capabilities,
    /// What it can bear.
    pub limits: Limits,
    /// What its work costs.
    pub weights: CostWeights,
    /// How long its work takes.
    pub latency: LatencyModel,
    /// What it costs in money, if that is known.
    pub pricing: Option<Pricing>,
    /// Rules whose findings are left out, each as `rule` or `rule:subject`.
    pub allow: Vec<String>,
}

/// What an atomic commit may hold. A lone mutation may always have a guard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transactions {
    /// Any mutations, with guards.
    #[default]
    Anywhere,
    /// Mutations, with guards, whose partition keys hold equal values, in any structures.
    SamePartition,
    /// Puts, updates and deletes anywhere, with no guard. Guards are slow here, so core uses one only where the
    /// model demands it or a value would be lost.
    Unguarded,
}

/// The embeds whose rows an engine can change in place. Any other is read, and written back whole under a guard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum EmbedEdits {
    /// None.
    #[default]
    None,
    /// Those that are [editable](Embed::is_editable), and that the layout has [keyed](Embed::keyed).
    Keyed,
    /// All that are editable.
    All,
}

/// How an engine keeps a [stamped](crate::request::Mutation::stamp) mutation from taking effect a second time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stamps {
    /// It can't, and is sent none.
    #[default]
    None,
    /// It remembers the stamp of a commit's first mutation, and skips a commit that has one which it knows.
    Receipts,
    /// A stamp is a [time of its own clock](crate::structure::Source::WriteTime), and a later write wins whenever it
    /// arrives. An accumulation has none.
    Clock,
}

/// How an engine keeps the traces of rows that are gone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tombstones {
    /// How long one stays after the write that made it, or that gave the row its expiry.
    pub grace: Duration,
    /// How many a request can cross before the engine fails it.
    pub most: Count,
}

/// What an engine can do. The default is an ordered key-value store with transactions, and nothing more.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Capabilities {
    /// Keys have no partition part: a structure is one ordered run, and equalities lead its sort key.
    pub unpartitioned: bool,
    /// What an atomic commit may hold.
    pub transactions: Transactions,
    /// A transaction takes a round trip for each guarded mutation, for each kind of the others, and for its end.
    pub transactions_are_interactive: bool,
    /// An atomic commit can hold an update that changes nothing, for the sake of its guard.
    pub checks: bool,
    /// Its codec takes requests to a schema's [journal](crate::structure::Schema::journal).
    pub journals: bool,
    /// What it makes of stamps. An engine with transactions anywhere needs none.
    pub stamps: Stamps,
    /// Of two transactions that write the same row at once, one fails and has to be sent again.
    pub transactions_conflict: bool,
    /// The limit on an atomic commit's bytes counts all of each row that it touches, and not only what is sent.
    pub commits_count_whole_rows: bool,
    /// It can read a whole structure.
    pub scans: bool,
    /// A scan also reads the structures stored beside its own, so even a read of every record avoids one.
    pub scans_read_others: bool,
    /// It can count a slice without returning it.
    pub counts: bool,
    /// A count takes logarithmic time.
    pub counts_by_rank: bool,
    /// One command gets this many keys, if more than one.
    pub keys_per_get: usize,
    /// One command reads this many slices, if more than one.
    pub slices_per_range: usize,
    /// One command applies this many unguarded mutations, if more than one.
    pub mutations_per_batch: usize,
    /// The nodes that a read of an index that scatters asks.
    pub nodes: usize,
    /// The most columns in a key, if there is such a limit.
    pub key_columns: Option<usize>,
    /// Set if deleted and expired rows stay in the way of ranges.
    pub tombstones: Option<Tombstones>,
    /// An index gives every column of its base.
    pub indexes_hold_all: bool,
    /// Some of those [cover](crate::backend::IndexAccess::covers) reads, so it can pay to end a key with what they select.
    pub indexes_cover: bool,
    /// The kinds of index that a layout can choose between, if the engine has several.
    pub index_kinds: &'static [&'static str],
    /// A unique index refuses duplicates. Otherwise each value is claimed by a row of its own.
    pub unique_indexes: bool,
    /// A worker can follow a structure's changes. Its updates may give an expiry column an old value.
    pub streams: bool,
    /// An update can add to a number.
    pub increments: bool,
    /// An addition that would overflow is answered as if its guard had failed, and not with an error.
    pub refuses_overflow: bool,
    /// A guard can order integers, decimals, timestamps and dates.
    pub comparisons: bool,
    /// The embeds whose rows it can change in place.
    pub embed_edits: EmbedEdits,
    /// The writes that it makes in one request, where core would otherwise read first.
    pub modifications: Modifications,
    /// What it reads of other structures in the same request.
    pub joins: Joins,
    /// It can keep a structure in [the order of its one value](crate::structure::Form::Scored).
    pub scores: bool,
    /// It can [pack](crate::structure::Form::Packed) the rows of a period into one record.
    pub packs: bool,
    /// It can keep a structure as [sets](crate::structure::Form::Set).
    pub sets: bool,
    /// One request gives the rows that are in each of several such sets.
    pub intersections: bool,
    /// It can keep a structure as [lists](crate::structure::Form::List).
    pub lists: bool,
    /// It can accumulate integer and decimal totals.
    pub counters: bool,
    /// It can accumulate floats, and increment them.
    pub float_counters: bool,
    /// Accumulated rows can expire. If not, [totals that outlast their records](Shape::outlasts) are accumulated
    /// all the same, and stay.
    pub expiring_counters: bool,
    /// A design shows its load as capacity units.
    pub bills_units: bool,
    /// It refuses load beyond a limit, rather than slowing down, so heat there is an error.
    pub throttles: bool,
}

impl Capabilities {
    /// Whether a layout can have a [journal](crate::structure::Schema::journal).
    pub fn can_journal(&self) -> bool {
        self.journals && (self.transactions == Transactions::Anywhere || self.stamps != Stamps::None)
    }

    /// Whether additions to a structure's totals take no stamp, so that not even the journal can send one again.
    #[cfg(feature = "design")]
    pub(crate) fn adds_unstamped(&self, shape: &Shape) -> bool {
        self.stamps == Stamps::Clock && self.accumulates(shape)
    }

    /// Whether a round can have several such mutations of one row: it adds to totals, or lists a group.
    pub(crate) fn commutes(&self, shape: &Shape, mutation: &Mutation) -> bool {
        let lists = shape.is_directory() && matches!(mutation.edit, Edit::Put { .. });
        !self.transactions_conflict && mutation.guard == Guard::None && (lists || mutation.edit == Edit::Accumulate)
    }

    /// Whether it changes the rows of a structure's embed in place.
    pub fn edits(&self, model: &Model, embed: &Embed) -> bool {
        match self.embed_edits {
            EmbedEdits::None => false,
            EmbedEdits::Keyed => embed.keyed,
            EmbedEdits::All => embed.is_editable(model),
        }
    }

    /// Whether a structure's totals are kept by blind additions. If not, they are read, then put under a guard.
    pub fn accumulates(&self, shape: &Shape) -> bool {
        let totals = &shape.columns[shape.key_len()..];
        let adds = totals.iter().all(|column| {
            matches!(&column.source, Source::Total(total) if total.is_additive())
                && (column.ty != Type::Float || self.float_counters)
        });
        self.counters
            && !(shape.guarded || shape.is_ranked() || shape.form == Form::Recounted)
            && !totals.is_empty()
            && adds
            && (shape.expiry.is_empty() || self.expiring_counters || shape.outlasts().is_some())
    }
}

macro_rules! tunable {
    ($(#[$doc:meta])* $name:ident, $options:ident { $($(#[$field_doc:meta])* $field:ident: $ty:ty = $default:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $ty,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        #[doc = concat!("A user's changes to an engine's [`", stringify!($name), "`].")]
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $options {
            $($(#[$field_doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<$ty>,)*
        }

        impl $name {
            /// Takes each value that the user gave.
            pub fn apply(&mut self, options: &$options) {
                $(self.$field = options.$field.unwrap_or(self.$field);)*
            }
        }
    };
}

const UNLIMITED_BYTES: ByteSize = ByteSize::from_bytes(f64::INFINITY);
const UNLIMITED: Count = Count::new(f64::INFINITY);

tunable! {
    /// What an engine can bear. A limit is infinite unless a backend sets it.
    Limits, LimitsOptions {
        /// The biggest record that the engine accepts.
        record_bytes: ByteSize = UNLIMITED_BYTES,
        /// The size past which a record slows the engine; nothing is embedded that could pass it.
        advised_record_bytes: ByteSize = UNLIMITED_BYTES,
        /// The most relatives embedded in a record. The default is MongoDB's rule of thumb of "a couple of hundred".
        embedded_records: Count = Count::new(200.0),
        /// The size past which a partition is split.
        partition_bytes: ByteSize = UNLIMITED_BYTES,
        /// The rows past which a partition is split.
        partition_rows: Count = UNLIMITED,
        /// The read units a second that one partition bears.
        partition_reads: Count = UNLIMITED,
        /// The write units a second that one partition bears.
        partition_writes: Count = UNLIMITED,
        /// The read units a second that one record bears.
        record_reads: Count = UNLIMITED,
        /// The write units a second that one record bears.
        record_writes: Count = UNLIMITED,
        /// The most indexes on one structure.
        indexes: Count = UNLIMITED,
        /// The most rows in an atomic commit.
        atomic_rows: Count = UNLIMITED,
        /// The most bytes in an atomic commit.
        atomic_bytes: ByteSize = UNLIMITED_BYTES,
        /// The rows written by a usual call, past which it is reported. Our own guideline, as are the rest.
        rows_per_write: Count = Count::new(1000.0),
        /// The records examined for each one returned, past which a read is reported.
        examined_per_returned: Count = Count::new(100.0),
        /// The records sorted by the caller, past which a read is reported.
        sorted_records: Count = Count::new(1000.0),
        /// The requests for joined rows, past which a read is reported.
        joined_requests: Count = Count::new(10.0),
        /// The share of one partition's writes, past which a key that sends every write there is reported.
        rising_key_share: Share = Share::new(0.25),
        /// The partitions below which a structure is reported, if it is larger than `unspread_bytes`.
        least_partitions: Count = Count::new(20.0),
        /// The size up to which a structure may have few partitions.
        unspread_bytes: ByteSize = ByteSize::from_bytes(1e9),
    }
}

tunable! {
    /// The price of each kind of work, where reading one key once a second costs about 2. The defaults are our own
    /// judgement; a backend that has measured its engine uses [`CostWeights::follow`].
    CostWeights, CostWeightsOptions {
        /// A request.
        request: Count = Count::new(1.0),
        /// A request that the engine makes of another node, because a read scatters.
        scattered: Count = Count::new(1.0),
        /// Waiting for one request before sending the next.
        round_trip: Count = Count::new(1.0),
        /// Finding a partition or key.
        partition: Count = Count::new(0.2),
        /// Finding the relative of one row within the engine.
        joined_row: Count = Count::new(0.2),
        /// Examining a record.
        record_read: Count = Count::new(0.01),
        /// Reading 1,000 bytes.
        kilobyte_read: Count = Count::new(0.02),
        /// Writing a record or index entry.
        record_written: Count = Count::new(0.5),
        /// Writing 1,000 bytes.
        kilobyte_written: Count = Count::new(0.1),
        /// One of the engine's read units.
        read_unit: Count = Count::new(0.0),
        /// One of the engine's write units.
        write_unit: Count = Count::new(0.0),
        /// A commit, on top of its request.
        commit: Count = Count::new(0.0),
        /// On top of that, one that changes several rows atomically.
        transaction: Count = Count::new(0.0),
        /// A guarded commit, on top of its request.
        guard: Count = Count::new(0.0),
        /// Keeping a gigabyte.
        gigabyte_stored: Count = Count::new(1.0),
        /// Having one more structure to look after.
        structure: Count = Count::new(2.0),
        /// On top of that, keeping a derived structure current in the application, where it can drift.
        kept_by_application: Count = Count::new(0.0),
    }
}

tunable! {
    /// How long work takes. The defaults assume one data centre and a warm cache; they are not measurements.
    LatencyModel, LatencyModelOptions {
        /// A request and its response.
        round_trip: Duration = Duration::from_seconds(1e-3),
        /// Each further request that is sent at the same time.
        parallel_request: Duration = Duration::from_seconds(2e-5),
        /// Finding a partition or key.
        partition: Duration = Duration::from_seconds(0.0),
        /// Finding the relative of one row within the engine.
        joined_row: Duration = Duration::from_seconds(0.0),
        /// Examining a record.
        record_read: Duration = Duration::from_seconds(2e-6),
        /// Reading a megabyte.
        megabyte_read: Duration = Duration::from_seconds(8e-3),
        /// Writing a record or index entry.
        record_written: Duration = Duration::from_seconds(2e-6),
        /// Writing a megabyte.
        megabyte_written: Duration = Duration::from_seconds(8e-3),
        /// A commit, on top of its round trip.
        commit: Duration = Duration::from_seconds(0.0),
        /// On top of that, one that changes several rows atomically.
        transaction: Duration = Duration::from_seconds(0.0),
        /// A guarded commit, on top of its round trip.
        guard: Duration = Duration::from_seconds(0.0),
        /// How far an index that lags, or a copy refreshed from a stream, may be behind.
        lag: Duration = Duration::from_seconds(5.0),
    }
}

impl LatencyModel {
    /// What a data centre's network adds to a round trip that was measured on loopback. Our own judgement.
    pub const NETWORK: Duration = Duration::from_seconds(250e-6);

    /// A round trip in a data centre, from one that was measured on loopback.
    pub const fn over_network(loopback: Duration) -> Duration {
        Duration::from_seconds(loopback.seconds() + Self::NETWORK.seconds())
    }
}

impl CostWeights {
    /// Prices each kind of work that `latency` knows by the time that it takes. Reading one key costs what it did.
    pub fn follow(&mut self, latency: &LatencyModel) {
        let one_key = self.request.get() + self.round_trip.get() + self.partition.get();
        let per_second = one_key / (latency.round_trip.seconds() + latency.partition.seconds());
        let priced = |time: Duration, share: f64| Count::new(time.seconds() * share * per_second);
        self.request = priced(latency.parallel_request, 1.0);
        self.round_trip = Count::new((priced(latency.round_trip, 1.0).get() - self.request.get()).max(0.0));
        self.partition = priced(latency.partition, 1.0);
        self.joined_row = priced(latency.joined_row, 1.0);
        self.record_read = priced(latency.record_read, 1.0);
        self.kilobyte_read = priced(latency.megabyte_read, 1e-3);
        self.record_written = priced(latency.record_written, 1.0);
        self.kilobyte_written = priced(latency.megabyte_written, 1e-3);
        self.commit = priced(latency.commit, 1.0);
        self.transaction = priced(latency.transaction, 1.0);
        self.guard = priced(latency.guard, 1.0);
    }
}
