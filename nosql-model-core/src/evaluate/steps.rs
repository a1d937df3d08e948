//! A plan's requests as templates, with a named hole for each value that a call gives.

use std::ops::Bound;

use crate::design::Step;
use crate::model::value::{Timestamp, Value};
use crate::model::{Comparison, Operand, Test};
use crate::plan::{KeyValue, Method};
use crate::planner::{LookupEstimate, PlanEstimate};
use crate::storage::codec::{Codec, CodecError};
use crate::storage::request::{JoinRequest, Request, Slice};

/// Each different command of some requests, with the step that shows it.
pub(crate) fn commands<C: Codec>(
    codec: &C,
    requests: &[(String, Request)],
) -> Result<Vec<(Step, C::Command)>, CodecError> {
    let mut steps: Vec<(Step, C::Command)> = Vec::new();
    for (summary, request) in requests {
        for command in codec.encode(request, Timestamp::from_millis(0))? {
            let mut json = serde_json::to_value(&command).map_err(|error| CodecError::Malformed(error.to_string()))?;
            // Whether maps keep their order depends on other crates' features, and a design must not.
            json.sort_all_objects();
            let step = Step::new(summary, json);
            if steps.iter().all(|(earlier, _)| *earlier != step) {
                steps.push((step, command));
            }
        }
    }
    Ok(steps)
}

/// A read's requests, each with a summary.
pub(crate) fn read_requests(estimate: &PlanEstimate) -> Vec<(String, Request)> {
    let step = |(at, lookup): (usize, &LookupEstimate)| {
        let ((summary, root), joined) = (read_step(lookup), lookup.plan.joined.clone());
        let carried = estimate.lookups[at..].iter().filter(|it| it.carried.is_some()).take(joined.len());
        let names = Vec::from_iter(carried.map(|it| it.entry.structure.name.as_str()));
        match joined[..] {
            [] => (summary, root),
            _ => (
                format!("{summary}, with {}", names.join(" and ")),
                Request::Join(Box::new(JoinRequest::new(root, joined))),
            ),
        }
    };
    estimate.lookups.iter().enumerate().filter(|(_, lookup)| lookup.carried.is_none()).map(step).collect()
}

pub(super) fn read_step(estimate: &LookupEstimate) -> (String, Request) {
    let (lookup, structure) = (&estimate.plan, &estimate.entry.structure);
    let shape = &structure.shape;
    let hole = |operand: &Operand, column: &str| match operand {
        Operand::Literal(value) => value.clone(),
        Operand::Parameter(name) => Value::Unbound(name.clone()),
        Operand::Folded(name) => Value::Unbound(format!("folded({name})")),
        Operand::Outer(_) => Value::Unbound(column.to_owned()),
    };
    let mut key: Vec<Value> = (lookup.key.iter().zip(&shape.columns))
        .map(|(value, column)| match value {
            KeyValue::One(operand)
                if column.path().is_some() || !matches!(column.source, crate::storage::structure::Source::Term(_)) =>
            {
                hole(operand, &column.name)
            }
            KeyValue::Each(Operand::Parameter(name)) => Value::Unbound(format!("{name}[]")),
            KeyValue::Each(Operand::Folded(name)) => Value::Unbound(format!("folded({name}[])")),
            KeyValue::Absent => Value::Null,
            _ => Value::Unbound(column.name.clone()),
        })
        .collect();
    let fetch = lookup.fetch.clone();
    let partition_reads = (estimate.partition_reads / estimate.taken).round();
    let times = |what: &str| if partition_reads > 1.0 { format!(", {partition_reads} {what}") } else { String::new() };
    if lookup.method == Method::Scan {
        return (format!("scan {}", structure.name), Request::Scan(fetch));
    }
    if lookup.method == Method::Get {
        return (format!("get from {}{}", structure.name, times("keys")), Request::Get { fetch, keys: vec![key] });
    }
    let bounded = shape.columns.get(key.len());
    let prefix = key.split_off(shape.partition_len);
    let mut slice = Slice::new(key, prefix);
    for (set, key) in &lookup.within {
        let part =
            |value: &KeyValue| if let KeyValue::One(operand) = value { hole(operand, "key") } else { Value::Null };
        slice.within.push((*set, key.iter().map(part).collect()));
    }
    for (condition, column) in lookup.range.iter().filter_map(|condition| Some((condition, bounded?))) {
        // A bound on a period becomes one on its first or last instant when the call is made.
        let edge = |operand: &Operand, side: &str| match (hole(operand, &column.name), condition.term.truncate) {
            // Only a rank bounds a range by an outer value.
            _ if matches!(operand, Operand::Outer(_)) => Value::Unbound(format!("band_of_{}.{side}", column.name)),
            (Value::Unbound(name), Some(_)) => Value::Unbound(format!("{name}.{side}")),
            (_, Some(_)) => Value::Unbound(format!("{}.{side}", column.name)),
            (value, None) => value,
        };
        match &condition.test {
            Test::Compare(Comparison::Greater, low) => slice.low = Bound::Excluded(edge(low, "end")),
            Test::Compare(Comparison::AtLeast, low) => slice.low = Bound::Included(edge(low, "start")),
            Test::Compare(Comparison::Less, high) => slice.high = Bound::Excluded(edge(high, "start")),
            Test::Compare(Comparison::AtMost, high) => slice.high = Bound::Included(edge(high, "end")),
            Test::Compare(_, low @ high) => {
                (slice.low, slice.high) = (Bound::Included(edge(low, "start")), Bound::Included(edge(high, "end")))
            }
            Test::Between(low, high) => {
                (slice.low, slice.high) = (Bound::Included(edge(low, "start")), Bound::Included(edge(high, "end")))
            }
            Test::StartsWith(prefix) => {
                let name = match hole(prefix, &column.name) {
                    Value::Unbound(name) => name,
                    _ => column.name.clone(),
                };
                (slice.low, slice.high) = (
                    Bound::Included(hole(prefix, &name)),
                    Bound::Excluded(Value::Unbound(format!("{name}.successor"))),
                );
            }
            _ => {}
        }
        if slice.low == Bound::Unbounded && column.nullable {
            slice.low = Bound::Excluded(Value::Null);
        }
    }
    let slices = vec![slice];
    match lookup.method {
        Method::Count => (format!("count in {}{}", structure.name, times("slices")), Request::Count { fetch, slices }),
        _ => (
            format!("read a range of {}{}", structure.name, times("slices")),
            Request::Range { fetch, slices, reverse: estimate.reverse, limit: estimate.limit },
        ),
    }
}
