//! Workers that take from one queue.

use nosql_model_core::Deployment;
use nosql_model_core::backend::Backend;
use nosql_model_core::call::{Call, Outcome, Record};
use nosql_model_core::runtime::{Timestamp, Value};
use nosql_model_live::Driver;
use pollster::block_on;

use crate::place::{Place, deploy};

crate::on_each_engine!(ten_workers_get_each_job_once);

const WORKERS: usize = 10;

fn ten_workers_get_each_job_once<D: Driver<Backend: Backend<Codec: Sync>> + Send>(url: &str)
where
    Deployment<D::Backend>: Send + Sync,
{
    // On Cassandra a take goes through the journal, and only a few succeed in a second.
    let jobs: i64 = if <D::Backend as Backend>::TARGET == "cassandra" { 200 } else { 2000 };
    let place = Place::<D>::new(url, deploy(include_str!("../../../examples/models/job-runner.yaml")));
    let name = |at: i64| Value::from(format!("job{at:04}"));
    let job = |at: i64| {
        Call::new()
            .value("id", name(at))
            .value("queue", "mail")
            .value("enqueued_at", Timestamp::from_millis(at))
            .value("payload", "{}")
    };
    let client = place.client(&place.deployment);
    for batch in Vec::from_iter((0..jobs).map(job)).chunks(100) {
        let receipts = block_on(client.batch::<Record>("push_many", batch)).unwrap();
        assert!(receipts.into_iter().all(|receipt| receipt.unwrap().outcome == Outcome::Applied));
    }
    let clients = Vec::from_iter((0..WORKERS).map(|_| place.client(&place.deployment)));
    let mut taken: Vec<Value> = std::thread::scope(|scope| {
        let workers = clients.into_iter().map(|client| {
            scope.spawn(move || {
                let call = Call::new().parameter("queue", "mail");
                let take = || block_on(client.apply::<Record>("take", &call)).unwrap().records.pop();
                Vec::from_iter(std::iter::from_fn(take).take(jobs as usize + 1).map(|job| job["id"].clone()))
            })
        });
        Vec::from_iter(workers).into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    taken.sort();
    assert!(taken == Vec::from_iter((0..jobs).map(name)), "{} were taken", taken.len());
}
