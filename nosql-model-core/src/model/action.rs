//! Writes and their actions.

use std::collections::BTreeMap;

use super::value::{Type, Value};
use super::{Clause, Condition, Count, Disjunction, EntityId, FieldId, Hop, KeyPart, Model, Path, Rate, Traffic};

/// What an action does to a record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// Stores a new record.
    Insert {
        /// Whether the key is checked even if it is [generated](Model::has_generated_key).
        if_absent: bool,
    },
    /// Changes fields and references; never a key part or an owner.
    Update {
        /// What can get a new value, sorted. [`Action::setting`] says where that comes from.
        set: Vec<KeyPart>,
        /// Numbers that get an amount added, sorted, none of them in `set`. An absent one stays absent.
        increment: Vec<FieldId>,
    },
    /// Removes the record, what it owns, and their many-to-many links.
    Delete,
    /// Adds a many-to-many pair, unless it is there.
    Link(Hop),
    /// Removes a many-to-many pair, if it is there.
    Unlink(Hop),
}

/// Where the new value of a field or reference comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// The call gives it.
    Given,
    /// The call may give it. If not, the old value stays.
    IfGiven,
    /// The model gives it. That of a reference is absent.
    Constant(Value),
    /// It is the instant, or the day, of the call.
    Now,
    /// It is the old collection, without the elements that the call removes, and then with those that it adds.
    Elements {
        /// Whether the call can give elements under `add tags`.
        adds: bool,
        /// Whether it can give elements, or a map's keys, under `remove tags`.
        removes: bool,
    },
    /// It is [derived](super::Derivation) from another field that the action sets.
    Derived,
}

/// One step of a write.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Action {
    /// Where a call gives an `also` action's values: its path as written, or `unlink tags` and the like when
    /// several actions share the path. Empty for the main action.
    pub label: String,
    /// The way from the written record to `entity`. For a link, that leaves out the link's own hop.
    pub route: Vec<Hop>,
    /// Whose records it changes; for a link, the entity that its hop starts from.
    pub entity: EntityId,
    /// What it does.
    pub change: Change,
    /// The settings other than [`Setting::Given`].
    pub settings: BTreeMap<KeyPart, Setting>,
    /// Which records to update or delete, sorted.
    pub conditions: Vec<Condition>,
    /// The rest of its `where`.
    pub disjunctions: Vec<Disjunction>,
    /// Conditions on the record's own fields and references that fail the call unless they hold before an update or delete.
    pub require: Vec<Condition>,
    /// The rest of its `require`.
    pub required_disjunctions: Vec<Disjunction>,
    /// With a `limit` or `spared`, the order of the records that match. It has their whole key. True is descending.
    pub order: Vec<(Path, bool)>,
    /// It changes only the first so many of the records that match. Only for a main action.
    pub limit: Option<usize>,
    /// It leaves the first so many alone. Only for the write that enforces a [cap](super::Cap).
    pub spared: Option<usize>,
    /// What the caller learns of each record that it changes.
    pub returning: Vec<Path>,
    /// The records that it usually touches.
    pub count: Option<Count>,
    /// Whether the call counts as applied even if no record matches. Only for a main update or delete.
    pub blind: bool,
    /// Whether it is a [loader](Model::loaders)'s, which takes its key and parents on trust.
    pub is_loading: bool,
}

impl Action {
    pub(crate) fn new(entity: EntityId, change: Change) -> Self {
        Self {
            label: String::new(),
            route: Vec::new(),
            entity,
            change,
            settings: BTreeMap::new(),
            conditions: Vec::new(),
            disjunctions: Vec::new(),
            require: Vec::new(),
            required_disjunctions: Vec::new(),
            order: Vec::new(),
            limit: None,
            spared: None,
            returning: Vec::new(),
            count: None,
            blind: false,
            is_loading: false,
        }
    }

    /// Whether, as a main action, it takes its record's key among the values of the call.
    pub fn is_by_key(&self) -> bool {
        self.conditions.is_empty() && self.disjunctions.is_empty() && self.order.is_empty()
    }

    /// Its `where`.
    pub fn clause(&self) -> Clause<'_> {
        (&self.conditions, &self.disjunctions)
    }

    /// Its `require`.
    pub fn requirement(&self) -> Clause<'_> {
        (&self.require, &self.required_disjunctions)
    }

    /// Whether it has a `require`.
    pub fn requires(&self) -> bool {
        !self.require.is_empty() || !self.required_disjunctions.is_empty()
    }

    /// Each condition of its `where`, those within an `or` too.
    pub fn where_tests(&self) -> impl Iterator<Item = &Condition> + Clone {
        self.conditions.iter().chain(self.disjunctions.iter().flat_map(Disjunction::tests))
    }

    /// Likewise of its `require`.
    pub fn require_tests(&self) -> impl Iterator<Item = &Condition> + Clone {
        self.require.iter().chain(self.required_disjunctions.iter().flat_map(Disjunction::tests))
    }

    /// Those of its `where`, and then those of its `require`.
    pub(crate) fn tests(&self) -> impl Iterator<Item = &Condition> + Clone {
        self.where_tests().chain(self.require_tests())
    }

    /// Whether every one of its tests has to hold, so that a guard could make them.
    #[cfg(feature = "design")]
    pub(crate) fn is_conjunctive(&self) -> bool {
        self.disjunctions.is_empty() && self.required_disjunctions.is_empty()
    }

    /// What it can give a new value, other than by an increment.
    pub fn sets(&self) -> &[KeyPart] {
        if let Change::Update { set, .. } = &self.change { set } else { &[] }
    }

    /// The fields that it adds to.
    pub fn increments(&self) -> &[FieldId] {
        if let Change::Update { increment, .. } = &self.change { increment } else { &[] }
    }

    /// Whether it sets or increments `part`.
    pub fn changes(&self, part: KeyPart) -> bool {
        self.sets().contains(&part) || matches!(part, KeyPart::Field(field) if self.increments().contains(&field))
    }

    /// Where the value comes from that it sets or inserts.
    pub fn setting(&self, part: KeyPart) -> &Setting {
        self.settings.get(&part).unwrap_or(&Setting::Given)
    }

    /// Whether it is an update that a call can give nothing to change.
    pub(crate) fn can_be_void(&self) -> bool {
        let is_optional = |part: &KeyPart| matches!(self.setting(*part), Setting::IfGiven | Setting::Derived);
        matches!(&self.change, Change::Update { set, increment } if increment.is_empty() && set.iter().all(is_optional))
    }

    /// Whether every call gives `part` a value that doesn't depend on the old one.
    #[cfg(feature = "design")]
    pub(crate) fn replaces(&self, model: &Model, part: KeyPart) -> bool {
        let source = part.field().and_then(|field| model[field].derivation.as_ref()).map(|it| it.source());
        let part = source.map_or(part, KeyPart::Field);
        self.sets().contains(&part)
            && matches!(self.setting(part), Setting::Given | Setting::Constant(_) | Setting::Now)
    }

    /// Whether doing it again does more: it increments, appends to a list, or takes the next records.
    pub fn is_cumulative(&self, model: &Model) -> bool {
        let appends = |field: FieldId| {
            matches!(model[field].ty, Type::List(_))
                && matches!(self.setting(KeyPart::Field(field)), Setting::Elements { adds: true, .. })
        };
        !self.increments().is_empty()
            || self.limit.is_some()
            || (matches!(self.change, Change::Update { .. }) && self.edited_collections().any(appends))
    }

    /// The collections that it adds to or removes from.
    pub(crate) fn edited_collections(&self) -> impl Iterator<Item = FieldId> {
        let edited = self.settings.iter().filter(|(_, setting)| matches!(setting, Setting::Elements { .. }));
        edited.filter_map(|(part, _)| part.field())
    }
}

/// How many records a write takes at a time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Batch {
    /// The records of a usual call.
    pub size: Count,
    /// Average calls.
    pub calls: Rate,
}

/// A named write.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Write {
    /// Its name, which no read shares.
    pub name: String,
    /// Its description.
    pub about: Option<String>,
    /// Its main action.
    pub action: Action,
    /// More actions, applied in this order after the main one. After a delete, their routes are followed as they
    /// were before it, to the records that are left.
    pub also: Vec<Action>,
    /// Whether all its actions happen or none does.
    pub atomic: bool,
    /// Its rate and budget. The rate counts each record of a batch.
    pub traffic: Traffic,
    /// Set if a call gives several records.
    pub batch: Option<Batch>,
    /// For an upsert, whose action is its update: the insert that takes its place where there is no record.
    pub creation: Option<Box<Write>>,
}

impl Write {
    /// A write of one action that the model doesn't state.
    pub(crate) fn implied(name: String, action: Action, traffic: Traffic) -> Self {
        Self { name, about: None, action, also: Vec::new(), atomic: false, traffic, batch: None, creation: None }
    }

    /// The main action, then the others.
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        std::iter::once(&self.action).chain(&self.also)
    }

    /// Whether it only enforces a [cap](super::Cap), and so follows other writes by itself.
    pub fn is_trim(&self) -> bool {
        self.action.spared.is_some()
    }
}

impl Model {
    /// The name of a field or relationship.
    pub fn spell_part(&self, part: KeyPart) -> &str {
        match part {
            KeyPart::Field(field) => &self[field].name,
            KeyPart::Reference(hop) => &self.side(hop).name,
        }
    }

    /// The path of a field, or those of a reference.
    pub fn part_paths(&self, part: KeyPart) -> Vec<Path> {
        match part {
            KeyPart::Field(field) => vec![Path::own(field)],
            KeyPart::Reference(hop) => self.reference(hop),
        }
    }

    /// An action's `set`, `may_set`, `increment`, `add` and `remove`, each with its items as a model file has them.
    pub fn spell_changes(&self, action: &Action) -> [(&'static str, Vec<String>); 5] {
        let [mut set, mut may_set, mut add, mut remove] = [(); 4].map(|()| Vec::new());
        let assigned = action.settings.keys().filter(|part| !action.sets().contains(part));
        for part in action.sets().iter().chain(assigned) {
            let name = self.spell_part(*part).to_owned();
            match action.setting(*part) {
                Setting::Given => set.push(name),
                Setting::IfGiven => may_set.push(name),
                Setting::Constant(value) => set.push(format!("{name} = {value}")),
                Setting::Now => set.push(format!("{name} = now()")),
                Setting::Elements { adds, removes } => {
                    add.extend(adds.then(|| name.clone()));
                    remove.extend(removes.then_some(name));
                }
                Setting::Derived => {}
            }
        }
        let increment = action.increments().iter().map(|field| self[*field].name.clone()).collect();
        [("set", set), ("may_set", may_set), ("increment", increment), ("add", add), ("remove", remove)]
    }

    /// An order of records as a model file has it.
    pub fn spell_order(&self, order: &[(Path, bool)]) -> Vec<String> {
        let spell =
            |(path, descends): &(Path, bool)| self.spell(&self.unfolded(path)) + if *descends { " desc" } else { "" };
        order.iter().map(spell).collect()
    }
}
