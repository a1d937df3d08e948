//! What an engine tells the planner, and what a design tells the engine's backend.

use super::profile::Profile;
use super::request::Joined;
use super::structure::{Shape, Structure};
use crate::model::Model;

/// What the planner and the search ask about an engine. Every answer must depend on its arguments alone.
pub trait Engine {
    /// Its capabilities, limits and prices, with the user's options applied.
    fn profile(&self) -> &Profile;

    /// How the engine would maintain `index` over `base`; `None` if it can't. Names may still be empty.
    ///
    /// `base` stores all that the index holds. They have the same entity, and the index is no group. Where the
    /// index expands further than its base, or has an element in its key, a row has several entries; reads
    /// then always give that key column's value.
    fn index(&self, _model: &Model, _index: &Structure, _base: &Structure) -> Option<IndexAccess> {
        None
    }

    /// The bytes of one row whose columns are as big as `extents` says. `base` is set for an index.
    fn size(&self, model: &Model, structure: &Structure, base: Option<&Structure>, extents: &[Extent]) -> RowSize;

    /// Whether encoding 2 stores a column as other programs would, and encoding 1 doesn't. Stored rows depend on the answer.
    fn has_legible_form(&self, _shape: &Shape, _column: usize, _is_embedded: bool) -> bool {
        false
    }

    /// The load of reading `rows` rows, `bytes` in all, from one partition, in the units of [`Limits`](super::profile::Limits).
    fn read_units(&self, _rows: f64, _bytes: f64, _strong: bool) -> f64 {
        1.0
    }

    /// The load of writing one row or index entry of `bytes`, in the units of [`Limits`](super::profile::Limits).
    fn write_units(&self, _bytes: f64, _in_transaction: bool) -> f64 {
        1.0
    }
}

/// How an index that the engine maintains behaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct IndexAccess {
    /// It can't bound or order by its sort key, so it is only asked for whole partitions, without a limit.
    pub unordered: bool,
    /// It may lag behind its base, so no strong read uses it.
    pub lags: bool,
    /// A read asks every node.
    pub scatters: bool,
    /// An entry holds only the key, and the engine fetches the base row for the rest.
    pub fetches_base: bool,
    /// It doesn't for a read that wants nothing but the key.
    pub covers: bool,
    /// The backend writes its key into the base row, so an update needs all the key's inputs.
    pub composed_key: bool,
    /// It is only the order in which its base is kept, so nothing is stored or written for it.
    pub is_inherent: bool,
    /// A read can bound the last key column of which a row has several values. It then has no limit and no start.
    pub bounds_elements: bool,
}

/// How big one column's value is, on average or at most.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Extent {
    /// The bytes of a string, enum, bytes or json value or element; the significant digits of an int or decimal.
    pub length: f64,
    /// The standard deviation of those bytes.
    pub deviation: f64,
    /// The elements of a collection, or the rows of an embed.
    pub items: f64,
    /// The bytes of a map's key.
    pub key_length: f64,
    /// The share of rows that have a value.
    pub present: f64,
    /// In a key on an engine with no partitions: the different keys, taken up to and including this column.
    pub prefixes: f64,
    /// The rows that share each of those.
    pub repeats: f64,
    /// For the time that ends the key of a [packed](crate::structure::Form::Packed) structure: the rows of one record.
    pub packed: f64,
    /// For the first column of a sort key, on average: the rows of a partition.
    pub run: f64,
    /// The columns of one embedded row.
    pub nested: Vec<Extent>,
}

/// The bytes of one row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RowSize {
    /// What the engine's size limit and units count: the document, item or row.
    pub record: f64,
    /// What storing it takes, with the engine's overhead, before compression and replication.
    pub stored: f64,
    /// What each partition takes besides its rows.
    pub per_partition: f64,
}

/// The bytes that reads and writes of a structure count once it is bound, with what its neighbours add.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BoundSize {
    /// An average row.
    pub record: f64,
    /// All that a scan of it examines.
    pub scanned: f64,
    /// For an index, what an entry adds to its base's row.
    pub in_base: f64,
}

/// The writes at peak that succeed only one at a time, on a structure's busiest row. Where guards are slow, it is the
/// busiest partition.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Contention {
    /// How many there are a second.
    pub writes_per_s: f64,
    /// The share of the time that one of them is under way. Past 1, they can't all succeed.
    pub utilization: f64,
}

impl Contention {
    #[cfg(feature = "design")]
    pub(crate) fn add(&mut self, other: Contention) {
        self.writes_per_s += other.writes_per_s;
        self.utilization += other.utilization;
    }
}

/// How a design's plans use one structure.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Usage {
    /// Whether any plan sends it a range or a count.
    pub ranged: bool,
    /// The columns that plans read of it.
    pub fetched: Vec<usize>,
    /// The columns that updates change.
    pub updated: Vec<usize>,
    /// Requests a second that read it.
    pub reads_per_s: f64,
    /// Rows a second that are put, or accumulated into.
    pub inserts_per_s: f64,
    /// Rows a second that are updated.
    pub updates_per_s: f64,
    /// Rows a second that are deleted, those whose key moves among them.
    pub deletes_per_s: f64,
    /// The share of the engine's limit that its busiest partition takes at peak.
    pub utilization: f64,
    /// The writes that take turns there.
    pub contention: Contention,
    /// The read units a second that it takes when every pattern peaks.
    pub peak_read_units: f64,
    /// Of those, the units of strong reads.
    pub peak_strong_read_units: f64,
    /// Of those, the units of reads that ask every node.
    pub peak_scattered_read_units: f64,
    /// The rows that those reads examine beyond one each, as the reads of one row that would take as long.
    pub peak_further_reads: f64,
    /// The expired rows that lie among its live ones, for each of those.
    pub expired_per_row: f64,
    /// The write units a second that it takes then.
    pub peak_write_units: f64,
    /// Each step of a pattern that reads it by range, count or scan.
    pub runs: Vec<RunsRead>,
    /// What reads join to a get of one of its keys, those of the busiest read first.
    pub joins: Vec<Vec<Joined>>,
    /// Whether a plan reads it, or it keeps a value unique, or a field lives in it.
    pub is_needed: bool,
    /// Whether its partition key says where its rows are. That of an index on every node doesn't.
    pub is_partitioned: bool,
    /// Its partitions at the horizon.
    pub partitions: f64,
    /// Its rows then.
    pub rows: f64,
    /// For each key column: how many values it has, and the share of rows that hold the commonest.
    pub key_values: Vec<(f64, f64)>,
    /// Its columns' average sizes.
    pub average: Vec<Extent>,
    /// Its columns' greatest sizes.
    pub largest: Vec<Extent>,
}

/// A step that reads runs of a structure's rows.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RunsRead {
    /// The read or write that takes it.
    pub pattern: String,
    /// The partition reads of a usual call.
    pub partition_reads: f64,
    /// The rows that it examines in a usual call.
    pub rows: f64,
    /// Whether its write deletes the first rows that it finds, as a take from a queue does.
    pub takes_first: bool,
}
