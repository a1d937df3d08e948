//! What an engine costs in money.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// 30.5 days, as in AWS's cost calculators.
pub const SECONDS_PER_MONTH: f64 = 2_635_200.0;
/// The gigabyte of a bill.
pub const BILLED_GIGABYTE: f64 = (1u64 << 30) as f64;

/// How an engine is paid for, in US dollars.
#[derive(Clone, Debug, PartialEq)]
pub enum Pricing {
    /// By use.
    Units {
        /// A million read units.
        million_reads: f64,
        /// A million write units.
        million_writes: f64,
        /// Storing a gigabyte for a month.
        gigabyte_month: f64,
    },
    /// By the servers that you run it on.
    Servers {
        /// The name of the option that sets the number of nodes.
        nodes_option: &'static str,
        /// What those cost.
        prices: ServerPrices,
    },
}

/// What servers and their disks cost, in US dollars. The defaults are those of Amazon EC2's `m7g.large` on demand, and of
/// `gp3` volumes, in us-east-1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ServerPrices {
    /// An hour of a server with 2 cores and 8 GiB. A larger one costs more in proportion.
    pub server_hour: f64,
    /// A gigabyte of disk for a month.
    pub gigabyte_month: f64,
    /// How many times smaller data is on disk. The default is our own guideline.
    pub compression: f64,
}

impl Default for ServerPrices {
    fn default() -> Self {
        Self { server_hour: 0.0816, gigabyte_month: 0.08, compression: 2.0 }
    }
}

impl ServerPrices {
    /// Where these prices come from. The defaults are by <https://aws.amazon.com/ec2/pricing/on-demand/>.
    pub fn source(&self) -> &'static str {
        if *self == Self::default() { "EC2's us-east-1 prices of 2026-06-17" } else { "the given prices" }
    }
}
