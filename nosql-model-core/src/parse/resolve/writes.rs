//! Writes and their actions.

use super::changes::{self, CHANGES, Settings};
use super::pattern::{Clause, Parameters, record_order, traffic};
use super::report::{Entry, Report};
use super::section::Section;
use crate::model::diagnostic::DiagnosticKind::{Conflict, TypeMismatch};
use crate::model::{Action, Batch, Change, EntityId, Hop, Model, Node, Rate, Setting, Traffic, Write};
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
    let size = section.get("batch").and_then(|node| report.number(node, 1.0..=limits::LIMIT, false));
    let batch = size.map(|size| Batch { size, calls: traffic.rate });
    let traffic =
        Traffic { rate: Rate::per_second(traffic.rate.get() * size.map_or(1.0, |size| size.get())), ..traffic };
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
    let write = Write { name: entry.name.to_owned(), about, action, also, atomic, traffic, batch, creation: None };
    let insert = || {
        let Action { entity, mut settings, returning, .. } = write.action.clone();
        settings.retain(|_, setting| !matches!(setting, Setting::IfGiven | Setting::Derived));
        Action { settings, returning, ..Action::new(entity, Change::Insert { if_absent: true }) }
    };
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
    forbid_unsuited(section, verb, written.is_none());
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
    let (change, settings) = match (verb, link) {
        ("link", Some(hop)) => (Change::Link(hop), Settings::new()),
        (_, Some(hop)) => (Change::Unlink(hop), Settings::new()),
        ("insert", _) => (Change::Insert { if_absent }, changes::inserted(model, section, entity)),
        ("upsert", _) if !CHANGES.iter().any(|key| section.has(key)) => changes::overwrite(model, entity),
        ("update" | "upsert", _) => changes::update(model, section, entity),
        _ => (Change::Delete, Settings::new()),
    };
    let mut action = Action { route, settings, count, ..Action::new(entity, change) };
    (action.conditions, action.disjunctions) = parameters.conditions(model, section, Clause::Where, entity);
    (action.require, action.required_disjunctions) = parameters.conditions(model, section, Clause::Require, entity);
    action.blind = written.is_none() && section.flag("blind");
    action.returning = changes::returning(model, section, entity);
    if let Some(node) = section.get("limit") {
        action.limit = section.report.number(node, 1.0..=limits::LIMIT, true).map(|limit| limit.get() as usize);
        action.order = record_order(model, section, entity);
    }
    Some(Step { verb, node, path, action })
}

fn forbid_unsuited(section: &mut Section<'_>, verb: &str, is_main: bool) {
    let suited: [(&[&str], &[&str], &str); 6] = [
        (&["if_absent"], &["insert"], "remove it"),
        (&CHANGES[1..], &["update", "upsert"], "remove it, or add an update under `also`"),
        (&["set"], &["insert", "update", "upsert"], "remove it, or add an update under `also`"),
        (&["where", "blind", "order_by", "limit"], &["update", "delete"], "remove it"),
        (&["require"], &["update", "upsert", "delete"], "remove it"),
        (&["returning"], &["insert", "update", "upsert", "delete"], "remove it"),
    ];
    for (keys, verbs, suggestion) in suited.into_iter().filter(|(_, verbs, _)| !verbs.contains(&verb)) {
        let (last, others) = verbs.split_last().unwrap_or((&"", &[]));
        let others = if others.is_empty() { String::new() } else { format!("`{}` and ", others.join("`, `")) };
        section.forbid(keys, &format!("is only for {others}`{last}`"), suggestion);
    }
    if verb == "upsert" {
        section.forbid(&["also"], "can't go with `upsert`", "write an `insert` and an `update`, each with its `also`");
    }
    for key in ["require", "returning", "limit"] {
        if is_main && section.has(key) && section.flag("blind") {
            section.forbid(&["blind"], &format!("can't go with `{key}`, which has to know what it finds"), "remove it");
        }
    }
    if !section.has("limit") {
        section.forbid(&["order_by"], "needs a `limit`", "add how many records a call takes, as in `limit: 1`");
    }
    if is_main && !section.has("where") && !section.has("limit") {
        section.forbid(&["count"], "is only for an action that can touch many records", "remove it, or add `where`");
    }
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
