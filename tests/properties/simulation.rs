//! Overlapping and cut calls, in the simulator.

use nosql_model_core::Model;

use crate::cases::{CASES, Case, many};
use crate::targets::{target, with_small_commits};

fn models(folder: &str) -> impl Iterator<Item = (String, Model)> {
    let folders = std::fs::read_dir(format!("{}/tests/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let files = folders.map(|folder| folder.unwrap().path().join("model.yaml")).filter(|file| file.exists());
    files.map(|file| (file.display().to_string(), Model::from_file(&file).unwrap()))
}

#[test]
fn the_races_end_as_in_some_order() {
    for (file, model) in models("races") {
        for name in ["mongo", "dynamo", "cassandra", "redis", "mongo-sharded", "redis-cluster"] {
            let simulation = target(name).simulate(&model, &target(name).design(&model), 150);
            assert!(simulation.schedules > 20 && simulation.uncalled.is_empty());
            assert!(simulation.faults.is_empty(), "{file} on {name}: {simulation}");
        }
    }
}

#[test]
fn so_do_the_calls_of_the_applications() {
    let shipped = ["chat-assistant", "job-runner"]
        .map(|name| format!("{}/examples/models/{name}.yaml", env!("CARGO_MANIFEST_DIR")));
    for (file, model) in models("apps").chain(shipped.map(|file| (file.clone(), Model::from_file(file).unwrap()))) {
        for name in ["mongo", "dynamo", "cassandra", "redis"] {
            let simulation = target(name).simulate(&model, &target(name).design(&model), 100);
            assert!(simulation.faults.is_empty(), "{file} on {name}: {simulation}");
        }
    }
}

#[test]
fn so_do_those_that_use_an_engine_s_techniques() {
    for (file, model) in models("techniques") {
        for name in ["mongo", "dynamo", "cassandra", "redis"] {
            let simulation = target(name).simulate(&model, &target(name).design(&model), 20);
            assert!(simulation.faults.is_empty(), "{file} on {name}: {simulation}");
        }
    }
}

#[test]
fn a_timeline_keeps_no_post_of_a_cut_call_that_another_has_overtaken() {
    let model = Model::from_yaml(
        "
entities:
  User: {count: 1M, fields: {id: int}}
  Post: {count: 10M, fields: {id: {type: int, generated: true}, at: {type: timestamp, monotonic: true}}}
relationships:
  - {kind: many-to-many, from: User.following, to: User.followers, avg: 200, max: 5k, inverse_max: 8k}
  - {kind: one-to-many, from: User.posts, to: Post.author, max: 1000}
reads:
  timeline: {from: Post, where: [author.followers.id = :me], order_by: [at desc], limit: 20, select: [id], rate: 5k/s}
writes:
  publish: {insert: Post, rate: 1/min}
  remove: {delete: Post, rate: 1/min}
  follow: {link: User.following, rate: 1/min}
  unfollow: {unlink: User.following, rate: 1/min}
",
    )
    .unwrap();
    for name in ["dynamo", "cassandra"] {
        let design = target(name).design(&model);
        assert!(
            design.writes.iter().all(|write| write.steps.iter().any(|step| step.summary.contains("note"))),
            "{name}"
        );
        let simulation = target(name).simulate(&model, &design, 1000);
        assert!(simulation.faults.is_empty() && simulation.uncalled.is_empty(), "{name}: {simulation}");
    }
}

#[test]
fn a_follow_that_is_counted_and_sent_again_fills_the_timeline() {
    let model =
        Model::from_file(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/social-network/model.yaml")).unwrap();
    let simulation = target("redis").simulate(&model, &target("redis").design(&model), 200);
    assert!(simulation.faults.is_empty() && simulation.uncalled.is_empty(), "{simulation}");
}

#[test]
fn so_they_do_where_a_transaction_holds_few_rows() {
    for (file, model) in models("races") {
        let target = with_small_commits();
        let simulation = target.simulate(&model, &target.design(&model), 150);
        assert!(simulation.faults.is_empty(), "{file}: {simulation}");
    }
}

#[test]
fn a_post_stays_off_the_timeline_of_one_who_unfollows_meanwhile() {
    let (_, model) = models("cases").find(|(_, model)| model.name() == "microblog").unwrap();
    let simulation = target("cassandra").simulate(&model, &target("cassandra").design(&model), 500);
    assert!(simulation.faults.is_empty(), "{simulation}");
}

#[test]
fn a_refused_delete_acts_on_the_note_of_one_like_it_that_was_cut_off() {
    let (_, model) = models("cases").find(|(_, model)| model.name().starts_with("hotel")).unwrap();
    let simulation = target("cassandra").simulate(&model, &target("cassandra").design(&model), 150);
    assert!(simulation.faults.is_empty(), "{simulation}");
}

#[test]
fn a_key_that_passes_to_another_record_takes_no_rows_or_copies_with_it() {
    let model = Model::from_yaml(
        "entities:
  Author: {count: 1k, fields: {id: int, name: string}}
  Post: {count: 1M, fields: {id: int, title: string}}
relationships: [{kind: one-to-many, from: Author.posts, to: Post.author}]
reads:
  post: {from: Post, where: [id = :id], select: [title, author.name], rate: 5k/s}
writes:
  rename: {update: Author, set: [name], rate: 1/month}
  publish: {insert: Post, rate: 1/min}
  retract: {delete: Post, rate: 1/h}
pins: [{copy: Author.name, into: Post}]",
    )
    .unwrap();
    let simulation = target("redis").simulate(&model, &target("redis").design(&model), 3000);
    assert!(simulation.faults.is_empty(), "{simulation}");
}

fn has_no_fault(case: &Case, schedules: usize) {
    let simulation = target(case.name).simulate(&case.model, &case.design, schedules);
    assert!(simulation.faults.is_empty(), "{case}: {simulation}");
}

#[test]
fn random_models_have_no_fault() {
    CASES.iter().filter(|case| case.model.writes().len() <= 5).step_by(2).for_each(|case| has_no_fault(case, 100));
}

#[test]
fn nor_have_those_that_once_had_one() {
    for (seed, name) in [
        (1, "redis"),
        (59, "dynamo"),
        (71, "mongo"),
        (139, "dynamo"),
        (139, "redis"),
        (230, "cassandra"),
        (1045, "redis"),
    ] {
        has_no_fault(&Case::new(seed, name), 150);
    }
    let rich =
        [(1082, "redis"), (1125, "cassandra"), (1192, "mongo"), (1213, "redis"), (1219, "redis"), (1254, "mongo")];
    rich.into_iter().for_each(|(seed, name)| has_no_fault(&Case::new(seed, name), 20));
}

#[test]
#[ignore = "takes minutes"]
fn many_random_models_that_once_had_a_fault_have_none() {
    let seeds = [1062, 1181, 1192, 1195, 1246, 1273, 1277, 1280];
    for (seed, name) in
        seeds.into_iter().flat_map(|seed| ["mongo", "dynamo", "cassandra", "redis"].map(|name| (seed, name)))
    {
        has_no_fault(&Case::new(seed, name), 40);
    }
}

#[test]
#[ignore = "takes minutes"]
fn many_random_models_have_no_fault() {
    many().for_each(|case| has_no_fault(&case, 250));
}
