//! The driver's own connections to one node or to a cluster.

use std::collections::BTreeSet;
use std::time::Duration;

use ::redis::aio::{ConnectionLike, ConnectionManager, ConnectionManagerConfig};
use ::redis::cluster::ClusterClient;
use ::redis::cluster_async::ClusterConnection;
use ::redis::{Client, Cmd, Connection, ConnectionAddr, ConnectionInfo, IntoConnectionInfo, Pipeline, ProtocolVersion};
use ::redis::{RedisFuture, RedisResult, TlsCertificates, Value, cmd};
use nosql_model_redis::Command;
use tokio::runtime::Runtime;

use super::RedisTransport;
use super::transport::failure;
use crate::driver::runtime;
use crate::tls::Endpoint;
use crate::{LiveError, Sandbox};

/// A connection that is made again when it is lost.
#[derive(Clone)]
pub(super) enum Lasting {
    Node(ConnectionManager),
    Cluster(ClusterConnection),
}

impl ConnectionLike for Lasting {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        self.inner().req_packed_command(command)
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        all: &'a Pipeline,
        skip: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        self.inner().req_packed_commands(all, skip, count)
    }

    fn get_db(&self) -> i64 {
        if let Self::Node(node) = self { node.get_db() } else { 0 }
    }
}

impl Lasting {
    fn inner(&mut self) -> &mut dyn ConnectionLike {
        match self {
            Self::Node(node) => node,
            Self::Cluster(cluster) => cluster,
        }
    }
}

pub(super) struct Link {
    // Declared before the runtime, so that it closes first.
    pub(super) transport: RedisTransport<Lasting>,
    pub(super) runtime: Runtime,
    connection: Lasting,
    /// The node that the URL names.
    client: Client,
    timeout: Duration,
}

impl Link {
    pub(super) fn open(sandbox: &Sandbox) -> Result<Self, LiveError> {
        let (endpoint, timeout) = (Endpoint::checking_names(&sandbox.url)?, sandbox.timeout);
        let url = match endpoint.url.strip_prefix("redis://").filter(|_| endpoint.tls.is_some()) {
            Some(rest) => format!("rediss://{rest}"),
            None => endpoint.url.clone(),
        };
        // The parser's own message may quote the URL, and so a password.
        let form = |_| LiveError::Url("expected redis[s]://[USER:PASSWORD@]HOST[:PORT][/DB]".to_owned());
        let info = url.into_connection_info().map_err(form)?;
        let info = info.clone().set_redis_settings(info.redis_settings().clone().set_protocol(ProtocolVersion::RESP2));
        let ca = endpoint.tls.as_ref().map(|tls| tls.pem()).transpose().map_err(LiveError::Url)?.flatten();
        let certificates = ca.map(|ca| TlsCertificates { client_tls: None, root_cert: Some(ca) });
        let client = match &certificates {
            Some(certificates) => Client::build_with_tls(info.clone(), certificates.clone()),
            None => Client::open(info.clone()),
        };
        let (client, runtime) = (client.map_err(form)?, runtime()?);
        let open = || {
            let about: String =
                cmd("INFO").arg("cluster").query(&mut connect(client.get_connection_info().clone(), timeout)?)?;
            if about.contains("cluster_enabled:1") {
                let builder = ClusterClient::builder([info]).connection_timeout(timeout).response_timeout(timeout);
                let cluster =
                    certificates.into_iter().fold(builder, |builder, trusted| builder.certs(trusted)).build()?;
                return runtime.block_on(cluster.get_async_connection()).map(Lasting::Cluster);
            }
            let config = ConnectionManagerConfig::new()
                .set_connection_timeout(Some(timeout))
                .set_response_timeout(Some(timeout));
            runtime.block_on(async { client.get_connection_manager_with_config(config).await.map(Lasting::Node) })
        };
        let connection = open().map_err(|error| {
            let mut error = failure(error);
            *error.text() = endpoint.explain(error.text());
            error
        })?;
        Ok(Self { transport: RedisTransport::new(connection.clone()), runtime, connection, client, timeout })
    }

    pub(super) fn is_cluster(&self) -> bool {
        matches!(self.connection, Lasting::Cluster(_))
    }

    fn ask<T: ::redis::FromRedisValue>(&self, command: &Cmd) -> Result<T, LiveError> {
        self.runtime.block_on(command.query_async(&mut self.connection.clone())).map_err(failure)
    }

    /// The last slot of each of a cluster's ranges, with its primary's host and port.
    pub(super) fn slots(&self) -> Result<BTreeSet<(i64, String, u16)>, LiveError> {
        let ranges: Vec<Vec<Value>> =
            if self.is_cluster() { self.ask(cmd("CLUSTER").arg("SLOTS"))? } else { Vec::new() };
        let slot = |range: &Vec<Value>| match (range.get(1)?, range.get(2)?.as_sequence()?) {
            (Value::Int(last), [Value::BulkString(host), Value::Int(port), ..]) => {
                Some((*last, String::from_utf8(host.clone()).ok()?, u16::try_from(*port).ok()?))
            }
            _ => None,
        };
        ranges
            .iter()
            .map(slot)
            .collect::<Option<_>>()
            .ok_or_else(|| LiveError::Engine("a primary has no address".to_owned()))
    }

    /// A new connection to each node that holds keys.
    pub(super) fn primaries(&self) -> Result<Vec<Connection>, LiveError> {
        let info = self.client.get_connection_info();
        let at = |(host, port): (String, u16)| match info.addr().clone() {
            ConnectionAddr::TcpTls { insecure, tls_params, .. } => {
                ConnectionAddr::TcpTls { host, port, insecure, tls_params }
            }
            _ => ConnectionAddr::Tcp(host, port),
        };
        let nodes = BTreeSet::from_iter(self.slots()?.into_iter().map(|(_, host, port)| (host, port)));
        let addresses = if self.is_cluster() { nodes.into_iter().map(at).collect() } else { vec![info.addr().clone()] };
        addresses
            .into_iter()
            .map(|address| connect(info.clone().set_addr(address), self.timeout).map_err(failure))
            .collect()
    }

    /// The keys that the server finds in a command. It refuses one that has none, such as `KEYS` or `SCAN`.
    pub(super) fn keys_of(&self, command: &Command) -> Result<Vec<Vec<u8>>, LiveError> {
        // A server with no functions knows the keys of a script, which stand in the same places.
        let verb: &[u8] = if command.calls_a_function() { b"EVALSHA" } else { &command.words[0] };
        self.ask(cmd("COMMAND").arg("GETKEYS").arg(verb).arg(&command.words[1..]))
    }

    /// How many slots these keys are in; one node counts as one slot.
    pub(super) fn slots_of(&self, keys: &[Vec<u8>]) -> Result<usize, LiveError> {
        if !self.is_cluster() {
            return Ok(1);
        }
        let slots = keys.iter().map(|key| self.ask(cmd("CLUSTER").arg("KEYSLOT").arg(key)));
        Ok(slots.collect::<Result<BTreeSet<u16>, _>>()?.len())
    }

    pub(super) fn types_of(&self, keys: &[Vec<u8>]) -> Result<Vec<String>, LiveError> {
        keys.iter().map(|key| self.ask(cmd("TYPE").arg(key))).collect()
    }
}

fn connect(info: ConnectionInfo, timeout: Duration) -> RedisResult<Connection> {
    let connection = Client::open(info)?.get_connection_with_timeout(timeout)?;
    connection.set_read_timeout(Some(timeout))?;
    connection.set_write_timeout(Some(timeout))?;
    Ok(connection)
}
