//! A structure as seen from one of the entities in its rows.
//!
//! A table of orders by customer also tells which customers have ordered, and an order's embedded lines are also
//! a list of lines. Each such view is a view, and the planner matches queries against views alone.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::estimate::Statistics;
use crate::model::{Condition, EntityId, Hop, Model, Path, Term, rerooted};
use crate::planner::PlanRequest;
use crate::storage::structure::{Embed, Role, Shape, Source, Total, is_perishable, may_be_absent};

#[derive(Clone, Debug)]
pub(crate) enum ColumnSource {
    Term(Term),
    Element(Path),
    Shard {
        count: u32,
        of: Vec<Path>,
    },
    Total(Total),
    /// An embed of the record at `route`.
    Embed {
        route: Vec<Hop>,
        hop: Hop,
        limit: Option<usize>,
        view: Arc<EntityView>,
    },
    /// The embed that is being unnested, a counter's count, or a column that is not to be read.
    Nothing,
}

#[derive(Clone, Debug)]
pub(crate) struct ViewColumn {
    pub(crate) holds: ColumnSource,
    /// Whether it is a copy, which a stream may refresh late.
    pub(crate) is_copy: bool,
    /// Whether its value lives there, or the engine keeps it from where it lives.
    pub(crate) is_original: bool,
    pub(crate) nullable: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct EntityView {
    pub(crate) entity: EntityId,
    /// The embed column that is unnested at each level.
    pub(crate) unnest: Vec<usize>,
    /// The stored row's columns, then those of each unnested embed.
    pub(crate) columns: Vec<ViewColumn>,
    /// The routes to every record that a tuple can't be without.
    pub(crate) joined: Vec<Vec<Hop>>,
    pub(crate) filter: Vec<Condition>,
    /// Where a row may lack the view's record, a column that is absent just then.
    pub(crate) witness: Option<usize>,
    /// Tuples for each stored row; for an embed's own view, its rows.
    pub(crate) multiple: f64,
    /// Whether it starts from the shape's own entity.
    pub(crate) is_direct: bool,
    pub(crate) grouped: bool,
    /// How many values of its last key column a row stands for.
    pub(crate) band_width: u64,
    pub(crate) descending: Vec<bool>,
}

impl EntityView {
    /// Every view of a shape whose records have their whole key in it.
    pub(crate) fn all(statistics: &Statistics<'_>, shape: &Shape, role: Role) -> Vec<EntityView> {
        let direct = EntityView::direct(statistics, shape, role, 1.0);
        if shape.grouped {
            return vec![direct];
        }
        let mut views = Vec::new();
        let mut pending = vec![(direct, shape, Vec::new())];
        while let Some((view, level, route)) = pending.pop() {
            let first = view.columns.len() - level.columns.len();
            for (at, embed) in level.columns.iter().enumerate().filter_map(|(at, column)| Some((at, column.embed()?))) {
                let aliased = view.joined.contains(&[&route[..], &[embed.hop]].concat());
                if embed.limit.is_none() && !embed.shape.grouped && !aliased && !level.columns[at].unread {
                    let route = [&route[..], &[embed.hop]].concat();
                    pending.push((view.unnesting(statistics, first, at, embed, &route), &embed.shape, route));
                }
            }
            let paths = view.columns.iter().filter_map(|column| column.path());
            let anchors: BTreeSet<&[Hop]> =
                paths.flat_map(|path| (0..=path.hops.len()).map(|end| &path.hops[..end])).collect();
            views.extend(anchors.into_iter().filter_map(|anchor| view.seen_from(statistics.model, anchor)));
        }
        views
    }

    /// A counter's rows once their shards are summed: records, with the fields that live there.
    pub(crate) fn of_counter(statistics: &Statistics<'_>, shape: &Shape) -> EntityView {
        let mut view = EntityView { grouped: false, ..EntityView::direct(statistics, shape, Role::Home, 1.0) };
        for column in &mut view.columns {
            column.is_original = true;
            if let ColumnSource::Total(total) = &column.holds {
                column.holds =
                    total.path().map_or(ColumnSource::Nothing, |path| ColumnSource::Term(path.clone().into()));
            }
        }
        view
    }

    fn direct(statistics: &Statistics<'_>, shape: &Shape, role: Role, multiple: f64) -> EntityView {
        let model = statistics.model;
        let own =
            if role == Role::Home && shape.expands.is_empty() { model.record_paths(shape.entity) } else { Vec::new() };
        let columns = shape.columns.iter().map(|column| ViewColumn {
            holds: match &column.source {
                _ if column.unread => ColumnSource::Nothing,
                Source::Journal | Source::WriteTime => ColumnSource::Nothing,
                Source::Term(term) => ColumnSource::Term(term.clone()),
                Source::Element(path) => ColumnSource::Element(path.clone()),
                Source::Shard { count, of } => ColumnSource::Shard { count: *count, of: of.clone() },
                Source::Total(total) => ColumnSource::Total(total.clone()),
                Source::Embed(embed) => {
                    let view = Arc::new(EntityView::direct(
                        statistics,
                        &embed.shape,
                        role_of(model, embed),
                        statistics.embedded_rows(embed).0,
                    ));
                    ColumnSource::Embed { route: Vec::new(), hop: embed.hop, limit: embed.limit, view }
                }
            },
            is_copy: column.path().is_some_and(|path| !path.hops.is_empty()),
            is_original: column.path().is_some_and(|path| own.contains(path)),
            nullable: column.nullable,
        });
        EntityView {
            entity: shape.entity,
            unnest: Vec::new(),
            columns: columns.collect(),
            joined: shape.expands.clone(),
            band_width: shape.form.band_width(),
            filter: shape.filter.clone(),
            witness: None,
            multiple,
            is_direct: true,
            grouped: shape.grouped,
            descending: shape.descending.clone(),
        }
    }

    /// This view with a tuple for each row of an embed, which is column `at` of the level that starts at `first`.
    fn unnesting(
        &self,
        statistics: &Statistics<'_>,
        first: usize,
        at: usize,
        embed: &Embed,
        route: &[Hop],
    ) -> EntityView {
        let inner = EntityView::direct(statistics, &embed.shape, role_of(statistics.model, embed), 1.0)
            .mapped(|hops| [route, hops].concat());
        let mut view = self.clone();
        view.columns[first + at].holds = ColumnSource::Nothing;
        view.columns.extend(inner.columns);
        view.filter.extend(inner.filter);
        view.unnest.push(at);
        view.joined.push(route.to_vec());
        view.multiple *= statistics.embedded_rows(embed).0;
        view.is_direct = false;
        view
    }

    fn seen_from(&self, model: &Model, anchor: &[Hop]) -> Option<EntityView> {
        // Going up a held reference, the way back down could be mistaken for a way to the siblings.
        let doubles_back = |route: &[Hop]| {
            let shared = route.iter().zip(anchor).take_while(|(a, b)| a == b).count();
            shared > 0
                && route.get(shared).is_some_and(|hop| *hop == route[shared - 1].reversed() && model.is_many(*hop))
                || anchor.windows(2).any(|pair| pair[0] == pair[1].reversed())
        };
        if anchor.iter().any(|hop| is_perishable(model, *hop))
            || doubles_back(&[])
            || self.joined.iter().any(|route| doubles_back(route))
        {
            return None;
        }
        let mut view = self.mapped(|route| rerooted(route, anchor));
        view.joined.push(rerooted(&[], anchor));
        let joined: BTreeSet<&[Hop]> =
            view.joined.iter().flat_map(|route| (1..=route.len()).map(|end| &route[..end])).collect();
        view.joined = joined.into_iter().map(<[Hop]>::to_vec).collect();
        view.entity = model.end(self.entity, anchor);
        view.is_direct &= anchor.is_empty();
        let is_joined = |end: usize| self.joined.iter().any(|route| route.starts_with(&anchor[..=end]));
        let may_lack = |(at, hop): (usize, &Hop)| !is_joined(at) && (hop.forward || model[hop.relationship].optional);
        if anchor.iter().enumerate().any(may_lack) {
            let shows = |path: Path| !may_be_absent(model, &path);
            let witnesses = self
                .columns
                .iter()
                .enumerate()
                .filter(|(_, column)| column.path().and_then(|path| path.beyond(anchor)).is_some_and(shows));
            let (at, column) = witnesses.min_by_key(|(_, column)| column.nullable)?;
            view.witness = column.nullable.then_some(at);
        }
        let has = |path: &Path| view.columns.iter().any(|column| column.path() == Some(path));
        model[view.entity].key.iter().all(has).then_some(view)
    }

    fn mapped(&self, route: impl Fn(&[Hop]) -> Vec<Hop>) -> EntityView {
        let path = |path: &Path| Path { hops: route(&path.hops), field: path.field };
        let mut view = self.clone();
        for column in &mut view.columns {
            match &mut column.holds {
                ColumnSource::Term(Term { path: held, .. }) | ColumnSource::Element(held) => *held = path(held),
                ColumnSource::Shard { of, .. } => *of = of.iter().map(path).collect(),
                ColumnSource::Embed { route: held, .. } => *held = route(held),
                ColumnSource::Total(_) | ColumnSource::Nothing => {}
            }
        }
        view.joined = self.joined.iter().map(|held| route(held)).collect();
        view.filter = self.filter.iter().map(|condition| condition.with_path(path(&condition.term.path))).collect();
        view
    }

    /// The routes along which a record can have several tuples.
    pub(crate) fn expansions<'f>(&'f self, model: &'f Model) -> impl Iterator<Item = &'f Vec<Hop>> {
        self.joined.iter().filter(|route| route.last().is_some_and(|hop| model.is_many(*hop)))
    }

    /// A hop that one of a request's conditions must start with, if it is to find all its records here.
    pub(crate) fn demanded_hop(&self, model: &Model) -> Option<Hop> {
        let mut uncertain =
            self.joined.iter().filter(|route| route.last().is_some_and(|last| !is_certain(model, *last)));
        uncertain.next()?.first().copied()
    }

    /// Whether every record that meets a request's conditions has a tuple here that shows it.
    pub(crate) fn has_all(&self, model: &Model, request: &PlanRequest) -> bool {
        let conditions = &request.query.conditions;
        let joined = self.joined.iter().all(|route| {
            let Some(last) = route.last() else { return true };
            // A to-many condition needs a relative even to find something absent.
            let demands = |c: &Condition| {
                c.term.path.hops.strip_prefix(&route[..]).is_some_and(|rest| {
                    c.test != crate::model::Test::IsNull
                        || model.is_many(*last)
                        || rest.iter().any(|hop| model.is_many(*hop))
                })
            };
            // A stored reference, unlike a tie, outlives the record that it names.
            let may_dangle = is_perishable(model, *last) && !(route.len() == 1 && request.ties.contains(last));
            is_certain(model, *last) || conditions.iter().filter(|c| !(may_dangle && c.is_correlated())).any(demands)
        });
        let is_banded_right =
            request.band_width.map_or(self.band_width == 1, |width| self.grouped && self.band_width == width);
        is_banded_right
            && joined
            && self.filter.iter().all(|filter| conditions.iter().any(|condition| condition.implies(filter)))
    }
}

/// An embed that is the home of links holds only copies of the records at their far ends.
fn role_of(model: &Model, embed: &Embed) -> Role {
    if model.is_link(embed.hop) { Role::Derived } else { embed.role }
}

/// Whether every record has a relative along `hop`.
fn is_certain(model: &Model, hop: Hop) -> bool {
    model.holds(hop) && !model[hop.relationship].optional && !is_perishable(model, hop)
}

impl ViewColumn {
    /// What a lookup gives it a value of: its term, or the collection that it is an element of.
    pub(crate) fn key_term(&self) -> Option<Term> {
        match &self.holds {
            ColumnSource::Element(path) => Some(path.clone().into()),
            _ => self.term().cloned(),
        }
    }

    pub(crate) fn term(&self) -> Option<&Term> {
        if let ColumnSource::Term(term) = &self.holds { Some(term) } else { None }
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.term().filter(|term| term.truncate.is_none()).map(|term| &term.path)
    }
}
