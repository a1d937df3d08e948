//! Commands over an application's own connection.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ::redis::aio::ConnectionLike;
use ::redis::{Cmd, RedisError, RedisResult, Script, Value, cmd};
use futures_util::FutureExt;
use nosql_model_core::request::StoreError;
use nosql_model_core::runtime::Transport;
use nosql_model_redis::{Command, Receipt, Redis, RedisCodec, Response};
use uuid::Uuid;

use crate::LiveError;
use crate::backoff::Backoff;
use crate::driver::send_each;

/// The commands that are sent before their responses are read.
const PIPELINE: usize = 256;
/// How long a command is tried. A cluster takes 15 seconds to notice that a primary has failed.
const PATIENCE: Duration = Duration::from_secs(30);
/// The codes of refusals that applied nothing, and that pass with a reshard, a restart or a failover.
const PASSING: [&str; 8] = ["MOVED", "ASK", "TRYAGAIN", "CLUSTERDOWN", "LOADING", "READONLY", "MASTERDOWN", "BUSY"];

/// Carries commands over your application's own async connection, whose timeouts apply: a `MultiplexedConnection`,
/// a `ConnectionManager` or a `ClusterConnection`. It has to read from primaries.
///
/// It loads the function library where a node lacks it, and uses scripts where a server has no functions. On a
/// cluster, whose client resends what gets no response, a guarded write or an increment leaves a small key for a
/// minute, by which it is applied once.
///
/// ```no_run
/// use nosql_model::runtime::{Client, Deployment};
/// use nosql_model_live::redis::RedisTransport;
///
/// # fn connect(connection: redis::aio::MultiplexedConnection) -> Result<(), Box<dyn std::error::Error>> {
/// let saved = std::fs::read_to_string("design/redis/deployment.json")?;
/// let shop = Client::<nosql_model::Redis, _>::new(Deployment::from_json(&saved)?, RedisTransport::new(connection));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct RedisTransport<C> {
    connection: C,
    uses_scripts: Arc<AtomicBool>,
}

impl<C: ConnectionLike + Clone + Send + Sync> RedisTransport<C> {
    /// A transport to the server that has the layout's data.
    pub fn new(connection: C) -> Self {
        Self { connection, uses_scripts: Arc::default() }
    }

    /// One by one, since a cluster takes no pipeline across slots. The connection pipelines them itself.
    pub(super) async fn send_all(&self, commands: Vec<Command>) -> Result<Vec<Response>, LiveError> {
        send_each(commands, PIPELINE, |command| async move { self.send_one(&command).await }).await
    }

    pub(super) async fn entries(&self, codec: &RedisCodec) -> Result<Vec<String>, LiveError> {
        let foreign = || LiveError::Engine(format!("`{}` is no ledger", codec.ledger_key()));
        RedisCodec::entries(self.send_one(&codec.read_ledger()).await?).ok_or_else(foreign)
    }

    /// Loads a library for clients that don't do so themselves, unless the server has no functions.
    pub(super) async fn offer(&self, load: &Command) -> Result<(), LiveError> {
        match self.query(native(&load.words)).await {
            Err(error) if !is_unavailable(&error) => Err(failure(error)),
            _ => Ok(()),
        }
    }

    pub(super) async fn send_one(&self, command: &Command) -> Result<Response, LiveError> {
        let receipt =
            command.needs_receipt().then(|| Receipt { token: Uuid::new_v4().as_u128(), lifetime: 2 * PATIENCE });
        let mut other_form = receipt.and_then(|receipt| command.with_receipt(receipt));
        let (repeats, mut is_full, mut backoff) =
            (command.is_idempotent() || receipt.is_some(), false, Backoff::new(PATIENCE));
        let sending = async {
            loop {
                let error = match self.call(other_form.as_ref().unwrap_or(command)).await {
                    Ok(value) => return response(value),
                    Err(error) => error,
                };
                if error.code() == Some("OOM")
                    && !is_full
                    && let Some(freeing) = command.when_full(receipt)
                {
                    (other_form, is_full) = (Some(freeing), true);
                    continue;
                }
                let is_unsent =
                    error.is_connection_refusal() || error.code().is_some_and(|code| PASSING.contains(&code));
                let is_in_doubt = !is_unsent
                    && (error.is_io_error() || error.is_connection_dropped() || error.is_unrecoverable_error());
                if is_in_doubt && !repeats {
                    return Err(failure(error).of_unknown_outcome());
                }
                if !((is_unsent || is_in_doubt) && backoff.pause().await) {
                    return Err(failure(error));
                }
            }
        };
        // Giving up also ends the connection's own retries, which must not outlast the receipt.
        let late = || LiveError::Unreachable(format!("no response in {PATIENCE:?}; the write may have been applied"));
        match receipt {
            Some(_) => tokio::time::timeout(PATIENCE, sending).await.map_err(|_| late())?,
            None => sending.await,
        }
    }

    /// Sends a command in the form that the server can run. Each refusal on the way has applied nothing.
    async fn call(&self, command: &Command) -> RedisResult<Value> {
        if !command.calls_a_function() {
            return self.query(native(&command.words)).await;
        }
        if !self.uses_scripts.load(Ordering::Relaxed) {
            let mut outcome = self.query(native(&command.words)).await;
            if outcome.as_ref().is_err_and(is_missing)
                && let Some(load) = command.library_load()
            {
                outcome = match self.query(native(&load.words)).await {
                    Ok(_) => self.query(native(&command.words)).await,
                    Err(error) if is_unavailable(&error) => Err(error),
                    // A full server loads no library, and a cluster may lack a node.
                    Err(_) => outcome,
                };
            }
            match outcome {
                Err(error) if is_unavailable(&error) => self.uses_scripts.store(true, Ordering::Relaxed),
                Err(error) if is_missing(&error) => {}
                outcome => return outcome,
            }
        }
        let (script, rest) = (command.script().unwrap_or_default(), &command.words[2..]);
        let evaluate = |verb, first: &str| cmd(verb).arg(first).arg(rest).clone();
        match self.query(evaluate("EVALSHA", Script::new(&script).get_hash())).await {
            Err(error) if error.code() == Some("NOSCRIPT") => self.query(evaluate("EVAL", &script)).await,
            outcome => outcome,
        }
    }

    async fn query(&self, command: Cmd) -> RedisResult<Value> {
        command.query_async(&mut self.connection.clone()).await
    }
}

// The futures are boxed, or an application's own would nest too deeply to compile.
impl<C: ConnectionLike + Clone + Send + Sync> Transport for RedisTransport<C> {
    type Backend = Redis;

    async fn wait(&self, pause: std::time::Duration) {
        tokio::time::sleep(pause).await;
    }

    async fn send(&self, commands: Vec<Command>) -> Result<Vec<Response>, StoreError> {
        Ok(self.send_all(commands).boxed().await?)
    }

    async fn ledger(&self, codec: &RedisCodec) -> Result<Vec<String>, StoreError> {
        Ok(self.entries(codec).boxed().await?)
    }
}

fn is_missing(error: &RedisError) -> bool {
    error.detail().is_some_and(|detail| detail.starts_with("Function not found"))
}

/// Whether the server lacks the commands for functions, or keeps them from this user.
pub(super) fn is_unavailable(error: &RedisError) -> bool {
    let detail = error.detail().unwrap_or_default().to_lowercase();
    let is_refused =
        error.code() == Some("NOPERM") || detail.starts_with("unknown ") || detail.contains("not supported");
    is_refused && (detail.contains("fcall") || detail.contains("'function"))
}

pub(super) fn native(words: &[Vec<u8>]) -> Cmd {
    let mut command = Cmd::new();
    command.arg(words);
    command
}

fn response(value: Value) -> Result<Response, LiveError> {
    Ok(match value {
        Value::Nil => Response::Nil,
        Value::Int(number) => Response::Int(number),
        Value::Okay => Response::Bytes(b"OK".to_vec()),
        Value::SimpleString(text) => Response::Bytes(text.into_bytes()),
        Value::BulkString(bytes) => Response::Bytes(bytes),
        Value::Array(items) => Response::Array(items.into_iter().map(response).collect::<Result<_, _>>()?),
        other => return Err(LiveError::Engine(format!("unexpected response {other:?}"))),
    })
}

pub(super) fn failure(error: RedisError) -> LiveError {
    if error.is_timeout() {
        LiveError::Unreachable(format!("no response in time ({error})"))
    } else if error.is_io_error() {
        LiveError::Unreachable(error.to_string())
    } else {
        LiveError::Engine(error.to_string())
    }
}
