//! What the backend adds to a finished design.

mod common;

use common::{Fixture, usage};
use nosql_model_core::backend::{Backend, Codec, Extent, Usage};
use nosql_model_core::design::{Design, PatternReport, Resource, Severity, Step, StructureReport};
use nosql_model_core::model::{Consistency, Count};
use nosql_model_core::request::{Fetch, Request, Slice};
use nosql_model_core::rule::RuleContext;
use nosql_model_core::value::Timestamp;
use nosql_model_mongo::{Mongo, Options};

/// A design in which every structure has 1,000 rows and takes `rate` reads and writes, with two reads of `hits`.
fn reviewed(fixture: &Fixture, usage: &[Usage], rate: f64) -> Design {
    let (codec, mut design) = (fixture.codec(), Design::new("model", Mongo::TARGET));
    for (_, structure) in fixture.schema.structures() {
        let mut report = StructureReport::default();
        (report.name, report.records) = (structure.name.clone(), 1000.0);
        (report.hottest.reads_per_s, report.hottest.writes_per_s) = (rate, rate);
        design.structures.push(report);
    }
    let fetch = Fetch::new(fixture.id("hits"), vec![0, 1], Consistency::Eventual);
    let slices = vec![Slice::new(Vec::new(), vec!["page".into()])];
    let get = Request::Get { fetch: fetch.clone(), keys: vec![vec!["page".into(), Timestamp::MIN.into()]] };
    for request in [get, Request::Range { fetch, slices, reverse: false, limit: None }] {
        let command = serde_json::to_value(&codec.encode(&request, Timestamp::MIN).unwrap()[0]).unwrap();
        let mut read = PatternReport::default();
        read.steps.push(Step::new("read", command));
        design.reads.push(read);
    }
    fixture.mongo.annotate(&fixture.schema, &codec, usage, &mut design);
    let context = RuleContext::new(&fixture.mongo, &codec, &fixture.schema, &design, usage);
    design.findings = Mongo::rules().iter().flat_map(|rule| rule.check(&context)).collect();
    design
}

fn report<'a>(design: &'a Design, name: &str) -> &'a StructureReport {
    design.structures.iter().find(|report| report.name == name).unwrap()
}

fn findings(design: &Design) -> Vec<(&str, Severity)> {
    design.findings.iter().map(|finding| (finding.rule.as_str(), finding.severity)).collect()
}

#[test]
fn every_native_index_is_reported_once() {
    let fixture = Fixture::new(1);
    let design = reviewed(&fixture, &usage(&fixture.schema), 1.0);
    let companions = &design.structures[fixture.schema.structures().len()..];
    let containers: Vec<&str> = companions.iter().map(|report| report.container.as_str()).collect();
    // The sessions' own index on their retention field is also their TTL index.
    let expected =
        ["follows.key", "label_feed.key", "daily.key", "hits.key", "hits.ttl", "hourly_hits.key", "hourly_hits.ttl"];
    assert_eq!(containers, expected);
    assert_eq!(design.totals.bytes, companions.iter().map(|report| report.bytes).sum::<f64>());
    assert_eq!([&design.reads[0].uses[..], &design.reads[1].uses].map(<[String]>::concat), ["", "hits_key"]);
    assert_eq!(findings(&design), []);
}

#[test]
fn a_shard_key_spreads_the_load_and_says_why() {
    let fixture = Fixture::new(4);
    let design = reviewed(&fixture, &usage(&fixture.schema), 1000.0);
    let load = |name| report(&design, name).hottest;
    assert_eq!([load("follows").reads_per_s, load("followers").reads_per_s].map(f64::round), [250.0, 1000.0]);
    assert_eq!(load("followers").writes_per_s.round(), 250.0);
    assert_eq!(load("overall").writes_per_s, 1000.0);
    assert_eq!(report(&design, "follows").partition_key, ["id"]);
    assert_eq!(report(&design, "hits").partition_key, ["page", "at"]);
    let decision = design.decisions.iter().find(|decision| decision.subject == "hits").unwrap();
    assert_eq!(decision.choice, "shard by page, then hashed at");
    assert_eq!(decision.rejected[0].broke.as_deref(), Some("`page` has only 20 values for 4 shards"));
}

#[test]
fn load_that_overwhelms_one_server_fits_once_it_is_sharded() {
    let heat = |shards| {
        let fixture = Fixture::new(shards);
        reviewed(&fixture, &usage(&fixture.schema), 2200.0).totals.cluster.unwrap()
    };
    assert!(heat(1).utilization(Resource::Writes) > 1.0 && heat(1).nodes_needed > 1);
    assert!(heat(4).utilization(Resource::Writes) < 1.0);
}

#[test]
fn a_large_array_is_an_error_only_past_what_its_index_takes() {
    let fixture = Fixture::new(1);
    let severity = |structure: &str, column: &str, items: f64| {
        let (id, mut usage) = (fixture.id(structure), usage(&fixture.schema));
        let (shape, largest) = (&fixture.schema[id].shape, &mut usage[id.index()].largest);
        largest.resize(shape.columns.len(), Extent::default());
        largest[shape.find_name(column).unwrap()].items = items;
        reviewed(&fixture, &usage, 1.0).findings.first().map(|finding| finding.severity)
    };
    assert_eq!(severity("orders", "labels", 10_000.0), None);
    assert_eq!(severity("orders", "labels", 100_000.0), Some(Severity::Warning));
    assert_eq!(severity("orders", "labels", 100_001.0), Some(Severity::Error));
    assert_eq!(severity("customers", "scores", 100_001.0), Some(Severity::Warning));
}

#[test]
fn guidelines_on_counts_and_a_missing_key_index_are_warnings() {
    let (mut fixture, mut options) = (Fixture::new(1), Options::default());
    (options.advised_collections, options.advised_indexes) = (Count::new(10.0), Count::new(7.0));
    fixture.mongo = Mongo::new(options).unwrap();
    fixture.binding.collections.get_mut("hits").unwrap().key_index = false;
    let expected = ["scan", "too-many-collections", "too-many-indexes"].map(|rule| (rule, Severity::Warning));
    assert_eq!(findings(&reviewed(&fixture, &usage(&fixture.schema), 1.0)), expected);
}

#[test]
fn a_cluster_needs_a_shard() {
    let mut options = Options::default();
    options.shards = 0;
    assert_eq!(Mongo::new(options).unwrap_err().to_string(), "option `shards` must be at least 1");
}
