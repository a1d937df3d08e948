//! What the model's writes can change.

use std::collections::BTreeSet;

use super::Term;
use super::value::Type;
use super::value::{TimeUnit, Timestamp};
use super::{
    Action, Change, Condition, Disjunction, Duration, EntityId, FieldId, Hop, KeyPart, Model, Path, Query,
    RelationshipId, Retention, Setting, Write,
};

/// A retention is cut into so many periods at least, so that a total is over by at most one in so many. Our own judgement.
const LEAST_PERIODS: f64 = 7.0;

/// The answers that planning asks for again and again, worked out once.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Changes {
    /// For each field, the positions of the writes that change it, or insert it as `now()`: that differs when a call
    /// is sent again, so nothing can be found by it or rely on it.
    updaters: Vec<Vec<usize>>,
    deleted: BTreeSet<EntityId>,
    /// The entities with an update or delete that depends on what it finds, or tells its caller.
    watched: BTreeSet<EntityId>,
    /// The entities with such an update.
    revised: BTreeSet<EntityId>,
    inserted: BTreeSet<EntityId>,
    reinserted: BTreeSet<EntityId>,
    linked: BTreeSet<RelationshipId>,
    repointed: BTreeSet<RelationshipId>,
    unlinked: BTreeSet<RelationshipId>,
}

impl Changes {
    pub(crate) fn of(model: &Model) -> Self {
        let mut changes = Self { updaters: vec![Vec::new(); model.fields.len()], ..Self::default() };
        for (at, write) in model.writes.iter().enumerate() {
            write.actions().for_each(|action| changes.note(model, at, action));
        }
        changes.updaters.iter_mut().for_each(Vec::dedup);
        changes.reinserted = model.actions().filter(|it| model.checks_key(it)).map(|action| action.entity).collect();
        changes
    }

    fn note(&mut self, model: &Model, write: usize, action: &Action) {
        let is_told = !action.blind && action.label.is_empty() && model.writes[write].creation.is_none();
        let is_tested = |condition: &Condition| !model[action.entity].key.contains(&condition.term.path);
        let is_checked = action.requires()
            || action.where_tests().any(is_tested)
            || !action.increments().is_empty()
            || !action.returning.is_empty()
            || action.edited_collections().next().is_some();
        if matches!(action.change, Change::Update { .. } | Change::Delete) && (is_told || is_checked) {
            self.watched.insert(action.entity);
            self.revised.extend((action.change != Change::Delete).then_some(action.entity));
        }
        self.inserted.extend(model.writes[write].creation.as_ref().map(|_| action.entity));
        match &action.change {
            Change::Insert { .. } => {
                self.inserted.insert(action.entity);
                let timed = action.settings.iter().filter(|(_, setting)| **setting == Setting::Now);
                for field in timed.filter_map(|(part, _)| part.field()) {
                    self.updaters[field.index()].push(write);
                    self.revised.insert(action.entity);
                }
                let adopts = action.route.last().filter(|hop| model.holds(**hop));
                self.repointed.extend(adopts.map(|hop| hop.relationship));
            }
            Change::Update { set, increment } => {
                for part in set.iter().copied().chain(increment.iter().copied().map(KeyPart::Field)) {
                    match part {
                        KeyPart::Field(field) => self.updaters[field.index()].push(write),
                        KeyPart::Reference(hop) => self.repointed.extend(model.holds(hop).then_some(hop.relationship)),
                    }
                }
            }
            Change::Delete => {
                let mut pending = vec![action.entity];
                while let Some(entity) = pending.pop() {
                    if self.deleted.insert(entity) {
                        let owned = model[entity].hops.iter().filter(|hop| model.owns(**hop));
                        pending.extend(owned.map(|hop| model.target(*hop)));
                    }
                }
            }
            Change::Unlink(hop) => _ = self.unlinked.insert(hop.relationship),
            Change::Link(hop) => _ = self.linked.insert(hop.relationship),
        }
    }
}

impl Model {
    pub(crate) fn actions(&self) -> impl Iterator<Item = &Action> {
        self.writes.iter().flat_map(|write| write.actions().chain(write.creation.iter().map(|insert| &insert.action)))
    }

    /// The writes that set or increment `field`.
    pub(crate) fn updaters(&self, field: FieldId) -> impl Iterator<Item = &Write> {
        self.changes.updaters[field.index()].iter().map(|at| &self.writes[*at])
    }

    /// How long each record of an entity lives, if that is counted from its insert.
    pub(crate) fn lifetime(&self, entity: EntityId) -> Option<Duration> {
        let Retention { field, keep, totals } = self[entity].retention?;
        let is_moved =
            self.updaters(field).flat_map(Write::actions).any(|action| action.changes(KeyPart::Field(field)));
        (self[field].monotonic && !is_moved && (keep.millis() > 0 || totals.is_some())).then_some(keep)
    }

    /// Whether the records of an entity have as a rule expired when they come, and are only counted.
    #[cfg(feature = "design")]
    pub(crate) fn is_only_counted(&self, entity: EntityId) -> bool {
        let is_timed = self[entity].retention.is_some_and(|retention| !self[retention.field].optional);
        is_timed && self.lifetime(entity).is_some_and(|keep| keep.millis() == 0)
    }

    /// For how long a query goes on counting records that have expired, if it does: it groups them by a period of their
    /// retention field, and the retention has `totals`.
    pub fn outlasts(&self, query: &Query) -> Option<Duration> {
        let Retention { field, totals, .. } = self[query.entity].retention?;
        totals.filter(|_| query.group_by.iter().any(|term| term.truncate.is_some() && term.path == Path::own(field)))
    }

    /// The period of the retention field by which a read may count records that have expired. That takes an approximate
    /// read of the records' own values, which doesn't ask for that field.
    pub fn overcounts(&self, query: &Query) -> Option<Term> {
        let Retention { field, keep, totals, .. } = self[query.entity].retention?;
        let tested = query.tests().map(|it| &it.term.path).chain(query.group_by.iter().map(|term| &term.path));
        let mut paths = tested.chain(query.aggregates.iter().filter_map(|it| it.function.path()));
        let own = self.record_paths(query.entity);
        let is_allowed = !query.aggregates.is_empty() && !query.distinct && totals.is_none();
        (is_allowed
            && self.has_approximate_totals(query.entity)
            && paths.all(|path| own.contains(path) && path.field != field))
        .then_some(())?;
        let fits = |unit: &TimeUnit| {
            unit.seconds() * LEAST_PERIODS <= keep.seconds()
                && (self[field].ty == Type::Timestamp || *unit >= TimeUnit::Day)
        };
        Some(Term { path: Path::own(field), truncate: Some(TimeUnit::ALL.into_iter().rfind(fits)?) })
    }

    /// For how long after their expiry such a read may count records at `now`.
    pub fn overcounted_for(&self, query: &Query, now: Timestamp) -> Option<Duration> {
        let oldest = now.plus_millis(-self[query.entity].retention?.keep.millis());
        let start = self.overcounts(query)?.truncate?.floor(oldest);
        Some(Duration::from_seconds((oldest.millis() - start.millis() + 1) as f64 / 1e3))
    }

    /// Whether totals may go on counting an entity's records once they have expired.
    pub fn counts_expired(&self, entity: EntityId) -> bool {
        self[entity]
            .retention
            .is_some_and(|retention| retention.totals.is_some() || self.has_approximate_totals(entity))
    }

    pub(crate) fn is_updated(&self, field: FieldId) -> bool {
        !self.changes.updaters[field.index()].is_empty()
    }

    /// Whether a write can remove a record of `entity`.
    pub fn is_deleted(&self, entity: EntityId) -> bool {
        self.changes.deleted.contains(&entity)
    }

    /// Whether a write can point an existing child of the relationship at another parent.
    pub(crate) fn is_repointed(&self, hop: Hop) -> bool {
        self.changes.repointed.contains(&hop.relationship)
    }

    /// Whether a record can lose a relative along `hop` and live on.
    pub(crate) fn is_unlinked(&self, hop: Hop) -> bool {
        self.is_repointed(hop)
            || self.changes.unlinked.contains(&hop.relationship)
            || (!self.holds(hop) && self.is_deleted(self.target(hop)))
    }

    /// Whether a write can give a stored record another relative along `hop`, or take one away.
    pub(crate) fn relatives_change(&self, hop: Hop) -> bool {
        self.can_gain(hop) || self.is_unlinked(hop)
    }

    /// Whether a write can give a stored record another child or link along `hop`.
    pub(crate) fn can_gain(&self, hop: Hop) -> bool {
        match self.is_link(hop) {
            true => self.is_linked(hop),
            false => !self.holds(hop) && (self.changes.inserted.contains(&self.target(hop)) || self.is_repointed(hop)),
        }
    }

    /// Whether one can come while that record is being deleted.
    pub(crate) fn can_gain_while_deleted(&self, hop: Hop) -> bool {
        self.can_gain(hop) && !self[hop.relationship].trusted
    }

    pub(crate) fn is_linked(&self, hop: Hop) -> bool {
        self.changes.linked.contains(&hop.relationship)
    }

    /// Whether a write can change a stored record of `entity`.
    pub(crate) fn is_changed(&self, entity: EntityId) -> bool {
        self[entity].fields.iter().any(|field| self.is_updated(*field))
            || self[entity].hops.iter().any(|hop| self.holds(*hop) && self.is_repointed(*hop))
    }

    /// Whether a deleted record's key can be given to a new one.
    pub(crate) fn is_reinserted(&self, entity: EntityId) -> bool {
        self.changes.reinserted.contains(&entity)
    }

    /// Whether a key can pass from one record to another, so that even values that no write updates can differ.
    pub(crate) fn is_reused(&self, entity: EntityId) -> bool {
        (self.is_deleted(entity) || self[entity].retention.is_some()) && self.is_reinserted(entity)
    }

    /// Whether a reference can outlive its record, whose copies then become absent.
    pub(crate) fn may_dangle(&self, hop: Hop) -> bool {
        let relationship = &self[hop.relationship];
        self.holds(hop)
            && relationship.optional
            && !relationship.trusted
            && !self.owns(hop.reversed())
            && self.is_deleted(self.target(hop))
    }

    /// Whether an action inserts records whose keys have that of the write's own new record in them, and so are new.
    pub(crate) fn is_under_new(&self, write: &Write, action: &Action) -> bool {
        let is_keyed = |hop: &Hop| self[self.target(*hop)].key_parts.contains(&KeyPart::Reference(hop.reversed()));
        matches!(write.action.change, Change::Insert { .. })
            && !action.route.is_empty()
            && action.route.iter().all(is_keyed)
    }

    /// Whether an action's `where` gives the whole key of its record.
    pub(crate) fn names_key(&self, action: &Action) -> bool {
        self[action.entity]
            .key
            .iter()
            .all(|path| action.conditions.iter().any(|condition| condition.equates(path).is_some()))
    }

    /// Whether an update or delete finds its records in a list, and so may have several.
    pub(crate) fn lists_records(&self, action: &Action) -> bool {
        matches!(action.change, Change::Update { .. } | Change::Delete)
            && match action.label.is_empty() {
                true => !action.is_by_key() && !self.names_key(action),
                false => action.route.iter().any(|hop| self.is_many(*hop)) && self.completes_key(action).is_none(),
            }
    }

    /// The last hop of a further update or delete, if that and its `where` give the whole key of its record.
    pub(crate) fn completes_key(&self, action: &Action) -> Option<Hop> {
        let hop = *action.route.last().filter(|hop| self.is_many(**hop) && !self.is_link(**hop))?;
        let is_given = |path: &Path| {
            path.hops.first() == Some(&hop.reversed()) || action.conditions.iter().any(|it| it.equates(path).is_some())
        };
        (matches!(action.change, Change::Update { .. } | Change::Delete)
            && !action.conditions.is_empty()
            && self[action.entity].key_parts.contains(&KeyPart::Reference(hop.reversed()))
            && self[action.entity].key.iter().all(is_given))
        .then_some(hop)
    }

    /// Whether the executor tests a condition of a main action on the record that it has read. Others are left to the
    /// read that finds the record, as the answer can't change.
    fn is_rechecked(&self, main: &Action, condition: &Condition) -> bool {
        let path = &condition.term.path;
        self.can_perish(path) || (self.is_mutable(path) && self.record_paths(main.entity).contains(path))
    }

    /// The items of a main action's `where` that it tests there.
    pub(crate) fn rechecked(&self, main: &Action) -> (Vec<Condition>, Vec<Disjunction>) {
        let is_rechecked = |condition: &&Condition| self.is_rechecked(main, condition);
        let disjunctions = main.disjunctions.iter().filter(|either| either.tests().any(|it| is_rechecked(&it)));
        (main.conditions.iter().filter(is_rechecked).cloned().collect(), disjunctions.cloned().collect())
    }

    /// Whether an entity's key comes twice only when a call is sent again: it has a `uuid` or `generated` field.
    pub fn has_generated_key(&self, entity: EntityId) -> bool {
        // A uuid that records are said to share names something else, such as their account.
        let is_own = |field: FieldId| self[field].distinct.is_none_or(|distinct| distinct >= self[entity].count);
        let is_generated = |field: FieldId| self[field].generated || (self[field].ty == Type::Uuid && is_own(field));
        self[entity].key_parts.iter().any(|part| matches!(part, KeyPart::Field(field) if is_generated(*field)))
    }

    /// Whether an action is an insert that a taken key makes a duplicate.
    pub fn checks_key(&self, action: &Action) -> bool {
        !action.is_loading
            && matches!(action.change, Change::Insert { if_absent } if if_absent || !self.has_generated_key(action.entity))
    }

    /// Whether a new child or link is refused if the record at the end of `hop` is missing.
    pub fn checks_parent(&self, hop: Hop) -> bool {
        (self.is_link(hop) || self.owns(hop.reversed()))
            && !self[hop.relationship].trusted
            && self.is_deleted(self.target(hop))
    }

    /// Whether every read that aggregates an entity's records bears a cut or repeated call leaving its totals off.
    pub fn has_approximate_totals(&self, entity: EntityId) -> bool {
        fn aggregates(query: &Query, entity: EntityId) -> bool {
            (query.entity == entity && !query.aggregates.is_empty())
                || query.includes.iter().any(|include| aggregates(&include.query, entity))
        }
        let mut reads = self.reads.iter().filter(|read| aggregates(&read.query, entity)).peekable();
        reads.peek().is_some() && reads.all(|read| read.approximate)
    }

    /// Whether some update or delete of such a record depends on what it finds, or tells its caller.
    pub(crate) fn is_watched(&self, entity: EntityId) -> bool {
        self.changes.watched.contains(&entity)
    }

    /// Whether a caller can have been told that its update of such a record applied.
    pub(crate) fn is_revised(&self, entity: EntityId) -> bool {
        self.changes.revised.contains(&entity)
    }

    /// Whether a stored value of `path` can change: it is [mutable](Self::is_mutable), or a copy that is cleared when
    /// its record is deleted.
    pub fn can_change(&self, path: &Path) -> bool {
        let is_cleared = |(at, hop): (usize, &Hop)| {
            self.may_dangle(*hop)
                && path.beyond(&path.hops[..=at]).is_some_and(|rest| !self[self.target(*hop)].key.contains(&rest))
        };
        self.is_mutable(path) || path.hops.iter().enumerate().any(is_cleared)
    }

    /// Whether the value of `path` can change for one record and one choice of to-many relatives.
    pub fn is_mutable(&self, path: &Path) -> bool {
        self.is_updated(path.field)
            || path.hops.iter().any(|hop| !self.is_many(*hop) && (hop.forward || self.is_repointed(*hop)))
    }
}
