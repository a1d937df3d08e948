//! Cassandra: Chebotko tables, each under the reads that it serves.

use super::{embed_note, find, is_derived, note};
use crate::Model;
use crate::cassandra::{Binding, ColumnBinding, TableBinding};
use crate::report::ReportedDesign;
use crate::report::document::{Block, Card, Member};
use crate::structure::{Column, Schema, Shape};

pub fn draw(subject: &ReportedDesign<'_>, schema: &Schema) -> Option<Vec<Block>> {
    let binding = subject.binding::<Binding>()?;
    let mut cards = Vec::new();
    for (_, structure) in schema.structures() {
        let (role, of) = subject.role(subject.structure(&structure.name)?);
        let base = structure.base.map_or(structure, |base| &schema[base]);
        let table = binding.tables.iter().find(|table| table.structure == base.name)?;
        let named = |list: &[crate::cassandra::IndexBinding]| {
            list.iter().find(|index| index.structure == structure.name).map(|index| index.name.clone())
        };
        let (title, tag) = match (named(&binding.views), named(&binding.indexes)) {
            (Some(view), _) => (view, format!("view of {}", table.name)),
            // It is drawn with its table.
            (_, Some(_)) => continue,
            _ => (table.name.clone(), format!("{role} {of}")),
        };
        let mut card = Card {
            title,
            tag,
            is_derived: is_derived(structure),
            members: columns(subject.model, &structure.shape, table, structure.base.is_none()),
            callers: subject.readers(&structure.name),
        };
        for index in &binding.indexes {
            if find(schema, &index.structure)?.base.is_some_and(|base| schema[base].name == structure.name) {
                let member = Member::new("IX", &index.name, "SAI");
                card.members.extend(card.members.iter().all(|held| held.name != member.name).then_some(member));
                card.callers.extend(subject.readers(&index.structure));
            }
        }
        card.callers.sort();
        card.callers.dedup();
        cards.push(card);
    }
    Some(vec![
        Block::caption(
            "Each table is under the reads that it serves. K marks the partition key, C↑ and C↓ the clustering \
             columns, S a static column, ++ a counter and IX an index. Types are the model's; `schema.cql` has CQL's.",
        ),
        Block::Cards(cards),
    ])
}

fn columns(model: &Model, shape: &Shape, table: &TableBinding, is_table: bool) -> Vec<Member> {
    let constant = table.constant_column.iter().filter(|_| is_table);
    let mut members: Vec<_> = constant.map(|name| Member::new("K", name, "always 0")).collect();
    for (at, column) in shape.columns.iter().enumerate() {
        let Some(bound) = table.columns.iter().find(|bound| bound.holds == column.name) else { continue };
        let mark = match at.checked_sub(shape.partition_len).map(|at| shape.descending.get(at)) {
            None => "K",
            Some(Some(true)) => "C↓",
            Some(Some(false)) => "C↑",
            Some(None) if bound.is_static => "S",
            // Only a table of counters goes without a version.
            Some(None) if table.version_column.is_none() => "++",
            Some(None) => "",
        };
        members.extend(bound.presence_column.iter().map(|name| Member::new(mark, name, "bool")));
        members.push(member(model, mark, column, bound));
    }
    members
}

fn member(model: &Model, mark: &'static str, column: &Column, bound: &ColumnBinding) -> Member {
    let Some(embed) = column.embed() else { return Member::new(mark, &bound.name, note(model, column)) };
    let fields = embed.shape.columns.iter().filter_map(|column| {
        Some(member(model, "", column, bound.fields.iter().find(|field| field.holds == column.name)?))
    });
    Member { nested: fields.collect(), ..Member::new(mark, &bound.name, embed_note(model, embed)) }
}
