//! `import --url` finds in a store the entities that were loaded into it, with their counts and sizes.

use std::ops::ControlFlow;

use nosql_model_core::data::Generator;
use nosql_model_core::model::{Entity, EntityId};
use nosql_model_core::structure::Role;
use nosql_model_core::value::Type;
use nosql_model_core::{Model, Modeler};
use nosql_model_live::load::{Options, Rig};
use nosql_model_live::survey::survey;
use nosql_model_live::{Driver, Stage};

use crate::Server;

const TOLERANCE: f64 = 0.2;

fn imported<D: Driver>(server: &Server, model: &Model, options: &Options) -> nosql_model::import::Import {
    let (layout, mut name) = (server.layout::<D::Backend>(model), String::new());
    let mut rig = Rig::<D>::connect(&server.designer(), model, &layout, &server.url, options).unwrap();
    let note = |stage: Stage<'_>| {
        if let Stage::Creating(sandbox) = stage {
            name = sandbox.to_owned();
        }
        ControlFlow::Continue(())
    };
    rig.fill(note).unwrap();
    survey(&server.url, &name, false).unwrap().database().unwrap().import("found", None).unwrap()
}

/// How `found` fails to show one entity of `loaded`. An embedded one has another name, so its fields tell which it is.
fn miss(loaded: &Model, entity: &Entity, found: &Model) -> Option<String> {
    let is_near = |a: f64, b: f64| (a - b).abs() <= (TOLERANCE * b).max(1.0);
    let fields = Vec::from_iter(entity.fields.iter().map(|id| &loaded[*id]).filter(|it| it.derivation.is_none()));
    let shared = |other: &Entity| {
        let all = || other.fields.iter().map(|id| &found[*id]);
        let is_within =
            |whole: &str, name: &str| whole.replace('.', "_").ends_with(&format!("_{}", name.replace('.', "_")));
        let alike = |name: &str| {
            all().find(|it| it.name == name).or_else(|| all().find(|it| is_within(&format!("_{}", it.name), name)))
        };
        Vec::from_iter(fields.iter().filter_map(|field| Some((*field, alike(&field.name)?))))
    };
    let likeness = |other: &&Entity| {
        (shared(other).len(), is_near(other.count.get(), entity.count.get()), other.name == entity.name)
    };
    let all = || found.entities().map(|(_, other)| other);
    let alike = || all().max_by_key(likeness).filter(|other| 2 * shared(other).len() >= fields.len());
    let Some(other) = all().find(|other| other.name == entity.name).or_else(alike) else {
        return Some(format!("{} is missing", entity.name));
    };
    if !is_near(other.count.get(), entity.count.get()) {
        return Some(format!("{} has {} records as {}, not {}", entity.name, other.count, other.name, entity.count));
    }
    shared(other)
        .into_iter()
        .filter(|(own, its)| own.ty == its.ty && matches!(own.ty, Type::String | Type::Bytes))
        .find_map(|(own, its)| {
            let (size, measured) = (own.size?.bytes(), its.size.map_or(0.0, |size| size.bytes()));
            (!is_near(measured, size)).then(|| format!("{}.{} has {measured} bytes, not {size}", entity.name, own.name))
        })
}

pub fn a_loaded_store_is_imported_back<D: Driver>(server: &Server) {
    let (mut options, mut misses) = (Options::default(), Vec::new());
    options.records = 1000;
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/models")).unwrap() {
        let model = Model::from_file(file.unwrap().path()).unwrap();
        let import = imported::<D>(server, &model, &options);
        let loaded =
            Generator::typical(&model, options.records, options.seed, options.now).load(options.now).0.observed_model();
        let stored = loaded.entities().map(|(_, entity)| entity).filter(|entity| entity.count.get() > 0.0);
        // A member of a sorted set has no names for its parts, so nothing shows what is embedded there.
        let design = server.designer::<D::Backend>().design(&model).unwrap();
        let members = design.structures.iter().filter(|it| it.kind == "zset" && it.role == Role::Home);
        let embeds =
            members.flat_map(|it| it.embeds.iter().map(|embed| (model.find_entity(&it.entity).unwrap(), &embed.path)));
        let hop =
            |(holder, path): (EntityId, &String)| model[holder].hops.iter().find(|hop| model.side(**hop).name == *path);
        let hidden = Vec::from_iter(embeds.filter_map(hop).map(|hop| &model[model.target(*hop)].name));
        let stored = stored.filter(|entity| !hidden.contains(&&entity.name));
        let found = Vec::from_iter(stored.filter_map(|entity| miss(&loaded, entity, &import.model)));
        misses.extend(found.into_iter().map(|miss| format!("{}: {miss}", model.name())));
    }
    assert!(misses.is_empty(), "{misses:#?}");
}
