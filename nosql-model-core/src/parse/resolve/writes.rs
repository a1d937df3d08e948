//! Writes and their actions.

use super::pattern::{Parameters, traffic};
use super::report::{Entry, Report};
use super::section::Section;
use crate::model::diagnostic::DiagnosticKind::{Conflict, MissingKey, TypeMismatch};
use crate::model::{Action, Change, EntityId, Hop, KeyPart, Model, Node, Write};
use crate::parse::{Mistake, limits, schema};

/// The last is only for a main action.
const VERBS: [&str; 6] = ["insert", "update", "delete", "link", "unlink", "upsert"];

/// An action with its verb, and the node that names what it acts on.
struct Step<'a> {
    verb: &'static str,
    node: &'a Node,
    /// The relationships as written, a link's own included.
    path: Vec<Hop>,
    action: Action,
}

pub(super) fn write(report: &Report<'_>, model: &Model, entry: Entry<'_>) -> Option<Write> {
    let mut section = Section::open(report, entry.key, entry.value, "a write", schema::Write::KEYS)?;
    let (about, atomic, traffic) = (section.about(), section.flag("atomic"), traffic(&section));
    let mut parameters = Parameters::default();
    let main = step(model, &mut section, None, &mut parameters);
    let mut also = Vec::new();
    for item in section.items("also", limits::CLAUSES) {
        let nested = Section::open(report, item, item, "an action", schema::Action::KEYS);
        if let (Some(main), Some(mut nested)) = (&main, nested) {
            also.extend(step(model, &mut nested, Some(main.action.entity), &mut parameters));
        }
    }
    let Step { verb, action, .. } = main?;
    for (at, step) in also.iter().enumerate() {
        report.ok(step.node, check_sequence(model, &action, step, &also[at + 1..]));
    }
    let also = (0..also.len()).map(|at| Action { label: label(model, &also, at), ..also[at].action.clone() }).collect();
    let write = Write { name: entry.name.to_owned(), about, action, also, atomic, traffic, creation: None };
    let insert = || Action::new(write.action.entity, Change::Insert { if_absent: true });
    let creation = (verb == "upsert").then(|| Box::new(Write { action: insert(), ..write.clone() }));
    Some(Write { creation, ..write })
}

/// The main action, or with `written` one of its `also`.
fn step<'a>(
    model: &Model,
    section: &mut Section<'a>,
    written: Option<EntityId>,
    parameters: &mut Parameters,
) -> Option<Step<'a>> {
    let (verb, node) = section.one_of(&VERBS[..VERBS.len() - usize::from(written.is_some())])?;
    if verb != "insert" {
        section.forbid(&["if_absent"], "is only for `insert`", "remove it");
    }
    if verb == "upsert" {
        section.forbid(&["also"], "can't go with `upsert`", "write an `insert` and an `update`, each with its `also`");
    }
    if written.is_none() && section.has("require") && section.flag("blind") {
        section.forbid(&["blind"], "can't go with `require`, whose result the caller learns", "remove it");
    }
    if !["update", "upsert"].contains(&verb) {
        section.forbid(
            &["set", "increment"],
            "is only for `update` and `upsert`",
            "remove it, or add an update under `also`",
        );
    }
    if !["update", "delete"].contains(&verb) {
        section.forbid(&["where", "require", "blind"], "is only for `update` and `delete`", "remove it");
    }
    if written.is_none() && !section.has("where") {
        section.forbid(&["count"], "is only for an action that can touch many records", "remove it, or add `where`");
    }
    let (if_absent, count) = (section.flag("if_absent"), section.quantity("count"));
    let links = verb.ends_with("link");
    let (start, path) = section.report.parse(node, |text| {
        let (start, path) = match written {
            Some(entity) => (entity, model.parse_route(entity, text).map_err(|m| by_path(model, entity, text, m))?),
            None if links => model.parse_hop(text).map(|hop| (model.source(hop), vec![hop]))?,
            None => (model.parse_entity(text)?, Vec::new()),
        };
        path.last().map_or(Ok(()), |last| check_last_hop(model, verb, *last)).map(|()| (start, path))
    })?;
    let mut route = path.clone();
    let link = route.pop_if(|_| links);
    let entity = model.end(start, &route);
    let change = match (verb, link) {
        ("link", Some(hop)) => Change::Link(hop),
        (_, Some(hop)) => Change::Unlink(hop),
        ("insert", _) => Change::Insert { if_absent },
        ("upsert", _) if !section.has("set") && !section.has("increment") => overwrite(model, entity),
        ("update" | "upsert", _) => update(model, section, entity),
        _ => Change::Delete,
    };
    let conditions = parameters.conditions(model, section, "where", entity);
    let require = parameters.conditions(model, section, "require", entity);
    let blind = written.is_none() && section.flag("blind");
    let action = Action { route, conditions, require, count, blind, ..Action::new(entity, change) };
    Some(Step { verb, node, path, action })
}

/// Improves the suggestion for an `also` that names an entity.
fn by_path(model: &Model, written: EntityId, text: &str, mistake: Mistake) -> Mistake {
    let meant = model[written].hops.iter().find(|hop| model[model.target(**hop)].name == text);
    let suggestion = meant.map(|hop| format!("`also` names a relationship: `{}`", model.side(*hop).name));
    Mistake { suggestion: suggestion.unwrap_or(mistake.suggestion), ..mistake }
}

fn check_last_hop(model: &Model, verb: &str, hop: Hop) -> Result<(), Mistake> {
    let (problem, suggestion) = match verb {
        "link" | "unlink" if !model.is_link(hop) => ("is not many-to-many", "`set` the child's reference in an update"),
        "insert" if model.is_link(hop) => ("is many-to-many", "insert the record in its own write, and `link` it here"),
        "insert" if model.holds(hop) => ("leads to a parent", "insert the parent first, with this record under `also`"),
        _ => return Ok(()),
    };
    Err(Mistake::new(TypeMismatch, format!("can't {verb} `{}`: it {problem}", model.spell_hop(hop)), suggestion))
}

fn update(model: &Model, section: &Section<'_>, entity: EntityId) -> Change {
    let report = section.report;
    if ["set", "increment"].iter().all(|key| section.get(key).is_none_or(|node| node.items().is_empty())) {
        let suggestion = "name what changes, as in `set: [status]`";
        report.say(section.head, MissingKey, "an update needs `set` or `increment`", suggestion);
    }
    let items = |key| section.items(key, limits::DECLARATIONS).iter();
    let mut set: Vec<_> =
        items("set").filter_map(|item| report.parse(item, |name| changeable(model, entity, name))).collect();
    set.sort();
    set.dedup();
    let number = |name: &str| match changeable(model, entity, name)? {
        part if set.binary_search(&part).is_ok() => {
            Err(Mistake::new(Conflict, format!("`{name}` is both set and incremented"), "keep one of the two"))
        }
        KeyPart::Field(field) if model[field].ty.is_number() => Ok(field),
        _ => Err(Mistake::new(TypeMismatch, format!("`{name}` is not a number"), "list it under `set`")),
    };
    let mut increment: Vec<_> = items("increment").filter_map(|item| report.parse(item, number)).collect();
    increment.sort();
    increment.dedup();
    Change::Update { set, increment }
}

/// Sets all that can change.
fn overwrite(model: &Model, entity: EntityId) -> Change {
    let held = model[entity].hops.iter().filter(|hop| model.holds(**hop) && !model.owns(hop.reversed()));
    let parts = model[entity].fields.iter().copied().map(KeyPart::Field).chain(held.copied().map(KeyPart::Reference));
    let mut set: Vec<KeyPart> = parts.filter(|part| !model[entity].key_parts.contains(part)).collect();
    set.sort();
    Change::Update { set, increment: Vec::new() }
}

fn changeable(model: &Model, entity: EntityId, name: &str) -> Result<KeyPart, Mistake> {
    let part = model.parse_member(entity, name)?;
    let (problem, suggestion) = match part {
        _ if model[entity].key_parts.contains(&part) => ("is part of the key", "delete the record and insert another"),
        KeyPart::Reference(hop) if model.is_link(hop) => ("is many-to-many", "use `link` and `unlink`"),
        KeyPart::Reference(hop) if !model.holds(hop) => ("leads to children", "update the child's reference"),
        KeyPart::Reference(hop) if model.owns(hop.reversed()) => {
            ("is its owner", "remove `owned` from the relationship if records move")
        }
        _ => return Ok(part),
    };
    Err(Mistake::new(Conflict, format!("can't change `{}.{name}`: it {problem}", model[entity].name), suggestion))
}

/// A new record or link must hang from a record that is there when its turn comes.
fn check_sequence(model: &Model, main: &Action, step: &Step<'_>, later: &[Step<'_>]) -> Result<(), Mistake> {
    let Some((_, base)) = step.path.split_last().filter(|_| ["insert", "link"].contains(&step.verb)) else {
        return Ok(());
    };
    if main.change == Change::Delete && base.iter().all(|hop| model.owns(*hop)) {
        let message = format!("this would {} under a record that the write deletes", step.verb);
        return Err(Mistake::new(Conflict, message, "make it a write of its own"));
    }
    later.iter().find(|other| other.verb == "insert" && base.starts_with(&other.path)).map_or(Ok(()), |other| {
        let route = model.spell_route(&other.path);
        let message = format!("this goes through `{route}`, which is inserted later");
        Err(Mistake::new(Conflict, message, format!("put `insert: {route}` first")))
    })
}

/// The path; with its verb if others share it, and numbered from the second if they share that too.
fn label(model: &Model, steps: &[Step<'_>], at: usize) -> String {
    let step = &steps[at];
    let path = model.spell_route(&step.path);
    let sharing = steps.iter().filter(|other| other.path == step.path).count();
    match steps[..at].iter().filter(|other| other.path == step.path && other.verb == step.verb).count() {
        _ if sharing == 1 => path,
        0 => format!("{} {path}", step.verb),
        earlier => format!("{} {path} {}", step.verb, earlier + 1),
    }
}
