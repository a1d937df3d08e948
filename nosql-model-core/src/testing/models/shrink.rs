//! Shrinking a random model, by leaving out one declaration at a time.

use proptest::strategy::{NewTree, Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use super::model_yaml;
use crate::model::Model;

#[derive(Debug)]
pub(super) struct Models;

impl Strategy for Models {
    type Tree = Shrinking;
    type Value = Model;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let seed = proptest::num::u32::ANY.new_tree(runner)?.current();
        let lines: Vec<String> = model_yaml(seed.into()).lines().map(str::to_owned).collect();
        let model = parse(&lines).ok_or("a random model is not valid")?;
        Ok(Shrinking { untried: lines.len(), lines, model, undo: None })
    }
}

/// A declaration names only those above it, so one pass from the last line to the first frees all that can go.
pub(super) struct Shrinking {
    lines: Vec<String>,
    model: Model,
    /// How many lines, from the top, have yet to be left out.
    untried: usize,
    /// The line that went last, and the model that had it.
    undo: Option<(String, Model)>,
}

impl ValueTree for Shrinking {
    type Value = Model;

    fn current(&self) -> Model {
        self.model.clone()
    }

    fn simplify(&mut self) -> bool {
        while self.untried > 0 {
            self.untried -= 1;
            let line = self.lines.remove(self.untried);
            if let Some(smaller) = is_declaration(&line).then(|| parse(&self.lines)).flatten() {
                self.undo = Some((line, std::mem::replace(&mut self.model, smaller)));
                return true;
            }
            self.lines.insert(self.untried, line);
        }
        false
    }

    fn complicate(&mut self) -> bool {
        let Some((line, model)) = self.undo.take() else { return false };
        self.lines.insert(self.untried, line);
        self.model = model;
        true
    }
}

fn is_declaration(line: &str) -> bool {
    line.starts_with(' ')
}

fn parse(lines: &[String]) -> Option<Model> {
    let sections = lines.chunk_by(|_, next| is_declaration(next)).map(|section| match section {
        // A model must have this key, and a title with nothing under it doesn't count.
        [title] if title == "reads:" => "reads: {}".to_owned(),
        _ => section.join("\n"),
    });
    Model::from_yaml(&sections.collect::<Vec<_>>().join("\n")).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prop_assert;
    use proptest::test_runner::{Config, RngSeed, TestError};

    use super::*;

    #[test]
    fn a_failing_model_shrinks_to_what_the_failure_needs_and_prints_as_a_file() {
        for seed in 0..8 {
            let config = Config { rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() };
            let failure = TestRunner::new(config).run(&Models, |model| {
                prop_assert!(model.writes().len() < 2);
                Ok(())
            });
            let Err(TestError::Fail(_, model)) = failure else { panic!("{failure:?}") };
            assert_eq!((model.reads().len(), model.writes().len(), model.pins().len()), (0, 2, 0), "{model:?}");
            assert_eq!(Model::from_yaml(&format!("{model:#?}")).unwrap(), model);
        }
    }
}
