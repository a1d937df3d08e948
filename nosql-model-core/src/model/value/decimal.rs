//! Exact numbers of a fixed scale.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ValueError;

/// An exact number: whole units of 10<sup>-scale</sup>. Equal numbers are equal at any scale.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Decimal {
    units: i128,
    scale: u8,
}

impl Decimal {
    /// The most digits that all four engines hold exactly: those of BSON's decimal128.
    pub const MAX_DIGITS: u32 = 34;
    /// The most digits after the point.
    pub const MAX_SCALE: u8 = 18;

    /// `units` × 10<sup>-scale</sup>; `None` past [`Self::MAX_DIGITS`] or [`Self::MAX_SCALE`].
    pub fn new(units: i128, scale: u8) -> Option<Self> {
        (units.unsigned_abs() < 10u128.pow(Self::MAX_DIGITS) && scale <= Self::MAX_SCALE)
            .then_some(Self { units, scale })
    }

    /// The number without its point.
    pub fn units(self) -> i128 {
        self.units
    }

    /// Digits after the point.
    pub fn scale(self) -> u8 {
        self.scale
    }

    /// The same number at another scale; `None` if digits would be lost.
    pub fn rescaled(self, scale: u8) -> Option<Self> {
        let factor = 10i128.checked_pow(u32::from(scale.abs_diff(self.scale)))?;
        if scale >= self.scale {
            Self::new(self.units.checked_mul(factor)?, scale)
        } else {
            Self::new(self.units / factor, scale).filter(|_| self.units % factor == 0)
        }
    }

    /// The sum, at the larger scale; `None` if it has too many digits.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        Self::new(self.rescaled(scale)?.units + other.rescaled(scale)?.units, scale)
    }

    /// The nearest float.
    pub(crate) fn to_f64(self) -> f64 {
        self.units as f64 / 10f64.powi(i32::from(self.scale))
    }

    /// The floor, and what is left over at the greatest scale.
    fn split(self) -> (i128, i128) {
        let one = 10i128.pow(u32::from(self.scale));
        (self.units.div_euclid(one), self.units.rem_euclid(one) * 10i128.pow(u32::from(Self::MAX_SCALE - self.scale)))
    }
}

impl FromStr for Decimal {
    type Err = ValueError;

    /// Reads `-12.50` or `1.25E+3`.
    fn from_str(text: &str) -> Result<Self, ValueError> {
        let parse = || {
            let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
            let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
            let mut units: i128 = format!("{whole}{fraction}").parse().ok()?;
            let mut scale = i64::try_from(fraction.len()).ok()? - i64::from(exponent.parse::<i16>().ok()?);
            while scale > i64::from(Self::MAX_SCALE) && units % 10 == 0 {
                (units, scale) = (units / 10, scale - 1);
            }
            if scale < 0 {
                (units, scale) = (units.checked_mul(10i128.checked_pow(u32::try_from(-scale).ok()?)?)?, 0);
            }
            Self::new(units, u8::try_from(scale).ok()?).filter(|_| fraction.bytes().all(|b| b.is_ascii_digit()))
        };
        parse().ok_or_else(|| ValueError::new(text, "a decimal of at most 34 digits"))
    }
}

impl TryFrom<String> for Decimal {
    type Error = ValueError;

    fn try_from(text: String) -> Result<Self, ValueError> {
        text.parse()
    }
}

impl From<Decimal> for String {
    fn from(number: Decimal) -> String {
        number.to_string()
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scale = usize::from(self.scale);
        let digits = format!("{:0width$}", self.units.unsigned_abs(), width = scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        write!(f, "{}{whole}{}{fraction}", if self.units < 0 { "-" } else { "" }, if scale > 0 { "." } else { "" })
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        self.split().cmp(&other.split())
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.split() == other.split()
    }
}

impl Eq for Decimal {}

impl Hash for Decimal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.split().hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decimal(text: &str) -> Decimal {
        text.parse().unwrap()
    }

    #[test]
    fn reads_and_prints_plain_and_scientific_forms() {
        for (text, printed) in [("-0.05", "-0.05"), ("12.50", "12.50"), ("1.25E+3", "1250"), ("5e-3", "0.005")] {
            assert_eq!(decimal(text).to_string(), printed);
        }
        for bad in ["", ".", "1.-2", ".-2", "1e99", "1,5", "1e-30"] {
            assert!(bad.parse::<Decimal>().is_err(), "{bad}");
        }
    }

    #[test]
    fn compares_across_scales_and_never_rounds() {
        assert_eq!(decimal("1.5"), decimal("1.500"));
        assert!(decimal("-1.51") < decimal("-1.5"));
        assert_eq!(decimal("1.25").rescaled(1), None);
    }
}
