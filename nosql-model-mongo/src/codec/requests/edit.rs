//! A guard as a filter, and an update as operators, for a document and for the rows embedded in it.

use std::collections::BTreeSet;

use nosql_model_core::backend::CodecError;
use nosql_model_core::model::Comparison;
use nosql_model_core::request::{Compared, Edit, Elements, Guard, Mutation};
use nosql_model_core::structure::Embed;
use nosql_model_core::value::{Type, Value};

use super::Filter;
use crate::binding::fields::{Embedded, Field, Fields, LOCK};
use crate::codec::document::{Bson, Document, doc};
use crate::codec::values::cell;

impl Fields {
    /// What a [`Guard::Matches`] asks of a row, with all that goes with it.
    pub(super) fn guard(&self, mutation: &Mutation, mut filter: Filter) -> Result<Document, CodecError> {
        let mut lists = Vec::new();
        for (column, value) in if let Guard::Matches(values) = &mutation.guard { &values[..] } else { &[] } {
            match self.get(*column)? {
                Field { path, embedded: Some(Embedded { fields, single, editable: Some(_) }), .. } => match single {
                    true => fields.same_totals(path, value, &mut filter)?,
                    false => lists.push(fields.same_rows(path, value)?),
                },
                field => filter.add(&field.path, "$eq", field.encode(value)?),
            }
        }
        for Compared { column, comparison, value, .. } in &mutation.compared {
            let field = self.get(*column)?;
            let (operator, operand) = match (comparison, field.encode(value)?) {
                (Comparison::Equal, operand) => ("$eq", operand),
                (Comparison::NotEqual, operand) => ("$nin", vec![operand, Bson::Null].into()),
                (Comparison::Less, operand) => ("$lt", operand),
                (Comparison::AtMost, operand) => ("$lte", operand),
                (Comparison::Greater, operand) => ("$gt", operand),
                (Comparison::AtLeast, operand) => ("$gte", operand),
            };
            filter.add(&field.path, operator, operand);
        }
        for (column, inner) in &mutation.embedded {
            let (path, fields, embed) = self.editable(*column)?;
            let element = fields.guard(inner, fields.by_key(embed, &inner.row, "")?)?;
            match inner.guard {
                Guard::None => {}
                Guard::Absent => filter.add(path, "$not", doc! { "$elemMatch" => element }.into()),
                _ => filter.add(path, "$elemMatch", element.into()),
            }
        }
        let mut document = filter.document();
        match <[Document; 1]>::try_from(lists) {
            Ok([list]) => document.push("$expr", list),
            Err(lists) if lists.is_empty() => {}
            Err(lists) => document.push("$expr", doc! { "$and" => lists }),
        }
        Ok(document)
    }

    /// Totals of zero are the same as none.
    fn same_totals(&self, path: &str, rows: &Value, filter: &mut Filter) -> Result<(), CodecError> {
        for (at, field) in self.list.iter().enumerate() {
            let path = format!("{path}.{}", field.path);
            match (rows, rows.elements().first()) {
                (Value::Unbound(name), _) | (_, Some(Value::Unbound(name))) => {
                    filter.add(&path, "$eq", Bson::Unbound(format!("{name}.{}", field.path)))
                }
                (_, Some(row)) => filter.add(&path, "$eq", field.encode(cell(row.elements(), at)?)?),
                (_, None) => filter.add(&path, "$in", vec![Bson::Int32(0), Bson::Null].into()),
            }
        }
        Ok(())
    }

    /// Compares rows as lists of their values, since edits in place change the order of rows and of their fields.
    fn same_rows(&self, path: &str, rows: &Value) -> Result<Document, CodecError> {
        let values = |row: &Value| match row {
            Value::Unbound(name) => Ok(Bson::Unbound(name.clone())),
            row => {
                let values = self.list.iter().zip(row.elements()).map(|(field, value)| field.encode(value));
                values.collect::<Result<_, _>>().map(Bson::Array)
            }
        };
        let expected = match rows {
            Value::Unbound(name) => Bson::Unbound(name.clone()),
            rows => Bson::Array(rows.elements().iter().map(values).collect::<Result<_, _>>()?),
        };
        let each: Vec<String> = self.list.iter().map(|field| format!("$$this.{}", field.path)).collect();
        let input = doc! { "$ifNull" => vec![Bson::from(format!("${path}")), Bson::Array(Vec::new())] };
        let stored = doc! { "$map" => doc! { "input" => input, "in" => each } };
        Ok(doc! { "$setEquals" => vec![stored, doc! { "$literal" => expected }] })
    }

    fn editable(&self, column: usize) -> Result<(&str, &Fields, &Embed), CodecError> {
        match self.get(column)? {
            Field { path, embedded: Some(Embedded { fields, editable: Some(embed), .. }), .. } => {
                Ok((path, fields, embed))
            }
            field => Err(CodecError::Unsupported(format!("`{}` can't be edited in place", field.column))),
        }
    }

    fn by_key(&self, embed: &Embed, row: &[Value], prefix: &str) -> Result<Filter, CodecError> {
        let mut filter = Filter::default();
        for (path, value) in self.assignments(row, 0..embed.shape.key_len(), prefix)?.iter() {
            filter.add(path, "$eq", value.clone());
        }
        Ok(filter)
    }

    /// These columns' values, each under its path after `prefix`.
    pub(super) fn assignments(
        &self,
        row: &[Value],
        columns: impl IntoIterator<Item = usize>,
        prefix: &str,
    ) -> Result<Document, CodecError> {
        let assignment = |column: usize| {
            let field = self.get(column)?;
            Ok((format!("{prefix}{}", field.path), field.encode(cell(row, column)?)?))
        };
        columns.into_iter().map(assignment).collect()
    }
}

/// The operators of an update.
#[derive(Default)]
pub(super) struct Modifiers {
    set: Document,
    unset: Document,
    increments: Document,
    pushes: Document,
    pulls: Document,
    removals: Document,
    pub(super) on_insert: Document,
    /// Which embedded row each `$[row1]` stands for.
    array_filters: Vec<Document>,
}

impl Modifiers {
    pub(super) fn of(fields: &Fields, mutation: &Mutation) -> Result<Self, CodecError> {
        let mut modifiers = Self::default();
        modifiers.update(fields, mutation, "")?;
        for column in BTreeSet::from_iter(mutation.embedded.iter().map(|(column, _)| *column)) {
            let edits = mutation.embedded.iter().filter(|(at, _)| *at == column).map(|(_, inner)| inner);
            modifiers.edit(fields.editable(column)?, edits)?;
        }
        Ok(modifiers)
    }

    fn update(
        &mut self,
        fields: &Fields,
        Mutation { row, edit, .. }: &Mutation,
        prefix: &str,
    ) -> Result<(), CodecError> {
        let (set, add) = match edit {
            Edit::Update { set, add } => (set.clone(), add.clone()),
            Edit::Accumulate => (Vec::new(), Vec::from_iter(0..row.len())),
            _ => return Err(CodecError::unknown_kind()),
        };
        for (path, value) in fields.assignments(row, set, prefix)?.iter() {
            self.assign(path, value);
        }
        self.increments.append(fields.assignments(row, add, prefix)?);
        Ok(())
    }

    fn edit<'m>(
        &mut self,
        (path, fields, embed): (&str, &Fields, &Embed),
        edits: impl Iterator<Item = &'m Mutation>,
    ) -> Result<(), CodecError> {
        let (mut pushed, mut pulled) = (Vec::new(), Vec::new());
        for inner in edits {
            match inner.edit {
                Edit::Put { .. } => pushed.push(fields.encode(&inner.row)?),
                Edit::Delete => pulled.push(fields.by_key(embed, &inner.row, "")?.document()),
                Edit::Accumulate => self.update(fields, inner, &format!("{path}."))?,
                _ => {
                    let name = format!("row{}", self.array_filters.len() + 1);
                    self.array_filters.push(fields.by_key(embed, &inner.row, &format!("{name}."))?.document());
                    self.update(fields, inner, &format!("{path}.$[{name}]."))?;
                }
            }
        }
        // A `$sort` would rewrite the whole array in the oplog, so rows are put in order as they are read.
        for (modifier, operator, rows) in [(&mut self.pushes, "$each", pushed), (&mut self.pulls, "$or", pulled)] {
            match <[Document; 1]>::try_from(rows) {
                Ok([row]) => modifier.push(path, row),
                Err(rows) if rows.is_empty() => {}
                Err(rows) => modifier.push(path, doc! { operator => rows }),
            }
        }
        Ok(())
    }

    pub(super) fn assign(&mut self, path: &str, value: &Bson) {
        if *value == Bson::Null { self.unset.push(path, "") } else { self.set.push(path, value.clone()) }
    }

    /// A set stays sorted, as guards compare it whole.
    pub(super) fn change_elements(&mut self, field: &Field, change: &Elements) -> Result<(), CodecError> {
        match change {
            Elements::Remove(gone) => self.removals.push(&field.path, field.encode(gone)?),
            Elements::Add(new) if matches!(field.ty, Type::Set(_)) => {
                self.pushes.push(&field.path, doc! { "$each" => field.encode(new)?, "$sort" => 1 })
            }
            Elements::Add(new) => self.pushes.push(&field.path, doc! { "$each" => field.encode(new)? }),
        }
        Ok(())
    }

    /// Makes sure that the document is written.
    pub(super) fn lock(&mut self) {
        self.increments.push(LOCK, Bson::Int64(1));
    }

    pub(super) fn operators(self) -> Document {
        let mut update = Document::default();
        let all = [self.set, self.unset, self.increments, self.pushes, self.pulls, self.removals, self.on_insert];
        for (operator, operands) in
            ["$set", "$unset", "$inc", "$push", "$pull", "$pullAll", "$setOnInsert"].into_iter().zip(all)
        {
            update.push_filled(operator, operands);
        }
        // With no operator at all, the update would replace the document.
        if update.is_empty() {
            update.push("$set", Document::default());
        }
        update
    }

    /// The fields of an update statement that follow its filter.
    pub(super) fn statement(mut self) -> Document {
        let array_filters = std::mem::take(&mut self.array_filters);
        let mut statement = doc! { "u" => self.operators() };
        if !array_filters.is_empty() {
            statement.push("arrayFilters", array_filters);
        }
        statement
    }
}
