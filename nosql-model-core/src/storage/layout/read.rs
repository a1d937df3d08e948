//! Resolving a layout's names against its model.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{EmbedLayout, FORMAT_VERSION, Layout, LayoutError, StructureLayout, check};
use crate::model::diagnostic::DiagnosticKind::InvalidValue;
use crate::model::{EntityId, FieldId, Function, Model, Path};
use crate::parse::Mistake;
use crate::storage::engine::Engine;
use crate::storage::structure::{
    Content, Definition, EmbedDefinition, JOURNAL, Part, Role, Schema, Shape, Source, Structure, StructureId, Total,
};

/// The most shards of one partition; each costs every read a request.
pub(crate) const MAX_SHARDS: u32 = 1024;

/// What a signed byte holds, which is all that some engines give the version.
const MAX_SCHEMA_VERSION: u32 = 127;

impl<Binding> Layout<Binding> {
    /// The structures, resolved against `model` and checked against what `engine` can maintain.
    pub fn schema(&self, model: &Model, engine: &dyn Engine) -> Result<Schema, LayoutError> {
        if self.version != FORMAT_VERSION {
            let problem = format!("is {}, and only version {FORMAT_VERSION} can be read", self.version);
            return Err(LayoutError::new("version", problem));
        }
        if !(1..=MAX_SCHEMA_VERSION).contains(&self.schema_version) {
            return Err(LayoutError::new("schema_version", format!("must be from 1 to {MAX_SCHEMA_VERSION}")));
        }
        let counters = self.structures.iter().filter(|entry| entry.counter);
        let counters: Vec<Definition> = counters.filter_map(|entry| definition(model, entry).ok()).collect();
        let counted: BTreeSet<FieldId> = counters.iter().flat_map(Definition::counted).collect();
        let mut definitions: Vec<Definition> = Vec::new();
        let mut structures: Vec<Arc<Structure>> = Vec::new();
        for entry in &self.structures {
            let fail = |problem: String| LayoutError::new(&entry.name, problem);
            if entry.name.is_empty() || !entry.name.chars().all(|c| c.is_alphanumeric() || c == '_') {
                return Err(fail("a structure's name is letters, digits and `_`".to_owned()));
            }
            let find = |name: &str| structures.iter().position(|structure| structure.name == name);
            if find(&entry.name).is_some() || entry.name == JOURNAL {
                return Err(fail("another structure has this name".to_owned()));
            }
            if !(1..=super::NEWEST_ENCODING).contains(&entry.encoding) {
                return Err(fail(format!("its `encoding` must be from 1 to {}", super::NEWEST_ENCODING)));
            }
            let mut definition = definition(model, entry).map_err(fail)?;
            if definition.role == Role::Home {
                definition.content.omit(&counted);
            }
            let base = entry
                .index_of
                .as_deref()
                .map(|name| find(name).ok_or_else(|| fail(format!("`{name}` is no earlier structure"))));
            let base = base.transpose()?;
            if let Some(base) = base.filter(|_| engine.profile().capabilities.indexes_hold_all) {
                definition.hold_all_of(&definitions[base]);
            }
            let mut structure = definition.build(model, entry.name.clone(), base.map(|base| StructureId(base as u32)));
            structure.kind.clone_from(&entry.kind);
            match base {
                Some(base) => recode_as(&structures[base].shape, &mut structure.shape),
                None if entry.encoding > 1 => recode(engine, &mut structure.shape, false),
                None => {}
            }
            leave_unread(model, entry, &mut structure, base.map(|base| &*structures[base])).map_err(fail)?;
            check::structure(model, engine, &structure, base.map(|base| &*structures[base])).map_err(fail)?;

            definitions.push(definition);
            structures.push(Arc::new(structure));
        }
        let streamed = self
            .streamed
            .iter()
            .map(|name| field(model, name).map_err(|mistake| LayoutError::new("streamed", explain(mistake))));
        let capabilities = &engine.profile().capabilities;
        if self.journal && !capabilities.can_journal() {
            return Err(LayoutError::new("journal", "this engine can't keep one"));
        }
        let journal = model.entities().next().filter(|_| self.journal);
        let schema = Schema {
            journal: journal.map(|(entity, _)| Arc::new(Structure::journal(entity, capabilities))),
            model: Arc::new(model.clone()),
            encoding: self.structures.iter().map(|entry| entry.encoding).max().unwrap_or(1),
            structures,
            streamed: streamed.collect::<Result<_, _>>()?,
            version: self.schema_version,
        };
        check::schema(&schema, engine)?;
        Ok(schema)
    }
}

/// Marks the columns that encoding 2 stores differently.
fn recode(engine: &dyn Engine, shape: &mut Shape, is_embedded: bool) {
    for at in 0..shape.columns.len() {
        match &mut shape.columns[at].source {
            Source::Embed(embed) => recode(engine, &mut embed.shape, true),
            _ => shape.columns[at].is_legible = engine.has_legible_form(shape, at, is_embedded),
        }
    }
}

fn recode_as(base: &Shape, index: &mut Shape) {
    for column in &mut index.columns {
        let Some(held) = base.find_name(&column.name).map(|at| &base.columns[at]) else { continue };
        column.is_legible = held.is_legible;
        if let (Source::Embed(embed), Some(held)) = (&mut column.source, held.embed()) {
            recode_as(&held.shape, &mut embed.shape);
        }
    }
}

/// An index doesn't read what its base doesn't.
fn leave_unread(
    model: &Model,
    entry: &StructureLayout,
    structure: &mut Structure,
    base: Option<&Structure>,
) -> Result<(), String> {
    structure.unread = entry.unread || base.is_some_and(|base| base.unread);
    if structure.unread && structure.role == Role::Home {
        return Err("a home can't be `unread`".to_owned());
    }
    let key_len = structure.shape.key_len();
    let outside_key = |name: &String| structure.shape.find_name(name).is_some_and(|at| at >= key_len);
    if let Some(name) = entry.unread_columns.iter().find(|name| !outside_key(name)) {
        return Err(format!("`unread_columns` names `{name}`, which is no column outside the key"));
    }
    let own = if structure.role == Role::Home { model.record_paths(structure.shape.entity) } else { Vec::new() };
    for column in &mut structure.shape.columns[key_len..] {
        let mut in_base = base.into_iter().flat_map(|base| &base.shape.columns);
        if entry.unread_columns.contains(&column.name) || in_base.any(|held| held.unread && held.name == column.name) {
            // A record's own values have no other source than its home.
            let is_only_source = column.path().is_some_and(|path| own.contains(path));
            (column.unread, column.nullable) = (!is_only_source, true);
        }
    }
    Ok(())
}

fn explain(mistake: Mistake) -> String {
    format!("{}; {}", mistake.message, mistake.suggestion)
}

pub(crate) fn field(model: &Model, name: &str) -> Result<FieldId, Mistake> {
    let unqualified = || Mistake::new(InvalidValue, format!("`{name}` names no entity"), "write it as Entity.field");
    let (entity, path) = name.split_once('.').ok_or_else(unqualified)?;
    let path = model.parse_entity(entity).and_then(|entity| model.parse_path(entity, path));
    path.map(|path| path.field).map_err(|mistake| Mistake { span: None, ..mistake })
}

pub(crate) fn definition(model: &Model, entry: &StructureLayout) -> Result<Definition, String> {
    let entity = model.parse_entity(&entry.entity).map_err(explain)?;
    let StructureLayout { sort_key, filter, stores, totals, embeds, .. } = entry.clone();
    let rows = EmbedLayout { sort_key, filter, stores, totals, embeds, ..EmbedLayout::default() };
    let mut definition = Definition {
        entity,
        role: entry.role,
        partition: entry
            .partition_key
            .iter()
            .map(|text| part(model, entity, text))
            .collect::<Result<_, _>>()
            .map_err(explain)?,
        content: content(model, entity, &rows)?,
        unique: entry.unique,
        counter: entry.counter,
        guarded: entry.guarded,
        form: entry.form,
    };
    if entry.role == Role::Home && definition.expands(model).is_empty() {
        definition.content.stores.extend(model.record_paths(entity));
    }
    Ok(definition)
}

fn content(model: &Model, entity: EntityId, rows: &EmbedLayout) -> Result<Content, String> {
    let totals = |totals: &Vec<String>| totals.iter().map(|text| total(model, entity, text)).collect();
    Ok(Content {
        sort: rows
            .sort_key
            .iter()
            .map(|text| sort_part(model, entity, text))
            .collect::<Result<_, _>>()
            .map_err(explain)?,
        filter: rows
            .filter
            .iter()
            .map(|text| model.parse_condition(entity, text).map_err(explain))
            .collect::<Result<_, _>>()?,
        stores: rows
            .stores
            .iter()
            .map(|text| model.parse_path(entity, text).map_err(explain))
            .collect::<Result<_, _>>()?,
        totals: rows.totals.as_ref().map(totals).transpose().map_err(explain)?,
        embeds: rows.embeds.iter().map(|entry| embed(model, entity, entry)).collect::<Result<_, _>>()?,
    })
}

fn embed(model: &Model, entity: EntityId, entry: &EmbedLayout) -> Result<EmbedDefinition, String> {
    let [hop] = model.parse_route(entity, &entry.path).map_err(explain)?[..] else {
        return Err(format!("`{}` is more than one relationship; nest an embed for each", entry.path));
    };
    let mut content = content(model, model.target(hop), entry)?;
    if entry.role == Role::Home && !model.is_link(hop) {
        content.store_record(model, hop);
    }
    Ok(EmbedDefinition { hop, role: entry.role, limit: entry.limit, keyed: entry.keyed, content })
}

fn argument<'a>(text: &'a str, function: &str) -> Option<&'a str> {
    Some(text.trim().strip_prefix(function)?.trim_start().strip_prefix('(')?.strip_suffix(')')?.trim())
}

pub(crate) fn sort_part(model: &Model, entity: EntityId, text: &str) -> Result<(Part, bool), Mistake> {
    let (text, descending) = match text.trim().rsplit_once(' ') {
        Some((text, direction)) if direction.eq_ignore_ascii_case("desc") => (text, true),
        Some((text, direction)) if direction.eq_ignore_ascii_case("asc") => (text, false),
        _ => (text, false),
    };
    part(model, entity, text).map(|part| (part, descending))
}

pub(crate) fn part(model: &Model, entity: EntityId, text: &str) -> Result<Part, Mistake> {
    if let Some(count) = argument(text, "shard") {
        let count = count.parse().ok().filter(|count| (1..=MAX_SHARDS).contains(count));
        let message = format!("`{text}` needs from 1 to {MAX_SHARDS} shards");
        return count.map(Part::Shard).ok_or_else(|| Mistake::new(InvalidValue, message, "write it as `shard(8)`"));
    }
    if ["count", "sum"].iter().any(|function| argument(text, function).is_some()) {
        return total(model, entity, text).map(Part::Total);
    }
    match argument(text, "each") {
        Some(path) => inner_path(model, entity, path).map(Part::Element),
        None => model.parse_term(entity, text.trim()).map(Part::Term),
    }
}

/// A function's argument, whose mistakes point at the whole call.
fn inner_path(model: &Model, entity: EntityId, text: &str) -> Result<Path, Mistake> {
    model.parse_path(entity, text).map_err(|mistake| Mistake { span: None, ..mistake })
}

pub(crate) fn total(model: &Model, entity: EntityId, text: &str) -> Result<Total, Mistake> {
    if let Some(path) = argument(text, "count").filter(|path| *path != "*") {
        return inner_path(model, entity, path).map(Total::Present);
    }
    match model.parse_function(entity, text)? {
        Function::Count => Ok(Total::Count),
        Function::Sum(path) => Ok(Total::Sum(path)),
        Function::Min(path) => Ok(Total::Min(path)),
        Function::Max(path) => Ok(Total::Max(path)),
        Function::Avg(_) => {
            Err(Mistake::new(InvalidValue, format!("`{text}` can't be kept"), "keep the sum and the count"))
        }
    }
}
