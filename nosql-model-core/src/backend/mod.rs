//! What a backend tells core about its engine, and how it turns requests into the engine's own.
//!
//! A backend implements [`Engine`], [`Backend`] and [`Codec`]; [`Designer`](crate::Designer) then makes a
//! [`Modeler`](crate::Modeler) of it.

mod evolve;
mod profile;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use evolve::{Alteration, Evolving};
pub use profile::{Capabilities, CostWeights, CostWeightsOptions, LatencyModel, LatencyModelOptions};
pub use profile::{Limits, LimitsOptions, Profile, Transactions};

#[doc(hidden)]
pub use crate::estimate::expected;

use crate::design::Design;
use crate::diagnostic::ModelError;
use crate::layout::{LayoutError, LayoutFile};
use crate::model::Model;
use crate::native::{NativeSchema, Origin};
use crate::request::{Reply, Request, StoreError};
use crate::rule::RuleInfo;
use crate::runtime::Round;
use crate::sample::Samples;
use crate::structure::{Schema, Structure, StructureId};
use crate::value::{Timestamp, Value};

/// What the planner and the search ask about an engine. Every answer must depend on its arguments alone.
pub trait Engine {
    /// Its capabilities, limits and prices, with the user's options applied.
    fn profile(&self) -> &Profile;

    /// How the engine would maintain `index` over `base`; `None` if it can't. Names may still be empty.
    ///
    /// `base` stores all that the index holds. They have the same entity, and the index is no group. Where the
    /// index expands further than its base, or has an element in its key, a row has several entries; reads
    /// then always give that key column's value.
    fn index(&self, _model: &Model, _index: &Structure, _base: &Structure) -> Option<IndexAccess> {
        None
    }

    /// The bytes of one row whose columns are as big as `extents` says. `base` is set for an index.
    fn size(&self, model: &Model, structure: &Structure, base: Option<&Structure>, extents: &[Extent]) -> RowSize;

    /// The load of reading `rows` rows, `bytes` in all, from one partition, in the units of [`Limits`].
    fn read_units(&self, _rows: f64, _bytes: f64, _strong: bool) -> f64 {
        1.0
    }

    /// The load of writing one row or index entry of `bytes`, in the units of [`Limits`].
    fn write_units(&self, _bytes: f64, _in_transaction: bool) -> f64 {
        1.0
    }
}

/// How an index that the engine maintains behaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct IndexAccess {
    /// It can't bound or order by its sort key, so it is only asked for whole partitions, without a limit.
    pub unordered: bool,
    /// It may lag behind its base, so no strong read uses it.
    pub lags: bool,
    /// A read asks every node.
    pub scatters: bool,
    /// An entry holds only the key, and the engine fetches the base row for the rest.
    pub fetches_base: bool,
    /// The backend writes its key into the base row, so an update needs all the key's inputs.
    pub composed_key: bool,
}

/// How big one column's value is, on average or at most.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Extent {
    /// The bytes of a string, enum, bytes or json value or element; the significant digits of an int or decimal.
    pub length: f64,
    /// The standard deviation of those bytes.
    pub deviation: f64,
    /// The elements of a collection, or the rows of an embed.
    pub items: f64,
    /// The bytes of a map's key.
    pub key_length: f64,
    /// The share of rows that have a value.
    pub present: f64,
    /// In a key on an engine with no partitions: the different keys, taken up to and including this column.
    pub prefixes: f64,
    /// The rows that share each of those.
    pub repeats: f64,
    /// The columns of one embedded row.
    pub nested: Vec<Extent>,
}

/// The bytes of one row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RowSize {
    /// What the engine's size limit and units count: the document, item or row.
    pub record: f64,
    /// What storing it takes, with the engine's overhead, before compression and replication.
    pub stored: f64,
    /// What each partition takes besides its rows.
    pub per_partition: f64,
}

/// The bytes that reads and writes of a structure count once it is bound, with what its neighbours add.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[doc(hidden)]
pub struct BoundSize {
    /// An average row.
    pub record: f64,
    /// All that a scan of it examines.
    pub scanned: f64,
    /// For an index, what an entry adds to its base's row.
    pub in_base: f64,
}

/// How a design's plans use one structure.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Usage {
    /// Whether any plan sends it a range or a count.
    pub ranged: bool,
    /// Whether any mutation of it has a guard.
    pub guarded: bool,
    /// The columns that updates change.
    pub updated: Vec<usize>,
    /// Requests a second that read it.
    pub reads_per_s: f64,
    /// Rows a second that are put, or accumulated into.
    pub inserts_per_s: f64,
    /// Rows a second that are updated.
    pub updates_per_s: f64,
    /// Rows a second that are deleted, those whose key moves among them.
    pub deletes_per_s: f64,
    /// The share of the engine's limit that its busiest partition takes at peak.
    pub utilization: f64,
    /// The read units a second that it takes when every pattern peaks.
    pub peak_read_units: f64,
    /// Of those, the units of strong reads.
    pub peak_strong_read_units: f64,
    /// Of those, the units of reads that ask every node.
    pub peak_scattered_read_units: f64,
    /// The write units a second that it takes then.
    pub peak_write_units: f64,
    /// Each step of a pattern that reads it by range, count or scan.
    pub runs: Vec<RunsRead>,
    /// Its rows at the horizon.
    pub rows: f64,
    /// For each key column: how many values it has, and the share of rows that hold the commonest.
    pub key_values: Vec<(f64, f64)>,
    /// Its columns' average sizes.
    pub average: Vec<Extent>,
    /// Its columns' greatest sizes.
    pub largest: Vec<Extent>,
}

/// A step that reads runs of a structure's rows.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RunsRead {
    /// The read or write that takes it.
    pub pattern: String,
    /// The rows that it examines in a usual call.
    pub rows: f64,
}

/// One engine's part in a design.
pub trait Backend: Engine + Sized {
    /// The target's name in a model file and a design.
    const TARGET: &'static str;

    /// The target's entry under a model's `targets`.
    type Options: Clone + Default + Serialize + DeserializeOwned + JsonSchema;
    /// The native names, key encodings and containers of a layout's structures, as a layout file keeps them.
    type Binding: Clone + Serialize + DeserializeOwned + JsonSchema;
    /// What speaks for one bound layout.
    type Codec: Codec;

    /// The backend with these options; or which option is unusable, and why.
    fn new(options: Self::Options) -> Result<Self, OptionError>;

    /// Names the structures and packs them into containers. `usage` has an entry for each structure.
    fn bind(&self, schema: &Schema, usage: &[Usage]) -> Self::Binding;

    /// Checks a binding, which may be someone else's, against its schema.
    fn codec(&self, schema: &Schema, binding: &Self::Binding) -> Result<Self::Codec, LayoutError>;

    /// Each structure's size under a binding, if that can differ from [`Engine::size`]. A design's units and heat
    /// follow these; its plans stay as they are.
    #[doc(hidden)]
    fn bound_sizes(&self, _codec: &Self::Codec, _usage: &[Usage]) -> Vec<BoundSize> {
        Vec::new()
    }

    /// Adds what only this engine knows to a finished design: findings, decisions, companion structures, money.
    /// `design.structures` starts in the schema's order.
    fn review(&self, _schema: &Schema, _codec: &Self::Codec, _usage: &[Usage], _design: &mut Design) {}

    /// The rules that only [`Backend::review`] reports.
    fn rules() -> &'static [RuleInfo] {
        &[]
    }

    /// The engine's own schema language that [`Backend::read_native`] reads, for messages: `CQL DDL`.
    #[doc(hidden)]
    const NATIVE_FORMAT: Option<&'static str> = None;

    /// What a file in the engine's own schema language declares; `None` if it is not in that language.
    #[doc(hidden)]
    fn read_native(_file: &LayoutFile) -> Option<Result<NativeSchema, ModelError>> {
        None
    }

    /// A binding that keeps a native schema's containers and names. `origins` has an entry for each structure,
    /// which is `None` for one that the schema lacks.
    #[doc(hidden)]
    fn bind_native(&self, schema: &Schema, usage: &[Usage], _origins: &[Option<Origin<'_>>]) -> Self::Binding {
        self.bind(schema, usage)
    }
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
    #[doc(hidden)]
    pub fn unless_at_least_one<const N: usize>(amounts: [(&str, f64); N]) -> Result<(), Self> {
        match amounts.into_iter().find(|(_, amount)| !(amount.is_finite() && *amount >= 1.0)) {
            Some((option, _)) => Err(Self { option: option.into(), problem: "must be at least 1".into() }),
            None => Ok(()),
        }
    }
}

/// Where a structure lives on its engine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The native object that holds it.
    pub container: String,
    /// That object's kind, as `table` or `zset`.
    pub kind: String,
}

/// How a structure's rows are stored natively. Ledgers hold a digest of it, so it can never change for a binding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Storage {
    /// The collection, table or key stem that holds them.
    pub container: String,
    /// The native names and encodings that two layouts must agree on to share them, in any fixed order. A part that
    /// is about one column begins with its name, and `=` or `/`.
    pub form: Vec<String>,
}

/// A file that a design comes with.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Artifact {
    /// Its name, as `schema.cql`.
    pub name: String,
    /// Its text.
    pub text: String,
}

impl Artifact {
    /// A file of that name and text.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }
}

/// Turns requests into an engine's commands and its responses into replies, with no I/O.
pub trait Codec {
    /// What a driver sends as one request. A design's `steps` are these, serialized.
    type Command: Serialize;
    /// What a driver got for one command.
    type Response;

    /// The commands for a request, which a driver may send at once. In a template, any value may be
    /// [`Value::Unbound`], a whole embed too.
    fn encode(&self, request: &Request, now: Timestamp) -> Result<Vec<Self::Command>, CodecError>;

    /// The reply to a request, given a response for each of its commands, in order.
    fn decode(&self, request: &Request, responses: Vec<Self::Response>) -> Result<Reply, CodecError>;

    /// Where a structure lives.
    fn placement(&self, structure: StructureId) -> Placement;

    /// How a structure is stored, for the layout's [fingerprint](crate::ledger::Fingerprint).
    fn storage(&self, structure: StructureId) -> Storage {
        let Placement { container, kind } = self.placement(structure);
        Storage { container, form: vec![kind] }
    }

    /// Whether a request asks every node, for a reason that [`IndexAccess`] couldn't know.
    fn scatters(&self, _request: &Request) -> bool {
        false
    }

    /// The files that create the layout, the `schema` script for the engine's own shell first.
    fn artifacts(&self) -> Vec<Artifact> {
        Vec::new()
    }

    /// The `sample-data` and `queries` scripts for that shell, and `samples.json`.
    fn sample_artifacts(&self, _samples: &Samples) -> Result<Vec<Artifact>, CodecError> {
        Ok(Vec::new())
    }

    /// The replies to a round, given a way to send its commands: all that a [`Store`](crate::request::Store) does.
    fn answer(
        &self,
        requests: &[Request],
        now: Timestamp,
        send: impl FnOnce(Vec<Self::Command>) -> Result<Vec<Self::Response>, StoreError>,
    ) -> Result<Vec<Reply>, StoreError>
    where
        Self: Sized,
    {
        let (round, commands) = Round::encode(self, requests, now)?;
        Ok(round.decode(self, requests, send(commands)?)?)
    }
}

/// A codec that can give a row's key as the engine holds it. Applications use it through
/// [`Deployment::build_key`](crate::Deployment::build_key).
pub trait KeyCodec: Codec {
    /// A native key.
    type Key;

    /// The native key for a value of each key column, of a structure that is no index.
    fn build_key(&self, structure: StructureId, key: &[Value]) -> Result<Self::Key, CodecError>;

    /// The inverse of [`KeyCodec::build_key`].
    fn parse_key(&self, structure: StructureId, key: &Self::Key) -> Result<Vec<Value>, CodecError>;
}

/// A request or response that can't be carried exactly.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CodecError {
    /// A value is beyond what the engine can hold there.
    #[error("{place}: {problem}")]
    Unrepresentable {
        /// The structure and column.
        place: String,
        /// The limit that it passes.
        problem: String,
    },
    /// A response is not what its command asks for, or stored data is not in the layout's shape.
    #[error("unexpected response: {0}")]
    Malformed(String),
    /// The request is outside the backend's capabilities.
    #[error("unsupported request: {0}")]
    Unsupported(String),
}

impl CodecError {
    /// For a kind of request, edit or guard that the backend doesn't know, and so has no capability for.
    pub fn unknown_kind() -> Self {
        Self::Unsupported("it is of a kind that this backend doesn't know".to_owned())
    }
}
