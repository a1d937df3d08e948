//! A collection's `$jsonSchema`. It allows further fields, so that a later version can add some.

use nosql_model_core::model::Model;
use nosql_model_core::structure::{Column, Shape, Source};
use nosql_model_core::value::Type;

use crate::binding::fields::{EXPIRES_AT, Field, Fields, ID, Node, VERSION};
use crate::codec::document::{Bson, Document, doc};
use crate::codec::packed;
use crate::codec::values::{MAP_KEY, MAP_VALUE};
use crate::keys::Ttl;

pub(crate) fn json_schema(model: &Model, shape: &Shape, fields: &Fields) -> Document {
    let (level, is_packed) = (Level { model, shape, fields }, packed::unit(shape).is_some());
    let (outer, inner) = fields.tree.split_at(if is_packed { 1 } else { fields.tree.len() });
    let mut object = level.object(outer);
    if is_packed {
        object.required.push(packed::ROWS.to_owned());
        object.properties.push(
            packed::ROWS,
            doc! { "bsonType" => "object", "additionalProperties" => level.object(inner).schema() },
        );
    }
    if Ttl::of(shape) == Some(Ttl::Computed) {
        object.properties.push(EXPIRES_AT, of_type("date"));
    }
    object.required.push(VERSION.to_owned());
    object.properties.push(VERSION, of_type(integer()));
    object.schema()
}

#[derive(Default)]
struct Object {
    required: Vec<String>,
    properties: Document,
}

impl Object {
    fn schema(self) -> Document {
        let mut schema = of_type("object");
        if !self.required.is_empty() {
            schema.push("required", self.required);
        }
        schema.push_filled("properties", self.properties);
        schema
    }
}

struct Level<'a> {
    model: &'a Model,
    shape: &'a Shape,
    fields: &'a Fields,
}

impl Level<'_> {
    fn object(&self, nodes: &[(String, Node)]) -> Object {
        let mut object = Object::default();
        for (name, node) in nodes {
            let (schema, required) = match node {
                Node::Column(at) => self.column(*at),
                Node::Subdocument(inner) => {
                    let inner = self.object(inner);
                    let required = !inner.required.is_empty();
                    (inner.schema(), required)
                }
            };
            object.properties.push(name, schema);
            object.required.extend((required && (name != ID || self.fields.key_len == 0)).then(|| name.clone()));
        }
        object
    }

    /// A column's schema, and whether every document has it.
    fn column(&self, at: usize) -> (Document, bool) {
        let (column, field) = (&self.shape.columns[at], &self.fields.list[at]);
        if let (Some(embed), Some(embedded)) = (column.embed(), &field.embedded) {
            let level = Level { model: self.model, shape: &embed.shape, fields: &embedded.fields };
            let row = level.object(&embedded.fields.tree).schema();
            return if embedded.single { (row, false) } else { (array_of(row), !column.nullable) };
        }
        let in_id = at < self.fields.key_len;
        let certain = !column.nullable && !self.is_copy(column);
        let origin = if let Source::Term(term) = &column.source { Some(&self.model[term.path.field]) } else { None };
        let mut schema = match (&column.ty, origin) {
            (Type::Enum, Some(origin)) => {
                let names = origin.values.iter().map(|(name, _)| name.as_str().into());
                doc! { "enum" => names.chain((in_id && !certain).then_some(Bson::Null)).collect::<Vec<_>>() }
            }
            (Type::List(element) | Type::Set(element), _) => array_of(of_type(bson_types(element, field, false))),
            (Type::Map(element), _) => {
                let properties =
                    doc! { MAP_KEY => of_type("string"), MAP_VALUE => of_type(bson_types(element, field, false)) };
                array_of(Object { required: vec![MAP_KEY.into(), MAP_VALUE.into()], properties }.schema())
            }
            (ty, _) => of_type(bson_types(ty, field, in_id && !certain)),
        };
        if let Some(about) = origin.and_then(|origin| origin.about.as_deref()) {
            schema.push("description", about);
        }
        (schema, certain || in_id)
    }

    /// A copy is absent once its original is gone, whatever the model says of the original.
    fn is_copy(&self, column: &Column) -> bool {
        let Source::Term(term) = &column.source else { return false };
        !term.path.hops.is_empty() && !self.model.record_paths(self.shape.entity).contains(&term.path)
    }
}

fn of_type(types: impl Into<Bson>) -> Document {
    doc! { "bsonType" => types }
}

fn array_of(items: Document) -> Document {
    doc! { "bsonType" => "array", "items" => items }
}

/// mongosh and most drivers write a small whole number as an `int`.
fn integer() -> Vec<&'static str> {
    vec!["long", "int"]
}

fn bson_types(ty: &Type, field: &Field, or_null: bool) -> Bson {
    let mut names = match ty {
        Type::Bool => vec!["bool"],
        Type::Int => integer(),
        Type::Float => vec!["double"],
        Type::Decimal { .. } => vec!["decimal"],
        Type::Bytes if field.hex => vec!["string"],
        Type::Bytes | Type::Uuid => vec!["binData"],
        Type::Timestamp | Type::Date => vec!["date"],
        Type::Json if field.is_legible => vec!["object", "string"],
        Type::String | Type::Enum | Type::Json => vec!["string"],
        Type::List(_) | Type::Set(_) | Type::Map(_) => vec!["array"],
    };
    names.extend(or_null.then_some("null"));
    if let [name] = names[..] { name.into() } else { names.into() }
}
