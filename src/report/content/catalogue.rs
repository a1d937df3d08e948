//! The access patterns, as the model states them.

use crate::model::{Action, Change, Condition, Consistency, KeyPart, Model, Query, Read, SortBy, Traffic, Write};
use crate::report::document::{Block, Section, Table, Text, figure, words};
use crate::text::words::{count, rate};

pub fn section(model: &Model) -> Section {
    let columns = |name: &str| [words(name), words("Query"), words("Fields"), figure("Rate"), figure("Latency budget")];
    let reads = model.reads().iter().map(|read| {
        row(&read.name, read.about.as_deref(), asked(model, read), returned(model, &read.query), &read.traffic)
    });
    let writes = model.writes().iter().map(|write| {
        let fields = write.actions().map(|action| changed(model, action, write.also.is_empty()));
        row(&write.name, write.about.as_deref(), done(model, write), Text::stacked(fields), &write.traffic)
    });
    let blocks = vec![Table::new(columns("Read"), reads).into(), Block::from(Table::new(columns("Write"), writes))];
    Section { title: "Access patterns".to_owned(), badge: None, blocks }
}

fn row(name: &str, about: Option<&str>, query: Text, fields: Text, traffic: &Traffic) -> [Text; 5] {
    let mut calls = Text::from(rate(traffic.rate.get()));
    if traffic.peak > 1.0 {
        calls = calls.below(Text::quiet(format!("peak ×{}", count(traffic.peak))));
    }
    let budget = traffic.latency.map_or(Text::quiet("none"), |budget| budget.to_string().into());
    [Text::code(name).below(Text::about(about)), query, fields, calls, budget]
}

/// Nothing, if there are no items.
fn clause(keyword: &str, items: impl IntoIterator<Item = String>) -> Text {
    let items = Text::codes(items);
    if items.is_empty() { items } else { Text::quiet(keyword).then(" ").then(items) }
}

fn conditions(model: &Model, keyword: &str, conditions: &[Condition]) -> Text {
    let lines = conditions
        .iter()
        .enumerate()
        .map(|(at, condition)| clause(if at == 0 { keyword } else { "and" }, [model.spell_condition(condition)]));
    Text::stacked(lines)
}

fn query(model: &Model, head: Text, query: &Query, above: &str) -> Text {
    let order = query.order.iter().map(|order| {
        let by = match &order.by {
            SortBy::Term(term) => model.spell_term(term),
            SortBy::Aggregate(at) => query.aggregates[*at].name.clone(),
        };
        if order.descending { by + " desc" } else { by }
    });
    let own = head
        .below(conditions(model, "where", &query.conditions))
        .below(clause("group by", query.group_by.iter().map(|term| model.spell_term(term))))
        .below(clause("order by", order))
        .below(clause("limit", query.limit.map(|limit| limit.to_string())));
    query.includes.iter().fold(own, |text, include| {
        let route = format!("{above}{}", model.spell_route(&include.route));
        text.below(self::query(model, clause("include", [route.clone()]), &include.query, &(route + ".")))
    })
}

fn asked(model: &Model, read: &Read) -> Text {
    let demands = [
        read.paged.then(|| "paged".to_owned()),
        (read.consistency == Consistency::Strong).then(|| "strongly consistent".to_owned()),
        read.staleness.map(|lag| format!("at most {lag} stale")),
    ];
    let head = clause("from", [model[read.query.entity].name.clone()]);
    query(model, head, &read.query, "").below(Text::quiet(demands.into_iter().flatten().collect::<Vec<_>>().join(", ")))
}

fn returned(model: &Model, query: &Query) -> Text {
    let totals = query.aggregates.iter().map(|aggregate| model.spell_function(&aggregate.function));
    let own = Text::codes(query.select.iter().map(|path| model.spell(path)).chain(totals));
    query.includes.iter().fold(own, |text, include| {
        text.below(Text::quiet(model.spell_route(&include.route)).then(": ").then(returned(model, &include.query)))
    })
}

fn object(model: &Model, action: &Action) -> String {
    match action.change {
        Change::Link(hop) | Change::Unlink(hop) => model.spell_hop(hop),
        _ if action.route.is_empty() => model[action.entity].name.clone(),
        _ => model.spell_route(&action.route),
    }
}

fn done(model: &Model, write: &Write) -> Text {
    let actions = write.actions().enumerate().map(|(at, action)| {
        let verb = match action.change {
            Change::Insert { if_absent: true } => "insert if absent",
            Change::Insert { .. } => "insert",
            Change::Update { .. } if write.creation.is_some() => "upsert",
            Change::Update { .. } => "update",
            Change::Delete => "delete",
            Change::Link(_) => "link",
            Change::Unlink(_) => "unlink",
            _ => "change",
        };
        clause(&format!("{}{verb}", if at > 0 { "also " } else { "" }), [object(model, action)])
            .below(conditions(model, "where", &action.conditions))
            .below(conditions(model, "require", &action.require))
    });
    Text::stacked(actions).below(Text::quiet(if write.atomic { "atomic" } else { "" }))
}

fn changed(model: &Model, action: &Action, is_alone: bool) -> Text {
    let part = |part: &KeyPart| match part {
        KeyPart::Field(field) => model[*field].name.clone(),
        KeyPart::Reference(hop) => model.side(*hop).name.clone(),
    };
    let fields = match &action.change {
        Change::Insert { .. } => Text::from("all"),
        Change::Update { set, increment } => clause("set", set.iter().map(part))
            .below(clause("increment", increment.iter().map(|field| model[*field].name.clone()))),
        _ => return Text::default(),
    };
    if is_alone { fields } else { Text::quiet(object(model, action)).then(": ").then(fields) }
}
