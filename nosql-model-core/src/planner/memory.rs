//! The planner, and its memory of plans and of what each depends on.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::policy::CostPolicy;
use super::{Catalog, Goal, Planned, Topic};
use crate::estimate::{Statistics, Work};
use crate::model::Model;
use crate::storage::engine::Engine;
use crate::storage::structure::StructureId;

/// A plan, with the signature of each topic that making it consulted.
struct Remembered {
    /// The structure and face that it starts from; none for the best of all.
    face: Option<(StructureId, usize)>,
    depends_on: Vec<(Topic, u64)>,
    plan: Option<Arc<Planned>>,
}

/// The plans for one goal, most recently used first.
#[derive(Default)]
pub(super) struct Memory(RefCell<VecDeque<Remembered>>);

/// Enough for a few faces, in the search's current layout and in a trial.
const PLANS_KEPT: usize = 16;

pub(crate) struct Planner<'a> {
    pub(crate) model: &'a Model,
    pub(crate) statistics: &'a Statistics<'a>,
    pub(crate) engine: &'a dyn Engine,
    cost: &'a dyn CostPolicy,
    /// Whether it may plan a scan. The search lets it even where the engine has none, to learn what is missing.
    pub(super) scans: bool,
    memories: RefCell<FxHashMap<Goal, Rc<Memory>>>,
    /// For each plan that is being made, outermost first, what it has consulted so far.
    consulted: RefCell<Vec<Vec<Topic>>>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(statistics: &'a Statistics<'a>, engine: &'a dyn Engine, cost: &'a dyn CostPolicy) -> Self {
        let (model, scans) = (statistics.model, engine.profile().capabilities.scans);
        Self { model, statistics, engine, cost, scans, memories: RefCell::default(), consulted: RefCell::default() }
    }

    pub(crate) fn allowing_scans(self) -> Self {
        Self { scans: true, ..self }
    }

    pub(crate) fn price(&self, work: &Work) -> f64 {
        self.cost.price(work, &self.engine.profile().weights)
    }

    pub(crate) fn plan(&self, catalog: &Catalog, goal: &Goal) -> Option<Arc<Planned>> {
        let known = self.memories.borrow().get(goal).cloned();
        let memory = known.unwrap_or_else(|| self.memories.borrow_mut().entry(goal.clone()).or_default().clone());
        self.remembering(catalog, &memory, None, || self.best(catalog, goal, &memory))
    }

    /// What `make` gives, unless it was made before and nothing that it consulted has changed.
    pub(super) fn remembering(
        &self,
        catalog: &Catalog,
        memory: &Memory,
        face: Option<(StructureId, usize)>,
        make: impl FnOnce() -> Option<Arc<Planned>>,
    ) -> Option<Arc<Planned>> {
        let holds = |known: &Remembered| {
            known.face == face && known.depends_on.iter().all(|(topic, was)| catalog.signature(*topic) == *was)
        };
        let at = memory.0.borrow().iter().position(holds);
        let known = at.and_then(|at| memory.0.borrow_mut().remove(at)).unwrap_or_else(|| {
            let (plan, topics) = self.watching(make);
            let depends_on = topics.into_iter().map(|topic| (topic, catalog.signature(topic))).collect();
            Remembered { face, depends_on, plan }
        });
        self.consult(known.depends_on.iter().map(|(topic, _)| *topic));
        let (plan, mut memory) = (known.plan.clone(), memory.0.borrow_mut());
        memory.truncate(PLANS_KEPT - 1);
        memory.push_front(known);
        plan
    }

    /// What `make` gives, and the topics that it consulted, sorted.
    pub(crate) fn watching<T>(&self, make: impl FnOnce() -> T) -> (T, Vec<Topic>) {
        self.consulted.borrow_mut().push(Vec::with_capacity(16));
        let made = make();
        let mut topics = self.consulted.borrow_mut().pop().unwrap_or_default();
        topics.sort_unstable();
        topics.dedup();
        (made, topics)
    }

    /// Notes that what is being made depends on `topics`.
    pub(crate) fn consult(&self, topics: impl IntoIterator<Item = Topic>) {
        if let Some(consulted) = self.consulted.borrow_mut().last_mut() {
            consulted.extend(topics);
        }
    }

    /// Lets go of the remembered plans, and so of the structures that they name.
    pub(crate) fn forget(&self) {
        self.memories.take();
    }
}
