//! What a mutation means for one row, of a structure or of an embed.

use crate::model::value::{Timestamp, Value};
use crate::storage::request::{Edit, Guard, Mutation};
use crate::storage::structure::{Embed, Row, Shape};

pub(crate) fn admits(shape: &Shape, stored: Option<&Row>, mutation: &Mutation, now: Timestamp) -> bool {
    let admits_embedded = |row: &Row, (at, inner): &(usize, Mutation)| {
        shape.columns[*at]
            .embed()
            .is_some_and(|embed| admits(&embed.shape, take(embed, &mut rows_of(&row[*at]), inner).as_ref(), inner, now))
    };
    match &mutation.guard {
        Guard::None => true,
        Guard::Absent => stored.is_none_or(|row| !shape.is_live(row, now)),
        Guard::Matches(values) => stored.is_some_and(|row| {
            values.iter().all(|(at, value)| row[*at] == *value)
                && mutation.compared.iter().all(|compared| compared.holds(row))
                && mutation.embedded.iter().all(|inner| admits_embedded(row, inner))
        }),
    }
}

impl Mutation {
    /// The row that it leaves in place of `stored`, whatever its guard says. An error is a sum that overflows.
    pub fn applied_to(&self, shape: &Shape, stored: Option<&Row>) -> Result<Option<Row>, String> {
        let Mutation { row: given, edit, embedded, .. } = self;
        let Some(mut row) = stored.cloned() else {
            return Ok(matches!(edit, Edit::Put { .. } | Edit::Accumulate).then(|| given.clone()));
        };
        let totals = Vec::from_iter(shape.key_len()..row.len());
        let (set, add) = match edit {
            Edit::Delete => return Ok(None),
            Edit::Put { .. } => return Ok(Some(given.clone())),
            Edit::Accumulate => (&[][..], &totals),
            Edit::Update { set, add } => (&set[..], add),
        };
        set.iter().for_each(|at| row[*at] = given[*at].clone());
        for at in add {
            let overflow = || format!("{} can't be added to `{}`, {}", given[*at], shape.columns[*at].name, row[*at]);
            row[*at] = row[*at].checked_add(&given[*at]).ok_or_else(overflow)?;
        }
        for (at, inner) in embedded {
            let Some(embed) = shape.columns[*at].embed() else { continue };
            let mut rows = rows_of(&row[*at]);
            let held = take(embed, &mut rows, inner);
            rows.extend(inner.applied_to(&embed.shape, held.as_ref())?);
            row[*at] = embed.value_of(rows);
        }
        Ok(Some(row))
    }
}

fn rows_of(embedded: &Value) -> Vec<Row> {
    embedded.elements().iter().map(|row| row.elements().to_vec()).collect()
}

fn take(embed: &Embed, rows: &mut Vec<Row>, mutation: &Mutation) -> Option<Row> {
    let key = &mutation.row[..embed.shape.key_len()];
    rows.iter().position(|row| row.starts_with(key)).map(|at| rows.remove(at))
}
