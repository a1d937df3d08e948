//! The plan language for writes, and a layout's plans together.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::QueryPlan;
use crate::model::{EntityId, FieldId, Hop};
use crate::storage::structure::StructureId;

/// The version of saved plans. Raise it when their shape or meaning changes, or when the planner made wrong ones:
/// a saved layout is then planned again.
pub(crate) const PLAN_VERSION: u32 = 1;

/// The plans of the patterns that a layout serves.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Plans {
    pub(crate) reads: BTreeMap<String, Arc<QueryPlan>>,
    pub(crate) writes: BTreeMap<String, WritePlan>,
    /// For each entity with streamed fields, what brings their copies up to date.
    pub(crate) refreshes: BTreeMap<EntityId, WritePlan>,
}

/// What a write reads first, and what it may change. It lists no edits: the executor derives those from the rows.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct WritePlan {
    /// Reads the written records. Without it, the record is new, or the write goes ahead unseen.
    pub(crate) target: Option<PreRead>,
    /// In a refresh, finds the records that hold copies.
    pub(crate) holders: Option<PreRead>,
    /// Read the records that the caller names, by action and the hop that leads to them.
    pub(crate) seeds: Vec<((usize, Hop), PreRead)>,
    /// Find whether an action's link is there, given both its keys.
    pub(crate) probes: Vec<(usize, PreRead)>,
    /// Find whether an `if_absent` key is taken, where it is not enough that the home refuses it.
    pub(crate) vacancies: Vec<(EntityId, PreRead)>,
    /// Read the first relatives for a subset, by structure and embed columns.
    pub(crate) refills: Vec<((StructureId, Vec<usize>), PreRead)>,
    /// Each structure that may change, with whether its derived rows go in one commit with the write itself.
    pub(crate) structures: BTreeMap<StructureId, bool>,
    /// The columns of the record's row whose increments go to the engine as they are.
    pub(crate) added: Vec<usize>,
    /// Whether it learns anything from a structure that is kept up, but not meant to be read.
    pub(crate) reads_unread: bool,
}

/// A read that a write makes for itself.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PreRead {
    pub(crate) plan: Arc<QueryPlan>,
    /// The outer values that take a record's key.
    pub(crate) outer: Vec<u32>,
    #[serde(rename = "intake")]
    pub(crate) mapping: RowMapping,
}

impl PreRead {
    pub(crate) fn find<'i, Key: PartialEq>(reads: &'i [(Key, Self)], wanted: &Key) -> Option<&'i Self> {
        reads.iter().find(|(key, _)| key == wanted).map(|(_, read)| read)
    }
}

/// Where in a query's row the facts about one record are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RowMapping {
    pub(crate) entity: EntityId,
    pub(crate) key: Vec<usize>,
    pub(crate) fields: Vec<(FieldId, usize)>,
    /// To-one relatives in the same row.
    pub(crate) selected: Vec<(Hop, RowMapping)>,
    /// Relatives in rows of their own, by the number of the include.
    pub(crate) included: Vec<(Hop, usize, RowMapping)>,
}

impl RowMapping {
    /// How many includes its query has.
    pub(crate) fn includes(&self) -> usize {
        self.included.len() + self.selected.iter().map(|(_, nested)| nested.includes()).sum::<usize>()
    }
}
