//! A model as the file that gives it back.

use serde_json::{Map, Value as Json, json};

use super::value::{Type, Value};
use super::{
    Action, Cardinality, Change, Condition, Consistency, Entity, Field, KeyPart, Largest, Model, Path, Pin, Query,
    Read, Relationship, Side, SortBy, Traffic, Write,
};

impl Model {
    /// A model file that [`Model::from_json`] reads as this model. Equal models give equal documents.
    pub fn to_json(&self) -> Json {
        let named = |entries: &mut dyn Iterator<Item = (&String, Json)>| -> Json {
            entries.map(|(name, entry)| (name.clone(), entry)).collect::<Map<_, _>>().into()
        };
        let mut document = stated(json!({
            "name": self.name,
            "about": self.about,
            "horizon": self.horizon.exact(),
            "entities": named(&mut self.entities.iter().map(|entity| (&entity.name, self.entity_json(entity)))),
            "relationships": Vec::from_iter(self.relationships.iter().map(|held| self.relationship_json(held))),
            "reads": named(&mut self.reads.iter().map(|read| (&read.name, self.read_json(read)))),
            "writes": named(&mut self.writes.iter().map(|write| (&write.name, self.write_json(write)))),
            "pins": Vec::from_iter(self.pins.iter().map(|pin| self.pin_json(pin))),
            "targets": Some(self.targets.plain()).filter(|targets| !targets.is_empty()),
        }));
        document.sort_all_objects();
        document
    }

    fn part_name(&self, part: KeyPart) -> &str {
        match part {
            KeyPart::Field(field) => &self[field].name,
            KeyPart::Reference(hop) => &self.side(hop).name,
        }
    }

    fn entity_json(&self, entity: &Entity) -> Json {
        let unique = entity.unique.iter().map(|paths| {
            let part =
                |path: &Path| path.hops.first().map_or(KeyPart::Field(path.field), |hop| KeyPart::Reference(*hop));
            let mut names: Vec<&str> = paths.iter().map(|path| self.part_name(part(path))).collect();
            names.dedup();
            names
        });
        let fields = entity.fields.iter().map(|id| (self[*id].name.clone(), field_json(&self[*id])));
        stated(json!({
            "about": entity.about,
            "table": entity.table,
            "count": entity.count.get(),
            "growth": entity.growth.map(|rate| rate.get()),
            "key": Vec::from_iter(entity.key_parts.iter().map(|part| self.part_name(*part))),
            "unique": Vec::from_iter(unique),
            "retention": entity.retention.map(|held| json!({"field": self[held.field].name, "keep": held.keep.exact()})),
            "fields": Map::from_iter(fields),
        }))
    }

    fn relationship_json(&self, relationship: &Relationship) -> Json {
        let Relationship { from, to, .. } = relationship;
        let end = |side: &Side| format!("{}.{}", self[side.entity].name, side.name);
        let largest = |side: &Side| match side.largest? {
            Largest::Count(count) => Some(json!(count.get())),
            Largest::Share(share) => Some(json!(percentage(share.get()))),
        };
        stated(json!({
            "about": relationship.about,
            "kind": match relationship.kind {
                Cardinality::OneToOne => "one-to-one",
                Cardinality::OneToMany => "one-to-many",
                Cardinality::ManyToMany => "many-to-many",
            },
            "from": end(from),
            "to": end(to),
            "table": relationship.table,
            "columns": relationship.columns,
            "avg": relationship.avg.map(|avg| avg.get()),
            "max": from.max.map(|max| max.get()),
            "largest": largest(from),
            "inverse_max": to.max.map(|max| max.get()),
            "inverse_largest": largest(to),
            "optional": relationship.absent.map_or(json!(relationship.optional), |share| json!(percentage(share.get()))),
            "owned": relationship.owned,
            "trusted": relationship.trusted,
        }))
    }

    fn conditions_json(&self, conditions: &[Condition]) -> Json {
        conditions.iter().map(|condition| self.spell_condition(condition)).collect()
    }

    fn query_json(&self, query: &Query) -> Json {
        let order = query.order.iter().map(|order| {
            let by = match &order.by {
                SortBy::Term(term) => self.spell_term(term),
                SortBy::Aggregate(at) => query.aggregates[*at].name.clone(),
            };
            by + if order.descending { " desc" } else { " asc" }
        });
        let aggregates =
            query.aggregates.iter().map(|held| (held.name.clone(), json!(self.spell_function(&held.function))));
        let includes = query.includes.iter().map(|held| (self.spell_route(&held.route), self.query_json(&held.query)));
        let filled = |map: Map<String, Json>| Some(map).filter(|map| !map.is_empty());
        let mut json = stated(json!({
            "where": self.conditions_json(&query.conditions),
            "order_by": Vec::from_iter(order),
            "limit": query.limit,
            "include": filled(includes.collect()),
            "aggregate": filled(aggregates.collect()),
            "group_by": Vec::from_iter(query.group_by.iter().map(|term| self.spell_term(term))),
        }));
        if query.aggregates.is_empty() {
            json["select"] = query.select.iter().map(|path| self.spell(path)).collect();
        }
        json
    }

    fn read_json(&self, read: &Read) -> Json {
        let own = json!({
            "about": read.about,
            "from": self[read.query.entity].name,
            "paged": read.paged,
            "approximate": read.approximate,
            "window": read.window.map(|window| window.exact()),
            "list_size": read.list_size.map(|size| size.get()),
            "matches": read.matches.map(|matches| matches.get()),
            "consistency": (read.consistency == Consistency::Strong).then_some("strong"),
            "staleness": read.staleness.map(|staleness| staleness.exact()),
        });
        joined([stated(own), traffic_json(&read.traffic), self.query_json(&read.query)])
    }

    fn write_json(&self, write: &Write) -> Json {
        let also = write.also.iter().map(|action| self.action_json(action, false));
        let own = stated(json!({"about": write.about, "atomic": write.atomic, "also": Vec::from_iter(also)}));
        let mut action = self.action_json(&write.action, true);
        if let Some(keys) = action.as_object_mut().filter(|_| write.creation.is_some()) {
            let entity = keys.remove("update");
            keys.extend(entity.map(|entity| ("upsert".to_owned(), entity)));
        }
        joined([own, traffic_json(&write.traffic), action])
    }

    fn action_json(&self, action: &Action, is_main: bool) -> Json {
        let (verb, link, own) = match &action.change {
            Change::Insert { if_absent } => ("insert", None, json!({"if_absent": if_absent})),
            Change::Update { set, increment } => {
                let set = Vec::from_iter(set.iter().map(|part| self.part_name(*part)));
                let increment = Vec::from_iter(increment.iter().map(|field| &self[*field].name));
                ("update", None, json!({"set": set, "increment": increment}))
            }
            Change::Delete => ("delete", None, json!({})),
            Change::Link(hop) => ("link", Some(*hop), json!({})),
            Change::Unlink(hop) => ("unlink", Some(*hop), json!({})),
        };
        let subject = match link {
            Some(hop) if is_main => self.spell_hop(hop),
            None if is_main => self[action.entity].name.clone(),
            _ => self.spell_route(&[&action.route[..], link.as_slice()].concat()),
        };
        let common = json!({
            verb: subject,
            "where": self.conditions_json(&action.conditions),
            "require": self.conditions_json(&action.require),
            "blind": action.blind,
            "count": action.count.map(|count| count.get()),
        });
        stated(joined([own, common]))
    }

    fn pin_json(&self, pin: &Pin) -> Json {
        match pin {
            Pin::Embed(hop) => json!({"embed": self.spell_hop(*hop)}),
            Pin::Reference(hop) => json!({"reference": self.spell_hop(*hop)}),
            Pin::Copy { into, path } => json!({"copy": self.spell_field(path.field), "into": self[*into].name}),
            Pin::NeverCopy(field) => json!({"never_copy": self.spell_field(*field)}),
        }
    }
}

fn field_json(field: &Field) -> Json {
    let scale = match field.ty.element().unwrap_or(&field.ty) {
        Type::Decimal { scale } => Some(*scale),
        _ => None,
    };
    let values = field.values.iter().map(|(name, share)| (name.clone(), json!(share.get())));
    let mut json = stated(json!({
        "type": field.ty.to_string(),
        "about": field.about,
        "column": field.column,
        "scale": scale,
        "size": field.size.map(|size| size.bytes()),
        "max_size": field.max_size.map(|size| size.bytes()),
        "items": field.items.map(|items| items.get()),
        "max_items": field.max_items.map(|items| items.get()),
        "values": Some(Map::from_iter(values)).filter(|values| !values.is_empty()),
        "distinct": field.distinct.map(|distinct| distinct.get()),
        "hottest": field.hottest.map(|share| share.get()),
        "range": field.range.as_ref().map(|(low, high)| [low, high].map(Value::to_json)),
        "optional": field.absent.map_or(json!(field.optional), |share| json!(percentage(share.get()))),
        "monotonic": field.monotonic,
        "generated": field.generated,
    }));
    if let Some(default) = &field.default {
        json["default"] = default.to_json();
    }
    json
}

fn traffic_json(traffic: &Traffic) -> Json {
    stated(json!({
        "rate": traffic.rate.get(),
        "peak": (traffic.peak != 1.0).then_some(traffic.peak),
        "hottest": traffic.hottest.map(|share| share.get()),
        "latency": traffic.latency.map(|latency| latency.exact()),
    }))
}

/// The shortest percentage that is read as `share`.
fn percentage(share: f64) -> String {
    let near = share * 100.0;
    let rounded = format!("{near:.14e}").parse().unwrap_or(near);
    let is_exact = |text: &String| text.parse().is_ok_and(|read: super::Share| read.get() == share);
    let mut texts = [rounded, near, near.next_up(), near.next_down()].into_iter().map(|percent| format!("{percent}%"));
    texts.find(is_exact).unwrap_or(format!("{near}%"))
}

/// A map without the entries that say nothing.
fn stated(mut json: Json) -> Json {
    if let Json::Object(map) = &mut json {
        map.retain(|_, value| !(value.is_null() || *value == false || value.as_array().is_some_and(Vec::is_empty)));
    }
    json
}

fn joined<const N: usize>(maps: [Json; N]) -> Json {
    maps.into_iter().filter_map(|map| if let Json::Object(map) = map { Some(map) } else { None }).flatten().collect()
}

/// As its file, in JSON, so that the model of a failing test can be saved and read again.
impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.to_json())
    }
}
