//! How long a write keeps others from changing the same row.
//!
//! Such writes succeed one at a time, so a row bears about as many as one client makes in a row.
//! docs/benchmarks.md compares that with the engines.

use crate::estimate::Work;
use crate::planner::Effect;
use crate::storage::engine::Contention;
use crate::storage::profile::{Profile, Transactions};

/// The further round trips for which the journal keeps a row of totals locked, and the further guards among them: a test,
/// the entry's commit and removal, and the lock's own two.
const UNDER_LOCK: (f64, f64) = (5.0, 3.0);

/// What an effect adds, from its writes a second to the busiest partition and to the busiest row. The share `transacted`
/// of them are in a transaction.
pub(super) fn of(profile: &Profile, effect: &Effect, [on_partition, on_row]: [f64; 2], transacted: f64) -> Contention {
    let capabilities = &profile.capabilities;
    let (writes_per_s, transactions) = match capabilities.transactions {
        // Paxos decides one change at a time in a partition, whatever its row.
        Transactions::Unguarded if effect.needs_guard() => (on_partition, 0.0),
        _ if effect.is_compare_and_set() => (on_row, transacted),
        _ if capabilities.transactions_conflict => (on_row * transacted, 1.0),
        _ => (0.0, 0.0),
    };
    if writes_per_s <= 0.0 {
        return Contention::default();
    }
    let (reads, bytes) = (f64::from(effect.is_compare_and_set()), effect.entry.measured.size.record);
    let (locked_rounds, locked_guards) = if effect.entry.structure.shape.guarded { UNDER_LOCK } else { (0.0, 0.0) };
    let turn = Work {
        round_trips: 1.0 + reads + locked_rounds,
        partitions: 1.0 + reads,
        records_read: reads,
        bytes_read: reads * bytes,
        records_written: 1.0,
        bytes_written: bytes,
        commits: 1.0,
        transactions,
        guards: f64::from(effect.needs_guard()) + locked_guards,
        ..Work::default()
    };
    Contention { writes_per_s, utilization: writes_per_s * turn.seconds(&profile.latency) }
}
