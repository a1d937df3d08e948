//! Writes that go through the journal.

use nosql_model::backend::Codec;
use nosql_model::call::{Call, Outcome};
use nosql_model::execute::{Executor, Progress};
use nosql_model::memory::MemoryStore;
use nosql_model::request::Store;
use nosql_model::runtime::{Client, ExecutionError, Timestamp, Value};
use nosql_model::{Cassandra, Deployment, Design, Designer, Modeler};

use super::{design, model};

const NOW: Timestamp = Timestamp::from_millis(1_800_000_000_000);

const USERS: &str = "
entities:
  User: {count: 1M, fields: {id: int, email: {type: string, unique: true}, bio: string}}
  Log: {count: 1M, fields: {id: uuid}}
reads:
  login: {from: User, where: [email = :email], rate: 100/s}
writes:
  join: {insert: User, rate: 1/min}
  readdress: {update: User, set: [email], rate: 1/h}
  log: {insert: Log, rate: 1/s}
";

fn journaled(design: &Design) -> Vec<&str> {
    design.decisions.iter().filter(|it| it.choice == "go through the journal").map(|it| &*it.subject).collect()
}

fn joining(id: i64, email: &str, bio: &str) -> Call {
    Call::new().value("id", id).value("email", email).value("bio", bio)
}

/// Takes up to so many rounds of a call, without its pauses, and gives its outcome if it has ended.
fn take(executor: &Executor, store: &mut MemoryStore, (write, call): (&str, &Call), rounds: usize) -> Option<Outcome> {
    let (mut execution, mut replies) = (executor.write(write, call, NOW).unwrap(), Vec::new());
    for _ in 0..rounds {
        match execution.resume(replies).unwrap() {
            Progress::Requests(requests) => replies = store.answer(&requests, NOW).unwrap(),
            Progress::Done(written) => return Some(written.outcome),
        }
    }
    None
}

#[test]
fn only_the_writes_that_need_it_or_meet_those_take_locks() {
    assert_eq!(journaled(&design::<Cassandra>(USERS)), ["join", "readdress"]);
    assert!(journaled(&design::<Cassandra>(&USERS.replace("set: [email]", "set: [bio]"))).is_empty());
}

#[test]
fn a_layout_that_lacks_one_is_an_error_and_a_rollout_adds_it() {
    let (designer, model, safe) = (Designer::<Cassandra>::new(), model(USERS), design::<Cassandra>(USERS));
    let mut layout: <Designer<Cassandra> as Modeler>::Layout = safe.layout().unwrap();
    layout.journal = false;
    let lacking = designer.evaluate(&model, &layout).unwrap();
    let errors = |design: &Design| design.findings.iter().filter(|it| it.rule == "unsafe-write").count();
    assert_eq!((errors(&lacking), errors(&safe)), (1, 0));
    let rollout = designer.rollout(&lacking, &safe).unwrap();
    let summaries: Vec<&str> = rollout.steps().iter().map(|step| &*step.summary).collect();
    assert!(
        matches!(summaries[..], ["create the table nosql_model_journal", deploy] if deploy.starts_with("deploy")),
        "{summaries:?}"
    );
}

#[test]
fn a_call_that_dies_is_finished_or_undone_by_the_next() {
    let Deployment { executor, backend, .. } =
        Deployment::<Cassandra>::from_design(&design::<Cassandra>(USERS)).unwrap();
    let (mut endings, journal) = (Vec::new(), executor.schema().journal().unwrap());
    // Its changes take several rows of the journal.
    let long = "é".repeat(40_000);
    for rounds in 1.. {
        let mut store = MemoryStore::for_engine(executor.schema(), &backend);
        let first = take(&executor, &mut store, ("join", &joining(1, "a", &long)), rounds);
        let second = take(&executor, &mut store, ("join", &joining(2, "a", "")), usize::MAX).unwrap();
        let found = executor.read("login", &Call::new().parameter("email", "a"), NOW).unwrap().run(&mut store).unwrap();
        let winner = if second == Outcome::Applied { 2 } else { 1 };
        assert_eq!(Vec::from_iter(found.records.iter().map(|user| &user["id"])), [&Value::Int(winner)]);
        let is_stored =
            take(&executor, &mut store, ("join", &joining(1, "b", "")), usize::MAX) == Some(Outcome::Duplicate);
        assert_eq!(is_stored, winner == 1);
        endings.push(second);
        if first.is_some() {
            assert_eq!(store.rows(journal).count(), 0);
            break;
        }
    }
    endings.dedup();
    assert_eq!(endings, [Outcome::Applied, Outcome::Duplicate]);
}

#[test]
fn a_change_that_the_engine_would_refuse_is_never_committed() {
    let deployment = Deployment::<Cassandra>::from_design(&design::<Cassandra>(USERS)).unwrap();
    let (executor, huge) = (&deployment.executor, joining(1, "a", &"x".repeat(17_000_000)));
    let mut store = MemoryStore::for_engine(executor.schema(), &deployment.backend);
    let (mut execution, mut replies) = (executor.write("join", &huge, NOW).unwrap(), Vec::new());
    let promised = loop {
        let Progress::Requests(requests) = execution.resume(replies).unwrap() else { panic!("it promised nothing") };
        match execution.promised() {
            Some(promised) => break promised,
            None => replies = store.answer(&requests, NOW).unwrap(),
        }
    };
    assert!(deployment.codec.encode(&promised, NOW).is_err());
    assert_eq!(take(executor, &mut store, ("join", &joining(1, "a", "")), usize::MAX), Some(Outcome::Applied));
}

#[test]
fn a_client_gives_such_a_change_up_and_its_record_stays_free() {
    let client = Client::in_memory(Deployment::<Cassandra>::from_design(&design::<Cassandra>(USERS)).unwrap());
    let join = |bio: &str| pollster::block_on(client.write("join", &joining(1, "a", bio)));
    assert!(matches!(join(&"x".repeat(17_000_000)), Err(ExecutionError::Store(_))));
    assert_eq!(join("").unwrap(), Outcome::Applied);
}
