//! `record-too-large`.

use nosql_model_core::backend::Engine;
use nosql_model_core::design::{Design, Finding, Severity};
use nosql_model_core::rule::RuleInfo;

use crate::annotate::BoundLayout;
use crate::codec::Located;
use crate::size::bound::Case;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "record-too-large",
    "An item passes the size limit once its index keys are in it",
    "Each GSI adds two key attributes to the item, and a write past 400 KiB fails.",
    "Lower a `max_size`, or keep the largest field in an entity of its own.",
)
.options(&["limits.record_bytes"])
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/Constraints.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Page: {count: 1k, fields: {id: uuid, site: uuid, text: {type: string, size: 5KB, max_size: 409400}}}
reads: {}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: page, entity: Page, role: home, partition_key: [id]}
  - {name: by_site, entity: Page, index_of: page, partition_key: [site], sort_key: [id]}
";

pub(super) fn check(layout: BoundLayout<'_>, _design: &Design) -> Vec<Finding> {
    let limit = layout.backend.profile().limits.record_bytes.bytes();
    let finding = |found: Located<'_>| {
        let bytes = layout.bound_bytes(found, Case::Largest);
        (bytes > limit && layout.unbound_bytes(found, Case::Largest) <= limit).then(|| {
            let message =
                format!("with its keys and index keys, the largest item takes {bytes:.0} bytes; the limit is {limit}");
            RULE.finding(Severity::Error, &found.structure.name, message)
        })
    };
    layout.codec.all().filter(|found| found.index.is_none()).filter_map(finding).collect()
}
