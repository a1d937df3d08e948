//! Modifications: an `update` or `delete`, or a `findAndModify` where a document is to be picked or returned.

use nosql_model_core::backend::CodecError;
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Edit, Elements, Fetch, Modification, Reply};
use nosql_model_core::value::{Timestamp, Type, Value};

use super::command::write_concern;
use super::edit::Modifiers;
use super::{Command, Filter, Reader, Response, Write};
use crate::binding::fields::EXPIRES_AT;
use crate::codec::document::{Bson, Document, doc};
use crate::codec::{MongoCodec, View};
use crate::keys::Ttl;

fn finds(modification: &Modification) -> bool {
    modification.pick.is_some() || !modification.returning.is_empty()
}

fn returned(modification: &Modification) -> Fetch {
    Fetch::new(modification.mutation.structure, modification.returning.clone(), Consistency::Strong)
}

pub(super) fn encode(codec: &MongoCodec, modification: &Modification, now: Timestamp) -> Result<Command, CodecError> {
    let (fetch, creates) = (returned(modification), modification.creation.is_some());
    let reader = Reader::new(codec, &fetch)?;
    let (view, name) = (reader.view, reader.view.collection.name.as_str());
    let update = (modification.mutation.edit != Edit::Delete).then(|| view.update(modification)).transpose()?;
    let upsert = if creates {
        doc! { "upsert" => true }
    } else {
        Document::default()
    };
    if !finds(modification) {
        let mut statement = doc! { "q" => view.admitted(modification, now)? };
        let (verb, list) = if update.is_some() { ("update", "updates") } else { ("delete", "deletes") };
        statement.append(update.map_or(doc! { "limit" => 1 }, |update| doc! { "u" => update }));
        statement.append(upsert);
        let command = doc! { verb => name, list => vec![statement], "writeConcern" => write_concern() };
        return Ok(Command::Write(Write { command, must_match: !creates }));
    }
    let mut command = doc! { "findAndModify" => name };
    match &modification.pick {
        Some(pick) => {
            let listing = Reader { view: codec.view(pick.structure)?, fetch: &fetch, reads_elements: false };
            command.push("query", listing.view.filter(&pick.slice, None)?);
            command.push_filled("sort", listing.sort(pick.slice.prefix.len(), pick.reverse));
            command.append(listing.hint());
        }
        None => command.push("query", view.admitted(modification, now)?),
    }
    command.append(update.map_or(doc! { "remove" => true }, |update| doc! { "update" => update, "new" => true }));
    command.append(upsert);
    command.push_filled("fields", reader.projection());
    command.push("writeConcern", write_concern());
    Ok(Command::FindAndModify(command))
}

pub(super) fn decode(
    codec: &MongoCodec,
    modification: &Modification,
    responses: &[Response],
) -> Result<Reply, CodecError> {
    let fetch = returned(modification);
    let reader = Reader::new(codec, &fetch)?;
    Ok(match responses {
        [Response::Documents(found)] => {
            Reply::Rows(found.iter().map(|it| reader.row(it, &[])).collect::<Result<_, _>>()?)
        }
        [Response::Applied] if !finds(modification) => Reply::Rows(vec![modification.mutation.row.clone()]),
        // An upsert collides with the `_id` of a document that its filter leaves out.
        [Response::Unmatched { .. } | Response::DuplicateKey { on_id: true, .. }] => Reply::Rows(Vec::new()),
        [Response::DuplicateKey { .. }] => Reply::Duplicate,
        [Response::Conflict] => Reply::Contended,
        _ => return Err(CodecError::Malformed("it doesn't answer this modification".to_owned())),
    })
}

impl View<'_> {
    /// The filter for the document of a key, if that is live and passes the guard.
    fn admitted(
        &self,
        Modification { mutation, elements, .. }: &Modification,
        now: Timestamp,
    ) -> Result<Document, CodecError> {
        let (fields, mut tests) = (&self.collection.fields, Filter::default());
        let is_template = mutation.row.iter().any(|value| matches!(value, Value::Unbound(_)));
        for (path, expired) in
            self.collection.ttl.map(|ttl| ttl.expired(fields, now, is_template)).unwrap_or_default().iter()
        {
            tests.add(path, "$not", expired.clone());
        }
        for (column, change) in elements {
            if let (Elements::Add(new), field, Type::Set(_)) =
                (change, fields.get(*column)?, &self.shape.columns[*column].ty)
            {
                tests.add(&field.path, "$nin", field.encode(new)?);
            }
        }
        let mut filter = fields.by_id(&mutation.row)?;
        filter.append(fields.guard(mutation, tests)?);
        Ok(filter)
    }

    fn update(&self, Modification { mutation, creation, elements, .. }: &Modification) -> Result<Document, CodecError> {
        let Edit::Update { set, add } = &mutation.edit else { return Err(CodecError::unknown_kind()) };
        let (fields, mut modifiers) = (&self.collection.fields, Modifiers::of(&self.collection.fields, mutation)?);
        let is_restamped =
            self.collection.ttl == Some(Ttl::Computed) && self.shape.expiry.iter().any(|it| set.contains(&it.column));
        if is_restamped {
            let stamp = Ttl::Computed.stamp(self.shape, &mutation.row);
            modifiers.assign(EXPIRES_AT, stamp.get(EXPIRES_AT).unwrap_or(&Bson::Null));
        }
        for (column, change) in elements {
            modifiers.change_elements(fields.get(*column)?, change)?;
        }
        if let Some(row) = creation {
            let rest = (fields.key_len..row.len()).filter(|at| !set.contains(at) && !add.contains(at));
            let mut first = fields.assignments(row, rest, "")?;
            first.append(self.stamps(row));
            let is_left =
                |(path, value): &(&str, &Bson)| **value != Bson::Null && !(is_restamped && *path == EXPIRES_AT);
            modifiers.on_insert = first.iter().filter(is_left).map(|(path, value)| (path, value.clone())).collect();
            // Only the size is of interest.
            self.document(row)?;
        }
        Ok(modifiers.operators())
    }
}
