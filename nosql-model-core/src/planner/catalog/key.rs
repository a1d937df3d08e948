//! The questions that a planner asks of a catalog.
//!
//! A catalog files each structure under the topics that it bears on. So planning looks at few structures, however many
//! there are, and a plan stays the best for as long as nothing changes under the topics that it asked about.

use super::view::{Face, Holding};
use crate::model::{EntityId, FieldId, Hop, Model, Pin, RelationshipId};
use crate::plan::Level;
use crate::planner::Prepared;
use crate::storage::structure::{Role, StructureId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Topic {
    /// Faces that show only the records with a relative along a hop.
    Via(Hop),
    /// Other faces whose key begins with a field.
    Keyed(EntityId, FieldId),
    /// Of those, the ones that can also be read from end to end.
    Walkable(EntityId),
    /// Other faces whose key begins with nothing that a read has to give.
    Unkeyed(EntityId),
    /// Other faces of homes.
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

impl Topic {
    /// Where the structures are that could honour or break a pin.
    pub(crate) fn of_pin(pin: &Pin) -> Self {
        match pin {
            Pin::Embed(hop) | Pin::Reference(hop) => Topic::Links(hop.relationship),
            Pin::Copy { path, .. } => Topic::Field(path.field),
            Pin::NeverCopy(field) => Topic::Field(*field),
        }
    }
}

pub(crate) fn topics(model: &Model, prepared: &Prepared) -> Vec<(Topic, usize)> {
    let structure = &prepared.structure;
    let mut whole: Vec<Topic> = prepared.residences.iter().map(|residence| Topic::Home(residence.entity)).collect();
    whole.extend(structure.base.map(Topic::Indexes));
    whole.extend(structure.counted().map(Topic::Counter));
    whole.extend(prepared.is_directory().then_some(Topic::Directories(structure.shape.entity)));
    of_level(model, &prepared.level, None, &mut whole);
    whole.retain(|topic| prepared.index.is_none() || !matches!(topic, Topic::Rows(_) | Topic::Links(_)));
    whole.sort_unstable();
    whole.dedup();

    let faces = prepared.faces.iter().enumerate().filter(|_| !prepared.is_directory());
    let faces =
        faces.flat_map(|(at, face)| of_face(model, prepared, face).into_iter().flatten().map(move |topic| (topic, at)));
    whole.into_iter().map(|topic| (topic, 0)).chain(faces).collect()
}

fn of_level(model: &Model, level: &Level, holder: Option<Hop>, topics: &mut Vec<Topic>) {
    for node in &level.nodes {
        let entering = node.last().copied().or(holder);
        topics.extend(entering.map(|hop| Topic::Links(hop.relationship)));
        // A parent is there before the rows that refer to it, and stays as long as they do.
        let comes_and_goes = entering.is_none_or(|hop| !model.holds(hop));
        topics.extend(comes_and_goes.then(|| Topic::Rows(model.end(level.entity, node))));
    }
    let is_pinned = |field: FieldId| model.pins().iter().any(|pin| Topic::of_pin(pin) == Topic::Field(field));
    topics.extend(level.fields().filter(|field| model.is_updated(*field) || is_pinned(*field)).map(Topic::Field));
    level.embeds.iter().for_each(|embed| of_level(model, &embed.level, Some(embed.hop), topics));
}

fn of_face(model: &Model, prepared: &Prepared, face: &Face) -> [Option<Topic>; 3] {
    if let Some(hop) = face.demanded_hop(model) {
        return [Some(Topic::Via(hop)), None, None];
    }
    let (shape, entity) = (&prepared.structure.shape, face.entity);
    let is_walkable = shape.partition_len == 0;
    let leading = face.columns[..shape.key_len()].first().and_then(|column| match &column.holds {
        Holding::Term(term) if term.truncate.is_none() || is_walkable => Some(term.path.field),
        Holding::Element(path) => Some(path.field),
        _ => None,
    });
    [
        Some(leading.map_or(Topic::Unkeyed(entity), |field| Topic::Keyed(entity, field))),
        (leading.is_some() && is_walkable).then_some(Topic::Walkable(entity)),
        (prepared.structure.role == Role::Home).then_some(Topic::Scannable(entity)),
    ]
}
