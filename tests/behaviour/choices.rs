use nosql_model::design::{Access, Severity};
use nosql_model::{Cassandra, Design, Dynamo, Mongo};

use super::{design, pattern, serving};

fn orders(lines: &str, rename_rate: &str, pins: &str) -> String {
    format!(
        "
entities:
  Customer: {{count: 1M, fields: {{id: uuid, name: {{type: string, size: 20, max_size: 80}}}}}}
  Order: {{count: 10M, fields: {{id: uuid, total: decimal}}}}
  Line: {{count: 30M, key: [order, number], fields: {{number: int, quantity: int}}}}
relationships:
  - {{kind: one-to-many, from: Customer.orders, to: Order.customer, largest: 500}}
  - {{kind: one-to-many, from: Order.lines, to: Line.order, owned: true, {lines}}}
reads:
  order: {{from: Order, where: [id = :id], select: [total, customer.name], include: {{lines: {{}}}}, rate: 1k/s}}
writes:
  place: {{insert: Order, also: [{{insert: lines}}], atomic: true, rate: 1/s}}
  rename: {{update: Customer, set: [name], rate: {rename_rate}}}
pins: [{pins}]
"
    )
}

fn embeds(design: &Design) -> Vec<&str> {
    design.structures.iter().flat_map(|structure| &structure.embeds).map(|embed| embed.path.as_str()).collect()
}

fn copies(design: &Design) -> Vec<&str> {
    design.structures.iter().flat_map(|structure| &structure.copies).map(|copy| copy.owner.as_str()).collect()
}

fn vetoes(design: &Design) -> String {
    let rejected = design.decisions.iter().flat_map(|decision| &decision.rejected);
    rejected.filter_map(|alternative| alternative.broke.as_deref()).collect::<Vec<_>>().join("\n")
}

#[test]
fn bounded_children_are_embedded_and_steady_fields_copied() {
    let design = design::<Mongo>(&orders("max: 50", "100/day", ""));
    assert_eq!((embeds(&design), copies(&design)), (vec!["lines"], vec!["Customer.name"]));
    assert_eq!(pattern(&design, "order").requests, 1);
    let decision = design.decisions.iter().find(|decision| decision.subject == "Line").unwrap();
    assert!(decision.rejected[0].cost.unwrap() > design.totals.cost, "{decision:?}");
}

#[test]
fn unbounded_children_and_fast_fields_are_referenced_with_the_reason() {
    let design = design::<Mongo>(&orders("largest: 50", "50/s", ""));
    assert_eq!((embeds(&design), copies(&design)), (vec![], vec![]));
    assert_eq!(pattern(&design, "order").requests, 1, "the engine joins them");
    let vetoes = vetoes(&design);
    assert!(vetoes.contains("nothing bounds them") && vetoes.contains("too fast to copy"), "{vetoes}");
}

#[test]
fn pins_override_cost_and_policy() {
    let apart = design::<Mongo>(&orders("max: 50", "100/day", "{reference: Order.lines}, {never_copy: Customer.name}"));
    assert_eq!((embeds(&apart), copies(&apart)), (vec![], vec![]));
    let pins = "{embed: Order.lines}, {copy: Customer.name, into: Order}";
    let together = design::<Mongo>(&orders("max: 5k", "50/s", pins));
    assert_eq!((embeds(&together), copies(&together)), (vec!["lines"], vec!["Customer.name"]));
    assert!(!apart.has_errors() && !together.has_errors());
}

#[test]
fn a_pin_that_cannot_be_honoured_is_an_error_that_says_why() {
    let design = design::<Mongo>(&orders("largest: 50", "100/day", "{embed: Order.lines}"));
    let finding = &design.findings[0];
    assert_eq!((&*finding.rule, finding.severity, &*finding.subject), ("pin", Severity::Error, "embed Order.lines"));
    assert!(finding.message.contains("nothing bounds") && embeds(&design).is_empty());
}

fn events(rate: &str, range: &str) -> String {
    format!(
        "
entities:
  Event:
    count: 0
    retention: {{field: at, keep: 100d}}
    fields:
      id: uuid
      at: {{type: timestamp, monotonic: true}}
      topic: {{type: string, size: 8, max_size: 8, distinct: 10, hottest: 50%}}
      body: {{type: string, size: 100, max_size: 100}}
reads:
  recent: {{from: Event, where: [topic = :topic{range}], order_by: [at desc], limit: 10, window: 1min, rate: 100/s}}
writes:
  publish: {{insert: Event, rate: {rate}}}
"
    )
}

#[test]
fn records_at_the_horizon_follow_growth_and_retention() {
    let kept = design::<Mongo>(&events("10/s", ""));
    assert_eq!(kept.structures[0].records, 86.4e6);
    let grown = design::<Mongo>(&orders("max: 50", "100/day", ""));
    let orders = grown.structures.iter().find(|structure| structure.name == "order").unwrap();
    assert_eq!(orders.records, 104.6e6, "10M, and one a second for three years");
}

#[test]
fn a_partition_is_bucketed_only_when_it_would_be_too_large() {
    let closed = ", at between :from and :to";
    assert_eq!(serving(&design::<Cassandra>(&events("100/day", closed)), "recent").partition_key, ["topic"]);
    let busy = design::<Cassandra>(&events("2/s", closed));
    assert_eq!(serving(&busy, "recent").partition_key, ["topic", "day(at)"]);
    assert!(serving(&busy, "recent").partition_bytes.max < 100e6);
    assert_eq!(pattern(&busy, "recent").requests, 1);
}

#[test]
fn an_open_range_over_buckets_reads_their_list_first() {
    let design = design::<Cassandra>(&events("2/s", ""));
    let recent = pattern(&design, "recent");
    assert!(recent.uses[0].ends_with("_buckets"), "{:?}", recent.uses);
    assert_eq!((recent.requests, recent.round_trips), (2, 2));
}

#[test]
fn a_partition_is_sharded_only_when_it_would_be_throttled() {
    assert_eq!(serving(&design::<Dynamo>(&events("200/s", "")), "recent").partition_key, ["topic"]);
    let hot = design::<Dynamo>(&events("4k/s", ""));
    let structure = serving(&hot, "recent");
    assert!(structure.partition_key[1].starts_with("shard(") && structure.hottest.utilization < 1.0, "{structure:?}");
    assert_eq!((pattern(&hot, "recent").access, hot.has_errors()), (Access::Fanout, false));
}

#[test]
fn only_defaults_that_were_needed_are_listed() {
    let assumed = |field: &str| {
        let yaml = format!("entities: {{A: {{count: 1k, fields: {{id: uuid, note: {field}}}}}}}\nreads: {{}}");
        let design = design::<Dynamo>(&yaml);
        design.assumptions.into_iter().map(|assumption| assumption.subject).collect::<Vec<_>>()
    };
    assert_eq!(assumed("string"), ["A.note.max_size", "A.note.size"]);
    assert_eq!(assumed("{type: string, size: 5, max_size: 9}"), [""; 0]);
}

/// Either index of bids by item serves two of its reads at the same cost.
#[test]
fn a_tie_between_structures_leaves_none_unused() {
    use nosql_model::Modeler;

    let model = nosql_model::Model::from_yaml(include_str!("../../benches/rubis/bidding.yaml")).unwrap();
    let design = nosql_model::Designer::<nosql_model::Mongo>::new().design(&model).unwrap();
    assert!(design.findings.iter().all(|finding| finding.rule != "unused-structure"), "{:?}", design.findings);
}
