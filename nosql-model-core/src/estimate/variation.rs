//! Averages of what comes in steps, such as units and allocations, over sizes that vary.

use super::occupancy::children;

/// The sizes at which a function is tried.
const POINTS: u8 = 16;

/// The mean of a rising function, over sizes that are spread evenly about `mean` with that standard deviation.
///
/// ```
/// use nosql_model_core::backend::expected;
///
/// let kilobytes = |bytes: f64| (bytes / 1024.0).ceil();
/// assert_eq!([expected(1024.0, 0.0, kilobytes), expected(1024.0, 100.0, kilobytes)], [1.0, 1.5]);
/// ```
pub fn expected(mean: f64, deviation: f64, of: impl Fn(f64) -> f64) -> f64 {
    expected_at(POINTS, mean, deviation, of)
}

/// That mean, from so many sizes.
pub(super) fn expected_at(points: u8, mean: f64, deviation: f64, of: impl Fn(f64) -> f64) -> f64 {
    let reach = (3f64.sqrt() * deviation).min(mean);
    let least = of(mean - reach);
    if least == of(mean + reach) {
        return least;
    }
    let size = |point: u8| mean + reach * (f64::from(2 * point + 1) / f64::from(points) - 1.0);
    (0..points).map(|point| of(size(point))).sum::<f64>() / f64::from(points)
}

/// The mean size of `groups` groups once each is cut to `cap`.
pub(super) fn capped_mean((mean, largest): (f64, f64), groups: f64, cap: f64) -> f64 {
    if largest <= cap { mean.min(cap) } else { group_mean((mean, largest), groups, |size| size.min(cap)) }
}

/// The mean of a function of a group's size. All but the largest are filled at random.
pub(super) fn group_mean((mean, largest): (f64, f64), groups: f64, of: impl Fn(f64) -> f64) -> f64 {
    if groups < 2.0 {
        return of(mean);
    }
    let rest = ((mean * groups - largest) / (groups - 1.0)).max(0.0);
    let usual: f64 = children(rest).iter().map(|(size, chance)| of(*size) * chance).sum();
    (usual * (groups - 1.0) + of(largest)) / groups
}

/// Records that are picked at random, one of them more often than the others.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HotRecord {
    pub(crate) records: f64,
    /// The share of picks that find that one.
    pub(crate) share: f64,
}

impl HotRecord {
    /// The different records that so many picks find.
    pub(crate) fn distinct(self, picks: f64) -> f64 {
        let others = self.records - 1.0;
        if picks <= 1.0 || others < 1.0 {
            return picks.min(1.0);
        }
        Self::found(self.share, picks) + others * Self::found((1.0 - self.share) / others, picks)
    }

    /// The chance that so many picks find a record which each finds with the chance `share`.
    pub(crate) fn found(share: f64, picks: f64) -> f64 {
        if picks <= 1.0 { picks * share.min(1.0) } else { -(picks * (-share.min(1.0)).ln_1p()).exp_m1() }
    }
}

/// The mean digits of the whole part of numbers that are spread evenly from `low` to `high`.
pub(super) fn mean_digits(low: f64, high: f64) -> f64 {
    let below = |limit: f64| (limit.min(high + 1.0) - (-limit).max(low)).max(0.0) / (high + 1.0 - low);
    let limits = (1..=f64::MAX_10_EXP).map(|power| 10f64.powi(power)).take_while(|limit| *limit <= high.max(-low));
    1.0 + limits.map(|limit| 1.0 - below(limit)).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_those_of_the_numbers_counted_one_by_one() {
        for (low, high) in [(0, 100), (1, 5), (7, 12_345), (1000, 1000)] {
            let counted = (low..=high).map(|number: i32| number.to_string().len()).sum::<usize>() as f64;
            assert!((mean_digits(low.into(), high.into()) - counted / f64::from(high - low + 1)).abs() < 1e-9);
        }
    }

    #[test]
    fn six_throws_of_a_die_show_about_four_faces() {
        let faces = HotRecord { records: 6.0, share: 1.0 / 6.0 }.distinct(6.0);
        assert!((faces - 6.0 * (1.0 - 15_625.0 / 46_656.0)).abs() < 1e-9);
    }

    #[test]
    fn one_huge_group_does_not_fill_the_others() {
        // One group of 901, and 99 that have one each on average.
        assert!((capped_mean((10.0, 901.0), 100.0, 10.0) - 1.09).abs() < 1e-9);
    }
}
