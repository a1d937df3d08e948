//! The plans that a deployment keeps: those of every pattern, without the estimates that chose them.

use std::collections::{BTreeMap, BTreeSet};

use super::{Catalog, Effect, EffectKind, PlanRequest, PlannedPreRead, PlannedWrite, Planner};
use crate::model::Write;
use crate::plan::{Plans, PreRead, Reread, WritePlan};
use crate::storage::structure::Form;

impl Planner<'_> {
    /// Plans the model's reads, writes and [loaders](crate::Model::loaders), and leaves out those that have no plan.
    pub(crate) fn plan_all(&self, catalog: &Catalog) -> Plans {
        let model = self.model;
        let reads = model.reads().iter().filter_map(|read| {
            Some((
                read.name.clone(),
                self.plan(catalog, &PlanRequest::of_read(read, self.engine.profile()))?.plan.clone(),
            ))
        });
        let write = |write: Write| Some((write.name.clone(), self.plan_write(catalog, &write)?.bare()));
        let refresh = |entity| Some((entity, self.plan_refresh(catalog, entity)?.bare()));
        let recounted = catalog.structures.iter().filter(|entry| entry.structure.shape.form == Form::Recounted);
        let recounts = recounted
            .filter_map(|entry| Some((entry.id, self.count_group(catalog, &entry.structure.shape)?.plan.clone())));
        Plans {
            reads: reads.collect(),
            recounts: recounts.collect(),
            writes: model.writes().iter().cloned().chain(model.loaders()).filter_map(write).collect(),
            refreshes: catalog.streamed.iter().map(|field| model[*field].entity).filter_map(refresh).collect(),
        }
    }
}

impl PlannedWrite {
    fn bare(&self) -> WritePlan {
        fn each<Key: Clone>(reads: &BTreeMap<Key, PlannedPreRead>) -> Vec<(Key, PreRead)> {
            reads.iter().map(|(key, read)| (key.clone(), read.bare())).collect()
        }
        let reads = self.parts().flat_map(|(part, _)| part.pre_reads());
        let mut lookups = reads.flat_map(|read| &read.planned.estimate.lookups);
        let structures = |is_chosen: fn(&Effect) -> bool| {
            Vec::from_iter(BTreeSet::from_iter(self.effects.iter().filter(|it| is_chosen(it)).map(|it| it.entry.id)))
        };
        let rereads = self.rereads.iter().map(|(subject, reread)| Reread {
            subject: *subject,
            read: reread.read.bare(),
            is_usual: reread.is_usual,
        });
        WritePlan {
            target: self.target.as_ref().map(PlannedPreRead::bare),
            holders: self.holders.as_ref().map(PlannedPreRead::bare),
            seeds: each(&self.seeds),
            keyed: each(&self.keyed),
            probes: each(&self.probes),
            vacancies: each(&self.vacancies),
            refills: each(&self.refills),
            structures: self.structures.clone(),
            native: self.native.clone(),
            amended: structures(|effect| effect.kind == EffectKind::Amend),
            beside: structures(|effect| effect.is_beside),
            leading: structures(|effect| effect.is_leading),
            guarded: self.guarded.iter().copied().collect(),
            assumes: self.assumes,
            direct: self.direct,
            is_separable: self.is_separable,
            takes_turns: self.takes_turns(),
            is_split: self.is_split,
            is_piecemeal: self.is_piecemeal,
            cascades_first: self.cascades_first,
            cleared_again: self.cleared_again.iter().copied().collect(),
            checked_owners: self.checked_owners.clone().into_iter().collect(),
            noted: structures(|effect| effect.is_noted),
            rereads: rereads.collect(),
            leftovers: each(&self.leftovers),
            sources: self.sources.iter().copied().collect(),
            restocks: self.restocks.clone(),
            creation: self.creation.as_ref().map(|(plan, _)| Box::new(plan.bare())),
            overwrites: self.overwrites,
            locked: self.journal.as_ref().map(|journal| journal.locked.clone()),
            reads_unread: lookups.any(|lookup| lookup.entry.structure.unread),
        }
    }
}

impl PlannedPreRead {
    fn bare(&self) -> PreRead {
        PreRead {
            plan: self.planned.plan.clone(),
            outer: self.outer.clone(),
            locator: self.locator.clone(),
            mapping: self.mapping.clone(),
        }
    }
}
