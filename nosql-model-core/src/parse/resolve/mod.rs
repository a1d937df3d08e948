//! From a tree to a [`Model`]: names become ids, and everything that the planner relies on is checked.
//!
//! The passes run in this order: entities with their fields, relationships, keys, then reads, writes and pins. Each
//! reports its mistakes and carries on. A declaration that is at fault is left out and its name excused, so that
//! using it is no further mistake.

mod changes;
mod condition;
mod constraints;
mod entities;
mod fields;
mod members;
mod paths;
mod pattern;
mod pins;
mod reads;
mod relationships;
mod report;
mod section;
mod targets;
mod tokens;
mod typed;
mod writes;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use report::Report;
use section::Section;
pub(crate) use typed::typed;

use super::{limits, schema};
use crate::model::diagnostic::DiagnosticKind::{Duplicate, InvalidValue, UnsupportedVersion};
use crate::model::diagnostic::ModelError;
use crate::model::{Changes, Duration, EntityId, Model, Node, Source, Targets};

const VERSION: f64 = 1.0;
const DEFAULT_HORIZON: Duration = Duration::from_seconds(3.0 * 365.0 * 86_400.0);

/// `name` is the model's, unless the tree gives one.
pub(crate) fn resolve(root: &Node, source: Option<Arc<Source>>, name: &str) -> Result<Model, ModelError> {
    let mut report = Report::new(root, source.as_deref());
    // A map's key is a field, and fields have their ids before any pattern is read.
    for _ in 0..limits::KEY_ROUNDS {
        let known = report.map_keys.borrow().len();
        let model = resolve_once(&report, root, source.clone(), name);
        if report.map_keys.borrow().len() == known {
            return report.finish(model).map(|model| Model { changes: Changes::of(&model), ..model });
        }
        let map_keys = report.map_keys.take();
        report = Report::new(root, source.as_deref());
        report.map_keys.replace(map_keys);
    }
    let model = resolve_once(&report, root, source.clone(), name);
    report.finish(model).map(|model| Model { changes: Changes::of(&model), ..model })
}

fn resolve_once(report: &Report<'_>, root: &Node, source: Option<Arc<Source>>, name: &str) -> Model {
    let mut model = Model {
        name: name.to_owned(),
        about: None,
        horizon: DEFAULT_HORIZON,
        entities: Vec::new(),
        fields: Vec::new(),
        relationships: Vec::new(),
        reads: Vec::new(),
        writes: Vec::new(),
        pins: Vec::new(),
        targets: Targets::default(),
        changes: Changes::default(),
    };
    if has_known_version(report, root)
        && let Some(top) = Section::open(report, root, root, "a model", schema::Model::KEYS)
    {
        model.name = top.get("name").and_then(|node| model_name(report, node)).unwrap_or(model.name);
        model.about = top.about();
        model.horizon = top.quantity("horizon").unwrap_or(DEFAULT_HORIZON);
        model.targets = Targets::new(report, top.get("targets"), source);
        if data(&top, &mut model).is_some() {
            workload(&top, &mut model);
        }
    }
    model
}

/// Checked before all else, since another version's keys are no mistakes.
fn has_known_version(report: &Report<'_>, root: &Node) -> bool {
    let is_version = |key: &Node| key.text().is_some_and(|key| key.eq_ignore_ascii_case("version"));
    let stated = root.entries().iter().find(|(key, value)| is_version(key) && !value.is_null());
    let Some((_, node)) = stated.filter(|(_, node)| node.text().and_then(|text| text.parse().ok()) != Some(VERSION))
    else {
        return true;
    };
    let message = format!("this model is of version {}, but only version {VERSION} is known", node.describe());
    report.say(node, UnsupportedVersion, message, "use a newer nosql-model, or write `version: 1`");
    false
}

fn model_name(report: &Report<'_>, node: &Node) -> Option<String> {
    let name = report.text(node)?;
    if !(1..=limits::NAME_CHARS).contains(&name.chars().count()) || name.contains(char::is_control) {
        report.expected(node, "a name", format!("use one line of 1 to {} characters", limits::NAME_CHARS));
    }
    Some(name.to_owned())
}

/// Entities and relationships. `None` if there are no entities for patterns to name.
fn data(top: &Section<'_>, model: &mut Model) -> Option<()> {
    let report = top.report;
    let node = top.require("entities", "{User: {count: 2M, fields: {id: uuid}}}")?;
    let entries = report.declarations(node, limits::ENTITIES)?;
    if entries.is_empty() {
        report.say(node, InvalidValue, "a model needs an entity", "declare what the application stores");
        return None;
    }
    let declared: Vec<_> = entries.into_iter().filter_map(|entry| entities::declare(report, model, entry)).collect();
    let items = top.items("relationships", limits::DECLARATIONS);
    if top.get("relationships").is_some_and(|node| node.items().len() > items.len()) {
        return None;
    }
    relationships::declare(report, model, items);
    entities::complete(model, &declared);
    Some(())
}

fn workload(top: &Section<'_>, model: &mut Model) {
    let report = top.report;
    let patterns = |node: Option<_>| node.and_then(|node| report.declarations(node, limits::DECLARATIONS));
    let reads = patterns(top.require("reads", "{user: {from: User, where: [id = :id], rate: 100/s}}"));
    let (reads, writes) = (reads.unwrap_or_default(), patterns(top.get("writes")).unwrap_or_default());
    for write in writes.iter().filter(|write| reads.binary_search_by_key(&write.name, |read| read.name).is_ok()) {
        let message = format!("`{}` names both a read and a write", write.name);
        report.say(write.key, Duplicate, message, "rename one of the two");
    }
    let mut selected = 0;
    model.reads = reads.into_iter().filter_map(|entry| reads::read(report, model, entry, &mut selected)).collect();
    model.writes = writes.into_iter().filter_map(|entry| writes::write(report, model, entry)).collect();
    model.writes.extend(model.trims());
    model.writes.sort_by(|a, b| a.name.cmp(&b.name));
    let all_related = top.items("relationships", limits::DECLARATIONS).len() == model.relationships.len();
    model.pins = pins::pins(report, model, top.items("pins", limits::DECLARATIONS), all_related);
}

/// Whether following `next` from `start` comes back to it.
fn leads_back(start: EntityId, next: impl Fn(EntityId) -> Vec<EntityId>) -> bool {
    let mut seen = BTreeSet::new();
    let mut waiting = next(start);
    while let Some(entity) = waiting.pop() {
        if entity == start {
            return true;
        }
        if seen.insert(entity) {
            waiting.extend(next(entity));
        }
    }
    false
}
