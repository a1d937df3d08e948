//! Where skew leads calls, and what they are billed there, on models whose figures can be worked out on paper.

use nosql_model::{Cassandra, Design, Dynamo};

use super::{evaluate, pattern, structure};

/// The busiest shop has a tenth of the orders.
const SHOPS: &str = "
horizon: 0
entities:
  Shop: {count: 1M, fields: {id: int}}
  Order:
    count: 10M
    fields:
      id: int
      note: {type: string, size: 100, max_size: 100}
      paid: bool
      courier: {type: uuid, distinct: 100, optional: 99%}
relationships:
  - {kind: one-to-many, from: Shop.orders, to: Order.shop, largest: 1M}
";
const SHOP: &str = "\n  - {name: shop, entity: Shop, role: home, partition_key: [id]}";
const ORDER: &str = "\n  - {name: order, entity: Order, role: home, partition_key: [id]}";

const BY_SHOP: &str = "\n  - {name: by_shop, entity: Order, partition_key: [shop.id], sort_key: [id]}";

fn write_units(design: &Design, name: &str) -> f64 {
    pattern(design, name).units.unwrap() - pattern(design, name).read_units.unwrap()
}

#[track_caller]
fn assert_near(actual: f64, expected: f64) {
    assert!((actual / expected - 1.0).abs() < 0.02, "{actual} is not {expected}");
}

#[test]
fn a_read_that_knows_its_shard_heats_only_that_one() {
    let model = format!("{SHOPS}reads: {{order: {{from: Order, where: [id = :id], rate: 800}}}}");
    let sharded = "\n  - {name: order, entity: Order, role: home, partition_key: [shard(8)], sort_key: [id]}";
    let design = evaluate::<Cassandra>(&model, &format!("{SHOP}{sharded}")).unwrap();
    assert_near(structure(&design, "order").hottest.reads_per_s, 100.0);
}

#[test]
fn a_record_on_the_busiest_list_is_fetched_as_often_as_that_list() {
    let model = format!(
        "{SHOPS}reads: {{list: {{from: Order, where: [shop.id = :shop], order_by: [id], limit: 5, rate: 500}}}}"
    );
    let list = "\n  - {name: list, entity: Order, role: derived, partition_key: [shop.id], sort_key: [id]}";
    let design = evaluate::<Cassandra>(&model, &format!("{SHOP}{ORDER}{list}")).unwrap();
    assert_near(structure(&design, "list").hottest.reads_per_s, 50.0);
    assert_near(structure(&design, "order").hottest.reads_per_s, 50.0);
}

#[test]
fn an_update_that_gives_a_rare_value_always_enters_its_list() {
    let model = format!("{SHOPS}reads: {{}}\nwrites: {{hand_over: {{update: Order, set: [courier], rate: 100}}}}");
    let list = "\n  - {name: list, entity: Order, role: derived, sort_key: [id], filter: [courier is not null]}";
    let design = evaluate::<Cassandra>(&model, &format!("{SHOP}{ORDER}{list}")).unwrap();
    assert_near(structure(&design, "list").hottest.writes_per_s, 100.0);
}

#[test]
fn a_subset_is_read_for_every_change_and_written_only_for_its_own_records() {
    let model = format!("{SHOPS}reads: {{}}\nwrites: {{pay: {{update: Order, set: [paid], rate: 1000}}}}");
    let shop = "\n  - {name: shop, entity: Shop, role: home, partition_key: [id],
     embeds: [{path: orders, role: derived, sort_key: [id], stores: [paid], limit: 5}]}";
    let design = evaluate::<Dynamo>(&model, &format!("{shop}{ORDER}")).unwrap();
    let heat = structure(&design, "shop").hottest;
    assert_near(heat.reads_per_s, 100.0);
    assert_near(heat.writes_per_s, 100.0 * 5.0 / 1e6);
}

/// The average shop's item is under 1 KB. A fifth of the orders are in one of about 30 KB.
fn payments_within_shops(rate: u32) -> Design {
    let model = SHOPS.replace("count: 1M", "count: 800").replace("count: 10M", "count: 1000");
    let model = model.replace("largest: 1M", "max: 200, owned: true");
    let model = format!(
        "{model}reads: {{}}\nwrites: {{pay: {{update: Order, where: [shop.id = :shop, id = :id], set: [paid], rate: {rate}}}}}"
    );
    let layout = "\n  - {name: shop, entity: Shop, role: home, partition_key: [id],
     embeds: [{path: orders, role: home, sort_key: [id]}]}";
    evaluate::<Dynamo>(&model, layout).unwrap()
}

#[test]
fn a_change_to_a_child_is_billed_by_the_size_of_its_own_parent() {
    let design = payments_within_shops(1);
    let bytes = structure(&design, "shop").record_bytes;
    assert!(bytes.avg < 1024.0);
    let of_busiest = (write_units(&design, "pay") - 0.8) / 0.2;
    assert!((200.0 * 100.0 / 1024.0..bytes.max / 1024.0).contains(&of_busiest), "{of_busiest} units for {bytes:?}");
}

#[test]
fn a_range_on_the_busiest_partition_reads_that_partitions_rows() {
    let heat = |rest: &str, sort_key: &str| {
        let model = format!("{SHOPS}reads: {{list: {{from: Order, rate: 10, where: [shop.id = :shop{rest}}}}}");
        let layout = format!(
            "{SHOP}\n  - {{name: order, entity: Order, role: home, partition_key: [shop.id], sort_key: [{sort_key}]}}"
        );
        let design = evaluate::<Dynamo>(&model, &layout).unwrap();
        let order = structure(&design, "order");
        assert_near(order.hottest.reads_per_s, 1.0);
        (order.hottest.read_bytes_per_s / order.record_bytes.avg, order.hottest)
    };
    let (rows, all) = heat("]", "id");
    assert_near(rows, 1e6);
    assert_near(all.read_units_per_s, all.read_bytes_per_s / 4096.0 / 2.0);
    assert!(all.utilization > 1.0);
    assert_near(heat("], order_by: [id], limit: 500", "id").0, 500.0);
    assert_near(heat(", paid = :paid]", "paid, id").0, 500_000.0);
}

#[test]
fn a_range_under_one_child_keeps_its_usual_length_in_the_busiest_partition() {
    let model = "
horizon: 0
entities:
  Shop: {count: 1M, fields: {id: int}}
  Order: {count: 10M, fields: {id: int}}
  Line: {count: 30M, fields: {id: int}}
relationships:
  - {kind: one-to-many, from: Shop.orders, to: Order.shop, largest: 1M}
  - {kind: one-to-many, from: Order.lines, to: Line.order, max: 3}
reads: {lines: {from: Line, where: [order.shop.id = :shop, order.id = :order], rate: 10}}";
    let line = "\n  - {name: line, entity: Line, role: home, partition_key: [id]}
  - {name: list, entity: Line, role: derived, partition_key: [order.shop.id], sort_key: [order.id, id]}";
    let design = evaluate::<Dynamo>(model, &format!("{SHOP}{ORDER}{line}")).unwrap();
    let list = structure(&design, "list");
    assert_near(list.hottest.read_bytes_per_s / list.hottest.reads_per_s, 3.0 * list.record_bytes.avg);
}

#[test]
fn the_busiest_record_is_read_and_written_at_its_own_size() {
    let design = payments_within_shops(5);
    let shop = structure(&design, "shop");
    for heat in [shop.hottest_record, shop.hottest] {
        assert_near(heat.writes_per_s, 1.0);
        assert!((200.0 * 100.0..shop.record_bytes.max).contains(&heat.write_bytes_per_s), "{heat:?}");
        assert_near(heat.write_units_per_s, (heat.write_bytes_per_s / 1024.0).ceil());
        assert_near(heat.read_units_per_s / heat.reads_per_s, (heat.write_bytes_per_s / 4096.0).ceil());
    }
}

/// Lengths are spread evenly from 9.6 KB to 30.4 KB, so the greater of two is 3.5 KB above their mean.
#[test]
fn an_overwrite_is_billed_by_the_greater_of_the_old_item_and_the_new() {
    let model = SHOPS.replace("size: 100, max_size: 100", "size: 20000, max_size: 100000");
    let writes = "reads: {}\nwrites: {place: {insert: Order, rate: 1}, edit: {update: Order, set: [note], rate: 1}}";
    let design = evaluate::<Dynamo>(&format!("{model}{writes}"), &format!("{SHOP}{ORDER}")).unwrap();
    assert_near(write_units(&design, "edit"), write_units(&design, "place") + 3464.0 / 1024.0);
}

#[test]
fn a_subset_that_is_never_full_is_never_refilled() {
    let model = SHOPS.replace("count: 10M", "count: 2M").replace("largest: 1M", "max: 8");
    let model = format!("{model}reads: {{}}\nwrites: {{cancel: {{delete: Order, rate: 1}}}}");
    let refills = |limit: usize| {
        let layout = format!(
            "\n  - {{name: shop, entity: Shop, role: home, partition_key: [id],
     embeds: [{{path: orders, role: derived, sort_key: [id], limit: {limit}}}]}}{ORDER}
  - {{name: list, entity: Order, role: derived, partition_key: [shop.id], sort_key: [id]}}"
        );
        structure(&evaluate::<Dynamo>(&model, &layout).unwrap(), "list").hottest.reads_per_s
    };
    assert!(refills(1) > 0.0);
    assert_eq!(refills(10), 0.0);
}

/// Past 20 names, a GSI projects whole items.
#[test]
fn a_sparse_index_is_sized_by_the_items_that_are_in_it() {
    let flags: Vec<String> = (0..21).map(|at| format!("flag{at}")).collect();
    let fields: String = flags.iter().map(|flag| format!("{flag}: bool\n      ")).collect();
    let complaint = "complaint: {type: string, size: 2000, max_size: 2000, optional: 99%}";
    let model = format!("{}reads: {{}}", SHOPS.replace("paid: bool", &format!("{fields}{complaint}")));
    let index = format!(
        "\n  - {{name: open, entity: Order, index_of: order, partition_key: [id], filter: [complaint is not null],
     stores: [complaint, note, courier, shop.id, {}]}}",
        flags.join(", ")
    );
    let design = evaluate::<Dynamo>(&model, &format!("{SHOP}{ORDER}{index}")).unwrap();
    assert!(structure(&design, "order").record_bytes.avg < 500.0);
    assert!(structure(&design, "open").record_bytes.avg > 2000.0);
}

#[test]
fn an_upsert_that_overwrites_heats_its_record_unless_it_makes_new_ones() {
    let hottest = |growth: &str| {
        let model = format!(
            "entities: {{Device: {{count: 1M, growth: {growth}, fields: {{id: int, seen: timestamp}}}}}}
reads: {{device: {{from: Device, where: [id = :id], rate: 1}}}}
writes: {{beat: {{upsert: Device, set: [seen], rate: 1000, hottest: 10%}}}}"
        );
        let home = "\n  - {name: device, entity: Device, role: home, partition_key: [id]}";
        structure(&evaluate::<Dynamo>(&model, home).unwrap(), "device").hottest_record.writes_per_s
    };
    assert_near(hottest("0"), 100.0);
    assert_eq!(hottest("1000/s"), 0.0);
}

const PHOTOS: &str = "
horizon: 0
entities:
  Photo: {count: 1M, fields: {id: int, tags: {type: set<string>, size: 8, items: 6, max_items: 10, distinct: 20k}}}
";
const BY_TAG: &str = "
  - {name: photo, entity: Photo, role: home, partition_key: [id]}
  - {name: by_tag, entity: Photo, partition_key: [each(tags)], sort_key: [id]}";

#[test]
fn adding_an_element_writes_the_row_of_that_element_alone() {
    let model = format!(
        "{PHOTOS}reads: {{photo: {{from: Photo, where: [id = :id], rate: 1}}}}\nwrites: {{tag: {{update: Photo, add: [tags], rate: 1}}}}"
    );
    let design = evaluate::<Dynamo>(&model, BY_TAG).unwrap();
    assert_near(pattern(&design, "tag").records_written.unwrap(), 2.0);
}

#[test]
fn a_stated_count_is_billed_as_so_many_rows_however_many_keys_are_empty() {
    let photos = PHOTOS.replace("distinct: 20k", "distinct: 1B");
    let model = format!(
        "{photos}reads: {{tagged: {{from: Photo, where: [tags contains :t], select: [id], matches: 20, rate: 1}}}}"
    );
    assert_near(pattern(&evaluate::<Dynamo>(&model, BY_TAG).unwrap(), "tagged").units.unwrap(), 0.5);
}

#[test]
fn a_way_to_children_and_back_reaches_one_record() {
    let written = |route: &str| {
        let model = format!(
            "{SHOPS}reads: {{order: {{from: Order, where: [id = :id], rate: 1}}}}\nwrites: {{note: {{update: Order, set: [note], also: [{{update: {route}, set: [paid]}}], rate: 1}}}}"
        );
        pattern(&evaluate::<Dynamo>(&model, &format!("{SHOP}{ORDER}{BY_SHOP}")).unwrap(), "note")
            .records_written
            .unwrap()
    };
    assert_near(written("shop.orders.shop.orders"), written("shop.orders"));
}

#[test]
fn relatives_that_only_decide_a_filter_are_not_returned() {
    let model =
        format!("{SHOPS}reads: {{shops: {{from: Shop, where: [id in :ids, orders.paid = true], limit: 4, rate: 1}}}}");
    let design = evaluate::<Dynamo>(&model, &format!("{SHOP}{ORDER}{BY_SHOP}")).unwrap();
    assert!(pattern(&design, "shops").records_returned.unwrap() <= 4.0);
}

#[test]
fn a_list_has_no_more_values_than_its_field() {
    let photos = PHOTOS.replace("items: 6, max_items: 10, distinct: 20k", "items: 1, max_items: 2, distinct: 3");
    let model = format!(
        "{photos}reads: {{tagged: {{from: Photo, where: [tags contains any :t], select: [id], limit: 5, rate: 1}}}}"
    );
    assert_eq!(pattern(&evaluate::<Dynamo>(&model, BY_TAG).unwrap(), "tagged").requests, 3);
}

#[test]
fn a_write_by_a_condition_finds_a_record_however_sparse_the_values_are() {
    let photos = PHOTOS.replace("distinct: 20k", "distinct: 1B");
    let model = format!(
        "{photos}reads: {{photo: {{from: Photo, where: [id = :id], rate: 1}}}}
writes: {{ban: {{delete: Photo, where: [tags contains :t], rate: 1}}}}"
    );
    assert_near(pattern(&evaluate::<Dynamo>(&model, BY_TAG).unwrap(), "ban").records_written.unwrap(), 7.0);
}
