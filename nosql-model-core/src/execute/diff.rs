//! A write's effect on one structure: the rows after it, less the rows before.

use std::collections::{BTreeMap, BTreeSet};

use super::patch::Obstacle;
use super::rows::{Tuple, View, combine, withdrawn, zero};
use super::working_set::{Event, Identity, Native, Time, WorkingSet};
use super::{ExecutionError, Result};
use crate::model::value::Value;
use crate::model::{FieldId, Hop, Path};
use crate::plan::NestingLevel;
use crate::storage::request::Compared;
use crate::storage::structure::{Column, Role, Row, Shape, Source, Structure, StructureId, paths};

/// What must be true of the stored row, beyond what the change itself needs.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Expect {
    Anything,
    /// No row; with what it means if there is one.
    Vacancy(Obstacle),
    /// The write itself gives a unique value to two records.
    Impossible,
    /// The row, with these values and passing these tests.
    Presence(Vec<(usize, Value)>, Vec<Compared>),
}

#[derive(Clone, Debug)]
pub(super) enum Difference {
    Put {
        replaces: bool,
    },
    Delete,
    /// New values for the `set` columns, amounts for the `add` columns, and changes within embeds, by column.
    Edit {
        set: Vec<usize>,
        add: Vec<usize>,
        patches: Vec<(usize, Vec<RowChange>)>,
        record: Identity,
    },
    /// The row's totals are amounts to add.
    Add,
}

#[derive(Clone, Debug)]
pub(super) struct RowChange {
    /// The records that the row comes from; none for a group.
    pub(super) tuple: Tuple,
    /// The key, and the other values as far as they are known.
    pub(super) row: Row,
    pub(super) difference: Difference,
    pub(super) expect: Expect,
    /// Whether it is the write itself, and not its consequence.
    pub(super) is_essential: bool,
}

pub(super) type Changes = Vec<(StructureId, RowChange)>;

/// The tuples that the events may have changed, each with the same for its embeds, by column.
#[derive(Default)]
struct Focus(BTreeMap<Tuple, BTreeMap<usize, Focus>>);

/// Which changes to copies are made now.
#[derive(Clone, Copy)]
pub(super) enum Copies<'a> {
    AllBut(&'a [FieldId]),
    /// Copies and nothing else.
    Only,
}

#[derive(Clone, Copy)]
pub(super) struct Mode<'a> {
    pub(super) copies: Copies<'a>,
    /// Whether derived rows are written even where an event leaves them as they were. They may be
    /// behind their records, as after a call that was cut off.
    pub(super) rewrites: bool,
    /// Whether a row is left out if not all of it is known.
    pub(super) is_lenient: bool,
}

impl Mode<'_> {
    pub(super) fn tolerating<T>(self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(ExecutionError::Internal(_)) if self.is_lenient => Ok(None),
            result => result.map(Some),
        }
    }
}

pub(super) fn changes(
    working_set: &WorkingSet<'_>,
    structure: &Structure,
    level: &NestingLevel,
    mode: Mode<'_>,
) -> Result<Vec<RowChange>> {
    let mut focus = Focus::default();
    for time in [Time::Before, Time::After] {
        let view = View { working_set, shape: &structure.shape, time };
        for event in &working_set.events {
            for reached in reach(view, level, event, mode.copies) {
                let nested = focus.0.entry(reached.tuple).or_default();
                reached.within.into_iter().rev().fold(nested, |nested, (column, record)| {
                    nested.entry(column).or_default().0.entry(vec![record]).or_default()
                });
            }
        }
    }
    let place = Place {
        working_set,
        shape: &structure.shape,
        role: structure.role,
        unique: structure.unique,
        parent: None,
        mode,
    };
    place.compare(&focus)
}

/// A tuple that an event reaches, with the embedded records that it came through, innermost first.
struct Reached {
    tuple: Tuple,
    within: Vec<(usize, Identity)>,
}

fn reach(view: View<'_>, level: &NestingLevel, event: &Event, copies: Copies<'_>) -> Vec<Reached> {
    let (working_set, model) = (view.working_set, view.working_set.model);
    let mut found = Vec::new();
    for node in &level.nodes {
        let (edge, upper) = (node.last().copied(), &node[..node.len().saturating_sub(1)]);
        let is_at = |record: &Identity| model.end(level.entity, node) == record.0;
        // A reference stays as it is when its record comes or goes.
        let is_only_named = || {
            let mut beneath = level.keys.iter().chain(&level.values).filter_map(|path| path.beyond(node));
            edge.is_some_and(|hop| model.holds(hop) && beneath.all(|path| model[model.target(hop)].key.contains(&path)))
        };
        // The records at the end of a route, from which to walk up to the level's own.
        let (route, chain): (&[Hop], Vec<Identity>) = match event {
            Event::Existence(record) if is_at(record) && !is_only_named() => (node, vec![record.clone()]),
            Event::Field(record, field) if is_at(record) && level.reads(node, *field) => match copies {
                Copies::AllBut(streamed) if !node.is_empty() && streamed.contains(field) => continue,
                Copies::Only if node.is_empty() => continue,
                _ => (node, vec![record.clone()]),
            },
            Event::Reference(record, hop) if edge == Some(*hop) => (upper, vec![record.clone()]),
            Event::Link(from, hop, to) if edge == Some(*hop) => (node, vec![from.clone(), to.clone()]),
            Event::Link(from, hop, to) if edge == Some(hop.reversed()) => (node, vec![to.clone(), from.clone()]),
            _ => continue,
        };
        let mut chains = vec![chain];
        for hop in route[..route.len() + 1 - chains[0].len()].iter().rev() {
            let longer = chains.iter().flat_map(|chain| {
                working_set
                    .relatives(view.time, &chain[0], hop.reversed())
                    .map(|above| [std::slice::from_ref(above), chain].concat())
            });
            chains = longer.collect();
        }
        let tuples = chains.iter().flat_map(|chain| view.tuples(&chain[0], route, chain));
        found.extend(tuples.map(|tuple| Reached { tuple, within: Vec::new() }));
    }
    for embed in &level.embeds {
        let Some(held) = view.shape.columns[embed.column].embed() else { continue };
        let linked = match event {
            Event::Link(parent, hop, child) if *hop == embed.hop => Some((parent, child)),
            Event::Link(child, hop, parent) if *hop == embed.hop.reversed() => Some((parent, child)),
            _ => None,
        };
        if let Some((parent, child)) = linked {
            let tuples = view.tuples(parent, &[], &[]).into_iter();
            found.extend(tuples.map(|tuple| Reached { tuple, within: vec![(embed.column, child.clone())] }));
        }
        for Reached { tuple, within } in reach(View { shape: &held.shape, ..view }, &embed.level, event, copies) {
            let parents = working_set.relatives(view.time, &tuple[0], embed.hop.reversed());
            let within = [&within[..], &[(embed.column, tuple[0].clone())]].concat();
            let tuples = parents.flat_map(|parent| view.tuples(parent, &[], &[]));
            found.extend(tuples.map(|tuple| Reached { tuple, within: within.clone() }));
        }
    }
    found
}

/// The rows of a structure, or those of an embed within one parent.
#[derive(Clone, Copy)]
struct Place<'a> {
    working_set: &'a WorkingSet<'a>,
    shape: &'a Shape,
    role: Role,
    unique: bool,
    parent: Option<(&'a Identity, Hop)>,
    mode: Mode<'a>,
}

impl<'a> Place<'a> {
    fn view(&self, time: Time) -> View<'a> {
        View { working_set: self.working_set, shape: self.shape, time }
    }

    fn keys(&self, time: Time, tuple: &Tuple) -> Result<Vec<Vec<Value>>> {
        let is_inside =
            self.parent.is_none_or(|(parent, hop)| self.working_set.is_linked(time, parent, hop, &tuple[0]));
        if is_inside { self.view(time).keys(tuple) } else { Ok(Vec::new()) }
    }

    fn compare(&self, focus: &Focus) -> Result<Vec<RowChange>> {
        if self.shape.grouped {
            return self.totals(focus);
        }
        let mut rows: BTreeMap<Vec<Value>, (Option<&Tuple>, Vec<&Tuple>)> = BTreeMap::new();
        for tuple in focus.0.keys() {
            let keys = self.keys(Time::Before, tuple).and_then(|before| Ok((before, self.keys(Time::After, tuple)?)));
            let (before, after) = self.mode.tolerating(keys)?.unwrap_or_default();
            before.into_iter().for_each(|key| rows.entry(key).or_default().0 = Some(tuple));
            after.into_iter().for_each(|key| rows.entry(key).or_default().1.push(tuple));
        }
        let mut changes = Vec::new();
        let is_essential = self.role == Role::Home || self.unique;
        for (key, (before, after)) in rows {
            let put = |tuple, replaces, expect| self.mode.tolerating(self.put(tuple, &key, replaces, expect));
            let removal = |tuple: &Tuple, expect| {
                // What is known of the rest may route the request, as a shard key does.
                let known = |column: &Column| self.view(Time::Before).value(tuple, column.path()?);
                let rest = self.shape.columns[key.len()..].iter().map(|column| known(column).unwrap_or_default());
                let row = key.iter().cloned().chain(rest).collect();
                RowChange { tuple: tuple.clone(), row, difference: Difference::Delete, expect, is_essential }
            };
            match (before, &after[..]) {
                (_, [tuple, _, ..]) if self.unique => changes.push(removal(tuple, Expect::Impossible)),
                // An expired row may still lie under a new one's key.
                (None, [.., tuple]) => {
                    let replaces = !self.shape.expiry.is_empty() || self.working_set.overwrites;
                    changes.extend(put(tuple, replaces, self.if_new(tuple))?)
                }
                (Some(tuple), []) => changes.push(removal(tuple, self.if_old(tuple))),
                (Some(old), [.., new]) if old != *new => changes.extend(put(new, true, self.if_old(old))?),
                // A second look puts no record, but still has to correct the copies in it.
                (Some(tuple), _)
                    if self.expiry_changes(tuple) && !(self.mode.is_lenient && self.role == Role::Home) =>
                {
                    changes.extend(put(tuple, true, self.if_old(tuple))?)
                }
                (Some(tuple), _) => {
                    changes.extend(self.mode.tolerating(self.kept(tuple, &key, &focus.0[tuple]))?.flatten())
                }
                (None, []) => {}
            }
        }
        Ok(changes)
    }

    fn put(&self, tuple: &Tuple, key: &[Value], replaces: bool, expect: Expect) -> Result<RowChange> {
        let (row, is_essential) = (self.view(Time::After).row(tuple, key)?, self.role == Role::Home || self.unique);
        Ok(RowChange { tuple: tuple.clone(), row, difference: Difference::Put { replaces }, expect, is_essential })
    }

    /// The change to a row that keeps its key.
    fn kept(&self, tuple: &Tuple, key: &[Value], embeds: &BTreeMap<usize, Focus>) -> Result<Option<RowChange>> {
        if self.mode.rewrites && self.role != Role::Home && !self.unique && self.may_be_missing(tuple) {
            // What is known of an embed may be less than it holds, so a row that is there stays.
            let is_idle = || Place { mode: Mode { rewrites: false, ..self.mode }, ..*self }.edit(tuple, key, embeds);
            let expect = match self.shape.has_embeds() {
                true => is_idle()?.is_none().then_some(Expect::Vacancy(Obstacle::Repeated)),
                false => Some(Expect::Anything),
            };
            if let Some(put) = expect.and_then(|expect| self.put(tuple, key, true, expect).ok()) {
                return Ok(Some(put));
            }
        }
        self.edit(tuple, key, embeds)
    }

    /// Whether an event is one that could have made the tuple's row.
    fn may_be_missing(&self, tuple: &Tuple) -> bool {
        let shape = self.shape;
        // A tuple leaves out a to-one relative on its way, as a timeline's row does the post's author.
        let is_passed = |record: &Identity| {
            let mut ways = shape.expands.iter().flat_map(|route| (1..route.len()).map(|end| &route[..end]));
            ways.any(|way| {
                let (from, rest) = self.view(Time::After).nearest(tuple, way);
                self.working_set.along(Time::After, [from.clone()], rest).contains(record)
            })
        };
        let is_in =
            |record| tuple.contains(record) || self.parent.is_some_and(|(it, _)| it == record) || is_passed(record);
        let times = shape.expiry.iter().map(|expiry| &shape.columns[expiry.column]);
        let placing = shape.columns[..shape.key_len()].iter().chain(times).flat_map(paths);
        placing.chain(shape.filter.iter().map(|condition| &condition.term.path)).any(|path| self.touches(tuple, path))
            || self.working_set.events.iter().any(|event| matches!(event, Event::Link(a, _, b) if is_in(a) && is_in(b)))
    }

    fn touches(&self, tuple: &Tuple, path: &Path) -> bool {
        let (record, rest) = self.view(Time::After).nearest(tuple, &path.hops);
        self.working_set.touches(record, rest, path.field)
    }

    /// Whether a column is written though its value stays. A record's own is, so that its guard is sent.
    fn is_rewritten(&self, tuple: &Tuple, at: usize, path: &Path) -> bool {
        let model = self.working_set.model;
        let is_own = || self.holds_records() && model.record_paths(self.shape.entity).contains(path);
        model.can_change(path)
            && self.shape.expiry.iter().all(|expiry| expiry.column != at)
            && self.touches(tuple, path)
            && (self.mode.rewrites || is_own())
    }

    fn expiry_changes(&self, tuple: &Tuple) -> bool {
        let mut paths = self.shape.expiry.iter().filter_map(|expiry| self.shape.columns[expiry.column].path());
        paths.any(|path| self.view(Time::Before).value(tuple, path) != self.view(Time::After).value(tuple, path))
    }

    fn edit(&self, tuple: &Tuple, key: &[Value], embeds: &BTreeMap<usize, Focus>) -> Result<Option<RowChange>> {
        let (mut row, mut set, mut add, mut patches) = (key.to_vec(), Vec::new(), Vec::new(), Vec::new());
        for (at, column) in self.shape.columns.iter().enumerate().skip(key.len()) {
            let mut value = self.native(tuple, column).and_then(|native| native.amount.clone());
            match (&column.source, embeds.get(&at)) {
                _ if value.is_some() => add.push(at),
                (Source::Term(term), _) => {
                    value = self.view(Time::After).value(tuple, &term.path);
                    if value.is_none()
                        && self.mode.is_lenient
                        && self.shape.expiry.iter().any(|expiry| expiry.column == at)
                    {
                        return Ok(None);
                    }
                    match self.view(Time::Before).value(tuple, &term.path) {
                        // A refresh may be behind the record, whose own write has set this.
                        _ if matches!(self.mode.copies, Copies::Only) && term.path.hops.is_empty() => {}
                        // Only a put changes when a row expires.
                        _ if self.shape.expiry.iter().any(|expiry| expiry.column == at) => {}
                        old if old == value => {
                            set.extend((value.is_some() && self.is_rewritten(tuple, at, &term.path)).then_some(at))
                        }
                        _ if value.is_some() => set.push(at),
                        _ => return self.view(Time::After).known(tuple, &term.path).map(|_| None),
                    }
                }
                (Source::Embed(embed), Some(focus)) => {
                    let place = Place {
                        shape: &embed.shape,
                        role: embed.role,
                        unique: false,
                        parent: Some((&tuple[0], embed.hop)),
                        ..*self
                    };
                    patches.extend(Some((at, place.compare(focus)?)).filter(|(_, changes)| !changes.is_empty()));
                }
                _ => {}
            }
            row.push(value.unwrap_or_default());
        }
        let is_own = self.holds_records() && self.working_set.changes(&tuple[0]);
        let is_essential =
            is_own || patches.iter().flat_map(|(_, changes)| changes).any(|change: &RowChange| change.is_essential);
        let changed = !set.is_empty() || !add.is_empty() || !patches.is_empty();
        let expect = if is_own { self.if_old(tuple) } else { Expect::Anything };
        Ok(changed.then(|| RowChange {
            tuple: tuple.clone(),
            row,
            difference: Difference::Edit { set, add, patches, record: tuple[0].clone() },
            expect,
            is_essential,
        }))
    }

    /// The link that a row of a links' home stands for.
    fn link(&self, tuple: &Tuple) -> Option<(Identity, Hop, Identity)> {
        let (from, hop, to) = match (self.parent, self.shape.expands.first()) {
            (Some((parent, hop)), _) => (parent, hop, &tuple[0]),
            (None, Some(route)) => (&tuple[0], route[0], &tuple[1]),
            (None, None) => return None,
        };
        (self.role == Role::Home && self.working_set.model.is_link(hop)).then(|| (from.clone(), hop, to.clone()))
    }

    fn holds_records(&self) -> bool {
        self.role == Role::Home
            && self.shape.expands.is_empty()
            && !self.parent.is_some_and(|(_, hop)| self.working_set.model.is_link(hop))
    }

    fn was_probed(&self, tuple: &Tuple) -> bool {
        self.link(tuple).is_some_and(|(from, hop, to)| {
            self.working_set.probed.contains(&(to.clone(), hop.reversed(), from.clone()))
                || self.working_set.probed.contains(&(from, hop, to))
        })
    }

    fn if_new(&self, tuple: &Tuple) -> Expect {
        match self.working_set.claimed.get(&tuple[0]).filter(|_| self.holds_records()) {
            Some(refusal) => Expect::Vacancy(*refusal),
            None if self.unique => Expect::Vacancy(Obstacle::ValueTaken),
            None if self.was_probed(tuple) => Expect::Vacancy(Obstacle::Stale),
            None => Expect::Anything,
        }
    }

    /// That the record is still there, and that all that was read of it and can change has not.
    fn if_old(&self, tuple: &Tuple) -> Expect {
        let is_guarded = self.holds_records() && self.working_set.guarded.contains(&tuple[0]);
        if !is_guarded {
            return if self.was_probed(tuple) { Expect::Presence(Vec::new(), Vec::new()) } else { Expect::Anything };
        }
        let model = self.working_set.model;
        let is_reused = model.is_reused(self.shape.entity);
        let own: BTreeSet<_> = model
            .record_paths(self.shape.entity)
            .into_iter()
            .filter(|path| is_reused || model.is_mutable(path) || self.working_set.assumed_paths.contains(path))
            .collect();
        let (mut read, mut compared) = (Vec::new(), Vec::new());
        for (at, column) in self.shape.columns.iter().enumerate().skip(self.shape.key_len()) {
            if let Some(Native { bounds, .. }) = self.native(tuple, column) {
                compared.extend(bounds.iter().map(|(comparison, value)| Compared::new(at, *comparison, value.clone())));
            } else if let Some(path) = column.path().filter(|path| own.contains(path)) {
                read.extend(self.view(Time::Before).value(tuple, path).map(|value| (at, value)));
            }
        }
        Expect::Presence(read, compared)
    }

    fn native(&self, tuple: &Tuple, column: &Column) -> Option<&'a Native> {
        let is_own = |path: &&Path| !self.working_set.native.is_empty() && path.hops.is_empty() && self.holds_records();
        let field = column.path().filter(is_own)?.field;
        self.working_set.native.get(&(tuple[0].clone(), field))
    }

    fn totals(&self, focus: &Focus) -> Result<Vec<RowChange>> {
        let is_directory = self.shape.columns.len() == self.shape.key_len();
        let mut sums: BTreeMap<Vec<Value>, Row> = BTreeMap::new();
        for tuple in focus.0.keys() {
            let shares = |time| -> Result<Vec<Row>> {
                self.keys(time, tuple)?.iter().map(|key| self.view(time).row(tuple, key)).collect()
            };
            let both = shares(Time::Before).and_then(|before| Ok((before, shares(Time::After)?)));
            let (mut before, after) = self.mode.tolerating(both)?.unwrap_or_default();
            if is_directory && self.mode.rewrites {
                before.clear();
            }
            let gone = before
                .iter()
                .filter(|row| !is_directory && !after.contains(row))
                .map(|row| withdrawn(self.shape, row.clone()));
            for row in gone.chain(after.iter().filter(|row| !before.contains(row)).cloned().map(Ok)) {
                let row = row?;
                let key = row[..self.shape.key_len()].to_vec();
                let row = sums.remove(&key).map_or(Ok(row.clone()), |held| combine(self.shape, &held, &row))?;
                sums.insert(key, row);
            }
        }
        let matters = |row: &Row| {
            let mut totals = self.shape.columns.iter().zip(row).skip(self.shape.key_len());
            is_directory
                || totals
                    .any(|(column, value)| if column.nullable { !value.is_null() } else { *value != zero(&column.ty) })
        };
        let difference = if is_directory { Difference::Put { replaces: false } } else { Difference::Add };
        let changes = sums.into_values().filter(matters).map(|row| RowChange {
            tuple: Tuple::new(),
            row,
            difference: difference.clone(),
            expect: Expect::Anything,
            is_essential: false,
        });
        Ok(changes.collect())
    }
}
