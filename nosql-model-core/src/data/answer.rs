//! The right answer to a read, and whether another answer is as good.

use crate::execute::call::Record;
use crate::model::value::{Timestamp, Value};
use crate::model::{Function, Model, Query, SortBy};

/// How far apart two sums or means of the same numbers may be, as a share of the larger.
const TOLERANCE: f64 = 1e-9;

/// All the rows that meet a query, in one of its orders, before its limit.
#[derive(Debug)]
pub struct Answer<'a> {
    query: &'a Query,
    rows: Vec<Expected<'a>>,
    /// For `group_by` terms that are periods of a retention field, the one period that has partly expired.
    expiring: Vec<(String, Value)>,
    /// Another answer that is right too.
    other: Option<Box<Answer<'a>>>,
}

/// One row of an [`Answer`].
#[derive(Debug)]
pub struct Expected<'a> {
    pub(crate) sort: Vec<Value>,
    values: Record,
    includes: Vec<(String, Answer<'a>)>,
}

impl<'a> Expected<'a> {
    /// A row with a value for each item of the query's order, its named values, and an answer for each include.
    pub fn new(sort: Vec<Value>, values: Record, includes: Vec<(String, Answer<'a>)>) -> Self {
        Self { sort, values, includes }
    }
}

impl<'a> Answer<'a> {
    /// The answer at `now`, from rows that are already in order.
    pub fn new(model: &Model, query: &'a Query, rows: Vec<Expected<'a>>, now: Timestamp) -> Self {
        let expiring = query.group_by.iter().filter_map(|term| {
            let field = &model[term.path.field];
            let retention = model[field.entity].retention.filter(|retention| retention.field == term.path.field)?;
            let start = term
                .truncate?
                .floor(now.plus_millis(-retention.keep.millis() - model.outlasts(query).unwrap_or_default().millis()));
            Some((model.spell_term(term), crate::data::values::time(&field.ty, start)))
        });
        Self { query, rows, expiring: expiring.collect(), other: None }
    }

    /// This answer, or the one that an approximate read may give by counting records that have expired.
    #[must_use]
    pub fn or(self, other: Option<Self>) -> Self {
        Self { other: other.map(Box::new), ..self }
    }

    /// Whether no row meets the query.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// How many rows meet the query.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The rows in one right order, with each include's whole, for a mismatch to show.
    pub fn records(&self) -> Vec<Record> {
        let record = |row: &Expected<'_>| {
            let nested = |answer: &Answer<'_>| Value::List(answer.records().into_iter().map(Value::Map).collect());
            row.values
                .clone()
                .into_iter()
                .chain(row.includes.iter().map(|(name, answer)| (name.clone(), nested(answer))))
                .collect()
        };
        self.rows.iter().map(record).collect()
    }

    /// Whether `found` is the first `limit` rows in some right order. If not, where it goes wrong.
    pub fn judge(&self, found: &[&Record], limit: Option<usize>) -> Result<(), String> {
        if self.other.as_ref().is_some_and(|other| other.judge(found, limit).is_ok()) {
            return Ok(());
        }
        let limit = limit.unwrap_or(usize::MAX);
        let all: Vec<&Expected<'_>> = self.rows.iter().collect();
        let verdict = self.compare(&all, found, limit);
        if verdict.is_ok() || self.expiring.is_empty() || found.len() > limit {
            return verdict;
        }
        // A total may go on counting expired records until its whole period has expired.
        let is_settled = |record: &Record| self.expiring.iter().all(|(name, period)| record.get(name) != Some(period));
        let (settled, unsettled): (Vec<_>, Vec<_>) = all.into_iter().partition(|row| is_settled(&row.values));
        let (kept, loose): (Vec<&Record>, Vec<&Record>) = found.iter().partition(|record| is_settled(record));
        let covered = |row: &&Expected<'_>| loose.iter().any(|record| self.counts_at_least(record, &row.values));
        if found.len() < limit && !unsettled.iter().all(covered) {
            return verdict;
        }
        self.compare(&settled, &kept, limit - loose.len())
    }

    /// Whether `found` is the same group as `live`, with at least its records.
    fn counts_at_least(&self, found: &Record, live: &Record) -> bool {
        live.iter().all(|(name, value)| match self.function(name) {
            None => found.get(name) == Some(value),
            Some(Function::Count | Function::Max(_)) => found.get(name) >= Some(value),
            Some(_) => found.contains_key(name),
        })
    }

    fn function(&self, name: &str) -> Option<&Function> {
        self.query.aggregates.iter().find(|aggregate| aggregate.name == name).map(|aggregate| &aggregate.function)
    }

    fn compare(&self, rows: &[&Expected<'_>], found: &[&Record], limit: usize) -> Result<(), String> {
        if found.len() != rows.len().min(limit) {
            return Err(format!("{} rows were expected, and {} came", rows.len().min(limit), found.len()));
        }
        let tied = |a: &&Expected<'_>, b: &&Expected<'_>| {
            let mut parts = a.sort.iter().zip(&b.sort).zip(&self.query.order);
            parts.all(|((a, b), order)| a == b || (matches!(order.by, SortBy::Aggregate(_)) && is_close(a, b)))
        };
        let mut start = 0;
        for ties in rows.chunk_by(tied) {
            let records = found.iter().skip(start).take(ties.len());
            let fits: Vec<Vec<usize>> = records
                .map(|record| (0..ties.len()).filter(|at| self.differs(ties[*at], record).is_none()).collect())
                .collect();
            let mut taken = vec![None; ties.len()];
            if let Some(at) = (0..fits.len()).find(|at| !assign(*at, &fits, &mut taken, &mut vec![false; ties.len()])) {
                let record = found[start + at];
                let alike =
                    ties.iter().find(|row| row.values.iter().all(|(name, value)| record.get(name) == Some(value)));
                let why = alike.or(ties.first().filter(|_| ties.len() == 1)).and_then(|row| self.differs(row, record));
                return Err(format!(
                    "row {}: {}",
                    start + at,
                    why.as_deref().unwrap_or("it is repeated, misplaced or wrong")
                ));
            }
            start += ties.len();
        }
        Ok(())
    }

    fn differs(&self, row: &Expected<'_>, found: &Record) -> Option<String> {
        let wrong = row.values.iter().find(|(name, value)| {
            let rounded = matches!(self.function(name), Some(Function::Sum(_) | Function::Avg(_)));
            !found.get(*name).is_some_and(|found| found == *value || (rounded && is_close(found, value)))
        });
        if let Some((name, _)) = wrong {
            return Some(format!("`{name}` differs"));
        }
        if found.len() != row.values.len() + row.includes.len() {
            return Some("it has other names than were asked for".to_owned());
        }
        row.includes.iter().find_map(|(name, answer)| {
            let Some(Value::List(nested)) = found.get(name) else { return Some(format!("`{name}` is no list")) };
            let records = nested.iter().map(|value| if let Value::Map(record) = value { Some(record) } else { None });
            let Some(records) = records.collect::<Option<Vec<_>>>() else {
                return Some(format!("`{name}` holds no records"));
            };
            answer.judge(&records, answer.query.limit).err().map(|problem| format!("in `{name}`: {problem}"))
        })
    }
}

/// Finds a row of its own for `record`, moving others to rows that they fit as well (Kuhn's algorithm).
fn assign(record: usize, fits: &[Vec<usize>], taken: &mut [Option<usize>], tried: &mut [bool]) -> bool {
    let free = fits[record].iter().find(|row| taken[**row].is_none());
    for row in free.into_iter().chain(&fits[record]) {
        if !std::mem::replace(&mut tried[*row], true)
            && taken[*row].is_none_or(|other| assign(other, fits, taken, tried))
        {
            taken[*row] = Some(record);
            return true;
        }
    }
    false
}

fn is_close(a: &Value, b: &Value) -> bool {
    matches!((a, b), (Value::Float(a), Value::Float(b)) if (a - b).abs() <= TOLERANCE * a.abs().max(b.abs()))
}
