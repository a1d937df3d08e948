//! Laying out a definition's columns.

use std::collections::BTreeSet;

use super::{
    Column, Content, Definition, Embed, EmbedDefinition, Expiry, Part, Shape, Source, Structure, StructureId, Total,
};
use crate::model::value::Type;
use crate::model::{Duration, EntityId, Hop, Model, Path, Test};

impl Definition {
    pub(crate) fn build(&self, model: &Model, name: String, base: Option<StructureId>) -> Structure {
        let mut shape = shape(model, self.entity, &self.partition, &self.content, None);
        (shape.guarded, shape.form) = (self.guarded, self.form);
        for column in shape.columns.iter_mut().filter(|_| self.counter) {
            if let Source::Shard { of, .. } = &mut column.source {
                of.clear();
            }
        }
        Structure {
            name,
            role: self.role,
            shape,
            base,
            kind: None,
            unique: self.unique,
            counter: self.counter,
            unread: false,
        }
    }

    /// The routes that end in a to-many hop, shortest first.
    pub(crate) fn expands(&self, model: &Model) -> Vec<Vec<Hop>> {
        expands(model, &self.partition, &self.content)
    }
}

/// The times after which a record is gone: its own retention, and its owners'.
pub(crate) fn expiry_sources(model: &Model, entity: EntityId) -> Vec<(Path, Duration)> {
    let mut sources = Vec::new();
    let mut seen = BTreeSet::new();
    let mut pending = vec![(Vec::new(), entity)];
    while let Some((route, entity)) = pending.pop() {
        if let Some(retention) = model[entity].retention {
            sources.push((Path { hops: route.clone(), field: retention.field }, retention.keep));
        }
        for hop in model[entity].hops.iter().filter(|hop| model.owns(hop.reversed())) {
            let route = [&route[..], &[*hop]].concat();
            if seen.insert(route.clone()) {
                pending.push((route, model.target(*hop)));
            }
        }
    }
    sources
}

/// Whether a to-one relative can expire while the record lives on. No write sees that happen, so nothing beyond
/// such a hop is ever copied, and a stored reference says only where to look.
pub(crate) fn is_perishable(model: &Model, hop: Hop) -> bool {
    !model.is_many(hop) && !model.owns(hop.reversed()) && expires_apart(model, hop)
}

/// Whether a relative along `hop` can expire for any reason but that the record itself does.
pub(crate) fn expires_apart(model: &Model, hop: Hop) -> bool {
    let entity = &model[model.target(hop)];
    let mut owners = entity.hops.iter().filter(|up| model.owns(up.reversed()) && **up != hop.reversed());
    entity.retention.is_some() || owners.any(|up| expires_apart(model, *up))
}

/// The paths that tell apart the rows of `entity` joined along `expands`.
pub(crate) fn identity_paths(model: &Model, entity: EntityId, expands: &[Vec<Hop>]) -> Vec<Path> {
    let mut paths = model[entity].key.clone();
    for route in expands {
        let back = route.last().map(|hop| hop.reversed());
        let own = model[model.end(entity, route)].key.iter().filter(|path| path.hops.first().copied() != back);
        paths.extend(own.map(|path| path.under(route)));
    }
    paths
}

fn expands(model: &Model, partition: &[Part], content: &Content) -> Vec<Vec<Hop>> {
    let paths = (partition.iter().chain(content.sort.iter().map(|(part, _)| part)).filter_map(Part::path))
        .chain(&content.stores)
        .chain(content.filter.iter().map(|condition| &condition.term.path));
    model.expansions(paths)
}

fn shape(model: &Model, entity: EntityId, partition: &[Part], content: &Content, parent: Option<Hop>) -> Shape {
    let expands = expands(model, partition, content);
    let nullable = |path: &Path| {
        let demanded = content.filter.iter().any(|c| c.term.path == *path && c.test != Test::IsNull);
        !demanded && may_be_absent(model, path)
    };
    let column = |part: &Part| {
        let (source, ty, nullable) = match part {
            Part::Term(term) => (Source::Term(term.clone()), model[term.path.field].ty.clone(), nullable(&term.path)),
            Part::Element(path) => {
                let ty = &model[path.field].ty;
                (Source::Element(path.clone()), ty.element().unwrap_or(ty).clone(), false)
            }
            Part::Total(total) => return total_column(model, total),
            Part::Shard(count) => {
                let mut of = identity_paths(model, entity, &expands);
                of.retain(|path| !partition.iter().any(|part| part.plain() == Some(path)));
                (Source::Shard { count: *count, of }, Type::Int, false)
            }
        };
        Column { name: part.spell(model), source, ty, nullable, unread: false, is_legible: false }
    };
    let key: Vec<&Part> = partition.iter().chain(content.sort.iter().map(|(part, _)| part)).collect();
    let mut columns: Vec<Column> = key.iter().map(|part| column(part)).collect();
    let sources = row_expiry(model, entity, &expands, parent);

    if let Some(totals) = &content.totals {
        let rest = totals.iter().filter(|total| !key.contains(&&Part::Total((*total).clone())));
        columns.extend(rest.map(|total| total_column(model, total)));
    } else {
        let mut stored: BTreeSet<&Path> = content.stores.iter().collect();
        stored.extend(sources.iter().map(|(path, _)| path));
        stored.extend(key.iter().filter(|part| matches!(part, Part::Term(_))).filter_map(|part| part.path()));
        stored.retain(|path| !key.iter().any(|part| part.plain() == Some(path)));
        columns.extend(stored.into_iter().map(|path| column(&path.clone().into())));
    }
    for embed in &content.embeds {
        columns.push(embed_column(model, embed, &columns));
    }

    let expiry = sources.iter().filter_map(|(path, keep)| {
        let timed = columns.iter().enumerate().filter_map(|(at, column)| match &column.source {
            Source::Term(term) if term.path == *path => Some((term.truncate, at)),
            _ => None,
        });
        let (after_period, column) = timed.min()?;
        let is_own_period = content.totals.is_some() && after_period.is_some() && path.hops.is_empty();
        let outlasts = model[entity].retention.and_then(|retention| retention.totals).filter(|_| is_own_period);
        let keep = outlasts.map_or(*keep, |longer| Duration::from_seconds(keep.seconds() + longer.seconds()));
        Some(Expiry { column, after_period, keep, outlasts })
    });
    Shape {
        entity,
        filter: content.filter.iter().cloned().collect(),
        partition_len: partition.len(),
        descending: content.sort.iter().map(|(_, descending)| *descending).collect(),
        grouped: content.totals.is_some(),
        guarded: false,
        form: super::Form::Rows,
        expiry: expiry.collect(),
        expands,
        columns,
    }
}

impl Shape {
    /// All that can expire the records behind a row, whether or not the row holds those times.
    pub(crate) fn expiry_sources(&self, model: &Model, parent: Option<Hop>) -> Vec<(Path, Duration)> {
        row_expiry(model, self.entity, &self.expands, parent)
    }
}

fn row_expiry(model: &Model, entity: EntityId, expands: &[Vec<Hop>], parent: Option<Hop>) -> Vec<(Path, Duration)> {
    // What lies back up the hop that led here is already covered by the record at its start.
    let beyond = |entity, hop: Option<Hop>| {
        let back = hop.map(Hop::reversed);
        expiry_sources(model, entity)
            .into_iter()
            .filter(move |(path, _)| back.is_none() || path.hops.first() != back.as_ref())
    };
    let mut sources: Vec<_> = beyond(entity, parent).collect();
    for route in expands {
        let found = beyond(model.end(entity, route), route.last().copied());
        sources.extend(found.map(|(path, keep)| (path.under(route), keep)));
    }
    sources
}

/// Whether `path` can be absent in a row that has a relative for each of its to-many hops.
pub(crate) fn may_be_absent(model: &Model, path: &Path) -> bool {
    let joined = path.hops.iter().rposition(|hop| model.is_many(*hop)).map_or(0, |at| at + 1);
    model[path.field].optional || path.hops[joined..].iter().any(|hop| hop.forward || model[hop.relationship].optional)
}

fn total_column(model: &Model, total: &Total) -> Column {
    let ty = match total {
        Total::Count | Total::Present(_) => Type::Int,
        Total::Sum(path) | Total::Min(path) | Total::Max(path) => model[path.field].ty.clone(),
    };
    Column {
        name: total.spell(model),
        source: Source::Total(total.clone()),
        ty,
        nullable: !total.is_additive(),
        unread: false,
        is_legible: false,
    }
}

fn embed_column(model: &Model, embed: &EmbedDefinition, others: &[Column]) -> Column {
    let stem = match &embed.content.totals {
        Some(_) => format!("{}_totals", model.side(embed.hop).name),
        None => model.side(embed.hop).name.clone(),
    };
    // A stored `customer.id` takes the name `customer` on engines that nest by dots. An index keyed by
    // `tags.name` takes nothing, as its embeds keep the names that they have in its base.
    let in_row =
        |column: &&Column| column.path().and_then(|path| path.hops.first()).is_none_or(|hop| !model.is_many(*hop));
    let taken = |name: &str| others.iter().filter(in_row).any(|column| column.name.split('.').next() == Some(name));
    let mut name = stem.clone();
    for number in 2.. {
        if !taken(&name) {
            break;
        }
        name = format!("{stem}_{number}");
    }
    let shape = shape(model, model.target(embed.hop), &[], &embed.content, Some(embed.hop));
    let source = Source::Embed(Box::new(Embed {
        hop: embed.hop,
        role: embed.role,
        limit: embed.limit,
        keyed: embed.keyed,
        shape,
    }));
    Column { name, source, ty: Type::Json, nullable: false, unread: false, is_legible: false }
}

impl Model {
    /// Whether `path` goes through a relative that can expire on its own.
    pub(crate) fn can_perish(&self, path: &Path) -> bool {
        path.hops.iter().any(|hop| is_perishable(self, *hop))
    }

    /// Whether `field`, at the end of `hops`, is part of a reference that keeps its value when its record is deleted.
    pub(crate) fn outlives_delete(&self, hops: &[Hop], field: crate::model::FieldId) -> bool {
        let path = Path { hops: hops.to_vec(), field };
        let is_kept = |hop: &Hop| self.may_dangle(*hop) && self.reference(*hop).contains(&path);
        hops.first().is_some_and(is_kept) && !self.can_perish(&path)
    }

    /// Whether a record of `entity` holds the value of `path` itself, and no relative's expiry can take it away.
    pub(crate) fn is_self_contained(&self, entity: EntityId, path: &Path) -> bool {
        self.record_paths(entity).contains(path) && !self.can_perish(path)
    }

    /// Whether a read can find no value for a to-one path: it is optional, or a relative on the way can be missing.
    pub fn can_lack(&self, path: &Path) -> bool {
        let is_held = |first: &Hop| self.reference(*first).contains(path);
        let can_go = |hop: &Hop| self.is_deleted(self.target(*hop)) || expires_apart(self, *hop);
        may_be_absent(self, path)
            || self.can_perish(path)
            || (path.hops.iter().any(can_go) && !path.hops.first().is_some_and(is_held))
    }
}
