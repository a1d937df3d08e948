//! How figures and lists are spelled.

use crate::backend::BILLED_GIGABYTE;
use crate::design::{Forecast, Rental};
use crate::model::{ByteSize, Count, Dollars, Duration, Rate, Share};

/// `1 error`, `2 errors`.
pub(crate) fn counted(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(crate) fn count(amount: f64) -> String {
    if amount > 0.0 && amount < 0.01 { "under 0.01".to_owned() } else { Count::new(amount).to_string() }
}

pub(crate) fn bytes(amount: f64) -> String {
    ByteSize::from_bytes(amount.round()).to_string()
}

/// A slow rate is shown in the period that makes it round, which is most likely the model's own. A design keeps four
/// digits of each figure, so 10k a day is only nearly that.
pub(crate) fn rate(per_second: f64) -> String {
    const PERIODS: [(f64, &str); 4] = [(60.0, "min"), (3600.0, "h"), (86_400.0, "day"), (2_592_000.0, "month")];
    const FOUR_DIGITS: f64 = 5e-4;
    let round = PERIODS.iter().find_map(|(seconds, period)| {
        let exact = per_second * seconds;
        let short: f64 = format!("{exact:.1e}").parse().ok()?;
        let is_round = short >= 1.0 && short.fract() == 0.0 && (short / exact - 1.0).abs() <= FOUR_DIGITS;
        is_round.then(|| format!("{}/{period}", count(short)))
    });
    round.filter(|_| per_second < 1.0).unwrap_or_else(|| Rate::per_second(per_second).to_string())
}

pub(crate) fn seconds(amount: f64) -> String {
    Duration::from_seconds(amount).to_string()
}

pub(crate) fn expiry(ttl_seconds: u64) -> String {
    match ttl_seconds {
        0 => "expires when each row says".to_owned(),
        ttl => format!("expires after {}", seconds(ttl as f64)),
    }
}

/// An estimate of time deserves no more than a tenth of a millisecond.
pub(crate) fn latency(milliseconds: f64) -> String {
    match milliseconds {
        ..9.95 => format!("{milliseconds:.1} ms"),
        ..999.5 => format!("{milliseconds:.0} ms"),
        ..120e3 => format!("{} s", count(milliseconds / 1e3)),
        ..7_200e3 => format!("{} min", count((milliseconds / 60e3).round())),
        _ => format!("{} h", count((milliseconds / 360e3).round() / 10.0)),
    }
}

pub(crate) fn share(part: f64) -> String {
    if part > 0.0 && part < 0.001 { "under 0.1%".to_owned() } else { Share::new(part).to_string() }
}

pub(crate) fn dollars(usd: f64) -> String {
    if usd > 0.0 && usd < 0.005 { "under $0.01".to_owned() } else { Dollars::new(usd).to_string() }
}

/// Whether a limit is reached within the horizon or ten years. Nobody plans for one that comes later.
pub(crate) fn is_in_sight(forecast: &Forecast) -> bool {
    const DAYS: f64 = 3653.0;
    forecast.days_left.is_some_and(|days| days <= DAYS || forecast.at_horizon > forecast.limit)
}

/// `3 servers of 2 cores and 8 GiB, with 40 GB of disk in all`.
pub(crate) fn servers(rental: &Rental) -> String {
    let disk = if rental.disk_bytes > 0.0 {
        format!(", with {} of disk in all", bytes(rental.disk_bytes))
    } else {
        String::new()
    };
    let memory = rental.memory_bytes / BILLED_GIGABYTE;
    format!("{} of {} cores and {memory} GiB{disk}", counted(rental.servers as usize, "server"), rental.cores)
}

/// Each key with its items, in the order in which the keys first appear.
pub(crate) fn grouped<T, K: PartialEq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<(K, Vec<T>)> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for item in items {
        let key = key(&item);
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, members)) => members.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::{count, dollars, latency, rate};

    #[test]
    fn figures_are_as_people_write_them() {
        assert_eq!([0.5, 439.01, 1439.01, 999_999.0].map(dollars), ["$0.50", "$439", "$1,440", "$1,000,000"]);
        assert_eq!([7.41e5, 7.41e6].map(latency), ["12 min", "2.1 h"]);
        assert_eq!([0.0, 4.16e-7, 0.25].map(count), ["0", "under 0.01", "0.25"]);
    }

    #[test]
    fn a_rounded_rate_is_shown_as_it_was_given() {
        let shown = [0.1157, 0.005787, 0.003472, 3.858e-6, 0.5, 0.0123, 2000.0, 0.0].map(rate);
        assert_eq!(shown, ["10k/day", "500/day", "300/day", "10/month", "30/min", "44.3/h", "2k/s", "0/s"]);
    }

    #[test]
    fn latency_loses_digits_as_it_grows() {
        assert_eq!([0.52, 9.96, 250.4, 999.7, 61_000.0].map(latency), ["0.5 ms", "10 ms", "250 ms", "1 s", "61 s"]);
    }
}
