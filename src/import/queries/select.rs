//! A `SELECT` as a read.

use std::collections::BTreeMap;

use sqlparser::ast::{
    Distinct, Expr, GroupByExpr, LimitClause, NonBlock, OrderByKind, OrderBySort, Query, Select, SelectItem,
};
use sqlparser::ast::{SelectItemQualifiedWildcardKind, SetExpr, TopQuantity};

use super::conditions::{Conditions, call, is_given, lowered, spell, term};
use super::scope::{Cell, Edge, Scope, parts};
use super::{Keys, Skip, Translated};
use crate::import::database::is_same;
use crate::import::mapping::Mapping;
use crate::import::names::{self, Names};
use crate::import::yaml::{list, map, text};
use crate::value::TimeUnit;

/// The limit of a statement whose `LIMIT` is a parameter.
pub(super) const GUESSED_LIMIT: u64 = 20;
/// The most that its callers ask for.
const GUESSED_MAX_LIMIT: u64 = 100;

/// Something that is selected, grouped by or sorted by.
#[derive(Clone, PartialEq)]
enum Item {
    Term(Cell, Option<TimeUnit>),
    /// A function, and what it takes.
    Total(String, Option<Cell>),
}

impl Item {
    fn of(scope: &Scope<'_>, expr: &Expr) -> Result<Self, Skip> {
        match call(expr).as_ref().map(|(name, arguments)| (name.as_str(), &arguments[..])) {
            Some(("count", [argument])) => {
                let cell = argument.filter(|expr| !is_given(expr)).map(|expr| scope.cell(expr)).transpose()?;
                let is_whole = cell.is_none_or(|(alias, column)| {
                    !scope.mapped(alias).is_optional(column) && !scope.aliases[alias].is_outer
                });
                is_whole
                    .then(|| Item::Total("count".to_owned(), None))
                    .ok_or("it counts a column that can be NULL".to_owned())
            }
            Some((name @ ("sum" | "avg" | "min" | "max"), [Some(expr)])) => {
                Ok(Item::Total(name.to_owned(), Some(scope.cell(expr)?)))
            }
            _ => term(scope, expr).map(|(cell, unit)| Item::Term(cell, unit)),
        }
    }

    fn cell(&self) -> Option<Cell> {
        match self {
            Item::Term(cell, _) => Some(*cell),
            Item::Total(_, cell) => *cell,
        }
    }
}

/// What a statement asks for, before the entity that it is read from is known.
struct Asked {
    /// Each with its `AS`.
    selected: Vec<(Item, Option<String>)>,
    groups: Vec<Item>,
    order: Vec<(Item, bool)>,
    losses: Vec<String>,
}

impl Asked {
    fn new(scope: &Scope<'_>, query: &Query, select: &Select) -> Result<Self, Skip> {
        let mut asked = Self { selected: Vec::new(), groups: Vec::new(), order: Vec::new(), losses: Vec::new() };
        for item in &select.projection {
            let all = |alias| scope.cells(alias).into_iter().map(|cell| (Item::Term(cell, None), None));
            match item {
                SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }
                    if is_given(expr) && call(expr).is_none() => {}
                SelectItem::UnnamedExpr(expr) => asked.selected.push((Item::of(scope, expr)?, None)),
                SelectItem::ExprWithAlias { expr, alias } => {
                    asked.selected.push((Item::of(scope, expr)?, Some(alias.value.clone())))
                }
                SelectItem::Wildcard(_) => asked.selected.extend(all(None)),
                SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), _) => {
                    asked.selected.extend(all(Some(scope.find_alias(&parts(name).pop().unwrap_or_default())?)));
                }
                other => return Err(format!("`{other}` is no column")),
            }
        }
        let GroupByExpr::Expressions(groups, modifiers) = &select.group_by else {
            return Err("it groups by ALL".to_owned());
        };
        modifiers.is_empty().then_some(()).ok_or("it has subtotals")?;
        asked.groups = groups.iter().map(|expr| asked.item(scope, expr)).collect::<Result<_, _>>()?;
        if let Some(order_by) = &query.order_by {
            let OrderByKind::Expressions(orders) = &order_by.kind else { return Err("it sorts by ALL".to_owned()) };
            for order in orders {
                let item = asked.item(scope, lowered(&order.expr).unwrap_or(&order.expr))?;
                let compare = |cell: Cell| scope.mapped(cell.0).compare(cell.1, lowered(&order.expr).is_some());
                asked.losses.extend(item.cell().and_then(compare));
                asked.order.push((item, order.options.sort == Some(OrderBySort::Desc)));
            }
        }
        Ok(asked)
    }

    /// `GROUP BY` and `ORDER BY` can name what is selected by its `AS` or its position.
    fn item(&self, scope: &Scope<'_>, expr: &Expr) -> Result<Item, Skip> {
        let named = match expr {
            Expr::Identifier(name) => {
                self.selected.iter().find(|(_, alias)| alias.as_ref().is_some_and(|alias| is_same(alias, &name.value)))
            }
            _ => {
                expr.to_string().parse::<usize>().ok().and_then(|position| self.selected.get(position.checked_sub(1)?))
            }
        };
        named.map_or_else(|| Item::of(scope, expr), |(item, _)| Ok(item.clone()))
    }

    fn items(&self) -> impl Iterator<Item = &Item> {
        self.selected.iter().map(|(item, _)| item).chain(&self.groups).chain(self.order.iter().map(|(item, _)| item))
    }
}

pub(super) fn read(mapping: &Mapping<'_>, query: &Query) -> Result<Translated, Skip> {
    let (SetExpr::Select(select), None) = (&*query.body, &query.with) else {
        return Err("it is more than one plain SELECT".to_owned());
    };
    if select.having.is_some() || select.from.is_empty() || matches!(select.distinct, Some(Distinct::On(_))) {
        return Err("it has HAVING or DISTINCT ON, or no FROM".to_owned());
    }
    let scope = Scope::new(mapping, &select.from, select.selection.as_ref())?;
    let asked = Asked::new(&scope, query, select)?;
    let is_total = asked.items().any(|item| matches!(item, Item::Total(..))) || !asked.groups.is_empty();
    let (root, routes) = root(&scope, &asked, is_total)?;
    let mut conditions = Conditions::new(&scope, &routes)?;
    for alias in scope.entities().filter(|alias| !scope.aliases[*alias].is_outer) {
        // An inner join leaves out the records that have no such relative.
        let is_tested = conditions.tested.iter().any(|(cell, _)| routes[cell.0].iter().any(|edge| edge.to == alias));
        let key = mapping.key_columns(scope.aliases[alias].table).first().copied();
        if let Some(column) = key.filter(|_| !is_tested && routes[alias].last().is_some_and(|edge| !edge.is_certain)) {
            conditions.all.push(format!("{} is not null", scope.path(&routes[alias], (alias, column))));
        }
    }

    let entity = &scope.mapped(root).name;
    let mut keys: Keys = vec![("from", text(entity))];
    keys.extend((!conditions.all.is_empty()).then(|| ("where", list(&conditions.all))));
    keys.extend((!conditions.optional.is_empty()).then(|| ("optional_where", list(&conditions.optional))));
    keys.extend(output(&scope, &routes, &asked, is_total)?);
    let mut losses = [&conditions.losses[..], &asked.losses].concat();
    if query.locks.iter().any(|lock| lock.nonblock == Some(NonBlock::SkipLocked)) {
        losses.push("a read locks nothing; to take the records, give its `where`, `order_by` and `limit` to the write that follows".to_owned());
    }
    if !query.locks.is_empty() {
        keys.push(("consistency", "strong".to_owned()));
    }
    if query.locks.iter().any(|lock| lock.nonblock != Some(NonBlock::SkipLocked)) {
        losses.push("a locking read becomes a strong one, which locks nothing; put what it checks in the `require` of the write that follows".to_owned());
    }
    keys.extend(limit(query, select, &mut losses));
    let repeats = routes.iter().flatten().any(|edge| edge.is_many && !scope.aliases[edge.to].is_outer);
    let is_distinct = matches!(select.distinct, Some(Distinct::Distinct));
    let has_key = mapping
        .key_columns(scope.aliases[root].table)
        .iter()
        .all(|column| asked.items().any(|item| item.cell() == Some((root, *column))));
    let merges = is_distinct && !has_key && !is_total;
    keys.extend(merges.then(|| ("distinct", "true".to_owned())));
    losses.extend(
        (repeats && !is_distinct)
            .then(|| format!("the read gives each {entity} once, whichever rows the statement repeats")),
    );
    let mut by: Vec<&str> = conditions
        .all
        .iter()
        .filter_map(|condition| condition.trim_start_matches('(').split(['.', ' ']).next())
        .collect();
    by.dedup();
    let name = format!(
        "{entity}{}{}{}",
        if is_total { " totals" } else { "" },
        if by.is_empty() { "" } else { " by " },
        by.join(" ")
    );
    Ok(Translated { name, is_read: true, keys, losses })
}

/// The alias whose records are the rows, with the routes from it. What a left join adds of many is an include.
fn root(scope: &Scope<'_>, asked: &Asked, is_total: bool) -> Result<(usize, Vec<Vec<Edge>>), Skip> {
    let candidates = scope.entities().filter(|alias| !scope.aliases[*alias].is_outer);
    let fitting = candidates.filter_map(|alias| Some((alias, scope.routes(alias)?))).filter(|(_, routes)| {
        let is_single = |cell: Cell| routes[cell.0].iter().all(|edge| !edge.is_many);
        let is_included = |cell: Cell| {
            let mut many = routes[cell.0].iter().filter(|edge| edge.is_many);
            !is_total && many.next().is_some_and(|edge| scope.aliases[edge.to].is_outer) && many.next().is_none()
        };
        let sorts = asked.order.iter().filter_map(|(item, _)| item.cell()).all(is_single);
        sorts && asked.items().filter_map(Item::cell).all(|cell| is_single(cell) || is_included(cell))
    });
    let spreads = |routes: &[Vec<Edge>]| routes.iter().flatten().any(|edge| edge.is_many);
    // A total is right over many relatives only if just one of them meets the conditions.
    let is_named = |routes: &[Vec<Edge>]| {
        let tested = Conditions::new(scope, routes).map(|conditions| conditions.tested).unwrap_or_default();
        routes.iter().flatten().filter(|edge| edge.is_many).all(|edge| {
            scope
                .mapping
                .key_columns(scope.aliases[edge.to].table)
                .iter()
                .all(|column| tested.contains(&((edge.to, *column), true)))
        })
    };
    let best = fitting.filter(|(_, routes)| !is_total || is_named(routes)).min_by_key(|(_, routes)| spreads(routes));
    best.ok_or_else(|| "its rows are not the records of one table".to_owned())
}

fn output(scope: &Scope<'_>, routes: &[Vec<Edge>], asked: &Asked, is_total: bool) -> Result<Keys, Skip> {
    let path = |cell: Cell| scope.path(&routes[cell.0], cell);
    let (mut taken, mut totals) = (Names::default(), Vec::<(&Item, String, String)>::new());
    for (item, alias) in asked
        .selected
        .iter()
        .map(|(item, alias)| (item, alias.as_ref()))
        .chain(asked.order.iter().map(|(item, _)| (item, None)))
    {
        if let (Item::Total(function, cell), true) = (item, totals.iter().all(|(held, ..)| *held != item)) {
            let own = cell.map_or(function.clone(), |cell| format!("{function} {}", path(cell)));
            totals.push((
                item,
                taken.claim(&[names::snake(alias.unwrap_or(&own))]),
                format!("{function}({})", cell.map_or("*".to_owned(), path)),
            ));
        }
    }
    let spelled = |item: &Item| match item {
        Item::Term(cell, unit) => spell(path(*cell), *unit),
        total => totals.iter().find(|(held, ..)| *held == total).map(|(_, name, _)| name.clone()).unwrap_or_default(),
    };
    let distinct = |mut all: Vec<String>| {
        let mut seen = std::collections::BTreeSet::new();
        all.retain(|name| seen.insert(name.clone()));
        list(all)
    };
    let mut keys = Keys::new();
    if is_total {
        (!totals.is_empty()).then_some(()).ok_or("it groups and totals nothing")?;
        let shown = asked.selected.iter().map(|(item, _)| item).filter(|item| matches!(item, Item::Term(..)));
        let groups: Vec<String> = asked.groups.iter().chain(shown).map(spelled).collect();
        keys.extend((!groups.is_empty()).then(|| ("group_by", distinct(groups))));
        keys.push(("aggregate", map(totals.iter().map(|(_, name, function)| (name, text(function))))));
    } else {
        let mut levels: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for cell in asked.selected.iter().filter_map(|(item, _)| item.cell()) {
            let route = &routes[cell.0];
            let (above, below) = route.split_at(route.iter().position(|edge| edge.is_many).map_or(0, |at| at + 1));
            let level = Vec::from_iter(above.iter().map(|edge| edge.name.as_str())).join(".");
            levels.entry(level).or_default().push(scope.path(below, cell));
        }
        // A statement that only asks whether there is a row gets its key.
        let own = levels.remove("").or_else(|| {
            let root = scope.entities().find(|alias| routes[*alias].is_empty())?;
            Some(
                scope
                    .mapping
                    .key_columns(scope.aliases[root].table)
                    .into_iter()
                    .map(|column| path((root, column)))
                    .collect(),
            )
        });
        keys.extend(own.filter(|own| !own.is_empty()).map(|own| ("select", distinct(own))));
        let includes = levels.into_iter().map(|(route, paths)| (route, map([("select", distinct(paths))])));
        keys.extend((includes.len() > 0).then(|| ("include", map(includes))));
    }
    let order = asked.order.iter().map(|(item, descends)| spelled(item) + if *descends { " desc" } else { "" });
    keys.extend((!asked.order.is_empty()).then(|| ("order_by", list(order))));
    Ok(keys)
}

fn limit(query: &Query, select: &Select, losses: &mut Vec<String>) -> Keys {
    let (limit, has_offset) = match &query.limit_clause {
        Some(LimitClause::LimitOffset { limit, offset, .. }) => (limit.as_ref().map(Expr::to_string), offset.is_some()),
        Some(LimitClause::OffsetCommaLimit { limit, .. }) => (Some(limit.to_string()), true),
        None => (None, false),
    };
    let fetched = query.fetch.as_ref().map(|fetch| fetch.quantity.as_ref().map_or("1".to_owned(), Expr::to_string));
    let top = select.top.as_ref().and_then(|top| top.quantity.as_ref()).map(|quantity| match quantity {
        TopQuantity::Expr(expr) => expr.to_string(),
        TopQuantity::Constant(count) => count.to_string(),
    });
    let Some(limit) = limit.or(fetched).or(top) else { return Keys::new() };
    let known = limit.parse::<u64>().ok();
    losses.extend(
        known
            .is_none()
            .then(|| format!("its limit is a parameter, and {GUESSED_LIMIT} and {GUESSED_MAX_LIMIT} are guesses")),
    );
    losses.extend(has_offset.then(|| "its OFFSET becomes paging by a cursor".to_owned()));
    [("limit", known.unwrap_or(GUESSED_LIMIT).to_string())]
        .into_iter()
        .chain(known.is_none().then(|| ("max_limit", GUESSED_MAX_LIMIT.to_string())))
        .chain(has_offset.then(|| ("paged", "true".to_owned())))
        .collect()
}
