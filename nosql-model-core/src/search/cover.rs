//! What a structure could store so that a read needs no join, as far as the policies and pins allow.

use std::cell::RefCell;

use super::candidates::Keys;
use super::numbering::Renumbered;
use crate::design::Alternative;
use crate::model::{Count, EntityId, FieldId, Hop, Include, Path, Pin, Query, Rate, SortBy};
use crate::planner::policy::Verdict;
use crate::planner::{Planner, totals_for};
use crate::storage::structure::{Content, EmbedDefinition, Part, Role, expires_apart, is_perishable};

/// How much of a read's result a structure holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cover {
    Keys,
    OwnFields,
    Copies,
    Embeds,
}

pub(super) struct Coverer<'a> {
    pub(super) planner: &'a Planner<'a>,
    pub(super) renumbered: &'a Renumbered<'a>,
    pub(super) keys: &'a Keys<'a>,
    /// What has been ruled out since this was last emptied.
    pub(super) vetoed: RefCell<Vec<Alternative>>,
}

impl Coverer<'_> {
    fn allows(&self, choice: impl FnOnce() -> String, verdict: Verdict) -> bool {
        let Verdict::Veto(reason) = verdict else { return true };
        let alternative = Alternative { choice: choice(), cost: None, broke: Some(reason) };
        let mut vetoed = self.vetoed.borrow_mut();
        if !vetoed.contains(&alternative) {
            vetoed.push(alternative);
        }
        false
    }

    fn may_copy(&self, field: FieldId, into: EntityId) -> bool {
        let model = self.planner.model;
        let pinned =
            |pin: &Pin| matches!(pin, Pin::Copy { into: holder, path } if *holder == into && path.field == field);
        let verdict = match () {
            () if model.is_key_field(field) || model.pins().iter().any(pinned) => Verdict::Allow,
            () if model.pins().contains(&Pin::NeverCopy(field)) => Verdict::Veto("a pin forbids it".to_owned()),
            () => {
                let changes = Rate::per_second(self.planner.statistics.change_rate(field));
                self.renumbered.judge_copy(field, into, changes)
            }
        };
        self.allows(|| format!("copy {} into {}", model.spell_field(field), model[into].name), verdict)
    }

    /// Whether up to `limit` of the relatives along `hop`, or else all of them, may be kept inside the record.
    pub(super) fn may_embed(&self, hop: Hop, limit: Option<usize>, is_home: bool) -> bool {
        let (model, statistics) = (self.planner.model, self.planner.statistics);
        let verdict = match limit.map(|limit| limit as f64).or(statistics.bound(hop)) {
            None => Verdict::Veto(format!(
                "nothing bounds them, and the largest has {}",
                Count::new(statistics.largest(hop).round())
            )),
            Some(_) if model.pins().contains(&Pin::Embed(hop)) => Verdict::Allow,
            Some(_) if model.pins().contains(&Pin::Reference(hop)) && !(is_home && model.is_link(hop)) => {
                Verdict::Veto("a pin forbids it".to_owned())
            }
            Some(most) => {
                let limits = &self.planner.engine.profile().limits;
                self.renumbered.judge_embed(limits, hop, Count::new(most), is_home)
            }
        };
        let share = limit.map_or("all".to_owned(), |limit| limit.to_string());
        self.allows(|| format!("embed {share} of {}", model.spell_hop(hop)), verdict)
    }

    /// What rows of `query`'s entity store to cover it that far. `holder` is the entity whose records they are in,
    /// where that is another; `is_home` says whether its rows are made only when their record is.
    pub(super) fn content(&self, query: &Query, cover: Cover, holder: Option<Hop>, is_home: bool) -> Content {
        let model = self.planner.model;
        let mut content = Content::default();
        if cover == Cover::Keys {
            return content;
        }
        let into = holder.map_or(query.entity, |hop| model.source(hop));
        let aggregated = query.aggregates.iter().filter_map(|aggregate| aggregate.function.path());
        let sorted = query
            .order
            .iter()
            .filter_map(|order| if let SortBy::Term(term) = &order.by { Some(&term.path) } else { None });
        let checked = query
            .tests()
            .map(|c| &c.term.path)
            .filter(|path| holder.is_some() && !path.hops.iter().any(|hop| model.is_many(*hop)));
        let paths = query
            .select
            .iter()
            .chain(aggregated)
            .chain(query.group_by.iter().map(|term| &term.path))
            .chain(sorted)
            .chain(checked);
        let reference = |route: &[Hop]| {
            route.first().filter(|hop| model.holds(**hop)).map(|hop| model.reference(*hop)).unwrap_or_default()
        };
        for path in paths {
            let is_own = path.hops.is_empty() || reference(&path.hops).contains(path);
            let stored = if is_own {
                holder.is_none() || self.may_copy(path.field, into)
            } else {
                cover >= Cover::Copies && self.keys.may_store(path) && self.may_copy(path.field, into)
            };
            content.stores.extend(if stored { vec![path.clone()] } else { reference(&path.hops) });
        }
        for include in &query.includes {
            content.stores.extend(reference(&include.route));
            self.embed(include, is_home).filter(|_| cover == Cover::Embeds).inspect(|embed| content.embed(embed));
        }
        // The record that an embed is in gives its own key.
        let parent = holder
            .map(Hop::reversed)
            .filter(|back| !model.is_many(*back))
            .map(|back| model.reference(back))
            .unwrap_or_default();
        content.stores.retain(|path| !parent.contains(path));
        content
    }

    /// The embed that serves an include. A subset or totals would take all the relatives to make, so they only go
    /// where a row is made with its record.
    pub(super) fn embed(&self, include: &Include, is_home: bool) -> Option<EmbedDefinition> {
        let (model, query) = (self.planner.model, &include.query);
        let (hop, rest) = include.route.split_first()?;
        if !rest.is_empty() {
            let through = Include { route: rest.to_vec(), query: query.clone() };
            let query = Query { includes: vec![through], ..Query::of(model.target(*hop)) };
            return self
                .embed(&Include { route: vec![*hop], query }, is_home)
                .filter(|embed| hop.forward && !embed.content.embeds.is_empty());
        }
        let is_single = |path: &Path| !path.hops.iter().any(|hop| model.is_many(*hop));
        let filter: std::collections::BTreeSet<_> =
            query.conditions.iter().filter(|c| self.keys.is_filter(c) && is_single(&c.term.path)).cloned().collect();

        let is_fixed = is_home && filter.len() == query.tests().count() && !expires_apart(model, *hop);
        if is_perishable(model, *hop) {
            return None;
        }
        if !query.aggregates.is_empty() && query.group_by.is_empty() && is_fixed {
            let content = Content { filter, totals: Some(totals_for(model, query)), ..Content::default() };
            return Some(EmbedDefinition::new(*hop, Role::Derived, content));
        }
        let order: Option<Vec<(Part, bool)>> = (query.order.iter())
            .map(|order| match &order.by {
                SortBy::Term(term) if self.keys.may_store(&term.path) && !model.can_perish(&term.path) => {
                    Some((Part::Term(term.clone()), order.descending))
                }
                _ => None,
            })
            .collect();
        let bound = self.planner.statistics.bound(*hop);
        let limit = query.limit.filter(|limit| {
            is_fixed
                && order.is_some()
                && query.aggregates.is_empty()
                && bound.is_none_or(|bound| bound > *limit as f64)
        });
        if !self.may_embed(*hop, limit, false) {
            return None;
        }
        let mut content = self.content(query, Cover::Embeds, Some(*hop), false);
        content.sort = order.filter(|_| limit.is_some()).unwrap_or_default();
        content.filter = filter;
        content.identify(model, *hop);
        Some(EmbedDefinition { limit, ..EmbedDefinition::new(*hop, Role::Derived, content) })
    }
}

impl Content {
    /// Ends an embed's sort key with what tells its rows apart.
    pub(crate) fn identify(&mut self, model: &crate::model::Model, hop: Hop) {
        let descending = self.sort.last().is_some_and(|(_, descending)| *descending);
        for path in model[model.target(hop)].key.iter().filter(|path| path.hops.first() != Some(&hop.reversed())) {
            if !model.is_many(hop) {
                self.stores.insert(path.clone());
            } else if !self.sort.iter().any(|(part, _)| part.plain() == Some(path)) {
                self.sort.push((path.clone().into(), descending));
            }
        }
    }
}
