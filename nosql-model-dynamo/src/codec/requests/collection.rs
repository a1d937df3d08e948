//! A parent and its children as one query of their item collection.

use std::collections::BTreeSet;

use nosql_model_core::backend::CodecError;
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Fetch, JoinReply, JoinRequest, Joined, Reply, Request, Run};
use nosql_model_core::value::Value;

use super::command::{Command, Operation, Query, Response};
use super::expression::Expressions;
use super::{decode, key_condition};
use crate::codec::values::{AttributeValue, Item};
use crate::codec::{DynamoCodec, Located};
use crate::keys::range::{AFTER_SEPARATOR, SortCondition};
use crate::keys::{KeyFormat, SEPARATOR, is_backward};

/// A run of item types that begins at the parent.
pub(crate) struct Collection<'a> {
    request: &'a JoinRequest,
    parent: (Located<'a>, &'a Fetch),
    keys: &'a KeyFormat,
    key: &'a [Value],
    /// The sort prefix at which it ends.
    last: &'a str,
}

fn sort_prefix(found: Located<'_>) -> &str {
    found.keys.map_or("", |keys| &keys.sort.prefix)
}

impl<'a> Collection<'a> {
    /// `None` if the binding has the children elsewhere, or other items between them and their parent.
    pub(crate) fn of(codec: &'a DynamoCodec, request: &'a JoinRequest) -> Option<Self> {
        let Request::Get { fetch, keys } = &request.root else { return None };
        let ([key], parent) = (&keys[..], codec.locate(fetch.structure).ok()?) else { return None };
        let keys = parent.keys.filter(|_| parent.structure.shape.descending.is_empty())?;
        let is_member = |found: &Located<'_>| {
            found.index.is_none()
                && found.table.name == parent.table.name
                && found.keys.is_some_and(|it| it.partition.prefix == keys.partition.prefix)
        };
        let children =
            request.joined.iter().map(|it| codec.locate(it.fetch.structure).ok().filter(is_member).map(sort_prefix));
        let run: BTreeSet<&str> = children.chain([Some(sort_prefix(parent))]).collect::<Option<_>>()?;
        let (least, greatest) = (*run.first()?, *run.last()?);
        let last = if sort_prefix(parent) == least { greatest } else { least };
        let collection = Self { request, parent: (parent, fetch), keys, key, last };
        let mut others = codec.all().filter(is_member).map(sort_prefix).filter(|prefix| !run.contains(prefix));
        let is_served = |it: &Joined| it.limit.is_none() || (request.joined.len() == 1 && collection.is_in_order(it));
        ([least, greatest].contains(&sort_prefix(parent))
            && !others.any(|prefix| (least..greatest).contains(&prefix))
            && request.joined.iter().all(is_served))
        .then_some(collection)
    }

    fn is_forward(&self) -> bool {
        self.last > self.keys.sort.prefix.as_str()
    }

    /// Whether the query gives these children in the direction that is wanted.
    fn is_in_order(&self, joined: &Joined) -> bool {
        (joined.reverse == is_backward(&self.parent.0.codec.schema[joined.fetch.structure].shape)) == self.is_forward()
    }

    pub(crate) fn query(&self) -> Result<Command, CodecError> {
        let ((parent, fetch), KeyFormat { partition, sort }) = (self.parent, self.keys);
        let value =
            partition.encode(&parent.structure.shape, self.key).map_err(|problem| parent.unrepresentable(problem))?;
        let range = match self.is_forward() {
            true => SortCondition::Between(sort.prefix.clone(), format!("{}{AFTER_SEPARATOR}", self.last)),
            false => SortCondition::Between(self.last.to_owned(), sort.prefix.clone()),
        };
        let mut names = Expressions::default();
        let own = names.compare(&partition.attribute, "=", "pk", AttributeValue::S(value));
        let condition = format!("{own} AND {}", key_condition::sort_test(&sort.attribute, range, &mut names));
        let limit = self.request.joined.iter().find_map(|it| it.limit);
        Ok(Command::from(Operation::Query(Query {
            table_name: parent.table.name.clone(),
            consistent_read: fetch.consistency == Consistency::Strong,
            key_condition_expression: Some(condition),
            scan_index_forward: Some(self.is_forward()),
            limit: limit.map(|limit| i32::try_from(limit.saturating_add(1)).unwrap_or(i32::MAX)),
            placeholders: names.placeholders,
            ..Query::default()
        })))
    }

    /// Items of other types are passed over: another version of the layout may have some in the run.
    pub(crate) fn reply(&self, response: Response) -> Result<Reply, CodecError> {
        let Response::Items { items, more } = response else {
            return Err(CodecError::Malformed("a read was answered without items".to_owned()));
        };
        let rows = |fetch: &Fetch| {
            let found = self.parent.0.codec.locate(fetch.structure)?;
            let is_own = |item: &&Item| matches!(item.get(&self.keys.sort.attribute), Some(AttributeValue::S(key)) if key.split(SEPARATOR).next() == Some(sort_prefix(found)));
            decode::rows(found, fetch, items.iter().filter(is_own))
        };
        let run = |joined: &Joined| {
            let (mut rows, is_in_order) = (rows(&joined.fetch)?, self.is_in_order(joined));
            if more && (rows.is_empty() || !is_in_order) {
                return Ok(Vec::new());
            }
            if !is_in_order {
                rows.reverse();
            }
            let limit = joined.limit.unwrap_or(usize::MAX);
            let more = more || rows.len() > limit;
            rows.truncate(limit);
            Ok(vec![(self.key.to_vec(), Run { rows, more })])
        };
        let found = self.request.joined.iter().map(run).collect::<Result<_, CodecError>>()?;
        Ok(Reply::Joined(Box::new(JoinReply { root: Reply::Found(vec![rows(self.parent.1)?.pop()]), found })))
    }
}
