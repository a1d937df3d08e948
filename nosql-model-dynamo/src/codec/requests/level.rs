//! The attributes that a mutation speaks of: an item's own, or those of a row in a keyed embed.

use nosql_model_core::backend::CodecError;
use nosql_model_core::request::{Edit, Mutation};
use nosql_model_core::structure::Shape;
use nosql_model_core::value::Value;

use super::expression::Expressions;
use super::item;
use crate::codec::Located;
use crate::codec::values::{Attribute, AttributeValue, encode_row, entry_key};

pub(super) struct Level<'a> {
    found: Located<'a>,
    pub(super) shape: &'a Shape,
    attributes: &'a [Attribute],
    pub(super) mutation: &'a Mutation,
    /// The names that lead to it from the item.
    pub(super) within: Vec<String>,
}

impl<'a> Level<'a> {
    /// The item, and then each embedded row that the mutation edits.
    pub(super) fn all(found: Located<'a>, mutation: &'a Mutation) -> Result<Vec<Self>, CodecError> {
        let (shape, attributes) = (&found.structure.shape, found.attributes);
        let mut levels = vec![Self { found, shape, attributes, mutation, within: Vec::new() }];
        for (at, mutation) in &mutation.embedded {
            let embed = shape.columns.get(*at).and_then(|column| column.embed()).filter(|embed| embed.keyed);
            let (Some(embed), Some(attribute)) = (embed, attributes.get(*at)) else {
                return Err(found.unsupported("only a keyed embed can be edited in place"));
            };
            let entry = (!attribute.single).then(|| entry_key(&embed.shape, &mutation.row));
            let within = [attribute.name.clone()].into_iter().chain(entry).collect();
            levels.push(Self { found, shape: &embed.shape, attributes: &attribute.nested, mutation, within });
        }
        Ok(levels)
    }

    /// The document path of the row, or of one of its attributes.
    pub(super) fn path(&self, attribute: Option<&Attribute>, expressions: &mut Expressions) -> String {
        expressions.path(self.within.iter().map(String::as_str).chain(attribute.into_iter().flat_map(Attribute::path)))
    }

    /// The attribute of the column at `at`, and what it holds for `value`: `None` if it is left out.
    pub(super) fn attribute(
        &self,
        at: usize,
        value: Option<&Value>,
    ) -> Result<(&'a Attribute, Option<AttributeValue>), CodecError> {
        item::attribute_among(self.found, self.shape.columns.get(at).zip(self.attributes.get(at)), value)
    }

    pub(super) fn whole(&self) -> Result<AttributeValue, CodecError> {
        encode_row(self.shape, self.attributes, &self.mutation.row)
            .map_err(|problem| self.found.unrepresentable(problem))
    }

    /// The columns that the mutation adds to.
    pub(super) fn added(&self) -> Vec<usize> {
        match &self.mutation.edit {
            Edit::Update { add, .. } => add.clone(),
            Edit::Accumulate => (self.shape.key_len()..self.attributes.len()).collect(),
            _ => Vec::new(),
        }
    }
}
