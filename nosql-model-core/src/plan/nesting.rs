//! What the rows of a structure depend on, at each level of its embeds. The planner finds from it what a write
//! has to read, and the executor which rows a change reaches.

use std::collections::BTreeSet;

use super::RequiredFields;
use crate::model::{EntityId, FieldId, Hop, Model, Path};
use crate::storage::structure::{Role, Shape, paths};

/// The rows of a structure, or of an embed at any depth, by the paths that they depend on.
#[derive(Debug)]
pub(crate) struct NestingLevel {
    pub(crate) entity: EntityId,
    /// The paths that decide whether there is a row, its key and its expiry; in a group, all paths.
    pub(crate) keys: Vec<Path>,
    pub(crate) values: Vec<Path>,
    /// The paths in the key itself.
    pub(crate) placing: Vec<Path>,
    pub(crate) has_totals: bool,
    pub(crate) expands: Vec<Vec<Hop>>,
    /// The route to each record that a row depends on, the empty one first.
    pub(crate) nodes: Vec<Vec<Hop>>,
    pub(crate) embeds: Vec<EmbedLevel>,
    /// The entities of its nodes, and of its embeds' nodes.
    pub(crate) entities: BTreeSet<EntityId>,
}

#[derive(Debug)]
pub(crate) struct EmbedLevel {
    pub(crate) column: usize,
    pub(crate) hop: Hop,
    pub(crate) is_home: bool,
    pub(crate) is_subset: bool,
    pub(crate) level: NestingLevel,
}

impl NestingLevel {
    pub(crate) fn new(model: &Model, shape: &Shape) -> Self {
        let is_placing = |at: usize| at < shape.key_len() && !shape.columns[at].is_total();
        let placing = Vec::from_iter(
            (0..shape.key_len()).filter(|at| is_placing(*at)).flat_map(|at| paths(&shape.columns[at])).cloned(),
        );
        let (mut keys, mut values) = (placing.clone(), Vec::new());
        keys.extend(shape.filter.iter().map(|condition| condition.term.path.clone()));
        for (at, column) in shape.columns.iter().enumerate().filter(|(at, _)| !is_placing(*at)) {
            let decides = shape.grouped || shape.expiry.iter().any(|expiry| expiry.column == at);
            if decides { &mut keys } else { &mut values }.extend_from_slice(paths(column));
        }
        let routes =
            keys.iter().chain(&values).flat_map(|path| (1..=path.hops.len()).map(|end| path.hops[..end].to_vec()));
        let nodes: BTreeSet<Vec<Hop>> = routes.chain([Vec::new()]).collect();
        let embeds = shape.columns.iter().enumerate().filter_map(|(column, held)| {
            let embed = held.embed()?;
            let (is_home, is_subset) = (embed.role == Role::Home, embed.limit.is_some());
            Some(EmbedLevel {
                column,
                hop: embed.hop,
                is_home,
                is_subset,
                level: NestingLevel::new(model, &embed.shape),
            })
        });
        let embeds: Vec<EmbedLevel> = embeds.collect();
        let mut entities: BTreeSet<EntityId> = nodes.iter().map(|route| model.end(shape.entity, route)).collect();
        entities.extend(embeds.iter().flat_map(|embed| &embed.level.entities));
        let (expands, nodes) = (shape.expands.clone(), nodes.into_iter().collect());
        let has_totals = shape.grouped && !shape.is_directory();
        Self { entity: shape.entity, has_totals, keys, values, placing, expands, nodes, embeds, entities }
    }

    /// Whether a row depends on `field` of the record at `node`.
    pub(crate) fn reads(&self, node: &[Hop], field: FieldId) -> bool {
        self.keys.iter().chain(&self.values).any(|path| path.field == field && path.hops == node)
    }

    /// The fields that its rows depend on.
    pub(crate) fn fields(&self) -> impl Iterator<Item = FieldId> {
        self.keys.iter().chain(&self.values).map(|path| path.field)
    }

    pub(crate) fn required_for_key(&self) -> RequiredFields {
        let mut required = RequiredFields::of(&self.keys);
        self.expands.iter().for_each(|route| _ = required.at(route));
        required
    }

    pub(crate) fn required_for_row(&self) -> RequiredFields {
        let mut required = self.required_for_key();
        required.merge(&RequiredFields::of(&self.values));
        required
    }

    pub(crate) fn required_for_embeds(&self) -> RequiredFields {
        let mut required = RequiredFields::default();
        self.embeds.iter().for_each(|embed| required.at(&[embed.hop]).merge(&embed.level.all_required()));
        required
    }

    /// All that a new row takes.
    pub(crate) fn all_required(&self) -> RequiredFields {
        let mut required = self.required_for_row();
        required.merge(&self.required_for_embeds());
        required
    }
}
