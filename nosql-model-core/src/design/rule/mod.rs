//! Rules, which judge a finished design. The built-in ones, the backends' and yours all see the same [`RuleContext`].

mod context;
mod info;

pub use context::{Difference, DifferenceKind, LookupSummary, PlanSummary, RuleContext};
pub use info::{Example, RuleInfo};

use super::Finding;

/// Looks for one kind of fault in a design. Add one with [`Designer::rule`](crate::Designer::rule).
///
/// ```
/// use nosql_model::design::{Finding, Severity};
/// use nosql_model::rule::{Rule, RuleContext, RuleInfo};
/// use nosql_model::{Designer, Modeler, Mongo};
///
/// struct KeptForever;
///
/// impl Rule for KeptForever {
///     fn info(&self) -> RuleInfo {
///         RuleInfo::new("kept-forever", "Rows never expire", "Old data is a liability.", "Add a `retention`.")
///     }
///
///     fn check(&self, context: &RuleContext<'_>) -> Vec<Finding> {
///         let lasting = context.design.structures.iter().filter(|structure| structure.ttl_seconds.is_none());
///         lasting.map(|structure| self.info().finding(Severity::Error, &structure.name, "it has no TTL")).collect()
///     }
/// }
///
/// # let model = nosql_model::Model::from_yaml(
/// #     "entities: {Note: {count: 1M, fields: {id: int, text: string}}}
/// # reads: {note: {from: Note, where: [id = :id], rate: 100/s}}
/// # writes: {post: {insert: Note, rate: 1/min}}",
/// # )?;
/// assert!(Designer::<Mongo>::new().rule(KeptForever).design(&model)?.has_errors());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Rule: Send + Sync {
    /// What it is about. Its findings carry this name.
    fn info(&self) -> RuleInfo;

    /// Its findings; the same ones for the same design.
    fn check(&self, context: &RuleContext<'_>) -> Vec<Finding>;
}

/// A [`Rule`] that is a plain function, so that a list of them can be a constant.
#[derive(Clone, Copy, Debug)]
pub struct RuleFn(RuleInfo, fn(&RuleContext<'_>) -> Vec<Finding>);

impl RuleFn {
    /// The rule that `info` describes and `check` applies.
    pub const fn new(info: RuleInfo, check: fn(&RuleContext<'_>) -> Vec<Finding>) -> Self {
        Self(info, check)
    }
}

impl Rule for RuleFn {
    fn info(&self) -> RuleInfo {
        self.0
    }

    fn check(&self, context: &RuleContext<'_>) -> Vec<Finding> {
        self.1(context)
    }
}
