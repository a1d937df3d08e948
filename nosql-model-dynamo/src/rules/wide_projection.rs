//! `wide-projection`.

use nosql_model_core::design::{Design, Finding, Severity};
use nosql_model_core::model::ByteSize;
use nosql_model_core::rule::RuleInfo;

use crate::annotate::BoundLayout;
use crate::binding::Projection;
use crate::capabilities::INCLUDED_PER_INDEX;
use crate::codec::Located;
use crate::size::bound::Case;
use crate::size::{column_bytes, write_units};

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "wide-projection",
    "An index projects whole items, and its reads need little of them",
    "Every write to an item is paid for again in the index, whichever attribute it changes. So are its bytes.",
    "Project only what the reads need. That takes a new index, since a projection can't be changed.",
)
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/bp-indexes-general.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Essay: {count: 1M, fields: {id: uuid, author: {type: uuid, distinct: 50k}, text: {type: string, size: 5KB}}}
reads:
  essays: {from: Essay, where: [author = :author], select: [id], rate: 10/s}
";

const LAYOUT: &str = "\
TableName: Essays
KeySchema: [{AttributeName: id, KeyType: HASH}]
GlobalSecondaryIndexes:
  - {IndexName: by_author, KeySchema: [{AttributeName: author, KeyType: HASH}], Projection: {ProjectionType: ALL}}
";

pub(super) fn check(layout: BoundLayout<'_>, _design: &Design) -> Vec<Finding> {
    let finding = |found: Located<'_>| {
        let usage = layout.usage(found).filter(|usage| usage.is_needed)?;
        let (model, shape) = (layout.codec.schema.model(), &found.structure.shape);
        let (read, unread): (Vec<usize>, Vec<usize>) =
            (shape.key_len()..shape.columns.len()).partition(|at| usage.fetched.contains(at));
        let whole = layout.bound_bytes(found, Case::Average);
        let needed = whole - unread.into_iter().map(|at| column_bytes(model, shape, &usage.average, at)).sum::<f64>();
        (read.len() <= INCLUDED_PER_INDEX && write_units(needed, false) < write_units(whole, false)).then_some(())?;
        let names = Vec::from_iter(read.iter().map(|at| format!("`{}`", found.attributes[*at].name)));
        let names = if names.is_empty() {
            "only the keys".to_owned()
        } else {
            format!("only the keys and {}", names.join(", "))
        };
        let [whole, needed] = [whole, needed].map(|bytes| ByteSize::from_bytes(bytes.round()));
        let message = format!("it projects items of {whole}, and its reads need {names}, which take {needed}");
        Some(RULE.finding(Severity::Warning, &found.structure.name, message))
    };
    layout
        .codec
        .all()
        .filter(|found| found.index.is_some_and(|index| index.projection == Projection::All))
        .filter_map(finding)
        .collect()
}
