//! Query filters, written as a person would.

use std::ops::Bound;

use nosql_model_core::backend::CodecError;
use nosql_model_core::request::Slice;
use nosql_model_core::value::Value;

use crate::codec::View;
use crate::codec::document::{Bson, Document, doc};
use crate::indexes::Origin;

/// Conditions that must all hold, each a field, an operator and its operand.
#[derive(Clone, Debug, Default)]
pub(crate) struct Filter(Vec<(String, &'static str, Bson)>);

impl Filter {
    pub(crate) fn add(&mut self, path: &str, operator: &'static str, operand: Bson) {
        let condition = (path.to_owned(), operator, operand);
        if !self.0.contains(&condition) {
            self.0.push(condition);
        }
    }

    /// Adds a partial index's filter, so that the planner sees that the index has every match.
    fn imply(&mut self, partial: Filter) {
        for (path, operator, operand) in partial.0 {
            let has_value = |(held, test, value): &(String, &str, Bson)| {
                *held == path && *test == "$eq" && !matches!(value, Bson::Null)
            };
            if operator != "$exists" || !self.0.iter().any(has_value) {
                self.add(&path, operator, operand);
            }
        }
    }

    pub(crate) fn document(self) -> Document {
        let mut fields: Vec<(String, Document)> = Vec::new();
        let mut repeated = Vec::new();
        for (path, operator, operand) in self.0 {
            match fields.iter_mut().find(|(held, _)| *held == path) {
                Some((_, tests)) if tests.get(operator).is_some() => {
                    repeated.push(doc! { path => doc! { operator => operand } })
                }
                Some((_, tests)) => tests.push(operator, operand),
                None => fields.push((path, doc! { operator => operand })),
            }
        }
        // No stored field starts with `$`, so a bare value is never taken for an operator.
        let shortest = |tests: Document| match tests.get("$eq") {
            Some(value) if tests.iter().len() == 1 => value.clone(),
            _ => tests.into(),
        };
        let mut document: Document = fields.into_iter().map(|(path, tests)| (path, shortest(tests))).collect();
        if !repeated.is_empty() {
            document.push("$and", repeated);
        }
        document
    }
}

impl View<'_> {
    /// The embed whose rows have the value that a slice bounds, if it is such a value.
    pub(super) fn bounded_embed(&self, slice: &Slice) -> Option<usize> {
        if let Some(Origin::Embedded { embed, .. }) = self.plan.origins.get(slice.prefix.len()) {
            Some(*embed)
        } else {
            None
        }
    }

    /// The filter for a slice that has no `start`. With `listed`, that prefix column takes any of those values.
    pub(super) fn filter(&self, slice: &Slice, listed: Option<(usize, &[&Value])>) -> Result<Document, CodecError> {
        let key = &self.plan.origins[..self.shape.key_len()];
        let open = key.get(slice.prefix.len()..).filter(|_| slice.partition.is_empty());
        let bounded = self.bounded_embed(slice);
        let is_own = |origin: &Origin| matches!(origin, Origin::Column(_));
        let open = open.filter(|open| open.iter().skip(usize::from(bounded.is_some())).all(is_own));
        let open = open.ok_or_else(|| CodecError::Unsupported("a slice that doesn't fit its key".to_owned()))?;

        let mut filter = Filter::default();
        let embedded = key.iter().filter(|origin| matches!(origin, Origin::Embedded { .. })).count();
        let mut same_element = (bounded, Filter::default());
        for (at, (origin, value)) in key.iter().zip(&slice.prefix).enumerate() {
            let (field, path) = self.collection.locate(*origin);
            match (origin, listed) {
                (_, Some((column, values))) if column == at => {
                    let values = values.iter().map(|value| field.encode(value)).collect::<Result<_, _>>()?;
                    filter.add(&path, "$in", Bson::Array(values));
                }
                // Dotted conditions could each meet another element, and `null` would meet an empty array.
                (Origin::Embedded { embed, .. }, _) if embedded > 1 || value.is_null() => {
                    same_element.0 = Some(*embed);
                    same_element.1.add(&field.path, "$eq", field.encode(value)?);
                }
                _ => filter.add(&path, "$eq", field.encode(value)?),
            }
        }
        if let Some(origin) = open.first() {
            let (field, path) = self.collection.locate(*origin);
            let (filter, path) =
                if bounded.is_some() { (&mut same_element.1, field.path.clone()) } else { (&mut filter, path) };
            let low = match &slice.low {
                Bound::Unbounded | Bound::Included(Value::Null) => None,
                Bound::Excluded(Value::Null) => Some(("$ne", Bson::Null)),
                Bound::Included(value) => Some(("$gte", field.encode(value)?)),
                Bound::Excluded(value) => Some(("$gt", field.encode(value)?)),
            };
            let high = match &slice.high {
                Bound::Unbounded => None,
                Bound::Included(value) => Some(("$lte", "$gt", field.encode(value)?)),
                Bound::Excluded(value) => Some(("$lt", "$gte", field.encode(value)?)),
            };
            let admits_absent = low.is_none() && self.shape.columns[slice.prefix.len()].nullable;
            if let Some((operator, value)) = low.filter(|(operator, _)| *operator != "$ne" || high.is_none()) {
                filter.add(&path, operator, value);
            }
            // A comparison matches only values of its own type, so it never admits an absent one. Its negation does.
            match high {
                Some((_, opposite, value)) if admits_absent => {
                    filter.add(&path, "$not", doc! { opposite => value }.into())
                }
                Some((operator, _, value)) => filter.add(&path, operator, value),
                None => {}
            }
        }
        if let (Some(embed), conditions) = same_element {
            filter.add(&self.collection.fields.get(embed)?.path, "$elemMatch", conditions.document().into());
        }
        if self.buckets().is_some() {
            filter.add(crate::codec::packed::ROWS, "$ne", Document::default().into());
        }
        filter.imply(self.collection.partial_filter(self.plan));
        Ok(filter.document())
    }
}
