//! Reading a lookup's rows: from each of its partitions, buckets and shards, merged in order where that counts.

use std::collections::{BTreeSet, VecDeque};
use std::ops::{Bound, RangeBounds};

use super::interval::{as_column, interval};
use super::read::{Scope, compare};
use super::scheduler::{Session, Task, all, both};
use super::{ExecutionError, Result};
use crate::model::Condition;
use crate::model::value::{Timestamp, Value};
use crate::plan::{Cell, KeyValue, Lookup, Method, Stream};
use crate::storage::request::{Fetch, Joined, Reply, Request, Slice, Start};
use crate::storage::structure::{CLOCK_SKEW, Column, Form, Row, Shape, Source, StructureId, shard_of};

/// The most partition reads of one lookup. It stops a range of centuries from asking for every hour in it.
pub const MOST_PARTITION_READS: usize = 100_000;

/// Which of a lookup's time buckets are meant.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Buckets {
    All,
    /// Those that are known without reading their list.
    Implied,
}

struct PartitionRead {
    slice: Slice,
    rows: VecDeque<Row>,
    is_spent: bool,
}

/// The rows of a lookup, a batch at a time.
pub(super) struct Reader<'a> {
    lookup: &'a Lookup,
    shape: &'a Shape,
    order: &'a [(Cell, bool)],
    reverse: bool,
    open: Vec<PartitionRead>,
    /// The partition reads of each bucket that is still to come, in order.
    waiting: VecDeque<Vec<Slice>>,
    /// How many buckets to open next. It doubles, so that a sparse past takes few rounds.
    stride: usize,
    /// The first batch, if it has been read already.
    ready: Vec<Row>,
}

fn unexpected(reply: &Reply) -> ExecutionError {
    ExecutionError::BadReply(format!("{reply:?} answers another kind of request"))
}

impl<'e> Session<'e> {
    pub(super) fn shape(&self, fetch: &Fetch) -> &'e Shape {
        &self.executor.schema[fetch.structure].shape
    }

    /// The stored rows of `keys`, expired ones too.
    pub(super) async fn get(&self, fetch: Fetch, keys: Vec<Vec<Value>>) -> Result<Vec<Option<Row>>> {
        self.get_with(fetch, keys, &[]).await
    }

    async fn get_with(&self, fetch: Fetch, keys: Vec<Vec<Value>>, joined: &[Joined]) -> Result<Vec<Option<Row>>> {
        let width = self.shape(&fetch).columns.len();
        let asked = keys.len();
        match self.ask_with(Request::Get { fetch, keys }, joined).await {
            Reply::Found(rows) if rows.len() == asked && rows.iter().flatten().all(|row| row.len() == width) => {
                Ok(rows)
            }
            other => Err(unexpected(&other)),
        }
    }

    /// Every row of a lookup, in no order.
    pub(super) async fn all_rows(&self, lookup: &Lookup, scope: &Scope<'_>) -> Result<Vec<Row>> {
        let fetch = lookup.fetch.clone();
        if lookup.method == Method::Scan {
            return match self.ask(Request::Scan(fetch)).await {
                Reply::Rows(rows) => Ok(rows),
                other => Err(unexpected(&other)),
            };
        }
        let slices = self.slices(lookup, scope).await?;
        match lookup.method {
            _ if slices.is_empty() => Ok(Vec::new()),
            Method::Get => {
                let keys = slices.into_iter().map(|slice| [slice.partition, slice.prefix].concat()).collect();
                Ok(self.get_with(fetch, keys, &lookup.joined).await?.into_iter().flatten().collect())
            }
            Method::Count => match (slices.len(), self.ask(Request::Count { fetch, slices }).await) {
                (asked, Reply::Counts(counts)) if counts.len() == asked => {
                    Ok(counts.into_iter().map(|count| vec![Value::Int(count as i64)]).collect())
                }
                (_, other) => Err(unexpected(&other)),
            },
            _ => self.read_out((&fetch, &lookup.joined), slices).await,
        }
    }

    async fn read_out(&self, fetch: (&Fetch, &[Joined]), slices: Vec<Slice>) -> Result<Vec<Row>> {
        let mut partition_reads: Vec<PartitionRead> = slices.into_iter().map(PartitionRead::new).collect();
        while partition_reads.iter().any(|partition_read| !partition_read.is_spent) {
            self.fill(
                fetch,
                partition_reads.iter_mut().filter(|partition_read| !partition_read.is_spent).collect(),
                false,
                None,
            )
            .await?;
        }
        Ok(partition_reads.into_iter().flat_map(|partition_read| partition_read.rows).collect())
    }

    async fn fill(
        &self,
        (fetch, joined): (&Fetch, &[Joined]),
        partition_reads: Vec<&mut PartitionRead>,
        reverse: bool,
        limit: Option<usize>,
    ) -> Result<()> {
        let (shape, slices) =
            (self.shape(fetch), partition_reads.iter().map(|partition_read| partition_read.slice.clone()).collect());
        let runs = match self.ask_with(Request::Range { fetch: fetch.clone(), slices, reverse, limit }, joined).await {
            Reply::Runs(runs)
                if runs.len() == partition_reads.len()
                    && runs.iter().flat_map(|run| &run.rows).all(|row| row.len() == shape.columns.len()) =>
            {
                runs
            }
            other => return Err(unexpected(&other)),
        };
        for (partition_read, run) in partition_reads.into_iter().zip(runs) {
            let free = shape.partition_len + partition_read.slice.prefix.len()..shape.key_len();
            let last = run.rows.last().filter(|_| run.more && !free.is_empty());
            partition_read.slice.start = last.map(|row| Start { values: row[free].to_vec(), inclusive: false });
            partition_read.is_spent = last.is_none();
            partition_read.rows.extend(run.rows);
        }
        Ok(())
    }

    /// One slice for each partition read of a lookup.
    pub(super) async fn slices(&self, lookup: &Lookup, scope: &Scope<'_>) -> Result<Vec<Slice>> {
        self.slices_in(lookup, scope, Buckets::All).await
    }

    async fn slices_in(&self, lookup: &Lookup, scope: &Scope<'_>, buckets: Buckets) -> Result<Vec<Slice>> {
        let shape = self.shape(&lookup.fetch);
        let keys: BTreeSet<Vec<Value>> = match &lookup.driver {
            Some((plan, numbers)) => {
                let rows: BTreeSet<Row> = self.query(plan, scope.with(Vec::new()), None).await?.into_iter().collect();
                let scopes = Vec::from_iter(rows.into_iter().map(|row| scope.and(numbers.iter().copied().zip(row))));
                let keys =
                    scopes.iter().map(|scope| Box::pin(self.keys(lookup, scope, buckets)) as Task<'_, _>).collect();
                all(keys).await?.into_iter().flatten().collect()
            }
            None => self.keys(lookup, scope, buckets).await?.into_iter().collect(),
        };
        let (low, high) = match shape.columns[..shape.key_len()].get(lookup.key.len()) {
            Some(column) => match interval(column, &lookup.range, |operand| scope.value(operand)) {
                Some(interval) => interval,
                None => return Ok(Vec::new()),
            },
            None => (Bound::Unbounded, Bound::Unbounded),
        };
        let Some(within) = self.sets(lookup, scope) else { return Ok(Vec::new()) };
        let slices = keys.into_iter().map(|mut partition| {
            let prefix = partition.split_off(shape.partition_len);
            Slice { low: low.clone(), high: high.clone(), within: within.clone(), ..Slice::new(partition, prefix) }
        });
        Ok(slices.filter(|slice| !slice.is_empty()).collect())
    }

    /// The other sets of an intersection; `None` if an absent value names one, which is then empty.
    fn sets(&self, lookup: &Lookup, scope: &Scope<'_>) -> Option<Vec<(StructureId, Vec<Value>)>> {
        let part = |(value, column): (&KeyValue, &Column)| {
            let KeyValue::One(operand) = value else { return None };
            let value = scope.value(operand);
            Some(if let Source::Term(term) = &column.source { term.apply(value) } else { value.clone() })
                .filter(|it| !it.is_null())
        };
        let set = |(id, key): &(StructureId, Vec<KeyValue>)| {
            Some((*id, key.iter().zip(&self.executor.schema[*id].shape.columns).map(part).collect::<Option<_>>()?))
        };
        lookup.within.iter().map(set).collect()
    }

    /// Each combination of the values that a lookup gives its key columns.
    async fn keys(&self, lookup: &Lookup, scope: &Scope<'_>, buckets: Buckets) -> Result<Vec<Vec<Value>>> {
        let shape = self.shape(&lookup.fetch);
        let mut choices: Vec<Vec<Value>> = Vec::new();
        for (at, (value, column)) in lookup.key.iter().zip(&shape.columns).enumerate() {
            let stored = |value: &Value| {
                let stored = if let Source::Term(term) = &column.source { term.apply(value) } else { value.clone() };
                (!stored.is_null() && (stored == *value || !lookup.periods.contains(&at))).then_some(stored)
            };
            choices.push(match (value, &column.source) {
                (KeyValue::One(operand), _) => stored(scope.value(operand)).into_iter().collect(),
                (KeyValue::Each(operand), _) => scope.value(operand).elements().iter().filter_map(stored).collect(),
                (KeyValue::AllShards, Source::Shard { count, .. }) => (0..i64::from(*count)).map(Value::Int).collect(),
                (KeyValue::AnyShard, Source::Shard { count, .. }) => vec![self.any_shard(*count)],
                (KeyValue::Shard(of), Source::Shard { count, .. }) => {
                    vec![shard_of(&of.iter().map(|operand| scope.value(operand).clone()).collect::<Vec<_>>(), *count)]
                }
                _ => vec![Value::Null],
            });
        }
        let bucketed = lookup.key.iter().enumerate().find_map(|(at, value)| match value {
            KeyValue::Buckets { range, directory } => Some((at, range, directory)),
            _ => None,
        });
        if let Some((at, range, directory)) = bucketed {
            let rest = (0..shape.partition_len)
                .filter(|other| *other != at && !matches!(shape.columns[*other].source, Source::Shard { .. }));
            let rest: Vec<Vec<Value>> = rest.map(|other| choices[other].clone()).collect();
            choices[at] = match directory {
                Some(directory) => {
                    let partitions = if buckets == Buckets::All { combinations(&rest)? } else { Vec::new() };
                    self.listed_buckets(directory, partitions, range, scope).await?
                }
                None => periods(&shape.columns[at], range, scope, self.oldest_live(shape, at)),
            };
        }
        combinations(&choices)
    }

    async fn listed_buckets(
        &self,
        directory: &Fetch,
        partitions: Vec<Vec<Value>>,
        range: &[Condition],
        scope: &Scope<'_>,
    ) -> Result<Vec<Value>> {
        let shape = self.shape(directory);
        let Some((low, high)) = interval(&shape.columns[shape.partition_len], range, |operand| scope.value(operand))
        else {
            return Ok(Vec::new());
        };
        let slices = partitions.into_iter().map(|partition| Slice {
            low: low.clone(),
            high: high.clone(),
            ..Slice::new(partition, Vec::new())
        });
        let rows = self.read_out((directory, &[]), slices.filter(|slice| !slice.is_empty()).collect()).await?;
        let live = rows.into_iter().filter(|row| self.is_live(shape, row));
        let implied = self.implied_buckets(shape).filter(|start| (low.as_ref(), high.as_ref()).contains(start));
        let listed = live.map(|mut row| row.swap_remove(shape.partition_len));
        Ok(Vec::from_iter(BTreeSet::from_iter(listed.chain(implied))))
    }

    /// The buckets that a list leaves out, as they had begun when their rows were written.
    fn implied_buckets(&self, list: &Shape) -> impl Iterator<Item = Value> {
        let expiry = list.expiry.first().filter(|_| list.form == Form::Ahead);
        let (unit, last) = (expiry.and_then(|it| it.after_period), self.now.plus_millis(CLOCK_SKEW.millis()));
        let first = expiry.zip(unit).map(|(expiry, unit)| unit.floor(self.now.plus_millis(-expiry.keep.millis())));
        let starts = std::iter::successors(first, move |start| unit.map(|unit| unit.next(*start)));
        starts.take_while(move |start| *start <= last).map(|start| as_column(&list.columns[list.partition_len], start))
    }

    /// A time before which every row of a bucket column has expired.
    fn oldest_live(&self, shape: &Shape, bucket: usize) -> Timestamp {
        let Source::Term(term) = &shape.columns[bucket].source else { return Timestamp::MIN };
        let own = shape.expiry.iter().filter(|expiry| shape.columns[expiry.column].path() == Some(&term.path));
        own.map(|expiry| self.now.plus_millis(-expiry.keep.millis())).fold(Timestamp::MIN, Timestamp::max)
    }

    pub(super) fn is_live(&self, shape: &Shape, row: &[Value]) -> bool {
        shape.is_live(row, self.now)
    }

    /// A reader of a lookup's rows in `order`, from `cursor` on or a little before it. It is first asked for `wanted`.
    pub(super) async fn reader<'a>(
        &'a self,
        lookup: &'a Lookup,
        order: &'a [(Cell, bool)],
        stream: Stream,
        scope: &Scope<'_>,
        cursor: Option<&[Value]>,
        wanted: Option<usize>,
    ) -> Result<Reader<'a>> {
        let open = |slices| self.reader_of(slices, lookup, order, stream, cursor);
        let is_ahead = |value: &KeyValue| matches!(value, KeyValue::Buckets { directory: Some(list), .. } if self.shape(list).form == Form::Ahead);
        if lookup.driver.is_some() || !lookup.key.iter().any(is_ahead) {
            return open(self.slices(lookup, scope).await?);
        }
        // Such a list seldom has a row, so it is read beside the first rows and not before them.
        let implied = self.slices_in(lookup, scope, Buckets::Implied).await?;
        let mut reader = open(implied.clone())?;
        let (ready, slices) = both(Box::pin(reader.next(self, wanted)), Box::pin(self.slices(lookup, scope))).await?;
        if slices == implied { Ok(Reader { ready, ..reader }) } else { open(slices) }
    }

    fn reader_of<'a>(
        &'a self,
        mut slices: Vec<Slice>,
        lookup: &'a Lookup,
        order: &'a [(Cell, bool)],
        stream: Stream,
        cursor: Option<&[Value]>,
    ) -> Result<Reader<'a>> {
        let shape = self.shape(&lookup.fetch);
        let position = cursor.map(|cursor| &cursor[..stream.sort_parts]).filter(|position| !position.is_empty());
        if let Some(position) = position {
            let fits = |(value, column): (&Value, &Column)| {
                value.fit(&column.ty).is_ok_and(|fit| fit == *value) && (column.nullable || !value.is_null())
            };
            if !position.iter().zip(&shape.columns[lookup.key.len()..]).all(fits) {
                return Err(ExecutionError::bad_call("cursor", "it belongs to another read"));
            }
            for slice in &mut slices {
                if slice.admits(shape, &[&slice.prefix[..], position].concat(), stream.reverse) {
                    slice.start = Some(Start { values: position.to_vec(), inclusive: order.len() > stream.sort_parts });
                }
            }
        }
        let mut waiting = VecDeque::new();
        match lookup
            .key
            .iter()
            .position(|value| matches!(value, KeyValue::Buckets { .. }))
            .filter(|_| lookup.walks_buckets)
        {
            Some(at) => {
                let descends = order.first().is_some_and(|(_, descending)| *descending);
                let compare = |a: &Value, b: &Value| if descends { b.cmp(a) } else { a.cmp(b) };
                if let Some(time) = position.and_then(|position| position[0].as_time()) {
                    let reached = as_column(&shape.columns[at], time);
                    slices.retain(|slice| compare(&slice.partition[at], &reached).is_ge());
                }
                slices.sort_by(|a, b| compare(&a.partition[at], &b.partition[at]));
                waiting.extend(slices.chunk_by(|a, b| a.partition[at] == b.partition[at]).map(<[Slice]>::to_vec));
            }
            None => waiting.push_back(slices),
        }
        Ok(Reader {
            lookup,
            shape,
            order,
            reverse: stream.reverse,
            open: Vec::new(),
            waiting,
            stride: 1,
            ready: Vec::new(),
        })
    }
}

impl PartitionRead {
    fn new(slice: Slice) -> Self {
        Self { slice, rows: VecDeque::new(), is_spent: false }
    }
}

impl Reader<'_> {
    /// The next rows, no more than `wanted`; none at the end.
    pub(super) async fn next(&mut self, session: &Session<'_>, wanted: Option<usize>) -> Result<Vec<Row>> {
        let mut batch = std::mem::take(&mut self.ready);
        while batch.is_empty() {
            self.open.retain(|partition_read| !(partition_read.is_spent && partition_read.rows.is_empty()));
            if self.open.is_empty() {
                if self.waiting.is_empty() {
                    break;
                }
                let buckets = self.stride.min(self.waiting.len());
                self.open = self.waiting.drain(..buckets).flatten().map(PartitionRead::new).collect();
                self.stride *= 2;
            }
            let empty: Vec<&mut PartitionRead> =
                self.open.iter_mut().filter(|partition_read| partition_read.rows.is_empty()).collect();
            if !empty.is_empty() {
                session.fill((&self.lookup.fetch, &self.lookup.joined), empty, self.reverse, wanted).await?;
            }
            if let [only] = &mut self.open[..] {
                batch.extend(only.rows.drain(..wanted.unwrap_or(usize::MAX).min(only.rows.len())));
            }
            // A row is next only while every partition read that has more shows its own next row.
            while wanted.is_none_or(|wanted| batch.len() < wanted)
                && self.open.iter().all(|partition_read| partition_read.is_spent || !partition_read.rows.is_empty())
            {
                let heads = self.open.iter_mut().filter(|partition_read| !partition_read.rows.is_empty());
                let Some(first) = heads.min_by(|a, b| compare(self.order, &a.rows[0], &b.rows[0])) else { break };
                batch.extend(first.rows.pop_front());
            }
        }
        Ok(batch)
    }

    pub(super) fn shape(&self) -> &Shape {
        self.shape
    }
}

fn too_many() -> ExecutionError {
    ExecutionError::TooLarge(format!(
        "the call would read more than {MOST_PARTITION_READS} partitions; narrow its range or its list"
    ))
}

fn combinations(choices: &[Vec<Value>]) -> Result<Vec<Vec<Value>>> {
    if choices.iter().map(|values| values.len() as f64).product::<f64>() > MOST_PARTITION_READS as f64 {
        return Err(too_many());
    }
    if choices.iter().all(|values| values.len() == 1) {
        return Ok(vec![choices.concat()]);
    }
    Ok(choices.iter().fold(vec![Vec::new()], |keys, values| {
        keys.iter()
            .flat_map(|key| values.iter().map(|value| [&key[..], std::slice::from_ref(value)].concat()))
            .collect()
    }))
}

/// The periods of a bucket column that a closed range overlaps, from that of `oldest` on.
fn periods(column: &Column, range: &[Condition], scope: &Scope<'_>, oldest: Timestamp) -> Vec<Value> {
    let (Some((Bound::Included(first), Bound::Included(last))), Source::Term(term)) =
        (interval(column, range, |operand| scope.value(operand)), &column.source)
    else {
        return Vec::new();
    };
    let first = first.max(as_column(column, oldest)).as_time();
    let times = std::iter::successors(first, |time| term.truncate.map(|unit| unit.next(*time)));
    let starts = times.take_while(|time| *time <= Timestamp::MAX).map(|time| as_column(column, time));
    starts.take_while(|start| *start <= last).take(MOST_PARTITION_READS + 1).collect()
}
