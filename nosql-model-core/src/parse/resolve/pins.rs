//! Pins.

use std::collections::{BTreeMap, BTreeSet};

use super::report::Report;
use super::section::Section;
use crate::model::diagnostic::DiagnosticKind::{Conflict, LimitExceeded, TypeMismatch};
use crate::model::{EntityId, FieldId, Hop, KeyPart, Model, Node, Path, Pin};
use crate::parse::{Mistake, limits, schema};

/// The most equally short ways along which one pin copies a field.
const MOST_WAYS: usize = 8;

/// The pins, sorted and distinct. Unless `all_related`, a relationship was at fault, and a copy's path may need it.
pub(super) fn pins(report: &Report<'_>, model: &Model, items: &[Node], all_related: bool) -> Vec<Pin> {
    let mut pins = BTreeSet::new();
    for item in items {
        let new = pin(report, model, item, all_related).unwrap_or_default();
        let clash = new.first().and_then(|new| pins.iter().find(|old| contradicts(old, new) || contradicts(new, old)));
        if let Some(old) = clash {
            report.say(item, Conflict, format!("this contradicts `{}`", spell(model, old)), "remove one of the two");
        }
        pins.extend(new);
    }
    pins.into_iter().collect()
}

fn pin(report: &Report<'_>, model: &Model, item: &Node, all_related: bool) -> Option<Vec<Pin>> {
    let mut section = Section::open(report, item, item, "a pin", schema::Pin::KEYS)?;
    let (key, node) = section.one_of(&["embed", "reference", "copy", "never_copy"])?;
    if key != "copy" {
        section.forbid(&["into"], "is only for `copy`", "remove it");
    }
    let hop = || report.parse(node, |text| model.parse_hop(text));
    let field = || report.parse(node, |text| parse_field(model, text));
    match key {
        "embed" => Some(vec![Pin::Embed(hop()?)]),
        "reference" => Some(vec![Pin::Reference(hop()?)]),
        "never_copy" => Some(vec![Pin::NeverCopy(field()?)]),
        _ => {
            let field = field();
            let into = report.parse(section.require("into", "Order")?, |name| model.parse_entity(name))?;
            let field = field.filter(|_| all_related)?;
            let routes = report.ok(node, shortest_routes(model, into, model[field].entity))?;
            Some(routes.into_iter().map(|hops| Pin::Copy { into, path: Path { hops, field } }).collect())
        }
    }
}

fn parse_field(model: &Model, text: &str) -> Result<FieldId, Mistake> {
    let (entity, name) = model.parse_qualified(text)?;
    match model.parse_member(entity, name)? {
        KeyPart::Field(field) => Ok(field),
        KeyPart::Reference(_) => Err(Mistake::new(TypeMismatch, format!("`{text}` is a relationship"), "name a field")),
    }
}

/// Every shortest to-one route of at least one hop.
fn shortest_routes(model: &Model, from: EntityId, to: EntityId) -> Result<Vec<Vec<Hop>>, Mistake> {
    let mut reached = BTreeMap::from([(from, vec![Vec::<Hop>::new()])]);
    let mut seen = BTreeSet::new();
    let (start, end) = (&model[from].name, &model[to].name);
    for _ in 0..limits::HOPS {
        let mut next = BTreeMap::<_, Vec<_>>::new();
        for (entity, routes) in reached.iter().filter(|(entity, _)| seen.insert(**entity)) {
            for hop in model[*entity].hops.iter().filter(|hop| !model.is_many(**hop)) {
                let onward = routes.iter().filter(|route| route.last() != Some(&hop.reversed()));
                let ways = next.entry(model.target(*hop)).or_default();
                let room = MOST_WAYS + 1 - ways.len();
                ways.extend(onward.take(room).map(|route| [route.as_slice(), &[*hop]].concat()));
            }
        }
        match next.remove(&to).unwrap_or_default() {
            routes if routes.is_empty() => reached = next,
            routes if routes.len() <= MOST_WAYS => return Ok(routes),
            _ => {
                let message = format!("more than {MOST_WAYS} equally short paths lead from `{start}` to `{end}`");
                return Err(Mistake::new(LimitExceeded, message, "remove the pin, and let the reads decide"));
            }
        }
    }
    let message = format!("no to-one path leads from `{start}` to `{end}`");
    Err(Mistake::new(TypeMismatch, message, "a record can copy only from a relative that it has one of"))
}

fn contradicts(a: &Pin, b: &Pin) -> bool {
    match (a, b) {
        (Pin::Embed(a), Pin::Reference(b)) => a == b,
        (Pin::Embed(a), Pin::Embed(b)) => *a == b.reversed(),
        (Pin::Copy { path, .. }, Pin::NeverCopy(field)) => path.field == *field,
        _ => false,
    }
}

fn spell(model: &Model, pin: &Pin) -> String {
    match pin {
        Pin::Embed(hop) => format!("embed: {}", model.spell_hop(*hop)),
        Pin::Reference(hop) => format!("reference: {}", model.spell_hop(*hop)),
        Pin::Copy { into, path } => format!("copy: {}, into: {}", model.spell_field(path.field), model[*into].name),
        Pin::NeverCopy(field) => format!("never_copy: {}", model.spell_field(*field)),
    }
}
