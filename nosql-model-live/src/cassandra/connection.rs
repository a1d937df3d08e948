//! A session, and the sending of one command.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use nosql_model_cassandra::{Command, ConsistencyLevel, Response, Statement};
use percent_encoding::percent_decode_str;
use scylla::client::caching_session::{CachingSession, CachingSessionBuilder};
use scylla::client::execution_profile::ExecutionProfile;
use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;
use scylla::errors::{DbError, ExecutionError, PrepareError, RequestAttemptError};
use scylla::policies::load_balancing::DefaultPolicy;
use scylla::response::PagingState;
use scylla::response::query_result::QueryResult;
use scylla::statement::batch::{Batch, BatchType};
use scylla::statement::prepared::PreparedStatement;
use scylla::statement::{Consistency, SerialConsistency};
use scylla::value::Row;
use url::Url;

use super::values::{self, Bound};
use crate::LiveError;
use crate::driver::send_each;

/// The most commands in flight.
const CONCURRENCY: usize = 32;
const DEFAULT_PORT: u16 = 9042;
const CACHED_STATEMENTS: usize = 4096;
/// A server whose statement cache is full can drop a statement again between preparing and running it.
const PREPARE_ATTEMPTS: usize = 10;
/// The runtime stands still between rounds, so a missed keep-alive says nothing about the server.
const KEEPALIVE_TIMEOUT: Duration = Duration::from_secs(86_400);

pub(super) struct Connection(CachingSession);

fn failed(error: impl std::fmt::Display) -> LiveError {
    LiveError::Engine(error.to_string())
}

/// `cql` has markers in place of its values, so the message holds no data.
fn execution_failed(cql: &str, error: &ExecutionError) -> LiveError {
    match error {
        ExecutionError::RequestTimeout(_) | ExecutionError::ConnectionPoolError(_) | ExecutionError::EmptyPlan => {
            LiveError::Unreachable(error.to_string())
        }
        _ => failed(format!("{error}, in: {cql}")),
    }
}

/// Sends again what the server didn't know, and so didn't run. The crate prepares it anew each time.
async fn until_prepared<T, F>(send: impl Fn() -> F) -> Result<T, ExecutionError>
where
    F: Future<Output = Result<T, ExecutionError>>,
{
    for _ in 1..PREPARE_ATTEMPTS {
        match send().await {
            Err(ExecutionError::LastAttemptError(RequestAttemptError::DbError(DbError::Unprepared { .. }, _))) => {}
            outcome => return outcome,
        }
    }
    send().await
}

/// A session builder for a URL. No error repeats the URL, which may hold a password.
fn builder(url: &str) -> Result<SessionBuilder, LiveError> {
    let form = || LiveError::Url("expected cassandra://[user:password@]host[:port]".to_owned());
    let url = Url::parse(url).map_err(|_| form())?;
    let is_bare = matches!(url.path(), "" | "/") && url.query().is_none() && url.fragment().is_none();
    let host = url.host_str().filter(|_| url.scheme() == "cassandra" && is_bare).ok_or_else(form)?;
    let builder = SessionBuilder::new().known_node(format!("{host}:{}", url.port().unwrap_or(DEFAULT_PORT)));
    let decoded = |text| percent_decode_str(text).decode_utf8().map_err(|_| form());
    Ok(match url.username() {
        "" => builder,
        user => builder.user(decoded(user)?, decoded(url.password().unwrap_or_default())?),
    })
}

impl Connection {
    pub(super) async fn open(url: &str, timeout: Duration) -> Result<Self, LiveError> {
        // The server stamps each write, and only one coordinator's stamps are sure to rise. So a partition's
        // commands go to the same replica.
        let routing = DefaultPolicy::builder().enable_shuffling_replicas(false).build();
        let profile = ExecutionProfile::builder().request_timeout(Some(timeout)).load_balancing_policy(routing);
        let builder = builder(url)?
            .default_execution_profile_handle(profile.build().into_handle())
            .connection_timeout(timeout)
            .schema_agreement_timeout(timeout)
            .keepalive_timeout(KEEPALIVE_TIMEOUT)
            .fetch_schema_metadata(false);
        let session = tokio::time::timeout(timeout, builder.build()).await;
        let session = session.map_err(|_| LiveError::Unreachable(format!("no answer in {timeout:?}")))?;
        let session = session.map_err(|error| LiveError::Unreachable(error.to_string()))?;
        Ok(Self::over(Arc::new(session)))
    }

    pub(super) fn over(session: Arc<Session>) -> Self {
        Self(CachingSessionBuilder::new_shared(session).max_capacity(CACHED_STATEMENTS).build())
    }

    fn session(&self) -> &Session {
        self.0.get_session()
    }

    /// The nodes of the smallest data centre.
    pub(super) fn nodes(&self) -> u32 {
        let mut counts = BTreeMap::new();
        for node in self.session().get_cluster_state().get_nodes_info() {
            *counts.entry(node.datacenter.clone()).or_insert(0) += 1;
        }
        counts.into_values().min().unwrap_or(1)
    }

    pub(super) async fn use_keyspace(&self, keyspace: &str) -> Result<(), LiveError> {
        self.session().use_keyspace(keyspace, true).await.map_err(failed)
    }

    /// Runs a statement that has no markers and a short result.
    pub(super) async fn query(&self, cql: &str) -> Result<Response, LiveError> {
        let result = self.session().query_unpaged(cql, ()).await.map_err(|error| execution_failed(cql, &error))?;
        let mut response = Response::default();
        append(&mut response, result)?;
        Ok(response)
    }

    /// Runs a `CREATE`, and says whether its name was free.
    pub(super) async fn create_new(&self, cql: &str) -> Result<bool, LiveError> {
        match self.session().query_unpaged(cql, ()).await {
            Ok(_) => Ok(true),
            Err(ExecutionError::LastAttemptError(RequestAttemptError::DbError(DbError::AlreadyExists { .. }, _))) => {
                Ok(false)
            }
            Err(error) => Err(execution_failed(cql, &error)),
        }
    }

    /// How the server would do more for a select than read one partition.
    pub(super) async fn departure(&self, cql: &str, may_scatter: bool) -> Result<Option<String>, LiveError> {
        match self.session().prepare(cql).await {
            Ok(prepared) if may_scatter || prepared.is_token_aware() => Ok(None),
            Ok(_) => Ok(Some(format!("it asks every node: {cql}"))),
            Err(PrepareError::AllAttemptsFailed {
                first_attempt: RequestAttemptError::DbError(DbError::Invalid, why),
            }) => Ok(Some(format!("it is refused ({why}): {cql}"))),
            Err(error) => Err(failed(error)),
        }
    }

    pub(super) async fn send_all(&self, commands: Vec<Command>) -> Result<Vec<Response>, LiveError> {
        send_each(commands, CONCURRENCY, |command| async move { self.send(&command).await }).await
    }

    /// The response to a command, or to its last follow-up.
    pub(super) async fn send(&self, command: &Command) -> Result<Response, LiveError> {
        let mut follow_up = None;
        loop {
            let command = follow_up.as_ref().unwrap_or(command);
            let response = match command.statements() {
                [statement] => self.execute(command, statement).await?,
                _ => self.batch(command).await?,
            };
            match command.follow_up(&response) {
                Some(next) => follow_up = Some(next),
                None => return Ok(response),
            }
        }
    }

    /// Sends a lone write as if it had been made `age` ago.
    pub(super) async fn send_backdated(&self, statement: &Statement, age: Duration) -> Result<(), LiveError> {
        let (mut prepared, values) = self.prepare(statement).await?;
        let then = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(age);
        prepared.set_timestamp(Some(then.as_micros() as i64));
        let sent = until_prepared(|| self.session().execute_unpaged(&prepared, &values)).await;
        sent.map(drop).map_err(|error| execution_failed(prepared.get_statement(), &error))
    }

    async fn prepare(&self, statement: &Statement) -> Result<(PreparedStatement, Vec<Bound>), LiveError> {
        let (cql, values) = statement.prepared();
        let prepared = self.0.add_prepared_statement(&cql.as_str().into()).await;
        let prepared = prepared.map_err(|error| failed(format!("{error}, in: {cql}")))?;
        let markers = prepared.get_variable_col_specs();
        let values = values.into_iter().zip(markers.iter()).map(|(value, marker)| {
            values::bind(value, marker.typ())
                .ok_or_else(|| failed(format!("`{}` has another type, in: {cql}", marker.name())))
        });
        let values = values.collect::<Result<_, _>>()?;
        Ok((prepared, values))
    }

    async fn execute(&self, command: &Command, statement: &Statement) -> Result<Response, LiveError> {
        let (mut prepared, values) = self.prepare(statement).await?;
        prepared.set_consistency(consistency(command));
        prepared.set_serial_consistency(Some(SerialConsistency::LocalSerial));
        prepared.set_is_idempotent(command.is_idempotent());
        let (mut response, mut position) = (Response::default(), PagingState::start());
        loop {
            let page =
                until_prepared(|| self.session().execute_single_page(&prepared, &values, position.clone())).await;
            let (result, paging) = page.map_err(|error| execution_failed(prepared.get_statement(), &error))?;
            append(&mut response, result)?;
            match paging.into_paging_control_flow() {
                ControlFlow::Continue(next) => position = next,
                ControlFlow::Break(()) => return Ok(response),
            }
        }
    }

    /// One page of a select, and the paging state of the next.
    #[cfg(feature = "data")]
    pub(super) async fn page(
        &self,
        command: &Command,
        state: Option<Vec<u8>>,
    ) -> Result<(Response, Option<Vec<u8>>), LiveError> {
        const PAGE_ROWS: i32 = 1000;
        let statement = command.statements().first().ok_or_else(|| failed("a command has no statement"))?;
        let (mut prepared, values) = self.prepare(statement).await?;
        prepared.set_consistency(consistency(command));
        prepared.set_is_idempotent(true);
        prepared.set_page_size(PAGE_ROWS);
        let position = state.map_or_else(PagingState::start, PagingState::new_from_raw_bytes);
        let page = until_prepared(|| self.session().execute_single_page(&prepared, &values, position.clone())).await;
        let (result, paging) = page.map_err(|error| execution_failed(prepared.get_statement(), &error))?;
        let mut response = Response::default();
        append(&mut response, result)?;
        let next = paging.into_paging_control_flow().continue_value();
        Ok((response, next.and_then(|next| next.as_bytes_slice().map(|bytes| bytes.to_vec()))))
    }

    async fn batch(&self, command: &Command) -> Result<Response, LiveError> {
        let (mut batch, mut values) = (Batch::new(BatchType::Logged), Vec::new());
        for statement in command.statements() {
            let (prepared, bound) = self.prepare(statement).await?;
            batch.append_statement(prepared);
            values.push(bound);
        }
        batch.set_consistency(consistency(command));
        batch.set_is_idempotent(command.is_idempotent());
        let result = until_prepared(|| self.session().batch(&batch, &values)).await;
        result.map_err(|error| execution_failed(&format!("a batch of {} statements", values.len()), &error))?;
        Ok(Response::default())
    }
}

fn consistency(command: &Command) -> Consistency {
    match command.consistency() {
        ConsistencyLevel::LocalOne => Consistency::LocalOne,
        _ => Consistency::LocalQuorum,
    }
}

/// Adds a page's rows, if the statement is one that has any.
fn append(response: &mut Response, page: QueryResult) -> Result<(), LiveError> {
    if !page.is_rows() {
        return Ok(());
    }
    let page = page.into_rows_result().map_err(failed)?;
    response.columns = page.column_specs().iter().map(|column| column.name().to_owned()).collect();
    for row in page.rows::<Row>().map_err(failed)? {
        let cells = row.map_err(failed)?.columns.into_iter().zip(&response.columns).map(|(cell, name)| {
            values::read(cell).ok_or_else(|| failed(format!("`{name}` holds a value that no layout stores")))
        });
        response.rows.push(cells.collect::<Result<_, _>>()?);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        for url in [
            "redis://me:secret@localhost",
            "cassandra://me:secret@localhost:x",
            "cassandra://me:secret@localhost/ks",
            "",
        ] {
            let Err(error @ LiveError::Url(_)) = builder(url) else { panic!("{url} is accepted") };
            assert!(!error.to_string().contains("secret"));
        }
        assert!(builder("cassandra://me:s%40cret@[::1]:9043").is_ok());
    }
}
