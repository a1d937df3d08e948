//! Writing a model in Rust.
//!
//! Each method stands for the model file's key of the same name, and takes the same text; `filter` is `where`. A method
//! for a list or map adds to it. Nothing is checked until [`ModelBuilder::build`], which reports every mistake.
//!
//! ```
//! use nosql_model_core::Model;
//! use nosql_model_core::builder::{Entity, Field, Read, Relationship, Write};
//!
//! let model = Model::builder("shop")
//!     .entity("Customer", Entity::new("2M").field("id", Field::uuid()).field("name", Field::string().size(18)))
//!     .entity(
//!         "Order",
//!         Entity::new("24M")
//!             .field("id", Field::uuid())
//!             .field("placed_at", Field::timestamp().monotonic())
//!             .field("total", Field::decimal()),
//!     )
//!     .relationship(Relationship::one_to_many("Customer.orders", "Order.customer").largest("5k"))
//!     .read(
//!         "order_history",
//!         Read::from("Order")
//!             .filter("customer.id = :customer")
//!             .order_by("placed_at desc")
//!             .limit(20)
//!             .select(["id", "total", "customer.name"])
//!             .rate("500/s"),
//!     )
//!     .write("place_order", Write::insert("Order").rate("2/s").peak(20))
//!     .build()?;
//! assert_eq!(model.reads()[0].query.limit, Some(20));
//! # Ok::<(), nosql_model_core::ModelError>(())
//! ```
//!
//! A mistake names its place as a path:
//!
//! ```
//! # use nosql_model_core::Model;
//! # use nosql_model_core::builder::{Entity, Field, Read};
//! let error = Model::builder("shop")
//!     .entity("Order", Entity::new("24M").field("id", Field::uuid()))
//!     .read("order", Read::from("Order").filter("ID = :id").rate(100))
//!     .build()
//!     .unwrap_err();
//! assert_eq!(error.diagnostics()[0].path, "reads.order.where[0]");
//! assert_eq!(error.diagnostics()[0].suggestion, "did you mean `id`?");
//! ```

/// Methods that each fill in one key: `set` takes a quantity, `text` a text and `flag` nothing; `push` adds one
/// item to a list, and `extend` several.
macro_rules! keys {
    ($($(#[$doc:meta])* $how:ident $method:ident $(as $key:literal)? ($($argument:tt)*);)*) => {$(
        keys!(@$how $(#[$doc])* $method, [$($key,)? stringify!($method)][0], $($argument)*);
    )*};
    (@set $(#[$doc:meta])* $method:ident, $key:expr, $value:ident: $unit:ty) => {
        $(#[$doc])*
        pub fn $method(self, $value: impl Into<Amount<$unit>>) -> Self {
            Self(self.0.set($key, $value.into().0))
        }
    };
    (@text $(#[$doc:meta])* $method:ident, $key:expr, $value:ident) => {
        $(#[$doc])*
        pub fn $method(self, $value: impl AsRef<str>) -> Self {
            Self(self.0.set($key, text($value)))
        }
    };
    (@flag $(#[$doc:meta])* $method:ident, $key:expr,) => {
        $(#[$doc])*
        pub fn $method(self) -> Self {
            Self(self.0.set($key, bare(true)))
        }
    };
    (@push $(#[$doc:meta])* $method:ident, $key:expr, $value:ident) => {
        $(#[$doc])*
        pub fn $method(self, $value: impl AsRef<str>) -> Self {
            Self(self.0.extend($key, [text($value)]))
        }
    };
    (@extend $(#[$doc:meta])* $method:ident, $key:expr, $values:ident) => {
        $(#[$doc])*
        pub fn $method(self, $values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
            Self(self.0.extend($key, $values.into_iter().map(text)))
        }
    };
}

mod data;
mod draft;
mod patterns;
mod values;

pub use data::{Entity, Field, Relationship};
use draft::{Draft, text};
pub use patterns::{Action, Include, Read, Write};
pub use values::{Amount, Setting};

use super::limits;
use super::syntax::Budget;
use crate::model::diagnostic::ModelError;
use crate::model::{Duration, Model, Node};

impl Model {
    /// Starts a model in Rust; see the [`builder`](crate::builder) module.
    pub fn builder(name: impl AsRef<str>) -> ModelBuilder {
        ModelBuilder(Draft::default().set("name", text(name)).set("reads", Draft::default().into()))
    }
}

/// A model being written.
#[derive(Clone, Debug)]
#[must_use]
pub struct ModelBuilder(Draft);

impl ModelBuilder {
    keys! {
        /// Describes the model.
        text about(description);
        /// How long the design must hold; three years by default.
        set horizon(duration: Duration);
    }

    /// Adds an entity.
    pub fn entity(self, name: impl AsRef<str>, entity: Entity) -> Self {
        Self(self.0.declare("entities", name, entity.0))
    }

    /// Adds a relationship.
    pub fn relationship(self, relationship: Relationship) -> Self {
        Self(self.0.extend("relationships", [relationship.0.into()]))
    }

    /// Adds a read.
    pub fn read(self, name: impl AsRef<str>, read: Read) -> Self {
        Self(self.0.declare("reads", name, read.0))
    }

    /// Adds a write.
    pub fn write(self, name: impl AsRef<str>, write: Write) -> Self {
        Self(self.0.declare("writes", name, write.0))
    }

    /// Pins relatives, such as `Order.lines`, inside their record.
    pub fn embed(self, relationship: impl AsRef<str>) -> Self {
        self.pin(Draft::default().set("embed", text(relationship)))
    }

    /// Pins relatives outside their record.
    pub fn reference(self, relationship: impl AsRef<str>) -> Self {
        self.pin(Draft::default().set("reference", text(relationship)))
    }

    /// Pins a copy of a field, such as `Customer.name`, into another entity's records.
    pub fn copy(self, field: impl AsRef<str>, into: impl AsRef<str>) -> Self {
        self.pin(Draft::default().set("copy", text(field)).set("into", text(into)))
    }

    /// Forbids copies of a field in other entities' records.
    pub fn never_copy(self, field: impl AsRef<str>) -> Self {
        self.pin(Draft::default().set("never_copy", text(field)))
    }

    fn pin(self, pin: Draft) -> Self {
        Self(self.0.extend("pins", [pin.into()]))
    }

    /// Sets an option of a target, as in `("redis", "nodes", 12)`. Dots in `option` lead into nested options.
    pub fn target_option(self, target: &str, option: &str, value: impl Into<Setting>) -> Self {
        let keys: Vec<_> = std::iter::once(target).chain(option.splitn(limits::NESTING, '.')).collect();
        Self(self.0.set_within("targets", &keys, value.into().0))
    }

    /// Checks the model as a file's would be.
    pub fn build(self) -> Result<Model, ModelError> {
        let root = Node::from(self.0);
        Budget::default().spend_tree(&root, 0, &root.span).map_err(|mistake| mistake.into_error(None))?;
        crate::parse::resolve::resolve(&root, None, "")
    }
}
