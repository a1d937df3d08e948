//! Why there is no design.

use crate::model::diagnostic::ModelError;
use crate::storage::codec::CodecError;
use crate::storage::layout::LayoutError;

/// Why there is no design. A design that merely has faults is no error: see its findings.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DesignError {
    /// The model's options for the target, or a layout's file, have mistakes.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// An option can't be used.
    #[error(transparent)]
    Option(#[from] OptionError),
    /// The layout doesn't fit the model or the engine.
    #[error(transparent)]
    Layout(#[from] LayoutError),
    /// A plan can't be put in the engine's terms, as when a literal is beyond what it holds.
    #[error(transparent)]
    Codec(#[from] CodecError),
}

/// A target's option that can't be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("option `{option}` {problem}")]
pub struct OptionError {
    /// The option's name.
    pub option: String,
    /// What is wrong with it, as in "must be at least 1".
    pub problem: String,
}

impl OptionError {
    /// Refuses the first of these named amounts that is below 1, or is no finite number.
    pub fn unless_at_least_one<const N: usize>(amounts: [(&str, f64); N]) -> Result<(), Self> {
        match amounts.into_iter().find(|(_, amount)| !(amount.is_finite() && *amount >= 1.0)) {
            Some((option, _)) => Err(Self { option: option.into(), problem: "must be at least 1".into() }),
            None => Ok(()),
        }
    }
}

impl crate::storage::pricing::ServerPrices {
    /// Refuses a price below zero, or a compression below one.
    pub fn check(&self) -> Result<(), OptionError> {
        let prices = [("prices.server_hour", self.server_hour), ("prices.gigabyte_month", self.gigabyte_month)];
        match prices.into_iter().find(|(_, price)| !(price.is_finite() && *price >= 0.0)) {
            Some((option, _)) => {
                Err(OptionError { option: option.to_owned(), problem: "must be a number, and not negative".to_owned() })
            }
            None => OptionError::unless_at_least_one([("prices.compression", self.compression)]),
        }
    }
}
