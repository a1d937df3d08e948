//! MongoDB: nested documents, with what is embedded told from what is referenced.

use std::collections::BTreeSet;

use super::{embed_note, is_copy, note};
use crate::design::ContainerKind;
use crate::model::{EntityId, Model};
use crate::mongo::{Binding, CollectionBinding, ShardKey};
use crate::report::ReportedDesign;
use crate::report::document::{Block, Card, Graph, Link, LinkKind, Member};
use crate::structure::{Column, Embed, Role, Schema, Shape, Structure};
use crate::text::words::count;

pub fn draw(subject: &ReportedDesign<'_>, schema: &Schema) -> Option<Vec<Block>> {
    let (model, binding) = (subject.model, subject.binding::<Binding>()?);
    let bound =
        schema.structures().filter_map(|(_, structure)| Some((structure, binding.collections.get(&structure.name)?)));
    let collections: Vec<_> = bound.collect();

    let (mut cards, mut links) = (Vec::new(), Vec::new());
    for (from, (structure, collection)) in collections.iter().enumerate() {
        let mut walk = Walk { model, collections: &collections, collection, referred: BTreeSet::new() };
        let mut members = walk.members(&structure.shape, "", structure.shape.key_len());
        members.extend(indexes(subject, collection));
        // The fields name what they refer to, so one arrow does for all that lead to a collection.
        links.extend(walk.referred.into_iter().map(|to| Link {
            from,
            to,
            label: String::new(),
            kind: LinkKind::Reference,
        }));
        let is_derived = super::is_derived(structure);
        let records = count(subject.structure(&structure.name)?.records.round());
        let tag = if is_derived { format!("from {}, {records}", model[structure.shape.entity].name) } else { records };
        cards.push(Card { title: collection.name.clone(), tag, is_derived, members, ..Card::default() });
    }
    let description = "The collections, what is embedded in them and what they refer to".to_owned();
    Some(vec![
        Block::caption(
            "A box within a collection is embedded, and → is a reference. K marks `_id`, IX an index and SH the shard \
             key. A grey head is derived. Types are the model's.",
        ),
        Block::Graph(Graph { description, cards, links }),
    ])
}

fn lives_in(model: &Model, embed: &Embed) -> bool {
    embed.role == Role::Home && !model.is_link(embed.hop)
}

fn is_home_of(model: &Model, structure: &Structure, entity: EntityId) -> bool {
    fn holds(model: &Model, shape: &Shape, entity: EntityId) -> bool {
        let mut embeds = shape.columns.iter().filter_map(|column| column.embed());
        shape.entity == entity || embeds.any(|embed| lives_in(model, embed) && holds(model, &embed.shape, entity))
    }
    structure.role == Role::Home && structure.shape.expands.is_empty() && holds(model, &structure.shape, entity)
}

struct Walk<'a> {
    model: &'a Model,
    collection: &'a CollectionBinding,
    collections: &'a [(&'a Structure, &'a CollectionBinding)],
    /// The positions of the collections whose keys the documents hold.
    referred: BTreeSet<usize>,
}

impl Walk<'_> {
    /// Notes a reference, and names the collection in which such records live.
    fn refer(&mut self, entity: EntityId) -> String {
        let home = self.collections.iter().position(|(structure, _)| is_home_of(self.model, structure, entity));
        self.referred.extend(home);
        format!("→ {}", home.map_or(&self.model[entity].name, |at| &self.collections[at].1.name))
    }

    /// `within` is the embeds around `shape`, as the binding spells them: `lines/`.
    fn members(&mut self, shape: &Shape, within: &str, key_len: usize) -> Vec<Member> {
        let model = self.model;
        let mut members = Vec::new();
        for (at, column) in shape.columns.iter().enumerate() {
            let place = format!("{within}{}", column.name);
            let name = self.collection.fields.get(&place).unwrap_or(&column.name);
            if let Some(embed) = column.embed() {
                members.push(self.embed(embed, name, &place));
                continue;
            }
            let refers = column.path().filter(|path| !path.hops.is_empty() && !is_copy(model, column));
            let note = refers.map_or(note(model, column), |path| {
                // A key that is spelled out through further parents still refers to the first.
                let is_key_of = |hops: &usize| {
                    let route = &path.hops[..*hops];
                    path.beyond(route).is_some_and(|rest| model[model.end(shape.entity, route)].key.contains(&rest))
                };
                let hops = (1..path.hops.len()).find(is_key_of).unwrap_or(path.hops.len());
                self.refer(model.end(shape.entity, &path.hops[..hops]))
            });
            members.push(Member::new(if at < key_len { "K" } else { "" }, name, note));
        }
        members
    }

    fn embed(&mut self, embed: &Embed, name: &str, place: &str) -> Member {
        let (model, shape) = (self.model, &embed.shape);
        let is_key = |column: &Column| column.path().is_some_and(|path| model[shape.entity].key.contains(path));
        if !lives_in(model, embed) && !shape.grouped && shape.columns.iter().all(is_key) {
            let array = if model.is_many(embed.hop) { "[] " } else { "" };
            return Member::new("", name, format!("{array}{}", self.refer(shape.entity)));
        }
        Member {
            nested: self.members(shape, &format!("{place}/"), 0),
            ..Member::new("", name, embed_note(model, embed))
        }
    }
}

fn indexes(subject: &ReportedDesign<'_>, collection: &CollectionBinding) -> Vec<Member> {
    let prefix = format!("{}.", collection.name);
    let indexes = subject
        .design
        .structures
        .iter()
        .filter(|index| index.container_kind() == ContainerKind::Index && index.container.starts_with(&prefix));
    let mut members: Vec<_> = indexes
        .map(|index| {
            let traits = [(index.unique, "unique"), (!index.filter.is_empty(), "partial")];
            let traits: Vec<_> = traits.into_iter().filter_map(|(holds, name)| holds.then_some(name)).collect();
            Member::new("IX", &index.container[prefix.len()..], traits.join(", "))
        })
        .collect();
    members.extend(collection.shard_key.as_ref().map(|key| match key {
        ShardKey::Hashed { column } => Member::new("SH", column, "hashed"),
        ShardKey::Compound { ranged, hashed } => Member::new("SH", format!("{ranged}, {hashed}"), "ranged, hashed"),
        ShardKey::HashedId => Member::new("SH", "_id", "hashed"),
        _ => Member::new("SH", "see layout.yaml", ""),
    }));
    members
}
