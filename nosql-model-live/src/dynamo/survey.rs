//! The tables under a prefix, with the first items of each segment of a parallel scan.

use aws_sdk_dynamodb::types::{KeySchemaElement, Projection, TableDescription};
use serde_json::{Value as Json, json};

use super::connection::{Connection, failure};
use super::convert::from_sdk;
use super::endpoint::Clients;
use crate::driver::runtime;
use crate::survey::{Sample, Survey};
use crate::{LiveError, Sandbox};

/// The places in a table from which items are read, so that no one partition fills the sample.
const SEGMENTS: i32 = 16;

fn key(parts: &[KeySchemaElement]) -> Json {
    parts
        .iter()
        .map(|part| json!({"AttributeName": part.attribute_name(), "KeyType": part.key_type().as_str()}))
        .collect()
}

fn index(name: Option<&str>, parts: &[KeySchemaElement], projection: Option<&Projection>) -> Json {
    let kind = projection.and_then(Projection::projection_type).map_or("ALL", |kind| kind.as_str());
    let held = projection.map(Projection::non_key_attributes).unwrap_or_default();
    json!({"IndexName": name, "KeySchema": key(parts), "Projection": {"ProjectionType": kind, "NonKeyAttributes": held}})
}

fn definition(name: &str, table: &TableDescription) -> Json {
    let types = table
        .attribute_definitions()
        .iter()
        .map(|it| json!({"AttributeName": it.attribute_name(), "AttributeType": it.attribute_type().as_str()}));
    let global =
        table.global_secondary_indexes().iter().map(|it| index(it.index_name(), it.key_schema(), it.projection()));
    let local =
        table.local_secondary_indexes().iter().map(|it| index(it.index_name(), it.key_schema(), it.projection()));
    json!({
        "TableName": name,
        "KeySchema": key(table.key_schema()),
        "AttributeDefinitions": Json::from_iter(types),
        "GlobalSecondaryIndexes": Json::from_iter(global),
        "LocalSecondaryIndexes": Json::from_iter(local),
    })
}

impl Connection {
    /// Says whether that was the whole table.
    async fn sample(&self, sample: &mut Sample) -> Result<bool, LiveError> {
        let mut unread = Vec::from_iter((0..SEGMENTS).map(|segment| (segment, None)));
        while !unread.is_empty() && sample.fullness() < 1.0 {
            let (segment, start) = unread.remove(0);
            let call = self.client.scan().table_name(self.table(&sample.table)).total_segments(SEGMENTS);
            let call = call.segment(segment).set_exclusive_start_key(start);
            let page = self.patiently(|| call.clone().send()).await.map_err(failure)?;
            for item in page.items.into_iter().flatten() {
                sample.push(json!({"Item": from_sdk(item)?}));
            }
            unread.extend(page.last_evaluated_key.filter(|key| !key.is_empty()).map(|key| (segment, Some(key))));
        }
        Ok(unread.is_empty())
    }
}

pub(crate) fn survey(sandbox: &Sandbox) -> Result<Survey, LiveError> {
    runtime()?.block_on(async {
        let mut connection = Connection::over(&Clients::new(sandbox).await?.tables, sandbox.timeout);
        let mut survey = Survey::default();
        connection.prefix.clone_from(&sandbox.name);
        for name in connection.tables_under_prefix().await? {
            let call = connection.client.describe_table().table_name(&name);
            let Some(table) = connection.patiently(|| call.clone().send()).await.map_err(failure)?.table else {
                continue;
            };
            let mut sample = Sample::of(&name[sandbox.name.len()..]);
            // The table's own count is up to six hours old.
            if !connection.sample(&mut sample).await? {
                sample.rows = table.item_count.unwrap_or(0).unsigned_abs();
            }
            let rest = Some(sample.table.trim_start_matches(['.', '_', '-'])).filter(|rest| !rest.is_empty());
            sample.table = rest.unwrap_or(&name).to_owned();
            survey.schema += &format!("{}\n", definition(&sample.table, &table));
            survey.samples.push(sample);
        }
        Ok(survey)
    })
}
