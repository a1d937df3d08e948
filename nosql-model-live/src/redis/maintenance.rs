//! Walking keys that stay.

use std::collections::BTreeSet;
use std::time::Duration;

use ::redis::cmd;
use nosql_model_core::ledger::Entry;
use nosql_model_core::request::{Fetch, Reply, Request, Slice, Start, Store};
use nosql_model_core::structure::{Form, Schema, StructureId};
use nosql_model_core::value::{Timestamp, Value};
use nosql_model_redis::{Command, RedisCodec, Response};
use serde::{Deserialize, Serialize};

use super::transport::failure;
use super::{RedisDriver, SCAN_COUNT};
use crate::data::Maintenance;
use crate::{LiveError, Scanned};

/// About how many members of sorted sets a page has, and the fewest that it takes of each.
const PAGE_MEMBERS: (usize, usize) = (1000, 10);

/// How often a scan begins again because slots moved, and the pause before it does.
const RESTARTS: (u32, Duration) = (60, Duration::from_secs(1));

/// What scans keep between their pages.
pub(super) struct Walk {
    schema: Schema,
    primaries: Vec<::redis::Connection>,
}

impl Walk {
    pub(super) fn new(schema: &Schema) -> Self {
        Self { schema: schema.clone(), primaries: Vec::new() }
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Topology {
    slots: BTreeSet<(i64, String, u16)>,
    is_moving: bool,
}

/// How far a scan has got.
#[derive(Default, Serialize, Deserialize)]
struct Position {
    primary: usize,
    cursor: u64,
    /// The partitions that have been found and not yet read to their end, each with the last sort key that was.
    pending: Vec<(Vec<Value>, Option<Vec<Value>>)>,
    is_last: bool,
    /// How a cluster's slots lay when it began, and whether one was on its way.
    #[serde(default)]
    start: Topology,
    #[serde(default)]
    restarts: u32,
}

impl Maintenance for RedisDriver {
    fn usual_name(_: &str, _: &Schema, _: &RedisCodec) -> String {
        String::new()
    }

    /// The statement is the layout's own, and names no namespace's library.
    fn alter(&mut self, _: &Command) -> Result<(), LiveError> {
        self.link.runtime.block_on(self.link.transport.offer(&self.codec.load_library()))
    }

    fn record(&mut self, entry: &Entry) -> Result<bool, LiveError> {
        Ok(self.link.runtime.block_on(self.link.transport.send_one(&self.codec.store_entry(entry)))?
            == Response::Int(1))
    }

    fn scan(&mut self, fetch: &Fetch, position: Option<&str>) -> Result<Scanned, LiveError> {
        let structure = fetch.structure;
        let damaged = |error: serde_json::Error| LiveError::Engine(format!("a scan's position is damaged: {error}"));
        let mut position: Position = position.map_or(Ok(Position::default()), serde_json::from_str).map_err(damaged)?;
        let keys = if position.pending.is_empty() { self.advance(structure, &mut position)? } else { Vec::new() };
        let shape = self.walk.schema[structure].shape.clone();
        let (fetch, mut rows) = (fetch.clone(), Vec::new());
        let mut pending = std::mem::take(&mut position.pending);
        if matches!(shape.form, Form::Scored | Form::Set) {
            for (partition, cursor) in pending.iter().cloned() {
                let cursor = if let Some([Value::Text(cursor)]) = cursor.as_deref() { cursor.as_str() } else { "0" };
                let command = self.codec.scan_members(&fetch, &partition, cursor);
                let response = self.link.runtime.block_on(self.link.transport.send_one(&command))?;
                let (found, next) = self.codec.scanned_members(&fetch, &partition, response)?;
                position.pending.extend(next.map(|next| (partition, Some(vec![Value::Text(next)]))));
                rows.extend(found);
            }
            pending.clear();
        }
        let request = if shape.descending.is_empty() {
            Request::Get { fetch, keys: pending.iter().map(|(key, _)| key.clone()).collect() }
        } else {
            let slice = |(partition, last): &(Vec<Value>, Option<Vec<Value>>)| {
                let mut slice = Slice::new(partition.clone(), Vec::new());
                slice.start = last.clone().map(|last| Start::new(last, false));
                slice
            };
            let limit = Some((PAGE_MEMBERS.0 / pending.len().max(1)).max(PAGE_MEMBERS.1));
            Request::Range { fetch, slices: pending.iter().map(slice).collect(), reverse: false, limit }
        };
        let replies = self.answer(&Vec::from_iter((!pending.is_empty()).then_some(request)), Timestamp::MIN);
        match replies.map_err(LiveError::from_store)?.pop() {
            Some(Reply::Found(found)) => {
                let unread = keys.iter().zip(&found).filter(|(_, row)| row.is_none()).map(|(key, _)| key.clone());
                let unread: Vec<Vec<u8>> = unread.collect();
                if let Some((key, _)) = unread.iter().zip(self.link.types_of(&unread)?).find(|(_, ty)| ty != "none") {
                    return Err(LiveError::Engine(format!(
                        "{:?} is not in the layout's shape",
                        String::from_utf8_lossy(key)
                    )));
                }
                rows.extend(found.into_iter().flatten());
            }
            Some(Reply::Runs(runs)) => {
                for ((partition, _), run) in pending.into_iter().zip(runs) {
                    let last = run
                        .rows
                        .last()
                        .filter(|_| run.more)
                        .map(|row| row[shape.partition_len..shape.key_len()].to_vec());
                    position.pending.extend(last.map(|last| (partition, Some(last))));
                    rows.extend(run.rows);
                }
            }
            _ => {}
        }
        let is_done = position.is_last && position.pending.is_empty();
        let next = (!is_done).then(|| serde_json::to_string(&position)).transpose().map_err(damaged)?;
        Ok(Scanned { rows, next, ..Scanned::default() })
    }
}

impl RedisDriver {
    /// Takes one step of `SCAN`, makes the partitions that it finds pending, and gives their keys.
    fn advance(&mut self, structure: StructureId, position: &mut Position) -> Result<Vec<Vec<u8>>, LiveError> {
        let is_first = (position.primary, position.cursor) == (0, 0);
        if self.walk.primaries.is_empty() || (is_first && self.link.is_cluster()) {
            self.walk.primaries = self.link.primaries()?;
        }
        if is_first {
            position.start = self.topology()?;
        }
        let count = self.walk.primaries.len();
        let changed = || LiveError::Engine("the cluster's slots are moving; run it again afterwards".to_owned());
        let primary = self.walk.primaries.get_mut(position.primary).ok_or_else(changed)?;
        let mut scan = cmd("SCAN");
        scan.arg(position.cursor).arg("MATCH").arg(self.codec.key_pattern(structure)).arg("COUNT").arg(SCAN_COUNT);
        let mut keys: Vec<Vec<u8>>;
        (position.cursor, keys) = match scan.query(primary) {
            // A server closes a connection that has been idle, as this one is while rows are written.
            Err(error) if error.is_io_error() => {
                self.walk.primaries = self.link.primaries()?;
                scan.query(self.walk.primaries.get_mut(position.primary).ok_or_else(changed)?)
            }
            page => page,
        }
        .map_err(failure)?;
        position.primary += usize::from(position.cursor == 0);
        position.is_last = position.primary == count;
        // A key that went from a node ahead to one behind has been missed.
        if position.is_last && (position.start.is_moving || position.start != self.topology()?) {
            (position.restarts < RESTARTS.0).then(|| std::thread::sleep(RESTARTS.1)).ok_or_else(changed)?;
            *position = Position { restarts: position.restarts + 1, ..Position::default() };
        }
        keys.sort();
        keys.dedup();
        keys.retain(|key| {
            let partition = str::from_utf8(key).ok().and_then(|key| self.codec.partition_of(structure, key));
            partition.map(|partition| position.pending.push((partition, None))).is_some()
        });
        Ok(keys)
    }

    fn topology(&mut self) -> Result<Topology, LiveError> {
        let mut topology = Topology { slots: self.link.slots()?, is_moving: false };
        for primary in self.walk.primaries.iter_mut().filter(|_| self.link.is_cluster()) {
            // Only a slot's two ends know that it is on its way.
            let nodes: String = cmd("CLUSTER").arg("NODES").query(primary).map_err(failure)?;
            topology.is_moving |= nodes.contains("->-") || nodes.contains("-<-");
        }
        Ok(topology)
    }
}
