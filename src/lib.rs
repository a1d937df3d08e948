//! Designs MongoDB, DynamoDB, Cassandra and Redis schemas from one workload model.
//!
//! A [`Model`] says what an application stores and how it reads and writes it. A [`Modeler`] turns that into a
//! [`Design`] for one engine: the structures and their keys, the requests that serve each pattern, how big and hot
//! they get, and the reason for each choice. Nothing here talks to a database.
//!
//! ```
//! use nosql_model::design::Access;
//! use nosql_model::{Cassandra, Designer, Model, Modeler, text};
//!
//! let model = Model::from_yaml(
//!     "
//! name: shop
//! entities:
//!   Customer: {count: 2M, fields: {id: uuid, name: string}}
//!   Order: {count: 24M, fields: {id: uuid, placed_at: timestamp, total: decimal}}
//! relationships:
//!   - {kind: one-to-many, from: Customer.orders, to: Order.customer, largest: 5k}
//! reads:
//!   order_history:
//!     from: Order
//!     where: [customer.id = :customer]
//!     order_by: [placed_at desc]
//!     limit: 20
//!     rate: 500/s
//! writes:
//!   place_order: {insert: Order, rate: 1/s}
//! ",
//! )?;
//! let design = Designer::<Cassandra>::new().design(&model)?;
//!
//! // One query, within one customer's partition.
//! let history = &design.reads[0];
//! assert_eq!((history.access, history.requests), (Access::Range, 1));
//! println!("{}", text::render(&design, text::Options::default()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A mistake in the model is an error, with its place and a suggestion. A weakness in a design, such as a hot
//! partition, is not: it is one of the design's [`findings`](Design::findings).
//!
//! ```
//! let error = nosql_model::Model::from_yaml(
//!     "entities: {Order: {count: 24M, fields: {id: uuid}}}
//! reads: {order: {from: Ordr, where: [id = :id], rate: 100/s}}",
//! )
//! .unwrap_err();
//! assert_eq!(error.diagnostics()[0].suggestion, "did you mean `Order`?");
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | Write a model in Rust | [`builder`] |
//! | Design for every engine | [`modelers`] |
//! | Judge a layout of your own, or get its scripts and samples | [`Modeler::evaluate`], [`Modeler::artifacts`] |
//! | Review a layout file, CQL, a CloudFormation template or `getIndexes()` | [`Modeler::review`], [`layout::LayoutFile`] |
//! | Choose an engine, or make a report for a review | `compare`, `report` |
//! | Put in your own judgement | [`policy`], [`rule`] |
//! | Use a saved design in an application | [`runtime`], `generate` |
//! | Property-test a rule, or check a modeler or backend | `testing` |
//! | Make a model from SQL | `import` |
//! | Go from a deployed design to the next | [`Designer::redesign`], [`rollout`] |
//! | Add an engine | [`backend`] |
//!
//! Each engine is behind a default feature: `mongo`, `dynamo`, `cassandra` and `redis`. So are `design`, which is
//! all that makes or judges a design, the readers `yaml` and `toml`, and the modules `compare` and `report`. An
//! application that runs a saved design needs only its engine's feature. The modules `import`, `generate` and
//! `testing` are off by default, behind the features `import`, `generate` and `proptest`.

#[cfg(feature = "compare")]
pub mod compare;
#[cfg(feature = "generate")]
pub mod generate;
#[cfg(feature = "import")]
pub mod import;
#[cfg(feature = "report")]
pub mod report;
#[cfg(feature = "design")]
pub mod text;

pub use nosql_model_core::{Deployment, Design, DesignError, Model, ModelError};
#[cfg(feature = "design")]
pub use nosql_model_core::{Designer, Modeler, modeler, policy, rollout, simulation};
pub use nosql_model_core::{
    backend, builder, call, design, diagnostic, execute, layout, ledger, memory, model, native, request, rule, runtime,
    sample, structure, value,
};

#[cfg(feature = "proptest")]
pub use nosql_model_core::testing;

#[cfg(feature = "cassandra")]
pub use nosql_model_cassandra::{self as cassandra, Cassandra};
#[cfg(feature = "dynamo")]
pub use nosql_model_dynamo::{self as dynamo, Dynamo};
#[cfg(feature = "mongo")]
pub use nosql_model_mongo::{self as mongo, Mongo};
#[cfg(feature = "redis")]
pub use nosql_model_redis::{self as redis, Redis};

/// The default modeler of each engine whose feature is on.
///
/// ```
/// let modelers = nosql_model::modelers();
/// let targets: Vec<_> = modelers.iter().map(|modeler| modeler.target()).collect();
/// assert_eq!(targets, ["mongo", "dynamo", "cassandra", "redis"]);
/// ```
#[cfg(feature = "design")]
pub fn modelers() -> Vec<Box<dyn modeler::DynModeler>> {
    vec![
        #[cfg(feature = "mongo")]
        Designer::<Mongo>::new().boxed(),
        #[cfg(feature = "dynamo")]
        Designer::<Dynamo>::new().boxed(),
        #[cfg(feature = "cassandra")]
        Designer::<Cassandra>::new().boxed(),
        #[cfg(feature = "redis")]
        Designer::<Redis>::new().boxed(),
    ]
}
