//! A picture of each layout, in the way that the engine's own users draw it.

#[cfg(feature = "cassandra")]
mod cassandra;
#[cfg(feature = "dynamo")]
mod dynamo;
#[cfg(feature = "mongo")]
mod mongo;
#[cfg(feature = "redis")]
mod redis;
mod samples;

use serde::de::DeserializeOwned;

use super::ReportedDesign;
use super::document::Block;
use crate::Model;
use crate::design::StructureReport;
use crate::layout::Layout;
use crate::structure::{Column, Embed, Role, Schema, Source, Structure};

/// Nothing, for a modeler from elsewhere: its table of structures has to do.
pub(super) fn blocks(subject: &ReportedDesign<'_>) -> Vec<Block> {
    let draw: fn(&ReportedDesign<'_>, &Schema) -> Option<Vec<Block>> = match subject.design.target.as_str() {
        #[cfg(feature = "mongo")]
        "mongo" => mongo::draw,
        #[cfg(feature = "dynamo")]
        "dynamo" => dynamo::draw,
        #[cfg(feature = "cassandra")]
        "cassandra" => cassandra::draw,
        #[cfg(feature = "redis")]
        "redis" => redis::draw,
        _ => |_, _| None,
    };
    subject.schema.as_ref().and_then(|schema| draw(subject, schema)).unwrap_or_default()
}

impl ReportedDesign<'_> {
    fn binding<B: DeserializeOwned>(&self) -> Option<B> {
        self.design.layout::<Layout<B>>().ok()?.binding
    }

    fn structure(&self, name: &str) -> Option<&StructureReport> {
        self.design.structures.iter().find(|structure| structure.name == name)
    }

    /// A structure's part in the design, and the entity or relationship that it plays it for.
    pub(super) fn role(&self, report: &StructureReport) -> (&'static str, String) {
        let structure = self.schema.as_ref().and_then(|schema| find(schema, &report.name));
        let links = structure.and_then(|structure| structure.shape.expands.first()?.last());
        match report.role {
            _ if structure.is_some_and(|structure| structure.counter) => ("counters of", report.entity.clone()),
            Role::Home => ("home of", links.map_or(report.entity.clone(), |hop| self.model.spell_hop(*hop))),
            Role::Derived => ("derived from", report.entity.clone()),
        }
    }

    /// The reads that use a structure.
    fn readers(&self, name: &str) -> Vec<String> {
        let reads = self.design.reads.iter().filter(|read| read.uses.iter().any(|used| used == name));
        reads.map(|read| read.name.clone()).collect()
    }
}

fn find<'s>(schema: &'s Schema, name: &str) -> Option<&'s Structure> {
    schema.structures().map(|(_, structure)| structure).find(|structure| structure.name == name)
}

/// A counter is no home, yet it can't be rebuilt from the homes.
fn is_derived(structure: &Structure) -> bool {
    structure.role == Role::Derived && !structure.counter
}

/// Whether a column holds a relative's value, and not merely its key.
fn is_copy(model: &Model, column: &Column) -> bool {
    column.path().is_some_and(|path| {
        let names = |key: &crate::model::Path| key.hops.is_empty() && key.field == path.field;
        !path.hops.is_empty() && !model[model[path.field].entity].key.iter().any(names)
    })
}

/// A column's type, and whether it is a copy or a total.
fn note(model: &Model, column: &Column) -> String {
    let optional = if column.nullable { "?" } else { "" };
    match column.source {
        Source::Total(_) => format!("total {}", column.ty),
        _ if is_copy(model, column) => format!("copied {}{optional}", column.ty),
        _ => format!("{}{optional}", column.ty),
    }
}

/// What an embed holds: `[Line]`, `first 10 of [Review], copied`.
fn embed_note(model: &Model, embed: &Embed) -> String {
    let entity = &model[embed.shape.entity].name;
    let held = if model.is_many(embed.hop) { format!("[{entity}]") } else { entity.clone() };
    match embed.limit {
        _ if embed.shape.grouped => format!("totals of {entity}"),
        Some(limit) => format!("first {limit} of {held}"),
        None if embed.role == Role::Home && !model.is_link(embed.hop) => held,
        None => format!("copied {held}"),
    }
}
