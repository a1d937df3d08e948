//! A `WHERE` as a model's conditions.

use sqlparser::ast::{BinaryOperator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, UnaryOperator, Value};

use super::Skip;
use super::scope::{Cell, Edge, Scope};
use crate::import::names::{self, Names};
use crate::value::{TimeUnit, Type};

pub(super) struct Conditions<'a> {
    scope: &'a Scope<'a>,
    routes: &'a [Vec<Edge>],
    taken: Names,
    /// Each placeholder that can be written twice, with its name.
    named: Vec<(String, String)>,
    /// The conditions so far.
    pub(super) all: Vec<String>,
    /// The columns that they test, each with whether it must equal a parameter.
    pub(super) tested: Vec<(Cell, bool)>,
    pub(super) losses: Vec<String>,
}

/// A plain call's name in lower case, and its arguments; `None` stands for `*`.
pub(super) fn call(expr: &Expr) -> Option<(String, Vec<Option<&Expr>>)> {
    let Expr::Function(function) = expr else { return None };
    let FunctionArguments::List(list) = &function.args else { return None };
    let is_plain = function.over.is_none() && function.filter.is_none() && list.duplicate_treatment.is_none();
    let arguments = list.args.iter().map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(Some(expr)),
        FunctionArg::Unnamed(FunctionArgExpr::Wildcard) => Some(None),
        _ => None,
    });
    Some((function.name.to_string().to_lowercase(), arguments.collect::<Option<_>>().filter(|_| is_plain)?))
}

/// A column, with the period that it is cut to.
pub(super) fn term(scope: &Scope<'_>, expr: &Expr) -> Result<(Cell, Option<TimeUnit>), Skip> {
    let unit = |unit: &Expr| TimeUnit::named(unit.to_string().strip_prefix('\'')?.strip_suffix('\'')?);
    match (expr, call(expr).as_ref().map(|(name, arguments)| (name.as_str(), &arguments[..]))) {
        (_, Some(("date", [Some(column)]))) => Ok((scope.cell(column)?, Some(TimeUnit::Day))),
        (_, Some(("date_trunc", [Some(period), Some(column)]))) if unit(period).is_some() => {
            Ok((scope.cell(column)?, unit(period)))
        }
        (Expr::Cast { expr, data_type, .. }, _) if data_type.to_string() == "DATE" => {
            Ok((scope.cell(expr)?, Some(TimeUnit::Day)))
        }
        _ => Ok((scope.cell(expr)?, None)),
    }
}

pub(super) fn spell(path: String, unit: Option<TimeUnit>) -> String {
    unit.map_or_else(|| path.clone(), |unit| format!("{}({path})", unit.name()))
}

/// Whether a value is known before any row is read.
pub(super) fn is_given(expr: &Expr) -> bool {
    match expr {
        Expr::Value(_) | Expr::TypedString(_) | Expr::Interval(_) => true,
        Expr::Identifier(name) => name.value.starts_with(['@', '$']),
        Expr::Nested(expr) | Expr::Cast { expr, .. } | Expr::UnaryOp { expr, .. } => is_given(expr),
        Expr::BinaryOp { left, right, .. } => is_given(left) && is_given(right),
        Expr::Function(function) if function.args == FunctionArguments::None => true,
        _ => call(expr).is_some_and(|(_, arguments)| arguments.iter().all(|argument| argument.is_some_and(is_given))),
    }
}

impl<'a> Conditions<'a> {
    pub(super) fn new(scope: &'a Scope<'a>, routes: &'a [Vec<Edge>]) -> Result<Self, Skip> {
        let (taken, named, all, tested, losses) = Default::default();
        let mut conditions = Self { scope, routes, taken, named, all, tested, losses };
        scope.conditions.iter().try_for_each(|expr| conditions.add(expr))?;
        Ok(conditions)
    }

    fn add(&mut self, expr: &Expr) -> Result<(), Skip> {
        let unknown =
            || format!("a model has no condition like `{}`", expr.to_string().chars().take(80).collect::<String>());
        let (tested, test, operands): (&Expr, &str, Vec<&Expr>) = match expr {
            Expr::BinaryOp { left, op, right } => {
                let flipped = [("=", "="), ("!=", "!="), ("<", ">"), ("<=", ">="), (">", "<"), (">=", "<=")];
                let own = if *op == BinaryOperator::NotEq { "!=".to_owned() } else { op.to_string() };
                let (test, flipped) = flipped.into_iter().find(|(test, _)| *test == own).ok_or_else(unknown)?;
                if is_given(left) { (right, flipped, vec![left]) } else { (left, test, vec![right]) }
            }
            Expr::Between { expr, negated: false, low, high } => (expr, "between", vec![low, high]),
            Expr::In { expr, target: sqlparser::ast::InTarget::List(list), negated: false, .. } => {
                (expr, "in", list.iter().collect())
            }
            Expr::AnyOp { left, compare_op: BinaryOperator::Eq, right, .. } if is_given(left) => {
                (right, "contains", vec![left])
            }
            Expr::AnyOp { left, compare_op: BinaryOperator::Eq, right, .. } if is_given(right) => {
                (left, "in", Vec::new())
            }
            Expr::Like { negated: false, any: false, expr, pattern, escape_char: None } => {
                (expr, "starts_with", vec![pattern])
            }
            Expr::IsNull(expr) => (expr, "is null", Vec::new()),
            Expr::IsNotNull(expr) => (expr, "is not null", Vec::new()),
            Expr::IsFalse(expr) | Expr::UnaryOp { op: UnaryOperator::Not, expr } => (expr, "= false", Vec::new()),
            Expr::IsTrue(expr) => (expr, "= true", Vec::new()),
            Expr::Identifier(_) | Expr::CompoundIdentifier(_) => (expr, "= true", Vec::new()),
            _ => return Err(unknown()),
        };
        let (cell, unit) = term(self.scope, tested)?;
        operands.iter().all(|operand| is_given(operand)).then_some(()).ok_or_else(unknown)?;
        let path = self.scope.path(&self.routes[cell.0], cell);
        let stem = path.rsplit('.').take(2).collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>().join("_");
        let ty = &self.scope.mapped(cell.0).table.columns[cell.1].ty;
        let literals: Option<Vec<String>> = operands.iter().map(|operand| literal(operand, ty)).collect();
        let rest = match (test, &operands[..], literals.filter(|literals| !literals.is_empty())) {
            ("in", _, Some(literals)) => format!(" ({})", literals.join(", ")),
            ("in", ..) => format!(" :{}", self.taken.claim(&[names::plural(&stem)])),
            ("starts_with", _, Some(literals)) => {
                format!(
                    " {}'",
                    literals[0]
                        .strip_suffix("%'")
                        .filter(|head| !head.contains(['%', '_', '\\']))
                        .ok_or_else(unknown)?
                )
            }
            ("starts_with", [pattern], None) => {
                (!pattern.to_string().to_lowercase().trim_start_matches("concat(").starts_with("'%"))
                    .then_some(())
                    .ok_or_else(unknown)?;
                self.losses.push(format!("the LIKE on {path} is taken as a search by prefix"));
                format!(" :{}", self.taken.claim(&[format!("{stem}_prefix")]))
            }
            (_, [low, high], _) => {
                format!(
                    " {} and {}",
                    self.operand(low, ty, format!("{stem}_from")),
                    self.operand(high, ty, format!("{stem}_to"))
                )
            }
            (_, [one], _) => format!(" {}", self.operand(one, ty, stem)),
            _ => String::new(),
        };
        self.tested.push((cell, test == "=" && rest.starts_with(" :") && unit.is_none()));
        self.all.push(format!("{} {test}{rest}", spell(path, unit)));
        Ok(())
    }

    /// A constant, or else a parameter that the caller works out.
    fn operand(&mut self, expr: &Expr, ty: &Type, wanted: String) -> String {
        if let Some(literal) = literal(expr, ty) {
            return literal;
        }
        let written = expr.to_string();
        if let Some((_, name)) = self.named.iter().find(|(held, _)| *held == written && !written.contains('?')) {
            return format!(":{name}");
        }
        let own = written
            .strip_prefix([':', '@'])
            .filter(|own| own.chars().all(|letter| letter.is_alphanumeric() || letter == '_'));
        let name = self.taken.claim(&[own.map_or(wanted, names::snake)]);
        self.named.push((written, name.clone()));
        format!(":{name}")
    }
}

fn literal(expr: &Expr, ty: &Type) -> Option<String> {
    let value = match expr {
        Expr::Nested(expr) | Expr::Cast { expr, .. } => return literal(expr, ty),
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => return Some(format!("-{}", literal(expr, ty)?)),
        Expr::Value(value) => &value.value,
        Expr::TypedString(typed) => &typed.value.value,
        _ => return None,
    };
    Some(match value {
        Value::Number(number, _) if *ty == Type::Bool => (number != "0").to_string(),
        Value::Number(number, _) => number.clone(),
        Value::Boolean(value) => value.to_string(),
        Value::Null => "null".to_owned(),
        other => format!("'{}'", other.clone().into_string()?.replace('\'', "''")),
    })
}
