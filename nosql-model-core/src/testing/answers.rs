//! Checking a design's answers against a naive evaluation of its model.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use super::{Mismatch, Settle};
use crate::data::answer::Answer;
use crate::data::{Dataset, Generator, Hostile, Rng};
use crate::execute::call::{Call, Outcome, Receipt, Record};
use crate::execute::{ExecutionError, Executor};
use crate::model::value::{Timestamp, Value};
use crate::model::{Consistency, Model, Query, Read, Term, Write};
use crate::storage::request::Store;

/// How many writes come between two rounds of reads.
const BURST: usize = 3;
/// The rounds of reads after the last write, which find what an earlier write left wrong.
const FINAL_ROUNDS: usize = 6;
/// The share of writes that are loaders, which make up for what the model's writes delete.
const LOADS: f64 = 0.2;
/// How many of the latest writes, and of an answer's rows, a mismatch shows.
const SHOWN: (usize, usize) = (6, 30);

/// How [`check_answers`] runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AnswerOptions {
    /// What picks the data and the calls.
    pub seed: u64,
    /// The time at the start. With a real engine, it must be within an hour of its clock.
    pub now: Timestamp,
    /// About how many records the largest entity starts with; 40 by default.
    pub size: usize,
    /// How many writes follow the loading; 60 by default.
    pub writes: usize,
    /// Whether time moves on, so that records expire along the way. Off by default, as an engine's clock won't follow.
    pub advances: bool,
}

impl AnswerOptions {
    /// The defaults.
    pub fn new(seed: u64, now: Timestamp) -> Self {
        Self { seed, now, size: 40, writes: 60, advances: false }
    }

    /// Sets [`size`](Self::size).
    pub fn size(self, size: usize) -> Self {
        Self { size, ..self }
    }

    /// Sets [`writes`](Self::writes).
    pub fn writes(self, writes: usize) -> Self {
        Self { writes, ..self }
    }

    /// Turns on [`advances`](Self::advances).
    pub fn advancing(self) -> Self {
        Self { advances: true, ..self }
    }
}

/// What a run of [`check_answers`] covered.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AnswerReport {
    /// The calls of each pattern and loader that was called.
    pub calls: BTreeMap<String, usize>,
    /// The rows that reads returned.
    pub rows: usize,
    /// The writes that rightly changed nothing: no match, a failed requirement or a duplicate.
    pub declined: usize,
    /// The calls that were turned down as too large to do at once, such as a range over centuries of time buckets.
    pub too_large: usize,
}

/// Loads seeded data into an empty `store` through the executor, then interleaves random calls of every write and
/// read that it serves, and compares each outcome and answer with a naive evaluation of the model.
///
/// Ties may come in any order. Every page of a paged read is fetched. A strong read is also judged before a write's
/// [deferred](crate::execute::Written::deferred) refreshes have run; all others, after.
pub fn check_answers<S: Store + ?Sized>(
    executor: &Executor,
    store: &mut S,
    options: AnswerOptions,
) -> Result<AnswerReport, Mismatch> {
    check_answers_settling(executor, store, options, &mut |_| Ok(()))
}

/// As [`check_answers`], calling `settle` between the writes and the reads that follow them.
pub fn check_answers_settling<S: Store + ?Sized>(
    executor: &Executor,
    store: &mut S,
    options: AnswerOptions,
    settle: Settle<'_, S>,
) -> Result<AnswerReport, Mismatch> {
    let model = executor.schema().model();
    let (mut generator, mut rng) = (Generator::hostile(model, options.size, options.seed), Rng::new(!options.seed));
    let (data, loads) = generator.load(options.now);
    let (report, history) = Default::default();
    let mut check = Check { executor, store, generator, data, seed: options.seed, now: options.now, report, history };
    for (name, call) in &loads {
        check.send(name, call, |receipt| (receipt.outcome != Outcome::Applied).then(|| "Applied".to_owned()))?;
    }
    let loaders = model.loaders();
    let writes: Vec<&Write> = model.writes().iter().filter(|write| executor.serves(&write.name)).collect();
    let mut turns = Vec::new();
    let bursts = options.writes.div_ceil(BURST);
    for burst in 0..=bursts {
        settle(check.store).map_err(|error| check.mismatch("", &Call::new(), format!("settling failed: {error}")))?;
        if options.advances && burst > 0 && rng.chance(0.3) {
            let soon = check.data.expiries(check.now).into_iter().take(1 + rng.below(3)).next_back();
            check.now = soon.map_or(check.now, |end| end.plus_millis(rng.one_of([-1, 0, 0])));
        }
        if burst == bursts {
            break;
        }
        check.read_all(|_| true)?;
        for _ in 0..BURST {
            if turns.is_empty() {
                turns = rng.some(writes.clone(), writes.len());
            }
            let write = if rng.chance(LOADS) { None } else { turns.pop() };
            write.or_else(|| rng.pick(&loaders)).map_or(Ok(()), |write| check.write(write))?;
        }
    }
    (0..FINAL_ROUNDS).try_for_each(|_| check.read_all(|_| true))?;
    Ok(check.report)
}

struct Check<'a, S: ?Sized> {
    executor: &'a Executor,
    store: &'a mut S,
    generator: Generator<Hostile>,
    data: Dataset,
    seed: u64,
    now: Timestamp,
    report: AnswerReport,
    /// The writes that have applied.
    history: Vec<(String, Call)>,
}

impl<S: Store + ?Sized> Check<'_, S> {
    fn write(&mut self, write: &Write) -> Result<(), Mismatch> {
        let Some(call) = self.generator.write(&self.data, write, self.now) else { return Ok(()) };
        let before = self.data.clone();
        let expected = self.data.apply_for_receipt(write, &call, self.now);
        let expected = expected
            .map_err(|error| self.mismatch(&write.name, &call, format!("the check made a bad call: {error}")))?;
        if !self
            .send(&write.name, &call, |found| (!found.agrees_with(&expected, write)).then(|| format!("{expected:?}")))?
        {
            self.data = before;
        }
        Ok(())
    }

    /// Runs a write that the data already reflects, and says whether the engine could take it.
    /// `instead` gives what was expected, if that differs from a receipt.
    fn send(
        &mut self,
        name: &str,
        call: &Call,
        instead: impl Fn(&Receipt) -> Option<String>,
    ) -> Result<bool, Mismatch> {
        *self.report.calls.entry(name.to_owned()).or_default() += 1;
        let written = match self.executor.write(name, call, self.now).and_then(|execution| execution.run(self.store)) {
            Err(ExecutionError::TooLarge(_))
                if self.executor.schema().model().writes().iter().any(|write| write.name == name) =>
            {
                self.report.too_large += 1;
                return Ok(false);
            }
            result => result.map_err(|error| self.mismatch(name, call, error.to_string()))?,
        };
        if let Some(expected) = instead(&written.receipt) {
            return Err(self.mismatch(name, call, format!("expected {expected}, found {:?}", written.receipt)));
        }
        if written.outcome == Outcome::Applied {
            self.history.push((name.to_owned(), call.clone()));
        } else {
            self.report.declined += 1;
        }
        if !written.deferred.is_empty() {
            self.read_all(|read| read.consistency == Consistency::Strong)?;
        }
        for refresh in &written.deferred {
            let refreshed = self.executor.refresh(refresh, self.now).and_then(|execution| execution.run(self.store));
            refreshed.map_err(|error| self.mismatch(name, call, format!("its refresh failed: {error}")))?;
        }
        Ok(true)
    }

    fn read_all(&mut self, wanted: impl Fn(&Read) -> bool) -> Result<(), Mismatch> {
        let executor = self.executor;
        let reads = executor.schema().model().reads().iter();
        reads.filter(|read| wanted(read) && executor.serves(&read.name)).try_for_each(|read| self.read(read))
    }

    fn read(&mut self, read: &Read) -> Result<(), Mismatch> {
        *self.report.calls.entry(read.name.clone()).or_default() += 1;
        let call = self.generator.read(&self.data, read, self.now);
        let data = self.data.clone();
        let view = data.at(self.now);
        let expected = Answer::to_read(view, &read.query, &call.parameters);
        let mut found = Vec::new();
        let verdict = self.fetch(read, call.clone(), expected.len(), &mut found).and_then(|answered| {
            self.report.too_large += usize::from(!answered);
            let limit = read.limit(&call.parameters).filter(|_| !read.paged);
            found
                .iter()
                .try_for_each(|record| has_what_it_must(self.executor.schema().model(), &read.query, record))?;
            if answered { expected.judge(&found.iter().collect::<Vec<_>>(), limit) } else { Ok(()) }
        });
        self.report.rows += found.len();
        verdict.map_err(|problem| {
            let mut mismatch = self.mismatch(&read.name, &call, problem);
            for (title, records) in [("expected, before any limit", expected.records()), ("found", found)] {
                _ = writeln!(mismatch.details, "{title} ({} rows):", records.len());
                for record in records.into_iter().take(SHOWN.1) {
                    _ = writeln!(mismatch.details, "  {}", Value::Map(record).to_json());
                }
            }
            mismatch
        })
    }

    /// Collects every page, unless far more than `expected` rows come, and says whether the engine could take the call.
    fn fetch(&mut self, read: &Read, mut call: Call, expected: usize, found: &mut Vec<Record>) -> Result<bool, String> {
        loop {
            let page = self.executor.read(&read.name, &call, self.now).and_then(|execution| execution.run(self.store));
            let page = match page {
                Err(ExecutionError::TooLarge(_)) => return Ok(false),
                page => page.map_err(|error| error.to_string())?,
            };
            let (rows, limit) = (page.records.len(), read.limit(&call.parameters).unwrap_or(usize::MAX));
            found.extend(page.records);
            match page.next {
                _ if rows > limit => return Err(format!("a page has {rows} rows")),
                Some(_) if !read.paged || rows < limit => return Err(format!("a page of {rows} rows has a cursor")),
                Some(_) if found.len() > 2 * expected + 100 => return Err("the pages don't end".to_owned()),
                Some(cursor) => call.cursor = Some(cursor),
                None => return Ok(true),
            }
        }
    }

    fn mismatch(&self, subject: &str, call: &Call, problem: String) -> Mismatch {
        let mut details = format!("at {}, called with {call}\nthe last writes, newest first:\n", self.now);
        for (name, call) in self.history.iter().rev().take(SHOWN.0) {
            _ = writeln!(details, "  {name} {call}");
        }
        let model = self.executor.schema().model().name().to_owned();
        Mismatch { model, seed: self.seed, step: self.history.len(), subject: subject.to_owned(), problem, details }
    }
}

/// Generated types have no room for the absence of a value that [`Model::can_lack`] rules out.
fn has_what_it_must(model: &Model, query: &Query, record: &Record) -> Result<(), String> {
    let terms = query.select.iter().cloned().map(Term::from).chain(query.group_by.iter().cloned());
    let mut names = terms.filter(|term| !model.can_lack(&term.path)).map(|term| model.spell_term(&term));
    if let Some(name) = names.find(|name| record.get(name).is_none_or(Value::is_null)) {
        return Err(format!("`{name}` is absent, which it never can be"));
    }
    query.includes.iter().try_for_each(|include| {
        let rows = record.get(&model.spell_route(&include.route)).map_or(&[][..], Value::elements);
        let mut records = rows.iter().filter_map(|row| if let Value::Map(nested) = row { Some(nested) } else { None });
        records.try_for_each(|nested| has_what_it_must(model, &include.query, nested))
    })
}
