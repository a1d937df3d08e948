//! What a modification means.

use super::{MemoryStore, admits, project};
use crate::model::Consistency;
use crate::model::value::{Timestamp, Type, Value};
use crate::storage::request::{Clears, Edit, Elements, Fetch, Guard, Modification, Pick, Picked, Reply};
use crate::storage::structure::{Row, Shape};

/// A row before a change, and after it.
type Versions = (Option<Row>, Option<Row>);

impl MemoryStore {
    /// What a modification would make of each row that it changes. An error is a sum that overflows.
    #[doc(hidden)]
    pub fn modified(&self, modification: &Modification, now: Timestamp) -> Result<Vec<Versions>, String> {
        let Modification { mutation, pick, creation, elements, .. } = modification;
        let shape = &self.schema[mutation.structure].shape;
        let keys = pick.as_ref().map_or_else(|| vec![self.key(mutation).to_vec()], |pick| self.picked(shape, pick));
        let mut all = Vec::new();
        for key in keys {
            let Some(stored) = self.row(mutation.structure, &key) else {
                all.extend(creation.clone().map(|row| (None, Some(row))));
                continue;
            };
            let has_some = |(at, change): &(usize, Elements)| {
                matches!((change, &shape.columns[*at].ty), (Elements::Add(new), Type::Set(_))
                    if new.elements().iter().any(|it| stored[*at].elements().contains(it)))
            };
            if (shape.is_live(stored, now) || pick.is_some())
                && admits(shape, Some(stored), mutation, now)
                && !elements.iter().any(has_some)
            {
                let row = mutation.applied_to(shape, Some(stored))?;
                all.push((Some(stored.clone()), row.map(|row| with_elements(shape, row, elements))));
            }
        }
        Ok(all)
    }

    /// The keys in `base` of the rows that are picked.
    fn picked(&self, base: &Shape, Pick { structure, slice, reverse, share }: &Pick) -> Vec<Vec<Value>> {
        let listing = &self.schema[*structure];
        let whole = Fetch::new(*structure, (0..listing.shape.columns.len()).collect(), Consistency::Strong);
        let mut rows = self.slice(&whole, slice, *reverse);
        match *share {
            Picked::First(limit) => rows.truncate(limit),
            Picked::All => {}
            Picked::Beyond(spared) => rows = rows.split_off(spared.min(rows.len())),
        }
        let start = listing.base.map_or(0, |_| listing.shape.key_len());
        let entries = self.tables[structure.index()].iter().filter(|(_, row)| rows.contains(row));
        entries.map(|(key, _)| key[start..start + base.key_len()].to_vec()).collect()
    }

    pub(super) fn modify(&mut self, modification: &Modification, now: Timestamp) -> Result<Reply, String> {
        let id = modification.mutation.structure;
        let (key_len, mut rows) = (self.schema[id].shape.key_len(), Vec::new());
        let wanted = Fetch::new(id, modification.returning.clone(), Consistency::Strong);
        for (before, after) in self.modified(modification, now)? {
            let Some(last) = after.clone().or(before.clone()) else { continue };
            self.replace(id, &last[..key_len], after);
            if self.is_duplicate(id, &last[..key_len]) {
                self.replace(id, &last[..key_len], before);
                return Ok(Reply::Duplicate);
            }
            rows.push(project(&wanted, &last));
        }
        Ok(match (&modification.pick, self.profile.capabilities.modifications.clears) {
            (Some(Pick { share: Picked::All, .. }), Clears::Blindly) => Reply::Counts(Vec::new()),
            (Some(Pick { share: Picked::All, .. }), _) => Reply::Counts(vec![rows.len() as u64]),
            _ => Reply::Rows(rows),
        })
    }

    /// Whether the engine's capabilities and the contract allow it.
    pub(super) fn can_modify(&self, modification: &Modification) -> bool {
        let Modification { mutation, pick, creation, elements, returning } = modification;
        let (can, structure) = (self.profile.capabilities.modifications, &self.schema[mutation.structure]);
        let (shape, deletes) = (&structure.shape, mutation.edit == Edit::Delete);
        let can_set = |at: &usize| {
            *at >= shape.key_len() && (shape.expiry.len() == 1 || shape.expiry.iter().all(|it| it.column != *at))
        };
        let can_pick = |pick: &Pick| {
            let is_bare = mutation.guard == Guard::Matches(Vec::new()) && mutation.compared.is_empty();
            can.can_pick(pick.share, deletes)
                && is_bare
                && (shape.expiry.is_empty() || can.clears == Clears::Blindly)
                && creation.is_none()
                && elements.is_empty()
        };
        (deletes || matches!(&mutation.edit, Edit::Update { set, add } if set.iter().chain(add).all(can_set)))
            && (can.by_key || pick.as_ref().is_some_and(|pick| pick.share == Picked::All))
            && structure.base.is_none()
            && matches!(mutation.guard, Guard::Matches(_))
            && pick.as_ref().is_none_or(can_pick)
            && (can.creations || creation.is_none())
            && (can.elements || elements.is_empty())
            && (can.returning || returning.is_empty())
    }
}

fn with_elements(shape: &Shape, mut row: Row, elements: &[(usize, Elements)]) -> Row {
    for (at, change) in elements {
        let mut items = row[*at].elements().to_vec();
        match change {
            Elements::Add(new) => items.extend_from_slice(new.elements()),
            Elements::Remove(_) if row[*at].is_null() => continue,
            Elements::Remove(gone) => items.retain(|item| !gone.elements().contains(item)),
        }
        if let Type::Set(_) = shape.columns[*at].ty {
            items.sort();
        }
        row[*at] = Value::List(items);
    }
    row
}
