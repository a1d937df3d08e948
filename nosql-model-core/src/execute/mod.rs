//! The one executor. It does no I/O: given replies, it yields the next requests or the result. The clock is an input.

mod amend;
mod apply;
mod beliefs;
pub mod call;
mod calls;
mod carried;
mod claims;
mod columns;
mod commit;
mod counter;
mod cursor;
mod derive;
mod diff;
mod direct;
mod drift;
mod group;
mod inputs;
mod interval;
mod journal;
mod partition_reads;
mod patch;
mod ranking;
mod read;
mod reading;
mod recount;
mod rows;
mod scheduler;
mod settle;
mod union;
mod values;
mod working_set;
mod write;

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::AtomicI64;

use call::{Call, Outcome, Page, Receipt};
pub use columns::Columns;
use cursor::CursorKey;
#[doc(hidden)]
pub use derive::{Fact, Records};
#[doc(hidden)]
pub use drift::Stored;
pub use scheduler::{Execution, Progress};

pub use self::partition_reads::MOST_PARTITION_READS;
use crate::model::value::{Timestamp, Value};
use crate::model::{EntityId, FieldId, Write};
pub use crate::plan::Explain;
use crate::plan::{NestingLevel, Plans};
use crate::storage::ledger::LedgerError;
use crate::storage::profile::Profile;
use crate::storage::request::StoreError;
use crate::storage::structure::journal::Journal;
use crate::storage::structure::{Row, Schema, StructureId};

/// Runs a layout's plans.
#[derive(Debug)]
pub struct Executor {
    schema: Schema,
    profile: Profile,
    /// For each structure, what its rows depend on.
    levels: Vec<NestingLevel>,
    /// For each structure, the bytes of a usual row, where a commit's limit counts whole rows.
    row_bytes: Vec<f64>,
    /// Each ranking that writes keep, with the totals that it follows.
    rankings: Vec<(StructureId, StructureId)>,
    plans: Plans,
    /// Those of each of the model's reads.
    columns: Vec<Columns>,
    /// The model's writes and its loaders, by name.
    writes: BTreeMap<String, Write>,
    /// The calls so far, so that those of one instant take different shards of a counter.
    turns: AtomicI64,
    cursor_key: OnceLock<CursorKey>,
}

/// The result of a write.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Written {
    /// How it ended.
    pub outcome: Outcome,
    /// All that it tells its caller.
    pub receipt: Receipt,
    /// What is left to a stream's worker. A caller with no worker can refresh that itself.
    pub deferred: Vec<Refresh>,
}

/// A record whose streamed copies may be out of date, or a group whose recounted totals may be.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Refresh {
    stale: Stale,
    key: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stale {
    Copies(EntityId),
    Group(StructureId),
}

/// Why a call has no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExecutionError {
    /// The model has no such read or write.
    #[error("the model has no such pattern as `{0}`")]
    UnknownPattern(String),
    /// The layout has no correct plan for it; the design's findings say why.
    #[error("the layout doesn't serve `{0}`")]
    Unserved(String),
    /// An input is missing, unknown or unusable. Nothing changed.
    #[error("`{input}`: {problem}")]
    BadCall {
        /// The parameter, value or `also` entry.
        input: String,
        /// What is wrong with it.
        problem: String,
    },
    /// The call asks for more than can be done at once. Nothing changed.
    #[error("{0}")]
    TooLarge(String),
    /// Other writes kept changing what this one had read. Nothing changed, and it can be sent again.
    #[error("gave up after {0} conflicts with other writes")]
    Contended(usize),
    /// Part of the write took effect and the rest could not.
    #[error("the write was only partly applied: {0}")]
    PartlyApplied(String),
    /// The store failed. A write may have taken effect.
    #[error("the store failed: {0}")]
    Store(#[source] StoreError),
    /// The store's ledger doesn't admit this layout. Nothing was read or written.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// The replies don't answer the requests.
    #[error("the replies don't fit the requests: {0}")]
    BadReply(String),
    /// A read's result is not what its type holds, as when stored data is from another model.
    #[error("unexpected row of `{read}`: {problem}")]
    UnexpectedRow {
        /// The read.
        read: String,
        /// What doesn't fit.
        problem: String,
    },
    /// A plan lacks something that it needs, which is a fault in nosql-model.
    #[error("fault in nosql-model, please report it: {0}")]
    Internal(String),
}

impl ExecutionError {
    fn bad_call(input: impl Into<String>, problem: impl ToString) -> Self {
        Self::BadCall { input: input.into(), problem: problem.to_string() }
    }
}

type Result<T, E = ExecutionError> = std::result::Result<T, E>;

impl Executor {
    /// `plans` were made for this schema.
    pub(crate) fn new(schema: Schema, profile: Profile, plans: Plans, row_bytes: Vec<f64>) -> Self {
        let writes = schema.model.writes().iter().cloned().chain(schema.model.loaders());
        let writes = writes.map(|write| (write.name.clone(), write)).collect();
        let levels =
            schema.structures().map(|(_, structure)| NestingLevel::new(&schema.model, &structure.shape)).collect();
        let rankings = schema.structures().filter_map(|(id, it)| Some((id, schema.ranked_by(it)?))).collect();
        let (turns, cursor_key) = Default::default();
        let columns = schema.model.reads().iter().map(|read| Columns::of(&schema.model, &read.query)).collect();
        Self { schema, profile, levels, row_bytes, rankings, columns, plans, writes, turns, cursor_key }
    }

    /// Whether a field lives in a counter.
    fn is_counted(&self, field: FieldId) -> bool {
        self.schema.structures().any(|(_, structure)| structure.counted().any(|counted| counted == field))
    }

    fn cursor_key(&self) -> &CursorKey {
        self.cursor_key.get_or_init(|| CursorKey::of_schema(&self.schema))
    }

    pub(crate) fn set_cursor_key(&mut self, secret: &[u8]) {
        self.cursor_key = CursorKey::new(secret).into();
    }

    pub(crate) fn plans(&self) -> &Plans {
        &self.plans
    }

    /// The structures that it reads and writes.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Whether it has a plan for the read or write of that name.
    pub fn serves(&self, pattern: &str) -> bool {
        self.plans.reads.contains_key(pattern) || self.plans.writes.contains_key(pattern)
    }

    /// Whether the write of that name takes locks or leaves notes in the journal.
    pub(crate) fn uses_journal(&self, write: &str) -> bool {
        Journal::of(&self.schema).is_some()
            && self.plans.writes.get(write).is_some_and(|plan| plan.notes() || plan.locked.is_some())
    }

    /// The plan of the read or write of that name, to print; `None` if it has none.
    pub fn explain(&self, pattern: &str) -> Option<Explain> {
        self.plans.explain(&self.schema, pattern, self.writes.get(pattern))
    }

    /// Whether a write learns anything from a structure that is kept up, but not meant to be read.
    pub(crate) fn reads_unread(&self, write: &str) -> bool {
        self.plans.writes.get(write).is_some_and(|plan| plan.reads_unread)
    }

    /// Starts a read. Records that have expired by `now` are left out.
    pub fn read(&self, name: &str, call: &Call, now: Timestamp) -> Result<Execution<'_, Page>> {
        self.start_read(name, call, now, |columns, page| Page {
            records: page.records.into_iter().map(|row| columns.record(row)).collect(),
            next: page.next,
        })
    }

    /// Likewise, with the result that `finish` makes of a page of bare rows.
    pub(crate) fn start_read<'e, T: 'e>(
        &'e self,
        name: &str,
        call: &Call,
        now: Timestamp,
        finish: fn(&'e Columns, Page<Row>) -> T,
    ) -> Result<Execution<'e, T>> {
        let reads = self.schema.model.reads();
        let at = reads.binary_search_by(|read| read.name.as_str().cmp(name)).ok();
        let (read, plan) = find(at.map(|at| &reads[at]), &self.plans.reads, name)?;
        let parameters = inputs::read_parameters(self.schema.model(), read, call)?;
        let (cursor, columns) = (call.cursor.clone(), &self.columns[at.unwrap_or_default()]);
        Ok(Execution::start(self, now, move |session| async move {
            Ok(finish(columns, session.page(read, plan, &parameters, cursor).await?))
        }))
    }

    /// Starts a write, or one of the model's [loaders](crate::Model::loaders).
    pub fn write(&self, name: &str, call: &Call, now: Timestamp) -> Result<Execution<'_, Written>> {
        self.start_write(name, call, now, Journal::of(&self.schema))
    }

    /// Without a `journal`, a journaled write is only right for a lone client that never fails.
    pub(crate) fn start_write(
        &self,
        name: &str,
        call: &Call,
        now: Timestamp,
        journal: Option<Journal>,
    ) -> Result<Execution<'_, Written>> {
        let prepared = calls::Prepared::new(self, name, call, journal)?;
        Ok(Execution::start(self, now, move |session| async move { prepared.run(&session).await }))
    }

    /// Starts a write for each of several calls, side by side. Those that name one record are made in their order.
    ///
    /// Each has a result of its own. If one has an input that is unknown or of the wrong type, none is made.
    pub fn write_batch(
        &self,
        name: &str,
        calls: &[Call],
        now: Timestamp,
    ) -> Result<Execution<'_, Vec<Result<Written>>>> {
        let prepare = |(at, call)| {
            calls::Prepared::new(self, name, call, Journal::of(&self.schema)).map_err(|error| match error {
                ExecutionError::BadCall { input, problem } => {
                    ExecutionError::bad_call(format!("[{at}].{input}"), problem)
                }
                other => other,
            })
        };
        let batch = calls.iter().enumerate().map(prepare).collect::<Result<Vec<_>>>()?;
        Ok(Execution::start(self, now, move |session| async move { calls::run_batch(&session, &batch).await }))
    }

    /// Starts to clear a row of the [journal](Schema::journal). If its call doesn't end soon, that is finished or undone.
    pub fn recover(&self, row: &[Value], now: Timestamp) -> Execution<'_, ()> {
        let (journal, row) = (Journal::of(&self.schema), row.to_vec());
        Execution::start(self, now, move |session| async move {
            let Some(journal) = journal else { return Ok(()) };
            session.recover(journal, &row).await
        })
    }

    /// Starts to recompute a record's streamed copies from its home, or a group's totals. Doing so twice is harmless.
    pub fn refresh(&self, refresh: &Refresh, now: Timestamp) -> Result<Execution<'_, ()>> {
        let (key, unserved) = (refresh.key.clone(), || ExecutionError::Unserved("refresh".to_owned()));
        Ok(match refresh.stale {
            Stale::Copies(entity) => {
                let plan = self.plans.refreshes.get(&entity).ok_or_else(unserved)?;
                Execution::start(self, now, move |session| async move { session.refresh(plan, (entity, key)).await })
            }
            Stale::Group(totals) => {
                let plan = self.plans.recounts.get(&totals).ok_or_else(unserved)?;
                Execution::start(self, now, move |session| async move { session.recount(totals, plan, &key).await })
            }
        })
    }

    /// The refreshes for a changed row of a [watched](Schema::is_watched) structure, or for a row of
    /// [recounted](Schema::recounted) totals. Only its key counts.
    pub fn refreshes_for(&self, structure: StructureId, row: &[Value]) -> Vec<Refresh> {
        let Some(shape) = self.schema.structures.get(structure.index()).map(|it| &it.shape) else { return Vec::new() };
        if let Some(key) = row.get(..shape.key_len()).filter(|_| self.plans.recounts.contains_key(&structure)) {
            return vec![Refresh { stale: Stale::Group(structure), key: key.to_vec() }];
        }
        let key = self.schema.model[shape.entity].key.iter().map(|path| row.get(shape.find(path)?).cloned());
        let Some(key) = self.schema.is_watched(structure).then(|| key.collect::<Option<Vec<_>>>()).flatten() else {
            return Vec::new();
        };
        let has_copies = self.schema.streamed.iter().any(|field| self.schema.model[*field].entity == shape.entity);
        let copies = has_copies.then(|| Refresh { stale: Stale::Copies(shape.entity), key: key.clone() });
        self.recounts(shape.entity, &key, None).chain(copies).collect()
    }
}

fn find<'e, Pattern, Plan>(
    pattern: Option<&'e Pattern>,
    plans: &'e BTreeMap<String, Plan>,
    name: &str,
) -> Result<(&'e Pattern, &'e Plan)> {
    let pattern = pattern.ok_or_else(|| ExecutionError::UnknownPattern(name.to_owned()))?;
    Ok((pattern, plans.get(name).ok_or_else(|| ExecutionError::Unserved(name.to_owned()))?))
}
