//! What a layout must meet for its rows to be maintained rightly. The search proposes nothing that fails here.

use super::LayoutError;
use crate::model::value::Type;
use crate::model::{Cardinality, FieldId, Hop, Model, Path, Test};
use crate::storage::engine::Engine;
use crate::storage::profile::Transactions;
use crate::storage::structure::{
    Column, Embed, Form, Role, Schema, Shape, Source, Structure, Total, identity_paths, is_perishable, paths,
};

fn demand(holds: bool, problem: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem()) }
}

pub(crate) fn structure(
    model: &Model,
    engine: &dyn Engine,
    structure: &Structure,
    base: Option<&Structure>,
) -> Result<(), String> {
    let Structure { shape, role, unique, .. } = structure;
    let capabilities = &engine.profile().capabilities;
    demand(!shape.guarded || (shape.grouped && !structure.counter), || "only totals can be `guarded`".into())?;
    let is_known = match shape.form {
        Form::Rows | Form::Ahead | Form::Banded(_) => true,
        Form::Scored => capabilities.scores,
        Form::Packed(_) => capabilities.packs,
        Form::Set => capabilities.sets,
        Form::List => capabilities.lists,
        Form::Recounted => capabilities.streams,
    };
    demand(is_known && (shape.form == Form::Rows || (base.is_none() && !unique && !structure.counter)), || {
        "this engine can't hold it in that `form`".into()
    })?;
    shape.form_problem(model).map_or(Ok(()), |problem| Err(problem.to_owned()))?;
    let is_total = |column: &Column| matches!(column.source, Source::Total(_));
    // Where a commit can hold guards, no write has a step in which to move a row.
    let has_steps = capabilities.transactions == Transactions::Unguarded && shape.form == Form::Rows && !shape.guarded;
    let may_rank = (base.is_some() || has_steps) && shape.grouped && !shape.partition_key().iter().any(is_total);
    demand(may_rank || !shape.columns[..shape.key_len()].iter().any(is_total), || {
        "a total can only be in the sort key of an index of totals".into()
    })?;
    if structure.counter {
        return counter(model, engine, structure);
    }
    rows(model, shape, None)?;
    demand(shape.partition_len == 0 || !capabilities.unpartitioned, || "this engine has no partition keys".into())?;
    demand(shape.key_len() > 0 || shape.grouped, || "it has no key".into())?;
    let plain_rows = !shape.grouped && !shape.columns.iter().any(|column| matches!(column.source, Source::Element(_)));
    demand(!unique || (plain_rows && shape.expands.is_empty()), || "only records can be unique".into())?;
    if *role == Role::Home {
        let is_link = matches!(&shape.expands[..], [route] if route.len() == 1 && model.is_link(route[0]));
        let whole = plain_rows && shape.filter.is_empty() && base.is_none() && (shape.expands.is_empty() || is_link);
        demand(whole, || "a home has one row for each record, or for each link, and is no index".into())?;
        let key = &shape.columns[..shape.key_len()];
        demand(key.iter().all(|column| !column.nullable), || "a home's key can't hold what is optional".into())?;
        let moves = key.iter().flat_map(paths).find(|path| model.is_mutable(path));
        if let Some(path) = moves {
            return Err(format!("a home's key can't hold `{}`, which changes", model.spell(path)));
        }
    }
    for embed in shape.columns.iter().filter_map(|column| column.embed()) {
        let is_record_home = *role == Role::Home && shape.expands.is_empty();
        demand(embed.role != Role::Home || is_record_home || base.is_some(), || "only a home can hold a home".into())?;
    }
    if let Some(kind) = &structure.kind {
        demand(base.is_some() && capabilities.index_kinds.contains(&kind.as_str()), || {
            match capabilities.index_kinds {
                [] => "this engine has one kind of index, so leave `kind` out".into(),
                kinds => format!("`kind` goes with `index_of`, and is `{}`", kinds.join("` or `")),
            }
        })?;
    }
    let Some(base) = base else { return Ok(()) };
    let fits = base.base.is_none()
        && base.shape.entity == shape.entity
        && shape.grouped == base.shape.grouped
        && matches!(base.shape.form, Form::Rows | Form::Scored);
    let names = |shape: &Shape| std::collections::BTreeSet::from_iter(shape.columns.iter().map(|it| it.name.clone()));
    let same_rows = match shape.grouped {
        true => {
            (&base.shape.filter, &base.shape.expands, names(&base.shape))
                == (&shape.filter, &shape.expands, names(shape))
                && !base.counter
        }
        false => base.shape.filter.is_empty() && base.shape.expands.iter().all(|route| shape.expands.contains(route)),
    };
    demand(fits && same_rows, || format!("it can't be an index of `{}`, whose rows are of another kind", base.name))?;
    let held = |path: &Path| {
        let in_embed = |embed: &Embed| {
            let whole = embed.limit.is_none() && embed.shape.filter.is_empty() && !embed.shape.grouped;
            whole && path.beyond(&[embed.hop]).is_some_and(|path| embed.shape.find(&path).is_some())
        };
        base.shape.find(path).is_some()
            || (shape.expands != base.shape.expands
                && base.shape.columns.iter().filter_map(|c| c.embed()).any(in_embed))
    };
    let mut needed = shape.columns.iter().flat_map(paths).chain(shape.filter.iter().map(|c| &c.term.path));
    if let Some(path) = needed.find(|path| !shape.grouped && !held(path)) {
        return Err(format!("`{}` doesn't store `{}`", base.name, model.spell(path)));
    }
    let mut embeds = shape.columns.iter().filter(|column| column.embed().is_some());
    demand(embeds.all(|column| base.shape.columns.contains(column)), || format!("`{}` has other embeds", base.name))?;
    demand(!unique || capabilities.unique_indexes, || "this engine has no unique indexes".into())?;
    demand(engine.index(model, structure, base).is_some(), || "the engine can't maintain such an index".into())
}

fn counter(model: &Model, engine: &dyn Engine, structure: &Structure) -> Result<(), String> {
    let (shape, capabilities) = (&structure.shape, &engine.profile().capabilities);
    let (key, totals) = shape.columns.split_at(shape.key_len());
    let identity = match key.split_last() {
        Some((last, identity)) if matches!(last.source, Source::Shard { .. }) => identity,
        _ => key,
    };
    let is_keyed = identity.iter().map(|column| column.path()).eq(model[shape.entity].key.iter().map(Some))
        && shape.partition_len == if capabilities.unpartitioned { 0 } else { key.len() };
    let place = if capabilities.unpartitioned { "sort_key" } else { "partition_key" };
    demand(is_keyed, || format!("a counter's key is its entity's and perhaps `shard(n)`, all in `{place}`"))?;

    let is_own_sum =
        |column: &Column| matches!(&column.source, Source::Total(Total::Sum(path)) if path.hops.is_empty());
    let sums = matches!(totals, [count, sums @ ..]
        if count.source == Source::Total(Total::Count) && !sums.is_empty() && sums.iter().all(is_own_sum));
    let is_plain =
        structure.role == Role::Derived && structure.base.is_none() && !structure.unique && shape.filter.is_empty();
    demand(sums && is_plain, || {
        "a counter has a key, `count(*)`, sums of its entity's fields, and nothing else".into()
    })?;
    if let Some((field, why)) = structure.counted().find_map(|field| Some((field, model.uncountable(field)?))) {
        return Err(format!("`{}` can't live in a counter, as {why}", model.spell_field(field)));
    }
    demand(capabilities.accumulates(shape), || "this engine has no counters".into())
}

/// A field that lives in a counter, with another structure that depends on it.
pub(crate) fn counted_elsewhere<'s>(structures: &[&'s Structure]) -> Option<(FieldId, &'s Structure)> {
    let mut counted = structures.iter().enumerate().flat_map(|(at, held)| held.counted().map(move |field| (at, field)));
    counted.find_map(|(counter, field)| {
        let mut others = structures.iter().enumerate().filter(|(at, _)| *at != counter);
        others.find(|(_, other)| other.shape.depends_on(field)).map(|(_, other)| (field, *other))
    })
}

/// Whether a stored copy of `path` stays right as records expire: at most a reference to what can perish.
pub(crate) fn is_storable(model: &Model, path: &Path) -> bool {
    (0..path.hops.len()).find(|at| is_perishable(model, path.hops[*at])).is_none_or(|at| {
        let rest = Path { hops: path.hops[at..].to_vec(), field: path.field };
        let by_key = |hop: &Hop| model.holds(*hop);
        // The reference may itself be part of a longer one, which the record then holds whole.
        rest.hops.iter().all(by_key) && model.reference(path.hops[at]).contains(&rest)
    })
}

fn rows(model: &Model, shape: &Shape, parent: Option<Hop>) -> Result<(), String> {
    let key = &shape.columns[..shape.key_len()];
    for (at, column) in key.iter().enumerate() {
        let usable = match &column.source {
            Source::Element(path) => matches!(model[path.field].ty, Type::List(_) | Type::Set(_)) && parent.is_none(),
            Source::Shard { .. } => at < shape.partition_len,
            _ => true,
        };
        let fresh = key[..at].iter().all(|earlier| earlier.name != column.name);
        demand(usable && fresh && column.ty.is_ordered(), || format!("`{}` can't stand there in a key", column.name))?;
    }
    let spreads = key.iter().filter(|column| matches!(column.source, Source::Shard { .. })).count();
    demand(spreads <= 1, || "a key takes one `shard(n)`".into())?;
    for condition in &shape.filter {
        // What has perished reads as absent, which a stored filter would not follow.
        let steady = condition.test != Test::IsNull || !model.can_perish(&condition.term.path);
        demand(condition.is_constant() && steady, || {
            format!("`{}` can't be a filter", model.spell_condition(condition))
        })?;
    }
    let mut stored = shape.columns.iter().flat_map(paths).chain(shape.filter.iter().map(|c| &c.term.path));
    if let Some(path) = stored.find(|path| !is_storable(model, path)) {
        return Err(format!("`{}` would outlive the record that it is copied from", model.spell(path)));
    }
    demand(parent.is_none() || shape.expands.is_empty(), || "an embed takes to-one paths; nest another embed".into())?;
    if shape.grouped {
        totals(model, shape, parent)?;
    }
    shape.columns.iter().filter_map(|column| column.embed()).try_for_each(|embed| self::embed(model, embed))
}

fn totals(model: &Model, shape: &Shape, parent: Option<Hop>) -> Result<(), String> {
    let totals: Vec<&Total> = (shape.columns.iter())
        .filter_map(|column| if let Source::Total(total) = &column.source { Some(total) } else { None })
        .collect();
    demand(!shape.has_embeds(), || "groups can't embed".into())?;
    if totals.is_empty() {
        return demand(parent.is_none(), || "an embedded group needs totals".into());
    }
    demand(totals.contains(&&Total::Count), || "totals need `count(*)`, which tells an emptied group".into())?;
    let timed = shape.expiry.iter().filter(|expiry| expiry.after_period.is_some()).count();
    let sources = shape.expiry_sources(model, parent);
    demand(sources.is_empty() || (sources.len() == 1 && timed == 1 && parent.is_none()), || {
        "totals of records that expire must be grouped by a period of their retention field".into()
    })?;
    let grouping = || {
        let key = shape.columns[..shape.key_len()].iter().flat_map(paths);
        key.chain(shape.filter.iter().map(|condition| &condition.term.path))
    };
    let mut all = grouping().filter(|path| !identity_paths(model, shape.entity, &shape.expands).contains(path));
    let perishes = |path: &Path| model.can_perish(path);
    demand(!all.any(perishes) && !totals.iter().filter_map(|total| total.path()).any(perishes), || {
        "totals can't depend on a relative that expires".into()
    })?;
    for total in &totals {
        let Some(path) = total.path() else { continue };
        demand(!path.hops.iter().any(|hop| model.is_many(*hop)), || "totals take to-one paths".into())?;
        let shrinks = || {
            model.is_deleted(shape.entity)
                || parent.is_some_and(|hop| model.is_unlinked(hop))
                || grouping().chain([path]).any(|path| model.is_mutable(path))
                || grouping().flat_map(|path| &path.hops).any(|hop| model.is_many(*hop) && model.is_unlinked(*hop))
        };
        demand(total.is_additive() || shape.form == Form::Recounted || !shrinks(), || {
            format!("`{}` can't be kept, as values leave its groups", total.spell(model))
        })?;
    }
    Ok(())
}

fn embed(model: &Model, embed: &Embed) -> Result<(), String> {
    let Embed { hop, role, limit, keyed, shape } = embed;
    let name = model.spell_hop(*hop);
    rows(model, shape, Some(*hop))?;
    demand(!is_perishable(model, *hop), || format!("`{name}` can expire on its own"))?;
    let key = shape.sort_key();
    let told_apart = !model.is_many(*hop)
        || shape.grouped
        || model[shape.entity].key.iter().all(|path| {
            path.hops.first() == Some(&hop.reversed()) || key.iter().any(|column| column.path() == Some(path))
        });
    demand(told_apart, || format!("the sort key of `{name}` lacks part of the relatives' key"))?;
    let subset_holds = *limit != Some(0) && !shape.grouped && shape.expiry.is_empty() && model.is_many(*hop);
    demand(limit.is_none() || subset_holds, || format!("`{name}` can't be a subset of totals or of what expires"))?;
    demand(!keyed || embed.is_editable(model), || {
        format!("`{name}` can't be keyed: that takes a whole list that doesn't expire, or exact sums without groups")
    })?;
    let whole = limit.is_none() && shape.filter.is_empty() && !shape.grouped;
    let lives_here = model.is_link(*hop) || (model.owns(*hop) && !model[hop.relationship].optional);
    demand(*role != Role::Home || (whole && lives_here), || format!("`{name}` is not owned and whole, so no home"))?;
    let moves = *role == Role::Home && key.iter().flat_map(paths).any(|path| model.is_mutable(path));
    demand(!moves, || format!("the sort key of `{name}`, a home, can't hold what changes"))?;
    let holds_homes = *role == Role::Home && !model.is_link(*hop);
    let nested = shape.columns.iter().filter_map(|column| column.embed()).any(|embed| embed.role == Role::Home);
    demand(holds_homes || !nested, || "only a home can hold a home".into())
}

/// Whether `field` is copied where a late refresh would misplace or miscount a row.
pub(crate) fn copy_shapes_rows(shape: &Shape, field: FieldId) -> bool {
    let copied = |path: &Path| path.field == field && !path.hops.is_empty();
    let shaping = shape.columns.iter().enumerate().filter(|(at, _)| {
        *at < shape.key_len() || shape.grouped || shape.expiry.iter().any(|expiry| expiry.column == *at)
    });
    shaping.flat_map(|(_, column)| paths(column)).any(copied)
        || shape.filter.iter().any(|condition| copied(&condition.term.path))
        || shape.columns.iter().filter_map(|column| column.embed()).any(|embed| copy_shapes_rows(&embed.shape, field))
}

pub(super) fn schema(schema: &Schema, engine: &dyn Engine) -> Result<(), LayoutError> {
    let model = schema.model();
    let mut records = vec![0; model.entities().len()];
    let mut links = vec![0; model.relationships().len()];
    let mut homes: Vec<&Shape> = Vec::new();
    for (_, structure) in schema.structures().filter(|(_, structure)| structure.role == Role::Home) {
        match structure.shape.expands.first() {
            Some(route) => links[route[0].relationship.index()] += 1,
            None => homes.push(&structure.shape),
        }
    }
    while let Some(shape) = homes.pop() {
        records[shape.entity.index()] += 1;
        for embed in shape.columns.iter().filter_map(|column| column.embed()).filter(|embed| embed.role == Role::Home) {
            if model.is_link(embed.hop) { links[embed.hop.relationship.index()] += 1 } else { homes.push(&embed.shape) }
        }
    }
    let one_home = |name: String, homes: usize| {
        demand(homes == 1, || format!("has {homes} homes, and needs one"))
            .map_err(|problem| LayoutError::new(name, problem))
    };
    model.entities().try_for_each(|(id, entity)| one_home(entity.name.clone(), records[id.index()]))?;
    for (relationship, _) in model.relationships().filter(|(_, found)| found.kind == Cardinality::ManyToMany) {
        one_home(model.spell_hop(Hop { relationship, forward: true }), links[relationship.index()])?;
    }
    let structures: Vec<&Structure> = schema.structures().map(|(_, structure)| structure).collect();
    if let Some((field, other)) = counted_elsewhere(&structures) {
        let problem = format!("`{}` lives in a counter, so nothing else can hold it", model.spell_field(field));
        return Err(LayoutError::new(&other.name, problem));
    }
    for structure in structures {
        let (shape, fail) = (&structure.shape, |problem| LayoutError::new(&structure.name, problem));
        demand(!structure.is_ranking() || schema.ranked_by(structure).is_some(), || {
            "a ranking needs the same totals in a `guarded` structure that is keyed by their groups".into()
        })
        .map_err(fail)?;
        let is_followed =
            || schema.structures().any(|(id, home)| schema.is_watched(id) && home.shape.entity == shape.entity);
        demand(shape.form != Form::Recounted || is_followed(), || {
            "`recounted` takes records that have a home of their own".into()
        })
        .map_err(fail)?;
    }
    for field in schema.streamed() {
        let watched =
            schema.structures().any(|(id, s)| schema.is_watched(id) && s.shape.entity == model[*field].entity);
        let plain = schema.structures().all(|(_, structure)| !copy_shapes_rows(&structure.shape, *field));
        demand(engine.profile().capabilities.streams && watched && plain, || {
            "a stream needs an engine that has one, a home of its own, and copies outside keys, filters and totals"
                .into()
        })
        .map_err(|problem| LayoutError::new(model.spell_field(*field), problem))?;
    }
    Ok(())
}
