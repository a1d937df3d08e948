//! What the model's writes can change.

use std::collections::BTreeSet;

use super::{Action, Change, EntityId, FieldId, Hop, KeyPart, Model, Path, RelationshipId, Write};

impl Action {
    /// Whether it sets or increments `part`.
    pub fn changes(&self, part: KeyPart) -> bool {
        let Change::Update { set, increment } = &self.change else { return false };
        set.contains(&part) || matches!(part, KeyPart::Field(field) if increment.contains(&field))
    }
}

/// The answers that planning asks for again and again, worked out once.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Changes {
    /// For each field, the positions of the writes that change it.
    updaters: Vec<Vec<usize>>,
    deleted: BTreeSet<EntityId>,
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
        changes
    }

    fn note(&mut self, model: &Model, write: usize, action: &Action) {
        match &action.change {
            Change::Insert { .. } => {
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
            Change::Link(_) => {}
        }
    }
}

impl Model {
    pub(crate) fn actions(&self) -> impl Iterator<Item = &Action> {
        self.writes.iter().flat_map(Write::actions)
    }

    /// The writes that set or increment `field`.
    pub(crate) fn updaters(&self, field: FieldId) -> impl Iterator<Item = &Write> {
        self.changes.updaters[field.index()].iter().map(|at| &self.writes[*at])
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

    /// Whether the value of `path` can change for one record and one choice of to-many relatives.
    pub fn is_mutable(&self, path: &Path) -> bool {
        self.is_updated(path.field)
            || path.hops.iter().any(|hop| !self.is_many(*hop) && (hop.forward || self.is_repointed(*hop)))
    }
}
