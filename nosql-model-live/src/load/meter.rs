//! Counting what calls ask of an engine.

use nosql_model_core::backend::Capabilities;
use nosql_model_core::request::{Guard, Reply, Request, Store, StoreError};
use nosql_model_core::structure::Row;
use nosql_model_core::value::Timestamp;
use serde::Serialize;

use crate::Driver;
use crate::measurement::bulk;

/// What a call asked of the engine, and got. Bytes are those of the values, with 20 more for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct EngineWork {
    /// Waits for one round of commands before the next.
    pub round_trips: f64,
    /// Commands, by how many keys or rows the engine takes in one.
    pub requests: f64,
    /// Keys, slices and rows asked for or changed.
    pub partitions: f64,
    /// Rows returned or counted.
    pub records_read: f64,
    /// Their bytes.
    pub bytes_read: f64,
    /// Rows changed, without the entries of the engine's own indexes.
    pub records_written: f64,
    /// Their bytes.
    pub bytes_written: f64,
    /// Commits.
    pub commits: f64,
    /// Of those, the ones that change several rows atomically.
    pub transactions: f64,
    /// Commits that have a guard.
    pub guards: f64,
    /// The capacity units billed, where there are any.
    pub units: f64,
}

impl EngineWork {
    fn amounts(&mut self) -> [&mut f64; 11] {
        let Self {
            round_trips,
            requests,
            partitions,
            records_read,
            bytes_read,
            records_written,
            bytes_written,
            commits,
            transactions,
            guards,
            units,
        } = self;
        [
            round_trips,
            requests,
            partitions,
            records_read,
            bytes_read,
            records_written,
            bytes_written,
            commits,
            transactions,
            guards,
            units,
        ]
    }

    /// Adds `times` the other work.
    pub(super) fn add(&mut self, mut other: Self, times: f64) {
        self.amounts().into_iter().zip(other.amounts()).for_each(|(sum, amount)| *sum += *amount * times);
    }
}

pub(super) struct Meter<'a, D> {
    driver: &'a mut D,
    capabilities: &'a Capabilities,
    work: EngineWork,
}

impl<'a, D: Driver> Meter<'a, D> {
    pub(super) fn new(driver: &'a mut D, capabilities: &'a Capabilities) -> Self {
        Self { driver, capabilities, work: EngineWork::default() }
    }

    pub(super) fn finish(self) -> EngineWork {
        EngineWork { units: self.driver.units().map_or(0.0, |units| units.read + units.write), ..self.work }
    }

    fn note_request(&mut self, request: &Request) {
        let (asked, per_command) = match request {
            Request::Get { keys, .. } => (keys.len(), self.capabilities.keys_per_get),
            Request::Range { slices, .. } | Request::Count { slices, .. } => {
                (slices.len(), self.capabilities.slices_per_range)
            }
            Request::Join(join) => return self.note_request(&join.root),
            Request::Commit { .. } | Request::Modify(_) => {
                let (mutations, atomic) =
                    (request.mutations(), &!matches!(request, Request::Commit { atomic: false, .. }));
                self.work.commits += 1.0;
                self.work.transactions += f64::from(*atomic && mutations.len() > 1);
                self.work.records_written += mutations.len() as f64;
                self.work.bytes_written += mutations.iter().map(|mutation| bulk(&mutation.row)).sum::<usize>() as f64;
                self.work.guards += f64::from(mutations.iter().any(|mutation| mutation.guard != Guard::None));
                (mutations.len(), if *atomic { mutations.len() } else { self.capabilities.mutations_per_batch })
            }
            _ => (1, 1),
        };
        self.work.partitions += asked as f64;
        self.work.requests += asked.div_ceil(per_command.max(1)) as f64;
    }

    fn note_rows<'r>(&mut self, rows: impl Iterator<Item = &'r Row>) {
        for row in rows {
            self.work.records_read += 1.0;
            self.work.bytes_read += bulk(row) as f64;
        }
    }
}

impl<D: Driver> Store for Meter<'_, D> {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        self.work.round_trips += 1.0;
        requests.iter().for_each(|request| self.note_request(request));
        let replies = self.driver.answer(requests, now)?;
        for reply in &replies {
            match reply {
                Reply::Found(rows) => self.note_rows(rows.iter().flatten()),
                Reply::Runs(runs) => self.note_rows(runs.iter().flat_map(|run| &run.rows)),
                Reply::Rows(rows) => self.note_rows(rows.iter()),
                Reply::Counts(counts) => self.work.records_read += counts.iter().sum::<u64>() as f64,
                _ => {}
            }
        }
        Ok(replies)
    }
}
