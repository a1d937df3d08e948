//! Finding the entity whose records a table holds.

use std::cell::OnceCell;

use super::columns::{Match, Matcher, Mention, Place, mentions};
use super::meanings::{Meanings, NOTHING};
use super::vocabulary::{EXACT, LOOSE, Meaning, Vocabulary};
use super::words::{aliases, stems, words};
use crate::backend::native::NativeTable;
use crate::model::diagnostic::DiagnosticKind::{Conflict, TypeMismatch};
use crate::model::{EntityId, Hop, Model, Path};
use crate::parse::Mistake;
use crate::storage::structure::Part;

// The weight of each piece of evidence. Our own judgement.

/// The table has the entity's name, before any `_by_`.
const SAME_NAME: u32 = 12;
/// Its name ends in the entity's, as `user_videos` does. Each of that name's words adds one.
const ENDS_IN_NAME: u32 = 3;
const MENTIONS_NAME: u32 = 1;
/// A column is part of the entity's record.
const OWN_COLUMN: u32 = 3;
const COPIED_COLUMN: u32 = 2;
const LOOSE_COLUMN: u32 = 1;
/// The columns include all of the entity's key.
const WHOLE_KEY: u32 = 2;

/// The most paths that advice lists.
const LISTED: usize = 12;

/// Words that say what a table is, and not what it holds.
const FILLERS: [&str; 4] = ["table", "tbl", "collection", "ddb"];

/// A table, read as one entity's.
pub(super) struct TableMatch<'a> {
    pub entity: EntityId,
    pub link: Option<Hop>,
    pub columns: Vec<(Mention<'a>, Match)>,
    /// Whether the user, its name or all of its declared columns say so.
    pub is_sure: bool,
}

impl TableMatch<'_> {
    pub fn matched(&self, column: &str) -> Option<&Match> {
        self.columns.iter().find(|(mention, _)| mention.name.text == column).map(|(_, found)| found)
    }

    pub fn meaning(&self, column: &str) -> Option<&Meaning> {
        self.matched(column)?.meaning()
    }

    pub fn spell(&self, model: &Model) -> String {
        self.link.map_or_else(|| model[self.entity].name.clone(), |hop| model.spell_hop(hop))
    }

    /// How to give `column` a meaning, with the parts of the record that no column holds so far.
    pub fn advice(&self, model: &Model, table: &NativeTable, column: &str) -> String {
        let free = model.record_paths(self.entity).into_iter().filter(|path| self.paths().all(|held| held != path));
        let free: Vec<String> = free.take(LISTED).map(|path| format!("`{}`", model.spell(&path))).collect();
        let candidates =
            if free.is_empty() { String::new() } else { format!(" No column is yet {}.", free.join(" or ")) };
        let is_keyed = self.columns.iter().any(|(it, _)| it.name.text == column && it.place != Place::Stored);
        let forms = if is_keyed {
            " A key can also hold `month(at)`, `shard(8)` or `status,placed_at`, and `-` stands for a constant."
        } else {
            ""
        };
        format!("Add it to the model, or name it: `--map '{}.{column}=PATH'`.{candidates}{forms}", table.name.text)
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        self.columns.iter().filter_map(|(_, found)| found.meaning()).flat_map(Meaning::parts).filter_map(Part::plain)
    }

    /// The many-to-many relationship that each row is a link of, if any.
    fn relationship(&self, model: &Model) -> Option<crate::model::RelationshipId> {
        let expands = model.expansions(self.paths());
        self.link.or(expands.first().and_then(|route| route.first().copied())).map(|hop| hop.relationship)
    }
}

/// Finds subjects, and keeps each entity's vocabulary between tables.
pub(super) struct TableMatcher<'m> {
    model: &'m Model,
    meanings: Meanings<'m>,
    vocabularies: Vec<OnceCell<Vocabulary>>,
}

impl<'m> TableMatcher<'m> {
    pub fn new(model: &'m Model, meanings: Meanings<'m>) -> Self {
        Self { model, meanings, vocabularies: model.entities().map(|_| OnceCell::new()).collect() }
    }

    pub fn vocabulary(&self, entity: EntityId) -> &Vocabulary {
        self.vocabularies[entity.index()].get_or_init(|| Vocabulary::new(self.model, entity))
    }

    pub fn is_dismissed(&self, table: &NativeTable) -> bool {
        self.meanings.given(&table.name.text) == Some(NOTHING)
    }

    /// `None` if the table is like nothing in the model.
    pub fn find<'a>(&self, table: &'a NativeTable) -> Result<Option<TableMatch<'a>>, Mistake> {
        let (model, name) = (self.model, &table.name.text);
        let mentions = mentions(table, self.meanings);
        let read_as = |entity, link| {
            let matcher =
                Matcher { model, entity, link, vocabulary: self.vocabulary(entity), meanings: self.meanings, table };
            TableMatch {
                entity,
                link,
                is_sure: true,
                columns: mentions.iter().cloned().zip(matcher.run(&mentions)).collect(),
            }
        };
        if let Some(given) = self.meanings.given(name) {
            let (entity, link) = self.parse(given).map_err(|mistake| mistake.at(table.name.span.clone()))?;
            return Ok(Some(read_as(entity, link)));
        }
        let title = title(name);
        let mut scored: Vec<(u32, TableMatch<'a>)> = Vec::new();
        for (entity, _) in model.entities() {
            let (likeness, link) = self.likeness(&title, entity);
            let mut subject = read_as(entity, link);
            let is_known = |(_, found): &(Mention<'_>, Match)| !matches!(found, Match::Unknown);
            subject.is_sure =
                likeness >= ENDS_IN_NAME || (table.columns.is_some() && subject.columns.iter().all(is_known));
            scored.extend(score(model, table, &subject, likeness).map(|score| (score, subject)));
        }
        let best = scored.iter().map(|(score, _)| *score).max();
        scored.retain(|(score, _)| Some(*score) == best);
        // A table of links is the same from either side.
        scored.dedup_by(|(_, a), (_, b)| {
            a.relationship(model).is_some() && a.relationship(model) == b.relationship(model)
        });
        if let [(_, first), _, ..] = &scored[..] {
            let names: Vec<String> = scored.iter().map(|(_, subject)| subject.spell(model)).collect();
            let message = format!("`{name}` could hold `{}`", names.join("` or `"));
            let suggestion =
                format!("choose with `--map {name}={}`, or leave it out with `--map {name}=-`", first.spell(model));
            return Err(Mistake::new(Conflict, message, suggestion).at(table.name.span.clone()));
        }
        Ok(scored.pop().map(|(_, subject)| subject))
    }

    fn parse(&self, given: &str) -> Result<(EntityId, Option<Hop>), Mistake> {
        let model = self.model;
        let Some((entity, side)) = given.split_once('.') else { return Ok((model.parse_entity(given)?, None)) };
        let entity = model.parse_entity(entity)?;
        match model.parse_route(entity, side)?[..] {
            [hop] if model.is_link(hop) => Ok((entity, Some(hop))),
            _ => Err(Mistake::new(
                TypeMismatch,
                format!("`{given}` is not many-to-many"),
                "name the entity that it leads to",
            )),
        }
    }

    /// How much a table's title is like an entity's name, or like one of its links', as `article_tags` is.
    fn likeness(&self, title: &[String], entity: EntityId) -> (u32, Option<Hop>) {
        let model = self.model;
        let of = |name: Vec<String>| match stems(&name) {
            stems
                if stems.concat() == self::stems(title).concat()
                    || self::stems(&[name.concat()]) == self::stems(title) =>
            {
                SAME_NAME
            }
            stems if self::stems(title).ends_with(&stems) => ENDS_IN_NAME + stems.len() as u32,
            stems if self::stems(title).windows(stems.len().max(1)).any(|run| run == stems) => MENTIONS_NAME,
            _ => 0,
        };
        let name = &model[entity].name;
        let links = model[entity].hops.iter().filter(|hop| model.is_link(**hop));
        let links = links.map(|hop| (of([words(name), words(&model.side(*hop).name)].concat()), Some(*hop)));
        let own = aliases(name).into_iter().map(|alias| (of(alias), None));
        links.filter(|(likeness, _)| *likeness > MENTIONS_NAME).chain(own).max_by_key(|(it, _)| *it).unwrap_or_default()
    }
}

/// The words of a table's name that say what it holds.
fn title(name: &str) -> Vec<String> {
    let words = words(name).into_iter().take_while(|word| word != "by");
    words.filter(|word| !FILLERS.contains(&word.as_str())).collect()
}

/// `None` if too little speaks for the subject: a key alone may only refer to its records.
fn score(model: &Model, table: &NativeTable, subject: &TableMatch<'_>, likeness: u32) -> Option<u32> {
    let record = model.record_paths(subject.entity);
    // `carts.user_id` refers to a user. With no other column to go by, it doesn't make carts the users.
    let only_refers = |parts: &[Part], distance| {
        table.columns.is_none()
            && likeness == 0
            && distance > EXACT
            && parts.iter().filter_map(Part::path).eq(&model[subject.entity].key)
    };
    let weigh = |meaning: &Meaning, distance| match meaning.parts() {
        parts if only_refers(parts, distance) => 0,
        _ if distance >= LOOSE => LOOSE_COLUMN,
        parts if parts.iter().all(|part| part.path().is_none_or(|path| record.contains(path))) => OWN_COLUMN,
        _ => COPIED_COLUMN,
    };
    let named = || {
        let heeded = subject.columns.iter().filter(|(_, found)| !matches!(found, Match::Dismissed));
        heeded.filter(|(mention, _)| table.identity.as_ref() != Some(&mention.name.text))
    };
    let weights = named().map(|(mention, found)| match found {
        Match::Found(meaning, distance) => (mention.place, weigh(meaning, *distance)),
        Match::Ambiguous(meanings, distance) => {
            (mention.place, meanings.iter().map(|it| weigh(it, *distance)).min().unwrap_or(0))
        }
        _ => (mention.place, 0),
    });
    let weights: Vec<(Place, u32)> = weights.collect();
    let matched = weights.iter().filter(|(_, weight)| *weight > 0).count();
    let has_content = weights.iter().any(|(place, weight)| *place != Place::Key && *weight > 0)
        || weights.iter().all(|(place, weight)| *place == Place::Key && *weight > 0) && (matched > 1 || likeness > 0);
    let is_keyed = weights.iter().all(|(place, weight)| *place != Place::Key || *weight > 0);
    let is_likely = likeness == SAME_NAME
        || (likeness >= ENDS_IN_NAME && (table.columns.is_none() || 2 * matched >= weights.len()))
        || (has_content && (2 * matched > weights.len() || (likeness > 0 && is_keyed)));
    let has_key = model[subject.entity].key.iter().all(|path| subject.paths().any(|held| held == path));
    let columns: u32 = weights.iter().map(|(_, weight)| weight).sum();
    is_likely.then_some(likeness + columns + if has_key && table.identity.is_none() { WHOLE_KEY } else { 0 })
}
