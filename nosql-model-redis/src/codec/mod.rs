//! Logical requests as Redis commands, and back.

mod clauses;
mod collections;
pub(crate) mod command;
mod commit;
mod decode;
mod key;
pub(crate) mod library;
mod modify;
mod read;
pub(crate) mod resend;
pub(crate) mod scores;
pub(crate) mod values;

use nosql_model_core::backend::{Artifact, Codec, CodecError, Placement, Storage};
use nosql_model_core::layout::LayoutError;
use nosql_model_core::request::{Reply, Request};
use nosql_model_core::structure::{Column, Schema, Shape, StructureId};
use nosql_model_core::value::{Timestamp, Value};

use crate::binding::{Binding, KeyBinding, Kind, key_prefix, prefix_problem};
use crate::capabilities::{BATCH, MAX_VALUE_BYTES};
use crate::indexes::{Order, PartError};
use crate::keys;
use crate::scripts::schema;
use command::{Command, Response};

pub use key::Key;

/// No binding's stem has an `@`.
const JOURNAL_STEM: &str = "@journal";

/// Speaks for one bound layout.
#[derive(Clone, Debug)]
pub struct RedisCodec {
    pub(crate) schema: Schema,
    /// In the schema's order.
    bindings: Vec<(KeyBinding, Order)>,
    pub(crate) hash_tags: bool,
    cluster: bool,
    pub(crate) prefix: String,
    library: String,
}

/// One structure, with all that it takes to address it.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    codec: &'a RedisCodec,
    pub(crate) binding: &'a KeyBinding,
    pub(crate) shape: &'a Shape,
    order: &'a Order,
    /// Whether it is the index of a scored structure, whose keys it shares.
    pub(crate) is_ranking: bool,
}

impl RedisCodec {
    pub(crate) fn new(schema: &Schema, binding: &Binding, cluster: bool) -> Result<Self, LayoutError> {
        let journal =
            schema.journal().map(|id| KeyBinding { stem: JOURNAL_STEM.to_owned(), ..KeyBinding::of(&schema[id]) });
        let orders =
            schema.stored().map(|(_, structure)| Order::of(&structure.shape, usize::from(structure.base.is_some())));
        Ok(Self {
            schema: schema.clone(),
            bindings: binding.resolve(schema, cluster)?.into_iter().chain(journal).zip(orders).collect(),
            hash_tags: binding.hash_tags,
            cluster,
            prefix: key_prefix(&binding.prefix),
            library: library::name("nosql_model"),
        })
    }

    /// The same layout with `name` as its keys' prefix, in place of the binding's. A name of lower-case letters,
    /// digits and `_` also gets a function library of its own, which can be removed with its keys.
    pub fn in_namespace(&self, name: &str) -> Result<Self, LayoutError> {
        if let Some(problem) = prefix_problem(name).or(name.is_empty().then_some("must not be empty")) {
            return Err(LayoutError::new(name, format!("a namespace {problem}")));
        }
        let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        let library = if is_plain { library::name(name) } else { self.library.clone() };
        Ok(Self { prefix: key_prefix(name), library, ..self.clone() })
    }

    /// The command that loads the function library. A cluster needs it on every primary.
    pub fn load_library(&self) -> Command {
        library::load(&self.library)
    }

    /// The name of the function library that the commands call.
    pub fn library(&self) -> &str {
        &self.library
    }

    /// Whether the commands keep to one slot each, as a cluster demands.
    pub fn suits_cluster(&self) -> bool {
        self.cluster
    }

    /// The commands of `schema.redis`. A cluster needs them on every primary.
    pub fn schema_commands(&self) -> Vec<Command> {
        schema::commands(self)
    }

    /// A pattern for `SCAN` that matches every key of a structure, and perhaps others.
    #[doc(hidden)]
    pub fn key_pattern(&self, structure: StructureId) -> String {
        format!("{}{}*", self.prefix, keys::name(self.place(structure).binding, false, &[]))
    }

    /// The partition of a structure that has the key of this name, if any has.
    #[doc(hidden)]
    pub fn partition_of(&self, structure: StructureId, key: &str) -> Option<Vec<Value>> {
        let Place { binding, shape, .. } = self.place(structure);
        let types: Vec<_> = shape.partition_key().iter().map(|column| &column.ty).collect();
        keys::partition(binding, self.hash_tags, &types, key.strip_prefix(&self.prefix)?)
    }

    pub(crate) fn place(&self, id: StructureId) -> Place<'_> {
        let (binding, order) = &self.bindings[id.index()];
        Place { codec: self, binding, shape: &self.schema[id].shape, order, is_ranking: self.schema[id].base.is_some() }
    }

    /// The keys, slices or mutations that one command takes.
    fn batch(&self) -> usize {
        if self.cluster { 1 } else { BATCH }
    }

    fn call(&self, verb: &str, function: &str, keys: Vec<String>) -> Command {
        Command::new(verb).arg(format!("{}_{function}", self.library)).arg(keys.len().to_string()).args(keys)
    }
}

impl Place<'_> {
    fn key(&self, partition: &[Value]) -> String {
        self.codec.prefix.clone() + &keys::name(self.binding, self.codec.hash_tags, partition)
    }

    fn expiry_key(&self, partition: &[Value]) -> String {
        self.codec.prefix.clone() + &keys::expiry_name(self.binding, self.codec.hash_tags, partition)
    }

    fn holes(&self) -> Vec<Value> {
        self.shape.partition_key().iter().map(|column| Value::Unbound(column.name.clone())).collect()
    }

    pub(crate) fn template(&self) -> String {
        self.key(&self.holes())
    }

    pub(crate) fn expiry_template(&self) -> String {
        self.expiry_key(&self.holes())
    }

    fn unrepresentable(&self, column: usize, problem: String) -> CodecError {
        let column = self.shape.columns.get(column).map_or("", |column| &column.name);
        CodecError::Unrepresentable { place: format!("{}.{column}", self.binding.structure), problem }
    }

    fn bad_part(&self, (at, problem): PartError) -> CodecError {
        self.unrepresentable(self.shape.partition_len + at, problem)
    }

    fn unsupported(&self, problem: &str) -> CodecError {
        CodecError::Unsupported(format!("{}: {problem}", self.binding.structure))
    }
}

impl Codec for RedisCodec {
    type Command = Command;
    type Response = Response;

    fn encode(&self, request: &Request, now: Timestamp) -> Result<Vec<Command>, CodecError> {
        let commands = match request {
            Request::Get { fetch, keys } => self.get(fetch, keys)?,
            Request::Range { fetch, slices, reverse, limit } => self.range(fetch, slices, *reverse, *limit)?,
            Request::Count { fetch, slices } => self.count(fetch, slices)?,
            Request::Scan(fetch) => {
                return Err(self.place(fetch.structure).unsupported("Redis can't scan a structure"));
            }
            Request::Commit { mutations, atomic } => self.commit(mutations, *atomic, now)?,
            Request::Modify(modification) => vec![self.modify(modification, now)?],
            _ => return Err(CodecError::unknown_kind()),
        };
        match commands.iter().flat_map(|command| &command.words).find(|word| word.len() > MAX_VALUE_BYTES) {
            Some(word) => Err(CodecError::Unrepresentable {
                place: "a key, value or member".to_owned(),
                problem: format!("{} bytes are more than Redis's 512 MiB", word.len()),
            }),
            None => Ok(commands),
        }
    }

    fn decode(&self, request: &Request, responses: Vec<Response>) -> Result<Reply, CodecError> {
        match request {
            Request::Get { fetch, keys } => self.found(fetch, keys, responses),
            Request::Range { fetch, slices, reverse, limit } => self.runs(fetch, slices, (*reverse, *limit), responses),
            Request::Count { slices, .. } => self.counts(slices, responses),
            Request::Scan(fetch) => Err(self.place(fetch.structure).unsupported("Redis can't scan a structure")),
            Request::Commit { mutations, atomic } => self.outcome(mutations, *atomic, responses),
            Request::Modify(modification) => self.modified(modification, responses),
            _ => Err(CodecError::unknown_kind()),
        }
    }

    fn placement(&self, structure: StructureId) -> Placement {
        let place = self.place(structure);
        Placement { container: place.template(), kind: place.binding.kind.name().to_owned() }
    }

    fn outline(&self, structure: StructureId) -> String {
        let place = self.place(structure);
        let names = |columns: &[Column]| Vec::from_iter(columns.iter().map(|it| it.name.as_str())).join(", ");
        let shape = &self.schema[self.schema[structure].base.unwrap_or(structure)].shape;
        let (sort, rest) = shape.columns[shape.partition_len..].split_at(shape.sort_key().len());
        let held = match place.binding.kind {
            Kind::Zset if place.is_ranking || place.is_scored() => {
                format!("member {}; score {}", names(sort), names(rest))
            }
            Kind::Zset | Kind::Set | Kind::List => format!("member {}", names(&shape.columns[shape.partition_len..])),
            _ => names(&shape.columns[shape.partition_len..]),
        };
        let key = format!("{} {}", place.binding.kind.name().to_uppercase(), place.template());
        if held.is_empty() { key } else { format!("{key}: {held}") }
    }

    fn storage(&self, structure: StructureId) -> Storage {
        let Place { binding, shape, .. } = self.place(structure);
        let mut form = vec![binding.kind.name().to_owned(), self.hash_tags.to_string()];
        // Only a hash names its values, and only it has no version in its name.
        if binding.kind != Kind::Hash {
            form.push(binding.version.to_string());
            form.extend(shape.columns.iter().map(|column| column.name.clone()));
        }
        Storage { container: binding.stem.clone(), form }
    }

    fn artifacts(&self) -> Vec<Artifact> {
        schema::artifacts(self)
    }
}
