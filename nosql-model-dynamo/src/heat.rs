//! The throughput of each table and GSI, and what a GSI's does to its table.

use nosql_model_core::backend::{Engine, Usage};
use nosql_model_core::design::{BackPressure, Design, Throughput, rounded};

use crate::annotate::{BoundLayout, report};
use crate::binding::TARGET_UTILIZATION;
use crate::codec::Located;

/// A table or a GSI.
pub(crate) struct Container<'a> {
    /// The structure that takes most of its units.
    pub(crate) busiest: Located<'a>,
    pub(crate) is_provisioned: bool,
    pub(crate) throughput: Throughput,
}

impl Container<'_> {
    /// For reads, then writes: that word, the units at peak, and the capacity.
    pub(crate) fn sides(&self) -> [(&'static str, f64, f64); 2] {
        let units = &self.throughput;
        [("read", units.peak_read_units, units.read_capacity), ("write", units.peak_write_units, units.write_capacity)]
    }
}

impl<'a> BoundLayout<'a> {
    pub(crate) fn containers(self) -> Vec<Container<'a>> {
        let mut names: Vec<String> = self.codec.all().map(Located::container).collect();
        names.sort();
        names.dedup();
        names.into_iter().filter_map(|name| self.container(name)).collect()
    }

    fn container(self, name: String) -> Option<Container<'a>> {
        let members = self.codec.all().filter(|found| found.container() == name);
        let members: Vec<_> = members.filter_map(|found| Some((found, self.usage(found)?))).collect();
        let units = |usage: &Usage| usage.peak_read_units + usage.peak_write_units;
        let (busiest, _) = *members.iter().rev().max_by(|(_, a), (_, b)| units(a).total_cmp(&units(b)))?;
        let bound = busiest.index.map_or(busiest.table.capacity, |index| index.capacity);
        let reads: f64 = members.iter().map(|(_, usage)| usage.peak_read_units).sum();
        let writes: f64 = members.iter().map(|(_, usage)| usage.peak_write_units).sum();

        let mut throughput = Throughput::default();
        (throughput.peak_read_units, throughput.peak_write_units) = (rounded(reads), rounded(writes));
        throughput.read_capacity = bound.map_or(capacity_for(reads), |units| units.read.into());
        throughput.write_capacity = bound.map_or(capacity_for(writes), |units| units.write.into());
        throughput.container = name;
        Some(Container { busiest, is_provisioned: bound.is_some(), throughput })
    }
}

/// The units to provision for a peak.
pub(crate) fn capacity_for(peak: f64) -> f64 {
    (peak / TARGET_UTILIZATION).ceil().max(1.0)
}

/// Gives each item type the GSI that comes nearest to throttling it: by its busiest key, or by its capacity.
pub(crate) fn add_back_pressure(layout: BoundLayout<'_>, design: &mut Design) {
    let (containers, limits) = (layout.containers(), &layout.backend.profile().limits);
    let pressure = |design: &Design, index: Located<'_>| {
        let of_key = report(design, index)?.hottest.write_units_per_s / limits.partition_writes.get();
        let container = containers.iter().find(|container| container.throughput.container == index.container());
        let provisioned = container.filter(|container| container.is_provisioned).map(|container| &container.throughput);
        let of_capacity = provisioned.map_or(0.0, |units| units.peak_write_units / units.write_capacity);
        let mut pressure = BackPressure::default();
        (pressure.index, pressure.utilization) = (index.structure.name.clone(), rounded(of_key.max(of_capacity)));
        (layout.usage(index)?.peak_write_units > 0.0).then_some(pressure)
    };
    for item in layout.codec.all() {
        let indexes = item.indexes().filter_map(|index| pressure(design, index));
        let worst = indexes.max_by(|a, b| a.utilization.total_cmp(&b.utilization));
        if let Some(report) = design.structures.get_mut(item.id.index()) {
            report.back_pressure = worst;
        }
    }
}
