//! From a native table's indexes to structures that the engine maintains.

use std::collections::BTreeSet;

use super::remarks::Obstacle;
use super::tables::{Draft, Translation, demand_key, key};
use super::vocabulary::Meaning;
use crate::backend::native::{Name, NativeIndex, Origin};
use crate::design::Severity;
use crate::model::{Model, Path};
use crate::storage::engine::Engine;
use crate::storage::layout::check;
use crate::storage::structure::{Content, Definition, Part, StructureId, identity_paths, may_be_absent};

/// For a table that declares no key, the index on just the several parts that identify its rows.
pub(super) fn on_identity<'a>(model: &Model, draft: &Draft<'a>) -> Option<&'a NativeIndex> {
    let expands = Vec::from_iter(draft.subject.link.map(|hop| vec![hop]));
    let identity: BTreeSet<Part> =
        identity_paths(model, draft.subject.entity, &expands).into_iter().map(Part::from).collect();
    let is_keyless = draft.table.key.names().next().is_none();
    draft.table.indexes.iter().filter(|_| is_keyless && identity.len() > 1).find(|index| {
        let parts = key(&draft.subject, &index.key).map(|(_, sort)| sort.into_iter().map(|(part, _)| part).collect());
        index.filter.is_empty() && index.unusable.is_none() && parts.as_ref() == Ok(&identity)
    })
}

/// Adds each index of `draft`, whose structure is named `base`, or says why not.
pub(super) fn add<'a>(
    model: &Model,
    engine: &dyn Engine,
    draft: &Draft<'a>,
    base: &str,
    translation: &mut Translation<'a>,
) {
    let (table, keying) = (draft.table, on_identity(model, draft));
    let built = draft.definition.build(model, base.to_owned(), None);
    for index in table.indexes.iter().filter(|index| keying.is_none_or(|keying| !std::ptr::eq(*index, keying))) {
        let checked = define(model, draft, index).and_then(|(definition, appended)| {
            let mut structure = definition.build(model, String::new(), Some(StructureId(0)));
            structure.kind = index.kind.map(str::to_owned);
            let refusal = |problem| (format!("no plan here can use it: {problem}"), None);
            check::structure(model, engine, &structure, Some(&built)).map_err(refusal)?;
            Ok((definition, appended))
        });
        match checked {
            Ok((definition, appended)) => {
                // An index's name need only be unique in its table.
                let wanted = if index.kind.is_some() && table.columns.is_some() {
                    index.name.text.clone()
                } else {
                    format!("{base}_{}", index.name.text)
                };
                let origin = Origin { table, index: Some(index), columns: Default::default() };
                let name = translation.add(model, &wanted, &definition, Some(origin));
                if let Some(added) = translation.structures.last_mut() {
                    (added.index_of, added.kind) = (Some(base.to_owned()), index.kind.map(str::to_owned));
                }
                translation.remarks.index(model, &name, index, appended);
                let keyed = definition.key().filter_map(Part::plain).filter(|path| may_be_absent(model, path));
                let lacking = Vec::from_iter(
                    keyed
                        .filter(|_| index.unique && !index.sparse && index.filter.is_empty())
                        .map(|path| model.spell(path)),
                );
                if !lacking.is_empty() {
                    let message = format!(
                        "it is unique and has an entry for records without `{}`, so it refuses the second of those as a duplicate",
                        lacking.join("` or `")
                    );
                    translation.remarks.fault(
                        Severity::Error,
                        &name,
                        message,
                        "Make the index partial, on the records that have the value.",
                    );
                }
                let wider = table.indexes.iter().find(|other| other.covers(index));
                wider.into_iter().for_each(|wider| translation.remarks.redundant(&name, wider));
            }
            Err(obstacle) => translation.remarks.index_left_out(base, index, obstacle),
        }
    }
}

/// The index, and the paths that were put at the end of its key.
fn define(model: &Model, draft: &Draft<'_>, index: &NativeIndex) -> Result<(Definition, Vec<Path>), Obstacle> {
    let Draft { subject, definition: base, .. } = draft;
    if let Some(why) = &index.unusable {
        return Err((why.clone(), None));
    }
    let unknown = |column: String| match subject.meaning(&column) {
        Some(_) => (format!("no plan here can use an index on `{column}`, which is not one value"), None),
        None => {
            let advice = subject.advice(model, draft.table, &column);
            (format!("{} has nothing like its `{column}`", subject.spell(model)), Some(advice))
        }
    };
    let (partition, sort) = key(subject, &index.key).map_err(unknown)?;
    let mut definition = Definition::derived(base.entity, partition, Content { sort, ..Content::default() });
    definition.unique = index.unique;
    let paths = |name: &Name| subject.meaning(&name.text).map_or(&[][..], Meaning::parts).iter().filter_map(Part::path);
    for (name, test) in &index.filter {
        let path = paths(name).next().ok_or_else(|| unknown(name.text.clone()))?;
        let test = match test.strip_prefix("= ").filter(|_| model[path.field].ty.element().is_some()) {
            Some(element) => format!("contains {element}"),
            None => test.clone(),
        };
        let condition = model.parse_condition(base.entity, &format!("{} {test}", model.spell(path)));
        let condition = condition.map_err(|mistake| (format!("in its filter, {}", mistake.message), None))?;
        let is_idle =
            condition.test == crate::model::Test::IsNotNull && !crate::storage::structure::may_be_absent(model, path);
        definition.content.filter.extend((!is_idle).then_some(condition));
    }
    if index.sparse || index.unique {
        demand_key(model, &mut definition);
    }
    let appended = if index.unique { Vec::new() } else { break_ties(model, base, &mut definition) };
    match &index.holds {
        Some(names) => {
            let keyed = base.key().filter_map(Part::plain);
            definition.content.stores.extend(names.iter().flat_map(paths).chain(keyed).cloned());
        }
        None => definition.hold_all_of(base),
    }
    Ok((definition, appended))
}

/// An engine keeps entries with equal keys apart by their rows' keys. A layout has to spell that out.
fn break_ties(model: &Model, base: &Definition, index: &mut Definition) -> Vec<Path> {
    let base_key: Vec<&Path> = base.key().filter_map(Part::plain).collect();
    let mut tail = identity_paths(model, base.entity, &index.expands(model));
    if !model[base.entity].key.iter().all(|path| base_key.contains(&path)) {
        tail = base_key.into_iter().cloned().collect();
    }
    tail.retain(|path| !index.key().any(|part| part.plain() == Some(path)));
    let descending = index.content.sort.last().is_some_and(|(_, descending)| *descending);
    index.content.sort.extend(tail.iter().map(|path| (path.clone().into(), descending)));
    tail
}
