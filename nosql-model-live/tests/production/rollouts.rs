//! A rollout's steps run in order and once, and lose no record.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use nosql_model_core::backend::{Backend, Evolving};
use nosql_model_core::call::{Call, Record};
use nosql_model_core::ledger::Entry;
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Edit, Fetch, Guard, Mutation, Reply, Request, Store, StoreError};
use nosql_model_core::rollout::{Rollout, Stage, Step, Task};
use nosql_model_core::runtime::{Client, Timestamp};
use nosql_model_core::structure::Schema;
use nosql_model_core::{Deployment, Designer, Model};
use nosql_model_live::data::{DataError, Maintenance, Options, StepReport, audit, run_step, set_steps_done};
use nosql_model_live::{Driver, LiveError, Sandbox, Scanned};
use pollster::block_on;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::place::{Place, apply, connect, design, fresh_name, go_on};
use crate::{loss, on_each_engine};

on_each_engine!(
    steps_run_in_order_and_once,
    a_destructive_step_looks_for_its_records_first,
    a_rollout_of_the_first_release_is_not_begun_again,
    no_order_repeat_or_kill_loses_a_record
);

/// The seeds of the property, unless `NOSQL_MODEL_ROLLOUTS` gives another number.
const SEEDS: u64 = 3;
const CANCEL: &str = "writes:\n  cancel: {delete: Order, rate: 1/h}\n";

pub fn order(id: i64) -> Call {
    let line = |n: i64| Call::new().value("n", n).value("sku", format!("{id}-{n}"));
    Call::new().value("id", id).value("state", "open").also_each("lines", [line(1), line(2)])
}

/// A schema as the first release's scripts made it.
pub fn without_a_ledger<D: Maintenance>(url: &str, deployment: Arc<Deployment<D::Backend>>) -> Place<D> {
    let sandbox = Sandbox::new(url, fresh_name());
    let mut driver: D = connect(&sandbox, &deployment);
    D::Backend::alterations(None, &deployment.codec).iter().for_each(|change| driver.alter(&change.statement).unwrap());
    Place { sandbox, deployment, driver }
}

/// Orders whose lines move out of them, and an application that runs one stage.
struct Shop<D: Maintenance> {
    place: Place<D>,
    rollout: Rollout<D::Backend>,
    application: Client<D::Backend, Mutex<D>>,
    orders: BTreeSet<i64>,
}

impl<D: Maintenance<Backend: Backend<Codec: Sync>>> Shop<D> {
    fn new(url: &str, writes: &str, place: impl FnOnce(&str, Arc<Deployment<D::Backend>>) -> Place<D>) -> Self {
        let [old, new] =
            [loss!("rollout/old.yaml"), loss!("rollout/new.yaml")].map(|text| text.replace("writes:\n", writes));
        // Some engines would not embed the lines unasked.
        let (designer, old) = (Designer::new(), design::<D::Backend>(&(old + "pins: [{embed: Order.lines}]")));
        let rollout =
            designer.rollout(&old, &designer.redesign(&Model::from_yaml(&new).unwrap(), &old).unwrap()).unwrap();
        let place = place(url, Arc::new(Deployment::from_design(&old).unwrap()));
        let mut shop = Self { application: place.client(&place.deployment), place, rollout, orders: BTreeSet::new() };
        (0..5).for_each(|_| shop.sell());
        shop
    }

    /// The stage as `diff --out` saves it.
    fn saved(&self, stage: Stage) -> Arc<Deployment<D::Backend>> {
        Arc::new(Deployment::from_design(&self.rollout.evaluate(&Designer::new(), stage).unwrap()).unwrap())
    }

    /// Says whether the ledger let the stage in.
    fn deploy(&mut self, stage: Stage) -> bool {
        let client = self.place.client(&self.saved(stage));
        block_on(client.check()).map(|()| self.application = client).is_ok()
    }

    fn sell(&mut self) {
        let id = self.orders.last().map_or(1, |last| last + 1);
        block_on(apply(&self.application, "place", order(id)));
        self.orders.insert(id);
    }

    fn run<K: Maintenance<Backend = D::Backend>>(
        &self,
        number: usize,
        options: &Options,
    ) -> Result<StepReport, DataError> {
        run_step::<K>(&self.rollout, &self.rollout.steps()[number - 1], &self.place.sandbox.url, options, go_on)
    }

    fn step(&self, number: usize) -> Result<StepReport, DataError> {
        self.run::<D>(number, &self.place.options())
    }

    fn set_done(&self, done: usize) -> Result<(), DataError> {
        set_steps_done::<D>(&self.rollout, done, &self.place.sandbox.url, &self.place.options(), go_on)
    }

    /// Takes these steps as an operator does, with a sale after each.
    fn take(&mut self, steps: std::ops::RangeInclusive<usize>) {
        for number in steps {
            if let Some(stage) = self.rollout.steps()[number - 1].task.stage() {
                assert!(self.deploy(stage), "{stage:?}");
            }
            assert!(self.step(number).is_ok_and(|report| report.passed() && !report.was_done), "step {number}");
            self.sell();
        }
    }

    fn number(&self, is_wanted: impl Fn(&Task<<D::Backend as Evolving>::Statement>) -> bool) -> usize {
        self.rollout.steps().iter().find(|step| is_wanted(&step.task)).unwrap().number
    }

    fn deploys(&self, stage: Stage) -> usize {
        self.number(|task| task.stage() == Some(stage))
    }

    #[track_caller]
    fn has_every_line(&self, story: &str) {
        for id in &self.orders {
            let read = block_on(self.application.get::<Record>("order", &Call::new().parameter("id", *id)));
            assert_eq!(read.unwrap()["lines"].elements().len(), 2, "order {id}: {story}");
        }
    }

    /// Deletes a line from its new home, behind the application's back.
    fn lose_a_line(&self) {
        let new = self.rollout.deployment(Stage::New);
        let (schema, mut driver) = (new.executor.schema(), connect::<D>(&self.place.sandbox, new));
        let (id, home) =
            schema.structures().find(|(_, held)| schema.model()[held.shape.entity].name == "Line").unwrap();
        let fetch = Fetch::new(id, (0..home.shape.columns.len()).collect(), Consistency::Strong);
        let (mut rows, mut next) = (Vec::new(), Some(None::<String>));
        while let Some(position) = next {
            let page = driver.scan(&fetch, position.as_deref()).unwrap();
            rows.extend(page.rows);
            next = page.next.map(Some);
        }
        let mutations = vec![Mutation::new(id, rows.into_iter().min().unwrap(), Edit::Delete, Guard::None)];
        driver.answer(&[Request::Commit { mutations, atomic: false }], Timestamp::now()).unwrap();
    }
}

#[track_caller]
fn is_refused<T: std::fmt::Debug>(result: Result<T, DataError>, cause: &str) {
    assert!(
        matches!(&result, Err(error @ DataError::Refused { .. }) if error.to_string().contains(cause)),
        "{result:?}"
    );
}

fn steps_run_in_order_and_once<D: Maintenance<Backend: Backend<Codec: Sync>>>(url: &str) {
    let mut shop = Shop::<D>::new(url, "writes:\n", Place::new);
    let (last, fill) = (shop.rollout.steps().len(), shop.number(|task| matches!(task, Task::Fill(_))));
    is_refused(shop.step(last), "first run `--step 1`");
    is_refused(shop.set_done(last), "only 0 steps are done");
    assert!(!shop.deploy(Stage::New) && !shop.deploy(Stage::Switched));

    shop.take(1..=fill);
    assert!(!shop.deploy(Stage::Old));
    shop.set_done(0).unwrap();
    assert!(shop.deploy(Stage::Old));
    shop.sell();

    shop.take(1..=shop.deploys(Stage::New));
    assert!(shop.step(fill).unwrap().was_done);
    is_refused(shop.set_done(fill - 1), "no way back");
    shop.take(shop.deploys(Stage::New) + 1..=last);
    assert!((1..=last).all(|number| shop.step(number).unwrap().was_done));
    shop.has_every_line("after every step ran twice");

    let [old, new] =
        [Stage::Old, Stage::New].map(|stage| audit::<D>(&shop.saved(stage), url, &shop.place.options(), go_on));
    assert!(matches!(old, Err(DataError::Ledger(_))) && new.unwrap().passed());
    assert!(
        block_on(shop.place.client(&Arc::new(Deployment::from_design(shop.rollout.design()).unwrap())).check()).is_ok()
    );
}

fn a_destructive_step_looks_for_its_records_first<D: Maintenance<Backend: Backend<Codec: Sync>>>(url: &str) {
    let mut shop = Shop::<D>::new(url, CANCEL, Place::new);
    let (switch, fill) = (shop.deploys(Stage::Switched), shop.number(|task| matches!(task, Task::Fill(_))));
    shop.take(1..=switch - 1);
    shop.lose_a_line();
    is_refused(shop.step(switch), "differ between the old homes and the new");
    shop.set_done(fill - 1).unwrap();

    let removes_lines = |step: &&Step<_>| step.removes.iter().any(|name| name == "order");
    let destructive = shop.rollout.steps().iter().find(removes_lines).unwrap().number;
    shop.take(fill..=switch);
    assert!(shop.deploy(Stage::New));
    shop.sell();
    is_refused(shop.set_done(fill - 1), "finish the rollout");
    shop.take(switch + 1..=destructive - 1);
    // The lines of a cancelled order are rightly gone.
    block_on(apply(&shop.application, "cancel", Call::new().value("id", 3)));
    shop.lose_a_line();
    is_refused(shop.step(destructive), "remove 1 records that their new homes lack, such as Line (1, 1)");
    let mut options = shop.place.options();
    options.allow_loss = true;
    assert!(shop.run::<D>(destructive, &options).unwrap().passed());
}

fn a_rollout_of_the_first_release_is_not_begun_again<D: Maintenance<Backend: Backend<Codec: Sync>>>(url: &str) {
    let mut untouched = Shop::<D>::new(url, "writes:\n", without_a_ledger);
    untouched.take(1..=untouched.rollout.steps().len());
    untouched.has_every_line("with no ledger at first");

    let mut shop = Shop::<D>::new(url, "writes:\n", without_a_ledger);
    let mut driver = connect::<D>(&shop.place.sandbox, shop.rollout.deployment(Stage::Expanded));
    for step in &shop.rollout.steps()[..shop.deploys(Stage::Expanded)] {
        if let Task::Alter(statement) = &step.task {
            driver.alter(statement).unwrap();
        }
    }
    assert!(shop.deploy(Stage::Expanded));
    shop.sell();
    is_refused(shop.step(1), "--done N");
    shop.set_done(shop.deploys(Stage::Expanded)).unwrap();
    shop.take(shop.deploys(Stage::Expanded) + 1..=shop.rollout.steps().len());
    shop.has_every_line("taken up in the middle");
}

fn no_order_repeat_or_kill_loses_a_record<D: Maintenance<Backend: Backend<Codec: Sync>>>(url: &str) {
    let seeds = std::env::var("NOSQL_MODEL_ROLLOUTS").map_or(SEEDS, |count| count.parse().unwrap());
    let (mut kills, mut refusals) = (0, 0);
    for seed in 0..seeds {
        let (mut random, mut shop) = (ChaCha8Rng::seed_from_u64(seed), Shop::<D>::new(url, CANCEL, Place::new));
        let (last, mut done, mut story) = (shop.rollout.steps().len(), 0, format!("seed {seed}:"));
        let mut running = Stage::Old;
        for _ in 0..200 {
            let number = if random.random_bool(0.5) { (done + 1).min(last) } else { random.random_range(1..=last) };
            // To record a deploy is the operator's word that it has happened.
            if let Some(stage) = shop.rollout.steps()[number - 1].task.stage().filter(|stage| *stage > running) {
                running = if shop.deploy(stage) { stage } else { running };
            }
            LIFE.set(if random.random_bool(0.5) { random.random_range(0..24) } else { usize::MAX });
            story += &format!(" step {number} with life {},", LIFE.get());
            match shop.run::<Mortal<D>>(number, &shop.place.options()) {
                Ok(report) => done = done.max(number * usize::from(report.passed())),
                Err(DataError::Refused { .. }) if number > done + 1 => refusals += 1,
                Err(error) if LIFE.get() == 0 && error.to_string().contains("killed") => kills += 1,
                Err(error) => panic!("{error}: {story}"),
            }
            match random.random_range(0..4) {
                0 => shop.sell(),
                1 if shop.orders.len() > 3 => {
                    block_on(apply(
                        &shop.application,
                        "cancel",
                        Call::new().value("id", shop.orders.pop_first().unwrap()),
                    ));
                }
                _ => {}
            }
            shop.has_every_line(&story);
            if done == last && random.random_bool(0.3) {
                break;
            }
        }
        assert!(done == last && running == Stage::New, "{story}");
        assert!(audit::<D>(&shop.saved(Stage::New), url, &shop.place.options(), go_on).unwrap().passed(), "{story}");
    }
    println!("{seeds} rollouts, {kills} kills, {refusals} refusals");
    assert!(kills > 0 && refusals > 0);
}

thread_local! {
    /// The moments that a [`Mortal`] has left. Each request has one before it, and one after.
    static LIFE: Cell<usize> = const { Cell::new(0) };
}

/// A driver whose process is killed.
struct Mortal<D>(D);

fn mortally<T, E: From<LiveError>>(request: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    let live = || LIFE.get().checked_sub(1).map(|left| LIFE.set(left)).ok_or(LiveError::Engine("killed".to_owned()));
    live()?;
    let result = request()?;
    Ok(live().map(|()| result)?)
}

impl<D: Maintenance> Store for Mortal<D> {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        let each = requests.chunks(1).map(|request| mortally(|| self.0.answer(request, now)));
        Ok(each.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn ledger(&mut self) -> Result<Vec<String>, StoreError> {
        self.0.ledger()
    }
}

impl<D: Maintenance> Driver for Mortal<D> {
    type Backend = D::Backend;

    fn connect(sandbox: &Sandbox, schema: &Schema, codec: &<D::Backend as Backend>::Codec) -> Result<Self, LiveError> {
        D::connect(sandbox, schema, codec).map(Self)
    }

    fn create(&mut self) -> Result<(), LiveError> {
        self.0.create()
    }

    fn remove(&mut self) -> Result<(), LiveError> {
        self.0.remove()
    }

    fn settle(&mut self) -> Result<(), LiveError> {
        self.0.settle()
    }

    fn inspect(&mut self, request: &Request, now: Timestamp) -> Result<Vec<String>, LiveError> {
        self.0.inspect(request, now)
    }
}

impl<D: Maintenance> Maintenance for Mortal<D> {
    fn usual_name(url: &str, schema: &Schema, codec: &<D::Backend as Backend>::Codec) -> String {
        D::usual_name(url, schema, codec)
    }

    fn alter(&mut self, statement: &<D::Backend as Evolving>::Statement) -> Result<(), LiveError> {
        mortally(|| self.0.alter(statement))
    }

    fn is_ready(&mut self, statement: &<D::Backend as Evolving>::Statement) -> Result<bool, LiveError> {
        self.0.is_ready(statement)
    }

    fn scan(&mut self, fetch: &Fetch, position: Option<&str>) -> Result<Scanned, LiveError> {
        mortally(|| self.0.scan(fetch, position))
    }

    fn record(&mut self, entry: &Entry) -> Result<bool, LiveError> {
        mortally(|| self.0.record(entry))
    }
}
