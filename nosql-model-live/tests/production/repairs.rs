//! `audit --repair` beside writes, and after calls that were cut off.

use std::sync::atomic::{AtomicBool, Ordering};

use nosql_model_core::backend::Backend;
use nosql_model_core::call::{Call, Outcome};
use nosql_model_core::execute::Progress;
use nosql_model_core::runtime::{Timestamp, Value};
use nosql_model_live::data::{Maintenance, audit};

use crate::place::{Place, connect, deploy, go_on};

crate::on_each_engine!(a_repair_beside_writes_leaves_totals_right, a_repair_ends_a_call_that_was_abandoned);

const SALES: &str = "
name: sales
entities:
  Sale: {count: 50M, fields: {id: int, shop: {type: int, distinct: 1k}}}
reads:
  sales: {from: Sale, where: [shop = :shop], aggregate: {n: count(*)}, consistency: strong, rate: 200/s}
writes:
  sell: {insert: Sale, rate: 1/s}
";

const USERS: &str = "
name: users
entities:
  User: {count: 1M, unique: [email], fields: {id: int, email: string}}
reads:
  by_email: {from: User, where: [email = :email], rate: 100/s}
writes:
  join: {insert: User, rate: 1/s}
  leave: {delete: User, rate: 1/day}
";

const MOST_SALES: i64 = 3000;
const SHOPS: i64 = 4;

fn a_repair_beside_writes_leaves_totals_right<D: Maintenance<Backend: Backend<Codec: Sync>>>(url: &str) {
    let deployment = deploy::<D::Backend>(SALES);
    let (executor, mut place) = (&deployment.executor, Place::<D>::new(url, deployment.clone()));
    assert!(executor.schema().stored().any(|(_, structure)| structure.shape.grouped));
    let sell = |id: i64, driver: &mut D| {
        let call = Call::new().value("id", id).value("shop", id % SHOPS);
        let written = executor.write("sell", &call, Timestamp::now()).unwrap().run(driver).unwrap();
        assert_eq!(written.outcome, Outcome::Applied);
    };
    (0..SHOPS).for_each(|id| sell(id, &mut place.driver));

    let (mut options, is_over) = (place.options(), AtomicBool::new(false));
    options.repair = true;
    let sold = std::thread::scope(|scope| {
        let mut driver: D = connect(&place.sandbox, &deployment);
        let ids = (SHOPS..MOST_SALES).take_while(|_| !is_over.load(Ordering::Relaxed));
        let seller = scope.spawn(move || ids.map(|id| sell(id, &mut driver)).count() as i64);
        let audits = [(); 3].map(|()| audit::<D>(&deployment, url, &options, go_on));
        is_over.store(true, Ordering::Relaxed);
        audits.into_iter().for_each(|audit| drop(audit.unwrap()));
        SHOPS + seller.join().unwrap()
    });

    for shop in 0..SHOPS {
        let read = executor.read("sales", &Call::new().parameter("shop", shop), Timestamp::now()).unwrap();
        let expected = (0..sold).filter(|id| id % SHOPS == shop).count() as i64;
        assert_eq!(read.run(&mut place.driver).unwrap().records[0]["n"], Value::Int(expected));
    }
}

fn a_repair_ends_a_call_that_was_abandoned<D: Maintenance<Backend: Backend<Codec: Sync>>>(url: &str) {
    let deployment = deploy::<D::Backend>(USERS);
    let (executor, mut place) = (&deployment.executor, Place::<D>::new(url, deployment.clone()));
    let mut options = place.options();
    (options.repair, options.patience) = (true, std::time::Duration::ZERO);
    let join = |id: i64, email: i64, driver: &mut D| {
        let call = Call::new().value("id", id).value("email", format!("{email}@example.com"));
        executor.write("join", &call, Timestamp::now()).unwrap().run(driver).unwrap().outcome
    };
    assert_eq!(join(0, 0, &mut place.driver), Outcome::Applied);
    for rounds in 1.. {
        assert_eq!(join(rounds, rounds, &mut place.driver), Outcome::Applied);
        let mut leave = executor.write("leave", &Call::new().value("id", rounds), Timestamp::now()).unwrap();
        let mut replies = Vec::new();
        let has_ended = (0..rounds).any(|_| {
            let Progress::Requests(requests) = leave.resume(std::mem::take(&mut replies)).unwrap() else { return true };
            replies = place.driver.answer(&requests, Timestamp::now()).unwrap();
            false
        });
        assert!(audit::<D>(&deployment, url, &options, go_on).unwrap().passed());

        // The record and its address are either both there or both free.
        let [by_key, by_email] = [(rounds, -rounds), (-rounds, rounds)].map(|it| join(it.0, it.1, &mut place.driver));
        assert_eq!(by_key, by_email, "after {rounds} rounds");
        if has_ended {
            return assert_eq!(by_key, Outcome::Applied);
        }
    }
}
