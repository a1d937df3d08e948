//! Spreading a key whose largest or busiest partition would pass a limit.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::assemble::{Assembler, Draft};
use crate::evaluate::Loads;
use crate::model::value::{TimeUnit, Type};
use crate::model::{ByteSize, Change, Count, Path, Term};
use crate::planner::{Catalog, CatalogEntry};
use crate::storage::layout::MAX_SHARDS;
use crate::storage::structure::{Definition, Part, Role};

/// The share of a limit that a partition is allowed, leaving room for error in the estimates. Our own judgement.
const USABLE: f64 = 0.7;

impl Assembler<'_> {
    /// The structure under the widest time bucket and the fewest shards that keep it within the limits.
    pub(super) fn repaired(&self, definition: &Definition, base: Option<&Draft>) -> Option<Draft> {
        for spread in self.kept.spreads_of(definition) {
            // What is deployed stays until it passes the limits themselves.
            let holds = |held: &Arc<CatalogEntry>| self.write_heat(held, base).max(self.fullness(held) * USABLE) <= 1.0;
            if let Some(entry) = self.prepare(&spread, base).filter(holds) {
                let repair =
                    (spread != *definition).then(|| ("spread as deployed".into(), "that is within the limits".into()));
                return Some(Draft { definition: spread, entry, repair });
            }
        }
        let entry = self.prepare(definition, base)?;
        let plain = Draft { definition: definition.clone(), entry, repair: None };
        let has_one_row = plain.entry.measured.partition_rows.max <= 1.0 && definition.content.totals.is_none();
        let unpartitioned = self.planner.engine.profile().capabilities.unpartitioned;
        if (unpartitioned && !definition.counter) || has_one_row || definition.unique || plain.entry.is_directory() {
            return Some(plain);
        }
        let (heat, size) = (self.write_heat(&plain.entry, base) / USABLE, self.fullness(&plain.entry));
        if heat <= 1.0 && size <= 1.0 {
            return self.apart_from_expired(&plain, base).or(Some(plain));
        }
        let spread = |bucket: Option<&Term>, shards: f64| {
            let mut spread = definition.clone();
            spread.partition.extend(bucket.map(|bucket| Part::Term(bucket.clone())));
            let shard = (shards > 1.0).then(|| Part::Shard(shards.ceil().min(f64::from(MAX_SHARDS)) as u32));
            match unpartitioned {
                true => spread.content.sort.extend(shard.map(|shard| (shard, false))),
                false => spread.partition.extend(shard),
            }
            Some((self.prepare(&spread, base)?, spread))
        };
        let mut found = spread(None, heat);
        let mut bucket = None;
        for narrower in self.buckets(definition) {
            if found.as_ref().is_some_and(|(entry, _)| self.fullness(entry) > 1.0) {
                found = spread(Some(&narrower), heat);
                bucket = Some(narrower);
            }
        }
        if let Some(excess) = found.as_ref().map(|(entry, _)| self.fullness(entry)).filter(|excess| *excess > 1.0) {
            found = spread(bucket.as_ref(), heat.ceil().max(1.0) * excess);
        }
        // An index that can't be spread stays as it is, and loses to a structure that can.
        let Some((entry, spread)) = found else { return Some(plain) };
        let added = spread.key().filter(|part| definition.key().all(|held| held != *part));
        let added: Vec<String> = added.map(|part| part.spell(self.planner.model)).collect();
        let bytes = |entry: &CatalogEntry| ByteSize::from_bytes(entry.measured.partition_bytes().max.round());
        let mut reasons = Vec::new();
        if size > 1.0 {
            let rows = Count::new(plain.entry.measured.partition_rows.max.round());
            reasons.push(format!(
                "its largest partition would hold {rows} rows in {}, and now holds {}",
                bytes(&plain.entry),
                bytes(&entry)
            ));
        }
        if heat > 1.0 {
            reasons.push(format!(
                "its busiest {} would take {:.0}% of the writes that one bears, which only shards divide",
                if plain.entry.structure.shape.grouped { "total" } else { "partition" },
                heat * USABLE * 100.0
            ));
        }
        let repair = Some((format!("spread by {}", added.join(" and ")), reasons.join("; ")));
        Some(Draft { definition: spread, entry, repair })
    }

    /// A derived structure under a bucket of its retention's time, if a range could else cross too many expired rows.
    fn apart_from_expired(&self, Draft { definition, entry, .. }: &Draft, base: Option<&Draft>) -> Option<Draft> {
        let (model, shape) = (self.planner.model, &entry.structure.shape);
        let tombstones = self.planner.engine.profile().capabilities.tombstones?;
        let per_row = self.planner.statistics.expired_among(shape, tombstones.grace);
        let retention = model[shape.entity]
            .retention
            .filter(|_| per_row * entry.measured.partition_rows.max > tombstones.most.get())?;
        let path = Path::own(retention.field);
        let is_steady = model[retention.field].ty == Type::Timestamp
            && !model.is_mutable(&path)
            && !model[retention.field].optional;
        (per_row > 1.0 && is_steady && definition.role == Role::Derived && !shape.grouped).then_some(())?;
        let unit = TimeUnit::ALL
            .into_iter()
            .rfind(|unit| unit.seconds() <= retention.keep.seconds())
            .unwrap_or(TimeUnit::ALL[0]);
        let (bucket, mut spread) = (Part::Term(Term { path, truncate: Some(unit) }), definition.clone());
        let because = format!(
            "its rows are not in the order in which they expire, so {} tombstones would lie between one live row and the next. \
         A bucket that has expired is not read",
            Count::new(per_row.round())
        );
        let repair = Some((format!("spread by {}", bucket.spell(model)), because));
        spread.partition.push(bucket);
        Some(Draft { entry: self.prepare(&spread, base)?, definition: spread, repair })
    }

    /// The largest partition, where 1 is all that it may be.
    fn fullness(&self, entry: &CatalogEntry) -> f64 {
        if entry.structure.counter { 0.0 } else { entry.fullness(&self.planner.engine.profile().limits) / USABLE }
    }

    fn write_heat(&self, entry: &Arc<CatalogEntry>, base: Option<&Draft>) -> f64 {
        let (model, engine) = (self.planner.model, self.planner.engine);
        let (mut catalog, mut loads) = (Catalog::default(), Loads::default());
        let written = base.map_or(entry, |base| &base.entry);
        [written, entry].into_iter().for_each(|held| catalog.insert(held));
        let writers =
            written.catalog_keys.iter().filter_map(|(catalog_key, _)| self.writers.get(catalog_key)).flatten();
        for write in writers.collect::<BTreeSet<_>>().into_iter().map(|at| &model.writes()[*at]) {
            // Whether it will share a transaction isn't known yet, so all but a lone increment is taken to.
            let is_lone =
                matches!(&write.action.change, Change::Update { set, .. } if set.is_empty() && write.also.is_empty());
            let transacted = f64::from(!(entry.structure.counter && is_lone));
            self.planner.effects(&catalog, write).iter().for_each(|effect| {
                loads.add_effect(self.planner, &catalog, (write, &write.traffic), effect, 1.0, transacted)
            });
        }
        let (load, limits) = (loads.of(entry.id), &engine.profile().limits);
        let of_record = (load.record.write_units / limits.record_writes.get()).max(load.contention.utilization);
        let of_group = if entry.structure.shape.grouped { of_record } else { 0.0 };
        let is_whole = engine.profile().capabilities.unpartitioned;
        of_group.max(if is_whole { 0.0 } else { load.partition().write_units / limits.partition_writes.get() })
    }

    /// The periods of the time that leads the sort key, widest first.
    fn buckets(&self, definition: &Definition) -> Vec<Term> {
        let Some((Part::Term(term), _)) = definition.content.sort.first().filter(|_| !definition.counter) else {
            return Vec::new();
        };
        let model = self.planner.model;
        let ty = &model[term.path.field].ty;
        let is_present = !crate::storage::structure::may_be_absent(model, &term.path)
            || definition
                .content
                .filter
                .iter()
                .any(|c| c.term.path == term.path && c.test != crate::model::Test::IsNull);
        let fits = |unit: &TimeUnit| {
            term.truncate.is_none_or(|held| held != *unit && held.nests_in(*unit))
                && (*ty == Type::Timestamp || *unit > TimeUnit::Day)
                && unit.seconds() < self.planner.statistics.span(term.path.field)
        };
        let units = TimeUnit::ALL.into_iter().rev().filter(|unit| ty.is_time() && is_present && fits(unit));
        units.map(|unit| Term { path: term.path.clone(), truncate: Some(unit) }).collect()
    }
}
