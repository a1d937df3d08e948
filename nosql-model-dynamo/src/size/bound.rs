//! Sizes as they are once bound: with the real prefixes, the index keys in each item, and each GSI's projection.

use nosql_model_core::backend::{BoundSize, Engine, Extent, Usage};
use nosql_model_core::design::{Design, rounded};
use nosql_model_core::model::Test;

use super::{STORAGE_OVERHEAD, body_bytes, column_bytes, key_bytes, nesting_bytes};
use crate::annotate::BoundLayout;
use crate::binding::Projection;
use crate::codec::Located;

/// Which of a structure's sizes is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Case {
    Average,
    Largest,
}

impl<'a> BoundLayout<'a> {
    fn extents(self, found: Located<'_>, case: Case) -> &'a [Extent] {
        let pick = |usage: &'a Usage| if case == Case::Average { &usage.average[..] } else { &usage.largest[..] };
        self.usage(found).map_or(&[], pick)
    }

    /// The size that the search priced.
    pub(crate) fn unbound_bytes(self, found: Located<'_>, case: Case) -> f64 {
        let base = found.index.map(|_| found.item_type().structure);
        self.backend.size(self.codec.schema.model(), found.structure, base, self.extents(found, case)).record
    }

    pub(crate) fn bound_sizes(self) -> Vec<BoundSize> {
        let sized = self.codec.all().map(|found| {
            let rows = self.usage(found).map_or(0.0, |usage| usage.rows);
            (found.container(), rows, self.bound_bytes(found, Case::Average))
        });
        let sized: Vec<_> = sized.collect();
        let bound = self.codec.all().zip(&sized).map(|(found, (container, _, record))| {
            let beside = sized.iter().filter(|(other, ..)| other == container);
            BoundSize {
                record: *record,
                scanned: beside.map(|(_, rows, record)| rows * record).sum(),
                in_base: found.index.map_or(0.0, |_| self.key_bytes(found, Case::Average)),
            }
        });
        bound.collect()
    }

    /// The size of an item or entry as it is stored.
    pub(crate) fn bound_bytes(self, found: Located<'_>, case: Case) -> f64 {
        let (model, item) = (self.codec.schema.model(), found.item_type());
        let (shape, extents) = (&item.structure.shape, &self.item_extents(found, case)[..]);
        let Some(index) = found.index.filter(|index| index.projection != Projection::All) else {
            let share = |index| if case == Case::Average { self.share_in(found, index) } else { 1.0 };
            let index_keys: f64 = item.indexes().map(|index| share(index) * self.key_bytes(index, case)).sum();
            return self.key_bytes(item, case)
                + body_bytes(model, shape, extents)
                + nesting_bytes(shape, item.attributes, extents)
                + index_keys;
        };
        let is_held =
            |name: &str| index.projection.holds(name) || index.key.iter().any(|key| key.attribute_name == name);
        let held =
            item.attributes.iter().enumerate().filter(|(_, attribute)| attribute.stored && is_held(&attribute.name));
        let attributes: f64 = held.map(|(at, _)| column_bytes(model, shape, extents, at)).sum();
        self.key_bytes(item, case) + self.key_bytes(found, case) + attributes
    }

    /// The extents of the items that a table or GSI has. Those in a sparse GSI have more of their optional values.
    fn item_extents(self, found: Located<'_>, case: Case) -> Vec<Extent> {
        let (item, own) = (found.item_type(), self.extents(found, case));
        let columns = item.structure.shape.columns.iter().zip(self.extents(item, case));
        let extents = columns.map(|(column, extent)| {
            let mut extent = extent.clone();
            if let Some(held) = found.structure.shape.find_name(&column.name).and_then(|at| own.get(at)) {
                extent.present = held.present.max(extent.present);
            }
            extent
        });
        extents.collect()
    }

    /// The share of the items in a table or GSI that `index` has too. Optional values tend to be present together.
    fn share_in(self, found: Located<'_>, index: Located<'_>) -> f64 {
        let (own, other) = (&found.structure.shape.filter, &index.structure.shape.filter);
        let go_together = own == other || own.iter().chain(other).all(|condition| condition.test == Test::IsNotNull);
        let rows = |found| self.usage(found).map_or(0.0, |usage| usage.rows);
        let among = rows(if go_together { found } else { found.item_type() });
        if among > 0.0 { (rows(index) / among).min(1.0) } else { 1.0 }
    }

    fn key_bytes(self, found: Located<'_>, case: Case) -> f64 {
        found.keys.map_or(0.0, |keys| {
            let index_name = found.index.map_or(0, |index| index.name.len());
            let prefixes = keys.partition.prefix.len() + keys.sort.prefix.len();
            key_bytes(&found.structure.shape, self.extents(found, case), index_name as f64, prefixes as f64)
        })
    }
}

pub(crate) fn correct(layout: BoundLayout<'_>, design: &mut Design) {
    for (found, report) in layout.codec.all().zip(&mut design.structures) {
        let average = layout.bound_bytes(found, Case::Average);
        let stored = average + STORAGE_OVERHEAD;
        let bytes = rounded((report.records * stored).round());
        design.totals.bytes += bytes - report.bytes;
        report.bytes = bytes;
        report.record_bytes.avg = average.round();
        report.record_bytes.max = layout.bound_bytes(found, Case::Largest).max(average).round();
        report.partition_bytes.avg = rounded((report.partition_records.avg * stored).round());
        report.partition_bytes.max = rounded((report.partition_records.max * stored).round());
    }
}
