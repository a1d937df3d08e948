//! The facts that spare a write a check, as they would be if a model stated them.

use super::change::Changes;
use super::value::Type;
use super::{Action, Change, FieldId, Hop, KeyPart, Model, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fact {
    Generated,
    Blind,
    Trusted,
}

impl Fact {
    pub(crate) const ALL: [Fact; 3] = [Fact::Generated, Fact::Blind, Fact::Trusted];

    /// What states it in a model file.
    pub(crate) fn key(self) -> &'static str {
        ["generated", "blind", "trusted"][self as usize]
    }

    /// What a write does for lack of it.
    pub(crate) fn check(self) -> &'static str {
        ["check that its key is new", "tell whether its record was there", "guard against a deleted parent"]
            [self as usize]
    }
}

impl Model {
    /// The model with a fact stated wherever it can be; `None` if that is nowhere.
    pub(crate) fn assuming(&self, fact: Fact) -> Option<Model> {
        self.writes.iter().find(|write| !self.lacking(fact, write).is_empty())?;
        let mut model = self.clone();
        for (at, write) in self.writes.iter().enumerate() {
            match fact {
                Fact::Generated => {
                    self.ungenerated(write).for_each(|field| model.fields[field.index()].generated = true)
                }
                Fact::Blind => model.writes[at].action.blind |= can_be_blind(write),
                Fact::Trusted => {
                    self.untrusted(write).for_each(|hop| model.relationships[hop.relationship.index()].trusted = true)
                }
            }
        }
        model.changes = Changes::of(&model);
        Some(model)
    }

    /// The fields, writes or relationships on which a fact could be stated for the sake of `write`.
    pub(crate) fn lacking(&self, fact: Fact, write: &Write) -> Vec<String> {
        let mut names: Vec<String> = match fact {
            Fact::Generated => self.ungenerated(write).map(|field| self.spell_field(field)).collect(),
            Fact::Blind => {
                let is_alike = |other: &&Write| can_be_blind(other) && other.action.entity == write.action.entity;
                self.writes.iter().filter(|_| can_be_blind(write)).filter(is_alike).map(|it| it.name.clone()).collect()
            }
            Fact::Trusted => self.untrusted(write).map(|hop| self.spell_hop(Hop { forward: true, ..hop })).collect(),
        };
        names.sort();
        names.dedup();
        names
    }

    /// The last field of each key that the write checks, though it doesn't ask to. A name or a date is no such field.
    fn ungenerated<'m>(&'m self, write: &'m Write) -> impl Iterator<Item = FieldId> {
        let is_checked =
            |action: &&Action| action.change == Change::Insert { if_absent: false } && self.checks_key(action);
        let last = |action: &Action| self[action.entity].key_parts.iter().copied().rev().find_map(KeyPart::field);
        let can_be_generated = |id: &FieldId| match self[*id].ty {
            Type::Int | Type::Uuid | Type::Timestamp => true,
            Type::String | Type::Bytes => self[*id].monotonic,
            _ => false,
        };
        write
            .actions()
            .filter(is_checked)
            .filter(|action| !self.is_under_new(write, action))
            .filter_map(last)
            .filter(can_be_generated)
    }

    /// The hops to the parents that the write checks, or from the children that it has to look for again.
    fn untrusted<'m>(&'m self, write: &'m Write) -> impl Iterator<Item = Hop> {
        let hops = write.actions().flat_map(|action| {
            let own = self[action.entity].hops.iter().copied();
            match action.change {
                Change::Insert { .. } => own.filter(|hop| self.holds(*hop)).collect(),
                Change::Link(hop) => vec![hop, hop.reversed()],
                Change::Delete => own.filter(|hop| !self.holds(*hop)).map(Hop::reversed).collect(),
                _ => Vec::new(),
            }
        });
        hops.filter(|hop| self.checks_parent(*hop) || self.may_dangle(*hop))
    }
}

fn can_be_blind(write: &Write) -> bool {
    let action = &write.action;
    matches!(action.change, Change::Update { .. } | Change::Delete)
        && !action.blind
        && !action.requires()
        && action.order.is_empty()
        && action.returning.is_empty()
        && write.creation.is_none()
}
