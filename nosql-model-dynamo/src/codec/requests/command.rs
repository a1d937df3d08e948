//! DynamoDB's requests as data. An operation's input serializes as the API's own JSON.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::codec::values::{AttributeValue, Item};

/// What a driver sends as one request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Command {
    /// The operation and its input.
    #[serde(flatten)]
    pub operation: Operation,
    /// A transaction's updates whose only condition is that they create no item. If nothing else cancels the
    /// transaction, it is sent again without those that failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub drop_if_missing: Vec<usize>,
}

impl From<Operation> for Command {
    fn from(operation: Operation) -> Self {
        Self { operation, drop_if_missing: Vec::new() }
    }
}

/// An operation of the API.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "operation", content = "input", rename_all_fields = "PascalCase")]
#[non_exhaustive]
pub enum Operation {
    /// Answered by [`Response::Items`].
    GetItem(GetItem),
    /// Answered by [`Response::Items`], once no key is left unprocessed.
    BatchGetItem {
        /// The keys, by table.
        request_items: BTreeMap<String, KeysAndAttributes>,
    },
    /// Answered by [`Response::Items`] or [`Response::Count`], from as many pages as it takes to reach the limit.
    Query(Query),
    /// Answered by [`Response::Items`], from all pages.
    Scan(Query),
    /// Stores an item.
    PutItem(Write),
    /// Changes an item.
    UpdateItem(Write),
    /// Removes an item.
    DeleteItem(Write),
    /// Answered by [`Response::Done`], once no write is left unprocessed.
    BatchWriteItem {
        /// The writes, by table.
        request_items: BTreeMap<String, Vec<BatchWrite>>,
    },
    /// Applies all its actions, or none.
    TransactWriteItems {
        /// The actions.
        transact_items: Vec<Action>,
    },
}

/// What the `#name` and `:value` in a request's expressions stand for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Placeholders {
    /// `ExpressionAttributeNames`.
    #[serde(rename = "ExpressionAttributeNames", skip_serializing_if = "BTreeMap::is_empty")]
    pub names: BTreeMap<String, String>,
    /// `ExpressionAttributeValues`.
    #[serde(rename = "ExpressionAttributeValues", skip_serializing_if = "BTreeMap::is_empty")]
    pub values: BTreeMap<String, AttributeValue>,
}

/// The input of GetItem.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "PascalCase")]
#[non_exhaustive]
pub struct GetItem {
    /// The table.
    pub table_name: String,
    /// The item's key.
    pub key: Item,
    /// Whether the read is strongly consistent.
    pub consistent_read: bool,
    /// The attributes wanted, unless all are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub projection_expression: Option<String>,
    /// The names in the projection.
    #[serde(flatten)]
    pub placeholders: Placeholders,
}

/// One table's part of a BatchGetItem.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "PascalCase")]
#[non_exhaustive]
pub struct KeysAndAttributes {
    /// The items' keys.
    pub keys: Vec<Item>,
    /// Whether the reads are strongly consistent.
    pub consistent_read: bool,
    /// The attributes wanted, unless all are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub projection_expression: Option<String>,
    /// The names in the projection.
    #[serde(flatten)]
    pub placeholders: Placeholders,
}

/// The input of Query or Scan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "PascalCase")]
#[non_exhaustive]
pub struct Query {
    /// The table.
    pub table_name: String,
    /// The index, if one is read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index_name: Option<String>,
    /// A query's keys.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_condition_expression: Option<String>,
    /// What picks a scan's item type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter_expression: Option<String>,
    /// The attributes wanted, unless all are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub projection_expression: Option<String>,
    /// `COUNT`, if no items are wanted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub select: Option<&'static str>,
    /// Whether a query's keys ascend.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scan_index_forward: Option<bool>,
    /// The most items wanted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i32>,
    /// Whether the read is strongly consistent.
    pub consistent_read: bool,
    /// The names and values in the expressions.
    #[serde(flatten)]
    pub placeholders: Placeholders,
}

/// The input of PutItem, UpdateItem or DeleteItem, or an action of a transaction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "PascalCase")]
#[non_exhaustive]
pub struct Write {
    /// The table.
    pub table_name: String,
    /// What a put stores; otherwise empty.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub item: Item,
    /// The item's key; empty in a put.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub key: Item,
    /// What an update changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub update_expression: Option<String>,
    /// What must hold of the stored item.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition_expression: Option<String>,
    /// `ALL_NEW` or `ALL_OLD`, if the write is to be answered by [`Response::Items`] with its item. Never in a transaction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub return_values: Option<&'static str>,
    /// The names and values in the expressions.
    #[serde(flatten)]
    pub placeholders: Placeholders,
}

/// One action of a transaction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Action {
    /// Stores an item.
    Put(Write),
    /// Changes an item.
    Update(Write),
    /// Removes an item.
    Delete(Write),
    /// Only checks a condition.
    ConditionCheck(Write),
}

/// One write of a batch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all_fields = "PascalCase")]
pub enum BatchWrite {
    /// Stores an item.
    PutRequest {
        /// The item.
        item: Item,
    },
    /// Removes an item.
    DeleteRequest {
        /// Its key.
        key: Item,
    },
}

/// What a driver got for one [`Command`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Response {
    /// The items that a read found.
    Items {
        /// In a query's order.
        items: Vec<Item>,
        /// Whether the last page had a `LastEvaluatedKey`.
        more: bool,
    },
    /// What a query counted.
    Count(u64),
    /// The write applied.
    Done,
    /// Nothing applied, as the condition of the action at this position failed: 0, outside a transaction.
    ConditionFailed(usize),
    /// Nothing applied, as another transaction held an item.
    Conflict,
}

impl Write {
    /// Whether it adds to a number, and so can't be sent again when its outcome is unknown.
    pub fn adds(&self) -> bool {
        // Names and values are placeholders, so the word is the clause's.
        self.update_expression
            .as_deref()
            .is_some_and(|update| update.split(' ').any(|word| matches!(word, "ADD" | "+")))
    }
}
