//! A binding resolved against its schema.

mod json;
pub(crate) mod requests;
mod resolve;
pub(crate) mod values;

use nosql_model_core::backend::{Artifact, Codec, CodecError, KeyCodec, Placement, Storage};
use nosql_model_core::request::{JoinRequest, Reply, Request};
use nosql_model_core::structure::{Row, Schema, Shape, Structure, StructureId};
use nosql_model_core::value::{Timestamp, Value};

use crate::binding::Projection;
use crate::binding::definition::{IndexDefinition, TableDefinition};
use crate::keys::KeyFormat;
use crate::scripts::{schema, templates};
use crate::{Command, Item, Response};
use requests::collection::Collection;
use requests::{decode, item, read, write};
use values::Attribute;

/// Speaks DynamoDB's API for one bound layout.
#[derive(Clone, Debug)]
pub struct DynamoCodec {
    pub(crate) schema: Schema,
    tables: Vec<TableDefinition>,
    /// One for each structure.
    places: Vec<Place>,
}

#[derive(Clone, Debug)]
struct Place {
    table: usize,
    index: Option<usize>,
    keys: Option<KeyFormat>,
    attributes: Vec<Attribute>,
}

/// One structure, with where and how it is kept.
#[derive(Clone, Copy)]
pub(crate) struct Located<'a> {
    pub(crate) codec: &'a DynamoCodec,
    pub(crate) id: StructureId,
    pub(crate) structure: &'a Structure,
    pub(crate) table: &'a TableDefinition,
    pub(crate) index: Option<&'a IndexDefinition>,
    /// `None` in a multi-attribute index.
    pub(crate) keys: Option<&'a KeyFormat>,
    /// One for each column.
    pub(crate) attributes: &'a [Attribute],
}

impl DynamoCodec {
    /// The tables to create.
    pub fn tables(&self) -> &[TableDefinition] {
        &self.tables
    }

    /// Whether the worker also has to hear of records that come and go.
    pub fn has_recounts(&self) -> bool {
        self.schema.recounted().next().is_some()
    }

    /// The watched structure that a key from `table`'s stream belongs to, and a row that holds only that key.
    pub fn changed(&self, table: &str, key: &Item) -> Option<(StructureId, Row)> {
        let mut watched = self.all().filter(|found| found.table.name == table && self.schema.is_watched(found.id));
        watched.find_map(|found| {
            let mut row = decode::key(found, key).ok()?;
            row.resize(found.attributes.len(), Value::Null);
            Some((found.id, row))
        })
    }

    /// Whether `item`, which holds `row`, has other index keys than the row calls for.
    #[doc(hidden)]
    pub fn is_misfiled(&self, structure: StructureId, row: &[Value], item: &Item) -> bool {
        let Ok(found) = self.locate(structure) else { return false };
        let Ok(right) = item::whole(found, row) else { return false };
        let mut keys = found.table.indexes.iter().flat_map(|index| &index.key);
        keys.any(|key| right.get(&key.attribute_name) != item.get(&key.attribute_name))
    }

    pub(crate) fn locate(&self, id: StructureId) -> Result<Located<'_>, CodecError> {
        let located = self.places.get(id.index()).map(|place| {
            let table = &self.tables[place.table];
            let index = place.index.map(|index| &table.indexes[index]);
            let (structure, keys) = (&self.schema[id], place.keys.as_ref());
            Located { codec: self, id, structure, table, index, keys, attributes: &place.attributes }
        });
        located.ok_or_else(|| CodecError::Unsupported("the structure is of another layout".to_owned()))
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = Located<'_>> {
        self.schema.structures().filter_map(|(id, _)| self.locate(id).ok())
    }
}

impl<'a> Located<'a> {
    /// The item type that this is, or that it is an index of.
    pub(crate) fn item_type(self) -> Located<'a> {
        self.structure.base.and_then(|base| self.codec.locate(base).ok()).unwrap_or(self)
    }

    pub(crate) fn indexes(self) -> impl Iterator<Item = Located<'a>> {
        self.codec.schema.indexes(self.id).filter_map(move |(id, _)| self.codec.locate(id).ok())
    }

    /// The table's name, and the index's after it.
    pub(crate) fn container(self) -> String {
        self.index.map_or_else(|| self.table.name.clone(), |index| format!("{}.{}", self.table.name, index.name))
    }

    /// Its key as a person would write it.
    pub(crate) fn key_template(self) -> String {
        let shape = &self.structure.shape;
        let parts: Vec<String> = match self.keys {
            Some(keys) => {
                keys.halves().iter().map(|key| format!("{} = {}", key.attribute, key.template(shape))).collect()
            }
            None => self.attributes.iter().take(shape.key_len()).map(|attribute| attribute.name.clone()).collect(),
        };
        parts.join(", ")
    }

    pub(crate) fn unrepresentable(self, problem: String) -> CodecError {
        CodecError::Unrepresentable { place: self.structure.name.clone(), problem }
    }

    pub(crate) fn unsupported(self, problem: &str) -> CodecError {
        CodecError::Unsupported(format!("{}: {problem}", self.structure.name))
    }
}

impl Codec for DynamoCodec {
    type Command = Command;
    type Response = Response;

    fn encode(&self, request: &Request, now: Timestamp) -> Result<Vec<Command>, CodecError> {
        match request {
            Request::Get { fetch, keys } => read::get(self.locate(fetch.structure)?, fetch, keys),
            Request::Scan(fetch) => read::scan(self.locate(fetch.structure)?, fetch).map(|scan| vec![scan]),
            Request::Range { .. } | Request::Count { .. } => {
                Ok(read::queries(self, request)?.into_iter().flatten().collect())
            }
            Request::Commit { mutations, atomic } => write::commit(self, mutations, *atomic, now),
            Request::Modify(modification) => Ok(vec![write::modify(self, modification, now)?]),
            Request::Join(join) => match Collection::of(self, join) {
                Some(collection) => Ok(vec![collection.query()?]),
                None => self.encode(&join.root, now),
            },
            _ => Err(CodecError::unknown_kind()),
        }
    }

    fn decode(&self, request: &Request, responses: Vec<Response>) -> Result<Reply, CodecError> {
        decode::reply(self, request, responses)
    }

    fn can_join(&self, request: &JoinRequest) -> bool {
        Collection::of(self, request).is_some()
    }

    fn placement(&self, structure: StructureId) -> Placement {
        let found = self.locate(structure).ok();
        let kind =
            found.and_then(|found| found.index).map_or("table", |index| if index.is_local { "lsi" } else { "gsi" });
        Placement { container: found.map(Located::container).unwrap_or_default(), kind: kind.to_owned() }
    }

    fn outline(&self, structure: StructureId) -> String {
        let Ok(found) = self.locate(structure) else { return String::new() };
        let mut held: Vec<&str> = match found.index.map(|index| &index.projection) {
            Some(Projection::All) => vec!["all attributes"],
            // Item types that share an index share its projection.
            Some(projection) => {
                let is_own = |name: &&str| found.item_type().attributes.iter().any(|it| it.name == *name);
                projection.included().iter().map(String::as_str).filter(is_own).collect()
            }
            None => found.attributes[found.structure.shape.key_len()..].iter().map(|it| it.name.as_str()).collect(),
        };
        held.dedup();
        let with = if held.is_empty() { String::new() } else { format!("; {}", held.join(", ")) };
        format!("{}: {}{with}", found.container(), found.key_template())
    }

    fn storage(&self, structure: StructureId) -> Storage {
        let (mut form, container) = (Vec::new(), self.placement(structure).container);
        if let Ok(found) = self.locate(structure) {
            let halves = found.keys.iter().flat_map(|keys| keys.halves());
            form.extend(halves.map(|half| format!("{}:{}", half.attribute, half.prefix)));
            name_attributes(&found.structure.shape, found.attributes, "", &mut form);
        }
        form.sort();
        Storage { container, form }
    }

    fn artifacts(&self) -> Vec<Artifact> {
        vec![
            Artifact::new("schema.sh", schema::schema(self)),
            Artifact::new("cloudformation.yaml", templates::cloudformation(self)),
            Artifact::new("main.tf", templates::terraform(self)),
        ]
    }
}

/// Adds `column=attribute` for each column that is stored, at any depth.
fn name_attributes(shape: &Shape, attributes: &[Attribute], within: &str, names: &mut Vec<String>) {
    for (column, attribute) in shape.columns.iter().zip(attributes).filter(|(_, attribute)| attribute.stored) {
        names.push(format!("{within}{}={}", column.name, Vec::from_iter(attribute.path()).join(".")));
        if let Some(embed) = column.embed() {
            name_attributes(&embed.shape, &attribute.nested, &format!("{within}{}/", column.name), names);
        }
    }
}

/// A key is an item's `PK` and `SK`. Its other attributes are ignored.
impl KeyCodec for DynamoCodec {
    type Key = Item;

    fn build_key(&self, structure: StructureId, key: &[Value]) -> Result<Item, CodecError> {
        item::key(self.locate(structure)?, key)
    }

    fn parse_key(&self, structure: StructureId, key: &Item) -> Result<Vec<Value>, CodecError> {
        decode::key(self.locate(structure)?, key).map_err(CodecError::Malformed)
    }
}
