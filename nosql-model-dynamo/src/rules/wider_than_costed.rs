//! `wider-than-costed`.

use nosql_model_core::design::{Design, Finding, Severity};
use nosql_model_core::rule::RuleInfo;

use crate::annotate::BoundLayout;
use crate::codec::Located;
use crate::size::bound::Case;
use crate::size::write_units;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "wider-than-costed",
    "Index keys, or the projection of a shared GSI, take an item or entry into more write units",
    "The design's units, heat and bill count them. The search compared layouts without them, so another may be \
     cheaper.",
    "Give the index a GSI of its own in the layout's binding, or select fewer fields in the reads that share it.",
)
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/bp-indexes-general.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Note: {count: 1M, fields: {id: uuid, by: uuid, text: {type: string, size: 10}}}
  Essay: {count: 1M, fields: {id: uuid, by: uuid, text: {type: string, size: 5KB}}}
reads: {}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: note, entity: Note, role: home, partition_key: [id]}
  - {name: essay, entity: Essay, role: home, partition_key: [id]}
  - {name: notes, entity: Note, index_of: note, partition_key: [by], sort_key: [id], stores: [text]}
  - {name: essays, entity: Essay, index_of: essay, partition_key: [by], sort_key: [id]} # shares the projection of text
";

pub(super) fn check(layout: BoundLayout<'_>, _design: &Design) -> Vec<Finding> {
    let finding = |found: Located<'_>| {
        let (costed, stored) = (layout.unbound_bytes(found, Case::Average), layout.bound_bytes(found, Case::Average));
        let (before, after) = (write_units(costed, false), write_units(stored, false));
        let (what, cause, fix) = match found.index {
            Some(index) => ("entry", format!("the projection of {}", index.name), RULE.fix),
            None => (
                "item",
                "its keys in the table and its GSIs".to_owned(),
                "Shorten attribute names or key prefixes in the layout's binding.",
            ),
        };
        let message = format!(
            "with {cause}, an {what} takes {stored:.0} bytes and {after} write units; without, it would take \
             {costed:.0} bytes and {before}"
        );
        (after > before).then(|| RULE.finding(Severity::Note, &found.structure.name, message).with_fix(fix))
    };
    layout.codec.all().filter_map(finding).collect()
}
