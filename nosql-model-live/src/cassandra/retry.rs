//! Which failures are waited out, and how a process keeps from contending with itself.

use std::hash::{DefaultHasher, Hash, Hasher};

use scylla::errors::{DbError, ExecutionError, RequestAttemptError};
use tokio::sync::{Mutex, MutexGuard};

/// Lightweight transactions on one partition knock each other out until they time out, so a process makes them in turn.
static TURNS: [Mutex<()>; 1024] = [const { Mutex::const_new(()) }; 1024];

pub(super) async fn turn(partition: impl Hash) -> MutexGuard<'static, ()> {
    let mut hasher = DefaultHasher::new();
    partition.hash(&mut hasher);
    TURNS[hasher.finish() as usize % TURNS.len()].lock().await
}

/// What a failure says of its statement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Failure {
    /// It was not run, and may be next time.
    Unsent,
    /// It may have been applied.
    InDoubt,
    /// Sending it again would not help.
    Lasting,
}

impl Failure {
    pub(super) fn of(error: &ExecutionError) -> Self {
        match (error, refusal(error)) {
            // The crate prepares a statement anew each time, and a server whose cache is full may drop it again.
            (_, Some(DbError::Unprepared { .. } | DbError::IsBootstrapping)) => Self::Unsent,
            (ExecutionError::ConnectionPoolError(_) | ExecutionError::EmptyPlan, _) => Self::Unsent,
            (_, Some(DbError::WriteTimeout { .. } | DbError::ReadTimeout { .. } | DbError::Overloaded)) => {
                Self::InDoubt
            }
            // A lightweight transaction can meet this after its proposal was accepted.
            (_, Some(DbError::Unavailable { .. })) => Self::InDoubt,
            (ExecutionError::LastAttemptError(RequestAttemptError::BrokenConnectionError(_)), _) => Self::InDoubt,
            _ => Self::Lasting,
        }
    }
}

/// How the server refused a statement, if it did.
pub(super) fn refusal(error: &ExecutionError) -> Option<&DbError> {
    match error {
        ExecutionError::LastAttemptError(RequestAttemptError::DbError(refusal, _)) => Some(refusal),
        _ => None,
    }
}
