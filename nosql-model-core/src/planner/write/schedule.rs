//! Which of a write's changes commit together on an engine, and the work that the commits take.

use crate::estimate::Work;
use crate::model::{Change, Write};
use crate::planner::{Catalog, Effect, EffectKind, Timing};
use crate::storage::engine::Engine;
use crate::storage::profile::Transactions;
use crate::storage::structure::Role;

#[derive(Clone, Debug, Default)]
pub(crate) struct Protocol {
    /// The commits of a usual call, with the reads of rows that are patched.
    pub(crate) work: Work,
    /// Why the changes to the records' homes can't all commit at once, if they can't.
    pub(crate) split: Option<String>,
}

impl Effect {
    pub(crate) fn is_claim(&self) -> bool {
        let structure = &self.prepared.structure;
        self.timing == Timing::Essential && structure.role != Role::Home && !structure.counter
    }

    /// Whether it needs a guard even where guards are slow.
    pub(crate) fn needs_guard(&self) -> bool {
        self.is_demanded || self.kind == EffectKind::Patch
    }

    /// Whether it is part of the write's one atomic commit.
    pub(crate) fn is_in_commit(&self) -> bool {
        self.timing <= Timing::Together && !self.is_alone
    }

    fn most_mutations(&self) -> f64 {
        self.most * if self.kind == EffectKind::Move { 2.0 } else { 1.0 }
    }
}

impl Protocol {
    /// Settles each effect's timing. Without a write, they are a refresh's.
    pub(super) fn schedule(
        engine: &dyn Engine,
        catalog: &Catalog,
        effects: &mut [Effect],
        write: Option<&Write>,
        adds: bool,
    ) -> Self {
        let profile = engine.profile();
        let transactions = profile.capabilities.transactions;
        effects
            .sort_by(|a, b| (a.timing, !a.is_claim()).cmp(&(b.timing, !b.is_claim())).then(a.most.total_cmp(&b.most)));
        let homes: Vec<Effect> =
            effects.iter().filter(|effect| effect.timing == Timing::Essential && !effect.is_claim()).cloned().collect();
        let partition =
            homes.iter().find(|home| !home.prepared.structure.counter).and_then(|home| home.partition.clone());
        let alone = |effect: &Effect| match transactions {
            Transactions::Anywhere => false,
            Transactions::SamePartition => {
                effect.partition.is_none() || effect.partition != partition || effect.kind == EffectKind::Move
            }
            Transactions::Unguarded => effect.needs_guard() || effect.kind == EffectKind::Add,
        };

        let (most_rows, most_bytes) = (profile.limits.atomic_rows.get(), profile.limits.atomic_bytes.bytes());
        let (mut rows, mut bytes, mut usual_rows, mut usual_bytes) = (0.0, 0.0, 0.0, 0.0);
        let home_is_alone = transactions == Transactions::Unguarded && homes.iter().any(Effect::needs_guard);
        for effect in effects.iter_mut() {
            effect.is_alone = alone(effect);
            let size = effect.prepared.measured.size.record;
            let (more_rows, more_bytes) = (rows + effect.most_mutations(), bytes + effect.most_mutations() * size);
            let fits = more_rows.is_finite() && more_rows <= most_rows && more_bytes <= most_bytes;
            match effect.timing {
                _ if write.is_none() => effect.timing = Timing::Deferred,
                Timing::Essential if alone(effect) && effect.prepared.structure.counter => {
                    effect.timing = Timing::After
                }
                Timing::Essential if alone(effect) => {}
                Timing::Essential => {
                    (usual_rows, usual_bytes) =
                        (usual_rows + effect.mutations(), usual_bytes + effect.mutations() * size);
                    (rows, bytes) = (more_rows, more_bytes);
                }
                _ if fits && !alone(effect) && !home_is_alone => {
                    (effect.timing, rows, bytes) = (Timing::Together, more_rows, more_bytes)
                }
                _ => {}
            }
        }
        let is_several = homes.len() > 1 || homes.iter().any(|home| home.most > 1.0);
        let bounded_rows: f64 = homes.iter().map(Effect::most_mutations).filter(|rows| rows.is_finite()).sum();
        let split = match transactions {
            _ if !is_several => None,
            Transactions::SamePartition if homes.iter().any(alone) => {
                Some("its records are in different partitions, and a commit covers one".to_owned())
            }
            Transactions::Unguarded if home_is_alone => {
                Some("one of its records needs a guard, which a batch across partitions can't have".to_owned())
            }
            Transactions::Unguarded if homes.iter().any(alone) => {
                Some("it adds to a counter, which a logged batch can't".to_owned())
            }
            _ if usual_rows.max(bounded_rows) > most_rows || usual_bytes > most_bytes => {
                Some(format!("it changes up to {:.0} rows, more than one commit takes", usual_rows.max(bounded_rows)))
            }
            _ => None,
        };

        let is_checked = write.is_some_and(|write| {
            write
                .actions()
                .any(|action| !matches!(action.change, Change::Insert { .. } | Change::Link(_) | Change::Unlink(_)))
        });
        let in_commit = Effect::is_in_commit;
        let committed: f64 = effects.iter().filter(|effect| in_commit(effect)).map(Effect::mutations).sum();
        let mut work = Work::default();
        // Rounds: rows read for the commit, the commit, rows read for what follows, and what follows.
        let mut rounds = [false; 4];
        let mut loose = 0.0;
        for effect in effects.iter() {
            let (mutations, size) = (effect.mutations(), effect.prepared.measured.size.record);
            let is_late = effect.timing > Timing::Together;
            if effect.kind == EffectKind::Patch {
                rounds[if is_late { 2 } else { 0 }] = true;
                work.requests += (mutations / profile.capabilities.keys_per_get.max(1) as f64).ceil();
                work.records_read += mutations;
                work.bytes_read += mutations * size;
                work.read_units += mutations * engine.read_units(1.0, size, true);
            }
            if in_commit(effect) {
                rounds[1] = true;
            } else if is_late && effect.kind != EffectKind::Patch {
                rounds[3] = true;
                loose += mutations;
            } else {
                rounds[3] |= is_late;
                work.round_trips += if is_late { 0.0 } else { mutations };
                work.commits += mutations;
                work.guards += if effect.needs_guard() { mutations } else { 0.0 };
            }
            work.partitions += mutations;
            work.records_written += mutations;
            work.bytes_written += mutations * if effect.kind == EffectKind::Delete { 0.0 } else { size * effect.fill };
            // A row is in a transaction as often as another goes with it.
            let together = if in_commit(effect) { (committed - mutations.min(1.0)).min(1.0) } else { 0.0 };
            let [alone, in_transaction] =
                [false, true].map(|is| effect.prepared.measured.write_units(engine, size, effect.fill, is));
            work.write_units += mutations * (alone + together * (in_transaction - alone));
            for index in catalog.indexes(effect.prepared.id) {
                let (entries, size) = (effect.index_entries(index), index.measured.size.record);
                work.records_written += entries;
                work.bytes_written += entries * size;
                work.write_units += entries * index.measured.write_units(engine, size, 1.0, false);
            }
        }
        if rounds[1] {
            work.commits += (committed / most_rows).ceil().max(1.0);
            work.transactions += (committed - 1.0).clamp(0.0, 1.0);
            let is_guarded =
                (is_checked && !adds) || effects.iter().any(|effect| in_commit(effect) && effect.needs_guard());
            work.guards += if is_guarded && transactions != Transactions::Unguarded { 1.0 } else { 0.0 };
        }
        work.commits += (loose / profile.capabilities.mutations_per_batch.max(1) as f64).ceil();
        work.requests += work.commits;
        work.round_trips += rounds.iter().filter(|needed| **needed).count() as f64;
        Self { work, split }
    }
}
