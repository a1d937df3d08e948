//! Counting a group again from its records, for totals that are left to a stream's worker.

use super::commit::ATTEMPTS;
use super::read::{Parameters, Scope};
use super::scheduler::Session;
use super::{Executor, Refresh, Result, Stale};
use crate::model::value::Value;
use crate::model::{EntityId, FieldId};
use crate::plan::QueryPlan;
use crate::storage::request::{Edit, Guard, Mutation};
use crate::storage::structure::StructureId;

impl Executor {
    /// What is due when a record's `field` has changed, or with none when anything of it may have.
    pub(super) fn recounts(
        &self,
        entity: EntityId,
        key: &[Value],
        field: Option<FieldId>,
    ) -> impl Iterator<Item = Refresh> {
        let is_reached = move |id: &StructureId| {
            let level = &self.levels[id.index()];
            level.entity == entity && field.is_none_or(|field| level.reads(&[], field))
        };
        self.plans.recounts.keys().copied().filter(is_reached).filter_map(move |id| {
            Some(Refresh { stale: Stale::Group(id), key: self.schema[id].shape.group_for(self.schema.model(), key)? })
        })
    }
}

impl Session<'_> {
    /// Two of these can overlap, so each counts again after it has written. The last to write has thus seen that it is right.
    pub(super) async fn recount(&self, totals: StructureId, plan: &QueryPlan, key: &[Value]) -> Result<()> {
        let parameters = Parameters::new();
        let scope = Scope { parameters: &parameters, outer: (0..).zip(key.iter().cloned()).collect() };
        let mut written = None;
        for attempt in 0..ATTEMPTS {
            let counted = self.query(plan, scope.clone(), None).await?.pop().unwrap_or_default();
            if written.as_ref() == Some(&counted) {
                return Ok(());
            }
            self.back_off(attempt);
            // The count comes first among the totals.
            let edit =
                if counted.first() == Some(&Value::Int(0)) { Edit::Delete } else { Edit::Put { replaces: true } };
            self.send_loose(vec![Mutation::new(totals, [key, &counted].concat(), edit, Guard::None)]).await?;
            written = Some(counted);
        }
        Err(self.busy(totals))
    }
}
