//! The plans that a deployment keeps: those of every pattern, without the estimates that chose them.

use std::collections::BTreeMap;

use super::{Catalog, Context, Goal, Planner, WritePlan};
use crate::model::Write;
use crate::plan::{Inquiry, Plans, Procedure};

impl Planner<'_> {
    /// Plans the model's reads, writes and [loaders](crate::Model::loaders), and leaves out those that have no plan.
    pub(crate) fn plan_all(&self, catalog: &Catalog) -> Plans {
        let model = self.model;
        let reads = model.reads().iter().filter_map(|read| {
            Some((read.name.clone(), self.plan(catalog, &Goal::of_read(read, self.engine.profile()))?.plan.clone()))
        });
        let write = |write: Write| Some((write.name.clone(), self.plan_write(catalog, &write)?.bare()));
        let refresh = |entity| Some((entity, self.plan_refresh(catalog, entity)?.bare()));
        Plans {
            reads: reads.collect(),
            writes: model.writes().iter().cloned().chain(model.loaders()).filter_map(write).collect(),
            refreshes: catalog.streamed.iter().map(|field| model[*field].entity).filter_map(refresh).collect(),
        }
    }
}

impl WritePlan {
    fn bare(&self) -> Procedure {
        fn each<Key: Clone>(reads: &BTreeMap<Key, Context>) -> Vec<(Key, Inquiry)> {
            reads.iter().map(|(key, read)| (key.clone(), read.bare())).collect()
        }
        let reads = self.parts().flat_map(|(part, _)| part.contexts());
        let mut touches = reads.flat_map(|read| &read.planned.reach.touches);
        Procedure {
            target: self.target.as_ref().map(Context::bare),
            holders: self.holders.as_ref().map(Context::bare),
            seeds: each(&self.seeds),
            probes: each(&self.probes),
            vacancies: each(&self.vacancies),
            refills: each(&self.refills),
            structures: self.structures.clone(),
            added: self.added.clone(),
            reads_unread: touches.any(|touch| touch.prepared.structure.unread),
        }
    }
}

impl Context {
    fn bare(&self) -> Inquiry {
        Inquiry { plan: self.planned.plan.clone(), outer: self.outer.clone(), intake: self.intake.clone() }
    }
}
