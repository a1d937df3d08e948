//! Writing definitions as a layout file spells them.

use super::{EmbedLayout, StructureLayout};
use crate::model::{EntityId, Model};
use crate::storage::structure::{Content, Definition, Role};

pub(crate) fn spell_structure(
    model: &Model,
    name: String,
    definition: &Definition,
    index_of: Option<String>,
) -> StructureLayout {
    let is_record_home = definition.role == Role::Home && definition.expands(model).is_empty();
    let mut content = definition.content.clone();
    content.stores.retain(|path| !definition.partition.iter().any(|part| part.plain() == Some(path)));
    let EmbedLayout { sort_key, filter, stores, totals, embeds, .. } =
        spell_content(model, &content, is_record_home.then_some(definition.entity));
    StructureLayout {
        name,
        entity: model[definition.entity].name.clone(),
        role: definition.role,
        index_of,
        kind: None,
        unread: false,
        unread_columns: Vec::new(),
        partition_key: definition.partition.iter().map(|part| part.spell(model)).collect(),
        sort_key,
        unique: definition.unique,
        counter: definition.counter,
        guarded: definition.guarded,
        form: definition.form,
        encoding: 1,
        filter,
        stores,
        totals,
        embeds,
    }
}

fn spell_content(model: &Model, content: &Content, home_of: Option<EntityId>) -> EmbedLayout {
    let implied = home_of.map(|entity| model.record_paths(entity)).unwrap_or_default();
    let stored = content
        .stores
        .iter()
        .filter(|path| !implied.contains(path) && !content.sort.iter().any(|(part, _)| part.plain() == Some(path)));
    let sort_key =
        content.sort.iter().map(|(part, descending)| part.spell(model) + if *descending { " desc" } else { "" });
    let embeds = content.embeds.iter().map(|embed| {
        let home_of = (embed.role == Role::Home && !model.is_link(embed.hop)).then(|| model.target(embed.hop));
        let path = model.side(embed.hop).name.clone();
        EmbedLayout {
            path,
            role: embed.role,
            limit: embed.limit,
            keyed: embed.keyed,
            ..spell_content(model, &embed.content, home_of)
        }
    });
    EmbedLayout {
        sort_key: sort_key.collect(),
        filter: content.filter.iter().map(|condition| model.spell_condition(condition)).collect(),
        stores: stored.map(|path| model.spell(path)).collect(),
        totals: content.totals.as_ref().map(|totals| totals.iter().map(|total| total.spell(model)).collect()),
        embeds: embeds.collect(),
        ..EmbedLayout::default()
    }
}
