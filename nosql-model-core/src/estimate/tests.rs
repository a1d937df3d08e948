use super::{Hints, Statistics};
use crate::model::Model;

const SHOP: &str = "
horizon: 100d
entities:
  Customer: {count: 1k, fields: {id: int}}
  Order:
    count: 20k
    fields:
      id: int
      total: int
      city: {type: string, distinct: 50}
      coupon: {type: string, optional: 90%}
      note: {type: string, optional: 50%}
      state: {type: enum, values: {open: 10%, done: 90%}}
      at: {type: timestamp, range: ['2026-01-01T00:00:00Z', '2026-04-11T00:00:00Z']}
  Visit: {count: 5, retention: {field: at, keep: 2d}, fields: {id: int, at: timestamp}}
relationships: [{kind: one-to-many, from: Customer.orders, to: Order.customer}]
writes:
  order: {insert: Order, rate: 1k/day}
  cancel: {delete: Order, rate: 200/day}
  visit: {insert: Visit, rate: 3k/day}
";

#[test]
fn counts_grow_by_their_writes_and_settle_under_a_retention() {
    let model = Model::from_yaml(&format!("{SHOP}reads: {{}}")).unwrap();
    let records = |name| Statistics::new(&model).records(model.find_entity(name).unwrap()).round();
    assert_eq!(["Customer", "Order", "Visit"].map(records), [1_000.0, 100_000.0, 6_000.0]);
}

#[test]
fn conditions_keep_their_shares_of_the_records() {
    for (conditions, expected) in [
        ("id = :id", 1.0),
        ("customer.id = :customer", 100.0),
        ("city in :cities", 20_000.0),
        ("state = 'open', city = :city", 200.0),
        ("total > :least", 33_333.0),
        ("total > :least, total < :most", 25_000.0),
        ("at > :since", 30_000.0),
        ("coupon is not null, note is not null", 10_000.0),
    ] {
        let read = format!("reads: {{read: {{from: Order, where: [{conditions}], rate: 1}}}}");
        let model = Model::from_yaml(&format!("{SHOP}{read}")).unwrap();
        let read = &model.reads()[0];
        let matches = Statistics::new(&model).matches(read.query.entity, &read.query.conditions, &Hints::of(read));
        assert_eq!(matches.round(), expected, "{conditions}");
    }
}
