//! From a native schema's tables to structures.

use std::collections::{BTreeMap, BTreeSet};

use super::columns::{Match, Mention, Place};
use super::meanings::{Meanings, NOTHING};
use super::remarks::{Obstacle, Remarks};
use super::subject::{TableMatch, TableMatcher};
use super::vocabulary::Meaning;
use super::written::MAX_STRUCTURES;
use super::{counters, homes, indexes, types};
use crate::backend::native::{NativeKey, NativeSchema, NativeTable, Origin};
use crate::model::diagnostic::DiagnosticKind::{Conflict, LimitExceeded};
use crate::model::diagnostic::ModelError;
use crate::model::{Condition, Hop, Model, Test};
use crate::parse::{Mistake, limits};
use crate::storage::engine::Engine;
use crate::storage::layout::{LayoutFile, StructureLayout, check, spell_structure};
use crate::storage::structure::{
    Content, Definition, EmbedDefinition, Part, Role, Total, identity_paths, may_be_absent,
};

/// The most columns that a table and its indexes name. Matching takes time with the square of their number.
const MAX_COLUMNS: usize = 1000;

/// A native schema in the model's terms.
#[derive(Default)]
pub(crate) struct Translation<'a> {
    pub structures: Vec<StructureLayout>,
    /// One for each structure.
    pub origins: Vec<Option<Origin<'a>>>,
    pub remarks: Remarks,
}

impl<'a> Translation<'a> {
    /// Adds a structure under the nearest free name to `wanted`, and gives that name.
    pub(super) fn add(
        &mut self,
        model: &Model,
        wanted: &str,
        definition: &Definition,
        origin: Option<Origin<'a>>,
    ) -> String {
        let name = homes::fresh_name(wanted, &self.structures);
        self.structures.push(spell_structure(model, name.clone(), definition, None));
        self.origins.push(origin);
        name
    }
}

/// A table that is part of the review.
pub(super) struct Draft<'a> {
    pub table: &'a NativeTable,
    pub subject: TableMatch<'a>,
    pub definition: Definition,
    /// The matched columns that the definition has no room for, each with the reason.
    pub dropped: Vec<(String, &'static str)>,
}

/// Why `definition` can't be a structure of its own.
pub(super) fn problem(model: &Model, engine: &dyn Engine, definition: &Definition) -> Option<String> {
    check::structure(model, engine, &definition.build(model, String::new(), None), None).err()
}

pub(crate) fn translate<'a>(
    file: &LayoutFile,
    native: &'a NativeSchema,
    model: &Model,
    engine: &dyn Engine,
) -> Result<Translation<'a>, ModelError> {
    // A later file can add a column to a table, so among several only the table's own place is known.
    let place = |table: Option<&NativeTable>, mistake: Mistake| match table.filter(|_| file.parts().count() > 1) {
        Some(table) => file.parts().nth(table.file).unwrap_or(file).place(mistake.at(table.name.span.clone())),
        None => file.place(mistake),
    };
    check_size(native).map_err(|(table, mistake)| place(Some(table), mistake))?;
    let meanings = Meanings::of(file);
    let subjects = TableMatcher::new(model, meanings);
    let (mut drafts, mut translation) = (Vec::new(), Translation::default());
    let mut mistakes = Vec::from_iter(meanings.strays(native).into_iter().map(|mistake| (None, mistake)));
    let mut left_out = Vec::new();
    for table in native.tables.iter().filter(|table| !subjects.is_dismissed(table)) {
        match subjects.find(table) {
            Ok(Some(subject)) => {
                mistakes.extend(
                    subject.columns.iter().filter_map(|column| Some((Some(table), undecided(model, table, column)?))),
                );
                match draft(model, engine, &subjects, table, subject) {
                    Ok(draft) => drafts.push(draft),
                    Err(obstacle) => left_out.push((table, obstacle)),
                }
            }
            Ok(None) => left_out.push((table, ("it is like no entity of the model".into(), None))),
            Err(mistake) => mistakes.push((Some(table), mistake)),
        }
    }
    if !mistakes.is_empty() {
        let placed =
            mistakes.into_iter().take(limits::MISTAKES).flat_map(|(table, mistake)| place(table, mistake).diagnostics);
        return Err(ModelError { diagnostics: placed.collect() });
    }
    translation.remarks.caveat(model.name(), native.caveat.as_ref());
    for fault in native.faults.iter().filter(|fault| meanings.given(&fault.subject) != Some(NOTHING)) {
        translation.remarks.fault(fault.severity, &fault.subject, fault.message.clone(), &fault.fix);
    }
    // A table that only its index or key speaks for is more likely another's than a second one of the same records.
    let sure = BTreeSet::from_iter(drafts.iter().filter(|it| it.subject.is_sure).map(|it| it.subject.entity));
    let is_stray =
        |it: &mut Draft<'_>| !it.subject.is_sure && it.table.columns.is_none() && sure.contains(&it.subject.entity);
    left_out
        .extend(drafts.extract_if(.., is_stray).map(|it| (it.table, ("its name is like no entity's".into(), None))));
    let counted = counters::separate(model, engine, &mut drafts).into_iter().collect();
    let mut lacking = homes::choose(model, engine, &mut drafts);
    for (draft, lacks) in drafts.iter_mut().zip(&mut lacking).filter(|(it, _)| it.definition.role == Role::Home) {
        draft.definition.content.omit(&counted);
        lacks.retain(|path| !counted.contains(&path.field));
    }
    for (draft, lacks) in drafts.iter().zip(&lacking) {
        let origin = Origin {
            table: draft.table,
            index: indexes::on_identity(model, draft),
            columns: native_names(model, draft),
        };
        let first = translation.structures.len();
        let name = translation.add(model, &draft.table.name.text, &draft.definition, Some(origin));
        translation.remarks.table(model, &name, draft, lacks);
        types::check(model, &name, draft, &mut translation.remarks);
        indexes::add(model, engine, draft, &name, &mut translation);
        if !draft.subject.is_sure {
            translation.remarks.guessed(draft, model, translation.structures[first..].iter().map(|it| it.name.clone()));
        }
    }
    let definitions: Vec<Definition> = drafts.into_iter().map(|draft| draft.definition).collect();
    let main = homes::homeless_main(model, &definitions).map(|main| &model[main].name);
    if let Some((table, (why, fix))) = left_out.first().filter(|_| main.is_some() || definitions.is_empty()) {
        let (name, entity) = (&table.name.text, main.map_or("Entity", String::as_str));
        let lack = main.map_or("no table matches the model".to_owned(), |main| {
            format!("no table holds {main}, which most calls are for")
        });
        let ask = format!("say what it holds with `--map {name}={entity}`, or leave it out with `--map {name}=-`");
        let mistake =
            Mistake::new(Conflict, format!("{lack}, and `{name}` is unmatched: {why}"), fix.clone().unwrap_or(ask));
        return Err(place(Some(table), mistake.at(table.name.span.clone())));
    }
    left_out.into_iter().for_each(|(table, obstacle)| translation.remarks.table_left_out(table, obstacle));
    let assumed =
        homes::missing_homes(model, engine, &definitions, &mut translation.structures, &mut translation.remarks);
    translation.origins.extend(std::iter::repeat_n(None, assumed));
    Ok(translation)
}

fn check_size(native: &NativeSchema) -> Result<(), (&NativeTable, Mistake)> {
    let mut structures = 0;
    for table in &native.tables {
        structures += 1 + table.indexes.len();
        let indexed =
            table.indexes.iter().map(|it| it.key.names().count() + it.filter.len() + it.holds.iter().flatten().count());
        let columns = table.key.names().count() + table.columns.iter().flatten().count() + indexed.sum::<usize>();
        let message = match () {
            () if structures > MAX_STRUCTURES => format!("there are more than {MAX_STRUCTURES} tables and indexes"),
            () if columns > MAX_COLUMNS => format!("it and its indexes name more than {MAX_COLUMNS} columns"),
            () => continue,
        };
        return Err((
            table,
            Mistake::new(LimitExceeded, message, "keep what the model is about").at(table.name.span.clone()),
        ));
    }
    Ok(())
}

/// The mistake of a column whose meaning the user has to choose, or has got wrong.
fn undecided(model: &Model, table: &NativeTable, (mention, found): &(Mention<'_>, Match)) -> Option<Mistake> {
    let name = format!("{}.{}", table.name.text, mention.name.text);
    let mistake = match found {
        Match::Ambiguous(meanings, _) => {
            let spelled: Vec<String> = meanings.iter().map(|meaning| meaning.spell(model)).collect();
            let suggestion =
                format!("choose with `--map '{name}={}'`, or leave it out with `--map {name}=-`", spelled.first()?);
            Mistake::new(Conflict, format!("`{name}` could be `{}`", spelled.join("` or `")), suggestion)
        }
        Match::Refused(mistake) => {
            Mistake { message: format!("in the meaning given to `{name}`, {}", mistake.message), ..mistake.clone() }
        }
        _ => return None,
    };
    Some(mistake.at(mention.name.span.clone()))
}

/// A partition key and a sort key.
pub(super) type Key = (Vec<Part>, Vec<(Part, bool)>);

/// The parts of a key, each once; or the column that has no meaning in one.
pub(super) fn key(subject: &TableMatch<'_>, key: &NativeKey) -> Result<Key, String> {
    let mut seen = BTreeSet::new();
    let (mut partition, mut sort) = (Vec::new(), Vec::new());
    let partitioning = key.partition.iter().map(|name| (name, None));
    for (name, descending) in partitioning.chain(key.sort.iter().map(|(name, descending)| (name, Some(*descending)))) {
        let parts = match subject.matched(&name.text) {
            Some(Match::Found(Meaning::Parts(parts), _)) => parts,
            Some(Match::Dismissed) => continue,
            _ => return Err(name.text.clone()),
        };
        for part in parts.iter().filter(|part| seen.insert(*part)).cloned() {
            match descending {
                Some(descending) => sort.push((part, descending)),
                None => partition.push(part),
            }
        }
    }
    Ok((partition, sort))
}

/// Leaves out the records that lack part of the key, as no native key can hold an absent value.
pub(super) fn demand_key(model: &Model, definition: &mut Definition) {
    let keyed = definition.key().filter(|part| matches!(part, Part::Term(_))).filter_map(Part::path);
    let optional: Vec<_> = keyed.filter(|path| may_be_absent(model, path)).cloned().collect();
    definition.content.filter.extend(optional.into_iter().map(|path| Condition::new(path, Test::IsNotNull)));
}

fn draft<'a>(
    model: &Model,
    engine: &dyn Engine,
    subjects: &TableMatcher<'_>,
    table: &'a NativeTable,
    subject: TableMatch<'a>,
) -> Result<Draft<'a>, Obstacle> {
    let (entity, holds) = (subject.entity, subject.spell(model));
    let (partition, mut sort) = key(&subject, &table.key).map_err(|column| {
        (
            format!("it seems to hold {holds}, which has nothing like its key's `{column}`"),
            Some(subject.advice(model, table, &column)),
        )
    })?;
    if partition.is_empty() && sort.is_empty() {
        let expands = Vec::from_iter(subject.link.map(|hop| vec![hop]));
        sort.extend(identity_paths(model, entity, &expands).into_iter().map(|path| (path.into(), false)));
    }
    let definition = Definition::derived(entity, partition, Content { sort, ..Content::default() });
    let mut draft = Draft { table, subject, definition, dropped: Vec::new() };
    if let Some((_, sort)) = indexes::on_identity(model, &draft).and_then(|index| key(&draft.subject, &index.key).ok())
    {
        draft.definition.content.sort = sort;
    }
    demand_key(model, &mut draft.definition);
    fill(model, subjects, &mut draft);
    match problem(model, engine, &draft.definition) {
        Some(problem) => Err((format!("as {holds}, {problem}"), None)),
        None => Ok(draft),
    }
}

/// Gives a draft what its columns outside the key hold.
fn fill(model: &Model, subjects: &TableMatcher<'_>, draft: &mut Draft<'_>) {
    let Draft { table, subject, definition, dropped } = draft;
    let expands = definition.expands(model);
    let columns = subject.columns.iter().filter(|(mention, _)| mention.place != Place::Key);
    let columns = columns.filter_map(|(mention, found)| Some((mention, found.meaning()?)));
    let is_grouped = columns.clone().any(|(_, meaning)| matches!(meaning, Meaning::Total(_)));
    // A key with a period but not its time, and nothing beside it, lists another table's buckets.
    let is_period = |part: &Part| part.plain().is_none() && matches!(part, Part::Term(_));
    let is_timed = |period: &Part| definition.key().any(|part| part.plain() == period.path());
    let lists_buckets = table.columns.as_ref().is_some_and(Vec::is_empty)
        && definition.key().last().is_some_and(|part| is_period(part) && !is_timed(part));
    let content = &mut definition.content;
    content.totals = (is_grouped || lists_buckets).then(|| is_grouped.then_some(Total::Count).into_iter().collect());
    if table.columns.is_none() && !is_grouped && expands.is_empty() {
        content.stores.extend(model.record_paths(subject.entity));
    }
    for (mention, meaning) in columns {
        let paths = || meaning.parts().iter().filter_map(Part::path);
        match meaning {
            Meaning::Total(total) => content.totals.iter_mut().for_each(|totals| _ = totals.insert(total.clone())),
            _ if is_grouped => dropped.push((mention.name.text.clone(), "is no total, unlike the others")),
            Meaning::Relatives(hop) => content.embed(&relatives(model, subjects, *hop, mention)),
            _ if !paths().all(|path| check::is_storable(model, path)) => {
                dropped.push((mention.name.text.clone(), "would outlive the record that it is copied from"));
            }
            Meaning::Parts(_) => {
                for path in paths() {
                    match path.hops.first().filter(|hop| model.is_many(**hop) && !expands.contains(&vec![**hop])) {
                        Some(hop) => content.embed(&embed(model, *hop, path.beyond(&[*hop]))),
                        None => content.stores.extend([path.clone()]),
                    }
                }
            }
        }
    }
    let keyed: Option<BTreeSet<_>> = definition.key().map(Part::plain).collect();
    let is_claim = model[subject.entity].constraints().any(|(paths, _)| keyed == Some(paths.iter().collect()));
    definition.unique = is_claim && !is_grouped;
}

fn embed(model: &Model, hop: Hop, stores: impl IntoIterator<Item = crate::model::Path>) -> EmbedDefinition {
    let mut content = Content { stores: stores.into_iter().collect(), ..Content::default() };
    content.identify(model, hop);
    EmbedDefinition::new(hop, Role::Derived, content)
}

/// The relatives in a column: their keys, and the fields that its type names. Undeclared, they are whole.
fn relatives(model: &Model, subjects: &TableMatcher<'_>, hop: Hop, mention: &Mention<'_>) -> EmbedDefinition {
    let Some(column) = mention.declared else {
        let fields = &model[model.target(hop)].fields;
        return embed(model, hop, fields.iter().map(|field| crate::model::Path::own(*field)));
    };
    let nearest = column.fields.iter().filter_map(|field| {
        let known = subjects.vocabulary(model.target(hop)).look_up(&field.text);
        let paths = known.filter_map(|(distance, meaning)| match meaning.parts() {
            [part] => Some((distance, part.plain().filter(|path| model.expansions([*path]).is_empty())?)),
            _ => None,
        });
        paths.min().map(|(_, path)| path.clone())
    });
    embed(model, hop, nearest)
}

fn native_names(model: &Model, draft: &Draft<'_>) -> BTreeMap<String, String> {
    let named =
        draft.subject.columns.iter().filter(|(mention, _)| draft.table.identity.as_ref() != Some(&mention.name.text));
    let pairs = named.filter_map(|(mention, found)| {
        let logical = match found.meaning()? {
            Meaning::Parts(parts) if parts.len() > 1 => return None,
            Meaning::Parts(parts) if matches!(mention.place, Place::Indexed { .. }) => {
                model.spell(parts.first()?.path()?)
            }
            meaning @ Meaning::Parts(_) if draft.definition.counter && mention.place == Place::Stored => {
                format!("sum({})", meaning.spell(model))
            }
            meaning => meaning.spell(model),
        };
        Some((logical, mention.name.text.clone()))
    });
    pairs.collect()
}
