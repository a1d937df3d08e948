//! Cassandra's timeouts, as a proxy plays them, and its schema changes.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

use nosql_model_cassandra::Cassandra;
use nosql_model_core::backend::Evolving;
use nosql_model_core::call::{Call, Outcome, Record};
use nosql_model_core::runtime::{Client, ExecutionError};
use nosql_model_core::{Deployment, Designer, Model};
use nosql_model_live::Sandbox;
use nosql_model_live::cassandra::CassandraDriver;
use nosql_model_live::data::Maintenance;
use pollster::block_on;

use crate::place::{COUNTERS, Place, apply, connect, deploy, design, url};
use crate::proxy::listen;

const USERS: &str = "
name: users
entities:
  User: {count: 1M, fields: {id: int, initial: int, name: {type: string, size: 9, max_size: 20}, email: {type: string, size: 9, max_size: 40, unique: true}}}
reads:
  user: {from: User, where: [id = :id], consistency: strong, rate: 100/s}
writes:
  join: {insert: User, if_absent: true, rate: 1/min}
  move: {update: User, set: [email], require: [name = :name], rate: 1/min}
  rename: {update: User, set: [name], rate: 1/min}
";

/// What happens to the next `EXECUTE` that has all of some texts: it times out, and `meanwhile` runs first.
struct Cue {
    texts: Vec<&'static str>,
    is_applied: bool,
    meanwhile: Box<dyn FnOnce() + Send>,
    /// The timeout that follows it.
    then: Option<Box<Cue>>,
}

fn frame(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut frame = vec![0; 9];
    stream.read_exact(&mut frame)?;
    frame.resize(9 + u32::from_be_bytes(frame[5..].try_into().unwrap()) as usize, 0);
    stream.read_exact(&mut frame[9..]).map(|()| frame)
}

/// A write timeout of the kind `CAS`, at `LOCAL_SERIAL`, with none of two responses.
fn timeout(request: &[u8]) -> Vec<u8> {
    let body = b"\0\0\x11\0\0\x06on cue\0\x09\0\0\0\0\0\0\0\x02\0\x03CAS";
    [&[0x84, 0, request[2], request[3], 0][..], &(body.len() as u32).to_be_bytes(), body].concat()
}

fn proxy(cue: Arc<Mutex<Option<Cue>>>) -> String {
    listen(&url("cassandra"), move |mut client, server| {
        let mut server = TcpStream::connect(server)?;
        loop {
            let request = frame(&mut client)?;
            let is_cued = |cue: &mut Cue| {
                request[4] == 0x0a && cue.texts.iter().all(|text| String::from_utf8_lossy(&request).contains(text))
            };
            let mut waiting = cue.lock().unwrap();
            let mut cue = waiting.take_if(is_cued);
            if let Some(cue) = &mut cue {
                *waiting = cue.then.take().map(|next| *next);
            }
            drop(waiting);
            let mut response = Vec::new();
            if cue.as_ref().is_none_or(|cue| cue.is_applied) {
                server.write_all(&request)?;
                // Events, which have no stream, are of no use here.
                while response.get(2).is_none_or(|stream| *stream == 0xff) {
                    response = frame(&mut server)?;
                }
            }
            client.write_all(&cue.map_or(response, |cue| ((cue.meanwhile)(), timeout(&request)).1))?;
        }
    })
}

fn cue(texts: &[&'static str], is_applied: bool) -> Cue {
    Cue { texts: texts.to_vec(), is_applied, meanwhile: Box::new(|| ()), then: None }
}

/// A client whose commands time out on cue.
struct Flaky {
    client: Client<Cassandra, Mutex<CassandraDriver>>,
    cue: Arc<Mutex<Option<Cue>>>,
    place: Place<CassandraDriver>,
}

impl Flaky {
    fn new(has_journal: bool) -> Self {
        let mut layout: nosql_model_core::layout::Layout<_> = design::<Cassandra>(USERS).layout().unwrap();
        layout.journal = has_journal;
        let deployment = Designer::<Cassandra>::new().deploy(&Model::from_yaml(USERS).unwrap(), &layout).unwrap();
        let (place, cue) =
            (Place::<CassandraDriver>::new(&url("cassandra"), Arc::new(deployment)), Arc::new(Mutex::new(None)));
        let driver: CassandraDriver =
            connect(&Sandbox::new(proxy(cue.clone()), &place.sandbox.name), &place.deployment);
        Self { client: Client::new(place.deployment.clone(), Mutex::new(driver)), cue, place }
    }

    fn write(&self, cue: Cue, write: &str, call: Call) -> Result<Outcome, ExecutionError> {
        *self.cue.lock().unwrap() = Some(cue);
        let outcome = block_on(self.client.write(write, &call));
        assert!(self.cue.lock().unwrap().is_none(), "nothing timed out in {call}");
        outcome
    }

    fn stored(&self, id: i64) -> Record {
        block_on(self.client.get::<Record>("user", &Call::new().parameter("id", id))).unwrap()
    }
}

/// Only a field that never changes, as `initial`, tells whose insert a row is.
fn user(id: i64, name: &str, email: &str) -> Call {
    let initial = i64::from(name.as_bytes()[0]);
    Call::new().value("id", id).value("initial", initial).value("name", name).value("email", email)
}

fn moved(id: i64, name: &str, email: &str) -> Call {
    Call::new().value("id", id).value("email", email).parameter("name", name)
}

#[test]
#[ignore = "needs an engine"]
fn a_guarded_write_that_times_out_is_settled_or_gives_up_its_claims() {
    // A layout of the first release has no journal.
    let flaky = Flaky::new(false);
    let join = |text, is_applied, call| flaky.write(cue(&[text], is_applied), "join", call);
    assert_eq!(join("a@x", true, user(1, "Ann", "a@x")).unwrap(), Outcome::Applied);
    assert_eq!(join("Bob", true, user(2, "Bob", "b@x")).unwrap(), Outcome::Applied);
    assert_eq!(join("Cat", false, user(3, "Cat", "c@x")).unwrap(), Outcome::Applied);
    assert_eq!(join("a@x", false, user(4, "Dan", "a@x")).unwrap(), Outcome::Duplicate);
    assert_eq!(join("Eve", false, user(1, "Eve", "e@x")).unwrap(), Outcome::Duplicate);
    assert_eq!(flaky.write(cue(&["f@x", "Ann"], false), "move", moved(1, "Ann", "f@x")).unwrap(), Outcome::Applied);

    // Another process's write. One of this process would wait for its turn.
    let (url, keyspace) = (url("cassandra"), flaky.place.sandbox.name.clone());
    let meanwhile = Box::new(move || {
        crate::place::block_on(async {
            let builder =
                scylla::client::session_builder::SessionBuilder::new().known_node(&url["cassandra://".len()..]);
            let session = builder.use_keyspace(keyspace, true).build().await.unwrap();
            session.query_unpaged("UPDATE user SET name = 'Rob' WHERE id = 2 IF EXISTS", ()).await.unwrap();
        });
    });
    let outcome = flaky.write(Cue { meanwhile, ..cue(&["g@x", "Bob"], false) }, "move", moved(2, "Bob", "g@x"));
    assert!(
        matches!(&outcome, Err(ExecutionError::Store(cause)) if cause.to_string().contains("can't tell")),
        "{outcome:?}"
    );
    for (id, email) in [(5, "e@x"), (6, "g@x")] {
        block_on(apply(&flaky.client, "join", user(id, "Free", email)));
    }
    assert_eq!(flaky.stored(1)["email"], "f@x".into());
}

#[test]
#[ignore = "needs an engine"]
fn a_journaled_write_goes_on_after_its_commit_or_a_release_times_out() {
    let flaky = Flaky::new(true);
    block_on(apply(&flaky.client, "join", user(1, "Ann", "a@x")));
    for (email, is_applied) in [("b@x", true), ("c@x", false)] {
        // The byte is the length of a lock's name, which tells its release from a commit that lists it.
        let commit = Cue {
            then: is_applied.then(|| Box::new(cue(&["\x14row-"], true))),
            ..cue(&[email, "structure"], is_applied)
        };

        assert_eq!(flaky.write(commit, "move", moved(1, "Ann", email)).unwrap(), Outcome::Applied);
        assert_eq!(flaky.stored(1)["email"], email.into());
    }
    block_on(apply(&flaky.client, "join", user(2, "Bob", "b@x")));
}

#[test]
#[ignore = "needs an engine"]
fn a_column_can_be_added_and_dropped_twice_in_scyllas_grammar() {
    let old = COUNTERS.to_owned() + "targets: {cassandra: {dialect: scylla}}";
    let new = old.replace("hits: int,", "hits: int, note: {type: int, optional: true},");
    let redesigned =
        Designer::<Cassandra>::new().redesign(&Model::from_yaml(&new).unwrap(), &design::<Cassandra>(&old)).unwrap();
    let (mut place, new) = (
        Place::<CassandraDriver>::new(&url("cassandra"), deploy(&old)),
        Deployment::<Cassandra>::from_design(&redesigned).unwrap(),
    );
    let changes = [
        Cassandra::alterations(Some(&place.deployment.codec), &new.codec),
        Cassandra::alterations(Some(&new.codec), &place.deployment.codec),
    ];
    let statements: Vec<String> = changes.into_iter().flatten().map(|change| change.statement).collect();
    assert_eq!(statements, ["ALTER TABLE counter ADD note bigint", "ALTER TABLE counter DROP note"]);
    statements.iter().flat_map(|statement| [statement; 2]).for_each(|statement| place.driver.alter(statement).unwrap());
    assert!(place.driver.alter(&"ALTER TABLE missing ADD note bigint".to_owned()).is_err());
}
