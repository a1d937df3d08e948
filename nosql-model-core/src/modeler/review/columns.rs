//! Matching one table's columns to the paths of one entity.

use super::meanings::{self, Meanings, NOTHING};
use super::vocabulary::{Distance, EXACT, Meaning, Vocabulary};
use crate::backend::native::{Name, NativeColumn, NativeTable};
use crate::model::{EntityId, Hop, Model, Path};
use crate::parse::Mistake;
use crate::storage::structure::{Part, identity_paths};

/// The part that a column plays in its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Key,
    Stored,
    /// Only an index tells of it.
    Indexed {
        multikey: bool,
    },
}

/// A column that a table or one of its indexes names.
#[derive(Clone, Debug)]
pub(super) struct Mention<'a> {
    pub name: Name,
    pub place: Place,
    pub declared: Option<&'a NativeColumn>,
}

/// Each column once, the key's first.
pub(super) fn mentions<'a>(table: &'a NativeTable, meanings: Meanings<'_>) -> Vec<Mention<'a>> {
    let mut mentions: Vec<Mention<'a>> = Vec::new();
    let mut seen = std::collections::BTreeSet::new();
    let mut add = |name: &Name, place, declared| {
        mentions.extend(seen.insert(name.text.clone()).then(|| Mention { name: name.clone(), place, declared }));
    };
    table.key.names().for_each(|name| add(name, Place::Key, None));
    table.columns.iter().flatten().for_each(|column| add(&column.name, Place::Stored, Some(column)));
    for index in table.indexes.iter().filter(|index| index.unusable.is_none()) {
        let filtered = index.filter.iter().map(|(name, _)| name);
        index.key.names().for_each(|name| add(name, Place::Indexed { multikey: index.multikey }, None));
        filtered.chain(index.holds.iter().flatten()).for_each(|name| add(name, Place::Stored, None));
    }
    for column in meanings.columns(&table.name.text).filter(|_| table.columns.is_none()) {
        if !mentions.iter().any(|mention| mention.name.text.eq_ignore_ascii_case(column)) {
            let name = Name::new(column, table.name.span.clone());
            mentions.push(Mention { name, place: Place::Stored, declared: None });
        }
    }
    mentions
}

/// What came of looking for a column's meaning.
#[derive(Clone, Debug)]
pub(super) enum Match {
    Found(Meaning, Distance),
    Ambiguous(Vec<Meaning>, Distance),
    /// The user's meaning is none of this entity's.
    Refused(Mistake),
    /// The user said to leave it out.
    Dismissed,
    Unknown,
}

impl Match {
    pub fn meaning(&self) -> Option<&Meaning> {
        if let Self::Found(meaning, _) = self { Some(meaning) } else { None }
    }
}

/// One table, taken for one entity's.
pub(super) struct Matcher<'a> {
    pub model: &'a Model,
    pub entity: EntityId,
    /// The relationship whose links it holds, if that is known.
    pub link: Option<Hop>,
    pub vocabulary: &'a Vocabulary,
    pub meanings: Meanings<'a>,
    pub table: &'a NativeTable,
}

impl Matcher<'_> {
    /// A match for each mention. The key says which to-many relatives a row is of, and so what else it can hold.
    pub fn run(&self, mentions: &[Mention<'_>]) -> Vec<Match> {
        let linked: Vec<Vec<Hop>> = self.link.iter().map(|hop| vec![*hop]).collect();
        let first = self.assign(mentions, &linked);
        let keyed = mentions.iter().zip(&first).filter(|(mention, _)| mention.place == Place::Key);
        let parts = keyed.filter_map(|(_, found)| found.meaning()).flat_map(Meaning::parts);
        let expands = self.model.expansions(parts.filter_map(Part::path));
        if expands.is_empty() { first } else { self.assign(mentions, &expands) }
    }

    /// The nearest names choose first, and no two columns get one meaning.
    fn assign(&self, mentions: &[Mention<'_>], expands: &[Vec<Hop>]) -> Vec<Match> {
        let mut matches: Vec<Option<Match>> = mentions.iter().map(|mention| self.given(mention, expands)).collect();
        let options: Vec<Vec<(Distance, &Meaning)>> = (mentions.iter())
            .map(|mention| {
                let known = self.vocabulary.look_up(&mention.name.text);
                let mut options: Vec<_> = known.filter(|(_, meaning)| self.suits(mention, meaning, expands)).collect();
                // Of fields whose names differ only in case, a column is the one that it spells.
                let is_spelled = |(_, meaning): &(Distance, &Meaning)| meaning.spell(self.model) == mention.name.text;
                if options.iter().any(is_spelled) {
                    options.retain(is_spelled);
                }
                options
            })
            .collect();
        let distances: std::collections::BTreeSet<Distance> = options.iter().flatten().map(|(it, _)| *it).collect();
        for distance in distances {
            // One column's choice can leave another with a single option, so the ambiguous wait a turn.
            for is_last_turn in [false, true] {
                for at in 0..mentions.len() {
                    let near = options[at].iter().filter(|(it, _)| *it == distance && matches[at].is_none());
                    let mut free: Vec<Meaning> = near.map(|(_, meaning)| (*meaning).clone()).collect();
                    free.retain(|meaning| !matches.iter().flatten().any(|taken| taken.meaning() == Some(meaning)));
                    free.sort();
                    free.dedup();
                    narrow(&mut free, mentions, &matches);
                    match free.len() {
                        1 => matches[at] = free.pop().map(|meaning| Match::Found(meaning, distance)),
                        2.. if is_last_turn => matches[at] = Some(Match::Ambiguous(free, distance)),
                        _ => {}
                    }
                }
            }
        }
        matches.into_iter().map(|found| found.unwrap_or(Match::Unknown)).collect()
    }

    fn given(&self, mention: &Mention<'_>, expands: &[Vec<Hop>]) -> Option<Match> {
        let (model, name) = (self.model, &mention.name.text);
        match self.meanings.of_column(&self.table.name.text, name) {
            Some(NOTHING) => Some(Match::Dismissed),
            Some(text) => match meanings::parse(model, self.entity, text) {
                Ok(meaning) => Some(Match::Found(meaning, EXACT)),
                // A meaning for every table need not suit each one's entity.
                Err(mistake) => {
                    self.meanings.given(&format!("{}.{name}", self.table.name.text)).map(|_| Match::Refused(mistake))
                }
            },
            None if self.table.identity.as_ref() == Some(name) => {
                let key = identity_paths(model, self.entity, expands).into_iter().map(Part::from);
                Some(Match::Found(Meaning::Parts(key.collect()), EXACT))
            }
            None => None,
        }
    }

    fn suits(&self, mention: &Mention<'_>, meaning: &Meaning, expands: &[Vec<Hop>]) -> bool {
        let (model, declared) = (self.model, mention.declared);
        let is_collection = declared.is_some_and(|column| column.is_collection);
        let reaches = |path: &Path| {
            model.expansions([path]).iter().all(|route| match mention.place {
                _ if expands.contains(route) => true,
                // Rows for each of a parent's children are the children's own.
                Place::Key => route.last().is_some_and(|hop| model.is_link(*hop)),
                Place::Indexed { multikey } => multikey && route.len() == 1,
                Place::Stored => false,
            })
        };
        let fits = |part: &Part| {
            let Some(path) = part.path().filter(|path| reaches(path)) else { return false };
            let ty = &model[path.field].ty;
            match (part, mention.place) {
                (Part::Element(_), place) => matches!(place, Place::Key | Place::Indexed { multikey: true }),
                (_, Place::Key | Place::Indexed { .. }) => ty.is_ordered(),
                (_, Place::Stored) => {
                    let adds_up = ty.is_number() || declared.is_none_or(|column| !column.is_counter);
                    part.plain().is_some() && adds_up && (!is_collection || !ty.is_ordered())
                }
            }
        };
        match meaning {
            Meaning::Parts(parts) => {
                let is_nested = declared.is_some_and(|column| !column.fields.is_empty());
                parts.iter().all(|part| fits(part) && !(is_nested && part.path().is_some_and(|it| !it.hops.is_empty())))
            }
            Meaning::Total(total) => declared.is_some_and(|column| column.is_counter == total.is_additive()),
            Meaning::Relatives(hop) if model.is_many(*hop) => is_collection,
            Meaning::Relatives(_) => declared.is_some_and(|column| !column.fields.is_empty()),
        }
    }
}

/// Of several times that a bucket could be of, keeps the one that the key also holds.
fn narrow(options: &mut Vec<Meaning>, mentions: &[Mention<'_>], matches: &[Option<Match>]) {
    let is_keyed = |meaning: &Meaning| {
        let [Part::Term(term)] = meaning.parts() else { return false };
        let keyed = mentions.iter().zip(matches).filter(|(mention, _)| mention.place == Place::Key);
        let mut held = keyed.filter_map(|(_, found)| found.as_ref()?.meaning()).flat_map(Meaning::parts);
        held.any(|part| part.plain() == Some(&term.path))
    };
    if options.len() > 1 && options.iter().any(is_keyed) {
        options.retain(is_keyed);
    }
}
