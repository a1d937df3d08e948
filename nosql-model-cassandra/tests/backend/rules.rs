use nosql_model_cassandra::Cassandra;
use nosql_model_core::backend::{Backend, Extent, Usage};
use nosql_model_core::design::{Design, Severity, StructureReport};
use nosql_model_core::rule::RuleContext;

use crate::{Fixture, LAYOUT, MODEL};

/// The rule and severity of each finding about a structure of a million rows, a thousand in its largest partition.
fn findings(model: &str, name: &str, edit: impl Fn(&mut Usage, &mut StructureReport)) -> Vec<(String, Severity)> {
    let fixture = Fixture::of(model, LAYOUT, "{}").unwrap();
    let (mut design, mut usage) = (Design::new("model", "cassandra"), Vec::new());
    for (_, structure) in fixture.schema.structures() {
        let (mut used, mut report) = (Usage::default(), StructureReport::default());
        (report.name, report.records, report.partition_records.max) = (structure.name.clone(), 1e6, 1e3);
        edit(&mut used, &mut report);
        usage.push(used);
        design.structures.push(report);
    }
    fixture.backend.annotate(&fixture.schema, &fixture.codec, &usage, &mut design);
    let context = RuleContext::new(&fixture.backend, &fixture.codec, &fixture.schema, &design, &usage);
    design.findings = Cassandra::rules().iter().flat_map(|rule| rule.check(&context)).collect();
    design
        .findings
        .into_iter()
        .filter(|found| found.subject == name)
        .map(|found| (found.rule, found.severity))
        .collect()
}

#[test]
fn tombstones_count_where_ranges_cross_them() {
    let deleting =
        |rate, ranged| findings(MODEL, "by_shop", |usage, _| (usage.deletes_per_s, usage.ranged) = (rate, ranged));
    assert_eq!(deleting(2.0, true), [("tombstones".into(), Severity::Warning)]);
    assert_eq!(deleting(1.0, true), []);
    assert_eq!(deleting(2.0, false), []);

    let expiring =
        |name| findings(MODEL, name, |usage, report| (usage.ranged, report.partition_records.max) = (true, 1e5));
    assert_eq!(expiring("monthly"), [("tombstones".into(), Severity::Note)]);
    assert_eq!(expiring("events"), []);
}

#[test]
fn a_retention_too_long_for_a_ttl_is_reported() {
    let keeping = |keep| findings(&MODEL.replace("keep: 12h", keep), "sessions", |_, _| {});
    assert_eq!(keeping("keep: 15y"), [("unbounded-growth".into(), Severity::Warning)]);
    assert_eq!(keeping("keep: 7y"), []);
}

#[test]
fn a_key_that_can_pass_the_limit_is_an_error() {
    let keyed = |length| {
        let mut extent = Extent::default();
        extent.length = length;
        findings(MODEL, "shops", |usage, _| usage.largest = vec![extent.clone()])
    };
    assert_eq!(keyed(65_536.0), [("record-too-large".into(), Severity::Error)]);
    assert_eq!(keyed(65_535.0), []);
}
