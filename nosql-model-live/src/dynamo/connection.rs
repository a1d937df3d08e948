//! Clients for one sandbox, and what all calls share: errors, and waiting out a refusal.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use aws_sdk_dynamodb::config::retry::RetryConfig;
use aws_sdk_dynamodb::config::timeout::TimeoutConfig;
use aws_sdk_dynamodb::config::{BehaviorVersion, Credentials, Region};
use aws_sdk_dynamodb::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_dynamodb::types::ConsumedCapacity;
use url::{Host, Url};

use crate::{LiveError, Sandbox, Units};

/// The codes of refusals that applied nothing, and that pass with time.
const PASSING: [&str; 5] = [
    "ProvisionedThroughputExceededException",
    "ThrottlingException",
    "RequestLimitExceeded",
    "LimitExceededException",
    "TransactionConflictException",
];
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Connection {
    pub(super) client: aws_sdk_dynamodb::Client,
    /// The same without the SDK's retries, which would also resend a write whose outcome is unknown.
    pub(super) writer: aws_sdk_dynamodb::Client,
    pub(super) sandbox: String,
    pub(super) timeout: Duration,
    billed: Mutex<Units>,
}

impl Connection {
    pub(super) fn over(client: aws_sdk_dynamodb::Client, sandbox: String, timeout: Duration) -> Self {
        let once = client.config().to_builder().retry_config(RetryConfig::disabled()).build();
        Self { client, writer: aws_sdk_dynamodb::Client::from_conf(once), sandbox, timeout, billed: Mutex::default() }
    }

    /// Also gives a client of the streams, and whether the server is on loopback.
    pub(super) fn open(sandbox: &Sandbox) -> Result<(Self, aws_sdk_dynamodbstreams::Client, bool), LiveError> {
        let url = endpoint(&sandbox.url)?;
        let is_loopback = is_loopback(&url);
        let (credentials, region) = identity(is_loopback, |name| std::env::var(name).ok())?;
        let http = aws_smithy_http_client::Builder::new().build_http();
        macro_rules! client {
            ($sdk:ident) => {
                $sdk::Client::from_conf(
                    $sdk::Config::builder()
                        .behavior_version(BehaviorVersion::latest())
                        .endpoint_url(url.as_str().trim_end_matches('/'))
                        .region(region.clone())
                        .credentials_provider(credentials.clone())
                        .http_client(http.clone())
                        .retry_config(RetryConfig::disabled())
                        .timeout_config(TimeoutConfig::builder().operation_timeout(sandbox.timeout).build())
                        .build(),
                )
            };
        }
        let connection = Self::over(client!(aws_sdk_dynamodb), sandbox.name.clone(), sandbox.timeout);
        Ok((connection, client!(aws_sdk_dynamodbstreams), is_loopback))
    }

    /// What the responses have reported as consumed.
    pub(super) fn billed(&self) -> MutexGuard<'_, Units> {
        self.billed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A table's name on the server. No sandbox's name has a dot, so none takes in another's tables.
    pub(super) fn table(&self, name: &str) -> String {
        if self.sandbox.is_empty() { name.to_owned() } else { format!("{}.{name}", self.sandbox) }
    }

    pub(super) fn bill_reads(&self, units: f64) {
        self.billed().read += units;
    }

    pub(super) fn bill_writes<'c>(&self, consumed: impl IntoIterator<Item = &'c ConsumedCapacity>) {
        let units: f64 = consumed.into_iter().filter_map(|consumed| consumed.capacity_units).sum();
        self.billed().write += units;
    }

    pub(super) fn backoff(&self) -> Backoff {
        Backoff { start: Instant::now(), timeout: self.timeout, pause: FIRST_PAUSE }
    }

    /// Sends a call again while it is throttled, until the timeout.
    pub(super) async fn patiently<T, E, R, F>(&self, mut call: impl FnMut() -> F) -> Result<T, SdkError<E, R>>
    where
        E: ProvideErrorMetadata,
        F: Future<Output = Result<T, SdkError<E, R>>>,
    {
        let mut backoff = self.backoff();
        loop {
            match call().await {
                Err(error) if error.code().is_some_and(|code| PASSING.contains(&code)) && backoff.pause().await => {}
                outcome => return outcome,
            }
        }
    }
}

/// Ever longer pauses, within the sandbox's timeout.
pub(super) struct Backoff {
    start: Instant,
    timeout: Duration,
    pause: Duration,
}

impl Backoff {
    /// Pauses, unless the time is up.
    pub(super) async fn pause(&mut self) -> bool {
        let has_time = self.start.elapsed() < self.timeout;
        if has_time {
            tokio::time::sleep(self.pause).await;
            self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        }
        has_time
    }

    /// Pauses, or fails with what has not happened in time.
    pub(super) async fn wait_for(&mut self, what: &str) -> Result<(), LiveError> {
        let late = format!("waited {:?} for {what}", self.timeout);
        if self.pause().await { Ok(()) } else { Err(LiveError::Engine(late)) }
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

fn endpoint(text: &str) -> Result<Url, LiveError> {
    let url = Url::parse(text).map_err(|error| LiveError::Url(error.to_string()))?;
    let problem = match url.scheme() {
        "http" if url.username().is_empty() && url.password().is_none() => return Ok(url),
        "http" => "a DynamoDB endpoint takes no user or password",
        "https" => "this driver has no TLS, so its endpoint begins with http://",
        _ => "a DynamoDB endpoint begins with http://",
    };
    Err(LiveError::Url(problem.to_owned()))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        Some(Host::Domain(name)) => name.trim_end_matches('.') == "localhost",
        None => false,
    }
}

fn identity(is_loopback: bool, variable: impl Fn(&str) -> Option<String>) -> Result<(Credentials, Region), LiveError> {
    if is_loopback {
        return Ok((Credentials::new("dummy", "dummy", None, None, "loopback"), Region::new("us-east-1")));
    }
    let missing = |name: &str| LiveError::Url(format!("a server that is not on loopback needs {name}"));
    let required = |name: &str| variable(name).ok_or_else(|| missing(name));
    let (id, secret) = (required("AWS_ACCESS_KEY_ID")?, required("AWS_SECRET_ACCESS_KEY")?);
    let region =
        variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION")).ok_or_else(|| missing("AWS_REGION"))?;
    Ok((Credentials::new(id, secret, variable("AWS_SESSION_TOKEN"), None, "environment"), Region::new(region)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_counts_as_loopback() {
        let check = |url| is_loopback(&endpoint(url).unwrap());
        assert!(["http://127.0.0.1:8000", "http://LOCALHOST", "http://[::1]:1/"].into_iter().all(check));
        assert!(!["http://localhost.example", "http://127.0.0.1.example"].into_iter().any(check));
    }

    #[test]
    fn a_refused_url_is_not_repeated() {
        for url in ["http://ann:hunter2@127.0.0.1", "https://ann:hunter2@127.0.0.1", "hunter2"] {
            assert!(!endpoint(url).unwrap_err().to_string().contains("hunter2"));
        }
    }

    #[test]
    fn loopback_never_gets_the_environments_credentials() {
        let set = |name: &str| Some(name.to_lowercase());
        assert_eq!(identity(true, set).unwrap().0.access_key_id(), "dummy");
        assert_eq!(identity(false, set).unwrap().0.access_key_id(), "aws_access_key_id");
        assert!(identity(false, |_| None).unwrap_err().to_string().contains("AWS_ACCESS_KEY_ID"));
    }
}
