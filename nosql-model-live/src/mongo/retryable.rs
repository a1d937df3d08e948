//! Writes outside a transaction, as the driver's own retryable operations.
//!
//! The server applies each once, though the driver sends it again after an election or a lost reply. Only such a write
//! is sure to find its document while a chunk moves.

use mongodb::Collection;
use mongodb::bson::{Bson, Document};
use mongodb::error::{Error, ErrorKind, WriteFailure};
use mongodb::options::{
    CollectionOptions, DeleteOneModel, FindOneAndDeleteOptions, FindOneAndUpdateOptions, Hint, ReplaceOneModel,
    ReturnDocument, UpdateOneModel, UpdateOptions, WriteConcern, WriteModel,
};
use nosql_model_mongo::{Response, Write};

use super::convert::{from_driver, to_driver};
use super::server::Server;
use super::{CONCURRENT_COMMANDS, DUPLICATE_KEY};
use crate::LiveError;
use crate::driver::send_each;

/// One statement of a write command.
enum Operation {
    Insert(Document),
    Replace { filter: Document, document: Document, upsert: bool },
    Update { filter: Document, update: Document, upsert: bool, array_filters: Option<Vec<Document>> },
    Delete(Document),
}

impl Operation {
    fn parse(verb: &str, statement: &Document) -> Option<Self> {
        let part = |name| statement.get_document(name).ok().cloned();
        let upsert = statement.get_bool("upsert").unwrap_or(false);
        Some(match (verb, part("u")) {
            ("insert", _) => Self::Insert(statement.clone()),
            ("delete", _) => Self::Delete(part("q")?),
            ("update", Some(update)) if update.keys().all(|key| key.starts_with('$')) => {
                let filters = statement.get_array("arrayFilters").ok();
                let array_filters = filters.map(|all| all.iter().filter_map(Bson::as_document).cloned().collect());
                Self::Update { filter: part("q")?, update, upsert, array_filters }
            }
            ("update", Some(document)) => Self::Replace { filter: part("q")?, document, upsert },
            _ => return None,
        })
    }

    /// Gives how many documents it matched.
    async fn run(&self, collection: &Collection<Document>) -> Result<u64, Error> {
        match self {
            Self::Insert(document) => collection.insert_one(document).await.map(|_| 1),
            Self::Replace { filter, document, upsert } => {
                Ok(collection.replace_one(filter.clone(), document).upsert(*upsert).await?.matched_count)
            }
            Self::Update { filter, update, upsert, array_filters } => {
                let options = UpdateOptions::builder().upsert(*upsert).array_filters(array_filters.clone()).build();
                Ok(collection.update_one(filter.clone(), update.clone()).with_options(options).await?.matched_count)
            }
            Self::Delete(filter) => Ok(collection.delete_one(filter.clone()).await?.deleted_count),
        }
    }

    fn model(&self, collection: &Collection<Document>) -> Result<WriteModel, Error> {
        let place = collection.namespace();
        Ok(match self {
            Self::Insert(document) => collection.insert_one_model(document)?.into(),
            Self::Replace { filter, document, upsert } => {
                let model = ReplaceOneModel::builder().namespace(place).filter(filter.clone());
                model.replacement(document.clone()).upsert(*upsert).build().into()
            }
            Self::Update { filter, update, upsert, array_filters } => {
                let array_filters = array_filters.as_ref().map(|all| all.iter().map(Bson::from).collect());
                let model = UpdateOneModel::builder().namespace(place).filter(filter.clone());
                model.array_filters(array_filters).update(update.clone()).upsert(*upsert).build().into()
            }
            Self::Delete(filter) => DeleteOneModel::builder().namespace(place).filter(filter.clone()).build().into(),
        })
    }
}

impl Server {
    /// A collection whose writes wait for a majority.
    pub(super) fn collection(&self, name: &str) -> Collection<Document> {
        let options = CollectionOptions::builder().write_concern(WriteConcern::majority()).build();
        self.database.collection_with_options(name, options)
    }

    pub(super) async fn write(&self, write: &Write) -> Result<Response, LiveError> {
        let command = to_driver(&write.command)?;
        let (name, operations) = operations(&command).ok_or_else(|| LiveError::unknown(write))?;
        let collection = &self.collection(name);
        if operations.len() > 1
            && let Some(response) = self.timed(self.bulk(collection, &operations)).await?
        {
            return Ok(response);
        }
        let one = |operation: Operation| {
            self.timed(async move {
                match operation.run(collection).await {
                    Ok(0) if write.must_match => Ok(Response::Unmatched { write: 0 }),
                    Ok(_) => Ok(Response::Applied),
                    Err(error) => duplicate(error),
                }
            })
        };
        let responses = send_each(operations, CONCURRENT_COMMANDS, one).await?;
        Ok(responses.into_iter().find(|response| *response != Response::Applied).unwrap_or(Response::Applied))
    }

    pub(super) async fn find_and_modify(&self, command: Document) -> Result<Response, LiveError> {
        let part = |name| command.get_document(name).ok().cloned();
        let (Ok(name), Some(filter)) = (command.get_str("findAndModify"), part("query")) else {
            return Err(LiveError::unknown(&command));
        };
        let (collection, hint) =
            (self.collection(name), command.get_str("hint").ok().map(|index| Hint::Name(index.to_owned())));
        let send = async {
            let found = match part("update") {
                Some(update) => {
                    let options =
                        FindOneAndUpdateOptions::builder().sort(part("sort")).projection(part("fields")).hint(hint);
                    let options =
                        options.upsert(command.get_bool("upsert").ok()).return_document(ReturnDocument::After);
                    collection.find_one_and_update(filter, update).with_options(options.build()).await
                }
                None => {
                    let options =
                        FindOneAndDeleteOptions::builder().sort(part("sort")).projection(part("fields")).hint(hint);
                    collection.find_one_and_delete(filter).with_options(options.build()).await
                }
            };
            found.map(Ok).or_else(|error| duplicate(error).map(Err))
        };
        match self.timed(send).await? {
            Ok(found) => found.into_iter().map(from_driver).collect::<Result<_, _>>().map(Response::Documents),
            Err(taken) => Ok(taken),
        }
    }

    /// `None` if nothing was sent, as the server is older than 8.0 and has no such command.
    async fn bulk(&self, collection: &Collection<Document>, all: &[Operation]) -> Result<Option<Response>, Error> {
        let models = all.iter().map(|operation| operation.model(collection)).collect::<Result<Vec<_>, _>>()?;
        match self.database.client().bulk_write(models).ordered(false).write_concern(WriteConcern::majority()).await {
            Ok(_) => Ok(Some(Response::Applied)),
            Err(error) if matches!(*error.kind, ErrorKind::IncompatibleServer { .. }) => Ok(None),
            Err(error) => duplicate(error).map(Some),
        }
    }
}

/// A command's collection and statements.
fn operations(command: &Document) -> Option<(&str, Vec<Operation>)> {
    let mut fields = command.iter();
    let ((verb, collection), (_, statements)) = (fields.next()?, fields.next()?);
    let statements = statements.as_array()?.iter().map(|statement| Operation::parse(verb, statement.as_document()?));
    Some((collection.as_str()?, statements.collect::<Option<_>>()?))
}

/// The response for an error that says that a key is taken; any other stays an error.
pub(super) fn duplicate(error: Error) -> Result<Response, Error> {
    let cause = match &*error.kind {
        ErrorKind::Write(WriteFailure::WriteError(cause)) => Some((cause.code, &cause.message)),
        ErrorKind::BulkWrite(all) => all.write_errors.values().next().map(|cause| (cause.code, &cause.message)),
        ErrorKind::Command(cause) => Some((cause.code, &cause.message)),
        _ => None,
    };
    // The driver drops the reply's `keyPattern`, so the index is known only by its name in the message.
    let index = |(_, message): (i32, &String)| Some(message.split_once(" index: ")?.1.starts_with("_id_ "));
    match cause.filter(|(code, _)| *code == DUPLICATE_KEY).and_then(index) {
        Some(on_id) => Ok(Response::DuplicateKey { write: 0, on_id }),
        None => Err(error),
    }
}
