//! Which entity, field or relationship each table, column and foreign key becomes.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::Note;
use super::database::{Column, Database, ForeignKey, Table};
use super::names::{self, Names};
use crate::value::Type;

/// The rows of a table whose data is not known.
const GUESSED_ROWS: u64 = 100_000;
/// Within a model's limits on the chain of parents in a key, and of owners.
const LONGEST_CHAIN: usize = 6;

/// A field by its column's position, or a reference by its position among the entity's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Column(usize),
    Reference(usize),
}

/// A foreign key that names its target's key.
pub(super) struct Reference<'d> {
    pub(super) source: &'d ForeignKey,
    pub(super) target: usize,
    /// Each of its columns, with the target's.
    pub(super) pairs: Vec<(usize, usize)>,
    /// The name that leads to the target; from a junction table's other end, if it is in one.
    pub(super) name: String,
    /// The name that leads back.
    pub(super) inverse: String,
    pub(super) is_optional: bool,
    pub(super) is_unique: bool,
    pub(super) is_owned: bool,
}

impl Reference<'_> {
    pub(super) fn columns(&self) -> impl Iterator<Item = usize> {
        self.pairs.iter().map(|(own, _)| *own)
    }
}

pub(super) struct Mapped<'d> {
    pub(super) table: &'d Table,
    /// The entity's name.
    pub(super) name: String,
    pub(super) count: u64,
    /// Whether it is a many-to-many relationship, between the targets of its two references.
    pub(super) is_junction: bool,
    /// The name of each column's field, unless a reference stands for it.
    pub(super) fields: Vec<Option<String>>,
    pub(super) references: Vec<Reference<'d>>,
    pub(super) key: Vec<Part>,
    /// The field that is added where nothing identifies a row.
    pub(super) surrogate: Option<String>,
    pub(super) uniques: Vec<Vec<Part>>,
    /// The lists that are unique among the rows which meet some conditions.
    pub(super) partial_uniques: Vec<(Vec<Part>, Vec<String>)>,
    /// The columns that something compares without their letter case. Only those get a folded copy.
    folded: RefCell<BTreeSet<usize>>,
    identifying: Vec<usize>,
}

pub(super) struct Mapping<'d> {
    /// One for each table.
    pub(super) tables: Vec<Mapped<'d>>,
    pub(super) database: &'d Database,
}

impl<'d> Mapping<'d> {
    pub(super) fn new(database: &'d Database, notes: &mut Vec<Note>) -> Self {
        let mut mapping = Self { tables: database.tables.iter().map(Mapped::new).collect(), database };
        for at in 0..mapping.tables.len() {
            mapping.tables[at].references = mapping.references(at, notes);
        }
        let targets: BTreeSet<usize> =
            mapping.tables.iter().flat_map(|held| &held.references).map(|held| held.target).collect();
        for (at, mapped) in mapping.tables.iter_mut().enumerate() {
            mapped.is_junction = !targets.contains(&at) && mapped.only_pairs();
        }
        for at in 0..mapping.tables.len() {
            mapping.choose_key(at);
        }
        mapping.name_all(notes);
        mapping.fit_counts();
        for at in 0..mapping.tables.len() {
            mapping.constrain(at, notes);
        }
        mapping
    }

    pub(super) fn entities(&self) -> impl Iterator<Item = (usize, &Mapped<'d>)> {
        self.tables.iter().enumerate().filter(|(_, mapped)| !mapped.is_junction)
    }

    fn references(&self, at: usize, notes: &mut Vec<Note>) -> Vec<Reference<'d>> {
        let (mapped, mut references) = (&self.tables[at], Vec::<Reference<'d>>::new());
        for source in &mapped.table.foreign_keys {
            let resolved =
                source.target.find(&self.database.tables).ok_or("its table is not there").and_then(|target| {
                    let parent = &self.tables[target];
                    let theirs = if source.target_columns.is_empty() {
                        Some(parent.identifying.clone())
                    } else {
                        parent.table.positions(&source.target_columns)
                    };
                    let (own, theirs) =
                        mapped.table.positions(&source.columns).zip(theirs).ok_or("a column is not there")?;
                    let names_key =
                        !own.is_empty() && own.len() == theirs.len() && is_same_set(&theirs, &parent.identifying);
                    names_key
                        .then(|| (target, own.into_iter().zip(theirs).collect::<Vec<_>>()))
                        .ok_or("it doesn't name that table's key")
                });
            match resolved {
                Ok((target, pairs)) if references.iter().any(|held| (held.target, &held.pairs) == (target, &pairs)) => {
                }
                Ok((target, pairs)) => {
                    let own: Vec<usize> = pairs.iter().map(|(own, _)| *own).collect();
                    let is_optional = own.iter().any(|at| mapped.is_optional(*at));
                    let is_unique = mapped
                        .unique_columns()
                        .chain([mapped.identifying.clone()])
                        .any(|held| is_same_set(&held, &own));
                    let (name, inverse) = Default::default();
                    references.push(Reference {
                        source,
                        target,
                        pairs,
                        name,
                        inverse,
                        is_optional,
                        is_unique,
                        is_owned: false,
                    });
                }
                Err(why) => {
                    let (table, target) = (&mapped.table.name, &source.target.name);
                    let message = format!("the foreign key from {table} to {target} is kept as plain fields, as {why}");
                    notes.push(self.database.file.note(source.line, message));
                }
            }
        }
        references
    }

    /// The longest chain from a table along the references that `follows` admits, or `None` if one reaches `avoided`.
    fn depth(&self, table: usize, avoided: usize, follows: &dyn Fn(&Mapped<'d>, usize) -> bool) -> Option<usize> {
        let (mut level, mut depth) = (BTreeSet::from([table]), 0);
        while !level.is_empty() {
            (!level.contains(&avoided) && depth < LONGEST_CHAIN).then_some(())?;
            let onward = level.iter().map(|at| &self.tables[*at]).flat_map(|mapped| {
                mapped
                    .references
                    .iter()
                    .enumerate()
                    .filter(move |(at, _)| follows(mapped, *at))
                    .map(|(_, held)| held.target)
            });
            (level, depth) = (onward.collect(), depth + 1);
        }
        Some(depth)
    }

    /// Neither keys nor owners may go in a circle.
    fn choose_key(&mut self, at: usize) {
        let mapped = &self.tables[at];
        let in_key = |held: &Mapped<'d>, reference: usize| held.key.contains(&Part::Reference(reference));
        let key = mapped.parts(&mapped.identifying, |reference| self.depth(reference.target, at, &in_key).is_some());
        let keyed: Vec<usize> =
            (0..mapped.references.len()).filter(|held| key.contains(&Part::Reference(*held))).collect();
        let can_own = |held: &usize| {
            let reference = &mapped.references[*held];
            let depends = reference.source.cascades || keyed == [*held];
            depends
                && !reference.is_optional
                && self.depth(reference.target, at, &|held, at| held.references[at].is_owned).is_some()
        };
        let owner =
            keyed.iter().copied().chain(0..mapped.references.len()).find(can_own).filter(|_| !mapped.is_junction);
        let is_ordered = |columns: &Vec<usize>| columns.iter().all(|at| mapped.table.columns[*at].ty.is_ordered());
        let uniques =
            mapped.unique_columns().filter(|columns| is_ordered(columns) && !is_same_set(columns, &mapped.identifying));
        let mut uniques: Vec<_> = uniques.map(|columns| mapped.parts(&columns, |_| true)).collect();
        uniques.dedup();
        let mapped = &mut self.tables[at];
        (mapped.key, mapped.uniques) = (key, uniques);
        owner.inspect(|owner| mapped.references[*owner].is_owned = true);
    }

    fn name_all(&mut self, notes: &mut Vec<Note>) {
        let (mut entities, mut members) = (Names::default(), vec![Names::default(); self.tables.len()]);
        for (mapped, members) in self.tables.iter_mut().zip(&mut members).filter(|(mapped, _)| !mapped.is_junction) {
            let Table { schema, name, columns, line, .. } = mapped.table;
            let qualified = schema.iter().map(|schema| names::entity(&format!("{schema} {name}")));
            mapped.name = entities.claim(&Vec::from_iter([names::entity(name)].into_iter().chain(qualified)));
            for (at, column) in columns.iter().enumerate() {
                let field = mapped.needs_field(at).then(|| members.claim(&[names::field(column)]));
                members.reserve(field.as_ref().and_then(|name| Some(name.split_once('.')?.0)));
                let loss = column.loss.iter().chain(&column.zero_dates).filter(|_| field.is_some());
                notes.extend(
                    loss.map(|loss| self.database.file.note(column.line, format!("{name}.{} {loss}", column.name))),
                );
                mapped.fields.push(field);
            }
            if mapped.key.is_empty() {
                let id = members.claim(&["id".to_owned(), "row_number".to_owned()]);
                notes.push(
                    self.database.file.note(*line, format!("{name} has no key, so `{id}` is added to number its rows")),
                );
                mapped.surrogate = Some(id);
            }
        }
        // The names that a table gives its own references come before those that others give it.
        for is_inverse in [false, true] {
            for at in 0..self.tables.len() {
                for reference in 0..self.tables[at].references.len() {
                    self.name_reference((at, reference), is_inverse, &mut members);
                }
            }
        }
    }

    fn name_reference(&mut self, (at, number): (usize, usize), is_inverse: bool, members: &mut [Names]) {
        let (mapped, reference) = (&self.tables[at], &self.tables[at].references[number]);
        let target = names::snake(&self.tables[reference.target].name);
        let by_column = match reference.pairs[..] {
            [(column, _)] => {
                let name = &mapped.table.columns[column].name;
                names::reference(name).filter(|_| !name.eq_ignore_ascii_case(&format!("{target}id")))
            }
            _ => None,
        };
        let role = by_column.unwrap_or(target.clone());
        let (owner, choices) = match (mapped.is_junction, is_inverse) {
            (true, false) => return,
            (true, _) => {
                let wanted = names::plural(if role.chars().count() > 1 { &role } else { &target });
                (
                    mapped.references[1 - number].target,
                    [wanted.clone(), format!("{wanted}_in_{}", names::snake(&mapped.table.name))],
                )
            }
            (false, false) => (at, [role.clone(), format!("{role}_record")]),
            (false, true) => {
                let own = names::snake(&mapped.name);
                let own = if reference.is_unique { own } else { names::plural(&own) };
                let is_alone = mapped.references.iter().filter(|held| held.target == reference.target).count() == 1;
                let exact = format!("{own}_as_{role}");
                (reference.target, [if is_alone && reference.target != at { own } else { exact.clone() }, exact])
            }
        };
        let (name, is_junction) = (members[owner].claim(&choices), mapped.is_junction);
        let reference = &mut self.tables[at].references[number];
        *if is_inverse && !is_junction { &mut reference.inverse } else { &mut reference.name } = name;
    }

    /// Takes in what unique indexes say of letter case, and those that are partial.
    fn constrain(&mut self, at: usize, notes: &mut Vec<Note>) {
        let table = self.tables[at].table;
        for unique in &table.uniques {
            let Some(columns) = table.positions(&unique.columns) else { continue };
            let mut note = |message: String| notes.push(self.database.file.note(table.line, message));
            for (place, column) in columns.iter().enumerate() {
                self.tables[at].compare(*column, unique.folded.contains(&place)).into_iter().for_each(&mut note);
            }
            let parts = self.tables[at].parts(&columns, |_| true);
            match unique.filter.as_ref().map(|filter| super::queries::constant_conditions(self, at, filter)) {
                Some(Ok(conditions)) => self.tables[at].partial_uniques.push((parts, conditions)),
                Some(Err(why)) => note(format!("skipped a partial unique index of {}: {why}", table.name)),
                None => {}
            }
        }
    }

    /// A parent of one child each has at least as many rows, whatever was guessed or left out of a dump.
    fn fit_counts(&mut self) {
        for _ in 0..LONGEST_CHAIN {
            for at in 0..self.tables.len() {
                let references = self.tables[at].references.iter().filter(|held| held.is_unique && !held.is_optional);
                for parent in Vec::from_iter(references.map(|held| held.target)) {
                    let counts = [self.tables[at].count, self.tables[parent].count];
                    match self.tables[at].table.rows {
                        Some(_) => self.tables[parent].count = counts[0].max(counts[1]),
                        None => self.tables[at].count = counts[0].min(counts[1]),
                    }
                }
            }
        }
    }

    /// The columns that hold a table's key, in the order of the entity's key paths.
    pub(super) fn key_columns(&self, table: usize) -> Vec<usize> {
        let mapped = &self.tables[table];
        let columns = mapped.key.iter().flat_map(|part| match part {
            Part::Column(at) => vec![*at],
            Part::Reference(at) => self.reference_columns(&mapped.references[*at]),
        });
        columns.collect()
    }

    pub(super) fn reference_columns(&self, reference: &Reference<'_>) -> Vec<usize> {
        let own = |theirs: usize| reference.pairs.iter().find(|pair| pair.1 == theirs).map(|pair| pair.0);
        self.key_columns(reference.target).into_iter().filter_map(own).collect()
    }

    /// The path from an entity to what a column holds.
    pub(super) fn path(&self, table: usize, column: usize) -> String {
        let mapped = &self.tables[table];
        match mapped.part(column) {
            Some(Part::Reference(at)) => {
                let reference = &mapped.references[at];
                let theirs = reference.pairs.iter().find(|pair| pair.0 == column).map_or(0, |pair| pair.1);
                format!("{}.{}", reference.name, self.path(reference.target, theirs))
            }
            _ => mapped.part_name(Part::Column(column)).to_owned(),
        }
    }
}

impl<'d> Mapped<'d> {
    fn new(table: &'d Table) -> Self {
        let usable =
            |columns: &Vec<usize>| !columns.is_empty() && columns.iter().all(|at| table.columns[*at].ty.is_ordered());
        let primary = table.primary.iter().filter_map(|primary| table.positions(&primary.columns));
        let uniques = table
            .uniques
            .iter()
            .filter(|unique| unique.filter.is_none() && unique.folded.is_empty())
            .filter_map(|unique| table.positions(&unique.columns));
        let certain = uniques.filter(|columns| columns.iter().all(|at| !table.columns[*at].nullable));
        let (name, fields, references, key, uniques, partial_uniques, folded) = Default::default();
        let (count, identifying) =
            (table.rows.unwrap_or(GUESSED_ROWS), primary.chain(certain).find(usable).unwrap_or_default());
        Self {
            table,
            name,
            count,
            is_junction: false,
            fields,
            references,
            key,
            surrogate: None,
            uniques,
            partial_uniques,
            folded,
            identifying,
        }
    }

    pub(super) fn is_optional(&self, column: usize) -> bool {
        self.table.columns[column].nullable && !self.identifying.contains(&column)
    }

    /// Notes that a column is compared, and whether `lower` or the like is applied to it. Gives what that loses.
    pub(super) fn compare(&self, at: usize, is_lowered: bool) -> Option<String> {
        let Column { name, ty, ignores_case, .. } = &self.table.columns[at];
        (*ty == Type::String && (is_lowered || *ignores_case)).then_some(())?;
        if self.part(at) != Some(Part::Column(at)) || self.key.contains(&Part::Column(at)) {
            return Some(format!(
                "{}.{name} is part of a key, which is compared with its letter case",
                self.table.name
            ));
        }
        let is_new = self.folded.borrow_mut().insert(at);
        (is_new && !ignores_case)
            .then(|| format!("{}.{name} becomes case-insensitive wherever it is compared", self.table.name))
    }

    pub(super) fn is_folded(&self, column: usize) -> bool {
        self.folded.borrow().contains(&column)
    }

    fn unique_columns(&self) -> impl Iterator<Item = Vec<usize>> {
        self.table
            .uniques
            .iter()
            .filter(|unique| unique.filter.is_none())
            .filter_map(|unique| self.table.positions(&unique.columns))
    }

    /// Whether it has two references and nothing else, and any pair of them can be there.
    fn only_pairs(&self) -> bool {
        let [a, b] = &self.references[..] else { return false };
        let all = Vec::from_iter(0..self.table.columns.len());
        let mut keys = self.unique_columns().chain(Some(self.identifying.clone()).filter(|key| !key.is_empty()));
        a.pairs.len() + b.pairs.len() == all.len()
            && is_same_set(&Vec::from_iter(a.columns().chain(b.columns())), &all)
            && keys.all(|key| is_same_set(&key, &all))
    }

    /// A list of columns with the widest references that lie within it in their place.
    fn parts(&self, columns: &[usize], admits: impl Fn(&Reference<'_>) -> bool) -> Vec<Part> {
        let mut order = Vec::from_iter(0..self.references.len());
        order.sort_by_key(|at| std::cmp::Reverse(self.references[*at].pairs.len()));
        let mut parts: Vec<Part> = columns.iter().map(|at| Part::Column(*at)).collect();
        for at in order {
            let reference = &self.references[at];
            if reference.columns().all(|column| parts.contains(&Part::Column(column))) && admits(reference) {
                let is_covered = |part: &&mut Part| reference.columns().any(|column| **part == Part::Column(column));
                parts.iter_mut().filter(is_covered).for_each(|part| *part = Part::Reference(at));
            }
        }
        let firsts = parts.iter().enumerate().filter(|(at, part)| !parts[..*at].contains(part));
        firsts.map(|(_, part)| *part).collect()
    }

    /// A reference that is absent because of one of its columns says nothing of its others.
    fn needs_field(&self, column: usize) -> bool {
        let is_listed = self.uniques.iter().chain([&self.key]).any(|parts| parts.contains(&Part::Column(column)));
        is_listed
            || !self
                .references
                .iter()
                .any(|held| held.columns().any(|at| at == column) && (!held.is_optional || held.pairs.len() == 1))
    }

    /// The field or reference that holds a column; one in the key, if there is a choice.
    pub(super) fn part(&self, column: usize) -> Option<Part> {
        let holding = (0..self.references.len()).filter(|at| self.references[*at].columns().any(|held| held == column));
        let field = self.fields.get(column).and_then(Option::as_ref).map(|_| Part::Column(column));
        field.into_iter().chain(holding.map(Part::Reference)).min_by_key(|part| !self.key.contains(part))
    }

    pub(super) fn part_name(&self, part: Part) -> &str {
        match part {
            Part::Column(at) => self.fields.get(at).and_then(Option::as_deref).unwrap_or_default(),
            Part::Reference(at) => &self.references[at].name,
        }
    }
}

fn is_same_set(a: &[usize], b: &[usize]) -> bool {
    BTreeSet::from_iter(a) == BTreeSet::from_iter(b)
}
