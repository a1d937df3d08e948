//! Making one group's changes into structures that the engine can maintain.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::parts::Parts;
use super::{Kept, LayoutChange, Maintainer};
use crate::model::FieldId;
use crate::planner::{Catalog, CatalogEntry, CatalogKey, Planner};
use crate::storage::layout::check;
use crate::storage::profile::{EmbedEdits, Stamps};
use crate::storage::structure::{Column, Content, Definition, Form, Part, Role, Shape, StructureId, expiry_sources};

/// A structure of an assembly.
pub(super) struct Draft {
    pub(super) definition: Definition,
    pub(super) entry: Arc<CatalogEntry>,
    /// How and why its key was spread, if it was.
    pub(super) repair: Option<(String, String)>,
}

/// Why a change is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Demanded,
    Variable(usize),
    /// The group's supporting index of that number.
    SupportingIndex(usize),
}

/// What is added to a group's chosen changes, and taken from them, so that it fits the plans.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Amendments {
    /// What a plan would have scanned without.
    pub(super) supporting_indexes: Vec<Rc<LayoutChange>>,
    /// The structures whose buckets nothing needs a list of.
    pub(super) unlisted: Vec<StructureId>,
}

#[derive(Default)]
pub(super) struct Assembly {
    /// Each structure, with the one whose buckets it lists.
    pub(super) drafts: Vec<(Rc<Draft>, Option<StructureId>)>,
    /// The derived structures that changes went into.
    pub(super) placed: Vec<(Cause, StructureId)>,
    pub(super) amendments: Amendments,
    /// The fields that it would store, if they were not in counters.
    pub(super) omitted: Vec<FieldId>,
}

impl Assembly {
    pub(super) fn structures(&self) -> impl Iterator<Item = &Arc<CatalogEntry>> + Clone {
        self.drafts.iter().map(|(draft, _)| &draft.entry)
    }

    /// How much of what is deployed it keeps.
    pub(super) fn worth(&self, kept: &Kept) -> isize {
        self.drafts.iter().map(|(draft, _)| kept.worth(&draft.definition, draft.entry.index.is_some())).sum()
    }

    /// Its structures that `other` lacks.
    pub(super) fn without<'s>(&'s self, other: &'s Assembly) -> impl Iterator<Item = &'s Arc<CatalogEntry>> {
        self.structures().filter(|held| other.structures().all(|kept| !Arc::ptr_eq(kept, held)))
    }
}

/// A definition, with the base that it is an index of.
type Recipe = (Definition, Option<StructureId>);

/// The drafts that are remembered before those that are out of use are let go, which bounds the search's memory.
const DRAFTS_KEPT: usize = 2000;

/// The most buckets that a read may have to try without a list. It takes five rounds for so many. Our own judgement.
const MOST_IMPLIED_BUCKETS: f64 = 31.0;

pub(super) struct Assembler<'a> {
    pub(super) planner: &'a Planner<'a>,
    pub(super) kept: &'a Kept,
    /// The positions of the writes that can change what is filed under a catalog key.
    pub(super) writers: FxHashMap<CatalogKey, Vec<usize>>,
    built: RefCell<FxHashMap<Recipe, Option<Rc<Draft>>>>,
    next_id: Cell<u32>,
}

impl<'a> Assembler<'a> {
    pub(super) fn new(planner: &'a Planner<'a>, kept: &'a Kept) -> Self {
        let (mut writers, empty) = (FxHashMap::<CatalogKey, Vec<usize>>::default(), Catalog::default());
        for (at, write) in planner.model.writes().iter().enumerate() {
            let (_, catalog_keys) = planner.with_dependencies(|| planner.effects(&empty, write));
            catalog_keys.into_iter().for_each(|catalog_key| writers.entry(catalog_key).or_default().push(at));
        }
        Self { planner, kept, writers, built: RefCell::default(), next_id: Cell::new(0) }
    }

    /// `None` if the engine can't maintain the result. `counted` are the fields that live in counters.
    pub(super) fn assemble(
        &self,
        catalog: &Catalog,
        chosen: &[(Cause, &LayoutChange)],
        amendments: Amendments,
        counted: &BTreeSet<FieldId>,
    ) -> Option<Assembly> {
        let profile = self.planner.engine.profile();
        let supporting_indexes = amendments
            .supporting_indexes
            .iter()
            .enumerate()
            .map(|(at, change)| (Cause::SupportingIndex(at), &**change));
        let mut parts = Parts::with_homes(self.planner, catalog, chosen.iter().map(|(_, change)| *change));
        let mut placed = Vec::new();
        for (cause, change) in chosen.iter().copied().chain(supporting_indexes) {
            match change {
                LayoutChange::Widen(entity, content) => parts.widen(*entity, content.clone())?,
                LayoutChange::Derived(definition, maintainer) => {
                    let maintainer =
                        if definition.unique { self.maintainer_of_claim(&parts, definition) } else { *maintainer };
                    placed.push((cause, parts.add(definition, maintainer)?));
                }
                LayoutChange::Counter(counter) => _ = parts.add(counter, Maintainer::Application)?,
                _ => {}
            }
        }
        parts.finish(profile.capabilities.indexes_hold_all);
        let mut structures = parts.structures;
        let omitted = structures.iter_mut().flat_map(|(definition, _)| definition.content.omit(counted)).collect();

        let mut drafts: Vec<(Rc<Draft>, Option<StructureId>)> = Vec::new();
        for (definition, base) in structures {
            drafts.push((self.draft(definition, base.map(|base| &*drafts[base].0))?, None));
        }
        let placed = placed.into_iter().map(|(cause, at)| (cause, &drafts[at].0.entry));
        let placed = placed.filter(|(_, held)| held.structure.role != Role::Home).map(|(cause, held)| (cause, held.id));
        let placed = placed.collect();
        for at in 0..drafts.len() {
            let id = drafts[at].0.entry.id;
            let directory = drafts[at].0.definition.directory().filter(|_| !amendments.unlisted.contains(&id));
            let directory = directory.and_then(|directory| self.directory(directory));
            let directory = directory.filter(|new| drafts.iter().all(|(held, _)| held.entry.id != new.entry.id));
            drafts.extend(directory.map(|directory| (directory, Some(id))));
        }
        let assembly = Assembly { drafts, placed, amendments, omitted };
        self.can_maintain(&assembly, counted).then_some(assembly)
    }

    /// A list of buckets that is spared a write for each row, if a read can walk all the buckets that have not expired.
    fn directory(&self, plain: Definition) -> Option<Rc<Draft>> {
        let model = self.planner.model;
        let is_short = |(part, _): &(Part, bool)| {
            let (Part::Term(term), Some(retention)) = (part, model[plain.entity].retention) else { return false };
            let periods = term.truncate.map_or(0.0, |unit| retention.keep.seconds() / unit.seconds());
            model[term.path.field].monotonic && periods > 0.0 && periods <= MOST_IMPLIED_BUCKETS
        };
        let is_spared = plain.content.sort.iter().all(is_short) && !self.kept.has(&plain);
        let ahead = is_spared.then(|| self.draft(Definition { form: Form::Ahead, ..plain.clone() }, None));
        ahead.flatten().or_else(|| self.draft(plain, None))
    }

    fn can_maintain(&self, assembly: &Assembly, counted: &BTreeSet<FieldId>) -> bool {
        let structures = assembly.structures();
        let indexes = |base: StructureId| structures.clone().filter(|held| held.structure.base == Some(base)).count();
        let holds_counted = |held: &CatalogEntry| {
            held.catalog_keys
                .iter()
                .any(|(catalog_key, _)| matches!(catalog_key, CatalogKey::Field(field) if counted.contains(field)))
        };
        let is_followed = |shape: &Shape| structures.clone().any(|it| it.structure.is_followable(shape.entity));
        structures.clone().all(|held| match held.structure.role {
            _ if held.structure.is_ranking()
                && !structures.clone().any(|it| held.structure.shape.ranks(&it.structure.shape)) =>
            {
                false
            }
            _ if held.structure.shape.form == Form::Recounted && !is_followed(&held.structure.shape) => false,
            Role::Home if indexes(held.id) as f64 > self.planner.engine.profile().limits.indexes.get() => false,
            _ => held.structure.counter || !holds_counted(held),
        })
    }

    fn maintainer_of_claim(&self, parts: &Parts<'_>, claim: &Definition) -> Maintainer {
        // A unique index would still refuse the value of a record that has expired.
        let is_native = self.planner.engine.profile().capabilities.unique_indexes
            && expiry_sources(self.planner.model, claim.entity).is_empty()
            && self.indexes_uniquely(parts, claim);
        if is_native { Maintainer::EngineFromRecords } else { Maintainer::Application }
    }

    fn indexes_uniquely(&self, parts: &Parts<'_>, claim: &Definition) -> bool {
        let Some(home) = parts.homes.get(&claim.entity) else { return false };
        let (model, mut bare) = (self.planner.model, parts.structures[*home].0.clone());
        bare.content = Content {
            sort: bare.content.sort,
            stores: model.record_paths(claim.entity).into_iter().collect(),
            ..Content::default()
        };
        let mut index = Definition {
            content: Content { stores: Default::default(), embeds: Vec::new(), ..claim.content.clone() },
            ..claim.clone()
        };
        index.hold_all_of(&bare);
        self.draft(bare, None).is_some_and(|base| self.draft(index, Some(&base)).is_some())
    }

    fn draft(&self, definition: Definition, base: Option<&Draft>) -> Option<Rc<Draft>> {
        let recipe = (definition, base.map(|base| base.entry.id));
        if let Some(known) = self.built.borrow().get(&recipe) {
            return known.clone();
        }
        let definition = Definition {
            guarded: base.is_none() && (recipe.0.guarded || self.is_guarded(&recipe.0)),
            ..self.with_keyed_embeds(&recipe.0, base)
        };
        // A set or a list gives way to what it can't hold.
        let in_rows = || {
            matches!(definition.form, Form::Set | Form::List)
                .then(|| Definition { form: Form::Rows, ..definition.clone() })
        };
        let draft = self.repaired(&definition, base).or_else(|| self.repaired(&in_rows()?, base)).map(Rc::new);
        self.built.borrow_mut().insert(recipe, draft.clone());
        draft
    }

    /// Whether its totals have to be exact, on an engine that can't make an addition only once.
    fn is_guarded(&self, definition: &Definition) -> bool {
        let (model, capabilities) = (self.planner.model, &self.planner.engine.profile().capabilities);
        let is_exact = |at: &usize| model.writes()[*at].actions().all(|action| action.increments().is_empty());
        let needs_guard = |shape: Shape| {
            let mut writers = self.writers.get(&CatalogKey::Rows(definition.entity)).into_iter().flatten();
            // No audit can recount totals that outlast their records.
            capabilities.accumulates(&shape) && (shape.outlasts().is_some() || writers.any(is_exact))
        };
        capabilities.stamps == Stamps::Clock
            && !definition.key().any(|part| matches!(part, Part::Total(_)))
            && !definition.counter
            && definition.content.totals.as_ref().is_some_and(|totals| !totals.is_empty())
            && !model.has_approximate_totals(definition.entity)
            && needs_guard(definition.build(model, String::new(), None).shape)
    }

    /// Keys the embeds that writes change, where the engine edits only those. What is deployed stays as it is.
    fn with_keyed_embeds(&self, definition: &Definition, base: Option<&Draft>) -> Definition {
        let (model, mut keyed) = (self.planner.model, definition.clone());
        if self.planner.engine.profile().capabilities.embed_edits != EmbedEdits::Keyed
            || keyed.content.embeds.is_empty()
        {
            return keyed;
        }
        let shape = definition.build(model, String::new(), None).shape;
        let pattern = base.map(|base| &base.definition).or_else(|| self.kept.like(definition));
        for (embed, built) in keyed.content.embeds.iter_mut().zip(shape.columns.iter().filter_map(Column::embed)) {
            let held = pattern.and_then(|it| it.content.embeds.iter().find(|held| held.covers(embed)));
            let is_wanted = || built.is_edited(model) && shape.expiry.is_empty();
            embed.keyed = built.is_editable(model) && held.map_or_else(is_wanted, |held| held.keyed);
        }
        keyed
    }

    /// Whether it remembers many drafts besides the `in_use`.
    pub(super) fn is_cluttered(&self, in_use: usize) -> bool {
        self.built.borrow().len() > in_use + DRAFTS_KEPT
    }

    /// Lets go of the drafts that no assembly holds.
    pub(super) fn forget(&self) {
        self.built.borrow_mut().retain(|_, draft| draft.as_ref().is_some_and(|draft| Rc::strong_count(draft) > 1));
        self.planner.forget();
    }

    pub(super) fn prepare(&self, definition: &Definition, base: Option<&Draft>) -> Option<Arc<CatalogEntry>> {
        let Planner { model, statistics, engine, .. } = *self.planner;
        let base = base.map(|base| &*base.entry);
        let structure = definition.build(model, String::new(), base.map(|base| base.id));
        check::structure(model, engine, &structure, base.map(|base| &*base.structure)).ok()?;
        let id = StructureId(self.next_id.replace(self.next_id.get() + 1));
        Some(Arc::new(CatalogEntry::new(statistics, engine, id, Arc::new(structure), base)))
    }
}

impl Definition {
    /// The list of its time buckets that have rows, if its partition key ends in one.
    fn directory(&self) -> Option<Definition> {
        let mut partition: Vec<Part> =
            self.partition.iter().filter(|part| !matches!(part, Part::Shard(_))).cloned().collect();
        let bucket = partition.pop().filter(|part| matches!(part, Part::Term(term) if term.truncate.is_some()))?;
        let content = Content {
            sort: vec![(bucket, true)],
            filter: self.content.filter.clone(),
            totals: Some(Default::default()),
            ..Content::default()
        };
        Some(Definition::derived(self.entity, partition, content))
    }
}
