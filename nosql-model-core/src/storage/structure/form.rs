//! The ways to hold a structure's rows other than one by one, in the order of their keys.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Column, Shape, Source, Total};
use crate::model::value::{TimeUnit, Timestamp, Type, Value};
use crate::model::{Change, Duration, Model};

/// The greatest magnitude up to which a double holds every integer, and tells it from the next.
pub const EXACT_IN_A_DOUBLE: i64 = (1 << f64::MANTISSA_DIGITS) - 1;

/// How far a reader's clock may be behind a writer's before it misses the first rows of a period. Our own judgement.
pub(crate) const CLOCK_SKEW: Duration = Duration::from_seconds(300.0);

/// How a structure's rows are held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Form {
    /// Each by itself, in the order of the sort key.
    #[default]
    Rows,
    /// In the order of their one value outside the key. A row is got by its key, and only an index lists them.
    Scored,
    /// Those of one period together, by the time that ends their key. They are only put and deleted whole.
    Packed(TimeUnit),
    /// It is a list of time buckets that names only those which were written before they began. A read takes every
    /// bucket from the oldest that has not expired up to the present one to be listed too.
    Ahead,
    /// It has totals by an `int`, and a row for each band of so many values, under the least of them. The width is a power
    /// of two.
    Banded(u64),
    /// In no order. They are only keys, and are got one by one, or a whole partition at a time.
    Set,
    /// Those of a partition side by side, in the order of the sort key. That takes less room, and suits few rows.
    List,
    /// It has totals that writes leave alone. A stream's worker counts a group's records again when one of them changes.
    Recounted,
}

impl Form {
    pub(crate) fn is_plain(&self) -> bool {
        *self == Form::Rows
    }

    /// A phrase about a structure that has it, unless that holds its rows one by one.
    pub fn describe(self) -> Option<String> {
        Some(match self {
            Form::Rows => return None,
            Form::Scored => "in the order of its value".to_owned(),
            Form::Packed(unit) => format!("one record holds the rows of each {}", unit.name()),
            Form::Ahead => "lists only the buckets that are written before they begin".to_owned(),
            Form::Banded(width) => format!("by bands of {width} values"),
            Form::Set => "in no order".to_owned(),
            Form::List => "a partition's rows lie side by side".to_owned(),
            Form::Recounted => "a worker counts each group again when it changes".to_owned(),
        })
    }

    /// How many values of its last key column a row stands for.
    pub(crate) fn band_width(self) -> u64 {
        if let Form::Banded(width) = self { width } else { 1 }
    }
}

/// The least and the greatest value of the band that `value` is in.
pub(crate) fn band(value: i64, width: u64) -> (i64, i64) {
    let within = width.wrapping_sub(1).cast_signed();
    (value & !within, value | within)
}

impl Column {
    /// Whether a double holds its values exactly. An `int` says so by its `range`.
    fn fits_a_double(&self, model: &Model) -> bool {
        !self.nullable
            && match (&self.source, self.path()) {
                (Source::Total(total), _) => *total == Total::Count,
                (_, Some(path)) => {
                    matches!(self.ty, Type::Float | Type::Timestamp) || model[path.field].is_narrow_int()
                }
                _ => false,
            }
    }
}

impl crate::model::Field {
    /// How far apart the ends of its stated range are, if it is a number.
    pub(crate) fn range_width(&self) -> Option<f64> {
        let (least, most) = self.range.as_ref()?;
        Some(most.as_f64()? - least.as_f64()?)
    }

    /// Whether it is an `int` whose stated range a double holds exactly.
    pub(crate) fn is_narrow_int(&self) -> bool {
        let is_narrow = |end: &Value| end.as_f64().is_some_and(|end| end.abs() <= EXACT_IN_A_DOUBLE as f64);
        self.ty == Type::Int && self.range.as_ref().is_some_and(|(least, most)| is_narrow(least) && is_narrow(most))
    }
}

impl Shape {
    /// Whether it only lists which groups have had records.
    pub(crate) fn is_directory(&self) -> bool {
        self.grouped && !self.columns.iter().any(|column| matches!(column.source, Source::Total(_)))
    }

    /// Whether it lists time buckets, and a read takes that of `row` to be listed without it.
    pub(crate) fn implies(&self, row: &[Value], now: Timestamp) -> bool {
        self.form == Form::Ahead && row[self.partition_len].as_time().is_some_and(|start| start <= now)
    }

    /// What its form takes that it lacks, if anything.
    pub(crate) fn form_problem(&self, model: &Model) -> Option<&'static str> {
        let (holds, problem) = match self.form {
            Form::Rows => return None,
            Form::Scored => (
                matches!(&self.columns[self.key_len()..], [value] if value.fits_a_double(model))
                    && self.descending.first().is_some_and(|first| self.descending.iter().all(|it| it == first))
                    && self.expiry.is_empty(),
                "`scored` takes rows that don't expire, a sort key with one direction, and one more column: \
                 a count, a float, a timestamp, or an int with a `range` within 2^53",
            ),
            Form::Set => (
                self.is_lasting_run() && self.columns.len() == self.key_len(),
                "`set` takes rows that don't expire, a sort key, and nothing outside the key",
            ),
            Form::List => (self.is_lasting_run(), "`list` takes rows that don't expire, a sort key, and no totals"),
            Form::Recounted => (
                self.can_recount(model),
                "`recounted` takes totals of a record's own fields, by parts of its key, of records that don't expire. \
 A field that is summed can't be optional",
            ),
            Form::Packed(_) => (
                self.can_pack(model),
                "`packed` takes a key that ends in a timestamp, by which alone rows expire, and records that writes \
                 only put whole",
            ),
            Form::Ahead => (
                self.is_directory()
                    && self.descending.len() == 1
                    && !self.columns[self.partition_len].nullable
                    && matches!(self.expiry[..], [end] if end.column == self.partition_len && end.after_period.is_some()),
                "`ahead` takes a list of the time buckets of a retention field",
            ),
            Form::Banded(width) => (
                width > 1
                    && width.is_power_of_two()
                    && width.cast_signed() > 0
                    && self.grouped
                    && !self.is_directory()
                    && matches!(self.sort_key(), [.., by] if by.ty == Type::Int && !by.nullable && by.path().is_some()),
                "`banded` takes a power of two, and totals whose sort key ends in an int that is never absent",
            ),
        };
        (!holds).then_some(problem)
    }

    fn is_lasting_run(&self) -> bool {
        !self.descending.is_empty() && !self.grouped && self.expiry.is_empty()
    }

    fn can_pack(&self, model: &Model) -> bool {
        let Some(last) = self.key_len().checked_sub(1).filter(|_| self.descending.len() > 1) else { return false };
        let is_put = |action: &crate::model::Action| match action.change {
            Change::Insert { .. } => !model.checks_key(action),
            _ => false,
        };
        let is_only_put = model.writes().iter().all(|write| match &write.creation {
            Some(_) if write.action.entity == self.entity => write.also.is_empty(),
            _ => write.actions().all(|action| action.entity != self.entity || is_put(action)),
        });
        self.columns[last].ty == Type::Timestamp
            && self.columns.iter().all(|column| column.path().is_some())
            && self.columns[..=last].iter().all(|column| !column.nullable)
            && self.expiry.iter().all(|expiry| expiry.column == last)
            && !model.is_deleted(self.entity)
            && is_only_put
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bands_tile_every_integer() {
        let bands = [0, 1023, 1024, -1, i64::MIN, i64::MAX].map(|value| band(value, 1024));
        let (lowest, highest) = ((i64::MIN, i64::MIN + 1023), (i64::MAX - 1023, i64::MAX));
        assert_eq!(bands, [(0, 1023), (0, 1023), (1024, 2047), (-1024, -1), lowest, highest]);
    }
}
