//! The entries that an index has for a row of its base.

use std::collections::BTreeSet;

use crate::model::value::Value;
use crate::model::{Hop, Path};
use crate::storage::structure::{Column, Row, Shape, Source, shard_of};

/// Whether a column of an index can differ between the entries of one base row.
pub(crate) fn repeats(column: &Column, base: &Shape) -> bool {
    match &column.source {
        Source::Element(_) => base.find_name(&column.name).is_none(),
        Source::Term(term) => base.find(&term.path).is_none(),
        _ => false,
    }
}

/// One embedded row for each relationship along which the index expands further than its base.
type Relatives<'a> = Vec<(Hop, &'a Shape, &'a [Value])>;

pub(super) fn entries(index: &Shape, base: &Shape, row: &[Value]) -> Vec<Row> {
    let mut choices: Vec<Relatives<'_>> = vec![Vec::new()];
    for route in index.expands.iter().filter(|route| !base.expands.contains(route)) {
        let whole = base.columns.iter().zip(row).find_map(|(column, rows)| {
            let embed = column.embed().filter(|embed| route[..] == [embed.hop])?;
            (embed.limit.is_none() && embed.shape.filter.is_empty() && !embed.shape.grouped).then_some((embed, rows))
        });
        let Some((embed, rows)) = whole else { return Vec::new() };
        choices = product(&choices, rows.elements().iter().map(|row| (embed.hop, &embed.shape, row.elements())));
    }
    let entries = choices.iter().flat_map(|relatives| joined_entries(index, base, row, relatives));
    entries.collect::<BTreeSet<_>>().into_iter().collect()
}

fn joined_entries(index: &Shape, base: &Shape, row: &[Value], relatives: &Relatives<'_>) -> Vec<Row> {
    let value = |path: &Path| {
        let embedded = || relatives.iter().find_map(|(hop, shape, row)| row.get(shape.find(&path.beyond(&[*hop])?)?));
        base.find(path).and_then(|at| row.get(at)).or_else(embedded).cloned().unwrap_or_default()
    };
    if !index.filter.iter().all(|condition| condition.holds_for_literals(&value(&condition.term.path))) {
        return Vec::new();
    }
    index.columns.iter().fold(vec![Vec::new()], |mut entries, column| {
        let value = match &column.source {
            Source::Term(term) => term.apply(&value(&term.path)),
            Source::Shard { count, of } => shard_of(&of.iter().map(value).collect::<Vec<_>>(), *count),
            Source::Element(path) if repeats(column, base) => {
                return product(&entries, value(path).elements().iter().cloned());
            }
            _ => base.find_name(&column.name).and_then(|at| row.get(at)).cloned().unwrap_or_default(),
        };
        entries.iter_mut().for_each(|entry| entry.push(value.clone()));
        entries
    })
}

/// Each of `lists`, followed by each of `items`.
fn product<T: Clone>(lists: &[Vec<T>], items: impl Iterator<Item = T>) -> Vec<Vec<T>> {
    items.flat_map(|item| lists.iter().map(move |list| [&list[..], std::slice::from_ref(&item)].concat())).collect()
}
