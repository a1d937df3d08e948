//! A tree as a serde type, read as its JSON Schema says, with every mistake in its place.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};

use super::Report;
use super::targets::Reader;
use crate::model::diagnostic::DiagnosticKind::{InvalidValue, MissingKey, UnknownKey};
use crate::model::{Node, untyped};
use crate::parse::suggest;

/// `None` if `report` was told why there is no value. With no schema, scalars are what they look like.
pub(crate) fn typed<T: DeserializeOwned>(report: &Report<'_>, node: &Node, schema: Option<&Json>) -> Option<T> {
    let json = match schema {
        Some(schema) => Typer { report, reader: Reader::new(report, schema, "") }.read(node, schema)?,
        None => untyped(node),
    };
    let refuse = |error: serde_json::Error| report.say(node, InvalidValue, error.to_string(), "see docs/layouts.md");
    T::deserialize(json).map_err(refuse).ok()
}

struct Typer<'a> {
    report: &'a Report<'a>,
    reader: Reader<'a>,
}

impl<'a> Typer<'a> {
    fn read(&self, node: &Node, schema: &'a Json) -> Option<Json> {
        let forms = self.reader.forms(schema);
        if let Some(items) = forms.iter().find_map(|form| form.get("items")) {
            let items: Vec<_> = node.items().iter().map(|item| self.read(item, items)).collect();
            return items.into_iter().collect();
        }
        let is_object = |form: &&Json| form["type"] == "object";
        let maps: Vec<&Json> = forms.iter().copied().filter(is_object).collect();
        let takes_words = forms.iter().any(|form| form["type"] == "string");
        if maps.is_empty() || (takes_words && !node.is_map()) {
            self.report.text(node)?;
            return self.reader.value(node, &forms);
        }
        self.map(node, &maps)
    }

    fn map(&self, node: &Node, forms: &[&'a Json]) -> Option<Json> {
        let known: Vec<_> = forms.iter().filter_map(|form| form["properties"].as_object()).flatten().collect();
        let others = forms.iter().map(|form| &form["additionalProperties"]).find(|schema| schema.is_object());
        let (mut map, mut is_sound) = (Map::new(), true);
        for entry in self.report.entries(node)? {
            // The alternatives of a tagged enum each give the tag one value.
            let mut named = known.iter().filter(|(key, _)| key.eq_ignore_ascii_case(entry.name));
            let (key, value) = match (named.next(), named.next(), others) {
                _ if entry.value.is_null() && named_or_free(&known, entry.name, others) => continue,
                (Some((key, schema)), None, _) => (key.as_str(), self.read(entry.value, schema)),
                (Some((key, _)), Some(_), _) => (key.as_str(), self.report.text(entry.value).map(Json::from)),
                (None, _, Some(schema)) => (entry.name, self.read(entry.value, schema)),
                (None, _, None) => {
                    let suggestion = suggest(entry.name, known.iter().map(|(key, _)| key.as_str()));
                    self.report.say(entry.key, UnknownKey, format!("`{}` is no key here", entry.name), suggestion);
                    (entry.name, None)
                }
            };
            is_sound &= value.is_some();
            map.insert(key.to_owned(), value.unwrap_or_default());
        }
        // A misspelt key would be reported twice.
        if let ([form], true) = (forms, is_sound) {
            let required = form["required"].as_array().into_iter().flatten().filter_map(Json::as_str);
            for key in required.filter(|key| !map.contains_key(*key)) {
                self.report.say(node, MissingKey, format!("`{key}` is missing here"), format!("add `{key}: ...`"));
                is_sound = false;
            }
        }
        is_sound.then(|| map.into())
    }
}

fn named_or_free(known: &[(&String, &Json)], name: &str, others: Option<&Json>) -> bool {
    others.is_some() || known.iter().any(|(key, _)| key.eq_ignore_ascii_case(name))
}
