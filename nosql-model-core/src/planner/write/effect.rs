//! The rows that a write changes in each structure.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::maintenance::Site;
use crate::estimate::{Hints, Statistics};
use crate::model::{Hop, Model, Path, Term, Test, reversed};
use crate::planner::Prepared;
use crate::storage::structure::{Shape, Source, paths};

/// Weakest first: where one change has several on the same rows, the last one stands for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum EffectKind {
    Update,
    /// The row is read, changed and written back under a guard.
    Patch,
    /// Totals are added to.
    Add,
    Delete,
    Put,
    /// The row is put again, or enters or leaves a filter.
    Replace,
    /// The row is deleted, and put under another key.
    Move,
}

/// When in a write a change is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timing {
    /// It is the write itself: a record or link in its home, or the claim on a unique value.
    Essential,
    /// In one commit with the write itself.
    Together,
    /// Later in the same call.
    After,
    /// By a stream's worker.
    Deferred,
}

#[derive(Clone, Debug)]
pub(crate) struct Effect {
    pub(crate) prepared: Arc<Prepared>,
    pub(crate) kind: EffectKind,
    pub(crate) timing: Timing,
    /// The rows of a usual call.
    pub(crate) rows: f64,
    /// The most rows; infinite if nothing bounds them.
    pub(crate) most: f64,
    /// The columns that an update or patch changes.
    pub(crate) columns: BTreeSet<usize>,
    /// Whether the model demands that it be checked against the stored row.
    pub(crate) is_demanded: bool,
    /// Whether it has a commit of its own, as it can't share that of the write.
    pub(crate) is_alone: bool,
    /// How many times the average the busiest row gets.
    pub(crate) skew: f64,
    /// The values of its partition key, as paths from the written record; `None` if there are several.
    pub(crate) partition: Option<Vec<Term>>,
    /// Whether that partition is the new record's own.
    pub(crate) opens_partition: bool,
    /// The bytes of its rows, as a share of the average. A new record's embeds start empty.
    pub(crate) fill: f64,
    /// Whether its rows are those of the write's new record.
    pub(crate) is_new: bool,
    /// Whether half of its rows are groups that a record leaves, and half groups that it enters.
    pub(crate) regroups: bool,
    pub(crate) embed: Option<EmbedChange>,
    /// How many times `rows` it has once an update has given the values that its structure's filter demands.
    pub(crate) entering: f64,
}

/// What an effect does to an embed of its rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EmbedChange {
    pub(crate) column: usize,
    /// The embedded rows that it adds.
    pub(crate) added: f64,
    /// The share of changed records that the embed holds, over all parents and in the busiest.
    held: (f64, f64),
}

impl EmbedChange {
    fn at(statistics: &Statistics<'_>, prepared: &Prepared, site: &Site) -> Option<Self> {
        let column = *site.chain.first()?;
        let embed = prepared.structure.shape.columns[column].embed()?;
        let (average, most) = statistics.embedded_rows(embed);
        let share = |held: f64, all: f64| if all > 0.0 { (held / all).min(1.0) } else { 1.0 };
        // A new or moved record is taken to come first.
        let held = if embed.limit.is_some() && matches!(site.kind, EffectKind::Update | EffectKind::Delete) {
            (share(average, statistics.fan(embed.hop)), share(most, statistics.largest(embed.hop)))
        } else {
            (1.0, 1.0)
        };
        let added = if site.kind == EffectKind::Put { prepared.measured.nested_share(&site.chain) } else { 0.0 };
        Some(Self { column, added, held })
    }
}

/// The records or links that one action changes.
#[derive(Clone, Debug)]
pub(super) struct Subject {
    /// The way to them from the written record.
    pub(super) route: Vec<Hop>,
    pub(super) link: Option<Hop>,
    pub(super) count: f64,
    pub(super) most: f64,
    /// The written records.
    pub(super) written: f64,
    pub(super) is_demanded: bool,
}

impl Effect {
    pub(super) fn at(
        statistics: &Statistics<'_>,
        prepared: &Arc<Prepared>,
        site: &Site,
        subject: &Subject,
        accumulates: bool,
    ) -> Self {
        let (model, shape) = (statistics.model, &prepared.structure.shape);
        let is_nested = !site.chain.is_empty();
        let joined = if is_nested {
            0
        } else {
            shape.expands.iter().filter(|route| site.route.starts_with(route)).map(Vec::len).max().unwrap_or(0)
        };
        let pairs = prepared.measured.tuples * statistics.fan_along(&site.route[joined..]);
        let changeable = match subject.link {
            Some(hop) => statistics.records(model.source(hop)) * statistics.fan(hop),
            None => statistics.records(model.end(shape.entity, &site.route)),
        };
        let each = if changeable > 0.0 { pairs / changeable } else { 1.0 };

        let upper = &site.route[..site.route.len() - usize::from(subject.link.is_some()).min(site.route.len())];
        let aside = shape
            .expands
            .iter()
            .filter(|route| is_nested || !site.route.starts_with(route))
            .filter_map(|route| route.last().copied());
        let relatives =
            reversed(upper).into_iter().chain(aside).map(|hop| statistics.bound(hop).unwrap_or(f64::INFINITY));
        let elements = shape.columns.iter().filter_map(|column| match &column.source {
            Source::Element(path) => Some(model[path.field].max_items.map_or(f64::INFINITY, |most| most.get())),
            _ => None,
        });
        let most_each: f64 = relatives.chain(elements).product();

        let to_row = way_to_row(model, site, subject);
        let one_row = to_row.iter().all(|hop| !model.is_many(*hop));
        let (mut rows, mut most) = (subject.count * each, subject.most * most_each);
        if is_nested && one_row {
            // All the changes fall in the rows of one record.
            rows = rows.min(
                subject.written * (prepared.measured.tuples / statistics.records(shape.entity).max(1.0)).max(each),
            );
            most = most_each * subject.written.max(1.0);
        }
        let is_counter = prepared.structure.counter;
        if is_counter && site.kind != EffectKind::Add {
            (rows, most) = (rows * prepared.measured.shards, most * prepared.measured.shards);
        }
        let kind = match site.kind {
            _ if is_nested => EffectKind::Patch,
            EffectKind::Delete if prepared.is_directory() => {
                rows = 0.0;
                EffectKind::Put
            }
            _ if prepared.is_directory() => EffectKind::Put,
            kind if shape.grouped => {
                rows *= if kind == EffectKind::Move { 2.0 } else { 1.0 };
                if accumulates { EffectKind::Add } else { EffectKind::Patch }
            }
            kind => kind,
        };
        let changed =
            |at: &usize| shape.grouped || paths(&shape.columns[*at]).iter().any(|path| site.changed.contains(path));
        // A parent with many children is reached by their writes that much more often.
        let parents = subject.route.iter().filter(|hop| model.holds(**hop)).map(|hop| hop.reversed());
        let crowded = parents.chain(site.route.iter().copied().filter(|_| is_nested));
        let is_claim = prepared.structure.unique && !is_nested && kind != EffectKind::Update;
        let partition = shape.partition_key().iter().map(|column| match &column.source {
            Source::Term(term) => {
                let hops = cancelled(model, [&to_row[..], &term.path.hops].concat());
                let term = Term { path: Path { hops, field: term.path.field }, truncate: term.truncate };
                term.path.hops.iter().all(|hop| !model.is_many(*hop)).then_some(term)
            }
            _ => None,
        });
        Self {
            prepared: prepared.clone(),
            kind,
            timing: if site.is_home || is_claim { Timing::Essential } else { Timing::After },
            rows,
            most,
            columns: site
                .chain
                .first()
                .map_or_else(|| (shape.key_len()..shape.columns.len()).filter(changed).collect(), |at| [*at].into()),
            is_alone: false,
            opens_partition: false,
            fill: 1.0,
            is_new: false,
            regroups: shape.grouped && site.kind == EffectKind::Move,
            embed: EmbedChange::at(statistics, prepared, site),
            entering: entering(statistics, shape, site),
            skew: crowded.map(|hop| statistics.fan_skew(hop)).fold(1.0, f64::max),
            is_demanded: (site.is_home && subject.is_demanded && !is_counter) || is_claim,
            partition: partition.collect::<Option<_>>().filter(|_| subject.written <= 1.0),
        }
    }

    /// Takes in another change to the same rows.
    pub(super) fn merge(&mut self, other: Effect) {
        self.columns.extend(other.columns);
        (self.kind, self.timing) = (self.kind.max(other.kind), self.timing.min(other.timing));
        (self.rows, self.most) = (self.rows.max(other.rows), self.most.max(other.most));
        self.is_demanded |= other.is_demanded;
        self.embed = self.embed.zip(other.embed).map(|(a, b)| if a.held >= b.held { a } else { b });
    }

    /// The share of its rows that are written, over all calls and for the busiest record. A patch that finds its record
    /// missing from a subset writes nothing.
    pub(crate) fn written(&self) -> (f64, f64) {
        self.embed.map_or((self.entering, self.entering), |embed| embed.held)
    }

    /// The share of its rows that are the busiest record's.
    pub(crate) fn favoured(&self) -> f64 {
        (self.prepared.measured.row_share * self.skew).min(1.0)
    }

    /// The mutations of a usual call.
    pub(crate) fn mutations(&self) -> f64 {
        self.rows * if self.kind == EffectKind::Move { 2.0 } else { 1.0 }
    }

    /// The entries that the engine writes in one of the structure's indexes.
    pub(crate) fn index_entries(&self, index: &Prepared) -> f64 {
        let (base, shape) = (&self.prepared.structure.shape, &index.structure.shape);
        let per_row = index.measured.rows / self.prepared.measured.rows.max(f64::MIN_POSITIVE);
        let changes = |at: &usize| self.columns.contains(at);
        let indexes_embed =
            |at: &usize| base.columns[*at].embed().is_some_and(|embed| shape.expands.contains(&vec![embed.hop]));
        let entries = match self.kind {
            EffectKind::Put | EffectKind::Delete => per_row,
            EffectKind::Move => 2.0 * per_row,
            // A row that is not in the index yet is taken to enter it.
            _ if shape.columns[..shape.key_len()]
                .iter()
                .filter_map(|key| base.find(key.path()?))
                .any(|at| changes(&at)) =>
            {
                per_row + per_row.max(1.0)
            }
            _ if shape.inputs(base).iter().any(changes) => (2.0 * per_row).max(1.0),
            _ if self.columns.iter().any(indexes_embed) => 1.0,
            _ if index.index.is_some_and(|index| index.fetches_base) => 0.0,
            _ if self.columns.iter().any(|at| shape.find_name(&base.columns[*at].name).is_some()) => per_row,
            _ => 0.0,
        };
        self.rows * entries
    }
}

/// An effect's [`Effect::entering`]. An update is taken to give a value to each optional field that it sets.
fn entering(statistics: &Statistics<'_>, shape: &Shape, site: &Site) -> f64 {
    let is_met = |test: &Test, path: &Path| *test == Test::IsNotNull && site.changed.contains(path);
    let others = || shape.filter.iter().filter(|condition| !is_met(&condition.test, &condition.term.path));
    if !matches!(site.kind, EffectKind::Replace | EffectKind::Move) || others().count() == shape.filter.len() {
        return 1.0;
    }
    let before = statistics.selectivity(shape.entity, &shape.filter, &Hints::default());
    let gain =
        if before > 0.0 { statistics.selectivity(shape.entity, others(), &Hints::default()) / before } else { 1.0 };
    if site.kind == EffectKind::Move { (1.0 + gain) / 2.0 } else { gain }
}

/// The way from the written record to the record whose rows a site is in.
pub(super) fn way_to_row(model: &Model, site: &Site, subject: &Subject) -> Vec<Hop> {
    let upper = if site.from_above { &site.route[..site.route.len() - 1] } else { &site.route[..] };
    cancelled(model, [&subject.route[..], &reversed(upper)].concat())
}

/// `route` without its steps to a child and straight back.
fn cancelled(model: &Model, route: Vec<Hop>) -> Vec<Hop> {
    route.into_iter().fold(Vec::new(), |mut kept, hop| {
        if kept.last() == Some(&hop.reversed()) && model.holds(hop) {
            kept.pop();
        } else {
            kept.push(hop);
        }
        kept
    })
}
