//! Keeping only the first records of each group.

use super::{Action, Change, Condition, Count, EntityId, Model, Operand, Path, Rate, Traffic, Write};

/// Only the first `limit` records of each group are kept.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cap {
    /// The record's own paths that make a group, none of them optional. With none, all records are one group.
    pub per: Vec<Path>,
    /// The order, which ends with the key. True is descending.
    pub order: Vec<(Path, bool)>,
    /// How many stay.
    pub limit: usize,
}

impl Cap {
    /// What deletes the records of one group that are beyond it.
    pub(crate) fn trim(&self, model: &Model, entity: EntityId) -> Action {
        let given = |path: &Path| Condition::equal(path.clone(), Operand::Parameter(model.spell(path)));
        Action {
            conditions: self.per.iter().map(given).collect(),
            order: self.order.clone(),
            spared: Some(self.limit),
            count: Some(Count::new(1.0)),
            ..Action::new(entity, Change::Delete)
        }
    }

    /// Whether an action on its entity can bring a record into a group.
    pub fn is_filled_by(&self, action: &Action) -> bool {
        matches!(action.change, Change::Insert { .. }) || self.per.iter().any(|path| action.changes(path.first_part()))
    }
}

impl Model {
    /// The name of the write that deletes the records of one group beyond an entity's cap. Its parameters are named
    /// as the cap's paths are.
    pub(crate) fn trim_name(&self, entity: EntityId) -> String {
        format!("trim {}", self[entity].name)
    }

    /// The entities whose caps a write can pass.
    pub(crate) fn overfilled(&self, write: &Write) -> Vec<EntityId> {
        let actions = write.actions().chain(write.creation.iter().map(|insert| &insert.action));
        let fills = |action: &&Action| {
            !action.is_loading && self[action.entity].cap.as_ref().is_some_and(|cap| cap.is_filled_by(action))
        };
        let mut entities = Vec::from_iter(actions.filter(fills).map(|action| action.entity));
        entities.sort();
        entities.dedup();
        entities
    }

    /// The trims that follow a call of `write`.
    pub fn trims_after<'m>(&'m self, write: &Write) -> impl Iterator<Item = &'m Write> + use<'m> {
        let overfilled = self.overfilled(write);
        self.writes.iter().filter(move |trim| trim.is_trim() && overfilled.contains(&trim.action.entity))
    }

    /// That write, for each entity whose cap another can pass.
    pub(crate) fn trims(&self) -> Vec<Write> {
        let trim = |(id, cap): (EntityId, &Cap)| {
            let filling = self.writes.iter().filter(|write| self.overfilled(write).contains(&id));
            let rates = filling.map(|write| (write.traffic.rate.get(), write.traffic.rate.get() * write.traffic.peak));
            let (rate, at_peak) = rates.reduce(|a, b| (a.0 + b.0, a.1 + b.1))?;
            let peak = if rate > 0.0 { at_peak / rate } else { 1.0 };
            let traffic = Traffic { rate: Rate::per_second(rate), peak, hottest: None, latency: None };
            Some(Write::implied(self.trim_name(id), cap.trim(self, id), traffic))
        };
        self.entities().filter_map(|(id, entity)| Some((id, entity.cap.as_ref()?))).filter_map(trim).collect()
    }
}
