//! Sizes and findings, for a design whose figures are given.

use nosql_model_core::Model;
use nosql_model_core::backend::{Backend, Engine, Extent, Usage};
use nosql_model_core::design::{Design, Propagation, Severity, Spread, StructureReport};
use nosql_model_core::layout::Layout;
use nosql_model_core::rule::RuleContext;
use nosql_model_core::value::Type;
use nosql_model_redis::{Binding, Redis};
use serde_json::json;

const ROWS: f64 = 30_000.0;

/// Every structure with 30,000 rows, integers of 9 digits and texts of `length`; `tally` is written inline.
fn reviewed(options: serde_json::Value, members: f64, length: f64) -> Design {
    let redis = Redis::new(serde_json::from_value(options).unwrap()).unwrap();
    let model = Model::from_yaml(include_str!("fixtures/model.yaml")).unwrap();
    let layout: Layout<Binding> = serde_saphyr::from_str(include_str!("fixtures/layout.yaml")).unwrap();
    let schema = layout.schema(&model, &redis).unwrap();
    let codec = redis.codec(&schema, &redis.bind(&schema, &[])).unwrap();
    let (mut design, mut usages) = (Design::new("awkward", "redis"), Vec::new());
    for (_, structure) in schema.structures() {
        let mut usage = Usage::default();
        for column in &structure.shape.columns {
            let mut extent = Extent::default();
            (extent.length, extent.present) = (if column.ty == Type::Int { 9.0 } else { length }, 1.0);
            usage.average.push(extent);
        }
        let mut report = StructureReport::default();
        report.name.clone_from(&structure.name);
        report.propagation = (structure.name == "tally").then_some(Propagation::Inline);
        report.records = ROWS;
        report.bytes = ROWS * redis.size(&model, structure, None, &usage.average).stored;
        report.partition_records = Spread { avg: members, max: members };
        design.totals.bytes += report.bytes;
        design.structures.push(report);
        usages.push(usage);
    }
    redis.annotate(&schema, &codec, &usages, &mut design);
    let context = RuleContext::new(&redis, &codec, &schema, &design, &usages);
    design.findings = Redis::rules().iter().flat_map(|rule| rule.check(&context)).collect();
    design
}

fn findings<'a>(design: &'a Design, rule: &str) -> Vec<(&'a str, Severity)> {
    let found = design.findings.iter().filter(|finding| finding.rule == rule);
    found.map(|finding| (finding.subject.as_str(), finding.severity)).collect()
}

/// The bytes a row are what removing such rows took off `used_memory` on Redis 8.8.0.
#[test]
fn sizes_are_within_a_twentieth_of_what_was_measured() {
    let cases = [
        ("visit", 1.0, 12.0, 172.9),
        ("visit", 1.0, 200.0, 804.9),
        ("Shop", 1.0, 24.0, 102.6),
        ("visits", 10.0, 12.0, 53.9),
        ("visits", 100.0, 12.0, 42.2),
        ("visits", 2000.0, 12.0, 100.1),
        ("pages", 20.0, 12.0, 111.9),
        ("pages", 20.0, 80.0, 445.6),
        ("pages", 1000.0, 30.0, 233.5),
    ];
    for (name, members, length, measured) in cases {
        let design = reviewed(json!({}), members, length);
        let estimated = design.structures.iter().find(|structure| structure.name == name).unwrap().bytes / ROWS;
        assert!((estimated / measured - 1.0).abs() < 0.05, "{name}: {estimated} against {measured}");
        let total: f64 = design.structures.iter().map(|structure| structure.bytes).sum();
        assert!((design.totals.bytes - total).abs() < 1.0);
    }
}

#[test]
fn only_members_that_expire_apart_from_their_key_dangle() {
    let (note, warning) = (Severity::Note, Severity::Warning);
    assert_eq!(
        findings(&reviewed(json!({}), 10.0, 12.0), "dangling-index"),
        [("visits", note), ("pages", note), ("days", note), ("ending", warning), ("codes", warning)]
    );
}

#[test]
fn only_a_cluster_has_slots_to_cross() {
    assert_eq!(findings(&reviewed(json!({}), 10.0, 12.0), "cross-slot"), []);
    assert_eq!(findings(&reviewed(json!({"nodes": 3}), 10.0, 12.0), "cross-slot"), [("tally", Severity::Note)]);
}

#[test]
fn more_nodes_hold_more_data_but_no_bigger_key() {
    let problem = |nodes: u32, memory: &str, members| {
        let design = reviewed(json!({"nodes": nodes, "memory": memory}), members, 12.0);
        let finding = design.findings.into_iter().find(|finding| finding.rule == "out-of-memory")?;
        assert_eq!(finding.severity, Severity::Error);
        Some(finding.message)
    };
    assert_eq!(problem(1, "1GB", 10.0), None);
    assert!(problem(1, "2MB", 10.0).unwrap().starts_with("the fullest node needs"));
    assert_eq!(problem(200, "2MB", 10.0), None);
    assert!(problem(200, "2MB", ROWS).unwrap().starts_with("one key needs"));
}

#[test]
fn a_huge_node_is_a_warning_unless_its_memory_is_given() {
    let severities = |options| {
        let design = reviewed(options, 10.0, 1e6);
        findings(&design, "out-of-memory").into_iter().map(|(_, severity)| severity).collect::<Vec<_>>()
    };
    assert_eq!(severities(json!({})), [Severity::Warning]);
    assert_eq!(severities(json!({"memory": "100000GB"})), []);
}
