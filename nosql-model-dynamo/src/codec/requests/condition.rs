//! Guards as condition expressions.

use nosql_model_core::backend::CodecError;
use nosql_model_core::model::Comparison;
use nosql_model_core::request::{Compared, Edit, Guard, Mutation};
use nosql_model_core::structure::{Column, Expiry, Source, Total};
use nosql_model_core::value::{Decimal, Timestamp, Type, Value};

use super::expression::Expressions;
use super::item;
use super::level::Level;
use super::write::may_miss;
use crate::binding::names::PK;
use crate::codec::Located;
use crate::codec::values::AttributeValue;

pub(super) fn condition(
    found: Located<'_>,
    mutation: &Mutation,
    (now, if_live): (Timestamp, bool),
    expressions: &mut Expressions,
) -> Result<Option<String>, CodecError> {
    let mut tests = match (&mutation.guard, &mutation.edit) {
        // UpdateItem would create an item that is not there.
        (Guard::Matches(_), _) | (Guard::None, Edit::Update { .. }) => {
            vec![format!("attribute_exists({})", expressions.name(PK))]
        }
        (Guard::None, _) => Vec::new(),
        (Guard::Absent, _) => {
            let mut ways = vec![format!("attribute_not_exists({})", expressions.name(PK))];
            for expiry in &found.structure.shape.expiry {
                ways.extend(expired(found, expiry, &mutation.row, now, expressions)?);
            }
            return Ok(Some(ways.join(" OR ")));
        }
        _ => return Err(CodecError::unknown_kind()),
    };
    for expiry in found.structure.shape.expiry.iter().filter(|_| if_live) {
        tests.extend(expired(found, expiry, &mutation.row, now, expressions)?.map(|test| format!("NOT {test}")));
    }
    for level in Level::all(found, mutation)? {
        level.test(&mut tests, expressions)?;
        if !may_miss(mutation) {
            level.bound_sums(&mut tests, expressions)?;
        }
    }
    Ok((!tests.is_empty()).then(|| tests.join(" AND ")))
}

impl Level<'_> {
    fn test(&self, tests: &mut Vec<String>, expressions: &mut Expressions) -> Result<(), CodecError> {
        let Mutation { guard, compared, .. } = self.mutation;
        match self.within.first() {
            None => {}
            // An item from before the embed has no map to put a row in.
            Some(embed) if *guard == Guard::Absent => {
                let has_map = format!("attribute_exists({})", expressions.name(embed));
                tests.extend((!tests.contains(&has_map)).then_some(has_map));
                tests.push(format!("attribute_not_exists({})", self.path(None, expressions)));
            }
            Some(_) => tests.push(format!("attribute_exists({})", self.path(None, expressions))),
        }
        for (at, value) in if let Guard::Matches(values) = guard { &values[..] } else { &[] } {
            let (attribute, stored) = self.attribute(*at, Some(value))?;
            let (name, path) = (attribute.label(), self.path(Some(attribute), expressions));
            let equal = stored.map(|stored| format!("{path} = {}", expressions.value(&format!("old_{name}"), stored)));
            let is_keyed = self.shape.columns[*at].embed().is_some_and(|embed| embed.keyed);
            tests.push(match equal {
                None => format!("attribute_not_exists({path})"),
                Some(equal) if is_keyed && *value == Value::List(Vec::new()) => {
                    format!("(attribute_not_exists({path}) OR {equal})")
                }
                Some(equal) => equal,
            });
        }
        for Compared { column, comparison, value, .. } in compared {
            let (attribute, operand) = self.attribute(*column, Some(value))?;
            let (name, path) = (attribute.label(), self.path(Some(attribute), expressions));
            let operand = expressions.value(&format!("limit_{name}"), operand.unwrap_or(AttributeValue::Null));
            tests.push(match comparison {
                Comparison::NotEqual => format!("attribute_exists({path}) AND {path} <> {operand}"),
                comparison => format!("{path} {} {operand}", comparison.symbol()),
            });
        }
        Ok(())
    }

    /// DynamoDB's numbers have more digits than ours, so a sum has to be kept within its type.
    fn bound_sums(&self, tests: &mut Vec<String>, expressions: &mut Expressions) -> Result<(), CodecError> {
        for at in self.added() {
            let (Some(column), Some(amount)) = (self.shape.columns.get(at), self.mutation.row.get(at)) else {
                continue;
            };
            let Some((operator, edge)) = headroom(column, amount) else { continue };
            let (attribute, Some(edge)) = self.attribute(at, Some(&edge))? else { continue };
            let (name, path) = (attribute.label(), self.path(Some(attribute), expressions));
            let test = format!("{path} {operator} {}", expressions.value(&format!("room_{name}"), edge));
            let may_be_new = self.within.is_empty() && self.mutation.edit == Edit::Accumulate;
            tests.push(if may_be_new { format!("(attribute_not_exists({path}) OR {test})") } else { test });
        }
        Ok(())
    }
}

/// How a stored number must stand to which value, for `amount` to be added to it. A count never comes near.
fn headroom(column: &Column, amount: &Value) -> Option<(&'static str, Value)> {
    let is_negative = amount.as_f64().is_some_and(|amount| amount < 0.0);
    let edge = match amount {
        _ if matches!(&column.source, Source::Total(total) if !matches!(total, Total::Sum(_))) => return None,
        Value::Unbound(name) => Value::Unbound(format!("greatest - {name}")),
        Value::Int(amount) => Value::Int(if is_negative { i64::MIN } else { i64::MAX } - amount),
        Value::Decimal(amount) => {
            let greatest = 10i128.pow(Decimal::MAX_DIGITS) - 1;
            let units = if is_negative { -greatest } else { greatest } - amount.units();
            Value::Decimal(Decimal::new(units, amount.scale())?)
        }
        _ => return None,
    };
    Some((if is_negative { ">=" } else { "<=" }, edge))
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
    let (attribute, last) = item::attribute(found, expiry.column, Some(&last))?;
    Ok(last.map(|last| format!("{} <= {}", expressions.path(attribute.path()), expressions.value("expired", last))))
}
