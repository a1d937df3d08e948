//! `key-collision`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity};
use crate::model::Path;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "key-collision",
    "Two records can get the same key",
    "The second overwrites the first, and reads lose it without any error.",
    "End the sort key with the missing part of the record's key.",
)
.reference("https://cassandra.apache.org/doc/latest/cassandra/developing/data-modeling/data-modeling_logical.html")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Order: {count: 10M, fields: {id: uuid, buyer: {type: uuid, distinct: 1M}, at: timestamp}}
reads:
  history: {from: Order, where: [buyer = :buyer], order_by: [at], rate: 10/s}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: order, entity: Order, role: home, partition_key: [id]}
  - {name: by_buyer, entity: Order, partition_key: [buyer], sort_key: [at], stores: [id]} # two orders in a millisecond
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let model = context.model;
    let rows = context.structures().filter(|(structure, ..)| !structure.shape.grouped && !structure.unique);
    let findings = rows.filter_map(|(structure, _, report)| {
        let shape = &structure.shape;
        let in_key = |path: &Path| shape.find(path).is_some_and(|at| at < shape.key_len());
        let is_identified = model.identifies(shape.entity, in_key);
        let identity = shape.identity(model).into_iter();
        let missing: Vec<String> = identity
            .filter(|path| !(in_key(path) || is_identified && model[shape.entity].key.contains(path)))
            .map(|path| model.spell(&path))
            .collect();
        let harm = if structure.base.is_some() {
            "a page that ends among them skips the rest"
        } else {
            "they overwrite each other"
        };
        let parts = missing.join(", ");
        let message = format!("records that differ only in {parts} get the same key, and {harm}");
        let fix = format!("End the sort key with {parts}.");
        (!missing.is_empty()).then(|| RULE.finding(Severity::Error, &report.name, message).with_fix(fix))
    });
    findings.collect()
}
