//! Core's requests as CQL commands, and their responses as replies.

pub(crate) mod cql;
mod decode;
pub(crate) mod expiry;
mod read;
pub(crate) mod values;
mod write;

use std::sync::Arc;

use nosql_model_core::backend::{Artifact, Codec, CodecError, Placement, Storage};
use nosql_model_core::request::{Reply, Request};
use nosql_model_core::structure::{Schema, StructureId};
use nosql_model_core::value::Timestamp;

use crate::binding::table::{Column, Form, Kind, Table};
use crate::{Command, Options, Response};

/// Speaks CQL for one bound layout. Its statements name no keyspace, so a session must use one.
#[derive(Clone, Debug)]
pub struct CassandraCodec {
    pub(crate) schema: Schema,
    pub(crate) keyspace: String,
    pub(crate) options: Options,
    /// One for each structure.
    pub(crate) tables: Arc<[Table]>,
}

impl CassandraCodec {
    pub(crate) fn table(&self, structure: StructureId) -> Result<&Table, CodecError> {
        self.tables
            .get(structure.index())
            .ok_or_else(|| CodecError::Unsupported("a structure of another schema".into()))
    }
}

impl Codec for CassandraCodec {
    type Command = Command;
    type Response = Response;

    fn encode(&self, request: &Request, now: Timestamp) -> Result<Vec<Command>, CodecError> {
        match request {
            Request::Get { fetch, keys } => keys.iter().map(|key| self.get(fetch, key)).collect(),
            Request::Range { fetch, slices, reverse, limit } => {
                let runs = slices.iter().map(|slice| self.range(fetch, slice, *reverse, *limit));
                Ok(runs.collect::<Result<Vec<_>, _>>()?.concat())
            }
            Request::Count { fetch, slices } => {
                Ok(slices.iter().map(|slice| self.count(fetch, slice)).collect::<Result<Vec<_>, _>>()?.concat())
            }
            Request::Scan(fetch) => Ok(vec![self.scan(fetch)?]),
            Request::Commit { mutations, atomic } => self.commit(mutations, *atomic, now),
            Request::Modify(modification) => self.clear(modification),
            _ => Err(CodecError::unknown_kind()),
        }
    }

    fn decode(&self, request: &Request, responses: Vec<Response>) -> Result<Reply, CodecError> {
        decode::reply(self, request, &responses)
    }

    fn placement(&self, structure: StructureId) -> Placement {
        let Ok(table) = self.table(structure) else {
            return Placement { container: String::new(), kind: String::new() };
        };
        let base_name = |base| self.table(base).map_or("", |base| &base.name);
        let (container, kind) = match table.kind {
            Kind::Table => (table.name.clone(), "table"),
            Kind::View(_) => (table.name.clone(), "view"),
            Kind::Attached(base) => (format!("{}.{}", base_name(base), table.name), "index"),
        };
        Placement { container, kind: kind.to_owned() }
    }

    fn outline(&self, structure: StructureId) -> String {
        self.table(structure).map(|table| self.outline_of(table)).unwrap_or_default()
    }

    fn storage(&self, structure: StructureId) -> Storage {
        let Placement { container, kind } = self.placement(structure);
        let mut form = vec![kind];
        if let Ok(table) = self.table(structure) {
            form.extend(table.constant.iter().chain(&table.version).cloned());
            describe(&table.columns, "", &mut form);
        }
        form.sort();
        Storage { container, form }
    }

    fn artifacts(&self) -> Vec<Artifact> {
        vec![Artifact::new("schema.cql", self.schema_script())]
    }
}

/// Adds how each column is stored, at any depth.
fn describe(columns: &[Column], within: &str, lines: &mut Vec<String>) {
    for column in columns {
        let form = match &column.form {
            Form::Plain | Form::Shard => "",
            Form::UuidBytes => "blob",
            Form::NeverEmpty => "padded",
            Form::Counter => "counter",
            Form::Embed { type_name, fields } => {
                describe(fields, &format!("{within}{}/", column.holds), lines);
                type_name
            }
        };
        let names = Vec::from_iter(column.names()).join("+");
        lines.push(format!("{within}{}={names},{form},{}", column.holds, column.is_static));
    }
}
