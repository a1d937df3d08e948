//! Reading tables from a CloudFormation template, a NoSQL Workbench model, or what CreateTable takes and DescribeTable gives.

use std::path::Path;

use nosql_model_core::diagnostic::DiagnosticKind::{InvalidValue, MissingKey};
use nosql_model_core::diagnostic::ModelError;
use nosql_model_core::layout::LayoutFile;
use nosql_model_core::native::{Lifetime, Name, NativeIndex, NativeKey, NativeTable, Node};

use super::{Declared, attribute_type, index_of};

/// SAM's table, which has a partition key alone: `id`, unless it says otherwise.
const SIMPLE_TABLE: &str = "AWS::Serverless::SimpleTable";
/// The hexadecimal digits that the CDK puts at the end of a logical id.
const CDK_HASH: usize = 8;

pub(super) fn read(file: &LayoutFile) -> Result<Vec<Declared>, ModelError> {
    let stem = Path::new(file.name()).file_stem().unwrap_or_default().to_string_lossy();
    let mut reader = Reader { file, tables: Vec::new() };
    for document in file.documents()? {
        reader.find(&document, &Name::new(&*stem, document.span()))?;
    }
    Ok(reader.tables)
}

struct Reader<'a> {
    file: &'a LayoutFile,
    tables: Vec<Declared>,
}

/// The argument of a function such as `Sub`, in its long form or as a YAML tag.
fn call<'n>(node: &'n Node, function: &str) -> Option<&'n Node> {
    ["Fn::", "!", ""].iter().find_map(|lead| node.get(&format!("{lead}{function}")))
}

/// A list's items, with each condition taken to hold, and whether each is under one.
fn unconditional(node: &Node) -> Vec<(&Node, bool)> {
    match call(node, "If").map(Node::items) {
        Some([_, then, _]) => unconditional(then).into_iter().map(|(item, _)| (item, true)).collect(),
        _ if node.is_list() => node.items().iter().flat_map(unconditional).collect(),
        _ if call(node, "Ref").and_then(Node::text) == Some("AWS::NoValue") => Vec::new(),
        _ => vec![(node, false)],
    }
}

/// A name without the parts that a deployment fills in, as `orders` for `${Stage}-orders`.
fn fixed_name(node: &Node) -> Option<Name> {
    let text = call(node, "Sub").and_then(|argument| argument.items().first()).unwrap_or(node).text()?;
    let mut pieces = text.split("${");
    let first = pieces.next().unwrap_or_default();
    let fixed: String = [first].into_iter().chain(pieces.filter_map(|piece| Some(piece.rsplit_once('}')?.1))).collect();
    Some(Name::new(fixed.trim_matches(['-', '_', '.']), node.span())).filter(|name| !name.text.is_empty())
}

fn logical_name(key: &Node) -> Name {
    let id = key.text().unwrap_or_default();
    let is_hash = |tail: &str| tail.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'A'..=b'F'));
    let unhashed =
        id.split_at_checked(id.len().saturating_sub(CDK_HASH)).filter(|(rest, tail)| !rest.is_empty() && is_hash(tail));
    Name::new(unhashed.map_or(id, |(rest, _)| rest), key.span())
}

/// DescribeTable gives zeros for a table that is billed on demand.
fn capacity(definition: &Node) -> Option<[u32; 2]> {
    let units =
        |key: &str| definition.get("ProvisionedThroughput")?.get(key)?.text()?.parse().ok().filter(|units| *units > 0);
    let is_on_demand = definition.get("BillingMode").and_then(Node::text) == Some("PAY_PER_REQUEST");
    Some([units("ReadCapacityUnits")?, units("WriteCapacityUnits")?]).filter(|_| !is_on_demand)
}

/// Notes each name that stands beside a type, at any depth.
fn note_types(node: &Node, table: &mut NativeTable) {
    let text = |key: &str| node.get(key).and_then(Node::text);
    table.types.extend(
        text("AttributeName").zip(text("AttributeType")).map(|(name, ty)| (name.to_owned(), attribute_type(ty))),
    );
    node.children().for_each(|child| note_types(child, table));
}

impl Reader<'_> {
    /// Adds the tables at or within `node`. `label` names one that has no name of its own.
    fn find(&mut self, node: &Node, label: &Name) -> Result<(), ModelError> {
        match node.get("Type").and_then(Node::text) {
            Some("AWS::DynamoDB::Table" | "AWS::DynamoDB::GlobalTable") => {
                self.table(node.get("Properties").unwrap_or(node), label, Lifetime::Forever)
            }
            Some(SIMPLE_TABLE) => {
                let properties = node.get("Properties").unwrap_or(node);
                let attribute = properties.get("PrimaryKey").map(|key| self.name(key, "Name")).transpose()?;
                let mut table = NativeTable::default();
                table.name = properties.get("TableName").and_then(fixed_name).unwrap_or(label.clone());
                table.key.partition.push(attribute.unwrap_or(Name::new("id", label.span.clone())));
                table.lifetime = Lifetime::Forever;
                self.tables.push(Declared::of(table));
                Ok(())
            }
            Some(other) if other.contains("::") => Ok(()),
            // The time to live is set by another call.
            _ if ["KeySchema", "AttributeDefinitions", "KeyAttributes"].iter().any(|key| node.get(key).is_some()) => {
                self.table(node, label, Lifetime::Unstated)
            }
            _ if node.is_list() => node.items().iter().try_for_each(|item| self.find(item, label)),
            _ => node.entries().iter().try_for_each(|(key, value)| self.find(value, &logical_name(key))),
        }
    }

    fn required<'n>(&self, map: &'n Node, key: &str) -> Result<&'n Node, ModelError> {
        let missing =
            || self.file.mistake(map.span(), MissingKey, format!("`{key}` is missing here"), format!("add `{key}`"));
        map.get(key).ok_or_else(missing)
    }

    fn invalid(&self, node: &Node, what: &str, suggestion: &str) -> ModelError {
        self.file.mistake(node.span(), InvalidValue, format!("expected {what}, found {}", node.describe()), suggestion)
    }

    fn plain(&self, node: &Node) -> Result<Name, ModelError> {
        let name = node.text().map(|text| Name::new(text, node.span()));
        name.ok_or_else(|| {
            self.invalid(node, "plain text", "write the value out: parameters and functions are not evaluated")
        })
    }

    fn name(&self, map: &Node, key: &str) -> Result<Name, ModelError> {
        self.plain(self.required(map, key)?)
    }

    fn table(&mut self, definition: &Node, label: &Name, unset: Lifetime) -> Result<(), ModelError> {
        let mut table = NativeTable::default();
        table.name = definition.get("TableName").and_then(fixed_name).unwrap_or(label.clone());
        (table.key, table.capacity) = (self.key(definition)?, capacity(definition));
        let mut declared = Declared {
            defined: definition.get("AttributeDefinitions").map(|_| Vec::new()),
            ..Declared::of(NativeTable::default())
        };
        for (attribute, _) in definition.get("AttributeDefinitions").map(unconditional).unwrap_or_default() {
            declared.defined.get_or_insert_default().push(self.name(attribute, "AttributeName")?.text);
        }
        note_types(definition, &mut table);
        let facets = definition.get("TableFacets").map_or(&[][..], Node::items).iter();
        let items = facets.chain([definition]).filter_map(|it| it.get("TableData")).flat_map(Node::items);
        declared.items = items.map(super::items::sample).collect();
        let is_enabled =
            |ttl: &Node| ttl.get("Enabled").and_then(Node::text).is_none_or(|it| !it.eq_ignore_ascii_case("false"));
        table.lifetime =
            if definition.get("TimeToLiveSpecification").is_some_and(is_enabled) { Lifetime::PerRow } else { unset };
        for (list, is_local) in [("GlobalSecondaryIndexes", false), ("LocalSecondaryIndexes", true)] {
            for (index, is_conditional) in definition.get(list).map(unconditional).unwrap_or_default() {
                let mut index = self.index(index, is_local)?;
                index.caveat = is_conditional.then(|| "it is planned as if the template's condition holds".to_owned());
                table.indexes.push(index);
            }
        }
        self.tables.push(Declared { table, ..declared });
        Ok(())
    }

    fn key(&self, definition: &Node) -> Result<NativeKey, ModelError> {
        if let Some(attributes) = definition.get("KeyAttributes") {
            let mut key = NativeKey::default();
            key.partition.push(self.name(self.required(attributes, "PartitionKey")?, "AttributeName")?);
            key.sort.extend(
                attributes
                    .get("SortKey")
                    .map(|it| self.name(it, "AttributeName"))
                    .transpose()?
                    .map(|name| (name, false)),
            );
            return Ok(key);
        }
        let (mut key, schema) = (NativeKey::default(), self.required(definition, "KeySchema")?);
        for (element, _) in unconditional(schema) {
            let (attribute, kind) = (self.name(element, "AttributeName")?, self.required(element, "KeyType")?);
            match kind.text().map(str::to_ascii_uppercase).as_deref() {
                Some("HASH") => key.partition.push(attribute),
                Some("RANGE") => key.sort.push((attribute, false)),
                _ => return Err(self.invalid(kind, "a key type", "write `HASH` or `RANGE`")),
            }
        }
        if key.partition.is_empty() {
            return Err(self.file.mistake(schema.span(), MissingKey, "this key has no `HASH` attribute", "add one"));
        }
        Ok(key)
    }

    fn index(&self, definition: &Node, is_local: bool) -> Result<NativeIndex, ModelError> {
        let name = self.required(definition, "IndexName")?;
        let mut index =
            index_of(fixed_name(name).unwrap_or(Name::new("index", name.span())), self.key(definition)?, is_local);
        index.capacity = capacity(definition);
        let projection = self.required(definition, "Projection")?;
        let kind = self.required(projection, "ProjectionType")?;
        index.holds = match kind.text().map(str::to_ascii_uppercase).as_deref() {
            Some("ALL") => None,
            Some("KEYS_ONLY") => Some(Vec::new()),
            Some("INCLUDE") => {
                let names = unconditional(self.required(projection, "NonKeyAttributes")?);
                Some(names.into_iter().map(|(name, _)| self.plain(name)).collect::<Result<_, _>>()?)
            }
            _ => return Err(self.invalid(kind, "a projection type", "write `ALL`, `KEYS_ONLY` or `INCLUDE`")),
        };
        Ok(index)
    }
}
