//! Whole designs, as a user gets them.

use nosql_model_core::design::{Access, Decision};
use nosql_model_core::{Design, Designer, Model, Modeler};
use nosql_model_mongo::{Binding, Mongo};

const BLOG: &str = "
name: blog
entities:
  Author: {count: 5k, fields: {id: uuid, name: {type: string, size: 16}, email: {type: string, size: 24, unique: true}}}
  Article:
    count: 200k
    key: [slug]
    fields:
      slug: {type: string, size: 40}
      title: {type: string, size: 60}
      body: {type: string, size: 8KB}
      tags: {type: set<string>, size: 10, items: 3, max_items: 10, distinct: 2k}
      published_at: {type: timestamp, monotonic: true}
relationships:
  - {kind: one-to-many, from: Author.articles, to: Article.author, largest: 2k}
reads:
  article: {from: Article, where: [slug = :slug], select: ['*', author.name], rate: 2k/s}
  tagged: {from: Article, where: [tags contains :tag], order_by: [published_at desc], limit: 20, select: [title], rate: 300/s}
writes:
  publish: {insert: Article, rate: 200/day}
  sign_up: {insert: Author, rate: 3/day}
";

fn design(targets: &str) -> (Model, Design) {
    let model = Model::from_yaml(&format!("{BLOG}targets: {{mongo: {targets}}}")).unwrap();
    let design = Designer::<Mongo>::new().design(&model).unwrap();
    (model, design)
}

fn tagged_reads_from(design: &Design) -> &str {
    let name = &design.reads.iter().find(|read| read.name == "tagged").unwrap().uses[0];
    &design.structures.iter().find(|structure| structure.name == *name).unwrap().kind
}

#[test]
fn blog() {
    let (model, design) = design("{}");
    let layout: nosql_model_core::layout::Layout<Binding> = design.layout().unwrap();
    let mut text = Designer::<Mongo>::new().artifacts(&model, &layout).unwrap().remove(0).text;
    for pattern in design.patterns() {
        text += &format!("\n{} uses {}\n", pattern.name, pattern.uses.join(", "));
        for step in &pattern.steps {
            let mut request = step.request.clone();
            request.sort_all_objects();
            text += &format!("  {request}\n");
        }
    }
    insta::assert_snapshot!(text);
}

#[test]
fn a_derived_collection_must_save_more_than_its_upkeep() {
    assert_eq!(tagged_reads_from(&design("{weights: {kilobyte_read: 0.05}}").1), "index");
    assert_eq!(tagged_reads_from(&design("{weights: {kilobyte_read: 0.05, kept_by_application: 0}}").1), "collection");
}

#[test]
fn a_sharded_cluster_claims_unique_values_in_a_collection() {
    let keeper = |targets| design(targets).1.structures.into_iter().find(|structure| structure.unique).unwrap().kind;
    assert_eq!([keeper("{}"), keeper("{shards: 3}")], ["index", "collection"]);
}

/// The design of the sharded shop, after one change to its text.
fn sharded(old: &str, new: &str) -> Design {
    let yaml = include_str!("fixtures/sharded.yaml");
    assert!(yaml.contains(old), "{old}");
    Designer::<Mongo>::new().design(&Model::from_yaml(&yaml.replace(old, new)).unwrap()).unwrap()
}

fn sharding<'d>(design: &'d Design, collection: &str) -> &'d Decision {
    design.decisions.iter().find(|it| it.subject == collection && it.choice.contains("shard")).unwrap()
}

fn access(design: &Design, pattern: &str) -> Access {
    design.patterns().find(|report| report.name == pattern).unwrap().access
}

#[test]
fn only_a_large_or_busy_collection_is_sharded() {
    let design = sharded("", "");
    assert_eq!(
        (sharding(&design, "country").choice.as_str(), access(&design, "country")),
        ("not sharded", Access::Range)
    );
    assert_eq!(sharding(&design, "customer").choice, "shard by hashed _id");
    for (old, new) in
        [("count: 200,", "count: 20M,"), ("rate: 50/s", "rate: 5001/s"), ("shards: 2", "shards: 2, unsharded_bytes: 0")]
    {
        assert_ne!(sharding(&sharded(old, new), "country").choice, "not sharded", "{new}");
    }
    assert_eq!(sharding(&sharded("rate: 50/s", "rate: 4999/s"), "country").choice, "not sharded");
}

#[test]
fn the_shard_key_is_what_most_requests_give() {
    let design = sharded("", "");
    assert_eq!(sharding(&design, "order").choice, "shard by hashed customer.id");
    let accesses = ["history", "order", "place", "send"].map(|pattern| access(&design, pattern) == Access::Scatter);
    assert_eq!(accesses, [false, true, false, true]);

    let by_id = sharded("rate: 100/s", "rate: 3k/s");
    assert_eq!(sharding(&by_id, "order").choice, "shard by hashed _id");
    assert_eq!([access(&by_id, "history"), access(&by_id, "order")], [Access::Scatter, Access::Key]);
    assert_eq!(
        sharding(&sharded("largest: 5k", "largest: 5M"), "order").choice,
        "shard by customer.id, then hashed id"
    );
}

#[test]
fn no_shard_key_lets_an_id_repeat() {
    let changes = [
        ("atomic: true", "atomic: true, if_absent: true", "an insert has to check its key"),
        ("      id: uuid\n      placed_at", "      id: int\n      placed_at", "an insert has to check its key"),
        ("set: [status]", "set: [status, customer]", "it changes"),
        ("largest: 5k", "largest: 5k, optional: true", "it can be absent"),
        (
            "count: 900M",
            "count: 900M\n    retention: {field: placed_at, keep: 900d}",
            "an expired document can outlast its key",
        ),
    ];
    for (old, new, why) in changes {
        let design = sharded(old, new);
        let decision = sharding(&design, "order");
        assert_eq!(decision.choice, "shard by hashed _id");
        assert!(decision.rejected[0].broke.as_ref().unwrap().ends_with(why), "{decision:?}");
    }
}

#[test]
fn a_large_series_is_told_why_it_is_no_time_series_collection() {
    let broke = |count: &str, writes: &str| {
        let yaml = format!(
            "entities: {{Reading: {{count: {count}, key: [sensor, at], fields: {{sensor: int, at: {{type: timestamp, monotonic: true}}, value: float}}}}}}\n\
             reads: {{}}\nwrites: {{{writes}}}"
        );
        let design = Designer::<Mongo>::new().design(&Model::from_yaml(&yaml).unwrap()).unwrap();
        let mut rejected = design.decisions.into_iter().flat_map(|decision| decision.rejected);
        rejected.find(|alternative| alternative.choice == "a time series collection").and_then(|it| it.broke)
    };
    assert_eq!(broke("1M", ""), None);
    assert!(broke("1B", "").unwrap().ends_with("would be stored twice"));
    assert_eq!(
        broke("1B", "mend: {update: Reading, set: [value], rate: 1}").unwrap(),
        "it refuses the update of `value`"
    );
}
