//! Which of a new layout's structures are deployed ones, and names for the others that no deployed one has.

use std::collections::{BTreeMap, BTreeSet};

use super::Version;
use crate::backend::Evolving;
use crate::design::{Decision, Design, DesignError};
use crate::model::{Derivation, Model, Path};
use crate::modeler::Designer;
use crate::storage::layout::Layout;
use crate::storage::structure::{Column, Form, Schema, Shape, Source, Structure, StructureId, paths};

impl<B: Evolving> Designer<B> {
    /// `layout` as it is deployed after `old`. A structure has an old one's name exactly if it takes over its rows.
    pub(super) fn successor(
        &self,
        old: &Version<B>,
        model: &Model,
        layout: Layout<B::Binding>,
        mut decisions: Vec<Decision>,
    ) -> Result<(Design, Version<B>), DesignError> {
        let backend = self.backend(model)?;
        let (schema, mut moved) = (layout.schema(model, &backend)?, BTreeSet::new());
        loop {
            let matches = matches(old.schema(), &schema, &moved);
            let is_same = |(id, held): (&StructureId, &StructureId)| {
                let names = |shape: &Shape| BTreeSet::from_iter(shape.columns.iter().map(|column| column.name.clone()));
                names(&schema[*id].shape) == names(&old.schema()[*held].shape)
            };
            let counts = [schema.structures().len(), old.schema().structures().len()];
            let is_unchanged = counts == [matches.len(); 2] && matches.iter().all(is_same);
            let version = old.layout.schema_version.saturating_add(u32::from(!is_unchanged));
            let names = names(old.schema(), &schema, &matches, version);

            let mut renamed = Layout { schema_version: version, ..layout.clone() };
            for (id, held) in &matches {
                // Their columns are stored alike so far, and those to come have to be too.
                renamed.structures[id.index()].encoding = old.layout.structures[held.index()].encoding;
            }
            for entry in &mut renamed.structures {
                entry.name.clone_from(&names[&entry.name]);
                entry.index_of = entry.index_of.as_ref().map(|base| names[base].clone());
            }
            let new = self.version_beside(model, renamed, &[old])?;
            let is_apart = |(id, held): &(&StructureId, &StructureId)| {
                !B::shares_rows((&old.deployment.codec, **held), (&new.deployment.codec, **id))
            };
            let before = moved.len();
            moved.extend(matches.iter().filter(is_apart).map(|(id, _)| *id));
            if moved.len() == before {
                decisions.iter_mut().for_each(|decision| rename(decision, &names));
                return Ok((self.report(&backend, model, &new.layout, decisions, &[])?, new));
            }
        }
    }
}

/// For each new structure that can take over an old one's rows, that one.
fn matches(old: &Schema, new: &Schema, moved: &BTreeSet<StructureId>) -> BTreeMap<StructureId, StructureId> {
    let mut matches = BTreeMap::new();
    for (id, structure) in new.structures().filter(|(id, _)| !moved.contains(id)) {
        let (base, key) = (structure.base.map(|base| matches.get(&base).copied()), key_of(new.model(), structure));
        let fitting = old.structures().filter(|(held, earlier)| {
            earlier.base.map(Some) == base
                && !matches.values().any(|taken| taken == held)
                && key_of(old.model(), earlier) == key
                && (base.is_some() || can_take_over((old.model(), &earlier.shape), (new.model(), &structure.shape)))
        });
        let best = fitting.min_by_key(|(_, earlier)| earlier.name != structure.name).map(|(held, _)| held);
        matches.extend(best.map(|held| (id, held)));
    }
    matches
}

/// Whether each column is stored already, or is of a field that is new, and so the same in every row or derived from it.
fn can_take_over((old_model, old): (&Model, &Shape), (model, new): (&Model, &Shape)) -> bool {
    let is_new = |column: &Column| {
        let source = column.path().and_then(|path| model[path.field].derivation.as_ref()).map(Derivation::source);
        let is_derivable = source.is_none_or(|source| new.find(&Path::own(source)).is_some());
        let name = column.path().map(|path| model.spell_field(path.field));
        let is_own = column.path().is_some_and(|path| path.hops.is_empty());
        let is_new_field = old_model.fields().all(|(id, _)| Some(old_model.spell_field(id)) != name);
        let is_new_reference = paths(column).iter().any(|path| {
            let hop = path.hops.first().map(|hop| model.spell_hop(*hop));
            !is_own && old_model[old.entity].hops.iter().all(|held| Some(old_model.spell_hop(*held)) != hop)
        });
        column.path().is_some() && (is_own && is_new_field && is_derivable || is_new_reference)
    };
    let holds_all =
        (!old.grouped && matches!(old.form, Form::Rows | Form::List)) || old.columns.len() == new.columns.len();
    holds_all
        && new.columns.iter().all(|column| match old.find_name(&column.name) {
            Some(at) => describe(old_model, &old.columns[at]) == describe(model, column),
            None => is_new(column),
        })
}

/// All that decides which rows a structure has, and under which keys, in words that two models share.
pub(super) fn key_of(model: &Model, structure: &Structure) -> String {
    let Structure { role, unique, counter, kind, shape, .. } = structure;
    format!("{role:?} {unique} {counter} {} {:?} {kind:?} {}", shape.guarded, shape.form, rows_of(model, shape))
}

pub(super) fn rows_of(model: &Model, shape: &Shape) -> String {
    let key = shape.columns[..shape.key_len()].iter().map(|column| (describe(model, column), column.nullable));
    let expiry = shape.expiry.iter().map(|end| (&shape.columns[end.column].name, end.after_period, end.keep.millis()));
    let filter = shape.filter.iter().map(|condition| model.spell_condition(condition));
    let expands = shape.expands.iter().map(|route| model.spell_route(route));
    let parts =
        (Vec::from_iter(key), Vec::from_iter(expiry), BTreeSet::from_iter(filter), BTreeSet::from_iter(expands));
    format!("{} {} {:?} {} {parts:?}", model[shape.entity].name, shape.partition_len, shape.descending, shape.grouped)
}

fn describe(model: &Model, column: &Column) -> String {
    let within = match &column.source {
        Source::Shard { of, .. } => of.iter().map(|path| model.spell(path)).collect(),
        Source::Embed(embed) => {
            let columns = embed.shape.columns.iter().map(|column| describe(model, column));
            [format!("{:?} {:?} {} {}", embed.role, embed.limit, embed.keyed, rows_of(model, &embed.shape))]
                .into_iter()
                .chain(columns)
                .collect()
        }
        _ => Vec::new(),
    };
    format!("{} {:?} {within:?} {}", column.name, column.ty, column.is_legible)
}

fn names(
    old: &Schema,
    new: &Schema,
    matches: &BTreeMap<StructureId, StructureId>,
    version: u32,
) -> BTreeMap<String, String> {
    let mut taken: BTreeSet<String> = old.structures().map(|(_, structure)| structure.name.clone()).collect();
    let name = |(id, structure): (StructureId, &Structure)| {
        let own = &structure.name;
        let numbered = (2..).map(|number| format!("{own}_v{version}_{number}"));
        let mut choices = [own.clone(), format!("{own}_v{version}")].into_iter().chain(numbered);
        let name = match matches.get(&id) {
            Some(held) => Some(old[*held].name.clone()),
            None => choices.find(|name| taken.insert(name.clone())),
        };
        (own.clone(), name.unwrap_or_default())
    };
    new.structures().map(name).collect()
}

fn rename(decision: &mut Decision, names: &BTreeMap<String, String>) {
    if let Some(name) = names.get(&decision.subject).filter(|_| decision.rejected.is_empty()) {
        decision.subject.clone_from(name);
    }
}
