//! How rows fall on the values of a key: how many values have any, and how many the fullest has.

use super::selectivity::Portion;

/// An assumed skew can come to everything, which would leave the other values no rows at all.
const GREATEST_SHARE: f64 = 0.9;
const MOST_CLASSES: usize = 16;
/// From this mean on, a count of random events is taken to be normal.
const MANY: f64 = 50.0;
/// A count whose chance is below this is left out of a sum.
const NEGLIGIBLE: f64 = 1e-4;

/// Values of a key that are equally likely.
#[derive(Clone, Copy, Debug)]
pub(super) struct Class {
    pub(super) keys: f64,
    /// That of each.
    pub(super) share: f64,
    /// The least share that one of its parts is stated to have.
    rarest: f64,
}

/// The classes of a key with these factors and so many shards, the commonest first.
pub(super) fn classes(factors: &[Portion], shards: f64) -> Vec<Class> {
    let mut classes = vec![Class { keys: shards, share: 1.0 / shards, rarest: f64::INFINITY }];
    for Portion { avg, max, is_stated } in factors {
        let (values, commonest) = (1.0 / avg, max.min(GREATEST_SHARE));
        let parts = if commonest > *avg && values >= 2.0 && classes.len() < MOST_CLASSES {
            vec![(1.0, commonest), (values - 1.0, (1.0 - commonest) / (values - 1.0))]
        } else {
            vec![(values, *avg)]
        };
        let part = |class: Class, (keys, share): &(f64, f64)| Class {
            keys: class.keys * keys,
            share: class.share * share,
            rarest: if *is_stated { class.rarest.min(*share) } else { class.rarest },
        };
        classes = classes.iter().flat_map(|class| parts.iter().map(|one| part(*class, one))).collect();
    }
    classes
}

/// How many values get one or more of `things`, thrown at random.
pub(super) fn occupied(factors: &[Portion], shards: f64, things: f64) -> f64 {
    let taken = |class: &Class| class.keys * -(-things * class.share).exp_m1();
    classes(factors, shards).iter().map(taken).sum::<f64>().min(things)
}

/// Likewise, where each value of a stated factor has one before any has two.
pub(super) fn filled(factors: &[Portion], shards: f64, things: f64) -> f64 {
    if !is_stated(factors, shards) {
        return occupied(factors, shards, things);
    }
    classes(factors, shards).iter().map(|class| class.keys * (things * class.share).min(1.0)).sum()
}

/// Whether the model says how many the fullest value has. Otherwise chance adds to it.
pub(super) fn is_stated(factors: &[Portion], shards: f64) -> bool {
    shards <= 1.0 && factors.len() <= 1 && factors.iter().all(|factor| factor.is_stated)
}

/// How many of `things` the fullest value is expected to get.
pub(super) fn fullest(factors: &[Portion], shards: f64, things: f64) -> f64 {
    let mean = things * factors.iter().map(|factor| factor.max).product::<f64>() / shards;
    if is_stated(factors, shards) || mean <= 0.0 {
        return mean;
    }
    let classes = classes(factors, shards);
    let greatest = if mean < MANY {
        greatest_count(&classes, things)
    } else {
        let of = |class: &Class| things * class.share + deviations(class.keys) * (things * class.share).sqrt();
        classes.iter().map(of).fold(mean, f64::max)
    };
    // Where all the values of a factor have about as many, only the way that each of them splits is left to chance.
    let stated = factors.iter().filter(|factor| factor.is_stated);
    let (finest, most) = stated.fold((1.0_f64, 1.0_f64), |(avg, max), one| (avg.min(one.avg), max.min(one.max)));
    let slack = (things * (most - finest).powi(2) / (4.0 * finest)).min(1.0);
    let parts = finest * classes.iter().map(|class| class.keys).sum::<f64>();
    let dispersion = (1.0 - (1.0 - slack) / parts.max(1.0)).sqrt();
    (mean + (greatest - mean).max(0.0) * dispersion).min(things * most).max(things.min(1.0))
}

/// How many standard deviations above their mean the greatest of so many normal values is expected to be.
fn deviations(values: f64) -> f64 {
    // Blom's position of the greatest, and Tukey's approximation of its quantile.
    let tail = 0.625 / (values.max(1.0) + 0.25);
    4.91 * ((1.0 - tail).powf(0.14) - tail.powf(0.14))
}

/// The expected greatest of Poisson counts: the sum, over every number, of the chance that some count passes it.
fn greatest_count(classes: &[Class], things: f64) -> f64 {
    // For each class, the chance of the number in hand, and of any up to it.
    let mut chances: Vec<(f64, f64)> = classes.iter().map(|class| ((-things * class.share).exp(), 0.0)).collect();
    let mut sum = 0.0;
    for number in (0..4 * MANY as u32).map(f64::from) {
        let mut log_of_none = 0.0;
        for (class, (chance, up_to)) in classes.iter().zip(&mut chances) {
            let mean = things * class.share;
            (*up_to, *chance) = (*up_to + *chance, *chance * mean / (number + 1.0));
            // Far out, the difference from 1 is lost to rounding, and the tail is nearly geometric.
            let beyond = if number + 2.0 > 2.0 * mean { *chance / (1.0 - mean / (number + 2.0)) } else { 1.0 - *up_to };
            // A value that is stated to have one row can't have two, and one with few has fewer pairs than at random.
            let pairs =
                if number > 0.0 { (1.0 - (things * class.rarest).powi(-2)).max(f64::MIN_POSITIVE) } else { 1.0 };
            log_of_none += class.keys * pairs * (-beyond.clamp(0.0, 1.0)).ln_1p();
        }
        let passed = -log_of_none.exp_m1();
        sum += passed;
        if passed < NEGLIGIBLE {
            break;
        }
    }
    sum
}

/// The counts of random events that have this mean, each with its chance.
pub(super) fn poisson(mean: f64) -> Vec<(f64, f64)> {
    if mean >= MANY {
        const POINTS: u8 = 24;
        // Out to three standard deviations.
        let points = (0..POINTS).map(|at| 3.0 * (f64::from(2 * at + 1) / f64::from(POINTS) - 1.0));
        return normalized(points.map(|off| (mean + off * mean.sqrt(), (-off * off / 2.0).exp())).collect());
    }
    let counts = (0..4 * MANY as u32)
        .map(f64::from)
        .scan((-mean).exp(), |chance, count| Some((count, std::mem::replace(chance, *chance * mean / (count + 1.0)))));
    let likely = counts.skip_while(|(_, chance)| *chance < NEGLIGIBLE).take_while(|(_, chance)| *chance >= NEGLIGIBLE);
    normalized(likely.collect())
}

/// How many children ordinary parents have, each count with its chance. Each has one before any has two.
pub(super) fn children(mean: f64) -> Vec<(f64, f64)> {
    if mean < 1.0 {
        return vec![(0.0, 1.0 - mean), (1.0, mean)];
    }
    poisson(mean - 1.0).into_iter().map(|(more, chance)| (1.0 + more, chance)).collect()
}

/// Likewise, where none has more than `most`. A child whose parent is full goes to another.
pub(super) fn children_up_to(mean: f64, most: f64) -> Vec<(f64, f64)> {
    const HALVINGS: usize = 20;
    let counts = children(mean);
    if mean <= 1.0 || counts.iter().all(|(count, _)| *count <= most) {
        return counts;
    }
    if most <= mean {
        return vec![(mean, 1.0)];
    }
    let kept = |offered: f64| children(offered).into_iter().map(|(count, chance)| (count.min(most), chance));
    // Five standard deviations above `most`, every parent is full.
    let (mut low, mut high) = (mean, most + 5.0 * (most.sqrt() + 1.0));
    for _ in 0..HALVINGS {
        let offered = f64::midpoint(low, high);
        let is_short = kept(offered).map(|(count, chance)| count * chance).sum::<f64>() < mean;
        (low, high) = if is_short { (offered, high) } else { (low, offered) };
    }
    kept(high).collect()
}

/// With chances that add up to 1.
pub(super) fn normalized(mut counts: Vec<(f64, f64)>) -> Vec<(f64, f64)> {
    let all = counts.iter().map(|(_, chance)| chance).sum::<f64>().max(f64::MIN_POSITIVE);
    counts.iter_mut().for_each(|(_, chance)| *chance /= all);
    counts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Rng;

    fn periods(count: f64) -> Portion {
        Portion { avg: 1.0 / count, max: 1.0 / count, is_stated: false }
    }

    #[test]
    fn the_fullest_part_is_that_of_real_throws() {
        let mut rng = Rng::new(1);
        for (parts, things) in [(3, 30), (10, 5000), (120, 50), (250, 900), (100_000, 100)] {
            let mut throw = || {
                let mut held = vec![0u32; parts];
                (0..things).for_each(|_| held[rng.below(parts)] += 1);
                f64::from(held.into_iter().max().unwrap())
            };
            let thrown = (0..60).map(|_| throw()).sum::<f64>() / 60.0;
            let estimated = fullest(&[periods(parts as f64)], 1.0, f64::from(things));
            assert!((estimated / thrown - 1.0).abs() < 0.07, "{estimated} against {thrown} for {parts} parts");
        }
    }

    #[test]
    fn a_stated_largest_is_left_as_it_is() {
        assert_eq!(fullest(&[Portion { avg: 0.01, max: 0.02, is_stated: true }], 1.0, 1000.0), 20.0);
    }

    #[test]
    fn under_a_near_cap_most_parents_are_full_and_a_few_fall_far_short() {
        let (mut rng, mut held, mut left) = (Rng::new(1), vec![1u32; 5000], 19 * 5000);
        while left > 0 {
            let count = &mut held[rng.below(5000)];
            (*count, left) = if *count < 21 { (*count + 1, left - 1) } else { (*count, left) };
        }
        for up_to in [17, 20, 21] {
            let thrown = held.iter().filter(|count| **count <= up_to).count() as f64 / 5000.0;
            let counts = children_up_to(20.0, 21.0).into_iter().filter(|(count, _)| *count <= f64::from(up_to));
            let estimated: f64 = counts.map(|(_, chance)| chance).sum();
            assert!((estimated - thrown).abs() < 0.02, "{estimated} against {thrown} with up to {up_to}");
        }
    }

    #[test]
    fn counts_keep_their_mean() {
        for mean in [0.0, 0.3, 1.0, 4.5, 49.0, 3000.0] {
            for counts in [poisson(mean), children(mean), children_up_to(mean, mean + 1.0)] {
                let found: f64 = counts.iter().map(|(count, chance)| count * chance).sum();
                assert!((found - mean).abs() <= 0.002 * mean, "{found} against {mean}");
            }
        }
    }
}
