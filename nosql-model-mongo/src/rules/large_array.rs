//! `large-array`.

use nosql_model_core::backend::Extent;
use nosql_model_core::design::{Finding, Severity};
use nosql_model_core::rule::RuleInfo;

use crate::annotate::BoundLayout;
use crate::binding::fields::{Field, Fields};
use crate::capabilities::MAX_INDEX_KEYS_PER_DOCUMENT;
use crate::indexes::Origin;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "large-array",
    "An array in a document can reach very many elements",
    "Each change rewrites the array, and an index on it holds an entry for each element. Past 100,000 of those \
     the write fails, which is an error.",
    "Lower its `max_items` or `max`, or make the elements an entity that is referenced.",
)
.options(&["advised_array_items"])
.reference("https://www.mongodb.com/docs/manual/data-modeling/design-antipatterns/")
.example("mongo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Post: {count: 1M, fields: {id: uuid, likes: {type: list<int>, items: 40, max_items: 50k}}}
reads: {}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: post, entity: Post, role: home, sort_key: [id]}
";

pub(super) fn check(layout: &BoundLayout<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (collection, usage) in layout.collections() {
        let indexes = layout.schema.indexes(collection.structure).filter_map(|(id, _)| layout.codec.view(id).ok());
        let indexed: Vec<&str> = (indexes.flat_map(|view| &view.plan.origins))
            .filter_map(|origin| match origin {
                Origin::Element(at) | Origin::Embedded { embed: at, .. } => Some(&*collection.fields.list[*at].column),
                Origin::Column(_) => None,
            })
            .collect();
        for (field, items) in arrays(&collection.fields, &usage.largest) {
            let (severity, limit) = match layout.options.advised_array_items.get() {
                _ if items > MAX_INDEX_KEYS_PER_DOCUMENT && indexed.contains(&&*field.column) => {
                    (Severity::Error, format!("the {MAX_INDEX_KEYS_PER_DOCUMENT} that an index takes from a document"))
                }
                advised if items > advised => (Severity::Warning, format!("the advised {advised}")),
                _ => continue,
            };
            let message = format!("`{}` can reach {items:.0} elements, past {limit}", field.column);
            findings.push(RULE.finding(severity, &layout.schema[collection.structure].name, message));
        }
    }
    findings
}

fn arrays<'a>(fields: &'a Fields, extents: &[Extent]) -> Vec<(&'a Field, f64)> {
    let within = |(field, extent): (&'a Field, &Extent)| {
        let nested = field.embedded.iter().flat_map(|embedded| arrays(&embedded.fields, &extent.nested));
        nested.chain([(field, extent.items)]).collect::<Vec<_>>()
    };
    fields.list.iter().zip(extents).flat_map(within).collect()
}
