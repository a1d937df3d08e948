//! Finding calls that meet on the same records.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::data::{Dataset, Generator, Rng, clock};
use crate::execute::Executor;
use crate::execute::call::Call;
use crate::model::value::{Timestamp, Value};
use crate::model::{Model, Path, Write};
use crate::storage::engine::Engine;
use crate::storage::memory::MemoryStore;
use crate::storage::profile::Profile;
use crate::storage::request::{Reply, Request, Store, StoreError};
use crate::storage::structure::{Schema, StructureId};

/// For each two writes, how many pairs of their calls are taken for meeting on stored records.
const PAIRS: usize = 2;
/// One pair in so many gets a third call.
const TRIPLE_ONE_IN: usize = 3;

/// What every scenario starts from.
pub(super) struct Stage<'e> {
    pub executor: &'e Executor,
    pub profile: &'e Profile,
    pub data: Dataset,
    pub store: MemoryStore,
    pub now: Timestamp,
}

#[derive(Clone)]
pub(super) struct Planned<'e> {
    pub write: &'e Write,
    pub call: Call,
    /// The rows that it asks for when it runs alone.
    footprint: Rc<Footprint>,
}

/// Calls that run at the same time.
pub(super) type Scenario<'e> = Vec<Planned<'e>>;

/// Keys, or the starts of keys.
#[derive(Clone, Default)]
struct Footprint {
    /// What it reads or writes.
    asked: BTreeMap<StructureId, BTreeSet<Vec<Value>>>,
    written: BTreeSet<(StructureId, Vec<Value>)>,
}

impl Footprint {
    /// How many of the rows that either writes the other comes to.
    fn meetings(&self, other: &Self) -> usize {
        let one_way = |writer: &Self, other: &Self| {
            let is_asked = |(id, key): &&(StructureId, Vec<Value>)| {
                let mut starts = (0..=key.len()).map(|length| &key[..length]);
                starts.any(|start| other.asked.get(id).is_some_and(|asked| asked.contains(start)))
            };
            writer.written.iter().filter(is_asked).count()
        };
        one_way(self, other) + one_way(other, self)
    }
}

struct Tracing<'s>(MemoryStore, &'s Schema, Footprint);

impl Store for Tracing<'_> {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        let Self(store, schema, Footprint { asked, written }) = self;
        let mut ask = |id: StructureId, start: Vec<Value>| _ = asked.entry(id).or_default().insert(start);
        for request in requests {
            match request {
                Request::Get { fetch, keys } => keys.iter().for_each(|key| ask(fetch.structure, key.clone())),
                Request::Range { fetch, slices, .. } | Request::Count { fetch, slices } => {
                    slices.iter().for_each(|it| ask(fetch.structure, [&it.partition[..], &it.prefix].concat()))
                }
                Request::Scan(_) | Request::Join(_) => {
                    request.fetches().iter().for_each(|fetch| ask(fetch.structure, Vec::new()))
                }
                Request::Modify(modification) => {
                    let id = modification.mutation.structure;
                    modification
                        .pick
                        .iter()
                        .for_each(|pick| ask(pick.structure, [&pick.slice.partition[..], &pick.slice.prefix].concat()));
                    let changed =
                        store.modified(modification, now)?.into_iter().filter_map(|(before, after)| after.or(before));
                    for row in changed.chain(modification.pick.is_none().then(|| modification.mutation.row.clone())) {
                        ask(id, row[..schema[id].shape.key_len()].to_vec());
                        written.insert((id, row[..schema[id].shape.key_len()].to_vec()));
                    }
                }
                Request::Commit { mutations, .. } => {
                    for mutation in mutations {
                        let key = &mutation.row[..schema[mutation.structure].shape.key_len()];
                        ask(mutation.structure, key.to_vec());
                        written.insert((mutation.structure, key.to_vec()));
                    }
                }
            }
        }
        store.answer(requests, now)
    }
}

impl<'e> Stage<'e> {
    /// `None` if the call can't be run.
    fn plan(&self, write: &'e Write, call: Call) -> Option<Planned<'e>> {
        let mut tracing = Tracing(self.store.clone(), self.executor.schema(), Footprint::default());
        self.executor.write(&write.name, &call, self.now).ok()?.run(&mut tracing).ok()?;
        Some(Planned { write, call, footprint: Rc::new(tracing.2) })
    }
}

/// The stage, and scenarios of one call, then of two, then of three.
pub(super) fn find<'e>(
    executor: &'e Executor,
    engine: &'e dyn Engine,
    rng: &mut Rng,
) -> (Stage<'e>, Vec<Scenario<'e>>) {
    let model = executor.schema().model();
    let (mut generator, now) = (Generator::readable(model), clock(model));
    let mut store = MemoryStore::for_engine(executor.schema(), engine).overwriting();
    let data = generator.load_into(now, |loader, call| {
        executor.write(&loader.name, &call, now).and_then(|execution| execution.run(&mut store)).is_ok()
    });
    let stage = Stage { executor, profile: engine.profile(), data, store, now };
    let calls = model.writes().iter().filter(|write| !write.is_trim()).map(|write| {
        let calls = rng.some(generator.assorted(&stage.data, write, now), usize::MAX);
        calls.into_iter().filter_map(|call| stage.plan(write, call)).collect()
    });
    let calls: Vec<Vec<Planned<'e>>> = calls.collect();

    let widest = calls.iter().filter_map(|calls| calls.iter().max_by_key(|call| call.footprint.written.len()));
    let mut scenarios: Vec<Scenario<'e>> = widest.map(|call| vec![call.clone()]).collect();
    let mut triples = Vec::new();
    for (at, firsts) in calls.iter().enumerate() {
        for pair in calls[at..].iter().flat_map(|seconds| pairs(&stage, firsts, seconds)) {
            if rng.below(TRIPLE_ONE_IN) == 0 {
                let meets_both =
                    |third: &&Planned<'e>| pair.iter().all(|call| call.footprint.meetings(&third.footprint) > 0);
                let thirds: Vec<&Planned<'e>> = calls.iter().flatten().filter(meets_both).collect();
                triples.extend(rng.pick(&thirds).map(|third| [&pair[..], &[(*third).clone()]].concat()));
            }
            scenarios.push(pair);
        }
    }
    scenarios.extend(triples);
    (stage, scenarios)
}

/// The pairs that meet on the most stored rows, one that barely meets, and those that are made to meet on a new key
/// or unique value.
fn pairs<'e>(stage: &Stage<'e>, firsts: &[Planned<'e>], seconds: &[Planned<'e>]) -> Vec<Scenario<'e>> {
    let all = firsts.iter().flat_map(|first| seconds.iter().map(move |second| (first, second)));
    let differing =
        all.clone().filter(|(a, b)| a.write.name != b.write.name || a.call != b.call || a.write.action.limit.is_some());
    let mut meeting: Vec<_> = differing.map(|(a, b)| (a.footprint.meetings(&b.footprint), a, b)).collect();
    meeting.retain(|(meetings, ..)| *meetings > 0);
    meeting.sort_by_key(|(meetings, ..)| std::cmp::Reverse(*meetings));
    let barely = meeting.last().filter(|_| meeting.len() > PAIRS);
    let mut pairs: Vec<Scenario<'e>> =
        meeting.iter().take(PAIRS).chain(barely).map(|(_, a, b)| vec![(*a).clone(), (*b).clone()]).collect();
    let (Some(first), Some(second)) = (firsts.first(), seconds.last()) else { return pairs };
    let entity = &stage.data.model()[first.write.action.entity];
    let ways =
        [(first, second), (second, first)].into_iter().take(if first.write.name == second.write.name { 1 } else { 2 });
    for (model_call, other) in ways.filter(|_| first.write.action.entity == second.write.action.entity) {
        for paths in std::iter::once(&entity.key[..]).chain(entity.constraints().map(|(list, _)| list)) {
            let imitation = imitating(stage.data.model(), &other.call, &model_call.call, paths);
            pairs.extend(
                imitation.and_then(|call| stage.plan(other.write, call)).map(|call| vec![model_call.clone(), call]),
            );
        }
    }
    pairs
}

/// `call` with the values that `other` gives for `paths`, if both give them.
fn imitating(model: &Model, call: &Call, other: &Call, paths: &[Path]) -> Option<Call> {
    let mut call = call.clone();
    for name in paths.iter().map(|path| model.spell(&model.unfolded(path))) {
        *call.values.get_mut(&name)? = other.values.get(&name)?.clone();
    }
    Some(call)
}
