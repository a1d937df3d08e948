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
            let cue = cue.lock().unwrap().take_if(is_cued);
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

#[test]
#[ignore = "needs an engine"]
fn a_guarded_write_that_times_out_is_settled_or_gives_up_its_claims() {
    let (place, cue) = (Place::<CassandraDriver>::new(&url("cassandra"), deploy(USERS)), Arc::new(Mutex::new(None)));
    let driver: CassandraDriver = connect(&Sandbox::new(proxy(cue.clone()), &place.sandbox.name), &place.deployment);
    let client = Client::new(place.deployment.clone(), Mutex::new(driver));
    let timed_out = |texts: &[&'static str], is_applied, meanwhile: Option<&'static str>, write, call: Call| {
        let (url, keyspace) = (url("cassandra"), place.sandbox.name.clone());
        // Another process's write. One of this process would wait for its turn.
        let meanwhile = Box::new(move || {
            crate::place::block_on(async {
                let Some(cql) = meanwhile else { return };
                let builder =
                    scylla::client::session_builder::SessionBuilder::new().known_node(&url["cassandra://".len()..]);
                builder.use_keyspace(keyspace, true).build().await.unwrap().query_unpaged(cql, ()).await.unwrap();
            });
        });
        *cue.lock().unwrap() = Some(Cue { texts: texts.to_vec(), is_applied, meanwhile });
        let outcome = block_on(client.write(write, &call));
        assert!(cue.lock().unwrap().is_none(), "nothing with {texts:?} timed out");
        outcome
    };
    // Only a field that never changes tells whose insert a row is.
    let user = |id: i64, name: &str, email: &str| {
        let initial = i64::from(name.as_bytes()[0]);
        Call::new().value("id", id).value("initial", initial).value("name", name).value("email", email)
    };
    let moved =
        |id: i64, name: &str, email: &str| Call::new().value("id", id).value("email", email).parameter("name", name);

    assert_eq!(timed_out(&["a@x"], true, None, "join", user(1, "Ann", "a@x")).unwrap(), Outcome::Applied);
    assert_eq!(timed_out(&["Bob"], true, None, "join", user(2, "Bob", "b@x")).unwrap(), Outcome::Applied);
    assert_eq!(timed_out(&["Cat"], false, None, "join", user(3, "Cat", "c@x")).unwrap(), Outcome::Applied);
    assert_eq!(timed_out(&["a@x"], false, None, "join", user(4, "Dan", "a@x")).unwrap(), Outcome::Duplicate);
    assert_eq!(timed_out(&["Eve"], false, None, "join", user(1, "Eve", "e@x")).unwrap(), Outcome::Duplicate);
    assert_eq!(timed_out(&["f@x", "Ann"], false, None, "move", moved(1, "Ann", "f@x")).unwrap(), Outcome::Applied);

    let rival = Some("UPDATE user SET name = 'Rob' WHERE id = 2 IF EXISTS");
    let outcome = timed_out(&["g@x", "Bob"], false, rival, "move", moved(2, "Bob", "g@x"));
    assert!(
        matches!(&outcome, Err(ExecutionError::Store(cause)) if cause.to_string().contains("can't tell")),
        "{outcome:?}"
    );
    for (id, email) in [(5, "e@x"), (6, "g@x")] {
        block_on(apply(&client, "join", user(id, "Free", email)));
    }
    assert_eq!(block_on(client.get::<Record>("user", &Call::new().parameter("id", 1))).unwrap()["email"], "f@x".into());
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
