//! Builders for entities, fields and relationships.

use super::draft::{Draft, bare, list, text};
use super::{Amount, Setting};
use crate::model::{ByteSize, Count, Duration, Largest, Rate, Share};

/// A kind of record.
#[derive(Clone, Debug)]
#[must_use]
pub struct Entity(pub(super) Draft);

impl Entity {
    /// An entity with `count` records today.
    pub fn new(count: impl Into<Amount<Count>>) -> Self {
        Self(Draft::default().set("count", count.into().0).set("fields", Draft::default().into()))
    }

    /// Adds a field.
    pub fn field(self, name: impl AsRef<str>, field: Field) -> Self {
        Self(self.0.declare("fields", name, field.0))
    }

    keys! {
        /// Describes the entity.
        text about(description);
        /// The relational table that it comes from: its name, or its schema and name.
        extend table(parts);
        /// The fields and parents that identify a record; `id` by default.
        extend key(parts);
        /// Net new records; by default, what the writes insert less what they delete.
        set growth(rate: Rate);
    }

    /// Adds another list of fields and parents that no two records share.
    pub fn unique(self, parts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(self.0.extend("unique", [list(parts.into_iter().map(text))]))
    }

    /// Adds a list that no two of the records which meet these conditions share.
    pub fn unique_where(
        self,
        parts: impl IntoIterator<Item = impl AsRef<str>>,
        conditions: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        let unique = Draft::default().extend("fields", parts.into_iter().map(text));
        Self(self.0.extend("unique", [unique.extend("where", conditions.into_iter().map(text)).into()]))
    }

    /// Keeps only the first `limit` records, in this order, of each group that shares the fields and parents `per`.
    pub fn cap(self, per: &[&str], order_by: &[&str], limit: impl Into<Amount<Count>>) -> Self {
        let cap = Draft::default().extend("per", per.iter().map(text)).extend("order_by", order_by.iter().map(text));
        Self(self.0.set("cap", cap.set("limit", limit.into().0).into()))
    }

    /// Whether its latest writes have to outlast a failover, as they do by default.
    pub fn durable(self, is_durable: bool) -> Self {
        Self(self.0.set("durable", bare(is_durable)))
    }

    /// Has totals by period count a record for this long after its [`retention`](Self::retention) ends.
    pub fn totals(self, longer: impl Into<Amount<Duration>>) -> Self {
        Self(self.0.set_within("retention", &["totals"], longer.into().0))
    }

    /// Makes a record expire `keep` after the time in `field`.
    pub fn retention(self, field: impl AsRef<str>, keep: impl Into<Amount<Duration>>) -> Self {
        Self(self.0.set_within("retention", &["field"], text(field)).set_within("retention", &["keep"], keep.into().0))
    }
}

/// A field's type and statistics.
#[derive(Clone, Debug)]
#[must_use]
pub struct Field(Draft);

macro_rules! types {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name() -> Self {
            Self::of_type(stringify!($name))
        }
    )*};
}

impl Field {
    /// A field whose type is spelled as in a file, such as `list<string>`.
    pub fn of_type(name: impl AsRef<str>) -> Self {
        Self(Draft::default().set("type", text(name)))
    }

    types! {
        /// `true` or `false`.
        bool;
        /// A 64-bit integer.
        int;
        /// A 64-bit float.
        float;
        /// An exact number, with two digits after the point unless [`scale`](Self::scale) says otherwise.
        decimal;
        /// Text.
        string;
        /// Raw bytes.
        bytes;
        /// A UUID.
        uuid;
        /// An instant, in UTC milliseconds.
        timestamp;
        /// A day.
        date;
        /// An opaque document.
        json;
        /// A nested value, whose fields [`field`](Self::field) adds.
        object;
    }

    /// Adds a field to an object.
    pub fn field(self, name: impl AsRef<str>, field: Field) -> Self {
        Self(self.0.declare("fields", name, field.0))
    }

    /// A string is compared without regard to letter case: `case: insensitive`.
    pub fn case_insensitive(self) -> Self {
        Self(self.0.set("case", text("insensitive")))
    }

    /// An enum of these names.
    pub fn one_of(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::of_type("enum").values(names)
    }

    /// An enum of these names, each with its share of the records.
    pub fn one_of_shares(shares: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Amount<Share>>)>) -> Self {
        Self::of_type("enum").shares(shares)
    }

    keys! {
        /// Describes the field.
        text about(description);
        /// The relational column that it comes from.
        text column(name);
        /// What an insert that leaves it out stores, spelled as in a file.
        text default(value);
        /// Average bytes of a value, or of one element.
        set size(bytes: ByteSize);
        /// Greatest bytes of a value, or of one element.
        set max_size(bytes: ByteSize);
        /// Average elements of a collection.
        set items(count: Count);
        /// Greatest elements of a collection; unbounded by default.
        set max_items(count: Count);
        /// The names of an enum, or of a collection's enum elements.
        extend values(names);
        /// Keys of a map that can stand in a path. Those that patterns use are implied.
        extend keys(names);
        /// How many different values or elements there are.
        set distinct(count: Count);
        /// The share of records that hold the commonest value.
        set hottest(share: Share);
        /// A decimal's digits after the point.
        set scale(digits: Count);
        /// No two records share a value.
        flag unique();
        /// A record may lack it.
        flag optional();
        /// It is optional, and this share of records lack it.
        set absent as "optional"(share: Share);
        /// It rises with the time of insertion.
        flag monotonic();
        /// This part of the key has the same value twice only when a call is sent again.
        flag generated();
    }

    /// As [`values`](Self::values), with each name's share.
    pub fn shares(self, shares: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Amount<Share>>)>) -> Self {
        Self(shares.into_iter().fold(self.0, |draft, (name, share)| draft.declare("values", name, share.into().0)))
    }

    /// The least and greatest number, date or timestamp.
    pub fn range(self, least: impl Into<Setting>, greatest: impl Into<Setting>) -> Self {
        Self(self.0.set("range", list([least.into().0, greatest.into().0])))
    }
}

/// A tie between two entities. Each end is an entity and its name for the other: `Customer.orders`, `Order.customer`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Relationship(pub(super) Draft);

impl Relationship {
    fn new(kind: &str, from: impl AsRef<str>, to: impl AsRef<str>) -> Self {
        Self(Draft::default().set("kind", text(kind)).set("from", text(from)).set("to", text(to)))
    }

    /// Each `from` record has at most one `to` record.
    pub fn one_to_one(from: impl AsRef<str>, to: impl AsRef<str>) -> Self {
        Self::new("one-to-one", from, to)
    }

    /// Each `from` record has any number of `to` records.
    pub fn one_to_many(from: impl AsRef<str>, to: impl AsRef<str>) -> Self {
        Self::new("one-to-many", from, to)
    }

    /// Pairs, `avg` of them for each `from` record.
    pub fn many_to_many(from: impl AsRef<str>, to: impl AsRef<str>, avg: impl Into<Amount<Count>>) -> Self {
        Self(Self::new("many-to-many", from, to).0.set("avg", avg.into().0))
    }

    keys! {
        /// Describes the relationship.
        text about(description);
        /// The junction table that a many-to-many comes from.
        extend table(parts);
        /// The columns that hold the `from` record's key; in a junction table, followed by those of the `to` record's.
        extend columns(names);
        /// A guaranteed bound on `to` records per `from` record.
        set max(count: Count);
        /// An estimate of the most `to` records that one has at the horizon: a count, or a percentage of all.
        set largest(amount: Largest);
        /// As [`max`](Self::max), in the other direction of a many-to-many.
        set inverse_max(count: Count);
        /// As [`largest`](Self::largest), in the other direction of a many-to-many.
        set inverse_largest(amount: Largest);
        /// A child may have no parent.
        flag optional();
        /// It is optional, and this share of children have no parent.
        set absent as "optional"(share: Share);
        /// A child never moves to another parent, and is deleted with it.
        flag owned();
        /// The application never names a parent that is missing or being deleted.
        flag trusted();
    }
}
