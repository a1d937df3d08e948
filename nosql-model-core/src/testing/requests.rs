//! Random requests that the contract allows, and that have one right reply on any engine.

use std::collections::BTreeSet;
use std::ops::{Bound, RangeBounds};

use super::rows::{Assigned, Rows};
use crate::model::value::{Timestamp, Type, Value};
use crate::model::{Comparison, Consistency};
use crate::storage::memory::{MemoryStore, repeats};
use crate::storage::profile::{Profile, Transactions};
use crate::storage::request::{Compared, Edit, Fetch, Guard, Mutation, Reply, Request, Slice, Start, Store};
use crate::storage::structure::{Form, Row, Schema, Shape, StructureId, paths};

/// More keys or mutations than any engine takes in one command.
const MANY: usize = 130;
/// Floats below this that are whole quarters add up exactly, in binary and in decimal.
const EXACT_FLOATS: f64 = 1e13;

pub(super) struct Requests<'a> {
    pub rows: Rows<'a>,
    schema: &'a Schema,
    profile: &'a Profile,
    now: Timestamp,
    /// Missing rows that were updated. An engine may keep a trace of that, so they are only read from then on.
    retired: BTreeSet<(StructureId, Vec<Value>)>,
}

impl<'a> Requests<'a> {
    pub fn new(schema: &'a Schema, profile: &'a Profile, seed: u64, now: Timestamp) -> Self {
        Self { rows: Rows::new(schema, seed, now), schema, profile, now, retired: BTreeSet::new() }
    }

    fn shape(&self, id: StructureId) -> &'a Shape {
        &self.schema[id].shape
    }

    fn stored(&mut self, store: &MemoryStore, id: StructureId) -> Option<Row> {
        let at = self.rows.rng.below(store.rows(id).count());
        store.rows(id).nth(at).cloned()
    }

    /// Mostly a stored row.
    fn sample(&mut self, store: &MemoryStore, id: StructureId) -> Row {
        let stored = self.stored(store, id).filter(|_| self.rows.rng.chance(0.85));
        stored.unwrap_or_else(|| self.rows.row(self.shape(id), Assigned::new()))
    }

    fn fetch(&mut self, store: &MemoryStore, structure: StructureId) -> Fetch {
        let shape = self.shape(structure);
        let share = self.rows.rng.one_of([0.0, 0.5, 1.0, 1.0]);
        let needed =
            |at| (shape.partition_len..shape.key_len()).contains(&at) || shape.expiry.iter().any(|e| e.column == at);
        let columns = (0..shape.columns.len()).filter(|at| needed(*at) || self.rows.rng.chance(share)).collect();
        let strong = !store.access(structure).lags && self.rows.rng.chance(0.5);
        Fetch { structure, columns, consistency: if strong { Consistency::Strong } else { Consistency::Eventual } }
    }

    /// A request that only reads.
    pub fn read(&mut self, store: &MemoryStore, id: StructureId) -> Request {
        let (structure, capabilities) = (&self.schema[id], &self.profile.capabilities);
        let (shape, is_index) = (&structure.shape, structure.base.is_some());
        let fetch = self.fetch(store, id);
        if !is_index && capabilities.scans && self.rows.rng.chance(0.05) {
            return Request::Scan(fetch);
        }
        let count = if self.rows.rng.chance(0.02) { MANY } else { self.rows.rng.one_of([1, 1, 2, 5]) };
        if !is_index && (shape.descending.is_empty() || shape.form == Form::Scored || self.rows.rng.chance(0.2)) {
            let keys: BTreeSet<_> = (0..count).map(|_| self.sample(store, id)[..shape.key_len()].to_vec()).collect();
            return Request::Get { fetch, keys: self.rows.rng.some(keys.into_iter().collect(), count) };
        }
        let mut slices: Vec<Slice> = (0..count.min(12)).map(|_| self.slice(store, id)).collect();
        if capabilities.counts
            && shape.expiry.is_empty()
            && matches!(shape.form, Form::Rows | Form::Set | Form::List)
            && self.rows.rng.chance(0.15)
        {
            slices.iter_mut().for_each(|slice| slice.start = None);
            return Request::Count { fetch: Fetch { columns: Vec::new(), ..fetch }, slices };
        }
        let ordered = !store.access(id).unordered;
        let limit = self.rows.rng.one_of([None, None, Some(1), Some(2), Some(5)]).filter(|_| ordered);
        Request::Range { fetch, slices, reverse: ordered && self.rows.rng.chance(0.5), limit }
    }

    /// Requests for all that a structure holds.
    pub fn sweep(&mut self, store: &MemoryStore, id: StructureId) -> Vec<Request> {
        let shape = self.shape(id);
        let fetch = Fetch { columns: (0..shape.columns.len()).collect(), ..self.fetch(store, id) };
        let is_got = self.schema[id].base.is_none() && (shape.descending.is_empty() || shape.form == Form::Scored);
        let len = if is_got { shape.key_len() } else { shape.partition_len + self.least_prefix(store, id) };
        let keys: BTreeSet<Vec<Value>> = store.rows(id).map(|row| row[..len].to_vec()).collect();
        let request = |key: Vec<Value>| {
            if is_got {
                return Request::Get { fetch: fetch.clone(), keys: vec![key] };
            }
            let slice = Slice::new(key[..shape.partition_len].to_vec(), key[shape.partition_len..].to_vec());
            Request::Range { fetch: fetch.clone(), slices: vec![slice], reverse: false, limit: None }
        };
        keys.into_iter().map(request).collect()
    }

    /// How many sort columns a read must give, to pick one entry of each row.
    fn least_prefix(&self, store: &MemoryStore, id: StructureId) -> usize {
        let base = self.schema[id].base.filter(|_| !store.access(id).unordered);
        let last = base.and_then(|base| self.shape(id).sort_key().iter().rposition(|c| repeats(c, self.shape(base))));
        last.map_or(0, |at| at + 1)
    }

    fn slice(&mut self, store: &MemoryStore, id: StructureId) -> Slice {
        let (shape, row) = (self.shape(id), self.sample(store, id));
        let partition = row[..shape.partition_len].to_vec();
        if store.access(id).unordered {
            let intersects =
                shape.form == Form::Set && self.profile.capabilities.intersections && self.rows.rng.chance(0.4);
            let within =
                Vec::from_iter(intersects.then(|| (id, self.sample(store, id)[..shape.partition_len].to_vec())));
            return Slice { within, ..Slice::new(partition, Vec::new()) };
        }
        let deep = self.rows.rng.chance(0.5);
        let depth = if deep { self.rows.rng.below(shape.descending.len() + 1) } else { 0 };
        let next = shape.partition_len + depth.max(self.least_prefix(store, id));
        let mut slice = Slice::new(partition, row[shape.partition_len..next].to_vec());
        let Some(column) = shape.columns[..shape.key_len()].get(next) else { return slice };
        let neighbours: Vec<&Row> = store.rows(id).filter(|other| other[..next] == row[..next]).collect();
        let mut neighbour = || match self.rows.rng.pick(&neighbours).filter(|_| self.rows.rng.chance(0.75)) {
            Some(row) => (*row).clone(),
            None => self.rows.row(shape, Assigned::new()),
        };
        let (mut ends, resumed) = ([neighbour()[next].clone(), neighbour()[next].clone()], neighbour());
        ends.sort();
        let rng = &mut self.rows.rng;
        [slice.low, slice.high] = ends.map(|value| match rng.below(4) {
            0 if !value.is_null() => Bound::Included(value),
            1 if !value.is_null() => Bound::Excluded(value),
            _ => Bound::Unbounded,
        });
        if slice.is_empty() {
            slice.high = Bound::Unbounded;
        }
        if column.nullable && slice.low == Bound::Unbounded && rng.chance(0.4) {
            slice.low = Bound::Excluded(Value::Null);
        }
        if rng.chance(0.4) && (slice.low.as_ref(), slice.high.as_ref()).contains(&resumed[next]) {
            let end = if rng.chance(0.6) { shape.key_len() } else { next + 1 + rng.below(shape.key_len() - next) };
            slice.start = Some(Start { values: resumed[next..end].to_vec(), inclusive: rng.chance(0.3) });
        }
        slice
    }

    /// A commit with at most one reason to fail. `None` if no mutation came out usable.
    pub fn commit(&mut self, store: &MemoryStore) -> Option<Request> {
        let bases: Vec<_> =
            self.schema.structures().filter(|(_, found)| found.base.is_none()).map(|(id, _)| id).collect();
        let (rng, transactions) = (&mut self.rows.rng, self.profile.capabilities.transactions);
        let (atomic, wanted) = (rng.chance(0.5), if rng.chance(0.01) { MANY } else { rng.one_of([1, 1, 1, 2, 3, 6]) });
        let wanted =
            if atomic { wanted.min(8).min(self.profile.limits.atomic_rows.get() as usize).max(1) } else { wanted };
        let guards = wanted == 1 || (atomic && transactions != Transactions::Unguarded);
        let mut may_fail = guards || atomic;
        let mut trial = store.clone();
        let mut mutations: Vec<Mutation> = Vec::new();
        let mut claimed = BTreeSet::new();
        for _ in 0..wanted * 4 {
            let id = *self.rows.rng.pick(&bases)?;
            let beside = mutations.first().filter(|_| atomic && transactions == Transactions::SamePartition);
            let Some(mutation) = self.mutation(store, id, beside, guards) else { continue };
            let key = store.key(&mutation).to_vec();
            let claims = self.claims(store, &mutation);
            let grown =
                Request::Commit { mutations: [&mutations[..], std::slice::from_ref(&mutation)].concat(), atomic };
            // Engines differ on whether a value that a commit frees can be taken in the same commit.
            let contested = claims.iter().any(|claim| claimed.contains(claim));
            if contested || self.retired.contains(&(id, key.clone())) || !store.allows(&grown) {
                continue;
            }
            if self.meets_expired_rival(store, &mutation) {
                continue;
            }
            let unguarded = Mutation::new(id, mutation.row.clone(), mutation.edit.clone(), Guard::None);
            let mut alone = |mutation: &Mutation| {
                let mutations = vec![mutation.clone()];
                trial.answer(&[Request::Commit { mutations, atomic }], self.now).ok()?.pop()
            };
            match alone(&mutation) {
                Some(Reply::Committed) => {}
                Some(Reply::Duplicate) if may_fail => may_fail = false,
                Some(Reply::Refused(_))
                    if may_fail && (claims.is_empty() || alone(&unguarded) == Some(Reply::Committed)) =>
                {
                    may_fail = false;
                }
                _ => continue,
            }
            if matches!(mutation.edit, Edit::Update { .. })
                && mutation.guard == Guard::None
                && store.row(id, &key).is_none()
            {
                self.retired.insert((id, key));
            }
            claimed.extend(claims);
            mutations.push(mutation);
            if mutations.len() == wanted {
                break;
            }
        }
        (!mutations.is_empty()).then_some(Request::Commit { mutations, atomic })
    }

    /// The row before a mutation and, near enough for its unique values, after it.
    fn versions(store: &MemoryStore, mutation: &Mutation) -> Vec<Row> {
        let before = store.row(mutation.structure, store.key(mutation)).cloned();
        let mut after = mutation.row.clone();
        if let (Edit::Update { set, .. }, Some(before)) = (&mutation.edit, &before) {
            (0..after.len()).filter(|at| !set.contains(at)).for_each(|at| after[at] = before[at].clone());
        }
        before.into_iter().chain([after]).collect()
    }

    /// The keys of unique indexes that a mutation frees or takes.
    fn claims(&self, store: &MemoryStore, mutation: &Mutation) -> Vec<(StructureId, Vec<Value>)> {
        let (base, rows) = (self.shape(mutation.structure), Self::versions(store, mutation));
        let unique = self.schema.indexes(mutation.structure).filter(|(_, index)| index.unique);
        unique
            .flat_map(|(id, index)| rows.iter().filter_map(move |row| Some((id, index.shape.index_key(base, row)?))))
            .collect()
    }

    /// Whether a unique value is held by a row that the engine may or may not have removed by now.
    fn meets_expired_rival(&self, store: &MemoryStore, mutation: &Mutation) -> bool {
        let rivals = Self::versions(store, mutation).pop().map(|row| store.rivals(mutation.structure, &row));
        rivals.into_iter().flatten().any(|(id, rows)| rows.iter().any(|row| !self.shape(id).is_live(row, self.now)))
    }

    fn mutation(
        &mut self,
        store: &MemoryStore,
        id: StructureId,
        beside: Option<&Mutation>,
        guards: bool,
    ) -> Option<Mutation> {
        let shape = self.shape(id);
        let mut row = match (beside, self.stored(store, id)) {
            (Some(other), _) if other.structure == id => self.rows.row_like(shape, &other.row, shape.partition_len),
            (Some(other), _) => {
                let fields = shape.partition_key().iter().map(|column| column.path().cloned());
                let partition = self.shape(other.structure).partition_key().iter().zip(&other.row);
                let alike = fields.zip(partition).filter_map(|(path, (column, value))| {
                    path.filter(|path| column.path().is_some_and(|other| other.field == path.field))
                        .zip(Some(value.clone()))
                });
                self.rows.row(shape, alike.collect())
            }
            (None, Some(stored)) if self.rows.rng.chance(0.8) => {
                let shared = shape.partition_len + self.rows.rng.below(shape.descending.len());
                let len = self.rows.rng.one_of([shared, shape.key_len()]);
                self.rows.row_like(shape, &stored, len)
            }
            _ => self.rows.row(shape, Assigned::new()),
        };
        if self.profile.capabilities.accumulates(shape) {
            if store.row(id, &row[..shape.key_len()]).is_some() && self.rows.rng.chance(0.3) {
                row[shape.key_len()..].iter_mut().for_each(|total| *total = total.checked_neg().unwrap_or_default());
            }
            return Some(Mutation::new(id, row, Edit::Accumulate, Guard::None));
        }
        let stored = store.row(id, &row[..shape.key_len()]);
        let expired = stored.is_some_and(|stored| !shape.is_live(stored, self.now));
        let is_packed = matches!(shape.form, Form::Packed(_));
        let guarded = guards && self.rows.rng.chance(0.4);
        let edit = match self.rows.rng.below(if stored.is_some() { 5 } else { 16 }) {
            0 => {
                row[shape.key_len()..].fill(Value::Null);
                Edit::Delete
            }
            1 | 2 if !expired && !is_packed => self.update(store, id, &mut row, stored)?,
            _ => Edit::Put { replaces: stored.is_some() || self.rows.rng.chance(0.3) },
        };
        let guard = match edit {
            Edit::Put { .. }
                if guarded && (expired || self.rows.rng.chance(if stored.is_some() { 0.3 } else { 0.9 })) =>
            {
                Guard::Absent
            }
            _ if guarded && !expired => self.matches(shape, stored),
            _ => Guard::None,
        };
        let mut mutation = Mutation::new(id, row, edit, guard);
        if !is_packed {
            self.compare(shape, stored, &mut mutation);
        }
        if guards && !expired && matches!(mutation.edit, Edit::Update { .. }) {
            self.edit_embeds(shape, stored, &mut mutation);
        }
        Some(mutation)
    }

    /// May add comparisons to a guard.
    fn compare(&mut self, shape: &Shape, stored: Option<&Row>, mutation: &mut Mutation) {
        use Comparison::{AtLeast, AtMost, Equal, Greater, Less, NotEqual};
        if !self.profile.capabilities.comparisons || !matches!(mutation.guard, Guard::Matches(_)) {
            return;
        }
        let ordered = (shape.key_len()..shape.columns.len()).filter(|at| shape.columns[*at].ty.is_exactly_ordered());
        let count = self.rows.rng.below(3);
        for at in self.rows.rng.some(ordered.collect(), count) {
            let value = match stored.filter(|_| self.rows.rng.chance(0.5)) {
                Some(stored) => stored[at].clone(),
                None => self.rows.column(&shape.columns[at], &mut Assigned::new()),
            };
            let comparison = self.rows.rng.one_of([Equal, NotEqual, Less, AtMost, AtMost, Greater, AtLeast, AtLeast]);
            mutation.compared.extend((!value.is_null()).then(|| Compared::new(at, comparison, value)));
        }
    }

    /// May add edits in place to an update.
    fn edit_embeds(&mut self, shape: &Shape, stored: Option<&Row>, mutation: &mut Mutation) {
        let model = self.schema.model();
        for (at, column) in shape.columns.iter().enumerate() {
            let is_set = matches!(&mutation.edit, Edit::Update { set, .. } if set.contains(&at));
            let embed = column.embed().filter(|embed| !is_set && self.profile.capabilities.edits(model, embed));
            let Some(embed) = embed.filter(|_| self.rows.rng.chance(0.7)) else { continue };
            let held = stored.iter().flat_map(|row| row[at].elements());
            let held: Vec<Row> = held.map(|row| row.elements().to_vec()).collect();
            let room =
                model.side(embed.hop).max.map_or(usize::MAX, |max| max.get() as usize).saturating_sub(held.len());
            let (kind, mut keys) = (self.rows.rng.below(3).max(usize::from(room < 2)), BTreeSet::new());
            for _ in 0..self.rows.rng.one_of([1, 1, 2]) {
                let inner = self.embedded(mutation.structure, &embed.shape, &held, kind);
                let inner = inner.filter(|inner| keys.insert(inner.row[..embed.shape.key_len()].to_vec()));
                mutation.embedded.extend(inner.map(|inner| (at, inner)));
            }
        }
        if !mutation.embedded.is_empty() && mutation.guard == Guard::None {
            mutation.guard = Guard::Matches(Vec::new());
        }
    }

    /// An accumulation, or else by `kind` a put, a delete or an update, of one of an embed's rows.
    fn embedded(&mut self, id: StructureId, shape: &Shape, held: &[Row], kind: usize) -> Option<Mutation> {
        let share = if kind == 0 { 0.1 } else { 0.9 };
        let stored = self.rows.rng.pick(held).filter(|_| self.rows.rng.chance(share));
        let mut row = match stored {
            Some(stored) => self.rows.row_like(shape, stored, shape.key_len()),
            None => self.rows.row(shape, Assigned::new()),
        };
        let (edit, guard) = match (kind, stored) {
            (1, Some(stored)) if shape.grouped => {
                row = stored.iter().map(Value::checked_neg).collect::<Option<_>>()?;
                (Edit::Accumulate, Guard::None)
            }
            _ if shape.grouped => (Edit::Accumulate, Guard::None),
            (0, _) => (Edit::Put { replaces: false }, Guard::Absent),
            (1, _) => (Edit::Delete, self.matches(shape, stored)),
            _ => {
                let plain = (shape.key_len()..row.len()).filter(|at| shape.columns[*at].embed().is_none());
                let (mut set, mut add) = (Vec::new(), Vec::new());
                for at in self.rows.rng.some(plain.collect(), 2) {
                    let (column, amount) = (&shape.columns[at], self.rows.amount(&shape.columns[at]));
                    let is_exact = column.ty.is_number() && column.ty != Type::Float;
                    if is_exact && stored.is_some_and(|stored| adds_exactly(&stored[at], &amount)) {
                        row[at] = amount;
                        add.push(at);
                    } else {
                        set.push(at);
                    }
                }
                (set.len() + add.len() > 0).then_some(())?;
                (Edit::Update { set, add }, self.matches(shape, stored))
            }
        };
        let mut mutation = Mutation::new(id, row, edit, guard);
        self.compare(shape, stored, &mut mutation);
        Some(mutation)
    }

    fn matches(&mut self, shape: &Shape, stored: Option<&Row>) -> Guard {
        let count = self.rows.rng.below(4);
        let mut columns = self.rows.rng.some((shape.key_len()..shape.columns.len()).collect(), count);
        columns.sort_unstable();
        let value = |at: usize| match stored.filter(|_| self.rows.rng.chance(0.85)) {
            Some(stored) => (at, stored[at].clone()),
            None => (at, self.rows.column(&shape.columns[at], &mut Assigned::new())),
        };
        Guard::Matches(columns.into_iter().map(value).collect())
    }

    /// Turns `row` into an update's: absent wherever it doesn't count.
    fn update(&mut self, store: &MemoryStore, id: StructureId, row: &mut Row, stored: Option<&Row>) -> Option<Edit> {
        let (shape, capabilities) = (self.shape(id), &self.profile.capabilities);
        let keyed: Vec<_> = shape.columns[..shape.key_len()].iter().flat_map(paths).collect();
        let free = (shape.key_len()..row.len()).filter(|at| {
            shape.expiry.iter().all(|expiry| expiry.column != *at)
                && shape.columns[*at].path().is_none_or(|path| !keyed.contains(&path))
        });
        let count = 1 + self.rows.rng.below(3);
        let mut changed = self.rows.rng.some(free.collect(), count);
        changed.sort_unstable();
        let (mut set, mut add) = (Vec::new(), Vec::new());
        for at in changed {
            let column = &shape.columns[at];
            let able = capabilities.increments && (column.ty != Type::Float || capabilities.float_counters);
            let unique =
                self.schema.indexes(id).any(|(_, index)| index.unique && index.shape.inputs(shape).contains(&at));
            let plain = column.ty.is_number() && !unique && !store.context(id, &[at], &[]).contains(&at);
            let amount = self.rows.amount(column);
            let sums = stored.map_or(!column.nullable, |stored| adds_exactly(&stored[at], &amount));
            if able && plain && sums && self.rows.rng.chance(0.6) {
                row[at] = amount;
                add.push(at);
            } else {
                set.push(at);
            }
        }
        let context = store.context(id, &set, &add);
        for at in (shape.key_len()..row.len()).filter(|at| !set.contains(at) && !add.contains(at)) {
            row[at] = if context.contains(&at) { stored.unwrap_or(row)[at].clone() } else { Value::Null };
        }
        (set.len() + add.len() > 0).then_some(Edit::Update { set, add })
    }
}

/// Whether every engine gets the same sum.
fn adds_exactly(stored: &Value, amount: &Value) -> bool {
    let fits = |value: &Value| match value {
        Value::Int(_) => true,
        Value::Float(number) => number.abs() < EXACT_FLOATS && (number * 4.0).fract() == 0.0,
        Value::Decimal(number) => i64::try_from(number.units()).is_ok(),
        _ => false,
    };
    fits(stored) && stored.checked_add(amount).is_some_and(|sum| fits(&sum))
}
