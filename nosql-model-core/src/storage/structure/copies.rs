//! What a structure holds of other records.

use super::{Column, Embed, Role, Shape, Source, paths};
use crate::model::{Hop, Model, Path};

/// Every embed at any depth, with the route to it.
pub(crate) fn embeds(shape: &Shape) -> Vec<(Vec<Hop>, &Embed)> {
    let held = shape.columns.iter().filter_map(|column| column.embed());
    let nested = held.flat_map(|embed| {
        let below = embeds(&embed.shape).into_iter().map(|(route, inner)| ([&[embed.hop], &route[..]].concat(), inner));
        std::iter::once((vec![embed.hop], embed)).chain(below)
    });
    nested.collect()
}

/// The fields that a shape duplicates from other records, their keys aside.
pub(crate) fn copies(model: &Model, shape: &Shape) -> Vec<Path> {
    let stored = |shape: &Shape| -> Vec<Path> {
        let columns =
            shape.columns.iter().filter(|column| matches!(column.source, Source::Term(_) | Source::Element(_)));
        columns.flat_map(paths).filter(|path| !model.is_key_field(path.field)).cloned().collect()
    };
    let mut paths: Vec<Path> = stored(shape).into_iter().filter(|path| !path.hops.is_empty()).collect();
    for (route, embed) in embeds(shape) {
        let lives_here = embed.role == Role::Home && !model.is_link(embed.hop);
        paths.extend(
            stored(&embed.shape)
                .iter()
                .filter(|path| !(lives_here && path.hops.is_empty()))
                .map(|path| path.under(&route)),
        );
    }
    paths.sort();
    paths.dedup();
    paths
}

impl Embed {
    pub(crate) fn holds_more_than_keys(&self, model: &Model) -> bool {
        let is_key = |column: &Column| column.path().is_some_and(|path| model[self.shape.entity].key.contains(path));
        !self.shape.grouped
            && ((self.role == Role::Home && !model.is_link(self.hop)) || !self.shape.columns.iter().all(is_key))
    }
}
