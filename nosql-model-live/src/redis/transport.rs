//! Commands over an application's own connection.

use ::redis::aio::ConnectionLike;
use nosql_model_core::request::StoreError;
use nosql_model_core::runtime::Transport;
use nosql_model_redis::{Command, Redis, Response};

use super::link::{PIPELINE, failure, native, response};
use crate::driver::send_each;

/// Carries commands over your application's own async connection, whose timeouts apply: a `MultiplexedConnection`,
/// a `ConnectionManager` or a `ClusterConnection`. It has to read from primaries.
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
pub struct RedisTransport<C>(C);

impl<C: ConnectionLike + Clone + Send + Sync> RedisTransport<C> {
    /// A transport to a server that has run the layout's `schema.redis`.
    pub fn new(connection: C) -> Self {
        Self(connection)
    }
}

impl<C: ConnectionLike + Clone + Send + Sync> Transport for RedisTransport<C> {
    type Backend = Redis;

    async fn send(&self, commands: Vec<Command>) -> Result<Vec<Response>, StoreError> {
        // One by one, since a cluster takes no pipeline across slots. The connection pipelines them itself.
        let send = |command: Command| async move {
            response(native(&command.words).query_async(&mut self.0.clone()).await.map_err(failure)?)
        };
        Ok(send_each(commands, PIPELINE, send).await?)
    }
}
