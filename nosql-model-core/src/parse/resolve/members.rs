//! An entity's fields: those that it declares, those within its objects, and those that are derived.

use std::collections::BTreeMap;

use super::fields::{self, Declaration};
use super::report::{Entry, Report, check_name};
use super::schema;
use super::section::Section;
use crate::model::diagnostic::DiagnosticKind::{Duplicate, InvalidValue, LimitExceeded};
use crate::model::value::Value;
use crate::model::{Derivation, EntityId, Field, FieldId, Model, Node, Share};
use crate::parse::{Mistake, limits};

/// What an object passes on to its fields.
#[derive(Clone, Default)]
struct Object {
    /// Its name and a dot.
    prefix: String,
    optional: (bool, Option<Share>),
    about: Option<String>,
}

struct Members<'a> {
    report: &'a Report<'a>,
    entity: EntityId,
    declared: BTreeMap<String, Declaration>,
}

/// Adds an entity's fields to the model, and returns them all, and then those that are `unique`.
pub(super) fn declare(
    report: &Report<'_>,
    model: &mut Model,
    entity: EntityId,
    node: Option<&Node>,
) -> [Vec<FieldId>; 2] {
    let mut members = Members { report, entity, declared: BTreeMap::new() };
    if node.and_then(|node| members.read(node, &Object::default())).is_none() {
        report.excuse(Some(entity), None);
    }
    let derived = members.derived();
    let mut names = Vec::from_iter(members.declared.keys().chain(derived.keys()));
    names.sort();
    let first = model.fields.len();
    let id = |name: &String| FieldId((first + names.partition_point(|earlier| *earlier < name)) as u32);

    let mut all = BTreeMap::from_iter(members.declared.iter().map(|(name, it)| (id(name), it.field.clone())));
    for (name, (source, key)) in &derived {
        let derivation = key.clone().map_or(Derivation::Folded(id(source)), |key| Derivation::Entry(id(source), key));
        all.insert(id(name), derived_field(name, &members.declared[source].field, derivation));
        all.entry(id(source)).and_modify(|field| field.folded = key.is_none().then(|| id(name)));
    }
    let unique = members.declared.iter().filter(|(_, it)| it.is_unique).map(|(name, _)| id(name));
    let ids = [all.keys().copied().collect(), unique.collect()];
    model.fields.extend(all.into_values());
    ids
}

impl Members<'_> {
    fn read(&mut self, node: &Node, object: &Object) -> Option<()> {
        let report = self.report;
        let entries = report.entries(node)?;
        report.within(node, self.declared.len() + entries.len(), limits::DECLARATIONS).then_some(())?;
        for entry in entries {
            let name = format!("{}{}", object.prefix, entry.name);
            report.ok(entry.key, self.check_free(&name));
            if self.member(Entry { name: &name, ..entry }, object).is_none() {
                report.excuse(Some(self.entity), Some(&name));
            }
        }
        Some(())
    }

    fn check_free(&self, name: &str) -> Result<(), Mistake> {
        name.split('.').try_for_each(check_name)?;
        if name.chars().count() > limits::NAME_CHARS {
            let suggestion = format!("keep it to {} characters, with those of its objects", limits::NAME_CHARS);
            return Err(Mistake::new(LimitExceeded, "this name is too long", suggestion));
        }
        let mut around = name.match_indices('.').map(|(at, _)| &name[..at]).chain([name]);
        around.find(|it| self.declared.contains_key(*it)).map_or(Ok(()), |taken| {
            Err(Mistake::new(Duplicate, format!("`{taken}` is a field already"), "remove or rename one of the two"))
        })
    }

    fn member(&mut self, entry: Entry<'_>, object: &Object) -> Option<()> {
        let ty = entry.value.get("type").unwrap_or(entry.value).text();
        if ty.is_some_and(|ty| ty.eq_ignore_ascii_case("object")) {
            return self.object(entry, object);
        }
        let mut declaration = fields::field(self.report, self.entity, entry)?;
        let field = &mut declaration.field;
        (field.optional, field.absent) = within(object.optional, (field.optional, field.absent));
        field.about = field.about.take().or(object.about.clone());
        self.declared.insert(entry.name.to_owned(), declaration);
        Some(())
    }

    fn object(&mut self, entry: Entry<'_>, outer: &Object) -> Option<()> {
        let (report, example) = (self.report, "write it like `{type: object, fields: {city: string}}`");
        if entry.value.get("fields").is_none_or(|fields| fields.entries().is_empty()) {
            report.say(entry.value, InvalidValue, "an object needs `fields`", example);
            return None;
        }
        let mut section = Section::open(report, entry.key, entry.value, "an object", schema::Field::KEYS)?;
        let is_of_values = |key: &&str| !["type", "fields", "about", "optional"].contains(key);
        let unsuited = Vec::from_iter(schema::Field::KEYS.iter().copied().filter(is_of_values));
        section.forbid(&unsuited, "doesn't apply to an object", "move it to one of the object's fields");
        let (prefix, about) = (format!("{}.", entry.name), section.about().or(outer.about.clone()));
        self.read(
            section.get("fields")?,
            &Object { prefix, optional: within(outer.optional, section.optional()), about },
        )
    }

    /// By name, the source of each derived field, with its key if that is a map.
    fn derived(&self) -> BTreeMap<String, (String, Option<String>)> {
        let mut derived = BTreeMap::new();
        for (name, declaration) in &self.declared {
            derived.extend(
                declaration.keys.iter().map(|key| (format!("{name}.{key}"), (name.clone(), Some(key.clone())))),
            );
            let is_taken = |wanted: &String| {
                let inner = self.declared.range(format!("{wanted}.")..format!("{wanted}/")).next();
                self.declared.contains_key(wanted) || inner.is_some()
            };
            let mut names = std::iter::successors(Some(format!("{name}_folded")), |taken| Some(format!("{taken}_")));
            let folded = declaration.is_insensitive.then(|| names.find(|it| !is_taken(it))).flatten();
            derived.extend(folded.map(|folded| (folded, (name.clone(), None))));
        }
        for (_, name) in self.report.map_keys.borrow().iter().filter(|(entity, _)| *entity == self.entity) {
            let parts = name.rsplit_once('.').filter(|(map, _)| self.declared.contains_key(*map));
            derived.extend(parts.map(|(map, key)| (name.clone(), (map.to_owned(), Some(key.to_owned())))));
        }
        derived.retain(|name, _| !self.declared.contains_key(name));
        derived
    }
}

/// Whether a value can be absent, and how often, given the same of its object and of itself within that.
fn within(object: (bool, Option<Share>), own: (bool, Option<Share>)) -> (bool, Option<Share>) {
    let both = |(a, b): (Share, Share)| Share::new(((a.get() + b.get() - a.get() * b.get()) * 1e6).round() / 1e6);
    match (object.0, own.0) {
        (true, true) => (true, object.1.zip(own.1).map(both)),
        (true, false) => object,
        (false, _) => own,
    }
}

fn derived_field(name: &str, source: &Field, derivation: Derivation) -> Field {
    let field = Field { name: name.to_owned(), about: None, column: None, generated: false, ..source.clone() };
    let field = match source.ty.element() {
        Some(ty) => Field { ty: ty.clone(), items: None, max_items: None, optional: true, absent: None, ..field },
        None => Field { default: source.default.as_ref().map(Value::folded), ..field },
    };
    Field { derivation: Some(derivation), ..field }
}
