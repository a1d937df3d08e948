//! The rows, bytes and partitions of one structure.

use super::Statistics;
use super::extent::{bytes, item_bytes, variance};
use super::occupancy::{filled, fullest, occupied};
use super::selectivity::Portion;
use super::variation::expected;
use crate::design::Spread;
use crate::model::Term;
use crate::storage::engine::{Engine, Extent, RowSize};
use crate::storage::structure::{Column, Form, Shape, Source, Structure, identity_paths};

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
    /// The share of changes that move a record into that row, if it is a group. Chance has no part in it.
    pub(crate) arrival_share: f64,
    /// The share of reads that ask for the busiest partition. Each of them asks every shard.
    pub(crate) read_share: f64,
    /// The part of that share which is owed to chance, so that the busiest record's partition lacks it.
    pub(crate) luck: f64,
    /// How many times the rows of an average value of the partition key the commonest has.
    pub(crate) partition_skew: f64,
    /// The bytes by which its embeds make the busiest record's row greater than the average.
    pub(crate) busiest_surplus: f64,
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
    /// share of the calls, or `hot_share` if that is more.
    pub(crate) fn range_units(
        &self,
        (offered, limit): (f64, f64),
        each: f64,
        hot_share: f64,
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
        usual + (of(largest.min(limit), false) - usual) * hot_share.max(1.0 / count)
    }

    /// Each column's rough share of a row's bytes.
    pub(crate) fn column_shares(&self) -> Vec<f64> {
        let all: f64 = self.average.iter().map(bytes).sum();
        self.average.iter().map(|extent| bytes(extent) / all.max(1.0)).collect()
    }

    /// The bytes of a row at the end of a chain of embed columns, as a share of those of a row in the first.
    pub(crate) fn nested_share(&self, chain: &[usize]) -> f64 {
        let Some(outer) = chain.first().and_then(|at| self.average.get(*at)) else { return 0.0 };
        let inner = chain[1..].iter().try_fold(outer, |extent, at| extent.nested.get(*at));
        inner.map_or(0.0, item_bytes) / item_bytes(outer)
    }

    pub(crate) fn partition_bytes(&self) -> Spread {
        let bytes = |rows: f64| rows * self.size.stored + self.size.per_partition;
        Spread { avg: bytes(self.partition_rows.avg), max: bytes(self.partition_rows.max) }
    }
}

pub(super) fn term(column: &Column) -> Option<Term> {
    match &column.source {
        Source::Term(term) => Some(term.clone()),
        Source::Element(path) => Some(path.clone().into()),
        _ => None,
    }
}

impl Statistics<'_> {
    pub(crate) fn measure(&self, engine: &dyn Engine, structure: &Structure, base: Option<&Structure>) -> Measured {
        let counted = self.counting(structure.shape.outlasts());
        if !std::ptr::eq(self, counted) {
            return counted.measure(engine, structure, base);
        }
        let (model, shape) = (self.model, &structure.shape);
        let key: Vec<Term> = shape.columns[..shape.key_len()].iter().filter_map(term).collect();
        let partition: Vec<Term> = shape.partition_key().iter().filter_map(term).collect();
        let portions = |terms: &[Term]| self.portions(shape.entity, &shape.expands, &Vec::from_iter(terms));
        let even = |terms: &[Term]| self.even_portion(shape.entity, &Vec::from_iter(terms));
        let row_shards = f64::from(shape.shards().unwrap_or(1));
        let shards = if shape.partition_len > 0 { row_shards } else { 1.0 };

        let tuples = self.tuples(shape.entity, &shape.expands) * self.row_multiple(shape);

        let (bands, ranked) = (self.bands(shape), &key[..key.len().saturating_sub(1)]);
        let rows = match shape.grouped {
            true if !structure.counter => {
                filled(&portions(&key), shards, tuples).min(filled(&portions(ranked), shards, tuples).max(1.0) * bands)
            }
            true => tuples * row_shards,
            false => tuples,
        };
        let identity = identity_paths(model, shape.entity, &shape.expands);
        let fixed = |path: &crate::model::Path| partition.contains(&path.clone().into());
        let lone =
            shape.descending.is_empty() && base.is_none() || structure.unique && shape.partition_len == shape.key_len();
        let has_one_row = lone || identity.iter().all(fixed);
        let (partitions, most, skew) = if has_one_row {
            (rows, 1.0, 1.0)
        } else {
            let timed = |term: &Term| term.truncate.is_some();
            let periods = 1.0 / even(&partition.iter().filter(|term| timed(term)).cloned().collect::<Vec<_>>());
            let factors = portions(&partition);
            let share: f64 = factors.iter().map(|factor| factor.max).product();
            let mut most = fullest(&factors, shards, tuples);
            if shape.grouped {
                let within: Vec<Term> =
                    key.iter().filter(|term| timed(term) || !partition.contains(term)).cloned().collect();
                most = most
                    .min(1.0 / (periods * even(&within)))
                    .min(share / even(&key))
                    .min(bands * even(&partition) / even(ranked));
            }
            // A filter keeps rows at random.
            let partitions = if shape.filter.is_empty() { filled } else { occupied };
            (partitions(&factors, shards, rows), most, factors.iter().map(|factor| factor.max / factor.avg).product())
        };
        let average_rows = (rows / partitions.max(1.0)).max(1.0);

        let per_row = tuples / rows.max(1.0);
        let (mut average, largest) = (self.extents(shape, per_row, false), self.extents(shape, per_row, true));
        if engine.profile().capabilities.unpartitioned {
            // Groups all differ, so it is their records that fall on the keys at random.
            let per_group = if shape.grouped { per_row.max(1.0) } else { 1.0 };
            let values = |terms: &[Term], rows: f64| {
                filled(&portions(terms), 1.0, (rows * per_group).min(self.most_values(shape, terms))).min(rows)
            };
            // The key so far, that without its optional parts, and the share of rows that have those.
            let (mut prefix, mut certain, mut present) = (Vec::new(), Vec::new(), 1.0_f64);
            for (column, extent) in shape.columns.iter().zip(&mut average).take(shape.key_len()) {
                prefix.extend(term(column));
                certain.extend(term(column).filter(|_| extent.present >= 1.0));
                present = present.min(extent.present);
                let lacking = if present < 1.0 { values(&certain, rows * (1.0 - present)) } else { 0.0 };
                extent.prefixes = (values(&prefix, rows * present) + lacking).max(1.0);
                extent.repeats = rows / extent.prefixes;
            }
        }
        if let (Form::Packed(unit), Some((time, source))) = (shape.form, key.split_last()) {
            let period = [source, &[Term { truncate: Some(unit), ..time.clone() }]].concat();
            average[source.len()].packed = (rows / filled(&portions(&period), 1.0, rows).max(1.0)).max(1.0);
        }
        if !shape.descending.is_empty() {
            average[shape.partition_len].run = average_rows;
        }
        let commonest = |factors: &[Portion]| factors.iter().map(|factor| factor.max).product::<f64>();
        let share = |factors: &[Portion], shards: f64| match tuples >= 1.0 && (shape.grouped || !has_one_row) {
            true => fullest(factors, shards, tuples) / tuples,
            false => commonest(factors) / shards,
        };
        let asked = self.asked_portions(shape.entity, &shape.expands, &partition);
        let read_share = share(&asked, 1.0);
        let (row_share, arrival_share) = if shape.grouped {
            let asked = self.asked_portions(shape.entity, &shape.expands, &key);
            let band = self.asked_share(shape.entity, &shape.expands, ranked) / bands;
            (share(&asked, 1.0).max(band) / row_shards, commonest(&asked).max(band) / row_shards)
        } else {
            (1.0 / rows.max(1.0), 0.0)
        };
        let partition_rows = Spread { avg: average_rows, max: most.min(rows).max(average_rows) };
        let size = engine.size(model, structure, base, &average);
        let busiest =
            self.busiest_extents(shape, &average).map(|extents| engine.size(model, structure, base, &extents));
        Measured {
            rows,
            tuples,
            partitions,
            partition_rows,
            // More records make fuller groups, and only at first more of them.
            partition_skew: if shape.grouped { partition_rows.max / partition_rows.avg } else { skew },
            busiest_surplus: busiest.map_or(0.0, |busiest| (busiest.record - size.record).max(0.0)),
            // A group's shard is chosen anew for each change, and a record's once.
            write_share: if shape.grouped || shards <= 1.0 { read_share / shards } else { share(&asked, shards) },
            row_share,
            arrival_share,
            read_share,
            luck: 1.0 - ((commonest(&asked) + 1.0 / tuples.max(1.0)) / read_share).min(1.0),
            shards: row_shards,
            size,
            deviation: variance(&average, &largest).sqrt(),
            largest_size: engine.size(model, structure, base, &largest),
            average,
            largest,
        }
    }

    /// The bands that the last key column can have; with no end if its rows are not by bands.
    fn bands(&self, shape: &Shape) -> f64 {
        let (Form::Banded(width), Some(by)) = (shape.form, shape.sort_key().last().and_then(term)) else {
            return f64::INFINITY;
        };
        (self.model[by.path.field].range_width().unwrap_or_else(|| self.distinct(&by)) / width as f64).ceil().max(1.0)
    }

    /// How many times the rows of an average range under the first `fixed` key columns the busiest partition's has.
    pub(crate) fn range_skew(&self, shape: &Shape, measured: &Measured, fixed: usize) -> f64 {
        if fixed <= shape.partition_len {
            return measured.partition_skew;
        }
        // A large shop has more orders, but an order of it has no more lines.
        let terms: Vec<Term> = shape.columns[..fixed].iter().filter_map(term).collect();
        let portion = self.portion(shape.entity, &shape.expands, &Vec::from_iter(&terms));
        measured.partition_skew.min(portion.max / portion.avg)
    }

    /// Terms that all follow from one relative have no more combinations than there are such relatives.
    fn most_values(&self, shape: &Shape, terms: &[Term]) -> f64 {
        let Some(first) = terms.first().map(|term| &term.path.hops) else { return f64::INFINITY };
        let follows = |length: &usize| {
            let onward = |term: &Term| term.path.hops.strip_prefix(&first[..*length]).map(<[_]>::to_vec);
            terms.iter().all(|term| onward(term).is_some_and(|hops| !hops.iter().any(|hop| self.model.is_many(*hop))))
        };
        let shared = (1..=first.len()).rev().find(follows);
        shared.map_or(f64::INFINITY, |length| self.records(self.model.end(shape.entity, &first[..length])))
    }
}
