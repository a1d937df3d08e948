//! The `schema.sh` script, for the AWS CLI.

use serde_json::json;

use crate::Statement;
use crate::binding::definition::TableDefinition;
use crate::codec::DynamoCodec;

const HEADER: &str = r#"#!/bin/sh
# Creates the design's tables with the AWS CLI, in the account and region that it is set up for.
# TABLE_PREFIX, if set, goes before each table's name.
set -eu

create_table() {
  aws dynamodb create-table --table-name="$1" --cli-input-json "$(cat)" >/dev/null
  aws dynamodb wait table-exists --table-name="$1"
}
"#;

const UPDATE_HEADER: &str = r#"#!/bin/sh
# Changes one table with the AWS CLI. TABLE_PREFIX, if set, goes before its name.
set -eu

# A table is active again before its GSIs are.
update_table() {
  aws dynamodb update-table --table-name="$1" --cli-input-json "$(cat)" >/dev/null
  while :; do
    states=$(aws dynamodb describe-table --table-name="$1" --output text \
      --query '[Table.TableStatus, Table.GlobalSecondaryIndexes[].IndexStatus][]')
    case $states in *ING*) sleep 5 ;; *) return ;; esac
  done
}
"#;

/// Names reach the shell only as table names, which are plain ASCII; in comments, where they have no line breaks;
/// and as JSON in a here-document that is not expanded.
pub(crate) fn schema(codec: &DynamoCodec) -> String {
    let mut lines = vec![HEADER.to_owned()];
    for table in codec.tables() {
        lines.extend(contents(codec, table));
        lines.extend(creation(table));
        lines.push(String::new());
    }
    lines.push("# The ledger tells clients and tools which layout the data has.".to_owned());
    lines.push(format!("ledger=$(\n  cat <<'JSON'\n{}\nJSON\n)", codec.first_item()));
    let put = |table| format!("aws dynamodb put-item --table-name={} --item \"$ledger\" >/dev/null", shell_name(table));
    lines.extend(codec.tables().iter().map(put));
    lines.join("\n") + "\n"
}

fn shell_name(table: &TableDefinition) -> String {
    format!("\"${{TABLE_PREFIX:-}}{}\"", table.name)
}

fn creation(table: &TableDefinition) -> Vec<String> {
    // A definition holds only strings, numbers and lists, which always serialize.
    let definition = serde_json::to_string_pretty(table).unwrap_or_default();
    [vec![format!("create_table {} <<'JSON'", shell_name(table)), definition, "JSON".to_owned()], expiry(table)]
        .concat()
}

fn expiry(table: &TableDefinition) -> Vec<String> {
    let lines = table.ttl_attribute.iter().flat_map(|attribute| {
        [
            format!("aws dynamodb update-time-to-live --table-name={} \\", shell_name(table)),
            format!("  --time-to-live-specification Enabled=true,AttributeName={attribute} >/dev/null"),
        ]
    });
    lines.collect()
}

/// The script of one step of a rollout.
pub(crate) fn alteration(statement: &Statement) -> String {
    let update = |table: &TableDefinition, mut input: serde_json::Value| {
        input.sort_all_objects();
        vec![format!("update_table {} <<'JSON'\n{input:#}\nJSON", shell_name(table))]
    };
    let (header, lines) = match statement {
        Statement::CreateTable(table) => (HEADER, creation(table)),
        Statement::Expire(table) => (UPDATE_HEADER, expiry(table)),
        Statement::CreateIndex(table, name) => {
            let whole = json!(table);
            let mut indexes = whole["GlobalSecondaryIndexes"].as_array().into_iter().flatten();
            let index = indexes.find(|index| index["IndexName"] == name.as_str());
            let mut own = table.clone();
            own.indexes.retain(|index| index.name == *name);
            let definitions = &json!(own)["AttributeDefinitions"];
            let input =
                json!({"AttributeDefinitions": definitions, "GlobalSecondaryIndexUpdates": [{"Create": index}]});
            (UPDATE_HEADER, update(table, input))
        }
        Statement::Stream(table) => {
            (UPDATE_HEADER, update(table, json!({"StreamSpecification": json!(table)["StreamSpecification"]})))
        }
        Statement::DeleteIndex(table, name) => {
            (UPDATE_HEADER, update(table, json!({"GlobalSecondaryIndexUpdates": [{"Delete": {"IndexName": name}}]})))
        }
        Statement::DeleteTable(table) => {
            (UPDATE_HEADER, vec![format!("aws dynamodb delete-table --table-name={} >/dev/null", shell_name(table))])
        }
    };
    format!("{header}\n{}\n", lines.join("\n"))
}

/// A `#` comment for each structure in a table, with its key. YAML also ends a line at Unicode's separators.
pub(crate) fn contents(codec: &DynamoCodec, table: &TableDefinition) -> Vec<String> {
    let breaks = |c: char| c.is_control() || ['\u{2028}', '\u{2029}'].contains(&c);
    let held = codec.all().filter(|found| found.table.name == table.name);
    held.map(|found| format!("# {}: {}", found.structure.name, found.key_template()).replace(breaks, " ")).collect()
}
