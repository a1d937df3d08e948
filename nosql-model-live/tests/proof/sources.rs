//! The relational databases that data comes from.

use std::path::Path;

use nosql_model_core::{Designer, Model, Modeler};
use nosql_model_live::data::{Options, export};
use nosql_model_live::source::Source;
use tempfile::TempDir;

use crate::moving::{SHOP, go_on};

pub const SHOP_ROWS: u64 = 18;

fn shop(bytes: &str, instant: &str) -> String {
    include_str!("shop.sql").replace("BYTES", bytes).replace("INSTANT", instant)
}

pub struct Sqlite(TempDir);

impl Sqlite {
    /// The shop, after one more statement.
    pub fn shop(change: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let script = format!("PRAGMA foreign_keys = OFF; {} {change}", shop("blob", "datetime"));
        let database = rusqlite::Connection::open(folder.path().join("shop.db")).unwrap();
        database.execute_batch(&format!("{script}; UPDATE product SET picture = CAST(picture AS blob)")).unwrap();
        Self(folder)
    }

    pub fn url(&self) -> String {
        format!("sqlite:{}", self.0.path().join("shop.db").display())
    }
}

/// The text of the files that hold the shop's documents, or why there are none.
fn exported(model: &Model, from: &str, options: &Options) -> Result<String, String> {
    let (designer, folder) = (Designer::<nosql_model_mongo::Mongo>::new(), TempDir::new().unwrap());
    let deployment = designer.deploy(model, &designer.design(model).unwrap().layout().unwrap()).unwrap();
    let report = export(&deployment, from, folder.path(), options, go_on).map_err(|error| error.to_string())?;
    assert_eq!(report.rows, SHOP_ROWS);
    let mut files: Vec<_> = folder.path().read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    files.retain(|file| !file.ends_with(Path::new("extract.sql")));
    files.sort();
    Ok(files.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect())
}

/// The database imports as the shop, and gives the documents that SQLite does.
fn is_the_shop(url: &str) {
    let import = Source::connect(url, false).unwrap().inspect(|_, _| {}).unwrap().import("shop", None).unwrap();
    let json = import.model.to_json();
    assert_eq!(json["entities"].as_object().unwrap().len(), 5, "{}", import.yaml);
    assert_eq!(json["entities"]["Purchase"]["count"].as_f64(), Some(4.0), "{}", import.yaml);
    let relationships = json["relationships"].as_array().unwrap();
    let purchases = relationships.iter().find(|found| found["from"] == "Customer.purchases").unwrap();
    assert_eq!(purchases["largest"].as_f64(), Some(3.0), "{}", import.yaml);
    assert!(exported(&import.model, url, &Options::default()).unwrap().contains("Zoë #1: {a}"));

    let of = |url: &str| exported(&Model::from_yaml(SHOP).unwrap(), url, &Options::default()).unwrap();
    assert_eq!(of(url), of(&Sqlite::shop("").url()));
}

#[test]
fn sqlite_is_read_and_left_as_it_was() {
    let source = Sqlite::shop("");
    let bytes = || std::fs::read(source.0.path().join("shop.db")).unwrap();
    let before = bytes();
    is_the_shop(&source.url());
    assert!(bytes() == before);
    let missing = source.0.path().join("missing.db");
    assert!(Source::connect(&format!("sqlite:{}", missing.display()), false).is_err() && !missing.exists());
}

#[test]
fn a_row_that_cannot_be_carried_is_named() {
    let model = Model::from_yaml(SHOP).unwrap();
    let finer = "UPDATE purchase SET placed_at = '2024-03-01 00:00:00.000001' WHERE id = 3";
    for (change, told) in [
        ("UPDATE purchase SET customer_id = 9 WHERE id = 3", ["purchase", "id = 3", "id = 9"]),
        ("UPDATE product_tag SET tag_id = 9 WHERE product_id = 2", ["product_tag", "product_id = 2", "id = 9"]),
        ("UPDATE product SET price = 0.125 WHERE id = 2", ["product", "id = 2", "price"]),
        ("UPDATE line SET quantity = 'two' WHERE position = 7", ["line", "position = 7", "quantity"]),
        (finer, ["purchase", "id = 3", "placed_at"]),
    ] {
        let error = exported(&model, &Sqlite::shop(change).url(), &Options::default()).unwrap_err();
        assert!(told.iter().all(|part| error.contains(part)), "{change}: {error}");
    }
    let mut options = Options::default();
    options.truncate_times = true;
    assert_eq!(
        exported(&model, &Sqlite::shop(finer).url(), &options),
        exported(&model, &Sqlite::shop("").url(), &options)
    );
}

/// A new name, and the URL that a variable holds with that name for its database.
#[cfg(any(feature = "postgres", feature = "mysql"))]
fn database_beside(server: &str) -> (String, String) {
    let name = format!("nosql_model_{}", std::process::id());
    (format!("{}/{name}", server.rsplit_once('/').unwrap().0), name)
}

#[test]
#[cfg(feature = "postgres")]
#[ignore = "needs an engine"]
fn postgres_is_read() {
    let server = std::env::var("NOSQL_MODEL_POSTGRES_URL").unwrap();
    let run = |url: &str, script: &str| {
        postgres::Client::connect(url, postgres::NoTls).unwrap().batch_execute(script).unwrap()
    };
    let (url, name) = database_beside(&server);
    run(&server, &format!("CREATE DATABASE {name}"));
    run(&url, &shop("bytea", "timestamp"));
    is_the_shop(&url);
    run(&server, &format!("DROP DATABASE {name} WITH (FORCE)"));
}

#[test]
#[cfg(feature = "mysql")]
#[ignore = "needs an engine"]
fn mariadb_is_read() {
    use mysql::prelude::Queryable;

    let server = std::env::var("NOSQL_MODEL_MARIADB_URL").unwrap();
    let run = |url: &str, script: &str| mysql::Conn::new(url).unwrap().query_drop(script).unwrap();
    let (url, name) = database_beside(&server);
    run(&server, &format!("CREATE DATABASE {name}"));
    run(&url, &shop("blob", "datetime(6)"));
    is_the_shop(&url);
    run(&server, &format!("DROP DATABASE {name}"));
}
