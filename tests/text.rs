//! The text of designs that the shipped models don't give: faulty, empty, or with awkward names.

use nosql_model::design::{
    Access, Alternative, Decision, Design, Finding, PatternReport, Severity, Spread, StructureReport,
};
use nosql_model::text::{MIN_WIDTH, Options, render};
use textwrap::core::display_width;

/// A design with `name` in every place that holds a user's text.
fn design_naming(name: &str) -> Design {
    let mut structure = StructureReport::default();
    (structure.name, structure.entity, structure.kind) = (name.into(), name.into(), "table".into());
    (structure.partition_key, structure.filter) = (vec![name.into()], vec![format!("state = '{name}'")]);
    (structure.records, structure.bytes) = (2e6, 3e9);
    structure.partition_bytes = Spread { avg: 15e3, max: 3e6 };
    structure.partition_records = Spread { avg: 10.0, max: 2e3 };

    let mut read = PatternReport::default();
    (read.name, read.uses, read.requests, read.latency_ms) = (name.into(), vec![name.into()], 1, 1.5);

    let mut design = Design::new(name, "cassandra");
    (design.structures, design.reads) = (vec![structure], vec![read]);
    design.findings.push(Finding::new("scan", Severity::Warning, name, name, name));
    design.decisions.push(Decision::new(name, name, name));
    design
}

#[test]
fn control_characters_are_shown_as_escapes() {
    for width in [MIN_WIDTH, 1000] {
        let page = render(&design_naming("a\u{1b}[2J\r\n\t\u{9b}\u{202e}z"), Options::default().width(width));
        assert!(page.chars().all(|character| character == '\n' || (' '..='~').contains(&character)), "{page:?}");
        assert!(page.contains(r"a\u{1b}[2J\r\n\t\u{9b}\u{202e}z"), "{page}");
    }
}

#[test]
fn wide_characters_and_long_names_fit() {
    for name in ["注文".to_owned(), "注文履歴".repeat(16), "x".repeat(300)] {
        for width in MIN_WIDTH..=130 {
            let page = render(&design_naming(&name), Options::default().width(width));
            assert_eq!(page.lines().find(|line| display_width(line) > width), None, "at {width} columns");
        }
    }
}

#[test]
fn columns_line_up_after_wide_characters() {
    let page = render(&design_naming("注文履歴"), Options::default());
    let column_of = |word| page.lines().find_map(|line| line.split_once(word)).map(|(before, _)| display_width(before));
    assert_eq!((column_of("kind"), column_of("table")), (Some(12), Some(12)));
}

#[test]
fn a_width_too_small_is_raised() {
    let design = design_naming("order");
    assert_eq!(render(&design, Options::default().width(0)), render(&design, Options::default().width(MIN_WIDTH)));
}

#[test]
fn an_empty_design_has_no_empty_sections() {
    assert_eq!(render(&Design::new("shop", "files"), Options::default()).lines().count(), 2);
}

#[test]
fn faults_lead_and_what_is_shared_is_said_once() {
    let mut design = design_naming("order");
    let mut search = PatternReport::default();
    (search.name, search.access, search.calls_per_s) = ("search".into(), Access::Unserved, 20.0);
    design.reads.push(search);
    design.findings = vec![
        Finding::new("stale-copy", Severity::Note, "order", "it lags", "read the home"),
        Finding::new("unserved", Severity::Error, "search", "nothing orders it", "drop the order"),
        Finding::new("stale-copy", Severity::Note, "search", "it lags too", "read the home"),
    ];
    let mut runner_up = Alternative::default();
    (runner_up.choice, runner_up.cost) = ("an index".into(), Some(250.0));
    design.decisions =
        ["order", "line", "search"].map(|subject| Decision::new(subject, "a table", "it is cheapest")).into();
    design.decisions[2].rejected.push(runner_up);
    design.totals.cost = 200.0;

    insta::assert_snapshot!(render(&design, Options::default()));
    let compact = render(&design, Options::default().compact());
    assert!(compact.contains("error[unserved]") && !compact.contains("note[") && !compact.contains("Reasons"));
}
