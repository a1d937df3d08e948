//! Reading a target's options as its backend's own type.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};

use super::report::{Report, as_flag};
use crate::model::diagnostic::DiagnosticKind::{InvalidValue, UnknownKey, UnknownName};
use crate::model::diagnostic::ModelError;
use crate::model::{Content, Model, Node, Source, Targets, key_text, untyped};
use crate::parse::{limits, suggest};

impl Targets {
    pub(super) fn new(report: &Report<'_>, node: Option<&Node>, source: Option<Arc<Source>>) -> Self {
        let Some(node) = node else { return Self::default() };
        for target in report.declarations(node, limits::CLAUSES).unwrap_or_default() {
            check_keys(report, target.value);
        }
        let content = Content::Map(vec![(Node::scalar("targets", true, 0..0), node.clone())]);
        Self { root: Some(Node { span: 0..0, content }), source }
    }
}

/// Reports what is wrong whatever the backend: options that are no map, and repeated keys.
fn check_keys(report: &Report<'_>, node: &Node) {
    for entry in report.entries(node).unwrap_or_default() {
        entry.value.items().iter().filter(|item| item.is_map()).for_each(|map| check_keys(report, map));
    }
}

impl Model {
    /// The options under `targets.<target>` as a backend's own type, or its default if the model gives none.
    ///
    /// `T` should have `#[serde(default, deny_unknown_fields)]`. Its schema says how to read each value and which
    /// keys to suggest. No number may be negative. Every unknown or bad option is reported with its position.
    pub fn target_options<T: DeserializeOwned + Default + JsonSchema>(&self, target: &str) -> Result<T, ModelError> {
        let given = self.targets.entries().find(|(key, options)| key.text() == Some(target) && options.is_map());
        let (Some(root), Some((key, options))) = (&self.targets.root, given) else { return Ok(T::default()) };
        let report = Report::new(root, self.targets.source.as_deref());
        let schema = schemars::schema_for!(T).to_value();
        let mut reader = Reader::new(&report, &schema, target);
        let json = reader.read(options, &schema, &[]).unwrap_or_default();
        let parsed = T::deserialize(&json).map_err(|error| {
            // Serde stops at the first bad value and doesn't say where it is, so each is tried alone.
            let alone = reader.leaves.iter().filter_map(|(node, json)| Some((*node, T::deserialize(json).err()?)));
            let mut errors: Vec<_> = alone.filter(|(_, error)| !error.to_string().starts_with("missing")).collect();
            if errors.is_empty() {
                errors.push((key, error));
            }
            for (node, error) in errors {
                let error = error.to_string();
                let (message, suggestion) = error.rsplit_once(": ").unwrap_or((&error, "correct it, or leave it out"));
                report.say(node, InvalidValue, message, suggestion);
            }
        });
        report.finish(parsed.unwrap_or_default())
    }

    /// Reports each name under `targets` that is not among `known`, whose options would otherwise go unread.
    pub fn check_targets(&self, known: &[&str]) -> Result<(), ModelError> {
        let Some(root) = &self.targets.root else { return Ok(()) };
        let report = Report::new(root, self.targets.source.as_deref());
        for (key, _) in self.targets.entries() {
            let name = key_text(key);
            if !known.contains(&name.as_str()) {
                report.say(key, UnknownName, format!("there is no target `{name}`"), suggest(&name, known.to_vec()));
            }
        }
        report.finish(())
    }
}

/// Files of version 1 can have these, which no rule uses any more.
const RETIRED_LIMITS: [&str; 1] = ["races_per_year"];

/// Turns options into the JSON that a schema asks for.
pub(super) struct Reader<'a> {
    report: &'a Report<'a>,
    root: &'a Json,
    target: &'a str,
    /// Each option that is no map, and the options with nothing else in them.
    leaves: Vec<(&'a Node, Json)>,
}

impl<'a> Reader<'a> {
    pub fn new(report: &'a Report<'a>, root: &'a Json, target: &'a str) -> Self {
        Self { report, root, target, leaves: Vec::new() }
    }

    /// `schema` and all the alternatives that it refers to.
    pub fn forms(&self, schema: &'a Json) -> Vec<&'a Json> {
        let mut forms = vec![schema];
        let mut at = 0;
        while let Some(form) = forms.get(at).copied() {
            let referred = form["$ref"].as_str().and_then(|to| self.root.pointer(to.trim_start_matches('#')));
            let listed = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| form[key].as_array()).flatten();
            for next in listed.chain(referred) {
                if !forms.iter().any(|form| std::ptr::eq(*form, next)) {
                    forms.push(next);
                }
            }
            at += 1;
        }
        forms
    }

    fn read(&mut self, node: &'a Node, schema: &'a Json, keys: &[&str]) -> Option<Json> {
        let forms = self.forms(schema);
        if node.is_map() {
            return Some(self.map(node, &forms, keys));
        }
        let json = self.value(node, &forms)?;
        let alone = keys.iter().rev().fold(json.clone(), |inner, key| Json::from_iter([(*key, inner)]));
        self.leaves.push((node, alone));
        Some(json)
    }

    fn map(&mut self, node: &'a Node, forms: &[&'a Json], keys: &[&str]) -> Json {
        let known: Vec<_> = forms.iter().filter_map(|form| form["properties"].as_object()).flatten().collect();
        let others = forms.iter().map(|form| &form["additionalProperties"]).find(|schema| schema.is_object());
        let mut map = Map::new();
        for (key, value) in node.entries() {
            let name = key.text().unwrap_or_default();
            let schema = known.iter().find(|(known, _)| *known == name).map(|(_, schema)| *schema);
            match schema.or(others).or(known.is_empty().then_some(&Json::Null)) {
                Some(_) if value.is_null() => {}
                Some(schema) => {
                    map.extend(self.read(value, schema, &[keys, &[name]].concat()).map(|v| (name.into(), v)))
                }
                None if keys == ["limits"] && RETIRED_LIMITS.contains(&name) => {}
                None => {
                    let message = format!("`{}` has no option `{name}`", keys.last().unwrap_or(&self.target));
                    let suggestion = suggest(name, known.iter().map(|(known, _)| known.as_str()));
                    self.report.say(key, UnknownKey, message, suggestion);
                }
            }
        }
        map.into()
    }

    pub fn value(&self, node: &Node, forms: &[&'a Json]) -> Option<Json> {
        let spread = |json: &'a Json| json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice);
        let texts = |key| forms.iter().flat_map(move |form| spread(&form[key])).filter_map(Json::as_str);
        let allows = |ty| texts("type").any(|allowed| allowed == ty);
        let words: Vec<_> = texts("enum").chain(texts("const")).map(|word| (word, word)).collect();
        let bound = |key| forms.iter().find_map(|form| form[key].as_f64());
        if let Some(items) = forms.iter().find_map(|form| form.get("items")) {
            let forms = self.forms(items);
            let items: Vec<_> = node.items().iter().map(|item| self.value(item, &forms)).collect();
            return items.into_iter().collect();
        }
        match untyped(node) {
            other @ Json::Object(_) => Some(other),
            _ if !words.is_empty() && !allows("integer") && !allows("number") => {
                self.report.keyword(node, "a setting", &words).map(Json::from)
            }
            _ if allows("boolean") && (as_flag(node).is_some() || !allows("string")) => {
                self.report.flag(node).map(Json::from)
            }
            _ if allows("string") => self.report.text(node).map(Json::from),
            _ if allows("integer") || allows("number") => {
                let range = bound("minimum").unwrap_or(0.0)..=bound("maximum").unwrap_or(limits::COUNT);
                let whole = !allows("number");
                let number = self.report.number(node, range, whole)?.get();
                Some(if whole { (number as u64).into() } else { number.into() })
            }
            other => Some(other),
        }
    }
}
