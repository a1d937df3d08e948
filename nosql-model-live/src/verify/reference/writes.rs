//! The model's writes, as SQL statements inside a savepoint.

use std::collections::BTreeMap;

use nosql_model_core::call::{Call, Outcome, Receipt};
use nosql_model_core::model::{Action, Change, Clause, Condition, EntityId, Hop, Path, Write};
use nosql_model_core::value::Timestamp;

use super::cells::{Cell, to_cell};
use super::records::Run;
use super::sql::{Parameters, Sql, all, column, links, table};
use super::{Reference, ReferenceError, Result};

/// What every record meets.
const ANY: Clause<'static> = (&[], &[]);

impl Reference<'_> {
    /// Applies the whole of a write, or none of it.
    pub(crate) fn write(&self, write: &Write, call: &Call, now: Timestamp) -> Result<Receipt> {
        let mut run = Run { now, is_whole: write.creation.is_some(), changed: Vec::new(), last: BTreeMap::new() };
        self.expire(now)?;
        self.run("SAVEPOINT write", &[])?;
        let outcome = self.apply(write, call, &mut run);
        if !matches!(outcome, Ok(Outcome::Applied)) {
            self.run("ROLLBACK TO write", &[])?;
        }
        self.run("RELEASE write", &[])?;
        Ok(Receipt::new(write, outcome?, run.returned(self.model, write)))
    }

    /// Removes the records that have expired by `now`, with what they own.
    pub(super) fn expire(&self, now: Timestamp) -> Result<()> {
        for (id, entity) in self.model.entities() {
            let Some(retention) = entity.retention else { continue };
            let expired = format!("SELECT id FROM {} WHERE {} <= ?1", table(id), column(&Path::own(retention.field)));
            let cutoff = [now.plus_millis(-retention.keep.millis()).millis().into()];
            if self.model.counts_expired(id) {
                self.run(
                    &format!("INSERT INTO {0}_expired SELECT * FROM {0} WHERE id IN ({expired})", table(id)),
                    &cutoff,
                )?;
            }
            self.delete(id, self.ids(&expired, &cutoff)?)?;
        }
        Ok(())
    }

    fn apply(&self, write: &Write, call: &Call, run: &mut Run) -> Result<Outcome> {
        let main = &write.action;
        if let Some(creation) = &write.creation
            && self.named(main.entity, &[], call)?.is_none_or(|found| found.is_empty())
        {
            return self.apply(creation, call, run);
        }
        if !main.is_loading && self.lacks_parent(main, call)? {
            return Ok(Outcome::MissingParent);
        }
        let written = match main.change {
            Change::Insert { .. } => vec![self.insert(main, call, Vec::new(), run)?],
            _ if main.is_by_key() => self.named(main.entity, &[], call)?.unwrap_or_default(),
            _ => self.picked(main, &call.parameters)?,
        };
        if written.is_empty() && matches!(main.change, Change::Update { .. } | Change::Delete) {
            return Ok(if main.blind { Outcome::Applied } else { Outcome::NoMatch });
        }
        let reach = |action: &Action, starts: &[i64]| -> Result<_> {
            let inserts = matches!(action.change, Change::Insert { .. });
            let route = &action.route[..action.route.len().saturating_sub(inserts.into())];
            let entity = self.model.end(main.entity, route);
            Ok((entity, self.select(entity, Some((starts, route)), ANY, &call.parameters)?))
        };
        // The paths of a deleted record are those that it had.
        let mut early = Vec::new();
        for (index, action) in write.actions().enumerate() {
            if write.actions().take(index).any(|earlier| earlier.change == Change::Delete) {
                for id in &written {
                    early.push((index, *id, reach(action, &[*id])?.1));
                }
            }
        }

        let mut changed = Vec::new();
        for (index, action) in write.actions().enumerate() {
            let (entity, mut reached) = reach(action, &written)?;
            let left = self.select(main.entity, Some((&written, &[])), ANY, &call.parameters)?;
            let of_deleted = early.iter().filter(|(at, id, _)| *at == index && !left.contains(id));
            reached.extend(of_deleted.flat_map(|(.., records)| records));
            let (entries, conditions) = match index {
                0 => (std::slice::from_ref(call), ANY),
                _ => (call.also.get(&action.label).map_or(&[][..], Vec::as_slice), action.clause()),
            };
            let mut reached = self.select(entity, Some((&reached, &[])), conditions, &call.parameters)?;
            if index == 0 {
                reached.sort_by_key(|id| written.iter().position(|picked| picked == id));
            }
            let mut own = Vec::new();
            match (&action.change, action.route.last()) {
                (Change::Insert { .. }, None) => own.extend(reached),
                (Change::Insert { .. }, Some(hop)) => {
                    for entry in entries {
                        let Some(parent) = self.pick(entity, &[hop.reversed()], entry, &reached)? else { continue };
                        own.push(self.insert_relative(action, (parent, *hop), entry, run)?);
                        changed.push((entity, parent));
                    }
                }
                (Change::Link(hop) | Change::Unlink(hop), _) => {
                    for entry in entries {
                        let near = self.pick(entity, &[], entry, &reached)?;
                        let far = self.named(self.model.target(*hop), &[*hop], entry)?.and_then(|mut ids| ids.pop());
                        if let (Some(near), Some(far)) = (near, far) {
                            self.link(near, *hop, far, matches!(action.change, Change::Link(_)))?;
                        }
                    }
                }
                (Change::Update { .. } | Change::Delete, _) => {
                    for id in reached {
                        let entry = if index == 0 { Some(call) } else { self.entry_for(entity, id, entries)? };
                        self.remember(entity, id, run)?;
                        if !self.change(action, id, (entry.unwrap_or(&Call::new()), call), run)? {
                            return Ok(Outcome::RequirementFailed);
                        }
                        own.push(id);
                    }
                }
                _ => return Err(ReferenceError::UnknownAction),
            }
            changed.extend(own.iter().map(|id| (action.entity, *id)));
            changed.iter().try_for_each(|(entity, id)| self.remember(*entity, *id, run))?;
            run.changed.push(own);
            // A taken key stops the write, even if a later action would remove the record that has it.
            if matches!(action.change, Change::Insert { .. }) {
                for (entity, id) in &changed {
                    if self.is_duplicate(*entity, *id, [(&self.model[*entity].key[..], &[][..])])? {
                        return Ok(Outcome::Duplicate);
                    }
                }
            }
            self.expire(run.now)?;
        }
        for (entity, id) in changed {
            if self.is_duplicate(entity, id, self.model[entity].constraints())? {
                return Ok(Outcome::Duplicate);
            }
        }
        self.trim(write, run)?;
        Ok(Outcome::Applied)
    }

    /// Whether a main action names an owner, or an end of a link, that is checked and is not there.
    fn lacks_parent(&self, action: &Action, call: &Call) -> Result<bool> {
        let model = self.model;
        let named: Vec<(Hop, Vec<Hop>)> = match action.change {
            Change::Insert { .. } => model[action.entity]
                .hops
                .iter()
                .filter(|hop| model.holds(**hop))
                .map(|hop| (*hop, vec![*hop]))
                .collect(),
            Change::Link(hop) => vec![(hop.reversed(), Vec::new()), (hop, vec![hop])],
            _ => Vec::new(),
        };
        for (hop, route) in named.into_iter().filter(|(hop, _)| model.checks_parent(*hop)) {
            if self.named(model.target(hop), &route, call)?.is_some_and(|found| found.is_empty()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The records that meet the conditions, among those that a route leads to from some records.
    fn select(
        &self,
        entity: EntityId,
        among: Option<(&[i64], &[Hop])>,
        conditions: Clause<'_>,
        parameters: &Parameters,
    ) -> Result<Vec<i64>> {
        let mut sql = Sql::new(self.model, parameters);
        let among = among.map(|(starts, route)| sql.reached(starts, route, "root"));
        let filter = all(among.into_iter().chain([sql.admits("root", conditions)?]));
        self.ids(&format!("SELECT id FROM {} root WHERE {filter}", table(entity)), &sql.bound)
    }

    /// The records that a main action's `where`, order and limit pick.
    fn picked(&self, main: &Action, parameters: &Parameters) -> Result<Vec<i64>> {
        let mut sql = Sql::new(self.model, parameters);
        let filter = sql.admits("root", main.clause())?;
        self.in_order(main.entity, (&filter, &sql.bound), &main.order, (main.spared, main.limit))
    }

    fn in_order(
        &self,
        entity: EntityId,
        (filter, bound): (&str, &[Cell]),
        order: &[(Path, bool)],
        (skipped, limit): (Option<usize>, Option<usize>),
    ) -> Result<Vec<i64>> {
        let order = String::from_iter(
            order
                .iter()
                .map(|(path, descends)| format!("{} {}, ", column(path), if *descends { "DESC" } else { "ASC" })),
        );
        let (limit, skipped) = (limit.map_or(-1, |limit| limit as i64), skipped.unwrap_or(0));
        self.ids(
            &format!(
                "SELECT id FROM {} root WHERE {filter} ORDER BY {order}id LIMIT {limit} OFFSET {skipped}",
                table(entity)
            ),
            bound,
        )
    }

    /// Deletes what is beyond a cap, in the group of each record that the write may have brought there.
    fn trim(&self, write: &Write, run: &Run) -> Result<()> {
        for (action, ids) in write.actions().zip(&run.changed).filter(|(action, _)| !action.is_loading) {
            let Some(cap) = self.model[action.entity].cap.as_ref().filter(|cap| cap.is_filled_by(action)) else {
                continue;
            };
            let filter = all(cap.per.iter().map(|path| format!("{} = ?", column(path))));
            for record in ids.iter().filter_map(|id| run.last.get(&(action.entity, *id))) {
                let group = cap
                    .per
                    .iter()
                    .map(|path| to_cell(&record[path], &self.model[path.field].ty))
                    .collect::<Result<Vec<_>>>()?;
                self.delete(
                    action.entity,
                    self.in_order(action.entity, (&filter, &group), &cap.order, (Some(cap.limit), None))?,
                )?;
            }
        }
        Ok(())
    }

    fn given(&self, entry: &Call, path: &Path) -> Result<Cell> {
        let value = entry.values.get(&self.model.spell(path));
        value.map_or(Ok(Cell::Null), |value| to_cell(value, &self.model[path.field].ty))
    }

    /// The records with the key that an entry gives under `route`; `None` if it gives none.
    fn named(&self, entity: EntityId, route: &[Hop], entry: &Call) -> Result<Option<Vec<i64>>> {
        let paths = &self.model[entity].key;
        let key: Vec<Cell> = paths.iter().map(|path| self.given(entry, &path.under(route))).collect::<Result<_>>()?;
        if key.iter().all(|cell| *cell == Cell::Null) {
            return Ok(None);
        }
        let filter = all(paths.iter().map(|path| format!("{} = ?", column(path))));
        self.ids(&format!("SELECT id FROM {} WHERE {filter}", table(entity)), &key).map(Some)
    }

    /// The one of `reached` that an entry names, or else the only one.
    fn pick(&self, entity: EntityId, route: &[Hop], entry: &Call, reached: &[i64]) -> Result<Option<i64>> {
        let named = self.named(entity, route, entry)?;
        Ok(reached.iter().copied().find(|id| named.as_ref().is_none_or(|named| named.contains(id))))
    }

    /// The entry with a record's key, or else the one with no key.
    fn entry_for<'c>(&self, entity: EntityId, id: i64, entries: &'c [Call]) -> Result<Option<&'c Call>> {
        let (mut keyed, mut general) = (None, None);
        for entry in entries {
            match self.named(entity, &[], entry)? {
                Some(ids) if ids.contains(&id) => keyed = Some(entry),
                Some(_) => {}
                None => general = general.or(Some(entry)),
            }
        }
        Ok(keyed.or(general))
    }

    pub(super) fn stored(&self, entity: EntityId, id: i64, paths: &[Path]) -> Result<Vec<Cell>> {
        let columns = paths.iter().map(column).collect::<Vec<_>>().join(", ");
        let rows = self.rows(&format!("SELECT {columns} FROM {} WHERE id = ?1", table(entity)), &[id.into()])?;
        Ok(rows.concat())
    }

    /// The values of the reference `hop` that lead to the record `id`.
    fn reference_to(&self, hop: Hop, id: i64) -> Result<Vec<(Path, Cell)>> {
        let target = self.model.target(hop);
        Ok(self.model.reference(hop).into_iter().zip(self.stored(target, id, &self.model[target].key)?).collect())
    }

    fn insert(&self, action: &Action, entry: &Call, fixed: Vec<(Path, Cell)>, run: &Run) -> Result<i64> {
        let (entity, mut cells) = (action.entity, self.assigned(action, entry, None, run)?);
        cells.extend(fixed);
        let cells = Vec::from_iter(self.model.record_paths(entity).iter().map(|path| cells[path].clone()));
        self.run(&format!("INSERT INTO {} VALUES (NULL{})", table(entity), ", ?".repeat(cells.len())), &cells)?;
        Ok(self.connection.last_insert_rowid())
    }

    /// Inserts a record that `hop` leads to from the record `near`.
    fn insert_relative(&self, action: &Action, (near, hop): (i64, Hop), entry: &Call, run: &Run) -> Result<i64> {
        let back = hop.reversed();
        let fixed = if self.model.holds(back) { self.reference_to(back, near)? } else { Vec::new() };
        let id = self.insert(action, entry, fixed, run)?;
        if self.model.holds(hop) {
            self.update(self.model.source(hop), near, self.reference_to(hop, id)?)?;
        } else if self.model.is_link(hop) {
            self.link(near, hop, id, true)?;
        }
        Ok(id)
    }

    fn link(&self, near: i64, hop: Hop, far: i64, linked: bool) -> Result<()> {
        let (links, from, to) = links(hop);
        let statement = if linked {
            format!("INSERT OR IGNORE INTO {links} ({from}, {to}) VALUES (?1, ?2)")
        } else {
            format!("DELETE FROM {links} WHERE {from} = ?1 AND {to} = ?2")
        };
        self.run(&statement, &[near.into(), far.into()])
    }

    /// Updates or deletes one record, and says whether its `require` held.
    fn change(&self, action: &Action, id: i64, (entry, call): (&Call, &Call), run: &Run) -> Result<bool> {
        let entity = action.entity;
        let parameters = call.parameters.clone().into_iter().chain(entry.parameters.clone()).collect();
        let meets = |conditions| {
            Ok::<_, ReferenceError>(!self.select(entity, Some((&[id], &[])), conditions, &parameters)?.is_empty())
        };
        // An earlier delete of the same action may have owned it.
        if !meets(action.requirement())? {
            return Ok(!meets(ANY)?);
        }
        match self.record(entity, id)? {
            Some(old) if action.change != Change::Delete => {
                self.update(entity, id, self.assigned(action, entry, Some(&old), run)?.into_iter().collect())?
            }
            _ => self.delete(entity, vec![id])?,
        }
        Ok(true)
    }

    fn update(&self, entity: EntityId, id: i64, values: Vec<(Path, Cell)>) -> Result<()> {
        values.into_iter().try_for_each(|(path, cell)| {
            self.run(&format!("UPDATE {} SET {} = ?1 WHERE id = ?2", table(entity), column(&path)), &[cell, id.into()])
        })
    }

    fn delete(&self, entity: EntityId, ids: Vec<i64>) -> Result<()> {
        for id in ids {
            for hop in &self.model[entity].hops {
                if self.model.owns(*hop) {
                    let owned = self.model.target(*hop);
                    self.delete(owned, self.select(owned, Some((&[id], &[*hop])), ANY, &Parameters::new())?)?;
                } else if self.model.is_link(*hop) {
                    let (links, near, _) = links(*hop);
                    self.run(&format!("DELETE FROM {links} WHERE {near} = ?1"), &[id.into()])?;
                }
            }
            self.run(&format!("DELETE FROM {} WHERE id = ?1", table(entity)), &[id.into()])?;
        }
        Ok(())
    }

    /// Whether another record has this one's key, or one of its unique values.
    fn is_duplicate<'c>(
        &self,
        entity: EntityId,
        id: i64,
        lists: impl IntoIterator<Item = (&'c [Path], &'c [Condition])>,
    ) -> Result<bool> {
        let (name, none) = (table(entity), Parameters::new());
        for (paths, filter) in lists {
            let mut sql = Sql::new(self.model, &none);
            let (id, counted) =
                (sql.bind(id), [sql.admits("this", (filter, &[]))?, sql.admits("other", (filter, &[]))?]);
            let same =
                all(paths.iter().map(column).map(|column| format!("this.{column} = other.{column}")).chain(counted));
            let others = format!(
                "SELECT other.id FROM {name} this, {name} other WHERE this.id = {id} AND other.id <> {id} AND {same}"
            );
            if !self.ids(&others, &sql.bound)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
