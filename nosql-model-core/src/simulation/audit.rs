//! `audit --repair`, a round at a time. `nosql-model-live` has the same procedure for real data.

use std::collections::{BTreeMap, BTreeSet};

use super::rows::{Key, derived, facts, tables};
use super::scenarios::Stage;
use crate::execute::{Execution, ExecutionError, Progress, Stored};
use crate::model::Consistency;
use crate::storage::request::{Fetch, Reply, Request};
use crate::storage::structure::{Row, StructureId};

/// As many as the real one makes.
const MOST_PASSES: usize = 6;

/// What its last round was.
#[derive(Default)]
enum Phase<'e> {
    #[default]
    Start,
    Listing,
    Pausing(Vec<Row>),
    Recovering(Option<Execution<'e, ()>>, Vec<Row>),
    Scanning,
    Mending(Vec<Key>),
    Watching(Vec<Key>),
    Over,
}

#[derive(Default)]
pub(super) struct Audit<'e> {
    phase: Phase<'e>,
    passes: usize,
    /// What the last pass scanned, and found wrong in it.
    scanned: Vec<Reply>,
    suspects: BTreeMap<Key, Stored>,
    /// Those suspects that changed while they were watched.
    moving: BTreeSet<Key>,
}

fn whole(stage: &Stage<'_>, id: StructureId) -> Fetch {
    Fetch::new(id, (0..stage.executor.schema()[id].shape.columns.len()).collect(), Consistency::Strong)
}

fn rows_in(reply: &Reply) -> &[Row] {
    if let Reply::Rows(rows) = reply { rows } else { &[] }
}

impl<'e> Audit<'e> {
    /// Whether its last round stands for a wait, which is long enough for each call that is under way to end.
    pub fn waits(&self) -> bool {
        matches!(self.phase, Phase::Pausing(_) | Phase::Watching(_))
    }

    /// Its next round, given the replies to the last; `None` at its end.
    pub fn resume(
        &mut self,
        stage: &Stage<'e>,
        mut replies: Vec<Reply>,
    ) -> Result<Option<Vec<Request>>, ExecutionError> {
        let schema = stage.executor.schema();
        loop {
            let (replies, requests) = (std::mem::take(&mut replies), &mut Vec::new());
            self.phase = match std::mem::take(&mut self.phase) {
                Phase::Start => {
                    requests.extend(schema.journal().map(|id| Request::Scan(whole(stage, id))));
                    Phase::Listing
                }
                Phase::Listing => {
                    let rows = Vec::from_iter(replies.iter().flat_map(rows_in).cloned());
                    // A wait is a round, so it needs a request.
                    requests.extend(
                        schema.journal().filter(|_| !rows.is_empty()).map(|id| Request::Scan(whole(stage, id))),
                    );
                    Phase::Pausing(rows)
                }
                Phase::Pausing(rows) => Phase::Recovering(None, rows),
                Phase::Recovering(Some(mut recovery), rest) => match recovery.resume(replies)? {
                    Progress::Requests(round) => {
                        *requests = round;
                        Phase::Recovering(Some(recovery), rest)
                    }
                    Progress::Done(()) => Phase::Recovering(None, rest),
                },
                Phase::Recovering(None, mut rest) => match rest.pop() {
                    Some(row) => Phase::Recovering(Some(stage.executor.recover(&row, stage.now)), rest),
                    None => {
                        requests.extend(tables(schema).map(|(id, _)| Request::Scan(whole(stage, id))));
                        Phase::Scanning
                    }
                },
                Phase::Scanning => self.judge(stage, replies, requests),
                Phase::Mending(watched) if watched.is_empty() => Phase::Start,
                Phase::Mending(watched) => {
                    let look = |(id, key): &Key| Request::Get { fetch: whole(stage, *id), keys: vec![key.clone()] };
                    requests.extend(watched.iter().map(look));
                    Phase::Watching(watched)
                }
                Phase::Watching(watched) => {
                    for (key, reply) in watched.into_iter().zip(replies) {
                        let found = if let Reply::Found(mut rows) = reply { rows.pop().flatten() } else { None };
                        let seen =
                            Stored { found, ..self.suspects[&key].clone() }.drift(&schema[key.0].shape, stage.now);
                        if seen.as_ref() != self.suspects.get(&key) {
                            self.moving.insert(key);
                        }
                    }
                    Phase::Start
                }
                Phase::Over => {
                    self.phase = Phase::Over;
                    return Ok(None);
                }
            };
            if !requests.is_empty() {
                return Ok(Some(std::mem::take(requests)));
            }
        }
    }

    /// Ends a pass, and adds what mends the rows that were wrong in the same way in the one before.
    fn judge(&mut self, stage: &Stage<'e>, scanned: Vec<Reply>, mends: &mut Vec<Request>) -> Phase<'e> {
        let suspects = if scanned == self.scanned { self.suspects.clone() } else { suspects(stage, &scanned) };
        let (earlier, moving) = (std::mem::replace(&mut self.suspects, suspects), std::mem::take(&mut self.moving));
        (self.scanned, self.passes) = (scanned, self.passes + 1);
        let has_passed = self.passes > 1 && !self.suspects.keys().any(|key| earlier.contains_key(key));
        if self.suspects.is_empty() || has_passed || self.passes == MOST_PASSES {
            return Phase::Over;
        }
        let mut watched = Vec::new();
        for (key @ (id, _), stored) in &self.suspects {
            if earlier.get(key) == Some(stored) && !moving.contains(key) {
                let mutation = stage.executor.mending(*id, stored.clone());
                mends.extend(mutation.map(|mutation| Request::Commit { mutations: vec![mutation], atomic: false }));
            } else if stage.executor.schema()[*id].is_delicate() {
                watched.push(key.clone());
            }
        }
        Phase::Mending(watched)
    }
}

fn suspects(stage: &Stage<'_>, scanned: &[Reply]) -> BTreeMap<Key, Stored> {
    let schema = stage.executor.schema();
    let rows = || tables(schema).zip(scanned).flat_map(|((id, _), it)| rows_in(it).iter().map(move |row| (id, row)));
    let mut all: BTreeMap<Key, Stored> = BTreeMap::new();
    let expected = facts(stage, rows()).and_then(|facts| derived(stage, &facts, |entity| facts.keys(entity)));
    let Some(expected) = expected else { return all };
    for (key, row) in expected {
        all.entry(key).or_default().expected = Some(row);
    }
    for (id, row) in rows() {
        all.entry((id, row[..schema[id].shape.key_len()].to_vec())).or_default().found = Some(row.clone());
    }
    let all = all.into_iter().filter(|((id, _), _)| !schema[*id].counter);
    all.filter_map(|(key, stored)| Some((key.clone(), stored.provable_drift(&schema[key.0].shape, stage.now)?)))
        .collect()
}
