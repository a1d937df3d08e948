//! The questions that a planner asks of a catalog.
//!
//! A catalog files each structure under the catalog keys that it bears on. So planning looks at few structures, however many
//! there are, and a plan stays the best for as long as nothing changes under the catalog keys that it asked about.

use super::view::{ColumnSource, EntityView};
use crate::model::{EntityId, FieldId, Hop, Model, Pin, RelationshipId};
use crate::plan::NestingLevel;
use crate::planner::CatalogEntry;
use crate::storage::structure::{Role, StructureId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum CatalogKey {
    /// Views that show only the records with a relative along a hop.
    Via(Hop),
    /// Other views whose key begins with a field.
    Keyed(EntityId, FieldId),
    /// Of those, the ones that can also be read from end to end.
    Walkable(EntityId),
    /// Other views whose key begins with nothing that a read has to give.
    Unkeyed(EntityId),
    /// Other views of homes.
    Scannable(EntityId),
    /// The home that an entity's records live in.
    Home(EntityId),
    /// What the application changes when a record comes or goes.
    Rows(EntityId),
    /// What holds a field that is updated or pinned.
    Field(FieldId),
    /// What the application changes when a link does.
    Links(RelationshipId),
    Indexes(StructureId),
    Directories(EntityId),
    Counter(FieldId),
    /// Whether a stream refreshes a field's copies. No structure is filed here.
    Streamed(FieldId),
}

impl CatalogKey {
    /// Where the structures are that could honour or break a pin.
    pub(crate) fn of_pin(pin: &Pin) -> Self {
        match pin {
            Pin::Embed(hop) | Pin::Reference(hop) => CatalogKey::Links(hop.relationship),
            Pin::Copy { path, .. } => CatalogKey::Field(path.field),
            Pin::NeverCopy(field) => CatalogKey::Field(*field),
        }
    }
}

pub(crate) fn catalog_keys(model: &Model, entry: &CatalogEntry) -> Vec<(CatalogKey, usize)> {
    let structure = &entry.structure;
    let mut whole: Vec<CatalogKey> =
        entry.residences.iter().map(|residence| CatalogKey::Home(residence.entity)).collect();
    whole.extend(structure.base.map(CatalogKey::Indexes));
    whole.extend(structure.counted().map(CatalogKey::Counter));
    whole.extend(entry.is_directory().then_some(CatalogKey::Directories(structure.shape.entity)));
    of_level(model, &entry.level, None, &mut whole);
    whole.retain(|catalog_key| {
        entry.index.is_none() || !matches!(catalog_key, CatalogKey::Rows(_) | CatalogKey::Links(_))
    });
    whole.sort_unstable();
    whole.dedup();

    let views = entry.views.iter().enumerate().filter(|_| !entry.is_directory());
    let views = views.flat_map(|(at, view)| {
        of_view(model, entry, view).into_iter().flatten().map(move |catalog_key| (catalog_key, at))
    });
    whole.into_iter().map(|catalog_key| (catalog_key, 0)).chain(views).collect()
}

fn of_level(model: &Model, level: &NestingLevel, holder: Option<Hop>, catalog_keys: &mut Vec<CatalogKey>) {
    for node in &level.nodes {
        let entering = node.last().copied().or(holder);
        catalog_keys.extend(entering.map(|hop| CatalogKey::Links(hop.relationship)));
        // A parent is there before the rows that refer to it, and as a rule stays as long as they do.
        let comes_and_goes = entering.is_none_or(|hop| !model.holds(hop) || model.may_dangle(hop));
        catalog_keys.extend(comes_and_goes.then(|| CatalogKey::Rows(model.end(level.entity, node))));
    }
    let is_pinned = |field: FieldId| model.pins().iter().any(|pin| CatalogKey::of_pin(pin) == CatalogKey::Field(field));
    catalog_keys
        .extend(level.fields().filter(|field| model.is_updated(*field) || is_pinned(*field)).map(CatalogKey::Field));
    level.embeds.iter().for_each(|embed| of_level(model, &embed.level, Some(embed.hop), catalog_keys));
}

fn of_view(model: &Model, entry: &CatalogEntry, view: &EntityView) -> [Option<CatalogKey>; 3] {
    if let Some(hop) = view.demanded_hop(model) {
        return [Some(CatalogKey::Via(hop)), None, None];
    }
    let (shape, entity) = (&entry.structure.shape, view.entity);
    let is_walkable = shape.partition_len == 0;
    let leading = view.columns[..shape.key_len()].first().and_then(|column| match &column.holds {
        ColumnSource::Term(term) if term.truncate.is_none() || is_walkable => Some(term.path.field),
        ColumnSource::Element(path) => Some(path.field),
        _ => None,
    });
    [
        Some(leading.map_or(CatalogKey::Unkeyed(entity), |field| CatalogKey::Keyed(entity, field))),
        (leading.is_some() && is_walkable).then_some(CatalogKey::Walkable(entity)),
        (entry.structure.role == Role::Home).then_some(CatalogKey::Scannable(entity)),
    ]
}
