use super::{Options, Simulation, simulate};
use crate::estimate::Statistics;
use crate::execute::Executor;
use crate::model::Model;
use crate::plan::WritePlan;
use crate::planner::policy::DefaultPolicy;
use crate::planner::tests::PlainEngine;
use crate::planner::{Catalog, Planner};
use crate::storage::layout::Layout;

const MODEL: &str = "
entities:
  User: {count: 1k, fields: {id: int, name: string, visits: int}}
  Post: {count: 100k, fields: {id: int}}
relationships: [{kind: one-to-many, from: User.posts, to: Post.author}]
reads:
  post: {from: Post, where: [id = :id], select: [author.name], rate: 1}
writes:
  join: {insert: User, rate: 1}
  publish: {insert: Post, rate: 1}
  rename: {update: User, set: [name], rate: 1}
  visit: {update: User, increment: [visits], rate: 1}
";
const LAYOUT: &str = "
version: 1
structures:
  - {name: user, entity: User, role: home, partition_key: [id]}
  - {name: post, entity: Post, role: home, partition_key: [id], stores: [author.name]}
  - {name: by_author, entity: Post, partition_key: [author.id], sort_key: [id]}
";

fn simulated(write: &str, tamper: impl FnOnce(&mut WritePlan)) -> Simulation {
    let model = Model::from_yaml(MODEL).unwrap();
    let (engine, statistics) = (PlainEngine::default(), Statistics::new(&model));
    let schema = serde_saphyr::from_str::<Layout<()>>(LAYOUT).unwrap().schema(&model, &engine).unwrap();
    let planner = Planner::new(&statistics, &engine, &DefaultPolicy);
    let mut plans = planner.plan_all(&Catalog::of_schema(&planner, &schema));
    tamper(plans.writes.get_mut(write).unwrap());
    simulate(
        &Executor::new(schema, engine.0.clone(), plans, vec![0.0; 3]),
        &engine,
        Options::default().schedules(1_000),
    )
}

fn culprits(simulation: &Simulation) -> Vec<String> {
    simulation.faults.iter().filter(|fault| !fault.is_cut).map(|fault| fault.writes.join(" ")).collect()
}

#[test]
fn whole_plans_have_no_fault() {
    let simulation = simulated("join", |_| {});
    assert!(
        simulation.faults.is_empty() && simulation.uncalled.is_empty() && simulation.schedules > 100,
        "{simulation}"
    );
}

#[test]
fn a_removed_guard_is_caught() {
    assert!(culprits(&simulated("visit", |plan| plan.guarded.clear())).contains(&"visit visit".to_owned()));
    assert!(culprits(&simulated("join", |plan| plan.guarded.clear())).contains(&"join join".to_owned()));
}

#[test]
fn a_removed_second_look_is_caught_and_told_as_a_story() {
    let simulation = simulated("publish", |plan| plan.rereads.clear());
    assert_eq!(culprits(&simulation), ["publish rename"]);
    let fault = &simulation.faults[0];
    assert!(fault.problem.contains("would have author.name = ") && fault.story.len() < 20, "{fault}");
    assert_eq!(simulation, simulated("publish", |plan| plan.rereads.clear()));
}
