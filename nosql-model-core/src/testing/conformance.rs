//! What holds of every modeler's designs, and of every backend's on its store.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::{AnswerOptions, AnswerReport, Mismatch, check_answers, check_store};
use crate::backend::Backend;
use crate::design::{Access, Design};
use crate::model::Model;
use crate::modeler::{Designer, Modeler};
use crate::runtime::Deployment;
use crate::storage::layout::FORMAT_VERSION;
use crate::storage::request::{Store, StoreError};
use crate::storage::structure::{Role, Shape};

/// The rounds of random requests that a backend's store gets.
const STORE_STEPS: usize = 100;

/// The subject of a fault, and what is wrong with it.
type Fault = (String, String);

fn demand(holds: bool, subject: &str, problem: &str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err((subject.to_owned(), problem.to_owned())) }
}

fn failed<E: std::fmt::Display>(subject: &str) -> impl Fn(E) -> Fault {
    move |error| (subject.to_owned(), error.to_string())
}

fn mismatch(model: &Model, (subject, problem): Fault) -> Mismatch {
    let details = format!("the model:\n{}\n", model.to_json());
    Mismatch { model: model.name().to_owned(), seed: 0, step: 0, subject, problem, details }
}

/// Designs a model, checks what tools rely on in any [`Modeler`], and returns the design.
///
/// - It gives the same design twice, which its JSON gives back, and no figure is negative or infinite.
/// - Each read and write is reported once, with structures of the design, or else has an `unserved` finding.
/// - Each entity has a home, and nothing unbounded is embedded whole.
/// - Evaluating the design's layout gives the same structures and plans.
/// - Findings name its rules, and artifacts have distinct names that stay inside their folder.
///
/// ```
/// use nosql_model::{Designer, Model, Redis};
/// use nosql_model_core::testing::{check_modeler, model_yaml};
///
/// check_modeler(&Designer::<Redis>::new(), &Model::from_yaml(&model_yaml(3))?)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn check_modeler<M: Modeler>(modeler: &M, model: &Model) -> Result<Design, Mismatch> {
    let check = || {
        let design = modeler.design(model).map_err(failed("design"))?;
        demand(modeler.design(model).is_ok_and(|again| again == design), "design", "a second one differs")?;
        check_document(modeler.target(), model, &design)?;
        check_patterns(model, &design)?;
        let rules = modeler.rules();
        for finding in &design.findings {
            let is_known = finding.rule == "unserved" || rules.iter().any(|rule| rule.name == finding.rule);
            demand(is_known, &finding.rule, "a finding names a rule that the modeler doesn't list")?;
        }
        check_layout(modeler, model, &design).map(|()| design)
    };
    check().map_err(|fault| mismatch(model, fault))
}

fn check_document(target: &str, model: &Model, design: &Design) -> Result<(), Fault> {
    let heading = (design.version, design.model.as_str(), design.target.as_str());
    demand(heading == (FORMAT_VERSION, model.name(), target), "design", "its version, model or target is wrong")?;
    // JSON has no infinite number, so this finds those too.
    let saved = Design::from_json(&design.to_json().map_err(failed("design"))?).map_err(failed("design.json"))?;
    demand(saved == *design, "design.json", "it gives another design back")?;
    let figures = serde_json::json!([design.structures, design.totals]);
    demand(!has_negative(&figures), "design", "a figure is negative")?;
    demand(design.totals.lower_bound <= design.totals.cost, "totals", "the lower bound is above the cost")?;
    let mut names = BTreeSet::new();
    for structure in &design.structures {
        demand(names.insert(&structure.name), &structure.name, "two structures have this name")?;
        demand(model.find_entity(&structure.entity).is_some(), &structure.name, "the model has no such entity")?;
    }
    let homes = design.structures.iter().filter(|structure| structure.role == Role::Home);
    let at_home = |name: &str| homes.clone().any(|home| home.entity == name || !home.embeds.is_empty());
    model.entities().try_for_each(|(_, entity)| demand(at_home(&entity.name), &entity.name, "it has no home"))
}

fn has_negative(json: &Json) -> bool {
    match json {
        Json::Array(items) => items.iter().any(has_negative),
        Json::Object(entries) => entries.values().any(has_negative),
        other => other.as_f64().is_some_and(|number| number < 0.0),
    }
}

fn check_patterns(model: &Model, design: &Design) -> Result<(), Fault> {
    let reads = model.reads().iter().map(|read| (&read.name, &design.reads));
    for (name, reports) in reads.chain(model.writes().iter().map(|write| (&write.name, &design.writes))) {
        let reports: Vec<_> = reports.iter().filter(|report| report.name == *name).collect();
        let [report] = reports[..] else { return demand(false, name, "it is not reported exactly once") };
        let is_found = design.findings.iter().any(|finding| finding.rule == "unserved" && finding.subject == *name);
        demand(is_found == (report.access == Access::Unserved), name, "its access and its findings disagree")?;
        let is_there = |used: &String| design.structures.iter().any(|structure| structure.name == *used);
        demand(report.uses.iter().all(is_there), name, "it uses a structure that the design lacks")?;
    }
    Ok(())
}

fn check_layout<M: Modeler>(modeler: &M, model: &Model, design: &Design) -> Result<(), Fault> {
    let layout: M::Layout = design.layout().map_err(failed("layout"))?;
    let again = modeler.evaluate(model, &layout).map_err(failed("evaluate"))?;
    demand(again.layout == design.layout, "evaluate", "it changes the layout")?;
    demand(again.structures == design.structures, "evaluate", "it gives other structures")?;
    demand(again.patterns().eq(design.patterns()), "evaluate", "it gives other plans")?;
    let mut names = BTreeSet::new();
    for artifact in modeler.artifacts(model, &layout).map_err(failed("artifacts"))? {
        let mut parts = std::path::Path::new(&artifact.name).components().peekable();
        let is_inside = parts.peek().is_some() && parts.all(|part| matches!(part, std::path::Component::Normal(_)));
        demand(is_inside, &artifact.name, "the artifact's name leaves its folder")?;
        demand(names.insert(artifact.name.clone()), &artifact.name, "two artifacts have this name")?;
    }
    let schema = modeler.schema(model, &layout).map_err(failed("schema"))?;
    let mut structures = schema.iter().flat_map(|schema| schema.structures());
    structures.try_for_each(|(_, structure)| check_embeds(model, &structure.shape))
}

fn check_embeds(model: &Model, shape: &Shape) -> Result<(), Fault> {
    shape.columns.iter().filter_map(|column| column.embed()).try_for_each(|embed| {
        let is_whole = model.is_many(embed.hop) && embed.limit.is_none() && !embed.shape.grouped;
        let is_bounded = !is_whole || model.side(embed.hop).max.is_some();
        demand(is_bounded, &model.spell_hop(embed.hop), "it is embedded whole, and nothing bounds it")?;
        check_embeds(model, &embed.shape)
    })
}

/// Puts a backend through [`check_modeler`], then its design through [`check_store`] and [`check_answers`], as loaded
/// from its `deployment.json`. `open` is called for each of those two, and gives an empty store with the layout's schema.
pub fn check_backend<B: Backend, S: Store>(
    designer: &Designer<B>,
    model: &Model,
    options: AnswerOptions,
    mut open: impl FnMut(&Deployment<B>) -> Result<S, StoreError>,
) -> Result<AnswerReport, Mismatch> {
    let design = check_modeler(designer, model)?;
    let deployment = reloaded(designer, model, &design).map_err(|fault| mismatch(model, fault))?;
    let mut open = || open(&deployment).map_err(|error| mismatch(model, failed("the store")(error)));
    let (schema, AnswerOptions { seed, now, .. }) = (deployment.executor.schema(), options);
    check_store(schema, &deployment.backend, &mut open()?, seed, STORE_STEPS, now)?;
    check_answers(&deployment.executor, &mut open()?, options)
}

fn reloaded<B: Backend>(designer: &Designer<B>, model: &Model, design: &Design) -> Result<Deployment<B>, Fault> {
    let planned = designer.deploy(model, &design.layout().map_err(failed("layout"))?);
    let loaded = planned.and_then(|planned| Deployment::from_json(&planned.to_json()?));
    let loaded: Deployment<B> = loaded.map_err(failed("deployment.json"))?;
    demand(loaded.has_saved_plans(), "deployment.json", "its plans can't be read back")?;
    for pattern in design.patterns() {
        let agrees = loaded.executor.serves(&pattern.name) == (pattern.access != Access::Unserved);
        demand(agrees, &pattern.name, "the design and the executor disagree on whether it is served")?;
    }
    let mut loaders = model.loaders().into_iter();
    loaders.try_for_each(|loader| demand(loaded.executor.serves(&loader.name), &loader.name, "it has no plan"))?;
    Ok(loaded)
}
