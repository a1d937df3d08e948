//! What holds of every design.

use std::collections::BTreeSet;

use nosql_model_core::Model;
use nosql_model_core::design::{Design, StructureReport};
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

/// Names that the model format or an engine has a meaning for.
const RESERVED: [&str; 16] = [
    "name", "Name", "size", "kind", "key", "from", "select", "limit", "count", "day", "_id", "PK", "ttl", "v", "item",
    "Item",
];

/// Mirrors the first letter of each name in the alphabet. That reverses their order, and keeps the lengths, which weigh in a row.
fn mirrored(text: &str, names: &BTreeSet<&str>) -> String {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let letters = Vec::from_iter(text.chars());
    let words = letters.chunk_by(|a, b| is_word(*a) && is_word(*b)).map(String::from_iter);
    let mirror = |word: String| {
        let first = if word.starts_with(char::is_uppercase) { b'A' } else { b'a' };
        format!("{}{}", char::from(first + 25 - (word.as_bytes()[0] - first)), &word[1..])
    };
    words.map(|word| if names.contains(&*word) { mirror(word) } else { word }).collect()
}

/// Each structure, and what each pattern uses, with no name but those of the model.
fn choices(design: &Design) -> Vec<String> {
    let shape = |it: &StructureReport| {
        let mut held =
            [it.filter.len(), it.embeds.len(), it.copies.len(), it.aggregates.len()].map(|it| it.to_string()).to_vec();
        held.extend([it.kind.clone(), format!("{:?}", it.form)]);
        format!("{} {:?} {:?} {held:?}", it.entity, it.partition_key, it.sort_key)
    };
    let uses = design.patterns().filter(|it| !it.name.starts_with("trim ")).flat_map(|pattern| {
        pattern.uses.iter().map(|name| format!("{} uses {}", pattern.name, shape(design.structure(name).unwrap())))
    });
    design.structures.iter().map(shape).chain(uses).collect()
}

fn ignores_names(case: &Case) {
    let model = &case.model;
    let sides = model.relationships().flat_map(|(_, it)| [&it.from.name, &it.to.name]);
    let names = model.entities().map(|(_, it)| &it.name).chain(model.fields().map(|(_, it)| &it.name)).chain(sides);
    let names = names.chain(model.reads().iter().map(|it| &it.name)).chain(model.writes().iter().map(|it| &it.name));
    let names = names.map(String::as_str).filter(|name| !RESERVED.contains(name)).collect();
    let renamed = target(case.name).design(&Model::from_yaml(&mirrored(&model_yaml(case.seed), &names)).unwrap());
    let before = BTreeSet::from_iter(choices(&case.design).iter().map(|choice| mirrored(choice, &names)));
    let after = BTreeSet::from_iter(choices(&renamed));
    assert!(before == after, "{case}: {:#?}", Vec::from_iter(before.symmetric_difference(&after)));
}

#[test]
fn renaming_changes_no_choice() {
    CASES.iter().step_by(3).for_each(ignores_names);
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
        ignores_names(&case);
        grows_with_its_records(&case);
    }
}
