//! The overlapping, cut and repeated calls of `tests/races`, on each engine's own design.
//!
//! What is expected comes from making the same calls one after the other, on a store in memory.

use std::collections::BTreeMap;
use std::path::Path;

use nosql_model_core::backend::Backend;
use nosql_model_core::call::{Call, Outcome, Record};
use nosql_model_core::execute::{Execution, Executor, Progress, Written};
use nosql_model_core::memory::MemoryStore;
use nosql_model_core::request::{Reply, Request, Store};
use nosql_model_core::runtime::{Timestamp, Value};
use nosql_model_live::Driver;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::place::{Place, deploy};

crate::on_each_engine!(calls_end_as_in_some_order);

type Inputs = BTreeMap<String, Json>;
type Named = (String, Inputs);
type Ending = (Vec<Outcome>, Vec<Vec<Record>>);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Calls {
    setup: Vec<Named>,
    reads: Vec<Named>,
    /// However their rounds interleave, two calls end as one after the other would.
    overlaps: Vec<[Named; 2]>,
    /// Cut after any round and sent again, a call leaves what one whole call does.
    cuts: Vec<Named>,
    /// After the earlier calls, the last one is not applied and changes no answer.
    refused: Vec<Vec<Named>>,
    erased: Vec<Erasure>,
}

/// After the call, no answer has the text.
#[derive(Deserialize)]
struct Erasure {
    after: Named,
    text: String,
}

/// One try, on records of its own: numbers past 100 and capitalized words differ from those of every other try.
struct Trial<'a> {
    executor: &'a Executor,
    calls: &'a Calls,
    number: i64,
    now: Timestamp,
}

/// A write that is taken a round at a time.
struct Running<'a> {
    execution: Execution<'a, Written>,
    requests: Vec<Request>,
    replies: Vec<Reply>,
    outcome: Option<Outcome>,
}

impl<'a> Trial<'a> {
    fn call(&self, inputs: &Inputs) -> Call {
        inputs.iter().fold(Call::new(), |call, (name, json)| {
            let value: Value = match (json.as_i64(), json.as_str().unwrap_or_default()) {
                (Some(id @ 101..), _) => (id + 100 * self.number).into(),
                (Some(number), _) => number.into(),
                (_, "now") => self.now.into(),
                (_, "soon") => self.now.plus_millis(5_000).into(),
                (_, word) if word.starts_with(char::is_uppercase) => format!("{word}{}", self.number).into(),
                (_, text) => text.into(),
            };
            match name.split_at(1) {
                (":", name) => call.parameter(name, value),
                ("+", label) => {
                    call.also_each(label, Vec::<Inputs>::deserialize(json).unwrap().iter().map(|it| self.call(it)))
                }
                _ => call.value(name, value),
            }
        })
    }

    fn start(&self, (name, inputs): &Named) -> Running<'a> {
        Running {
            execution: self.executor.write(name, &self.call(inputs), self.now).unwrap(),
            requests: Vec::new(),
            replies: Vec::new(),
            outcome: None,
        }
    }

    /// Whether the call has ended by then. A round that repeats the last, as a wait for a lock does, isn't counted.
    fn advance(&self, running: &mut Running<'_>, mut rounds: usize, store: &mut dyn Store) -> bool {
        while rounds > 0 && running.outcome.is_none() {
            match running.execution.resume(std::mem::take(&mut running.replies)).unwrap() {
                Progress::Requests(requests) => {
                    rounds -= usize::from(requests != running.requests);
                    running.replies = store.answer(&requests, self.now).unwrap();
                    running.requests = requests;
                }
                Progress::Done(Written { outcome, deferred, .. }) => {
                    deferred.iter().for_each(|it| self.executor.refresh(it, self.now).unwrap().run(store).unwrap());
                    running.outcome = Some(outcome);
                }
            }
        }
        running.outcome.is_some()
    }

    fn finish(&self, mut running: Running<'_>, store: &mut dyn Store) -> Outcome {
        self.advance(&mut running, usize::MAX, store);
        running.outcome.unwrap()
    }

    fn make(&self, calls: &[Named], store: &mut dyn Store) -> Vec<Outcome> {
        calls.iter().map(|call| self.finish(self.start(call), store)).collect()
    }

    fn answers(&self, store: &mut dyn Store) -> Vec<Vec<Record>> {
        let mut read =
            |(name, inputs): &Named| self.executor.read(name, &self.call(inputs), self.now).unwrap().run(store);
        self.calls.reads.iter().map(|call| read(call).unwrap().records).collect()
    }

    fn in_turn(&self, calls: &[Named], mut store: MemoryStore) -> Ending {
        self.make(&self.calls.setup, &mut store);
        (self.make(calls, &mut store), self.answers(&mut store))
    }
}

struct Suite<'a> {
    trial: Trial<'a>,
    store: &'a mut dyn Store,
    empty: MemoryStore,
}

impl Suite<'_> {
    fn set_up(&mut self) {
        self.trial.number += 1;
        assert!(self.trial.make(&self.trial.calls.setup, self.store).iter().all(|it| *it == Outcome::Applied));
    }

    /// Tries every schedule in which `a` takes some rounds, `b` takes some, and then each ends.
    fn overlap_holds(&mut self, a: &Named, b: &Named) -> bool {
        for first in 1.. {
            for second in 1.. {
                self.set_up();
                let (trial, store) = (&self.trial, &mut *self.store);
                let (mut one, mut other) = (trial.start(a), trial.start(b));
                let ended = (trial.advance(&mut one, first, store), trial.advance(&mut other, second, store));
                let found = (vec![trial.finish(one, store), trial.finish(other, store)], trial.answers(store));
                let mut reversed = trial.in_turn(&[b.clone(), a.clone()], self.empty.clone());
                reversed.0.reverse();
                let holds = found == reversed || found == trial.in_turn(&[a.clone(), b.clone()], self.empty.clone());
                match ended {
                    _ if !holds => return false,
                    (true, _) => return true,
                    (_, true) => break,
                    _ => {}
                }
            }
        }
        true
    }

    fn cut_holds(&mut self, call: &Named) -> bool {
        let (once, mut rounds) = (std::slice::from_ref(call), 0);
        loop {
            self.set_up();
            rounds += 1;
            let has_ended = self.trial.advance(&mut self.trial.start(call), rounds, self.store);
            self.trial.make(once, self.store);
            let holds = self.trial.answers(self.store) == self.trial.in_turn(once, self.empty.clone()).1;
            if has_ended || !holds {
                return holds;
            }
        }
    }

    fn refusal_holds(&mut self, calls: &[Named]) -> bool {
        self.set_up();
        let (earlier, last) = calls.split_at(calls.len() - 1);
        self.trial.make(earlier, self.store);
        let before = self.trial.answers(self.store);
        self.trial.make(last, self.store) != [Outcome::Applied] && self.trial.answers(self.store) == before
    }

    fn erasure_holds(&mut self, Erasure { after, text }: &Erasure) -> bool {
        self.set_up();
        let had = format!("{:?}", self.trial.answers(self.store)).contains(text);
        self.trial.make(std::slice::from_ref(after), self.store);
        had && !format!("{:?}", self.trial.answers(self.store)).contains(text)
    }

    /// Each check's name, and whether it holds.
    fn run(&mut self) -> Vec<(String, bool)> {
        let (calls, mut checks) = (self.trial.calls, Vec::new());
        checks.extend(
            calls
                .overlaps
                .iter()
                .map(|[a, b]| (format!("{} with {}", a.0, b.0), self.overlap_holds(a, b) && self.overlap_holds(b, a))),
        );
        checks.extend(calls.cuts.iter().map(|call| (format!("{} is cut", call.0), self.cut_holds(call))));
        checks.extend(calls.refused.iter().map(|calls| ("a call is refused".to_owned(), self.refusal_holds(calls))));
        checks.extend(
            calls.erased.iter().map(|erasure| (format!("{} erases", erasure.after.0), self.erasure_holds(erasure))),
        );
        checks
    }
}

/// The name of each check of a folder, and whether it holds.
fn run<D: Driver<Backend: Backend<Codec: Sync>>>(url: &str, folder: &Path) -> Vec<(String, bool)> {
    let read = |file| std::fs::read_to_string(folder.join(file)).unwrap();
    let (deployment, calls) =
        (deploy::<D::Backend>(&read("model.yaml")), serde_saphyr::from_str(&read("calls.yaml")).unwrap());
    let mut place = Place::<D>::new(url, deployment.clone());
    let trial = Trial { executor: &deployment.executor, calls: &calls, number: 0, now: Timestamp::now() };
    let empty = MemoryStore::for_engine(deployment.executor.schema(), &deployment.backend);
    let checks = Suite { trial, store: &mut place.driver, empty }.run().into_iter();
    checks.map(|(name, holds)| (format!("{}: {name}", folder.file_name().unwrap().display()), holds)).collect()
}

fn calls_end_as_in_some_order<D: Driver<Backend: Backend<Codec: Sync>>>(url: &str) {
    let folders = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/races").read_dir().unwrap();
    let checks: Vec<(String, bool)> = std::thread::scope(|scope| {
        let runs = Vec::from_iter(folders.map(|entry| scope.spawn(|| run::<D>(url, &entry.unwrap().path()))));
        runs.into_iter().flat_map(|run| run.join().unwrap()).collect()
    });
    let failed = Vec::from_iter(checks.iter().filter(|(_, holds)| !holds));
    assert_eq!((checks.len(), failed), (36, Vec::new()));
}
