//! Quantities as text: `2.5M`, `4KiB`, `90 days`, `500/s`, `5%`.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize, Serializer};

use super::{ByteSize, Count, Dollars, Duration, Rate, Share};

const DAY: f64 = 86_400.0;

/// Powers of ten.
const MULTIPLES: [(&[&str], i32); 5] = [
    (&[""], 0),
    (&["k", "thousand"], 3),
    (&["m", "million"], 6),
    (&["b", "bn", "billion"], 9),
    (&["t", "trillion"], 12),
];
/// Seconds.
const PERIODS: [(&[&str], f64); 7] = [
    (&["s", "sec", "secs", "second", "seconds"], 1.0),
    (&["min", "mins", "minute", "minutes"], 60.0),
    (&["h", "hr", "hrs", "hour", "hours"], 3600.0),
    (&["d", "day", "days"], DAY),
    (&["w", "wk", "week", "weeks"], 7.0 * DAY),
    (&["mo", "month", "months"], 30.0 * DAY),
    (&["y", "yr", "yrs", "year", "years"], 365.0 * DAY),
];

/// Text that is not the quantity that was wanted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}: {suggestion}")]
#[non_exhaustive]
pub struct QuantityError {
    /// What is wrong.
    pub message: String,
    /// What to write.
    pub suggestion: String,
}

/// A quantity being read, for the wording of its errors.
#[derive(Clone, Copy)]
struct Reading<'a> {
    text: &'a str,
    noun: &'static str,
    examples: &'static str,
}

/// Digits and a power of ten, kept apart so that `2.3k` is exactly 2300.
struct Number {
    digits: String,
    exponent: i32,
}

impl Number {
    fn shifted(&self, places: i32) -> f64 {
        format!("{}e{}", self.digits, self.exponent + places).parse().unwrap_or(f64::NAN)
    }
}

impl Reading<'_> {
    fn error(self, problem: &str, suggestion: impl Into<String>) -> QuantityError {
        QuantityError { message: format!("`{}` {problem}", self.text.trim()), suggestion: suggestion.into() }
    }

    fn invalid(self) -> QuantityError {
        self.error(&format!("is not a {}", self.noun), format!("write it like {}", self.examples))
    }

    /// The number that `text` starts with, and the unit after it in lower case.
    fn split(self, text: &str) -> Result<(Number, String), QuantityError> {
        let text = text.trim().to_lowercase();
        let text = text.strip_prefix('+').unwrap_or(&text);
        let end = text.find(|c: char| !(c.is_ascii_digit() || "-.,_".contains(c) || c.is_whitespace()));
        let (digits, mut unit) = text.split_at(end.unwrap_or(text.len()));
        let mut exponent = 0;
        if let Some(rest) = unit.strip_prefix('e') {
            let end = rest.find(|c: char| !(c.is_ascii_digit() || "+-".contains(c))).unwrap_or(rest.len());
            exponent = rest[..end].parse::<i16>().map_err(|_| self.invalid())?.into();
            unit = &rest[end..];
        }
        let Some(digits) = ungroup(digits.trim()) else {
            let suggestion = "write a fraction with a point (`1.5`), and thousands in groups of three (`1,500`)";
            return Err(self.error("is ambiguous: its comma or space may or may not mark a fraction", suggestion));
        };
        match digits.parse::<f64>() {
            Ok(number) if number < 0.0 => Err(self.error("is negative", format!("a {} is 0 or more", self.noun))),
            Ok(_) => Ok((Number { digits, exponent }, unit.trim().to_owned())),
            Err(_) => Err(self.invalid()),
        }
    }

    fn finite(self, amount: f64) -> Result<f64, QuantityError> {
        if amount.is_finite() { Ok(amount + 0.0) } else { Err(self.error("is too large", "check its exponent")) }
    }

    fn count(self, text: &str) -> Result<f64, QuantityError> {
        let (number, unit) = self.split(text)?;
        self.finite(number.shifted(lookup(&MULTIPLES, &unit).ok_or_else(|| self.invalid())?))
    }

    fn period(self, unit: &str) -> Result<f64, QuantityError> {
        if unit == "m" {
            return Err(self.error("is ambiguous: `m` may be minutes or months", "write `min` or `mo`"));
        }
        lookup(&PERIODS, unit).ok_or_else(|| self.invalid())
    }
}

fn lookup<T: Copy>(table: &[(&[&str], T)], unit: &str) -> Option<T> {
    table.iter().find(|(names, _)| names.contains(&unit)).map(|(_, value)| *value)
}

/// A number without its separators; `None` unless its commas or spaces clearly mark thousands.
pub(crate) fn ungroup(number: &str) -> Option<String> {
    let separates = |c: char| c == ',' || c.is_whitespace();
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let mut groups = whole.trim_start_matches(['-', '+']).split(separates);
    let leads = groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'));
    let clear = !fraction.contains(separates) && groups.all(|group| leads && group.len() == 3);
    clear.then(|| number.replace(|c| separates(c) || c == '_', ""))
}

impl FromStr for Count {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        Reading { text, noun: "count", examples: "`2000`, `2.5k`, `2M` or `1B`" }.count(text).map(Self::new)
    }
}

impl FromStr for ByteSize {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let reading = Reading { text, noun: "size", examples: "`200`, `4KB`, `4KiB` or `1.5MB`" };
        let (number, unit) = reading.split(text)?;
        let mut letters = unit.chars();
        let power = letters.next().and_then(|prefix| "kmgtp".find(prefix)).map(|at| at as i32 + 1);
        let bytes = match (power, letters.as_str()) {
            (Some(power), "b") => number.shifted(3 * power),
            (Some(power), "ib") => number.shifted(0) * (1u64 << (10 * power)) as f64,
            _ if ["", "b", "byte", "bytes"].contains(&unit.as_str()) => number.shifted(0),
            _ => return Err(reading.invalid()),
        };
        reading.finite(bytes).map(Self::from_bytes)
    }
}

impl FromStr for Duration {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let reading =
            Reading { text, noun: "duration", examples: "`20ms`, `30s`, `5min`, `12h`, `90d`, `6mo` or `3y`" };
        let (number, unit) = reading.split(text)?;
        let seconds = match unit.as_str() {
            "" if number.shifted(0) == 0.0 => 0.0,
            "" => return Err(reading.error("has no unit", "add one of `ms`, `s`, `min`, `h`, `d`, `w`, `mo` or `y`")),
            "us" | "µs" => number.shifted(-6),
            "ms" | "msec" | "millisecond" | "milliseconds" => number.shifted(-3),
            unit => number.shifted(0) * reading.period(unit)?,
        };
        reading.finite(seconds).map(Self::from_seconds)
    }
}

impl FromStr for Rate {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let reading = Reading { text, noun: "rate", examples: "`500/s`, `20/min`, `5/h`, `2k/day` or `1M/month`" };
        let lower = text.to_lowercase();
        let (count, period) = lower.split_once('/').or_else(|| lower.split_once(" per ")).unwrap_or((&lower, "s"));
        Ok(Self::per_second(reading.count(count)? / reading.period(period.trim())?))
    }
}

impl FromStr for Share {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let reading = Reading { text, noun: "share", examples: "`5%` or `0.05`" };
        let (number, unit) = reading.split(text)?;
        let share = number.shifted(lookup(&[(&[""], 0), (&["%"], -2)], &unit).ok_or_else(|| reading.invalid())?);
        if share > 1.0 {
            return Err(reading.error("is more than the whole", "a share runs from 0 to 1, or from `0%` to `100%`"));
        }
        reading.finite(share).map(Self::new)
    }
}

/// Three significant digits, without trailing zeros.
fn rounded(amount: f64) -> f64 {
    format!("{amount:.2e}").parse().unwrap_or(amount)
}

/// `amount` in the largest of the ascending `units` that it fills.
fn scaled(amount: f64, units: &[(f64, &str)]) -> String {
    let filled = units.iter().rev().find(|(size, _)| rounded(amount.abs() / size) >= 1.0);
    let (size, name) = filled.or(units.first()).unwrap_or(&(1.0, ""));
    format!("{}{name}", rounded(amount / size))
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&scaled(rounded(self.get()), &[(1.0, ""), (1e3, "k"), (1e6, "M"), (1e9, "B"), (1e12, "T")]))
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(1.0, " B"), (1e3, " KB"), (1e6, " MB"), (1e9, " GB"), (1e12, " TB"), (1e15, " PB")];
        f.pad(&scaled(rounded(self.bytes()), &units))
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(1e-3, "ms"), (1.0, "s"), (60.0, "min"), (3600.0, "h"), (DAY, "d"), (365.0 * DAY, "y")];
        f.pad(&if self.seconds() == 0.0 { "0s".to_owned() } else { scaled(self.seconds(), &units) })
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A slow rate reads best in the period that it was probably given in: the first where it is round.
        let periods = [(1.0, "s"), (60.0, "min"), (3600.0, "h"), (DAY, "day"), (30.0 * DAY, "month")];
        let mut filled =
            periods.iter().map(|(seconds, name)| (self.get() * seconds, *name)).filter(|(n, _)| *n > 0.999);
        let round = filled.clone().find(|(count, _)| (rounded(*count) / count - 1.0).abs() < 1e-9);
        let (count, period) = match round.or(filled.next()) {
            _ if self.get() >= 1.0 || self.get() == 0.0 => (self.get(), "s"),
            found => found.unwrap_or((self.get() * 30.0 * DAY, "month")),
        };
        f.pad(&format!("{}/{period}", Count::new(count)))
    }
}

/// An estimate of money deserves no more than three digits.
impl fmt::Display for Dollars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.get() < 100.0 {
            return f.pad(&format!("${:.2}", self.get()));
        }
        let mut digits = format!("{:.0}", rounded(self.get()));
        for at in (1..digits.len()).rev().skip(2).step_by(3) {
            digits.insert(at, ',');
        }
        f.pad(&format!("${digits}"))
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}%", rounded(self.get() * 100.0)))
    }
}

impl Duration {
    /// The short spelling where that is exact, and otherwise seconds.
    pub(crate) fn exact(self) -> String {
        Some(self.to_string()).filter(|short| short.parse() == Ok(self)).unwrap_or(format!("{}s", self.seconds()))
    }
}

/// Takes a number or text as text, so that both pass the same checks.
struct Spelled;

impl Visitor<'_> for Spelled {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, or a number with its unit")
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.to_owned())
    }

    fn visit_i64<E>(self, number: i64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_u64<E>(self, number: u64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_f64<E>(self, number: f64) -> Result<String, E> {
        Ok(number.to_string())
    }
}

macro_rules! serde_as_spelled {
    ($($unit:ident by $exact:ident: $description:literal,)*) => {$(
        impl Serialize for $unit {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                self.$exact().serialize(serializer)
            }
        }

        impl<'de> Deserialize<'de> for $unit {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(Spelled)?.parse().map_err(de::Error::custom)
            }
        }

        impl JsonSchema for $unit {
            fn schema_name() -> Cow<'static, str> {
                stringify!($unit).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({
                    "description": $description,
                    "type": ["number", "string"],
                    "minimum": 0,
                    "pattern": "^\\s*\\+?[0-9.]",
                })
            }
        }
    )*};
}

serde_as_spelled! {
    Count by get: "A count: 2000, 2.5k, 2M or 1B.",
    ByteSize by bytes: "A size: 200 (bytes), 4KB, 4KiB, 1.5MB.",
    Duration by exact: "A duration: 0, 20ms, 30s, 5min, 12h, 90d, 2w, 6mo or 3y.",
    Rate by get: "A rate: 500 (a second), 20/min, 5/h, 2k/day or 1M/month.",
    Share by get: "A share: 5% or 0.05.",
}
