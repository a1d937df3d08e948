//! A database, and what all calls to it share: time limits, errors, and waiting out an election.

use std::time::Duration;

use mongodb::bson::{Document, doc};
use mongodb::error::{Error, ErrorKind};
use mongodb::options::{ClientOptions, ReadPreference, SelectionCriteria, Tls, TlsOptions};
use mongodb::{Client, Database};

use crate::backoff::Backoff;
use crate::tls::Endpoint;
use crate::{LiveError, Sandbox};

const LONGEST_CONNECT: Duration = Duration::from_secs(10);
/// Whatever the client prefers: a secondary may lack what a write has to read.
pub(super) const PRIMARY: SelectionCriteria = SelectionCriteria::ReadPreference(ReadPreference::Primary);
/// The codes that MongoDB's specification of retryable reads lists, and those of a cursor that an election killed.
const PASSING: [i32; 15] = [6, 7, 43, 89, 91, 134, 189, 237, 262, 9001, 10107, 11600, 11602, 13435, 13436];

#[derive(Clone, Debug)]
pub(super) struct Server {
    pub(super) database: Database,
    pub(super) timeout: Duration,
}

impl Server {
    pub(super) async fn open(sandbox: &Sandbox) -> Result<Self, LiveError> {
        let standalone = || LiveError::Engine("a standalone server has no transactions; use a replica set".into());
        let (server, has_transactions) = Self::reach(sandbox).await?;
        has_transactions.then_some(server).ok_or_else(standalone)
    }

    /// Also says whether it has transactions.
    pub(super) async fn reach(sandbox: &Sandbox) -> Result<(Self, bool), LiveError> {
        let endpoint = Endpoint::checking_names(&sandbox.url)?;
        let unusable = |error: Error| match *error.kind {
            ErrorKind::DnsResolve { message, .. } => LiveError::Unreachable(message),
            ErrorKind::InvalidTlsConfig { message, .. } => LiveError::Url(message),
            // The parser's own messages can quote the URL.
            _ => LiveError::Url("expected mongodb[+srv]://[USER:PASSWORD@]HOST[:PORT]/[?OPTIONS]".into()),
        };
        let mut options = ClientOptions::parse(&endpoint.url).await.map_err(unusable)?;
        options.tls = match (&endpoint.tls, options.tls) {
            (Some(tls), given) => {
                let mut own = if let Some(Tls::Enabled(own)) = given { own } else { TlsOptions::default() };
                own.ca_file_path.clone_from(&tls.ca);
                Some(Tls::Enabled(own))
            }
            // That scheme turns TLS on, so the URL has turned it off.
            (None, _) if endpoint.url.starts_with("mongodb+srv") => Some(Tls::Disabled),
            (None, given) => given,
        };
        options.server_selection_timeout = Some(sandbox.timeout.min(LONGEST_CONNECT));
        options.selection_criteria = Some(PRIMARY);
        options.retry_writes = Some(true);
        let database = Client::with_options(options).map_err(unusable)?.database(&sandbox.name);
        let server = Self { database, timeout: sandbox.timeout };
        let hello = server.timed(server.database.run_command(doc! { "hello": 1 })).await.map_err(|mut error| {
            *error.text() = endpoint.explain(error.text());
            error
        })?;
        Ok((server, hello.contains_key("setName") || hello.get_str("msg").is_ok_and(|kind| kind == "isdbgrid")))
    }

    pub(super) async fn timed<T>(&self, work: impl IntoFuture<Output = Result<T, Error>>) -> Result<T, LiveError> {
        let late = |_| LiveError::Unreachable(format!("no response in {:?}", self.timeout));
        tokio::time::timeout(self.timeout, work).await.map_err(late)?.map_err(failure)
    }

    /// Does again, after an election or a lost connection, what can be done twice. The driver does that for no
    /// generic command, nor for a cursor's later batches.
    pub(super) async fn patiently<T, F: IntoFuture<Output = Result<T, Error>>>(
        &self,
        work: impl Fn() -> F,
    ) -> Result<T, Error> {
        let passes = |error: &Error| is_unreachable(error) || code(error).is_some_and(|code| PASSING.contains(&code));
        Backoff::new(self.timeout).retry(|| work().into_future(), passes).await
    }

    /// Runs a command that can be run twice.
    pub(super) async fn run(&self, command: Document) -> Result<Document, LiveError> {
        self.timed(self.patiently(|| self.database.run_command(command.clone()).selection_criteria(PRIMARY))).await
    }

    /// All that a `find` or `aggregate` gives. The time limit is on each batch.
    pub(super) async fn query(&self, command: Document) -> Result<Vec<Document>, LiveError> {
        let late = |_| Error::from(std::io::Error::from(std::io::ErrorKind::TimedOut));
        let read = || async {
            let first = self.database.run_cursor_command(command.clone()).selection_criteria(PRIMARY);
            let (mut cursor, mut found) = (tokio::time::timeout(self.timeout, first).await.map_err(late)??, Vec::new());
            while tokio::time::timeout(self.timeout, cursor.advance()).await.map_err(late)?? {
                found.push(cursor.deserialize_current()?);
            }
            Ok(found)
        };
        self.patiently(read).await.map_err(failure)
    }

    pub(super) async fn collections(&self) -> Result<Vec<String>, LiveError> {
        self.timed(self.database.list_collection_names()).await
    }
}

/// The code with which the server refused a command.
pub(super) fn code(error: &Error) -> Option<i32> {
    if let ErrorKind::Command(cause) = &*error.kind { Some(cause.code) } else { None }
}

fn is_unreachable(error: &Error) -> bool {
    matches!(
        *error.kind,
        ErrorKind::ServerSelection { .. } | ErrorKind::Io(_) | ErrorKind::ConnectionPoolCleared { .. }
    )
}

pub(super) fn failure(error: Error) -> LiveError {
    (if is_unreachable(&error) { LiveError::Unreachable } else { LiveError::Engine })(error.kind.to_string())
}
