//! DynamoDB's bill, against that of AWS's calculator (`calculate_cost` of awslabs' dynamodb-mcp-server 2.1.6).
//!
//! The calculator was given ten million items of 2,500 bytes, a GSI with an entry of 300 for each, and these patterns.

use nosql_model::design::MonthlyCost;
use nosql_model::{Design, Dynamo};

use super::{evaluate, pattern};

const SHOP: &str = "
entities:
  Item:
    count: 10M
    growth: 0
    key: [shelf, id]
    fields:
      shelf: {type: int, distinct: 10k}
      id: int
      status: {type: int, distinct: 1k}
      label: {type: string, size: LABEL, max_size: LABEL}
      body: {type: string, size: BODY, max_size: BODY}
relationships:
  - {kind: one-to-many, from: Item.parts, to: Item.whole, optional: 100%}
reads:
  get: {from: Item, where: [shelf = :shelf, id = :id], rate: 100}
  query: {from: Item, where: [shelf = :shelf], limit: 20, consistency: strong, rate: 50}
  by_status: {from: Item, where: [status = :status], select: [label], limit: 50, rate: 10}
  batch: {from: Item, where: [shelf = :shelf, id in :ids], list_size: 20, rate: 5}
writes:
  put: {insert: Item, rate: 20}
  update: {update: Item, set: [label], rate: 10}
  transact: {insert: Item, also: [{insert: parts, count: 2}], atomic: true, rate: 2}
";

const LAYOUT: &str = "
  - {name: item, entity: Item, role: home, partition_key: [shelf], sort_key: [id]}
  - {name: by_status, entity: Item, index_of: item, partition_key: [status], sort_key: [shelf, id], stores: [label]}
";

/// The design of `model`, with its texts sized so that items and entries are as big as the calculator's.
fn shop(model: &str) -> Design {
    let sized = |label: f64, body: f64| {
        let model = model.replace("LABEL", &label.to_string()).replace("BODY", &body.to_string());
        evaluate::<Dynamo>(&model, LAYOUT).unwrap()
    };
    let bytes = |design: &Design| [0, 1].map(|at| design.structures[at].record_bytes.avg);
    let [item, entry] = bytes(&sized(100.0, 2000.0));
    let design = sized(100.0 + (300.0 - entry), 2000.0 + (2500.0 - item) - (300.0 - entry));
    assert_eq!(bytes(&design), [2500.0, 300.0]);
    design
}

fn charged(design: &Design, name: &str) -> (f64, f64) {
    let pattern = pattern(design, name);
    (pattern.units.unwrap(), pattern.monthly_usd.unwrap().on_demand)
}

#[test]
fn each_pattern_costs_what_the_calculator_says() {
    let design = shop(SHOP);
    let calculated = [
        ("get", 0.5, 16.47),
        ("query", 13.0, 214.11),
        ("by_status", 2.0, 6.59),
        ("batch", 10.0, 16.47),
        ("put", 3.0 + 1.0, 131.76),
        ("update", 3.0 + 1.0, 65.88),
        ("transact", 18.0 + 3.0, 69.17),
    ];
    assert_eq!(calculated.map(|(name, ..)| charged(&design, name)), calculated.map(|(_, units, usd)| (units, usd)));
    assert_eq!([0, 1].map(|at| design.structures[at].monthly_usd), [Some(6.05), Some(0.93)]);
    assert_eq!(design.totals.monthly_usd, Some(527.44));
}

/// The calculator leaves this out.
#[test]
fn a_change_of_an_index_key_deletes_one_entry_and_puts_another() {
    let design = shop(&SHOP.replace("set: [label]", "set: [status]"));
    // The call gives all of the entry's new key, so nothing is read.
    assert_eq!(charged(&design, "update"), (3.0 + 2.0, 82.35));
    assert_eq!(design.totals.monthly_usd, Some(543.91));
    assert_eq!(charged(&shop(&SHOP.replace("set: [label]", "set: [body]")), "update").0, 3.0);
}

#[test]
fn provisioned_capacity_is_priced_alike_whether_or_not_it_is_chosen() {
    let peaked = SHOP.replace("rate: 20}", "rate: 20, peak: 10}");
    let [on_demand, provisioned] = ["on-demand", "provisioned"]
        .map(|billing| shop(&format!("{peaked}targets: {{dynamo: {{billing: {billing}}}}}")));
    let bill = provisioned.totals.bill.as_ref().unwrap();
    assert_eq!(on_demand.totals.bill.unwrap().throughput_usd, bill.throughput_usd);

    // The table peaks at 750 read and 666 write units, and the GSI at 20 and 216; each may use 70% of its capacity.
    let capacity: Vec<_> = bill.capacity.iter().map(|units| (units.read_capacity, units.write_capacity)).collect();
    assert_eq!(capacity, [(1072.0, 952.0), (29.0, 309.0)]);
    // 732 hours of 1,101 units at $0.00013, and of 1,261 at $0.00065.
    assert_eq!(bill.throughput_usd.provisioned, 704.75);
    assert_eq!(provisioned.totals.monthly_usd, Some(711.74));

    let shares = provisioned.patterns().map(|pattern| pattern.monthly_usd.unwrap().provisioned);
    assert!((shares.sum::<f64>() - 704.75).abs() < 0.04);
    // Its peak is 800 of the 882 write units.
    assert_eq!(pattern(&provisioned, "put").monthly_usd, Some(MonthlyCost { on_demand: 131.76, provisioned: 544.2 }));
}

#[test]
fn a_scan_is_billed_for_every_item_type_of_its_table() {
    let model = "
entities:
  Tag: {count: 10, fields: {id: int}}
  Page: {count: 1M, fields: {id: int, text: {type: string, size: 4000}}}
reads:
  tags: {from: Tag, consistency: strong, rate: 1/h}";
    let layout = "
  - {name: page, entity: Page, role: home, partition_key: [id]}
  - {name: tag, entity: Tag, role: home, partition_key: [id]}";
    let design = evaluate::<Dynamo>(model, layout).unwrap();
    let blocks = 1e6 * design.structures[0].record_bytes.avg / 4096.0;
    assert!((charged(&design, "tags").0 / blocks - 1.0).abs() < 0.001, "{:?}", charged(&design, "tags"));
}

#[test]
fn the_bill_says_whose_prices_it_uses() {
    assert_eq!(shop(SHOP).totals.bill.unwrap().prices, "us-east-1 prices of 2026-10-28");
    let dearer = shop(&format!("{SHOP}targets: {{dynamo: {{prices: {{million_reads: 0.25}}}}}}"));
    assert_eq!([charged(&dearer, "get").1, charged(&dearer, "put").1], [32.94, 131.76]);
    assert!(dearer.totals.bill.unwrap().prices.ends_with("2026-10-28, with the given million_reads"));
}
