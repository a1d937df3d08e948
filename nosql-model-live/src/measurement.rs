//! What a driver is given to measure, and what the engine reports of it.

use nosql_model_core::backend::Engine;
use nosql_model_core::memory::MemoryStore;
use nosql_model_core::request::{Edit, Guard, Mutation, Request, Store};
use nosql_model_core::structure::{Row, Schema, Source, StructureId};
use nosql_model_core::value::{Timestamp, Value};
use serde::Serialize;

use crate::LiveError;

/// The rows of one commit, and the commits of one round.
const BATCH: (usize, usize) = (100, 8);

/// Something that a design estimates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Quantity {
    /// The average document, item or GSI entry of a structure.
    RecordBytes,
    /// The read units of a pattern's average call.
    ReadUnits,
    /// The write units of a pattern's average call.
    WriteUnits,
    /// A table, before compression.
    TableBytes,
    /// The partition of a table that has the most rows.
    PartitionBytes,
    /// The memory of all of a design's keys.
    MemoryBytes,
    /// An index.
    IndexBytes,
    /// The share of a structure's traffic that its busiest key takes.
    HottestShare,
}

impl Quantity {
    /// Its name in a report.
    pub fn name(self) -> &'static str {
        match self {
            Self::RecordBytes => "record_bytes",
            Self::ReadUnits => "read_units",
            Self::WriteUnits => "write_units",
            Self::TableBytes => "table_bytes",
            Self::PartitionBytes => "partition_bytes",
            Self::MemoryBytes => "memory_bytes",
            Self::IndexBytes => "index_bytes",
            Self::HottestShare => "hottest_share",
        }
    }

    /// The relative error that its estimates aim to stay within.
    pub fn tolerance(self) -> f64 {
        match self {
            Self::RecordBytes => 0.03,
            Self::ReadUnits | Self::WriteUnits => 0.05,
            Self::TableBytes | Self::PartitionBytes | Self::MemoryBytes => 0.1,
            Self::HottestShare => 0.15,
            Self::IndexBytes => 0.3,
        }
    }
}

/// One figure from an engine.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Measurement {
    /// A structure's name, or an index's container, or `all keys`.
    pub subject: String,
    /// What was measured.
    pub quantity: Quantity,
    /// The figure.
    pub value: f64,
}

/// What [`Driver::measure`](crate::Driver::measure) found.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Measurements {
    /// The figures.
    pub figures: Vec<Measurement>,
    /// What the server can't tell, and why.
    pub missing: Vec<String>,
}

impl Measurements {
    /// No figure, for this reason.
    pub fn missing(why: impl Into<String>) -> Self {
        Self { figures: Vec::new(), missing: vec![why.into()] }
    }

    /// Adds a figure.
    pub fn add(&mut self, subject: impl Into<String>, quantity: Quantity, value: f64) {
        self.figures.push(Measurement { subject: subject.into(), quantity, value });
    }
}

/// Capacity units that an engine has billed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Units {
    /// For reads.
    pub read: f64,
    /// For writes, those of indexes among them.
    pub write: f64,
}

/// The rows of a layout, ready to be written once each.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stock<'a> {
    /// The layout's structures.
    pub schema: &'a Schema,
    /// For each that has rows and is no index, the mutations that store them, in the order of their keys.
    pub structures: Vec<(StructureId, Vec<Mutation>)>,
    /// An instant at which no row has expired.
    pub now: Timestamp,
}

impl<'a> Stock<'a> {
    /// All that `memory` holds.
    pub(crate) fn of(schema: &'a Schema, engine: &impl Engine, memory: &MemoryStore, now: Timestamp) -> Self {
        let structures =
            schema.structures().filter(|(_, structure)| structure.base.is_none()).map(|(id, structure)| {
                let accumulates = engine.profile().capabilities.accumulates(&structure.shape);
                let edit = if accumulates { Edit::Accumulate } else { Edit::Put { replaces: false } };
                let put = |row| Mutation::new(id, row, edit.clone(), Guard::None);
                let mut rows: Vec<Row> = memory.rows(id).cloned().collect();
                let shard =
                    structure.shape.columns.iter().position(|column| matches!(column.source, Source::Shard { .. }));
                if let Some(at) = shard.filter(|_| structure.counter) {
                    rows.chunk_by_mut(|a, b| a[..at] == b[..at]).for_each(|shards| fill(shards, at + 1));
                }
                (id, rows.into_iter().map(put).collect::<Vec<_>>())
            });
        Self { schema, structures: structures.filter(|(_, rows)| !rows.is_empty()).collect(), now }
    }

    /// Sends some of its mutations, in batches.
    pub fn store(&self, store: &mut impl Store, mutations: &[Mutation]) -> Result<(), LiveError> {
        let (rows, commits) = BATCH;
        mutations.chunks(rows * commits).try_for_each(|round| {
            let commit = |batch: &[Mutation]| Request::Commit { mutations: batch.to_vec(), atomic: false };
            let requests: Vec<Request> = round.chunks(rows).map(commit).collect();
            store.answer(&requests, self.now).map(drop).map_err(LiveError::from_store)
        })
    }
}

/// A new counter has its whole value in one shard. This gives every shard as much, as increments would in time.
fn fill(shards: &mut [Row], key_len: usize) {
    let Some(fullest) = shards.iter().map(|row| row[key_len..].to_vec()).max() else { return };
    shards.iter_mut().for_each(|row| row[key_len..].clone_from_slice(&fullest));
}

/// Roughly how big a row is on any engine.
pub(crate) fn bulk(row: &[Value]) -> usize {
    const OVERHEAD: usize = 20;
    let of = |value: &Value| match value {
        Value::Null => 0,
        Value::Text(text) => OVERHEAD + text.len(),
        Value::Bytes(bytes) => OVERHEAD + bytes.len(),
        Value::List(items) => OVERHEAD + bulk(items),
        Value::Map(entries) => entries.values().map(|item| bulk(std::slice::from_ref(item))).sum(),
        _ => OVERHEAD,
    };
    row.iter().map(of).sum()
}
