//! The statements that create a layout, and the mongosh script that runs them.

use std::fmt;

use nosql_model_core::ledger::{Entry, Fingerprint};
use nosql_model_core::structure::Role;

use super::validator::json_schema;
use crate::codec::document::{Document, doc, pretty, quote};
use crate::codec::{Collection, MongoCodec};

/// The collection that holds the ledger. No layout can have this name.
pub const LEDGER: &str = "nosql-model.ledger";

/// One step in creating a layout. It displays as mongosh text.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Statement {
    /// A command for the layout's database.
    Command(Document),
    /// A `shardCollection`, which goes to `admin` and names the database.
    Shard {
        /// The collection.
        collection: String,
        /// The shard key.
        key: Document,
    },
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const CALL: &str = "db.runCommand(";
        match self {
            Statement::Command(command) => write!(f, "{CALL}{});", pretty(&command.clone().into(), 0, CALL.len())),
            Statement::Shard { collection, key } => {
                let name = quote(&format!(".{collection}"));
                write!(f, "db.adminCommand({{ shardCollection: db.getName() + {name}, key: {key} }});")
            }
        }
    }
}

impl MongoCodec {
    /// What creates the layout in an empty database, in order.
    pub fn statements(&self) -> Vec<Statement> {
        self.collections.iter().flat_map(|collection| self.create(collection)).collect()
    }

    /// The ledger's entry for a database in which the layout has just been created.
    pub fn first_entry(&self) -> Entry {
        Entry::new(Fingerprint::of(&self.schema, self))
    }

    pub(crate) fn validator(&self, collection: &Collection) -> Document {
        let shape = &self.schema[collection.structure].shape;
        doc! { "$jsonSchema" => json_schema(self.schema.model(), shape, &collection.fields) }
    }

    fn create(&self, collection: &Collection) -> Vec<Statement> {
        let name = collection.name.as_str();

        let mut statements =
            vec![Statement::Command(doc! { "create" => name, "validator" => self.validator(collection) })];
        if !collection.indexes.is_empty() {
            let indexes: Vec<Document> = collection.indexes.iter().map(|index| index.specification()).collect();
            statements.push(Statement::Command(doc! { "createIndexes" => name, "indexes" => indexes }));
        }
        let sharded = collection
            .sharding
            .iter()
            .map(|by| Statement::Shard { collection: name.to_owned(), key: by.pattern.clone() });
        statements.extend(sharded);
        statements
    }

    pub(crate) fn script(&self) -> String {
        let model = self.schema.model();
        let mut lines = vec![
            format!("// The collections and indexes of {}.", quote(model.name())),
            "// Run it with: mongosh mongodb://HOST/DATABASE schema.js".to_owned(),
        ];
        for collection in self.collections.iter() {
            let structure = &self.schema[collection.structure];
            let entity = &model[structure.shape.entity].name;
            let holds = match (structure.role, structure.shape.expands.first()) {
                (Role::Home, None) => format!("The home of {entity}."),
                (Role::Home, Some(route)) => format!("The links of {entity}.{}.", model.spell_route(route)),
                _ if structure.shape.grouped => format!("Totals of {entity}, kept on write."),
                _ => format!("Derived from {entity}."),
            };
            lines.push(format!("\n// {holds}"));
            lines.extend(self.create(collection).iter().map(Statement::to_string));
        }
        let entry = self.first_entry();
        lines.push(format!(
            "\n// The ledger tells clients and tools which layout the data has.\n\
             db.getCollection({}).updateOne(\n  {{ _id: {} }},\n  \
             {{ $setOnInsert: {{ revision: 0, created: new Date(), entry: {} }} }},\n  {{ upsert: true }}\n);",
            quote(LEDGER),
            quote(&entry.id),
            quote(&entry.to_json()),
        ));
        lines.join("\n") + "\n"
    }
}
