//! Changing one stored layout into the next, and filling one by an import from S3.

use nosql_model_core::backend::{Alteration, Artifact, Backend, CodecError, Evolving, Usage};
use nosql_model_core::structure::{Schema, StructureId};
use nosql_model_core::value::{Timestamp, Value};
use serde_json::json;

use crate::codec::requests::item;
use crate::codec::values::Attribute;
use crate::{Binding, Dynamo, DynamoCodec, TableDefinition, binding};

const BULK_SCRIPT: &str = r#"#!/bin/sh
# Copies the files beside it to S3, and has DynamoDB create each table from them: ./load.sh BUCKET
# An import can't set a time to live or a stream. Where schema.sh has those, turn them on afterwards.
set -eu
cd "$(dirname "$0")"
"#;

/// One call that changes a table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Statement {
    /// CreateTable, with its GSIs, and then UpdateTimeToLive if items expire.
    CreateTable(TableDefinition),
    /// UpdateTable, which creates the GSI of that name as the table defines it.
    CreateIndex(TableDefinition, String),
    /// UpdateTimeToLive.
    Expire(TableDefinition),
    /// UpdateTable, which starts its stream.
    Stream(TableDefinition),
    /// UpdateTable, which deletes the GSI of that name.
    DeleteIndex(TableDefinition, String),
    /// DeleteTable.
    DeleteTable(TableDefinition),
}

impl Evolving for Dynamo {
    type Statement = Statement;

    /// A table is shared.
    const DROPS_ROWS: bool = false;
    const DROPS_COLUMNS: bool = false;

    fn bind_beside(&self, schema: &Schema, usage: &[Usage], earlier: &[&Binding]) -> Binding {
        binding::beside(schema, &self.bind(schema, usage), earlier)
    }

    fn shares_rows(earlier: (&DynamoCodec, StructureId), later: (&DynamoCodec, StructureId)) -> bool {
        let (Ok(old), Ok(new)) = (earlier.0.locate(earlier.1), later.0.locate(later.1)) else { return false };
        let [old_columns, new_columns] =
            [old, new].map(|found| found.structure.shape.columns.iter().zip(found.attributes));
        let agree =
            old_columns.flat_map(|a| new_columns.clone().map(move |b| (a, b))).all(|((a, held), (b, attribute))| {
                if a.name == b.name {
                    same_names(held, attribute)
                } else {
                    !held.path().zip(attribute.path()).all(|(a, b)| a == b) || !held.stored || !attribute.stored
                }
            });
        old.container() == new.container() && old.key_template() == new.key_template() && agree
    }

    fn alterations(earlier: Option<&DynamoCodec>, later: &DynamoCodec) -> Vec<Alteration<Statement>> {
        let (earlier, mut changes) = (earlier.map_or(&[][..], DynamoCodec::tables), Vec::new());
        let only_in = |table: &TableDefinition, other: &TableDefinition| -> Vec<String> {
            let names = table.indexes.iter().filter(|index| !index.is_local).map(|index| index.name.clone());
            names.filter(|name| other.indexes.iter().all(|held| held.name != *name)).collect()
        };
        for table in later.tables() {
            let name = &table.name;
            let Some(held) = earlier.iter().find(|held| held.name == *name) else {
                changes
                    .push(Alteration::new(format!("create the table {name}"), Statement::CreateTable(table.clone())));
                continue;
            };
            for index in only_in(table, held) {
                changes.push(Alteration::new(
                    format!("create the GSI {name}.{index}"),
                    Statement::CreateIndex(table.clone(), index),
                ));
            }
            if table.ttl_attribute.is_some() && held.ttl_attribute.is_none() {
                changes
                    .push(Alteration::new(format!("let the items of {name} expire"), Statement::Expire(table.clone())));
            }
            if table.streamed && !held.streamed {
                changes.push(Alteration::new(format!("start the stream of {name}"), Statement::Stream(table.clone())));
            }
            for index in only_in(held, table) {
                let summary = format!("delete the GSI {name}.{index}");
                changes.push(Alteration::destructive(summary, Statement::DeleteIndex(table.clone(), index)));
            }
        }
        for held in earlier.iter().filter(|held| later.tables().iter().all(|table| table.name != held.name)) {
            changes.push(Alteration::destructive(
                format!("delete the table {}", held.name),
                Statement::DeleteTable(held.clone()),
            ));
        }
        changes
    }

    fn script(_: &DynamoCodec, statement: &Statement) -> Artifact {
        Artifact::new("sh", crate::scripts::schema::alteration(statement))
    }

    fn bulk_row(
        codec: &DynamoCodec,
        structure: StructureId,
        row: &[Value],
        _: Timestamp,
    ) -> Result<(String, Vec<u8>), CodecError> {
        let found = codec.locate(structure)?;
        let line = json!({"Item": item::whole(found, row)?});
        Ok((format!("{}.json", found.table.name), format!("{line}\n").into_bytes()))
    }

    /// A table's name is plain ASCII, and its definition goes in a here-document that is not expanded.
    fn bulk_script(codec: &DynamoCodec, files: &[String]) -> Artifact {
        let (mut script, ledger) = (BULK_SCRIPT.to_owned(), codec.first_item());
        for table in codec.tables().iter().filter(|table| files.contains(&format!("{}.json", table.name))) {
            let (name, mut definition) = (&table.name, json!(TableDefinition { streamed: false, ..table.clone() }));
            definition["TableName"] = name.as_str().into();
            definition.sort_all_objects();
            script += &format!(
                "aws s3 cp './{name}.json' \"s3://$1/{name}/items.json\"\n\
                 aws s3 cp - \"s3://$1/{name}/ledger.json\" <<'JSON'\n{{\"Item\":{ledger}}}\nJSON\n\
                 aws dynamodb import-table --input-format DYNAMODB_JSON \\\n  \
                 --s3-bucket-source \"S3Bucket=$1,S3KeyPrefix={name}/\" --table-creation-parameters \"$(\n  \
                 cat <<'JSON'\n{definition:#}\nJSON\n)\"\n"
            );
        }
        Artifact::new("load.sh", script)
    }
}

fn same_names(a: &Attribute, b: &Attribute) -> bool {
    (&a.name, &a.inner) == (&b.name, &b.inner) && a.nested.iter().zip(&b.nested).all(|(a, b)| same_names(a, b))
}
