//! `sample-data.cql`, `queries.cql` and `samples.json`.

use nosql_model_core::backend::{Artifact, Codec, CodecError};
use nosql_model_core::request::Request;
use nosql_model_core::sample::{Samples, Shell};
use nosql_model_core::value::Value;
use serde::{Serialize, Serializer};

use crate::codec::cql::Verb;
use crate::codec::cql::names::quote;
use crate::{CassandraCodec, Command, CqlValue, Statement};

const CONSISTENCY: &str = "\
-- It runs at cqlsh's own consistency level. An application writes at LOCAL_QUORUM, runs a statement with IF at
-- LOCAL_SERIAL, and reads at the level that design.json gives for each step.
";

pub(crate) fn artifacts(codec: &CassandraCodec, samples: &Samples) -> Result<Vec<Artifact>, CodecError> {
    let script = |file: &str, purpose: &str, after: &str, advice: &str, body: String| {
        let header = format!("-- {purpose}. Run it after {after}, with: cqlsh -f {file}\n{CONSISTENCY}{advice}");
        Artifact::new(file, format!("{header}\nUSE {};\n{body}", quote(&codec.keyspace)))
    };
    // `replication_factor` would leave a data centre that already has replicas as it is.
    let replicas = "{'class': 'NetworkTopologyStrategy', 'datacenter1': 1}";
    let one_replica = format!("ALTER KEYSPACE {} WITH replication = {replicas}", quote(&codec.keyspace));
    let advice = match codec.replication() {
        1 => String::new(),
        _ => format!("-- A statement with IF needs most replicas. On a single node, first run:\n--   {one_replica};\n"),
    };
    let rows = |id| {
        let mut rows = Vec::new();
        for mutation in samples.mutations(id) {
            let commands =
                codec.encode(&Request::Commit { mutations: vec![mutation], atomic: false }, samples.now())?;
            rows.extend(commands.iter().flat_map(Command::statements).map(row));
        }
        Ok(rows)
    };
    let (data, queries) = (samples.data_script(codec, &Cqlsh, 1)?, samples.queries_script(codec, &Cqlsh)?);
    Ok(vec![
        script("sample-data.cql", "Sample rows", "schema.cql", "", data),
        script("queries.cql", "One example of each read and write", "a fresh sample-data.cql", &advice, queries),
        samples.document(codec, rows)?,
    ])
}

struct Cqlsh;

impl Shell for Cqlsh {
    type Command = Command;

    /// cqlsh looks for block comments before it looks for line comments.
    fn comment(&self, text: &str) -> String {
        format!("-- {}", text.replace("/*", "/ *").replace("*/", "* /"))
    }

    fn announce(&self, _: &str) -> Option<String> {
        None
    }

    fn command(&self, command: &Command) -> Result<String, CodecError> {
        Ok(match command.statements() {
            [statement] => format!("{statement};"),
            batch => {
                let lines: String = batch.iter().map(|statement| format!("  {statement};\n")).collect();
                format!("BEGIN BATCH\n{lines}APPLY BATCH;")
            }
        })
    }
}

/// The row that a statement stores in an empty table.
fn row(statement: &Statement) -> Json<CqlValue> {
    let mut cells: Vec<_> = statement.relations.iter().flat_map(|relation| relation.terms.clone()).collect();
    if let Verb::Insert { values, .. } | Verb::Add(values) = &statement.verb {
        cells.extend(values.iter().cloned());
    }
    Json(CqlValue::Record(cells))
}

/// A value as JSON. A decimal is text, as a JSON reader could round a number.
struct Json<V>(V);

impl<V: std::borrow::Borrow<CqlValue>> Serialize for Json<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let scalar = match self.0.borrow() {
            CqlValue::List(items) | CqlValue::Set(items) => return serializer.collect_seq(items.iter().map(Json)),
            CqlValue::Map(entries) | CqlValue::Record(entries) => {
                return serializer.collect_map(entries.iter().map(|(name, value)| (name, Json(value))));
            }
            CqlValue::Null | CqlValue::Unset | CqlValue::Unbound(_) => Value::Null,
            CqlValue::Boolean(value) => Value::Bool(*value),
            CqlValue::Integer(number) => Value::Int(*number),
            CqlValue::Double(number) => Value::Float(*number),
            CqlValue::Decimal(number) => Value::Decimal(*number),
            CqlValue::Text(text) => text.as_str().into(),
            blob @ CqlValue::Blob(_) => blob.to_string().into(),
            CqlValue::Uuid(bytes) => Value::Uuid(*bytes),
            CqlValue::Timestamp(time) => Value::Timestamp(*time),
            CqlValue::Date(days) => Value::Date(*days),
        };
        scalar.to_json().serialize(serializer)
    }
}
