//! What only this backend knows of a finished design: companion indexes, shard keys and each shard's load.

pub(crate) mod series;

use std::collections::BTreeSet;

use nosql_model_core::backend::Usage;
use nosql_model_core::design::{Decision, Design, NodeLoad, Propagation, Spread, StructureReport, rounded};
use nosql_model_core::structure::{Role, Schema, StructureId};

use crate::binding::fields::EXPIRES_AT;
use crate::binding::{KEY_INDEX, SHARD_INDEX, TTL_INDEX, fresh_name};
use crate::codec::{Collection, MongoCodec};
use crate::keys::{Ttl, sharding};
use crate::{Options, heat, size};

pub(crate) struct BoundLayout<'a> {
    pub(crate) options: &'a Options,
    pub(crate) schema: &'a Schema,
    pub(crate) codec: &'a MongoCodec,
    pub(crate) usage: &'a [Usage],
}

impl BoundLayout<'_> {
    /// Each collection, with how it is used.
    pub(crate) fn collections(&self) -> impl Iterator<Item = (&Collection, &Usage)> {
        self.codec.collections.iter().filter_map(|held| Some((held, self.usage.get(held.structure.index())?)))
    }

    pub(crate) fn apply(&self, design: &mut Design) {
        if design.structures.len() < self.schema.structures().len() {
            return;
        }
        let mut names = design.structures.iter().map(|report| report.name.clone()).collect();
        let (all, mut fullest) = (heat::load(design), 0.0);
        let mut choices = sharding::choose(self.options, self.schema, self.usage);
        for (collection, usage) in self.collections() {
            let id = collection.structure;
            self.spread(collection, design);
            design.decisions.extend(self.sharding_decision(collection, choices.remove(&id)));
            design.decisions.extend(series::decision(self.schema, id, design.structures[id.index()].bytes));
            let companions = design.structures.len();
            self.add_companions(collection, usage, &mut names, design);
            let family = self.family(collection).into_iter().map(StructureId::index);
            let bytes: f64 =
                family.chain(companions..design.structures.len()).map(|at| design.structures[at].bytes).sum();
            fullest += bytes * self.busiest_share(collection);
        }
        let further: f64 = self.usage.iter().map(|usage| usage.peak_further_reads).sum();
        let all = NodeLoad { bytes: design.totals.bytes, reads_per_s: all.reads_per_s + further, ..all };
        let mut busiest = NodeLoad { bytes: fullest, ..heat::load(design) };
        busiest.reads_per_s += further / f64::from(self.options.shards);
        design.totals.cluster = Some(heat::cluster(self.options, design, all, busiest));
        design.totals.bytes = rounded(design.totals.bytes);
    }

    /// Why it is sharded as it is; `ours` is what we would choose.
    fn sharding_decision(&self, collection: &Collection, ours: Option<sharding::Choice>) -> Option<Decision> {
        let given =
            |choice: String| Decision::new(&self.schema[collection.structure].name, choice, "the layout says so");
        match (ours, &collection.sharding) {
            (Some((key, decision)), _) if key == collection.shard_key => Some(decision),
            (_, Some(by)) => Some(given(format!("shard by {}", by.pattern))),
            (ours, None) => ours.map(|_| given("not sharded".to_owned())),
        }
    }

    fn add_companions(
        &self,
        collection: &Collection,
        usage: &Usage,
        names: &mut BTreeSet<String>,
        design: &mut Design,
    ) {
        let shape = &self.schema[collection.structure].shape;
        let base = design.structures[collection.structure.index()].clone();
        // An index has an entry for each document, however many rows that holds.
        let documents = (base.records / size::packed_rows(shape, &usage.average).unwrap_or(1.0)).ceil();
        for index in &collection.indexes {
            let (sort_key, entry) = match (index.name.as_str(), collection.ttl) {
                (KEY_INDEX, _) => (base.sort_key.clone(), size::key_entry(self.schema.model(), shape, &usage.average)),
                (SHARD_INDEX, _) => (base.partition_key.clone(), size::HASHED_ENTRY_BYTES),
                (TTL_INDEX, Some(Ttl::After { column, .. })) => {
                    (vec![shape.columns[column].name.clone()], size::TTL_ENTRY_BYTES)
                }
                (TTL_INDEX, _) => (vec![EXPIRES_AT.to_owned()], size::TTL_ENTRY_BYTES),
                _ => continue,
            };
            let mut report = StructureReport::default();
            report.name = fresh_name(&format!("{}_{}", base.name, index.name), names);
            report.container = format!("{}.{}", collection.name, index.name);
            report.kind = "index".to_owned();
            report.native = collection.outline_index(&index.name);
            report.entity.clone_from(&base.entity);
            (report.role, report.propagation) = (Role::Derived, Some(Propagation::Engine));
            report.sort_key = sort_key;
            report.ttl_seconds = base.ttl_seconds.filter(|_| index.expire_after_seconds.is_some());
            (report.records, report.bytes) = (rounded(documents), rounded((documents * entry).round()));
            report.record_bytes = Spread { avg: rounded(entry), max: rounded(entry) };
            (report.partition_bytes, report.partition_records) = (report.record_bytes, Spread { avg: 1.0, max: 1.0 });
            design.totals.bytes += report.bytes;

            // A step's hint tells a range of the key from a get by `_id`.
            let is_hinted = |request: &serde_json::Value| {
                let on_collection = ["find", "aggregate"].iter().any(|verb| request[verb] == *collection.name);
                on_collection && request["hint"] == *index.name
            };
            for pattern in design.reads.iter_mut().chain(&mut design.writes) {
                if pattern.steps.iter().any(|step| is_hinted(&step.request)) {
                    pattern.uses.push(report.name.clone());
                }
            }
            design.structures.push(report);
        }
    }
}
