//! The models of the middle stages, which have all the data of the old model and of the new.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::RolloutError;
use crate::model::{Model, Read};
use crate::storage::structure::Schema;

const ADD_ANOTHER: &str = "add one under another name, move the application to it, and remove this one later";

/// Those of [`Stage::Expanded`](super::Stage::Expanded) and [`Stage::Switched`](super::Stage::Switched).
pub(super) fn models(old: &Model, new: &Model) -> Result<[Model; 2], RolloutError> {
    let (old, new) = (old.to_json(), new.to_json());
    let model = |reads: &Json, is_filled: bool| {
        let mut model = new.clone();
        (model["reads"], model["writes"], model["pins"]) = (reads.clone(), old["writes"].clone(), json!([]));
        for (name, entity) in entries(&old["entities"]) {
            match &mut model["entities"][name] {
                missing @ Json::Null => *missing = entity.clone(),
                later => merge_entity(name, entity, later, is_filled)?,
            }
        }
        model["relationships"] = relationships(&old, &new)?.into();
        Model::from_json(&model.to_string()).map_err(|error| {
            let first = &error.diagnostics()[0];
            let problem = format!("the old and the new model can't hold at once: {}", first.message);
            RolloutError::unsupported(&first.path, problem, "make this change in a rollout of its own")
        })
    };
    Ok([model(&old["reads"], false)?, model(&new["reads"], true)?])
}

/// Totals that count expired records can't be filled again, so a read that has had them has to keep them.
pub(super) fn keep_totals(old: &Schema, new: &Schema) -> Result<(), RolloutError> {
    let outlasting = |model: &Model, name: &str| {
        let read = model.reads().iter().find(|read| read.name == name && model.outlasts(&read.query).is_some())?;
        Some(model[read.query.entity].name.clone())
    };
    for (_, lost) in old.structures().filter(|(_, it)| it.shape.outlasts().is_some() && new.find(&it.name).is_none()) {
        let entity = Some(old.model()[lost.shape.entity].name.clone());
        let needs_it = |read: &&Read| {
            read.query.entity == lost.shape.entity
                && outlasting(old.model(), &read.name).is_some()
                && outlasting(new.model(), &read.name) == entity
        };
        let is_replaced = new.structures().any(|(_, it)| {
            it.shape.outlasts().is_some()
                && old.find(&it.name).is_none()
                && Some(&new.model()[it.shape.entity].name) == entity.as_ref()
        });
        if let Some(read) = old.model().reads().iter().find(needs_it).filter(|_| is_replaced) {
            let problem = format!("its totals count expired records, which `{}` would lose", read.name);
            return Err(RolloutError::unsupported(&lost.name, problem, "keep this structure, as `redesign` does"));
        }
    }
    Ok(())
}

pub(super) fn entries(map: &Json) -> impl Iterator<Item = (&String, &Json)> {
    map.as_object().into_iter().flatten()
}

pub(super) fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn is_optional(part: &Json) -> bool {
    !part["optional"].is_null()
}

fn merge_entity(name: &str, old: &Json, new: &mut Json, is_filled: bool) -> Result<(), RolloutError> {
    if let Some(key) = ["key", "retention"].into_iter().find(|key| old[key] != new[key]) {
        return Err(RolloutError::unsupported(name, format!("its `{key}` has changed"), ADD_ANOTHER));
    }
    // Stored groups may be beyond any cap that is not a looser one, and only a write would trim them.
    let (was, is) = (&old["cap"], &new["cap"]);
    let is_looser =
        ["per", "order_by"].iter().all(|key| was[key] == is[key]) && was["limit"].as_u64() <= is["limit"].as_u64();
    if !is.is_null() && (was.is_null() || !is_looser) {
        return Err(RolloutError::unsupported(name, "stored records may be beyond its new `cap`", ADD_ANOTHER));
    }
    new["cap"] = was.clone();
    for (field, later) in new["fields"].as_object_mut().into_iter().flatten() {
        let (earlier, subject) = (&old["fields"][field], format!("{name}.{field}"));
        let problem = match earlier {
            Json::Null if !is_optional(later) && later["default"].is_null() => {
                let advice = "make it `optional`, or give it a `default`";
                return Err(RolloutError::unsupported(subject, "stored records have no value for it", advice));
            }
            Json::Null if is_filled || is_optional(later) => continue,
            Json::Null => {
                later["optional"] = json!("0%");
                continue;
            }
            _ if (&earlier["type"], &earlier["scale"]) != (&later["type"], &later["scale"]) => "its type has changed",
            _ if earlier["case"] != later["case"] => "its `case` has changed",
            _ if is_optional(earlier) && !is_optional(later) => "stored records may lack it",
            _ if entries(&earlier["values"]).any(|(value, _)| later["values"][value].is_null()) => {
                "stored records may have a value that it no longer lists"
            }
            _ => {
                if !is_optional(earlier) {
                    later["optional"] = Json::Null;
                }
                let keys = BTreeSet::from_iter(
                    [earlier, later].into_iter().flat_map(|it| items(&it["keys"])).filter_map(Json::as_str),
                );
                if !keys.is_empty() {
                    later["keys"] = json!(keys);
                }
                continue;
            }
        };
        return Err(RolloutError::unsupported(subject, problem, ADD_ANOTHER));
    }
    for (field, earlier) in entries(&old["fields"]) {
        if new["fields"].get(field).is_none() {
            new["fields"][field] = earlier.clone();
        }
    }
    let lost = items(&old["unique"]).iter().filter(|list| !items(&new["unique"]).contains(list));
    new["unique"] = items(&new["unique"]).iter().chain(lost).cloned().collect();
    Ok(())
}

fn relationships(old: &Json, new: &Json) -> Result<Vec<Json>, RolloutError> {
    let ends = |relationship: &Json| (relationship["from"].clone(), relationship["to"].clone());
    let mut all = items(&old["relationships"]).to_vec();
    for later in items(&new["relationships"]) {
        let subject = later["to"].as_str().unwrap_or_default();
        let Some(earlier) = all.iter_mut().find(|earlier| ends(earlier) == ends(later)) else {
            let is_stored = subject.split_once('.').is_some_and(|(entity, _)| !old["entities"][entity].is_null());
            if is_stored && later["kind"] != "many-to-many" && !is_optional(later) {
                return Err(RolloutError::unsupported(
                    subject,
                    "stored records have no such parent",
                    "make it `optional`",
                ));
            }
            all.push(later.clone());
            continue;
        };
        if earlier["kind"] != later["kind"] {
            return Err(RolloutError::unsupported(subject, "its `kind` has changed", ADD_ANOTHER));
        }
        if is_optional(earlier) && !is_optional(later) {
            return Err(RolloutError::unsupported(subject, "stored records may lack the parent", ADD_ANOTHER));
        }
        // The old writes keep the old bounds, and the new counts may be past those.
        let (owned, optional) = (earlier["owned"] == true || later["owned"] == true, earlier["optional"].take());
        earlier.clone_from(later);
        (earlier["owned"], earlier["optional"]) = (Some(true).filter(|_| owned).into(), optional);
    }
    Ok(all)
}
