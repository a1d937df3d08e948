//! Reading a list as it was some pages ago.

use nosql_model_core::memory::MemoryStore;
use nosql_model_core::request::{Reply, Request, Slice, Start, Store, StoreError};
use nosql_model_core::structure::Schema;
use nosql_model_core::value::Timestamp;

/// A store in which every range with a limit begins so many pages on, if it has a full page there.
pub(super) struct LaterPage<'a, S> {
    store: &'a mut S,
    schema: &'a Schema,
    /// The rows that `store` has.
    loaded: &'a mut MemoryStore,
    page: usize,
    has_moved: bool,
}

impl<'a, S> LaterPage<'a, S> {
    pub(super) fn new(store: &'a mut S, schema: &'a Schema, loaded: &'a mut MemoryStore, page: usize) -> Self {
        Self { store, schema, loaded, page, has_moved: false }
    }

    pub(super) fn has_moved(&self) -> bool {
        self.has_moved
    }

    fn move_on(&mut self, request: &mut Request, now: Timestamp) -> Result<(), StoreError> {
        let Request::Range { fetch, slices, reverse, limit: Some(limit) } = request else { return Ok(()) };
        let (passed, shape) = (limit.saturating_mul(self.page), &self.schema[fetch.structure].shape);
        let through = passed.saturating_add(*limit);
        let all =
            Request::Range { fetch: fetch.clone(), slices: slices.clone(), reverse: *reverse, limit: Some(through) };
        let Some(Reply::Runs(runs)) = self.loaded.answer(&[all], now)?.pop() else { return Ok(()) };
        for (Slice { prefix, start, .. }, run) in slices.iter_mut().zip(runs) {
            if start.is_none() && passed > 0 && run.rows.len() == through {
                let position = &run.rows[passed - 1][shape.partition_len + prefix.len()..shape.key_len()];
                (*start, self.has_moved) = (Some(Start::new(position.to_vec(), false)), true);
            }
        }
        Ok(())
    }
}

impl<S: Store> Store for LaterPage<'_, S> {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        let mut requests = requests.to_vec();
        if self.page > 0 {
            requests.iter_mut().try_for_each(|request| self.move_on(request, now))?;
        }
        self.store.answer(&requests, now)
    }
}
