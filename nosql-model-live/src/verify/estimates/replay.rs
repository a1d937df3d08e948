//! Replaying a sample's whole workload in memory, to see which keys its requests go to.

use std::collections::BTreeMap;

use nosql_model_core::backend::{Backend, Codec, CodecError};
use nosql_model_core::call::Call;
use nosql_model_core::data::Sample;
use nosql_model_core::execute::Executor;
use nosql_model_core::memory::MemoryStore;
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Edit, Fetch, Guard, Mutation, Reply, Request, Store, StoreError};
use nosql_model_core::structure::{Column, Row, Schema, Shape, Source, StructureId};
use nosql_model_core::value::{Timestamp, Value};
use nosql_model_core::{Deployment, Design};

use super::Estimate;
use crate::Quantity;
use crate::measurement::bulk;
use crate::verify::VerifyError;

/// What a row counts for in a call's bulk, however small it is.
const ROW_BULK: usize = 200;
/// How many times a pattern is called at least, if it adds to a sharded total.
const TURNS: f64 = 20_000.0;

/// A pattern's calls that did their work, each with roughly how much it read and wrote.
pub(super) type Bulks<'s> = Vec<(&'s str, Vec<(usize, &'s Call)>)>;

/// A structure, and the partition or row that was asked for; `None` for what falls on no key in particular.
type Hit = (StructureId, Option<Vec<Value>>);

/// A store that notes each request, and takes each call back, so that every call meets the data as it was loaded.
pub(super) struct Replay<'e> {
    executor: &'e Executor,
    memory: MemoryStore,
    /// If not, a key is a whole row's.
    has_partitions: bool,
    /// The structures that have keys of their own.
    keyed: Vec<StructureId>,
    partition_rows: BTreeMap<(StructureId, Vec<Value>), usize>,
    /// Of the call in hand.
    hits: Vec<Hit>,
    bulk: usize,
    takes_turns: bool,
    /// Hits a second, at peak.
    rates: BTreeMap<Hit, f64>,
}

impl<'e> Replay<'e> {
    pub(super) fn new<B: Backend>(deployment: &'e Deployment<B>, memory: MemoryStore) -> Self {
        let Deployment { backend, executor, codec, .. } = deployment;
        let has_partitions = !backend.profile().capabilities.unpartitioned;
        let structures = executor.schema().structures().map(|(id, _)| id);
        let is_inherent = |id: StructureId| {
            executor.schema()[id].base.is_some_and(|base| codec.placement(base) == codec.placement(id))
        };
        let keyed = structures.filter(|id| codec.placement(*id).kind != "index" && !is_inherent(*id)).collect();
        let mut partition_rows = BTreeMap::new();
        for (id, structure) in executor.schema().structures() {
            for row in memory.rows(id) {
                *partition_rows.entry((id, row[..structure.shape.partition_len].to_vec())).or_default() += 1;
            }
        }
        Self {
            executor,
            memory,
            has_partitions,
            keyed,
            partition_rows,
            hits: Vec::new(),
            bulk: 0,
            takes_turns: false,
            rates: BTreeMap::new(),
        }
    }

    pub(super) fn run<'s>(
        &mut self,
        sample: &'s Sample,
        now: Timestamp,
        step: &mut dyn FnMut(usize) -> Result<(), VerifyError>,
    ) -> Result<Bulks<'s>, VerifyError> {
        let reads = sample.model.reads().iter().map(|read| (&read.name, read.traffic));
        let mut bulks = Bulks::new();
        for (name, traffic) in reads.chain(
            sample.model.writes().iter().filter(|write| !write.is_trim()).map(|write| (&write.name, write.traffic)),
        ) {
            let (mut done, mut shares, mut all) = (Vec::new(), BTreeMap::<Hit, f64>::new(), 0.0);
            for aimed in sample.calls.get(name).into_iter().flatten() {
                step(1)?;
                let mut hits = Vec::new();
                let mut repeats = 0.0;
                // Each repeat of a call takes another shard.
                while repeats == 0.0 || self.takes_turns && repeats < aimed.share * TURNS {
                    (self.bulk, self.takes_turns) = (0, false);
                    self.memory.begin();
                    let worked = super::call(self.executor, self, (name, &aimed.call), now).is_ok_and(|worked| worked);
                    self.memory.roll_back();
                    if !worked {
                        self.hits.clear();
                        break;
                    }
                    hits.append(&mut self.hits);
                    repeats += 1.0;
                }
                if repeats > 0.0 {
                    hits.into_iter().for_each(|hit| *shares.entry(hit).or_default() += aimed.share / repeats);
                    done.push((self.bulk, &aimed.call));
                    all += aimed.share;
                }
            }
            for (hit, share) in shares.into_iter().filter(|_| all > 0.0) {
                *self.rates.entry(hit).or_default() += traffic.rate.get() * traffic.peak * share / all;
            }
            bulks.push((name, done));
        }
        Ok(bulks)
    }

    /// For each structure, the design's and the replay's rate on its busiest key, as shares of the replay's on all.
    /// A structure is left out if a pattern that uses it had no call that did its work.
    pub(super) fn shares(&self, design: &Design, bulks: &Bulks<'_>) -> Vec<Estimate> {
        let idle = bulks.iter().filter(|(_, calls)| calls.is_empty()).filter_map(|(name, _)| design.pattern(name));
        let unknown = Vec::from_iter(idle.flat_map(|pattern| &pattern.uses));
        let share = |id: &StructureId| {
            let rates = || self.rates.iter().filter(|((structure, _), _)| structure == id);
            let all: f64 = rates().map(|(_, rate)| rate).sum();
            let hottest = rates().filter(|((_, key), _)| key.is_some()).map(|(_, rate)| *rate).fold(0.0, f64::max);
            let report =
                design.structures.get(id.index()).filter(|it| hottest > 0.0 && !unknown.contains(&&it.name))?;
            let heat = if self.has_partitions { report.hottest } else { report.hottest_record };
            let (estimated, measured) = ((heat.reads_per_s + heat.writes_per_s) / all, hottest / all);
            Some(Estimate::new(&report.name, Quantity::HottestShare, estimated, measured))
        };
        self.keyed.iter().filter_map(share).collect()
    }

    /// For each structure, the rows of its fullest partition.
    pub(super) fn fullest(&self) -> Vec<f64> {
        let mut fullest = vec![0.0_f64; self.schema().structures().count()];
        for ((id, _), rows) in &self.partition_rows {
            fullest[id.index()] = fullest[id.index()].max(*rows as f64);
        }
        fullest
    }

    /// The rows as they were loaded.
    pub(super) fn into_memory(self) -> MemoryStore {
        self.memory
    }

    fn schema(&self) -> &'e Schema {
        self.executor.schema()
    }

    fn hit(&mut self, structure: StructureId, key: &[Value]) {
        let shape = &self.schema()[structure].shape;
        let length = if self.has_partitions { shape.partition_len } else { shape.key_len() };
        self.hits.push((structure, key.get(..length).map(<[Value]>::to_vec)));
    }

    /// A row comes or goes once, however often a call like this one is made, and so does a partition of one row.
    fn hit_unless_brief(&mut self, structure: StructureId, key: &[Value], (was, is): (bool, bool)) {
        let shape = &self.schema()[structure].shape;
        let stored = self.partition_rows.get(&(structure, key[..shape.partition_len].to_vec())).copied().unwrap_or(0);
        // A period's partition takes all the calls of that period, though the sample may have no row in it.
        let is_period = |column: &Column| matches!(&column.source, Source::Term(term) if term.truncate.is_some());
        let lasts = stored > usize::from(was) || shape.columns[..shape.partition_len].iter().any(is_period);
        if shape.grouped || (was && is) || (self.has_partitions && lasts) {
            self.hit(structure, key);
        } else {
            self.hits.push((structure, None));
        }
    }

    fn note_read(&mut self, request: &Request) -> Result<(), StoreError> {
        match request {
            Request::Get { fetch, keys } => keys.iter().for_each(|key| self.hit(fetch.structure, key)),
            Request::Range { fetch, slices, .. } | Request::Count { fetch, slices } => {
                slices.iter().for_each(|slice| self.hit(fetch.structure, &slice.partition));
                slices.iter().flat_map(|slice| &slice.within).for_each(|(set, partition)| self.hit(*set, partition));
            }
            Request::Scan(fetch) => self.hits.push((fetch.structure, None)),
            Request::Join(join) => self.note_read(&join.root)?,
            _ => return Err(CodecError::unknown_kind().into()),
        }
        Ok(())
    }

    fn note_mutation(&mut self, mutation: &Mutation, now: Timestamp) -> Result<(), StoreError> {
        let (id, shape) = (mutation.structure, &self.schema()[mutation.structure].shape);
        let key = &mutation.row[..shape.key_len()];
        let old = stored(&mut self.memory, shape, mutation, now)?;
        let new: Option<Row> = match (&mutation.edit, &old) {
            (Edit::Delete, _) => None,
            (Edit::Update { .. }, Some(old)) => mutation.applied_to(shape, Some(old))?,
            _ => Some(mutation.row.clone()),
        };
        self.takes_turns |= self.schema()[id].counter && mutation.edit == Edit::Accumulate;
        self.hit_unless_brief(id, key, (old.is_some(), new.is_some()));
        self.bulk += ROW_BULK + old.iter().chain(&new).map(|row| bulk(row)).max().unwrap_or(0);
        for (index, structure) in self.schema().indexes(id) {
            if !self.keyed.contains(&index) {
                continue;
            }
            let entry = |row: &Option<Row>| {
                let row = row.as_ref()?;
                let held = structure.shape.columns.iter().filter_map(|column| shape.find_name(&column.name));
                Some((structure.shape.index_key(shape, row)?, held.map(|at| row[at].clone()).collect::<Row>()))
            };
            let (old, new) = (entry(&old), entry(&new));
            let mut keys: Vec<&Vec<Value>> =
                old.iter().chain(&new).filter(|_| old != new).map(|(key, _)| key).collect();
            keys.dedup();
            for key in keys {
                let is_at = |entry: &Option<(Vec<Value>, Row)>| entry.as_ref().is_some_and(|(held, _)| held == key);
                self.hit_unless_brief(index, key, (is_at(&old), is_at(&new)));
                self.bulk += ROW_BULK;
            }
        }
        Ok(())
    }
}

/// The row that a mutation is about, as `memory` has it.
pub(super) fn stored(
    memory: &mut MemoryStore,
    shape: &Shape,
    mutation: &Mutation,
    now: Timestamp,
) -> Result<Option<Row>, StoreError> {
    let fetch = Fetch::new(mutation.structure, (0..shape.columns.len()).collect(), Consistency::Strong);
    let keys = vec![mutation.row[..shape.key_len()].to_vec()];
    Ok(match memory.answer(&[Request::Get { fetch, keys }], now)?.pop() {
        Some(Reply::Found(mut rows)) => rows.pop().flatten(),
        _ => None,
    })
}

impl Store for Replay<'_> {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        let mut replies = Vec::new();
        for request in requests {
            match request {
                Request::Commit { mutations, .. } => {
                    mutations.iter().try_for_each(|mutation| self.note_mutation(mutation, now))?;
                    replies.extend(self.memory.answer(std::slice::from_ref(request), now)?);
                    continue;
                }
                Request::Modify(modification) => {
                    for (before, after) in self.memory.modified(modification, now)? {
                        let edit = if after.is_some() { Edit::Put { replaces: true } } else { Edit::Delete };
                        let row = after.or(before).unwrap_or_default();
                        self.note_mutation(
                            &Mutation::new(modification.mutation.structure, row, edit, Guard::None),
                            now,
                        )?;
                    }
                    replies.extend(self.memory.answer(std::slice::from_ref(request), now)?);
                    continue;
                }
                _ => self.note_read(request)?,
            }
            for reply in self.memory.answer(std::slice::from_ref(request), now)? {
                let of_rows =
                    |rows: &mut dyn Iterator<Item = &Row>| rows.map(|row| ROW_BULK + bulk(row)).sum::<usize>();
                if let (Request::Join(join), Reply::Joined(joined)) = (request, &reply) {
                    for (joined, runs) in join.joined.iter().zip(&joined.found) {
                        runs.iter().for_each(|(key, _)| self.hit(joined.fetch.structure, key));
                        self.bulk += of_rows(&mut runs.iter().flat_map(|(_, run)| &run.rows));
                    }
                }
                self.bulk += match &reply {
                    Reply::Found(_) | Reply::Runs(_) | Reply::Joined(_) => of_rows(&mut reply.rows().into_iter()),
                    Reply::Counts(counts) => ROW_BULK * counts.iter().sum::<u64>() as usize,
                    _ => 0,
                };
                replies.push(reply);
            }
        }
        Ok(replies)
    }
}
