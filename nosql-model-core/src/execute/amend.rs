//! Turning changes within a row's embeds into mutations that the engine makes in place.

use std::mem::discriminant;

use super::diff::{Difference, Expect, RowChange};
use super::patch::Patcher;
use crate::plan::MOST_AMENDED;
use crate::storage::request::{Edit, Guard, Mutation};
use crate::storage::structure::StructureId;

impl Patcher<'_> {
    /// `None` if the row has to be read.
    pub(super) fn amendments(
        &self,
        structure: StructureId,
        patches: &[(usize, Vec<RowChange>)],
    ) -> Option<Vec<(usize, Mutation)>> {
        let capabilities = &self.session.executor.profile.capabilities;
        let is_amendable = |(at, changes): &(usize, Vec<RowChange>)| {
            let embed = self.shape(structure).columns[*at].embed();
            embed.is_some_and(|embed| capabilities.edits(self.working_set.model, embed))
                && changes.windows(2).all(|pair| discriminant(&pair[0].difference) == discriminant(&pair[1].difference))
        };
        let changes = || patches.iter().flat_map(|(at, changes)| changes.iter().map(move |change| (*at, change)));
        let is_possible = self.is_in_place
            && self.plan.amended.contains(&structure)
            && patches.iter().all(is_amendable)
            && changes().count() <= MOST_AMENDED;
        is_possible.then(|| changes().map(|(at, change)| Some((at, change.amendment(structure)?))).collect())?
    }
}

impl RowChange {
    /// Its guard takes the usual case for granted. The caller reads the row if that is wrong.
    fn amendment(&self, structure: StructureId) -> Option<Mutation> {
        let (values, compared) = match (&self.expect, &self.difference) {
            (Expect::Presence(values, compared), _) => (values.clone(), compared.clone()),
            (Expect::Anything, _) | (Expect::Vacancy(_), Difference::Put { .. }) => Default::default(),
            _ => return None,
        };
        let (edit, guard) = match &self.difference {
            Difference::Put { replaces: false } => (Edit::Put { replaces: false }, Guard::Absent),
            Difference::Delete => (Edit::Delete, Guard::Matches(values)),
            Difference::Edit { set, add, patches, .. } if patches.is_empty() => {
                (Edit::Update { set: set.clone(), add: add.clone() }, Guard::Matches(values))
            }
            Difference::Add => (Edit::Accumulate, Guard::None),
            _ => return None,
        };
        Some(Mutation { compared, ..Mutation::new(structure, self.row.clone(), edit, guard) })
    }
}
