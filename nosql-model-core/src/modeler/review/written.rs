//! A layout file as a person writes it, with each mistake in its place.

use std::ops::Range;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::model::diagnostic::DiagnosticKind::{Conflict, InvalidValue, UnknownName};
use crate::model::diagnostic::ModelError;
use crate::model::{EntityId, Model, Node};
use crate::parse::resolve::{Report, typed};
use crate::parse::{Mistake, suggest};
use crate::storage::layout::{Layout, LayoutError, LayoutFile, read};
use crate::storage::structure::Definition;

/// The most structures in a layout, or tables and indexes in a native schema. Planning takes time with each.
pub(crate) const MAX_STRUCTURES: usize = 2000;

/// A layout whose names are all the model's.
pub(crate) struct Written<Binding> {
    pub layout: Layout<Binding>,
    pub root: Node,
}

/// Whether a file has the keys that every layout has, whatever else is wrong with it.
pub(crate) fn is_layout(file: &LayoutFile) -> bool {
    let text = file.text().to_ascii_lowercase();
    let has_key = |key: &str| {
        text.match_indices(key)
            .any(|(at, _)| text[at + key.len()..].trim_start_matches(['"', '\'', ' ']).starts_with(':'))
    };
    has_key("structures") && has_key("entity")
}

/// Reads a layout, or the one in a design document. `native` names the target's other format.
pub(crate) fn read<Binding: DeserializeOwned + JsonSchema>(
    file: &LayoutFile,
    model: &Model,
    native: Option<&str>,
) -> Result<Written<Binding>, ModelError> {
    let document = file.document();
    let has_keys = |root: &Node| ["version", "structures", "structure"].iter().any(|key| root.get(key).is_some());
    if !is_layout(file) && !document.as_ref().is_ok_and(has_keys) {
        let formats = native.map_or(String::new(), |native| format!(", or {native}"));
        let suggestion = format!("give a YAML or JSON layout with `structures`{formats}");
        return Err(file.mistake(0..0, InvalidValue, "this is no layout that this target reads", suggestion));
    }
    let document = document?;
    let root = document.get("layout").filter(|_| document.get("target").is_some()).unwrap_or(&document).clone();
    let report = Report::new(&root, Some(&file.source));
    let structures = root.get("structures").map_or(&[][..], Node::items);
    let mut layout = None;
    if report.within(&root, structures.len(), MAX_STRUCTURES) {
        layout = typed(&report, &root, Some(schemars::schema_for!(Layout<Binding>).as_value()));
        check_names(&report, model, &root, structures);
    }
    Ok(Written { layout: file.conclude(report, layout)?, root })
}

fn scalars<'n>(map: &'n Node, key: &str) -> impl Iterator<Item = &'n Node> + use<'n> {
    map.get(key).map_or(&[][..], Node::items).iter().filter(|item| item.text().is_some())
}

fn check_names(report: &Report<'_>, model: &Model, root: &Node, structures: &[Node]) {
    for (at, structure) in structures.iter().enumerate() {
        let entity =
            scalars(structure, "entity").next().and_then(|name| report.parse(name, |it| model.parse_entity(it)));
        entity.into_iter().for_each(|entity| check_rows(report, model, entity, structure));
        let earlier = || structures[..at].iter().filter_map(|other| other.get("name")?.text());
        for base in scalars(structure, "index_of") {
            report.parse(base, |name| match earlier().any(|held| held == name) {
                true => Ok(()),
                false => Err(Mistake::new(
                    UnknownName,
                    format!("`{name}` is no earlier structure"),
                    suggest(name, earlier()),
                )),
            });
        }
    }
    scalars(root, "streamed").for_each(|name| _ = report.parse(name, |name| read::field(model, name)));
}

fn check_rows(report: &Report<'_>, model: &Model, entity: EntityId, rows: &Node) {
    let check = |key: &str, parse: &dyn Fn(&str) -> Option<Mistake>| {
        for item in scalars(rows, key) {
            item.text().and_then(parse).into_iter().for_each(|mistake| report.add(item, mistake));
        }
    };
    check("partition_key", &|text| read::part(model, entity, text).err());
    check("sort_key", &|text| read::sort_part(model, entity, text).err());
    check("filter", &|text| model.parse_condition(entity, text).err());
    check("stores", &|text| model.parse_path(entity, text).err());
    check("totals", &|text| read::total(model, entity, text).err());
    for embed in rows.get("embeds").map_or(&[][..], Node::items) {
        let route =
            scalars(embed, "path").next().and_then(|path| report.parse(path, |it| model.parse_route(entity, it)));
        route.into_iter().for_each(|route| check_rows(report, model, model.end(entity, &route), embed));
    }
}

impl<Binding> Written<Binding> {
    /// The definitions of the structures that can be read.
    pub fn definitions(&self, model: &Model) -> Vec<Definition> {
        self.layout.structures.iter().filter_map(|entry| read::definition(model, entry).ok()).collect()
    }

    /// `error`, at the structure or key that it names.
    pub fn place(&self, file: &LayoutFile, error: &LayoutError) -> ModelError {
        let structures = self.root.get("structures").map_or(&[][..], Node::items);
        let is_named = |node: &&Node| node.text() == Some(&error.place);
        let under = |key| structures.iter().rev().filter_map(|structure| structure.get(key)).find(is_named);
        let named = under("name").or_else(|| under("entity")).map(Node::span);
        let span = named.or_else(|| mention(&self.root, &error.place)).unwrap_or(self.root.span());
        let suggestion = "docs/layouts.md says what each structure must meet; `binding` may be left out";
        file.mistake(span, Conflict, format!("`{}`: {}", error.place, error.problem), suggestion)
    }
}

/// The first key or value that is `text`.
fn mention(node: &Node, text: &str) -> Option<Range<usize>> {
    (node.text() == Some(text)).then(|| node.span()).or_else(|| node.children().find_map(|child| mention(child, text)))
}
