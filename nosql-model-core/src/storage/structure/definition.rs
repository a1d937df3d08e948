//! A structure as it is chosen, before its columns are laid out.

use std::collections::BTreeSet;

use super::{Form, Role, Total};
use crate::model::{Condition, EntityId, FieldId, Hop, Model, Path, Term};

/// One part of a key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Part {
    Term(Term),
    Element(Path),
    Shard(u32),
    /// Only in an index or a ranking of totals.
    Total(Total),
}

impl Part {
    pub(crate) fn path(&self) -> Option<&Path> {
        match self {
            Part::Term(term) => Some(&term.path),
            Part::Element(path) => Some(path),
            Part::Shard(_) | Part::Total(_) => None,
        }
    }

    /// The path whose value the part holds as it is.
    pub(crate) fn plain(&self) -> Option<&Path> {
        match self {
            Part::Term(Term { path, truncate: None }) => Some(path),
            _ => None,
        }
    }

    pub(crate) fn map_path(&self, change: impl FnOnce(&Path) -> Path) -> Part {
        match self {
            Part::Term(term) => Part::Term(Term { path: change(&term.path), truncate: term.truncate }),
            Part::Element(path) => Part::Element(change(path)),
            Part::Shard(_) | Part::Total(_) => self.clone(),
        }
    }

    pub(crate) fn spell(&self, model: &Model) -> String {
        match self {
            Part::Term(Term { path, truncate: None }) => model.spell(path),
            Part::Term(term) => model.spell_term(term),
            Part::Element(path) => format!("each({})", model.spell(path)),
            Part::Shard(count) => format!("shard({count})"),
            Part::Total(total) => total.spell(model),
        }
    }
}

impl From<Path> for Part {
    fn from(path: Path) -> Self {
        Part::Term(path.into())
    }
}

/// What the rows of a structure or embed hold, and their order.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Content {
    /// Each part, and whether it descends.
    pub(crate) sort: Vec<(Part, bool)>,
    pub(crate) filter: BTreeSet<Condition>,
    pub(crate) stores: BTreeSet<Path>,
    /// `Some` if rows are groups.
    pub(crate) totals: Option<BTreeSet<Total>>,
    /// Sorted.
    pub(crate) embeds: Vec<EmbedDefinition>,
}

impl Content {
    /// Whether both have a row for the same things, in the same order.
    pub(crate) fn same_rows(&self, other: &Content) -> bool {
        self.sort == other.sort
            && self.filter == other.filter
            && self.totals.as_ref().map(BTreeSet::is_empty) == other.totals.as_ref().map(BTreeSet::is_empty)
    }

    /// Takes on all that `other` stores.
    pub(crate) fn absorb(&mut self, other: &Content) {
        self.stores.extend(other.stores.iter().cloned());
        if let (Some(totals), Some(more)) = (&mut self.totals, &other.totals) {
            totals.extend(more.iter().cloned());
        }
        other.embeds.iter().for_each(|embed| self.embed(embed));
    }

    /// Stores all of a record that lives inside the parent that `hop` starts from.
    pub(crate) fn store_record(&mut self, model: &Model, hop: Hop) {
        let paths = model.record_paths(model.target(hop));
        self.stores.extend(paths.into_iter().filter(|path| path.hops.first() != Some(&hop.reversed())));
    }

    /// Adds an embed, or widens one that holds the same relatives.
    pub(crate) fn embed(&mut self, embed: &EmbedDefinition) {
        match self.embeds.iter_mut().find(|held| held.covers(embed)) {
            Some(held) => {
                held.limit = held.limit.zip(embed.limit).map(|(a, b)| a.max(b)).filter(|_| held.role != Role::Home);
                held.content.absorb(&embed.content);
                let keyed = embed.content.sort.iter().filter_map(|(part, _)| part.path());
                if held.content.totals.is_none() {
                    held.content.stores.extend(keyed.chain(embed.content.filter.iter().map(|c| &c.term.path)).cloned());
                }
            }
            None => self.embeds.push(embed.clone()),
        }
        self.embeds.sort();
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct EmbedDefinition {
    pub(crate) hop: Hop,
    pub(crate) role: Role,
    pub(crate) limit: Option<usize>,
    pub(crate) keyed: bool,
    pub(crate) content: Content,
}

impl EmbedDefinition {
    pub(crate) fn new(hop: Hop, role: Role, content: Content) -> Self {
        Self { hop, role, limit: None, keyed: false, content }
    }

    /// Whether it holds, or could be widened to hold, all the rows of `other`.
    pub(crate) fn covers(&self, other: &EmbedDefinition) -> bool {
        let holds_all = self.role == Role::Home && other.content.totals.is_none();
        self.hop == other.hop && (holds_all || self.content.same_rows(&other.content))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Definition {
    pub(crate) entity: EntityId,
    pub(crate) role: Role,
    pub(crate) partition: Vec<Part>,
    pub(crate) content: Content,
    pub(crate) unique: bool,
    pub(crate) counter: bool,
    pub(crate) guarded: bool,
    pub(crate) form: Form,
}

impl Definition {
    pub(crate) fn derived(entity: EntityId, partition: Vec<Part>, content: Content) -> Self {
        Self {
            entity,
            role: Role::Derived,
            partition,
            content,
            unique: false,
            counter: false,
            guarded: false,
            form: Form::Rows,
        }
    }

    pub(crate) fn key(&self) -> impl Iterator<Item = &Part> {
        self.partition.iter().chain(self.content.sort.iter().map(|(part, _)| part))
    }

    /// The fields that live in it, if it is a counter.
    pub(crate) fn counted(&self) -> impl Iterator<Item = FieldId> {
        self.content.totals.iter().flatten().filter(|_| self.counter).filter_map(Total::path).map(|path| path.field)
    }

    /// Makes an index give every column of its base.
    pub(crate) fn hold_all_of(&mut self, base: &Definition) {
        self.content.stores = base.content.stores.iter().chain(base.key().filter_map(Part::path)).cloned().collect();
        self.content.embeds.clone_from(&base.content.embeds);
    }

    /// Whether both have the same rows under the same key.
    pub(crate) fn same_rows(&self, other: &Definition) -> bool {
        (self.entity, &self.partition, self.counter) == (other.entity, &other.partition, other.counter)
            && self.form.band_width() == other.form.band_width()
            && self.content.same_rows(&other.content)
    }
}
