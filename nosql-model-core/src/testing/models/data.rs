//! Random entities and relationships.

use super::{Map, Sketch};

const ENTITY_NAMES: [&str; 8] = ["User", "Order", "Item", "Table", "Event", "Group", "Maß", "item"];
/// Plain names, and ones that an engine reserves or that differ only in case.
#[rustfmt::skip]
const FIELD_NAMES: [&str; 24] = [
    "name", "Name", "title", "state", "price", "rank", "at", "code", "size", "body", "score", "kind", "key", "from", "select",
    "limit", "count", "day", "größe", "_id", "PK", "ttl", "v", "value",
];
#[rustfmt::skip]
const TYPES: [&str; 24] = [
    "string", "string", "string", "int", "int", "int", "timestamp", "timestamp", "timestamp", "enum", "enum", "decimal",
    "decimal", "float", "bool", "date", "uuid", "bytes", "json", "set<string>", "list<int>", "set<enum>", "list<timestamp>", "map<decimal>",
];
const KEY_TYPES: [&str; 11] =
    ["int", "int", "int", "uuid", "uuid", "string", "string", "timestamp", "bytes", "decimal", "date"];
const MOST_RECORDS: u64 = 20_000_000_000;

#[derive(Clone)]
pub(super) struct Field {
    pub name: &'static str,
    pub ty: &'static str,
    pub optional: bool,
    /// Whether it is a key of a map.
    pub is_derived: bool,
    pub declaration: Map,
}

impl Field {
    pub fn is_ordered(&self) -> bool {
        self.ty != "json" && !self.ty.contains('<')
    }

    pub fn is_number(&self) -> bool {
        ["int", "float", "decimal"].contains(&self.ty)
    }

    pub fn is_time(&self) -> bool {
        ["timestamp", "date"].contains(&self.ty)
    }

    pub fn has_elements(&self) -> bool {
        self.ty.starts_with("set") || self.ty.starts_with("list")
    }
}

/// A relationship as seen from one end.
#[derive(Clone)]
pub(super) struct Step {
    pub name: String,
    pub back: String,
    pub target: usize,
    pub many: bool,
    pub link: bool,
    /// It leads to a parent.
    pub holds: bool,
    pub owns: bool,
    /// It leads to an owner.
    pub owned: bool,
    pub optional: bool,
}

#[derive(Default)]
pub(super) struct Entity {
    pub name: &'static str,
    pub fields: Vec<Field>,
    pub steps: Vec<Step>,
    pub key: Vec<String>,
    pub unique: Vec<Vec<String>>,
    /// A list, and the condition under which it is unique.
    pub partial: Option<(String, String)>,
    /// Its field and its keep.
    pub retention: Option<(&'static str, &'static str)>,
    pub has_totals: bool,
    count: u64,
    pub extras: Map,
}

impl Entity {
    pub fn declaration(&self) -> String {
        let (mut map, mut fields) = (self.extras.clone(), Map::default());
        let mut object = Map::default();
        for field in self.fields.iter().filter(|field| !field.is_derived) {
            match field.name.split_once('.') {
                Some((_, inner)) => object.set(inner, &field.declaration),
                None => fields.set(field.name, &field.declaration),
            };
        }
        if !object.0.is_empty() {
            fields.set("place", format!("{{type: object, fields: {object}}}"));
        }
        if let Some((field, keep)) = self.retention {
            map.set(
                "retention",
                format!("{{field: {field}, keep: {keep}{}}}", if self.has_totals { ", totals: 1y" } else { "" }),
            );
        }
        map.set("count", self.count).list("key", &self.key);
        let partial =
            self.partial.iter().map(|(field, condition)| format!("{{fields: [{field}], where: [\"{condition}\"]}}"));
        let unique = Vec::from_iter(self.unique.iter().map(|list| format!("{list:?}")).chain(partial));
        if !unique.is_empty() {
            map.set("unique", format!("[{}]", unique.join(", ")));
        }
        format!("{}: {}", self.name, map.set("fields", fields))
    }
}

impl Sketch {
    pub(super) fn data(&mut self) {
        let count = self.rng.one_of([1, 2, 2, 3, 3, 3, 4, 5]);
        for (at, name) in self.rng.some(ENTITY_NAMES.to_vec(), count).into_iter().enumerate() {
            self.entities.push(Entity {
                name,
                count: self.rng.one_of([5, 400, 50_000, 3_000_000, 200_000_000]),
                ..Entity::default()
            });
            if at > 0 {
                let parent = if self.rng.chance(0.5) { at - 1 } else { self.rng.below(at) };
                let children = self.rng.one_of([1, 1, 3, 3, 8, 60, 5_000]);
                self.entities[at].count = (self.entities[parent].count * children).min(MOST_RECORDS);
                self.relate(parent, at, true);
            }
            if at > 1 && self.rng.chance(0.4) {
                let parent = self.rng.below(at);
                self.relate(parent, at, false);
            }
            self.describe(at);
        }
        for _ in 0..self.rng.one_of([0, 0, 1, 1, 2]) {
            let (from, to) = (self.rng.below(count), self.rng.below(count));
            if self.rng.chance(0.6) { self.link(from, to) } else { self.relate(from, to, false) }
        }
    }

    /// Gives both ends their steps, and starts the declaration.
    fn tie(&mut self, kind: &str, from: usize, to: usize, owned: bool, optional: bool) -> Map {
        let (link, many) = (kind == "many-to-many", kind != "one-to-one");
        let number = self.relationships.len();
        let name = |entity: usize, many: bool| {
            format!("{}{}", self.entities[entity].name.to_lowercase(), if many { "s" } else { "" })
        };
        let (down, up) = (format!("{}{number}", name(to, many)), format!("{}_{number}", name(from, link)));
        let mut map = Map::default();
        map.set("kind", kind).set("from", format!("{}.{down}", self.entities[from].name));
        map.set("to", format!("{}.{up}", self.entities[to].name));
        let forward = Step {
            name: down.clone(),
            back: up.clone(),
            target: to,
            many,
            link,
            holds: false,
            owns: owned,
            owned: false,
            optional,
        };
        let backward =
            Step { name: up, back: down, target: from, many: link, holds: !link, owns: false, owned, ..forward };
        self.entities[from].steps.push(forward);
        self.entities[to].steps.push(backward);
        map
    }

    /// Only an earlier entity can be a required parent or an owner, so that every entity can be loaded.
    fn relate(&mut self, from: usize, to: usize, first: bool) {
        let average = self.entities[to].count.div_ceil(self.entities[from].count);
        let single = average == 1 && self.rng.chance(0.35);
        let owned = from < to && self.rng.chance(if first { 0.55 } else { 0.2 });
        let optional = from >= to || self.rng.chance(if owned { 0.05 } else { 0.25 });
        let mut map = self.tie(if single { "one-to-one" } else { "one-to-many" }, from, to, owned, optional);
        if self.facts.chance(0.15) {
            map.set("trusted", true);
        }
        if owned {
            map.set("owned", true);
        }
        if optional {
            map.set("optional", self.rng.one_of(["true", "20%"]));
        }
        match self.rng.below(10) {
            _ if single => {}
            0..5 => _ = map.set("max", average * self.rng.one_of([2, 5, 12])),
            5..7 => _ = map.set("largest", average * self.rng.one_of([3, 1_000])),
            7..9 => _ = map.set("largest", self.rng.one_of(["25%", "60%"])),
            _ => {}
        }
        self.relationships.push(format!("- {map}"));
    }

    fn link(&mut self, from: usize, to: usize) {
        let average: u64 = self.rng.one_of([2, 3, 40]);
        let inverse = (average * self.entities[from].count).div_ceil(self.entities[to].count);
        let mut map = self.tie("many-to-many", from, to, false, false);
        map.set("avg", average);
        for (bound, estimate, average) in [("max", "largest", average), ("inverse_max", "inverse_largest", inverse)] {
            match self.rng.below(5) {
                0 | 1 => _ = map.set(bound, average * self.rng.one_of([2, 4])),
                2 | 3 => _ = map.set(estimate, average * self.rng.one_of([3, 500])),
                _ => {}
            }
        }
        self.relationships.push(format!("- {map}"));
    }

    /// Gives an entity its fields, key, unique lists and retention.
    fn describe(&mut self, at: usize) {
        let count = 3 + self.rng.below(4);
        let mut names = self.rng.some(FIELD_NAMES.to_vec(), count);
        let parents = self.entities[at].steps.iter().filter(|step| step.holds && !step.optional);
        let parents: Vec<Step> = parents.cloned().collect();
        let is_single =
            |step: &Step| self.entities[step.target].steps.iter().any(|down| down.name == step.back && !down.many);
        let (mut key, own): (Vec<String>, _) = match &parents[..] {
            [a, b, ..] if self.rng.chance(0.6) => (vec![a.name.clone(), b.name.clone()], 0),
            [only, ..] if is_single(only) && self.rng.chance(0.5) => (vec![only.name.clone()], 0),
            [first, ..] if self.rng.chance(if first.owned { 0.65 } else { 0.2 }) => (vec![first.name.clone()], 1),
            _ => (Vec::new(), self.rng.one_of([1, 1, 1, 1, 2])),
        };
        let mut fields = Vec::new();
        for _ in 0..own {
            let name = if own == 1 && key.is_empty() { "id" } else { names.pop().unwrap_or("id") };
            let ty = if own == 2 && fields.is_empty() {
                self.rng.one_of(["string", "enum", "float", "bool"])
            } else {
                self.rng.one_of(KEY_TYPES)
            };
            fields.push(self.field(name, ty, true));
            key.push(name.to_owned());
        }
        if self.uses(0.3) {
            names.extend(["place.city", "place.rank"]);
        }
        for name in names {
            let ty = self.rng.one_of(TYPES);
            fields.push(self.field(name, ty, false));
        }
        if self.uses(0.25) {
            let ty = self.rng.one_of(["map<string>", "set<string>", "list<int>"]);
            fields.push(self.field("extra", ty, false));
            let key =
                Field { name: "extra.a", ty: "string", optional: true, is_derived: true, declaration: Map::default() };
            fields.extend(ty.starts_with("map").then_some(key));
        }
        let (mut extras, mut unique) = (Map::default(), Vec::new());
        let identifying = |field: &&Field| {
            field.is_ordered() && !["bool", "enum"].contains(&field.ty) && !key.contains(&field.name.to_owned())
        };
        let candidates: Vec<String> = fields.iter().filter(identifying).map(|field| field.name.to_owned()).collect();
        if !candidates.is_empty() && self.rng.chance(0.3) {
            let count = self.rng.one_of([1, 1, 1, 2]);
            let mut list = self.rng.some(candidates, count);
            list.extend(self.step(at, |step| step.holds).filter(|_| self.rng.chance(0.3)).map(|step| step.name));
            unique.push(list);
        }
        let times: Vec<&Field> = fields.iter().filter(|field| field.is_time()).collect();
        if let Some(field) = self.rng.pick(&times).filter(|_| self.rng.chance(0.35)) {
            self.entities[at].retention = Some((field.name, self.rng.one_of(["0", "3d", "90d", "2y", "30min"])));
        }
        self.maybe(&mut extras, 0.7, "growth", ["0", "0", "0", "10/day"]);
        let entity = &mut self.entities[at];
        (entity.fields, entity.key, entity.unique, entity.extras) = (fields, key, unique, extras);
    }

    fn field(&mut self, name: &'static str, ty: &'static str, in_key: bool) -> Field {
        let mut map = Map::default();
        map.set("type", ty);
        match ty {
            "string" | "bytes" | "json" => {
                let (size, most) =
                    if in_key { (8, 40) } else { self.rng.one_of([(6, 20), (12, 60), (30, 200), (400, 4_000)]) };
                map.set("size", size);
                self.maybe(&mut map, 0.85, "max_size", [&most.to_string()]);
            }
            "int" if !in_key => self.maybe(&mut map, 0.4, "range", ["[0, 5]", "[-100, 100]", "[0, 1000000]"]),
            "decimal" => self.maybe(&mut map, 0.4, "scale", ["0", "4"]),
            "timestamp" => self.maybe(&mut map, 0.6, "monotonic", ["true"]),
            "enum" | "set<enum>" => {
                self.maybe(&mut map, 1.0, "values", ["[new, open, Open]", "{new: 1%, open: 9%, Open: 90%}"])
            }
            _ => {}
        }
        if in_key && ty == "int" && self.facts.chance(0.3) {
            map.set("generated", true);
        }
        if ty.contains('<') {
            map.set("items", 2);
            self.maybe(&mut map, 0.8, "max_items", ["3", "10"]);
        }
        if !in_key && ["string", "int", "set<string>"].contains(&ty) {
            self.maybe(&mut map, 0.5, "distinct", ["4", "300", "100k"]);
            self.maybe(&mut map, 0.1, "hottest", ["30%"]);
        }
        let optional = !in_key && self.rng.chance(0.25);
        if optional {
            map.set("optional", self.rng.one_of(["true", "10%", "95%"]));
        }
        if ty == "string" && !in_key && self.uses(0.3) {
            map.set("case", "insensitive");
        }
        if let Some(constant) = super::forms::constant(ty).filter(|_| !in_key && self.uses(0.15)) {
            map.set("default", constant);
        }
        Field { name, ty, optional, is_derived: false, declaration: map }
    }

    /// The paths that fields and references stand for.
    pub(super) fn spelled(&self, entity: usize, parts: &[String]) -> Vec<String> {
        let spell = |part: &String| match self.entities[entity].steps.iter().find(|step| step.name == *part) {
            Some(step) => self.key(step.target).iter().map(|path| format!("{part}.{path}")).collect(),
            None => vec![part.clone()],
        };
        parts.iter().flat_map(spell).collect()
    }

    pub(super) fn key(&self, entity: usize) -> Vec<String> {
        self.spelled(entity, &self.entities[entity].key)
    }

    pub(super) fn pick_field(&mut self, entity: usize, wanted: impl Fn(&Field) -> bool) -> Option<Field> {
        let fields: Vec<&Field> = self.entities[entity].fields.iter().filter(|field| wanted(field)).collect();
        self.rng.pick(&fields).map(|field| (*field).clone())
    }
}
