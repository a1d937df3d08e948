//! TTLs. Core drops expired rows as it reads, so a TTL only frees the space: it may be late, but never early.

use nosql_model_core::structure::Shape;
use nosql_model_core::value::{Timestamp, Value};

use super::cql::CqlValue;
use crate::Dialect;

/// The longest TTL that a write may have: 20 years.
const LONGEST_TTL: i64 = 630_720_000;
/// In its default `storage_compatibility_mode`, Cassandra refuses an expiry after 2038-01-19T03:14:06Z. We stop a
/// day short, as the server counts from its own clock.
const LATEST_EXPIRY: Timestamp = Timestamp::from_millis((i32::MAX as i64 - 86_400) * 1000);
/// The longest retention that can still end by [`LATEST_EXPIRY`] for a row written in 2027: 10 years.
pub(crate) const SAFE_RETENTION: f64 = 315_360_000.0;
const NO_TTL: i64 = 0;

/// The TTL of a write to `row`; `None` where rows never expire.
pub(crate) fn ttl(shape: &Shape, row: &[Value], now: Timestamp, dialect: Dialect) -> Option<CqlValue> {
    if shape.expiry.is_empty() {
        return None;
    }
    if shape.expiry.iter().any(|expiry| matches!(row.get(expiry.column), Some(Value::Unbound(_)))) {
        return Some(CqlValue::Unbound("ttl".to_owned()));
    }
    Some(CqlValue::Integer(shape.expires_at(row).map_or(NO_TTL, |end| seconds_until(end, now, dialect))))
}

fn seconds_until(end: Timestamp, now: Timestamp, dialect: Dialect) -> i64 {
    // One second more, as the server counts from the start of its current second.
    let seconds = end.millis().saturating_sub(now.millis()).max(0).saturating_add(999) / 1000 + 1;
    let is_too_late = dialect == Dialect::Cassandra && end.max(now) > LATEST_EXPIRY;
    if seconds > LONGEST_TTL || is_too_late { NO_TTL } else { seconds }
}

/// The seconds for which rows are kept, at most; `None` where they never expire, or each says when it does.
pub(crate) fn retention(shape: &Shape) -> Option<f64> {
    let lifetimes = shape
        .expiry
        .iter()
        .filter(|expiry| expiry.keep.millis() > 0)
        .map(|expiry| expiry.keep.seconds() + expiry.after_period.map_or(0.0, |unit| unit.seconds()));
    lifetimes.min_by(f64::total_cmp)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(now: &str, end: &str, dialect: Dialect) -> i64 {
        seconds_until(Timestamp::parse(end).unwrap(), Timestamp::parse(now).unwrap(), dialect)
    }

    #[test]
    fn a_ttl_is_never_early_and_never_means_for_ever_by_accident() {
        assert_eq!(seconds("2027-01-01", "2027-01-01T00:05:00Z", Dialect::Cassandra), 301);
        assert_eq!(seconds("2027-01-01", "2027-01-01T00:00:00.001Z", Dialect::Cassandra), 2);
        assert_eq!(seconds("2027-01-01", "2027-01-01", Dialect::Cassandra), 1);
        assert_eq!(seconds("2027-01-01", "0001-01-01", Dialect::Cassandra), 1);
    }

    #[test]
    fn an_expiry_that_the_server_would_refuse_gets_no_ttl() {
        assert_eq!(seconds("2037-12-31", "2038-01-01", Dialect::Cassandra), 86_401);
        assert_eq!(seconds("2037-12-31", "2038-02-01", Dialect::Cassandra), NO_TTL);
        assert_eq!(seconds("2038-01-31", "2038-02-01", Dialect::Scylla), 86_401);
        assert_eq!(seconds("2027-01-01", "2047-06-01", Dialect::Scylla), NO_TTL);
    }
}
