//! Telling a row that has drifted from one that writes keep changing.

use std::time::Duration;

use nosql_model_core::request::{Reply, Request, Store};
use nosql_model_core::structure::{Structure, StructureId};
use nosql_model_core::value::Timestamp;

use super::DataError;
use super::rows::{ask, drift, whole};
use super::scratch::Stored;

/// How often each row is read. One that is changed and changed back half the time passes with a chance of 2 to the -20.
const LOOKS: u32 = 20;
/// The time that a write is given to get from its first commit to its last, and the most that a pass waits. Our own
/// judgement.
const SHORTEST: Duration = Duration::from_secs(1);
const LONGEST: Duration = Duration::from_secs(60);

/// The looks of one pass.
pub(super) struct Watch {
    pause: Duration,
}

impl Watch {
    /// Rows that changed too seldom to be seen changing in the time of a `pass` can't have misled two of those.
    pub(super) fn lasting(pass: Duration) -> Self {
        Self { pause: (2 * pass).clamp(SHORTEST, LONGEST) / LOOKS }
    }

    /// Keeps those of the `rows` that stay as they were found.
    pub(super) fn keep_still(
        &mut self,
        store: &mut impl Store,
        (id, structure): (StructureId, &Structure),
        rows: &mut Vec<Stored>,
        now: Timestamp,
    ) -> Result<(), DataError> {
        let (shape, pause) = (&structure.shape, self.pause);
        for _ in 0..LOOKS {
            if rows.is_empty() {
                break;
            }
            // Later rows have had this time already.
            self.pause = Duration::ZERO;
            std::thread::sleep(pause);
            let keys = rows.iter().map(|stored| stored.row()[..shape.key_len()].to_vec()).collect();
            let reply = ask(store, &[Request::Get { fetch: whole(id, structure), keys }], now)?.pop();
            let mut seen = if let Some(Reply::Found(found)) = reply { found } else { Vec::new() }.into_iter();
            rows.retain(|stored| {
                let current =
                    |found| Stored { found, expected: stored.expected.clone(), is_misfiled: stored.is_misfiled };
                seen.next().and_then(|found| drift(shape, current(found), now)).as_ref() == Some(stored)
            });
        }
        Ok(())
    }
}
