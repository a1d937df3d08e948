//! A client of one prefix's tables, and what all calls share: errors, and waiting out those that pass.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use aws_sdk_dynamodb::config::http::HttpResponse;
use aws_sdk_dynamodb::config::retry::RetryConfig;
use aws_sdk_dynamodb::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_dynamodb::types::ConsumedCapacity;

use crate::backoff::Backoff;
use crate::{LiveError, Units};

/// The codes of refusals that applied nothing, and that pass with time.
const PASSING: [&str; 6] = [
    "ProvisionedThroughputExceededException",
    "ThrottlingException",
    "RequestLimitExceeded",
    "LimitExceededException",
    "TransactionConflictException",
    "TransactionInProgressException",
];

pub(super) struct Connection {
    /// Without the SDK's retries, which would also resend a write whose outcome is unknown.
    pub(super) client: aws_sdk_dynamodb::Client,
    /// What goes before each table's name.
    pub(super) prefix: String,
    pub(super) timeout: Duration,
    pub(super) exactly_once: bool,
    billed: Mutex<Units>,
}

impl Connection {
    pub(super) fn over(client: &aws_sdk_dynamodb::Client, timeout: Duration) -> Self {
        let once = client.config().to_builder().retry_config(RetryConfig::disabled()).build();
        let client = aws_sdk_dynamodb::Client::from_conf(once);
        Self { client, prefix: String::new(), timeout, exactly_once: false, billed: Mutex::default() }
    }

    /// What the responses have reported as consumed.
    pub(super) fn billed(&self) -> MutexGuard<'_, Units> {
        self.billed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A table's name on the server.
    pub(super) fn table(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    pub(super) fn bill_reads(&self, units: f64) {
        self.billed().read += units;
    }

    pub(super) fn bill_writes<'c>(&self, consumed: impl IntoIterator<Item = &'c ConsumedCapacity>) {
        let units: f64 = consumed.into_iter().filter_map(|consumed| consumed.capacity_units).sum();
        self.billed().write += units;
    }

    pub(super) fn backoff(&self) -> Backoff {
        Backoff::new(self.timeout)
    }

    /// Pauses, or fails with what has not happened in time.
    pub(super) async fn wait_for(&self, backoff: &mut Backoff, what: &str) -> Result<(), LiveError> {
        let late = || LiveError::Engine(format!("waited {:?} for {what}", self.timeout));
        backoff.pause().await.then_some(()).ok_or_else(late)
    }

    /// Sends a call that can be made twice, until it gets an answer or the time is up.
    pub(super) async fn patiently<T, E: ProvideErrorMetadata, F>(
        &self,
        call: impl FnMut() -> F,
    ) -> Result<T, SdkError<E>>
    where
        F: Future<Output = Result<T, SdkError<E>>>,
    {
        self.backoff().retry(call, |error| is_throttled(error) || is_in_doubt(error)).await
    }
}

pub(super) fn is_throttled<E: ProvideErrorMetadata>(error: &SdkError<E>) -> bool {
    error.code().is_some_and(|code| PASSING.contains(&code))
}

/// Whether the call may have been applied all the same: after a 500, a timeout or a lost connection.
pub(super) fn is_in_doubt<E>(error: &SdkError<E, HttpResponse>) -> bool {
    match error {
        SdkError::ServiceError(refusal) => refusal.raw().status().is_server_error(),
        SdkError::DispatchFailure(failure) => !failure.is_user(),
        other => matches!(other, SdkError::TimeoutError(_) | SdkError::ResponseError(_)),
    }
}

pub(super) fn failure<E, R>(error: SdkError<E, R>) -> LiveError
where
    E: ProvideErrorMetadata + std::error::Error + 'static,
    R: std::fmt::Debug,
{
    if let Some(code) = error.code() {
        return LiveError::Engine(format!("{code}: {}", error.message().unwrap_or_default()));
    }
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    let causes = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
    match error {
        SdkError::TimeoutError(_) | SdkError::DispatchFailure(_) => LiveError::Unreachable(causes),
        _ => LiveError::Engine(causes),
    }
}
