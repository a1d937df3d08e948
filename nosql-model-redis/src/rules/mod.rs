//! The rules that only this backend reports.

mod cross_slot;
mod dangling_index;
mod out_of_memory;

use nosql_model_core::rule::{Rule, RuleFn};

pub(crate) const ALL: &[&dyn Rule] = &[
    &RuleFn::new(cross_slot::RULE, cross_slot::check),
    &RuleFn::new(dangling_index::RULE, dangling_index::check),
    &RuleFn::new(out_of_memory::RULE, out_of_memory::check),
];
