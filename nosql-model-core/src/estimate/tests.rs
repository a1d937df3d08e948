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
  Visit: {count: 5, retention: {field: at, keep: 2d}, fields: {id: int, at: {type: timestamp, monotonic: true}}}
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
fn only_a_life_that_is_counted_from_the_insert_settles_a_count() {
    let touch = "touch: {update: Visit, set: [at], rate: 1/s}";
    for (keep, at, more, write, expected) in [
        ("2d", "monotonic: true", "", "", [1_000.0, 600.0, 200.0]),
        ("2d", "monotonic: true", "", touch, [1_000.0; 3]),
        ("2d", "monotonic: false", "", "", [1_000.0; 3]),
        ("0", "monotonic: true", "", "", [1_000.0; 3]),
        ("0", "monotonic: false", "growth: 10/day,", "", [1_000.0, 1_010.0, 2_000.0]),
        ("0", "optional: 90%", "", "", [1_000.0, 1_090.0, 10_000.0]),
        ("2d", "optional: 50%, monotonic: true", "", "", [1_000.0, 850.0, 5_600.0]),
    ] {
        let text = format!(
            "horizon: 100d
entities:
  Visit: {{count: 1k, {more} retention: {{field: at, keep: {keep}}}, fields: {{id: int, at: {{type: timestamp, {at}}}}}}}
reads: {{}}
writes: {{visit: {{insert: Visit, rate: 100/day}}, {write}}}"
        );
        let model = Model::from_yaml(&text).unwrap();
        let (statistics, visit) = (Statistics::new(&model), model.find_entity("Visit").unwrap());
        let days = [statistics.after(0.0), statistics.after(86_400.0), statistics];
        assert_eq!(days.map(|day| day.records(visit).round()), expected, "{text}");
    }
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
