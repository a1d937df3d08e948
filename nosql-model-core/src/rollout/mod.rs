//! The steps from one deployed design to the next, with every read right after each.
//!
//! The application goes through four [`Stage`]s. In the middle two it writes the old structures and the new, so it can
//! be deployed gradually, and taken back until it stops writing the old.

mod bridge;
mod changes;
mod matching;
mod progress;
mod steps;
mod union;

use std::fmt;

use serde::Serialize;

use crate::backend::{Alteration, Evolving};
use crate::design::{Design, DesignError};
use crate::model::Model;
use crate::modeler::{Designer, Modeler};
use crate::runtime::Deployment;
use crate::storage::codec::Artifact;
use crate::storage::layout::Layout;
pub use changes::{Difference, Verb};

/// What the application runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stage {
    /// The old model and layout.
    Old,
    /// The old reads and writes. It reads the old structures, and writes all.
    Expanded,
    /// The new reads and the old writes. It reads the new structures, and writes all.
    Switched,
    /// The new model and layout.
    New,
}

impl Stage {
    /// Its name in a report, and that of its folder.
    pub fn name(self) -> &'static str {
        ["old", "expanded", "switched", "new"][self as usize]
    }
}

/// The part of a rollout that a step is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Phase {
    /// The new structures come beside the old.
    Expand,
    /// They get the records that were there before.
    Backfill,
    /// The application turns to them.
    Switch,
    /// What nothing uses any more goes.
    Contract,
}

/// What a step does. Structures go by their names.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Task<Statement> {
    /// Send a statement.
    Alter(Statement),
    /// Deploy the application with this stage's model and layout.
    Deploy(Stage),
    /// Store every row of these structures again as the stage does, with the defaults of new fields.
    Rewrite(Stage, Vec<String>),
    /// Give these structures of [`Stage::Expanded`] the rows that follow from the homes.
    Fill(Vec<String>),
    /// Delete every row of these structures of [`Stage::Switched`].
    Purge(Vec<String>),
}

/// One step, which has to be done before the next begins. One that was cut short can be run again.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(bound = "")]
#[non_exhaustive]
pub struct Step<Statement> {
    /// Its position, from 1.
    pub number: usize,
    /// The part of the rollout that it is in.
    pub phase: Phase,
    /// What it does, in words.
    pub summary: String,
    /// Whether it loses what the old design stored. Such steps come last.
    pub destructive: bool,
    /// The script that does it, where it changes the schema.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub script: Option<String>,
    /// What it does.
    #[serde(skip)]
    pub task: Task<Statement>,
    /// The structures that it takes rows or columns from.
    #[serde(skip)]
    pub removes: Vec<String>,
}

/// Why there is no rollout.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RolloutError {
    /// One of the two designs is at fault.
    #[error(transparent)]
    Design(#[from] DesignError),
    /// No steps make this change while every read stays right.
    #[error("{subject}: {problem}\n  = help: {advice}")]
    #[non_exhaustive]
    Unsupported {
        /// What changed.
        subject: String,
        /// What is in the way.
        problem: String,
        /// What to do instead.
        advice: String,
    },
}

impl RolloutError {
    fn unsupported(subject: impl Into<String>, problem: impl Into<String>, advice: &str) -> Self {
        Self::Unsupported { subject: subject.into(), problem: problem.into(), advice: advice.to_owned() }
    }
}

/// A model with a bound layout, ready to run.
struct Version<B: Evolving> {
    layout: Layout<B::Binding>,
    deployment: Deployment<B>,
}

impl<B: Evolving> Version<B> {
    fn schema(&self) -> &crate::storage::structure::Schema {
        self.deployment.executor.schema()
    }
}

/// What changed between two designs, and the steps from one to the other. It displays as a page of text.
#[derive(Serialize)]
#[serde(bound = "")]
pub struct Rollout<B: Evolving> {
    target: &'static str,
    schema_version: u32,
    changes: Vec<Difference>,
    steps: Vec<Step<B::Statement>>,
    cautions: Vec<String>,
    /// One for each stage.
    #[serde(skip)]
    versions: [Version<B>; 4],
    #[serde(skip)]
    design: Design,
}

impl<B: Evolving> Rollout<B> {
    /// What changed in the model, and then in the layout.
    pub fn changes(&self) -> &[Difference] {
        &self.changes
    }

    /// The steps, in order.
    pub fn steps(&self) -> &[Step<B::Statement>] {
        &self.steps
    }

    /// What to know before starting.
    pub fn cautions(&self) -> &[String] {
        &self.cautions
    }

    /// What the application runs at a stage.
    pub fn deployment(&self, stage: Stage) -> &Deployment<B> {
        &self.versions[stage as usize].deployment
    }

    /// The plans, estimates and findings of a stage.
    pub fn evaluate(&self, designer: &Designer<B>, stage: Stage) -> Result<Design, DesignError> {
        let version = &self.versions[stage as usize];
        designer.evaluate(version.schema().model(), &version.layout)
    }

    /// The design that is deployed in the end: the new one, under names that let it stand beside the old.
    pub fn design(&self) -> &Design {
        &self.design
    }

    /// A script for each step that changes the schema, and a folder for each stage that is deployed.
    pub fn artifacts(&self) -> Result<Vec<Artifact>, DesignError> {
        let mut files = vec![Artifact::new("steps.txt", self.to_string())];
        for step in &self.steps {
            match (&step.task, &step.script) {
                (Task::Alter(statement), Some(name)) => {
                    files.push(Artifact::new(name, B::script(&self.deployment(Stage::New).codec, statement).text));
                }
                (Task::Deploy(stage), _) => {
                    let Version { layout, deployment } = &self.versions[*stage as usize];
                    let model = format!("{:#}\n", deployment.executor.schema().model().to_json());
                    files.push(Artifact::new(format!("{}/model.json", stage.name()), model));
                    files.push(Artifact::new(format!("{}/layout.yaml", stage.name()), layout.to_yaml()?));
                }
                _ => {}
            }
        }
        files.push(Artifact::new("design.json", self.design.to_json()?));
        Ok(files)
    }
}

impl<B: Evolving> fmt::Display for Rollout<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{} on {}, to schema version {}",
            self.design.model.escape_debug(),
            self.target,
            self.schema_version
        )?;
        writeln!(f, "\n{}", if self.changes.is_empty() { "Nothing has changed." } else { "Changes" })?;
        self.changes.iter().try_for_each(|change| writeln!(f, "  {change}"))?;
        let mut phase = None;
        for step in &self.steps {
            if phase.replace(step.phase) != Some(step.phase) {
                writeln!(f, "\n{:?}", step.phase)?;
            }
            let mark = if step.destructive { "DESTRUCTIVE: " } else { "" };
            writeln!(f, "{:4}. {mark}{}", step.number, step.summary)?;
        }
        self.cautions.iter().try_for_each(|caution| writeln!(f, "\nCaution: {caution}"))
    }
}

impl<B: Evolving> Designer<B> {
    /// A design for `model` that keeps the structures of a deployed one, and their native names.
    ///
    /// A structure is given up only if nothing uses it any more, or for something graver than cost, such as a limit,
    /// a pin or a scan.
    ///
    /// ```
    /// use nosql_model::{Cassandra, Designer, Model, Modeler};
    ///
    /// # let model = nosql_model::Model::from_yaml(
    /// #     "entities: {Note: {count: 1M, fields: {id: int, text: string}}}
    /// # reads: {note: {from: Note, where: [id = :id], rate: 100/s}}
    /// # writes: {post: {insert: Note, rate: 1/min}}",
    /// # )?;
    /// let designer = Designer::<Cassandra>::new();
    /// let deployed = designer.design(&model)?;
    /// let mut edited = model.to_json();
    /// edited["entities"]["Note"]["fields"]["title"] = serde_json::json!({"type": "string", "optional": true});
    /// let next = designer.redesign(&Model::from_json(&edited.to_string())?, &deployed)?;
    /// assert_eq!(next.structures[0].container, deployed.structures[0].container);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn redesign(&self, model: &Model, deployed: &Design) -> Result<Design, DesignError> {
        let old = self.version_of(deployed)?;
        let kept = crate::search::Kept::new(model, old.schema().model(), &old.layout.structures);
        let (layout, decisions) = self.search(model, &kept)?;
        self.successor(&old, model, layout, decisions).map(|(design, _)| design)
    }

    /// The steps from the `old` design, which is deployed, to the `new` one.
    pub fn rollout(&self, old: &Design, new: &Design) -> Result<Rollout<B>, RolloutError> {
        let (old, model) = (self.version_of(old)?, new.model()?);
        let layout = new.layout().map_err(DesignError::from)?;
        let models = union::models(old.schema().model(), &model)?;
        let (design, new) = self.successor(&old, &model, layout, new.decisions.clone())?;
        union::keep_totals(old.schema(), new.schema())?;
        let [expanded, switched] = bridge::bridges(self, &old, &new, &models)?;
        let cautions = bridge::cautions(self, &old, [&expanded, &switched])?;
        let (changes, schema_version) = (changes::between(old.schema(), new.schema()), new.layout.schema_version);
        // The ledger lets a layout in only through a step.
        let is_new = !changes.is_empty() || old.deployment.fingerprint().id() != new.deployment.fingerprint().id();
        let versions = [old, expanded, switched, new];
        let steps = steps::between(&versions, is_new);
        Ok(Rollout { target: B::TARGET, schema_version, changes, steps, cautions, versions, design })
    }

    fn version_of(&self, design: &Design) -> Result<Version<B>, DesignError> {
        if design.target != B::TARGET {
            let problem = format!("the design is for {}, not {}", design.target.escape_debug(), B::TARGET);
            return Err(crate::storage::layout::LayoutError::new("target", problem).into());
        }
        let model = design.model()?;
        self.version_beside(&model, self.evaluate(&model, &design.layout()?)?.layout()?, &[])
    }

    /// With `earlier` bindings, the layout's own is replaced by one that goes beside them.
    fn version_beside(
        &self,
        model: &Model,
        mut layout: Layout<B::Binding>,
        earlier: &[&Version<B>],
    ) -> Result<Version<B>, DesignError> {
        let earlier: Vec<&B::Binding> = earlier.iter().filter_map(|version| version.layout.binding.as_ref()).collect();
        if !earlier.is_empty() {
            layout.binding = None;
            let (backend, schema, usage) = self.usage(model, &layout)?;
            layout.binding = Some(backend.bind_beside(&schema, &usage, &earlier));
        }
        Ok(Version { deployment: self.deploy(model, &layout)?, layout })
    }
}

/// The schema changes that lose nothing, and those that do.
type Alterations<B> = [Vec<Alteration<<B as Evolving>::Statement>>; 2];

fn alterations<B: Evolving>(earlier: &Version<B>, later: &Version<B>) -> Alterations<B> {
    let all = B::alterations(Some(&earlier.deployment.codec), &later.deployment.codec);
    <(Vec<_>, Vec<_>)>::into(all.into_iter().partition(|alteration| !alteration.is_destructive))
}
