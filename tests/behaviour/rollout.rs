//! From one design to the next. The live suite runs the steps.

use nosql_model::backend::Evolving;
use nosql_model::rollout::{Phase, Rollout, RolloutError, Step};
use nosql_model::{Cassandra, Design, Designer, Dynamo, Mongo, Redis};

use crate::{design, model};

const ORDERS: &str = "
entities:
  Order: {count: 1M, fields: {id: uuid, buyer: {type: uuid, distinct: 100k}, shop: {type: int, distinct: 10k}, at: timestamp}}
reads:
  order: {from: Order, where: [id = :id], rate: 10}
writes:
  place: {insert: Order, rate: 1}
";
const MORE_READS: &str = "reads:
  history: {from: Order, where: [buyer = :buyer], order_by: [at desc], limit: 20, rate: 900}
  sales: {from: Order, where: [shop = :shop], order_by: [at desc], limit: 20, rate: 900}
";

fn rollout<B: Evolving>(new: &str) -> Result<Rollout<B>, RolloutError> {
    let (designer, old) = (Designer::<B>::new(), design::<B>(ORDERS));
    designer.rollout(
        &old,
        &designer.redesign(&model(new), &Design::from_json(&serde_json::to_string(&old).unwrap()).unwrap())?,
    )
}

fn new_reads_leave_what_is_deployed<B: Evolving>() {
    let (old, rollout) = (design::<B>(ORDERS), rollout::<B>(&ORDERS.replace("reads:\n", MORE_READS)).unwrap());
    let keys = |design: &Design| {
        Vec::from_iter(
            design
                .structures
                .iter()
                .map(|held| (held.container.clone(), held.partition_key.clone(), held.sort_key.clone())),
        )
    };
    assert!(keys(&old).iter().all(|held| keys(rollout.design()).contains(held)), "{rollout}");
    assert!(!rollout.steps().is_empty() && rollout.steps().iter().all(|step| !step.destructive), "{rollout}");
    assert_eq!(rollout.design().layout["schema_version"], 2);
    assert!(self::rollout::<B>(ORDERS).unwrap().steps().is_empty());
}

#[test]
fn new_reads_leave_what_is_deployed_on_every_engine() {
    new_reads_leave_what_is_deployed::<Mongo>();
    new_reads_leave_what_is_deployed::<Dynamo>();
    new_reads_leave_what_is_deployed::<Cassandra>();
    new_reads_leave_what_is_deployed::<Redis>();
}

#[test]
fn a_step_changes_one_gsi() {
    let files = rollout::<Dynamo>(&ORDERS.replace("reads:\n", MORE_READS)).unwrap().artifacts().unwrap();
    let scripts = files.iter().filter(|file| file.name.ends_with(".sh"));
    assert_eq!(Vec::from_iter(scripts.map(|file| file.text.matches("\"Create\"").count())), [1, 1]);
}

#[test]
fn what_is_destructive_comes_last() {
    let designer = Designer::<Cassandra>::new();
    let (old, new) = (
        ORDERS.replace("reads:\n", MORE_READS),
        ORDERS.replace(
            "reads:\n",
            &MORE_READS.replace("at desc], limit: 20, rate: 900}\n  sales", "shop], limit: 20, rate: 900}\n  sales"),
        ),
    );
    let rollout = designer.rollout(&design::<Cassandra>(&old), &design::<Cassandra>(&new)).unwrap();
    let steps = rollout.steps();
    assert!(steps.is_sorted_by_key(|step| (step.phase, step.destructive)), "{rollout}");
    assert!(steps[0].phase == Phase::Expand && steps[steps.len() - 1].destructive, "{rollout}");
}

#[test]
fn a_change_that_would_lose_data_is_refused() {
    for (before, after, subject) in
        [("at: timestamp", "at: date", "Order.at"), ("at: timestamp", "at: timestamp, note: string", "Order.note")]
    {
        let Err(error) = rollout::<Mongo>(&ORDERS.replace(before, after)) else { panic!("{after} is accepted") };
        assert!(matches!(&error, RolloutError::Unsupported { subject: found, .. } if found == subject), "{error}");
    }
}

const GAMES: &str = "
entities:
  Game: {count: 1M, fields: {id: uuid, name: string, at: timestamp, headers: {type: map<string>, distinct: 500}}}
reads:
  game: {from: Game, where: [id = :id], rate: 10}
writes:
  play: {insert: Game, rate: 1}
";

fn games_after(before: &str, after: &str) -> Result<Rollout<Mongo>, RolloutError> {
    let (designer, old) = (Designer::<Mongo>::new(), design::<Mongo>(GAMES));
    designer.rollout(&old, &designer.redesign(&model(&GAMES.replace(before, after)), &old)?)
}

#[test]
fn a_map_s_key_that_a_new_read_uses_is_worked_out_for_stored_records() {
    let rollout =
        games_after("reads:", "reads:\n  opening: {from: Game, where: [headers.ECO = :eco], rate: 50}").unwrap();
    let rewrites = |step: &Step<_>| step.phase == Phase::Backfill && step.summary.starts_with("rewrite game ");
    assert!(rollout.steps().iter().any(rewrites), "{rollout}");
}

#[test]
fn a_new_case_or_cap_is_refused() {
    let changes = [
        ("name: string", "name: {type: string, case: insensitive}", "Game.name"),
        ("count: 1M,", "count: 1M, cap: {order_by: [at desc], limit: 1M},", "Game"),
    ];
    for (before, after, subject) in changes {
        let Err(error) = games_after(before, after) else { panic!("{after} is accepted") };
        assert!(matches!(&error, RolloutError::Unsupported { subject: found, .. } if found == subject), "{error}");
    }
}
