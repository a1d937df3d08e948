//! What `compare` recommends, advises and foresees.

use nosql_model::compare::{AdviceKind, CompareError, Comparison, Options, compare};
use nosql_model::design::Severity;
use nosql_model::text;

use crate::model;

fn compared(yaml: &str, targets: &[&str], options: Options) -> Result<Comparison, CompareError> {
    let (model, mut modelers) = (model(yaml), nosql_model::modelers());
    modelers.retain(|modeler| targets.contains(&modeler.target()));
    let designs: Vec<_> = modelers.iter().map(|modeler| modeler.design(&model).unwrap()).collect();
    compare(&model, &modelers, &designs, &options)
}

fn on_all(yaml: &str) -> Comparison {
    compared(yaml, &["mongo", "dynamo", "cassandra", "redis"], Options::default().replay([])).unwrap()
}

/// The subjects of the advice of one kind, with its reasons.
fn advised(yaml: &str, target: &str, kind: AdviceKind) -> Vec<String> {
    let advice = compared(yaml, &[target], Options::default().replay([])).unwrap().advice.into_iter();
    advice
        .filter(|advice| advice.kind == kind)
        .map(|advice| format!("{}: {}", advice.subject, advice.reasons.join(" ")))
        .collect()
}

fn lots(bids: &str) -> String {
    format!(
        "
name: lots
entities: {{Lot: {{count: 1M, fields: {{id: uuid, price: decimal}}}}}}
reads: {{lot: {{from: Lot, where: [id = :id], rate: 10/s}}}}
writes: {{bid: {{update: Lot, set: [price], rate: {bids}, hottest: 50%}}}}
"
    )
}

#[test]
fn an_engine_that_bears_the_load_beats_those_that_do_not() {
    // 2,000 writes a second to one record: DynamoDB throttles at 1,000, which is also MongoDB's guideline.
    let comparison = on_all(&lots("4000/s, blind: true"));
    let recommendation = &comparison.recommendation;
    let order: Vec<_> = recommendation.rejected.iter().map(|other| (other.target.as_str(), other.close)).collect();
    assert_eq!(recommendation.target, "cassandra");
    assert_eq!(order.last(), Some(&("dynamo", false)));
    assert_eq!(recommendation.rejected[2].because, "it has 1 error (`hot-record`)");
    assert_eq!(serde_json::from_str::<Comparison>(&serde_json::to_string(&comparison).unwrap()).unwrap(), comparison);
    for width in [40, 80] {
        let page = text::render_comparison(&comparison, text::Options::default().width(width));
        assert!(
            page.starts_with("lots: Cassandra fits best\n") && page.lines().all(|line| line.len() <= width),
            "{page}"
        );
    }
}

#[test]
fn redis_is_held_back_only_by_records_that_must_last() {
    let tokens = |retention: &str| {
        let yaml = format!(
            "entities: {{Token: {{count: 1M, {retention} fields: {{id: uuid, at: timestamp}}}}}}
reads: {{token: {{from: Token, where: [id = :id], rate: 100/s}}}}"
        );
        let rejected = on_all(&yaml).recommendation.rejected;
        rejected.iter().any(|other| other.target == "redis" && other.because.contains("in memory"))
    };
    assert_eq!([tokens(""), tokens("retention: {field: at, keep: 1h},")], [true, false]);
}

#[test]
fn averages_are_weighted_by_rate() {
    let yaml = "
entities: {User: {count: 1M, fields: {id: uuid, email: {type: string, unique: true}, visits: int}}}
reads: {user: {from: User, where: [id = :id], rate: 1/s}}
writes:
  join: {insert: User, rate: 1/s}
  visit: {update: User, increment: [visits], rate: 3/s}
";
    // An insert writes the item and its claim on the email; a visit only the item.
    let summary = &compared(yaml, &["dynamo"], Options::default()).unwrap().designs[0];
    assert_eq!((summary.served, summary.round_trips_per_read, summary.write_amplification), (3, Some(1.0), Some(1.25)));
    assert!(summary.monthly_usd.is_some() && summary.servers.is_none());
}

#[test]
fn a_replay_finds_the_traffic_at_which_a_limit_is_passed() {
    let replay = |bids| compared(&lots(bids), &["dynamo"], Options::default()).unwrap().replays.remove(0);

    // The hottest lot takes 40 writes a second, and an item bears 1,000.
    let later = replay("80/s");
    assert_eq!(later.first_error, later.first_break);
    let first = later.first_break.unwrap();
    assert!(first.factor > 25.0 && first.factor <= 27.5, "{first:?}");
    assert_eq!((first.finding.rule.as_str(), first.finding.severity), ("hot-record", Severity::Error));
    assert_eq!(later.steps.iter().map(|step| step.new_risks.is_empty()).collect::<Vec<_>>(), [true, false]);
    let growth = later.steps[1].monthly_usd.unwrap() / later.steps[0].monthly_usd.unwrap();
    assert!((9.9..=10.0).contains(&growth), "{growth}");

    assert_eq!(replay("1/s").first_break, None);
    assert_eq!(replay("4000/s").first_break.unwrap().factor, 1.0);
}

#[test]
fn bad_input_is_refused() {
    for factor in [1.0, -3.0, f64::NAN, f64::INFINITY] {
        let refused = compared(&lots("1/s"), &["redis"], Options::default().replay([factor]));
        assert!(matches!(refused, Err(CompareError::Factor(_))), "{factor}");
    }
    assert!(matches!(compared(&lots("1/s"), &[], Options::default()), Err(CompareError::NoDesigns)));
}

#[test]
fn small_data_many_filters_and_wide_transactions_call_for_a_relational_database() {
    let relational = |yaml: &str| advised(yaml, "mongo", AdviceKind::Relational).concat();
    assert!(relational(&lots("1/s")).contains("one server carries that"));
    assert_eq!(relational(&lots("4000/s")), "");

    let reads = ["a", "b", "c", "d", "e"]
        .map(|by| format!("  by_{by}: {{from: Row, where: [{by} = :x], limit: 9, rate: 1k/s}}\n"));
    let rows = "entities: {Row: {count: 1M, fields: {id: uuid, a: int, b: int, c: int, d: int, e: int}}}\nreads:\n";
    assert!(relational(&format!("{rows}{}", reads.concat())).contains("`Row` is filtered in 5 different ways"));
    assert_eq!(relational(&format!("{rows}{}", reads[1..].concat())), "");

    let sale = "
entities:
  Sale: {count: 1M, fields: {id: uuid}}
  Buyer: {count: 1M, fields: {id: uuid, spent: int}}
  Item: {count: 1M, fields: {id: uuid, sold: int}}
relationships:
  - {kind: one-to-many, from: Buyer.sales, to: Sale.buyer}
  - {kind: one-to-many, from: Item.sales, to: Sale.item}
reads: {sale: {from: Sale, where: [id = :id], rate: 9k/s}}
writes:
  sell: {insert: Sale, also: [{update: buyer, increment: [spent]}, {update: item, increment: [sold]}], atomic: true, rate: 1/s}
";
    assert!(relational(sale).contains("`sell` changes `Buyer`, `Item` and `Sale` at once"));
    assert_eq!(relational(&sale.replace("atomic: true", "atomic: false")), "");
}

#[test]
fn friends_of_friends_call_for_a_graph_database() {
    let yaml = "
entities: {User: {count: 1M, fields: {id: uuid}}}
relationships: [{kind: many-to-many, from: User.follows, to: User.followers, avg: 20, max: 100}]
reads:
  friends: {from: User, where: [followers.id = :id], rate: 10/s}
  suggestions: {from: User, where: [followers.followers.id = :id], rate: 10/s}
";
    let advice = advised(yaml, "mongo", AdviceKind::Graph);
    assert!(
        matches!(&advice[..], [one] if one.starts_with("suggestions: It follows `followers.followers`")),
        "{advice:?}"
    );
}

#[test]
fn a_cold_burden_goes_to_a_projection_and_a_hot_read_to_a_cache() {
    let yaml = "
entities: {Page: {count: 100M, fields: {id: uuid, owner: {type: uuid, distinct: 10M}}}}
reads:
  page: {from: Page, where: [id = :id], rate: 5k/s}
  audit: {from: Page, where: [owner = :owner], rate: 1/h}
writes: {add: {insert: Page, rate: 1/min}}
";
    let subjects = |yaml: &str, target, kind| {
        advised(yaml, target, kind)
            .iter()
            .map(|advice| advice.split(':').next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(subjects(yaml, "dynamo", AdviceKind::Projection), ["audit"]);
    assert_eq!(subjects(yaml, "dynamo", AdviceKind::Cache), ["page"]);

    let none: [&str; 0] = [];
    assert_eq!(subjects(&yaml.replace("1/h", "500/s"), "dynamo", AdviceKind::Projection), none);
    assert_eq!(subjects(&yaml.replace("5k/s", "5k/s, consistency: strong"), "dynamo", AdviceKind::Cache), none);
    assert_eq!(subjects(yaml, "redis", AdviceKind::Cache), none);
}

#[test]
fn a_much_bigger_cluster_loses_whatever_else_it_saves() {
    let chosen = |shard_reads: &str| {
        let options = format!("targets: {{mongo: {{shard_reads: {shard_reads}}}}}");
        let yaml = lots("1/s").replace("10/s", "1k/s") + &options;
        compared(&yaml, &["mongo", "cassandra"], Options::default().replay([])).unwrap().recommendation
    };
    let (weak, strong) = (chosen("150"), chosen("50k"));
    assert!(weak.rejected[0].because.ends_with("a month, against $179 on Cassandra"), "{weak:?}");
    assert!(!strong.rejected[0].because.contains("a month"), "{strong:?}");
}
