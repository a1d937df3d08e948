//! Changing one stored layout into the next, and filling one with `mongoimport`.

use std::collections::BTreeSet;

use nosql_model_core::backend::{Alteration, Artifact, Backend, CodecError, Evolving, Usage};
use nosql_model_core::structure::{Schema, StructureId};
use nosql_model_core::value::{Timestamp, Value};

use crate::binding::fields::overlap;
use crate::binding::fresh_name;
use crate::codec::Collection;
use crate::codec::document::{Document, doc, extended_json};
use crate::{Binding, Mongo, MongoCodec, Statement};

const BULK_SCRIPT: &str = r#"#!/bin/sh
# Loads the files beside it. Run schema.js first, then: ./load.sh mongodb://HOST/DATABASE
set -eu
cd "$(dirname "$0")"
"#;

impl Evolving for Mongo {
    type Statement = Statement;

    const DROPS_ROWS: bool = true;
    const DROPS_COLUMNS: bool = false;

    fn bind_beside(&self, schema: &Schema, usage: &[Usage], earlier: &[&Binding]) -> Binding {
        let mut binding = self.bind(schema, usage);
        let all = earlier.iter().flat_map(|held| held.collections.values());
        let mut taken: BTreeSet<String> = all.map(|held| held.name.clone()).collect();
        for (structure, collection) in &mut binding.collections {
            let versions: Vec<_> = earlier.iter().filter_map(|held| held.collections.get(structure)).collect();
            let Some(first) = versions.first() else {
                collection.name = fresh_name(&collection.name, &mut taken);
                continue;
            };
            (collection.name, collection.shard_key) = (first.name.clone(), first.shard_key.clone());
            collection.key_index |= versions.iter().any(|held| held.key_index);
            let shapes = schema.structures().filter(|(_, held)| held.name == *structure).map(|(_, held)| &held.shape);
            let columns: Vec<&str> = shapes.flat_map(|shape| &shape.columns).map(|column| &*column.name).collect();
            let is_held = |column: &str| column.split('/').next().is_some_and(|top| columns.contains(&top));
            for held in versions.iter().rev() {
                collection.fields.extend(held.fields.clone().into_iter().filter(|(column, _)| is_held(column)));
                collection.hex.extend(held.hex.iter().filter(|column| is_held(column)).cloned());
            }
            collection.hex.sort();
            collection.hex.dedup();
        }
        for (structure, name) in &mut binding.indexes {
            name.clone_from(&earlier.iter().find_map(|held| held.indexes.get(structure)).unwrap_or(name).clone());
        }
        binding
    }

    fn shares_rows(earlier: (&MongoCodec, StructureId), later: (&MongoCodec, StructureId)) -> bool {
        let (Ok(earlier), Ok(later)) = (earlier.0.view(earlier.1), later.0.view(later.1)) else { return false };
        let (old, new) = (earlier.collection, later.collection);
        let (old_fields, new_fields) = (old.fields.all(), new.fields.all());
        let stay = old_fields
            .iter()
            .all(|a| new_fields.iter().all(|b| a.column != b.column || (&a.path, a.hex) == (&b.path, b.hex)));
        let fields_agree = stay
            && old
                .fields
                .list
                .iter()
                .all(|a| new.fields.list.iter().all(|b| a.column == b.column || !overlap(&a.path, &b.path)));
        // The server refuses one index under two names, and two under one.
        let indexes_agree =
            old.indexes.iter().all(|a| new.indexes.iter().all(|b| a == b || (a.name != b.name && !a.is_equivalent(b))));
        (&old.name, &old.shard_key) == (&new.name, &new.shard_key) && fields_agree && indexes_agree
    }

    fn alterations(earlier: Option<&MongoCodec>, later: &MongoCodec) -> Vec<Alteration<Statement>> {
        let mut changes = Vec::new();
        for collection in later.collections.iter() {
            let (name, twin) =
                (collection.name.as_str(), earlier.and_then(|codec| Some((codec, codec.named(collection)?))));
            let validator = later.validator(collection);
            match twin {
                None => changes.push(command(
                    format!("create the collection {name}"),
                    doc! { "create" => name, "validator" => validator },
                )),
                Some((codec, held)) if codec.validator(held) != validator => {
                    changes.push(command(
                        format!("change the validator of {name}"),
                        doc! { "collMod" => name, "validator" => validator },
                    ));
                }
                Some(_) => {}
            }
            let held = twin.map_or(&[][..], |(_, held)| &held.indexes);
            for index in collection.indexes.iter().filter(|index| !held.contains(index)) {
                let create = doc! { "createIndexes" => name, "indexes" => vec![index.specification()] };
                changes.push(command(format!("create the index {name}.{}", index.name), create));
            }
            if let (None, Some(sharding)) = (twin, &collection.sharding) {
                let statement = Statement::Shard { collection: name.to_owned(), key: sharding.pattern.clone() };
                changes.push(Alteration::new(format!("shard {name}"), statement));
            }
            for index in held.iter().filter(|index| !collection.indexes.contains(index)) {
                let drop = doc! { "dropIndexes" => name, "index" => index.name.as_str() };
                changes.push(Alteration::destructive(
                    format!("drop the index {name}.{}", index.name),
                    Statement::Command(drop),
                ));
            }
        }
        for held in earlier.iter().flat_map(|codec| codec.collections.iter()).filter(|held| later.named(held).is_none())
        {
            let drop = Statement::Command(doc! { "drop" => held.name.as_str() });
            changes.push(
                Alteration::destructive(format!("drop the collection {}", held.name), drop).removing(held.structure),
            );
        }
        changes
    }

    fn script(_: &MongoCodec, statement: &Statement) -> Artifact {
        Artifact::new("js", format!("// Run it with: mongosh mongodb://HOST/DATABASE FILE\n{statement}\n"))
    }

    fn bulk_row(
        codec: &MongoCodec,
        structure: StructureId,
        row: &[Value],
        _: Timestamp,
    ) -> Result<(String, Vec<u8>), CodecError> {
        let view = codec.view(structure)?;
        let line = extended_json(&view.document(row)?.into()) + "\n";
        Ok((format!("{}.json", view.collection.name), line.into_bytes()))
    }

    /// A collection's name is letters, digits, `_` and `-`.
    fn bulk_script(_: &MongoCodec, files: &[String]) -> Artifact {
        let line = |file: &String| {
            let name = file.trim_end_matches(".json");
            format!("mongoimport --uri=\"$1\" --stopOnError --collection='{name}' --file='./{file}'\n")
        };
        Artifact::new("load.sh", BULK_SCRIPT.to_owned() + &files.iter().map(line).collect::<String>())
    }
}

fn command(summary: String, command: Document) -> Alteration<Statement> {
    Alteration::new(summary, Statement::Command(command))
}

impl MongoCodec {
    fn named(&self, like: &Collection) -> Option<&Collection> {
        self.collections.iter().find(|held| held.name == like.name)
    }
}
