//! Which structures of someone else's schema are homes, and the homes that it lacks.

use std::collections::BTreeSet;

use super::remarks::Remarks;
use super::tables::{Draft, problem};
use crate::model::{Cardinality, EntityId, Hop, Model, Path, RelationshipId};
use crate::search::names::snake;
use crate::storage::engine::Engine;
use crate::storage::layout::{StructureLayout, spell_structure};
use crate::storage::structure::{Content, Definition, EmbedDefinition, Part, Role};

/// What needs a home.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Dweller {
    Records(EntityId),
    Links(RelationshipId),
}

impl Dweller {
    fn of(model: &Model, definition: &Definition) -> Option<Self> {
        match &definition.expands(model)[..] {
            _ if definition.content.totals.is_some() => None,
            [] => Some(Self::Records(definition.entity)),
            [route] if route.len() == 1 && model.is_link(route[0]) => Some(Self::Links(route[0].relationship)),
            _ => None,
        }
    }

    fn along(model: &Model, hop: Hop) -> Self {
        if model.is_link(hop) { Self::Links(hop.relationship) } else { Self::Records(model.target(hop)) }
    }
}

/// `definition` as a home.
fn promoted(model: &Model, definition: &Definition) -> Definition {
    let mut home = Definition { role: Role::Home, ..definition.clone() };
    if definition.expands(model).is_empty() {
        home.content.stores.extend(model.record_paths(definition.entity));
    }
    home
}

/// The paths of a record that a table of records doesn't hold.
fn lacking(model: &Model, definition: &Definition) -> Vec<Path> {
    let mut paths = model.record_paths(definition.entity);
    let is_held =
        |path: &Path| definition.content.stores.contains(path) || definition.key().any(|it| it.plain() == Some(path));
    paths.retain(|path| definition.expands(model).is_empty() && !is_held(path));
    paths
}

/// Makes a home of the fittest table, or else embed, for each entity and relationship. It gives what each draft
/// had to be taken to hold for that.
pub(super) fn choose(model: &Model, engine: &dyn Engine, drafts: &mut [Draft<'_>]) -> Vec<Vec<Path>> {
    let fitness = |draft: &Draft<'_>| {
        let definition = &draft.definition;
        let (lacks, entity) = (lacking(model, definition).len(), definition.entity);
        let in_key = |path: &Path| definition.key().any(|part| part.plain() == Some(path));
        // A table with under half of a record is a lookup, and its home is elsewhere.
        let holds_most = 2 * lacks <= model.record_paths(entity).len();
        let fits = holds_most && problem(model, engine, &promoted(model, definition)).is_none();
        let is_keyed_alone = definition.key().all(|part| part.plain().is_some_and(|it| model[entity].key.contains(it)));
        fits.then(|| (!model.identifies(entity, in_key), !draft.subject.is_sure, lacks, !is_keyed_alone))
    };
    let mut ranked: Vec<_> = drafts.iter().enumerate().filter_map(|(at, draft)| Some((fitness(draft)?, at))).collect();
    ranked.sort();
    let mut housed = BTreeSet::new();
    let mut assumed = vec![Vec::new(); drafts.len()];
    for (_, at) in ranked {
        let definition = &mut drafts[at].definition;
        if Dweller::of(model, definition).is_some_and(|dweller| housed.insert(dweller)) {
            assumed[at] = lacking(model, definition);
            *definition = promoted(model, definition);
        }
    }
    for definition in drafts.iter_mut().map(|draft| &mut draft.definition) {
        for at in 0..definition.content.embeds.len() {
            let mut trial = definition.clone();
            let EmbedDefinition { hop, role, content, .. } = &mut trial.content.embeds[at];
            let dweller = Dweller::along(model, *hop);
            *role = Role::Home;
            if !model.is_link(*hop) {
                content.store_record(model, *hop);
            }
            if problem(model, engine, &trial).is_none() && housed.insert(dweller) {
                *definition = trial;
            }
        }
    }
    assumed
}

fn note_embedded(model: &Model, content: &Content, housed: &mut BTreeSet<Dweller>) {
    for embed in content.embeds.iter().filter(|embed| embed.role == Role::Home) {
        housed.insert(Dweller::along(model, embed.hop));
        note_embedded(model, &embed.content, housed);
    }
}

/// The entity that most calls are for, if none of `definitions` is its home.
pub(super) fn homeless_main(model: &Model, definitions: &[Definition]) -> Option<EntityId> {
    let reads = model.reads().iter().map(|read| (read.query.entity, read.traffic.rate.get()));
    let calls =
        Vec::from_iter(reads.chain(model.writes().iter().map(|write| (write.action.entity, write.traffic.rate.get()))));
    let rate = |id: EntityId| calls.iter().filter(|(entity, _)| *entity == id).map(|(_, rate)| rate).sum::<f64>();
    let main =
        model.entities().map(|(id, _)| id).filter(|id| rate(*id) > 0.0).max_by(|a, b| rate(*a).total_cmp(&rate(*b)))?;
    (!housed(model, definitions).contains(&Dweller::Records(main))).then_some(main)
}

fn housed(model: &Model, definitions: &[Definition]) -> BTreeSet<Dweller> {
    let mut housed = BTreeSet::new();
    for home in definitions.iter().filter(|definition| definition.role == Role::Home) {
        housed.extend(Dweller::of(model, home));
        note_embedded(model, &home.content, &mut housed);
    }
    housed
}

/// Adds the plainest home for whatever has none among `definitions`, and tells how many that is.
pub(crate) fn missing_homes(
    model: &Model,
    engine: &dyn Engine,
    definitions: &[Definition],
    structures: &mut Vec<StructureLayout>,
    remarks: &mut Remarks,
) -> usize {
    let housed = housed(model, definitions);
    let records = model.entities().map(|(id, entity)| (Dweller::Records(id), entity.name.clone(), id, Vec::new()));
    let links =
        model.relationships().filter(|(_, found)| found.kind == Cardinality::ManyToMany).map(|(relationship, _)| {
            let hop = Hop { relationship, forward: true };
            (Dweller::Links(relationship), model.spell_hop(hop), model.source(hop), model.reference(hop))
        });
    let before = structures.len();
    for (dweller, subject, entity, far) in records.chain(links).filter(|(dweller, ..)| !housed.contains(dweller)) {
        let mut partition: Vec<Part> = model[entity].key.iter().cloned().map(Part::from).collect();
        let leading =
            if engine.profile().capabilities.unpartitioned { std::mem::take(&mut partition) } else { Vec::new() };
        let sort = leading.into_iter().chain(far.into_iter().map(Part::from)).map(|part| (part, false)).collect();
        let home = promoted(model, &Definition::derived(entity, partition, Content { sort, ..Content::default() }));
        let name = fresh_name(&format!("assumed_{}", snake(&subject.replace('.', "_"))), structures);
        let mut rivals = definitions.iter().filter(|other| Dweller::of(model, other) == Some(dweller));
        let obstacle = rivals.find_map(|rival| problem(model, engine, &promoted(model, rival)));
        remarks.home_assumed(&name, &subject, obstacle);
        structures.push(spell_structure(model, name, &home, None));
    }
    structures.len() - before
}

/// A structure's name that is near to `wanted`, and that none of `taken` has.
pub(super) fn fresh_name(wanted: &str, taken: &[StructureLayout]) -> String {
    let pieces = wanted.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|piece| !piece.is_empty());
    let stem = Some(pieces.collect::<Vec<_>>().join("_")).filter(|stem| !stem.is_empty()).unwrap_or("unnamed".into());
    let mut names = std::iter::once(stem.clone()).chain((2u32..).map(|number| format!("{stem}_{number}")));
    names.find(|name| taken.iter().all(|structure| structure.name != *name)).unwrap_or_default()
}
