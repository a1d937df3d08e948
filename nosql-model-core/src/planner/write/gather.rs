//! Gathering, over all a write's actions and all structures, what it needs to know and what it changes.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::effect::{ChangedRecords, moved_share, way_to_row};
use super::maintenance::{AffectedRows, Setting, Trigger};
use super::needs::own_needs;
use crate::model::{Action, Change, EntityId, FieldId, Hop, KeyPart, Model, Path, Term, Write};
use crate::plan::RequiredFields;
use crate::planner::{Catalog, CatalogEntry, CatalogKey, Effect, EffectKind, Planner, Timing};
use crate::storage::profile::Transactions;
use crate::storage::structure::{Column, Form, Role, StructureId, expiry_sources, paths};

/// One place that an action reaches.
pub(super) struct Reached {
    pub(super) action: usize,
    pub(super) entry: Arc<CatalogEntry>,
    /// The entity of the changed record, with the hop of the changed link or reference.
    pub(super) entity: EntityId,
    pub(super) link: Option<Hop>,
    /// Whether that record is the action's own.
    pub(super) is_direct: bool,
    /// The hop from the owner that it is deleted with.
    pub(super) owner: Option<Hop>,
    pub(super) rows: AffectedRows,
}

impl Reached {
    pub(super) fn is_total(&self) -> bool {
        self.rows.total_of.is_some() || self.entry.structure.counter
    }

    /// Whether the rows are those of owned records, or of links, and go with a deleted record.
    pub(super) fn is_cascaded(&self) -> bool {
        let is_of_relatives = !self.is_direct || !self.rows.route.is_empty() || !self.entry.level.expands.is_empty();
        self.rows.kind == EffectKind::Delete && self.link.is_none() && is_of_relatives
    }
}

pub(super) struct Gathered<'a> {
    planner: &'a Planner<'a>,
    catalog: &'a Catalog,
    pub(super) actions: Vec<&'a Action>,
    /// Whether the write goes through the journal, and so changes nothing that it hasn't read.
    pub(super) is_journaled: bool,
    /// What is needed of the written record, if it exists already.
    pub(super) main: RequiredFields,
    /// What is needed of each record that the caller names, by action and the hop that leads to it.
    pub(super) seeds: BTreeMap<(usize, Hop), RequiredFields>,
    /// What is needed of the record of each further action that names it by its key.
    pub(super) keyed: BTreeMap<usize, RequiredFields>,
    /// The actions that must know whether their link is there.
    pub(super) probes: BTreeSet<usize>,
    /// The subsets that may need refilling.
    pub(super) refills: BTreeSet<(StructureId, Vec<usize>)>,
    pub(super) structures: BTreeSet<StructureId>,
    pub(super) effects: Vec<Effect>,
    pub(super) reached: Vec<Reached>,
    /// The effects on totals that a worker counts, which are not among the others.
    pub(super) recounts: BTreeMap<StructureId, Effect>,
    /// The parents that must be there, by action and the hop that leads to them.
    pub(super) parents: BTreeSet<(usize, Hop)>,
    /// The owners that the commit itself checks, by the hop that leads to them, each with its home.
    pub(super) checked_owners: BTreeMap<Hop, StructureId>,
    /// What is needed of a deleted record's relatives, and how many such records there are.
    pub(super) leftovers: BTreeMap<Hop, (RequiredFields, f64)>,
    /// Whether each written record may have a commit of its own.
    pub(super) is_separable: bool,
    /// The effects of the action in hand, by the rows that they fall on.
    pending: BTreeMap<(StructureId, Vec<Hop>), Effect>,
    /// Likewise, the positions of the effects that patch the rows of one record.
    patched: BTreeMap<(StructureId, Vec<Hop>), usize>,
}

impl<'a> Gathered<'a> {
    fn new(planner: &'a Planner<'a>, catalog: &'a Catalog, actions: Vec<&'a Action>) -> Self {
        let (main, seeds, probes, refills, structures, effects, pending, patched) = Default::default();
        let (reached, parents, leftovers, is_separable, keyed) = Default::default();
        Self {
            planner,
            catalog,
            actions,
            is_journaled: false,
            checked_owners: BTreeMap::new(),
            recounts: BTreeMap::new(),
            reached,
            parents,
            leftovers,
            is_separable,
            main,
            seeds,
            keyed,
            probes,
            refills,
            structures,
            effects,
            pending,
            patched,
        }
    }

    pub(super) fn of_write(
        planner: &'a Planner<'a>,
        catalog: &'a Catalog,
        write: &'a Write,
        is_journaled: bool,
    ) -> Self {
        let (model, main) = (planner.model, &write.action);
        let is_separable = !main.is_by_key()
            && write.also.is_empty()
            && !write.atomic
            && !is_journaled
            && !model[main.entity].constrained().any(|path| main.changes(path.first_part()));
        let gather = |is_separable| {
            let mut gathered =
                Self { is_separable, is_journaled, ..Self::new(planner, catalog, write.actions().collect()) };
            for index in 0..gathered.actions.len() {
                gathered.action(index);
                if !main.is_loading {
                    gathered.check_parents(index);
                }
                gathered.settle();
            }
            gathered
        };
        let gathered = gather(is_separable);
        if is_separable && gathered.is_entangled() { gather(false) } else { gathered }
    }

    /// Whether the rows of one written record can depend on another, so that apart they would race each other.
    fn is_entangled(&self) -> bool {
        fn reaches(
            model: &Model,
            required: &RequiredFields,
            changed: &BTreeSet<EntityId>,
            owner: Option<Option<Hop>>,
        ) -> bool {
            required.hops.iter().any(|(hop, below)| match owner {
                Some(_) if model.owns(*hop) => reaches(model, below, changed, Some(Some(hop.reversed()))),
                Some(Some(back)) if back == *hop => reaches(model, below, changed, Some(None)),
                _ => changed.contains(&model.target(*hop)) || reaches(model, below, changed, None),
            })
        }
        let (model, changed) = (self.model(), self.reached.iter().map(|reached| reached.entity).collect());
        let is_named =
            |((_, hop), far): (&(usize, Hop), &RequiredFields)| reaches(model, &far.under(&[*hop]), &changed, None);
        reaches(model, &self.main, &changed, Some(None)) || self.seeds.iter().any(is_named)
    }

    /// For the refresh of one record's streamed copies.
    pub(super) fn of_refresh(
        planner: &'a Planner<'a>,
        catalog: &'a Catalog,
        entity: EntityId,
        fields: &[FieldId],
    ) -> Self {
        let mut gathered = Self::new(planner, catalog, Vec::new());
        let changed_records = ChangedRecords {
            route: Vec::new(),
            link: None,
            count: 1.0,
            most: 1.0,
            written: 1.0,
            action: 0,
            is_direct: false,
        };
        gathered.main.fields.extend(fields);
        let required = gathered.needs(entity, Trigger::Refresh(fields), &changed_records);
        gathered.main.merge(&required);
        gathered.settle();
        gathered
    }

    pub(super) fn model(&self) -> &'a Model {
        self.planner.model
    }

    fn action(&mut self, index: usize) {
        let (model, statistics) = (self.model(), self.planner.statistics);
        let (main, action) = (self.actions[0], self.actions[index]);
        let written = statistics.records_per_call(main, main);
        let upper = &action.route[..action.route.len() - usize::from(model.completes_key(action).is_some())];
        let bounds = upper.iter().chain(match &action.change {
            Change::Link(hop) | Change::Unlink(hop) if index > 0 => Some(hop),
            _ => None,
        });
        let most_listed = main.limit.map_or(if written > 1.0 { f64::INFINITY } else { 1.0 }, |limit| limit as f64);
        let most_written = if self.is_separable { 1.0 } else { most_listed };
        let changed_records = ChangedRecords {
            route: action.route.clone(),
            link: None,
            count: statistics.records_per_call(main, action),
            most: most_written * bounds.map(|hop| statistics.bound(*hop).unwrap_or(f64::INFINITY)).product::<f64>(),
            written,
            action: index,
            is_direct: true,
        };
        let mut required = own_needs(model, action, index == 0);
        match &action.change {
            Change::Insert { .. } => return self.insert(index, &changed_records),
            Change::Update { set, increment } => {
                self.planner.record_dependency(increment.iter().copied().map(CatalogKey::Counter));
                required.fields.extend(increment.iter().filter(|field| self.catalog.counter(**field).is_none()));
                let fields = set.iter().filter_map(|part| part.field());
                let changed: Vec<FieldId> = fields.chain(increment.iter().copied()).collect();
                self.planner.record_dependency(changed.iter().copied().map(CatalogKey::Streamed));
                // A guarded step can be taken back, when a later one is refused, only if its old values are known.
                let is_stepwise = self.planner.engine.profile().capabilities.transactions != Transactions::Anywhere;
                if is_stepwise && !self.is_journaled && self.actions.len() > 1 && index == 0 {
                    required.fields.extend(set.iter().filter_map(|part| part.field()));
                }
                let trigger = Trigger::Fields { changed: &changed, streamed: &self.catalog.streamed };
                required.merge(&self.needs(action.entity, trigger, &changed_records));
                for part in set {
                    let KeyPart::Reference(hop) = part else { continue };
                    let far = self.relink(*hop, (true, true), &changed_records, &mut required);
                    self.seed(index, *hop, &far);
                }
            }
            Change::Delete => required.merge(&self.delete(action.entity, None, &changed_records)),
            Change::Link(hop) | Change::Unlink(hop) => {
                let adds = matches!(action.change, Change::Link(_));
                let far = self.relink(*hop, (adds, !adds), &changed_records, &mut required);
                self.seed(index, *hop, &far);
                // Linking twice must not count twice.
                if self.pending.values().any(|effect| effect.entry.counts_anything()) {
                    self.probes.insert(index);
                }
            }
        }
        match self.split_keyed(index, &required) {
            Some((own, parent)) => {
                self.keyed.insert(index, own);
                self.find(index, upper, &parent);
            }
            None => self.find(index, &action.route, &required),
        }
    }

    /// If an action's record can be read by its key, what is `required` of it and what of its parent. It can't if
    /// another action may make or remove it, or change what it leads to.
    fn split_keyed(&self, index: usize, required: &RequiredFields) -> Option<(RequiredFields, RequiredFields)> {
        let (model, action, mut own) = (self.model(), self.actions[index], required.clone());
        let parent = own.hops.remove(&model.completes_key(action)?.reversed()).unwrap_or_default();
        let interferes = |(at, other): (usize, &&Action)| {
            at != index && (other.entity == action.entity || other.change == Change::Delete)
        };
        let relatives = RequiredFields { hops: own.hops.clone(), ..RequiredFields::default() };
        (relatives.follows_from_key(model, action.entity) && !self.actions.iter().enumerate().any(interferes))
            .then_some((own, parent))
    }

    fn insert(&mut self, index: usize, changed_records: &ChangedRecords) {
        let (model, action) = (self.model(), self.actions[index]);
        let mut required = self.needs(action.entity, Trigger::Insert, changed_records);
        if let Some((last, upper)) = action.route.split_last() {
            let mut parent = if model.holds(last.reversed()) {
                required.hops.remove(&last.reversed()).unwrap_or_default()
            } else {
                RequiredFields::default()
            };
            if !model.holds(last.reversed()) {
                let tie = ChangedRecords { route: upper.to_vec(), is_direct: false, ..changed_records.clone() };
                required.merge(&self.relink(*last, (true, model.holds(*last)), &tie, &mut parent));
            }
            self.find(index, upper, &parent);
        }
        for (hop, far) in required.hops.iter().filter(|(hop, _)| model.holds(**hop)) {
            self.seed(index, *hop, far);
        }
    }

    /// Adds what a changed link needs of its near end to `near`, and returns what it needs of the named far end.
    fn relink(
        &mut self,
        hop: Hop,
        (adds, removes): (bool, bool),
        changed_records: &ChangedRecords,
        near: &mut RequiredFields,
    ) -> RequiredFields {
        let (changed_records, mut far) =
            (ChangedRecords { link: Some(hop), ..changed_records.clone() }, RequiredFields::default());
        let first = self.visit(self.model().source(hop), Trigger::Link { hop, adds, removes }, &changed_records);
        for affected in self.reached[first..].iter().map(|reached| &reached.rows) {
            near.merge(&affected.near);
            far.merge(&affected.far);
            if let Some(old) = affected.old_far.as_ref().filter(|_| self.model().holds(hop)) {
                near.at(&[hop]).merge(old);
            }
        }
        far
    }

    fn delete(&mut self, entity: EntityId, owner: Option<Hop>, changed_records: &ChangedRecords) -> RequiredFields {
        let (model, statistics) = (self.model(), self.planner.statistics);
        let first = self.reached.len();
        let mut required = self.needs(entity, Trigger::Delete(owner), changed_records);
        // Marks that these records have to be found, even if their keys are all that is needed.
        required.alive = owner.is_some() && self.reached.len() > first;
        for hop in model[entity].hops.iter().filter(|hop| model.owns(**hop)) {
            let owned = ChangedRecords {
                route: [&changed_records.route[..], &[*hop]].concat(),
                count: changed_records.count * statistics.fan(*hop),
                most: changed_records.most * statistics.bound(*hop).unwrap_or(f64::INFINITY),
                is_direct: false,
                ..changed_records.clone()
            };
            self.settle();
            let below = self.delete(model.target(*hop), Some(*hop), &owned);
            if below != RequiredFields::default() {
                required.at(&[*hop]).merge(&below);
            }
        }
        for (hop, below) in required.hops.iter().filter(|(hop, _)| !model.holds(**hop)) {
            let (known, records) = self.leftovers.entry(*hop).or_default();
            known.merge(below);
            *records += changed_records.count;
        }
        required
    }

    /// Notes the parents that an action's new records and links must have.
    fn check_parents(&mut self, index: usize) {
        let (model, action) = (self.model(), self.actions[index]);
        let is_new = matches!(self.actions[0].change, Change::Insert { .. });
        let hops = match action.change {
            Change::Insert { .. } => {
                model[action.entity].hops.iter().copied().filter(|hop| model.holds(*hop)).collect()
            }
            Change::Link(hop) => vec![hop, hop.reversed()],
            _ => Vec::new(),
        };
        for hop in hops.into_iter().filter(|hop| model.checks_parent(*hop)) {
            self.planner.record_dependency([CatalogKey::Home(model.source(hop)), CatalogKey::Home(model.target(hop))]);
            let is_near = action.change == Change::Link(hop.reversed());
            let is_reached = is_near || action.route.last() == Some(&hop.reversed());
            // A patch finds out by itself that its row has gone.
            let is_inside = |it: &Reached| {
                it.action == index
                    && it.rows.is_home
                    && it.rows.route.last() == Some(&hop.reversed())
                    && !it.rows.chain.is_empty()
            };
            let is_own = is_new && is_reached && action.route.len() == usize::from(!is_near);
            if !is_own && !self.reached.iter().any(is_inside) && !self.check_owner(index, hop) {
                self.parents.insert((index, hop));
                if !is_reached {
                    self.seed(index, hop, &RequiredFields::default());
                }
            }
        }
    }

    /// Has the commit that tests a new key test the owner too, if it can. A second look would come too late for another
    /// call that has found the key taken.
    fn check_owner(&mut self, index: usize, hop: Hop) -> bool {
        let (model, action, owner) = (self.model(), self.actions[index], self.model().target(hop));
        let is_possible = self.planner.engine.profile().capabilities.checks
            && !self.is_journaled
            && self.actions.len() == 1
            && model.checks_key(action)
            && expiry_sources(model, owner).is_empty()
            && self.catalog.key_finds_home(model, owner);
        let home = self.catalog.under(CatalogKey::Home(owner)).find(|home| home.structure.shape.entity == owner);
        let Some(home) = home.filter(|_| is_possible) else { return false };
        let owners = ChangedRecords {
            route: vec![hop],
            link: None,
            count: 1.0,
            most: 1.0,
            written: 1.0,
            action: index,
            is_direct: true,
        };
        let effect = Effect::at(self.planner.statistics, home, &AffectedRows::checked(), &owners, false);
        self.structures.insert(home.id);
        self.checked_owners.insert(hop, home.id);
        self.add(vec![hop], effect);
        true
    }

    /// What a trigger needs of its record. Its effects are noted.
    fn needs(&mut self, entity: EntityId, trigger: Trigger<'_>, changed_records: &ChangedRecords) -> RequiredFields {
        let (first, mut required) = (self.visit(entity, trigger, changed_records), RequiredFields::default());
        self.reached[first..].iter().for_each(|reached| required.merge(&reached.rows.near));
        required
    }

    /// Adds the places that a trigger reaches, notes its effects, and returns the position of the first.
    fn visit(&mut self, entity: EntityId, trigger: Trigger<'_>, changed_records: &ChangedRecords) -> usize {
        let first = self.reached.len();
        let ChangedRecords { action, link, is_direct, .. } = *changed_records;
        let owner = if let Trigger::Delete(owner) = trigger { owner } else { None };
        for (entry, rows) in self.affected_rows(entity, trigger) {
            // A loader only adds, and adds to them itself. To count each group again for each of its records would take long.
            if entry.structure.shape.form == Form::Recounted
                && self.actions.first().is_some_and(|main| !main.is_loading)
            {
                let mut effect = Effect::at(self.planner.statistics, entry, &rows, changed_records, false);
                let is_named = |column: &Column| {
                    column
                        .path()
                        .is_some_and(|path| self.actions[0].conditions.iter().any(|it| it.equates(path).is_some()))
                };
                if changed_records.route.is_empty()
                    && entry.structure.shape.columns[..entry.structure.shape.key_len()].iter().all(is_named)
                {
                    effect.rows = effect.rows.min(1.0);
                }
                self.recounts.entry(entry.id).or_insert(effect);
                continue;
            }
            let reached = Reached { action, entry: entry.clone(), entity, link, is_direct, owner, rows };
            self.note(&reached, trigger, changed_records);
            self.reached.push(reached);
        }
        first
    }

    /// The places where the rows that a delete or unlink removes would be put back.
    pub(super) fn restored(&self, action: &Action) -> impl Iterator<Item = AffectedRows> {
        let affected = self.affected_rows(action.entity, Trigger::undoing(action)).into_iter();
        affected
            .filter(|(entry, rows)| {
                rows.total_of.is_none()
                    && !rows.is_home
                    && !(rows.chain.is_empty() && entry.structure.shape.has_embeds())
            })
            .map(|(_, rows)| rows)
    }

    /// The affected rows of a trigger in every structure that the application maintains.
    fn affected_rows(&self, entity: EntityId, trigger: Trigger<'_>) -> Vec<(&'a Arc<CatalogEntry>, AffectedRows)> {
        let (model, catalog) = (self.model(), self.catalog);
        let (mut all, mut affected_rows) = (Vec::new(), Vec::new());
        let catalog_keys: Vec<CatalogKey> = match trigger {
            Trigger::Insert | Trigger::Delete(_) | Trigger::Restore => vec![CatalogKey::Rows(entity)],
            Trigger::Fields { changed: fields, .. } | Trigger::Refresh(fields) => {
                fields.iter().copied().map(CatalogKey::Field).collect()
            }
            Trigger::Link { hop, .. } => vec![CatalogKey::Links(hop.relationship)],
        };
        let mut reached: Vec<_> = catalog_keys.iter().flat_map(|catalog_key| catalog.under(*catalog_key)).collect();
        reached.sort_by_key(|entry| entry.id);
        reached.dedup_by_key(|entry| entry.id);
        self.planner.record_dependency(catalog_keys);
        for entry in reached.into_iter().filter(|held| held.index.is_none() && held.level.entities.contains(&entity)) {
            self.planner.record_dependency([CatalogKey::Indexes(entry.id)]);
            let coupled = coupled(catalog, entry);
            let setting =
                Setting { is_home: entry.structure.role == Role::Home, coupled: &coupled, ..Setting::default() };
            if entry.structure.counter {
                affected_rows.extend(AffectedRows::in_counter(&entry.structure, entity, trigger));
            } else {
                entry.level.affected_rows(model, entity, trigger, &setting, &mut affected_rows);
            }
            all.extend(affected_rows.drain(..).map(|rows| (entry, rows)));
        }
        all
    }

    fn note(&mut self, reached: &Reached, trigger: Trigger<'_>, changed_records: &ChangedRecords) {
        let (model, entry, affected) = (self.model(), &reached.entry, &reached.rows);
        self.structures.insert(entry.id);
        // Such a record is stored only if it is dated ahead.
        if model.is_only_counted(reached.entity) && entry.structure.shape.outlasts().is_none() {
            return;
        }
        if affected.drains {
            self.refills.insert((entry.id, affected.chain.clone()));
        }
        let whole_row =
            self.actions.first().is_some_and(|main| matches!(main.change, Change::Insert { .. } | Change::Delete));
        let to_row = way_to_row(self.model(), affected, changed_records);
        if whole_row && to_row.is_empty() && (!affected.chain.is_empty() || affected.kind == EffectKind::Update) {
            return;
        }
        let capabilities = &self.planner.engine.profile().capabilities;
        let accumulates = capabilities.accumulates(&entry.structure.shape);
        let mut effect = Effect::at(
            self.planner.statistics.counting(entry.structure.shape.outlasts()),
            entry,
            affected,
            changed_records,
            accumulates,
        );
        if let Some(action) = self.actions.get(reached.action).filter(|_| reached.is_direct) {
            effect.rows *= moved_share(self.planner.statistics, action, &entry.structure.shape, affected);
        }
        if let Some(amendment) =
            reached.amendment(model, capabilities, changed_records.count).filter(|_| !self.is_journaled)
        {
            effect.kind = EffectKind::Amend;
            effect.amendments.insert(affected.chain[0], amendment);
        }
        let is_removed = match affected.kind {
            // Within one row, an embed finds a record's old place by itself.
            EffectKind::Move => affected.chain.is_empty() || reached.link.is_some(),
            EffectKind::Replace => !entry.structure.shape.filter.is_empty() || !affected.chain.is_empty(),
            kind => kind == EffectKind::Delete,
        };
        effect.rests_on_record = is_removed
            && reached.is_direct
            && !reached.is_total()
            && !entry.is_directory()
            && match trigger {
                Trigger::Delete(_) => affected.near.outlives_key(model, reached.entity),
                Trigger::Link { hop, .. } => !model.is_link(hop),
                _ => true,
            };
        let is_tie =
            matches!(trigger, Trigger::Insert) || matches!(trigger, Trigger::Link { hop, .. } if model.is_link(hop));
        effect.rests_on_list = is_tie
            && matches!(effect.kind, EffectKind::Put | EffectKind::Delete)
            && !entry.is_directory()
            && !entry.structure.shape.expands.is_empty()
            && (affected.near.can_shrink(model) || affected.far.can_shrink(model));
        if let Some(main) = self.actions.first().filter(|main| matches!(main.change, Change::Insert { .. })) {
            let identifies = |terms: &Vec<Term>| {
                self.model().identifies(main.entity, |path| {
                    terms.iter().any(|term| term.path == *path && term.truncate.is_none())
                })
            };
            effect.opens_partition = effect.partition.as_ref().is_some_and(identifies);
            if to_row.is_empty() {
                effect.is_new = true;
                effect.fill -= entry.share_embedded(|hop| !self.gives_relatives(hop));
            }
        }
        self.add(to_row, effect);
    }

    fn add(&mut self, to_row: Vec<Hop>, effect: Effect) {
        match self.pending.entry((effect.entry.id, to_row)) {
            Entry::Occupied(mut held) => held.get_mut().merge(effect),
            Entry::Vacant(place) => _ = place.insert(effect),
        }
    }

    /// Whether a new record can have relatives along `hop` by the end of the write.
    fn gives_relatives(&self, hop: Hop) -> bool {
        let adds = |action: &&Action| action.route.first().map_or(action.change == Change::Link(hop), |at| *at == hop);
        self.model().holds(hop) || self.actions.iter().any(adds)
    }

    fn settle(&mut self) {
        let pending = std::mem::take(&mut self.pending).into_iter();
        for (row, effect) in pending.filter(|(_, effect)| effect.rows > 0.0 || effect.timing == Timing::Essential) {
            // A row is written once, however many actions reach into it.
            if effect.is_within_row() && row.1.iter().all(|hop| !self.model().is_many(*hop)) {
                let at = *self.patched.entry(row).or_insert(self.effects.len());
                if let Some(held) = self.effects.get_mut(at) {
                    held.merge(effect);
                    continue;
                }
            }
            self.effects.push(effect);
        }
    }
}

/// The inputs of each of a structure's indexes whose key is composed by the backend.
fn coupled(catalog: &Catalog, base: &CatalogEntry) -> Vec<Vec<Path>> {
    let shape = &base.structure.shape;
    let composed = catalog.indexes(base.id).filter(|index| index.index.is_some_and(|access| access.composed_key));
    composed
        .map(|index| {
            index.structure.shape.inputs(shape).iter().flat_map(|at| paths(&shape.columns[*at])).cloned().collect()
        })
        .collect()
}

impl CatalogEntry {
    /// Whether it keeps totals, at any depth.
    pub(crate) fn counts_anything(&self) -> bool {
        fn counts(shape: &crate::storage::structure::Shape) -> bool {
            shape.grouped || shape.columns.iter().filter_map(|column| column.embed()).any(|embed| counts(&embed.shape))
        }
        !self.is_directory() && counts(&self.structure.shape)
    }
}
