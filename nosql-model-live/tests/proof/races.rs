//! Writes from several connections at once. A design either keeps each promise, or has a finding that says it can't.

use std::sync::Barrier;
use std::sync::atomic::{AtomicU32, Ordering};

use nosql_model_core::backend::Backend;
use nosql_model_core::call::{Call, Outcome, Record};
use nosql_model_core::design::Design;
use nosql_model_core::execute::ExecutionError;
use nosql_model_core::layout::Layout;
use nosql_model_core::value::{Timestamp, Value};
use nosql_model_core::{Deployment, Model, Modeler};
use nosql_model_live::verify::Options;
use nosql_model_live::{Driver, Sandbox};

use crate::Server;

const CONNECTIONS: i64 = 4;
const CALLS_EACH: i64 = 10;
/// How often a call that gave way to others, and so changed nothing, is sent.
const TRIES: usize = 5;

const MODEL: &str = "
name: races
entities:
  User: {count: 1M, fields: {id: int, email: {type: string, unique: true}}}
  Page: {count: 1M, fields: {id: int, views: int}}
  Product: {count: 1M, fields: {id: int, stock: int}}
  Order: {count: 1M, fields: {id: int}}
  Parcel: {count: 1M, fields: {id: int, depot: {type: int, distinct: 10k}}}
relationships:
  - {kind: one-to-many, from: Product.orders, to: Order.product}
reads:
  user: {from: User, where: [id = :id], consistency: strong, rate: 100}
  login: {from: User, where: [email = :email], rate: 100}
  page: {from: Page, where: [id = :id], consistency: strong, rate: 100}
  product: {from: Product, where: [id = :id], consistency: strong, rate: 100}
  placed: {from: Order, where: [id = :id], consistency: strong, rate: 100}
  parcel: {from: Parcel, where: [id = :id], consistency: strong, rate: 100}
  depot: {from: Parcel, where: [depot = :depot], rate: 100}
writes:
  register: {insert: User, rate: 1}
  view: {update: Page, increment: [views], rate: 1}
  sell: {update: Product, increment: [stock], require: [stock >= :quantity], rate: 1}
  move: {update: Parcel, set: [depot], rate: 1}
  order:
    insert: Order
    also: [{update: product, increment: [stock], require: [stock >= :quantity]}]
    atomic: true
    rate: 1
";

/// A layout in a sandbox of its own.
pub struct Arena<D: Driver> {
    pub deployment: Deployment<D::Backend>,
    pub driver: D,
    pub now: Timestamp,
    design: Design,
    sandbox: Sandbox,
}

impl<D: Driver> Arena<D> {
    pub fn with_layout(server: &Server, model: &Model, layout: &Layout<<D::Backend as Backend>::Binding>) -> Self {
        static CREATED: AtomicU32 = AtomicU32::new(0);
        let designer = server.designer::<D::Backend>();
        let (design, deployment) = (designer.evaluate(model, layout).unwrap(), designer.deploy(model, layout).unwrap());
        let name = format!("race_{}_{}", std::process::id(), CREATED.fetch_add(1, Ordering::Relaxed));
        let sandbox = Sandbox::new(&server.url, name);
        let driver = D::connect(&sandbox, deployment.executor.schema(), &deployment.codec).unwrap();
        let mut arena = Self { deployment, driver, now: Options::default().now, design, sandbox };
        arena.driver.create().unwrap();
        arena
    }

    /// An arena for racing `write`; `None` if the engine can't promise the outcome, which the design then says.
    fn for_write(server: &Server, write: &str) -> Option<Self> {
        let model = Model::from_yaml(MODEL).unwrap();
        let arena = Self::with_layout(server, &model, &server.layout::<D::Backend>(&model));
        let admitted = server.admits.iter().find(|(pattern, _)| *pattern == write);
        if let Some((_, rule)) = admitted {
            let findings = &arena.design.findings;
            assert!(findings.iter().any(|finding| finding.subject == write && finding.rule == *rule), "{findings:#?}");
        }
        admitted.is_none().then_some(arena)
    }

    pub fn write(&mut self, name: &str, call: Call) {
        let written = self.deployment.executor.write(name, &call, self.now).unwrap().run(&mut self.driver).unwrap();
        assert_eq!(written.outcome, Outcome::Applied);
    }

    pub fn read(&mut self, name: &str, call: Call) -> Vec<Record> {
        self.driver.settle().unwrap();
        self.deployment.executor.read(name, &call, self.now).unwrap().run(&mut self.driver).unwrap().records
    }

    fn by_id(&mut self, name: &str, id: i64) -> Option<Record> {
        self.read(name, Call::new().parameter("id", id)).pop()
    }

    /// Sends the calls numbered from 0, each connection's share starting at the same moment as the others'.
    fn race(&self, name: &str, call: impl Fn(i64) -> Call + Sync) -> Vec<(i64, Outcome)> {
        let (executor, now, call) = (&self.deployment.executor, self.now, &call);
        let connect = |_| D::connect(&self.sandbox, executor.schema(), &self.deployment.codec).unwrap();
        let drivers: Vec<D> = (0..CONNECTIONS).map(connect).collect();
        let start = &Barrier::new(drivers.len());
        // Errors are kept for later, as a thread that panicked would leave the others at the barrier.
        let send = move |driver: &mut D, number: i64| {
            start.wait();
            let mut tries = (0..TRIES).map(|_| executor.write(name, &call(number), now)?.run(driver));
            (number, tries.find(|result| !matches!(result, Err(ExecutionError::Contended(_)))))
        };
        let results: Vec<_> = std::thread::scope(|scope| {
            let threads = (0..).zip(drivers).map(|(first, mut driver)| {
                scope.spawn(move || {
                    (0..CALLS_EACH).map(|turn| send(&mut driver, turn * CONNECTIONS + first)).collect::<Vec<_>>()
                })
            });
            threads.collect::<Vec<_>>().into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });
        results
            .into_iter()
            .map(|(number, result)| (number, result.expect("always contended").unwrap().outcome))
            .collect()
    }
}

impl<D: Driver> Drop for Arena<D> {
    fn drop(&mut self) {
        let removed = self.driver.remove();
        assert!(removed.is_ok() || std::thread::panicking(), "{removed:?}");
    }
}

fn count(outcomes: &[(i64, Outcome)], wanted: Outcome) -> i64 {
    outcomes.iter().filter(|(_, outcome)| *outcome == wanted).count() as i64
}

pub fn one_insert_of_a_unique_value_wins<D: Driver>(server: &Server) {
    let Some(mut arena) = Arena::<D>::for_write(server, "register") else { return };
    let email = |id: i64| format!("user{}", id / CONNECTIONS);
    let outcomes = arena.race("register", |id| Call::new().value("id", id).value("email", email(id)));
    assert_eq!(count(&outcomes, Outcome::Applied), CALLS_EACH);
    assert_eq!(count(&outcomes, Outcome::Duplicate), CALLS_EACH * (CONNECTIONS - 1));
    for (id, outcome) in outcomes {
        let (won, holders) =
            (outcome == Outcome::Applied, arena.read("login", Call::new().parameter("email", email(id))));
        assert_eq!(holders.len(), 1);
        assert_eq!((holders[0]["id"] == id.into(), arena.by_id("user", id).is_some()), (won, won));
    }
}

pub fn no_increment_is_lost<D: Driver>(server: &Server) {
    let Some(mut arena) = Arena::<D>::for_write(server, "view") else { return };
    arena.write("load Page", Call::new().value("id", 1).value("views", 0));
    let outcomes = arena.race("view", |_| Call::new().value("id", 1).value("views", 1));
    assert_eq!(count(&outcomes, Outcome::Applied), CONNECTIONS * CALLS_EACH);
    assert_eq!(arena.by_id("page", 1).unwrap()["views"], (CONNECTIONS * CALLS_EACH).into());
}

pub fn no_increment_of_a_sharded_counter_is_lost<D: Driver>(server: &Server) {
    let model = "
entities: {Page: {count: 1M, fields: {id: int, views: int}}}
reads: {page: {from: Page, where: [id = :id], consistency: strong, rate: 100}}
writes: {view: {update: Page, increment: [views], rate: 1}}
";
    let layout = server.keyed::<D::Backend>(&[
        ("name: page, entity: Page, role: home", "id", ""),
        ("name: counts, entity: Page, counter: true, totals: [count(*), sum(views)]", "id, shard(3)", ""),
    ]);
    let mut arena = Arena::<D>::with_layout(server, &Model::from_yaml(model).unwrap(), &layout);
    arena.write("load Page", Call::new().value("id", 1).value("views", 5));
    let outcomes = arena.race("view", |_| Call::new().value("id", 1).value("views", 1));
    assert_eq!(count(&outcomes, Outcome::Applied), CONNECTIONS * CALLS_EACH);
    assert_eq!(arena.by_id("page", 1).unwrap()["views"], (5 + CONNECTIONS * CALLS_EACH).into());
}

/// Each turn's calls compete for a product of their own, of which there is too little for them all.
const STOCK: i64 = CONNECTIONS / 2;

fn stocked<D: Driver>(server: &Server, write: &str) -> Option<Arena<D>> {
    let mut arena = Arena::<D>::for_write(server, write)?;
    (0..CALLS_EACH).for_each(|id| arena.write("load Product", Call::new().value("id", id).value("stock", STOCK)));
    Some(arena)
}

fn assert_sold_out<D: Driver>(arena: &mut Arena<D>, outcomes: &[(i64, Outcome)]) {
    assert_eq!(count(outcomes, Outcome::Applied), STOCK * CALLS_EACH);
    assert_eq!(count(outcomes, Outcome::RequirementFailed), (CONNECTIONS - STOCK) * CALLS_EACH);
    (0..CALLS_EACH).for_each(|id| assert_eq!(arena.by_id("product", id).unwrap()["stock"], 0.into()));
}

pub fn a_requirement_never_oversells<D: Driver>(server: &Server) {
    let Some(mut arena) = stocked::<D>(server, "sell") else { return };
    let outcomes = arena.race("sell", |number| {
        Call::new().value("id", number / CONNECTIONS).value("stock", -1).parameter("quantity", 1)
    });
    assert_sold_out(&mut arena, &outcomes);
}

pub fn a_failed_atomic_write_leaves_nothing<D: Driver>(server: &Server) {
    let Some(mut arena) = stocked::<D>(server, "order") else { return };
    let outcomes = arena.race("order", |id| {
        let order = Call::new().value("id", id).value("product.id", id / CONNECTIONS).parameter("quantity", 1);
        order.also("product", Call::new().value("stock", -1))
    });
    assert_sold_out(&mut arena, &outcomes);
    for (id, outcome) in outcomes {
        assert_eq!(arena.by_id("placed", id).is_some(), outcome == Outcome::Applied);
    }
}

pub fn an_indexed_field_leaves_no_wrong_row<D: Driver>(server: &Server) {
    let mut arena = Arena::<D>::for_write(server, "move").expect("every engine promises it");
    arena.write("load Parcel", Call::new().value("id", 1).value("depot", -1));
    let outcomes = arena.race("move", |depot| Call::new().value("id", 1).value("depot", depot));
    assert_eq!(count(&outcomes, Outcome::Applied), CONNECTIONS * CALLS_EACH);
    let parcel = arena.by_id("parcel", 1).unwrap();
    assert_ne!(parcel["depot"], Value::Int(-1));
    for depot in -1..CONNECTIONS * CALLS_EACH {
        let expected: Vec<Record> = (parcel["depot"] == depot.into()).then(|| parcel.clone()).into_iter().collect();
        assert_eq!(arena.read("depot", Call::new().parameter("depot", depot)), expected);
    }
}
