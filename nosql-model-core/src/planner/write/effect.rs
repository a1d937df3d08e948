//! The rows that a write changes in each structure.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::maintenance::AffectedRows;
use super::native::Amendment;
use crate::estimate::{Hints, Statistics};
use crate::model::{Action, EntityId, Hop, KeyPart, Model, Path, Setting, Term, Test, reversed};
use crate::planner::CatalogEntry;
use crate::storage::structure::{Form, Shape, Source, paths};

/// Weakest first: where one change has several on the same rows, the last one stands for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum EffectKind {
    Update,
    /// Rows of its embeds are changed in place.
    Amend,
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
    pub(crate) entry: Arc<CatalogEntry>,
    pub(crate) kind: EffectKind,
    pub(crate) timing: Timing,
    /// The rows of a usual call.
    pub(crate) rows: f64,
    /// The most rows; infinite if nothing bounds them.
    pub(crate) most: f64,
    /// The columns that an update or patch changes.
    pub(crate) columns: BTreeSet<usize>,
    /// The action that has it.
    pub(crate) action: usize,
    /// The entity that its totals count, if it changes any.
    pub(crate) total_of: Option<EntityId>,
    /// Whether it removes rows that can't be found once the record has changed.
    pub(crate) rests_on_record: bool,
    /// Whether it puts or removes a row for each of some relatives, and another write can take one of those away. A call that
    /// is sent again would then not know of that row.
    pub(crate) rests_on_list: bool,
    /// Whether it therefore notes them in the journal before the commit.
    pub(crate) is_noted: bool,
    /// Whether it is sent at the same time as the commit, which nothing can refuse.
    pub(crate) is_beside: bool,
    /// Whether it has a round to itself between the commit and the other late changes.
    pub(crate) is_leading: bool,
    /// Whether it removes what goes with a deleted record, before that record.
    pub(crate) goes_first: bool,
    /// Whether its rows are read once more, to compare a subset with its records.
    pub(crate) is_restocked: bool,
    /// Whether it is checked against the stored row.
    pub(crate) is_demanded: bool,
    /// Whether that check is of a value that it also changes, as it is for an increment that is read first.
    pub(crate) checks_changed_value: bool,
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
    /// Whether an upsert puts them over those of a stored record, as a rule.
    pub(crate) is_repeated: bool,
    /// Whether half of its rows are groups that a record leaves, and half groups that it enters.
    pub(crate) regroups: bool,
    pub(crate) embed: Option<EmbedChange>,
    /// What it does in place, by the column of the embed.
    pub(crate) amendments: BTreeMap<usize, Amendment>,
    /// How many times `rows` it has once an update has given the values that its structure's filter demands.
    pub(crate) entering: f64,
}

/// What an effect does to an embed of its rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EmbedChange {
    pub(crate) column: usize,
    /// The embedded rows that it adds.
    pub(crate) added: f64,
    /// The share of changed records that the embed holds.
    held: Shares,
}

/// A share over all calls, and among those for the busiest record.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) struct Shares {
    pub(crate) overall: f64,
    pub(crate) busiest: f64,
}

impl EmbedChange {
    fn at(statistics: &Statistics<'_>, entry: &CatalogEntry, affected: &AffectedRows) -> Option<Self> {
        let column = *affected.chain.first()?;
        let embed = entry.structure.shape.columns[column].embed()?;
        let (average, most) = statistics.embedded_rows(embed);
        let share = |held: f64, all: f64| if all > 0.0 { (held / all).min(1.0) } else { 1.0 };
        // A new or moved record is taken to come first.
        let held = if embed.limit.is_some() && matches!(affected.kind, EffectKind::Update | EffectKind::Delete) {
            Shares {
                overall: share(average, statistics.fan(embed.hop)),
                busiest: share(most, statistics.largest(embed.hop)),
            }
        } else {
            Shares { overall: 1.0, busiest: 1.0 }
        };
        let added = if affected.kind == EffectKind::Put { entry.measured.nested_share(&affected.chain) } else { 0.0 };
        Some(Self { column, added, held })
    }
}

/// The records or links that one action changes.
#[derive(Clone, Debug)]
pub(super) struct ChangedRecords {
    /// The way to them from the written record.
    pub(super) route: Vec<Hop>,
    pub(super) link: Option<Hop>,
    pub(super) count: f64,
    pub(super) most: f64,
    /// The written records.
    pub(super) written: f64,
    pub(super) action: usize,
    /// Whether they are the action's own, and don't just go with those.
    pub(super) is_direct: bool,
}

/// The rows of one structure that an action changes.
struct RowCount {
    usual: f64,
    /// Infinite if nothing bounds them.
    most: f64,
}

impl RowCount {
    fn of(
        statistics: &Statistics<'_>,
        entry: &CatalogEntry,
        affected: &AffectedRows,
        records: &ChangedRecords,
    ) -> Self {
        let (model, shape, route) = (statistics.model, &entry.structure.shape, &affected.route);
        let is_nested = !affected.chain.is_empty();
        // Each changed record is in an even share of the pairs of a row and such a record.
        let expanded = shape.expands.iter().filter(|expanded| !is_nested && route.starts_with(expanded));
        let pairs = entry.measured.tuples * statistics.fan_along(&route[expanded.map(Vec::len).max().unwrap_or(0)..]);
        let changeable = match records.link {
            Some(hop) => statistics.records(model.source(hop)) * statistics.fan(hop),
            None => statistics.records(model.end(shape.entity, route)),
        };
        let each = if changeable > 0.0 { pairs / changeable } else { 1.0 };
        let most_each = Self::most_for_one(statistics, shape, affected, records.link.is_some());
        let (mut usual, mut most) = (records.count * each, records.most * most_each);
        if is_nested && way_to_row(model, affected, records).iter().all(|hop| !model.is_many(*hop)) {
            // All the changes fall in the rows of one record.
            let per_record = entry.measured.tuples / statistics.records(shape.entity).max(1.0);
            (usual, most) = (usual.min(records.written * per_record.max(each)), most_each * records.written.max(1.0));
        }
        // An increment goes to one shard of a counter, but a record comes and goes in all of them.
        let shards =
            if entry.structure.counter && affected.kind != EffectKind::Add { entry.measured.shards } else { 1.0 };
        Self { usual: usual * shards, most: most * shards }
    }

    /// The most rows that one record or link is in: the product of the bounds on all else that makes a row.
    fn most_for_one(statistics: &Statistics<'_>, shape: &Shape, affected: &AffectedRows, is_link: bool) -> f64 {
        let route = &affected.route;
        let upper = &route[..route.len() - usize::from(is_link).min(route.len())];
        let aside = shape.expands.iter().filter(|expanded| !affected.chain.is_empty() || !route.starts_with(expanded));
        let hops = reversed(upper).into_iter().chain(aside.filter_map(|route| route.last().copied()));
        let elements = shape.columns.iter().filter_map(|column| match &column.source {
            Source::Element(path) => Some(statistics.model[path.field].max_items.map(|most| most.get())),
            _ => None,
        });
        hops.map(|hop| statistics.bound(hop)).chain(elements).map(|bound| bound.unwrap_or(f64::INFINITY)).product()
    }
}

impl Effect {
    pub(super) fn at(
        statistics: &Statistics<'_>,
        entry: &Arc<CatalogEntry>,
        affected: &AffectedRows,
        changed_records: &ChangedRecords,
        accumulates: bool,
    ) -> Self {
        let (model, shape) = (statistics.model, &entry.structure.shape);
        let (is_nested, is_counter) = (!affected.chain.is_empty(), entry.structure.counter);
        let RowCount { usual: mut rows, most } = RowCount::of(statistics, entry, affected, changed_records);
        let to_row = way_to_row(model, affected, changed_records);
        let kind = match affected.kind {
            _ if is_nested => EffectKind::Patch,
            // A list of buckets only grows: finding out that a bucket is empty would take a read.
            EffectKind::Delete if entry.is_directory() => {
                rows = 0.0;
                EffectKind::Put
            }
            // Few rows are dated ahead.
            _ if shape.form == Form::Ahead => {
                rows = 0.0;
                EffectKind::Put
            }
            _ if entry.is_directory() => EffectKind::Put,
            kind if shape.grouped => {
                rows *= if kind == EffectKind::Move { 2.0 } else { 1.0 };
                match () {
                    () if accumulates => EffectKind::Add,
                    () if shape.is_ranked() => EffectKind::Move,
                    () => EffectKind::Patch,
                }
            }
            kind => kind,
        };
        let changed =
            |at: &usize| shape.grouped || paths(&shape.columns[*at]).iter().any(|path| affected.changed.contains(path));
        // A parent with many children is reached by their writes that much more often.
        let parents = changed_records.route.iter().filter(|hop| model.holds(**hop)).map(|hop| hop.reversed());
        let crowded = parents.chain(affected.route.iter().copied().filter(|_| is_nested));
        let is_claim = entry.structure.unique && !is_nested && kind != EffectKind::Update;
        let partition = shape.partition_key().iter().map(|column| match &column.source {
            Source::Term(term) => {
                let hops = model.shortened(&[&to_row[..], &term.path.hops].concat());
                let term = Term { path: Path { hops, field: term.path.field }, truncate: term.truncate };
                term.path.hops.iter().all(|hop| !model.is_many(*hop)).then_some(term)
            }
            _ => None,
        });
        Self {
            entry: entry.clone(),
            kind,
            timing: if affected.is_home || is_claim { Timing::Essential } else { Timing::After },
            rows,
            most,
            columns: affected
                .chain
                .first()
                .map_or_else(|| (shape.key_len()..shape.columns.len()).filter(changed).collect(), |at| [*at].into()),
            action: changed_records.action,
            total_of: affected.total_of,
            rests_on_record: false,
            rests_on_list: false,
            is_noted: false,
            is_beside: false,
            is_leading: false,
            goes_first: false,
            amendments: BTreeMap::new(),
            is_restocked: false,
            checks_changed_value: false,
            is_alone: false,
            opens_partition: false,
            fill: 1.0,
            is_new: false,
            is_repeated: false,
            regroups: shape.grouped && affected.kind == EffectKind::Move,
            embed: EmbedChange::at(statistics, entry, affected),
            entering: entering(statistics, shape, affected),
            skew: crowded.map(|hop| statistics.fan_skew(hop)).fold(1.0, f64::max),
            is_demanded: (affected.is_home && changed_records.is_direct && !is_counter) || is_claim,
            partition: partition.collect::<Option<_>>().filter(|_| changed_records.written <= 1.0),
        }
    }

    /// Takes in another change to the same rows.
    pub(super) fn merge(&mut self, other: Effect) {
        self.merge_amendments(&other);
        self.columns.extend(other.columns);
        (self.kind, self.timing) = (self.kind.max(other.kind), self.timing.min(other.timing));
        (self.rows, self.most) = (self.rows.max(other.rows), self.most.max(other.most));
        self.is_demanded |= other.is_demanded;
        self.rests_on_record |= other.rests_on_record;
        self.rests_on_list |= other.rests_on_list;
        self.total_of = self.total_of.or(other.total_of);
        self.embed = self.embed.zip(other.embed).map(|(a, b)| if a.held >= b.held { a } else { b });
    }

    /// The share of its rows that are written. A patch that finds its record
    /// missing from a subset writes nothing.
    pub(crate) fn written(&self) -> Shares {
        self.embed.map_or(Shares { overall: self.entering, busiest: self.entering }, |embed| embed.held)
    }

    /// The share of its rows that are the busiest record's.
    pub(crate) fn hot_share(&self) -> f64 {
        (self.entry.measured.row_share * self.skew).min(1.0)
    }

    /// Whether only one of two overlapping calls can pass its guard.
    pub(crate) fn is_compare_and_set(&self) -> bool {
        self.kind == EffectKind::Patch || self.checks_changed_value
    }

    /// Whether it changes a part of a row that takes a guard: an embed, or totals that can't be added to.
    pub(crate) fn is_within_row(&self) -> bool {
        matches!(self.kind, EffectKind::Amend | EffectKind::Patch)
    }

    /// Whether its rows are there before and after it, under the same key.
    pub(crate) fn overwrites(&self) -> bool {
        self.is_within_row() || matches!(self.kind, EffectKind::Update | EffectKind::Replace)
    }

    /// How often a patch reads each of its rows.
    pub(crate) fn readings(&self) -> f64 {
        1.0 + f64::from(self.is_restocked)
    }

    /// The mutations of a usual call.
    pub(crate) fn mutations(&self) -> f64 {
        self.rows * if self.kind == EffectKind::Move { 2.0 } else { 1.0 }
    }

    /// The entries that the engine writes in one of the structure's indexes.
    pub(crate) fn index_entries(&self, index: &CatalogEntry) -> f64 {
        let (base, shape) = (&self.entry.structure.shape, &index.structure.shape);
        let per_row = index.measured.rows / self.entry.measured.rows.max(f64::MIN_POSITIVE);
        let changes = |at: &usize| self.columns.contains(at);
        let indexes_embed =
            |at: &usize| base.columns[*at].embed().is_some_and(|embed| shape.expands.contains(&vec![embed.hop]));
        let entries = match self.kind {
            _ if index.index.is_some_and(|index| index.is_inherent) => 0.0,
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
fn entering(statistics: &Statistics<'_>, shape: &Shape, affected: &AffectedRows) -> f64 {
    let is_met = |test: &Test, path: &Path| *test == Test::IsNotNull && affected.changed.contains(path);
    let others = || shape.filter.iter().filter(|condition| !is_met(&condition.test, &condition.term.path));
    if !matches!(affected.kind, EffectKind::Replace | EffectKind::Move) || others().count() == shape.filter.len() {
        return 1.0;
    }
    let before = statistics.selectivity(shape.entity, &shape.filter, &Hints::default());
    let gain =
        if before > 0.0 { statistics.selectivity(shape.entity, others(), &Hints::default()) / before } else { 1.0 };
    if affected.kind == EffectKind::Move { (1.0 + gain) / 2.0 } else { gain }
}

/// The share of a record's rows that an action moves, where they are keyed by the elements of a collection. A call is
/// taken to add one element or remove one, and the two together come to a move.
pub(super) fn moved_share(statistics: &Statistics<'_>, action: &Action, shape: &Shape, affected: &AffectedRows) -> f64 {
    let [path] = &affected.changed[..] else { return 1.0 };
    let is_keyed = shape.columns.iter().any(|column| matches!(&column.source, Source::Element(of) if of == path));
    match action.setting(KeyPart::Field(path.field)) {
        Setting::Elements { adds, removes }
            if is_keyed && affected.kind == EffectKind::Move && affected.chain.is_empty() =>
        {
            (f64::midpoint(f64::from(*adds), f64::from(*removes)) / statistics.items(path.field).0).min(1.0)
        }
        _ => 1.0,
    }
}

/// The way from the written record to the record whose rows an affected rows is in.
pub(super) fn way_to_row(model: &Model, affected: &AffectedRows, changed_records: &ChangedRecords) -> Vec<Hop> {
    let upper = if affected.from_above { &affected.route[..affected.route.len() - 1] } else { &affected.route[..] };
    model.shortened(&[&changed_records.route[..], &reversed(upper)].concat())
}
