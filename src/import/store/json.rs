//! Sample records from JSON: plain, MongoDB's Extended JSON, or DynamoDB's.

use std::collections::BTreeMap;

use serde_json::{Map, Value as Json, json};

use crate::import::{ImportError, Sql};
use crate::value::{Decimal, Type, Value};

pub(super) type Record = BTreeMap<String, Node>;

/// A value that is there.
#[derive(Clone, Debug)]
pub(super) enum Node {
    /// With its text, and the bytes that it takes.
    Scalar(Type, String, usize),
    List(Vec<Node>),
    Set(Vec<Node>),
    Object(Record),
}

impl Node {
    pub(super) fn text(&self) -> Option<&str> {
        if let Self::Scalar(_, text, _) = self { Some(text) } else { None }
    }
}

/// What nosql-model adds to each row.
const OWN: [&str; 5] = ["_v", "_ttl", "_lock", "_expires_at", "schema_version"];
/// The attribute of its ledger, which shares a DynamoDB table with the records.
const LEDGER: &str = "nosql_model";
const DYNAMO_TAGS: [&str; 10] = ["S", "N", "B", "BOOL", "NULL", "L", "M", "SS", "NS", "BS"];

fn scalar(ty: Type, text: impl ToString) -> Node {
    let text = text.to_string();
    // Bytes come as Base64.
    let bytes = if ty == Type::Bytes { text.trim_end_matches('=').len() * 3 / 4 } else { text.len() };
    Node::Scalar(ty, text, bytes)
}

fn of_text(text: &str) -> Node {
    let fits = |ty: &Type| text.contains('-') && Value::from(text).fit(ty).is_ok();
    let candidates =
        if text.len() == "0000-00-00".len() { [Type::Date, Type::Date] } else { [Type::Uuid, Type::Timestamp] };
    scalar(candidates.into_iter().find(fits).unwrap_or(Type::String), text)
}

/// A number with few places is taken as exact, as a price is.
fn of_digits(text: &str) -> Node {
    const MOST_PLACES: usize = 6;
    match text.split_once('.').map_or(0, |(_, places)| places.len()) {
        0 if text.parse::<i64>().is_ok() => scalar(Type::Int, text),
        places @ ..=MOST_PLACES if text.parse::<Decimal>().is_ok() => {
            scalar(Type::Decimal { scale: places as u8 }, text)
        }
        _ => scalar(Type::Float, text),
    }
}

fn tagged(json: &Json) -> Option<(&str, &Json)> {
    json.as_object().filter(|map| map.len() == 1)?.iter().next().map(|(tag, value)| (tag.as_str(), value))
}

fn dynamo(json: &Json) -> Option<Node> {
    let (tag, value) = tagged(json)?;
    let each =
        |node: fn(&str) -> Node| Some(Node::Set(value.as_array()?.iter().filter_map(Json::as_str).map(node).collect()));
    match tag {
        "S" => value.as_str().map(of_text),
        "N" => value.as_str().map(of_digits),
        "B" => value.as_str().map(|text| scalar(Type::Bytes, text)),
        "BOOL" => Some(scalar(Type::Bool, value)),
        "L" => Some(Node::List(value.as_array()?.iter().filter_map(dynamo).collect())),
        "M" => Some(Node::Object(record(value.as_object()?, dynamo))),
        "SS" => each(of_text),
        "NS" => each(of_digits),
        "BS" => each(|text| scalar(Type::Bytes, text)),
        _ => None,
    }
}

fn extended(json: &Json) -> Option<Node> {
    Some(match (json, tagged(json)) {
        (_, Some(("$oid", Json::String(id)))) => scalar(Type::String, id),
        (_, Some(("$date", time))) => scalar(Type::Timestamp, time),
        (_, Some(("$uuid", id))) => scalar(Type::Uuid, id),
        (_, Some(("$numberInt" | "$numberLong" | "$numberDecimal", Json::String(digits)))) => of_digits(digits),
        (_, Some(("$numberDouble", digits))) => scalar(Type::Float, digits),
        (_, Some(("$binary", binary))) => {
            let is_uuid = matches!(binary["subType"].as_str(), Some("03" | "04" | "3" | "4"));
            scalar(if is_uuid { Type::Uuid } else { Type::Bytes }, binary["base64"].as_str()?)
        }
        (Json::Null, _) => return None,
        (Json::Bool(value), _) => scalar(Type::Bool, value),
        (Json::Number(number), _) => scalar(if number.is_i64() { Type::Int } else { Type::Float }, number),
        (Json::String(text), _) => of_text(text),
        (Json::Array(items), _) => Node::List(items.iter().filter_map(extended).collect()),
        (Json::Object(fields), _) => Node::Object(record(fields, extended)),
    })
}

fn record(fields: &Map<String, Json>, node: fn(&Json) -> Option<Node>) -> Record {
    let fields = fields.iter().filter(|(name, _)| !OWN.contains(&name.as_str()));
    fields.filter_map(|(name, value)| Some((name.clone(), node(value)?))).collect()
}

/// A file's values. A list at the top stands for its items.
pub(super) fn values(file: &Sql) -> impl Iterator<Item = Result<Json, ImportError>> {
    let unreadable =
        |error: serde_json::Error| ImportError::Syntax(file.note(error.line(), format!("this is not JSON: {error}")));
    serde_json::Deserializer::from_str(&file.text).into_iter::<Json>().flat_map(move |value| match value {
        Ok(Json::Array(items)) => items.into_iter().map(Ok).collect(),
        other => vec![other.map_err(unreadable)],
    })
}

pub(super) fn first(file: &Sql) -> Option<Json> {
    values(file).next()?.ok()
}

/// Up to `most` of a file's records, taken evenly from all of it, and how many it has.
pub(super) fn records(file: &Sql, most: usize) -> Result<(Vec<Record>, u64), ImportError> {
    let (mut records, mut counted, mut stride) = (Vec::new(), 0_u64, 1);
    for value in values(file) {
        let value = value?;
        let is_item = |json: &&Json| {
            json.as_object().is_some_and(|it| {
                it.values().all(|value| tagged(value).is_some_and(|(tag, _)| DYNAMO_TAGS.contains(&tag)))
            })
        };
        let listed =
            value.get("Items").and_then(Json::as_array).filter(|items| items.iter().all(|item| is_item(&item)));
        for json in listed.map_or_else(|| vec![value.get("Item").filter(is_item).unwrap_or(&value)], Vec::from_iter) {
            let stray = || ImportError::Syntax(file.note(1, format!("record {} is not a JSON object", counted + 1)));
            let fields = json.as_object().ok_or_else(stray)?;
            if fields.contains_key(LEDGER) {
                continue;
            }
            records.extend(
                (counted % stride == 0).then(|| record(fields, if is_item(&json) { dynamo } else { extended })),
            );
            counted += 1;
            if records.len() > most {
                (records, stride) = (records.into_iter().step_by(2).collect(), 2 * stride);
            }
        }
    }
    Ok((records, counted))
}

/// If the records have the key attributes of a table of several item types: their names, and the short values of up to
/// `most` as a scan's output.
pub(super) fn key_scan(records: &[Record], most: usize) -> Option<([&'static str; 2], String)> {
    const LONGEST: usize = 200;
    let keys = [["PK", "SK"], ["pk", "sk"]]
        .into_iter()
        .find(|keys| !records.is_empty() && records.iter().all(|it| keys.iter().all(|key| it.contains_key(*key))))?;
    // Each kind of item is among them, however rare.
    let mut kinds: BTreeMap<Vec<&String>, Vec<&Record>> = BTreeMap::new();
    records.iter().for_each(|record| kinds.entry(record.keys().collect()).or_default().push(record));
    let each = (most / kinds.len()).max(1);
    let item = |record: &Record| {
        let texts = record.iter().filter_map(|(name, node)| {
            Some((name.clone(), json!({"S": node.text().filter(|it| it.len() <= LONGEST)?})))
        });
        Json::Object(texts.collect())
    };
    let items = Vec::from_iter(kinds.values().flat_map(|kind| kind.iter().take(each).map(|it| item(it))).take(most));
    Some((keys, json!({"Items": items}).to_string()))
}
