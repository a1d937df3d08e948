//! The mean units of rows and ranges, over all the sizes that they come in.
//!
//! An engine bills in steps, so a few large rows count for more than their bytes do in an average. The search prices
//! by a mean and a deviation alone; a design's figures come from here.
//!
//! Every record or parameter value is taken to be asked for equally often. So a change to an embedded child comes to a
//! large parent more often than to a small one, and a subset is written only for the records that it holds.

use super::Statistics;
use super::extent::variance;
use super::measure::{Measured, term};
use super::occupancy::{children_up_to, classes, is_stated, normalized, poisson};
use super::variation::expected_at;
use crate::model::{Hop, Term};
use crate::storage::engine::{Engine, Extent};
use crate::storage::structure::{Embed, Structure};

/// The sizes that are tried of what varies most, and of the rest.
const POINTS: (u8, u8) = (40, 5);
/// Once there are so many combinations of counts, further embeds are taken at their mean.
const MOST_COMBINATIONS: usize = 64;
/// The standard deviations by which the greater of two evenly spread sizes is above their mean.
const GREATER_OF_TWO: f64 = 0.577;

/// Which rows of a structure calls come to, and what they do there.
#[derive(Default)]
pub(crate) struct Visit<'a> {
    /// The share of them that come to the busiest record.
    pub(crate) hot_share: f64,
    /// The embed column through whose rows they come, and the rows that each adds to it.
    pub(crate) through: Option<(usize, f64)>,
    /// The columns that get new values, none of them absent. The greater of the old row and the new one counts.
    pub(crate) changed: Vec<usize>,
    /// What the row grows by, besides those values.
    pub(crate) gained: f64,
    /// For each index that may lack the row: the share of rows that it has, and what its entry adds to a row.
    pub(crate) entries: Vec<(f64, f64)>,
    /// For a new record: its relatives along a hop, where that is known.
    pub(crate) given: Option<&'a dyn Fn(Hop) -> Option<f64>>,
}

/// Rows of about one size.
#[derive(Clone, Copy)]
struct Size {
    chance: f64,
    bytes: f64,
    variance: f64,
}

/// One structure, whose average row has `bytes`.
pub(crate) struct Bills<'a> {
    pub(crate) statistics: &'a Statistics<'a>,
    pub(crate) engine: &'a dyn Engine,
    pub(crate) structure: &'a Structure,
    pub(crate) measured: &'a Measured,
    pub(crate) bytes: f64,
}

/// The mean of `units` over a size, of whose variance one part makes `greatest`.
fn mean(bytes: f64, variance: f64, greatest: f64, units: &dyn Fn(f64) -> f64) -> f64 {
    let (main, rest) = (greatest.min(variance).sqrt(), (variance - greatest).max(0.0).sqrt());
    expected_at(POINTS.1, bytes, rest, |bytes| expected_at(POINTS.0, bytes, main, units))
}

/// The sizes of rows that have `mean` bytes on average, and each part by its chance; and that of a row with all.
/// A row that has a rare part has the commoner ones too.
fn by_presence(mean: f64, mut parts: Vec<Size>) -> (Vec<Size>, Size) {
    parts.sort_by(|a, b| b.chance.total_cmp(&a.chance));
    let bytes = mean - parts.iter().map(|part| part.chance * part.bytes).sum::<f64>();
    let (mut sizes, mut size) = (Vec::new(), Size { chance: 1.0, bytes, variance: 0.0 });
    for part in parts.into_iter().filter(|part| part.chance > 0.0) {
        sizes.push(Size { chance: size.chance - part.chance, ..size });
        size = Size { chance: part.chance, bytes: size.bytes + part.bytes, variance: size.variance + part.variance };
    }
    sizes.push(size);
    sizes.retain(|size| size.chance > 0.0);
    (sizes, Size { chance: 1.0, ..size })
}

/// The rows that a range finds, with their chances, if it keeps that share of a key's and they come `each` at a time.
fn descendants((mean, most): (f64, f64), each: f64, kept: f64) -> Vec<(f64, f64)> {
    let each = each.min(mean).max(1.0);
    let of_parents = |(parents, chance): (f64, f64)| {
        let sure = if kept < 1.0 { 0.0 } else { parents };
        let more = poisson(parents * each * kept - sure).into_iter();
        more.map(move |(more, of_more)| (sure + more, chance * of_more))
    };
    children_up_to(mean / each, most / each).into_iter().flat_map(of_parents).collect()
}

impl Bills<'_> {
    /// The mean of `units`, given a row's bytes.
    pub(crate) fn of_row(&self, visit: &Visit<'_>, units: &dyn Fn(f64) -> f64) -> f64 {
        let (shape, measured) = (&self.structure.shape, self.measured);
        let plain = || (0..shape.columns.len()).filter(|at| shape.columns[*at].embed().is_none());
        let changed = || plain().filter(|at| visit.changed.contains(at));
        let mut filled = measured.average.clone();
        changed().for_each(|at| filled[at].present = 1.0);
        let of_column = |at: usize| self.value_variance(at);
        let greater = GREATER_OF_TWO * changed().map(of_column).sum::<f64>().sqrt();
        let bytes = self.bytes + visit.gained + greater + self.unbound(&filled) - self.unbound(&measured.average);
        let part = |at: usize| {
            let chance = filled[at].present;
            let bytes = if chance < 1.0 { self.growth(at, (0.0, 1.0), |extent| &mut extent.present) } else { 0.0 };
            Size { chance, bytes, variance: of_column(at) }
        };
        let entries =
            visit.entries.iter().map(|(chance, bytes)| Size { chance: *chance, bytes: *bytes, variance: 0.0 });
        let (mut usual, mut busiest) = by_presence(bytes, plain().map(part).chain(entries).collect());
        let mut greatest = plain().map(of_column).fold(0.0, f64::max);

        let embeds = shape.columns.iter().enumerate().filter_map(|(at, column)| Some((at, column.embed()?)));
        for (at, embed) in embeds {
            let (extent, each) = (&measured.average[at], self.growth(at, (0.0, 1.0), |extent| &mut extent.items));
            let within = variance(&extent.nested, &measured.largest[at].nested);
            let with = |size: &Size, (rows, chance): (f64, f64)| Size {
                chance: size.chance * chance,
                bytes: size.bytes + (rows - extent.items) * each,
                variance: size.variance + rows * within,
            };
            let (most, mut counts) = self.embedded_counts(at, embed, visit);
            if usual.len() > MOST_COMBINATIONS {
                counts = vec![(counts.iter().map(|(rows, chance)| rows * chance).sum(), 1.0)];
            }
            usual = usual.iter().flat_map(|size| counts.iter().map(|count| with(size, *count))).collect();
            (busiest, greatest) = (with(&busiest, (most, 1.0)), greatest.max(within));
        }
        let of = |size: &Size| size.chance * mean(size.bytes, size.variance, greatest.max(size.variance / 2.0), units);
        let records = self.statistics.records(shape.entity).max(1.0);
        let hot_share = if visit.given.is_some() { 0.0 } else { visit.hot_share.max(1.0 / records).min(1.0) };
        let usual: f64 = usual.iter().map(of).sum();
        usual + hot_share * (of(&busiest) - usual)
    }

    fn unbound(&self, extents: &[Extent]) -> f64 {
        self.engine.size(self.statistics.model, self.structure, None, extents).record
    }

    /// The bytes that a row gains as one figure of a column's extent goes from one value to another.
    fn growth(&self, column: usize, (from, to): (f64, f64), figure: fn(&mut Extent) -> &mut f64) -> f64 {
        let mut extents = self.measured.average.clone();
        let [before, after] = [from, to].map(|value| {
            *figure(&mut extents[column]) = value;
            self.unbound(&extents)
        });
        after - before
    }

    /// The variance of a column's bytes in the rows that have it. A key may repeat it.
    fn value_variance(&self, column: usize) -> f64 {
        let extent = Extent { present: 1.0, ..self.measured.average[column].clone() };
        if column < self.structure.shape.key_len() && extent.deviation > 0.0 {
            let lengths = (extent.length, extent.length + extent.deviation);
            return self.growth(column, lengths, |extent| &mut extent.length).powi(2);
        }
        variance(&[extent], &self.measured.largest[column..=column])
    }

    /// An embed's rows in the busiest record, and in the others with their chances.
    fn embedded_counts(&self, column: usize, embed: &Embed, visit: &Visit<'_>) -> (f64, Vec<(f64, f64)>) {
        let (statistics, average) = (self.statistics, self.measured.average[column].items);
        let cap = embed.limit.map_or(f64::INFINITY, |limit| limit as f64);
        if let Some(given) = visit.given.and_then(|given| given(embed.hop)) {
            return (given.min(cap), vec![(given.min(cap), 1.0)]);
        }
        if embed.shape.grouped {
            return (average, vec![(average, 1.0)]);
        }
        let (parents, kept) = (statistics.records(self.structure.shape.entity), statistics.row_multiple(&embed.shape));
        let (mean, most) = (statistics.fan(embed.hop) * kept, statistics.largest(embed.hop) * kept);
        let rest = if parents < 2.0 { mean } else { ((mean * parents - most) / (parents - 1.0)).max(0.0) };
        let (mut counts, mut added) = (children_up_to(rest, most), 0.0);
        if let Some((_, more)) = visit.through.filter(|(at, _)| *at == column) {
            added = more;
            if rest > 0.0 {
                counts = normalized(counts.into_iter().map(|(rows, chance)| (rows, rows * chance)).collect());
            }
        }
        let held = |rows: f64| (rows + added).min(cap);
        (held(most), counts.into_iter().map(|(rows, chance)| (held(rows), chance)).collect())
    }

    /// The mean of `units`, given rows and bytes, for a range under the first `fixed` key columns that has `offered`
    /// rows on average and takes up to `limit`. The fullest key gets an even share of the calls, or `hot_share`.
    pub(crate) fn of_range(
        &self,
        fixed: usize,
        (offered, limit): (f64, f64),
        hot_share: f64,
        units: &dyn Fn(f64, f64) -> f64,
    ) -> f64 {
        let measured = self.measured;
        // The rows of a range share the start of their key, and so its length.
        let shared: f64 = (0..fixed).map(|at| self.value_variance(at)).sum();
        let own = variance(&measured.average[fixed..], &measured.largest[fixed..]);
        let of = |(rows, chance): (f64, f64)| {
            let rows = rows.min(limit);
            let variance = rows * (own + rows.max(1.0) * shared);
            let greatest = if rows <= 1.0 { variance } else { variance / 2.0 };
            chance * mean(rows * self.bytes, variance, greatest, &|bytes| units(rows, bytes))
        };
        self.range_rows(fixed, offered, hot_share).into_iter().map(of).sum()
    }

    /// How many rows come together under `terms`. Those of a grandparent come a parent's worth at a time.
    fn rows_per_parent(&self, terms: &[Term]) -> f64 {
        let hops = if let [term] = terms { &term.path.hops[..] } else { &[] };
        let is_remote = hops.len() > 1 && hops.iter().all(|hop| !self.statistics.model.is_many(*hop));
        let per_record = self.measured.rows / self.statistics.records(self.structure.shape.entity).max(1.0);
        if is_remote { self.statistics.fan(hops[0].reversed()) * per_record } else { 1.0 }
    }

    /// The rows of such a range, with their chances. A key that has no rows at all is not asked for.
    fn range_rows(&self, fixed: usize, offered: f64, hot_share: f64) -> Vec<(f64, f64)> {
        let (shape, measured) = (&self.structure.shape, self.measured);
        let terms: Vec<Term> = shape.columns[..fixed].iter().filter_map(term).collect();
        let mut factors = self.statistics.asked_portions(shape.entity, &shape.expands, &terms);
        if let ([factor], true) = (&mut factors[..], shape.grouped && fixed == shape.partition_len) {
            factor.max = factor.avg * measured.partition_rows.max / measured.partition_rows.avg;
        }
        let (classes, is_stated) = (classes(&factors, 1.0), is_stated(&factors, 1.0));
        let keys: f64 = classes.iter().map(|class| class.keys).sum();
        let kept = offered * keys / measured.rows.max(f64::MIN_POSITIVE);
        // A stated count can be above an even share of the rows. It is then of the keys that calls ask for.
        if kept > 1.1 {
            return vec![(offered.max(1.0), 1.0)];
        }
        // Where the range keeps nearly all of a key's rows, their number varies only as the key's own does.
        let is_whole = (0.9..=1.1).contains(&kept);
        let (per_parent, most) = (self.rows_per_parent(&terms), offered * keys * classes[0].share);
        let mut counts = Vec::new();
        for (at, class) in classes.iter().enumerate() {
            let rows = offered * keys * class.share;
            let taken = if is_stated { 1.0 } else { -(-measured.rows * class.share).exp_m1() };
            let (found, calls) = match at {
                0 if is_stated && class.keys <= 1.0 => {
                    let calls = (hot_share * (keys - 1.0) / (1.0 - hot_share).max(f64::EPSILON)).max(1.0);
                    (if is_whole || factors.is_empty() { vec![(rows, 1.0)] } else { poisson(rows) }, calls)
                }
                _ if is_stated && is_whole => (descendants((rows, most), per_parent, 1.0), class.keys),
                _ if is_stated && per_parent > 1.0 && kept > 0.0 && kept < 1.0 => {
                    (descendants((rows / kept, most / kept), per_parent, kept), class.keys)
                }
                _ if is_whole => (poisson(rows).into_iter().filter(|(rows, _)| *rows > 0.0).collect(), class.keys),
                _ => (poisson(rows / taken.max(f64::MIN_POSITIVE)), class.keys * taken),
            };
            counts.extend(found.into_iter().map(|(rows, chance)| (rows, chance * calls)));
        }
        if counts.iter().any(|(_, chance)| *chance > 0.0) { normalized(counts) } else { vec![(offered.max(1.0), 1.0)] }
    }
}
