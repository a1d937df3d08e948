//! A database's indexes, random documents of each collection, and what its profiler has recorded.

use mongodb::bson::{Bson, Document, doc};
use serde_json::{Value as Json, json};

use super::server::Server;
use crate::driver::runtime;
use crate::survey::{Sample, Survey};
use crate::{LiveError, Sandbox};

const PROFILE: &str = "system.profile";
/// The newest of the profiler's entries that are read.
const MOST_CALLS: i32 = 20_000;

/// As Extended JSON.
fn json(value: &Bson) -> Json {
    match value {
        Bson::Document(fields) => object(fields),
        Bson::Array(items) => items.iter().map(json).collect(),
        // Only the length counts, and serde would give a list of numbers.
        Bson::Binary(binary) if !matches!(u8::from(binary.subtype), 3 | 4) => {
            json!({"$binary": {"base64": "A".repeat((4 * binary.bytes.len()).div_ceil(3)), "subType": "00"}})
        }
        Bson::Decimal128(number) => json!({"$numberDecimal": number.to_string()}),
        other => serde_json::to_value(other).unwrap_or_default(),
    }
}

fn object(fields: &Document) -> Json {
    Json::Object(fields.iter().map(|(name, value)| (name.clone(), json(value))).collect())
}

/// With its key's fields in their order, which a JSON map doesn't keep.
fn index(mut index: Document) -> String {
    let key = index.remove("key").and_then(|key| serde_json::to_string(&key).ok()).unwrap_or_default();
    object(&index).to_string().replacen('{', &format!("{{\"key\":{key},"), 1)
}

impl Server {
    async fn sample(&self, collection: &str) -> Result<Sample, LiveError> {
        let (stats, mut sample) = (object(&self.run(doc! { "collStats": collection }).await?), Sample::of(collection));
        sample.rows = stats["count"].as_f64().unwrap_or(0.0) as u64;
        let room = Sample::room(stats["avgObjSize"].as_f64().unwrap_or(1.0)) as u64;
        // Up to a twentieth is drawn without reading the rest.
        let size = room.min(sample.rows / 21) as i64;
        let stage = if sample.rows <= room {
            doc! { "$limit": room as i64 }
        } else {
            doc! { "$sample": { "size": size.max(1) } }
        };
        let documents = self.query(doc! { "aggregate": collection, "pipeline": [stage], "cursor": {} }).await?;
        documents.iter().for_each(|document| sample.push(object(document)));
        Ok(sample)
    }
}

pub(crate) fn survey(sandbox: &Sandbox) -> Result<Survey, LiveError> {
    if sandbox.name.is_empty() {
        return Err(LiveError::Url("name the database".to_owned()));
    }
    runtime()?.block_on(async {
        let (server, mut survey) = (Server::reach(sandbox).await?.0, Survey::default());
        let listed = server
            .query(doc! { "listCollections": 1, "nameOnly": true, "filter": { "type": { "$ne": "view" } } })
            .await?;
        let mut names = Vec::from_iter(listed.iter().filter_map(|it| it.get_str("name").ok()));
        names.sort_unstable();
        for name in names.iter().filter(|name| !name.starts_with("system.")) {
            let indexes = Vec::from_iter(server.query(doc! { "listIndexes": name }).await?.into_iter().map(index));
            survey.schema += &format!("{{\"collection\":{},\"indexes\":[{}]}}\n", json!(name), indexes.join(","));
            survey.samples.push(server.sample(name).await?);
        }
        if names.contains(&PROFILE) {
            let calls = server.query(doc! { "find": PROFILE, "sort": { "$natural": -1 }, "limit": MOST_CALLS }).await?;
            survey.profile =
                calls.iter().filter_map(|call| serde_json::to_string(call).ok()).map(|call| call + "\n").collect();
        }
        Ok(survey)
    })
}
