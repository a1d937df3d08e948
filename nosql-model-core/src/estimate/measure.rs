//! The rows, bytes and partitions of one structure.

use super::Statistics;
use super::selectivity::{Hints, Portion};
use super::variation::{capped_mean, expected, fullest, mean_digits};
use crate::backend::{Engine, Extent, RowSize};
use crate::design::Spread;
use crate::model::{ByteSize, Count, FieldId, Term};
use crate::structure::{Column, Embed, Shape, Source, Structure, Total, identity_paths};
use crate::value::Type;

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

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Measured {
    pub(crate) rows: f64,
    /// The joined records behind the rows; more than `rows` where those are groups.
    pub(crate) tuples: f64,
    pub(crate) partitions: f64,
    pub(crate) partition_rows: Spread,
    /// The share of changes that go to the busiest partition. The newest bucket of a rising time takes them all.
    pub(crate) write_share: f64,
    /// The share of changes that go to the busiest row.
    pub(crate) row_share: f64,
    /// The share of reads that ask for the busiest partition. Each of them asks every shard.
    pub(crate) read_share: f64,
    pub(crate) shards: f64,
    pub(crate) average: Vec<Extent>,
    pub(crate) largest: Vec<Extent>,
    pub(crate) size: RowSize,
    pub(crate) largest_size: RowSize,
    /// The standard deviation of a record's bytes.
    pub(crate) deviation: f64,
}

impl Measured {
    pub(crate) fn bytes(&self) -> f64 {
        self.rows * self.size.stored + self.partitions * self.size.per_partition
    }

    /// The mean units of writing one row that is `fill` times the average, which has `bytes`.
    pub(crate) fn write_units(&self, engine: &dyn Engine, bytes: f64, fill: f64, in_transaction: bool) -> f64 {
        expected(bytes * fill, self.deviation * fill, |bytes| engine.write_units(bytes, in_transaction))
    }

    /// The mean of `units`, given rows and bytes, for a range that has `offered` rows on average and takes up to
    /// `limit`. The largest partition counts apart, so that it doesn't make the others seem full. It gets an even
    /// share of the calls, or `favoured` if that is more.
    pub(crate) fn range_units(
        &self,
        (offered, limit): (f64, f64),
        each: f64,
        favoured: f64,
        units: impl Fn(f64, f64) -> f64,
    ) -> f64 {
        let of = |rows: f64, varies: bool| {
            let variance = rows * (self.deviation.powi(2) + if varies { each * each } else { 0.0 });
            expected(rows * each, variance.sqrt(), |bytes| units(rows, bytes))
        };
        let (count, largest) = (self.partitions, offered * self.partition_rows.max / self.partition_rows.avg);
        if count < 2.0 || largest <= offered {
            return of(offered.min(limit), false);
        }
        let rest = ((offered * count - largest) / (count - 1.0)).max(0.0);
        let usual = of(expected(rest, rest.sqrt(), |rows| rows.min(limit)), rest < limit);
        usual + (of(largest.min(limit), false) - usual) * favoured.max(1.0 / count)
    }

    /// Each column's rough share of a row's bytes.
    pub(crate) fn column_shares(&self) -> Vec<f64> {
        let all: f64 = self.average.iter().map(bytes).sum();
        self.average.iter().map(|extent| bytes(extent) / all.max(1.0)).collect()
    }

    pub(crate) fn partition_bytes(&self) -> Spread {
        let bytes = |rows: f64| rows * self.size.stored + self.size.per_partition;
        Spread { avg: bytes(self.partition_rows.avg), max: bytes(self.partition_rows.max) }
    }
}

/// Roughly, on any engine: the bytes of one value, element or embedded row.
fn item_bytes(extent: &Extent) -> f64 {
    VALUE_OVERHEAD_BYTES + extent.length + extent.nested.iter().map(bytes).sum::<f64>()
}

fn bytes(extent: &Extent) -> f64 {
    extent.present * item_bytes(extent) * extent.items.max(1.0)
}

/// The variance of a row's bytes. Lengths, absences and the number of items are taken to vary independently.
fn variance(average: &[Extent], largest: &[Extent]) -> f64 {
    let of_column = |(extent, largest): (&Extent, &Extent)| {
        let (items, each) = (extent.items.max(1.0), item_bytes(extent));
        let within = items * (extent.deviation.powi(2) + variance(&extent.nested, &largest.nested));
        let of_items = extent.items.min((largest.items - extent.items).powi(2)) * each * each;
        extent.present * (within + of_items + (1.0 - extent.present) * (items * each).powi(2))
    };
    average.iter().zip(largest).map(of_column).sum()
}

fn term(column: &Column) -> Option<Term> {
    match &column.source {
        Source::Term(term) => Some(term.clone()),
        Source::Element(path) => Some(path.clone().into()),
        _ => None,
    }
}

/// How many values of a key with these factors, and so many shards, get one or more of `things`, thrown at random.
fn occupied(factors: &[Portion], shards: f64, things: f64) -> f64 {
    // An assumed skew can come to everything, which would leave the other values no rows at all.
    const GREATEST_SHARE: f64 = 0.9;
    const MOST_CLASSES: usize = 16;
    // Keys that are equally likely: how many, and the share of each.
    let mut classes = vec![(shards, 1.0 / shards)];
    for Portion { avg, max } in factors {
        let (values, commonest) = (1.0 / avg, max.min(GREATEST_SHARE));
        let parts = if commonest > *avg && values >= 2.0 && classes.len() < MOST_CLASSES {
            vec![(1.0, commonest), (values - 1.0, (1.0 - commonest) / (values - 1.0))]
        } else {
            vec![(values, *avg)]
        };
        classes = classes.iter().flat_map(|a| parts.iter().map(|b| (a.0 * b.0, a.1 * b.1))).collect();
    }
    classes.iter().map(|(keys, share)| keys * -(-things * share).exp_m1()).sum::<f64>().min(things)
}

impl Statistics<'_> {
    pub(crate) fn measure(&self, engine: &dyn Engine, structure: &Structure, base: Option<&Structure>) -> Measured {
        let (model, shape) = (self.model, &structure.shape);
        let key: Vec<Term> = shape.columns[..shape.key_len()].iter().filter_map(term).collect();
        let partition: Vec<Term> = shape.partition_key().iter().filter_map(term).collect();
        let portions = |terms: &[Term]| self.portions(shape.entity, &shape.expands, &Vec::from_iter(terms));
        let even = |terms: &[Term]| self.even_portion(shape.entity, &Vec::from_iter(terms));
        let row_shards = f64::from(shape.shards().unwrap_or(1));
        let shards = if shape.partition_len > 0 { row_shards } else { 1.0 };

        let tuples = self.tuples(shape.entity, &shape.expands) * self.row_multiple(shape);

        let rows = match shape.grouped {
            true if !structure.counter => occupied(&portions(&key), shards, tuples),
            true => tuples * row_shards,
            false => tuples,
        };
        let identity = identity_paths(model, shape.entity, &shape.expands);
        let fixed = |path: &crate::model::Path| partition.contains(&path.clone().into());
        let lone =
            shape.descending.is_empty() && base.is_none() || structure.unique && shape.partition_len == shape.key_len();
        let (partitions, most) = if lone || identity.iter().all(fixed) {
            (rows, 1.0)
        } else {
            let timed = |term: &Term| term.truncate.is_some();
            let periods = 1.0 / even(&partition.iter().filter(|term| timed(term)).cloned().collect::<Vec<_>>());
            let factors = portions(&partition);
            let share: f64 = factors.iter().map(|factor| factor.max).product();
            let mut most = fullest(tuples * share / shards, shards * periods);
            if shape.grouped {
                let within: Vec<Term> =
                    key.iter().filter(|term| timed(term) || !partition.contains(term)).cloned().collect();
                most = most.min(1.0 / (periods * even(&within))).min(share / even(&key));
            }
            (occupied(&factors, shards, rows), most)
        };
        let average_rows = (rows / partitions.max(1.0)).max(1.0);

        let per_row = tuples / rows.max(1.0);
        let (mut average, largest) = (self.extents(shape, per_row, false), self.extents(shape, per_row, true));
        if engine.profile().capabilities.unpartitioned {
            for (at, extent) in average.iter_mut().enumerate().take(shape.key_len()) {
                let prefix: Vec<Term> = shape.columns[..=at].iter().filter_map(term).collect();
                extent.prefixes = (1.0 / even(&prefix)).min(rows).max(1.0);
                extent.repeats = rows / extent.prefixes;
            }
        }
        let read_share = self.asked_share(shape.entity, &shape.expands, &partition);
        Measured {
            rows,
            tuples,
            partitions,
            partition_rows: Spread { avg: average_rows, max: most.min(rows).max(average_rows) },
            write_share: read_share / shards,
            row_share: if shape.grouped {
                self.asked_share(shape.entity, &shape.expands, &key) / row_shards
            } else {
                1.0 / rows.max(1.0)
            },
            read_share,
            shards: row_shards,
            size: engine.size(model, structure, base, &average),
            deviation: variance(&average, &largest).sqrt(),
            largest_size: engine.size(model, structure, base, &largest),
            average,
            largest,
        }
    }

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

    /// `per_row` is the number of records that a row of totals stands for.
    fn extents(&self, shape: &Shape, per_row: f64, largest: bool) -> Vec<Extent> {
        let pick = |(avg, max): (f64, f64)| if largest { max } else { avg };
        let whole = Extent { length: NUMBER_DIGITS, present: 1.0, ..Extent::default() };
        let extent = |column: &Column| match &column.source {
            Source::Term(Term { path, .. })
            | Source::Element(path)
            | Source::Total(Total::Min(path) | Total::Max(path)) => Extent {
                length: pick(self.length(path.field)),
                deviation: if largest { 0.0 } else { self.deviation(path.field) },
                items: if column.ty.element().is_some() { pick(self.items(path.field)) } else { 0.0 },
                key_length: if matches!(column.ty, Type::Map(_)) { MAP_KEY_BYTES } else { 0.0 },
                present: if column.nullable && !largest { self.present_along(path) } else { 1.0 },
                ..Extent::default()
            },
            Source::Shard { count, .. } => Extent { length: f64::from(count.ilog10() + 1), ..whole.clone() },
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
