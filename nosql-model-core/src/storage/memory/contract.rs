//! What a request must meet before it is answered.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Bound, RangeBounds};

use super::index::repeats;
use super::{ContractError, MemoryStore};
use crate::model::Consistency;
use crate::model::value::{Type, Value};
use crate::storage::profile::{Stamps, Transactions};
use crate::storage::request::{Children, Compared, Edit, Fetch, Guard, JoinRequest, Joined, Mutation, Request, Slice};
use crate::storage::structure::{Column, Embed, Form, Shape, Structure, StructureId};

type Checked = Result<(), String>;

fn demand(holds: bool, problem: &str) -> Checked {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

impl MemoryStore {
    #[cfg(feature = "proptest")]
    pub(crate) fn allows(&self, request: &Request) -> bool {
        self.check_round(std::slice::from_ref(request)).is_ok()
    }

    pub(super) fn check_round(&self, requests: &[Request]) -> Result<(), ContractError> {
        let mut changed = BTreeMap::new();
        for request in requests {
            let (mutations, atomic) = match request {
                Request::Commit { mutations, atomic } => (mutations, *atomic),
                Request::Modify(modification) => {
                    let problem = demand(self.can_modify(modification), "the engine takes no such modification");
                    problem.map_err(|problem| self.error(modification.mutation.structure, problem))?;
                    continue;
                }
                Request::Join(join) => {
                    self.check_round(std::slice::from_ref(&join.root))?;
                    for joined in &join.joined {
                        self.check_joined(join, joined)
                            .map_err(|problem| self.error(joined.fetch.structure, problem))?;
                    }
                    continue;
                }
                Request::Get { fetch, .. }
                | Request::Range { fetch, .. }
                | Request::Count { fetch, .. }
                | Request::Scan(fetch) => {
                    self.check_read(request, fetch).map_err(|problem| self.error(fetch.structure, problem))?;
                    continue;
                }
            };
            let Some(first) = mutations.first() else {
                return Err(ContractError { structure: "?".into(), problem: "a commit has no mutation".into() });
            };
            for mutation in mutations {
                let fail = |problem| self.error(mutation.structure, problem);
                self.check_mutation(mutation).map_err(fail)?;
                let commutes = self.profile.capabilities.commutes(&self.schema[mutation.structure].shape, mutation);
                let earlier =
                    changed.insert((mutation.structure, self.key(mutation)), (std::ptr::from_ref(request), commutes));
                demand(
                    earlier.is_none_or(|(other, it_commutes)| commutes && it_commutes && !std::ptr::eq(other, request)),
                    "one round changes a row twice",
                )
                .map_err(fail)?;
            }
            self.check_commit(mutations, atomic).map_err(|problem| self.error(first.structure, problem))?;
        }
        Ok(())
    }

    fn structure(&self, id: StructureId) -> Result<&Structure, String> {
        self.schema.get(id).ok_or_else(|| "it is of another schema".to_owned())
    }

    fn check_read(&self, request: &Request, fetch: &Fetch) -> Checked {
        let Structure { shape, base, .. } = self.structure(fetch.structure)?;
        let (capabilities, access) = (&self.profile.capabilities, self.access(fetch.structure));
        let columns = &fetch.columns;
        let ascend = columns.is_sorted_by(|a, b| a < b) && columns.iter().all(|at| *at < shape.columns.len());
        demand(ascend, "the columns are not its own, in ascending order")?;
        demand(!access.lags || fetch.consistency == Consistency::Eventual, "a strong read uses an index that lags")?;
        if !matches!(request, Request::Count { .. }) {
            let sorted = (shape.partition_len..shape.key_len()).all(|at| columns.contains(&at));
            demand(sorted, "the columns leave out part of the sort key")?;
        }
        match request {
            Request::Get { keys, .. } => {
                demand(base.is_none(), "a get is asked of an index")?;
                demand(!keys.is_empty(), "a get has no key")?;
                demand(keys.iter().collect::<BTreeSet<_>>().len() == keys.len(), "a get repeats a key")?;
                keys.iter().try_for_each(|key| check_values(&shape.columns[..shape.key_len()], key))
            }
            Request::Range { slices, limit, .. } => {
                demand(base.is_some() || !shape.descending.is_empty(), "a range is asked where a get would do")?;
                demand(*limit != Some(0), "a range wants no rows")?;
                demand(shape.form != Form::Scored, "only its index lists a scored structure")?;
                let is_open = |slice: &Slice| {
                    self.open_element(fetch.structure) == Some(slice.partition.len() + slice.prefix.len())
                };
                demand(limit.is_none() || !slices.iter().any(is_open), "a range of elements is given a limit")?;
                demand(limit.is_none() || !access.unordered, "an unordered index is given a limit")?;
                self.check_slices(fetch.structure, slices)
            }
            Request::Count { slices, .. } => {
                demand(capabilities.counts, "the engine can't count")?;
                demand(columns.is_empty(), "a count names columns")?;
                demand(shape.expiry.is_empty(), "a count is asked where rows expire")?;
                demand(slices.iter().all(|slice| slice.start.is_none()), "a count has a start")?;
                self.check_slices(fetch.structure, slices)
            }
            _ => demand(capabilities.scans && base.is_none(), "the engine can't scan it"),
        }
    }

    fn check_joined(&self, join: &JoinRequest, joined: &Joined) -> Checked {
        let (Request::Get { fetch: root, .. } | Request::Range { fetch: root, .. }) = &join.root else {
            return Err("only a get or range has rows joined to it".to_owned());
        };
        let (Structure { shape, base, .. }, can) =
            (self.structure(joined.fetch.structure)?, self.profile.capabilities.joins);
        demand(joined.on.iter().all(|at| root.columns.contains(at)), "a join is on a column that is not read")?;
        let is_child = join.given(joined).is_some_and(|given| match can.children {
            Children::None => false,
            Children::SamePartition => {
                base.is_none()
                    && given.len() == shape.partition_len
                    && (joined.limit.is_none() || join.joined.len() == 1)
            }
            Children::Anywhere => true,
        });
        let is_parent = can.parents && base.is_none() && shape.key_len() == 1 && joined.on.len() == 1;
        demand(is_child || is_parent, "the engine makes no such join")
    }

    /// The last key column of an index of which a row of its base has several values.
    fn open_element(&self, id: StructureId) -> Option<usize> {
        let Structure { shape, base, .. } = &self.schema[id];
        base.and_then(|base| {
            shape.columns[..shape.key_len()].iter().rposition(|it| repeats(it, &self.schema[base].shape))
        })
    }

    fn check_slices(&self, id: StructureId, slices: &[Slice]) -> Checked {
        let (shape, repeating) = (&self.schema[id].shape, self.open_element(id));
        demand(!slices.is_empty(), "there is no slice")?;
        slices.iter().try_for_each(|slice| {
            check_slice(shape, slice)?;
            for (set, partition) in &slice.within {
                let other = &self.structure(*set)?.shape;
                let are_sets =
                    shape.form == Form::Set && other.form == Form::Set && other.descending == shape.descending;
                demand(self.profile.capabilities.intersections && are_sets, "the engine makes no such intersection")?;
                check_values(other.partition_key(), partition)?;
            }
            let whole =
                *slice == Slice { within: slice.within.clone(), ..Slice::new(slice.partition.clone(), Vec::new()) };
            demand(whole || !self.access(id).unordered, "an unordered index is asked for part of a partition")?;
            let is_bounded = self.access(id).bounds_elements && !whole && slice.start.is_none();
            let given =
                repeating.is_none_or(|at| at < shape.partition_len + slice.prefix.len() + usize::from(is_bounded));
            demand(given, "an index with several entries for a row is read without the value that picks one")
        })
    }

    fn check_mutation(&self, mutation: &Mutation) -> Checked {
        let Mutation { structure, row, edit, guard, compared, embedded, stamp } = mutation;
        let Structure { shape, base, .. } = self.structure(*structure)?;
        let capabilities = &self.profile.capabilities;
        demand(base.is_none(), "a mutation names an index")?;
        demand(row.len() == shape.columns.len(), "the row lacks a value for each column")?;
        check_values(&shape.columns[..shape.key_len()], &row[..shape.key_len()])?;
        let is_whole = mutation.compared.is_empty() && matches!(edit, Edit::Put { .. } | Edit::Delete);
        demand(
            is_whole || !matches!(shape.form, Form::Packed(_)),
            "a packed row is only put or deleted, with no comparison",
        )?;
        let accumulates = capabilities.accumulates(shape);
        demand((*edit == Edit::Accumulate) == accumulates, "accumulated totals, and only they, take `Accumulate`")?;
        let takes_stamp = match capabilities.stamps {
            Stamps::None => false,
            Stamps::Receipts => *guard == Guard::None,
            Stamps::Clock => *guard == Guard::None && !accumulates,
        };
        demand(stamp.is_none() || takes_stamp, "the engine takes no stamp on this mutation")?;
        let is_attribute = |at: &usize| (shape.key_len()..row.len()).contains(at);
        match edit {
            Edit::Put { .. } | Edit::Accumulate => check_values(&shape.columns, row)?,
            Edit::Delete => {}
            Edit::Update { set, add } => {
                let changed: BTreeSet<usize> = set.iter().chain(add).copied().collect();
                let is_check = capabilities.checks && *guard != Guard::None;
                demand(!changed.is_empty() || !embedded.is_empty() || is_check, "an update changes nothing")?;
                demand(changed.len() == set.len() + add.len(), "an update changes a column twice")?;
                let times = shape.expiry.iter().any(|expiry| changed.contains(&expiry.column));
                demand(changed.iter().all(is_attribute) && !times, "an update changes the key or the expiry")?;
                let context = self.context(*structure, set, add);
                changed.iter().chain(&context).try_for_each(|at| check_value(&shape.columns[*at], &row[*at]))?;
                for at in add {
                    let ty = &shape.columns[*at].ty;
                    let able = capabilities.increments && (*ty != Type::Float || capabilities.float_counters);
                    demand(able && ty.is_number() && !row[*at].is_null(), "the engine can't add that")?;
                    demand(!context.contains(at), "an update adds to an input of a composed key")?;
                }
            }
        }
        demand(compared.is_empty() || capabilities.comparisons, "the engine can't compare")?;
        check_compared(shape, mutation)?;
        self.check_embedded(shape, mutation)?;
        match guard {
            Guard::None => Ok(()),
            _ if accumulates => Err("an accumulation has a guard".to_owned()),
            Guard::Absent => demand(matches!(edit, Edit::Put { .. }), "only a put can ask that its row be absent"),
            Guard::Matches(values) => values.iter().try_for_each(|(at, value)| {
                demand(is_attribute(at), "a guard tests the key")?;
                if value.is_null() { Ok(()) } else { check_value(&shape.columns[*at], value) }
            }),
        }
    }

    fn check_embedded(&self, shape: &Shape, mutation: &Mutation) -> Checked {
        let mut seen = BTreeSet::new();
        for (at, inner) in &mutation.embedded {
            let embed = shape.columns.get(*at).and_then(Column::embed);
            let embed = embed.filter(|embed| self.profile.capabilities.edits(self.schema.model(), embed));
            let Embed { shape, .. } = embed.ok_or("the engine can't edit that column in place")?;
            let is_guarded = matches!(mutation.guard, Guard::Matches(_));
            let is_carried = matches!(&mutation.edit, Edit::Update { set, .. } if is_guarded && !set.contains(at));
            demand(is_carried && inner.embedded.is_empty(), "an edit in place takes a guarded update of its row")?;
            demand(inner.row.len() == shape.columns.len(), "an embedded row lacks a value for each column")?;
            demand(seen.insert((at, &inner.row[..shape.key_len()])), "an embedded row is changed twice")?;
            let kind = |mutation: &Mutation| std::mem::discriminant(&mutation.edit);
            let is_alike =
                mutation.embedded.iter().all(|(other_at, other)| other_at != at || kind(other) == kind(inner));
            demand(is_alike, "one embed gets changes of several kinds")?;
            match (&inner.edit, &inner.guard, shape.grouped) {
                (Edit::Put { .. }, Guard::Absent, false) | (Edit::Accumulate, Guard::None, true) => {
                    check_values(&shape.columns, &inner.row)?
                }
                (Edit::Update { set, add }, Guard::Matches(_), false) => {
                    let is_plain = |at: &usize| *at >= shape.key_len() && shape.columns[*at].embed().is_none();
                    demand(set.iter().chain(add).all(is_plain), "an edit in place changes a key or a further embed")?;
                    let is_exact = |at: &usize| matches!(inner.row[*at], Value::Int(_) | Value::Decimal(_));
                    demand(add.iter().all(is_exact), "an edit in place adds what is no integer or decimal")?;
                }
                (Edit::Delete, Guard::Matches(_), false) => {}
                _ => return Err("an embedded row has the wrong guard for its edit".to_owned()),
            }
            check_compared(shape, inner)?;
        }
        Ok(())
    }

    fn check_commit(&self, mutations: &[Mutation], atomic: bool) -> Checked {
        let [first, _, ..] = mutations else { return Ok(()) };
        let unguarded = mutations.iter().all(|mutation| mutation.guard == Guard::None);
        if !atomic {
            return demand(unguarded, "a batch that is not atomic has a guard");
        }
        demand(mutations.len() as f64 <= self.profile.limits.atomic_rows.get(), "an atomic commit has too many rows")?;
        let partition =
            |mutation: &Mutation| mutation.row[..self.schema[mutation.structure].shape.partition_len].to_vec();
        match self.profile.capabilities.transactions {
            Transactions::Anywhere => Ok(()),
            Transactions::SamePartition => {
                let together = mutations.iter().all(|mutation| partition(mutation) == partition(first));
                demand(together, "an atomic commit spans partitions")
            }
            Transactions::Unguarded => {
                let plain = unguarded && mutations.iter().all(|mutation| mutation.edit != Edit::Accumulate);
                demand(plain, "an atomic commit has a guard or an accumulation")
            }
        }
    }
}

fn check_compared(shape: &Shape, mutation: &Mutation) -> Checked {
    mutation.compared.iter().try_for_each(|Compared { column, value, .. }| {
        demand(matches!(mutation.guard, Guard::Matches(_)), "a comparison has no guard beside it")?;
        let column = shape.columns.get(*column).filter(|it| *column >= shape.key_len() && it.ty.is_exactly_ordered());
        demand(!value.is_null(), "a comparison has no value")?;
        check_value(column.ok_or("a guard can't order that column")?, value)
    })
}

fn check_slice(shape: &Shape, slice: &Slice) -> Checked {
    check_values(shape.partition_key(), &slice.partition)?;
    let (fixed, free) = shape.sort_key().split_at_checked(slice.prefix.len()).ok_or("the prefix is too long")?;
    check_values(fixed, &slice.prefix)?;
    let (low, high) = (bound_value(&slice.low), bound_value(&slice.high));
    for value in low.into_iter().chain(high) {
        check_value(free.first().ok_or("a bound has no column")?, value)?;
    }
    demand(slice.low != Bound::Included(Value::Null) && high != Some(&Value::Null), "a bound is absent")?;
    demand(low.zip(high).is_none_or(|(low, high)| low <= high), "the bounds are the wrong way round")?;
    let Some(start) = &slice.start else { return Ok(()) };
    check_values(free.get(..start.values.len()).ok_or("the start is too long")?, &start.values)?;
    let within = start.values.first().is_some_and(|value| (slice.low.as_ref(), slice.high.as_ref()).contains(value));
    demand(within, "the start is outside the bounds")
}

fn bound_value(bound: &Bound<Value>) -> Option<&Value> {
    match bound {
        Bound::Included(value) | Bound::Excluded(value) => Some(value),
        Bound::Unbounded => None,
    }
}

fn check_values(columns: &[Column], values: &[Value]) -> Checked {
    if columns.len() != values.len() {
        return Err(format!("{} values are given for {} columns", values.len(), columns.len()));
    }
    columns.iter().zip(values).try_for_each(|(column, value)| check_value(column, value))
}

fn check_value(column: &Column, value: &Value) -> Checked {
    let fits = match (column.embed(), value) {
        (Some(embed), Value::List(rows)) => {
            return check_embed(embed, rows).map_err(|problem| format!("in `{}`: {problem}", column.name));
        }
        (Some(_), _) => false,
        (None, Value::Null) => column.nullable,
        (None, Value::Decimal(number)) => column.ty == Type::Decimal { scale: number.scale() },
        (None, Value::Text(_)) => matches!(column.ty, Type::String | Type::Enum | Type::Json),
        (None, _) => value.fit(&column.ty).is_ok_and(|fitted| fitted == *value),
    };
    if fits { Ok(()) } else { Err(format!("`{}`, of type {}, can't hold {value:?}", column.name, column.ty)) }
}

fn check_embed(embed: &Embed, rows: &[Value]) -> Checked {
    rows.iter().try_for_each(|row| check_values(&embed.shape.columns, row.elements()))?;
    demand(embed.limit.is_none_or(|limit| rows.len() <= limit), "a subset is over its limit")?;
    let ordered = rows.is_sorted_by(|a, b| embed.shape.compare_sort_keys(a.elements(), b.elements()).is_lt());
    demand(ordered, "the rows are not in the order of their keys")
}
