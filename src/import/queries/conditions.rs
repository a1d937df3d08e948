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
    /// Those that apply only if their parameters are given.
    pub(super) optional: Vec<String>,
    /// The columns that they test outside an `OR`, each with whether it must equal a parameter.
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

/// An expression without the brackets around it.
pub(super) fn bare(expr: &Expr) -> &Expr {
    if let Expr::Nested(inner) = expr { bare(inner) } else { expr }
}

/// What an expression takes without its letter case, if it does.
pub(super) fn lowered(expr: &Expr) -> Option<&Expr> {
    match (bare(expr), call(bare(expr))) {
        (_, Some((name, arguments))) if ["lower", "upper"].contains(&name.as_str()) && arguments.len() == 1 => {
            arguments[0]
        }
        (Expr::Collate { expr, collation }, _) if collation.to_string().eq_ignore_ascii_case("nocase") => Some(expr),
        _ => None,
    }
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
        let (taken, named, all, optional, tested, losses) = Default::default();
        let mut conditions = Self { scope, routes, taken, named, all, optional, tested, losses };
        scope.conditions.iter().try_for_each(|expr| conditions.add(expr))?;
        Ok(conditions)
    }

    fn add(&mut self, expr: &Expr) -> Result<(), Skip> {
        let Expr::BinaryOp { left, op: BinaryOperator::Or, right } = expr else {
            let (text, tested) = self.test(expr)?;
            self.all.push(text);
            self.tested.push(tested);
            return Ok(());
        };
        // `$1 IS NULL OR state = $1` is how SQL says that a condition is optional.
        let is_switch = |expr: &Expr| matches!(bare(expr), Expr::IsNull(given) if is_given(given));
        match [(left, right), (right, left)].into_iter().find(|(switch, _)| is_switch(switch)) {
            Some((_, rest)) => self.logic(rest).map(|text| self.optional.push(text)),
            None => self.logic(expr).map(|text| self.all.push(text)),
        }
    }

    fn logic(&mut self, expr: &Expr) -> Result<String, Skip> {
        match bare(expr) {
            Expr::BinaryOp { left, op: BinaryOperator::Or, right } => {
                Ok(format!("{} or {}", self.logic(left)?, self.logic(right)?))
            }
            Expr::BinaryOp { left, op: BinaryOperator::And, right } => {
                let mut factor = |side: &Expr| {
                    let is_or = matches!(bare(side), Expr::BinaryOp { op: BinaryOperator::Or, .. });
                    self.logic(side).map(|text| if is_or { format!("({text})") } else { text })
                };
                Ok(format!("{} and {}", factor(left)?, factor(right)?))
            }
            test => self.test(test).map(|(text, _)| text),
        }
    }

    /// One test, with its column and whether that must equal a parameter.
    fn test(&mut self, expr: &Expr) -> Result<(String, (Cell, bool)), Skip> {
        let unknown =
            || format!("a model has no condition like `{}`", expr.to_string().chars().take(80).collect::<String>());
        let (tested, test, operands): (&Expr, &str, Vec<&Expr>) = match expr {
            Expr::BinaryOp { left, op: BinaryOperator::PGOverlap, right } if is_given(right) => {
                (left, "contains any", Vec::new())
            }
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
            Expr::Like { negated: false, any: false, expr, pattern, escape_char: None }
            | Expr::ILike { negated: false, any: false, expr, pattern, escape_char: None } => {
                (expr, "like", vec![pattern])
            }
            Expr::IsNull(expr) => (expr, "is null", Vec::new()),
            Expr::IsNotNull(expr) => (expr, "is not null", Vec::new()),
            Expr::IsFalse(expr) | Expr::UnaryOp { op: UnaryOperator::Not, expr } => (expr, "= false", Vec::new()),
            Expr::IsTrue(expr) => (expr, "= true", Vec::new()),
            Expr::Identifier(_) | Expr::CompoundIdentifier(_) => (expr, "= true", Vec::new()),
            _ => return Err(unknown()),
        };
        let (cell, unit) = term(self.scope, lowered(tested).unwrap_or(tested))?;
        if !operands.is_empty() || test == "in" {
            let is_lowered = lowered(tested).is_some() || matches!(expr, Expr::ILike { .. });
            self.losses.extend(self.scope.mapped(cell.0).compare(cell.1, is_lowered));
        }
        operands.iter().all(|operand| is_given(operand)).then_some(()).ok_or_else(unknown)?;
        let path = self.scope.path(&self.routes[cell.0], cell);
        let stem = path.rsplit('.').take(2).collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>().join("_");
        let ty = &self.scope.mapped(cell.0).table.columns[cell.1].ty;
        let literals: Option<Vec<String>> = operands.iter().map(|operand| literal(operand, ty)).collect();
        let mut test = test;
        let rest = match (test, &operands[..], literals.filter(|literals| !literals.is_empty())) {
            ("in", _, Some(literals)) => format!(" ({})", literals.join(", ")),
            ("contains any", ..) => format!(" :{}", self.taken.claim(&[stem])),
            ("in", ..) => format!(" :{}", self.taken.claim(&[names::plural(&stem)])),
            ("like", _, Some(literals)) => {
                let head =
                    literals[0].strip_prefix('\'').and_then(|text| text.strip_suffix("%'")).ok_or_else(unknown)?;
                let text = head.strip_prefix('%').unwrap_or(head);
                (!text.contains(['%', '_', '\\'])).then_some(()).ok_or_else(unknown)?;
                test = if text == head { "starts_with" } else { "contains" };
                format!(" '{text}'")
            }
            ("like", [pattern], None) => {
                let written = lowered(pattern).unwrap_or(pattern).to_string().to_lowercase();
                let written = written.trim_start_matches("concat").trim_matches(['(', ')']);
                if written.starts_with("'%") {
                    written.ends_with("%'").then_some(()).ok_or_else(unknown)?;
                    test = "contains";
                    format!(" :{}", self.taken.claim(&[format!("{stem}_part")]))
                } else {
                    self.losses.push(format!("the LIKE on {path} is taken as a search by prefix"));
                    test = "starts_with";
                    format!(" :{}", self.taken.claim(&[format!("{stem}_prefix")]))
                }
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
        let is_named = test == "=" && rest.starts_with(" :") && unit.is_none();
        Ok((format!("{} {test}{rest}", spell(path, unit)), (cell, is_named)))
    }

    /// A constant, or else a parameter that the caller works out.
    fn operand(&mut self, expr: &Expr, ty: &Type, wanted: String) -> String {
        if let Some(literal) = literal(expr, ty) {
            return literal;
        }
        let written = lowered(expr).unwrap_or(expr).to_string();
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

pub(super) fn literal(expr: &Expr, ty: &Type) -> Option<String> {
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
