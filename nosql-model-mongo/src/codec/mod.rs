//! A binding, checked against its schema.

pub(crate) mod document;
mod json;
pub(crate) mod packed;
pub(crate) mod requests;
pub(crate) mod values;

use std::collections::BTreeSet;
use std::sync::Arc;

use nosql_model_core::backend::{Artifact, Codec, CodecError, Placement, Storage};
use nosql_model_core::layout::LayoutError;
use nosql_model_core::request::{Edit, Reply, Request};
use nosql_model_core::structure::{Form, Row, Schema, Shape, StructureId};
use nosql_model_core::value::{Timestamp, Type, Value};

use crate::binding::fields::{Field, Fields, ID, VERSION};
use crate::binding::{self, Binding, CollectionBinding, ENCODING, ID_INDEX, KEY_INDEX, SHARD_INDEX, TTL_INDEX};
use crate::capabilities::{MAX_INDEX_FIELDS, MAX_NAME_BYTES};
use crate::indexes::{IndexPlan, NativeIndex, Origin, direction};
use crate::keys::Ttl;
use crate::keys::sharding::Sharding;
use document::{Document, doc};
use requests::{Command, Filter, Response};

/// Speaks to MongoDB for one layout.
#[derive(Clone, Debug)]
pub struct MongoCodec {
    pub(crate) schema: Schema,
    pub(crate) collections: Arc<[Collection]>,
    /// One for each structure.
    paths: Arc<[AccessPath]>,
}

#[derive(Clone, Debug)]
pub(crate) struct Collection {
    pub(crate) structure: StructureId,
    pub(crate) name: String,
    pub(crate) fields: Fields,
    pub(crate) ttl: Option<Ttl>,
    /// The rows of a usual bucket.
    pub(crate) packed_rows: usize,
    pub(crate) sharding: Option<Sharding>,
    pub(crate) shard_key: Option<crate::ShardKey>,
    /// All but the one on `_id`.
    pub(crate) indexes: Vec<NativeIndex>,
}

/// How a structure's rows are found.
#[derive(Clone, Debug)]
struct AccessPath {
    collection: usize,
    plan: IndexPlan,
    index: Option<String>,
}

/// A structure, with the collection that holds it.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) shape: &'a Shape,
    pub(crate) version: u32,
    /// Whether no two rows have one key.
    pub(crate) distinct_keys: bool,
    pub(crate) collection: &'a Collection,
    pub(crate) plan: &'a IndexPlan,
    /// The index that keeps its order, if it has one.
    pub(crate) index: Option<&'a str>,
}

impl Collection {
    fn new(schema: &Schema, id: StructureId, binding: &CollectionBinding) -> Result<Self, String> {
        let shape = &schema[id].shape;
        check_name(&binding.name)?;
        let mut fields = Fields::choose(schema.model(), shape);
        let is_column = |name: &String| fields.all().iter().any(|field| field.column == *name);
        if let Some(name) = binding.fields.keys().find(|name| !is_column(name)) {
            return Err(format!("the binding names `{name}`, which is no column"));
        }
        let is_bytes = |name: &String| shape.find_name(name).is_some_and(|at| shape.columns[at].ty == Type::Bytes);
        if let Some(name) = binding.hex.iter().find(|name| !is_bytes(name)) {
            return Err(format!("`{name}` is listed under `hex`, and is no column of bytes"));
        }
        if let Some(name) = binding::ordered_bytes(schema, id).iter().find(|name| !binding.hex.contains(name)) {
            return Err(format!("`{name}` is in a key, so it must be listed under `hex`"));
        }
        fields.rebind(&binding.fields, &binding.hex)?;
        let sharding = binding.shard_key.as_ref().map(|key| Sharding::new(key, schema, id, &fields)).transpose()?;
        let (name, shard_key) = (binding.name.clone(), binding.shard_key.clone());
        let (ttl, packed_rows) = (Ttl::of(shape), binding.packed_rows.unwrap_or(1));
        Ok(Self { structure: id, name, fields, ttl, packed_rows, sharding, shard_key, indexes: Vec::new() })
    }

    /// The field that an index's column is read from, with its path from the top of the document.
    pub(crate) fn locate(&self, origin: Origin) -> (&Field, String) {
        match origin {
            Origin::Column(at) | Origin::Element(at) => (&self.fields.list[at], self.fields.list[at].path.clone()),
            Origin::Embedded { embed, column } => {
                let outer = &self.fields.list[embed];
                let inner = outer.embedded.as_ref().map_or(outer, |embedded| &embedded.fields.list[column]);
                (inner, format!("{}.{}", outer.path, inner.path))
            }
        }
    }

    /// The index of that name, on one line.
    pub(crate) fn outline_index(&self, name: &str) -> String {
        let Some(index) = self.indexes.iter().find(|index| index.name == name) else { return String::new() };
        let options = [
            index.unique.then(|| ", unique".to_owned()),
            (!index.partial.is_empty()).then(|| format!(", where {}", index.partial)),
            index.expire_after_seconds.map(|seconds| format!(", expireAfterSeconds: {seconds}")),
        ];
        format!("{} index {}{}", self.name, index.key, String::from_iter(options.into_iter().flatten()))
    }

    /// Whether a request that gives only `_id` goes to every shard.
    pub(crate) fn id_scatters(&self) -> bool {
        self.sharding.as_ref().is_some_and(|sharding| sharding.is_outside_id)
    }

    pub(crate) fn partial_filter(&self, plan: &IndexPlan) -> Filter {
        let mut filter = Filter::default();
        for (column, operator, operand) in &plan.filter {
            filter.add(&self.fields.list[*column].path, operator, operand.clone());
        }
        filter
    }

    fn ordering(&self, name: &str, shape: &Shape, plan: &IndexPlan) -> NativeIndex {
        let parts = plan.origins.iter().zip(&shape.descending);
        let mut key: Document = parts.map(|(origin, down)| (self.locate(*origin).1, direction(*down))).collect();
        // The server allows no second index on `_id` alone.
        if key.iter().all(|(path, _)| path == ID) {
            key.push(VERSION, 1);
        }
        NativeIndex { name: name.to_owned(), key, partial: self.partial_filter(plan).document(), ..Default::default() }
    }

    /// Adds an index, or finds its equivalent, and gives the name that it goes by.
    fn add_index(&mut self, index: NativeIndex) -> String {
        if let Some(held) = self.indexes.iter_mut().find(|held| held.is_equivalent(&index)) {
            held.expire_after_seconds = held.expire_after_seconds.or(index.expire_after_seconds);
            return held.name.clone();
        }
        let name = index.name.clone();
        self.indexes.push(index);
        name
    }

    fn add_upkeep_indexes(&mut self) {
        if let Some((path, seconds)) = self.ttl.map(|ttl| ttl.watches(&self.fields)) {
            let (name, key) = (TTL_INDEX.to_owned(), doc! { path => 1 });
            self.add_index(NativeIndex { name, key, expire_after_seconds: Some(seconds), ..Default::default() });
        }
        if let Some(key) = self.sharding.as_ref().map(|sharding| sharding.pattern.clone()) {
            self.add_index(NativeIndex { name: SHARD_INDEX.to_owned(), key, ..Default::default() });
        }
    }
}

pub(crate) fn check_name(name: &str) -> Result<(), String> {
    let plain = name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
    if plain && (1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Ok(());
    }
    Err(format!("the name {name:?} is not 1 to {MAX_NAME_BYTES} bytes of letters, digits, `_` and `-`"))
}

impl MongoCodec {
    pub(crate) fn new(schema: &Schema, binding: &Binding) -> Result<Self, LayoutError> {
        if binding.encoding != ENCODING {
            let problem = format!("the encoding is {}, and only {ENCODING} can be read", binding.encoding);
            return Err(LayoutError::new("binding", problem));
        }
        let named =
            binding.collections.keys().map(|name| (name, false)).chain(binding.indexes.keys().map(|name| (name, true)));
        for (name, is_index) in named {
            if !schema.structures().any(|(_, found)| found.name == *name && found.base.is_some() == is_index) {
                let kind = if is_index { "an index" } else { "a collection" };
                return Err(LayoutError::new(name, format!("the binding has it as {kind}, and the layout doesn't")));
            }
        }
        let (mut collections, mut paths): (Vec<Collection>, Vec<AccessPath>) = Default::default();
        let mut index_names = BTreeSet::new();
        let journal = CollectionBinding::of_journal();
        for (id, structure) in schema.stored() {
            let fail = |problem: String| LayoutError::new(&structure.name, problem);
            let unbound = || fail("the binding leaves it out".to_owned());
            let shape = &structure.shape;
            let Some(base) = structure.base else {
                let bound = binding.collections.get(&structure.name);
                let bound = bound.or((schema.journal() == Some(id)).then_some(&journal)).ok_or_else(unbound)?;
                if collections.iter().any(|other| other.name == bound.name) {
                    return Err(fail(format!("another structure has the collection `{}`", bound.name)));
                }
                let mut collection = Collection::new(schema, id, bound).map_err(fail)?;
                let plan = IndexPlan::of_collection(shape);
                let index = match shape.key_len() {
                    0 | 1 => Some(ID_INDEX.to_owned()),
                    _ if !bound.key_index => None,
                    2..=MAX_INDEX_FIELDS => Some(collection.add_index(collection.ordering(KEY_INDEX, shape, &plan))),
                    _ => return Err(fail(format!("its key has more parts than an index's {MAX_INDEX_FIELDS}"))),
                };
                paths.push(AccessPath { collection: collections.len(), plan, index });
                collections.push(collection);
                continue;
            };
            let name = binding.indexes.get(&structure.name).ok_or_else(unbound)?;
            check_name(name).map_err(fail)?;
            if binding::RESERVED_INDEXES.contains(&name.as_str()) || !index_names.insert((base, name)) {
                return Err(fail(format!("the index name `{name}` is taken")));
            }
            let plan = IndexPlan::new(schema.model(), structure, &schema[base]);
            let plan = plan.ok_or_else(|| fail("MongoDB can't maintain such an index".to_owned()))?;
            let at = paths[base.index()].collection;
            let collection = &mut collections[at];
            if structure.unique && collection.sharding.is_some() {
                return Err(fail("a sharded collection can't keep it unique".to_owned()));
            }
            let native = NativeIndex { unique: structure.unique, ..collection.ordering(name, shape, &plan) };
            paths.push(AccessPath { collection: at, plan, index: Some(collection.add_index(native)) });
        }
        collections.iter_mut().for_each(Collection::add_upkeep_indexes);
        Ok(Self { schema: schema.clone(), collections: collections.into(), paths: paths.into() })
    }

    pub(crate) fn view(&self, id: StructureId) -> Result<View<'_>, CodecError> {
        let path = self.paths.get(id.index());
        let path = path.ok_or_else(|| CodecError::Unsupported("a structure of another layout".to_owned()))?;
        let structure = &self.schema[id];
        Ok(View {
            shape: &structure.shape,
            version: self.schema.version(),
            distinct_keys: structure.base.is_none() || structure.unique,
            collection: &self.collections[path.collection],
            plan: &path.plan,
            index: path.index.as_deref(),
        })
    }

    /// Whether the worker also has to hear of records that come and go.
    pub fn has_recounts(&self) -> bool {
        self.schema.recounted().next().is_some()
    }

    /// The collections whose change streams a worker follows.
    pub fn watched(&self) -> impl Iterator<Item = &str> {
        let watched = self.collections.iter().filter(|collection| self.schema.is_watched(collection.structure));
        watched.map(|collection| collection.name.as_str())
    }

    /// The row, with only its key filled in, that a change event's `ns.coll` and `documentKey` speak of.
    pub fn changed_row(&self, collection: &str, document_key: &Document) -> Result<(StructureId, Row), CodecError> {
        let found = self.collections.iter().find(|held| held.name == collection);
        let found = found.ok_or_else(|| CodecError::Malformed(format!("a change to the unknown `{collection}`")))?;
        let mut row = found.fields.decode_key(document_key)?;
        row.resize(found.fields.list.len(), Value::Null);
        Ok((found.structure, row))
    }
}

impl Codec for MongoCodec {
    type Command = Command;
    type Response = Response;

    fn encode(&self, request: &Request, now: Timestamp) -> Result<Vec<Command>, CodecError> {
        requests::encode(self, request, now)
    }

    fn decode(&self, request: &Request, responses: Vec<Response>) -> Result<Reply, CodecError> {
        requests::decode(self, request, responses)
    }

    fn placement(&self, structure: StructureId) -> Placement {
        let (container, kind) = match self.view(structure) {
            Ok(View { collection, index: Some(index), .. }) if collection.structure != structure => {
                (format!("{}.{index}", collection.name), "index")
            }
            view => (view.map(|view| view.collection.name.clone()).unwrap_or_default(), "collection"),
        };
        Placement { container, kind: kind.to_owned() }
    }

    fn outline(&self, structure: StructureId) -> String {
        let Ok(View { collection, index, shape, .. }) = self.view(structure) else { return String::new() };
        match index.filter(|_| collection.structure != structure) {
            Some(name) => collection.outline_index(name),
            None if matches!(shape.form, Form::Packed(_)) => {
                format!("{}: buckets of {}", collection.name, collection.fields.outline())
            }
            None => format!("{}: {}", collection.name, collection.fields.outline()),
        }
    }

    fn storage(&self, structure: StructureId) -> Storage {
        let view = self.view(structure).ok().filter(|view| view.collection.structure == structure);
        let fields = view.iter().flat_map(|view| view.collection.fields.all());
        let form: BTreeSet<String> =
            fields.map(|field| format!("{}={},{}", field.column, field.path, field.hex)).collect();
        Storage { container: self.placement(structure).container, form: form.into_iter().collect() }
    }

    fn scatters(&self, request: &Request) -> bool {
        let by_id = |structure| self.view(structure).is_ok_and(|view| view.collection.id_scatters());
        match request {
            Request::Range { fetch, slices, .. } | Request::Count { fetch, slices } => self
                .view(fetch.structure)
                .is_ok_and(|view| slices.iter().any(|slice| view.scatters(slice.prefix.len()))),
            Request::Get { fetch, .. } => by_id(fetch.structure),
            Request::Modify(modification) => by_id(modification.mutation.structure),
            // Only a whole document is sure to have its shard key.
            Request::Commit { mutations, .. } => {
                mutations.iter().any(|mutation| !matches!(mutation.edit, Edit::Put { .. }) && by_id(mutation.structure))
            }
            _ => false,
        }
    }

    fn artifacts(&self) -> Vec<Artifact> {
        vec![Artifact::new("schema.js", self.script())]
    }
}

impl View<'_> {
    /// Whether a query that gives this many key columns goes to every shard.
    pub(crate) fn scatters(&self, given: usize) -> bool {
        let is_given = |lead| self.plan.origins.iter().take(given).any(|origin| *origin == Origin::Column(lead));
        self.collection.sharding.as_ref().is_some_and(|sharding| !sharding.lead.is_some_and(is_given))
    }
}
