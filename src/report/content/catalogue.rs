//! The access patterns, as the model states them.

use crate::model::{Action, Change, Clause, Consistency, Model, Query, Read, SortBy, Traffic, Write};
use crate::report::document::{Block, Section, Table, Text, figure, words};
use crate::text::words::{count, rate};

pub fn section(model: &Model) -> Section {
    let columns = |name: &str| [words(name), words("Query"), words("Fields"), figure("Rate"), figure("Latency budget")];
    let reads = model.reads().iter().map(|read| {
        row(&read.name, read.about.as_deref(), asked(model, read), returned(model, &read.query), &read.traffic)
    });
    let writes = model.writes().iter().filter(|write| !write.is_trim()).map(|write| {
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

fn conditions(model: &Model, keyword: &str, (conditions, disjunctions): Clause<'_>) -> Text {
    let (optional, demanded): (Vec<_>, Vec<_>) = disjunctions.iter().partition(|item| item.is_optional);
    let demanded = model.spell_conditions(conditions, demanded).into_iter().enumerate();
    let demanded = demanded.map(|(at, item)| clause(if at == 0 { keyword } else { "and" }, [item]));
    let optional = model.spell_conditions(&[], optional).into_iter().map(|item| clause("if given", [item]));
    Text::stacked(demanded.chain(optional))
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
        .below(conditions(model, "where", query.clause()))
        .below(clause(
            if query.distinct { "distinct" } else { "group by" },
            query.group_by.iter().map(|term| model.spell_term(term)),
        ))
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
        read.max_limit.map(|most| format!("a call can ask for up to {most}")),
        (read.consistency == Consistency::Strong).then(|| "strongly consistent".to_owned()),
        read.staleness.map(|lag| format!("at most {lag} stale")),
    ];
    let head = clause("from", [model[read.query.entity].name.clone()]);
    query(model, head, &read.query, "").below(Text::quiet(demands.into_iter().flatten().collect::<Vec<_>>().join(", ")))
}

fn returned(model: &Model, query: &Query) -> Text {
    let totals = query.shown_aggregates().iter().map(|aggregate| model.spell_function(&aggregate.function));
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
            .below(conditions(model, "where", action.clause()))
            .below(conditions(model, "require", action.requirement()))
            .below(clause("order by", model.spell_order(&action.order)))
            .below(clause("limit", action.limit.map(|limit| limit.to_string())))
            .below(clause("returning", action.returning.iter().map(|path| model.spell(path))))
    });
    let traits =
        [write.atomic.then(|| "atomic".to_owned()), write.batch.map(|batch| format!("{} records a call", batch.size))];
    Text::stacked(actions).below(Text::quiet(Vec::from_iter(traits.into_iter().flatten()).join(", ")))
}

fn changed(model: &Model, action: &Action, is_alone: bool) -> Text {
    let changes = model.spell_changes(action).map(|(key, items)| clause(&key.replace('_', " "), items));
    let fields = match &action.change {
        Change::Insert { .. } => Text::from("all").below(Text::stacked(changes)),
        Change::Update { .. } => Text::stacked(changes),
        _ => return Text::default(),
    };
    if is_alone { fields } else { Text::quiet(object(model, action)).then(": ").then(fields) }
}
