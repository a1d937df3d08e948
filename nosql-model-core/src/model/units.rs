//! Quantities. Each is finite and not negative in a model that loaded.

macro_rules! unit {
    ($(#[$doc:meta])* $name:ident, $new:ident, $get:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
        pub struct $name(f64);

        impl $name {
            /// The quantity of that many base units.
            pub const fn $new(amount: f64) -> Self {
                Self(amount)
            }

            /// The quantity in its base unit.
            pub const fn $get(self) -> f64 {
                self.0
            }
        }
    };
}

unit!(
    /// A number of things; an average may be fractional.
    Count, new, get
);
unit!(
    /// A size in bytes.
    ByteSize, from_bytes, bytes
);
unit!(
    /// A length of time in seconds.
    Duration, from_seconds, seconds
);
unit!(
    /// Events a second.
    Rate, per_second, get
);
unit!(
    /// A part of a whole, from 0 to 1.
    Share, new, get
);

unit!(
    /// An amount of US dollars.
    Dollars, new, get
);

impl Duration {
    /// That many microseconds.
    pub const fn from_micros(micros: f64) -> Self {
        Self(micros / 1e6)
    }

    /// The length in whole milliseconds.
    pub fn millis(self) -> i64 {
        (self.0 * 1000.0).round() as i64
    }
}
