//! Findings that take knowledge of MongoDB. Some add to a rule of core's, under its name.

mod large_array;
mod missing_key_index;
mod repeated_id;
mod too_many_collections;
mod too_many_indexes;

use nosql_model_core::design::Finding;
use nosql_model_core::rule::{Rule, RuleContext, RuleFn};

use crate::Mongo;
use crate::annotate::BoundLayout;

pub(crate) const ALL: &[&dyn Rule] = &[
    &RuleFn::new(large_array::RULE, |context| on_layout(context, large_array::check)),
    &RuleFn::new(missing_key_index::RULE, |context| on_layout(context, missing_key_index::check)),
    &RuleFn::new(repeated_id::RULE, |context| on_layout(context, repeated_id::check)),
    &RuleFn::new(too_many_collections::RULE, |context| on_layout(context, too_many_collections::check)),
    &RuleFn::new(too_many_indexes::RULE, |context| on_layout(context, too_many_indexes::check)),
];

fn on_layout<F: IntoIterator<Item = Finding>>(
    context: &RuleContext<'_>,
    check: fn(&BoundLayout<'_>) -> F,
) -> Vec<Finding> {
    let Some((Mongo { options, .. }, codec)) = context.backend().zip(context.codec()) else { return Vec::new() };
    Vec::from_iter(check(&BoundLayout { options, schema: context.schema, codec, usage: context.usage }))
}
