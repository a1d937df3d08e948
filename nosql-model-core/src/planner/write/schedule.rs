//! Which of a write's changes commit together on an engine, and the work that the commits take.

use super::journal::JOURNAL_ROW_BYTES;
use crate::estimate::Work;
use crate::model::Term;
use crate::plan::RECORDS_AT_ONCE;
use crate::planner::{Catalog, Effect, EffectKind, PlannedWrite, Timing};
use crate::storage::engine::Engine;
use crate::storage::profile::Profile;
use crate::storage::profile::Transactions;
use crate::storage::structure::{Form, Role};

#[derive(Clone, Debug, Default)]
pub(crate) struct CommitSchedule {
    /// The commits of a usual call, with the reads of rows that are patched.
    pub(crate) work: Work,
    /// Why the changes to the records' homes can't all commit at once, if they can't.
    pub(crate) split: Option<String>,
}

impl Effect {
    pub(crate) fn is_claim(&self) -> bool {
        let structure = &self.entry.structure;
        self.timing == Timing::Essential && structure.role != Role::Home && !structure.counter
    }

    /// Whether it needs a guard even where guards are slow.
    pub(crate) fn needs_guard(&self) -> bool {
        self.is_demanded || self.is_within_row()
    }

    /// Whether it is part of the write's one atomic commit.
    pub(crate) fn is_in_commit(&self) -> bool {
        self.timing <= Timing::Together && !self.is_alone
    }

    fn most_mutations(&self) -> f64 {
        self.most * if self.kind == EffectKind::Move { 2.0 } else { 1.0 }
    }
}

impl CommitSchedule {
    /// Settles each effect's timing.
    pub(super) fn new(engine: &dyn Engine, effects: &mut [Effect]) -> Self {
        // Claims go first, so that a duplicate stops the write. The least derived effects get the room that is left.
        effects
            .sort_by(|a, b| (a.timing, !a.is_claim()).cmp(&(b.timing, !b.is_claim())).then(a.most.total_cmp(&b.most)));
        let homes = Homes::of(engine, effects);
        let essential = homes.pack(effects);
        Self { work: Work::default(), split: homes.why_split(essential) }
    }
}

/// Rows and their bytes.
#[derive(Clone, Copy, Default)]
struct Volume {
    rows: f64,
    bytes: f64,
}

impl Volume {
    fn plus(self, rows: f64, effect: &Effect) -> Self {
        Self { rows: self.rows + rows, bytes: self.bytes + rows * effect.entry.measured.size.record }
    }
}

/// The changes to the written records' homes, which decide what else can share their commit.
struct Homes<'a> {
    profile: &'a Profile,
    partition: Option<Vec<Term>>,
    is_several: bool,
    needs_guard: bool,
    /// Whether one of them can't share a commit.
    has_loner: bool,
    /// The most mutations of those that are bounded.
    bounded_rows: f64,
}

impl<'a> Homes<'a> {
    fn of(engine: &'a dyn Engine, effects: &[Effect]) -> Self {
        let homes = || effects.iter().filter(|effect| effect.timing == Timing::Essential && !effect.is_claim());
        let found = Self {
            profile: engine.profile(),
            partition: homes().find(|home| !home.entry.structure.counter).and_then(|home| home.partition.clone()),
            is_several: homes().count() > 1 || homes().any(|home| home.most > 1.0),
            needs_guard: homes().any(Effect::needs_guard),
            has_loner: false,
            bounded_rows: homes().map(Effect::most_mutations).filter(|rows| rows.is_finite()).sum(),
        };
        Self { has_loner: homes().any(|home| found.excludes(home)), ..found }
    }

    /// Whether the engine can't commit an effect together with others.
    fn excludes(&self, effect: &Effect) -> bool {
        match self.profile.capabilities.transactions {
            Transactions::Anywhere => false,
            Transactions::SamePartition => {
                effect.partition.is_none() || effect.partition != self.partition || effect.kind == EffectKind::Move
            }
            Transactions::Unguarded => {
                effect.needs_guard() || effect.kind == EffectKind::Add || effect.entry.structure.is_ranking()
            }
        }
    }

    /// Whether a guard keeps everything else out of their commit.
    fn stand_alone(&self) -> bool {
        self.profile.capabilities.transactions == Transactions::Unguarded && self.needs_guard
    }

    /// Moves derived effects into the write's commit, and returns what the essential ones usually take of it.
    /// An effect goes in only if it fits at its greatest, so that no call can outgrow the engine's limits.
    fn pack(&self, effects: &mut [Effect]) -> Volume {
        let limits = &self.profile.limits;
        let (mut greatest, mut essential) = (Volume::default(), Volume::default());
        for effect in effects {
            effect.is_alone = self.excludes(effect);
            let more = greatest.plus(effect.most_mutations(), effect);
            let fits = more.rows.is_finite()
                && more.rows <= limits.atomic_rows.get()
                && more.bytes <= limits.atomic_bytes.bytes();
            match effect.timing {
                Timing::Essential if effect.is_alone && effect.entry.structure.counter => effect.timing = Timing::After,
                _ if effect.is_alone => {}
                Timing::Essential => (greatest, essential) = (more, essential.plus(effect.mutations(), effect)),
                _ if fits && !self.stand_alone() => (effect.timing, greatest) = (Timing::Together, more),
                _ => {}
            }
        }
        essential
    }

    fn why_split(&self, essential: Volume) -> Option<String> {
        let (limits, rows) = (&self.profile.limits, essential.rows.max(self.bounded_rows));
        Some(match self.profile.capabilities.transactions {
            _ if !self.is_several => return None,
            Transactions::SamePartition if self.has_loner => {
                "its records are in different partitions, and a commit covers one".to_owned()
            }
            _ if self.stand_alone() => {
                "one of its records needs a guard, which a batch across partitions can't have".to_owned()
            }
            Transactions::Unguarded if self.has_loner => "it adds to a counter, which a logged batch can't".to_owned(),
            _ if rows > limits.atomic_rows.get() || essential.bytes > limits.atomic_bytes.bytes() => {
                format!("it changes up to {rows:.0} rows, more than one commit takes")
            }
            _ => return None,
        })
    }
}

/// The rounds that a write's changes can take, in their order.
#[derive(Default)]
struct Rounds {
    read_for_commit: bool,
    note: bool,
    cascade: bool,
    /// The rows by which the others are found go last.
    cascade_lists: bool,
    commit: bool,
    lead: bool,
    read_for_rest: bool,
    rest: bool,
    /// The moves in a ranking, and then a second look at its totals.
    rerank: bool,
}

/// The work of the commits, and of the reads of rows that are patched.
pub(super) fn commit_work(engine: &dyn Engine, catalog: &Catalog, plan: &PlannedWrite) -> Work {
    let (effects, is_separable) = (&plan.effects, plan.is_separable);
    let Profile { capabilities, limits, .. } = engine.profile();
    let committed: f64 = effects.iter().filter(|it| it.is_in_commit() && !it.goes_first).map(Effect::mutations).sum();
    let (mut work, mut rounds, mut batched) = (Work::default(), Rounds::default(), 0.0);
    for effect in effects {
        let (mutations, is_late) = (effect.mutations(), effect.timing > Timing::Together);
        if effect.goes_first {
            let (is_list, is_repeated) =
                (plan.sources.contains(&effect.entry.id), plan.cleared_again.contains(&effect.entry.id));
            *(if is_list { &mut rounds.cascade_lists } else { &mut rounds.cascade }) = true;
            rounds.rest |= is_repeated;
            for _ in 0..=usize::from(is_repeated) {
                batched += mutations;
                add_rows(&mut work, engine, catalog, effect, 0.0);
            }
            continue;
        }
        if effect.kind == EffectKind::Patch {
            *(if is_late { &mut rounds.read_for_rest } else { &mut rounds.read_for_commit }) = true;
            add_reread(&mut work, engine, effect, effect.mutations() * effect.readings());
        }
        if effect.entry.structure.is_ranking() {
            rounds.rerank = true;
            add_reread(&mut work, engine, effect, effect.rows);
            (work.commits, work.transactions) = (work.commits + effect.rows, work.transactions + effect.rows);
            add_rows(&mut work, engine, catalog, effect, 0.0);
            continue;
        }
        rounds.commit |= effect.is_in_commit();
        rounds.rest |= is_late && !effect.is_beside;
        rounds.lead |= effect.is_leading;
        rounds.note |= effect.is_noted;
        if is_late && !effect.is_within_row() {
            batched += mutations;
        } else if !effect.is_in_commit() {
            // Essential rows that commit alone go one after the other, so that a refusal stops the rest.
            let turns =
                if is_separable { (mutations / RECORDS_AT_ONCE as f64).ceil().min(mutations) } else { mutations };
            work.round_trips += if is_late { 0.0 } else { turns };
            work.commits += mutations;
            work.guards += if effect.needs_guard() { mutations } else { 0.0 };
        }
        // A row is in a transaction as often as another goes with it.
        let transacted = if effect.is_in_commit() { (committed - mutations.min(1.0)).min(1.0) } else { 0.0 };
        add_rows(&mut work, engine, catalog, effect, transacted);
    }
    if rounds.commit {
        work.commits += (committed / limits.atomic_rows.get()).ceil().max(1.0);
        work.transactions += (committed - 1.0).clamp(0.0, 1.0);
        let is_guarded = effects.iter().any(|effect| effect.is_in_commit() && effect.needs_guard());
        work.guards += f64::from(is_guarded && capabilities.transactions != Transactions::Unguarded);
    }
    work.commits += (batched / capabilities.mutations_per_batch.max(1) as f64).ceil();
    work.requests += work.commits;
    work.add(&note_work(engine, effects), 1.0);
    let Rounds { read_for_commit, note, cascade, cascade_lists, commit, lead, read_for_rest, rest, rerank } = rounds;
    let rounds = [read_for_commit, note, cascade, cascade_lists, commit, lead, read_for_rest, rest, rerank, rerank];
    work.round_trips += rounds.map(f64::from).iter().sum::<f64>();
    work
}

/// The work of looking for a note, storing it and removing it. Storing it takes a round of its own, and so
/// does removing one of rows that are put.
pub(crate) fn note_work(engine: &dyn Engine, effects: &[Effect]) -> Work {
    let rows: f64 = effects.iter().filter(|effect| effect.is_noted).map(|effect| effect.rows).sum();
    if !effects.iter().any(|effect| effect.is_noted) {
        return Work::default();
    }
    let bytes = (rows + 1.0) * JOURNAL_ROW_BYTES;
    Work {
        round_trips: f64::from(effects.iter().any(|effect| effect.is_noted && effect.kind == EffectKind::Put)),
        requests: 3.0,
        partitions: 3.0,
        read_units: engine.read_units(1.0, 0.0, true),
        records_written: 2.0,
        bytes_written: bytes,
        write_units: 2.0 * engine.write_units(bytes, false),
        commits: 2.0,
        ..Work::default()
    }
}

/// Likewise for a write that goes through the journal, without the journal's own rows.
pub(super) fn journaled_work(engine: &dyn Engine, catalog: &Catalog, effects: &[Effect], is_one_commit: bool) -> Work {
    let Profile { capabilities, limits, .. } = engine.profile();
    let (mut work, is_transacted) = (Work::default(), capabilities.transactions == Transactions::Anywhere);
    for effect in effects {
        if effect.kind == EffectKind::Patch {
            add_reread(&mut work, engine, effect, effect.mutations() * effect.readings());
        }
        add_rows(&mut work, engine, catalog, effect, f64::from(is_transacted));
    }
    let has =
        |is_chosen: fn(EffectKind) -> bool| f64::from(effects.iter().any(|it| it.rows > 0.0 && is_chosen(it.kind)));
    let rows: f64 = effects.iter().map(Effect::mutations).sum();
    if is_transacted {
        work.commits = if is_one_commit { 1.0 } else { (rows / (limits.atomic_rows.get() - 1.0)).ceil() };
        (work.round_trips, work.transactions, work.guards) = (work.commits, work.commits, work.commits);
    } else {
        work.commits = (rows / capabilities.mutations_per_batch.max(1) as f64).ceil();
        work.round_trips =
            has(|kind| kind != EffectKind::Delete) + has(|kind| matches!(kind, EffectKind::Delete | EffectKind::Move));
    }
    work.round_trips += has(|kind| kind == EffectKind::Patch);
    work.requests += work.commits;
    work
}

/// Adds the reads of so many of an effect's rows.
fn add_reread(work: &mut Work, engine: &dyn Engine, effect: &Effect, rows: f64) {
    let size = effect.entry.measured.size.record;
    work.requests += (rows / engine.profile().capabilities.keys_per_get.max(1) as f64).ceil();
    work.records_read += rows;
    work.bytes_read += rows * size;
    work.read_units += rows * engine.read_units(1.0, size, true);
}

/// Adds an effect's rows, of which the share `transacted` are in a transaction, and their index entries.
fn add_rows(work: &mut Work, engine: &dyn Engine, catalog: &Catalog, effect: &Effect, transacted: f64) {
    let (rows, measured) = (effect.mutations(), &effect.entry.measured);
    let units = |in_transaction| measured.write_units(engine, measured.size.record, effect.fill, in_transaction);
    work.partitions += rows;
    // A row's place in a list is found by halving it.
    let is_listed = effect.entry.structure.shape.form == Form::List;
    work.records_read += if is_listed { rows * measured.partition_rows.avg.log2() } else { 0.0 };
    work.records_written += rows;
    work.bytes_written +=
        rows * if effect.kind == EffectKind::Delete { 0.0 } else { measured.size.record * effect.fill };
    let alone = units(false);
    work.write_units += rows * (alone + transacted * (units(true) - alone));
    for index in catalog.indexes(effect.entry.id) {
        let (entries, size) = (effect.index_entries(index), index.measured.size.record);
        work.records_written += entries;
        work.bytes_written += entries * size;
        work.write_units += entries * index.measured.write_units(engine, size, 1.0, false);
    }
}
