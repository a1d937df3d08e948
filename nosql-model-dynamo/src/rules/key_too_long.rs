//! `key-too-long`.

use nosql_model_core::backend::Extent;
use nosql_model_core::design::{Design, Finding, Severity};
use nosql_model_core::rule::RuleInfo;
use nosql_model_core::structure::Source;

use crate::annotate::BoundLayout;
use crate::codec::Located;
use crate::keys::KeyAttributeFormat;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "key-too-long",
    "Text or bytes in a key can pass DynamoDB's 2,048 bytes for a partition key, or 1,024 for a sort key",
    "A write or read with such a value fails. Spaces, controls and `!\"#$%` take three bytes each in a key, so it \
     is a warning where only those would pass the limit.",
    "Declare a smaller `max_size` and enforce it, or key by a hash or a beginning of the value, kept as a field.",
)
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/Constraints.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Page: {count: 1M, key: [url], fields: {url: {type: string, size: 80, max_size: 4000}}}
reads: {}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: page, entity: Page, role: home, partition_key: [url]}
";

pub(super) fn check(layout: BoundLayout<'_>, _design: &Design) -> Vec<Finding> {
    let halves = layout
        .codec
        .all()
        .flat_map(|found| found.keys.into_iter().flat_map(|keys| keys.halves()).map(move |key| (found, key)));
    halves.filter_map(|(found, key)| finding(layout, found, key)).collect()
}

fn finding(layout: BoundLayout<'_>, found: Located<'_>, key: &KeyAttributeFormat) -> Option<Finding> {
    let (shape, usage, model) = (&found.structure.shape, layout.usage(found)?, layout.codec.schema.model());
    let length = |extents: &[Extent], escaped| key.prefix.len() as f64 + key.half.length(shape, extents, escaped);
    // Where the model declares no greatest size, the largest is only assumed.
    let declared =
        shape.columns.iter().zip(usage.largest.iter().zip(&usage.average)).map(|(column, (largest, average))| {
            let field = match &column.source {
                Source::Term(term) => Some(term.path.field),
                Source::Element(path) => Some(path.field),
                _ => None,
            };
            if field.is_some_and(|field| model[field].max_size.is_some()) { largest } else { average }.clone()
        });
    let (plain, escaped) = (length(&declared.collect::<Vec<_>>(), 0.0), length(&usage.largest, 1.0));
    let (name, limit) = (format!("{} {}", key.half.name(), key.template(shape)), key.half.limit());
    let (severity, message) = if plain > limit as f64 {
        (Severity::Error, format!("the {name} takes {plain:.0} bytes at the declared sizes; the limit is {limit}"))
    } else if escaped > limit as f64 {
        let worst = "if its text is as long as it can be and all of it needs escaping";
        (Severity::Warning, format!("the {name} takes {escaped:.0} bytes {worst}; the limit is {limit}"))
    } else {
        return None;
    };
    Some(RULE.finding(severity, &found.structure.name, message))
}
