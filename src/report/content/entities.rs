//! The entities and their relationships.

use crate::model::{Cardinality, Entity, Field, FieldId, KeyPart, Largest, Model, Path, Relationship, Side};
use crate::report::document::{Block, Card, Graph, Link, LinkKind, Member, Section, Table, Text, figure, words};
use crate::text::words::{count, share};

pub fn section(model: &Model) -> Section {
    let links = model.relationships().map(|(_, relationship)| Link {
        from: relationship.from.entity.index(),
        to: relationship.to.entity.index(),
        label: relationship.from.name.clone(),
        kind: kind(relationship).0,
    });
    let graph = Graph {
        description: "The entities and their relationships, which the tables below also list".to_owned(),
        cards: model.entities().map(|(_, entity)| card(model, entity)).collect(),
        links: links.collect(),
    };
    let relationships = model.relationships().map(|(_, relationship)| self::relationship(model, relationship));
    let columns = [words("Relationship"), words("Way back"), words("Kind"), figure("Bound"), figure("Largest")];
    let fields = model
        .entities()
        .flat_map(|(id, entity)| model.stated_fields(id).map(move |id| field(model, entity, &model[id])));
    let fields = Table::new([words("Entity"), words("Field"), words("Type"), words("Notes")], fields).grouped();
    let blocks = vec![
        Block::caption(
            "Each entity with its records today. K marks a part of its key, U a unique field, and ? an optional one.",
        ),
        Block::Graph(graph),
        Table::new(columns, relationships).into(),
        Table::new(
            [words("Entity"), words("Constraint")],
            model.entities().flat_map(|(_, entity)| constraints(model, entity)),
        )
        .grouped()
        .into(),
        Block::Folded { summary: "Every field, with its description".to_owned(), blocks: vec![fields.into()] },
    ];
    Section { title: "Entities".to_owned(), badge: None, blocks }
}

fn kind(relationship: &Relationship) -> (LinkKind, &'static str) {
    match relationship.kind {
        Cardinality::OneToOne => (LinkKind::OneToOne, "one to one"),
        Cardinality::OneToMany => (LinkKind::OneToMany, "one to many"),
        Cardinality::ManyToMany => (LinkKind::ManyToMany, "many to many"),
    }
}

fn card(model: &Model, entity: &Entity) -> Card {
    let member = |mark, id: FieldId| {
        let Field { name, ty, optional, .. } = &model[id];
        Member::new(mark, name, format!("{ty}{}", if *optional { "?" } else { "" }))
    };
    let key = entity.key_parts.iter().map(|part| match part {
        KeyPart::Field(id) => member("K", *id),
        KeyPart::Reference(hop) => Member::new("K", &model.side(*hop).name, &model[model.target(*hop)].name),
    });
    let rest = entity
        .fields
        .iter()
        .filter(|id| model[**id].derivation.is_none() && !entity.key_parts.contains(&KeyPart::Field(**id)));
    let rest = rest
        .map(|id| member(if entity.unique.contains(&vec![model.compared(Path::own(*id))]) { "U" } else { "" }, *id));
    Card {
        title: entity.name.clone(),
        tag: entity.count.to_string(),
        members: key.chain(rest).collect(),
        ..Card::default()
    }
}

fn relationship(model: &Model, relationship: &Relationship) -> [Text; 5] {
    let Relationship { from, to, .. } = relationship;
    let name = |side: &Side| Text::code(format!("{}.{}", model[side.entity].name, side.name));
    let traits = [
        Some(kind(relationship).1),
        relationship.owned.then_some("owned"),
        relationship.optional.then_some("optional"),
    ];
    let unbounded = Text::quiet(if relationship.kind == Cardinality::OneToOne { "" } else { "none" });
    let largest = from.largest.map(|largest| match largest {
        Largest::Count(records) => count(records.get()),
        Largest::Share(part) => share(part.get()),
    });
    [
        name(from).below(Text::about(relationship.about.as_deref())),
        name(to),
        traits.into_iter().flatten().collect::<Vec<_>>().join(", ").into(),
        from.max.map_or(unbounded, |max| max.to_string().into()),
        largest.unwrap_or_default().into(),
    ]
}

/// What its card doesn't show of how an entity's records are kept.
fn constraints(model: &Model, entity: &Entity) -> Vec<[Text; 2]> {
    let paths = |paths: &[Path]| Text::codes(paths.iter().map(|path| model.spell(&model.unfolded(path))));
    let unique = entity.partially_unique.iter().map(|unique| {
        let conditions = Text::codes(model.spell_conditions(&unique.conditions, []));
        Text::from("unique ").then(paths(&unique.paths)).then(" where ").then(conditions)
    });
    let cap = entity.cap.as_ref().map(|cap| {
        let first =
            Text::from(format!("only the first {} by ", cap.limit)).then(Text::codes(model.spell_order(&cap.order)));
        if cap.per.is_empty() { first } else { first.then(" for each ").then(paths(&cap.per)) }
    });
    let totals = entity
        .retention
        .and_then(|retention| retention.totals)
        .map(|time| Text::from(format!("totals by period count an expired record for {time}")));
    let lossy = (!entity.durable).then(|| Text::from("its latest writes may be lost in a failover"));
    unique.chain(cap).chain(totals).chain(lossy).map(|text| [Text::code(&entity.name), text]).collect()
}

fn field(model: &Model, entity: &Entity, field: &Field) -> [Text; 4] {
    let kept = entity.retention.filter(|retention| model[retention.field].name == field.name);
    let facts = [
        field.size.map(|size| format!("{size} on average")),
        field.max_size.map(|size| format!("at most {size}")),
        field.max_items.map(|items| format!("at most {items} items")),
        field.folded.map(|_| "case-insensitive".to_owned()),
        field.monotonic.then(|| "rises with time".to_owned()),
        kept.map(|retention| match retention.keep.millis() {
            0 => "the record expires then".to_owned(),
            _ => format!("the record expires {} after it", retention.keep),
        }),
    ];
    let notes = Text::about(field.about.as_deref())
        .below(facts.into_iter().flatten().collect::<Vec<_>>().join(", "))
        .below(Text::codes(field.values.iter().map(|(name, _)| name)));
    let owner = Text::code(&entity.name).below(Text::about(entity.about.as_deref()));
    [owner, Text::code(&field.name), field.ty.to_string().into(), notes]
}
