//! Telling a row that has drifted from one that writes keep changing.

use std::time::{Duration, Instant};

use nosql_model_core::execute::Stored;
use nosql_model_core::request::{Reply, Request, Store};
use nosql_model_core::structure::{Structure, StructureId};
use nosql_model_core::value::Timestamp;

use super::DataError;
use super::rows::{ask, whole};

/// How often each row is read. One that is changed and changed back half the time passes with a chance of 2 to the -20.
const LOOKS: u32 = 20;
/// The least and the most time for which totals are watched. Our own judgement.
const SHORTEST: Duration = Duration::from_secs(1);
const LONGEST: Duration = Duration::from_secs(60);

/// The looks that follow one pass.
pub(super) struct Watch {
    began: Instant,
    totals: Duration,
    claims: Duration,
}

impl Watch {
    /// Rows that changed too seldom to be seen changing in the time of a `pass` can't have misled two of those.
    pub(super) fn new(pass: Duration, patience: Duration) -> Self {
        let totals = (2 * pass).clamp(SHORTEST, LONGEST);
        Self { began: Instant::now(), totals, claims: totals.max(patience) }
    }

    /// Those of the `rows` that don't stay as they were found.
    pub(super) fn moving(
        &self,
        store: &mut impl Store,
        (id, structure): (StructureId, &Structure),
        mut rows: Vec<Stored>,
        now: Timestamp,
    ) -> Result<Vec<Stored>, DataError> {
        let (shape, mut moving) = (&structure.shape, Vec::new());
        let frees_a_value = structure.unique && rows.iter().any(|stored| stored.expected.is_none());
        // Later rows have had part of their time already.
        let pause = if frees_a_value { self.claims } else { self.totals }.saturating_sub(self.began.elapsed()) / LOOKS;
        for _ in 0..LOOKS {
            if rows.is_empty() {
                break;
            }
            std::thread::sleep(pause);
            let keys = rows.iter().map(|stored| stored.row()[..shape.key_len()].to_vec()).collect();
            let reply = ask(store, &[Request::Get { fetch: whole(id, structure), keys }], now)?.pop();
            let mut seen = if let Some(Reply::Found(found)) = reply { found } else { Vec::new() }.into_iter();
            moving.extend(rows.extract_if(.., |stored| {
                seen.next().and_then(|found| Stored { found, ..stored.clone() }.drift(shape, now)).as_ref()
                    != Some(stored)
            }));
        }
        Ok(moving)
    }
}
