//! `INSERT`, `UPDATE` and `DELETE` as writes.

use sqlparser::ast::{
    BinaryOperator, ConflictTarget, Delete, Expr, FromTable, InTarget, Insert, LimitClause, OnConflict,
};
use sqlparser::ast::{
    OnConflictAction, OnInsert, OrderByExpr, OrderByKind, OrderBySort, Query, SetExpr, SqliteOnConflict,
};
use sqlparser::ast::{TableFactor, TableObject, TableWithJoins, Update, With};

use super::assignments::{Assignments, returning};
use super::conditions::{Conditions, bare};
use super::scope::{Scope, find_table, parts};
use super::select::GUESSED_LIMIT;
use super::{Keys, Skip, Translated};
use crate::import::mapping::{Mapped, Mapping};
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
    let table = find_table(mapping, name)?;
    let mapped = &mapping.tables[table];
    let rows: Vec<&[Expr]> = match insert.source.as_ref().map(|source| &*source.body) {
        Some(SetExpr::Values(values)) => values.rows.iter().map(|row| &row.content[..]).collect(),
        None => Vec::new(),
        Some(_) => return Err("it inserts what a query gives".to_owned()),
    };
    let batch = (rows.len() > 1).then(|| ("batch", rows.len().to_string()));
    if mapped.is_junction {
        let mut link = link(mapping, "link", mapped);
        link.keys.extend(batch);
        return Ok(link);
    }
    let alias = insert.table_alias.as_ref().map_or(&mapped.table.name, |alias| &alias.alias.value);
    let (scope, mut losses) = (Scope::bare(mapping, table, alias), Vec::new());
    let replaces = insert.replace_into || insert.or == Some(SqliteOnConflict::Replace);
    let (update, is_by_key) = match &insert.on {
        Some(OnInsert::OnConflict(OnConflict { conflict_target, action: OnConflictAction::DoUpdate(update) })) => {
            losses.extend(
                update.selection.as_ref().map(|_| "the write leaves out the WHERE of its DO UPDATE".to_owned()),
            );
            (Some(&update.assignments[..]), names_key(mapping, table, conflict_target.as_ref()))
        }
        Some(OnInsert::DuplicateKeyUpdate(assignments)) => (Some(&assignments[..]), names_key(mapping, table, None)),
        _ => (replaces.then_some(&[][..]), names_key(mapping, table, None)),
    };
    let (verb, assignments) = match update.filter(|_| is_by_key) {
        Some(assignments) => ("upsert", Assignments::of_update(&scope, assignments)?),
        None => {
            let loss =
                "it changes a row that has its unique values; an upsert goes by the key, so the write only inserts";
            losses.extend(update.map(|_| loss.to_owned()));
            let columns = Vec::from_iter(insert.columns.iter().map(|name| mapped.table.column(&parts(name).pop()?)));
            ("insert", Assignments::of_insert(mapped, &columns, &rows))
        }
    };
    let yields = verb == "insert" && (insert.on.is_some() || replaces || insert.ignore || insert.or.is_some());
    let mut keys =
        [vec![(verb, text(&mapped.name))], assignments.keys(), returning(&scope, insert.returning.as_ref())?].concat();
    keys.extend(yields.then(|| ("if_absent", "true".to_owned())).into_iter().chain(batch));
    Ok(write(if verb == "insert" { "add" } else { "save" }, &mapped.name, keys, [losses, assignments.losses].concat()))
}

/// Whether the conflict that a statement means is one of keys. With no target, any unique index can be meant.
fn names_key(mapping: &Mapping<'_>, table: usize, target: Option<&ConflictTarget>) -> bool {
    let (mapped, key) = (&mapping.tables[table], mapping.key_columns(table));
    match target {
        Some(ConflictTarget::Columns { columns, .. }) => {
            columns.len() == key.len()
                && columns.iter().all(|name| mapped.table.column(&name.value).is_some_and(|at| key.contains(&at)))
        }
        Some(ConflictTarget::OnConstraint(name)) => {
            mapped.table.primary.as_ref().is_some_and(|primary| primary.name == parts(name).pop())
        }
        None => mapped.uniques.is_empty() || !key.iter().any(|at| mapped.table.columns[*at].rises),
    }
}

/// Which rows of its first table a statement changes.
struct Rows<'s> {
    from: &'s [TableWithJoins],
    selection: Option<&'s Expr>,
    order: &'s [OrderByExpr],
    limit: Option<&'s Expr>,
}

impl<'s> Rows<'s> {
    /// Those of the subquery, if the statement is `… WHERE id IN (SELECT id … LIMIT n)`, or joins a `WITH` by key.
    fn picked(self, mapping: &Mapping<'_>, with: Option<&'s With>) -> Result<Self, Skip> {
        let (tested, subquery): (Vec<&Expr>, Option<&Query>) = match self.selection.map(bare) {
            Some(Expr::In { expr, target: InTarget::Subquery(query), negated: false, .. }) => (vec![expr], Some(query)),
            Some(Expr::BinaryOp { left, op: BinaryOperator::Eq, right }) => match bare(right) {
                Expr::Subquery(query) => (vec![left], Some(query)),
                _ => (vec![left, right], None),
            },
            _ => (Vec::new(), None),
        };
        let query = match (with.map(|with| &with.cte_tables[..]), subquery) {
            (None, None) => return Ok(self),
            (None, Some(query)) => query,
            (Some([only]), _) => &only.query,
            _ => return Err("it has several WITH queries".to_owned()),
        };
        let refusal = || "its subquery does more than pick the first rows of its own table by their key".to_owned();
        let (SetExpr::Select(select), Some(LimitClause::LimitOffset { limit: Some(limit), offset: None, .. })) =
            (&*query.body, &query.limit_clause)
        else {
            return Err(refusal());
        };
        let (outer, inner) =
            (Scope::new(mapping, self.from, None)?, Scope::new(mapping, &select.from, select.selection.as_ref())?);
        let table = outer.aliases[0].table;
        let is_key = |expr: &&Expr| {
            outer.cell(expr).is_ok_and(|(alias, column)| alias == 0 && mapping.key_columns(table) == [column])
        };
        let is_own = inner.aliases.first().is_some_and(|first| first.table == table) && select.projection.len() == 1;
        (is_own && tested.iter().any(is_key)).then_some(()).ok_or_else(refusal)?;
        let order = match query.order_by.as_ref().map(|order| &order.kind) {
            Some(OrderByKind::Expressions(order)) => &order[..],
            _ => &[],
        };
        Ok(Self { from: &select.from, selection: select.selection.as_ref(), order, limit: Some(limit) })
    }

    /// The `where`, `order_by` and `limit`. A change to a record that is named by its key needs none.
    fn keys(&self, mapping: &Mapping<'_>) -> Result<(Keys, Vec<String>), Skip> {
        let scope = Scope::new(mapping, self.from, self.selection)?;
        let routes = scope.routes(0).ok_or("its joins don't tie each table to the others once")?;
        let Conditions { all, optional, tested, mut losses, .. } = Conditions::new(&scope, &routes)?;
        optional.is_empty().then_some(()).ok_or("a write has no optional conditions")?;
        let key = mapping.key_columns(scope.aliases[0].table);
        if !all.is_empty() && all.len() == key.len() && key.iter().all(|column| tested.contains(&((0, *column), true)))
        {
            return Ok((Keys::new(), losses));
        }
        let mut keys = Keys::from_iter((!all.is_empty()).then(|| ("where", list(all))));
        let Some(limit) = self.limit else {
            return if keys.is_empty() { Err("it changes every row".to_owned()) } else { Ok((keys, losses)) };
        };
        let spell = |OrderByExpr { expr, options, .. }: &OrderByExpr| {
            let cell = scope.cell(expr)?;
            Ok(scope.path(&routes[cell.0], cell) + if options.sort == Some(OrderBySort::Desc) { " desc" } else { "" })
        };
        let mut order = self.order.iter().map(spell).collect::<Result<Vec<_>, Skip>>()?;
        if order.is_empty() {
            order.extend(key.iter().map(|column| scope.path(&[], (0, *column))));
        }
        let known = limit.to_string().parse::<u64>().ok();
        losses.extend(known.is_none().then(|| format!("its limit is a parameter, and {GUESSED_LIMIT} is a guess")));
        keys.extend([("order_by", list(order)), ("limit", known.unwrap_or(GUESSED_LIMIT).to_string())]);
        Ok((keys, losses))
    }
}

pub(super) fn update(mapping: &Mapping<'_>, update: &Update, with: Option<&With>) -> Result<Translated, Skip> {
    (update.from.is_none() || with.is_some()).then_some(()).ok_or("it has FROM")?;
    let from = std::slice::from_ref(&update.table);
    let rows =
        Rows { from, selection: update.selection.as_ref(), order: &update.order_by, limit: update.limit.as_ref() };
    let scope = Scope::new(mapping, from, None)?;
    let mapped = scope.mapped(0);
    (!mapped.is_junction).then_some(()).ok_or("it changes a pair, which can only be linked or unlinked")?;
    let (conditions, losses) = rows.picked(mapping, with)?.keys(mapping)?;
    let assignments = Assignments::of_update(&scope, &update.assignments)?;
    let subject = format!("{} {}", mapped.name, Vec::from_iter(assignments.names().take(2)).join(" "));
    let keys = [
        vec![("update", text(&mapped.name))],
        assignments.keys(),
        conditions,
        returning(&scope, update.returning.as_ref())?,
    ];
    Ok(write("update", &subject, keys.concat(), [losses, assignments.losses].concat()))
}

pub(super) fn delete(mapping: &Mapping<'_>, delete: &Delete, with: Option<&With>) -> Result<Translated, Skip> {
    let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
    let is_plain =
        matches!(&from[..], [TableWithJoins { relation: TableFactor::Table { .. }, joins }] if joins.is_empty());
    (is_plain && (delete.using.is_none() || with.is_some())).then_some(()).ok_or("it has a join")?;
    let rows =
        Rows { from, selection: delete.selection.as_ref(), order: &delete.order_by, limit: delete.limit.as_ref() };
    let scope = Scope::new(mapping, from, rows.selection.filter(|_| with.is_none()))?;
    let mapped = scope.mapped(0);
    if mapped.is_junction {
        let routes = scope.entities().find_map(|alias| scope.routes(alias)).unwrap_or_default();
        let named = Conditions::new(&scope, &routes)?.tested.iter().filter(|(_, is_equal)| *is_equal).count();
        let loss = "it removes any number of pairs, and the write one; raise its rate";
        let losses = Vec::from_iter((named < mapped.table.columns.len()).then(|| loss.to_owned()));
        return Ok(Translated { losses, ..link(mapping, "unlink", mapped) });
    }
    let (conditions, losses) = rows.picked(mapping, with)?.keys(mapping)?;
    let keys = [vec![("delete", text(&mapped.name))], conditions, returning(&scope, delete.returning.as_ref())?];
    Ok(write("delete", &mapped.name, keys.concat(), losses))
}
