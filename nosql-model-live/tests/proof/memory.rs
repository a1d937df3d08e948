//! A driver over a store in memory, with MongoDB's capabilities, for what needs no engine.

use std::collections::BTreeMap;
use std::sync::Mutex;

use nosql_model_core::backend::Backend;
use nosql_model_core::memory::MemoryStore;
use nosql_model_core::request::{Reply, Request, Store, StoreError};
use nosql_model_core::structure::{Row, Schema, StructureId};
use nosql_model_core::value::Timestamp;
use nosql_model_live::{Changes, Driver, LiveError, Sandbox};
use nosql_model_mongo::{Mongo, MongoCodec};

/// Nothing connects to it.
pub const URL: &str = "memory://localhost";

type Stream = Vec<(StructureId, Row)>;

static SANDBOXES: Mutex<BTreeMap<String, (MemoryStore, Stream)>> = Mutex::new(BTreeMap::new());

pub fn exists(sandbox: &str) -> bool {
    SANDBOXES.lock().unwrap().contains_key(sandbox)
}

pub struct MemoryDriver {
    name: String,
    schema: Schema,
}

impl Store for MemoryDriver {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        let mut sandboxes = SANDBOXES.lock().unwrap();
        let (store, stream) = sandboxes.get_mut(&self.name).ok_or("no such sandbox")?;
        for request in requests {
            let Request::Commit { mutations, .. } = request else { continue };
            let watched = mutations.iter().filter(|mutation| self.schema.is_watched(mutation.structure));
            stream.extend(watched.map(|mutation| (mutation.structure, mutation.row.clone())));
        }
        store.answer(requests, now)
    }
}

impl Driver for MemoryDriver {
    type Backend = Mongo;

    fn connect(sandbox: &Sandbox, schema: &Schema, _: &MongoCodec) -> Result<Self, LiveError> {
        Ok(Self { name: sandbox.name.clone(), schema: schema.clone() })
    }

    fn create(&mut self) -> Result<(), LiveError> {
        let store = MemoryStore::for_engine(&self.schema, &Mongo::new(Default::default()).unwrap());
        SANDBOXES.lock().unwrap().insert(self.name.clone(), (store, Vec::new()));
        Ok(())
    }

    fn remove(&mut self) -> Result<(), LiveError> {
        SANDBOXES.lock().unwrap().remove(&self.name);
        Ok(())
    }

    fn settle(&mut self) -> Result<(), LiveError> {
        Ok(())
    }

    fn inspect(&mut self, _: &Request, _: Timestamp) -> Result<Vec<String>, LiveError> {
        Ok(Vec::new())
    }

    fn changes(&mut self, position: Option<&str>) -> Result<Changes, LiveError> {
        let sandboxes = SANDBOXES.lock().unwrap();
        let (stream, start) = (&sandboxes[&self.name].1, position.map_or(0, |position| position.parse().unwrap()));
        Ok(Changes { rows: stream[start..].to_vec(), position: stream.len().to_string(), more: false })
    }
}
