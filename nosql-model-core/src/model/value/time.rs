//! Instants, and the calendar periods that they truncate to.

use std::fmt;

use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, ToSpan};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The length of a UTC day.
pub const MILLIS_PER_DAY: i64 = 86_400_000;
const MILLIS_PER_HOUR: i64 = 3_600_000;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// Milliseconds since 1970-01-01 UTC. Its text, also for serde, is RFC 3339's.
///
/// ```
/// let time: nosql_model_core::value::Timestamp = "1970-01-01T01:00:01+01:00".parse()?;
/// assert_eq!((time.millis(), time.to_string().as_str()), (1000, "1970-01-01T00:00:01.000Z"));
/// # Ok::<(), nosql_model_core::value::ValueError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
#[schemars(with = "String")]
pub struct Timestamp(pub(super) i64);

impl Timestamp {
    /// The first instant that a field can hold: the start of year 1.
    pub const MIN: Self = Self(-62_135_596_800_000);
    /// The last instant that a field can hold: the end of year 9999.
    pub const MAX: Self = Self(253_402_300_799_999);

    /// The time on the system's clock.
    pub fn now() -> Self {
        Self(jiff::Timestamp::now().as_millisecond())
    }

    /// The instant that many milliseconds after the epoch.
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    /// Milliseconds since the epoch.
    pub const fn millis(self) -> i64 {
        self.0
    }

    /// This instant moved by `millis`.
    pub fn plus_millis(self, millis: i64) -> Self {
        Self(self.0.saturating_add(millis))
    }

    /// Whole days since the epoch.
    pub fn day(self) -> i32 {
        self.0.div_euclid(MILLIS_PER_DAY).clamp(i32::MIN.into(), i32::MAX.into()) as i32
    }

    /// Reads RFC 3339. A time without an offset is UTC, and a bare date is its midnight.
    pub fn parse(text: &str) -> Option<Self> {
        let pieces = jiff::fmt::temporal::Pieces::parse(text).ok()?;
        let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        let offset = pieces.to_numeric_offset().map_or(0, |offset| i64::from(offset.seconds()) * 1000);
        (civil.subsec_nanosecond() % 1_000_000 == 0).then(|| Self::from_civil(civil).plus_millis(-offset))
    }

    /// The day, as `2026-12-25`.
    pub fn date_text(self) -> String {
        self.civil().date().to_string()
    }

    fn civil(self) -> DateTime {
        EPOCH.saturating_add(SignedDuration::from_millis(self.0))
    }

    fn from_civil(civil: DateTime) -> Self {
        Self(civil.duration_since(EPOCH).as_millis() as i64)
    }
}

/// Always 24 characters between [`Timestamp::MIN`] and [`Timestamp::MAX`], so the text sorts as the time does.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}Z", self.civil())
    }
}

/// A UTC calendar period. Weeks start on Monday.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum TimeUnit {
    Hour,
    Day,
    Week,
    Month,
    Year,
}

impl TimeUnit {
    /// Every unit, narrowest first.
    pub(crate) const ALL: [Self; 5] = [Self::Hour, Self::Day, Self::Week, Self::Month, Self::Year];

    /// The period of that [name](Self::name), in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|unit| unit.name().eq_ignore_ascii_case(name))
    }

    /// The function's name in a model file.
    pub fn name(self) -> &'static str {
        ["hour", "day", "week", "month", "year"][self as usize]
    }

    /// The length of the longest such period.
    pub fn seconds(self) -> f64 {
        [1.0, 24.0, 7.0 * 24.0, 31.0 * 24.0, 366.0 * 24.0][self as usize] * 3600.0
    }

    /// Whether each period of this unit lies within one period of `wider`.
    pub(crate) fn nests_in(self, wider: Self) -> bool {
        self == wider || (self < wider && self != Self::Week)
    }

    /// The start of the period that holds `time`.
    pub fn floor(self, time: Timestamp) -> Timestamp {
        // 1970-01-01 was a Thursday.
        const SINCE_MONDAY: i64 = 3 * MILLIS_PER_DAY;
        let past = |period: i64, shift: i64| time.plus_millis(-time.0.saturating_add(shift).rem_euclid(period));
        let start = |date: Date| Timestamp::from_civil(date.into());
        match self {
            Self::Hour => past(MILLIS_PER_HOUR, 0),
            Self::Day => past(MILLIS_PER_DAY, 0),
            Self::Week => past(7 * MILLIS_PER_DAY, SINCE_MONDAY),
            Self::Month => start(time.civil().date().first_of_month()),
            Self::Year => start(time.civil().date().first_of_year()),
        }
    }

    /// The start of the period after the one that holds `time`.
    pub fn next(self, time: Timestamp) -> Timestamp {
        let start = self.floor(time);
        let months = match self {
            Self::Month => 1,
            Self::Year => 12,
            _ => return start.plus_millis(self.seconds() as i64 * 1000),
        };
        start.civil().checked_add(months.months()).map_or(Timestamp::MAX.plus_millis(1), Timestamp::from_civil)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(text: &str) -> Timestamp {
        Timestamp::parse(text).unwrap()
    }

    #[test]
    fn periods_follow_the_calendar_on_both_sides_of_the_epoch() {
        assert_eq!(TimeUnit::Week.floor(time("2026-12-25T10:00:00Z")), time("2026-12-21"));
        assert_eq!(TimeUnit::Day.floor(time("1969-12-31T23:59:59.999Z")), time("1969-12-31"));
        assert_eq!(TimeUnit::Month.next(time("2024-02-29T01:00:00+02:00")), time("2024-03-01"));
        assert!(TimeUnit::Year.next(Timestamp::MAX) > Timestamp::MAX);
    }

    #[test]
    fn the_ends_of_time_print_at_full_width() {
        assert_eq!(Timestamp::MIN.to_string(), "0001-01-01T00:00:00.000Z");
        assert_eq!(Timestamp::MAX.to_string(), "9999-12-31T23:59:59.999Z");
    }
}
