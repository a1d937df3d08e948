//! A plan's requests as templates, with a named hole for each value that a call gives.

use std::ops::Bound;

use crate::design::Step;
use crate::model::value::{Timestamp, Value};
use crate::model::{Comparison, Consistency, Operand, Test};
use crate::plan::{KeyValue, Method};
use crate::planner::{Effect, EffectKind, LookupEstimate, PlanEstimate, PlannedWrite, Timing};
use crate::storage::codec::{Codec, CodecError};
use crate::storage::profile::{Capabilities, Transactions};
use crate::storage::request::{Edit, Fetch, Guard, Mutation, Request, Slice};
use crate::storage::structure::{Row, Shape};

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
    estimate.lookups.iter().map(read_step).collect()
}

/// A write's requests, and then those that it leaves to a stream's worker.
pub(crate) fn write_requests(plan: &PlannedWrite, capabilities: &Capabilities) -> Vec<(String, Request)> {
    let own = |plan: &PlannedWrite| read_requests(&plan.estimate).into_iter().chain(commit_steps(plan, capabilities));
    let later = plan.deferred.iter().flat_map(|(refresh, _)| own(refresh));
    own(plan).chain(later.map(|(summary, request)| (format!("later, from the stream: {summary}"), request))).collect()
}

fn read_step(estimate: &LookupEstimate) -> (String, Request) {
    let (lookup, structure) = (&estimate.plan, &estimate.entry.structure);
    let shape = &structure.shape;
    let hole = |operand: &Operand, column: &str| match operand {
        Operand::Literal(value) => value.clone(),
        Operand::Parameter(name) => Value::Unbound(name.clone()),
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
            KeyValue::Absent => Value::Null,
            _ => Value::Unbound(column.name.clone()),
        })
        .collect();
    let fetch = lookup.fetch.clone();
    let partition_reads = estimate.partition_reads.round();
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
    for (condition, column) in lookup.range.iter().filter_map(|condition| Some((condition, bounded?))) {
        // A bound on a period becomes one on its first or last instant when the call is made.
        let edge = |operand: &Operand, side: &str| match (hole(operand, &column.name), condition.term.truncate) {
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
                let name = if let Operand::Parameter(name) = prefix { name } else { &column.name };
                (slice.low, slice.high) =
                    (Bound::Included(hole(prefix, name)), Bound::Excluded(Value::Unbound(format!("{name}.successor"))));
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

fn holes(shape: &Shape, prefix: &str) -> Row {
    shape.columns.iter().map(|column| Value::Unbound(format!("{prefix}{}", column.name))).collect()
}

fn mutations(effect: &Effect, plan: &PlannedWrite, capabilities: &Capabilities) -> Vec<Mutation> {
    let (id, structure) = (effect.entry.id, &effect.entry.structure);
    let (new, old) = (holes(&structure.shape, ""), holes(&structure.shape, "old."));
    let columns: Vec<usize> = effect.columns.iter().copied().collect();
    let as_read = || {
        Guard::Matches(
            columns
                .iter()
                .filter(|at| plan.target.is_some() && !plan.added.contains(at) || effect.kind == EffectKind::Patch)
                .map(|at| (*at, old[*at].clone()))
                .collect(),
        )
    };
    let is_guarded = effect.needs_guard()
        || (effect.timing == Timing::Essential && capabilities.transactions != Transactions::Unguarded);
    let vacant = if effect.is_demanded { Guard::Absent } else { Guard::None };
    let put = |replaces, guard| Mutation::new(id, new.clone(), Edit::Put { replaces }, guard);
    let is_home = structure.role == crate::storage::structure::Role::Home;
    let delete = Mutation::new(
        id,
        if is_home { new.clone() } else { old.clone() },
        Edit::Delete,
        if (is_guarded && is_home && effect.most <= 1.0 && structure.shape.expands.is_empty())
            || (effect.is_claim() && effect.is_alone)
        {
            Guard::Matches(Vec::new())
        } else {
            Guard::None
        },
    );
    match effect.kind {
        EffectKind::Put => vec![put(!structure.shape.expiry.is_empty(), vacant)],
        EffectKind::Replace => vec![put(true, Guard::None)],
        EffectKind::Delete => vec![delete],
        EffectKind::Move => vec![put(!structure.shape.expiry.is_empty(), vacant), delete],
        EffectKind::Add => vec![Mutation::new(id, new, Edit::Accumulate, Guard::None)],
        EffectKind::Patch if structure.shape.grouped => vec![put(true, as_read())],
        EffectKind::Update | EffectKind::Patch => {
            let (add, set) = columns.iter().partition(|at| plan.added.contains(at));
            vec![Mutation::new(id, new, Edit::Update { set, add }, if is_guarded { as_read() } else { Guard::None })]
        }
    }
}

/// The requests that follow a write's own reads.
fn commit_steps(plan: &PlannedWrite, capabilities: &Capabilities) -> Vec<(String, Request)> {
    let mut steps = Vec::new();
    let reread = |effect: &Effect| {
        let (structure, shape) = (effect.entry.id, &effect.entry.structure.shape);
        let mut columns: Vec<usize> =
            (shape.partition_len..shape.key_len()).chain(effect.columns.iter().copied()).collect();
        columns.dedup();
        let request = Request::Get {
            fetch: Fetch { structure, columns, consistency: Consistency::Strong },
            keys: vec![holes(shape, "")[..shape.key_len()].to_vec()],
        };
        (effect.kind == EffectKind::Patch)
            .then(|| (format!("get the row of {} to change", effect.entry.structure.name), request))
    };
    let separately = |effect: &Effect, steps: &mut Vec<(String, Request)>| {
        steps.extend(reread(effect));
        let rows = if effect.rows.round() > 1.0 {
            format!(", {} rows", super::rounded(effect.rows.round()))
        } else {
            String::new()
        };
        for mutation in mutations(effect, plan, capabilities) {
            let verb = match mutation.edit {
                Edit::Put { .. } => "put in",
                Edit::Update { .. } => "update",
                Edit::Accumulate => "add to",
                Edit::Delete => "delete from",
            };
            steps.push((
                format!("{verb} {}{rows}", effect.entry.structure.name),
                Request::Commit { mutations: vec![mutation], atomic: false },
            ));
        }
    };
    let (together, apart): (Vec<&Effect>, Vec<&Effect>) = plan.effects.iter().partition(|effect| effect.is_in_commit());
    let (first, last): (Vec<&Effect>, Vec<&Effect>) =
        apart.into_iter().partition(|effect| effect.timing == Timing::Essential);
    first.into_iter().for_each(|effect| separately(effect, &mut steps));
    // A claim that commits on its own is given up last, once nothing has its value any more.
    let is_release = |(_, request): &mut (String, Request)| {
        let Request::Commit { mutations, .. } = request else { return false };
        let is_claim = |id| plan.effects.iter().any(|effect| effect.entry.id == id && effect.is_claim());
        mutations.iter().all(|mutation| mutation.edit == Edit::Delete && is_claim(mutation.structure))
    };
    let releases: Vec<_> = steps.extract_if(.., is_release).collect();
    match together[..] {
        [] => {}
        [effect] if effect.kind != EffectKind::Move && effect.rows.round() <= 1.0 => separately(effect, &mut steps),
        _ => {
            steps.extend(together.iter().filter_map(|effect| reread(effect)));
            let mut names: Vec<&str> = together.iter().map(|effect| &*effect.entry.structure.name).collect();
            names.dedup();
            let mutations = together.iter().flat_map(|effect| mutations(effect, plan, capabilities)).collect();
            steps
                .push((format!("commit to {} at once", names.join(", ")), Request::Commit { mutations, atomic: true }));
        }
    }
    last.into_iter().for_each(|effect| separately(effect, &mut steps));
    steps.extend(releases);
    steps
}
