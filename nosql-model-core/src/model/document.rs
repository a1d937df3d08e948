//! A model as the file that gives it back.

use serde_json::{Map, Value as Json, json};

use super::value::{Type, Value};
use super::{
    Action, Cardinality, Change, Consistency, Derivation, Entity, EntityId, Field, FieldId, Largest, Model, Path, Pin,
    Query, Read, Relationship, Side, SortBy, Traffic, Write,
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
            "entities": named(&mut self.entities().map(|(id, entity)| (&entity.name, self.entity_json(id, entity)))),
            "relationships": Vec::from_iter(self.relationships.iter().map(|held| self.relationship_json(held))),
            "reads": named(&mut self.reads.iter().map(|read| (&read.name, self.read_json(read)))),
            "writes": named(&mut self.writes.iter().filter(|write| !write.is_trim()).map(|write| (&write.name, self.write_json(write)))),
            "pins": Vec::from_iter(self.pins.iter().map(|pin| self.pin_json(pin))),
            "targets": Some(self.targets.plain()).filter(|targets| !targets.is_empty()),
        }));
        document.sort_all_objects();
        document
    }

    /// The fields and parents that some of a record's paths spell out.
    fn part_names(&self, paths: &[Path]) -> Vec<&str> {
        let mut names = Vec::from_iter(paths.iter().map(|path| self.spell_part(self.unfolded(path).first_part())));
        names.dedup();
        names
    }

    fn entity_json(&self, id: EntityId, entity: &Entity) -> Json {
        let unique = entity.constraints().map(|(paths, conditions)| match conditions {
            [] => json!(self.part_names(paths)),
            _ => json!({"fields": self.part_names(paths), "where": self.spell_conditions(conditions, [])}),
        });
        let fields = self.stated_fields(id).map(|field| (self[field].name.clone(), self.field_json(field)));
        let retention = entity.retention.map(|held| {
            let totals = held.totals.map(|totals| totals.exact());
            stated(json!({"field": self[held.field].name, "keep": held.keep.exact(), "totals": totals}))
        });
        let cap = entity.cap.as_ref().map(|cap| {
            stated(
                json!({"per": self.part_names(&cap.per), "order_by": self.spell_order(&cap.order), "limit": cap.limit}),
            )
        });
        let mut json = stated(json!({
            "about": entity.about,
            "table": entity.table,
            "count": entity.count.get(),
            "growth": entity.growth.map(|rate| rate.get()),
            "key": Vec::from_iter(entity.key_parts.iter().map(|part| self.spell_part(*part))),
            "unique": Vec::from_iter(unique),
            "retention": retention,
            "cap": cap,
            "fields": Map::from_iter(fields),
        }));
        if !entity.durable {
            json["durable"] = false.into();
        }
        json
    }

    fn field_json(&self, id: FieldId) -> Json {
        let keys = self.derived_fields(self[id].entity).filter_map(|(_, derivation)| match derivation {
            Derivation::Entry(map, key) if *map == id => Some(key),
            _ => None,
        });
        let derived = json!({"case": self[id].folded.map(|_| "insensitive"), "keys": Vec::from_iter(keys)});
        joined([field_json(&self[id]), stated(derived)])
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

    fn query_json(&self, query: &Query) -> Json {
        let order = query.order.iter().map(|order| {
            let by = match &order.by {
                SortBy::Term(term) => self.spell_term(term),
                SortBy::Aggregate(at) => query.aggregates[*at].name.clone(),
            };
            by + if order.descending { " desc" } else { " asc" }
        });
        let aggregates =
            query.shown_aggregates().iter().map(|held| (held.name.clone(), json!(self.spell_function(&held.function))));
        let includes = query.includes.iter().map(|held| (self.spell_route(&held.route), self.query_json(&held.query)));
        let filled = |map: Map<String, Json>| Some(map).filter(|map| !map.is_empty());
        let mut json = stated(json!({
            "where": self.spell_conditions(&query.conditions, query.disjunctions.iter().filter(|it| !it.is_optional)),
            "optional_where": self.spell_conditions(&[], query.disjunctions.iter().filter(|it| it.is_optional)),
            "distinct": query.distinct,
            "order_by": Vec::from_iter(order),
            "limit": query.limit,
            "include": filled(includes.collect()),
            "aggregate": filled(aggregates.collect()),
            (if query.distinct { "select" } else { "group_by" }): Vec::from_iter(query.group_by.iter().map(|term| self.spell_term(term))),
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
            "max_limit": read.max_limit,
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
        let traffic = Traffic { rate: write.batch.map_or(write.traffic.rate, |batch| batch.calls), ..write.traffic };
        let batch = stated(json!({"batch": write.batch.map(|batch| batch.size.get())}));
        if let Some(keys) = action.as_object_mut().filter(|_| write.creation.is_some()) {
            let entity = keys.remove("update");
            keys.extend(entity.map(|entity| ("upsert".to_owned(), entity)));
        }
        joined([own, traffic_json(&traffic), batch, action])
    }

    fn action_json(&self, action: &Action, is_main: bool) -> Json {
        let (verb, link, own) = match &action.change {
            Change::Insert { if_absent } => ("insert", None, json!({"if_absent": if_absent})),
            Change::Update { .. } => ("update", None, json!({})),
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
            "where": self.spell_conditions(&action.conditions, &action.disjunctions),
            "require": self.spell_conditions(&action.require, &action.required_disjunctions),
            "order_by": self.spell_order(&action.order),
            "limit": action.limit,
            "returning": Vec::from_iter(action.returning.iter().map(|path| self.spell(path))),
            "blind": action.blind,
            "count": action.count.map(|count| count.get()),
        });
        stated(joined([own, self.spell_changes(action).into_iter().collect(), common]))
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
