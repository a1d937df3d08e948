//! The plan language for writes, and a layout's plans together.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::QueryPlan;
use crate::model::{Action, EntityId, FieldId, Hop, Path};
use crate::storage::request::Picked;
use crate::storage::structure::{Shape, StructureId};

/// The version of saved plans. Raise it when their shape or meaning changes, or when the planner made wrong ones:
/// a saved layout is then planned again.
pub(crate) const PLAN_VERSION: u32 = 7;

/// How many of a write's records are under way at a time, where each has a commit of its own. Our own judgement.
pub(crate) const RECORDS_AT_ONCE: usize = 16;

/// The most embedded rows that one mutation changes in place. DynamoDB's 4 KB for an expression holds that many.
pub(crate) const MOST_AMENDED: usize = 10;

/// The plans of the patterns that a layout serves.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Plans {
    pub(crate) reads: BTreeMap<String, Arc<QueryPlan>>,
    pub(crate) writes: BTreeMap<String, WritePlan>,
    /// For each entity with streamed fields, what brings their copies up to date.
    pub(crate) refreshes: BTreeMap<EntityId, WritePlan>,
    /// For each structure of recounted totals, the read of those of one group. Its outer values are the group's key.
    #[serde(default)]
    pub(crate) recounts: BTreeMap<StructureId, Arc<QueryPlan>>,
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
    /// Read the record of a further action whose `where` completes its key.
    pub(crate) keyed: Vec<(usize, PreRead)>,
    /// Find whether an action's link is there, given both its keys.
    pub(crate) probes: Vec<(usize, PreRead)>,
    /// Find whether an action's new key is taken, where no guard tells that in time.
    pub(crate) vacancies: Vec<(usize, PreRead)>,
    /// Read the first relatives for a subset, by structure and embed columns.
    pub(crate) refills: Vec<((StructureId, Vec<usize>), PreRead)>,
    /// Each structure that may change, with whether its derived rows go in one commit with the write itself.
    pub(crate) structures: BTreeMap<StructureId, bool>,
    /// The fields that are added to and compared where they are stored, so that a guard need not hold them still.
    pub(crate) native: Vec<FieldId>,
    /// The structures whose embeds are changed in place.
    pub(crate) amended: Vec<StructureId>,
    /// The approximate totals, and the counters of an upsert, that are added to at the same time as the commit.
    pub(crate) beside: Vec<StructureId>,
    /// The structures that are changed before the others that follow the commit.
    pub(crate) leading: Vec<StructureId>,
    /// The actions whose records are written under a guard.
    pub(crate) guarded: Vec<usize>,
    /// Whether it first tries with no read, and with its conditions in the guard.
    pub(crate) assumes: bool,
    /// Set if it first tries to be one request, which leaves all else to the engine.
    pub(crate) direct: Option<DirectPlan>,
    /// Whether each of its records may have a commit of its own.
    pub(crate) is_separable: bool,
    /// Whether calls for different records can keep each other from committing, so that those of a batch take turns.
    pub(crate) takes_turns: bool,
    /// Whether it has work to do after its commit, which a cut call can leave undone.
    pub(crate) is_split: bool,
    /// Whether each record that goes with its owner is deleted under a guard, in one commit with its derived rows.
    pub(crate) is_piecemeal: bool,
    /// Whether a delete that takes several commits removes owned records and links before its own record.
    pub(crate) cascades_first: bool,
    /// The structures whose links it then removes once more, after the record.
    pub(crate) cleared_again: Vec<StructureId>,
    /// The hops to the owners that a new record's commit checks, each with the owner's home.
    pub(crate) checked_owners: Vec<(Hop, StructureId)>,
    /// The structures whose old rows are noted in the journal before the commit, and removed after it.
    pub(crate) noted: Vec<StructureId>,
    /// Read what its derived rows come from again, after the commit.
    pub(crate) rereads: Vec<Reread>,
    /// List the relatives that a deleted record still has along a hop.
    pub(crate) leftovers: Vec<(Hop, PreRead)>,
    /// The structures that those lists come from.
    pub(crate) sources: Vec<StructureId>,
    /// The subsets that are compared with their records last, by structure and column.
    pub(crate) restocks: Vec<(StructureId, usize)>,
    /// For an upsert, the plan of its insert.
    pub(crate) creation: Option<Box<WritePlan>>,
    /// Whether it is an upsert that only puts its record, as its insert would.
    pub(crate) overwrites: bool,
    /// Set if it goes through the journal: the entities of which it locks each record that it knows of.
    pub(crate) locked: Option<Vec<EntityId>>,
    /// Whether it learns anything from a structure that is kept up, but not meant to be read.
    pub(crate) reads_unread: bool,
}

impl WritePlan {
    /// Whether a call that applies reads anything after its commit.
    pub(crate) fn settles(&self) -> bool {
        self.rereads.iter().any(|reread| reread.is_usual) || !self.leftovers.is_empty() || !self.restocks.is_empty()
    }

    pub(crate) fn notes(&self) -> bool {
        !self.noted.is_empty()
    }

    pub(crate) fn reread(&self, subject: Subject) -> Option<&Reread> {
        self.rereads.iter().find(|reread| reread.subject == subject)
    }
}

/// How an update or delete that changes only its records' home becomes a [modification](crate::request::Modification).
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct DirectPlan {
    pub(crate) home: StructureId,
    /// Whether it carries the row that an upsert would insert.
    pub(crate) creates: bool,
    /// Whether it deletes a whole run.
    pub(crate) clears: bool,
}

impl DirectPlan {
    /// Which of the records that match `action` it takes, if it finds them in a run.
    pub(crate) fn picked(self, action: &Action) -> Option<Picked> {
        action.picked().or(self.clears.then_some(Picked::All))
    }
}

impl Action {
    /// Which of the records that match it takes, if not all.
    pub(crate) fn picked(&self) -> Option<Picked> {
        self.limit.map(Picked::First).or(self.spared.map(Picked::Beyond))
    }

    /// The columns of its home that a modification has to give back.
    pub(crate) fn returned_columns(&self, home: &Shape) -> Vec<usize> {
        let sorted = self.order.iter().map(|(path, _)| path).filter(|_| !self.returning.is_empty());
        Vec::from_iter(BTreeSet::from_iter(self.returning.iter().chain(sorted).filter_map(|path| home.find(path))))
    }
}

/// Something that an action is about. The number is the action's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Subject {
    /// Its record, or the near end of its link.
    Record(usize),
    /// The record that the caller names along a hop.
    Relative(usize, Hop),
    Link(usize),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Reread {
    pub(crate) subject: Subject,
    pub(crate) read: PreRead,
    /// Whether every call makes it. If not, only one that is refused does, in case it was sent before.
    pub(crate) is_usual: bool,
}

/// A read that a write makes for itself.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PreRead {
    pub(crate) plan: Arc<QueryPlan>,
    /// The outer values that take a record's key, and then its `locator`.
    pub(crate) outer: Vec<u32>,
    /// What places the record's home besides its key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) locator: Vec<Path>,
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
