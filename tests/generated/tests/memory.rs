//! Generated code, with no engine.

#[macro_use]
mod shop;

macro_rules! in_memory {
    ($($module:ident: $backend:ident),*) => {$(
        mod $module {
            day!($module, nosql_model::$backend);

            #[test]
            fn a_day_in_the_shop() {
                assert!(deployment().unwrap().has_saved_plans());
                pollster::block_on(day(&Client::in_memory().unwrap()));
            }

            #[test]
            fn a_key_is_parsed_back() {
                let (deployment, key) = (deployment().unwrap(), ProductKey { sku: "a#1:{x}".into() });
                let native = deployment.build_key(&key).unwrap();
                assert_eq!(deployment.parse_key::<ProductKey>(&native).unwrap(), key);
                assert!(deployment.parse_key::<CustomerKey>(&native).is_err());
            }
        }
    )*};
}

in_memory!(mongo: Mongo, dynamo: Dynamo, cassandra: Cassandra, redis: Redis);

macro_rules! released {
    ($($module:ident: $backend:ident),*) => {$(
        mod $module {
            day!(released::$module, nosql_model::$backend);

            #[test]
            fn its_code_still_runs() {
                pollster::block_on(day(&Client::in_memory().unwrap()));
            }
        }
    )*};
}

mod released {
    released!(mongo: Mongo, dynamo: Dynamo, cassandra: Cassandra, redis: Redis);
}

#[test]
fn awkward_names_keep_their_values() {
    use generated_tests::awkward::{Client, Match, New, ResultRecord, ResultType};
    use nosql_model::runtime::Outcome;

    let client = Client::in_memory().unwrap();
    assert_eq!(client.untyped().deployment().executor.schema().model().name(), "a \"#b\"## `c` */ \\ é");
    let record: ResultRecord = serde_json::from_value(serde_json::json!({
        "id": 1, "type": "\"", "self_value": "me", "gen": 2, "value": 3, "value_1": 4, "user_id": 5, "user_id_value": 6,
        "gruf6udfe": 0.5, "u540du524d": "name", "call": true,
    }))
    .unwrap();
    pollster::block_on(async {
        assert_eq!(client.load_result_write(&record).await.unwrap(), Outcome::Applied);
        let row = client.new_read(&New { self_parameter: 1 }).await.unwrap().unwrap();
        assert_eq!(serde_json::json!(row), serde_json::json!(record));
        let change = Match { id: 1, r#type: ResultType::Http, call: false, type_parameter: record.r#type };
        assert_eq!(client.r#match(&change).await.unwrap(), Outcome::Applied);
        assert_eq!(client.len().await.unwrap().r#type, 1);
    });
}

mod tutorial {
    include!(concat!(env!("OUT_DIR"), "/tutorial.rs"));

    #[test]
    fn its_code_does_what_it_says() {
        pollster::block_on(lend_a_book()).unwrap();
    }
}
