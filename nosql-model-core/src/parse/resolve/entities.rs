//! Entities: first their fields, then, once relationships are known, their keys.

use std::collections::BTreeSet;

use super::report::{Entry, Report};
use super::section::Section;
use super::{leads_back, members};
use crate::model::diagnostic::DiagnosticKind::{
    Conflict, Cycle, Duplicate, InvalidValue, LimitExceeded, MissingKey, TypeMismatch,
};
use crate::model::{Entity, EntityId, FieldId, KeyPart, Model, Node, Path};
use crate::parse::{Mistake, limits, schema};

/// An entity whose keys are still to be read.
pub(super) struct Declared<'a> {
    pub id: EntityId,
    pub section: Section<'a>,
    pub unique: Vec<FieldId>,
}

/// Adds the entity and its fields to the model, whatever is wrong with them.
pub(super) fn declare<'a>(report: &'a Report<'a>, model: &mut Model, entry: Entry<'a>) -> Option<Declared<'a>> {
    let id = EntityId(model.entities.len() as u32);
    let section = Section::open(report, entry.key, entry.value, "an entity", schema::Entity::KEYS);
    let count = section.as_ref().and_then(|section| section.require("count", "2M"));
    let mut entity = Entity {
        name: entry.name.to_owned(),
        about: section.as_ref().and_then(Section::about),
        table: section.as_ref().map(|section| section.names("table")).unwrap_or_default(),
        fields: Vec::new(),
        hops: Vec::new(),
        key_parts: Vec::new(),
        key: Vec::new(),
        unique: Vec::new(),
        count: count.and_then(|node| report.number(node, 0.0..=limits::COUNT, true)).unwrap_or_default(),
        growth: section.as_ref().and_then(|section| section.quantity("growth")),
        retention: None,
        partially_unique: Vec::new(),
        cap: None,
        durable: section.as_ref().is_none_or(|section| !section.has("durable") || section.flag("durable")),
    };
    let fields = section.as_ref().and_then(|section| section.require("fields", "{id: uuid}"));
    let [fields, unique] = members::declare(report, model, id, fields);
    entity.fields = fields;
    model.entities.push(entity);
    Some(Declared { id, section: section?, unique })
}

pub(super) fn complete(model: &mut Model, entities: &[Declared<'_>]) {
    for entity in entities {
        model.entities[entity.id.index()].key_parts = entity.key_parts(model).unwrap_or_default();
        entity.check_generated(model);
    }
    // Each round spells out the keys whose references are ready, so none is longer than the rounds allow.
    let mut waiting: Vec<_> = entities.iter().filter(|entity| !model[entity.id].key_parts.is_empty()).collect();
    for _ in 0..=limits::HOPS {
        let (ready, rest): (Vec<_>, Vec<_>) =
            waiting.into_iter().partition(|entity| is_ready(model, &model[entity.id].key_parts));
        for entity in ready {
            let key = spell_out(model, &model[entity.id].key_parts);
            model.entities[entity.id.index()].key =
                entity.section.report.ok(entity.key_node(), key).unwrap_or_default();
        }
        waiting = rest;
    }
    for entity in waiting {
        entity.explain_missing_key(model);
    }
    for entity in entities {
        entity.constrain(model);
    }
}

impl Declared<'_> {
    fn key_node(&self) -> &Node {
        self.section.get("key").unwrap_or(self.section.head)
    }

    fn key_parts(&self, model: &Model) -> Option<Vec<KeyPart>> {
        let report = self.section.report;
        if let Some(node) = self.section.get("key") {
            return self.parts(model, node, true);
        }
        let id = model.parse_member(self.id, "id").map_err(|mistake| Mistake {
            kind: MissingKey,
            message: format!("`{}` has no `key`, and no field `id` to serve as one", model[self.id].name),
            suggestion: "add `key: [...]`, naming what identifies a record".to_owned(),
            ..mistake
        });
        report.ok(self.section.head, id.and_then(|id| check_part(model, id, true))).map(|id| vec![id])
    }

    fn check_generated(&self, model: &Model) {
        let entity = &model[self.id];
        let is_stray =
            |field: &&FieldId| model[**field].generated && !entity.key_parts.is_empty() && !model.is_key_field(**field);
        for field in entity.fields.iter().filter(is_stray) {
            let message =
                format!("`generated` is only for a field of the key, which `{}` is not", model.spell_field(*field));
            self.section.report.say(self.key_node(), InvalidValue, message, "remove it, or add the field to `key`");
        }
    }

    pub(super) fn parts(&self, model: &Model, node: &Node, in_key: bool) -> Option<Vec<KeyPart>> {
        let report = self.section.report;
        if node.items().is_empty() {
            report.say(node, InvalidValue, "an empty list identifies nothing", "name at least one field");
            return None;
        }
        let mut seen = BTreeSet::new();
        let mut part = |name: &str| {
            let part = check_part(model, model.parse_member(self.id, name)?, in_key)?;
            let twice = || Mistake::new(Duplicate, format!("`{name}` is listed twice"), "remove one of the two");
            seen.insert(part).then_some(part).ok_or_else(twice)
        };
        let parts: Vec<_> = node.items().iter().map(|item| report.parse(item, &mut part)).collect();
        parts.into_iter().collect()
    }

    /// Says why a key was never spelled out, unless the fault lies with a key that it refers to.
    fn explain_missing_key(&self, model: &Model) {
        let name = &model[self.id].name;
        let parts = &model[self.id].key_parts;
        if leads_back(self.id, |entity| parents(model, &model[entity].key_parts).collect()) {
            let message = format!("the key of `{name}` depends on itself");
            self.section.report.say(self.key_node(), Cycle, message, "give one entity of the cycle an `id` of its own");
        } else if is_ready(model, parts) {
            self.section.report.add(self.key_node(), too_long());
        }
    }
}

fn check_part(model: &Model, part: KeyPart, in_key: bool) -> Result<KeyPart, Mistake> {
    let (name, optional) = match part {
        KeyPart::Field(field) if in_key && (model[field].folded.is_some() || model[field].derivation.is_some()) => {
            let message =
                format!("`{}` is case-insensitive or derived, so it can't be part of a key", model.spell_field(field));
            return Err(Mistake::new(Conflict, message, "give the entity an `id`, and make this field `unique`"));
        }
        KeyPart::Field(field) => {
            model.check_ordered(&Path::own(field))?;
            (model.spell_field(field), model[field].optional)
        }
        KeyPart::Reference(hop) if model.holds(hop) => (model.spell_hop(hop), model[hop.relationship].optional),
        KeyPart::Reference(hop) => {
            let message = format!("`{}` doesn't lead to a parent, so it can't identify a record", model.spell_hop(hop));
            return Err(Mistake::new(TypeMismatch, message, "use the `to` end of a one-to-many or one-to-one"));
        }
    };
    if in_key && optional {
        let message = format!("`{name}` is optional, so it can't be part of a key");
        return Err(Mistake::new(TypeMismatch, message, "remove its `optional`, or list it under `unique`"));
    }
    Ok(part)
}

fn parents(model: &Model, parts: &[KeyPart]) -> impl Iterator<Item = EntityId> {
    parts.iter().filter_map(|part| match part {
        KeyPart::Field(_) => None,
        KeyPart::Reference(hop) => Some(model.target(*hop)),
    })
}

fn is_ready(model: &Model, parts: &[KeyPart]) -> bool {
    parents(model, parts).all(|parent| !model[parent].key.is_empty())
}

pub(super) fn spell_out(model: &Model, parts: &[KeyPart]) -> Result<Vec<Path>, Mistake> {
    let paths = parts.iter().flat_map(|part| model.part_paths(*part)).map(|path| model.compared(path));
    let paths: Vec<_> = paths.collect();
    // A reference to this key adds a hop, and must still be a path that can be written.
    let fits = paths.len() <= limits::KEY_FIELDS && paths.iter().all(|path| path.hops.len() < limits::HOPS);
    if fits { Ok(paths) } else { Err(too_long()) }
}

fn too_long() -> Mistake {
    let (fields, hops) = (limits::KEY_FIELDS, limits::HOPS - 1);
    let message = format!("spelled out, this has more than {fields} fields or goes through more than {hops} parents");
    Mistake::new(LimitExceeded, message, "give this entity or a parent an `id` of its own")
}
