//! A row's guard and edit as clauses of the commit function, which `library.lua` describes.

use nosql_model_core::backend::CodecError;
use nosql_model_core::request::{Edit, Guard, Mutation};
use nosql_model_core::structure::{Column, Shape};
use nosql_model_core::value::{Type, Value};

use super::Place;
use super::values::{self, VERSION_FIELD};
use crate::binding::Kind;

/// The keys and arguments of a call of the commit function.
#[derive(Default)]
pub(super) struct Call {
    pub(super) keys: Vec<String>,
    pub(super) words: Vec<Vec<u8>>,
}

impl Call {
    pub(super) fn clause(&mut self, name: &str, arguments: impl IntoIterator<Item = Vec<u8>>) {
        self.words.push(name.into());
        self.words.extend(arguments);
    }
}

pub(super) fn verb(edit: &Edit) -> Result<&'static str, CodecError> {
    Ok(match edit {
        Edit::Put { .. } => "put",
        Edit::Update { .. } => "update",
        Edit::Accumulate => "accumulate",
        Edit::Delete => "delete",
        _ => return Err(CodecError::unknown_kind()),
    })
}

/// Speaks of a structure's row, or of a row in one of its embeds.
pub(super) struct Clauses<'a> {
    pub(super) place: &'a Place<'a>,
    pub(super) shape: &'a Shape,
    pub(super) is_embedded: bool,
}

impl Clauses<'_> {
    pub(super) fn describe(&self, mutation: &Mutation, call: &mut Call) -> Result<(), CodecError> {
        for (at, value) in mutation.row.iter().enumerate().take(if self.is_embedded { self.shape.key_len() } else { 0 })
        {
            let (name, bytes) = self.field(at, value)?;
            call.clause("key", [name, bytes.unwrap_or_default()]);
        }
        self.guard(mutation, call)?;
        self.edit(mutation, call)
    }

    fn column(&self, at: usize) -> Result<&Column, CodecError> {
        self.shape.columns.get(at).ok_or_else(|| self.place.unsupported("there is no such column"))
    }

    /// A column's name for the commit function, and its stored bytes unless it has none.
    fn field(&self, at: usize, value: &Value) -> Result<(Vec<u8>, Option<Vec<u8>>), CodecError> {
        if !self.is_embedded {
            return self.place.field(at, value);
        }
        let stored = |text: String| match self.place.binding.kind {
            Kind::Zset | Kind::List => values::pack(Some(text.as_bytes())),
            _ => text.into_bytes(),
        };
        let column = self.column(at)?;
        let text = (!value.is_null()).then(|| values::json_text(column, value)).transpose();
        Ok((stored(column.name.clone()), text.map_err(|problem| self.unrepresentable(column, problem))?.map(stored)))
    }

    fn present_field(&self, at: usize, value: Option<&Value>) -> Result<[Vec<u8>; 2], CodecError> {
        match value.filter(|value| !value.is_null()).map(|value| self.field(at, value)).transpose()? {
            Some((name, Some(bytes))) => Ok([name, bytes]),
            _ => Err(self.unrepresentable(self.column(at)?, "it can't be absent".to_owned())),
        }
    }

    fn unrepresentable(&self, column: &Column, problem: String) -> CodecError {
        CodecError::Unrepresentable { place: format!("{}.{}", self.place.binding.structure, column.name), problem }
    }

    fn guard(&self, mutation: &Mutation, call: &mut Call) -> Result<(), CodecError> {
        match &mutation.guard {
            Guard::None => {}
            Guard::Absent => call.clause("if-absent", []),
            Guard::Matches(columns) => {
                call.clause("if-present", []);
                for (at, value) in columns {
                    let column = self.column(*at)?;
                    match self.field(*at, value)? {
                        (name, None) => call.clause("if-missing", [name]),
                        // The server prints a sum of floats in other digits than we do.
                        (name, Some(bytes)) if column.ty == Type::Float && !value.is_null() => {
                            call.clause("if-float", [name, bytes]);
                        }
                        (name, Some(bytes)) if column.embed().is_some() => call.clause("if-rows", [name, bytes]),
                        (name, Some(bytes)) => call.clause("if-equal", [name, bytes]),
                    }
                }
            }
            _ => return Err(CodecError::unknown_kind()),
        }
        for compared in &mutation.compared {
            let [name, bytes] = self.present_field(compared.column, Some(&compared.value))?;
            call.clause("if-number", [name, compared.comparison.symbol().into(), bytes]);
        }
        Ok(())
    }

    fn edit(&self, Mutation { row, edit, .. }: &Mutation, call: &mut Call) -> Result<(), CodecError> {
        let kind = Some(self.place.binding.kind).filter(|_| !self.is_embedded);
        let rest = Vec::from_iter(self.shape.key_len()..self.shape.columns.len());
        let (set, add, whole): (&[usize], &[usize], bool) = match edit {
            Edit::Put { .. } => (&rest, &[], true),
            Edit::Accumulate => (&[], &rest, true),
            Edit::Update { set, add } => (set, add, false),
            Edit::Delete => return Ok(()),
            _ => return Err(CodecError::unknown_kind()),
        };
        if whole && kind == Some(Kind::Hash) {
            call.clause("set", [VERSION_FIELD.into(), self.place.codec.schema.version().to_string().into()]);
        }
        for at in set {
            match self.field(*at, row.get(*at).unwrap_or(&Value::Null))? {
                (name, Some(bytes)) => call.clause("set", [name, bytes]),
                _ if kind == Some(Kind::String) => call.clause("set", self.present_field(*at, row.get(*at))?),
                (name, None) if !whole => call.clause("clear", [name]),
                (_, None) => {}
            }
        }
        for at in add {
            let amount = self.present_field(*at, row.get(*at))?;
            match self.column(*at)?.ty {
                Type::Int if self.place.is_scored() => call.clause("add-score", amount),
                Type::Int => call.clause("add-int", amount),
                Type::Decimal { .. } => call.clause("add-decimal", amount),
                Type::Float => call.clause("add-float", amount),
                _ => return Err(self.place.unsupported("only a number can be added to")),
            }
        }
        Ok(())
    }
}
