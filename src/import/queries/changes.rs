//! `INSERT`, `UPDATE` and `DELETE` as writes.

use sqlparser::ast::{AssignmentTarget, BinaryOperator, Delete, Expr, FromTable, Insert, OnConflictAction, OnInsert};
use sqlparser::ast::{SetExpr, TableFactor, TableObject, TableWithJoins, Update};

use super::conditions::{Conditions, is_given};
use super::scope::{Scope, find_table, parts};
use super::{Keys, Skip, Translated};
use crate::import::mapping::{Mapped, Mapping, Part};
use crate::import::yaml::{list, text};

fn write(verb: &str, subject: &str, keys: Keys, losses: Vec<String>) -> Translated {
    Translated { name: format!("{verb} {subject}"), is_read: false, keys, losses }
}

fn link(mapping: &Mapping<'_>, verb: &'static str, junction: &Mapped<'_>) -> Translated {
    let hop = format!("{}.{}", mapping.tables[junction.references[0].target].name, junction.references[1].name);
    write(verb, &junction.table.name, vec![(verb, text(&hop))], Vec::new())
}

pub(super) fn insert(mapping: &Mapping<'_>, insert: &Insert) -> Result<Translated, Skip> {
    let TableObject::TableName(name) = &insert.table else {
        return Err("it inserts into something that is no table".to_owned());
    };
    let mapped = &mapping.tables[find_table(mapping, name)?];
    let rows = match insert.source.as_ref().map(|source| &*source.body) {
        Some(SetExpr::Values(values)) => values.rows.len(),
        None => 1,
        Some(_) => return Err("it inserts what a query gives".to_owned()),
    };
    let mut losses =
        Vec::from_iter((rows > 1).then(|| format!("it inserts {rows} rows, and the write one; raise its rate")));
    if mapped.is_junction {
        return Ok(Translated { losses, ..link(mapping, "link", mapped) });
    }
    let yields = matches!(&insert.on, Some(OnInsert::OnConflict(on)) if on.action == OnConflictAction::DoNothing);
    let replaces = (insert.on.is_some() && !yields) || insert.replace_into;
    losses.extend(
        replaces.then(|| "it changes a row that is there; the write only inserts, so add an update".to_owned()),
    );
    let mut keys = vec![("insert", text(&mapped.name))];
    keys.extend((yields || replaces || insert.ignore || insert.or.is_some()).then(|| ("if_absent", "true".to_owned())));
    Ok(write("add", &mapped.name, keys, losses))
}

/// The `where` of a change to the first table. One that names a record by its key needs none.
fn target(scope: &Scope<'_>) -> Result<(Keys, Vec<String>), Skip> {
    let routes = scope.routes(0).ok_or("its joins don't tie each table to the others once")?;
    let Conditions { all, tested, losses, .. } = Conditions::new(scope, &routes)?;
    let key = scope.mapping.key_columns(scope.aliases[0].table);
    let is_keyed = tested.len() == key.len() && key.iter().all(|column| tested.contains(&((0, *column), true)));
    match (all.is_empty(), is_keyed) {
        (true, _) => Err("it changes every row".to_owned()),
        (_, true) => Ok((Keys::new(), losses)),
        _ => Ok((vec![("where", list(all))], losses)),
    }
}

pub(super) fn update(mapping: &Mapping<'_>, update: &Update) -> Result<Translated, Skip> {
    (update.from.is_none() && update.limit.is_none()).then_some(()).ok_or("it has FROM or LIMIT")?;
    let scope = Scope::new(mapping, std::slice::from_ref(&update.table), update.selection.as_ref())?;
    let (mapped, mut set, mut increment) = (scope.mapped(0), Vec::new(), Vec::new());
    (!mapped.is_junction).then_some(()).ok_or("it changes a pair, which can only be linked or unlinked")?;
    let (conditions, mut losses) = target(&scope)?;
    for assignment in &update.assignments {
        let AssignmentTarget::ColumnName(name) = &assignment.target else {
            return Err("it sets a list of columns at once".to_owned());
        };
        let column = parts(name).pop().and_then(|name| mapped.table.column(&name));
        let (column, part) = column
            .and_then(|column| Some((column, mapped.part(column)?)))
            .ok_or_else(|| format!("there is no column {name}"))?;
        let adds = matches!(&assignment.value, Expr::BinaryOp { left, op: BinaryOperator::Plus | BinaryOperator::Minus, right }
            if scope.cell(left) == Ok((0, column)) && is_given(right) && part == Part::Column(column) && mapped.table.columns[column].ty.is_number());
        if !adds && !is_given(&assignment.value) {
            losses.push(format!("the caller has to work out the new value of {name}"));
        }
        let names = if adds { &mut increment } else { &mut set };
        names.extend((!names.contains(&mapped.part_name(part))).then(|| mapped.part_name(part)));
    }
    let subject = format!(
        "{} {}",
        mapped.name,
        [&set[..], &increment].concat().iter().take(2).copied().collect::<Vec<_>>().join(" ")
    );
    let changed = [("set", set), ("increment", increment)].into_iter().filter(|(_, names)| !names.is_empty());
    let keys = [("update", text(&mapped.name))]
        .into_iter()
        .chain(changed.map(|(key, names)| (key, list(names))))
        .chain(conditions);
    Ok(write("update", &subject, keys.collect(), losses))
}

pub(super) fn delete(mapping: &Mapping<'_>, delete: &Delete) -> Result<Translated, Skip> {
    let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
    let is_plain =
        matches!(&from[..], [TableWithJoins { relation: TableFactor::Table { .. }, joins }] if joins.is_empty());
    (is_plain && delete.using.is_none() && delete.limit.is_none()).then_some(()).ok_or("it has a join or LIMIT")?;
    let scope = Scope::new(mapping, from, delete.selection.as_ref())?;
    let mapped = scope.mapped(0);
    if mapped.is_junction {
        let routes = scope.entities().find_map(|alias| scope.routes(alias)).unwrap_or_default();
        let named = Conditions::new(&scope, &routes)?.tested.iter().filter(|(_, is_equal)| *is_equal).count();
        let loss = "it removes any number of pairs, and the write one; raise its rate";
        let losses = Vec::from_iter((named < mapped.table.columns.len()).then(|| loss.to_owned()));
        return Ok(Translated { losses, ..link(mapping, "unlink", mapped) });
    }
    let (conditions, losses) = target(&scope)?;
    Ok(write("delete", &mapped.name, [vec![("delete", text(&mapped.name))], conditions].concat(), losses))
}
