//! A house rule, and its property test: `cargo test --example custom_rule`.

use nosql_model::design::{Finding, Severity};
use nosql_model::rule::{Rule, RuleContext, RuleInfo};
use nosql_model::{Cassandra, Design, DesignError, Designer, Model, Modeler};

/// No write may change more than this many structures.
struct FewStructures(usize);

impl Rule for FewStructures {
    fn info(&self) -> RuleInfo {
        RuleInfo::new(
            "wide-write",
            "A write touches many structures",
            "Each is one more place for it to fail halfway.",
            "Drop a read that needs a table of its own, or pin a field as `never_copy`.",
        )
    }

    fn check(&self, context: &RuleContext<'_>) -> Vec<Finding> {
        let wide = context.design.writes.iter().filter(|write| write.uses.len() > self.0);
        let message = |uses: &[String]| format!("it touches {}, and {} are allowed", uses.join(", "), self.0);
        wide.map(|write| self.info().finding(Severity::Warning, &write.name, message(&write.uses))).collect()
    }
}

fn breaches(model: &Model, design: &Design, most: usize) -> Result<Vec<Finding>, DesignError> {
    let judged = Designer::<Cassandra>::new().rule(FewStructures(most)).evaluate(model, &design.layout()?)?;
    Ok(judged.findings.into_iter().filter(|finding| finding.rule == "wide-write").collect())
}

fn main() -> Result<(), DesignError> {
    let model = Model::from_yaml(include_str!("models/blog.yaml"))?;
    for Finding { subject, message, .. } in breaches(&model, &Designer::<Cassandra>::new().design(&model)?, 3)? {
        println!("{subject}: {message}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use nosql_model_core::testing::models;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_rule_fires_just_past_its_limit(model in models()) {
            let design = Designer::<Cassandra>::new().design(&model)?;
            let widest = design.writes.iter().map(|write| write.uses.len()).max().unwrap_or(0);
            prop_assume!(widest > 0);
            prop_assert_eq!(breaches(&model, &design, widest)?, []);
            prop_assert!(!breaches(&model, &design, widest - 1)?.is_empty());
        }
    }
}
