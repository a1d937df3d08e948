//! What the user says that native names mean.

use super::columns::mentions;
use super::vocabulary::Meaning;
use crate::backend::native::{NativeSchema, NativeTable};
use crate::model::diagnostic::DiagnosticKind::UnknownName;
use crate::model::{EntityId, Model};
use crate::parse::{Mistake, suggest};
use crate::storage::layout::{LayoutFile, part, total};

/// The meaning of a name that is to be left out.
pub(super) const NOTHING: &str = "-";
const EVERY_TABLE: &str = "*";

#[derive(Clone, Copy)]
pub(super) struct Meanings<'a>(&'a [(String, String)]);

impl<'a> Meanings<'a> {
    pub fn of(file: &'a LayoutFile) -> Self {
        Self(&file.meanings)
    }

    /// The last word on `name`.
    pub fn given(self, name: &str) -> Option<&'a str> {
        self.0.iter().rfind(|(held, _)| held.eq_ignore_ascii_case(name)).map(|(_, meaning)| meaning.as_str())
    }

    pub fn of_column(self, table: &str, column: &str) -> Option<&'a str> {
        self.given(&format!("{table}.{column}")).or_else(|| self.given(&format!("{EVERY_TABLE}.{column}")))
    }

    /// The columns of `table` that are given a meaning by its name.
    pub fn columns(self, table: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter_map(move |(name, _)| column_of(name, table))
    }

    /// A mistake for each name that the schema doesn't have. A table that declares no columns may have any.
    pub fn strays(self, schema: &NativeSchema) -> Vec<Mistake> {
        let names = |table: &NativeTable| {
            let columns = mentions(table, Meanings(&[]));
            let under = |owner: &str| columns.iter().map(|it| format!("{owner}.{}", it.name.text)).collect::<Vec<_>>();
            [vec![table.name.text.clone()], under(&table.name.text), under(EVERY_TABLE)].concat()
        };
        let known: Vec<String> = schema.tables.iter().filter(|_| !self.0.is_empty()).flat_map(names).collect();
        let is_known = |name: &str| {
            known.iter().any(|held| held.eq_ignore_ascii_case(name))
                || schema.tables.iter().any(|it| it.columns.is_none() && column_of(name, &it.name.text).is_some())
        };
        let stray = |(name, _): &(String, String)| {
            let message = format!("`{name}` is given a meaning, and the schema has no such table or column");
            Mistake::new(UnknownName, message, suggest(name, known.iter().map(String::as_str)))
        };
        self.0.iter().filter(|(name, _)| !is_known(name)).map(stray).collect()
    }
}

fn column_of<'n>(name: &'n str, table: &str) -> Option<&'n str> {
    let (owner, rest) = name.split_at_checked(table.len())?;
    rest.strip_prefix('.').filter(|_| owner.eq_ignore_ascii_case(table))
}

/// Key parts with commas between them, a total, or a relationship.
pub(super) fn parse(model: &Model, entity: EntityId, text: &str) -> Result<Meaning, Mistake> {
    let parts: Result<_, _> = text.split(',').map(|text| part(model, entity, text)).collect();
    parts.map(Meaning::Parts).or_else(|mistake| match model.parse_route(entity, text).as_deref() {
        Ok([hop]) => Ok(Meaning::Relatives(*hop)),
        _ => total(model, entity, text).map(Meaning::Total).map_err(|_| mistake),
    })
}
