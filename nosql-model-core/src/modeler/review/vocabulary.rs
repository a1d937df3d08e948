//! The names that a schema's author may have given to what an entity's rows can hold.

use std::collections::BTreeMap;

use super::words::{aliases, stems, words};
use crate::model::value::{TimeUnit, Type};
use crate::model::{EntityId, Hop, Model, Path, Term};
use crate::storage::structure::{Part, Total};

/// The most relationships in a path that is matched unasked, and the most such routes from one entity.
const HOPS: usize = 3;
const ROUTES: usize = 200;

/// How far a name is from the model's own; the least wins. Each relationship on the way adds one.
pub(super) type Distance = u32;

pub(super) const EXACT: Distance = 0;
/// `order_id` for an order's `id`, `customer` for `customer.id`, `is_open` for `open`.
const IMPLIED: Distance = 2;
/// `hotel_id` for `room.hotel.id`.
const SHORTENED: Distance = 4;
/// `user_id` for `author.id`.
const BY_ENTITY: Distance = 5;
/// Added for `added_date` in place of `added_at`. From here on, a match is weak evidence of whose table it is.
pub(super) const LOOSE: Distance = 10;
/// `day` for `day(at)`.
const PERIOD: Distance = 14;
/// `title` for `article.title`.
const BARE: Distance = 16;

/// Words that only say that a field is a time. `date` comes last, as it may rather be a bucket.
const TIME_WORDS: [&str; 7] = ["at", "on", "ts", "time", "timestamp", "datetime", "date"];

/// What a native column can stand for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Meaning {
    /// One value, or several that a key joins.
    Parts(Vec<Part>),
    Total(Total),
    Relatives(Hop),
}

impl Meaning {
    pub fn of(path: Path) -> Self {
        Self::Parts(vec![path.into()])
    }

    pub fn parts(&self) -> &[Part] {
        if let Self::Parts(parts) = self { parts } else { &[] }
    }

    pub fn spell(&self, model: &Model) -> String {
        match self {
            Self::Parts(parts) => parts.iter().map(|part| part.spell(model)).collect::<Vec<_>>().join(","),
            Self::Total(total) => total.spell(model),
            Self::Relatives(hop) => model.side(*hop).name.clone(),
        }
    }
}

/// Meanings by their names' letters, and by their names' stems.
#[derive(Default)]
pub(super) struct Vocabulary([BTreeMap<String, Vec<(Distance, Meaning)>>; 2]);

fn spellings(words: &[String]) -> [String; 2] {
    [words.concat(), stems(words).concat()]
}

fn word(text: &str) -> Vec<String> {
    vec![text.to_owned()]
}

impl Vocabulary {
    pub fn new(model: &Model, entity: EntityId) -> Self {
        let mut vocabulary = Self::default();
        for route in routes(model, entity) {
            for field in &model[model.end(entity, &route)].fields {
                vocabulary.add_path(model, entity, Path { hops: route.clone(), field: *field });
            }
            if let Some(hop) = route.last() {
                vocabulary.add_reference(model, &route, *hop);
            }
        }
        let own = &model[entity];
        let names = aliases(&own.name);
        if let [key] = &own.key[..] {
            names.iter().for_each(|name| vocabulary.add(&[name], SHORTENED, Meaning::of(key.clone())));
        }
        let count = Meaning::Total(Total::Count);
        for counting in ["count", "counter", "num", "total"].map(word) {
            vocabulary.add(&[&counting], LOOSE, count.clone());
            names.iter().for_each(|name| vocabulary.add_either_way(name, &counting, IMPLIED, &count));
        }
        names.iter().for_each(|name| vocabulary.add(&[name], LOOSE, count.clone()));
        for hop in &own.hops {
            let name = words(&model.side(*hop).name);
            vocabulary.add(&[&name], EXACT, Meaning::Relatives(*hop));
            vocabulary.add(&[&name, &word("ids")], IMPLIED, Meaning::Relatives(*hop));
        }
        own.fields.iter().for_each(|field| vocabulary.add_derived(model, Path::own(*field)));
        vocabulary
    }

    /// What `name` can mean, in no order. A match that needs the stems ranks just after one that doesn't.
    pub fn look_up(&self, name: &str) -> impl Iterator<Item = (Distance, &Meaning)> {
        let found = self.0.iter().zip(spellings(&words(name))).zip(0..);
        found.flat_map(|((known, spelling), stemmed)| {
            let meanings = known.get(&spelling).into_iter().flatten();
            meanings.map(move |(distance, meaning)| (distance + stemmed, meaning))
        })
    }

    fn add(&mut self, pieces: &[&Vec<String>], distance: Distance, meaning: Meaning) {
        let words: Vec<String> = pieces.iter().copied().flatten().cloned().collect();
        for (known, spelling) in self.0.iter_mut().zip(spellings(&words)) {
            known.entry(spelling).or_default().push((distance, meaning.clone()));
        }
    }

    fn add_either_way(&mut self, first: &Vec<String>, second: &Vec<String>, distance: Distance, meaning: &Meaning) {
        self.add(&[first, second], distance, meaning.clone());
        self.add(&[second, first], distance, meaning.clone());
    }

    fn add_path(&mut self, model: &Model, entity: EntityId, path: Path) {
        let field = &model[path.field];
        let (name, owners) = (words(&field.name), aliases(&model[field.entity].name));
        let mut names = vec![(EXACT, name.clone())];
        names.extend(owners.iter().filter_map(|owner| Some((IMPLIED, name.strip_prefix(&owner[..])?.to_vec()))));
        if field.ty == Type::Bool {
            let bare = name.strip_prefix(&word("is")[..]).map(<[_]>::to_vec);
            names.push((IMPLIED, bare.unwrap_or_else(|| [word("is"), name.clone()].concat())));
        }
        if field.ty.is_time() {
            let ending =
                |time: &str| (LOOSE + 2 * Distance::from(time == "date"), [untimed(&name), word(time)].concat());
            names.extend(TIME_WORDS.map(ending));
            names.push((LOOSE, untimed(&name)));
        }
        let mut prefixes = prefixes(model, &path.hops);
        match path.hops.len() as Distance {
            0 => prefixes.extend(aliases(&model[entity].name).into_iter().map(|owner| (IMPLIED, owner))),
            // A bare `id` is never a relative's.
            _ if name == ["id"] => {}
            hops => prefixes.push((BARE + 2 * hops, Vec::new())),
        }
        for (near, prefix) in &prefixes {
            for (far, name) in names.iter().filter(|(_, name)| !name.is_empty()) {
                self.add(&[prefix, name], near + far, Meaning::of(path.clone()));
            }
        }
    }

    /// A relationship's name, alone or with `id`, for its target's key.
    fn add_reference(&mut self, model: &Model, route: &[Hop], last: Hop) {
        let key = &model[model.target(last)].key;
        let meaning = Meaning::Parts(key.iter().map(|path| path.under(route).into()).collect());
        for (distance, prefix) in prefixes(model, route) {
            self.add(&[&prefix], distance + IMPLIED, meaning.clone());
            self.add(&[&prefix, &word("id")], distance + 2 * IMPLIED, meaning.clone());
        }
    }

    /// The periods, elements and totals of one of the entity's own fields.
    fn add_derived(&mut self, model: &Model, path: Path) {
        let field = &model[path.field];
        let name = words(&field.name);
        if matches!(field.ty, Type::List(_) | Type::Set(_)) {
            for lead in [Vec::new(), word("each")] {
                self.add(&[&lead, &name], EXACT, Meaning::Parts(vec![Part::Element(path.clone())]));
            }
        }
        if field.ty.is_number() {
            let sum = Total::Sum(path.clone());
            let totals = [
                ("sum", sum.clone()),
                ("total", sum),
                ("min", Total::Min(path.clone())),
                ("max", Total::Max(path.clone())),
            ];
            for (function, total) in totals {
                self.add_either_way(&name, &word(function), SHORTENED, &Meaning::Total(total));
            }
        }
        let is_period =
            |unit: &TimeUnit| field.ty == Type::Timestamp || (field.ty == Type::Date && *unit > TimeUnit::Day);
        for unit in TimeUnit::ALL.into_iter().filter(is_period) {
            let meaning = Meaning::Parts(vec![Part::Term(Term { path: path.clone(), truncate: Some(unit) })]);
            let others: &[&str] = match unit {
                TimeUnit::Hour => &["yyyymmddhh"],
                TimeUnit::Day => &["yyyymmdd", "date"],
                TimeUnit::Month => &["yyyymm", "yearmonth"],
                TimeUnit::Week | TimeUnit::Year => &[],
            };
            for period in others.iter().copied().chain([unit.name()]).map(word) {
                for other in [Vec::new(), word("bucket"), name.clone(), untimed(&name)] {
                    self.add_either_way(&period, &other, PERIOD, &meaning);
                }
            }
        }
    }
}

/// `placed_at` as `placed`.
fn untimed(name: &[String]) -> Vec<String> {
    match name {
        [rest @ .., last] if TIME_WORDS.contains(&last.as_str()) => rest.to_vec(),
        _ => name.to_vec(),
    }
}

/// What may come before a field's name to say that it lies along `route`.
fn prefixes(model: &Model, route: &[Hop]) -> Vec<(Distance, Vec<String>)> {
    let mut prefixes = vec![(EXACT, words(&model.spell_route(route)))];
    if let Some(last) = route.last() {
        let further = 2 * (route.len() as Distance - 1) + Distance::from(route.iter().any(|hop| model.is_many(*hop)));
        prefixes.push((SHORTENED + further, words(&model.side(*last).name)));
        prefixes.extend(aliases(&model[model.target(*last)].name).into_iter().map(|name| (BY_ENTITY + further, name)));
    }
    prefixes
}

/// Short routes that never turn back and have at most one to-many hop, shortest first.
fn routes(model: &Model, entity: EntityId) -> Vec<Vec<Hop>> {
    let mut routes = vec![Vec::new()];
    let mut next = 0;
    while let Some(route) = routes.get(next).filter(|route| route.len() < HOPS && routes.len() < ROUTES).cloned() {
        let has_many = route.iter().any(|hop| model.is_many(*hop));
        let onward = |hop: &&Hop| route.last() != Some(&hop.reversed()) && !(has_many && model.is_many(**hop));
        routes.extend(
            model[model.end(entity, &route)].hops.iter().filter(onward).map(|hop| [&route[..], &[*hop]].concat()),
        );
        next += 1;
    }
    routes
}
