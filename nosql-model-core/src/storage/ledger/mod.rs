//! The ledger: a small record, kept beside the data, of the layout that it has and of a rollout's steps.
//!
//! A database, keyspace or prefix has one [`Entry`] for each design in it. Data with no entry is taken on trust.

mod fingerprint;

use serde::{Deserialize, Serialize};

pub use fingerprint::Fingerprint;
pub(crate) use fingerprint::digest;

/// The version of an entry's format.
const VERSION: u32 = 1;

/// What the ledger says of one design.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    version: u32,
    /// What it is stored under: the id of the design's first layout.
    pub id: String,
    /// 0 as a schema script writes it, and one more with each change. Of two changes to one revision, one is refused.
    pub revision: u32,
    /// The layout that is deployed, and then the one that is being deployed, if any is.
    pub layouts: Vec<Fingerprint>,
    /// The last rollout that was begun.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutProgress>,
}

/// How far a rollout has got.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RolloutProgress {
    /// Tells it from another rollout.
    pub id: String,
    /// How many steps it has.
    pub steps: usize,
    /// How many of them are done.
    pub done: usize,
    /// The old structures whose records were found in their new homes. They may be half removed by now.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub released: Vec<String>,
}

/// Why a layout may not be used on some data.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LedgerError {
    /// The data has another layout.
    #[error(
        "the data has {stored}{}, and this is {given}; they differ in: {}\n  = help: use the design.json that is \
         deployed, or go from it to this one with `nosql-model diff`",
        steps.map(|(done, all)| format!(", after step {done} of a rollout's {all}")).unwrap_or_default(),
        stored.differences(given)
    )]
    #[non_exhaustive]
    OtherLayout {
        /// The layout that it has.
        stored: Box<Fingerprint>,
        /// The one that was to be used.
        given: Box<Fingerprint>,
        /// During a rollout: how many steps are done, of how many.
        steps: Option<(usize, usize)>,
    },
    /// An entry is damaged, or was written by a later release.
    #[error("the store's ledger can't be read: {0}")]
    Unreadable(String),
}

impl Entry {
    /// The entry of a schema that has just been created.
    pub fn new(layout: Fingerprint) -> Self {
        Self { version: VERSION, id: layout.id(), revision: 0, layouts: vec![layout], rollout: None }
    }

    /// The entry that speaks for `layout`'s data, if one does. `stored` are the entries' texts, oldest first.
    pub fn find(stored: &[String], layout: &Fingerprint) -> Result<Option<Self>, LedgerError> {
        let entries = stored.iter().map(|text| Self::from_json(text)).collect::<Result<Vec<_>, _>>()?;
        // The oldest counts, so that running another design's script over the data changes nothing.
        let oldest = |concerns: fn(&Fingerprint, &Fingerprint) -> bool| {
            entries.iter().find(|entry| entry.layouts.iter().any(|held| concerns(held, layout)))
        };
        Ok(oldest(Fingerprint::shares_a_container).or_else(|| oldest(Fingerprint::resembles)).cloned())
    }

    /// Refuses a layout that would misread or damage the data.
    pub fn admit(&self, layout: &Fingerprint) -> Result<(), LedgerError> {
        let id = layout.id();
        if self.layouts.iter().any(|held| held.id() == id) {
            return Ok(());
        }
        let stored = self.layouts.first().ok_or_else(|| LedgerError::Unreadable("it names no layout".to_owned()))?;
        if self.unfinished().is_none() && layout.extends(stored) {
            return Ok(());
        }
        let steps = self.unfinished().map(|rollout| (rollout.done, rollout.steps));
        Err(LedgerError::OtherLayout { stored: Box::new(stored.clone()), given: Box::new(layout.clone()), steps })
    }

    /// The rollout that is under way, if one is.
    pub fn unfinished(&self) -> Option<&RolloutProgress> {
        self.rollout.as_ref().filter(|rollout| (1..rollout.steps).contains(&rollout.done))
    }

    /// Its text as it is stored: one line of JSON.
    pub fn to_json(&self) -> String {
        // It holds only strings, numbers and lists, which always serialize.
        serde_json::to_string(self).unwrap_or_default()
    }

    fn from_json(text: &str) -> Result<Self, LedgerError> {
        let entry: Self = serde_json::from_str(text).map_err(|error| LedgerError::Unreadable(error.to_string()))?;
        match entry.version {
            VERSION => Ok(entry),
            later => Err(LedgerError::Unreadable(format!("it has version {later}, and needs a later nosql-model"))),
        }
    }
}
