//! What a layout stores, in a form that is short, and the same in every release.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::model::Model;
use crate::model::value::Type;
use crate::storage::checksum::checksum;
use crate::storage::codec::{Codec, Storage};
use crate::storage::layout::StructureLayout;
use crate::storage::structure::{Column, Form, Schema, Shape, Source};

/// The structures that a message names.
const STRUCTURES_NAMED: usize = 8;

/// Identifies how a layout stores its rows. Rates, statistics, patterns and capacity are no part of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    model: String,
    schema_version: u32,
    entities: BTreeSet<String>,
    containers: BTreeSet<String>,
    /// A digest of each structure, by its name.
    structures: BTreeMap<String, String>,
    /// For each structure that is read: its entity, and its digest without the columns that are only written.
    #[serde(skip)]
    read: Vec<(String, String)>,
}

impl Fingerprint {
    /// The fingerprint of a schema as a codec stores it.
    pub fn of(schema: &Schema, codec: &impl Codec) -> Self {
        Self::of_layout(schema, codec, &[])
    }

    /// Only a layout's entries tell that a home has a new field, which can't be unread as it has no other source.
    pub(crate) fn of_layout(schema: &Schema, codec: &impl Codec, entries: &[StructureLayout]) -> Self {
        let model = schema.model();
        let (mut containers, mut structures, mut read) = (BTreeSet::new(), BTreeMap::new(), Vec::new());
        for (id, structure) in schema.structures() {
            let (mut storage, mut rows) = (codec.storage(id), structure.shape.clone());
            let kind = json!([structure.role, structure.unique, structure.counter, structure.unread]);
            let of = |storage: &Storage, rows: &Shape| {
                digest(&json!([storage.container, storage.form, kind, shape(model, rows)]))
            };
            structures.insert(structure.name.clone(), of(&storage, &rows));
            if !structure.unread {
                // They are outside the key and the expiry, but the expiry goes by position.
                let expiry: Vec<String> = rows.expiry.iter().map(|end| rows.columns[end.column].name.clone()).collect();
                let added = entries.get(id.index()).map_or(&[][..], |entry| &entry.unread_columns);
                for unread in rows.columns.extract_if(.., |column| column.unread || added.contains(&column.name)) {
                    storage.form.retain(|part| {
                        !part.strip_prefix(&unread.name).is_some_and(|rest| rest.starts_with(['=', '/']))
                    });
                }
                for (at, name) in expiry.iter().enumerate() {
                    rows.expiry[at].column = rows.find_name(name).unwrap_or_default();
                }
                read.push((model[rows.entity].name.clone(), of(&storage, &rows)));
            }
            containers.extend(structure.base.is_none().then_some(storage.container));
        }
        let entities = model.entities().map(|(_, entity)| entity.name.clone()).collect();
        Self {
            model: model.name().to_owned(),
            schema_version: schema.version(),
            entities,
            containers,
            structures,
            read,
        }
    }

    /// Whether it reads and keeps up just what `stored` has, and adds only new entities, or what it doesn't read.
    /// The first stage of a rollout does, and may be deployed before any step is recorded.
    pub(super) fn extends(&self, stored: &Self) -> bool {
        let known = self.read.iter().filter(|(entity, _)| stored.entities.contains(entity));
        BTreeSet::from_iter(known.map(|(_, digest)| digest)) == BTreeSet::from_iter(stored.structures.values())
    }

    /// Sixteen hexadecimal digits, which two layouts share if they store the same rows in the same way.
    pub fn id(&self) -> String {
        digest(&json!(BTreeSet::from_iter(self.structures.values())))
    }

    pub(super) fn shares_a_container(&self, other: &Self) -> bool {
        !self.containers.is_disjoint(&other.containers)
    }

    /// Whether the two look like designs of one application. A model is often named after its file.
    pub(super) fn resembles(&self, other: &Self) -> bool {
        self.entities == other.entities || (self.model == other.model && !self.entities.is_disjoint(&other.entities))
    }

    /// The structures that one of the two lacks, or stores differently.
    pub(super) fn differences(&self, other: &Self) -> String {
        let apart = |one: &Self, other: &Self| -> Vec<String> {
            let unmatched = one.structures.iter().filter(|(_, own)| other.structures.values().all(|held| held != *own));
            unmatched.map(|(name, _)| name.clone()).collect()
        };
        list(&BTreeSet::from_iter([apart(self, other), apart(other, self)].concat()))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (model, structures) = (self.model.escape_debug(), list(self.structures.keys()));
        write!(f, "layout {} of `{model}` (schema version {}: {structures})", self.id(), self.schema_version)
    }
}

fn list<'n>(names: impl IntoIterator<Item = &'n String>) -> String {
    let mut names: Vec<String> = names.into_iter().map(|name| name.escape_debug().to_string()).collect();
    if names.len() > STRUCTURES_NAMED {
        let rest = names.split_off(STRUCTURES_NAMED);
        names.push(format!("and {} more", rest.len()));
    }
    names.join(", ")
}

/// `described` has no maps, whose order depends on serde_json's features.
pub(crate) fn digest(described: &Json) -> String {
    format!("{:016x}", checksum(described.to_string().bytes()))
}

/// Ledgers hold digests of this, so what it gives for a layout can never change.
fn shape(model: &Model, shape: &Shape) -> Json {
    let (key, rest) = shape.columns.split_at(shape.key_len());
    let key: Vec<Json> = key.iter().map(|held| json!([column(model, held), held.nullable])).collect();
    let rest: BTreeSet<String> = rest.iter().map(|held| column(model, held).to_string()).collect();
    let expands: BTreeSet<String> = shape.expands.iter().map(|route| model.spell_route(route)).collect();
    let filter: BTreeSet<String> = shape.filter.iter().map(|condition| model.spell_condition(condition)).collect();
    let expiry = shape.expiry.iter().map(|end| (&shape.columns[end.column].name, end.keep.millis()));
    let rows = json!([expands, filter, shape.grouped, BTreeSet::from_iter(expiry)]);
    let described = json!([model[shape.entity].name, shape.partition_len, shape.descending, key, rest, rows]);
    if shape.form == Form::Rows { described } else { json!([described, format!("{:?}", shape.form)]) }
}

fn column(model: &Model, column: &Column) -> Json {
    let scale = match column.ty.element().unwrap_or(&column.ty) {
        Type::Decimal { scale } => Some(*scale),
        _ => None,
    };
    let within = match &column.source {
        Source::Shard { of, .. } => of.iter().map(|path| model.spell(path)).collect(),
        Source::Embed(embed) if embed.keyed => json!([embed.role, "keyed", shape(model, &embed.shape)]),
        Source::Embed(embed) => json!([embed.role, embed.limit, shape(model, &embed.shape)]),
        _ if column.is_legible => json!("legible"),
        _ => Json::Null,
    };
    json!([column.name, column.ty.to_string(), scale, column.unread, within])
}
