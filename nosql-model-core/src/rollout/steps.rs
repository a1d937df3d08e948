//! Putting a rollout's steps in order.

use super::{Phase, Stage, Step, Task, Version, alterations};
use crate::backend::{Alteration, Evolving};
use crate::storage::structure::{Structure, StructureId};

struct Steps<'v, B: Evolving> {
    new: &'v Version<B>,
    list: Vec<Step<B::Statement>>,
}

pub(super) fn between<B: Evolving>(versions: &[Version<B>; 4], has_changes: bool) -> Vec<Step<B::Statement>> {
    let [old, expanded, switched, new] = versions;
    let mut steps = Steps { new, list: Vec::new() };
    let deploy_new = "deploy the application with the new model and layout";
    if old.layout.schema_version == new.layout.schema_version {
        let [harmless, destructive] = alterations(old, new);
        steps.alter(Phase::Expand, old, harmless);
        if has_changes {
            steps.add(Phase::Switch, deploy_new, false, Task::Deploy(Stage::New));
        }
        steps.alter(Phase::Contract, old, destructive);
        return steps.list;
    }

    steps.alter(Phase::Expand, old, alterations(old, expanded).concat());
    let summary = "deploy the application as `expanded`: it reads the old shape, and writes both";
    steps.add(Phase::Expand, summary, false, Task::Deploy(Stage::Expanded));

    let gains = names(expanded, |id, structure| {
        let Some((_, earlier)) = old.schema().find(&structure.name) else { return false };
        let added = structure.shape.columns.iter().filter(|column| earlier.shape.find_name(&column.name).is_none());
        added
            .filter_map(|column| Some(&expanded.schema().model()[column.path()?.field]))
            .any(|field| field.default.is_some() || field.derivation.is_some())
            || has_keys_apart(expanded, id, old)
    });
    let version = new.layout.schema_version;
    let summary = format!("rewrite {} as version {version}, with defaults and index keys", gains.join(", "));
    steps.add_unless_empty(Phase::Backfill, summary, gains, |names| Task::Rewrite(Stage::Expanded, names));
    let added = names(expanded, |_, structure| structure.unread);
    steps.add_unless_empty(Phase::Backfill, format!("fill {}", added.join(", ")), added, Task::Fill);

    steps.alter(Phase::Switch, expanded, alterations(expanded, switched).concat());
    let summary = "deploy the application as `switched`: it reads the new shape, and writes both";
    steps.add(Phase::Switch, summary, false, Task::Deploy(Stage::Switched));
    steps.add(
        Phase::Contract,
        format!("{deploy_new}; from here there is no way back"),
        false,
        Task::Deploy(Stage::New),
    );

    let [harmless, destructive] = alterations(switched, new);
    steps.alter(Phase::Contract, switched, harmless);
    let dropped = names(switched, |_, structure| !B::DROPS_ROWS && new.schema().find(&structure.name).is_none());
    steps.add_unless_empty(Phase::Contract, format!("delete the rows of {}", dropped.join(", ")), dropped, Task::Purge);
    steps.alter(Phase::Contract, switched, destructive);
    let loses = names(new, |_, structure| {
        switched.schema().find(&structure.name).is_some_and(|(held, earlier)| {
            (!B::DROPS_COLUMNS && earlier.shape.columns.len() > structure.shape.columns.len())
                || has_keys_apart(switched, held, new)
        })
    });
    let summary = format!("rewrite {} without what the new shape lacks", loses.join(", "));
    steps.add_unless_empty(Phase::Contract, summary, loses, |names| Task::Rewrite(Stage::New, names));
    steps.list
}

/// The names of the chosen structures that are no indexes.
fn names<B: Evolving>(version: &Version<B>, chosen: impl Fn(StructureId, &Structure) -> bool) -> Vec<String> {
    let tables =
        version.schema().structures().filter(|(id, structure)| structure.base.is_none() && chosen(*id, structure));
    tables.map(|(_, structure)| structure.name.clone()).collect()
}

/// Whether the rows of `base` carry the key of an index that the `other` version lacks.
fn has_keys_apart<B: Evolving>(version: &Version<B>, base: StructureId, other: &Version<B>) -> bool {
    let schema = version.schema();
    schema.indexes(base).any(|(_, index)| {
        let access = version.deployment.backend.index(schema.model(), index, &schema[base]);
        other.schema().find(&index.name).is_none() && access.is_some_and(|access| access.composed_key)
    })
}

impl<B: Evolving> Steps<'_, B> {
    fn add(&mut self, phase: Phase, summary: impl Into<String>, destructive: bool, task: Task<B::Statement>) {
        let number = self.list.len() + 1;
        let script = match &task {
            Task::Alter(statement) => {
                Some(format!("step-{number:02}.{}", B::script(&self.new.deployment.codec, statement).name))
            }
            _ => None,
        };
        let removes = match &task {
            Task::Purge(names) | Task::Rewrite(Stage::New, names) => names.clone(),
            _ => Vec::new(),
        };
        self.list.push(Step { number, phase, summary: summary.into(), destructive, script, task, removes });
    }

    fn add_unless_empty(
        &mut self,
        phase: Phase,
        summary: String,
        names: Vec<String>,
        task: impl FnOnce(Vec<String>) -> Task<B::Statement>,
    ) {
        if !names.is_empty() {
            self.add(phase, summary, phase == Phase::Contract, task(names));
        }
    }

    fn alter(&mut self, phase: Phase, earlier: &Version<B>, alterations: Vec<Alteration<B::Statement>>) {
        for Alteration { summary, statement, is_destructive, removes } in alterations {
            self.add(phase, summary, is_destructive, Task::Alter(statement));
            if let Some(step) = self.list.last_mut() {
                step.removes = removes.into_iter().map(|id| earlier.schema()[id].name.clone()).collect();
            }
        }
    }
}
