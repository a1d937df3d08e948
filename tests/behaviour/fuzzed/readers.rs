//! What each fuzz target does with its input. A reader may refuse anything, but none may panic.

use std::sync::LazyLock;

use nosql_model::import::{Database, Sql, Store, Workload};
use nosql_model::layout::LayoutFile;
use nosql_model::{Cassandra, Designer, Dynamo, Model, Modeler, Mongo, Redis};

pub type Reader = fn(&str);

pub const ALL: [(&str, Reader); 6] =
    [("model", model), ("layout", layout), ("cql", cql), ("ddl", ddl), ("queries", queries), ("store", store)];

static BLOG: LazyLock<Model> =
    LazyLock::new(|| Model::from_yaml(include_str!("../../../examples/models/blog.yaml")).unwrap());
static SHOP: LazyLock<Database> = LazyLock::new(|| Database::from_ddl(&Sql::new("shop.sql", SHOP_DDL)).unwrap());

const SHOP_DDL: &str = "
CREATE TABLE customers (id bigint PRIMARY KEY, name varchar(80) NOT NULL, email text UNIQUE);
CREATE TABLE orders (id bigint PRIMARY KEY, customer_id bigint REFERENCES customers, at timestamp, total numeric(9, 2));
CREATE TABLE tags (name text PRIMARY KEY);
CREATE TABLE order_tags (order_id bigint REFERENCES orders, tag text REFERENCES tags, PRIMARY KEY (order_id, tag));";

/// A model that loads must come back the same from the JSON that a design keeps of it.
fn model(text: &str) {
    for read in [Model::from_yaml, Model::from_json, Model::from_toml] {
        match read(text) {
            Ok(model) => assert_eq!(Model::from_json(&model.to_json().to_string()).unwrap().to_json(), model.to_json()),
            Err(error) => assert!(!error.to_string().is_empty()),
        }
    }
}

/// Our layout format, CloudFormation and `getIndexes()`.
fn layout(text: &str) {
    review(&Designer::<Mongo>::new(), text);
    review(&Designer::<Dynamo>::new(), text);
    review(&Designer::<Redis>::new(), text);
}

fn cql(text: &str) {
    review(&Designer::<Cassandra>::new(), text);
}

fn review(modeler: &impl Modeler, text: &str) {
    let Ok(file) = LayoutFile::new("layout", text) else { return };
    match modeler.review(&BLOG, &file) {
        Ok(design) => assert!(design.totals.bytes.is_finite()),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}

fn ddl(text: &str) {
    if let Err(error) = Database::from_ddl(&Sql::new("dump.sql", text)).and_then(|found| found.import("dump", None)) {
        assert!(!error.to_string().is_empty());
    }
}

/// Statements, or a CSV of them. Whatever they say, the schema still makes a model.
fn queries(text: &str) {
    if let Ok(workload) = Workload::new(&Sql::new("queries.sql", text)) {
        SHOP.import("shop", Some(&workload)).unwrap();
    }
}

/// As a NoSQL schema, as sample records, and as MongoDB's profile.
fn store(text: &str) {
    let (file, orders) = (Sql::new("orders.json", text), Sql::new("orders.json", r#"{"_id": 1, "tags": ["a"]}"#));
    let stores = [
        LayoutFile::new("schema", text).ok().map(|schema| Store::new("shop").schema(schema)),
        Store::new("shop").sample("orders", &file, None).ok(),
        Store::new("shop").sample("orders", &orders, None).ok().map(|store| store.profile(file)),
    ];
    for made in stores.into_iter().flatten().map(|store| store.database()?.import("shop", None)) {
        assert!(made.err().is_none_or(|error| !error.to_string().is_empty()));
    }
}
