//! The samples' clock, and times at which parents come before their children and nothing has expired.

use super::text::Name;
use crate::data::values::time;
use crate::model::value::{MILLIS_PER_DAY, Timestamp, Type, Value};
use crate::model::{EntityId, Field, FieldId, Model, Retention};

/// 2026-06-15, at noon. A fixed clock keeps the files the same from run to run.
const CLOCK: Timestamp = Timestamp::from_millis(1_781_524_800_000);
/// 2036-06-15, at noon: so far ahead that no server's clock expires a sample, and before Cassandra's last TTL in 2038.
const CLOCK_WITH_RETENTION: Timestamp = Timestamp::from_millis(2_097_144_000_000);
const OLDEST_MILLIS: i64 = 27 * MILLIS_PER_DAY;
const SECOND: i64 = 1000;
const HOUR: i64 = 3600 * SECOND;

/// The instant at which the records are loaded and the examples run.
pub(crate) fn clock(model: &Model) -> Timestamp {
    if model.entities().any(|(_, entity)| entity.retention.is_some()) { CLOCK_WITH_RETENTION } else { CLOCK }
}

/// When one entity's records were made: from an age of `oldest` down to a third of that, where its children's begin.
#[derive(Clone, Copy)]
pub(super) struct Times {
    now: Timestamp,
    oldest: i64,
    retention: Option<Retention>,
}

impl Times {
    pub fn new(model: &Model, entity: EntityId, now: Timestamp) -> Self {
        let retention = model[entity].retention;
        // An example's range spans all the samples, and should be no wider than the usual one.
        let windows = model.reads().iter().filter(|read| read.query.entity == entity).filter_map(|read| read.window);
        let limits =
            windows.map(|window| window.millis()).chain(retention.map(|retention| retention.keep.millis() / 2));
        Self { now, oldest: limits.fold(OLDEST_MILLIS, i64::min).max(30 * SECOND), retention }
    }

    pub fn follow(&mut self, parent: Times) {
        self.oldest = self.oldest.min(parent.oldest / 3);
    }

    /// A time for the record with this serial number, of about `count`.
    pub fn of(self, field: &Field, id: FieldId, serial: usize, count: usize) -> Value {
        let (name, ty) = (Name::of(&field.name), field.ty.element().unwrap_or(&field.ty));
        let (serial, count) = (serial as i64, count as i64);
        let age = if *ty == Type::Date {
            (count - serial) * MILLIS_PER_DAY
        } else if serial < count {
            // Slightly uneven steps, as real ones are.
            let step = self.oldest * 2 / 3 / count;
            self.oldest - step * serial - step * ((serial * 37 + 11) % 59) / 71
        } else {
            self.oldest / 3 / (2 + serial - count)
        };
        let whole = if self.oldest >= HOUR { SECOND } else { 1 };
        let made = self.now.plus_millis(-age / whole * whole);
        let later = |days: i64| made.plus_millis(days * MILLIS_PER_DAY);
        let is_near_end = |keep: i64| keep == 0 || 2 * age.max(0) >= keep + SECOND;
        let at = match (self.retention.filter(|retention| retention.field == id), &field.range) {
            (Some(retention), _) if is_near_end(retention.keep.millis()) || *ty == Type::Date => {
                self.now.plus_millis((serial + 1) * if *ty == Type::Date { MILLIS_PER_DAY } else { HOUR })
            }
            (Some(_), _) => made,
            (None, Some((low, high))) => {
                let [low, high] = [low, high].map(|end| end.as_time().unwrap_or(made).millis());
                Timestamp::from_millis(low + (high - low) / SECOND / (serial + count + 1) * (serial + 1) * SECOND)
            }
            _ if name.has("birth born birthday birthdate dob") => later(-365 * (24 + serial * 7 % 31) - serial * 53),
            _ if name.has("expires expiry expiration due until deadline") => later(30),
            _ if name.has("end ends checkout departure") => later(3),
            _ if name.has("updated modified edited last shipped delivered closed escalated resolved paid") => {
                made.plus_millis(age.max(0) / 2 / whole * whole)
            }
            _ => made,
        };
        time(ty, at)
    }
}
