//! The findings that only this backend can make. All but `tombstones` go under the name of one of core's rules.

mod late_expiry;
mod long_key;
mod tombstones;

use nosql_model_core::design::Finding;
use nosql_model_core::rule::{Rule, RuleContext, RuleFn};

use crate::annotate::BoundTable;

pub(crate) const ALL: &[&dyn Rule] = &[
    &RuleFn::new(late_expiry::RULE, |context| on_tables(context, late_expiry::check)),
    &RuleFn::new(long_key::RULE, |context| on_tables(context, long_key::check)),
    &RuleFn::new(tombstones::RULE, |context| on_tables(context, tombstones::check)),
];

fn on_tables(context: &RuleContext<'_>, check: fn(&BoundTable<'_>) -> Option<Finding>) -> Vec<Finding> {
    let Some((backend, codec)) = context.backend().zip(context.codec()) else { return Vec::new() };
    BoundTable::all(backend, codec, context.usage, &context.design.structures).iter().filter_map(check).collect()
}
