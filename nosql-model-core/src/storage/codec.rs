//! Between logical requests and an engine's own commands.

use serde::Serialize;

use super::request::{JoinRequest, Reply, Request, StoreError};
use super::structure::StructureId;
use crate::model::value::{Timestamp, Value};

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
    /// Text that ends a string of a JSON artifact, and that the designer replaces by the layout, for `review` to read.
    pub const LAYOUT_SLOT: &str = "<nosql-model layout>";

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

    /// A structure's key and contents on one line, as the engine's users write them.
    fn outline(&self, structure: StructureId) -> String {
        self.placement(structure).container
    }

    /// How a structure is stored, for the layout's [fingerprint](crate::ledger::Fingerprint).
    fn storage(&self, structure: StructureId) -> Storage {
        let Placement { container, kind } = self.placement(structure);
        Storage { container, form: vec![kind] }
    }

    /// Whether a request asks every node, for a reason that [`IndexAccess`](crate::backend::IndexAccess) couldn't know.
    fn scatters(&self, _request: &Request) -> bool {
        false
    }

    /// Whether a join's commands bring all the rows that it asks for, which can depend on the binding.
    fn can_join(&self, _request: &JoinRequest) -> bool {
        true
    }

    /// The files that create the layout, the `schema` script for the engine's own shell first.
    fn artifacts(&self) -> Vec<Artifact> {
        Vec::new()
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

/// How many commands each request of one round became.
#[derive(Default)]
pub(crate) struct Round(Vec<usize>);

impl Round {
    pub(crate) fn encode<C: Codec + ?Sized>(
        codec: &C,
        requests: &[Request],
        now: Timestamp,
    ) -> Result<(Self, Vec<C::Command>), CodecError> {
        let commands = requests.iter().map(|request| codec.encode(request, now)).collect::<Result<Vec<_>, _>>()?;
        Ok((Self(commands.iter().map(Vec::len).collect()), commands.into_iter().flatten().collect()))
    }

    pub(crate) fn decode<C: Codec + ?Sized>(
        &self,
        codec: &C,
        requests: &[Request],
        responses: Vec<C::Response>,
    ) -> Result<Vec<Reply>, CodecError> {
        let (sent, answered) = (self.0.iter().sum::<usize>(), responses.len());
        if sent != answered {
            return Err(CodecError::Malformed(format!("{answered} responses to {sent} commands")));
        }
        let mut responses = responses.into_iter();
        let reply = |(request, sent): (_, &usize)| codec.decode(request, responses.by_ref().take(*sent).collect());
        requests.iter().zip(&self.0).map(reply).collect()
    }
}
