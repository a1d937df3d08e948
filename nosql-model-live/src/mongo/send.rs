//! Sending one command.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use mongodb::ClientSession;
use mongodb::bson::{Bson, Document};
use mongodb::error::{Error, TRANSIENT_TRANSACTION_ERROR, UNKNOWN_TRANSACTION_COMMIT_RESULT};
use mongodb::options::{ReadConcern, WriteConcern};
use nosql_model_mongo::{Command, Response, Write};

use super::convert::{from_driver, to_driver};
use super::server::{PRIMARY, Server};
use super::{CONCURRENT_COMMANDS, DUPLICATE_KEY};
use crate::LiveError;
use crate::driver::send_each;

/// Committing again is harmless, and settles an outcome that was lost on the way.
const COMMIT_ATTEMPTS: usize = 3;
const LONGEST_PAUSE_MILLIS: u64 = 40;

impl Server {
    pub(super) async fn send_all(&self, commands: Vec<Command>) -> Result<Vec<Response>, LiveError> {
        send_each(commands, CONCURRENT_COMMANDS, |command| async move { self.send(&command).await }).await
    }

    pub(super) async fn send(&self, command: &Command) -> Result<Response, LiveError> {
        match command {
            Command::Query(query) => {
                let found = self.query(to_driver(query)?).await?;
                found.into_iter().map(from_driver).collect::<Result<_, _>>().map(Response::Documents)
            }
            Command::Write(write) => self.write(write).await,
            Command::FindAndModify(command) => self.find_and_modify(to_driver(command)?).await,
            Command::Transaction(writes) => {
                let response = self.transact(writes).await?;
                if response == Response::Conflict {
                    tokio::time::sleep(pause()).await;
                }
                Ok(response)
            }
            unknown => Err(LiveError::unknown(unknown)),
        }
    }

    async fn transact(&self, writes: &[Write]) -> Result<Response, LiveError> {
        let mut session = self.timed(self.database.client().start_session()).await?;
        let start =
            session.start_transaction().read_concern(ReadConcern::snapshot()).write_concern(WriteConcern::majority());
        self.timed(start.selection_criteria(PRIMARY)).await?;
        let response = self.write_all(writes, &mut session).await;
        if !matches!(response, Ok(Response::Applied)) {
            // Its locks would block the retry. The server ends it anyway if this fails, so the first cause is told.
            _ = self.timed(session.abort_transaction()).await;
            return response;
        }
        let commit = async {
            let is_unknown = |error: &Error| error.contains_label(UNKNOWN_TRANSACTION_COMMIT_RESULT);
            let mut result = session.commit_transaction().await;
            for _ in 1..COMMIT_ATTEMPTS {
                if result.as_ref().is_err_and(is_unknown) {
                    result = session.commit_transaction().await;
                }
            }
            unless_conflict(result)
        };
        Ok(self.timed(commit).await?.map_or(Response::Conflict, |()| Response::Applied))
    }

    async fn write_all(&self, writes: &[Write], session: &mut ClientSession) -> Result<Response, LiveError> {
        for (at, write) in writes.iter().enumerate() {
            let sent = self.database.run_command(to_driver(&write.command)?).session(&mut *session);
            let Some(reply) = self.timed(async { unless_conflict(sent.await) }).await? else {
                return Ok(Response::Conflict);
            };
            match outcome(write, at, &reply)? {
                Response::Applied => {}
                failed => return Ok(failed),
            }
        }
        Ok(Response::Applied)
    }
}

/// A random wait. The server aborts the loser of a conflict at once, and a prompt retry would meet the same winner.
fn pause() -> Duration {
    Duration::from_millis(1 + RandomState::new().hash_one(()) % LONGEST_PAUSE_MILLIS)
}

fn unless_conflict<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if error.contains_label(TRANSIENT_TRANSACTION_ERROR) => Ok(None),
        other => other.map(Some),
    }
}

pub(super) fn write_error(reply: &Document) -> Option<&Document> {
    let first = reply.get_array("writeErrors").ok().and_then(|errors| errors.first()).and_then(Bson::as_document);
    first.or_else(|| reply.get_document("writeConcernError").ok())
}

pub(super) fn refusal(error: &Document) -> LiveError {
    let details = error.get_document("errInfo").map(|details| format!(": {details}")).unwrap_or_default();
    let (message, code) = (error.get_str("errmsg").unwrap_or("a write failed"), error.get_i32("code").unwrap_or(0));
    LiveError::Engine(format!("{message} (code {code}){details}"))
}

pub(super) fn integer(value: &Bson) -> Option<i64> {
    value.as_i64().or_else(|| value.as_i32().map(i64::from))
}

fn outcome(sent: &Write, write: usize, reply: &Document) -> Result<Response, LiveError> {
    match write_error(reply) {
        Some(error) if error.get_i32("code").is_ok_and(|code| code == DUPLICATE_KEY) => {
            let pattern = error.get_document("keyPattern").map_err(|_| refusal(error))?;
            Ok(Response::DuplicateKey { write, on_id: pattern.keys().eq(["_id"]) })
        }
        Some(error) => Err(refusal(error)),
        None if sent.must_match && reply.get("n").and_then(integer) == Some(0) => Ok(Response::Unmatched { write }),
        None => Ok(Response::Applied),
    }
}
