//! Plans as text, in the manner of SQL's `EXPLAIN`.
//!
//! Each line is a stage, in the order in which they run. `^name` is a value of the enclosing plan's row.

use std::collections::BTreeMap;
use std::fmt;

use super::{
    Cell, Choice, Edge, Fold, Grouping, Input, Join, JoinKind, KeyValue, Lookup, Method, Plans, PreRead, QueryPlan,
    Reread, Subject, WritePlan,
};
use crate::model::{Condition, Consistency, Test, Write};
use crate::storage::structure::{Schema, Shape};

/// The plan of one read or write, which prints as indented lines. The wording is for people, and may change.
#[derive(Debug)]
pub struct Explain(Vec<String>);

impl fmt::Display for Explain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

impl Plans {
    /// `write` is the write or loader of that name, if there is one.
    pub(crate) fn explain(&self, schema: &Schema, name: &str, write: Option<&Write>) -> Option<Explain> {
        let mut printer = Printer { schema, lines: Vec::new(), depth: 0 };
        match write {
            None => {
                let plan = self.reads.get(name)?;
                printer.section(format!("read {name}"), |printer| printer.query(plan, &Outer::new()));
            }
            Some(write) => {
                let plan = self.writes.get(name)?;
                printer.section(format!("write {name}"), |printer| printer.write(plan));
                for (entity, plan) in &self.refreshes {
                    let is_set =
                        |field| write.actions().any(|action| action.changes(crate::model::KeyPart::Field(field)));
                    if schema.streamed().iter().any(|field| schema.model()[*field].entity == *entity && is_set(*field))
                    {
                        let title = format!("later, refresh the copies of {}", schema.model()[*entity].name);
                        printer.section(title, |printer| printer.write(plan));
                    }
                }
                for (id, plan) in self
                    .recounts
                    .iter()
                    .filter(|(id, _)| write.actions().any(|it| it.entity == schema[**id].shape.entity))
                {
                    printer.section(format!("later, count a group of {}", schema[*id].name), |printer| {
                        printer.query(plan, &Outer::new())
                    });
                }
            }
        }
        Some(Explain(printer.lines))
    }
}

/// What one slot of a tuple holds.
#[derive(Clone, Default)]
struct Slot<'a> {
    name: String,
    /// The shape of its rows, if it is an embed.
    rows: Option<&'a Shape>,
}

/// The enclosing plan's values, by their numbers.
type Outer<'a> = BTreeMap<u32, Slot<'a>>;

fn named<'a>(name: impl Into<String>) -> Slot<'a> {
    Slot { name: name.into(), rows: None }
}

fn columns(shape: &Shape) -> Vec<Slot<'_>> {
    let slots = shape.columns.iter();
    slots.map(|column| Slot { name: column.name.clone(), rows: column.embed().map(|embed| &embed.shape) }).collect()
}

fn outer_name(outer: &Outer<'_>, id: u32) -> String {
    outer.get(&id).map_or("?".to_owned(), |slot| format!("^{}", slot.name))
}

fn slot_name(slots: &[Slot<'_>], at: usize) -> String {
    slots.get(at).map_or("?".to_owned(), |slot| slot.name.clone())
}

fn cell_name(slots: &[Slot<'_>], cell: Cell) -> String {
    let name = slot_name(slots, cell.slot);
    let period = cell.truncate.map(|unit| format!("{}(", unit.name())).filter(|period| !name.starts_with(period));
    period.map_or(name.clone(), |period| format!("{period}{name})"))
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

struct Printer<'a> {
    schema: &'a Schema,
    lines: Vec<String>,
    depth: usize,
}

impl<'a> Printer<'a> {
    fn line(&mut self, text: impl fmt::Display) {
        self.lines.push(format!("{}{text}", "  ".repeat(self.depth)));
    }

    fn section<T>(&mut self, title: impl fmt::Display, body: impl FnOnce(&mut Self) -> T) -> T {
        self.line(title);
        self.depth += 1;
        let result = body(self);
        self.depth -= 1;
        result
    }

    /// Prints a query's stages, and gives the names of its outputs.
    fn query(&mut self, plan: &QueryPlan, outer: &Outer<'a>) -> Vec<String> {
        for (parameters, variant) in &plan.variants {
            let given = list(parameters.iter().map(|name| format!(":{name}")));
            self.section(format_args!("instead, given {given}"), |printer| printer.query(variant, outer));
        }
        let mut slots = self.input(&plan.input, outer);
        slots.resize(slots.len().max(plan.slots), Slot::default());
        plan.beside.iter().chain(&plan.early).for_each(|join| self.join(join, &mut slots));
        let spell = |(cell, test): &(Cell, Test)| {
            format!("{} {}", cell_name(&slots, *cell), test.spell(|id| outer_name(outer, id)))
        };
        plan.filter.iter().for_each(|test| self.line(format_args!("filter {}", spell(test))));
        for Choice { switches, alternatives } in &plan.choices {
            let all = |tests: &Vec<(Cell, Test)>| Vec::from_iter(tests.iter().map(spell)).join(" and ");
            let given = if switches.is_empty() { "" } else { ", if given" };
            self.line(format_args!("filter {}{given}", Vec::from_iter(alternatives.iter().map(all)).join(" or ")));
        }
        if !plan.distinct.is_empty() {
            self.line(format_args!("distinct {}", list(plan.distinct.iter().map(|cell| cell_name(&slots, *cell)))));
        }
        if let Some(grouping) = &plan.grouping {
            slots = self.group(grouping, &slots);
        }
        self.order(plan, &slots);
        plan.limit.iter().for_each(|limit| self.line(format_args!("limit {limit}")));
        plan.late.iter().for_each(|join| self.join(join, &mut slots));
        let outputs: Vec<String> = plan.output.iter().map(|cell| cell_name(&slots, *cell)).collect();
        if !outputs.is_empty() {
            self.line(format_args!("output {}", outputs.join(", ")));
        }
        outputs
    }

    fn input(&mut self, input: &Input, outer: &Outer<'a>) -> Vec<Slot<'a>> {
        match input {
            Input::Stored { lookup, unnest } => {
                let mut level = &self.schema[lookup.fetch.structure].shape;
                self.lookup(lookup, level, outer);
                let mut slots = if lookup.method == Method::Count { vec![named("count")] } else { columns(level) };
                for column in unnest {
                    let Some(embed) = level.columns[*column].embed() else { break };
                    let name = &level.columns[*column].name;
                    self.line(format_args!("unnest {name}"));
                    let inner = columns(&embed.shape).into_iter();
                    slots.extend(inner.map(|slot| Slot { name: format!("{name}.{}", slot.name), ..slot }));
                    level = &embed.shape;
                }
                slots
            }
            Input::Union(branches) => {
                let mut outputs = Vec::new();
                for branch in branches {
                    outputs = self.section("merge", |printer| printer.query(branch, outer));
                }
                outputs.into_iter().chain(["position".to_owned()]).map(named).collect()
            }
            Input::Bands { edges, parts } => {
                let edge = |edge: &Edge| {
                    named(format!("the {} of its band of {}", if edge.is_upper { "end" } else { "start" }, edge.width))
                };
                let (outer, mut outputs) = ((0..).zip(edges.iter().map(edge)).collect(), Vec::new());
                for part in parts {
                    outputs = self.section("add", |printer| printer.query(part, &outer));
                }
                outputs.into_iter().map(named).collect()
            }
            Input::Embedded { rows, parent } => {
                self.line(format_args!("rows of {}", outer_name(outer, *rows)));
                let own = outer.get(rows).and_then(|slot| slot.rows).map(columns).unwrap_or_default();
                own.into_iter().chain(parent.iter().map(|id| named(outer_name(outer, *id)))).collect()
            }
        }
    }

    fn lookup(&mut self, lookup: &Lookup, shape: &Shape, outer: &Outer<'a>) {
        let mut outer = outer.clone();
        if let Some((driver, values)) = &lookup.driver {
            let outputs = self.section("for each row of", |printer| printer.query(driver, &outer));
            outer.extend(values.iter().copied().zip(outputs.into_iter().map(named)));
        }
        let key = lookup.key.iter().zip(&shape.columns);
        let key = key.map(|(value, column)| format!("{} {}", column.name, self.key_value(value, &outer)));
        let bounds = list(key.chain(lookup.range.iter().map(|condition| self.condition(condition, &outer))));
        let verb = match lookup.method {
            Method::Get => "get",
            Method::Range => "range",
            Method::Count => "count",
            Method::Scan => "scan",
        };
        let strong = if lookup.fetch.consistency == Consistency::Strong { ", strong" } else { "" };
        let walks = if lookup.walks_buckets { ", bucket by bucket" } else { "" };
        let sets = [lookup.fetch.structure].into_iter().chain(lookup.within.iter().map(|(set, _)| *set));
        let name = Vec::from_iter(sets.map(|id| self.schema[id].name.as_str())).join(" ∩ ");
        self.line(format_args!("{verb} {name} [{bounds}]{strong}{walks}"));
    }

    fn condition(&self, Condition { term, test }: &Condition, outer: &Outer<'_>) -> String {
        format!("{} {}", self.schema.model().spell_term(term), test.spell(|id| outer_name(outer, id)))
    }

    fn key_value(&self, value: &KeyValue, outer: &Outer<'_>) -> String {
        let name = |id| outer_name(outer, id);
        match value {
            KeyValue::One(operand) => format!("= {}", operand.spell(name)),
            KeyValue::Each(operand) => format!("in {}", operand.spell(name)),
            KeyValue::Absent => "is null".to_owned(),
            KeyValue::AllShards => "= each".to_owned(),
            KeyValue::AnyShard => "= any".to_owned(),
            KeyValue::Shard(identity) => format!("of ({})", list(identity.iter().map(|part| part.spell(name)))),
            KeyValue::Buckets { range, directory } => {
                let listed = directory.as_ref().map(|list| format!("listed in {}", self.schema[list.structure].name));
                format!("= each ({})", list(range.iter().map(|bound| self.condition(bound, outer)).chain(listed)))
            }
        }
    }

    fn join(&mut self, join: &Join, slots: &mut Vec<Slot<'a>>) {
        let outer = join.outer.iter().map(|(id, at)| (*id, slots.get(*at).cloned().unwrap_or_default())).collect();
        let title = match join.kind {
            JoinKind::One => "join one",
            JoinKind::Required => "join one, or drop the row",
            JoinKind::Many => "join many",
        };
        let outputs = self.section(title, |printer| printer.query(&join.plan, &outer));
        let source = match &join.plan.input {
            Input::Stored { lookup, .. } => self.schema[lookup.fetch.structure].name.clone(),
            Input::Union(_) | Input::Bands { .. } => "merged".to_owned(),
            Input::Embedded { rows, .. } => outer.get(rows).map(|slot| slot.name.clone()).unwrap_or_default(),
        };
        let names = match join.kind {
            JoinKind::Many => vec![format!("{source}[]")],
            _ => outputs.iter().map(|name| format!("{source}.{name}")).collect(),
        };
        for (at, name) in join.into.iter().zip(names) {
            slots.resize(slots.len().max(at + 1), Slot::default());
            slots[*at] = named(name);
        }
    }

    fn group(&mut self, grouping: &Grouping, slots: &[Slot<'a>]) -> Vec<Slot<'a>> {
        let keys: Vec<String> = grouping.keys.iter().map(|cell| cell_name(slots, *cell)).collect();
        let fold = |fold: &Fold| match *fold {
            Fold::Count => grouping.weight.map_or("count(*)".to_owned(), |at| format!("sum({})", slot_name(slots, at))),
            Fold::Sum { value, .. } => format!("sum({})", slot_name(slots, value)),
            Fold::Avg { value, .. } => format!("avg({})", slot_name(slots, value)),
            Fold::Min(value) => format!("min({})", slot_name(slots, value)),
            Fold::Max(value) => format!("max({})", slot_name(slots, value)),
        };
        self.line(if keys.is_empty() { "aggregate".to_owned() } else { format!("group by {}", keys.join(", ")) });
        keys.into_iter().chain(grouping.folds.iter().map(fold)).map(named).collect()
    }

    fn order(&mut self, plan: &QueryPlan, slots: &[Slot<'_>]) {
        let part = |(cell, descends): &(Cell, bool)| cell_name(slots, *cell) + if *descends { " desc" } else { "" };
        let is_one_row =
            matches!(&plan.input, Input::Stored { lookup, unnest } if unnest.is_empty() && lookup.is_one_key());
        let verb = match plan.stream {
            _ if plan.order.is_empty() || is_one_row => return,
            Some(stream) if stream.reverse => "stored in reverse of",
            Some(_) => "stored in order of",
            None => "sort by",
        };
        self.line(format_args!("{verb} {}", list(plan.order.iter().map(part))));
    }

    fn write(&mut self, plan: &WritePlan) {
        let (schema, model) = (self.schema, self.schema.model());
        let target =
            if plan.assumes { "if the guard refuses, read the written records" } else { "read the written records" };
        plan.target.iter().for_each(|read| self.pre_read(target.to_owned(), read));
        plan.holders.iter().for_each(|read| self.pre_read("find the copies".to_owned(), read));
        for ((_, hop), read) in &plan.seeds {
            self.pre_read(format!("read the named {}", model.spell_hop(*hop)), read);
        }
        for (_, read) in &plan.keyed {
            self.pre_read(format!("read the {} that a `where` names", model[read.mapping.entity].name), read);
        }
        for (action, read) in &plan.probes {
            self.pre_read(format!("look for the link of action {action}"), read);
        }
        for (_, read) in &plan.vacancies {
            self.pre_read(format!("check that the key of {} is free", model[read.mapping.entity].name), read);
        }
        for ((structure, _), read) in &plan.refills {
            self.pre_read(format!("refill a subset in {}", schema[*structure].name), read);
        }
        if let Some(locked) = &plan.locked {
            let known = list(locked.iter().map(|entity| model[*entity].name.clone()));
            let also = if known.is_empty() { "" } else { ", and each " };
            self.line(format_args!("lock in the journal what changes{also}{known}; then read again"));
        }
        if plan.notes() {
            self.line(format_args!(
                "note in the journal the old rows of {}",
                list(plan.noted.iter().map(|id| schema[*id].name.clone()))
            ));
        }
        for (verb, together) in [("commit to", true), ("then change", false)] {
            let changed = plan.structures.iter().filter(|(_, is_together)| **is_together == together);
            let names = list(changed.map(|(id, _)| schema[*id].name.clone()));
            if !names.is_empty() {
                self.line(format_args!("{verb} {names}"));
            }
        }
        if !plan.native.is_empty() {
            let fields = list(plan.native.iter().map(|field| model.spell_field(*field)));
            self.line(format_args!("add to or compare {fields} where it is stored"));
        }
        if !plan.amended.is_empty() {
            let names = list(plan.amended.iter().map(|id| schema[*id].name.clone()));
            self.line(format_args!("change the embeds of {names} in place"));
        }
        for (hop, read) in &plan.leftovers {
            self.pre_read(format!("then list what is left of {}", model.spell_hop(*hop)), read);
        }
        for Reread { subject, read, is_usual } in &plan.rereads {
            let what = if matches!(subject, Subject::Link(_)) { "the link" } else { &model[read.mapping.entity].name };
            self.pre_read(format!("{} read {what} again", if *is_usual { "then" } else { "if refused," }), read);
        }
        for (structure, _) in &plan.restocks {
            self.line(format_args!("then compare a subset in {} with its records", schema[*structure].name));
        }
        plan.creation.iter().for_each(|plan| self.section("if there is no record", |printer| printer.write(plan)));
    }

    fn pre_read(&mut self, title: String, read: &PreRead) {
        let outer = read.outer.iter().enumerate().map(|(at, id)| (*id, named(format!("key{}", at + 1)))).collect();
        self.section(title, |printer| printer.query(&read.plan, &outer));
    }
}
