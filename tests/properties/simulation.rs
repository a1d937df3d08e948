//! Overlapping and cut calls, in the simulator.

use nosql_model_core::Model;
use nosql_model_core::design::Design;
use nosql_model_core::simulation::Fault;

use crate::cases::CASES;
use crate::targets::target;

/// Whether a design's findings own up to a fault in one of these writes.
fn is_reported(design: &Design, fault: &Fault) -> bool {
    let rules: &[&str] =
        if fault.is_cut { &["cut-write", "write-race", "uniqueness"] } else { &["write-race", "uniqueness"] };
    design.findings.iter().any(|finding| rules.contains(&&*finding.rule) && fault.writes.contains(&finding.subject))
}

#[test]
fn two_calls_of_the_races_end_as_in_some_order() {
    for folder in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/races")).unwrap() {
        let file = folder.unwrap().path().join("model.yaml");
        let model = Model::from_file(&file).unwrap();
        for name in ["mongo", "dynamo", "cassandra", "redis", "mongo-sharded", "redis-cluster"] {
            let design = target(name).design(&model);
            let simulation = target(name).simulate(&model, &design, 300);
            assert!(simulation.schedules > 20 && simulation.uncalled.is_empty());
            // Only a cut beside a second call, or one that is reported, may go wrong.
            let is_barred = |fault: &&Fault| {
                fault.writes.len() + usize::from(fault.is_cut) <= 2 && !(fault.is_cut && is_reported(&design, fault))
            };
            if let Some(fault) = simulation.faults.iter().find(is_barred) {
                panic!("{} on {name}: {fault}", file.display());
            }
        }
    }
}

#[test]
fn a_random_models_overlapping_calls_ask_only_for_what_a_store_can_do() {
    for case in CASES.iter().step_by(3) {
        let simulation = target(case.name).simulate(&case.model, &case.design, 200);
        if let Some(fault) = simulation
            .faults
            .iter()
            .find(|fault| ["bad request", "fault in nosql-model"].iter().any(|it| fault.problem.contains(it)))
        {
            panic!("{case}: {fault}");
        }
    }
}
