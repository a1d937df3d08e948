//! Moving a group's row in each ranking when its totals change.

use super::Result;
use super::commit::ATTEMPTS;
use super::scheduler::Session;
use crate::model::Consistency;
use crate::storage::request::{Edit, Fetch, Guard, Mutation};
use crate::storage::structure::{Row, StructureId};

impl Session<'_> {
    /// What follows in the rankings from a guarded put of totals, whose guard has the old ones.
    pub(super) fn moves_after(&self, put: &Mutation) -> Vec<Mutation> {
        if self.executor.rankings.iter().all(|(_, totals)| *totals != put.structure) {
            return Vec::new();
        }
        let old = if let Guard::Matches(totals) = &put.guard {
            let mut old = put.row.clone();
            totals.iter().for_each(|(at, total)| old[*at] = total.clone());
            Some(old)
        } else {
            None
        };
        self.moves(put.structure, old.as_ref(), Some(&put.row))
    }

    fn moves(&self, totals: StructureId, old: Option<&Row>, new: Option<&Row>) -> Vec<Mutation> {
        let (schema, mut moves) = (&self.executor.schema, Vec::new());
        for (id, _) in self.executor.rankings.iter().filter(|(_, ranked)| *ranked == totals) {
            let shape = &schema[*id].shape;
            let [old, new] = [old, new].map(|row| shape.ranked_row(&schema[totals].shape, row?));
            let old = old.filter(|old| new.as_ref().is_none_or(|new| new[..shape.key_len()] != old[..shape.key_len()]));
            moves.extend(new.map(|row| Mutation::new(*id, row, Edit::Put { replaces: true }, Guard::None)));
            moves.extend(old.map(|row| Mutation::new(*id, row, Edit::Delete, Guard::None)));
        }
        moves
    }

    /// Makes those moves with no lock. They can overtake another call's, so it then looks at the totals again, and moves
    /// the row on until they have stood still. Whoever changes a row last has thus seen that it is right.
    pub(super) async fn rerank(&self, put: &Mutation) -> Result<()> {
        let (shape, mut moves) = (&self.executor.schema[put.structure].shape, self.moves_after(put));
        let mut known = Some(put.row.clone());
        for _ in 0..ATTEMPTS {
            if moves.is_empty() {
                return Ok(());
            }
            self.insist_on(moves, true).await?;
            let fetch = Fetch::new(put.structure, (0..shape.columns.len()).collect(), Consistency::Strong);
            let stored = self.get(fetch, vec![put.row[..shape.key_len()].to_vec()]).await?.pop().flatten();
            if stored == known {
                return Ok(());
            }
            moves = self.moves(put.structure, known.as_ref(), stored.as_ref());
            known = stored;
        }
        Err(self.busy(put.structure))
    }
}
