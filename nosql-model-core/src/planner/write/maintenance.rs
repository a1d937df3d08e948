//! Where a change to a record shows in a structure, and what must be known to work out the rows there.

use std::collections::BTreeSet;

use crate::model::{EntityId, FieldId, Hop, Model, Path, reversed};
use crate::plan::{NestingLevel, RequiredFields};
use crate::planner::EffectKind;
use crate::storage::structure::Structure;

/// One kind of change to one record.
#[derive(Clone, Copy, Debug)]
pub(super) enum Trigger<'a> {
    Insert,
    /// With the hop from the owner whose deletion it follows.
    Delete(Option<Hop>),
    /// The rows that a delete removes come back.
    Restore,
    /// New values. Those that are `streamed` reach only rows of the record itself.
    Fields {
        changed: &'a [FieldId],
        streamed: &'a [FieldId],
    },
    /// New values reach the copies in other records' rows.
    Refresh(&'a [FieldId]),
    Link {
        hop: Hop,
        adds: bool,
        removes: bool,
    },
}

/// One place in a structure that a change reaches.
#[derive(Clone, Debug)]
pub(super) struct AffectedRows {
    /// The embed columns that lead to its level.
    pub(super) chain: Vec<usize>,
    /// The way from the structure's entity to the record, or to the lower end of the link.
    pub(super) route: Vec<Hop>,
    /// For a link, whether the changed record is its upper end.
    pub(super) from_above: bool,
    pub(super) kind: EffectKind,
    /// The paths of its level that change.
    pub(super) changed: Vec<Path>,
    /// Whether the changed record or link lives here.
    pub(super) is_home: bool,
    /// In a group, the entity that is counted.
    pub(super) total_of: Option<EntityId>,
    /// Whether it is in a subset that some write can take a row out of, and so needs the next one.
    pub(super) drains: bool,
    /// What is needed of the changed record; for a link, without the link's other end.
    pub(super) near: RequiredFields,
    /// For a link, what is needed of its new other end, and of the old one.
    pub(super) far: RequiredFields,
    pub(super) old_far: Option<RequiredFields>,
}

impl AffectedRows {
    /// Whether the rows depend on anything but the changed record itself.
    pub(super) fn has_copies(&self) -> bool {
        !self.near.hops.is_empty() || self.far != RequiredFields::default()
    }

    /// What `trigger` on a record of `entity` does to a counter. Only a delete has to know the values there.
    pub(super) fn in_counter(counter: &Structure, entity: EntityId, trigger: Trigger<'_>) -> Option<AffectedRows> {
        let (kind, fields) = match trigger {
            _ if counter.shape.entity != entity => return None,
            Trigger::Insert => (EffectKind::Put, BTreeSet::new()),
            Trigger::Delete(_) => (EffectKind::Delete, counter.counted().collect()),
            Trigger::Fields { changed, .. } if counter.counted().any(|field| changed.contains(&field)) => {
                (EffectKind::Add, BTreeSet::new())
            }
            _ => return None,
        };
        Some(AffectedRows { kind, near: RequiredFields { fields, ..RequiredFields::default() }, ..Self::checked() })
    }

    /// A record's own row, in which nothing changes.
    pub(super) fn checked() -> Self {
        AffectedRows {
            chain: Vec::new(),
            route: Vec::new(),
            from_above: false,
            kind: EffectKind::Update,
            changed: Vec::new(),
            is_home: true,
            total_of: None,
            drains: false,
            near: RequiredFields::default(),
            far: RequiredFields::default(),
            old_far: None,
        }
    }
}

/// Where a level stands within its structure.
#[derive(Clone, Default)]
pub(super) struct Setting<'a> {
    pub(super) chain: Vec<usize>,
    pub(super) route: Vec<Hop>,
    /// What is needed of the record above, to find its rows.
    pub(super) parent: RequiredFields,
    pub(super) is_home: bool,
    pub(super) is_subset: bool,
    /// Sets of paths that must all be known when one of them changes.
    pub(super) coupled: &'a [Vec<Path>],
}

impl NestingLevel {
    /// Adds each place, here and in the embeds, that `trigger` on a record of `entity` reaches.
    pub(super) fn affected_rows(
        &self,
        model: &Model,
        entity: EntityId,
        trigger: Trigger<'_>,
        setting: &Setting<'_>,
        affected_rows: &mut Vec<AffectedRows>,
    ) {
        affected_rows.extend(self.nodes.iter().flat_map(|node| {
            let entering = node.last().or(setting.route.last()).copied();
            let is_here = model.end(self.entity, node) == entity;
            let ends = match trigger {
                Trigger::Link { hop, .. } => [entering == Some(hop.reversed()), entering == Some(hop)],
                _ => [is_here, false],
            };
            let reached = ends.into_iter().zip([false, true]).filter(|(reached, _)| *reached);
            reached
                .filter_map(move |(_, from_above)| self.affected(model, trigger, setting, node, entering, from_above))
        }));
        for embed in &self.embeds {
            let touches = |entity| embed.level.entities.contains(&entity);
            if !touches(entity) && !matches!(trigger, Trigger::Link { hop, .. } if touches(model.target(hop))) {
                continue;
            }
            let mut parent = self.required_for_key();
            setting.route.last().inspect(|hop| parent.at(&[hop.reversed()]).merge(&setting.parent));
            let inner = Setting {
                chain: [&setting.chain[..], &[embed.column]].concat(),
                route: [&setting.route[..], &[embed.hop]].concat(),
                parent,
                is_home: embed.is_home,
                is_subset: embed.is_subset,
                coupled: &[],
            };
            embed.level.affected_rows(model, entity, trigger, &inner, affected_rows);
        }
    }

    fn affected(
        &self,
        model: &Model,
        trigger: Trigger<'_>,
        setting: &Setting<'_>,
        node: &[Hop],
        entering: Option<Hop>,
        from_above: bool,
    ) -> Option<AffectedRows> {
        let is_joined = node.is_empty() || self.expands.iter().any(|route| route.starts_with(node));
        let all = || self.keys.iter().chain(&self.values);
        let beneath = || all().filter(|path| path.hops.starts_with(node)).cloned().collect::<Vec<_>>();
        let of_fields = |chosen: &dyn Fn(FieldId) -> bool| {
            all().filter(|path| path.hops == node && chosen(path.field)).cloned().collect()
        };
        let (changed, adds, removes): (Vec<Path>, bool, bool) = match trigger {
            Trigger::Insert => {
                // Nothing refers to a new record yet; what this write ties to it has affected rows of its own.
                let lacks_relatives = self.expands.iter().any(|route| {
                    route.strip_prefix(node).and_then(<[Hop]>::first).is_some_and(|hop| !model.holds(*hop))
                });
                (entering.is_none_or(|hop| model.holds(hop.reversed())) && !lacks_relatives)
                    .then(|| (beneath(), true, false))?
            }
            Trigger::Delete(owner) => {
                let goes_with_row = node.is_empty() && owner.is_some() && owner == entering;
                let mut changed = beneath();
                if let Some(hop) = entering.filter(|hop| model.holds(*hop)) {
                    model.may_dangle(hop).then_some(())?;
                    // The reference itself stays.
                    changed.retain(|path| {
                        path.beyond(node).is_none_or(|rest| !model[model.target(hop)].key.contains(&rest))
                    });
                }
                (!goes_with_row).then_some((changed, false, true))?
            }
            Trigger::Restore => entering
                .is_none_or(|hop| !model.holds(hop) || model.may_dangle(hop))
                .then(|| (beneath(), true, false))?,
            Trigger::Fields { changed, streamed } => (
                of_fields(&|field| changed.contains(&field) && (node.is_empty() || !streamed.contains(&field))),
                false,
                false,
            ),
            Trigger::Refresh(fields) => (of_fields(&|field| fields.contains(&field) && !node.is_empty()), false, false),
            Trigger::Link { adds, removes, .. } => (beneath(), adds, removes),
        };
        let joins = is_joined && (adds || removes);
        if changed.is_empty() && !joins {
            return None;
        }
        let touches = |paths: &[Path]| changed.iter().any(|path| paths.contains(path));
        let kind = match (joins, adds, removes) {
            (true, true, false) => EffectKind::Put,
            (true, false, _) => EffectKind::Delete,
            (true, true, true) => EffectKind::Move,
            _ if touches(&self.placing) => EffectKind::Move,
            _ if touches(&self.keys) => EffectKind::Replace,
            _ => EffectKind::Update,
        };
        let (mut own, mut embedded) = (self.required_for_key(), RequiredFields::default());
        match kind {
            EffectKind::Delete => {}
            EffectKind::Update => {
                own.merge(&RequiredFields::of(setting.coupled.iter().filter(|group| touches(group)).flatten()));
                own.merge(&RequiredFields::of(changed.iter().filter(|_| adds)));
            }
            _ => (own, embedded) = (self.required_for_row(), self.required_for_embeds()),
        }
        let (below, above) = self.split(own, embedded, setting, node);
        let (near, far, old_far) = match (trigger, entering) {
            (Trigger::Link { .. }, _) => {
                let (old_below, old_above) =
                    self.split(self.required_for_key(), RequiredFields::default(), setting, node);
                let finds_rows = !from_above || kind != EffectKind::Update;
                // A row that only loses a relative stays, and may move as the one that gains it does.
                let old_above = if joins { old_above } else { above.clone() };
                let old_far = (removes && finds_rows).then_some(if from_above { old_below } else { old_above });
                if from_above { (above, below, old_far) } else { (below, above, old_far) }
            }
            (_, Some(hop)) => {
                let mut near = below;
                near.at(&[hop.reversed()]).merge(&above);
                (near, RequiredFields::default(), None)
            }
            (_, None) => (below, RequiredFields::default(), None),
        };
        let holds_links = setting
            .route
            .last()
            .or(self.expands.first().and_then(|route| route.first()))
            .is_some_and(|hop| model.is_link(*hop));
        let is_own = match trigger {
            Trigger::Link { hop, .. } if model.is_link(hop) => holds_links && is_joined,
            Trigger::Link { hop, .. } => !holds_links && from_above && node == [hop],
            Trigger::Delete(_) if holds_links => is_joined,
            _ => !holds_links && node.is_empty(),
        };
        Some(AffectedRows {
            chain: setting.chain.clone(),
            route: [&setting.route[..], node].concat(),
            from_above,
            kind,
            changed,
            is_home: setting.is_home && is_own,
            total_of: self.has_totals.then_some(self.entity),
            drains: setting.is_subset
                && (!matches!(kind, EffectKind::Put | EffectKind::Update) || self.loses_rows(model, setting)),
            near,
            far,
            old_far,
        })
    }

    fn loses_rows(&self, model: &Model, setting: &Setting<'_>) -> bool {
        setting.route.last().is_some_and(|hop| model.is_unlinked(*hop))
            || self.keys.iter().any(|path| model.is_mutable(path))
    }

    /// What is needed at and below `node`, and what is needed of the record above it.
    fn split(
        &self,
        mut own: RequiredFields,
        mut at_root: RequiredFields,
        setting: &Setting<'_>,
        node: &[Hop],
    ) -> (RequiredFields, RequiredFields) {
        let Some((last, upper)) = node.split_last() else {
            own.merge(&at_root);
            return (own, setting.parent.clone());
        };
        setting.route.last().inspect(|hop| at_root.at(&[hop.reversed()]).merge(&setting.parent));
        let below = own.at(upper).hops.remove(last).unwrap_or_default();
        let mut above = own.rerooted(upper);
        above.merge(&at_root.under(&reversed(upper)));
        (below, above)
    }
}
