//! Reading values out of the tree, noting each mistake and carrying on.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use super::tokens::is_name;
use crate::model::diagnostic::DiagnosticKind::{Duplicate, InvalidValue, LimitExceeded};
use crate::model::diagnostic::{Diagnostic, DiagnosticKind, ModelError};
use crate::model::{ByteSize, Count, Duration, EntityId, Node, QuantityError, Rate, Share, Source};
use crate::parse::limits;
use crate::parse::mistake::{Mistake, suggest};

/// A unit type, and the most of it that a model may state.
pub(crate) trait Quantity: FromStr<Err = QuantityError> + std::fmt::Display + Copy {
    const MOST: Self;

    fn amount(self) -> f64;
}

macro_rules! quantities {
    ($($unit:ident::$new:ident($most:expr).$get:ident;)*) => {$(
        impl Quantity for $unit {
            const MOST: Self = Self::$new($most);

            fn amount(self) -> f64 {
                self.$get()
            }
        }
    )*};
}

quantities! {
    Count::new(limits::COUNT).get;
    ByteSize::from_bytes(limits::BYTES).bytes;
    Duration::from_seconds(limits::SECONDS).seconds;
    Rate::per_second(limits::RATE).get;
    Share::new(1.0).get;
}

/// An entry of a map whose keys the user chose.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub name: &'a str,
    pub key: &'a Node,
    pub value: &'a Node,
}

/// The mistakes so far. A method that returns `None` has reported why.
pub(crate) struct Report<'a> {
    root: &'a Node,
    source: Option<&'a Source>,
    diagnostics: RefCell<Vec<Diagnostic>>,
    /// Mistakes met, repeats and excused ones included.
    met: Cell<usize>,
    /// Fields and relationships whose declarations are at fault, so that using them is no further mistake.
    /// `None` stands for any entity or any name.
    excused: RefCell<BTreeSet<(Option<EntityId>, Option<String>)>>,
    /// The map keys that have been used as fields, each under its whole name.
    pub(super) map_keys: RefCell<BTreeSet<(EntityId, String)>>,
}

impl<'a> Report<'a> {
    pub fn new(root: &'a Node, source: Option<&'a Source>) -> Self {
        Self {
            root,
            source,
            diagnostics: RefCell::default(),
            met: Cell::new(0),
            excused: RefCell::default(),
            map_keys: RefCell::default(),
        }
    }

    pub fn add(&self, node: &Node, mistake: Mistake) {
        if self.is_full() {
            return;
        }
        self.met.set(self.met.get() + 1);
        self.map_keys.borrow_mut().extend(mistake.missing.clone().filter(|_| mistake.is_map_key));
        if mistake.missing.as_ref().is_some_and(|(entity, name)| self.is_excused(*entity, name)) {
            return;
        }
        let location = self.source.map(|source| source.locate(source.narrow(node, mistake.span.clone())));
        let mut new = mistake.placed("", location);
        let mut all = self.diagnostics.borrow_mut();
        // An alias repeats its anchor's mistakes.
        if new.location.is_none() || !all.iter().any(|old| old.location == new.location && old.message == new.message) {
            let path = self.root.path_to(node).unwrap_or_default();
            new.path = path.strip_prefix('.').unwrap_or(&path).to_owned();
            all.push(new);
        }
    }

    pub fn say(&self, node: &Node, kind: DiagnosticKind, message: impl Into<String>, suggestion: impl Into<String>) {
        self.add(node, Mistake::new(kind, message, suggestion));
    }

    pub fn ok<T>(&self, node: &Node, result: Result<T, Mistake>) -> Option<T> {
        result.map_err(|mistake| self.add(node, mistake)).ok()
    }

    pub fn excuse(&self, entity: Option<EntityId>, name: Option<&str>) {
        self.excused.borrow_mut().insert((entity, name.map(str::to_owned)));
    }

    pub fn is_excused(&self, entity: EntityId, name: &str) -> bool {
        let excused = self.excused.borrow();
        let covers = |entity| excused.contains(&(entity, None)) || excused.contains(&(entity, Some(name.to_owned())));
        covers(None) || covers(Some(entity))
    }

    /// Whether to stop looking: suggestions are costly, and nobody reads this many.
    fn is_full(&self) -> bool {
        self.diagnostics.borrow().len() >= limits::MISTAKES || self.met.get() >= 10 * limits::MISTAKES
    }

    pub fn finish<T>(self, value: T) -> Result<T, ModelError> {
        let full = self.is_full();
        let mut diagnostics = self.diagnostics.into_inner();
        diagnostics.sort_by_key(|diagnostic| diagnostic.location.as_ref().map(|at| (at.line, at.column)));
        if full {
            let mistake = Mistake::new(LimitExceeded, "there may be more mistakes", "mend these and run again");
            diagnostics.push(mistake.placed("", diagnostics.last().and_then(|last| last.location.clone())));
        }
        if diagnostics.is_empty() { Ok(value) } else { Err(ModelError { diagnostics }) }
    }

    pub fn expected(&self, node: &Node, what: &str, suggestion: impl Into<String>) {
        self.say(node, InvalidValue, format!("expected {what}, found {}", node.describe()), suggestion);
    }

    pub fn text<'n>(&self, node: &'n Node) -> Option<&'n str> {
        if node.is_map() {
            self.expected(node, "a single value", "if this is text with `: ` in it, put it in quotes");
        } else if node.is_list() {
            self.expected(node, "a single value", "remove the brackets or dashes");
        }
        node.text().filter(|_| !self.is_full())
    }

    /// Runs a parser on a scalar.
    pub fn parse<T>(&self, node: &Node, parse: impl FnOnce(&str) -> Result<T, Mistake>) -> Option<T> {
        self.ok(node, parse(self.text(node)?))
    }

    pub fn flag(&self, node: &Node) -> Option<bool> {
        let flag = as_flag(node);
        if flag.is_none() {
            self.expected(node, "`true` or `false`", "write `true` or `false`");
        }
        flag
    }

    /// One of a few words, in any letter case and with `-`, `_` or spaces between its parts.
    pub fn keyword<T: Copy>(&self, node: &Node, what: &str, words: &[(&str, T)]) -> Option<T> {
        let text = self.text(node)?;
        let fold = |word: &str| word.to_lowercase().replace(['_', ' '], "-");
        let found = words.iter().find(|(word, _)| fold(word) == fold(text));
        if found.is_none() {
            self.expected(node, what, suggest(text, words.iter().map(|(word, _)| *word)));
        }
        found.map(|(_, value)| *value)
    }

    pub fn quantity<T: Quantity>(&self, node: &Node) -> Option<T> {
        self.parse(node, |text| {
            let quantity =
                text.parse::<T>().map_err(|error| Mistake::new(InvalidValue, error.message, error.suggestion))?;
            let (problem, suggestion) = match quantity.amount() {
                amount if amount > T::MOST.amount() => ("large", format!("the most is {}", T::MOST)),
                amount if amount > 0.0 && amount < limits::SMALLEST => ("small", "write 0".to_owned()),
                _ => return Ok(quantity),
            };
            Err(Mistake::new(LimitExceeded, format!("`{text}` is too {problem}"), suggestion))
        })
    }

    /// A count within `range`.
    pub fn number(&self, node: &Node, range: std::ops::RangeInclusive<f64>, whole: bool) -> Option<Count> {
        let count: Count = self.quantity(node)?;
        if range.contains(&count.get()) && (!whole || count.get().fract() == 0.0) {
            return Some(count);
        }
        let what = if whole { "a whole number" } else { "a number" };
        let upward = if *range.end() < limits::COUNT { format!("to {}", range.end()) } else { "up".to_owned() };
        let suggestion = format!("write {what} from {} {upward}", range.start());
        let bound = match count.get() {
            low if low < *range.start() => format!(" of at least {}", range.start()),
            high if high > *range.end() => format!(" of at most {}", range.end()),
            _ => String::new(),
        };
        self.expected(node, &format!("{what}{bound}"), suggestion);
        None
    }

    /// Whether `count` things are within `most`.
    pub fn within(&self, node: &Node, count: usize, most: usize) -> bool {
        if count > most {
            let message = format!("{count} items are too many here");
            self.say(node, LimitExceeded, message, format!("the most is {most}"));
        }
        count <= most
    }

    /// A map's entries, sorted by key. Of a repeated key, the first stays.
    pub fn entries<'n>(&self, node: &'n Node) -> Option<Vec<Entry<'n>>> {
        if !node.is_map() && !node.is_null() {
            self.expected(node, "a map", "write `name: value` entries, with a space after each colon");
            return None;
        }
        let mut entries = BTreeMap::new();
        for (key, value) in node.entries() {
            let Some(name) = self.text(key) else { continue };
            if entries.contains_key(name) {
                self.say(key, Duplicate, format!("`{name}` is given twice"), "remove or rename one of the two");
            } else {
                entries.insert(name, Entry { name, key, value });
            }
        }
        Some(entries.into_values().collect())
    }

    /// Entries whose keys are names, and of which there are at most `most`.
    pub fn declarations<'n>(&self, node: &'n Node, most: usize) -> Option<Vec<Entry<'n>>> {
        let entries = self.entries(node).filter(|entries| self.within(node, entries.len(), most))?;
        for entry in &entries {
            self.ok(entry.key, check_name(entry.name));
        }
        Some(entries)
    }
}

pub(super) fn as_flag(node: &Node) -> Option<bool> {
    match node.text()?.to_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

pub(super) fn check_name(name: &str) -> Result<(), Mistake> {
    if name.chars().count() > limits::NAME_CHARS {
        let suggestion = format!("keep it to {} characters", limits::NAME_CHARS);
        Err(Mistake::new(LimitExceeded, "this name is too long", suggestion))
    } else if is_name(name) {
        Ok(())
    } else {
        let suggestion = "use letters, digits and `_`, and don't start with a digit";
        // A combining accent or an invisible character would leave the user staring at a good-looking name.
        let unseen = name.chars().find(|c| !c.is_ascii() && !c.is_alphanumeric());
        let cause = unseen.map(|c| format!(": it holds U+{:04X}", u32::from(c))).unwrap_or_default();
        Err(Mistake::new(InvalidValue, format!("`{name}` is not a valid name{cause}"), suggestion))
    }
}
