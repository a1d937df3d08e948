//! Reading a condition, and fitting its constants to the field.

use super::tokens::Tokens;
use crate::model::diagnostic::DiagnosticKind::{Conflict, LimitExceeded, TypeMismatch, UnknownName};
use crate::model::value::{Type, Value};
use crate::model::{Comparison, Condition, Derivation, EntityId, Model, Operand, Term, Test};
use crate::parse::limits;
use crate::parse::mistake::{Mistake, suggest};

/// Longer symbols come first, so that `<=` is not read as `<`.
const COMPARISONS: [(&str, Comparison); 8] = [
    ("!=", Comparison::NotEqual),
    ("<>", Comparison::NotEqual),
    ("<=", Comparison::AtMost),
    (">=", Comparison::AtLeast),
    ("==", Comparison::Equal),
    ("=", Comparison::Equal),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
];

impl Model {
    /// One test. It reads back what [`Model::spell_condition`] prints.
    pub(crate) fn parse_condition(&self, entity: EntityId, text: &str) -> Result<Condition, Mistake> {
        Tokens::all(text, |tokens| self.read_condition(entity, tokens))
    }

    /// One item of a `where`, as alternatives whose conditions all hold. Both are sorted and distinct.
    pub(super) fn parse_alternatives(&self, entity: EntityId, text: &str) -> Result<Vec<Vec<Condition>>, Mistake> {
        let mut alternatives = Tokens::all(text, |tokens| self.read_alternatives(entity, tokens, 0))?;
        for conditions in &mut alternatives {
            conditions.sort();
            conditions.dedup();
        }
        alternatives.sort();
        alternatives.dedup();
        Ok(alternatives)
    }

    fn read_alternatives(
        &self,
        entity: EntityId,
        tokens: &mut Tokens<'_>,
        depth: usize,
    ) -> Result<Vec<Vec<Condition>>, Mistake> {
        let too_much = || {
            let message = format!(
                "spelled out, this has more than {} alternatives, or brackets or tests in one",
                limits::ALTERNATIVES
            );
            Mistake::new(LimitExceeded, message, "use `in` for several values, and give what has to hold its own item")
        };
        let mut either = Vec::new();
        while either.is_empty() || tokens.keyword("or") {
            let mut all: Vec<Vec<Condition>> = vec![Vec::new()];
            while all[0].is_empty() || tokens.keyword("and") {
                let next = match tokens.symbol("(") {
                    true if depth == limits::ALTERNATIVES => return Err(too_much()),
                    true => self
                        .read_alternatives(entity, tokens, depth + 1)
                        .and_then(|inner| tokens.close().map(|()| inner))?,
                    false => vec![vec![self.read_condition(entity, tokens)?]],
                };
                all = all.iter().flat_map(|held| next.iter().map(move |more| [&held[..], more].concat())).collect();
                if either.len() + all.len() > limits::ALTERNATIVES
                    || all.iter().any(|it| it.len() > limits::ALTERNATIVES)
                {
                    return Err(too_much());
                }
            }
            either.extend(all);
        }
        Ok(either)
    }

    fn read_condition(&self, entity: EntityId, tokens: &mut Tokens<'_>) -> Result<Condition, Mistake> {
        let Term { path, truncate } = self.read_term(entity, tokens)?;
        let term = Term { path: self.compared(path), truncate };
        Ok(Condition { test: self.read_test(&term, tokens)?, term })
    }

    fn is_folded(&self, term: &Term) -> bool {
        matches!(self[term.path.field].derivation, Some(Derivation::Folded(_)))
    }

    fn read_test(&self, term: &Term, tokens: &mut Tokens<'_>) -> Result<Test, Mistake> {
        let ty = &self[term.path.field].ty;
        if tokens.keyword("is") {
            let test = if tokens.keyword("not") { Test::IsNotNull } else { Test::IsNull };
            let suggestion = "write `is null` or `is not null`; compare a value with `=`";
            if tokens.keyword("null") { Ok(test) } else { Err(tokens.expected("`null`", suggestion)) }
        } else if let Some((_, comparison)) = COMPARISONS.into_iter().find(|(symbol, _)| tokens.symbol(symbol)) {
            self.check_ordered(&term.path)?;
            let exact = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
            Ok(Test::Compare(comparison, self.read_operand(term, exact, tokens)?))
        } else if tokens.keyword("between") {
            self.check_ordered(&term.path)?;
            self.read_between(term, tokens)
        } else if tokens.keyword("in") {
            self.check_ordered(&term.path)?;
            self.read_list(term, tokens).map(Test::In)
        } else if tokens.keyword("starts_with") {
            if !matches!(ty, Type::String | Type::Enum) {
                return Err(self.unsuited(&term.path, "`starts_with` needs a string or enum", "use `between`"));
            }
            self.read_operand(term, false, tokens).map(Test::StartsWith)
        } else if tokens.keyword("contains") {
            self.read_contains(term, tokens)
        } else {
            let known = ["=", "!=", "<", "<=", ">", ">=", "between", "in", "starts_with", "contains", "is null"];
            Err(tokens.expected("an operator", suggest(tokens.clone().name().unwrap_or("operator"), known)))
        }
    }

    fn read_contains(&self, term: &Term, tokens: &mut Tokens<'_>) -> Result<Test, Mistake> {
        match (&self[term.path.field].ty, tokens.keyword("any")) {
            (Type::List(element) | Type::Set(element), true) if element.is_ordered() => {
                self.read_list(term, tokens).map(Test::ContainsAny)
            }
            (Type::List(element) | Type::Set(element), false) if element.is_ordered() => {
                self.read_operand(term, true, tokens).map(Test::Contains)
            }
            (Type::String, false) => self.read_operand(term, false, tokens).map(Test::HasSubstring),
            (_, true) => {
                Err(self.unsuited(&term.path, "`contains any` needs a list or set of plain values", "use `in`"))
            }
            (_, false) => {
                let suggestion =
                    "it tests for one element or a part of a text; a map's key is tested as `map.key is not null`";
                Err(self.unsuited(
                    &term.path,
                    "`contains` needs a string, or a list or set of plain values",
                    suggestion,
                ))
            }
        }
    }

    fn read_between(&self, term: &Term, tokens: &mut Tokens<'_>) -> Result<Test, Mistake> {
        let start = tokens.start();
        let low = self.read_operand(term, false, tokens)?;
        if !tokens.keyword("and") {
            return Err(tokens.expected("`and`", "write `between :low and :high`"));
        }
        match (low, self.read_operand(term, false, tokens)?) {
            (Operand::Literal(low), Operand::Literal(high)) if low > high => {
                let message = format!("nothing lies between {low} and {high}");
                Err(Mistake::new(Conflict, message, "put the lesser value first").at(tokens.since(start)))
            }
            (low, high) => Ok(Test::Between(low, high)),
        }
    }

    /// `:list`, or constants in brackets, which come back sorted and distinct.
    fn read_list(&self, term: &Term, tokens: &mut Tokens<'_>) -> Result<Operand, Mistake> {
        let suggestion = "write `in :list`, or constants as in `in ('a', 'b')`";
        if tokens.rest().starts_with(':') {
            return self.read_operand(term, true, tokens);
        }
        if !tokens.symbol("(") {
            return Err(tokens.expected("a list", suggestion));
        }
        let mut values = Vec::new();
        while values.is_empty() || tokens.symbol(",") {
            if tokens.rest().starts_with(':') {
                return Err(tokens.expected("a constant", suggestion));
            }
            values.push(self.read_constant(term, true, tokens)?);
        }
        tokens.close()?;
        values.sort();
        values.dedup();
        Ok(Operand::Literal(Value::List(values)))
    }

    fn read_operand(&self, term: &Term, exact: bool, tokens: &mut Tokens<'_>) -> Result<Operand, Mistake> {
        if !tokens.symbol(":") {
            return self.read_constant(term, exact, tokens).map(Operand::Literal);
        }
        let name = tokens.name().ok_or_else(|| tokens.expected("a parameter's name", "write it like `:customer`"))?;
        Ok(if self.is_folded(term) { Operand::Folded(name.to_owned()) } else { Operand::Parameter(name.to_owned()) })
    }

    /// A constant in the type of the term or its elements. An `exact` one must be a value that the term can have.
    pub(super) fn read_constant(&self, term: &Term, exact: bool, tokens: &mut Tokens<'_>) -> Result<Value, Mistake> {
        let field = &self[term.path.field];
        let ty = field.ty.element().unwrap_or(&field.ty);
        let start = tokens.start();
        let (written, value) = if let Some(text) = tokens.quoted()? {
            let text = Value::Text(text);
            (text.to_string(), text.fit(ty).ok())
        } else if let Some(number) = tokens.number() {
            (number.to_owned(), fit_number(number, ty))
        } else if let Some(flag) = [true, false].into_iter().find(|flag| tokens.keyword(&flag.to_string())) {
            (flag.to_string(), Value::Bool(flag).fit(ty).ok())
        } else {
            let suggestion = match tokens.clone().name() {
                Some(word) if word.eq_ignore_ascii_case("null") => "write `is null` or `is not null`".to_owned(),
                Some(word) => format!("write `:{word}` for a parameter, or `'{word}'` for text"),
                None => "write a `:parameter`, a number, `true`, `false` or `'text'` in single quotes".to_owned(),
            };
            return Err(tokens.expected("a value", suggestion));
        };
        let spelled = self.spell_term(term);
        let names = || field.values.iter().map(|(name, _)| name.as_str());
        let mistake = match value {
            None => Mistake::new(TypeMismatch, format!("{written} doesn't fit `{spelled}`, of type {ty}"), example(ty)),
            Some(Value::Text(text)) if exact && *ty == Type::Enum && !names().any(|name| name == text) => {
                Mistake::new(UnknownName, format!("`{spelled}` has no value {written}"), suggest(&text, names()))
            }
            Some(value) if exact && term.apply(&value) != value => {
                let suggestion = format!("write the start of the period: {}", term.apply(&value));
                Mistake::new(Conflict, format!("`{spelled}` is never {written}"), suggestion)
            }
            Some(value) => return Ok(if self.is_folded(term) { value.folded() } else { value }),
        };
        Err(mistake.at(tokens.since(start)))
    }
}

/// A number's text as `ty` holds it, with no detour through a float.
pub(super) fn fit_number(text: &str, ty: &Type) -> Option<Value> {
    let text = text.replace('_', "");
    let number = match ty {
        Type::Float => Value::Float(text.parse().ok()?),
        Type::Int | Type::Decimal { .. } => Value::Decimal(text.parse().ok()?),
        _ => return None,
    };
    number.fit(ty).ok()
}

/// How to write a constant of a scalar type.
pub(super) fn example(ty: &Type) -> String {
    let example = match ty {
        Type::Bool => "`true` or `false`",
        Type::Int => "a whole number of 64 bits, without quotes",
        Type::Float => "a finite number, without quotes",
        Type::Decimal { scale } => return format!("write a number with at most {scale} places, or raise the `scale`"),
        Type::Bytes => "base64 text in single quotes",
        Type::Uuid => "it like '123e4567-e89b-12d3-a456-426614174000'",
        Type::Timestamp => "it like '2026-01-31T09:30:00Z'",
        Type::Date => "it like '2026-01-31'",
        _ => "text in single quotes",
    };
    format!("write {example}")
}
