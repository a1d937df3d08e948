//! The reads that a write makes first, to learn what it has to know.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::gather::{Gathered, Reached};
use super::{EffectKind, PlannedWrite};
use crate::estimate::HotRecord;
use crate::model::{Action, Change, Order, SortBy, Write};
use crate::model::{EntityId, Hop, Include, Model, Path, Query};
use crate::plan::{RequiredFields, RowMapping};
use crate::planner::PlannedRead;
use crate::planner::{Catalog, Freshness, PlanRequest, Planner};
use crate::storage::structure::is_perishable;
use crate::storage::structure::{Source, StructureId};

/// A read that a write makes for itself.
#[derive(Clone, Debug)]
pub(crate) struct PlannedPreRead {
    pub(crate) planned: Arc<PlannedRead>,
    /// The outer values that take a record's key.
    pub(crate) outer: Vec<u32>,
    pub(crate) locator: Vec<Path>,
    pub(crate) mapping: RowMapping,
}

impl PlannedPreRead {
    pub(super) fn scans(&self) -> bool {
        !self.planned.estimate.scanned.is_empty()
    }
}

/// Adds a write's reads to its plan. Each method gives `None` if something has to be known that can't be read.
pub(super) struct PreReads<'a> {
    pub(super) planner: &'a Planner<'a>,
    pub(super) catalog: &'a Catalog,
    pub(super) write: &'a Write,
    pub(super) gathered: &'a Gathered<'a>,
    pub(super) plan: &'a mut PlannedWrite,
    /// The round trips that come before the reads in hand.
    pub(super) start: f64,
}

impl<'a> PreReads<'a> {
    fn action(&self, index: usize) -> &'a Action {
        index.checked_sub(1).map_or(&self.write.action, |at| &self.write.also[at])
    }

    fn runs(&self, action: &Action) -> f64 {
        self.planner.statistics.records_per_call(&self.write.action, action)
    }

    /// How often a usual call reads what an action names.
    fn usual_runs(&self, index: usize) -> f64 {
        let is_assumed = self.plan.assumes && !self.write.also.is_empty();
        if is_assumed { 0.0 } else { self.runs(self.action(index)) }
    }

    fn by_key(&self, entity: EntityId, required: &RequiredFields) -> Option<PlannedPreRead> {
        let key = |request: &mut PlanRequest| request.bind(self.planner.model[entity].key.clone());
        self.planner.pre_read(self.catalog, entity, required, Freshness::Strong, key)
    }

    /// The read of the written records, unless the key tells all that is needed and a guard can check that they are there.
    pub(super) fn target(&self, spares_presence: bool) -> Option<Option<PlannedPreRead>> {
        let (model, main) = (self.planner.model, &self.write.action);
        let key_suffices = self.gathered.main.follows_from_key(model, main.entity);
        // Adding to a counter can't be guarded, so one of its shards is asked whether the record is there.
        let counter = main.increments().iter().find_map(|field| self.catalog.counter(*field));
        let is_unread = match main.change {
            Change::Insert { .. } => true,
            Change::Link(hop) => key_suffices && !self.gathered.parents.contains(&(0, hop.reversed())),
            Change::Unlink(_) => key_suffices,
            // What is added for a missing record would count for a later one with its key.
            _ if counter.is_some() && !(main.blind && model.has_generated_key(main.entity)) => false,
            _ => {
                key_suffices
                    && spares_presence
                    && main.is_by_key()
                    && !main.requires()
                    && (main.blind || !main.can_be_void())
            }
        };
        if is_unread {
            return Some(None);
        }
        let by_key = main.is_by_key();
        let target =
            self.planner.pre_read(self.catalog, main.entity, &self.gathered.main, Freshness::Strong, |request| {
                request.aim(model, main);
                request.counter = counter.filter(|_| by_key && key_suffices);
                if by_key { request.bind(model[main.entity].key.clone()) } else { Vec::new() }
            })?;
        Some(Some(target))
    }

    /// Reads each record that the caller names by a reference, for the values that are copied from it.
    pub(super) fn seeds(&mut self) -> Option<()> {
        let (model, statistics) = (self.planner.model, self.planner.statistics);
        for ((index, hop), required) in &self.gathered.seeds {
            if self.gathered.reads_seed(*index, *hop, required) {
                let seed = self.by_key(model.target(*hop), required)?;
                let (runs, first) = (self.usual_runs(*index), self.plan.estimate.lookups.len());
                self.plan.read(&seed, runs, self.start);
                let share = statistics.hot_record(model.source(*hop), &[*hop]).share;
                self.plan.estimate.note_hot_record(first, HotRecord::found(share, runs));
                self.plan.seeds.insert((*index, *hop), seed);
            }
        }
        Some(())
    }

    /// Reads each record whose key an action's route and `where` give.
    pub(super) fn keyed(&mut self) -> Option<()> {
        for (index, required) in &self.gathered.keyed {
            let read = self.by_key(self.action(*index).entity, required)?;
            self.plan.read(&read, self.usual_runs(*index), self.start);
            self.start = self.plan.estimate.round_trips;
            self.plan.keyed.insert(*index, read);
        }
        Some(())
    }

    /// Looks for each link that a total counts, since linking twice must not count twice.
    pub(super) fn probes(&mut self) -> Option<()> {
        for index in &self.gathered.probes {
            let action = self.action(*index);
            let (Change::Link(hop) | Change::Unlink(hop)) = action.change else { continue };
            let probe = self.planner.probe(self.catalog, hop)?;
            // A new record has no links yet.
            let is_new = matches!(self.write.action.change, Change::Insert { .. }) && action.route.is_empty();
            self.plan.read(&probe, if is_new { 0.0 } else { self.runs(action) }, self.start);
            self.plan.probes.insert(*index, probe);
        }
        Some(())
    }

    /// Looks for the new key of each of `inserts`: at the new record's own place, or else anywhere.
    pub(super) fn vacancies(&mut self, inserts: Vec<(usize, bool)>) -> Option<()> {
        for (index, is_located) in inserts {
            let (action, nothing) = (self.action(index), RequiredFields::default());
            let at_home = is_located.then(|| self.planner.at_home(self.catalog, action.entity, &nothing, true));
            let vacancy = at_home.flatten().or_else(|| self.by_key(action.entity, &nothing));
            // No insert is made to scan unless it asks for the check. `uniqueness` reports what its guard can miss.
            if action.change != (Change::Insert { if_absent: true })
                && vacancy.as_ref().is_none_or(PlannedPreRead::scans)
            {
                self.plan.forgone.extend(vacancy.iter().flat_map(|read| read.planned.estimate.scanned.clone()));
                continue;
            }
            let vacancy = vacancy?;
            self.plan.read(&vacancy, self.runs(action), self.start);
            self.plan.vacancies.insert(index, vacancy);
        }
        Some(())
    }

    /// Reads the relative that moves up into each subset which may lose a row.
    pub(super) fn refills(&mut self) -> Option<()> {
        for (structure, chain) in &self.gathered.refills {
            let refill = self.planner.refill(self.catalog, *structure, chain)?;
            let first = self.plan.estimate.lookups.len();
            let takes_out = |it: &Reached| {
                it.entry.id == *structure
                    && it.rows.chain == *chain
                    && !matches!(it.rows.kind, EffectKind::Put | EffectKind::Update)
            };
            self.plan.read(&refill, f64::from(self.gathered.reached.iter().any(takes_out)), self.start);
            let drained = self.gathered.effects.iter().filter(|effect| effect.entry.id == *structure);
            let needed = drained.map(|effect| effect.written().overall).reduce(f64::max).unwrap_or(1.0);
            // Only a full subset is refilled, so the range is long.
            let columns = &self.catalog[*structure].structure.shape.columns;
            let subset = if let [at] = chain[..] { columns[at].embed() } else { None };
            let (full, limit) =
                subset.map_or((1.0, None), |embed| (self.planner.statistics.share_in_full(embed), embed.limit));
            for lookup in &mut self.plan.estimate.lookups[first..] {
                lookup.needed = needed * full;
                lookup.per_read.offered += if lookup.is_joined { 0.0 } else { limit.unwrap_or(0) as f64 };
            }
            self.plan.refills.insert((*structure, chain.clone()), refill);
        }
        Some(())
    }
}

impl Planner<'_> {
    /// A read of what is `required`. `aim` says of which records, and gives the outer values that take their key.
    pub(super) fn pre_read(
        &self,
        catalog: &Catalog,
        entity: EntityId,
        required: &RequiredFields,
        freshness: Freshness,
        aim: impl FnOnce(&mut PlanRequest) -> Vec<u32>,
    ) -> Option<PlannedPreRead> {
        let (query, mapping) = required.query(self.model, entity);
        let mut request = PlanRequest { raw: true, ..PlanRequest::new(query, freshness) };
        let outer = aim(&mut request);
        Some(PlannedPreRead { planned: self.plan(catalog, &request)?, outer, locator: Vec::new(), mapping })
    }

    /// A read of whether two records are linked, at the links' home if their keys find that.
    pub(super) fn probe(&self, catalog: &Catalog, hop: Hop) -> Option<PlannedPreRead> {
        let (model, far) = (self.model, self.model.target(hop));
        let read = |at_home| {
            self.pre_read(catalog, far, &RequiredFields::default(), Freshness::Strong, |request| {
                request.at_home = at_home;
                [request.correlate(model, hop), request.bind(model[far].key.clone())].concat()
            })
        };
        read(true).filter(|read| !read.scans()).or_else(|| read(false))
    }

    /// A read of a subset's rows, and of one more.
    fn refill(&self, catalog: &Catalog, structure: StructureId, chain: &[usize]) -> Option<PlannedPreRead> {
        let entry = &catalog[structure];
        let (mut shape, mut level, mut found) = (&entry.structure.shape, &entry.level, None);
        for column in chain {
            let embed = shape.columns[*column].embed()?;
            (shape, level, found) =
                (&embed.shape, &level.embeds.iter().find(|held| held.column == *column)?.level, Some(embed));
        }
        let embed = found?;
        let order = shape.sort_key().iter().zip(&shape.descending).map(|(column, descending)| match &column.source {
            Source::Term(term) => Some(Order { by: SortBy::Term(term.clone()), descending: *descending }),
            _ => None,
        });
        let order: Vec<Order> = order.collect::<Option<_>>()?;
        let required = level.all_required();
        self.pre_read(catalog, shape.entity, &required, Freshness::Strong, |request| {
            (request.query.conditions, request.query.order) = (shape.filter.clone(), order);
            request.query.limit = embed.limit.map(|limit| limit + 1);
            request.correlate(self.model, embed.hop)
        })
    }
}

impl RequiredFields {
    /// The query that reads it, and how to take in that query's rows.
    pub(crate) fn query(&self, model: &Model, entity: EntityId) -> (Query, RowMapping) {
        self.folded(model).unfolded_query(model, entity)
    }

    /// Moves what is needed of a parent by way of its children up to the parent itself.
    fn folded(&self, model: &Model) -> RequiredFields {
        let mut folded = RequiredFields { hops: BTreeMap::new(), ..self.clone() };
        for (hop, required) in &self.hops {
            let mut required = required.folded(model);
            let parent = if model.holds(hop.reversed()) { required.hops.remove(&hop.reversed()) } else { None };
            folded.at(&[*hop]).merge(&required);
            folded.merge(&parent.unwrap_or_default());
        }
        folded
    }

    fn unfolded_query(&self, model: &Model, entity: EntityId) -> (Query, RowMapping) {
        let mut query = Query::of(entity);
        let mapping = self.select(model, entity, &[], &mut query);
        (query, mapping)
    }

    fn select(&self, model: &Model, entity: EntityId, route: &[Hop], query: &mut Query) -> RowMapping {
        let mut position = |path: Path| {
            query.select.iter().position(|held| *held == path).unwrap_or_else(|| {
                query.select.push(path);
                query.select.len() - 1
            })
        };
        let mut mapping = RowMapping {
            entity,
            key: model[entity].key.iter().map(|path| position(path.under(route))).collect(),
            fields: self.fields.iter().map(|field| (*field, position(Path::own(*field).under(route)))).collect(),
            selected: Vec::new(),
            included: Vec::new(),
        };
        for (hop, required) in &self.hops {
            let (target, route) = (model.target(*hop), [route, &[*hop]].concat());
            // Only a read of the record itself shows that it has expired, or been deleted.
            let leads_back = required.hops.contains_key(&hop.reversed());
            let checked = ((required.alive || leads_back) && model.may_dangle(*hop))
                || (is_perishable(model, *hop)
                    && (hop.forward || required.alive || !required.follows_from_key(model, target)));
            if model.is_many(*hop) || checked {
                let (nested, rows) = required.unfolded_query(model, target);
                mapping.included.push((*hop, query.includes.len(), rows));
                query.includes.push(Include { route: route.clone(), query: nested });
            }
            if model.holds(*hop) || !(model.is_many(*hop) || checked) {
                let required = if checked { &RequiredFields::default() } else { required };
                mapping.selected.push((*hop, required.select(model, target, &route, query)));
            }
        }
        mapping
    }
}
