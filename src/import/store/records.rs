//! What sample records show of a table: its fields, their sizes and values, and the records inside them.

use std::collections::BTreeMap;

use super::json::{Node, Record};
use super::schema::ID;
use crate::import::database::{Column, ForeignKey, Table, TableName, Unique};
use crate::value::Type;

/// An object with more different keys than this is a map, or a document of no fixed form. Our own judgement.
const MOST_FIELDS: usize = 50;
/// How deep objects, and records inside records, are followed.
const DEEPEST: usize = 4;

/// Adds the columns and facts of `records` to a table of `rows`. It gives a table for each list of objects.
pub(super) fn measure(table: &mut Table, records: &[Record], rows: u64) -> Vec<Table> {
    table.rows = Some(rows);
    let mut lists = Vec::new();
    let flat = Vec::from_iter(records.iter().map(without_id));
    add_columns(table, &Vec::from_iter(&flat), ("", records.len()), &mut lists);
    let keyed = records.first().and_then(|record| record.get("_id")).map(|id| match id {
        Node::Object(parts) => Vec::from_iter(
            table
                .columns
                .iter()
                .map(|it| it.name.clone())
                .filter(|name| parts.keys().any(|part| name.split('.').next() == Some(part))),
        ),
        _ => vec![ID.to_owned()],
    });
    let guessed = || {
        table.columns.iter().find(|it| it.name.eq_ignore_ascii_case(ID) && !it.nullable).map(|it| vec![it.name.clone()])
    };
    let key = keyed.or_else(|| table.primary.as_ref().map(|key| key.columns.clone())).or_else(guessed);
    // A key that a schema implied and the records lack is still there, in an attribute that joins its parts.
    for name in key.iter().flatten() {
        table.columns.extend(table.column(name).is_none().then(|| Column::new(name, Type::String)));
    }
    table.primary = key.map(|columns| Unique { columns, ..Unique::default() });
    lists.into_iter().flat_map(|(name, lists)| children(table, &name, &lists, records.len())).collect()
}

/// MongoDB's `_id` as the field `id`, or as its parts.
fn without_id(record: &Record) -> Record {
    let mut record = record.clone();
    match record.remove("_id") {
        Some(Node::Object(parts)) => parts.into_iter().for_each(|(name, part)| merge(&mut record, name, part)),
        id => record.extend(id.map(|id| (ID.to_owned(), id))),
    }
    record
}

fn merge(record: &mut Record, name: String, node: Node) {
    match (record.get_mut(&name), node) {
        (Some(Node::Object(held)), Node::Object(more)) => held.extend(more),
        (_, node) => _ = record.insert(name, node),
    }
}

/// `within` is the path to the objects, and how many records have been sampled.
fn add_columns(
    table: &mut Table,
    objects: &[&Record],
    (within, sampled): (&str, usize),
    lists: &mut Vec<(String, Vec<Vec<Record>>)>,
) {
    let mut fields: BTreeMap<&String, Vec<&Node>> = BTreeMap::new();
    objects.iter().copied().flatten().for_each(|(name, node)| fields.entry(name).or_default().push(node));
    for (name, nodes) in fields {
        let path = format!("{within}{name}");
        let inner = nodes
            .iter()
            .map(|node| if let Node::Object(record) = node { Some(record) } else { None })
            .collect::<Option<Vec<_>>>();
        let is_regular = |inner: &Vec<&Record>| {
            let names = std::collections::BTreeSet::from_iter(inner.iter().flat_map(|it| it.keys()));
            path.matches('.').count() < DEEPEST && (1..=MOST_FIELDS).contains(&names.len())
        };
        if let Some(inner) =
            inner.filter(is_regular).filter(|_| table.column(&path).is_none() && records_in(&nodes).is_none())
        {
            add_columns(table, &inner, (&format!("{path}."), sampled), lists);
        } else if let Some(found) = records_in(&nodes) {
            table.columns.retain(|column| column.name != path);
            lists.push((path, found));
        } else {
            add_column(table, &path, &nodes, sampled);
        }
    }
}

/// The records in each value, if all are lists of objects, or maps to objects from keys that are no names of fields.
fn records_in(nodes: &[&Node]) -> Option<Vec<Vec<Record>>> {
    let object = |node: &Node| if let Node::Object(record) = node { Some(record.clone()) } else { None };
    let is_name =
        |key: &String| key.starts_with(char::is_alphabetic) && key.chars().all(|it| it.is_alphanumeric() || it == '_');
    let lists = nodes.iter().map(|node| match node {
        Node::List(items) => items.iter().map(object).collect(),
        Node::Object(entries) if !entries.keys().any(is_name) => entries.values().map(object).collect(),
        _ => None,
    });
    lists.collect::<Option<Vec<Vec<Record>>>>().filter(|lists| lists.iter().any(|list| !list.is_empty()))
}

/// The narrowest type that holds both.
fn widened(a: Type, b: &Type) -> Type {
    match (&a, b) {
        _ if a == *b => a,
        (Type::Json, _) | (_, Type::Json) => Type::Json,
        (Type::Decimal { scale: a }, Type::Decimal { scale: b }) => Type::Decimal { scale: *a.max(b) },
        (Type::Int, Type::Decimal { .. }) => b.clone(),
        (Type::Decimal { .. }, Type::Int) => a,
        _ if a.is_number() && b.is_number() => Type::Float,
        _ => Type::String,
    }
}

fn bytes(node: &Node) -> usize {
    match node {
        Node::Scalar(.., bytes) => *bytes,
        // As JSON, with its quotes and commas.
        Node::List(items) | Node::Set(items) => 2 + items.iter().map(|item| bytes(item) + 3).sum::<usize>(),
        Node::Object(fields) => 2 + fields.iter().map(|(name, node)| name.len() + bytes(node) + 6).sum::<usize>(),
    }
}

fn mean_and_most(amounts: &[usize]) -> Option<(f64, u64)> {
    Some((amounts.iter().sum::<usize>() as f64 / amounts.len() as f64, *amounts.iter().max()? as u64))
}

fn add_column(table: &mut Table, name: &str, nodes: &[&Node], sampled: usize) {
    let lists = nodes.iter().map(|node| match node {
        Node::List(items) | Node::Set(items) => {
            Some(items).filter(|items| items.iter().all(|item| item.text().is_some()))
        }
        _ => None,
    });
    let lists = lists.collect::<Option<Vec<_>>>();
    let values = lists.as_ref().map_or_else(|| nodes.to_vec(), |lists| lists.iter().copied().flatten().collect());
    let types = values.iter().map(|node| if let Node::Scalar(ty, ..) = node { ty } else { &Type::Json });
    let scalar =
        types.fold(None, |held, ty| Some(held.map_or(ty.clone(), |held| widened(held, ty)))).unwrap_or(Type::String);
    let ty = match &lists {
        Some(_) if nodes.iter().any(|node| matches!(node, Node::Set(_))) => Type::Set(Box::new(scalar)),
        Some(_) => Type::List(Box::new(scalar)),
        None => scalar,
    };
    let at = table.columns.iter().position(|column| column.name == name).unwrap_or_else(|| {
        table.columns.push(Column { is_nested: name.contains('.'), ..Column::new(name, ty) });
        table.columns.len() - 1
    });
    let (rows, column) = (table.rows.unwrap_or(0) as f64, &mut table.columns[at]);
    let present = nodes.len() as f64 / sampled as f64;
    (column.nullable, column.facts.absent) = (present < 1.0, Some(1.0 - present));
    column.facts.sizes = mean_and_most(&Vec::from_iter(values.iter().map(|node| bytes(node))));
    column.facts.items = lists
        .filter(|_| column.ty.element().is_some())
        .and_then(|lists| mean_and_most(&Vec::from_iter(lists.iter().map(|list| list.len()))));

    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    values.iter().filter_map(|node| node.text()).for_each(|text| *counts.entry(text).or_default() += 1);
    let (seen, different) = (values.len() as f64, counts.len() as f64);
    let (once, all) = (counts.values().filter(|count| **count == 1).count() as f64, (rows * present).max(seen));
    // Haas and Stokes's estimator, as PostgreSQL's ANALYZE has it.
    column.facts.distinct = Some((seen * different / (seen - once + once * seen / all)).min(all).round() as u64);
    column.facts.hottest = counts.values().max().filter(|most| **most > 1).map(|most| *most as f64 / sampled as f64);
}

/// The table of the records in the lists at `path`, and those of theirs. Each belongs to the record that it is in.
fn children(parent: &Table, path: &str, lists: &[Vec<Record>], sampled: usize) -> Vec<Table> {
    let Some(key) = parent.primary.as_ref().filter(|_| parent.name.matches(' ').count() < DEEPEST) else {
        return Vec::new();
    };
    let (records, entity) = (lists.concat(), crate::import::names::entity(&parent.name));
    let rows = (parent.rows.unwrap_or(0) as f64 * records.len() as f64 / sampled as f64).round() as u64;
    let mut table = Table { name: format!("{entity} {path}"), line: parent.line, ..Table::default() };
    let columns = Vec::from_iter(key.columns.iter().map(|name| format!("{entity} {name}")));
    for (own, theirs) in columns.iter().zip(parent.positions(&key.columns).unwrap_or_default()) {
        table.columns.push(Column { nullable: false, ..Column::new(own, parent.columns[theirs].ty.clone()) });
    }
    let (target, largest) =
        (TableName { schema: None, name: parent.name.clone() }, lists.iter().map(|list| list.len() as u64).max());
    table.foreign_keys.push(ForeignKey {
        columns,
        target,
        largest,
        cascades: true,
        line: parent.line,
        ..ForeignKey::default()
    });
    let further = measure(&mut table, &records, rows);
    [table].into_iter().chain(further).collect()
}

/// A scan gives whole partitions, so a `share` of the rows has only that share of the partition key's values.
pub(super) fn from_whole_partitions(table: &mut Table, key: &str, share: f64) {
    if let Some(facts) = table.column(key).map(|at| &mut table.columns[at].facts) {
        facts.distinct = facts.distinct.map(|seen| ((seen as f64 / share) as u64).min(table.rows.unwrap_or(u64::MAX)));
        facts.hottest = facts.hottest.map(|hottest| hottest * share);
    }
}
