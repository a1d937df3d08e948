//! `samples.json`.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::{Ending, Example, Samples, Step};
use crate::execute::call::Call;
use crate::model::value::Value;
use crate::storage::codec::{Artifact, Codec, CodecError};
use crate::storage::request::Request;
use crate::storage::structure::StructureId;

/// A value as plain JSON, with each map's keys in order whatever features `serde_json` has.
pub(super) struct Plain<'a>(&'a Value);

type Fields<'a> = BTreeMap<&'a str, Plain<'a>>;

impl Plain<'_> {
    pub fn fields(values: &BTreeMap<String, Value>) -> Fields<'_> {
        values.iter().map(|(name, value)| (name.as_str(), Plain(value))).collect()
    }
}

impl Serialize for Plain<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::List(items) => serializer.collect_seq(items.iter().map(Plain)),
            Value::Map(entries) => Plain::fields(entries).serialize(serializer),
            scalar => scalar.to_json().serialize(serializer),
        }
    }
}

#[derive(Serialize)]
struct Document<'a, R> {
    model: &'a str,
    now: String,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    gaps: &'a [String],
    structures: Vec<Stored<'a, R>>,
    examples: Vec<Shown<'a>>,
}

#[derive(Serialize)]
struct Stored<'a, R> {
    name: &'a str,
    container: String,
    kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    index_of: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    records: Vec<R>,
}

#[derive(Serialize)]
struct Shown<'a> {
    name: &'a str,
    #[serde(flatten)]
    inputs: Inputs<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    answer: Option<Vec<Fields<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skipped: Option<&'a str>,
    steps: Vec<Sent<'a>>,
}

#[derive(Serialize)]
struct Inputs<'a> {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    parameters: Fields<'a>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    values: Fields<'a>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    also: BTreeMap<&'a str, Vec<Inputs<'a>>>,
}

#[derive(Serialize)]
struct Sent<'a> {
    does: &'static str,
    structures: Vec<&'a str>,
    commands: usize,
    rows: usize,
}

impl<'a> Inputs<'a> {
    fn of(call: &'a Call) -> Self {
        let also = call.also.iter().map(|(label, entries)| (label.as_str(), entries.iter().map(Inputs::of).collect()));
        Self { parameters: Plain::fields(&call.parameters), values: Plain::fields(&call.values), also: also.collect() }
    }
}

impl Samples {
    /// `samples.json`. `records` gives what a structure holds, in the engine's own terms.
    pub fn document<R: Serialize>(
        &self,
        codec: &impl Codec,
        records: impl Fn(StructureId) -> Result<Vec<R>, CodecError>,
    ) -> Result<Artifact, CodecError> {
        let structures = self.schema.structures().map(|(id, structure)| {
            let (placement, index_of) = (codec.placement(id), structure.base.map(|base| &*self.schema[base].name));
            let (container, kind) = (placement.container, placement.kind);
            Ok(Stored { name: &structure.name, container, kind, index_of, records: records(id)? })
        });
        let document = Document {
            model: self.schema.model().name(),
            now: self.now.to_string(),
            gaps: &self.gaps,
            structures: structures.collect::<Result<_, CodecError>>()?,
            examples: self.examples.iter().map(|example| self.shown(codec, example)).collect::<Result<_, _>>()?,
        };
        let text =
            serde_json::to_string_pretty(&document).map_err(|error| CodecError::Unsupported(error.to_string()))?;
        Ok(Artifact::new("samples.json", text + "\n"))
    }

    fn shown<'a>(&'a self, codec: &impl Codec, example: &'a Example) -> Result<Shown<'a>, CodecError> {
        let sent = |step: &Step| {
            let does = match step.request {
                Request::Get { .. } => "get",
                Request::Range { .. } => "range",
                Request::Count { .. } => "count",
                Request::Join(_) => "join",
                Request::Scan(_) => "scan",
                Request::Commit { .. } | Request::Modify(_) => "commit",
            };
            let structures = step.structures().into_iter().map(|id| self.schema[id].name.as_str()).collect();
            Ok(Sent { does, structures, commands: codec.encode(&step.request, self.now)?.len(), rows: step.rows })
        };
        let (answer, skipped) = match &example.ending {
            Ending::Returned(records) => (Some(records.iter().map(Plain::fields).collect()), None),
            Ending::Applied => (None, None),
            Ending::Skipped(reason) => (None, Some(reason.as_str())),
        };
        let steps = example.steps.iter().map(sent).collect::<Result<_, CodecError>>()?;
        Ok(Shown { name: &example.name, inputs: Inputs::of(&example.call), answer, skipped, steps })
    }
}
