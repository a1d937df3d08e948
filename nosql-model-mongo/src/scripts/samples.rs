//! `sample-data.js`, `queries.js` and `samples.json`.

use nosql_model_core::backend::{Artifact, CodecError};
use nosql_model_core::sample::{Samples, Shell};
use nosql_model_core::value::Value;
use serde::{Serialize, Serializer};

use crate::codec::MongoCodec;
use crate::codec::document::{Bson, Document, pretty, quote};
use crate::codec::requests::{Command, Write};

const WRITE: &str = r#"
// A write reports most failures in its reply. One that has a guard in its filter must match a document.
function write(command, { mustMatch = false } = {}, database = db) {
  const reply = database.runCommand(command);
  const failure = reply.writeErrors?.[0] ?? reply.writeConcernError;
  if (failure) throw new Error(EJSON.stringify(failure));
  if (mustMatch && reply.n === 0) throw new Error("no document is as this write expects it");
}
"#;

const QUERY: &str = r#"
// The samples fit in a cursor's first batch. An application reads the cursor to its end.
function query(command) {
  printjson(db.runCommand(command).cursor.firstBatch);
}
"#;

const TRANSACTION: &str = r#"
// Needs a replica set or a sharded cluster.
function transaction(writes) {
  const session = db.getMongo().startSession();
  try {
    session.startTransaction({ readConcern: { level: "snapshot" }, writeConcern: { w: "majority" } });
    for (const [command, options] of writes) write(command, options, session.getDatabase(db.getName()));
    session.commitTransaction();
  } finally {
    session.endSession();
  }
}
"#;

pub(crate) fn artifacts(codec: &MongoCodec, samples: &Samples) -> Result<Vec<Artifact>, CodecError> {
    let name = quote(samples.schema().model().name());
    let script = |file: &str, purpose: &str, after: &str, functions: &str, body: &str| {
        let run = format!("Run it after {after}, with: mongosh mongodb://HOST/DATABASE {file}");
        Artifact::new(file, format!("// {purpose} of {name}.\n// {run}\n{functions}{body}"))
    };
    let (data, queries) = (samples.data_script(codec, &Mongosh, usize::MAX)?, samples.queries_script(codec, &Mongosh)?);
    let transacts = queries.lines().any(|line| line.starts_with("transaction("));
    let functions = [QUERY, WRITE, if transacts { TRANSACTION } else { "" }].concat();
    let documents = |id| -> Result<Vec<Extended<Bson>>, CodecError> {
        let rows = if samples.schema()[id].base.is_none() { samples.rows(id) } else { &[] };
        let view = codec.view(id)?;
        let documents =
            view.buckets().map_or_else(|| rows.iter().map(|row| view.document(row)).collect(), |it| it.documents(rows));
        Ok(documents?.into_iter().map(|document| Extended(document.into())).collect())
    };
    Ok(vec![
        script("sample-data.js", "Sample documents", "schema.js", WRITE, &data),
        script("queries.js", "One example of each read and write", "a fresh sample-data.js", &functions, &queries),
        samples.document(codec, documents)?,
    ])
}

struct Mongosh;

impl Shell for Mongosh {
    type Command = Command;

    fn comment(&self, text: &str) -> String {
        format!("// {text}")
    }

    fn announce(&self, name: &str) -> Option<String> {
        Some(format!("print({});", quote(&format!("== {name}"))))
    }

    fn command(&self, command: &Command) -> Result<String, CodecError> {
        let document = |command: &Document, indent| pretty(&command.clone().into(), indent, indent + "write(".len());
        let arguments = |write: &Write, indent| {
            document(&write.command, indent) + if write.must_match { ", { mustMatch: true }" } else { "" }
        };
        Ok(match command {
            Command::Query(query) => format!("query({});", document(query, 0)),
            Command::FindAndModify(command) => format!("printjson(db.runCommand({}).value);", document(command, 0)),
            Command::Write(write) => format!("write({});", arguments(write, 0)),
            Command::Transaction(writes) => {
                let writes: String = writes.iter().map(|write| format!("  [{}],\n", arguments(write, 2))).collect();
                format!("transaction([\n{writes}]);")
            }
        })
    }
}

/// BSON as Extended JSON that keeps every type, so that an imported document passes its validator.
struct Extended<B>(B);

impl<B: std::borrow::Borrow<Bson>> Serialize for Extended<B> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (tag, value) = match self.0.borrow() {
            Bson::Null => return serializer.serialize_none(),
            Bson::Bool(value) => return value.serialize(serializer),
            Bson::Int32(number) => return number.serialize(serializer),
            Bson::String(text) | Bson::Unbound(text) => return text.serialize(serializer),
            Bson::Array(items) => return serializer.collect_seq(items.iter().map(Extended)),
            Bson::Document(fields) => {
                return serializer.collect_map(fields.iter().map(|(name, value)| (name, Extended(value))));
            }
            Bson::Int64(number) => ("$numberLong", number.to_string().into()),
            Bson::Double(number) => ("$numberDouble", format!("{number:?}").into()),
            Bson::Decimal128(number) => ("$numberDecimal", number.to_string().into()),
            Bson::Uuid(bytes) => ("$uuid", Value::Uuid(*bytes).to_json()),
            Bson::Binary(bytes) => {
                ("$binary", serde_json::json!({"base64": Value::Bytes(bytes.clone()).to_json(), "subType": "00"}))
            }
            Bson::DateTime(time) if time.millis() >= 0 => ("$date", time.to_string().into()),
            Bson::DateTime(time) => ("$date", serde_json::json!({"$numberLong": time.millis().to_string()})),
        };
        serializer.collect_map([(tag, value)])
    }
}
