//! `sample-data.sh`, `queries.sh` and `samples.json`.

use nosql_model_core::backend::{Artifact, Codec, CodecError};
use nosql_model_core::request::{Edit, Guard, Mutation, Request};
use nosql_model_core::sample::{Samples, Shell};
use nosql_model_core::structure::StructureId;
use nosql_model_core::value::Value;

use super::argument::Argument;
use crate::capabilities::WRITES_PER_BATCH;
use crate::codec::DynamoCodec;
use crate::codec::requests::item;
use crate::size::item_bytes;
use crate::{AttributeValue, Command, Item, Operation};

/// Linux takes 128 KiB in one argument, and an item's indented JSON is several times its size.
const BATCH_BYTES: usize = 12_000;

const FUNCTIONS: &str = r#"# It needs version 2 of the AWS CLI. TABLE_PREFIX, if set, goes before each table's name.
set -eu
prefix=${TABLE_PREFIX:-}

dynamo() {
  aws dynamodb "$1" --no-cli-pager --no-paginate --output json --cli-input-json "$2"
}

# A throttled batch succeeds, and hands back what it left undone. An application sends that again.
write_batch() {
  left=$(aws dynamodb batch-write-item --no-cli-pager --output text --cli-input-json "$1" \
    --query 'length(UnprocessedItems || `[]`)')
  [ "$left" = 0 ] || { echo "DynamoDB left items unprocessed; run this again" >&2; return 1; }
}
"#;

pub(crate) fn artifacts(codec: &DynamoCodec, samples: &Samples) -> Result<Vec<Artifact>, CodecError> {
    let script = |file: &str, purpose: &str, after: &str, body: String| {
        let header = format!("#!/bin/sh\n# {purpose}. Run it after {after}.\n# shellcheck disable=SC2016");
        Artifact::new(file, format!("{header}\n{FUNCTIONS}{body}"))
    };
    let queries = samples.queries_script(codec, &AwsCli)?;
    Ok(vec![
        script("sample-data.sh", "Sample items", "schema.sh", data(codec, samples)?),
        script("queries.sh", "One example of each read and write", "a fresh sample-data.sh", queries),
        samples.document(codec, |id| codec.sample_items(samples, id))?,
        Artifact::new("workbench.json", super::workbench::model(codec, samples)?),
    ])
}

impl DynamoCodec {
    /// The sample items of an item type, in the order of their keys. For an index, the entries that it has of them:
    /// the keys, and the attributes that it projects.
    fn sample_items(&self, samples: &Samples, structure: StructureId) -> Result<Vec<Item>, CodecError> {
        let found = self.locate(structure)?;
        let (base, key) = (found.item_type(), found.index.map_or(&found.table.key, |index| &index.key));
        let mut items = Vec::new();
        for row in samples.rows(base.id) {
            let mut whole = item::whole(base, row)?;
            if let Some(index) = found.index {
                if found.structure.shape.index_key(&base.structure.shape, row).is_none() {
                    continue;
                }
                let is_key = |name: &str| key.iter().chain(&found.table.key).any(|part| part.attribute_name == name);
                whole.retain(|name, _| is_key(name) || index.projection.holds(name));
            }
            if key.iter().all(|part| whole.contains_key(&part.attribute_name)) {
                items.push(whole);
            }
        }
        let position = |item: &Item| {
            let parts = key.iter().filter_map(|part| item.get(&part.attribute_name));
            parts
                .map(|part| match part {
                    AttributeValue::N(number) => (Value::Float(number.parse().unwrap_or(0.0)), part.clone()),
                    _ => (Value::Null, part.clone()),
                })
                .collect::<Vec<_>>()
        };
        items.sort_by_cached_key(position);
        Ok(items)
    }
}

/// Item types share batches, as the AWS CLI takes a second to start.
fn data(codec: &DynamoCodec, samples: &Samples) -> Result<String, CodecError> {
    let (mut batches, mut bytes) = (Vec::<Vec<_>>::new(), 0);
    for mutation in samples.schema().structures().flat_map(|(id, _)| samples.mutations(id)) {
        let size = item_bytes(&item::whole(codec.locate(mutation.structure)?, &mutation.row)?);
        let put = Mutation::new(mutation.structure, mutation.row, Edit::Put { replaces: true }, Guard::None);
        bytes += size;
        match batches.last_mut().filter(|batch| batch.len() < WRITES_PER_BATCH && bytes <= BATCH_BYTES) {
            Some(batch) => batch.push(put),
            None => {
                batches.push(vec![put]);
                bytes = size;
            }
        }
    }
    let mut script: String = samples.gaps().iter().map(|gap| AwsCli.remark(gap) + "\n").collect();
    for mutations in batches {
        for command in codec.encode(&Request::Commit { mutations, atomic: false }, samples.now())? {
            script += &format!("\n{}\n", AwsCli.command(&command)?);
        }
    }
    Ok(script)
}

struct AwsCli;

impl Shell for AwsCli {
    type Command = Command;

    fn comment(&self, text: &str) -> String {
        format!("# {text}")
    }

    fn announce(&self, name: &str) -> Option<String> {
        Some(format!("echo '== {name}'"))
    }

    fn command(&self, command: &Command) -> Result<String, CodecError> {
        let call = match command.operation {
            Operation::GetItem(_) => "dynamo get-item",
            Operation::BatchGetItem { .. } => "dynamo batch-get-item",
            Operation::Query(_) => "dynamo query",
            Operation::Scan(_) => "dynamo scan",
            Operation::PutItem(_) => "dynamo put-item",
            Operation::UpdateItem(_) => "dynamo update-item",
            Operation::DeleteItem(_) => "dynamo delete-item",
            Operation::BatchWriteItem { .. } => "write_batch",
            Operation::TransactWriteItems { .. } => "dynamo transact-write-items",
        };
        let json =
            serde_json::to_value(&command.operation).map_err(|error| CodecError::Unsupported(error.to_string()))?;
        Ok(format!("{call} '{}'", Argument::input(&json["input"])))
    }
}
