//! That the records which a rollout moves are in their new homes, before the old ones go.

use nosql_model_core::Model;
use nosql_model_core::execute::Fact;
use nosql_model_core::model::{Change, Consistency, EntityId, Hop};
use nosql_model_core::request::Fetch;
use nosql_model_core::rollout::Stage;
use nosql_model_core::structure::{Role, Schema, Shape, Structure, StructureId};
use nosql_model_core::value::Value;

use super::audit::reconcile;
use super::rows::{scan, tables, whole};
use super::scratch::Scratch;
use super::steps::Site;
use super::{DataError, Maintenance, Observer, Options};

fn named<'s>(schema: &'s Schema, name: &str) -> Option<&'s Structure> {
    schema.structures().map(|(_, structure)| structure).find(|structure| structure.name == name)
}

/// That the new homes have just what the old ones do, while the application writes both.
pub(super) fn check_in_step<D: Maintenance>(
    site: &Site<'_, D>,
    advice: &str,
    observe: Observer<'_>,
) -> Result<(), DataError> {
    let [both, new] = [Stage::Expanded, Stage::New].map(|stage| site.rollout.deployment(stage));
    let is_new_home = |structure: &Structure| {
        structure.unread && named(new.executor.schema(), &structure.name).is_some_and(|held| held.role == Role::Home)
    };
    if !both.executor.schema().structures().any(|(_, structure)| is_new_home(structure)) {
        return Ok(());
    }
    let options = Options { repair: false, ..site.options.clone() };
    let audit = site.at(Stage::Expanded, |driver| reconcile(driver, both, &is_new_home, &options, observe))?;
    match audit.structures.iter().map(|structure| structure.drifted).sum::<u64>() {
        0 => Ok(()),
        rows => {
            let example =
                audit.examples.first().map_or(String::new(), |drift| drift.row.replace(char::is_control, " "));
            Err(DataError::refused(
                format!("{rows} rows differ between the old homes and the new, such as {example}"),
                advice,
            ))
        }
    }
}

/// That each record and link whose old home is one of `removed` is in its new home, or may have been deleted since.
pub(super) fn check_held<D: Maintenance>(
    site: &Site<'_, D>,
    removed: &[String],
    observe: Observer<'_>,
) -> Result<(), DataError> {
    let [old, new] = [Stage::Old, Stage::New].map(|stage| &site.rollout.deployment(stage).executor);
    let mut homes = tables(old.schema());
    homes.retain(|(_, structure)| structure.role == Role::Home && removed.contains(&structure.name));
    let leaving: Vec<_> = homes.into_iter().filter_map(|home| Some((leaving(home, new.schema())?, home.1))).collect();
    if leaving.is_empty() || site.options.allow_loss {
        return Ok(());
    }
    let held =
        Held { old: old.schema().model(), new: new.schema().model(), scratch: Scratch::new(new.schema().model())? };
    site.at(Stage::New, |driver| {
        for (id, structure) in tables(new.schema()).into_iter().filter(|(_, structure)| structure.role == Role::Home) {
            let note =
                |row: &[Value], _| new.facts_in(id, row).iter().try_for_each(|fact| held.scratch.add(fact).map(drop));
            scan(driver, &whole(id, structure), &structure.name, None, observe, note)?;
        }
        Ok(())
    })?;
    let (mut lost, mut example) = (0, None);
    site.at(Stage::Old, |driver| {
        for (fetch, structure) in &leaving {
            let stays = named(new.schema(), &structure.name).is_some();
            scan(driver, fetch, &structure.name, None, observe, |row, _| {
                let facts = if structure.shape.is_live(row, site.options.now) {
                    old.facts_in(fetch.structure, row)
                } else {
                    Vec::new()
                };
                // The first is the row's own record.
                for fact in facts.iter().skip(usize::from(stays)) {
                    if let Some(name) = held.lacks(fact)? {
                        lost += 1;
                        example.get_or_insert(name);
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    })?;
    example.map_or(Ok(()), |example| {
        let problem = format!("this step would remove {lost} records that their new homes lack, such as {example}");
        Err(DataError::refused(problem, "if they are meant to go, add `--allow-loss`"))
    })
}

/// What to read of an old home, if records leave it: all of it, or the embedded lists that it loses.
fn leaving((id, structure): (StructureId, &Structure), new: &Schema) -> Option<Fetch> {
    let Some(later) = named(new, &structure.name) else { return Some(whole(id, structure)) };
    let Shape { columns, .. } = &structure.shape;
    let is_kept = |at: &usize| later.shape.find_name(&columns[*at].name).is_some();
    let is_home = |at: &usize| columns[*at].embed().is_some_and(|embed| embed.role == Role::Home);
    // Rows that the new stage wrote lack the other columns that go.
    let wanted = (0..columns.len()).filter(|at| is_kept(at) != is_home(at)).collect();
    (0..columns.len()).any(|at| is_home(&at) && !is_kept(&at)).then(|| Fetch::new(id, wanted, Consistency::Strong))
}

/// The records in the new homes.
struct Held<'m> {
    old: &'m Model,
    new: &'m Model,
    scratch: Scratch<'m>,
}

impl Held<'_> {
    /// The name of a record or link of the old model, if it is missing and no write of the new one can have removed it.
    fn lacks(&self, fact: &Fact) -> Result<Option<String>, DataError> {
        let old = self.old;
        Ok(match fact {
            Fact::Record(entity, values) => {
                let paths = old.record_paths(*entity);
                let pick = |wanted: &[_]| -> Vec<Value> {
                    wanted
                        .iter()
                        .filter_map(|path| Some(values.get(paths.iter().position(|held| held == path)?)?.clone()))
                        .collect()
                };
                let (Some(later), key) = (self.entity(*entity), pick(&old[*entity].key)) else { return Ok(None) };
                let mut is_explained = self.has(later, &key)? || self.may_have_gone_alone(later)?;
                for hop in old[*entity]
                    .hops
                    .iter()
                    .filter(|hop| self.hop(**hop).is_some_and(|hop| self.new.owns(hop.reversed())))
                {
                    is_explained |= self.has_gone(old.target(*hop), &pick(&old.reference(*hop)))?;
                }
                (!is_explained).then(|| format!("{} {}", old[*entity].name, Value::List(key)))
            }
            Fact::Link(hop, near, far) => {
                let Some(later) = self.hop(*hop) else { return Ok(None) };
                let unlinks =
                    |change: &Change| matches!(change, Change::Unlink(held) if held.relationship == later.relationship);
                let is_explained = self.scratch.has_link(later, near, far)?
                    || self.new.writes().iter().flat_map(|write| write.actions()).any(|action| unlinks(&action.change))
                    || self.has_gone(old.source(*hop), near)?
                    || self.has_gone(old.target(*hop), far)?;
                (!is_explained).then(|| format!("{} {}", old.spell_hop(*hop), Value::List([&near[..], far].concat())))
            }
            _ => None,
        }
        .map(|name| name.replace(char::is_control, " ")))
    }

    fn entity(&self, old: EntityId) -> Option<EntityId> {
        self.new.find_entity(&self.old[old].name)
    }

    fn hop(&self, old: Hop) -> Option<Hop> {
        let name = self.old.spell_hop(old);
        self.new[self.entity(self.old.source(old))?].hops.iter().copied().find(|hop| self.new.spell_hop(*hop) == name)
    }

    fn has(&self, entity: EntityId, key: &[Value]) -> Result<bool, DataError> {
        Ok(self.scratch.get(entity, key)?.is_some())
    }

    /// Whether such records expire, or a write deletes them. That is no reason for every one of them to be missing.
    fn may_have_gone_alone(&self, entity: EntityId) -> Result<bool, DataError> {
        let mut actions = self.new.writes().iter().flat_map(|write| write.actions());
        let is_deleted = actions.any(|action| action.entity == entity && action.change == Change::Delete);
        Ok(self.new[entity].retention.is_some() || (is_deleted && self.scratch.has_any(entity)?))
    }

    /// Whether a record of the old model is missing, as it may be, and so has taken with it what hung from it.
    fn has_gone(&self, old: EntityId, key: &[Value]) -> Result<bool, DataError> {
        let Some(entity) = self.entity(old) else { return Ok(true) };
        Ok((self.new.is_deleted(entity) || self.new[entity].retention.is_some()) && !self.has(entity, key)?)
    }
}
