//! The requests of a write's usual call, as templates.

mod direct;
mod journaled;

use super::steps::read_step;
use crate::model::value::Value;
use crate::model::{Action, Change, Consistency, Model, Operand, Path, Write};
use crate::plan::RequiredFields;
use crate::planner::{Amendment, Catalog, Effect, EffectKind, PlannedWrite, Planner, Timing};
use crate::storage::request::{Compared, Edit, Fetch, Guard, Mutation, Request};
use crate::storage::structure::journal::Journal;
use crate::storage::structure::{Role, Row, Shape};

type Steps = Vec<(String, Request)>;

/// A write's requests, then those of an upsert's insert, and then those that it leaves to a stream's worker.
pub(crate) fn write_requests(planner: &Planner<'_>, catalog: &Catalog, write: &Write, plan: &PlannedWrite) -> Steps {
    let under = |heading: &'static str, write, plan: &PlannedWrite| {
        let shown = Shown { model: planner.model, write, plan };
        let steps = match (plan.direct, catalog.journal.zip(plan.journal.as_ref())) {
            (Some(direct), _) => vec![shown.direct(direct, &catalog[direct.home].structure)],
            (_, Some((journal, planned))) => shown.journaled(journal, planned, &planner.engine.profile().capabilities),
            _ => shown.steps(catalog.journal.filter(|_| plan.effects.iter().any(|effect| effect.is_noted))),
        };
        steps.into_iter().map(move |(summary, request)| (format!("{heading}{summary}"), request))
    };
    let creation = plan
        .creation
        .iter()
        .zip(&write.creation)
        .filter(|_| !plan.direct.is_some_and(|direct| direct.creates))
        .flat_map(|((plan, _), write)| under("if there is no record: ", write, plan));
    let later = plan.deferred.iter().flat_map(|(refresh, _)| under("later, from the stream: ", write, refresh));
    under("", write, plan).chain(creation).chain(later).collect()
}

fn holes(shape: &Shape, prefix: &str) -> Row {
    shape.columns.iter().map(|column| Value::Unbound(format!("{prefix}{}", column.name))).collect()
}

fn as_read(shape: &Shape, columns: Vec<usize>) -> Guard {
    let old = holes(shape, "old.");
    Guard::Matches(columns.into_iter().map(|at| (at, old[at].clone())).collect())
}

/// Reads these columns of an effect's row.
fn get(effect: &Effect, columns: impl Iterator<Item = usize>) -> Request {
    let (structure, shape) = (effect.entry.id, &effect.entry.structure.shape);
    let times = shape.expiry.iter().map(|expiry| expiry.column);
    let mut columns: Vec<usize> = (shape.partition_len..shape.key_len()).chain(columns).chain(times).collect();
    columns.sort_unstable();
    columns.dedup();
    let keys = vec![holes(shape, "")[..shape.key_len()].to_vec()];
    Request::Get { fetch: Fetch { structure, columns, consistency: Consistency::Strong }, keys }
}

fn read_to_patch(effect: &Effect) -> Option<(String, Request)> {
    let summary = || format!("get the row of {} to change", effect.entry.structure.name);
    (effect.kind == EffectKind::Patch).then(|| (summary(), get(effect, effect.columns.iter().copied())))
}

struct Shown<'a> {
    model: &'a Model,
    write: &'a Write,
    plan: &'a PlannedWrite,
}

impl Shown<'_> {
    /// `notes` is the journal, if the write keeps a note there.
    fn steps(&self, notes: Option<Journal>) -> Steps {
        let (plan, effects) = (self.plan, || self.plan.effects.iter());
        let (before, after) = plan.estimate.lookups.split_at(plan.lookups_before);
        let mut steps: Steps = before.iter().map(read_step).collect();
        let (opening, closing) = notes.map(journaled::of_note).unwrap_or_default();
        steps.extend(opening);
        let (mut cascade, rest): (Vec<&Effect>, Vec<&Effect>) = effects().partition(|effect| effect.goes_first);
        cascade.sort_by_key(|effect| plan.sources.contains(&effect.entry.id));
        steps.extend(cascade.iter().flat_map(|effect| self.alone(effect)));
        cascade.retain(|effect| plan.cleared_again.contains(&effect.entry.id));
        let (together, apart): (Vec<&Effect>, Vec<&Effect>) = rest.into_iter().partition(|it| it.is_in_commit());
        let (first, last): (Vec<&Effect>, Vec<&Effect>) =
            apart.into_iter().partition(|it| it.timing == Timing::Essential);
        // A claim that commits on its own is given up last, once nothing has its value any more.
        let is_release = |(_, request): &(String, Request)| {
            let Request::Commit { mutations, .. } = request else { return false };
            let is_claim = |id| effects().any(|effect| effect.entry.id == id && effect.is_claim());
            mutations.iter().all(|mutation| mutation.edit == Edit::Delete && is_claim(mutation.structure))
        };
        let (releases, first): (Steps, Steps) =
            first.into_iter().flat_map(|effect| self.alone(effect)).partition(is_release);
        steps.extend(first.into_iter().chain(self.commit(&together)));
        steps.extend(last.into_iter().chain(cascade).flat_map(|effect| self.alone(effect)).chain(releases));

        let subsets = plan.restocks.iter().filter_map(|(structure, column)| {
            let effect = effects().find(|effect| effect.entry.id == *structure)?;
            Some((format!("get the subset in {}", effect.entry.structure.name), get(effect, [*column].into_iter())))
        });
        let checks = after.iter().filter(|lookup| lookup.needed > 0.0).map(read_step).chain(subsets);
        steps.extend(checks.map(|(summary, request)| (format!("to check, {summary}"), request)).chain(closing));
        steps
    }

    fn commit(&self, together: &[&Effect]) -> Steps {
        match together {
            [] => Vec::new(),
            [effect] if effect.kind != EffectKind::Move && effect.rows.round() <= 1.0 => self.alone(effect),
            _ => {
                let mut names: Vec<&str> = together.iter().map(|effect| &*effect.entry.structure.name).collect();
                names.dedup();
                let mutations = together.iter().flat_map(|effect| self.mutations(effect)).collect();
                let commit =
                    (format!("commit to {} at once", names.join(", ")), Request::Commit { mutations, atomic: true });
                together.iter().filter_map(|effect| read_to_patch(effect)).chain([commit]).collect()
            }
        }
    }

    fn alone(&self, effect: &Effect) -> Steps {
        let structure = &effect.entry.structure;
        if let Some(totals) = self.plan.effects.iter().find(|it| structure.shape.ranks(&it.entry.structure.shape)) {
            let moved = Request::Commit { mutations: self.mutations(effect), atomic: true };
            let (name, columns) = (&totals.entry.structure.name, 0..structure.shape.columns.len());
            return vec![
                (format!("move the row in {}", structure.name), moved),
                (format!("to check, get the row of {name}"), get(totals, columns)),
            ];
        }
        let rows =
            Some(effect.rows.round()).filter(|rows| *rows > 1.0).map(|rows| format!(", {} rows", super::rounded(rows)));
        let commits = self.mutations(effect).into_iter().map(|mutation| {
            let verb = match mutation.edit {
                Edit::Put { .. } => "put in",
                Edit::Update { .. } => "update",
                Edit::Accumulate => "add to",
                Edit::Delete => "delete from",
            };
            let summary = format!("{verb} {}{}", effect.entry.structure.name, rows.as_deref().unwrap_or_default());
            (summary, Request::Commit { mutations: vec![mutation], atomic: false })
        });
        read_to_patch(effect).into_iter().chain(commits).collect()
    }

    /// The action whose own record an effect's row is, if it changes or removes that under a guard.
    fn owner(&self, effect: &Effect) -> Option<&Action> {
        let shape = &effect.entry.structure.shape;
        let is_own = effect.is_demanded && !effect.is_claim() && shape.expands.is_empty();
        self.changing(effect.action).filter(|action| is_own && shape.entity == action.entity)
    }

    fn changing(&self, index: usize) -> Option<&Action> {
        self.write.actions().nth(index).filter(|it| matches!(it.change, Change::Update { .. } | Change::Delete))
    }

    /// The columns of an action's record that its guard holds still: those that were read and can change, or were assumed.
    fn pinned(&self, shape: &Shape, action: Option<&Action>) -> Vec<usize> {
        let (model, Some(action)) = (self.model, action) else { return Vec::new() };
        let known = action.route.iter().try_fold(&self.plan.known, |known, hop| known.hops.get(hop));
        let has = |known: &RequiredFields, path: &Path| {
            path.hops.first().map_or(known.fields.contains(&path.field), |hop| known.hops.contains_key(hop))
        };
        let is_assumed = |path: &Path| self.plan.assumes && action.tests().any(|it| it.term.path == *path);
        let own = model.record_paths(shape.entity);
        let can_differ = |path: &Path| model.is_mutable(path) || model.is_reused(shape.entity);
        let is_pinned = |path: &Path| {
            own.contains(path)
                && !self.plan.native.contains(&path.field)
                && (is_assumed(path) || (can_differ(path) && known.is_some_and(|known| has(known, path))))
        };
        (shape.key_len()..shape.columns.len()).filter(|at| shape.columns[*at].path().is_some_and(is_pinned)).collect()
    }

    /// A mutation of an action's record, with the comparisons and additions that are left to the engine.
    fn with_native(&self, shape: &Shape, action: Option<&Action>, mut mutation: Mutation) -> Mutation {
        let Some(action) = action else { return mutation };
        for field in self.plan.native.iter().filter(|field| self.model[**field].entity == action.entity) {
            let Some(at) = shape.find(&Path::own(*field)) else { continue };
            let tests = action.tests().filter(|condition| condition.term.path.field == *field);
            for (comparison, operand) in tests.flat_map(|condition| condition.test.comparisons()) {
                let value = match operand {
                    Operand::Parameter(name) => Some(Value::Unbound(name.clone())),
                    Operand::Literal(value) => value.fit(&self.model[*field].ty).ok(),
                    _ => None,
                };
                mutation.compared.extend(value.map(|value| Compared::new(at, comparison, value)));
            }
            if let (Edit::Update { set, add }, true) = (&mut mutation.edit, action.increments().contains(field)) {
                add.extend(set.extract_if(.., |column| *column == at));
            }
        }
        mutation
    }

    fn amended(&self, effect: &Effect, column: usize, amendment: &Amendment) -> Option<(usize, Mutation)> {
        let embed = &effect.entry.structure.shape.columns[column];
        let (shape, action) = (&embed.embed()?.shape, amendment.home_of.and_then(|index| self.changing(index)));
        let present = as_read(shape, self.pinned(shape, action));
        let (edit, guard) = match amendment.kind {
            EffectKind::Put => (Edit::Put { replaces: false }, Guard::Absent),
            EffectKind::Delete => (Edit::Delete, present),
            EffectKind::Add => (Edit::Accumulate, Guard::None),
            _ => (Edit::Update { set: amendment.columns.iter().copied().collect(), add: Vec::new() }, present),
        };
        let mutation = Mutation::new(effect.entry.id, holes(shape, &format!("{}.", embed.name)), edit, guard);
        Some((column, self.with_native(shape, action, mutation)))
    }

    fn mutations(&self, effect: &Effect) -> Vec<Mutation> {
        let (id, structure) = (effect.entry.id, &effect.entry.structure);
        let shape = &structure.shape;
        let (new, old) = (holes(shape, ""), holes(shape, "old."));
        let (owner, as_read) = (self.owner(effect), |columns| as_read(shape, columns));
        let present = match effect.is_claim() {
            true if effect.is_alone && self.plan.journal.is_none() => {
                let identity = self.model[shape.entity].key.iter().filter_map(|path| shape.find(path));
                as_read(identity.filter(|at| *at >= shape.key_len()).collect())
            }
            false if effect.is_demanded => as_read(self.pinned(shape, owner)),
            _ => Guard::None,
        };
        let vacant = if effect.is_demanded { Guard::Absent } else { Guard::None };
        let put = |replaces, guard| Mutation::new(id, new.clone(), Edit::Put { replaces }, guard);
        let insert = put(!shape.expiry.is_empty() || self.plan.overwrites, vacant);
        let is_home = structure.role == Role::Home;
        let delete = Mutation::new(id, if is_home { new.clone() } else { old.clone() }, Edit::Delete, present.clone());
        let columns = || effect.columns.iter().copied();
        let update = |set, guard| Mutation::new(id, new.clone(), Edit::Update { set, add: Vec::new() }, guard);
        let mutations = match effect.kind {
            _ if structure.counter => vec![Mutation::new(id, new, Edit::Accumulate, Guard::None)],
            EffectKind::Put => vec![insert],
            EffectKind::Replace if shape.filter.is_empty() => {
                vec![put(true, if effect.is_claim() { Guard::None } else { present })]
            }
            EffectKind::Delete => vec![delete],
            EffectKind::Move | EffectKind::Replace => vec![insert, delete],
            EffectKind::Add => vec![Mutation::new(id, new, Edit::Accumulate, Guard::None)],
            EffectKind::Patch if shape.grouped => vec![put(true, as_read((shape.key_len()..new.len()).collect()))],
            EffectKind::Patch => {
                let embeds = columns().filter(|at| shape.columns[*at].embed().is_some());
                let guard = as_read(self.pinned(shape, owner).into_iter().chain(embeds).collect());
                vec![update(columns().collect(), guard)]
            }
            EffectKind::Amend => {
                let set = columns().filter(|at| !effect.amendments.contains_key(at)).collect();
                let mut mutation = update(set, as_read(self.pinned(shape, owner)));
                let amendments = effect.amendments.iter();
                mutation.embedded = amendments.filter_map(|(at, it)| self.amended(effect, *at, it)).collect();
                vec![mutation]
            }
            EffectKind::Update => vec![update(columns().collect(), present)],
        };
        let is_guarded = |mutation: &Mutation| matches!(mutation.guard, Guard::Matches(_));
        mutations.into_iter().map(|it| self.with_native(shape, owner.filter(|_| is_guarded(&it)), it)).collect()
    }
}
