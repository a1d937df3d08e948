//! The tables as a CloudFormation template and as a Terraform module.

use std::collections::BTreeSet;

use super::schema::contents;
use crate::binding::Capacity;
use crate::binding::definition::{IndexDefinition, KeyAttribute, TableDefinition};
use crate::codec::DynamoCodec;

const CLOUDFORMATION: &str = r#"# Deploy it with: aws cloudformation deploy --template-file cloudformation.yaml --stack-name NAME
# A table outlives its stack. One update can add or remove only one index of a table.
AWSTemplateFormatVersion: "2010-09-09"
Description: DynamoDB tables designed by nosql-model

Parameters:
  TablePrefix:
    Type: String
    Default: ""
    AllowedPattern: "[A-Za-z0-9_.-]*"
    Description: Goes before each table's name

Resources:"#;

/// An index's `key_schema` blocks came with version 6.29 of the provider, but until 6.36 removing one such index
/// deleted them all (hashicorp/terraform-provider-aws, 46602).
const TERRAFORM: &str = r#"# DynamoDB tables designed by nosql-model, for Terraform or OpenTofu.
terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 6.36"
    }
  }
}

variable "table_prefix" {
  description = "Goes before each table's name"
  type        = string
  default     = ""
}"#;

/// A string that YAML and HCL both read back. A binding can give an attribute any name, so only `_`, letters, digits
/// and plain punctuation stand for themselves: no `${`, `%{` or line break is left.
fn quote(text: &str) -> String {
    let escape = |c: char| match c {
        _ if c.is_alphanumeric() || "_-.#:@ {}[],".contains(c) => c.to_string(),
        '"' | '\\' => format!("\\{c}"),
        '\0'..='\u{ffff}' => format!("\\u{:04x}", u32::from(c)),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn list(names: &[String]) -> String {
    format!("[{}]", names.iter().map(|name| quote(name)).collect::<Vec<_>>().join(", "))
}

fn indented(lines: impl IntoIterator<Item = String>) -> Vec<String> {
    lines.into_iter().map(|line| if line.is_empty() { line } else { format!("  {line}") }).collect()
}

/// Each table with an identifier of its own, which `spell` makes from the words of its name.
fn identified(codec: &DynamoCodec, spell: fn(&[&str]) -> String) -> Vec<(String, &TableDefinition)> {
    let mut taken = BTreeSet::new();
    let mut identify = |name: &str| {
        let words: Vec<&str> =
            name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let mut candidates = (1usize..).map(|n| spell(&words) + &if n > 1 { n.to_string() } else { String::new() });
        candidates.find(|candidate| taken.insert(candidate.clone())).unwrap_or_default()
    };
    codec.tables().iter().map(|table| (identify(&table.name), table)).collect()
}

pub(crate) fn cloudformation(codec: &DynamoCodec) -> String {
    let logical_id = |words: &[&str]| {
        words.iter().map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect::<String>() + "Table"
    };
    let (mut lines, mut outputs) = (vec![CLOUDFORMATION.to_owned()], Vec::new());
    for (id, table) in identified(codec, logical_id) {
        let policies = ["Type: AWS::DynamoDB::Table", "DeletionPolicy: Retain", "UpdateReplacePolicy: Retain"];
        let resource = [policies.map(str::to_owned).to_vec(), section("Properties", properties(table))].concat();
        lines.extend(indented([contents(codec, table), section(&id, resource)].concat()));
        outputs.extend(section(&format!("{id}Name"), [format!("Value: !Ref {id}")]));
        if table.streamed {
            outputs.extend(section(&format!("{id}StreamArn"), [format!("Value: !GetAtt {id}.StreamArn")]));
        }
    }
    [lines, vec![String::new()], section("Outputs", outputs)].concat().join("\n") + "\n"
}

fn section(name: &str, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    [vec![format!("{name}:")], indented(lines)].concat()
}

fn properties(table: &TableDefinition) -> Vec<String> {
    let keyed = |key: &[KeyAttribute], capacity: Option<Capacity>| {
        let part = |part: &KeyAttribute| {
            format!("- {{AttributeName: {}, KeyType: {}}}", quote(&part.attribute_name), part.key_type)
        };
        let mut lines = section("KeySchema", key.iter().map(part));
        lines.extend(capacity.map(|Capacity { read, write }| {
            format!("ProvisionedThroughput: {{ReadCapacityUnits: {read}, WriteCapacityUnits: {write}}}")
        }));
        lines
    };
    let index = |index: &IndexDefinition| {
        let mut projection = vec![format!("ProjectionType: {}", index.projection.type_name())];
        if let names @ [_, ..] = index.projection.included() {
            projection.push(format!("NonKeyAttributes: {}", list(names)));
        }
        let rest = [keyed(&index.key, index.capacity), section("Projection", projection)].concat();
        [vec![format!("- IndexName: {}", quote(&index.name))], indented(rest)].concat()
    };
    let definition = |(name, ty)| format!("- {{AttributeName: {}, AttributeType: \"{ty}\"}}", quote(name));
    let mut lines = vec![
        format!("TableName: !Sub \"${{TablePrefix}}{}\"", table.name),
        format!("BillingMode: {}", table.billing_mode()),
    ];
    lines.extend(section("AttributeDefinitions", table.attribute_types().into_iter().map(definition)));
    lines.extend(keyed(&table.key, table.capacity));
    for (title, is_local) in [("GlobalSecondaryIndexes", false), ("LocalSecondaryIndexes", true)] {
        let indexes = Vec::from_iter(table.indexes.iter().filter(|it| it.is_local == is_local).flat_map(index));
        lines.extend((!indexes.is_empty()).then(|| section(title, indexes)).into_iter().flatten());
    }
    let ttl = table.ttl_attribute.as_deref().map(quote);
    lines.extend(ttl.map(|name| format!("TimeToLiveSpecification: {{AttributeName: {name}, Enabled: true}}")));
    lines.extend(table.stream_view_type().map(|view| format!("StreamSpecification: {{StreamViewType: {view}}}")));
    lines
}

pub(crate) fn terraform(codec: &DynamoCodec) -> String {
    let label = |words: &[&str]| match words.join("_") {
        name if name.starts_with(|c: char| c.is_ascii_alphabetic()) => name,
        name => format!("table_{name}"),
    };
    let mut parts = vec![TERRAFORM.to_owned()];
    for (label, table) in identified(codec, label) {
        parts.push([contents(codec, table), resource(&label, table)].concat().join("\n"));
        parts.push(ledger(codec, &label).join("\n"));
        for output in ["name"].into_iter().chain(table.streamed.then_some("stream_arn")) {
            let value = vec![("value", format!("aws_dynamodb_table.{label}.{output}"))];
            parts.push(block(&format!("output \"{label}_{output}\""), value, Vec::new()).join("\n"));
        }
    }
    parts.join("\n\n") + "\n"
}

/// The ledger's item. A rollout changes it, so Terraform only creates it.
fn ledger(codec: &DynamoCodec, label: &str) -> Vec<String> {
    let of_table = [("table_name", "name"), ("hash_key", "hash_key"), ("range_key", "range_key")];
    let mut arguments = of_table.map(|(name, held)| (name, format!("aws_dynamodb_table.{label}.{held}"))).to_vec();
    arguments.push(("item", quote(&codec.first_item())));
    let lifecycle = block("lifecycle", vec![("ignore_changes", "[item]".to_owned())], Vec::new());
    block(&format!("resource \"aws_dynamodb_table_item\" \"{label}_ledger\""), arguments, vec![lifecycle])
}

/// A block as `terraform fmt` lays it out.
fn block(head: &str, arguments: Vec<(&str, String)>, blocks: Vec<Vec<String>>) -> Vec<String> {
    let width = arguments.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
    let arguments = arguments.iter().map(|(name, value)| format!("{name:width$} = {value}"));
    let blocks = blocks.into_iter().flat_map(|block| [String::new()].into_iter().chain(block));
    [vec![format!("{head} {{")], indented(arguments.chain(blocks)), vec!["}".to_owned()]].concat()
}

fn resource(label: &str, table: &TableDefinition) -> Vec<String> {
    let leaf = |head, arguments| block(head, arguments, Vec::new());
    let units = |capacity: Option<Capacity>| {
        let both = capacity.map(|units| [("read_capacity", units.read), ("write_capacity", units.write)]);
        both.into_iter().flatten().map(|(name, units)| (name, units.to_string()))
    };
    let index = |index: &IndexDefinition| {
        let mut arguments =
            vec![("name", quote(&index.name)), ("projection_type", quote(index.projection.type_name()))];
        if let names @ [_, ..] = index.projection.included() {
            arguments.push(("non_key_attributes", list(names)));
        }
        arguments.extend(units(index.capacity));
        if index.is_local {
            arguments.extend(index.key.last().map(|part| ("range_key", quote(&part.attribute_name))));
            return leaf("local_secondary_index", arguments);
        }
        let part = |part: &KeyAttribute| {
            leaf(
                "key_schema",
                vec![("attribute_name", quote(&part.attribute_name)), ("key_type", quote(part.key_type))],
            )
        };
        block("global_secondary_index", arguments, index.key.iter().map(part).collect())
    };

    let mut arguments = vec![
        ("name", format!("\"${{var.table_prefix}}{}\"", table.name)),
        ("billing_mode", quote(table.billing_mode())),
    ];
    arguments
        .extend(["hash_key", "range_key"].into_iter().zip(table.key.iter().map(|part| quote(&part.attribute_name))));
    arguments.extend(units(table.capacity));
    if let Some(view) = table.stream_view_type() {
        arguments.extend([("stream_enabled", "true".to_owned()), ("stream_view_type", quote(view))]);
    }
    let attribute = |(name, ty)| leaf("attribute", vec![("name", quote(name)), ("type", quote(ty))]);
    let mut blocks: Vec<_> = table.attribute_types().into_iter().map(attribute).collect();
    blocks.extend(table.indexes.iter().map(index));
    let ttl = table.ttl_attribute.as_deref().map(quote);
    blocks.extend(ttl.map(|name| leaf("ttl", vec![("attribute_name", name), ("enabled", "true".to_owned())])));
    blocks.push(leaf("lifecycle", vec![("prevent_destroy", "true".to_owned())]));
    block(&format!("resource \"aws_dynamodb_table\" \"{label}\""), arguments, blocks)
}
