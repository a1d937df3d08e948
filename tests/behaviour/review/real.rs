//! Schemas with the faults that real ones have. Each is a folder of `tests/schemas`.

use std::path::{Path, PathBuf};

use nosql_model::backend::Backend;
use nosql_model::design::{Access, Severity};
use nosql_model::layout::LayoutFile;
use nosql_model::structure::Role;
use nosql_model::{Cassandra, Design, DesignError, Designer, Dynamo, Model, Modeler, Mongo, Redis};

use crate::{pattern, structure};

fn path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/schemas").join(file)
}

fn file(name: &str) -> LayoutFile {
    LayoutFile::read(path(name)).unwrap()
}

fn model_in(folder: &str) -> Model {
    Model::from_file(path(folder).join("model.yaml")).unwrap()
}

fn try_review<B: Backend>(folder: &str, schema: &LayoutFile) -> Result<Design, DesignError> {
    Designer::<B>::new().review(&model_in(folder), schema)
}

/// Against the model beside it.
fn review<B: Backend>(name: &str) -> Design {
    try_review::<B>(name.split('/').next().unwrap(), &file(name)).unwrap_or_else(|error| panic!("{error}"))
}

fn design<B: Backend>(folder: &str) -> Design {
    Designer::<B>::new().design(&model_in(folder)).unwrap()
}

#[track_caller]
fn finds(design: &Design, severity: Severity, rule: &str, words: &str) {
    let is_it =
        |it: &nosql_model::design::Finding| it.severity == severity && it.rule == rule && it.message.contains(words);
    assert!(design.findings.iter().any(is_it), "{:#?}", design.findings);
}

fn errors(design: &Design) -> Vec<&str> {
    design.findings.iter().filter(|it| it.severity == Severity::Error).map(|it| it.rule.as_str()).collect()
}

#[test]
fn a_collection_that_only_refers_to_an_entity_is_not_its_home() {
    let design = review::<Mongo>("carts-as-users/indexes.json");
    assert_eq!(structure(&design, "users").role, Role::Home);
    assert_eq!(
        Vec::from_iter(design.findings.iter().map(|it| (&*it.rule, &*it.subject))),
        [("unmatched-name", "carts")]
    );
}

#[test]
fn a_compound_index_expires_nothing() {
    let design = review::<Mongo>("compound-ttl/indexes.json");
    finds(&design, Severity::Error, "schema-fault", "expires nothing");
    assert!(design.structure("logins_ttl").is_none());
}

#[test]
fn a_unique_index_on_an_optional_field_is_used_and_faulted() {
    let design = review::<Mongo>("optional-unique/indexes.json");
    assert_eq!((pattern(&design, "by_phone").access, errors(&design)), (Access::Key, vec!["schema-fault"]));
    finds(&design, Severity::Error, "schema-fault", "refuses the second");
}

#[test]
fn projections_are_held_against_what_is_read() {
    let design = review::<Dynamo>("gsi-projects-all/table.json");
    assert_eq!(design.findings.iter().filter(|it| it.rule == "wide-projection").count(), 5);
    assert!(design.structures.iter().all(|it| it.native.is_empty()));
}

#[test]
fn a_local_index_serves_strong_reads_and_limits_a_partition() {
    finds(&review::<Dynamo>("lsi-limits/table.json"), Severity::Error, "collection-too-large", "10 GB");
    let strong = Model::from_file(path("lsi-limits/strong.yaml")).unwrap();
    let design = Designer::<Dynamo>::new().review(&strong, &file("lsi-limits/table.json")).unwrap();
    assert_eq!((&*crate::serving(&design, "latest").kind, errors(&design)), ("lsi", vec!["collection-too-large"]));
}

#[test]
fn a_number_in_a_key_of_text_sorts_wrongly() {
    for design in [review::<Cassandra>("number-as-text/schema.cql"), review::<Dynamo>("number-as-text/table.json")] {
        finds(&design, Severity::Error, "schema-fault", "9 after 10");
    }
}

#[test]
fn a_view_can_drift() {
    finds(&review::<Cassandra>("view-drift/schema.cql"), Severity::Note, "schema-fault", "audit");
}

#[test]
fn a_schema_is_judged_with_no_model() {
    let design = Designer::<Cassandra>::new().inspect(&file("schema-only/schema.cql")).unwrap();
    assert_eq!(structure(&design, "readings").partition_key, ["site", "day"]);
    finds(&design, Severity::Note, "schema-fault", "overwrite");
}

#[test]
fn item_types_are_given_or_inferred_or_asked_for() {
    let table = || file("single-table/table.json");
    assert!(try_review::<Dynamo>("single-table", &table()).unwrap_err().to_string().contains("--item"));
    let given = table().item("Team PK=TEAM#{id} SK=TEAM").item("Task PK=TEAM#{team.id} SK=TASK#{id}");
    let scan = r#"{"Items": [
        {"PK": {"S": "TEAM#1"}, "SK": {"S": "TEAM"}, "id": {"S": "1"}, "name": {"S": "Red"}},
        {"PK": {"S": "TEAM#1"}, "SK": {"S": "TASK#7"}, "id": {"S": "7"}, "title": {"S": "Paint"}}]}"#;
    for schema in [given, table().and(LayoutFile::new("scan.json", scan).unwrap())] {
        let design = try_review::<Dynamo>("single-table", &schema).unwrap();
        assert_eq!([pattern(&design, "team").access, pattern(&design, "tasks").access], [Access::Key, Access::Range]);
        assert!(design.structures.iter().all(|it| it.container == "AppTable") && errors(&design).is_empty());
    }
}

#[test]
fn a_workbench_model_and_terraform_are_read() {
    let names = ["workbench.json", "main.tf"].map(|name| format!("terraform-workbench/{name}"));
    for name in &names[..1 + usize::from(cfg!(feature = "terraform"))] {
        assert_eq!(pattern(&review::<Dynamo>(name), "get").uses, ["parcels"]);
    }
}

#[test]
fn a_window_of_very_many_buckets_gets_a_list_of_them() {
    assert_eq!(pattern(&design::<Cassandra>("empty-buckets"), "export").uses, ["sample_buckets", "sample"]);
}

#[test]
fn a_read_that_cannot_keep_up_is_an_error_and_loads_the_nodes() {
    let design = design::<Cassandra>("five-hour-read");
    assert_eq!(errors(&design), ["falls-behind"]);
    assert!(design.totals.cluster.unwrap().nodes_needed > 100);
}

#[test]
fn a_read_with_more_conditions_than_an_index_has_fields_is_served() {
    let folder = "wide-read";
    for design in
        [design::<Mongo>(folder), design::<Dynamo>(folder), design::<Cassandra>(folder), design::<Redis>(folder)]
    {
        assert!(design.reads.iter().all(|read| read.access != Access::Unserved), "{}", design.target);
    }
}

#[test]
fn the_shown_requests_have_the_guard_that_is_sent() {
    let shown = |design: Design| serde_json::to_string(&pattern(&design, "touch").steps).unwrap();
    assert!(shown(design::<Dynamo>("shown-requests")).contains("ConditionExpression"));
    assert!(shown(design::<Cassandra>("shown-requests")).contains(" IF "));
}

#[cfg(feature = "import")]
mod imported {
    use nosql_model::import::{Database, Sql, Store, Workload};

    use super::*;

    fn import(schema: &str, queries: Option<&str>) -> nosql_model::import::Import {
        let workload = queries.map(|name| Workload::new(&Sql::read(path(name)).unwrap()).unwrap());
        Database::from_ddl(&Sql::read(path(schema)).unwrap()).unwrap().import("it", workload.as_ref()).unwrap()
    }

    #[track_caller]
    fn has(yaml: &str, parts: &[&str]) {
        parts.iter().for_each(|part| assert!(yaml.contains(part), "{part} is not in {yaml}"));
    }

    #[test]
    fn uniqueness_keeps_its_case_and_its_condition() {
        let postgres = import("case-and-partial-unique/schema.sql", Some("case-and-partial-unique/queries.sql"));
        assert_eq!((postgres.model.reads().len(), postgres.yaml.matches("case: insensitive").count()), (3, 2));
        has(&postgres.yaml, &["fields: [phone], where: [deleted_at is null]"]);
        has(&import("case-and-partial-unique/mysql.sql", None).yaml, &["case: insensitive"]);
    }

    #[test]
    fn a_table_made_by_a_query_is_an_entity() {
        has(
            &import("create-table-as/schema.sql", None).yaml,
            &["table: votes", "key: [person]", "columns: [person_id]"],
        );
    }

    #[test]
    fn an_indexed_id_suggests_a_relationship_and_a_read() {
        has(
            &import("no-foreign-keys/schema.sql", None).yaml,
            &["to: Reply.topic", "replies_by_topic", "is guessed to refer"],
        );
    }

    #[test]
    fn locks_are_strong_reads_and_guessed_rates_suit_the_counts() {
        let import = import("sqlc-and-locks/schema.sql", Some("sqlc-and-locks/queries.sql"));
        let (reads, writes) = (import.model.reads().len(), import.model.writes().len());
        assert_eq!((reads, writes, import.yaml.matches("consistency: strong").count()), (3, 2, 2));
        assert!(Designer::<Dynamo>::new().design(&import.model).unwrap().totals.monthly_usd.unwrap() < 100.0);
    }

    fn of_store(store: Store) -> String {
        store.database().unwrap().import("it", None).unwrap().yaml
    }

    #[test]
    fn cql_keeps_its_key_and_implies_a_read() {
        let yaml = of_store(Store::new("it").read(path("schema-only/schema.cql")).unwrap());
        has(&yaml, &["key: [site, day, at]", "where: [site = :site, day = :day], order_by: [at]"]);
    }

    #[test]
    fn a_table_is_a_copy_only_if_it_adds_nothing() {
        let cql = "CREATE TABLE films (filmid uuid PRIMARY KEY, ownerid uuid, title text);
            CREATE TABLE shelf (ownerid uuid, filmid uuid, title text, PRIMARY KEY (ownerid, filmid));
            CREATE TABLE stars (filmid uuid, ownerid uuid, stars int, PRIMARY KEY (filmid, ownerid));";
        let yaml = of_store(Store::new("it").schema(LayoutFile::new("films.cql", cql).unwrap()));
        has(&yaml, &["it:2: shelf is guessed to be a copy of films", "to: Star.film,"]);
    }

    #[test]
    fn documents_and_a_profile_give_sizes_children_and_rates() {
        let order = |id| format!(r#"{{"_id": {id}, "note": "0123456789", "lines": [{{"sku": "a"}}, {{"sku": "b"}}]}}"#);
        let orders = Sql::new("orders.json", &Vec::from_iter((0..50).map(order)).join("\n"));
        let call = |second| {
            let command = r#""ns": "shop.orders", "command": {"find": "orders", "filter": {"note": "x"}, "limit": 5}"#;
            format!(r#"{{"ts": {{"$date": "2026-01-01T00:00:{second}Z"}}, {command}}}"#)
        };
        let profile = Sql::new("profile.json", &[10, 12, 14, 16, 20].map(call).join("\n"));
        let yaml = of_store(Store::new("shop").sample("orders", &orders, Some(1000)).unwrap().profile(profile));
        has(&yaml, &["count: 1000", "count: 2000", "size: 10", "owned: true", "where: [note = :note], limit: 5"]);
        assert_eq!(Model::from_yaml(&yaml).unwrap().reads()[0].traffic.rate.get(), 0.5);
    }
}
