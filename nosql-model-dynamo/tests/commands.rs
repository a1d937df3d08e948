//! Commands as a design prints them.

mod common;

use std::ops::Bound::{Excluded, Included};

use common::{Bound, NOW, backend};
use nosql_model_core::backend::{Codec, CodecError};
use nosql_model_core::model::{Consistency, Model};
use nosql_model_core::request::{Edit, Fetch, Guard, Mutation, Reply, Request, Slice, Start};
use nosql_model_core::value::Value;
use nosql_model_dynamo::{Dynamo, Operation, Response};
use serde_json::json;

fn hole(name: &str) -> Value {
    Value::Unbound(name.to_owned())
}

fn printed(bound: &Bound, requests: &[Request]) -> String {
    let commands = requests.iter().flat_map(|request| bound.codec.encode(request, NOW).unwrap());
    commands.map(|command| serde_json::to_string(&command).unwrap()).collect::<Vec<_>>().join("\n\n")
}

fn column(bound: &Bound, structure: &str, name: &str) -> usize {
    bound.schema[bound.id(structure)].shape.find_name(name).unwrap()
}

fn change(bound: &Bound, structure: &str, edit: Edit, guard: Guard) -> Mutation {
    Mutation::new(bound.id(structure), bound.template(structure), edit, guard)
}

fn commit(mutations: Vec<Mutation>, atomic: bool) -> Request {
    Request::Commit { mutations, atomic }
}

fn range(bound: &Bound, structure: &str, slice: &Slice) -> Request {
    Request::Range { fetch: bound.fetch(structure), slices: vec![slice.clone()], reverse: false, limit: Some(20) }
}

#[test]
fn reads() {
    let bound = Bound::fixture(&Dynamo::default());
    let names = ["id", "Name", "größe", "name"].map(|name| column(&bound, "customers", name));
    let some = Fetch::new(bound.id("customers"), names.to_vec(), Consistency::Strong);
    let all = Slice::new(vec![hole("customer")], Vec::new());
    let (mut period, mut resumed) = (all.clone(), all.clone());
    (period.low, period.high) = (Included(hole("from")), Excluded(hole("to")));
    resumed.start = Some(Start::new(vec![hole("placed_at"), hole("id")], false));
    let requests = [
        Request::Get { fetch: some, keys: vec![vec![hole("id")]] },
        Request::Get { fetch: bound.fetch("sessions"), keys: vec![vec!["a".into()], vec!["b c".into()]] },
        Request::Get { fetch: bound.fetch("all_orders"), keys: vec![Vec::new()] },
        range(&bound, "orders", &period),
        range(&bound, "orders", &resumed),
        range(&bound, "followers", &all),
        Request::Count { fetch: bound.fetch("follows"), slices: vec![all] },
        Request::Scan(bound.fetch("customers")),
    ];
    insta::assert_snapshot!(printed(&bound, &requests));
}

#[test]
fn multi_attribute_reads() {
    let bound = Bound::fixture(&backend(json!({"multi_attribute_keys": true, "max_gsis": 6})));
    let mut statuses = Slice::new(vec![hole("customer")], Vec::new());
    (statuses.low, statuses.high) = (Excluded("open".into()), Excluded("z".into()));
    let mut resumed = Slice::new(vec![hole("status"), hole("total")], vec![hole("due")]);
    resumed.start = Some(Start::new(vec![hole("number"), hole("id")], false));
    insta::assert_snapshot!(printed(
        &bound,
        &[range(&bound, "by_status", &statuses), range(&bound, "by_due", &resumed)]
    ));
}

#[test]
fn writes() {
    let bound = Bound::fixture(&Dynamo::default());
    let (put, status) = (Edit::Put { replaces: false }, column(&bound, "orders", "status"));
    let unchanged = Guard::Matches(vec![(status, hole("old status")), (column(&bound, "orders", "due"), Value::Null)]);
    let mut ship = change(&bound, "orders", Edit::Update { set: vec![status], add: Vec::new() }, unchanged);
    ship.row[status] = "shipped".into();
    let hits = Edit::Update { set: Vec::new(), add: vec![column(&bound, "sessions", "hits")] };
    let hit = change(&bound, "sessions", hits, Guard::None);
    let count = change(&bound, "hourly_hits", Edit::Accumulate, Guard::None);
    let unordered = vec![
        change(&bound, "follows", put.clone(), Guard::None),
        hit.clone(),
        change(&bound, "by_tag", Edit::Delete, Guard::None),
    ];
    let requests = [
        commit(vec![change(&bound, "customers", put.clone(), Guard::None)], true),
        commit(vec![change(&bound, "sessions", put, Guard::Absent)], false),
        commit(vec![ship], false),
        commit(vec![count, hit], true),
        commit(unordered, false),
    ];
    insta::assert_snapshot!(printed(&bound, &requests));
}

#[test]
fn batches_are_split_and_transactions_refused_at_the_limits() {
    let bound = Bound::fixture(&Dynamo::default());
    let count = |request| bound.codec.encode(&request, NOW).map(|commands| commands.len());
    let deletes = |count| vec![change(&bound, "follows", Edit::Delete, Guard::None); count];
    let get = |count| Request::Get { fetch: bound.fetch("customers"), keys: vec![vec![hole("id")]; count] };
    assert_eq!([count(get(100)), count(get(101))], [Ok(1), Ok(2)]);
    assert_eq!([count(commit(deletes(25), false)), count(commit(deletes(26), false))], [Ok(1), Ok(2)]);
    assert_eq!(count(commit(deletes(100), true)), Ok(1));
    assert!(matches!(count(commit(deletes(101), true)), Err(CodecError::Unrepresentable { .. })));
}

#[test]
fn a_missing_item_refuses_only_a_guarded_update() {
    let bound = Bound::fixture(&Dynamo::default());
    let reply = |guard, response| {
        let update = change(&bound, "sessions", Edit::Update { set: vec![1], add: Vec::new() }, guard);
        bound.codec.decode(&commit(vec![update], false), vec![response]).unwrap()
    };
    assert_eq!(reply(Guard::None, Response::ConditionFailed(0)), Reply::Committed);
    assert_eq!(reply(Guard::Matches(Vec::new()), Response::ConditionFailed(0)), Reply::Refused(0));
    assert_eq!(reply(Guard::None, Response::Conflict), Reply::Contended);
}

#[test]
fn a_wide_update_keeps_within_an_expressions_limit() {
    let fields: String = (0..150).map(|number| format!(", a_rather_long_field_name_{number}: int")).collect();
    let model =
        format!("entities: {{E: {{count: 9, fields: {{id: int{fields}}}}}}}\nreads: {{r: {{from: E, rate: 1}}}}");
    let layout = "{version: 1, structures: [{name: e, entity: E, role: home, partition_key: [id]}]}";
    let bound = Bound::new(&Model::from_yaml(&model).unwrap(), layout, &Dynamo::default());
    let update = change(&bound, "e", Edit::Update { set: (1..=150).collect(), add: Vec::new() }, Guard::None);
    let command = bound.codec.encode(&commit(vec![update], false), NOW).unwrap().remove(0);
    let Operation::UpdateItem(write) = command.operation else { panic!("no update") };
    assert!(write.update_expression.unwrap().len() <= 4096 && write.placeholders.values.len() == 150);
}

#[test]
fn a_guard_keeps_to_300_operators_and_a_transaction_counts_whole_items() {
    let fields: String = (0..150).map(|at| format!(", f{at}: string")).collect();
    let model =
        Model::from_yaml(&format!("entities: {{Wide: {{count: 1k, fields: {{id: int{fields}}}}}}}\nreads: {{}}"))
            .unwrap();
    let layout = "structures: [{name: wide, entity: Wide, role: home, partition_key: [id]}]";
    let bound = Bound::new(&model, layout, &backend(json!({})));
    let row = |id: i64, text: &str| [vec![id.into()], vec![Value::from(text); 150]].concat();
    let guarded = |columns: usize| {
        let guard = Guard::Matches((1..=columns).map(|at| (at, "a".into())).collect());
        bound.codec.encode(&commit(vec![Mutation::new(bound.id("wide"), row(1, "a"), Edit::Delete, guard)], false), NOW)
    };
    assert!(guarded(149).is_ok());
    assert!(guarded(150).unwrap_err().to_string().contains("300 operators"));

    let deletes = |count: i64| {
        let delete = |id| Mutation::new(bound.id("wide"), row(id, &"a".repeat(2500)), Edit::Delete, Guard::None);
        bound.codec.encode(&commit((0..count).map(delete).collect(), true), NOW)
    };
    assert!(deletes(10).is_ok() && matches!(deletes(12), Err(CodecError::Unrepresentable { .. })));
}
