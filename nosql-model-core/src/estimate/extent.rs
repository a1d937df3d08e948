//! How long each column's values are, how many it has, and how much that varies.

use super::Statistics;
use super::measure::term;
use super::selectivity::Hints;
use super::variation::{capped_mean, group_mean, mean_digits};
use crate::model::value::Type;
use crate::model::{ByteSize, Count, FieldId, Term, Test};
use crate::storage::engine::Extent;
use crate::storage::structure::{Column, Embed, Shape, Source, Total};

// These defaults are our own judgement of ordinary applications.
const STRING_BYTES: f64 = 32.0;
const JSON_BYTES: f64 = 256.0;
const MAP_KEY_BYTES: f64 = 10.0;
const COLLECTION_ITEMS: f64 = 5.0;
/// How many times its average the biggest value or collection is.
const SIZE_SKEW: f64 = 10.0;
/// The standard deviation of a length, as a share of its average, unless its greatest leaves less room.
const SIZE_DEVIATION: f64 = 0.3;
/// What a value takes besides its text, on any engine: its name, or its fixed width.
const VALUE_OVERHEAD_BYTES: f64 = 12.0;
/// The digits of a number that has no `range`, and of the greatest total.
const NUMBER_DIGITS: f64 = 9.0;

/// Roughly, on any engine: the bytes of one value, element or embedded row.
pub(super) fn item_bytes(extent: &Extent) -> f64 {
    VALUE_OVERHEAD_BYTES + extent.length + extent.nested.iter().map(bytes).sum::<f64>()
}

pub(super) fn bytes(extent: &Extent) -> f64 {
    extent.present * item_bytes(extent) * extent.items.max(1.0)
}

/// The variance of a row's bytes. Lengths, absences and the number of items are taken to vary independently.
pub(super) fn variance(average: &[Extent], largest: &[Extent]) -> f64 {
    let of_column = |(extent, largest): (&Extent, &Extent)| {
        let (items, each) = (extent.items.max(1.0), item_bytes(extent));
        let within = items * (extent.deviation.powi(2) + variance(&extent.nested, &largest.nested));
        let of_items = extent.items.min((largest.items - extent.items).powi(2)) * each * each;
        extent.present * (within + of_items + (1.0 - extent.present) * (items * each).powi(2))
    };
    average.iter().zip(largest).map(of_column).sum()
}

impl Statistics<'_> {
    /// The rows that one joined record has, given the filter and the elements in the key.
    pub(crate) fn row_multiple(&self, shape: &Shape) -> f64 {
        let elements = shape.columns.iter().map(|column| match &column.source {
            Source::Element(path) => self.items(path.field).0 * self.present_along(path),
            _ => 1.0,
        });
        elements.product::<f64>() * self.selectivity(shape.entity, &shape.filter, &Hints::default())
    }

    /// A collection's average and greatest elements.
    pub(crate) fn items(&self, id: FieldId) -> (f64, f64) {
        let field = &self.model[id];
        let most = field.max_items.map(Count::get);
        let assumed = || self.assume_of(id, "items", Count::new(COLLECTION_ITEMS.min(most.unwrap_or(f64::MAX))));
        let avg = field.items.unwrap_or_else(assumed).get();
        (avg, most.unwrap_or(avg * SIZE_SKEW))
    }

    /// An embed's average and greatest rows.
    pub(crate) fn embedded_rows(&self, embed: &Embed) -> (f64, f64) {
        let most = self.bound(embed.hop).unwrap_or_else(|| self.largest(embed.hop));
        let mut cap = embed.limit.map_or(f64::INFINITY, |limit| limit as f64);
        if embed.shape.grouped {
            let key: Vec<Term> = embed.shape.sort_key().iter().filter_map(term).collect();
            cap = 1.0 / self.even_portion(embed.shape.entity, &key.iter().collect::<Vec<_>>());
        }
        let (rows, parents) = (self.fan(embed.hop) * self.row_multiple(&embed.shape), self.model.source(embed.hop));
        let average =
            if embed.shape.grouped { rows.min(cap) } else { capped_mean((rows, most), self.records(parents), cap) };
        (average, most.min(cap))
    }

    /// The share of a subset's rows whose parent has no room for more.
    pub(crate) fn share_in_full(&self, embed: &Embed) -> f64 {
        let (limit, held) = (embed.limit.map_or(f64::INFINITY, |limit| limit as f64), self.embedded_rows(embed).0);
        let sizes = (self.fan(embed.hop) * self.row_multiple(&embed.shape), self.largest(embed.hop));
        let parents = self.records(self.model.source(embed.hop));
        (group_mean(sizes, parents, |size| if size >= limit { limit } else { 0.0 }) / held.max(f64::MIN_POSITIVE))
            .min(1.0)
    }

    /// `per_row` is the number of records that a row of totals stands for.
    pub(super) fn extents<'s>(&self, shape: &'s Shape, per_row: f64, largest: bool) -> Vec<Extent> {
        let pick = |(avg, max): (f64, f64)| if largest { max } else { avg };
        let whole = Extent { length: NUMBER_DIGITS, present: 1.0, ..Extent::default() };
        // Things that are optional tend to be present together, so a filter that demands one makes the others likelier.
        let demanded = shape.filter.iter().filter(|condition| condition.test != Test::IsNull);
        let kept = demanded.map(|condition| self.present_along(&condition.term.path)).fold(1.0, f64::min);
        let present = |path| if kept > 0.0 { (self.present_along(path) / kept).min(1.0) } else { 1.0 };
        let extent = |column: &'s Column| match &column.source {
            Source::Term(Term { path, .. })
            | Source::Element(path)
            | Source::Total(Total::Min(path) | Total::Max(path)) => Extent {
                length: pick(self.length(path.field)),
                deviation: if largest { 0.0 } else { self.deviation(path.field) },
                items: if column.ty.element().is_some() { pick(self.items(path.field)) } else { 0.0 },
                key_length: if matches!(column.ty, Type::Map(_)) { MAP_KEY_BYTES } else { 0.0 },
                present: if column.nullable && !largest { present(path) } else { 1.0 },
                ..Extent::default()
            },
            Source::Shard { count, .. } => Extent { length: f64::from(count.ilog10() + 1), ..whole.clone() },
            Source::Journal | Source::WriteTime => whole.clone(),
            Source::Total(_) if largest => whole.clone(),
            Source::Total(Total::Sum(path)) => {
                Extent { length: self.length(path.field).0 + per_row.max(1.0).log10(), ..whole.clone() }
            }
            Source::Total(_) => Extent { length: mean_digits(0.0, 2.0 * per_row), ..whole.clone() },
            Source::Embed(embed) => Extent {
                items: pick(self.embedded_rows(embed)),
                nested: self.extents(&embed.shape, self.fan(embed.hop) / self.embedded_rows(embed).0.max(1.0), largest),
                ..whole.clone()
            },
        };
        shape.columns.iter().map(extent).collect()
    }

    /// The `average` extents, with the rows that the busiest record embeds. `None` if nothing is embedded.
    pub(super) fn busiest_extents(&self, shape: &Shape, average: &[Extent]) -> Option<Vec<Extent>> {
        let mut extents = shape.columns.iter().any(|column| column.embed().is_some()).then(|| average.to_vec())?;
        for (extent, embed) in extents.iter_mut().zip(&shape.columns).filter_map(|(it, at)| Some((it, at.embed()?))) {
            let rows = self.largest(embed.hop) * self.row_multiple(&embed.shape);
            extent.items = rows.min(self.embedded_rows(embed).1).max(extent.items);
        }
        Some(extents)
    }

    fn deviation(&self, id: FieldId) -> f64 {
        let (ty, (avg, max)) = (&self.model[id].ty, self.length(id));
        let is_text = matches!(ty.element().unwrap_or(ty), Type::String | Type::Bytes | Type::Json);
        if is_text { (SIZE_DEVIATION * avg).min((max - avg).max(0.0) / 3f64.sqrt()) } else { 0.0 }
    }

    /// The average and greatest bytes of a text, or digits of a number.
    pub(crate) fn length(&self, id: FieldId) -> (f64, f64) {
        let field = &self.model[id];
        let sized = |default: f64| {
            let most = field.max_size.map(ByteSize::bytes);
            let assumed = || self.assume_of(id, "size", ByteSize::from_bytes(default.min(most.unwrap_or(f64::MAX))));
            let avg = field.size.unwrap_or_else(assumed).bytes();
            (avg, most.unwrap_or_else(|| self.assume_of(id, "max_size", ByteSize::from_bytes(avg * SIZE_SKEW)).bytes()))
        };
        let digits = |scale: u8| {
            let range = field.range.as_ref().and_then(|(low, high)| low.as_f64().zip(high.as_f64()));
            range.map_or((NUMBER_DIGITS, NUMBER_DIGITS), |(low, high)| {
                let most = low.abs().max(high.abs()).max(1.0).log10().floor() + 1.0;
                (mean_digits(low, high).min(most) + f64::from(scale), most + f64::from(scale))
            })
        };
        match field.ty.element().unwrap_or(&field.ty) {
            Type::String | Type::Bytes => sized(STRING_BYTES),
            Type::Json => sized(JSON_BYTES),
            Type::Enum => field.values.iter().fold((0.0, 0.0), |(avg, max): (f64, f64), (name, share)| {
                (avg + name.len() as f64 * share.get(), max.max(name.len() as f64))
            }),
            Type::Int => digits(0),
            Type::Decimal { scale } => digits(*scale),
            _ => (0.0, 0.0),
        }
    }
}
