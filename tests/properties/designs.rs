//! What holds of every design.

use nosql_model_core::Model;
use nosql_model_core::testing::{AnswerOptions, model_yaml};

use crate::cases::{CASES, Case, many};
use crate::targets::{NAMES, NOW, target};

fn conforms(case: &Case) {
    let options = AnswerOptions::new(case.seed, NOW).size(6).writes(9);
    target(case.name).conform(&case.model, options).unwrap_or_else(|mismatch| panic!("{case}: {mismatch}"));
}

#[test]
fn every_backend_passes_the_conformance_suite() {
    let cases = &CASES[..NAMES.len()];
    cases.iter().for_each(conforms);
    let mut structures = cases.iter().flat_map(|case| &case.design.structures);
    assert!(structures.any(|structure| !structure.embeds.is_empty()), "no embed was checked");
}

fn ignores_declaration_order(case: &Case) {
    let text = model_yaml(case.seed);
    let mut lines: Vec<&str> = text.lines().collect();
    lines.chunk_by_mut(|a, b| a.starts_with(' ') && b.starts_with(' ')).for_each(<[&str]>::reverse);
    assert_ne!(lines.join("\n"), text.trim_end());
    let reordered = Model::from_yaml(&lines.join("\n")).unwrap();
    assert!(target(case.name).design(&reordered) == case.design, "{case}");
}

#[test]
fn the_design_does_not_depend_on_declaration_order() {
    CASES.iter().take(4).for_each(ignores_declaration_order);
}

/// Names of the same lengths, which weigh the same in a row, in the opposite order.
const RENAMED: [(&str, &str); 11] = [
    ("body", "zody"),
    ("code", "yode"),
    ("price", "xrice"),
    ("score", "ccore"),
    ("state", "btate"),
    ("title", "aitle"),
    ("Event", "Zvent"),
    ("Group", "Yroup"),
    ("Order", "Crder"),
    ("Table", "Bable"),
    ("User", "Aser"),
];

fn ignores_names(case: &Case) {
    let rename = |text: &str| RENAMED.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new));
    let shapes = |design: &nosql_model_core::Design| {
        let shapes = design.structures.iter().map(|it| {
            let [mut partition, sort] =
                [&it.partition_key, &it.sort_key].map(|key| Vec::from_iter(key.iter().map(|part| rename(part))));
            partition.sort();
            format!("{} {} {partition:?} {sort:?} {} {}", rename(&it.entity), it.kind, it.embeds.len(), it.copies.len())
        });
        std::collections::BTreeSet::from_iter(shapes)
    };
    let renamed = target(case.name).design(&Model::from_yaml(&rename(&model_yaml(case.seed))).unwrap());
    let (before, after) = (shapes(&case.design), shapes(&renamed));
    assert!(before == after, "{case}: {:#?}", Vec::from_iter(before.symmetric_difference(&after)));
}

#[test]
fn renaming_changes_no_choice() {
    CASES.iter().take(8).for_each(ignores_names);
}

fn grows_with_its_records(case: &Case) {
    // Every count grows alike, which keeps the averages within the declared bounds.
    let grown = |line: &str| match line.split_once(", key: ") {
        Some((head, tail)) => format!("{head}0, key: {tail}\n"),
        None => format!("{line}\n"),
    };
    let larger = Model::from_yaml(&model_yaml(case.seed).lines().map(grown).collect::<String>()).unwrap();
    assert!(larger.entities().zip(case.model.entities()).all(|((_, a), (_, b))| a.count.get() == 10.0 * b.count.get()));
    let (before, after) = (case.design.totals.bytes, target(case.name).evaluate(&larger, &case.design).totals.bytes);
    assert!(after >= before * (1.0 - 1e-9), "{case}: {before} bytes became {after}");
}

#[test]
fn more_records_never_lower_the_size_of_a_fixed_layout() {
    CASES.iter().for_each(grows_with_its_records);
}

#[test]
#[ignore = "takes minutes"]
fn many_random_designs_have_every_property() {
    for case in many() {
        conforms(&case);
        ignores_declaration_order(&case);
        grows_with_its_records(&case);
    }
}
