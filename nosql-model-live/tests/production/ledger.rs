//! Data is refused under a layout that is not its own.

use nosql_model_core::backend::Backend;
use nosql_model_core::call::{Call, Record};
use nosql_model_core::ledger::Entry;
use nosql_model_core::runtime::{ExecutionError, Value};
use nosql_model_live::data::{DataError, Maintenance, audit};
use pollster::block_on;

use crate::place::{Place, apply, connect, deploy, fresh_name, go_on};
use crate::rollouts::{order, without_a_ledger};
use crate::{loss, on_each_engine};

on_each_engine!(another_layout_is_refused, data_of_the_first_release_opens_and_can_be_adopted);

const MODEL: &str = loss!("other-layout/model.yaml");
const EDITED: &str = loss!("other-layout/edited.yaml");

fn another_layout_is_refused<D: Maintenance<Backend: Backend<Codec: Sync>>>(url: &str) {
    // A model with no name takes its file's.
    let [model, edited] = [("model", MODEL), ("edited", EDITED)].map(|(name, text)| format!("name: {name}\n{text}"));
    let mut place = Place::<D>::new(url, deploy(&model));
    let empty = audit::<D>(&place.deployment, url, &place.options(), go_on);
    assert!(matches!(empty, Err(DataError::Empty(_))), "{empty:?}");
    block_on(apply(&place.client(&place.deployment), "place", order(1)));

    let (stored, read) = (place.deployment.fingerprint().to_string(), Call::new().parameter("id", 1));
    for other in [edited.clone(), edited.replace("name: edited", "name: model"), model.replace("id: int", "id: uuid")] {
        let other = deploy::<D::Backend>(&other);
        let client = place.client(&other);
        let [by_read, by_write] = [
            block_on(client.read::<Record>("order", &Call::new().parameter("id", Value::Null))).map(drop),
            block_on(client.check()),
        ];
        assert!(matches!(by_read, Err(ExecutionError::Ledger(_))), "{by_read:?}");
        let by_audit = audit::<D>(&other, url, &place.options(), go_on).unwrap_err();
        for told in [by_write.unwrap_err().to_string(), by_audit.to_string()] {
            assert!(told.contains(&stored) && told.contains("nosql-model diff"), "{told}");
        }
    }

    // Neither other figures nor another design's schema script change what the data is.
    let busier = deploy(&model.replace("2k/s", "3k/s").replace("count: 1M", "count: 1.1M"));
    if D::Backend::TARGET != "dynamo" {
        place.driver.record(&Entry::new(deploy::<D::Backend>(&edited).fingerprint())).unwrap();
        assert!(block_on(place.client(&deploy(&edited)).check()).is_err());
    }
    assert_eq!(block_on(place.client(&busier).get::<Record>("order", &read)).unwrap()["lines"].elements().len(), 2);
    assert!(audit::<D>(&busier, url, &place.options(), go_on).unwrap().passed());

    let mut elsewhere = place.options();
    elsewhere.name = Some(fresh_name());
    let told = audit::<D>(&place.deployment, url, &elsewhere, go_on).unwrap_err().to_string();
    assert!(told.contains("holds no row") && told.contains("nosql-model diff"), "{told}");
}

fn data_of_the_first_release_opens_and_can_be_adopted<D: Maintenance<Backend: Backend<Codec: Sync>>>(url: &str) {
    let place = without_a_ledger::<D>(url, deploy(MODEL));
    let (client, mut options) = (place.client(&place.deployment), place.options());
    block_on(apply(&client, "place", order(1)));
    let entries = || connect::<D>(&place.sandbox, &place.deployment).ledger().unwrap().len();
    assert!(audit::<D>(&place.deployment, url, &options, go_on).unwrap().passed());
    assert_eq!(entries(), 0);

    options.adopt = true;
    assert!(audit::<D>(&place.deployment, url, &options, go_on).unwrap().passed());
    assert_eq!(entries(), 1);
    assert!(matches!(audit::<D>(&deploy(EDITED), url, &options, go_on), Err(DataError::Ledger(_))));
    assert!(block_on(place.client(&place.deployment).check()).is_ok());
}
