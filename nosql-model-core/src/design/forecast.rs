//! When something that grows reaches its limit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Quantity {
    /// The bytes of a structure's largest record.
    RecordBytes,
    /// The bytes of its largest partition.
    PartitionBytes,
    /// The rows of its largest partition.
    PartitionRecords,
    /// The bytes on the fullest node.
    NodeBytes,
}

/// One quantity that grows towards a limit, if the model's rates hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Forecast {
    /// A structure's name; or, for the nodes, `cluster`.
    pub subject: String,
    /// What grows.
    pub quantity: Quantity,
    /// Its value with the model's counts.
    pub today: f64,
    /// Its value in the rest of the design.
    pub at_horizon: f64,
    /// The limit or guideline.
    pub limit: f64,
    /// The days until it gets there: 0 if it has. Left out if that takes over a century, or if it stops short.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub days_left: Option<f64>,
}

impl Forecast {
    /// The `subject` of the nodes' forecast.
    pub const CLUSTER: &'static str = "cluster";

    /// When it reaches its limit, as words that can follow a verb: `already`, `in 40 days`, `in 2.5 years`.
    pub fn when(&self) -> String {
        match self.days_left {
            None => "not within a century".to_owned(),
            Some(..=0.0) => "already".to_owned(),
            Some(..1.5) => "in a day".to_owned(),
            Some(days @ ..730.0) => format!("in {days:.0} days"),
            Some(days) => format!("in {:.1} years", days / 365.0),
        }
    }
}
