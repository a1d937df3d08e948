//! The findings that only DynamoDB's backend can make. Some add to a rule of core's, under its name.

mod collection_too_large;
mod gsi_back_pressure;
mod hot_collection;
mod item_too_large;
mod key_too_long;
mod number_range;
mod shared_scan;
mod throughput_quota;
mod too_many_gsis;
mod under_provisioned;
mod wide_projection;
mod wider_than_costed;

use nosql_model_core::design::{Design, Finding};
use nosql_model_core::rule::{Rule, RuleContext, RuleFn};

use crate::annotate::BoundLayout;

pub(crate) const ALL: &[&dyn Rule] = &[
    &RuleFn::new(collection_too_large::RULE, |context| on_layout(context, collection_too_large::check)),
    &RuleFn::new(gsi_back_pressure::RULE, |context| on_layout(context, gsi_back_pressure::check)),
    &RuleFn::new(hot_collection::RULE, |context| on_layout(context, hot_collection::check)),
    &RuleFn::new(item_too_large::RULE, |context| on_layout(context, item_too_large::check)),
    &RuleFn::new(key_too_long::RULE, |context| on_layout(context, key_too_long::check)),
    &RuleFn::new(number_range::RULE, |context| on_layout(context, number_range::check)),
    &RuleFn::new(shared_scan::RULE, |context| on_layout(context, shared_scan::check)),
    &RuleFn::new(throughput_quota::RULE, |context| on_layout(context, throughput_quota::check)),
    &RuleFn::new(too_many_gsis::RULE, |context| on_layout(context, too_many_gsis::check)),
    &RuleFn::new(under_provisioned::RULE, |context| on_layout(context, under_provisioned::check)),
    &RuleFn::new(wide_projection::RULE, |context| on_layout(context, wide_projection::check)),
    &RuleFn::new(wider_than_costed::RULE, |context| on_layout(context, wider_than_costed::check)),
];

fn on_layout(context: &RuleContext<'_>, check: fn(BoundLayout<'_>, &Design) -> Vec<Finding>) -> Vec<Finding> {
    let Some((backend, codec)) = context.backend().zip(context.codec()) else { return Vec::new() };
    check(BoundLayout::new(backend, codec, context.usage), context.design)
}
