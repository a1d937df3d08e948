//! Folding tuples into aggregates.

use std::collections::BTreeMap;

use super::{ExecutionError, Result};
use crate::model::value::{Decimal, Value};
use crate::plan::{Fold, Grouping};
use crate::storage::structure::Row;

#[derive(Clone, Default)]
struct Folded {
    value: Value,
    count: i64,
    is_int: bool,
}

/// A tuple for each group that has records: its keys, then its folds. With no keys there is always one.
pub(super) fn group(grouping: &Grouping, tuples: Vec<Row>) -> Result<Vec<Row>> {
    let mut groups: BTreeMap<Vec<Value>, (i64, Vec<Folded>)> = BTreeMap::new();
    let fresh = || (0, vec![Folded::default(); grouping.folds.len()]);
    if grouping.keys.is_empty() {
        groups.insert(Vec::new(), fresh());
    }
    for tuple in tuples {
        let count = |slot: usize| if let Value::Int(count) = tuple[slot] { count } else { 0 };
        let (records, folded) =
            groups.entry(grouping.keys.iter().map(|cell| cell.read(&tuple)).collect()).or_insert_with(fresh);
        *records += grouping.weight.map_or(1, count);
        for (fold, state) in grouping.folds.iter().zip(folded) {
            match *fold {
                Fold::Sum { value, present } | Fold::Avg { value, present } if !tuple[value].is_null() => {
                    // Integers add up as decimals, so that only a sum that is itself too big fails.
                    let amount = if let Value::Int(number) = tuple[value] {
                        Decimal::new(number.into(), 0).map_or(Value::Null, Value::Decimal)
                    } else {
                        tuple[value].clone()
                    };
                    state.count += present.map_or(1, count);
                    state.value = if state.value.is_null() {
                        amount
                    } else {
                        state.value.checked_add(&amount).ok_or_else(overflow)?
                    };
                    state.is_int = matches!(tuple[value], Value::Int(_));
                }
                Fold::Min(slot) if !tuple[slot].is_null() && (state.value.is_null() || tuple[slot] < state.value) => {
                    state.value = tuple[slot].clone()
                }
                Fold::Max(slot) if tuple[slot] > state.value => state.value = tuple[slot].clone(),
                _ => {}
            }
        }
    }
    let kept = groups.into_iter().filter(|(key, (records, _))| *records > 0 || key.is_empty());
    kept.map(|(mut tuple, (records, folded))| {
        for (fold, state) in grouping.folds.iter().zip(folded) {
            tuple.push(match fold {
                Fold::Count => Value::Int(records),
                Fold::Sum { .. } | Fold::Avg { .. } if state.count <= 0 => Value::Null,
                Fold::Sum { .. } if state.is_int => {
                    state.value.fit(&crate::model::value::Type::Int).map_err(|_| overflow())?
                }
                Fold::Avg { .. } => {
                    state.value.as_f64().map_or(Value::Null, |sum| Value::Float(sum / state.count as f64 + 0.0))
                }
                _ => state.value,
            });
        }
        Ok(tuple)
    })
    .collect()
}

pub(super) fn overflow() -> ExecutionError {
    ExecutionError::TooLarge("a sum is beyond the range of its type".to_owned())
}
