//! `hot-partition`.

use nosql_model_core::design::{Design, Finding, Severity};
use nosql_model_core::rule::RuleInfo;

use crate::annotate::decisions::utilization;
use crate::annotate::{BoundLayout, listed};
use crate::codec::Located;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "hot-partition",
    "Item types that share an item collection are too busy together",
    "They share one partition's throughput. It is a warning, since their busiest keys and their peaks need not \
     coincide.",
    "Give one of them a `partition_prefix` of its own in the layout's binding.",
)
.options(&["limits.partition_writes"])
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/bp-partition-key-uniform-load.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  Room: {count: 50, fields: {id: int, topic: string}}
  Message: {count: 1B, key: [room, id], fields: {id: int}}
relationships:
  - {kind: one-to-many, from: Room.messages, to: Message.room}
reads: {}
writes:
  retitle: {update: Room, set: [topic], rate: 600/s, hottest: 100%}
  post: {insert: Message, rate: 600/s, hottest: 100%}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: room, entity: Room, role: home, partition_key: [id]}
  - {name: message, entity: Message, role: home, partition_key: [room.id], sort_key: [id]}
binding:
  key_encoding: 1
  tables:
    - name: shop
      items:
        - {structure: room, partition_prefix: ROOM, sort_prefix: ROOM}
        - {structure: message, partition_prefix: ROOM, sort_prefix: MESSAGE}
";

pub(super) fn check(layout: BoundLayout<'_>, design: &Design) -> Vec<Finding> {
    let finding = |members: &Vec<Located<'_>>| {
        let (first, sum) = (members.first()?, utilization(design, members));
        let each_fits = members.iter().all(|found| utilization(design, &[*found]) <= 1.0);
        let message = format!(
            "{} share an item collection, and take {:.0}% of a partition's throughput if the same key is the busiest \
             for each",
            listed(members),
            100.0 * sum
        );
        (sum > 1.0 && each_fits).then(|| RULE.finding(Severity::Warning, &first.structure.name, message))
    };
    layout.collections().iter().filter_map(finding).collect()
}
