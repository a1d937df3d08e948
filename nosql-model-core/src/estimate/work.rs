//! The work that a call, or a whole design, takes.

use crate::storage::profile::LatencyModel;

/// What it takes to step over a tombstone, as a share of reading a row: it is not decoded or sent. Our own judgement.
const TOMBSTONE_SHARE: f64 = 0.1;
/// Likewise for a row that its index covers. It is measured on MongoDB; see docs/benchmarks.md.
const COVERED_SHARE: f64 = 0.7;

macro_rules! work {
    ($($(#[$doc:meta])* $field:ident,)*) => {
        /// Amounts of each kind of work, for one call or for one second.
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[non_exhaustive]
        pub struct Work {
            $($(#[$doc])* pub $field: f64,)*
        }

        impl Work {
            /// Adds `times` the other work.
            pub(crate) fn add(&mut self, other: &Work, times: f64) {
                $(self.$field += other.$field * times;)*
            }
        }
    };
}

work! {
    /// Commands sent.
    requests,
    /// Waits for one round of commands before the next.
    round_trips,
    /// Requests that the engine makes of its other nodes, because a read scatters.
    scattered,
    /// Partitions or keys touched.
    partitions,
    /// Rows whose relative the engine finds by itself.
    joined_rows,
    /// Records examined.
    records_read,
    /// Of those, the ones that an index gives without their being fetched.
covered_rows,
/// Deleted and expired rows stepped over.
tombstones,
/// Bytes examined.
    bytes_read,
    /// The engine's read units.
    read_units,
    /// Rows and index entries written.
    records_written,
    /// Bytes written.
    bytes_written,
    /// The engine's write units.
    write_units,
    /// Commands that change anything.
    commits,
    /// Of those, the ones that change several rows atomically.
    transactions,
    /// Commits that have a guard.
    guards,
    /// Bytes kept.
    bytes_stored,
    /// Structures kept.
    structures,
    /// Of those, the derived ones that the application keeps current.
    kept_by_application,
}

impl Work {
    /// The rows that it examines, as so many that are fetched whole.
    pub(crate) fn rows_fetched(&self) -> f64 {
        self.records_read - self.covered_rows * (1.0 - COVERED_SHARE) + self.tombstones * TOMBSTONE_SHARE
    }

    /// The seconds that one call of this much work takes.
    pub(crate) fn seconds(&self, latency: &LatencyModel) -> f64 {
        self.round_trips * latency.round_trip.seconds()
            + (self.requests + self.scattered - self.round_trips).max(0.0) * latency.parallel_request.seconds()
            + self.partitions * latency.partition.seconds()
            + self.joined_rows * latency.joined_row.seconds()
            + self.rows_fetched() * latency.record_read.seconds()
            + self.bytes_read / 1e6 * latency.megabyte_read.seconds()
            + self.records_written * latency.record_written.seconds()
            + self.bytes_written / 1e6 * latency.megabyte_written.seconds()
            + self.commits.min(self.round_trips) * latency.commit.seconds()
            + self.transactions * latency.transaction.seconds()
            + self.guards * latency.guard.seconds()
    }
}
