//! A layout, ready to run.

use super::Exchange;
use crate::backend::Backend;
use crate::estimate::Statistics;
use crate::execute::call::{Call, Page};
use crate::execute::{ExecutionError, Executor, Refresh, Written};
use crate::model::value::Timestamp;
use crate::plan::Plans;
use crate::storage::layout::Layout;
use crate::storage::ledger::{Entry, Fingerprint, LedgerError};
use crate::storage::structure::Schema;

/// All that it takes to run a layout's patterns. Get one from [`Deployment::from_json`], [`Deployment::from_design`]
/// or [`Designer::deploy`](crate::Designer::deploy).
///
/// ```
/// use nosql_model::{Deployment, Designer, Dynamo, Modeler};
///
/// # let model = nosql_model::Model::from_yaml(
/// #     "entities: {Note: {count: 1M, fields: {id: int, text: string}}}
/// # reads: {note: {from: Note, where: [id = :id], rate: 100/s}}
/// # writes: {post: {insert: Note, rate: 1/min}}",
/// # )?;
/// let design = Designer::<Dynamo>::new().design(&model)?;
/// let saved = Deployment::<Dynamo>::from_design(&design)?.to_json()?;
/// assert!(Deployment::<Dynamo>::from_json(&saved)?.has_saved_plans());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[non_exhaustive]
pub struct Deployment<B: Backend> {
    /// The backend, with its options.
    pub backend: B,
    /// Turns the executor's requests into the engine's commands.
    pub codec: B::Codec,
    /// Runs the plans.
    pub executor: Executor,
    pub(crate) layout: Layout<B::Binding>,
    /// Those that a designer put in place of the model's.
    pub(crate) options: Option<B::Options>,
    pub(crate) has_saved_plans: bool,
}

impl<B: Backend> std::fmt::Debug for Deployment<B> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let model = self.executor.schema().model().name();
        f.debug_struct("Deployment").field("target", &B::TARGET).field("model", &model).finish_non_exhaustive()
    }
}

impl<B: Backend> Deployment<B> {
    pub(super) fn assemble(
        backend: B,
        codec: B::Codec,
        schema: Schema,
        layout: Layout<B::Binding>,
        plans: Plans,
    ) -> Self {
        let statistics = Statistics::new(schema.model());
        let sized = schema.structures().filter(|_| backend.profile().capabilities.commits_count_whole_rows);
        let row_bytes = sized.map(|(_, structure)| {
            statistics.measure(&backend, structure, structure.base.map(|base| &schema[base])).size.record
        });
        let executor = Executor::new(schema.clone(), backend.profile().clone(), plans, row_bytes.collect());
        Self { backend, codec, executor, layout, options: None, has_saved_plans: false }
    }

    /// The layout, with its binding.
    pub fn layout(&self) -> &Layout<B::Binding> {
        &self.layout
    }

    /// Seals [cursors](crate::call::Cursor) under this secret, which every process that serves a read has to share.
    /// Give 32 random bytes or more. Without one, the key is derived from the model and the layout, so whoever has
    /// those can read a cursor.
    #[must_use]
    pub fn cursor_key(mut self, secret: impl AsRef<[u8]>) -> Self {
        self.executor.set_cursor_key(secret.as_ref());
        self
    }

    /// What identifies the layout in a [ledger](crate::ledger).
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of_layout(self.executor.schema(), &self.codec, &self.layout.structures)
    }

    /// Refuses data that has another layout, and gives its entry, if it has one. `ledger` is the text of each of a
    /// store's entries, oldest first.
    pub fn check_ledger(&self, ledger: &[String]) -> Result<Option<Entry>, LedgerError> {
        let layout = self.fingerprint();
        let entry = Entry::find(ledger, &layout)?;
        entry.iter().try_for_each(|entry| entry.admit(&layout)).map(|()| entry)
    }

    /// Starts a read. Records that have expired by `now` are left out.
    pub fn read(&self, name: &str, call: &Call, now: Timestamp) -> Result<Exchange<'_, B, Page>, ExecutionError> {
        Ok(Exchange::new(&self.codec, self.executor.read(name, call, now)?, now))
    }

    /// Starts a write, or one of the model's [loaders](crate::Model::loaders).
    pub fn write(&self, name: &str, call: &Call, now: Timestamp) -> Result<Exchange<'_, B, Written>, ExecutionError> {
        Ok(Exchange::new(&self.codec, self.executor.write(name, call, now)?, now))
    }

    /// Starts one of the refreshes that a write has [deferred](Written::deferred).
    pub fn refresh(&self, refresh: &Refresh, now: Timestamp) -> Result<Exchange<'_, B, ()>, ExecutionError> {
        Ok(Exchange::new(&self.codec, self.executor.refresh(refresh, now)?, now))
    }
}
