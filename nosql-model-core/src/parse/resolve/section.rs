//! A map with a fixed set of keys.

use std::collections::BTreeMap;

use super::report::{Entry, Quantity, Report, as_flag};
use crate::model::diagnostic::DiagnosticKind::{Conflict, Duplicate, MissingKey, UnknownKey};
use crate::model::{Count, Node, Share};
use crate::parse::limits;
use crate::parse::mistake::{nearest, suggest};

/// Keys that are harmless where they don't apply, as long as they are `false`.
const FLAGS: [&str; 5] = ["if_absent", "monotonic", "optional", "owned", "unique"];

/// The entries of an entity, a read or the like. A key with an empty value counts as left out.
pub(super) struct Section<'a> {
    pub report: &'a Report<'a>,
    /// Where to point when something is missing: the section's name, if it has one.
    pub head: &'a Node,
    /// `an entity`, `a read`.
    noun: &'static str,
    entries: BTreeMap<&'static str, Entry<'a>>,
}

impl<'a> Section<'a> {
    pub fn open(
        report: &'a Report<'a>,
        head: &'a Node,
        node: &'a Node,
        noun: &'static str,
        keys: &[&'static str],
    ) -> Option<Self> {
        let mut entries = BTreeMap::new();
        let mut unknown = Vec::new();
        for entry in report.entries(node)? {
            match keys.iter().find(|key| key.eq_ignore_ascii_case(entry.name)) {
                Some(key) if entries.insert(*key, entry).is_some() => {
                    report.say(entry.key, Duplicate, format!("`{key}` is given twice"), "remove one of the two");
                }
                Some(_) => {}
                None => unknown.push(entry),
            }
        }
        for entry in unknown.into_iter().take(limits::MISTAKES) {
            let suggestion = match nearest(entry.name, keys.iter().copied()) {
                // Reading it as the key that was meant finds the mistakes within it, and spares a "missing key".
                Some(meant) => {
                    entries.entry(meant).or_insert(entry);
                    format!("did you mean `{meant}`?")
                }
                None if entry.value.is_null() && entry.name.contains(|c: char| c == ' ' || c.is_ascii_digit()) => {
                    "inside { }, a comma ends the value before it: put that value in quotes".to_owned()
                }
                None => suggest(entry.name, keys.iter().copied()),
            };
            report.say(entry.key, UnknownKey, format!("{noun} has no key `{}`", entry.name), suggestion);
        }
        entries.retain(|_, entry| !entry.value.is_null());
        Some(Self { report, head, noun, entries })
    }

    pub fn get(&self, key: &str) -> Option<&'a Node> {
        self.entries.get(key).map(|entry| entry.value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries.contains_key(key)
    }

    pub fn require(&self, key: &str, example: &str) -> Option<&'a Node> {
        if !self.has(key) {
            let message = format!("{} needs `{key}`", self.noun);
            self.report.say(self.head, MissingKey, message, format!("add it, as in `{key}: {example}`"));
        }
        self.get(key)
    }

    /// Reports and drops each of `keys` that is there. The message reads "`key` {reason}".
    pub fn forbid(&mut self, keys: &[&str], reason: &str, suggestion: &str) {
        for key in keys {
            let is_off = |entry: &Entry<'_>| FLAGS.contains(key) && as_flag(entry.value) == Some(false);
            if let Some(entry) = self.entries.remove(*key).filter(|entry| !is_off(entry)) {
                self.report.say(entry.key, Conflict, format!("`{key}` {reason}"), suggestion);
            }
        }
    }

    /// The one of `keys` that is there.
    pub fn one_of(&mut self, keys: &[&'static str]) -> Option<(&'static str, &'a Node)> {
        let mut given: Vec<_> = keys.iter().filter_map(|key| Some((*key, self.get(key)?))).collect();
        given.sort_by_key(|(_, node)| node.span.start);
        let listed = format!("`{}`", keys.join("`, `"));
        let Some((first, others)) = given.split_first() else {
            self.report.say(self.head, MissingKey, format!("{} needs one of {listed}", self.noun), "add one");
            return None;
        };
        for (key, _) in others {
            self.forbid(&[key], &format!("can't go with `{}`", first.0), &format!("keep exactly one of {listed}"));
        }
        others.is_empty().then_some(*first)
    }

    pub fn about(&self) -> Option<String> {
        self.report.text(self.get("about")?).map(str::to_owned)
    }

    /// Names of a relational database, which may be any text.
    pub fn names(&self, key: &str) -> Vec<String> {
        self.items(key, limits::CLAUSES).iter().filter_map(|node| self.report.text(node)).map(str::to_owned).collect()
    }

    pub fn flag(&self, key: &str) -> bool {
        self.get(key).and_then(|node| self.report.flag(node)).unwrap_or(false)
    }

    pub fn quantity<T: Quantity>(&self, key: &str) -> Option<T> {
        self.report.quantity(self.get(key)?)
    }

    /// A whole count above zero.
    pub fn bound(&self, key: &str) -> Option<Count> {
        self.report.number(self.get(key)?, 1.0..=limits::COUNT, true)
    }

    /// `optional`, which is a flag or the share that is absent.
    pub fn optional(&self) -> (bool, Option<Share>) {
        match self.get("optional").map(as_flag) {
            None => (false, None),
            Some(Some(flag)) => (flag, None),
            Some(None) => (true, self.quantity("optional")),
        }
    }

    /// The items of a list, of which there are at most `most`.
    pub fn items(&self, key: &str, most: usize) -> &'a [Node] {
        let node = self.get(key).filter(|node| self.report.within(node, node.items().len(), most));
        node.map_or(&[], Node::items)
    }

    /// Reports `low` if it is above `high`. Each is a key and its value.
    pub fn check_order<T: Quantity>(&self, low: (&str, Option<T>), high: (&str, Option<T>)) {
        if let (Some(node), Some(bound), Some(least), Some(most)) = (self.get(low.0), self.get(high.0), low.1, high.1)
            && least.amount() > most.amount()
        {
            let message = format!("`{}` is above `{}`, which is {}", low.0, high.0, bound.describe());
            self.report.say(node, Conflict, message, format!("lower `{}` or raise `{}`", low.0, high.0));
        }
    }
}
