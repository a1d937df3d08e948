//! What an action sets, increments, adds, removes and returns.

use std::collections::{BTreeMap, BTreeSet};

use super::pattern::check_own;
use super::section::Section;
use super::tokens::Tokens;
use crate::model::diagnostic::DiagnosticKind::{Conflict, InvalidValue, MissingKey, TypeMismatch};
use crate::model::value::Value;
use crate::model::{Change, EntityId, FieldId, KeyPart, Model, Path, Setting};
use crate::parse::{Mistake, limits};

/// The keys that say what an update changes.
pub(super) const CHANGES: [&str; 5] = ["set", "may_set", "increment", "add", "remove"];

pub(super) type Settings = BTreeMap<KeyPart, Setting>;

pub(super) fn update(model: &Model, section: &Section<'_>, entity: EntityId) -> (Change, Settings) {
    let (report, mut settings, mut increment) = (section.report, Settings::new(), BTreeSet::new());
    if CHANGES.iter().all(|key| section.get(key).is_none_or(|node| node.items().is_empty())) {
        let message = "an update needs `set`, `may_set`, `increment`, `add` or `remove`";
        report.say(section.head, MissingKey, message, "name what changes, as in `set: [status]`");
    }
    for key in CHANGES {
        for item in section.items(key, limits::DECLARATIONS) {
            report.parse(item, |text| {
                for (part, setting) in item_settings(model, entity, key, text)? {
                    check_changeable(model, entity, part)?;
                    match (part, setting, settings.get(&part)) {
                        (KeyPart::Field(field), None, None) => _ = increment.insert(field),
                        (_, Some(Setting::Elements { removes, .. }), Some(Setting::Elements { adds, .. })) => {
                            settings.insert(part, Setting::Elements { adds: *adds, removes });
                        }
                        (_, Some(setting), held) if held.is_none_or(|held| *held == setting) => {
                            _ = settings.insert(part, setting)
                        }
                        _ => {
                            let message = format!("`{}` is changed in two ways", model.spell_part(part));
                            return Err(Mistake::new(Conflict, message, "keep one of the two"));
                        }
                    }
                }
                Ok(())
            });
        }
    }
    setting(model, entity, settings, increment.into_iter().collect())
}

/// Sets all that can change.
pub(super) fn overwrite(model: &Model, entity: EntityId) -> (Change, Settings) {
    let parts = model.stated_paths(entity).into_iter().map(|path| path.first_part());
    let parts = parts.filter(|part| check_changeable(model, entity, *part).is_ok());
    setting(model, entity, parts.map(|part| (part, Setting::Given)).collect(), Vec::new())
}

fn setting(model: &Model, entity: EntityId, mut settings: Settings, increment: Vec<FieldId>) -> (Change, Settings) {
    for (field, derivation) in model.derived_fields(entity) {
        if settings.contains_key(&KeyPart::Field(derivation.source())) {
            settings.insert(KeyPart::Field(field), Setting::Derived);
        }
    }
    let set = settings.keys().copied().collect();
    settings.retain(|_, setting| *setting != Setting::Given);
    (Change::Update { set, increment }, settings)
}

/// The values of a new record that its caller doesn't give.
pub(super) fn inserted(model: &Model, section: &Section<'_>, entity: EntityId) -> Settings {
    let assignment = |text: &str| {
        if !text.contains('=') {
            let message = "an insert stores all that its call gives, so `set` is only for other values";
            return Err(Mistake::new(InvalidValue, message, "write it like `at = now()`, or remove it"));
        }
        let settings = item_settings(model, entity, "set", text)?;
        settings.iter().try_for_each(|(part, _)| check_changeable(model, entity, *part)).map(|()| settings)
    };
    let items =
        section.items("set", limits::DECLARATIONS).iter().filter_map(|item| section.report.parse(item, assignment));
    items.flatten().filter_map(|(part, setting)| Some((part, setting?))).collect()
}

/// What one item under `key` names, each with its setting, or with none if it is incremented.
fn item_settings(
    model: &Model,
    entity: EntityId,
    key: &str,
    text: &str,
) -> Result<Vec<(KeyPart, Option<Setting>)>, Mistake> {
    let (name, value) =
        text.split_once('=').filter(|_| key == "set").map_or((text, None), |(name, value)| (name, Some(value)));
    let name = name.trim();
    let mut parts = Vec::from_iter(model.object_fields(entity, name).map(KeyPart::Field));
    if parts.is_empty() {
        parts.push(model.parse_member(entity, name)?);
    }
    let setting = |part: KeyPart| {
        let (name, ty) = (model.spell_part(part), part.field().map(|field| &model[field].ty));
        let (problem, suggestion) = match (key, value) {
            (_, Some(value)) => {
                let shift = |span: std::ops::Range<usize>| {
                    span.start + text.len() - value.len()..span.end + text.len() - value.len()
                };
                let assigned = Tokens::all(value, |tokens| assigned(model, part, tokens));
                return assigned
                    .map(Some)
                    .map_err(|mistake| Mistake { span: mistake.span.clone().map(shift), ..mistake });
            }
            ("set", _) => return Ok(Some(Setting::Given)),
            ("may_set", _) => return Ok(Some(Setting::IfGiven)),
            ("increment", _) if ty.is_some_and(|ty| ty.is_number()) => return Ok(None),
            ("increment", _) => ("a number", "list it under `set`"),
            _ if ty.is_some_and(|ty| ty.element().is_some()) => {
                return Ok(Some(Setting::Elements { adds: key == "add", removes: key == "remove" }));
            }
            _ => ("a list, set or map", "use `increment` for a number, and `link` or `unlink` for a relationship"),
        };
        Err(Mistake::new(TypeMismatch, format!("`{name}` is not {problem}"), suggestion))
    };
    parts.into_iter().map(|part| Ok((part, setting(part)?))).collect()
}

/// What follows the `=` of an assignment.
fn assigned(model: &Model, part: KeyPart, tokens: &mut Tokens<'_>) -> Result<Setting, Mistake> {
    let (name, start) = (model.spell_part(part), tokens.start());
    let is_optional = match part {
        KeyPart::Field(field) => model[field].optional,
        KeyPart::Reference(hop) => model[hop.relationship].optional,
    };
    let (problem, suggestion) = if tokens.keyword("null") {
        if is_optional {
            return Ok(Setting::Constant(Value::Null));
        }
        ("is not optional, so it can't be null", "make it `optional`".to_owned())
    } else if tokens.keyword("now") {
        tokens.symbol("(");
        tokens.close()?;
        if part.field().is_some_and(|field| model[field].ty.is_time()) {
            return Ok(Setting::Now);
        }
        ("is not a timestamp or date, so it can't be `now()`", "assign a constant".to_owned())
    } else if tokens.symbol(":") {
        ("takes no parameter", format!("write `{name}` alone, and the call gives its value"))
    } else if let Some(field) = part.field().filter(|field| model[*field].ty.element().is_none()) {
        return model.read_constant(&Path::own(field).into(), true, tokens).map(Setting::Constant);
    } else {
        ("can only be assigned `null`", format!("write `{name}` alone, and the call gives its value"))
    };
    Err(Mistake::new(TypeMismatch, format!("`{name}` {problem}"), suggestion).at(start..tokens.start().max(start + 1)))
}

fn check_changeable(model: &Model, entity: EntityId, part: KeyPart) -> Result<(), Mistake> {
    let (problem, suggestion) = match part {
        _ if model[entity].key_parts.contains(&part) => ("is part of the key", "delete the record and insert another"),
        KeyPart::Field(field) if model[field].derivation.is_some() => {
            ("follows from another field", "change that one; a map takes `add` and `remove`")
        }
        KeyPart::Reference(hop) if model.is_link(hop) => ("is many-to-many", "use `link` and `unlink`"),
        KeyPart::Reference(hop) if !model.holds(hop) => ("leads to children", "update the child's reference"),
        KeyPart::Reference(hop) if model.owns(hop.reversed()) => {
            ("is its owner", "remove `owned` from the relationship if records move")
        }
        _ => return Ok(()),
    };
    let message = format!("can't change `{}.{}`: it {problem}", model[entity].name, model.spell_part(part));
    Err(Mistake::new(Conflict, message, suggestion))
}

pub(super) fn returning(model: &Model, section: &Section<'_>, entity: EntityId) -> Vec<Path> {
    let own = |text: &str| {
        let paths = model.parse_selection(entity, text)?;
        paths.iter().try_for_each(|path| check_own(model, entity, path, "read it afterwards")).map(|()| paths)
    };
    let mut seen = BTreeSet::new();
    let paths = section.items("returning", limits::CLAUSES).iter().filter_map(|item| section.report.parse(item, own));
    paths.flatten().filter(|path| seen.insert(path.clone())).collect()
}
