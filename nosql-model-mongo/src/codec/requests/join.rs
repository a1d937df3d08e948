//! Joins, as one pipeline. A parent comes by `$lookup`. Children come by `$unionWith`, as there may be more of them
//! than fit in their parent's document.

use std::collections::BTreeMap;

use nosql_model_core::backend::CodecError;
use nosql_model_core::request::{JoinReply, JoinRequest, Joined, Reply, Run, Slice};
use nosql_model_core::value::{Timestamp, Value};

use super::{Command, Reader, Response};
use crate::binding::fields::ID;
use crate::codec::MongoCodec;
use crate::codec::document::{Bson, Document, doc, number};

/// Marks a child with the position of its join. No field of a model has a colon.
const CHILD: &str = "joined:child";

fn parent_field(position: usize) -> String {
    format!("joined:{position}")
}

pub(super) fn encode(codec: &MongoCodec, join: &JoinRequest, now: Timestamp) -> Result<Vec<Command>, CodecError> {
    let root = codec.view(join.root.fetches().first().ok_or_else(CodecError::unknown_kind)?.structure)?;
    let (mut lookups, mut unions) = (Vec::new(), Vec::new());
    for (position, joined) in join.joined.iter().enumerate() {
        let reader = Reader::new(codec, &joined.fetch)?;
        let name = reader.view.collection.name.as_str();
        if let Some(given) = join.given(joined) {
            let mut stages = reader.stages(&Slice::new(Vec::new(), given), joined.reverse, joined.limit)?;
            stages.push(doc! { "$set" => doc! { CHILD => number(position) } });
            unions.push(doc! { "$unionWith" => doc! { "coll" => name, "pipeline" => stages } });
            continue;
        }
        let origin =
            joined.on.first().and_then(|at| root.plan.origins.get(*at)).ok_or_else(CodecError::unknown_kind)?;
        let mut lookup =
            doc! { "from" => name, "localField" => root.collection.locate(*origin).1, "foreignField" => ID };
        let projection = reader.projection();
        if !projection.is_empty() {
            lookup.push("pipeline", vec![doc! { "$project" => projection }]);
        }
        lookup.push("as", parent_field(position));
        lookups.push(doc! { "$lookup" => lookup });
    }
    let extended = |command| match command {
        Command::Query(query) => Command::Query(aggregate(&query, [&lookups[..], &unions].concat())),
        other => other,
    };
    Ok(super::encode(codec, &join.root, now)?.into_iter().map(extended).collect())
}

/// A `find` or `aggregate`, with further stages at its end.
fn aggregate(query: &Document, more: Vec<Document>) -> Document {
    let parts = [("filter", "$match"), ("sort", "$sort"), ("limit", "$limit"), ("projection", "$project")];
    let own = parts.into_iter().filter_map(|(part, stage)| Some(doc! { stage => query.get(part)?.clone() }.into()));
    let mut stages: Vec<Bson> =
        if let Some(Bson::Array(stages)) = query.get("pipeline") { stages.clone() } else { own.collect() };
    stages.extend(more.into_iter().map(Bson::from));
    let collection = query.iter().next().map_or(Bson::Null, |(_, name)| name.clone());
    let mut command =
        doc! { "aggregate" => collection, "pipeline" => Bson::Array(stages), "cursor" => Document::default() };
    query
        .iter()
        .filter(|(name, _)| ["hint", "readConcern"].contains(name))
        .for_each(|(name, it)| command.push(name, it.clone()));
    command
}

pub(super) fn decode(
    codec: &MongoCodec,
    join: &JoinRequest,
    mut responses: Vec<Vec<Document>>,
) -> Result<Reply, CodecError> {
    let is_child = |document: &mut Document| document.get(CHILD).is_some();
    let children =
        Vec::from_iter(responses.iter_mut().flat_map(|documents| Vec::from_iter(documents.extract_if(.., is_child))));
    let found = |(position, joined): (usize, &Joined)| {
        let reader = Reader::new(codec, &joined.fetch)?;
        let Some(given) = join.given(joined) else { return parents(&reader, &parent_field(position), &responses) };
        let own = children.iter().filter(|child| child.get(CHILD).and_then(Bson::as_i64) == Some(position as i64));
        let slice = Slice::new(Vec::new(), given.clone());
        Ok(vec![(given, reader.run(&slice, Vec::from_iter(own), joined.reverse, joined.limit)?)])
    };
    let found = join.joined.iter().enumerate().map(found).collect::<Result<_, CodecError>>()?;
    let root = super::decode(codec, &join.root, responses.into_iter().map(Response::Documents).collect())?;
    Ok(Reply::Joined(Box::new(JoinReply { root, found })))
}

/// Those that were found. Core asks again for one that is missing, which is rare.
fn parents(
    reader: &Reader<'_>,
    field: &str,
    responses: &[Vec<Document>],
) -> Result<Vec<(Vec<Value>, Run)>, CodecError> {
    let mut runs = BTreeMap::new();
    for found in responses.iter().flatten().filter_map(|document| document.get(field)) {
        if let Bson::Array(found) = found
            && let [Bson::Document(parent)] = &found[..]
        {
            let row = reader.row(parent, &[])?;
            runs.insert(row[..1].to_vec(), Run { rows: vec![row], more: false });
        }
    }
    Ok(runs.into_iter().collect())
}
