//! Builders for reads and writes.

use super::Amount;
use super::draft::{Draft, bare, text};
use crate::model::{Count, Duration, Rate, Share};

/// What a read and an include share.
macro_rules! query {
    () => {
        keys! {
            /// Adds a condition to `where`, such as `customer.id = :customer`.
            push filter as "where"(condition);
            /// Adds a term to the order, such as `placed_at desc`.
            push order_by(term);
            /// At most this many.
            set limit(count: Count);
            /// Adds to-one paths to the result; `*` and `customer.*` stand for all fields.
            extend select(paths);
            /// Adds a term, such as `day(placed_at)`, by which aggregates are grouped.
            push group_by(term);
            /// Each different row of the selected values comes once.
            flag distinct();
        }

        /// Adds a nested read of the relatives along a to-many relationship.
        pub fn include(self, relationship: impl AsRef<str>, include: Include) -> Self {
            Self(self.0.declare("include", relationship, include.0))
        }

        /// Adds `count(*)`, or the `sum`, `avg`, `min` or `max` of a path, under a name.
        pub fn aggregate(self, name: impl AsRef<str>, function: impl AsRef<str>) -> Self {
            Self(self.0.declare("aggregate", name, text(function)))
        }
    };
}

/// What a read and a write share.
macro_rules! traffic {
    () => {
        keys! {
            /// Describes the pattern.
            text about(description);
            /// Average calls. Every pattern needs this.
            set rate(rate: Rate);
            /// The peak rate as a multiple of the average.
            set peak(multiple: Count);
            /// The share of calls for the most popular parameter values.
            set hottest(share: Share);
            /// The budget for one call.
            set latency(duration: Duration);
        }
    };
}

/// What a write and its further actions share.
macro_rules! action {
    ($($(#[$doc:meta])* $verb:ident($target:ident);)*) => {
        $(
            $(#[$doc])*
            pub fn $verb($target: impl AsRef<str>) -> Self {
                Self(Draft::default().set(stringify!($verb), text($target)))
            }
        )*

        keys! {
            /// A taken key fails the insert, even if it is generated.
            flag if_absent();
            /// Adds fields and parents that get the call's values, or as in `at = now()` others.
            extend set(names);
            /// Adds fields and parents that get a new value if the call gives one.
            extend may_set(names);
            /// Adds lists, sets and maps that gain elements: the key `add`.
            extend add_to as "add"(names);
            /// Adds lists, sets and maps that lose elements: the key `remove`.
            extend remove_from as "remove"(names);
            /// Adds to what the caller learns of each changed record.
            extend returning(paths);
            /// Adds numbers that an update adds an amount to.
            extend increment(names);
            /// Adds a condition to `where`, which picks the records to update or delete.
            push filter as "where"(condition);
            /// Adds a condition on the record's own fields that fails the call unless it holds.
            push require(condition);
            /// The records that it usually touches.
            set count(count: Count);
        }
    };
}

/// A read.
#[derive(Clone, Debug)]
#[must_use]
pub struct Read(pub(super) Draft);

impl Read {
    /// A read of an entity's records.
    pub fn from(entity: impl AsRef<str>) -> Self {
        Self(Draft::default().set("from", text(entity)))
    }

    query!();
    traffic!();

    keys! {
        /// Callers ask for the next `limit` with a cursor.
        flag paged();
        /// The most that a call can ask for as `:limit`.
        set max_limit(count: Count);
        /// Adds a condition to `optional_where`, which applies only if the call gives its parameters.
        push optional_filter as "optional_where"(condition);
        /// A call that is cut or repeated may leave these aggregates off.
        flag approximate();
        /// The usual width of its time range.
        set window(duration: Duration);
        /// The usual length of an `in :list`.
        set list_size(count: Count);
        /// Records that usually meet its conditions, before the limit.
        set matches(count: Count);
        /// The greatest lag that it can bear.
        set staleness(duration: Duration);
    }

    /// It sees every acknowledged write: `consistency: strong`.
    pub fn strong(self) -> Self {
        Self(self.0.set("consistency", text("strong")))
    }
}

/// A nested read of each record's relatives.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Include(Draft);

impl Include {
    /// All the relatives, with all their fields.
    pub fn new() -> Self {
        Self::default()
    }

    query!();
}

/// A write.
#[derive(Clone, Debug)]
#[must_use]
pub struct Write(pub(super) Draft);

impl Write {
    action! {
        /// Stores a new record.
        insert(entity);
        /// Creates a record, or else applies [`set`](Self::set) and [`increment`](Self::increment) to it.
        upsert(entity);
        /// Changes one record by its key, or those that [`filter`](Self::filter) picks.
        update(entity);
        /// Removes records, with what they own.
        delete(entity);
        /// Adds a pair to a many-to-many relationship, such as `Article.tags`.
        link(relationship);
        /// Removes a pair from a many-to-many relationship.
        unlink(relationship);
    }

    traffic!();

    keys! {
        /// All its actions happen, or none does.
        flag atomic();
        /// The caller needn't learn whether an update or delete found a record.
        flag blind();
        /// Adds a term to the order in which it takes records.
        push order_by(term);
        /// It updates or deletes only the first so many records that match.
        set limit(count: Count);
        /// The records that a usual call gives.
        set batch(count: Count);
    }

    /// Adds an action to the same call.
    pub fn also(self, action: Action) -> Self {
        Self(self.0.extend("also", [action.0.into()]))
    }
}

/// A further action of a write. Its path of relationships, such as `lines.product`, starts at the written record.
#[derive(Clone, Debug)]
#[must_use]
pub struct Action(Draft);

impl Action {
    action! {
        /// Stores new children.
        insert(path);
        /// Changes relatives.
        update(path);
        /// Removes relatives, with what they own.
        delete(path);
        /// Adds many-to-many pairs.
        link(path);
        /// Removes many-to-many pairs.
        unlink(path);
    }
}
