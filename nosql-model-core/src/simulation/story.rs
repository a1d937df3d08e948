//! Requests and rows in words.

use crate::model::value::Value;
use crate::storage::request::{Edit, Guard, Mutation, Reply, Request};
use crate::storage::structure::{Schema, Shape, StructureId};

pub(super) const NAMES: [&str; 3] = ["A", "B", "C"];
/// The items of a list that are spelled out.
const SHOWN: usize = 3;
/// The characters that tell a journal's rows apart. The rest is random in some.
const JOURNAL_NAME: usize = 9;

fn list(items: impl Iterator<Item = String>, separator: &str) -> String {
    let items: Vec<String> = items.collect();
    let more = (items.len() > SHOWN).then(|| format!("{} more", items.len() - SHOWN));
    items.into_iter().take(SHOWN).chain(more).collect::<Vec<_>>().join(separator)
}

/// A structure, and a key or the start of one.
pub(super) fn place(schema: &Schema, id: StructureId, key: &[Value]) -> String {
    if schema.journal() == Some(id) {
        let name = key.first().and_then(Value::as_text).unwrap_or_default();
        return format!("the journal's {}", name.get(..JOURNAL_NAME).unwrap_or(name));
    }
    let parts: Vec<String> = key.iter().take(schema[id].shape.key_len()).map(Value::to_string).collect();
    format!("{}({})", schema[id].name, parts.join(", "))
}

pub(super) fn assignments<'v>(shape: &Shape, values: impl Iterator<Item = (usize, &'v Value)>) -> String {
    list(values.map(|(at, value)| format!("{} = {value}", shape.columns[at].name)), ", ")
}

fn mutation(schema: &Schema, mutation: &Mutation) -> String {
    let place = place(schema, mutation.structure, &mutation.row);
    match mutation.edit {
        _ if schema.journal() != Some(mutation.structure) => {
            change(&schema[mutation.structure].shape, &place, mutation)
        }
        Edit::Put { replaces: true } => format!("stores {place}"),
        Edit::Put { .. } => format!("takes {place}"),
        Edit::Delete => format!("removes {place}"),
        _ => format!("commits to {place}"),
    }
}

fn change(shape: &Shape, place: &str, Mutation { row, edit, guard, compared, embedded, .. }: &Mutation) -> String {
    let of = |columns: &[usize]| assignments(shape, columns.iter().map(|at| (*at, &row[*at])));
    let own = match edit {
        Edit::Put { .. } => Some(format!("puts {place}")),
        Edit::Update { set, add } if set.is_empty() && add.is_empty() => {
            embedded.is_empty().then(|| format!("checks {place}"))
        }
        Edit::Update { set, add } if add.is_empty() => Some(format!("sets {} in {place}", of(set))),
        Edit::Update { add, .. } => Some(format!("adds {} to {place}", of(add))),
        Edit::Accumulate => Some(format!("adds {} to {place}", of(&Vec::from_iter(shape.key_len()..row.len())))),
        Edit::Delete => Some(format!("deletes {place}")),
    };
    let orders =
        compared.iter().map(|it| format!("{} {} {}", shape.columns[it.column].name, it.comparison.symbol(), it.value));
    let test = match guard {
        Guard::None => String::new(),
        Guard::Absent => " if it is absent".to_owned(),
        Guard::Matches(values) if values.is_empty() && compared.is_empty() => " if it is there".to_owned(),
        Guard::Matches(values) => {
            let equal = values.iter().map(|(at, value)| format!("{} = {value}", shape.columns[*at].name));
            format!(" if {}", list(equal.chain(orders), ", "))
        }
    };
    let within = embedded.iter().filter_map(|(at, inner)| {
        let embed = &shape.columns[*at].embed()?.shape;
        let key = list(inner.row[..embed.key_len()].iter().map(Value::to_string), ", ");
        Some(change(embed, &format!("{place}.{}({key})", shape.columns[*at].name), inner))
    });
    list(own.map(|own| own + &test).into_iter().chain(within), " and ")
}

/// What an actor does, to follow its name.
pub(super) fn step(schema: &Schema, request: &Request, reply: &Reply) -> String {
    let asked = match request {
        Request::Get { fetch, keys } => {
            format!("reads {}", list(keys.iter().map(|key| place(schema, fetch.structure, key)), ", "))
        }
        Request::Range { fetch, slices, .. } | Request::Count { fetch, slices } => {
            let starts = slices
                .iter()
                .map(|slice| place(schema, fetch.structure, &[&slice.partition[..], &slice.prefix].concat()));
            format!("lists {}", list(starts, ", "))
        }
        Request::Join(join) => return step(schema, &join.root, reply),
        Request::Scan(fetch) => format!("scans {}", schema[fetch.structure].name),
        Request::Modify(modification) => match &modification.pick {
            Some(pick) => format!(
                "changes rows of {}",
                place(schema, pick.structure, &[&pick.slice.partition[..], &pick.slice.prefix].concat())
            ),
            None => mutation(schema, &modification.mutation),
        },
        Request::Commit { mutations, atomic } => {
            let at_once = if *atomic && mutations.len() > 1 { ", all at once" } else { "" };
            format!("{}{at_once}", list(mutations.iter().map(|it| mutation(schema, it)), "; "))
        }
    };
    let found = match reply {
        Reply::Committed | Reply::Counts(_) => return asked,
        Reply::Found(rows) => rows.iter().flatten().count(),
        Reply::Runs(runs) => runs.iter().map(|run| run.rows.len()).sum(),
        Reply::Rows(rows) => rows.len(),
        _ => return format!("{asked}, which is refused"),
    };
    format!("{asked}, and finds {found} {}", if found == 1 { "row" } else { "rows" })
}
