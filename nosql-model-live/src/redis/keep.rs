//! Walking keys that stay.

use ::redis::cmd;
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Fetch, Reply, Request, Slice, Start, Store};
use nosql_model_core::structure::{Schema, StructureId};
use nosql_model_core::value::{Timestamp, Value};
use nosql_model_redis::{Command, RedisCodec};
use serde::{Deserialize, Serialize};

use super::link::{failure, native};
use super::{RedisDriver, SCAN_COUNT};
use crate::LiveError;
use crate::data::{Keeper, Scanned};

/// About how many members of sorted sets a page has, and the fewest that it takes of each.
const PAGE_MEMBERS: (usize, usize) = (1000, 10);

/// What scans keep between their pages.
pub(super) struct Walk {
    schema: Schema,
    primaries: Vec<::redis::Connection>,
    has_functions: bool,
}

impl Walk {
    pub(super) fn new(schema: &Schema) -> Self {
        Self { schema: schema.clone(), primaries: Vec::new(), has_functions: false }
    }
}

/// How far a scan has got.
#[derive(Default, Serialize, Deserialize)]
struct Position {
    primary: usize,
    cursor: u64,
    /// The partitions that have been found and not yet read to their end, each with the last sort key that was.
    pending: Vec<(Vec<Value>, Option<Vec<Value>>)>,
    is_last: bool,
}

impl Keeper for RedisDriver {
    fn usual_name(_: &str, _: &Schema, _: &RedisCodec) -> String {
        String::new()
    }

    /// The statement is the layout's own, and names no namespace's library.
    fn alter(&mut self, _: &Command) -> Result<(), LiveError> {
        self.load_functions()
    }

    fn scan(&mut self, structure: StructureId, position: Option<&str>) -> Result<Scanned, LiveError> {
        let damaged = |error: serde_json::Error| LiveError::Engine(format!("a scan's position is damaged: {error}"));
        let mut position: Position = position.map_or(Ok(Position::default()), serde_json::from_str).map_err(damaged)?;
        let keys = if position.pending.is_empty() { self.advance(structure, &mut position)? } else { Vec::new() };
        let shape = self.walk.schema[structure].shape.clone();
        let (fetch, mut rows) =
            (Fetch::new(structure, (0..shape.columns.len()).collect(), Consistency::Strong), Vec::new());
        let pending = std::mem::take(&mut position.pending);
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
        if !pending.is_empty() && !self.walk.has_functions {
            self.load_functions()?;
        }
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
        if self.walk.primaries.is_empty() {
            self.walk.primaries = self.link.primaries()?;
        }
        let count = self.walk.primaries.len();
        let primary = self
            .walk
            .primaries
            .get_mut(position.primary)
            .ok_or_else(|| LiveError::Engine("the cluster has changed".to_owned()))?;
        let mut scan = cmd("SCAN");
        scan.arg(position.cursor).arg("MATCH").arg(self.codec.key_pattern(structure)).arg("COUNT").arg(SCAN_COUNT);
        let mut keys: Vec<Vec<u8>>;
        (position.cursor, keys) = scan.query(primary).map_err(failure)?;
        position.primary += usize::from(position.cursor == 0);
        position.is_last = position.primary == count;
        keys.sort();
        keys.dedup();
        keys.retain(|key| {
            let partition = str::from_utf8(key).ok().and_then(|key| self.codec.partition_of(structure, key));
            partition.map(|partition| position.pending.push((partition, None))).is_some()
        });
        Ok(keys)
    }

    fn load_functions(&mut self) -> Result<(), LiveError> {
        for primary in &mut self.link.primaries()? {
            self.codec
                .schema_commands()
                .last()
                .map_or(Ok(()), |load| native(&load.words).exec(primary))
                .map_err(failure)?;
        }
        self.walk.has_functions = true;
        Ok(())
    }
}
