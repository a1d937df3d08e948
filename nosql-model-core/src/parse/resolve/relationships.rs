//! Relationships, and the hops that they give their entities.

use std::collections::BTreeSet;

use super::leads_back;
use super::report::{Report, check_name};
use super::section::Section;
use crate::model::diagnostic::DiagnosticKind::{Conflict, Cycle, Duplicate, LimitExceeded};
use crate::model::{
    Cardinality, Count, EntityId, Hop, Largest, Model, Node, Relationship, RelationshipId, Share, Side,
};
use crate::parse::{Mistake, limits, schema};

const KINDS: [(&str, Cardinality); 3] = [
    ("one-to-one", Cardinality::OneToOne),
    ("one-to-many", Cardinality::OneToMany),
    ("many-to-many", Cardinality::ManyToMany),
];

type Names = BTreeSet<(EntityId, String)>;

pub(super) fn declare(report: &Report<'_>, model: &mut Model, items: &[Node]) {
    let mut taken: Names = model
        .fields
        .iter()
        .map(|field| (field.entity, field.name.split('.').next().unwrap_or_default().to_owned()))
        .collect();
    let mut declared = Vec::new();
    for item in items {
        match Section::open(report, item, item, "a relationship", schema::Relationship::KEYS) {
            Some(mut section) => declared.extend(relationship(model, &mut section, &mut taken).zip(Some(section))),
            None => report.excuse(None, None),
        }
    }
    declared.sort_by_cached_key(|(relationship, _)| (relationship.from.entity, relationship.from.name.clone()));
    let sections: Vec<_>;
    (model.relationships, sections) = declared.into_iter().unzip();

    let both_ways = |relationship| [true, false].map(|forward| Hop { relationship, forward });
    let mut hops: Vec<_> = model.relationships().flat_map(|(id, _)| both_ways(id)).collect();
    hops.sort_by_key(|hop| &model.side(*hop).name);
    for hop in hops {
        let source = model.source(hop);
        model.entities[source.index()].hops.push(hop);
    }
    check_ownership(model, &sections);
}

fn relationship(model: &Model, section: &mut Section<'_>, taken: &mut Names) -> Option<Relationship> {
    let report = section.report;
    let kind = section.require("kind", "one-to-many").and_then(|node| report.keyword(node, "a kind", &KINDS));
    let from = end(model, section, section.require("from", "Customer.orders"), taken);
    let to = end(model, section, section.require("to", "Order.customer"), taken);
    match kind {
        Some(Cardinality::ManyToMany) => {
            section.require("avg", "3");
            section.forbid(&["optional", "owned"], "doesn't apply to many-to-many", "remove it");
        }
        Some(kind) => {
            section.forbid(&["avg"], "is only for many-to-many", "remove it: the entities' counts give the average");
            section.forbid(&["inverse_max", "inverse_largest", "table"], "is only for many-to-many", "remove it");
            if kind == Cardinality::OneToOne {
                section.forbid(&["max", "largest"], "doesn't apply to one-to-one", "remove it");
            }
        }
        None => {}
    }
    let avg = section.quantity("avg");
    let from = side(section, from, avg, "max", "largest");
    let to = side(section, to, None, "inverse_max", "inverse_largest");
    let (about, (optional, absent), owned) = (section.about(), section.optional(), section.flag("owned"));
    let (table, columns, trusted) = (section.names("table"), section.names("columns"), section.flag("trusted"));
    let relationship = Relationship {
        about,
        table,
        columns,
        kind: kind?,
        from: from?,
        to: to?,
        avg,
        optional,
        absent,
        owned,
        trusted,
    };
    check_counts(model, section, &relationship);
    Some(relationship)
}

/// Reads `Entity.name`. Should the relationship fail, uses of the name are no further mistake.
fn end(model: &Model, section: &Section<'_>, node: Option<&Node>, taken: &mut Names) -> Option<(EntityId, String)> {
    let report = section.report;
    let written = node.and_then(Node::text).and_then(|text| text.split_once('.'));
    let named = written.map(|(_, name)| name.trim());
    let entity = written.map(|(entity, _)| entity).or(node.and_then(Node::text));
    let entity = entity.and_then(|entity| model.find_entity(entity.trim()));
    report.excuse(entity, named);
    report.parse(node?, |text| {
        let (entity, name) = model.parse_qualified(text)?;
        check_name(name)?;
        if taken.insert((entity, name.to_owned())) {
            return Ok((entity, name.to_owned()));
        }
        let message = format!("`{}` already has a field or relationship `{name}`", model[entity].name);
        Err(Mistake::new(Duplicate, message, "rename one; a relationship needs no field to hold its key"))
    })
}

fn side(
    section: &Section<'_>,
    end: Option<(EntityId, String)>,
    avg: Option<Count>,
    max_key: &str,
    largest_key: &str,
) -> Option<Side> {
    let max = section.bound(max_key);
    let largest = section.get(largest_key).and_then(|node| {
        if node.text().is_some_and(|text| text.ends_with('%')) {
            return section.report.quantity(node).map(Largest::Share);
        }
        let count: Count = section.report.quantity(node)?;
        if count.get() < 1.0 {
            let suggestion = format!("for a share, write a percentage: `{}`", Share::new(count.get()));
            section.report.expected(node, "a count of at least 1, or a percentage", suggestion);
            return None;
        }
        section.check_order((largest_key, Some(count)), (max_key, max));
        section
            .check_order(("avg", avg.filter(|_| max.is_none_or(|max| avg <= Some(max)))), (largest_key, Some(count)));
        Some(Largest::Count(count))
    });
    section.check_order(("avg", avg), (max_key, max));
    end.map(|(entity, name)| Side { entity, name, max, largest })
}

/// Reports a bound that the entities' counts already break on average.
fn check_counts(model: &Model, section: &Section<'_>, relationship: &Relationship) {
    let (from, to) = (&model[relationship.from.entity], &model[relationship.to.entity]);
    let tied = match relationship.absent {
        Some(absent) => to.count.get() * (1.0 - absent.get()),
        None if relationship.optional => return,
        None => to.count.get(),
    };
    let (key, bound, pairs, (each, many)) = match relationship.kind {
        Cardinality::OneToOne => ("kind", Some(Count::new(1.0)), tied, (from, to)),
        Cardinality::OneToMany => ("max", relationship.from.max, tied, (from, to)),
        Cardinality::ManyToMany => {
            let pairs = relationship.avg.unwrap_or_default().get() * from.count.get();
            ("inverse_max", relationship.to.max, pairs, (to, from))
        }
    };
    let average = pairs / each.count.get();
    // The margin is for the rounding of the products above.
    if let (Some(node), Some(bound)) = (section.get(key), bound)
        && average.is_finite()
        && average > bound.get() * (1.0 + 1e-9)
    {
        let (average, each, many) = (Count::new(average), &each.name, &many.name);
        let message =
            format!("the counts give each `{each}` {average} of `{many}` on average, but it may have {bound}");
        section.report.say(node, Conflict, message, format!("change `{key}`, or correct the entities' counts"));
    }
}

fn check_ownership(model: &Model, sections: &[Section<'_>]) {
    let owned = |entity: EntityId| -> Vec<_> {
        model[entity].hops.iter().filter(|hop| model.owns(**hop)).map(|hop| model.target(*hop)).collect()
    };
    let ownerships = || model.relationships().filter(|(_, relationship)| relationship.owned);
    // After these rounds, the longest chain of owners above each entity, up to one past the limit.
    let mut depth = vec![0; model.entities.len()];
    for _ in 0..=limits::HOPS {
        let above = depth.clone();
        for (_, Relationship { from, to, .. }) in ownerships() {
            depth[to.entity.index()] = depth[to.entity.index()].max(above[from.entity.index()] + 1);
        }
    }
    let too_deep: Vec<_> = ownerships().filter(|(_, owned)| depth[owned.to.entity.index()] > limits::HOPS).collect();
    let report = |id: RelationshipId, mistake| {
        let section = &sections[id.index()];
        section.report.add(section.get("owned").unwrap_or(section.head), mistake);
    };
    let closes_cycle = |Relationship { from, to, .. }: &Relationship| {
        leads_back(from.entity, |entity| if entity == from.entity { vec![to.entity] } else { owned(entity) })
    };
    let cycles: Vec<_> = too_deep.iter().filter(|(_, owned)| closes_cycle(owned)).take(limits::MISTAKES).collect();
    for (id, relationship) in &cycles {
        let message = format!("`{}` would own itself", model[relationship.from.entity].name);
        report(*id, Mistake::new(Cycle, message, "remove `owned` from one relationship of the cycle"));
    }
    if let Some((id, _)) = too_deep.first().filter(|_| cycles.is_empty()) {
        let message = format!("this ends a chain of more than {} owners", limits::HOPS);
        report(*id, Mistake::new(LimitExceeded, message, "remove `owned` from one relationship of the chain"));
    }
}
