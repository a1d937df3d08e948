//! What the builder's methods take.

use std::marker::PhantomData;

use super::draft::{bare, list, text};
use crate::model::value::{Decimal, Timestamp};
use crate::model::{ByteSize, Count, Duration, Largest, Node, Rate, Share};

/// A quantity of the unit `T`: text as a file spells it (`"2M"`, `"90d"`, `"5%"`), a `T`, or a plain number.
///
/// A duration takes a [`std::time::Duration`] in place of a number.
#[derive(Clone, Debug)]
pub struct Amount<T>(pub(super) Node, PhantomData<T>);

/// A target's option, or an end of a range: text, a number, a flag, a quantity, a time or a list of them.
#[derive(Clone, Debug)]
pub struct Setting(pub(super) Node);

macro_rules! conversions {
    ($($source:ty => $($unit:ty),* : $node:expr;)*) => {$(
        impl From<$source> for Setting {
            fn from(value: $source) -> Self {
                let node: fn($source) -> Node = $node;
                Self(node(value))
            }
        }

        $(impl From<$source> for Amount<$unit> {
            fn from(value: $source) -> Self {
                Self(Setting::from(value).0, PhantomData)
            }
        })*
    )*};
}

conversions! {
    &str => Count, ByteSize, Rate, Share, Largest, Duration: |value| text(value);
    String => Count, ByteSize, Rate, Share, Largest, Duration: text;
    i32 => Count, ByteSize, Rate, Largest: bare;
    i64 => Count, ByteSize, Rate, Largest: bare;
    u32 => Count, ByteSize, Rate, Largest: bare;
    u64 => Count, ByteSize, Rate, Largest: bare;
    usize => Count, ByteSize, Rate, Largest: bare;
    f64 => Count, ByteSize, Rate, Largest, Share: bare;
    Count => Count, Largest: |count| bare(count.get());
    ByteSize => ByteSize: |size| bare(size.bytes());
    Rate => Rate: |rate| bare(rate.get());
    Share => Share: |share| bare(share.get());
    Duration => Duration: |duration| text(duration.exact());
    std::time::Duration => Duration: |duration| text(Duration::from_seconds(duration.as_secs_f64()).exact());
    bool => : bare;
    Decimal => : bare;
    Timestamp => : bare;
}

impl From<Share> for Amount<Largest> {
    fn from(share: Share) -> Self {
        // Only a percentage tells a share from a count, and an exponent makes one without rounding.
        Self(text(format!("{}e2%", share.get())), PhantomData)
    }
}

impl<T: Into<Setting>> From<Vec<T>> for Setting {
    fn from(items: Vec<T>) -> Self {
        Self(list(items.into_iter().map(|item| item.into().0)))
    }
}

impl<T: Into<Setting>, const N: usize> From<[T; N]> for Setting {
    fn from(items: [T; N]) -> Self {
        Vec::from(items).into()
    }
}
