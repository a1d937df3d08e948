//! Guards as condition expressions.

use nosql_model_core::backend::CodecError;
use nosql_model_core::request::{Edit, Guard, Mutation};
use nosql_model_core::structure::Expiry;
use nosql_model_core::value::{Timestamp, Type, Value};

use super::expression::Expressions;
use super::item;
use crate::binding::names::PK;
use crate::codec::Located;

pub(super) fn condition(
    found: Located<'_>,
    mutation: &Mutation,
    now: Timestamp,
    expressions: &mut Expressions,
) -> Result<Option<String>, CodecError> {
    let matches = match (&mutation.guard, &mutation.edit) {
        (Guard::Matches(matches), _) => &matches[..],
        // UpdateItem would create an item that is not there.
        (Guard::None, Edit::Update { .. }) => &[],
        (Guard::None, _) => return Ok(None),
        (Guard::Absent, _) => {
            let mut ways = vec![format!("attribute_not_exists({})", expressions.name(PK))];
            for expiry in &found.structure.shape.expiry {
                ways.extend(expired(found, expiry, &mutation.row, now, expressions)?);
            }
            return Ok(Some(ways.join(" OR ")));
        }
        _ => return Err(CodecError::unknown_kind()),
    };
    let mut tests = vec![format!("attribute_exists({})", expressions.name(PK))];
    for (at, value) in matches {
        tests.push(match item::attribute(found, *at, Some(value))? {
            (name, Some(value)) => expressions.compare(name, "=", &format!("old_{name}"), value),
            (name, None) => format!("attribute_not_exists({})", expressions.name(name)),
        });
    }
    Ok(Some(tests.join(" AND ")))
}

/// The test that a stored item has expired, though DynamoDB may take days to delete it. It is on the item's own
/// time, since the TTL attribute is only good to the second.
fn expired(
    found: Located<'_>,
    expiry: &Expiry,
    row: &[Value],
    now: Timestamp,
    expressions: &mut Expressions,
) -> Result<Option<String>, CodecError> {
    let cutoff = now.plus_millis(expiry.keep.millis().saturating_neg());
    let last = expiry.after_period.map_or(cutoff, |unit| unit.floor(cutoff).plus_millis(-1)).min(Timestamp::MAX);
    let is_date = found.structure.shape.columns.get(expiry.column).is_some_and(|column| column.ty == Type::Date);
    let last = if row.iter().any(|value| matches!(value, Value::Unbound(_))) {
        Value::Unbound(format!("now - {} s", expiry.keep.seconds()))
    } else if last < Timestamp::MIN {
        return Ok(None);
    } else if is_date {
        Value::Date(last.day())
    } else {
        Value::Timestamp(last)
    };
    let (name, last) = item::attribute(found, expiry.column, Some(&last))?;
    Ok(last.map(|last| expressions.compare(name, "<=", "expired", last)))
}
