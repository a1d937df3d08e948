//! `migrate` carries each type's values exactly, or stops at their row.

use std::sync::Arc;

use mysql::prelude::Queryable;
use nosql_model_core::call::{Call, Record};
use nosql_model_core::{Deployment, Designer, Model, Modeler};
use nosql_model_live::data::{DataError, Migration, Options, migrate};
use nosql_model_live::redis::RedisDriver;
use nosql_model_live::source::Source;
use nosql_model_redis::Redis;
use serde_json::json;
use tempfile::TempDir;

use crate::place::{Place, fresh_name, go_on, url};
use crate::{loss, on_each_engine};

/// A database that goes when its test ends.
struct Database {
    url: String,
    /// Its server and its name there, or its folder.
    home: Result<(String, String), TempDir>,
}

fn run(url: &str, script: &str) {
    match url.split_once(':').unwrap() {
        ("postgres", _) => postgres::Client::connect(url, postgres::NoTls).unwrap().batch_execute(script).unwrap(),
        ("mysql", _) => mysql::Conn::new(url)
            .unwrap()
            .query_drop(format!("SET sql_mode = '', time_zone = '+00:00'; {script}"))
            .unwrap(),
        (_, path) => rusqlite::Connection::open(path).unwrap().execute_batch(script).unwrap(),
    }
}

impl Database {
    fn new(kind: &str) -> Self {
        if kind == "sqlite" {
            let folder = TempDir::new().unwrap();
            return Self { url: format!("sqlite:{}", folder.path().join("db").display()), home: Err(folder) };
        }
        let (server, name) = (url(kind), fresh_name());
        run(&server, &format!("CREATE DATABASE {name}"));
        Self { url: format!("{}/{name}", server.rsplit_once('/').unwrap().0), home: Ok((server, name)) }
    }

    fn import(&self) -> nosql_model::import::Import {
        Source::connect(&self.url, false).unwrap().inspect(|_, _| {}).unwrap().import("source", None).unwrap()
    }

    /// Migrates it as it imports, after an edit of the model.
    fn migrated(
        &self,
        edit: impl Fn(&mut serde_json::Value),
        allow: impl Fn(&mut Options),
    ) -> Result<Migrated, DataError> {
        let mut json = self.import().model.to_json();
        edit(&mut json["entities"]);
        let design = Designer::<Redis>::new().design(&Model::from_json(&json.to_string()).unwrap()).unwrap();
        let place = Place::<RedisDriver>::new(&url("redis"), Arc::new(Deployment::from_design(&design).unwrap()));
        let mut options = place.options();
        allow(&mut options);
        let report = migrate::<RedisDriver>(&place.deployment, &self.url, &place.sandbox.url, &options, go_on)?;
        assert_eq!(report.differences, Some(0), "{report}");
        Ok(Migrated { place, report })
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Ok((server, name)) = &self.home {
            run(
                server,
                &format!("DROP DATABASE {name}{}", if server.starts_with("postgres") { " WITH (FORCE)" } else { "" }),
            );
        }
    }
}

struct Migrated {
    place: Place<RedisDriver>,
    report: Migration,
}

impl Migrated {
    /// A field of the record with that key, as the model's read by key gives it.
    fn field(&self, entity: &str, key: i64, field: &str) -> Option<String> {
        let model = self.place.deployment.executor.schema().model();
        let read = model.reads().iter().find(|read| model[read.query.entity].name == entity).expect(entity);
        let call = Call::new().parameter(model.spell(&model[read.query.entity].key[0]), key);
        let record = pollster::block_on(self.place.client(&self.place.deployment).find::<Record>(&read.name, &call));
        record.unwrap().map(|record| record[field].to_json().to_string())
    }
}

/// `table` has a line for each case: a column's type, a value, the field's type unless it is the imported one, and
/// the JSON of what is stored, or `stops`.
fn carries(kind: &str, setup: &str, table: &str) {
    let (database, mut failures) = (Database::new(kind), Vec::new());
    run(&database.url, setup);
    for line in table.lines().filter(|line| !line.trim().is_empty()) {
        let [column, value, ty, expected] = Vec::from_iter(line.split(" | ").map(str::trim))[..] else {
            panic!("{line}")
        };
        let script = format!(
            "CREATE TABLE thing (id int PRIMARY KEY, v {column}); INSERT INTO thing VALUES (7, {value}), (8, NULL)"
        );
        run(&database.url, &format!("DROP TABLE IF EXISTS thing; {script}"));
        let retype = |entities: &mut serde_json::Value| {
            if ty != "-" {
                entities["Thing"]["fields"]["v"] = json!({"type": ty, "optional": true});
            }
        };
        let found = match database.migrated(retype, |_| {}) {
            Ok(migrated) if migrated.field("Thing", 8, "v").unwrap() == "null" => {
                migrated.field("Thing", 7, "v").unwrap()
            }
            Err(error) if error.to_string().starts_with("thing (id = 7): v: ") => "stops".to_owned(),
            other => format!("{:?}", other.map(|migrated| migrated.report)),
        };
        failures.extend((found != expected).then(|| format!("{line}\n    gave {found}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs an engine"]
fn every_type_of_postgres() {
    let setup = "CREATE TYPE mood AS ENUM ('ok', 'it''s'); CREATE TYPE pair AS (a int, b bytea);
        CREATE DOMAIN blob AS bytea; CREATE DOMAIN picture AS blob; CREATE DOMAIN ints AS int[]; CREATE DOMAIN cash AS money";
    carries("postgres", setup, include_str!("values/postgres.txt"));
}

#[test]
#[ignore = "needs an engine"]
fn every_type_of_mariadb() {
    carries("mariadb", "DO 1", include_str!("values/mariadb.txt"));
}

#[test]
#[ignore = "needs an engine"]
fn every_kind_of_value_in_sqlite() {
    carries("sqlite", "SELECT 1", include_str!("values/sqlite.txt"));
}

#[test]
#[ignore = "needs an engine"]
fn arrays_heirs_and_money_are_carried_whatever_the_databases_settings() {
    let database = Database::new("postgres");
    let name = &database.home.as_ref().unwrap().1;
    // The servers' script makes this locale, which has no minor unit.
    run(&database.url, &format!("ALTER DATABASE {name} SET lc_monetary = 'ja_JP.UTF-8'"));
    run(&database.url, loss!("postgres-values/source.sql"));
    run(
        &database.url,
        "CREATE TABLE twins () INHERITS (parents); INSERT INTO twins VALUES (3, 'folded');
        CREATE TABLE grandchildren () INHERITS (children); INSERT INTO grandchildren VALUES (4, 'deep', 'more');
        CREATE TABLE adopted (id int NOT NULL, note text, own text); INSERT INTO adopted VALUES (5, 'late', 'kept');
        CREATE TABLE elders (id int PRIMARY KEY, note text); ALTER TABLE adopted INHERIT elders;
        CREATE TABLE many AS SELECT generate_series(1, 3000) AS n",
    );
    run(
        &database.url,
        &format!("ALTER DATABASE {name} SET statement_timeout = 1; ALTER DATABASE {name} SET DateStyle = German"),
    );
    let migrated = database.migrated(|_| {}, |_| {}).unwrap();
    assert_eq!(migrated.field("File", 1, "chunks").unwrap(), r#"["AQI="]"#);
    assert_eq!(migrated.field("Price", 1, "amount").unwrap(), r#""1234.0000""#);
    assert_eq!([2, 3, 4].map(|id| migrated.field("Parent", id, "note")), [None, Some(r#""folded""#.to_owned()), None]);
    assert_eq!([1, 2].map(|row| migrated.field("Children", row, "note").unwrap()), [r#""once""#, r#""deep""#]);
    assert_eq!(
        (migrated.field("Adopted", 1, "own").unwrap(), migrated.field("Elder", 5, "note")),
        (r#""kept""#.to_owned(), None)
    );
    assert_eq!((migrated.report.rows, migrated.report.left_behind.len()), (3006, 0));
}

#[test]
#[ignore = "needs an engine"]
fn a_system_versioned_table_gives_its_current_rows() {
    let database = Database::new("mariadb");
    run(&database.url, "CREATE TABLE plain (id int PRIMARY KEY, v int) WITH SYSTEM VERSIONING;
        CREATE TABLE explicit (id int PRIMARY KEY, v int, since timestamp(6) AS ROW START, until timestamp(6) AS ROW END,
            PERIOD FOR SYSTEM_TIME (since, until)) WITH SYSTEM VERSIONING;
        INSERT INTO plain VALUES (1, 1); UPDATE plain SET v = 2;
        INSERT INTO explicit (id, v) VALUES (1, 1); UPDATE explicit SET v = 3");
    assert!(database.import().yaml.contains("plain is system-versioned"));
    let migrated = database.migrated(|_| {}, |_| {}).unwrap();
    assert_eq!(["Plain", "Explicit"].map(|entity| migrated.field(entity, 1, "v").unwrap()), ["2", "3"]);
    assert_eq!(migrated.report.left_behind, ["the history of explicit", "the history of plain"]);
}

#[test]
#[ignore = "needs an engine"]
fn zero_dates_are_noted_and_can_be_carried_as_absent() {
    for database in ["sqlite", "mariadb"].map(Database::new) {
        run(&database.url, "CREATE TABLE article (id integer PRIMARY KEY, at datetime NOT NULL, day date NOT NULL DEFAULT '0000-00-00');
            INSERT INTO article VALUES (1, '2020-02-03 04:05:06', '2020-02-03'), (2, '0000-00-00 00:00:00', '2020-02-03')");
        let yaml = database.import().yaml;
        assert!(
            yaml.contains("article.at has 1 zero dates") && yaml.contains("article.day defaults to a zero date"),
            "{yaml}"
        );
        let told = database.migrated(|_| {}, |_| {}).map(drop).unwrap_err().to_string();
        assert!(told.contains("id = 2") && told.contains("--zero-dates-absent"), "{told}");
        let migrated = database.migrated(|_| {}, |options| options.zero_dates_absent = true).unwrap();
        assert_eq!(
            [1, 2].map(|id| migrated.field("Article", id, "at").unwrap()),
            [r#""2020-02-03T04:05:06.000Z""#, "null"]
        );
    }
}

on_each_engine!(a_source_that_changed_is_noticed_and_caught_up_with);

fn a_source_that_changed_is_noticed_and_caught_up_with<D>(url: &str)
where
    D: nosql_model_live::data::Maintenance<Backend: nosql_model_core::backend::Backend<Codec: Sync>>,
{
    let (database, place) =
        (Database::new("sqlite"), Place::<D>::new(url, crate::place::deploy(include_str!("../proof/shop.yaml"))));
    run(&database.url, &include_str!("../proof/shop.sql").replace("BYTES", "blob").replace("INSTANT", "datetime"));
    run(&database.url, "PRAGMA journal_mode = WAL");
    let mut change = Some(
        "UPDATE customer SET email = 'swap' WHERE id = 1; UPDATE customer SET email = 'zoe@example.com' WHERE id = 3;
        UPDATE customer SET email = 'x' WHERE id = 1; DELETE FROM line WHERE purchase_id = 2; DELETE FROM purchase WHERE id = 2;
        UPDATE product SET title = 'Green tea' WHERE id = 1; INSERT INTO tag VALUES (3, 'new')",
    );
    let meanwhile = |progress: nosql_model_live::data::Progress<'_>| {
        change.take_if(|_| progress.activity == "writing").inspect(|change| run(&database.url, change));
        go_on(progress)
    };
    let mut options = place.options();
    let first = migrate::<D>(&place.deployment, &database.url, url, &options, meanwhile).unwrap();
    assert!(first.differences == Some(6) && first.to_string().contains("--overwrite"), "{first}");
    let refusal = migrate::<D>(&place.deployment, &database.url, url, &options, go_on).unwrap_err();
    assert!(matches!(refusal, DataError::Occupied(_)) && refusal.to_string().contains("--overwrite"));

    options.overwrite = true;
    let second = migrate::<D>(&place.deployment, &database.url, url, &options, go_on).unwrap();
    assert!(second.differences == Some(0) && second.overwritten > 0 && second.resumed > 0, "{second}");
    let sold =
        pollster::block_on(place.client(&place.deployment).get::<Record>("sold", &Call::new().parameter("id", 1)));
    assert_eq!(sold.unwrap()["units"], 2.into());
}
