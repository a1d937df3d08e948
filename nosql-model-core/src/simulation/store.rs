//! A store in memory that takes a round of requests a step at a time, as an engine does.

use super::scenarios::Stage;
use crate::execute::Refresh;
use crate::storage::memory::MemoryStore;
use crate::storage::profile::Transactions;
use crate::storage::request::{Edit, Fetch, Guard, Mutation, Reply, Request, Store, StoreError};

/// A batch that is not atomic arrives in at most so many parts.
const PARTS: usize = 3;

/// What nothing else can come in the middle of.
pub(super) struct Step {
    /// Which request of its round it is, or is a part of.
    pub of: usize,
    pub request: Request,
    /// It only tests the guard of a lightweight transaction, which the next step applies.
    pub is_test: bool,
}

pub(super) struct SteppedStore<'s> {
    stage: &'s Stage<'s>,
    pub rows: MemoryStore,
    lags: bool,
    /// The lightweight transactions that have passed their test, by their actors.
    accepted: Vec<(usize, Mutation)>,
    /// The changes that a worker has yet to hear of.
    pub stream: Vec<Refresh>,
}

impl<'s> SteppedStore<'s> {
    pub fn new(stage: &'s Stage<'s>, lags: bool) -> Self {
        Self { stage, rows: stage.store.clone(), lags, accepted: Vec::new(), stream: Vec::new() }
    }

    pub fn steps(&self, requests: Vec<Request>, reverses: bool) -> Vec<Step> {
        let mut steps: Vec<Vec<Step>> = Vec::new();
        for (of, request) in requests.into_iter().enumerate() {
            let step = |request, is_test| Step { of, request, is_test };
            match &request {
                _ if self.lightweight(&request).is_some() => {
                    steps.push(vec![step(request.clone(), true), step(request, false)])
                }
                Request::Commit { mutations, atomic: false } => {
                    let parts = mutations.chunks(mutations.len().div_ceil(PARTS).max(1));
                    steps
                        .extend(parts.map(|part| {
                            vec![step(Request::Commit { mutations: part.to_vec(), atomic: false }, false)]
                        }));
                }
                _ => steps.push(vec![step(request, false)]),
            }
        }
        if reverses {
            steps.reverse();
        }
        steps.into_iter().flatten().collect()
    }

    /// Such a transaction excludes others of its kind, but a plain write can come between its test and its change.
    fn lightweight<'r>(&self, request: &'r Request) -> Option<&'r Mutation> {
        let Request::Commit { mutations, .. } = request else { return None };
        let is_weak = self.stage.profile.capabilities.transactions == Transactions::Unguarded;
        mutations.first().filter(|mutation| is_weak && mutation.guard != Guard::None)
    }

    pub fn take(&mut self, actor: usize, step: &Step) -> Result<Reply, StoreError> {
        let Some(mutation) = self.lightweight(&step.request) else { return self.answer_one(&step.request) };
        if !step.is_test {
            return self.finish(actor).map(|()| Reply::Committed);
        }
        let rivals = self.accepted.iter().filter(|(_, other)| {
            other.structure == mutation.structure && self.rows.key(other) == self.rows.key(mutation)
        });
        rivals.map(|(rival, _)| *rival).collect::<Vec<_>>().into_iter().try_for_each(|rival| self.finish(rival))?;
        if !self.rows.admits(mutation, self.stage.now) {
            return Ok(Reply::Refused(0));
        }
        let edit =
            if let Edit::Put { .. } = mutation.edit { Edit::Put { replaces: true } } else { mutation.edit.clone() };
        self.accepted.push((actor, Mutation { edit, guard: Guard::None, ..mutation.clone() }));
        Ok(Reply::Committed)
    }

    /// Applies what the actor has had accepted.
    pub fn finish(&mut self, actor: usize) -> Result<(), StoreError> {
        for (_, mutation) in self.accepted.extract_if(.., |(owner, _)| *owner == actor).collect::<Vec<_>>() {
            self.answer_one(&Request::Commit { mutations: vec![mutation], atomic: false })?;
        }
        Ok(())
    }

    fn is_whole(&self, fetch: &Fetch) -> bool {
        fetch.columns.len() == self.stage.executor.schema()[fetch.structure].shape.columns.len()
    }

    fn answer_one(&mut self, request: &Request) -> Result<Reply, StoreError> {
        let (requests, now) = (std::slice::from_ref(request), self.stage.now);
        let mutations = request.mutations();
        let stored = |rows: &MemoryStore, it: &Mutation| rows.row(it.structure, rows.key(it)).cloned();
        let watched = mutations.iter().filter(|it| self.stage.executor.schema().is_watched(it.structure));
        let watched =
            watched.map(|it| (it, self.stage.executor.refreshes_for(it.structure, &it.row), stored(&self.rows, it)));
        let watched = Vec::from_iter(watched);
        let reply = match request {
            Request::Range { fetch, .. } if self.lags && self.rows.access(fetch.structure).lags => {
                self.stage.store.clone().answer(requests, now)
            }
            // An audit can scan what no plan may.
            Request::Scan(fetch) if self.is_whole(fetch) => {
                Ok(vec![Reply::Rows(self.rows.rows(fetch.structure).cloned().collect())])
            }
            _ => self.rows.answer(requests, now),
        };
        // A stream says nothing of a write that changes nothing.
        let changed = watched.into_iter().filter(|(it, _, before)| stored(&self.rows, it) != *before);
        self.stream.extend(changed.flat_map(|(_, refreshes, _)| refreshes));
        Ok(reply?.pop().ok_or("the store gave no reply")?)
    }
}
