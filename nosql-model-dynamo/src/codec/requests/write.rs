//! Commits as single writes, batches and transactions.

use std::collections::BTreeMap;

use nosql_model_core::backend::CodecError;
use nosql_model_core::request::{Edit, Guard, Modification, Mutation};
use nosql_model_core::value::{Timestamp, Value};

use super::command::{Action, BatchWrite, Command, Operation, Write};
use super::condition::condition;
use super::expression::Expressions;
use super::item;
use super::level::Level;
use crate::binding::names::{PK, TTL};
use crate::capabilities::{
    EXPRESSION_BYTES, EXPRESSION_OPERATORS, TRANSACTION_BYTES, TRANSACTION_ITEMS, WRITES_PER_BATCH,
};
use crate::codec::values::{Attribute, AttributeValue};
use crate::codec::{DynamoCodec, Located};
use crate::size::item_bytes;

pub(crate) fn commit(
    codec: &DynamoCodec,
    mutations: &[Mutation],
    atomic: bool,
    now: Timestamp,
) -> Result<Vec<Command>, CodecError> {
    let actions = mutations.iter().map(|mutation| action(codec.locate(mutation.structure)?, mutation, now, false));
    let actions = actions.collect::<Result<Vec<_>, _>>()?;
    if actions.len() <= 1 {
        return Ok(actions.into_iter().map(alone).collect());
    }
    if atomic {
        return transaction(codec, mutations, actions).map(|command| vec![command]);
    }
    if mutations.iter().any(|mutation| mutation.guard != Guard::None) {
        return Err(CodecError::Unsupported("several mutations with a guard must be atomic".to_owned()));
    }
    let (batched, updates): (Vec<_>, Vec<_>) =
        actions.into_iter().partition(|action| matches!(action, Action::Put(_) | Action::Delete(_)));
    Ok(batched.chunks(WRITES_PER_BATCH).map(batch).chain(updates.into_iter().map(alone)).collect())
}

pub(crate) fn modify(codec: &DynamoCodec, modification: &Modification, now: Timestamp) -> Result<Command, CodecError> {
    let mut action = action(codec.locate(modification.mutation.structure)?, &modification.mutation, now, true)?;
    let (write, version) = match &mut action {
        Action::Delete(write) => (write, "ALL_OLD"),
        Action::Put(write) | Action::Update(write) | Action::ConditionCheck(write) => (write, "ALL_NEW"),
    };
    write.return_values = (!modification.returning.is_empty()).then_some(version);
    Ok(alone(action))
}

/// Whether a failed condition only says that there was nothing to update.
pub(super) fn may_miss(mutation: &Mutation) -> bool {
    mutation.guard == Guard::None && matches!(mutation.edit, Edit::Update { .. })
}

fn alone(action: Action) -> Command {
    Command::from(match action {
        Action::Put(write) => Operation::PutItem(write),
        Action::Update(write) | Action::ConditionCheck(write) => Operation::UpdateItem(write),
        Action::Delete(write) => Operation::DeleteItem(write),
    })
}

fn batch(actions: &[Action]) -> Command {
    if let [action] = actions {
        return alone(action.clone());
    }
    let mut request_items: BTreeMap<String, Vec<BatchWrite>> = BTreeMap::new();
    for action in actions {
        let write = input(action);
        request_items.entry(write.table_name.clone()).or_default().push(match action {
            Action::Put(_) => BatchWrite::PutRequest { item: write.item.clone() },
            _ => BatchWrite::DeleteRequest { key: write.key.clone() },
        });
    }
    Operation::BatchWriteItem { request_items }.into()
}

fn input(action: &Action) -> &Write {
    let (Action::Put(write) | Action::Update(write) | Action::Delete(write) | Action::ConditionCheck(write)) = action;
    write
}

fn transaction(codec: &DynamoCodec, mutations: &[Mutation], actions: Vec<Action>) -> Result<Command, CodecError> {
    // The limit is on the items, so an update or a delete counts with all that is known of its item.
    let size = |(mutation, action): (&Mutation, &Action)| {
        let (write, found) = (input(action), codec.locate(mutation.structure).ok());
        let known = |at: usize| item::attribute(found?, at, mutation.row.get(at)).ok();
        let mut held = write.key.clone();
        (0..mutation.row.len()).filter_map(known).for_each(|(attribute, value)| attribute.store(&mut held, value));
        item_bytes(if write.item.is_empty() { &held } else { &write.item })
    };
    let (items, bytes) = (actions.len(), mutations.iter().zip(&actions).map(size).sum::<usize>());
    if items > TRANSACTION_ITEMS || bytes > TRANSACTION_BYTES {
        let allowed = format!("DynamoDB allows {TRANSACTION_ITEMS} items and {TRANSACTION_BYTES} bytes");
        let problem = format!("it has {items} items of {bytes} bytes, and {allowed}");
        return Err(CodecError::Unrepresentable { place: "a transaction".to_owned(), problem });
    }
    Ok(Command {
        operation: Operation::TransactWriteItems { transact_items: actions },
        drop_if_missing: (0..items).filter(|at| mutations.get(*at).is_some_and(may_miss)).collect(),
    })
}

fn action(found: Located<'_>, mutation: &Mutation, now: Timestamp, if_live: bool) -> Result<Action, CodecError> {
    if found.index.is_some() {
        return Err(found.unsupported("an index can't be written"));
    }
    for terse in [false, true] {
        let write = write(found, mutation, (now, if_live), Expressions::new(terse))?;
        let expressions = [&write.update_expression, &write.condition_expression];
        if expressions.into_iter().flatten().all(|expression| fits(expression)) {
            return Ok(match mutation.edit {
                Edit::Put { .. } => Action::Put(write),
                Edit::Delete => Action::Delete(write),
                _ if write.update_expression.is_none() => Action::ConditionCheck(write),
                _ => Action::Update(write),
            });
        }
    }
    Err(found.unrepresentable(format!(
        "the write names more attributes than an expression of {EXPRESSION_BYTES} bytes and {EXPRESSION_OPERATORS} operators holds"
    )))
}

/// Names and values are placeholders, so every such word is an operator or a function. In an update, `=` is neither.
fn fits(expression: &str) -> bool {
    let compares = !["SET ", "REMOVE ", "ADD "].iter().any(|verb| expression.starts_with(verb));
    let is_operator = |word: &&str| {
        word.contains('(')
            || matches!(*word, "AND" | "OR" | "NOT" | "+")
            || (compares && word.ends_with(['=', '<', '>']))
    };
    expression.len() <= EXPRESSION_BYTES && expression.split(' ').filter(is_operator).count() <= EXPRESSION_OPERATORS
}

fn write(
    found: Located<'_>,
    mutation: &Mutation,
    (now, if_live): (Timestamp, bool),
    mut names: Expressions,
) -> Result<Write, CodecError> {
    let row = &mutation.row;
    let mut write = Write { table_name: found.table.name.clone(), ..Write::default() };
    match mutation.edit {
        Edit::Put { .. } => write.item = item::whole(found, row)?,
        _ => write.key = item::key(found, row)?,
    }
    let changes = match &mutation.edit {
        Edit::Put { .. } | Edit::Delete => Changes::default(),
        Edit::Update { set, add } => update(found, row, set, add)?,
        Edit::Accumulate => {
            let key_len = found.structure.shape.key_len();
            let set =
                item::body(found, row, key_len)?.into_iter().map(|(name, value)| (named(name), Some(value))).collect();
            Changes { set, add: attributes(found, row, key_len..found.attributes.len())? }
        }
        _ => return Err(CodecError::unknown_kind()),
    };
    write.update_expression = changes.expression(&Level::all(found, mutation)?[1..], &mut names)?;
    write.condition_expression = condition(found, mutation, (now, if_live), &mut names)?;
    write.placeholders = names.placeholders;
    Ok(write)
}

/// Attributes, each with its value or `None` if that is absent.
type Attributes = Vec<(Attribute, Option<AttributeValue>)>;

fn named(name: String) -> Attribute {
    Attribute { name, ..Attribute::default() }
}

#[derive(Default)]
struct Changes {
    set: Attributes,
    add: Attributes,
}

fn attributes(
    found: Located<'_>,
    row: &[Value],
    columns: impl Iterator<Item = usize>,
) -> Result<Attributes, CodecError> {
    columns
        .map(|at| item::attribute(found, at, row.get(at)).map(|(attribute, value)| (attribute.clone(), value)))
        .collect()
}

fn update(found: Located<'_>, row: &[Value], set: &[usize], add: &[usize]) -> Result<Changes, CodecError> {
    let mut changes = Changes {
        set: attributes(found, row, set.iter().copied())?,
        add: attributes(found, row, add.iter().copied())?,
    };
    if found.structure.shape.expiry.iter().any(|expiry| set.contains(&expiry.column)) {
        changes.set.push((named(TTL.to_owned()), item::ttl(&found.structure.shape, row)));
    }
    for (index, keys) in found.indexes().filter_map(|index| Some((index, index.keys?))) {
        let inputs = index.structure.shape.inputs(&found.structure.shape);
        if add.iter().any(|at| inputs.contains(at)) {
            return Err(index.unsupported("a number in a composed key can be set, but not added to"));
        }
        if set.iter().any(|at| inputs.contains(at)) {
            let mut key = item::index_key(index, row)?.unwrap_or_default();
            let halves = keys.halves().into_iter().filter(|half| half.attribute != PK);
            changes.set.extend(halves.map(|half| (named(half.attribute.clone()), key.remove(&half.attribute))));
        }
    }
    Ok(changes)
}

impl Changes {
    fn expression(self, embedded: &[Level<'_>], names: &mut Expressions) -> Result<Option<String>, CodecError> {
        let (mut set, mut remove, mut add) = (Vec::new(), Vec::new(), Vec::new());
        for (attribute, value) in self.set {
            let path = names.path(attribute.path());
            match value {
                Some(value) => set.push(format!("{path} = {}", names.value(attribute.label(), value))),
                None => remove.push(path),
            }
        }
        for (attribute, amount) in self.add.into_iter().filter_map(|(attribute, amount)| Some((attribute, amount?))) {
            let (path, amount) = (names.path(attribute.path()), names.value(attribute.label(), amount));
            // ADD takes only an item's own attributes.
            if attribute.inner.is_empty() {
                add.push(format!("{path} {amount}"));
            } else {
                let zero = names.value("zero", AttributeValue::N("0".to_owned()));
                set.push(format!("{path} = if_not_exists({path}, {zero}) + {amount}"));
            }
        }
        for level in embedded {
            level.edit(&mut set, &mut remove, names)?;
        }
        let clauses =
            [("SET", set), ("REMOVE", remove), ("ADD", add)].into_iter().filter(|(_, parts)| !parts.is_empty());
        let clauses: Vec<String> = clauses.map(|(verb, parts)| format!("{verb} {}", parts.join(", "))).collect();
        Ok((!clauses.is_empty()).then(|| clauses.join(" ")))
    }
}

impl Level<'_> {
    fn edit(&self, set: &mut Vec<String>, remove: &mut Vec<String>, names: &mut Expressions) -> Result<(), CodecError> {
        let Mutation { row, edit, .. } = self.mutation;
        match edit {
            Edit::Put { .. } => set.push(format!("{} = {}", self.path(None, names), names.value("row", self.whole()?))),
            Edit::Delete => remove.push(self.path(None, names)),
            _ => {}
        }
        let assigned = if let Edit::Update { set, .. } = edit { &set[..] } else { &[] };
        for (at, adds) in assigned.iter().map(|at| (*at, false)).chain(self.added().into_iter().map(|at| (at, true))) {
            let (attribute, value) = self.attribute(at, row.get(at))?;
            let path = self.path(Some(attribute), names);
            match value.map(|value| names.value(attribute.label(), value)) {
                Some(amount) if adds => set.push(format!("{path} = {path} + {amount}")),
                Some(value) => set.push(format!("{path} = {value}")),
                None => remove.push(path),
            }
        }
        Ok(())
    }
}
