//! A whole data set on disk: records and their ties, and each row as it should be and as it was found.

use nosql_model_core::Model;
use nosql_model_core::execute::{Fact, Records, Stored};
use nosql_model_core::model::{EntityId, Hop, Path};
use nosql_model_core::request::StoreError;
use nosql_model_core::structure::StructureId;
use nosql_model_core::value::Value;
use rusqlite::{Connection, OptionalExtension, Params};

use super::DataError;

/// Nothing is ever committed: the file has no name, and goes with its connection however the program ends.
const SCHEMA: &str = "
    PRAGMA journal_mode = OFF; PRAGMA cache_size = -8000; BEGIN;
    CREATE TABLE record (entity INT, key BLOB, fields BLOB, PRIMARY KEY (entity, key)) WITHOUT ROWID;
    CREATE TABLE tie (hop INT, near BLOB, far BLOB, PRIMARY KEY (hop, near, far)) WITHOUT ROWID;
    CREATE TABLE stored (structure INT, key BLOB, expected BLOB, found BLOB, misfiled INT NOT NULL DEFAULT 0,
        PRIMARY KEY (structure, key)) WITHOUT ROWID;
    CREATE TABLE moving (structure INT, key BLOB, PRIMARY KEY (structure, key)) WITHOUT ROWID";

/// A page of rows ends at so many, or so many bytes.
const PAGE: (usize, usize) = (800, 4 << 20);

type Result<T> = std::result::Result<T, DataError>;
type Key = Vec<Value>;

fn read_stored(row: &rusqlite::Row<'_>) -> Result<Stored> {
    let side = |at| row.get::<_, Option<Vec<u8>>>(at).map_err(failed)?.map(|bytes| unpack(&bytes)).transpose();
    Ok(Stored { expected: side(0)?, found: side(1)?, is_misfiled: row.get(2).map_err(failed)? })
}

pub(super) struct Scratch<'m> {
    connection: Connection,
    model: &'m Model,
    /// Each entity's record paths.
    paths: Vec<Vec<Path>>,
}

fn pack(values: &[Value]) -> Result<Vec<u8>> {
    postcard::to_allocvec(values).map_err(failed)
}

fn unpack(bytes: &[u8]) -> Result<Vec<Value>> {
    postcard::from_bytes(bytes).map_err(failed)
}

fn unpacked(row: &rusqlite::Row<'_>, at: usize) -> Result<Vec<Value>> {
    unpack(&row.get::<_, Vec<u8>>(at).map_err(failed)?)
}

fn failed(error: impl std::fmt::Display) -> DataError {
    DataError::File(format!("the scratch file, which is under TMPDIR, failed: {error}"))
}

fn number(hop: Hop) -> i64 {
    2 * hop.relationship.index() as i64 + i64::from(hop.forward)
}

impl<'m> Scratch<'m> {
    pub(super) fn new(model: &'m Model) -> Result<Self> {
        let connection = Connection::open("").map_err(failed)?;
        connection.execute_batch(SCHEMA).map_err(failed)?;
        Ok(Self { connection, model, paths: model.entities().map(|(id, _)| model.record_paths(id)).collect() })
    }

    /// Whether it changed a row.
    fn run(&self, statement: &str, bound: impl Params) -> Result<bool> {
        Ok(self.connection.prepare_cached(statement).map_err(failed)?.execute(bound).map_err(failed)? > 0)
    }

    fn values(&self, query: &str, bound: impl Params) -> Result<Option<Vec<Value>>> {
        let bytes: Option<Option<Vec<u8>>> = self
            .connection
            .prepare_cached(query)
            .map_err(failed)?
            .query_row(bound, |row| row.get(0))
            .optional()
            .map_err(failed)?;
        bytes.flatten().map(|bytes| unpack(&bytes)).transpose()
    }

    /// A record's values for some of its paths.
    pub(super) fn pick(&self, entity: EntityId, values: &[Value], wanted: &[Path]) -> Key {
        let position = |path: &Path| self.paths[entity.index()].iter().position(|held| held == path);
        wanted.iter().map(|path| position(path).and_then(|at| values.get(at)).cloned().unwrap_or_default()).collect()
    }

    /// Says whether it is new. An amount is added to its record, which has to be there first.
    pub(super) fn add(&self, fact: &Fact) -> Result<bool> {
        let model = self.model;
        let tie = |hop, near: &[Value], far: &[Value]| {
            self.run("INSERT OR IGNORE INTO tie VALUES (?, ?, ?)", (number(hop), pack(near)?, pack(far)?))
        };
        match fact {
            Fact::Record(entity, values) => {
                let key = self.pick(*entity, values, &model[*entity].key);
                for hop in model[*entity].hops.iter().filter(|hop| model.holds(**hop)) {
                    let parent = self.pick(*entity, values, &model.reference(*hop));
                    if !parent.iter().any(Value::is_null) {
                        tie(hop.reversed(), &parent, &key)?;
                    }
                }
                self.run(
                    "INSERT OR IGNORE INTO record VALUES (?, ?, ?)",
                    (entity.index() as i64, pack(&key)?, pack(values)?),
                )
            }
            Fact::Link(hop, near, far) => tie(hop.reversed(), far, near).and(tie(*hop, near, far)),
            Fact::Amount(field, key, amount) => {
                let entity = model[*field].entity;
                let Some(mut values) = self.get(entity, key)? else { return Ok(false) };
                for (_, held) in
                    self.paths[entity.index()].iter().zip(&mut values).filter(|(path, _)| **path == Path::own(*field))
                {
                    *held = if held.is_null() { amount.clone() } else { held.checked_add(amount).unwrap_or_default() };
                }
                self.run(
                    "UPDATE record SET fields = ? WHERE entity = ? AND key = ?",
                    (pack(&values)?, entity.index() as i64, pack(key)?),
                )
            }
            _ => Ok(false),
        }
    }

    pub(super) fn has_link(&self, hop: Hop, near: &[Value], far: &[Value]) -> Result<bool> {
        let query = "SELECT far FROM tie WHERE hop = ? AND near = ? AND far = ?";
        Ok(self.values(query, (number(hop), pack(near)?, pack(far)?))?.is_some())
    }

    pub(super) fn has_any(&self, entity: EntityId) -> Result<bool> {
        Ok(self.values("SELECT key FROM record WHERE entity = ? LIMIT 1", [entity.index() as i64])?.is_some())
    }

    fn count(&self, rows: &str, id: usize) -> Result<u64> {
        let count = self.connection.query_row(&format!("SELECT count(*) FROM {rows}"), [id as i64], |row| row.get(0));
        count.map(i64::unsigned_abs).map_err(failed)
    }

    pub(super) fn records(&self, entity: EntityId) -> Result<u64> {
        self.count("record WHERE entity = ?", entity.index())
    }

    /// The rows that are expected in a structure, and have not been found there.
    pub(super) fn unfound(&self, structure: StructureId) -> Result<u64> {
        self.count("stored WHERE structure = ? AND found IS NULL", structure.index())
    }

    pub(super) fn get(&self, entity: EntityId, key: &[Value]) -> Result<Option<Vec<Value>>> {
        self.values("SELECT fields FROM record WHERE entity = ? AND key = ?", (entity.index() as i64, pack(key)?))
    }

    /// Takes out the record or pair that has a fact's key, and gives it as it was.
    pub(super) fn take(&self, fact: &Fact) -> Result<Option<Fact>> {
        match fact {
            Fact::Record(entity, values) => {
                let bound = (entity.index() as i64, pack(&self.pick(*entity, values, &self.model[*entity].key))?);
                let held = self.values("DELETE FROM record WHERE entity = ? AND key = ? RETURNING fields", bound)?;
                Ok(held.map(|held| Fact::Record(*entity, held)))
            }
            Fact::Link(hop, near, far) => {
                let was_there = self.run(
                    "DELETE FROM tie WHERE hop = ? AND near = ? AND far = ?",
                    (number(*hop), pack(near)?, pack(far)?),
                )?;
                Ok(was_there.then(|| fact.clone()))
            }
            _ => Ok(None),
        }
    }

    fn each(
        &self,
        query: &str,
        bound: impl Params,
        mut visit: impl FnMut(&rusqlite::Row<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.connection.prepare_cached(query).map_err(failed)?;
        let mut rows = statement.query(bound).map_err(failed)?;
        while let Some(row) = rows.next().map_err(failed)? {
            visit(row)?;
        }
        Ok(())
    }

    pub(super) fn each_key(&self, entity: EntityId, mut visit: impl FnMut(Key) -> Result<()>) -> Result<()> {
        self.each("SELECT key FROM record WHERE entity = ?", [entity.index() as i64], |row| visit(unpacked(row, 0)?))
    }

    /// The pairs along a hop that is no reference; with `only_dangling`, those whose first record is not there.
    pub(super) fn each_tie(
        &self,
        hop: Hop,
        only_dangling: bool,
        mut visit: impl FnMut(Key, Key) -> Result<()>,
    ) -> Result<()> {
        let query = "SELECT near, far FROM tie WHERE hop = ?
            AND NOT (? AND EXISTS (SELECT 1 FROM record WHERE entity = ? AND key = near))";
        self.each(query, (number(hop), only_dangling, self.model.source(hop).index() as i64), |row| {
            visit(unpacked(row, 0)?, unpacked(row, 1)?)
        })
    }

    pub(super) fn stored(&self, structure: StructureId, key: &[Value]) -> Result<Option<Stored>> {
        let (query, mut found) = ("SELECT expected, found, misfiled FROM stored WHERE structure = ? AND key = ?", None);
        self.each(query, (structure.index() as i64, pack(key)?), |row| {
            read_stored(row).map(|stored| found = Some(stored))
        })?;
        Ok(found)
    }

    /// Says whether it was stored, which it is not where another is expected and `replaces` is off.
    pub(super) fn expect(&self, structure: StructureId, key: &[Value], row: &[Value], replaces: bool) -> Result<bool> {
        let statement = "INSERT INTO stored (structure, key, expected) VALUES (?1, ?2, ?3)
            ON CONFLICT DO UPDATE SET expected = ?3 WHERE ?4 OR expected IS NULL";
        self.run(statement, (structure.index() as i64, pack(key)?, pack(row)?, replaces))
    }

    /// Moves each expected row under its own first values, once its totals are whole.
    pub(super) fn rekey(&self, structure: StructureId, key_len: usize) -> Result<()> {
        let (id, apart) = (structure.index() as i64, -1);
        self.run("UPDATE stored SET structure = ?2 WHERE structure = ?1 AND expected IS NOT NULL", (id, apart))?;
        self.each("SELECT expected FROM stored WHERE structure = ?", [apart], |found| {
            let row = unpacked(found, 0)?;
            self.expect(structure, &row[..key_len], &row, true).map(|_| ())
        })?;
        self.run("DELETE FROM stored WHERE structure = ?", [apart]).map(|_| ())
    }

    /// Says whether no row had been found under that key.
    pub(super) fn find(&self, structure: StructureId, key: &[Value], row: &[Value], is_misfiled: bool) -> Result<bool> {
        let statement = "INSERT INTO stored VALUES (?1, ?2, NULL, ?3, ?4)
            ON CONFLICT DO UPDATE SET found = ?3, misfiled = ?4 WHERE found IS NULL";
        self.run(statement, (structure.index() as i64, pack(key)?, pack(row)?, is_misfiled))
    }

    /// Notes that a row has changed since it was found.
    pub(super) fn note_moving(&self, structure: StructureId, key: &[Value]) -> Result<()> {
        self.run("INSERT OR IGNORE INTO moving VALUES (?, ?)", (structure.index() as i64, pack(key)?)).map(drop)
    }

    pub(super) fn is_moving(&self, structure: StructureId, key: &[Value]) -> Result<bool> {
        let query = "SELECT key FROM moving WHERE structure = ? AND key = ?";
        Ok(self.values(query, (structure.index() as i64, pack(key)?))?.is_some())
    }

    pub(super) fn forget_found(&self) -> Result<()> {
        self.run("UPDATE stored SET found = NULL, misfiled = 0 WHERE found IS NOT NULL", []).map(drop)
    }

    /// A structure's keys in pages; with `only_differing`, those whose two rows are not the same.
    pub(super) fn each_page(
        &self,
        structure: StructureId,
        only_differing: bool,
        mut visit: impl FnMut(Vec<Stored>) -> Result<()>,
    ) -> Result<()> {
        let query = "SELECT expected, found, misfiled, coalesce(length(expected), 0) + coalesce(length(found), 0)
            FROM stored WHERE structure = ? AND (NOT ? OR misfiled OR expected IS NOT found)";
        let (mut page, mut bytes) = (Vec::new(), 0);
        self.each(query, (structure.index() as i64, only_differing), |row| {
            page.push(read_stored(row)?);
            bytes += row.get::<_, u32>(3).map_err(failed)? as usize;
            if page.len() < PAGE.0 && bytes < PAGE.1 {
                return Ok(());
            }
            bytes = 0;
            visit(std::mem::take(&mut page))
        })?;
        if page.is_empty() { Ok(()) } else { visit(page) }
    }
}

impl Records for Scratch<'_> {
    fn record(&self, entity: EntityId, key: &[Value]) -> std::result::Result<Option<Vec<Value>>, StoreError> {
        Ok(self.get(entity, key)?)
    }

    fn relatives(&self, hop: Hop, key: &[Value]) -> std::result::Result<Vec<Key>, StoreError> {
        let (query, mut keys) = ("SELECT far FROM tie WHERE hop = ? AND near = ?", Vec::new());
        self.each(query, (number(hop), pack(key)?), |row| unpacked(row, 0).map(|key| keys.push(key)))?;
        Ok(keys)
    }
}
