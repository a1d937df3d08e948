//! Naming structures after their entity and key.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::assemble::{Assembly, Draft};
use crate::model::{Model, Path};
use crate::storage::structure::{Definition, Part, Role, StructureId};

/// `SecurityEvent` as `security_event`.
pub(crate) fn snake(name: &str) -> String {
    let mut snake = String::new();
    let mut after_lower = false;
    for letter in name.chars() {
        snake.extend((letter.is_uppercase() && after_lower).then_some('_'));
        snake.extend(letter.to_lowercase().filter(|lower| lower.is_alphanumeric() || *lower == '_'));
        after_lower = letter.is_lowercase() || letter.is_numeric();
    }
    snake
}

/// A reference goes by its relationship's name, and anything else by its field's.
fn word(model: &Model, path: &Path) -> String {
    match path.hops.last() {
        Some(hop) if model.is_key_field(path.field) => snake(&model.side(*hop).name),
        _ => snake(&model[path.field].name),
    }
}

/// The structures of a whole layout, in its order.
pub(super) struct Named<'s> {
    /// Each with the one whose buckets it lists.
    pub(super) drafts: Vec<(&'s Draft, Option<StructureId>)>,
    names: FxHashMap<StructureId, String>,
}

impl<'s> Named<'s> {
    pub(super) fn new(model: &Model, assemblies: &'s [Rc<Assembly>]) -> Self {
        let mut drafts: Vec<_> =
            assemblies.iter().flat_map(|assembly| &assembly.drafts).map(|(draft, lists)| (&**draft, *lists)).collect();
        let definitions: FxHashMap<_, _> =
            drafts.iter().map(|(draft, _)| (draft.entry.id, &draft.definition)).collect();
        drafts.sort_by_key(|(draft, lists)| {
            let (definition, is_index) = (definitions[&lists.unwrap_or(draft.entry.id)], draft.entry.index.is_some());
            (definition.role, &model[definition.entity].name, definition, lists.is_some(), is_index)
        });
        Self { names: names(model, &drafts), drafts }
    }

    pub(super) fn name(&self, id: StructureId) -> &str {
        &self.names[&id]
    }
}

/// Whether its rows are records, in no order but that of their keys.
fn only_finds(model: &Model, Definition { entity, content, .. }: &Definition) -> bool {
    let is_key = |(part, _): &(Part, bool)| part.path().is_some_and(|path| model[*entity].key.contains(path));
    content.totals.is_none() && content.sort.iter().all(is_key)
}

fn names(model: &Model, drafts: &[(&Draft, Option<StructureId>)]) -> FxHashMap<StructureId, String> {
    let (mut names, mut taken) = (FxHashMap::default(), FxHashSet::default());
    // The first gets the shortest name, which suits a sorted list better than one that only finds records.
    let mut drafts = drafts.to_vec();
    drafts.sort_by_key(|(draft, lists)| (lists.is_some(), draft.definition.role, only_finds(model, &draft.definition)));
    for (draft, lists) in &drafts {
        let definition = &draft.definition;
        let entity = snake(&model[definition.entity].name);
        let mut words: Vec<String> = Vec::new();
        let (mut looked_up, mut periods) = (0, Vec::new());
        for (at, part) in definition.key().enumerate() {
            let named = match part {
                Part::Term(term) if definition.content.totals.is_some() && draft.repair.is_none() => {
                    term.truncate.map(|unit| unit.name().to_owned())
                }
                _ => None,
            };
            periods.extend(named.clone());
            let named = named.or_else(|| part.path().map(|path| word(model, path)));
            words.extend(named.filter(|named| !words.contains(named)));
            if at < definition.partition.len() && part.plain().is_some() {
                looked_up = words.len();
            }
        }
        let stem = match (lists, definition.role, definition.expands(model).first()) {
            (Some(listed), ..) => format!("{}_buckets", names[listed]),
            (_, Role::Home, Some(route)) => format!("{entity}_{}", snake(&model.spell_route(route))),
            (_, Role::Home, None) => entity,
            _ if definition.counter => format!("{entity}_counters"),
            _ if definition.form.band_width() > 1 => format!("{entity}_bands_of_{}", definition.form.band_width()),
            _ if definition.key().any(|part| matches!(part, Part::Total(_))) => format!("{entity}_ranking"),
            _ if definition.content.totals.is_some() => format!("{entity}_totals"),
            _ => entity,
        };
        let is_keyed = lists.is_none() && !definition.counter && definition.role != Role::Home && !words.is_empty();
        let keyed = (looked_up.max(1)..=words.len().min(looked_up + 2))
            .filter(|_| is_keyed)
            .map(|end| format!("{stem}_by_{}", words[..end].join("_")));
        // It is the period that tells totals by hour from those by day.
        let period =
            words.iter().rposition(|word| periods.contains(word)).filter(|at| is_keyed && *at <= looked_up + 2);
        let by_period = period.map(|at| format!("{stem}_by_{}", words[..=at].join("_")));
        // One list of some records, in the order of their keys, is known by what picks them.
        let picked =
            definition.content.filter.first().filter(|_| is_keyed && looked_up == 0 && only_finds(model, definition));
        let picked = picked.map(|condition| format!("{stem}_with_{}", word(model, &condition.term.path)));
        let mut choices: Vec<String> = by_period.into_iter().chain(picked).chain(keyed).collect();
        if choices.is_empty() {
            choices.push(stem);
        }
        let first = choices[0].clone();
        let mut choices = choices.into_iter().chain((2..).map(|number| format!("{first}_{number}")));
        names.extend(choices.find(|name| taken.insert(name.clone())).map(|name| (draft.entry.id, name)));
    }
    names
}
