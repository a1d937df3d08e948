//! Sending one command.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use nosql_model_cassandra::{Command, ConsistencyLevel, CqlValue, Response, Statement};
use scylla::client::caching_session::{CachingSession, CachingSessionBuilder};
use scylla::client::session::Session;
use scylla::errors::{DbError, ExecutionError, PrepareError, RequestAttemptError};
use scylla::policies::load_balancing::LoadBalancingPolicy;
use scylla::response::PagingState;
use scylla::response::query_result::QueryResult;
use scylla::statement::batch::{Batch, BatchType};
use scylla::statement::prepared::PreparedStatement;
use scylla::statement::{Consistency, SerialConsistency};
use scylla::value::Row;

use super::retry::{Failure, turn};
use super::session::FirstReplica;
use super::values::{self, Bound};
use crate::LiveError;
use crate::backoff::Backoff;
use crate::driver::send_each;

/// The most commands in flight.
const CONCURRENCY: usize = 32;
const CACHED_STATEMENTS: usize = 4096;

pub(super) struct Connection {
    session: CachingSession,
    /// For writes and strong reads.
    routing: Arc<dyn LoadBalancingPolicy>,
    /// How long a failure is waited out.
    patience: Duration,
}

fn failed(error: impl std::fmt::Display) -> LiveError {
    LiveError::Engine(error.to_string())
}

/// `cql` has markers in place of its values, so the message holds no data.
pub(super) fn execution_failed(cql: &str, error: &ExecutionError) -> LiveError {
    match error {
        ExecutionError::RequestTimeout(_) | ExecutionError::ConnectionPoolError(_) | ExecutionError::EmptyPlan => {
            LiveError::Unreachable(error.to_string())
        }
        _ => failed(format!("{error}, in: {cql}")),
    }
}

impl Connection {
    pub(super) fn over(session: Arc<Session>, patience: Duration) -> Self {
        let own = session.get_default_execution_profile_handle().to_profile().get_load_balancing_policy().clone();
        let session = CachingSessionBuilder::new_shared(session).max_capacity(CACHED_STATEMENTS).build();
        Self { session, routing: Arc::new(FirstReplica(own)), patience }
    }

    pub(super) fn session(&self) -> &Session {
        self.session.get_session()
    }

    /// Sends until the statement is known to have run. `repeats` says whether one that may have run can be sent again.
    /// Also says whether it was.
    async fn patiently<T, F>(&self, repeats: bool, send: impl FnMut() -> F) -> Result<(T, bool), ExecutionError>
    where
        F: Future<Output = Result<T, ExecutionError>>,
    {
        let mut was_in_doubt = false;
        let passes = |error: &ExecutionError| {
            let failure = Failure::of(error);
            was_in_doubt |= failure == Failure::InDoubt;
            failure == Failure::Unsent || (failure == Failure::InDoubt && repeats)
        };
        let result = Backoff::new(self.patience).retry(send, passes).await?;
        Ok((result, was_in_doubt))
    }

    /// Runs a statement that has no markers and a short result, and can be run twice.
    pub(super) async fn run(
        &self,
        statement: impl Into<scylla::statement::Statement>,
    ) -> Result<QueryResult, ExecutionError> {
        let statement = statement.into();
        Ok(self.patiently(true, || self.session().query_unpaged(statement.clone(), ())).await?.0)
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

    /// The rows of [`Connection::run`].
    pub(super) async fn query(&self, cql: &str) -> Result<Response, LiveError> {
        response(self.run(cql).await.map_err(|error| execution_failed(cql, &error))?)
    }

    /// The rows that a system table has for a keyspace.
    pub(super) async fn count(&self, table: &str, keyspace: &str, condition: &str) -> Result<usize, LiveError> {
        let keyspace = CqlValue::Text(keyspace.to_owned());
        let select = format!("SELECT keyspace_name FROM {table} WHERE keyspace_name = {keyspace}{condition}");
        Ok(self.query(&select).await?.rows.len())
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
        let sent = self.patiently(true, || self.session().execute_unpaged(&prepared, &values)).await;
        sent.map(drop).map_err(|error| execution_failed(prepared.get_statement(), &error))
    }

    async fn prepare(&self, statement: &Statement) -> Result<(PreparedStatement, Vec<Bound>), LiveError> {
        let (cql, values) = statement.prepared();
        let text = cql.as_str().into();
        let is_cut_off = |error: &PrepareError| {
            matches!(
                error,
                PrepareError::ConnectionPoolError(_)
                    | PrepareError::AllAttemptsFailed { first_attempt: RequestAttemptError::BrokenConnectionError(_) }
            )
        };
        let prepared =
            Backoff::new(self.patience).retry(|| self.session.add_prepared_statement(&text), is_cut_off).await;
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
        if command.consistency() != ConsistencyLevel::LocalOne {
            prepared.set_load_balancing_policy(Some(self.routing.clone()));
        }
        let partition = (prepared.get_table_name(), prepared.compute_partition_key(&values).ok());
        let _turn = if command.is_conditional() { Some(turn(partition).await) } else { None };
        let (mut response, mut position) = (Response::default(), PagingState::start());
        loop {
            let send = || self.session().execute_single_page(&prepared, &values, position.clone());
            let page = self.patiently(command.is_idempotent() || command.is_conditional(), send).await;
            let ((result, paging), was_in_doubt) =
                page.map_err(|error| execution_failed(prepared.get_statement(), &error))?;
            append(&mut response, result)?;
            match paging.into_paging_control_flow() {
                ControlFlow::Continue(next) => position = next,
                ControlFlow::Break(()) if was_in_doubt => return Ok(command.after_timeout(response)),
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
        let page =
            self.patiently(true, || self.session().execute_single_page(&prepared, &values, position.clone())).await;
        let ((result, paging), _) = page.map_err(|error| execution_failed(prepared.get_statement(), &error))?;
        let next = paging.into_paging_control_flow().continue_value();
        Ok((response(result)?, next.and_then(|next| next.as_bytes_slice().map(|bytes| bytes.to_vec()))))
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
        batch.set_load_balancing_policy(Some(self.routing.clone()));
        let result = self.patiently(command.is_idempotent(), || self.session().batch(&batch, &values)).await;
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

pub(super) fn response(page: QueryResult) -> Result<Response, LiveError> {
    let mut response = Response::default();
    append(&mut response, page).map(|()| response)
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
