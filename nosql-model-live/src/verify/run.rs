//! One run: load, then interleave the writes and reads, giving each call to the engine and to the reference.

use std::ops::ControlFlow;

use nosql_model_core::Model;
use nosql_model_core::call::{Call, Outcome, Record};
use nosql_model_core::data::{Dataset, Generator, Hostile};
use nosql_model_core::design::{Access, Design, Severity};
use nosql_model_core::execute::{ExecutionError, Executor};
use nosql_model_core::model::{Consistency, Read, Write};
use nosql_model_core::request::{Reply, Request, Store, StoreError};
use nosql_model_core::value::Timestamp;

use super::reference::{Reference, ReferenceError};
use super::{Mismatch, Options, PatternProof, Report, Stage, VerifyError};
use crate::sandbox_run::failure;
use crate::{Driver, Worker, WorkerError};

const MISMATCHES_KEPT: u64 = 3;
/// Of one call in this many, the engine is asked how it served up to so many requests.
const INSPECTED: (u64, usize) = (8, 4);
/// The clock moves only to where no record is this close to expiring, as an engine's own clock keeps running.
const QUIET_MILLIS: i64 = 3_600_000;

type Result<T = (), E = VerifyError> = std::result::Result<T, E>;

impl From<ReferenceError> for VerifyError {
    fn from(error: ReferenceError) -> Self {
        Self::Reference(error.to_string())
    }
}

/// Passes requests on, and keeps those that read.
struct Recorder<'a, D> {
    driver: &'a mut D,
    reads: Vec<Request>,
}

impl<D: Driver> Store for Recorder<'_, D> {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        self.reads.extend(requests.iter().filter(|request| request.mutations().is_empty()).cloned());
        self.driver.answer(requests, now)
    }
}

pub(super) struct Run<'a, D> {
    model: &'a Model,
    design: &'a Design,
    executor: &'a Executor,
    options: &'a Options,
    observe: &'a mut dyn FnMut(Stage<'_>) -> ControlFlow<()>,
    store: Recorder<'a, D>,
    reference: Reference<'a>,
    generator: Generator<Hostile>,
    /// What the generator draws its calls from. No answer is judged by it.
    pub(super) data: Dataset,
    worker: Worker,
    /// Whether an index or a streamed copy may be behind.
    lags: bool,
    pub(super) now: Timestamp,
    report: Report,
}

impl<'a, D: Driver> Run<'a, D> {
    pub(super) fn new(
        model: &'a Model,
        design: &'a Design,
        executor: &'a Executor,
        driver: &'a mut D,
        options: &'a Options,
        observe: &'a mut dyn FnMut(Stage<'_>) -> ControlFlow<()>,
    ) -> Result<Self> {
        let names = model.reads().iter().map(|read| &read.name).chain(model.writes().iter().map(|write| &write.name));
        let proof =
            |name: &String| PatternProof { name: name.clone(), served: executor.serves(name), ..Default::default() };
        let report = Report {
            model: design.model.clone(),
            target: design.target.clone(),
            seed: options.seed,
            now: options.now.to_string(),
            patterns: names.map(proof).collect(),
            errors: design.findings.iter().filter(|finding| finding.severity == Severity::Error).cloned().collect(),
            ..Report::default()
        };
        Ok(Self {
            model,
            design,
            executor,
            options,
            observe,
            store: Recorder { driver, reads: Vec::new() },
            reference: Reference::new(model)?,
            generator: Generator::hostile(model, options.records, options.seed),
            data: Dataset::new(model),
            worker: Worker::new(),
            lags: false,
            now: options.now,
            report,
        })
    }

    pub(super) fn finish(mut self) -> Result<Report> {
        self.load()?;
        self.exercise()
    }

    /// Makes the rounds of calls, and reports on all that was done since it last did.
    pub(super) fn exercise(&mut self) -> Result<Report> {
        let (model, executor, rounds) = (self.model, self.executor, self.options.rounds);
        let reads: Vec<&Read> = model.reads().iter().filter(|read| executor.serves(&read.name)).collect();
        let writes: Vec<&Write> = model.writes().iter().filter(|write| executor.serves(&write.name)).collect();
        let mut between_writes = reads.iter().cycle();
        // The later rounds only read, so that what any write left wrong has time to show.
        for round in 0..rounds.saturating_mul(2) {
            let stage = Stage::Checking(round, rounds.saturating_mul(2));
            if round == rounds / 2 || round == rounds + rounds / 2 {
                self.let_records_expire();
            }
            for write in writes.iter().filter(|_| round < rounds) {
                self.announce(stage)?;
                self.write(write)?;
                between_writes.next().map_or(Ok(()), |read| self.read(read))?;
            }
            for read in &reads {
                self.announce(stage)?;
                self.read(read)?;
            }
        }
        let report = self.report.clone();
        let fresh = |proof: &PatternProof| PatternProof {
            name: proof.name.clone(),
            served: proof.served,
            ..Default::default()
        };
        self.report.patterns = report.patterns.iter().map(fresh).collect();
        Ok(report)
    }

    /// Takes over data that the engine has already, from a run under an earlier model.
    #[cfg(feature = "data")]
    pub(super) fn carry(&mut self, earlier: &Dataset) -> Result {
        let (data, calls) = earlier.carried(self.model);
        let loaders = self.model.loaders();
        for (name, call) in &calls {
            for loader in loaders.iter().filter(|loader| loader.name == *name) {
                _ = self.reference.write(loader, call, self.now)?;
            }
        }
        (self.data, self.lags, self.report.loaded) = (data, true, calls.len() as u64);
        Ok(())
    }

    fn announce(&mut self, stage: Stage<'_>) -> Result {
        if (self.observe)(stage).is_break() { Err(VerifyError::Interrupted) } else { Ok(()) }
    }

    pub(super) fn load(&mut self) -> Result {
        let (data, calls) = self.generator.load(self.now);
        let loaders = self.model.loaders();
        for (done, (name, call)) in calls.iter().enumerate() {
            self.announce(Stage::Loading(done, calls.len()))?;
            for loader in loaders.iter().filter(|loader| loader.name == *name) {
                if self.send(loader, call)? {
                    self.report.loaded += 1;
                }
            }
        }
        self.data = data;
        Ok(())
    }

    /// Moves the clock to the very instant at which a record expires, with up to a quarter of the others gone too.
    fn let_records_expire(&mut self) {
        let ends = self.data.expiries(self.now);
        let is_quiet = |pair: &&[Timestamp]| pair[1] >= pair[0].plus_millis(QUIET_MILLIS);
        self.now = ends.windows(2).take(ends.len().div_ceil(4)).rfind(is_quiet).map_or(self.now, |pair| pair[0]);
    }

    fn write(&mut self, write: &Write) -> Result {
        let Some(call) = self.generator.write(&self.data, write, self.now) else { return Ok(()) };
        if self.send(write, &call)? {
            _ = self.data.apply(write, &call, self.now).map_err(|broken| VerifyError::Reference(broken.to_string()))?;
        }
        Ok(())
    }

    /// Sends a write to both sides, and says whether it was applied.
    fn send(&mut self, write: &Write, call: &Call) -> Result<bool> {
        if self.report.cut_short {
            return Ok(false);
        }
        let (name, now) = (&write.name, self.now);
        self.tally(name, |proof| proof.calls += 1);
        self.store.reads.clear();
        self.lags = true;
        let problem = match self.executor.write(name, call, now).and_then(|write| write.run(&mut self.store)) {
            Err(ExecutionError::TooLarge(_)) if self.model.writes().contains(write) => {
                self.tally(name, |proof| proof.declined += 1);
                return Ok(false);
            }
            Err(error) => failure(error)?,
            Ok(written) => match self.reference.write(write, call, now)? {
                right if right.agrees_with(&written.receipt, write) => {
                    self.tally(name, |proof| proof.applied += u64::from(right.outcome == Outcome::Applied));
                    self.check_scans(name, &Vec::from_iter(self.model.trims_after(write)))
                        .inspect(|problem| self.note(self.mismatch(name, call, problem)));
                    return Ok(right.outcome == Outcome::Applied);
                }
                right if right.outcome == written.outcome => {
                    format!("it gave {:?}, and should have given {right:?}", written.receipt)
                }
                right => format!("it ended as {:?}, and should have as {:?}", written.outcome, right.outcome),
            },
        };
        self.note(self.mismatch(name, call, &problem));
        self.report.cut_short = true;
        Ok(false)
    }

    fn read(&mut self, read: &Read) -> Result {
        let (name, call) = (&read.name, self.generator.read(&self.data, read, self.now));
        // A strong read has to be right at once.
        if read.consistency == Consistency::Eventual {
            self.catch_up()?;
        }
        if self.report.cut_short {
            return Ok(());
        }
        let answer = self.reference.read(&read.query, &call, self.now)?;
        let limit = read.limit(&call.parameters).filter(|_| !read.paged);
        self.store.reads.clear();
        let mut found = Vec::new();
        let wrong = match self.fetch(read, &call, answer.len(), &mut found) {
            Ok(problem) => problem.or_else(|| answer.judge(&found.iter().collect::<Vec<_>>(), limit).err()),
            Err(ExecutionError::TooLarge(_)) => {
                self.tally(name, |proof| (proof.calls, proof.declined) = (proof.calls + 1, proof.declined + 1));
                return Ok(());
            }
            Err(error) => Some(failure(error)?),
        };
        let unplanned = self.check_scans(name, &[]);
        if let Some(problem) = wrong {
            let mut expected = answer.records();
            expected.truncate(limit.unwrap_or(usize::MAX));
            self.note(self.mismatch(name, &call, &problem).with_rows(&expected, &found));
        } else if let Some(problem) = self.inspect(name)?.or(unplanned) {
            self.note(self.mismatch(name, &call, &problem));
        }
        self.tally(name, |proof| {
            (proof.calls, proof.rows_compared) = (proof.calls + 1, proof.rows_compared + found.len() as u64)
        });
        Ok(())
    }

    /// Gathers every page into `found`, and says what is wrong with the pages as such.
    fn fetch(
        &mut self,
        read: &Read,
        call: &Call,
        expected: usize,
        found: &mut Vec<Record>,
    ) -> Result<Option<String>, ExecutionError> {
        let (mut call, limit) = (call.clone(), read.limit(&call.parameters).unwrap_or(usize::MAX));
        loop {
            let page = self.executor.read(&read.name, &call, self.now)?.run(&mut self.store)?;
            let rows = page.records.len();
            found.extend(page.records);
            match page.next {
                _ if rows > limit => return Ok(Some(format!("a page has {rows} rows, past the limit of {limit}"))),
                None => return Ok(None),
                Some(_) if !read.paged || rows < limit => {
                    return Ok(Some(format!("a page of {rows} rows has a cursor")));
                }
                // Totals may still have groups whose records have expired, but never more than were loaded.
                Some(_) if found.len() > expected + self.report.loaded as usize => {
                    return Ok(Some("its pages never end".to_owned()));
                }
                Some(cursor) => call = call.after(cursor),
            }
        }
    }

    pub(super) fn catch_up(&mut self) -> Result {
        if !std::mem::take(&mut self.lags) || self.report.cut_short {
            return Ok(());
        }
        let schema = self.executor.schema();
        if schema.structures().any(|(id, _)| schema.is_watched(id)) {
            match self.worker.drain(self.executor, self.store.driver, self.now) {
                Ok(_) => {}
                Err(WorkerError::Stream(error)) => return Err(error.into()),
                Err(WorkerError::Refresh(error)) => {
                    self.note(self.mismatch("stream worker", &Call::new(), &failure(error)?));
                    self.report.cut_short = true;
                }
            }
        }
        Ok(self.store.driver.settle()?)
    }

    /// Counts the last call's scans, and objects to them unless the design owns up to them. A write's `trims` are
    /// patterns of their own.
    fn check_scans(&mut self, name: &str, trims: &[&Write]) -> Option<String> {
        let scans = self.store.reads.iter().filter(|request| matches!(request, Request::Scan(_))).count() as u64;
        self.tally(name, |proof| proof.scans += scans);
        let plans = |name: &str| self.design.patterns().find(|pattern| pattern.name == name);
        let denies = plans(name).is_some_and(|pattern| pattern.access < Access::Scan);
        let trim_scans =
            trims.iter().filter_map(|trim| plans(&trim.name)).any(|pattern| pattern.access >= Access::Scan);
        (scans > 0 && denies && !trim_scans).then(|| "it scans, and the design says that it doesn't".to_owned())
    }

    /// Now and then, how the engine's way of serving the last call departs from the plan.
    fn inspect(&mut self, name: &str) -> Result<Option<String>> {
        let (every, most) = INSPECTED;
        if !self.report.patterns.iter().any(|proof| proof.name == name && proof.calls % every == 0) {
            return Ok(None);
        }
        let mut requests = std::mem::take(&mut self.store.reads);
        requests.retain(|request| !matches!(request, Request::Scan(_)));
        let mut departures = Vec::new();
        for request in requests.iter().step_by(requests.len().div_ceil(most).max(1)) {
            departures.extend(self.store.driver.inspect(request, self.now)?);
            self.tally(name, |proof| proof.inspected += 1);
        }
        departures.dedup();
        Ok((!departures.is_empty()).then(|| departures.join("; ")))
    }

    /// Changes a pattern's figures. A loader has none.
    fn tally(&mut self, name: &str, change: impl FnOnce(&mut PatternProof)) {
        self.report.patterns.iter_mut().find(|proof| proof.name == name).map(change);
    }

    fn mismatch(&self, name: &str, call: &Call, problem: &str) -> Mismatch {
        Mismatch::new(self.options.seed, name, call, problem.to_owned())
    }

    fn note(&mut self, mismatch: Mismatch) {
        let mut earlier = 0;
        self.tally(&mismatch.pattern, |proof| (earlier, proof.mismatches) = (proof.mismatches, proof.mismatches + 1));
        if earlier < MISMATCHES_KEPT {
            self.report.mismatches.push(mismatch);
        }
    }
}
