//! Matching a query's conditions to a structure's key.

use std::sync::Arc;

use crate::estimate::Statistics;
use crate::execute::MOST_PARTITION_READS;
use crate::model::value::TimeUnit;
use crate::model::{Comparison, Condition, Operand, Term, Test};
use crate::plan::{KeyValue, Method};
use crate::planner::catalog::view::{ColumnSource, EntityView};
use crate::planner::{Catalog, CatalogEntry, CatalogKey, PlanRequest, Planner};
use crate::storage::structure::{Form, Shape, Source};

/// What a key does for a query.
#[derive(Clone, Debug)]
pub(super) struct KeyMatch {
    pub(super) method: Method,
    /// The partition key, then a prefix of the sort key.
    pub(super) values: Vec<KeyValue>,
    /// The values that are compared with a period, and so must be the start of one.
    pub(super) periods: Vec<usize>,
    pub(super) range: Vec<Condition>,
    /// For each of the query's conditions, whether every row that is read meets it.
    pub(super) settled: Vec<bool>,
    /// The partition reads that lists make.
    pub(super) listed: f64,
    /// Whether several of them can find the same record.
    pub(super) repeats: bool,
    pub(super) shards: f64,
    /// The bucket column that takes a run of periods, with its unit.
    pub(super) bucket: Option<(usize, TimeUnit)>,
    pub(super) directory: Option<Arc<CatalogEntry>>,
    /// The other sets that a row has to be in, each with its partition key.
    pub(super) within: Vec<(Arc<CatalogEntry>, Vec<KeyValue>)>,
}

impl KeyMatch {
    /// Nothing is looked up: all rows are read.
    pub(super) fn scan(conditions: usize) -> Self {
        let (values, range, settled) = (Vec::new(), Vec::new(), vec![false; conditions]);
        Self {
            method: Method::Scan,
            values,
            periods: Vec::new(),
            range,
            settled,
            listed: 1.0,
            repeats: false,
            shards: 1.0,
            bucket: None,
            directory: None,
            within: Vec::new(),
        }
    }
}

/// Whether a value truncated to `stored` still tells its period of `asked`.
pub(super) fn tells(stored: Option<TimeUnit>, asked: Option<TimeUnit>) -> bool {
    stored.is_none_or(|stored| asked.is_some_and(|asked| stored.nests_in(asked)))
}

/// `None` if the conditions leave part of the partition key open.
pub(super) fn match_key(
    planner: &Planner<'_>,
    catalog: &Catalog,
    request: &PlanRequest,
    entry: &CatalogEntry,
    view: &EntityView,
) -> Option<KeyMatch> {
    let shape = &entry.structure.shape;
    let of = |columns| match_columns(planner, catalog, request, entry, view, columns);
    if shape.form == Form::Set {
        return of(shape.key_len()).filter(|key| key.method == Method::Get).or_else(|| of(shape.partition_len));
    }
    of(if entry.is_unordered() { shape.partition_len } else { shape.key_len() })
}

/// Gives values to no more than the first `usable` columns.
fn match_columns(
    planner: &Planner<'_>,
    catalog: &Catalog,
    request: &PlanRequest,
    entry: &CatalogEntry,
    view: &EntityView,
    usable: usize,
) -> Option<KeyMatch> {
    let (shape, conditions) = (&entry.structure.shape, &request.query.conditions);
    let is_counter = entry.structure.counter;
    let sums = entry.structure.counted().any(|field| request.query.select.contains(&crate::model::Path::own(field)));
    if request.counter.map_or(is_counter && !sums, |counter| counter != entry.id) {
        return None;
    }
    // Columns take values from left to right. The first that gets none can take a range, and ends the match.

    let mut found = KeyMatch { method: Method::Range, ..KeyMatch::scan(conditions.len()) };
    for (at, column) in view.columns[..usable].iter().enumerate() {
        let in_partition = at < shape.partition_len;
        let value = match &column.holds {
            ColumnSource::Shard { .. } if is_counter && !sums => KeyValue::AnyShard,
            ColumnSource::Shard { count, of } => {
                let operand = |path: crate::model::Path| {
                    conditions.iter().find_map(|c| match &c.test {
                        Test::Compare(Comparison::Equal, operand)
                            if c.term.truncate.is_none() && c.term.path == path =>
                        {
                            Some(operand.clone())
                        }
                        _ => None,
                    })
                };
                let identity: Option<Vec<_>> =
                    of.iter().cloned().map(operand).collect::<Option<_>>().filter(|_| !is_counter);
                found.shards = if identity.is_some() { 1.0 } else { f64::from(*count) };
                identity.map_or(KeyValue::AllShards, KeyValue::Shard)
            }
            ColumnSource::Element(path) => {
                let (index, operand) = conditions.iter().enumerate().find_map(|(index, c)| match &c.test {
                    Test::Contains(operand) | Test::ContainsAny(operand) if c.term.path == *path => {
                        Some((index, operand))
                    }
                    _ => None,
                })?;
                found.settled[index] = true;
                if matches!(conditions[index].test, Test::Contains(_)) {
                    KeyValue::One(operand.clone())
                } else {
                    found.listed *= planner.statistics.list_size(&conditions[index].term, operand, &request.hints);
                    found.repeats = true;
                    KeyValue::Each(operand.clone())
                }
            }
            ColumnSource::Term(term) => {
                match equality(planner.statistics, request, term, column.nullable, &mut found) {
                    Some(value) => value,
                    None if in_partition => {
                        planner.record_dependency(term.truncate.map(|_| CatalogKey::Directories(shape.entity)));
                        buckets(planner, catalog, request, entry, at, term, &mut found)?
                    }
                    None => {
                        let bounding = conditions
                            .iter()
                            .enumerate()
                            .filter(|(_, c)| bounds(c, term) && tells(term.truncate, c.term.truncate));
                        for (index, condition) in bounding {
                            found.settled[index] = true;
                            found.range.push(condition.clone());
                        }
                        break;
                    }
                }
            }
            ColumnSource::Total(_) => break,
            _ => return None,
        };
        found.values.push(value);
    }
    // With an element left open, a record would come once for each of its elements, and not at all with none.
    let element_is_open =
        view.columns[found.values.len()..].iter().any(|c| matches!(c.holds, ColumnSource::Element(_)));
    let is_bounded =
        entry.index.is_some_and(|index| index.bounds_elements) && found.range.iter().any(Condition::is_range);
    if element_is_open || found.values.len() + usize::from(is_bounded) < entry.must_bind {
        return None;
    }
    if found.values.len() == shape.key_len() && entry.index.is_none() {
        found.method = Method::Get;
    }
    (found.method == Method::Get || !(is_counter || shape.form == Form::Scored)).then_some(found)
}

fn bounds(condition: &Condition, term: &Term) -> bool {
    let one_period = condition.term.truncate.is_some() && matches!(condition.test, Test::Compare(Comparison::Equal, _));
    condition.term.path == term.path && (condition.is_range() || one_period || condition.test == Test::IsNotNull)
}

/// The value that the conditions give a key column: one value before a list, and a join's before the caller's.
fn equality(
    statistics: &Statistics<'_>,
    request: &PlanRequest,
    term: &Term,
    nullable: bool,
    found: &mut KeyMatch,
) -> Option<KeyValue> {
    let options = request.query.conditions.iter().enumerate().filter_map(|(index, condition)| {
        if condition.term.path != term.path {
            return None;
        }
        let (exact, derived) = (condition.term == *term, tells(condition.term.truncate, term.truncate));
        let (rank, value) = match &condition.test {
            Test::Compare(Comparison::Equal, operand) if derived => (0, KeyValue::One(operand.clone())),
            // A stored reference outlives a record that expires, so only other absences can be looked up.
            Test::IsNull if nullable && !statistics.model.can_perish(&term.path) => (0, KeyValue::Absent),
            Test::In(operand) if derived => (1, KeyValue::Each(operand.clone())),
            _ => return None,
        };
        let is_outer = matches!(value, KeyValue::One(Operand::Outer(_)));
        Some(((rank, !is_outer, !exact), index, value))
    });
    let ((.., inexact), index, value) = options.min_by_key(|(rank, ..)| *rank)?;
    found.settled[index] = !inexact || value == KeyValue::Absent;
    found.periods.extend((!inexact && term.truncate.is_some()).then_some(found.values.len()));
    if let KeyValue::Each(operand) = &value {
        found.listed *= statistics.list_size(term, operand, &request.hints);
    }
    Some(value)
}

/// The periods to read of a partition key's time bucket, which no condition gives one value.
fn buckets(
    planner: &Planner<'_>,
    catalog: &Catalog,
    request: &PlanRequest,
    entry: &CatalogEntry,
    at: usize,
    term: &Term,
    found: &mut KeyMatch,
) -> Option<KeyValue> {
    let unit = term.truncate.filter(|_| found.bucket.is_none())?;
    let range: Vec<Condition> = request.query.conditions.iter().filter(|c| bounds(c, term)).cloned().collect();
    let closes = |sides: [Comparison; 2]| {
        range.iter().any(|c| match c.test {
            Test::Compare(comparison, _) => comparison == Comparison::Equal || sides.contains(&comparison),
            _ => matches!(c.test, Test::Between(..)),
        })
    };
    found.bucket = Some((at, unit));
    // Guessing where time ends would lose rows that are dated ahead, or far back.
    let is_open =
        !(closes([Comparison::Less, Comparison::AtMost]) && closes([Comparison::Greater, Comparison::AtLeast]));
    let periods = || planner.statistics.window(term, &request.hints) / unit.seconds();
    if is_open || (range.iter().any(Condition::is_range) && periods() > MOST_PARTITION_READS as f64) {
        let shape = &entry.structure.shape;
        let mut directories = catalog.under(CatalogKey::Directories(shape.entity));
        let listing = directories.find(|other| lists_buckets(&other.structure.shape, shape, at));
        found.directory = listing.filter(|_| !shape.columns[at].nullable || !range.is_empty()).cloned();
        (found.directory.is_some() || !is_open).then_some(())?;
    }
    let directory = found.directory.as_ref().map(|directory| crate::storage::request::Fetch {
        structure: directory.id,
        columns: (0..directory.structure.shape.key_len()).collect(),
        consistency: request.consistency(),
    });
    Some(KeyValue::Buckets { range, directory })
}

/// Whether `directory` is keyed by the rest of the partition key of `shape`, shards aside, and then by its bucket.
fn lists_buckets(directory: &Shape, shape: &Shape, bucket: usize) -> bool {
    let rest = shape
        .partition_key()
        .iter()
        .enumerate()
        .filter(|(at, column)| *at != bucket && !matches!(column.source, Source::Shard { .. }));
    let wanted = rest.map(|(_, column)| &column.source).chain([&shape.columns[bucket].source]);
    (directory.entity, &directory.expands, &directory.filter) == (shape.entity, &shape.expands, &shape.filter)
        && directory.descending.len() == 1
        && directory.columns.iter().map(|column| &column.source).eq(wanted)
}
