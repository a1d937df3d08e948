//! Tables as CreateTable takes them. The schema script and a driver both work from these.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::{Capacity, Projection};

/// A table. It serializes as the input of CreateTable, less the table's name, which a deployment may prefix.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableDefinition {
    /// Its name.
    pub name: String,
    /// Its key.
    pub key: Vec<KeyAttribute>,
    /// Its provisioned capacity, unless it is billed on demand.
    pub capacity: Option<Capacity>,
    /// Its secondary indexes.
    pub indexes: Vec<IndexDefinition>,
    /// Whether it has a stream of changed keys.
    pub streamed: bool,
    /// The attribute that UpdateTimeToLive names, if items expire.
    pub ttl_attribute: Option<String>,
}

/// A secondary index.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IndexDefinition {
    /// Its name.
    pub name: String,
    /// Its key.
    pub key: Vec<KeyAttribute>,
    /// Whether it is an LSI.
    pub is_local: bool,
    /// What its entries hold besides the keys.
    pub projection: Projection,
    /// Its provisioned capacity, unless it is billed on demand.
    pub capacity: Option<Capacity>,
}

/// One attribute of a key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "PascalCase")]
#[non_exhaustive]
pub struct KeyAttribute {
    /// Its name.
    pub attribute_name: String,
    /// `HASH` or `RANGE`.
    pub key_type: &'static str,
    /// `S` or `N`.
    #[serde(skip)]
    pub attribute_type: &'static str,
}

impl KeyAttribute {
    pub(crate) fn new(name: &str, attribute_type: &'static str, in_partition: bool) -> Self {
        Self { attribute_name: name.to_owned(), key_type: if in_partition { "HASH" } else { "RANGE" }, attribute_type }
    }
}

impl TableDefinition {
    /// The type of each attribute that the table or an index is keyed by.
    pub fn attribute_types(&self) -> BTreeMap<&str, &'static str> {
        let keys = self.key.iter().chain(self.indexes.iter().flat_map(|index| &index.key));
        keys.map(|key| (key.attribute_name.as_str(), key.attribute_type)).collect()
    }

    /// Its `BillingMode`.
    pub fn billing_mode(&self) -> &'static str {
        if self.capacity.is_some() { "PROVISIONED" } else { "PAY_PER_REQUEST" }
    }

    /// Its `StreamViewType`, if it has a stream. A worker reads the item afresh, so the key is enough.
    pub fn stream_view_type(&self) -> Option<&'static str> {
        self.streamed.then_some("KEYS_ONLY")
    }
}

impl Serialize for TableDefinition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let throughput = |capacity: Option<Capacity>| {
            capacity.map(|units| Throughput { read_capacity_units: units.read, write_capacity_units: units.write })
        };
        let indexes = |is_local: bool| {
            self.indexes.iter().filter(move |index| index.is_local == is_local).map(|index| CreateIndex {
                index_name: &index.name,
                key_schema: &index.key,
                projection: ProjectionInput {
                    projection_type: index.projection.type_name(),
                    non_key_attributes: index.projection.included(),
                },
                provisioned_throughput: throughput(index.capacity),
            })
        };
        let definitions = self.attribute_types().into_iter();
        let input = CreateTable {
            attribute_definitions: definitions
                .map(|(attribute_name, attribute_type)| AttributeDefinition { attribute_name, attribute_type })
                .collect(),
            key_schema: &self.key,
            billing_mode: self.billing_mode(),
            provisioned_throughput: throughput(self.capacity),
            global_secondary_indexes: indexes(false).collect(),
            local_secondary_indexes: indexes(true).collect(),
            stream_specification: self
                .stream_view_type()
                .map(|stream_view_type| Stream { stream_enabled: true, stream_view_type }),
        };
        input.serialize(serializer)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct CreateTable<'a> {
    attribute_definitions: Vec<AttributeDefinition<'a>>,
    key_schema: &'a [KeyAttribute],
    billing_mode: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    provisioned_throughput: Option<Throughput>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    global_secondary_indexes: Vec<CreateIndex<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    local_secondary_indexes: Vec<CreateIndex<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_specification: Option<Stream>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct AttributeDefinition<'a> {
    attribute_name: &'a str,
    attribute_type: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct CreateIndex<'a> {
    index_name: &'a str,
    key_schema: &'a [KeyAttribute],
    projection: ProjectionInput<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provisioned_throughput: Option<Throughput>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct ProjectionInput<'a> {
    projection_type: &'static str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    non_key_attributes: &'a [String],
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Throughput {
    read_capacity_units: u32,
    write_capacity_units: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Stream {
    stream_enabled: bool,
    stream_view_type: &'static str,
}
