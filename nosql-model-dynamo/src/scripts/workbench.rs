//! The tables and their sample items as a NoSQL Workbench model.

use nosql_model_core::backend::{Artifact, CodecError};
use nosql_model_core::sample::Samples;
use serde_json::{Map, Value as Json, json};

use crate::binding::definition::{KeyAttribute, TableDefinition};
use crate::codec::DynamoCodec;
use crate::codec::requests::item;

/// The format has one attribute for each half of a key, so of a multi-attribute key it shows the first.
fn key(attributes: &[KeyAttribute]) -> Json {
    let halves = [("PartitionKey", "HASH"), ("SortKey", "RANGE")].into_iter().filter_map(|(name, role)| {
        let part = attributes.iter().find(|part| part.key_type == role)?;
        Some((name.to_owned(), json!({"AttributeName": part.attribute_name, "AttributeType": part.attribute_type})))
    });
    Json::Object(halves.collect())
}

fn table(codec: &DynamoCodec, samples: &Samples, table: &TableDefinition) -> Result<Json, CodecError> {
    let mut items = Vec::new();
    for found in codec.all().filter(|found| found.table.name == table.name && found.index.is_none()) {
        for row in samples.rows(found.id) {
            items.push(json!(item::whole(found, row)?));
        }
    }
    let attributes = items
        .iter()
        .filter_map(Json::as_object)
        .flatten()
        .filter(|(name, _)| table.key.iter().all(|it| it.attribute_name != **name));
    let mut types: Map<String, Json> =
        attributes.filter_map(|(name, value)| Some((name.clone(), json!(value.as_object()?.keys().next()?)))).collect();
    types.sort_keys();
    let indexes = table.indexes.iter().filter(|index| !index.is_local).map(|index| {
        let mut projection = json!({"ProjectionType": index.projection.type_name()});
        if let names @ [_, ..] = index.projection.included() {
            projection["NonKeyAttributes"] = json!(names);
        }
        json!({"IndexName": index.name, "KeyAttributes": key(&index.key), "Projection": projection})
    });
    Ok(json!({
        "TableName": table.name,
        "KeyAttributes": key(&table.key),
        "NonKeyAttributes": Vec::from_iter(types.iter().map(|(name, ty)| json!({"AttributeName": name, "AttributeType": ty}))),
        "GlobalSecondaryIndexes": Vec::from_iter(indexes),
        "TableData": items,
        "DataAccess": {"MySql": {}},
    }))
}

pub(crate) fn model(codec: &DynamoCodec, samples: &Samples) -> Result<String, CodecError> {
    let tables = codec.tables().iter().map(|it| table(codec, samples, it)).collect::<Result<Vec<_>, _>>()?;
    let (model, date) = (codec.schema.model(), samples.now().date_text());
    let description = format!("{}\n\n{}", model.about().unwrap_or(model.name()), Artifact::LAYOUT_SLOT);
    let about = json!({"Author": "", "DateCreated": date, "DateLastModified": date, "Description": description, "AWSService": "Amazon DynamoDB", "Version": "3.0"});
    let mut document = json!({"ModelName": model.name(), "ModelMetadata": about, "DataModel": tables});
    document.sort_all_objects();
    Ok(format!("{document:#}\n"))
}
