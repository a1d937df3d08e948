//! The connections to one node or to a cluster.

use std::collections::BTreeSet;
use std::time::Duration;

use ::redis::cluster::{ClusterClient, ClusterConnection, cluster_pipe};
use ::redis::{Client, Cmd, Connection, ConnectionAddr, ConnectionInfo, IntoConnectionInfo};
use ::redis::{ProtocolVersion, RedisError, Value, cmd, pipe};
use nosql_model_redis::{Command, Response};

use crate::{LiveError, Sandbox};

/// The commands that are sent before their responses are read.
pub(super) const PIPELINE: usize = 256;

pub(super) struct Link {
    info: ConnectionInfo,
    timeout: Duration,
    /// The node that the URL names.
    node: Connection,
    cluster: Option<ClusterConnection>,
}

impl Link {
    pub(super) fn open(sandbox: &Sandbox) -> Result<Self, LiveError> {
        // The parser's own message may quote the URL, and so a password.
        let info = sandbox.url.as_str().into_connection_info();
        let info = info.map_err(|_| LiveError::Url("expected redis://[USER:PASSWORD@]HOST[:PORT][/DB]".to_owned()))?;
        let settings = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP2);
        let (info, timeout) = (info.set_redis_settings(settings), sandbox.timeout);
        let mut node = connect(info.clone(), timeout)?;
        let about: String = cmd("INFO").arg("cluster").query(&mut node).map_err(failure)?;
        let cluster = about.contains("cluster_enabled:1").then(|| {
            let builder = ClusterClient::builder([info.clone()]).connection_timeout(timeout).response_timeout(timeout);
            let cluster = builder.build()?.get_connection()?;
            cluster.set_read_timeout(Some(timeout))?;
            cluster.set_write_timeout(Some(timeout))?;
            Ok(cluster)
        });
        Ok(Self { cluster: cluster.transpose().map_err(failure)?, info, timeout, node })
    }

    pub(super) fn is_cluster(&self) -> bool {
        self.cluster.is_some()
    }

    /// A new connection to each node that holds keys.
    pub(super) fn primaries(&mut self) -> Result<Vec<Connection>, LiveError> {
        if !self.is_cluster() {
            return Ok(vec![connect(self.info.clone(), self.timeout)?]);
        }
        let ranges: Vec<Vec<Value>> = cmd("CLUSTER").arg("SLOTS").query(&mut self.node).map_err(failure)?;
        let address = |range: &Vec<Value>| match range.get(2)?.as_sequence()? {
            [Value::BulkString(host), Value::Int(port), ..] => {
                Some((String::from_utf8(host.clone()).ok()?, u16::try_from(*port).ok()?))
            }
            _ => None,
        };
        let addresses: Option<BTreeSet<_>> = ranges.iter().map(address).collect();
        let addresses = addresses.ok_or_else(|| LiveError::Engine("a primary has no address".to_owned()))?;
        let at = |(host, port)| connect(self.info.clone().set_addr(ConnectionAddr::Tcp(host, port)), self.timeout);
        addresses.into_iter().map(at).collect()
    }

    /// A response to each command, in order. Each goes to the primary of its keys.
    pub(super) fn send(&mut self, commands: impl Iterator<Item = Cmd>) -> Result<Vec<Response>, LiveError> {
        let (mut commands, mut responses) = (commands.peekable(), Vec::new());
        while commands.peek().is_some() {
            let batch = commands.by_ref().take(PIPELINE);
            let values: Vec<Value> = match &mut self.cluster {
                Some(cluster) => batch.fold(&mut cluster_pipe(), |pipe, next| pipe.add_command(next)).query(cluster),
                None => batch.fold(&mut pipe(), |pipe, next| pipe.add_command(next)).query(&mut self.node),
            }
            .map_err(failure)?;
            responses.extend(values.into_iter().map(response).collect::<Result<Vec<_>, _>>()?);
        }
        Ok(responses)
    }

    /// The keys that the server finds in a command. It refuses one that has none, such as `KEYS` or `SCAN`.
    pub(super) fn keys_of(&mut self, command: &Command) -> Result<Vec<Vec<u8>>, LiveError> {
        cmd("COMMAND").arg("GETKEYS").arg(&command.words).query(&mut self.node).map_err(failure)
    }

    /// How many slots these keys are in; one node counts as one slot.
    pub(super) fn slots_of(&mut self, keys: &[Vec<u8>]) -> Result<usize, LiveError> {
        if !self.is_cluster() {
            return Ok(1);
        }
        let slots = keys.iter().map(|key| cmd("CLUSTER").arg("KEYSLOT").arg(key).query(&mut self.node));
        Ok(slots.collect::<Result<BTreeSet<u16>, _>>().map_err(failure)?.len())
    }

    pub(super) fn types_of(&mut self, keys: &[Vec<u8>]) -> Result<Vec<String>, LiveError> {
        let name = |found| match found {
            Response::Bytes(name) => Ok(String::from_utf8_lossy(&name).into_owned()),
            other => Err(LiveError::Engine(format!("{other:?} is no type"))),
        };
        self.send(keys.iter().map(|key| cmd("TYPE").arg(key).clone()))?.into_iter().map(name).collect()
    }
}

fn connect(info: ConnectionInfo, timeout: Duration) -> Result<Connection, LiveError> {
    let open = || {
        let connection = Client::open(info)?.get_connection_with_timeout(timeout)?;
        connection.set_read_timeout(Some(timeout))?;
        connection.set_write_timeout(Some(timeout))?;
        Ok(connection)
    };
    open().map_err(failure)
}

pub(super) fn native(words: &[Vec<u8>]) -> Cmd {
    let mut command = Cmd::new();
    command.arg(words);
    command
}

pub(super) fn response(value: Value) -> Result<Response, LiveError> {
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
