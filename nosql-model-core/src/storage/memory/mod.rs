//! A store in memory: the meaning of each [`Request`], with no engine.

mod contract;
mod edit;
mod index;
mod modify;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

#[cfg(feature = "proptest")]
pub(crate) use index::repeats;

pub(crate) use edit::admits;

use super::engine::{Engine, IndexAccess};
use super::profile::Profile;
use super::request::{Edit, Fetch, Guard, JoinReply, Joined, Mutation, Reply, Request, Run, Slice, Store, StoreError};
use super::structure::{Row, Schema, StructureId};
use crate::model::value::{Timestamp, Value};

/// A request that the contract, or the engine's capabilities, don't allow.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("bad request to `{structure}`: {problem}")]
#[non_exhaustive]
pub struct ContractError {
    /// The structure that it names.
    pub structure: String,
    /// What is wrong with it.
    pub problem: String,
}

/// The rows of one [`Schema`], held as unhelpfully as the contract allows.
///
/// A request outside the contract is a [`ContractError`], a column that wasn't asked for comes back absent, and
/// expired rows stay. So what works here should work on any engine with the same capabilities.
///
/// ```
/// use nosql_model::memory::MemoryStore;
/// use nosql_model::runtime::{Call, Timestamp};
/// use nosql_model::{Deployment, Designer, Modeler, Mongo};
///
/// # let model = nosql_model::Model::from_yaml(
/// #     "entities: {Note: {count: 1M, fields: {id: int, text: string}}}
/// # reads: {note: {from: Note, where: [id = :id], rate: 100/s}}
/// # writes: {post: {insert: Note, rate: 1/min}}",
/// # )?;
/// let Deployment { executor, backend, .. } = Deployment::<Mongo>::from_design(&Designer::<Mongo>::new().design(&model)?)?;
/// let mut store = MemoryStore::for_engine(executor.schema(), &backend);
/// executor.write("post", &Call::new().value("id", 7).value("text", "Hello"), Timestamp::now())?.run(&mut store)?;
/// assert_eq!(executor.schema().structures().flat_map(|(id, _)| store.rows(id)).count(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct MemoryStore {
    schema: Schema,
    profile: Profile,
    access: Vec<IndexAccess>,
    /// For each structure, its rows by key. An index's keys end with the key of the base row and an entry number.
    tables: Vec<BTreeMap<Vec<Value>, Row>>,
    /// The stamped mutations that have been made, each with its row.
    stamped: BTreeSet<(i64, StructureId, Vec<Value>)>,
    longest_run: usize,
    forgets_expired: bool,
    overwrites: bool,
    /// Since [`begin`](Self::begin), each row as it was before it changed.
    undo: Option<Vec<Former>>,
}

/// A structure, a key, and the row that was there.
type Former = (StructureId, Vec<Value>, Option<Row>);

impl MemoryStore {
    /// An empty store with the profile's capabilities, whose indexes are ordered and never lag.
    pub fn new(schema: &Schema, profile: &Profile) -> Self {
        let count = schema.stored().count();
        Self {
            schema: schema.clone(),
            profile: profile.clone(),
            access: vec![IndexAccess::default(); count],
            tables: vec![BTreeMap::new(); count],
            stamped: BTreeSet::new(),
            longest_run: usize::MAX,
            forgets_expired: false,
            overwrites: false,
            undo: None,
        }
    }

    /// An empty store that also holds requests to what [`Engine::index`] says of each index.
    pub fn for_engine(schema: &Schema, engine: &dyn Engine) -> Self {
        let access = schema.stored().map(|(_, structure)| {
            let access = structure.base.and_then(|base| engine.index(schema.model(), structure, &schema[base]));
            access.unwrap_or(IndexAccess {
                unordered: structure.shape.form == crate::storage::structure::Form::Set,
                ..IndexAccess::default()
            })
        });
        Self { access: access.collect(), ..Self::new(schema, engine.profile()) }
    }

    /// Stops each ordered run after `rows` rows (one at least), as an engine does when a response is full.
    pub fn cutting_runs_at(self, rows: usize) -> Self {
        Self { longest_run: rows.max(1), ..self }
    }

    /// Removes each row the instant that it expires, the other extreme of what an engine may do.
    pub fn forgetting_expired(self) -> Self {
        Self { forgets_expired: true, ..self }
    }

    /// Lets any put overwrite a row, as engines do, where that would otherwise break the contract.
    pub(crate) fn overwriting(self) -> Self {
        Self { overwrites: true, ..self }
    }

    /// Starts to remember changes, so that they can be [taken back](Self::roll_back).
    #[doc(hidden)]
    pub fn begin(&mut self) {
        self.undo = Some(Vec::new());
    }

    #[doc(hidden)]
    pub fn roll_back(&mut self) {
        for (structure, key, row) in self.undo.take().into_iter().flatten().rev() {
            self.replace(structure, &key, row);
        }
        self.stamped.clear();
    }

    /// The rows or index entries of a structure, in ascending order of their keys.
    pub fn rows(&self, structure: StructureId) -> impl Iterator<Item = &Row> {
        self.tables.get(structure.index()).into_iter().flat_map(BTreeMap::values)
    }

    pub(crate) fn row(&self, structure: StructureId, key: &[Value]) -> Option<&Row> {
        self.tables[structure.index()].get(key)
    }

    pub(crate) fn access(&self, structure: StructureId) -> IndexAccess {
        self.access[structure.index()]
    }

    fn starting_with<'a>(&'a self, structure: StructureId, prefix: &'a [Value]) -> impl Iterator<Item = &'a Row> {
        let onward = self.tables[structure.index()].range::<[Value], _>((Bound::Included(prefix), Bound::Unbounded));
        onward.take_while(move |(key, _)| key.starts_with(prefix)).map(|(_, row)| row)
    }

    /// All rows of a slice, with only the columns that were asked for.
    pub(crate) fn slice(&self, fetch: &Fetch, slice: &Slice, reverse: bool) -> Vec<Row> {
        let shape = &self.schema[fetch.structure].shape;
        let sort_key = shape.partition_len..shape.key_len();
        let prefix = [&slice.partition[..], &slice.prefix].concat();
        let mut rows: Vec<&Row> = self.starting_with(fetch.structure, &prefix).collect();
        rows.retain(|row| slice.admits(shape, &row[sort_key.clone()], reverse));
        for (set, partition) in &slice.within {
            rows.retain(|row| self.starting_with(*set, &[partition, &row[sort_key.clone()]].concat()).next().is_some());
        }
        rows.sort_by(|a, b| shape.compare_sort_keys(&a[sort_key.clone()], &b[sort_key.clone()]));
        if reverse != self.access(fetch.structure).unordered {
            rows.reverse();
        }
        rows.into_iter().map(|row| project(fetch, row)).collect()
    }

    fn joined(&self, root: &Reply, Joined { fetch, on, reverse, limit }: &Joined) -> Vec<(Vec<Value>, Run)> {
        let keys = root.rows().into_iter().map(|row| Vec::from_iter(on.iter().map(|at| row[*at].clone())));
        let (shape, most) = (&self.schema[fetch.structure].shape, self.longest_run.min(limit.unwrap_or(usize::MAX)));
        let run = |key: Vec<Value>| {
            let mut rows = self.slice(fetch, &Slice::under(shape, &key), *reverse);
            rows.truncate(most);
            (key, Run { more: rows.len() == most, rows })
        };
        BTreeSet::from_iter(keys.filter(|key| !key.contains(&Value::Null))).into_iter().map(run).collect()
    }

    fn reply(&mut self, request: &Request, now: Timestamp) -> Result<Reply, ContractError> {
        Ok(match request {
            Request::Get { fetch, keys } => Reply::Found(
                keys.iter().map(|key| self.row(fetch.structure, key).map(|row| project(fetch, row))).collect(),
            ),
            Request::Range { fetch, slices, reverse, limit } => {
                let cut = if self.access(fetch.structure).unordered { usize::MAX } else { self.longest_run };
                let most = cut.min(limit.unwrap_or(usize::MAX));
                let run = |slice| {
                    let mut rows = self.slice(fetch, slice, *reverse);
                    rows.truncate(most);
                    Run { more: rows.len() == most, rows }
                };
                Reply::Runs(slices.iter().map(run).collect())
            }
            Request::Count { fetch, slices } => {
                Reply::Counts(slices.iter().map(|slice| self.slice(fetch, slice, false).len() as u64).collect())
            }
            Request::Scan(fetch) => {
                // Backwards, so that nothing comes to rely on the order.
                Reply::Rows(
                    self.tables[fetch.structure.index()].values().rev().map(|row| project(fetch, row)).collect(),
                )
            }
            Request::Join(join) => {
                let root = self.reply(&join.root, now)?;
                let found = join.joined.iter().map(|joined| self.joined(&root, joined)).collect();
                Reply::Joined(Box::new(JoinReply { root, found }))
            }
            Request::Modify(modification) => self
                .modify(modification, now)
                .map_err(|problem| self.error(modification.mutation.structure, problem))?,
            Request::Commit { mutations, atomic } => {
                let first = Vec::from_iter(mutations.iter().filter(|mutation| self.is_first_sending(mutation)));
                self.commit(&first, *atomic, now)?
            }
        })
    }

    fn is_first_sending(&mut self, mutation: &Mutation) -> bool {
        let row = |stamp| (stamp, mutation.structure, self.key(mutation).to_vec());
        mutation.stamp.map(row).is_none_or(|row| self.stamped.insert(row))
    }

    fn commit(&mut self, mutations: &[&Mutation], atomic: bool, now: Timestamp) -> Result<Reply, ContractError> {
        if let Some(at) = mutations.iter().position(|mutation| !self.admits(mutation, now)) {
            return Ok(Reply::Refused(at));
        }
        let edited = |mutation| self.edited(mutation, now).map_err(|problem| self.error(mutation.structure, problem));
        let rows = mutations.iter().copied().map(edited).collect::<Result<Vec<_>, _>>()?;
        let mut undo = Vec::new();
        for (mutation, row) in mutations.iter().zip(rows) {
            let key = self.key(mutation);
            undo.push((mutation.structure, key, self.replace(mutation.structure, key, row)));
            if self.is_duplicate(mutation.structure, key) {
                for (structure, key, row) in undo {
                    self.replace(structure, key, row);
                }
                if atomic || mutations.len() == 1 {
                    return Ok(Reply::Duplicate);
                }
                return Err(self.error(mutation.structure, "a duplicate would leave this batch half applied".into()));
            }
        }
        Ok(Reply::Committed)
    }

    pub(crate) fn key<'a>(&self, mutation: &'a Mutation) -> &'a [Value] {
        &mutation.row[..self.schema[mutation.structure].shape.key_len()]
    }

    pub(crate) fn admits(&self, mutation: &Mutation, now: Timestamp) -> bool {
        admits(&self.schema[mutation.structure].shape, self.row(mutation.structure, self.key(mutation)), mutation, now)
    }

    /// The row that a mutation leaves.
    pub(crate) fn edited(&self, mutation: &Mutation, now: Timestamp) -> Result<Option<Row>, String> {
        let Mutation { structure, row: given, edit, guard, .. } = mutation;
        let (shape, stored) = (&self.schema[*structure].shape, self.row(*structure, self.key(mutation)));
        let row = mutation.applied_to(shape, stored)?;
        match (edit, stored, &row) {
            (Edit::Put { replaces: false }, Some(stored), _)
                if !self.overwrites && *guard != Guard::Absent && stored != given =>
            {
                let state = if shape.is_live(stored, now) { "a" } else { "an expired" };
                return Err(format!("a put that replaces nothing met {state} row with other values"));
            }
            (Edit::Update { set, add }, _, Some(row)) => {
                // A worker can be behind its row's expiry, so an engine with streams makes no use of that in an update.
                let may_lag = |at: &usize| {
                    self.overwrites
                        && self.profile.capabilities.streams
                        && shape.expiry.iter().any(|it| it.column == *at)
                };
                let mut context = self.context(*structure, set, add).into_iter();
                if let Some(at) = context.find(|at| row[*at] != given[*at] && !may_lag(at)) {
                    return Err(format!("an update must give `{}` as it is stored", shape.columns[at].name));
                }
            }
            _ => {}
        }
        Ok(row)
    }

    /// The columns that count in an update besides the key: the expiry, and the inputs of composed keys that move.
    pub(crate) fn context(&self, structure: StructureId, set: &[usize], add: &[usize]) -> Vec<usize> {
        let shape = &self.schema[structure].shape;
        let composed = self.schema.indexes(structure).filter(|(id, _)| self.access(*id).composed_key);
        let moved = composed
            .map(|(_, index)| index.shape.inputs(shape))
            .filter(|inputs| inputs.iter().any(|at| set.contains(at) || add.contains(at)));
        shape.expiry.iter().map(|expiry| expiry.column).chain(moved.flatten()).collect()
    }

    /// Stores or removes a row, with its index entries, and gives back the one that was there.
    fn replace(&mut self, structure: StructureId, key: &[Value], row: Option<Row>) -> Option<Row> {
        let old = self.tables[structure.index()].remove(key);
        if let Some(undo) = &mut self.undo {
            undo.push((structure, key.to_vec(), old.clone()));
        }
        let base = &self.schema[structure].shape;
        for (id, index) in self.schema.indexes(structure) {
            let entries = |row: &Row| {
                index::entries(&index.shape, base, row).into_iter().zip(0..).map(|(entry, number)| {
                    ([&entry[..index.shape.key_len()], key, &[Value::Int(number)]].concat(), entry)
                })
            };
            let table = &mut self.tables[id.index()];
            old.iter().flat_map(entries).for_each(|(key, _)| _ = table.remove(&key));
            table.extend(row.iter().flat_map(entries));
        }
        self.tables[structure.index()].extend(row.map(|row| (key.to_vec(), row)));
        old
    }

    fn is_duplicate(&self, structure: StructureId, key: &[Value]) -> bool {
        self.row(structure, key).is_some_and(|row| self.rivals(structure, row).iter().any(|(_, rows)| rows.len() > 1))
    }

    /// For each unique index, the entries that have the key which `row` would have.
    pub(crate) fn rivals(&self, structure: StructureId, row: &Row) -> Vec<(StructureId, Vec<Row>)> {
        let unique = self.schema.indexes(structure).filter(|(_, index)| index.unique);
        let keys =
            unique.filter_map(|(id, index)| Some((id, index.shape.index_key(&self.schema[structure].shape, row)?)));
        keys.map(|(id, key)| (id, self.starting_with(id, &key).cloned().collect())).collect()
    }

    fn forget_expired(&mut self, now: Timestamp) {
        let expiring =
            self.schema.structures().filter(|(_, found)| found.base.is_none() && !found.shape.expiry.is_empty());
        let mut expired = Vec::new();
        for (id, structure) in expiring {
            let rows = self.tables[id.index()].iter().filter(|(_, row)| !structure.shape.is_live(row, now));
            expired.extend(rows.map(|(key, _)| (id, key.clone())));
        }
        for (structure, key) in expired {
            self.replace(structure, &key, None);
        }
    }

    fn error(&self, structure: StructureId, problem: String) -> ContractError {
        let name = self.schema.get(structure).map_or("?", |structure| &structure.name);
        ContractError { structure: name.to_owned(), problem }
    }
}

impl Store for MemoryStore {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        self.check_round(requests)?;
        if self.forgets_expired {
            self.forget_expired(now);
        }
        // Last first, since the requests of a round may not depend on each other.
        let mut replies =
            requests.iter().rev().map(|request| self.reply(request, now)).collect::<Result<Vec<_>, _>>()?;
        replies.reverse();
        Ok(replies)
    }
}

/// The row with every column that wasn't asked for absent.
pub(crate) fn project(fetch: &Fetch, row: &[Value]) -> Row {
    let value = |(at, value): (usize, &Value)| if fetch.columns.contains(&at) { value.clone() } else { Value::Null };
    row.iter().enumerate().map(value).collect()
}
