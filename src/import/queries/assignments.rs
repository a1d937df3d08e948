//! A `SET`, and what a `RETURNING` lists, as a write's keys.

use sqlparser::ast::{Assignment, AssignmentTarget, BinaryOperator, Expr, SelectItem};

use super::conditions::{bare, call, is_given, literal};
use super::scope::{Scope, parts};
use super::{Keys, Skip};
use crate::import::mapping::{Mapped, Part};
use crate::import::yaml::list;
use crate::value::Type;

const KEYS: [&str; 4] = ["set", "may_set", "increment", "add"];
const CLOCKS: [&str; 8] = [
    "now()",
    "current_timestamp",
    "current_timestamp()",
    "current_date",
    "getdate()",
    "getutcdate()",
    "utc_timestamp()",
    "datetime('now')",
];

/// What a statement changes of its first table.
#[derive(Default)]
pub(super) struct Assignments {
    /// Each item with its key in the write, and the name of what it changes.
    items: Vec<(&'static str, String, String)>,
    pub(super) losses: Vec<String>,
}

/// `status = 'new'` or `at = now()`, if the caller doesn't give the value.
fn fixed(mapped: &Mapped<'_>, column: usize, value: &Expr) -> Option<String> {
    let (part, ty) = (mapped.part(column)?, &mapped.table.columns[column].ty);
    let is_now = ty.is_time() && CLOCKS.contains(&bare(value).to_string().to_lowercase().as_str());
    let text = if is_now { "now()".to_owned() } else { literal(value, ty)? };
    let can_hold = text == "null" || part == Part::Column(column) && ty.is_ordered();
    can_hold.then(|| format!("{} = {text}", mapped.part_name(part)))
}

/// Whether it is the caller's, as are the values of the row that an upsert would have inserted.
fn is_proposed(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::CompoundIdentifier(names) => {
            ["excluded", "new"].iter().any(|row| names[0].value.eq_ignore_ascii_case(row))
        }
        expr => is_given(expr) || call(expr).is_some_and(|(name, _)| name == "values"),
    }
}

impl Assignments {
    pub(super) fn of_update(scope: &Scope<'_>, assignments: &[Assignment]) -> Result<Self, Skip> {
        let (mapped, mut all) = (scope.mapped(0), Self::default());
        for Assignment { target, value } in assignments {
            let AssignmentTarget::ColumnName(name) = target else {
                return Err("it sets a list of columns at once".to_owned());
            };
            let column = parts(name).pop().and_then(|name| mapped.table.column(&name));
            let (column, part) = column
                .and_then(|column| Some((column, mapped.part(column)?)))
                .ok_or_else(|| format!("there is no column {name}"))?;
            let (is_old, ty) = (|expr: &Expr| scope.cell(expr) == Ok((0, column)), &mapped.table.columns[column].ty);
            let is_list = matches!(ty, Type::List(_));
            let key = match (
                bare(value),
                call(bare(value)).as_ref().map(|(name, arguments)| (name.as_str(), &arguments[..])),
            ) {
                (Expr::BinaryOp { left, op, right }, _)
                    if is_old(left) && is_proposed(right) && part == Part::Column(column) =>
                {
                    match op {
                        BinaryOperator::Plus | BinaryOperator::Minus if ty.is_number() => Some("increment"),
                        BinaryOperator::StringConcat if is_list => Some("add"),
                        _ => None,
                    }
                }
                (_, Some(("coalesce" | "ifnull", [Some(new), Some(old)]))) if is_proposed(new) && is_old(old) => {
                    Some("may_set")
                }
                (_, Some(("array_append", [Some(old), Some(new)]))) if is_proposed(new) && is_old(old) => Some("add"),
                _ => is_proposed(value).then_some("set"),
            };
            all.losses.extend(key.is_none().then(|| format!("the caller has to work out the new value of {name}")));
            all.push(key.unwrap_or("set"), mapped.part_name(part), fixed(mapped, column, value));
        }
        Ok(all)
    }

    /// The values that every row of an insert has, and that its caller doesn't give.
    pub(super) fn of_insert(mapped: &Mapped<'_>, columns: &[Option<usize>], rows: &[&[Expr]]) -> Self {
        let mut all = Self::default();
        for (at, column) in columns.iter().enumerate().filter_map(|(at, column)| Some((at, (*column)?))) {
            let mut values = rows.iter().map(|row| fixed(mapped, column, row.get(at)?));
            let item = values.next().flatten().filter(|first| values.all(|value| value.as_ref() == Some(first)));
            // A constant that identifies the row is only an example of what a call gives.
            let is_free = |part: &Part| !mapped.uniques.iter().chain([&mapped.key]).any(|parts| parts.contains(part));
            if let Some(part) = mapped.part(column).filter(|part| item.is_some() && is_free(part)) {
                all.push("set", mapped.part_name(part), item);
            }
        }
        all
    }

    fn push(&mut self, key: &'static str, name: &str, item: Option<String>) {
        if self.items.iter().all(|(_, _, held)| held != name) {
            self.items.push((key, item.unwrap_or_else(|| name.to_owned()), name.to_owned()));
        }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.items.iter().map(|(_, _, name)| name.as_str())
    }

    pub(super) fn keys(&self) -> Keys {
        let listed = |key: &'static str| {
            let items = Vec::from_iter(self.items.iter().filter(|(held, ..)| *held == key).map(|(_, item, _)| item));
            (!items.is_empty()).then(|| (key, list(items)))
        };
        KEYS.into_iter().filter_map(listed).collect()
    }
}

pub(super) fn returning(scope: &Scope<'_>, items: Option<&Vec<SelectItem>>) -> Result<Keys, Skip> {
    let path = |item: &SelectItem| match item {
        SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => match scope.cell(expr)? {
            cell @ (0, _) => Ok(scope.path(&[], cell)),
            _ => Err(format!("it returns `{expr}`, which is another table's")),
        },
        _ => Ok("*".to_owned()),
    };
    let listed =
        |items: &Vec<SelectItem>| Ok(("returning", list(items.iter().map(path).collect::<Result<Vec<_>, Skip>>()?)));
    items.map(listed).into_iter().collect()
}
