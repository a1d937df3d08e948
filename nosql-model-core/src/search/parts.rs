//! Putting changes together: those with the same rows share a structure, and a base stores what its indexes hold.

use std::collections::BTreeMap;

use super::{LayoutChange, Maintainer};
use crate::model::{EntityId, Hop, Model, Path, Pin};
use crate::planner::Catalog;
use crate::planner::{CatalogKey, Planner};
use crate::storage::structure::{Content, Definition, EmbedDefinition, Form, Part, Role};

/// One group's structures while changes are still being added.
pub(super) struct Parts<'m> {
    planner: &'m Planner<'m>,
    model: &'m Model,
    /// Tells where the records of other groups live.
    catalog: &'m Catalog,
    /// Homes, then derived structures, each with its base.
    pub(super) structures: Vec<(Definition, Option<usize>)>,
    /// The home of each entity that has one of its own.
    pub(super) homes: BTreeMap<EntityId, usize>,
    /// The hop from the parent, and the rows, of each entity that lives inside one.
    inside: BTreeMap<EntityId, (Hop, Content)>,
}

impl<'m> Parts<'m> {
    pub(super) fn with_homes<'p>(
        planner: &'m Planner<'m>,
        catalog: &'m Catalog,
        changes: impl Iterator<Item = &'p LayoutChange>,
    ) -> Self {
        let model = planner.model;
        let mut parts =
            Self { planner, model, catalog, structures: Vec::new(), homes: BTreeMap::new(), inside: BTreeMap::new() };
        let mut linked = Vec::new();
        for change in changes {
            match change {
                LayoutChange::Home(definition) => {
                    let mut home = definition.clone();
                    if home.expands(model).is_empty() {
                        home.content.stores.extend(model.record_paths(home.entity));
                        parts.homes.insert(home.entity, parts.structures.len());
                    }
                    parts.structures.push((home, None));
                }
                LayoutChange::Inside(hop) => {
                    let mut content = Content::default();
                    content.identify(model, *hop);
                    if model.is_link(*hop) {
                        linked.push(EmbedDefinition::new(*hop, Role::Home, content));
                    } else {
                        content.store_record(model, *hop);
                        parts.inside.insert(model.target(*hop), (*hop, content));
                    }
                }
                _ => {}
            }
        }
        // A stand-in for each record that lives inside another takes what reads want of it there.
        let inside = parts.inside.values().map(|(hop, content)| EmbedDefinition {
            hop: *hop,
            role: Role::Home,
            limit: None,
            keyed: false,
            content: content.clone(),
        });
        for embed in linked.into_iter().chain(inside.collect::<Vec<_>>()) {
            parts.content(model.source(embed.hop)).into_iter().for_each(|content| content.embed(&embed));
        }
        parts
    }

    fn content(&mut self, entity: EntityId) -> Option<&mut Content> {
        match self.homes.get(&entity) {
            Some(home) => Some(&mut self.structures[*home].0.content),
            None => self.inside.get_mut(&entity).map(|(_, content)| content),
        }
    }

    /// Stores more with an entity's records. What is wanted of a child that lives inside them is stored with it.
    pub(super) fn widen(&mut self, entity: EntityId, mut content: Content) -> Option<()> {
        let model = self.model;
        let children = self.inside.values().map(|(hop, _)| *hop).filter(|hop| model.source(*hop) == entity);
        for hop in children.collect::<Vec<_>>() {
            let is_moved = |path: &Path| {
                let is_pinned = model.pins().contains(&Pin::Copy { into: entity, path: path.clone() });
                path.hops.first() == Some(&hop) && !is_pinned
            };
            let stores = content.stores.extract_if(.., is_moved).filter_map(|path| path.beyond(&[hop])).collect();
            self.widen(model.target(hop), Content { stores, ..Content::default() })?;
        }
        self.content(entity).map(|held| held.absorb(&content))
    }

    /// The paths that key the row in which an entity's records live.
    fn locator(&self, entity: EntityId) -> Vec<Path> {
        match (self.homes.get(&entity), self.inside.get(&entity)) {
            (Some(home), _) => self.structures[*home].0.key().filter_map(Part::path).cloned().collect(),
            (_, Some((hop, _))) => {
                self.locator(self.model.source(*hop)).iter().map(|path| path.under(&[hop.reversed()])).collect()
            }
            _ => {
                self.planner.record_dependency([CatalogKey::Home(entity)]);
                self.catalog.locator(entity).to_vec()
            }
        }
    }

    pub(super) fn add(&mut self, definition: &Definition, maintainer: Maintainer) -> Option<usize> {
        let model = self.model;
        let mut definition = definition.clone();
        if definition.content.totals.is_none() {
            definition.content.stores.extend(self.locator(definition.entity));
        }
        let link = definition.link(model);
        let mut homes = self.structures.iter().enumerate().filter(|(_, (held, _))| held.role == Role::Home);
        let links = link.and_then(|link| {
            homes.find_map(|(at, (home, _))| {
                Some((at, home.expands(model).first()?[0])).filter(|(_, hop)| hop.relationship == link.relationship)
            })
        });
        if let (Some(link), Some((home, hop))) = (link, links) {
            let turned = definition.rerooted(model, link).filter(|_| hop != link);
            definition = turned
                .filter(|turned| {
                    maintainer == Maintainer::EngineFromLinks || turned.same_rows(&self.structures[home].0)
                })
                .unwrap_or(definition);
        }
        let base = match maintainer {
            Maintainer::Application => None,
            Maintainer::EngineFromRecords => Some(*self.homes.get(&definition.entity)?),
            Maintainer::EngineFromLinks => Some(links?.0),
            Maintainer::EngineFromTotals | Maintainer::ApplicationFromTotals => {
                let totals = definition.unranked();
                definition.guarded = false;
                self.add(&totals, Maintainer::Application).filter(|_| maintainer == Maintainer::EngineFromTotals)
            }
        };
        let shares = |(held, held_base): &(Definition, Option<usize>)| {
            held.same_rows(&definition) && (held.role == Role::Home || held.unique || *held_base == base)
        };
        let at = self.structures.iter().position(shares).unwrap_or_else(|| {
            self.structures.push((definition.clone(), base));
            self.structures.len() - 1
        });
        let (held, base) = &mut self.structures[at];
        held.content.absorb(&definition.content);
        held.unique |= definition.unique;
        held.guarded |= definition.guarded;
        held.form = match (held.form, definition.form) {
            // What two options share has to serve both.
            (Form::Set | Form::Recounted, wanted) if held.role != Role::Home => wanted,
            (Form::Rows, Form::List) if held.role != Role::Home => Form::List,
            (form, _) => form,
        };
        let base = *base;
        if let Some(base) = base.filter(|_| self.planner.engine.profile().capabilities.scores) {
            self.structures[base].0.form = Form::Scored;
        }
        if let Some(base) = base.filter(|_| maintainer != Maintainer::EngineFromTotals) {
            let mut needed = Content { embeds: definition.content.embeds.clone(), ..Content::default() };
            let paths = definition
                .key()
                .filter_map(Part::path)
                .chain(&definition.content.stores)
                .chain(definition.content.filter.iter().map(|c| &c.term.path));
            needed.stores.extend(paths.cloned());
            // An index on its relatives' values reads them from an embed.
            if let Some(link) = definition.expanded_hop(model).filter(|_| maintainer == Maintainer::EngineFromRecords) {
                let is_held = self.structures[base]
                    .0
                    .content
                    .embeds
                    .iter()
                    .any(|embed| embed.hop == link && embed.role == Role::Home);
                let beyond = needed
                    .stores
                    .extract_if(.., |path| path.hops.first() == Some(&link))
                    .filter_map(|path| path.beyond(&[link]));
                let content = Content { stores: beyond.collect(), ..Content::default() };
                needed.embeds.push(is_held.then_some(EmbedDefinition {
                    hop: link,
                    role: Role::Derived,
                    limit: None,
                    keyed: false,
                    content,
                })?);
            }
            self.structures[base].0.content.absorb(&needed);
        }
        Some(at)
    }

    /// Gives a ranking all the totals that the structure which it follows has come to keep.
    fn follow_totals(&mut self, at: usize) {
        let (ranking, None) = &self.structures[at] else { return };
        if ranking.key().any(|part| matches!(part, Part::Total(_))) {
            let totals = ranking.unranked();
            if let Some((held, _)) = self.structures.iter().find(|(held, _)| held.same_rows(&totals)) {
                self.structures[at].0.content.totals = held.content.totals.clone();
            }
        }
    }

    /// Nests the records that live inside others, and gives each index its base's embeds.
    pub(super) fn finish(&mut self, indexes_hold_all: bool) {
        fn nest(model: &Model, content: &mut Content, inside: &BTreeMap<EntityId, (Hop, Content)>) {
            for embed in content.embeds.iter_mut().filter(|embed| embed.role == Role::Home && !model.is_link(embed.hop))
            {
                let Some((_, own)) = inside.get(&model.target(embed.hop)) else { continue };
                let wanted = std::mem::replace(&mut embed.content, own.clone());
                embed.content.absorb(&wanted);
                embed.content.stores.retain(|path| !model.reference(embed.hop.reversed()).contains(path));
                nest(model, &mut embed.content, inside);
            }
        }
        for home in self.homes.values() {
            nest(self.model, &mut self.structures[*home].0.content, &self.inside);
        }
        for at in 0..self.structures.len() {
            self.follow_totals(at);
            let Some(base) = self.structures[at].1 else { continue };
            let base = self.structures[base].0.clone();
            let index = &mut self.structures[at].0;
            index.content.totals.clone_from(&base.content.totals);
            if indexes_hold_all {
                index.hold_all_of(&base);
            } else {
                let wanted = std::mem::take(&mut index.content.embeds);
                let serves = |held: &&EmbedDefinition| wanted.iter().any(|embed| held.covers(embed));
                index.content.embeds = base.content.embeds.iter().filter(serves).cloned().collect();
            }
        }
    }
}

impl Definition {
    /// The totals that it puts in order, keyed by their groups.
    fn unranked(&self) -> Definition {
        let mut totals = self.clone();
        totals.content.sort.retain(|(part, _)| !matches!(part, Part::Total(_)));
        totals.content.sort.iter_mut().for_each(|(_, descending)| *descending = false);
        totals
    }

    /// The many-to-many hop whose links are its rows, if they are.
    pub(super) fn link(&self, model: &Model) -> Option<Hop> {
        self.expanded_hop(model).filter(|hop| model.is_link(*hop))
    }

    /// The hop whose relatives each give it a row, if there is just one.
    pub(super) fn expanded_hop(&self, model: &Model) -> Option<Hop> {
        match &self.expands(model)[..] {
            [route] if route.len() == 1 => Some(route[0]),
            _ => None,
        }
    }

    /// The same rows, as seen from the other end of the links that they expand.
    fn rerooted(&self, model: &Model, link: Hop) -> Option<Definition> {
        (self.content.embeds.is_empty() && self.content.totals.is_none()).then_some(())?;
        let turn = |path: &Path| path.rerooted(&[link]);
        let content = Content {
            sort: self.content.sort.iter().map(|(part, descending)| (part.map_path(turn), *descending)).collect(),
            filter: self
                .content
                .filter
                .iter()
                .map(|condition| condition.with_path(turn(&condition.term.path)))
                .collect(),
            stores: self.content.stores.iter().map(turn).collect(),
            ..Content::default()
        };
        Some(Definition::derived(
            model.target(link),
            self.partition.iter().map(|part| part.map_path(turn)).collect(),
            content,
        ))
    }
}
