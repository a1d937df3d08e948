//! What is deployed already, which the search gives up only for something graver than cost.

use std::collections::BTreeSet;

use super::numbering::Renumbered;
use crate::model::{FieldId, Model, Path};
use crate::storage::layout::NEWEST_ENCODING;
use crate::storage::layout::{StructureLayout, definition};
use crate::storage::structure::{Content, Definition, Part};

#[derive(Default)]
pub(crate) struct Kept {
    /// Each structure that the model still has the names for, with whether it is an index.
    structures: Vec<(Definition, bool)>,
    /// Those of `structures`.
    encodings: Vec<u32>,
    /// Those that the deployed model lacks, which rows can gain where they are.
    new_fields: BTreeSet<FieldId>,
}

impl Kept {
    pub(crate) fn new(model: &Model, deployed_model: &Model, deployed: &[StructureLayout]) -> Self {
        let resolved = deployed.iter().filter_map(|entry| {
            let bare = || {
                let mut bare = entry.clone();
                (bare.stores, bare.embeds) = Default::default();
                definition(model, &bare)
            };
            Some(((definition(model, entry).or_else(|_| bare()).ok()?, entry.index_of.is_some()), entry.encoding))
        });
        let known: BTreeSet<String> = deployed_model.fields().map(|(id, _)| deployed_model.spell_field(id)).collect();
        let new_fields = model.fields().map(|(id, _)| id).filter(|id| !known.contains(&model.spell_field(*id)));
        let (structures, encodings) = resolved.unzip();
        Self { structures, encodings, new_fields: new_fields.collect() }
    }

    pub(super) fn renumbered(&self, by: &Renumbered<'_>) -> Self {
        Self {
            structures: self
                .structures
                .iter()
                .map(|(held, is_index)| (by.definition(held.clone()), *is_index))
                .collect(),
            encodings: self.encodings.clone(),
            new_fields: self.new_fields.iter().map(|field| by.field(*field)).collect(),
        }
    }

    /// The encoding of the deployed structure with these rows, or else the newest that is deployed.
    pub(super) fn encoding(&self, definition: &Definition) -> u32 {
        let alike = self.structures.iter().position(|(held, is_index)| !is_index && held.same_rows(definition));
        alike.map(|at| self.encodings[at]).or(self.encodings.iter().copied().max()).unwrap_or(NEWEST_ENCODING)
    }

    /// 1 for a deployed structure's key, and 2 if its rows can stay too.
    pub(super) fn worth(&self, candidate: &Definition, is_index: bool) -> isize {
        let alike = self.structures.iter().filter(|(held, was_index)| {
            (held.role, held.unique, held.form, *was_index)
                == (candidate.role, candidate.unique, candidate.form, is_index)
                && held.same_rows(candidate)
        });
        let stays = |held: &Definition| is_index || self.can_stay(held, candidate);
        alike.map(|(held, _)| 1 + isize::from(stays(held))).max().unwrap_or(0)
    }

    fn can_stay(&self, held: &Definition, candidate: &Definition) -> bool {
        let key: Vec<&Path> = held.key().filter_map(Part::plain).collect();
        let stored = |definition: &'_ Definition| -> Vec<Path> {
            let is_old = |path: &&Path| !self.new_fields.contains(&path.field) && !key.contains(path);
            definition.content.stores.iter().filter(is_old).cloned().collect()
        };
        stored(held) == stored(candidate) && same_totals_and_embeds(&held.content, &candidate.content)
    }

    pub(super) fn is_keyed_by(&self, part: &Part) -> bool {
        self.structures.iter().any(|(held, _)| held.key().any(|it| it == part))
    }

    /// Key parts, in the order of a deployed key that begins with just these, if there is one.
    pub(super) fn in_deployed_order(&self, parts: Vec<Part>) -> Vec<Part> {
        let mut leads = self.structures.iter().map(|(held, _)| Vec::from_iter(held.key().take(parts.len()).cloned()));
        let is_alike = |lead: &Vec<Part>| lead.len() == parts.len() && parts.iter().all(|part| lead.contains(part));
        leads.find(is_alike).unwrap_or(parts)
    }

    /// Whether a structure with these rows is deployed in this form.
    pub(super) fn has(&self, definition: &Definition) -> bool {
        self.structures.iter().any(|(held, _)| held.form == definition.form && held.same_rows(definition))
    }

    /// The deployed structure that has `plain`'s rows, however it is spread.
    pub(super) fn like(&self, plain: &Definition) -> Option<&Definition> {
        let spread = self.spreads_of(plain).next()?;
        self.structures.iter().map(|(held, _)| held).find(|held| held.role == plain.role && held.same_rows(&spread))
    }

    /// The deployed structures whose keys are `plain`'s, with or without a time bucket and shards.
    pub(super) fn spreads_of(&self, plain: &Definition) -> impl Iterator<Item = Definition> {
        self.structures.iter().filter_map(move |(held, _)| {
            let is_spread = |part: &Part| match part {
                Part::Term(term) => term.truncate.is_some(),
                part => matches!(part, Part::Shard(_)),
            };
            let added = held.partition.strip_prefix(&plain.partition[..])?;
            let sorted = held.content.sort.strip_prefix(&plain.content.sort[..])?;
            let only_spreads =
                added.iter().all(is_spread) && sorted.iter().all(|(part, _)| matches!(part, Part::Shard(_)));
            let mut spread = plain.clone();
            (spread.partition, spread.content.sort) = (held.partition.clone(), held.content.sort.clone());
            (only_spreads && held.same_rows(&spread)).then_some(spread)
        })
    }
}

fn same_totals_and_embeds(a: &Content, b: &Content) -> bool {
    let stored = |content: &Content| -> Vec<Path> {
        let is_key = |path: &&Path| content.sort.iter().any(|(part, _)| part.plain() == Some(path));
        content.stores.iter().filter(|path| !is_key(path)).cloned().collect()
    };
    a.totals == b.totals
        && a.embeds.len() == b.embeds.len()
        && a.embeds.iter().zip(&b.embeds).all(|(a, b)| {
            (a.hop, a.role, a.limit, a.keyed) == (b.hop, b.role, b.limit, b.keyed)
                && a.content.same_rows(&b.content)
                && stored(&a.content) == stored(&b.content)
                && same_totals_and_embeds(&a.content, &b.content)
        })
}
