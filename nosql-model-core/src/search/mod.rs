//! Choosing a layout.
//!
//! Each open question is a variable with a few options: where an entity lives, what serves a read. A choice of
//! options is assembled into structures, repaired where it would pass a limit, completed with whatever its writes
//! need to read, and priced by the planner. The search changes one variable at a time while that helps,
//! and plans again only what a change can reach.

mod assemble;
mod candidates;
mod contrast;
mod cover;
mod descent;
mod describe;
#[cfg(feature = "proptest")]
pub(crate) mod enumerate;
mod exhaust;
mod explain;
mod forms;
mod groups;
mod kept;
pub(crate) mod names;
mod numbering;
mod outcome;
mod outcomes;
mod parts;
mod plainer;
mod repair;
mod state;
#[cfg(test)]
mod tests;
mod total;
mod trial;
mod variables;

use std::cell::OnceCell;

use self::assemble::Assembler;
use self::descent::Descent;
pub(crate) use self::kept::Kept;
use self::numbering::Renumbered;
use self::state::State;
use self::variables::Space;
use crate::design::Decision;
use crate::estimate::Statistics;
use crate::model::{EntityId, FieldId, Hop, Model};
use crate::planner::Planner;
use crate::planner::policy::Policies;
use crate::storage::engine::Engine;
use crate::storage::layout::{Layout, StructureLayout, spell_structure};
use crate::storage::structure::{Content, Definition};

/// Who keeps a derived structure current.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Maintainer {
    Application,
    /// The engine, as an index of the entity's home.
    EngineFromRecords,
    /// The engine, as an index of the home of the links that it expands.
    EngineFromLinks,
    /// The engine, as an index of the totals that it puts in order.
    EngineFromTotals,
    /// The writes, from the totals that it puts in order.
    ApplicationFromTotals,
}

/// One thing that an option puts in the layout.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum LayoutChange {
    /// The home of an entity's records, or of a relationship's links.
    Home(Definition),
    /// The relatives along a hop, or the links to them, live inside the record.
    Inside(Hop),
    Derived(Definition, Maintainer),
    /// More to store with an entity's records, wherever they live.
    Widen(EntityId, Content),
    Stream(FieldId),
    /// A field lives in its entity's counter.
    Counter(Definition),
}

/// A layout without its binding, and the reasons for it. `None` only if not even the plainest layout is valid.
pub(crate) fn search<Binding>(
    stated: &Model,
    engine: &dyn Engine,
    policies: &Policies,
    kept: &Kept,
) -> Option<(Layout<Binding>, Vec<Decision>)> {
    let renumbered = &Renumbered::new(stated, policies);
    let (model, kept) = (&renumbered.model, &kept.renumbered(renumbered));
    let statistics = Statistics::new(model);
    let planner = &Planner::new(&statistics, engine, &*policies.cost).allowing_scans();
    let assembler = Assembler::new(planner, kept);
    let (space, without_counters) = (Space::new(planner, renumbered, kept), OnceCell::new());
    let mut descent = descend(&assembler, &space)?;
    if descent.state.loses_counts() {
        descent = descend(
            &assembler,
            without_counters.get_or_init(|| Space::new(planner, renumbered, kept).without_counters()),
        )?;
    }

    descent.simplify();
    let mut decisions = explain::of_variables(&mut descent);
    let named = names::Named::new(model, &descent.state.assemblies);
    let structures = named.drafts.iter().map(|(draft, _)| {
        let base = draft.entry.structure.base.map(|base| named.name(base).to_owned());
        let mut definition = draft.definition.clone();
        if base.is_some() && planner.engine.profile().capabilities.indexes_hold_all {
            (definition.content.stores, definition.content.embeds) = Default::default();
        }
        let encoding = if base.is_some() { 1 } else { kept.encoding(&definition) };
        let name = named.name(draft.entry.id).to_owned();
        StructureLayout { encoding, ..spell_structure(stated, name, &renumbered.as_stated(definition), base) }
    });
    let mut streamed = Vec::from_iter(descent.state.catalog.streamed.iter().map(|field| model.spell_field(*field)));
    streamed.sort();
    let journal = planner.needs_journal(&descent.state.catalog);
    let layout = Layout { journal, ..Layout::unbound(structures.collect(), streamed) };
    decisions.extend(explain::of_structures(&descent.state, &named, &decisions));
    if decisions.is_empty() {
        decisions.push(explain::plainness(model));
    }
    Some((layout, decisions))
}

/// The better of the layouts that pay for locks and that shun them.
fn descend<'a>(assembler: &'a Assembler<'a>, space: &'a Space<'a>) -> Option<Descent<'a>> {
    let mut descent = Descent::run(State::plainest(assembler, space)?);
    if !descent.state.outcomes.all.iter().any(|outcome| outcome.takes_locks) {
        return Some(descent);
    }
    space.shuns_locks.set(true);
    let mut other = Descent::run(State::plainest(assembler, space)?);
    let shuns = other.state.total_with_locks().beats(&descent.state.total_with_locks());
    // The winner's alternatives are judged as it was.
    space.shuns_locks.set(shuns);
    Some(if shuns { other } else { descent })
}
