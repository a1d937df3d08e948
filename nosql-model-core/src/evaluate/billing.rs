//! The units of a lookup or an effect, once a binding has settled how big the rows are.

use crate::design::Access;
use crate::estimate::{Bills, Visit, expected};
use crate::model::{Action, Change, Condition, Consistency, Hop, Test, Write};
use crate::plan::Method;
use crate::planner::{Catalog, CatalogEntry, Effect, EffectKind, LookupEstimate, Planner};
use crate::planner::{RowsPerRead, Shares};
use crate::storage::engine::BoundSize;

pub(super) struct Billing<'a> {
    pub(super) planner: &'a Planner<'a>,
    /// In the schema's order; empty before there is a binding, or where it changes no size.
    pub(super) sizes: &'a [BoundSize],
}

/// What one request, or one row written, puts on its key.
#[derive(Clone, Copy)]
pub(super) struct Charge {
    pub(super) units: f64,
    pub(super) bytes: f64,
}

/// The mean of `units` over rows of which the share `transacted` are written in a transaction.
fn blend(transacted: f64, units: impl Fn(bool) -> f64) -> f64 {
    match transacted {
        ..=0.0 => units(false),
        1.0.. => units(true),
        _ => units(false) * (1.0 - transacted) + units(true) * transacted,
    }
}

impl Billing<'_> {
    fn bills<'p>(&'p self, entry: &'p CatalogEntry, bytes: f64) -> Option<Bills<'p>> {
        let (statistics, engine) = (self.planner.statistics, self.planner.engine);
        let (structure, measured) = (&*entry.structure, &entry.measured);
        (!self.sizes.is_empty()).then_some(Bills { statistics, engine, structure, measured, bytes })
    }

    pub(super) fn record_bytes(&self, entry: &CatalogEntry) -> f64 {
        self.sizes.get(entry.id.index()).map_or(entry.measured.size.record, |size| size.record)
    }

    /// The bytes that a lookup examines for each row.
    pub(super) fn read_bytes(&self, lookup: &LookupEstimate) -> f64 {
        let rows = lookup.entry.measured.rows;
        self.sizes.get(lookup.entry.id.index()).map_or(lookup.entry.read_bytes, |size| {
            if lookup.plan.method == Method::Scan && rows > 0.0 { size.scanned / rows } else { size.record }
        })
    }

    /// The units of one partition read. `row_share` of the picks go to the busiest row.
    pub(super) fn of_lookup(&self, lookup: &LookupEstimate, row_share: f64) -> f64 {
        let (engine, bytes) = (self.planner.engine, self.read_bytes(lookup));
        let strong = lookup.plan.fetch.consistency == Consistency::Strong;
        let units = |rows, bytes| engine.read_units(rows, bytes, strong);
        match (self.bills(&lookup.entry, bytes).filter(|_| !lookup.shares_units), lookup.plan.method) {
            (Some(bills), Method::Get) => {
                let hot_share = lookup.hot_record.max(if lookup.is_by_child { row_share } else { 0.0 });
                bills.of_row(&Visit { hot_share, ..Visit::default() }, &|bytes| units(1.0, bytes))
            }
            (Some(bills), Method::Range | Method::Count) => bills.of_range(
                lookup.plan.key.len(),
                (lookup.per_read.offered, lookup.per_read.limit),
                lookup.hot_record,
                &units,
            ),
            _ => lookup.units_per_partition_read_at(engine, bytes),
        }
    }

    /// The charge of a partition read that gets the busiest record, or ranges over the busiest partition.
    pub(super) fn of_busiest_partition_read(&self, lookup: &LookupEstimate, usual: Charge) -> Charge {
        let (entry, engine) = (&*lookup.entry, self.planner.engine);
        let strong = lookup.plan.fetch.consistency == Consistency::Strong;
        if lookup.plan.method == Method::Get {
            return self.of_busiest_row(entry, usual, |bytes| engine.read_units(1.0, bytes, strong));
        }
        let capabilities = &engine.profile().capabilities;
        let is_by_rank = lookup.plan.method == Method::Count && capabilities.counts_by_rank;
        // A shard has many keys, and the largest is only one of them.
        if lookup.access != Access::Range || is_by_rank || capabilities.unpartitioned {
            return usual;
        }
        let (measured, RowsPerRead { offered, limit }) = (&entry.measured, lookup.per_read);
        let skew = self.planner.statistics.range_skew(&entry.structure.shape, measured, lookup.plan.key.len());
        let rows = (offered * skew).min(limit).min(measured.partition_rows.max);
        let bytes = rows * self.read_bytes(lookup);
        let units = expected(bytes, rows.sqrt() * measured.deviation, |bytes| engine.read_units(rows, bytes, strong));
        Charge { units: units.max(usual.units), bytes: bytes.max(usual.bytes) }
    }

    /// The charges of reading the busiest record's row in order to patch it, and of writing it.
    pub(super) fn of_busiest_change(
        &self,
        entry: &CatalogEntry,
        [read, write]: [Charge; 2],
        transacted: f64,
    ) -> [Charge; 2] {
        let engine = self.planner.engine;
        [
            self.of_busiest_row(entry, read, |bytes| engine.read_units(1.0, bytes, true)),
            self.of_busiest_row(entry, write, |bytes| blend(transacted, |is| engine.write_units(bytes, is))),
        ]
    }

    fn of_busiest_row(&self, entry: &CatalogEntry, usual: Charge, units: impl Fn(f64) -> f64) -> Charge {
        let measured = &entry.measured;
        if measured.busiest_surplus <= 0.0 {
            return usual;
        }
        let bytes = usual.bytes + measured.busiest_surplus;
        Charge { units: units(bytes).max(usual.units), bytes }
    }

    /// The units of reading one row in order to patch it.
    pub(super) fn of_reread(&self, effect: &Effect) -> f64 {
        let (entry, engine) = (&*effect.entry, self.planner.engine);
        let (bytes, units) = (self.record_bytes(entry), |bytes| engine.read_units(1.0, bytes, true));
        let visit = || Visit {
            hot_share: effect.hot_share(),
            through: effect.embed.map(|embed| (embed.column, 0.0)),
            ..Visit::default()
        };
        self.bills(entry, bytes).map_or_else(|| units(bytes), |bills| bills.of_row(&visit(), &units))
    }

    /// The units of writing one row of `entry`, which is the effect's structure or an index of it.
    pub(super) fn of_effect(
        &self,
        catalog: &Catalog,
        (write, effect): (&Write, &Effect),
        entry: &CatalogEntry,
        transacted: f64,
    ) -> f64 {
        let (engine, bytes) = (self.planner.engine, self.record_bytes(entry));
        let Some(bills) = self.bills(entry, bytes) else {
            let fill = if entry.index.is_some() { 1.0 } else { effect.fill };
            return blend(transacted, |is| entry.measured.write_units(engine, bytes, fill, is));
        };
        let (base, shape) = (&effect.entry.structure.shape, &entry.structure.shape);
        let here = |at: usize| shape.find_name(&base.columns[at].name);
        let given = |hop| self.given(write, hop);
        let overwrites = effect.overwrites();
        let Shares { overall: written, busiest: written_if_busiest } = effect.written();
        let (gained, entries) = if entry.index.is_none() { self.entries(catalog, effect) } else { Default::default() };
        let visit = Visit {
            hot_share: effect.hot_share() * written_if_busiest / written.max(f64::MIN_POSITIVE),
            through: effect.embed.and_then(|embed| Some((here(embed.column)?, embed.added))),
            changed: effect.columns.iter().filter(|_| overwrites).filter_map(|at| here(*at)).collect(),
            gained,
            entries,
            given: effect.is_new.then_some(&given),
        };
        bills.of_row(&visit, &|bytes| blend(transacted, |is| engine.write_units(bytes, is)))
    }

    /// The bytes that a row gains by entering the indexes which demand a value that an update gives, and the
    /// [`Visit::entries`] of the others.
    fn entries(&self, catalog: &Catalog, effect: &Effect) -> (f64, Vec<(f64, f64)>) {
        let (base, rows) = (&effect.entry.structure.shape, effect.entry.measured.rows.max(1.0));
        let is_met = |condition: &Condition| {
            let column = base.find(&condition.term.path).filter(|_| effect.kind == EffectKind::Update);
            condition.test == Test::IsNotNull && column.is_some_and(|at| effect.columns.contains(&at))
        };
        let (mut gained, mut others) = (0.0, Vec::new());
        for index in catalog.indexes(effect.entry.id) {
            let share = (index.measured.rows / rows).min(1.0);
            let bytes = self.sizes.get(index.id.index()).map_or(0.0, |size| size.in_base);
            if index.structure.shape.filter.iter().any(is_met) {
                gained += bytes * (1.0 - share);
            } else {
                others.push((share, bytes));
            }
        }
        (gained, others)
    }

    /// The relatives that a write gives its new record along `hop`, unless that is as many as records usually have.
    fn given(&self, write: &Write, hop: Hop) -> Option<f64> {
        let adds = |action: &&Action| action.route.first().map_or(action.change == Change::Link(hop), |at| *at == hop);
        match write.also.iter().find(adds) {
            _ if self.planner.model.holds(hop) => None,
            Some(action) => action.count.filter(|_| action.route.len() <= 1).map(|count| count.get()),
            None => Some(0.0),
        }
    }
}
