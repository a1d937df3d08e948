//! The open questions of a design, and their options.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::candidates::Keys;
use super::cover::{Cover, Coverer};
use super::forms;
use super::groups::Groups;
use super::numbering::Renumbered;
use super::{LayoutChange, Maintainer};
use crate::design::Alternative;
use crate::model::value::TimeUnit;
use crate::model::{Action, Cardinality, EntityId, Hop, Include, Model, Path, Pin, Query, Term, Test, Write};

use crate::planner::{Freshness, PlanRequest, Planner, beyond};
use crate::storage::structure::{Content, Definition, EmbedDefinition, Form, Part, Role, expires_apart, may_be_absent};

/// The most rows that are packed into a record, which each write rewrites. MongoDB's own buckets close at so many.
const MOST_PACKED: f64 = 1000.0;
/// Fewer rows than this save little by sharing a record. Our own judgement.
const LEAST_PACKED: f64 = 10.0;

pub(super) struct Variable {
    pub(super) subject: String,
    /// The read that it serves, if any.
    pub(super) read: Option<usize>,
    /// If it serves that read, the entity whose records it finds.
    pub(super) finds: Option<EntityId>,
    /// The first is the plainest, and always valid.
    pub(super) options: Vec<Vec<LayoutChange>>,
    pub(super) vetoed: Vec<Alternative>,
}

impl Variable {
    /// Whether it decides where records or links live.
    pub(super) fn is_home(&self) -> bool {
        matches!(self.options[0][..], [LayoutChange::Home(_) | LayoutChange::Inside(_)])
    }
}

pub(super) struct Space<'a> {
    pub(super) keys: Keys<'a>,
    pub(super) variables: Vec<Variable>,
    /// What uniqueness and pins demand of every layout.
    pub(super) fixed: Vec<LayoutChange>,
    pub(super) groups: Groups,
    pub(super) requests: Vec<PlanRequest>,
    /// The model's writes, then its loaders.
    pub(super) writes: Vec<Write>,
    /// Whether a write that needs locks in the journal is a breach. If not, it only pays for them.
    pub(super) shuns_locks: Cell<bool>,
    offers: RefCell<FxHashMap<PlanRequest, Offer>>,
}

/// Supporting indexes, of which one is enough.
pub(super) type Offer = Rc<[Rc<LayoutChange>]>;

impl<'a> Space<'a> {
    pub(super) fn new(planner: &'a Planner<'a>, renumbered: &Renumbered<'_>, kept: &'a super::Kept) -> Self {
        let (model, profile, keys) = (planner.model, planner.engine.profile(), Keys::new(planner, kept));
        let coverer = Coverer { planner, renumbered, keys: &keys, vetoed: Default::default() };
        let variable = |subject: String, read: Option<(usize, EntityId)>, options: Vec<Vec<LayoutChange>>| {
            let mut distinct = Vec::new();
            let formed = Vec::from_iter(options.iter().flat_map(|option| forms::of_option(planner, option)));
            options
                .into_iter()
                .chain(formed)
                .for_each(|option| distinct.extend((!distinct.contains(&option)).then_some(option)));
            let (read, finds) = read.unzip();
            Variable { subject, read, finds, options: distinct, vetoed: coverer.vetoed.take() }
        };
        let requests: Vec<PlanRequest> = model.reads().iter().map(|read| PlanRequest::of_read(read, profile)).collect();
        let mut keyed: Vec<Vec<Definition>> = vec![Vec::new(); model.entities().len()];
        for request in requests.iter().flat_map(|request| request.included(model).into_iter().chain([request.clone()]))
        {
            keyed[request.query.entity.index()]
                .extend(request.forms(model).iter().flat_map(|form| keys.of_records(form)));
        }

        let queues =
            Vec::from_iter(model.writes().iter().filter(|write| !write.action.order.is_empty()).map(|write| {
                let query = Query { select: write.action.returning.clone(), ..Query::of(write.action.entity) };
                let mut request = PlanRequest::new(query, Freshness::Strong);
                request.aim(model, &write.action);
                keyed[request.query.entity.index()].extend(keys.of_records(&request));
                (write, request)
            }));
        let mut variables = Vec::new();
        for (id, entity) in model.entities() {
            variables.push(variable(entity.name.clone(), None, record_homes(&coverer, id, &keyed[id.index()])));
        }
        for (relationship, _) in model.relationships().filter(|(_, found)| found.kind == Cardinality::ManyToMany) {
            let hop = Hop { relationship, forward: true };
            variables.push(variable(model.spell_hop(hop), None, link_homes(&coverer, hop, &keyed)));
        }
        for (read, whole) in requests.iter().enumerate() {
            let (name, variants) = (&model.reads()[read].name, whole.variants().into_iter().rev());
            let mut pending = Vec::from_iter(
                variants.map(|(given, it)| (format!("{name} with :{}", given.join(" and :")), it, None)),
            );
            pending.iter_mut().for_each(|(_, variant, _)| variant.query.includes.clear());
            pending.push((name.clone(), whole.unconditional(), None));
            while let Some((subject, request, include)) = pending.pop() {
                let mut options = vec![Vec::new()];
                options.extend(
                    include.and_then(|include: Include| inside_parent(&coverer, &include)).map(|change| vec![change]),
                );
                options.extend(serving(&coverer, &request));
                // Nothing but its totals knows of the records that have expired.
                if let Some(totals) = model.outlasts(&request.query).and_then(|_| keys.of_totals(&request)) {
                    options = vec![vec![LayoutChange::Derived(totals, Maintainer::Application)]];
                }
                variables.push(variable(subject.clone(), Some((read, request.query.entity)), options));
                for include in request.query.includes.iter().rev() {
                    let mut nested = request.nested(include.query.clone());
                    include.route.last().map(|hop| nested.correlate(model, *hop));
                    pending.push((
                        format!("{subject}.{}", model.spell_route(&include.route)),
                        nested,
                        Some(include.clone()),
                    ));
                }
            }
        }
        for (write, request) in queues {
            let options = structures(&coverer, &request).into_iter().map(|change| vec![change]);
            variables.push(variable(write.name.clone(), None, std::iter::once(Vec::new()).chain(options).collect()));
        }
        for field in model.entities().flat_map(|(_, entity)| &entity.fields) {
            let options = keys.counter(*field).map(|counter| vec![Vec::new(), vec![LayoutChange::Counter(counter)]]);
            variables.extend(options.map(|options| variable(model.spell_field(*field), None, options)));
        }
        if profile.capabilities.streams {
            let mut copied = BTreeSet::new();
            variables.iter().flat_map(|variable| &variable.options).flatten().for_each(|change| match change {
                LayoutChange::Derived(Definition { content, .. }, _) | LayoutChange::Widen(_, content) => {
                    copies(model, content, &mut copied)
                }
                _ => {}
            });
            for field in copied.into_iter().filter(|field| model.is_updated(*field)) {
                variables.push(variable(
                    format!("copies of {}", model.spell_field(field)),
                    None,
                    vec![Vec::new(), vec![LayoutChange::Stream(field)]],
                ));
            }
        }
        let fixed = demanded(&coverer);
        // A loader asks nothing of a layout that a write of the same change doesn't.
        let alone: Vec<&Action> =
            model.writes().iter().filter(|write| write.also.is_empty()).map(|write| &write.action).collect();
        let is_new = |loader: &Write| {
            alone.iter().all(|held| held.entity != loader.action.entity || held.change != loader.action.change)
        };
        let writes = model.writes().iter().cloned().chain(model.loaders().into_iter().filter(is_new)).collect();
        Self {
            groups: Groups::new(model, &variables, &fixed),
            keys,
            variables,
            fixed,
            requests,
            writes,
            shuns_locks: Cell::new(false),
            offers: RefCell::default(),
        }
    }

    pub(super) fn without_counters(mut self) -> Self {
        for variable in &mut self.variables {
            variable.options.retain(|option| !matches!(option[..], [LayoutChange::Counter(_)]));
        }
        self
    }

    /// The plainest structures that spare `request` a scan, best first.
    pub(super) fn supporting_indexes(&self, request: &PlanRequest) -> Offer {
        let known = self.offers.borrow().get(request).cloned();
        known.unwrap_or_else(|| self.offers.borrow_mut().entry(request.clone()).or_insert(self.offer(request)).clone())
    }

    fn offer(&self, request: &PlanRequest) -> Offer {
        let model = self.keys.model;
        let own = |path: &&Path| model.record_paths(request.query.entity).contains(path);
        let is_steady = request.query.select.iter().filter(own).all(|path| !model.is_mutable(path));
        let changes = self.keys.of_records(request).into_iter().flat_map(|mut definition| {
            definition.content.stores.extend(request.query.select.iter().filter(own).filter(|_| is_steady).cloned());
            maintainers(model, &definition)
                .into_iter()
                .map(move |maintainer| LayoutChange::Derived(definition.clone(), maintainer))
        });
        changes.map(Rc::new).collect()
    }
}

fn copies(model: &Model, content: &Content, found: &mut BTreeSet<crate::model::FieldId>) {
    found.extend(content.stores.iter().filter(|path| model.is_copy(path)).map(|path| path.field));
    content.embeds.iter().for_each(|embed| copies(model, &embed.content, found));
}

/// Who could keep a structure current, the engine first.
fn maintainers(model: &Model, definition: &Definition) -> Vec<Maintainer> {
    match &definition.expands(model)[..] {
        _ if definition.content.totals.is_some() => vec![Maintainer::Application],
        [] => vec![Maintainer::EngineFromRecords, Maintainer::Application],
        _ if definition.link(model).is_some() => {
            vec![Maintainer::EngineFromRecords, Maintainer::EngineFromLinks, Maintainer::Application]
        }
        _ => vec![Maintainer::Application],
    }
}

/// Whether a read's key could be a home's: it has a row for everything, which never moves and hangs on no copy.
fn can_be_home(model: &Model, definition: &Definition) -> bool {
    let steady = |part: &Part| matches!(part, Part::Term(term) if !model.is_mutable(&term.path) && !may_be_absent(model, &term.path) && !model.is_copy(&term.path));
    definition.content.filter.is_empty() && definition.key().all(steady)
}

fn home(definition: &Definition) -> Vec<LayoutChange> {
    let content = Content { sort: definition.content.sort.clone(), ..Content::default() };
    vec![LayoutChange::Home(Definition { role: Role::Home, content, unique: false, ..definition.clone() })]
}

fn record_homes(coverer: &Coverer<'_>, id: EntityId, keyed: &[Definition]) -> Vec<Vec<LayoutChange>> {
    let (model, keys) = (coverer.planner.model, coverer.keys);
    let entity = &model[id];
    let mut owners = entity
        .hops
        .iter()
        .map(|hop| hop.reversed())
        .filter(|hop| model.owns(*hop) && !model[hop.relationship].optional)
        .collect::<Vec<_>>();
    // What expires on its own would stay in its parent until that is next written.
    owners.retain(|hop| !expires_apart(model, *hop) && coverer.may_embed(*hop, None, true));
    if let Some(hop) = owners.iter().find(|hop| model.pins().contains(&Pin::Embed(**hop))) {
        return vec![vec![LayoutChange::Inside(*hop)]];
    }
    let split = |end: usize| {
        let (partition, sort) = entity.key.split_at(end);
        home(&keys.keyed(
            id,
            partition.iter().cloned().map(Part::from).collect(),
            sort.iter().map(|path| (path.clone().into(), false)).collect(),
        ))
    };
    let mut options = vec![split(entity.key.len())];
    options.extend(owners.into_iter().map(|hop| vec![LayoutChange::Inside(hop)]));
    if coverer.planner.engine.profile().capabilities.packs {
        options.extend(packed(coverer, id).map(|home| vec![LayoutChange::Home(home)]));
    }
    if !coverer.planner.engine.profile().capabilities.unpartitioned {
        options.extend((1..entity.key.len()).rev().map(split));

        let rekeyed =
            keyed.iter().filter(|found| !found.unique && found.expands(model).is_empty() && can_be_home(model, found));
        options.extend(rekeyed.map(home));
    }
    options
}

/// The home of a series that packs the longest period in which its busiest source is not expected to fill a record.
fn packed(coverer: &Coverer<'_>, id: EntityId) -> Option<Definition> {
    let Planner { model, statistics, .. } = *coverer.planner;
    let (time, source) = model[id].key.split_last().filter(|(time, _)| model[time.field].monotonic)?;
    let source = Vec::from_iter(source.iter().cloned().map(Term::from));
    let share = statistics.portion(id, &[], &Vec::from_iter(&source));
    let each_second = statistics.records(id) / statistics.span(time.field);
    let unit = TimeUnit::ALL.into_iter().rfind(|unit| each_second * share.max * unit.seconds() <= MOST_PACKED)?;
    let home = coverer.keys.keyed(id, model[id].key.iter().cloned().map(Part::from).collect(), Vec::new());
    (each_second * share.avg * unit.seconds() >= LEAST_PACKED).then_some(Definition {
        role: Role::Home,
        form: Form::Packed(unit),
        ..home
    })
}

fn link_homes(coverer: &Coverer<'_>, forward: Hop, keyed: &[Vec<Definition>]) -> Vec<Vec<LayoutChange>> {
    let (model, keys) = (coverer.planner.model, coverer.keys);
    let hops = [forward, forward.reversed()];
    let table = |hop: Hop| {
        let near = model[model.source(hop)].key.iter().cloned().map(Part::from).collect();
        home(&keys.keyed(
            model.source(hop),
            near,
            model.reference(hop).into_iter().map(|path| (path.into(), false)).collect(),
        ))
    };
    let mut options: Vec<_> = hops.into_iter().map(table).collect();
    options.extend(
        hops.into_iter().filter(|hop| coverer.may_embed(*hop, None, true)).map(|hop| vec![LayoutChange::Inside(hop)]),
    );
    let of_links =
        |hop: Hop| keyed[model.source(hop).index()].iter().filter(move |found| found.link(model) == Some(hop));
    options.extend(hops.into_iter().flat_map(of_links).filter(|found| can_be_home(model, found)).map(home));
    options
}

fn inside_parent(coverer: &Coverer<'_>, include: &Include) -> Option<LayoutChange> {
    let hop = *include.route.last()?;
    let embed = coverer.embed(&Include { route: vec![hop], query: include.query.clone() }, true)?;
    Some(LayoutChange::Widen(coverer.planner.model.source(hop), Content { embeds: vec![embed], ..Content::default() }))
}

/// The options that serve a request's own records.
fn serving(coverer: &Coverer<'_>, request: &PlanRequest) -> Vec<Vec<LayoutChange>> {
    let (model, query) = (coverer.planner.model, &request.query);
    let mut options = Vec::new();
    for cover in [Cover::Copies, Cover::Embeds] {
        let mut content = coverer.content(query, cover, None, true);
        content.stores.retain(|path| !model.record_paths(query.entity).contains(path));
        options.extend((content != Content::default()).then(|| vec![LayoutChange::Widen(query.entity, content)]));
    }
    options.extend(structures(coverer, request).into_iter().map(|change| vec![change]));
    options.extend(
        coverer.keys.of_totals(request).map(|totals| vec![LayoutChange::Derived(totals, Maintainer::Application)]),
    );

    for guarded in [false, true] {
        let kept = |totals| LayoutChange::Derived(Definition { guarded, ..totals }, Maintainer::Application);
        options.extend(coverer.keys.of_bands(request).map(|levels| levels.into_iter().map(kept).collect()));
        let ranking = coverer.keys.of_ranking(request).map(|index| Definition { guarded, ..index });
        options.extend(ranking.map(|index| vec![LayoutChange::Derived(index, Maintainer::EngineFromTotals)]));
    }
    options.extend(forms::serving(coverer, request));
    if coverer.planner.engine.profile().capabilities.indexes_hold_all {
        let indexes = coverer.keys.of_embedded(request).into_iter();
        options.extend(indexes.map(|index| vec![LayoutChange::Derived(index, Maintainer::EngineFromRecords)]));
    }
    if let Some(directory) = coverer.keys.of_groups(request) {
        let directory = LayoutChange::Derived(directory, Maintainer::Application);
        options.push(vec![directory.clone()]);
        options.extend(
            structures(coverer, &request.witness().0).into_iter().map(|finder| vec![directory.clone(), finder]),
        );
    }
    // Or give each alternative of an `or` a structure, all of one kind.
    for branches in request.branches(model) {
        let each = Vec::from_iter(branches.iter().map(|branch| structures(coverer, branch)));
        for at in 0..each.iter().map(Vec::len).max().unwrap_or(0) {
            options.push(each.iter().filter_map(|changes| changes.get(at).or(changes.last())).cloned().collect());
        }
    }
    // Or find the relatives first, and each one's records after: slower to read, but nothing fans out on write.
    for hop in model[query.entity].hops.iter().filter(|hop| !hop.forward || model.is_link(**hop)) {
        let conditions = beyond(&query.conditions, &[*hop]);
        let target = model.target(*hop);
        let says_more = conditions.iter().any(|c| c.test != Test::IsNull && !model[target].key.contains(&c.term.path));
        if !says_more || request.ties.contains(hop) {
            continue;
        }
        let driver = request.nested(Query { conditions, ..Query::of(target) });
        let mut outer = request.clone();
        outer.query.conditions.retain(|condition| condition.term.path.hops.first() != Some(hop));
        outer.ties.push(*hop);
        outer.bind(model.reference(*hop));
        let finder = coverer
            .keys
            .of_records(&driver)
            .into_iter()
            .next()
            .map(|definition| LayoutChange::Derived(definition, Maintainer::Application));
        for change in structures(coverer, &outer) {
            options.push(vec![change.clone()]);
            options.push(finder.iter().cloned().chain([change]).collect());
        }
    }
    // Or find the children first, and their parents by key after.
    for hop in model[query.entity]
        .hops
        .iter()
        .filter(|hop| hop.forward && !model.is_link(**hop) && !request.ties.contains(hop))
    {
        let conditions = beyond(&query.conditions, &[*hop]);
        if conditions.iter().any(|condition| !condition.is_constant()) {
            let driver = Query { conditions, select: model.reference(hop.reversed()), ..Query::of(model.target(*hop)) };
            let finder = coverer.keys.of_records(&request.nested(driver)).into_iter().next().map(|mut definition| {
                definition.content.stores.extend(model.reference(hop.reversed()));
                vec![LayoutChange::Derived(definition, Maintainer::Application)]
            });
            options.extend(finder);
        }
    }
    options
}

fn structures(coverer: &Coverer<'_>, request: &PlanRequest) -> Vec<LayoutChange> {
    let model = coverer.planner.model;
    let holds_all = coverer.planner.engine.profile().capabilities.indexes_hold_all;
    let mut changes = Vec::new();
    for keyed in coverer.keys.of_records(request) {
        for maintainer in maintainers(model, &keyed) {
            let is_index = maintainer != Maintainer::Application;
            let covers = [Cover::Keys, Cover::OwnFields, Cover::Copies, Cover::Embeds];
            for cover in covers
                .into_iter()
                .filter(|cover| !(holds_all && maintainer == Maintainer::EngineFromRecords && *cover == Cover::Keys))
            {
                let mut definition = keyed.clone();
                definition.content.absorb(&coverer.content(
                    &request.query,
                    cover,
                    None,
                    is_index && maintainer == Maintainer::EngineFromRecords,
                ));
                changes.push(LayoutChange::Derived(definition, maintainer));
            }
        }
    }
    changes
}

/// The claims for unique values, and what the pins ask for.
fn demanded(coverer: &Coverer<'_>) -> Vec<LayoutChange> {
    let model = coverer.planner.model;
    let claims = model.entities().flat_map(|(id, entity)| entity.constraints().map(move |constraint| (id, constraint)));
    let mut changes: Vec<LayoutChange> = claims
        .map(|(id, constraint)| {
            LayoutChange::Derived(coverer.keys.claim(id, constraint), Maintainer::EngineFromRecords)
        })
        .collect();
    for pin in model.pins() {
        match pin {
            Pin::Copy { into, path } if coverer.keys.may_store(path) => {
                changes
                    .push(LayoutChange::Widen(*into, Content { stores: [path.clone()].into(), ..Content::default() }));
            }
            Pin::Embed(hop)
                if coverer.may_embed(*hop, None, false) && !crate::storage::structure::is_perishable(model, *hop) =>
            {
                let fields = model[model.target(*hop)]
                    .fields
                    .iter()
                    .filter(|field| !model.pins().contains(&Pin::NeverCopy(**field)));
                let mut content =
                    Content { stores: fields.map(|field| Path::own(*field)).collect(), ..Content::default() };
                content.identify(model, *hop);
                let embeds = vec![EmbedDefinition::new(*hop, Role::Derived, content)];
                changes.push(LayoutChange::Widen(model.source(*hop), Content { embeds, ..Content::default() }));
            }
            _ => {}
        }
    }
    changes
}
