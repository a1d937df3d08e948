//! Redis, alone or as a cluster. A sandbox is a key prefix, with a function library of its own.

mod link;
#[cfg(feature = "data")]
mod maintenance;
mod measure;
#[cfg(feature = "data")]
mod survey;
mod transport;

use ::redis::cmd;
use nosql_model_core::backend::Codec;
use nosql_model_core::request::{Reply, Request, Store, StoreError};
use nosql_model_core::structure::Schema;
use nosql_model_core::value::Timestamp;
use nosql_model_redis::{Binding, Redis, RedisCodec};

#[cfg(feature = "data")]
pub(crate) use self::survey::survey;
use crate::{Driver, LiveError, Measurements, Sandbox, Stock};
use link::Link;
pub use transport::RedisTransport;
use transport::{failure, is_unavailable};

/// The keys that one `SCAN` looks at.
const SCAN_COUNT: usize = 1000;

/// Carries a layout's commands to Redis. Every command goes to a primary.
pub struct RedisDriver {
    link: Link,
    codec: RedisCodec,
    name: String,
    /// Set when the name proved to be someone else's, whose keys must then be left alone.
    foreign: bool,
    #[cfg(feature = "data")]
    walk: maintenance::Walk,
}

impl Driver for RedisDriver {
    type Backend = Redis;

    fn connect(sandbox: &Sandbox, _schema: &Schema, codec: &RedisCodec) -> Result<Self, LiveError> {
        let codec = if sandbox.name.is_empty() { Ok(codec.clone()) } else { codec.in_namespace(&sandbox.name) };
        let codec = codec.map_err(|error| LiveError::Engine(error.problem))?;
        let link = Link::open(sandbox)?;
        if link.is_cluster() && !codec.suits_cluster() {
            let problem = "the server is a cluster, and the design is for one node; set the target's `nodes`";
            return Err(LiveError::Engine(problem.to_owned()));
        }
        Ok(Self {
            link,
            codec,
            name: sandbox.name.clone(),
            foreign: false,
            #[cfg(feature = "data")]
            walk: maintenance::Walk::new(_schema),
        })
    }

    fn create(&mut self) -> Result<(), LiveError> {
        let mut primaries = self.link.primaries()?;
        for primary in &mut primaries {
            let mut taken = self.name.is_empty() || self.has_library(primary)?;
            self.scan(primary, |_, _| {
                taken = true;
                Ok(())
            })?;
            if taken {
                self.foreign = true;
                return Err(LiveError::Taken(self.name.clone()));
            }
        }
        self.foreign = false;
        let Link { transport, runtime, .. } = &self.link;
        runtime.block_on(transport.offer(&self.codec.load_library()))?;
        runtime.block_on(transport.send_one(&self.codec.store_entry(&self.codec.first_entry()))).map(drop)
    }

    fn remove(&mut self) -> Result<(), LiveError> {
        if self.foreign || self.name.is_empty() {
            return Ok(());
        }
        for primary in &mut self.link.primaries()? {
            self.scan(primary, |primary, keys| {
                // One at a time, as they may be in different slots.
                let mut pipeline = ::redis::pipe();
                keys.iter().for_each(|key| _ = pipeline.cmd("UNLINK").arg(key));
                pipeline.exec(primary).map_err(failure)
            })?;
            if self.has_library(primary)? {
                cmd("FUNCTION").arg("DELETE").arg(self.codec.library()).exec(primary).map_err(failure)?;
            }
        }
        Ok(())
    }

    /// Nothing lags: Redis maintains no index.
    fn settle(&mut self) -> Result<(), LiveError> {
        Ok(())
    }

    /// Redis has no planner, so this asks the server which keys each command names, their slots and their types.
    fn inspect(&mut self, request: &Request, now: Timestamp) -> Result<Vec<String>, LiveError> {
        let structure = match request {
            Request::Get { fetch, .. } | Request::Range { fetch, .. } | Request::Count { fetch, .. } => fetch.structure,
            Request::Scan(_) => return Ok(vec!["a scan walks every key of the server".to_owned()]),
            _ => return Ok(Vec::new()),
        };
        let kind = self.codec.placement(structure).kind;
        let mut departures = Vec::new();
        for command in self.codec.encode(request, now)? {
            let keys = self.link.keys_of(&command)?;
            if self.link.slots_of(&keys)? > 1 {
                departures.push(format!("`{command}` spans slots"));
            }
            for found in self.link.types_of(&keys)?.iter().filter(|found| *found != "none" && **found != kind) {
                departures.push(format!("`{command}` reads a {found}, where the design has a {kind}"));
            }
        }
        Ok(departures)
    }

    fn measure(&mut self, stock: &Stock<'_>) -> Result<Measurements, LiveError> {
        self.measure_keys(stock)
    }

    fn as_stored(sandbox: &Sandbox, binding: &mut Binding) {
        binding.prefix.clone_from(&sandbox.name);
    }
}

impl RedisDriver {
    /// Whether a node has a library that is the sandbox's own.
    fn has_library(&self, primary: &mut ::redis::Connection) -> Result<bool, LiveError> {
        let list = cmd("FUNCTION").arg(&["LIST", "LIBRARYNAME", self.codec.library()]).query(primary);
        match list.map(|found: Vec<::redis::Value>| !found.is_empty()) {
            Err(error) if is_unavailable(&error) => Ok(false),
            found => Ok(found.map_err(failure)? && self.codec.library().starts_with(&self.name)),
        }
    }

    /// Hands over the sandbox's keys on one node, some at a time.
    fn scan(
        &self,
        primary: &mut ::redis::Connection,
        mut visit: impl FnMut(&mut ::redis::Connection, Vec<Vec<u8>>) -> Result<(), LiveError>,
    ) -> Result<(), LiveError> {
        let (mut cursor, pattern) = (0, format!("{}:*", self.name.trim_end_matches(':')));
        loop {
            let page = cmd("SCAN").arg(cursor).arg("MATCH").arg(&pattern).arg("COUNT").arg(SCAN_COUNT).query(primary);
            let (next, keys): (u64, Vec<Vec<u8>>) = page.map_err(failure)?;
            if !keys.is_empty() {
                visit(primary, keys)?;
            }
            if next == 0 {
                return Ok(());
            }
            cursor = next;
        }
    }
}

impl Store for RedisDriver {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        let Link { transport, runtime, .. } = &self.link;
        self.codec.answer(requests, now, |commands| Ok(runtime.block_on(transport.send_all(commands))?))
    }

    fn rehearse(&mut self, request: &Request, now: Timestamp) -> Result<(), StoreError> {
        Ok(self.codec.encode(request, now).map(drop)?)
    }

    fn ledger(&mut self) -> Result<Vec<String>, StoreError> {
        Ok(self.link.runtime.block_on(self.link.transport.entries(&self.codec))?)
    }
}
