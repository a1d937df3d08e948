//! The forms that only the higher seeds use.

use super::data::Field;
use super::{Map, Sketch};

/// A constant of a type, as both a condition and YAML have it.
pub(super) fn constant(ty: &str) -> Option<&'static str> {
    let constants = [("int", "3"), ("decimal", "3"), ("bool", "true"), ("enum", "'open'"), ("string", "'aB'")];
    constants.into_iter().find(|(of, _)| *of == ty).map(|(_, constant)| constant)
}

impl Sketch {
    pub(super) fn uses(&mut self, share: f64) -> bool {
        self.has_all_forms && self.rng.chance(share)
    }

    /// Gives entities partial unique lists, lasting totals and caps.
    pub(super) fn bounds(&mut self) {
        for at in 0..self.entities.len() {
            let key = self.entities[at].key.clone();
            let is_free = |field: &Field| field.is_ordered() && !key.iter().any(|part| part == field.name);
            if self.uses(0.25) {
                let unique = self.pick_field(at, |field| is_free(field) && !["bool", "enum"].contains(&field.ty));
                let tested =
                    self.pick_field(at, |field| is_free(field) && (field.optional || constant(field.ty).is_some()));
                let test = |field: Field| match constant(field.ty).filter(|_| !field.optional) {
                    Some(constant) => format!("{} != {constant}", field.name),
                    None => format!("{} is null", field.name),
                };
                let tested = tested.filter(|tested| unique.as_ref().is_some_and(|unique| unique.name != tested.name));
                self.entities[at].partial = unique.map(|field| field.name.to_owned()).zip(tested.map(test));
            }
            let is_owned = self.entities[at].steps.iter().any(|step| step.owned);
            self.entities[at].has_totals = self.entities[at].retention.is_some() && !is_owned && self.uses(0.6);
            if self.uses(0.12) {
                let mut cap = Map::default();
                let parent = self.step(at, |step| step.holds && !step.optional).map(|step| step.name);
                let field = self.pick_field(at, |field| is_free(field) && !field.optional).map(|it| it.name.to_owned());
                cap.list("per", &Vec::from_iter(parent.or(field).filter(|_| self.rng.chance(0.8))));
                cap.list("order_by", &self.own_order(at));
                cap.set("limit", self.rng.one_of([2, 4, 9]));
                self.entities[at].extras.set("cap", cap);
            }
            if self.uses(0.1) {
                self.entities[at].extras.set("durable", false);
            }
        }
    }

    fn own_order(&mut self, entity: usize) -> Vec<String> {
        let field =
            self.pick_field(entity, Field::is_ordered).map_or(self.key(entity)[0].clone(), |it| it.name.to_owned());
        vec![format!("{field}{}", self.rng.one_of(["", " desc"]))]
    }

    /// Two or three alternatives, which with `reaches` may test to-one relatives.
    pub(super) fn either(&mut self, entity: usize, reaches: bool) -> String {
        let alternative = |_| {
            let hops = usize::from(reaches && self.rng.chance(0.2));
            let (prefix, end) = self.walk(entity, hops, |step| !step.many);
            let mut all = match self.pick_field(end, Field::is_ordered).filter(|_| self.rng.chance(0.6)) {
                Some(field) => vec![format!("{prefix}{} = {}", field.name, self.parameter())],
                None => self.condition(&prefix, end),
            };
            if self.rng.chance(0.2) {
                all.extend(self.condition("", entity));
            }
            format!("({})", all.join(" and "))
        };
        Vec::from_iter((0..2 + usize::from(entity == 1)).map(alternative)).join(" or ")
    }

    /// Adds an `or`, which may test a to-many relative if nothing else does, and optional conditions.
    pub(super) fn choices(&mut self, map: &mut Map, entity: usize, conditions: &mut Vec<String>, is_nested: bool) {
        if self.uses(0.3) {
            let mut either = self.either(entity, true);
            let step = self.step(entity, |step| step.many && conditions.iter().all(|it| !it.contains(&step.name)));
            if let Some(step) = step.filter(|_| self.rng.chance(0.3)) {
                either += &format!(" or {}", self.condition(&format!("{}.", step.name), step.target).join(" and "));
            }
            conditions.push(either);
        }
        if !is_nested && self.uses(0.3) {
            let mut optional = [self.condition("", entity), self.condition("", entity)].concat();
            if self.rng.chance(0.2) {
                optional.push(self.either(entity, true));
            }
            optional.retain(|condition| condition.contains(":p"));
            map.list("optional_where", &optional);
        }
    }

    /// Makes a read `distinct`, and gives what it can be ordered by.
    pub(super) fn distinct(&mut self, map: &mut Map, entity: usize) -> Vec<String> {
        let lasting = self.pick_field(entity, |field| ["enum", "bool", "string", "int"].contains(&field.ty));
        let mut select = Vec::from_iter(lasting.map(|field| field.name.to_owned()));
        if select.is_empty() || self.rng.chance(0.3) {
            select.extend(self.path(entity, Field::is_ordered).map_or(self.key(entity), |(path, _)| vec![path]));
        }
        map.set("distinct", true).list("select", &select);
        select.truncate(self.rng.below(2));
        select
    }

    /// A read of the totals that outlast an entity's records, if it has any.
    pub(super) fn lasting_totals(&mut self, entity: usize) -> Option<Map> {
        let (time, keep) = self.entities[entity].retention.filter(|_| self.entities[entity].has_totals)?;
        let (mut map, unit) = (Map::default(), self.rng.one_of(["day", "month"]));
        let given = self.pick_field(entity, |field| field.is_ordered() && field.name != time);
        let mut conditions = Vec::from_iter(given.map(|field| format!("{} = {}", field.name, self.parameter())));
        conditions.extend(self.rng.chance(0.3).then(|| format!("{unit}({time}) >= {}", self.parameter())));
        map.set("from", self.entities[entity].name).list("where", &conditions);
        let sum =
            self.pick_field(entity, |field| field.ty == "int").map(|field| format!(", total: sum({})", field.name));
        map.set("group_by", format!("[{unit}({time})]"))
            .set("aggregate", format!("{{n: count(*){}}}", sum.unwrap_or_default()));
        map.set("approximate", keep == "0" || self.rng.chance(0.5)).set("rate", 10);
        Some(map)
    }

    /// Moves some of what an update sets under the keys of the other ways to change it.
    pub(super) fn other_changes(&mut self, map: &mut Map, entity: usize, set: &mut Vec<String>) {
        let mut lists = ["may_set", "add", "remove"].map(|key| (key, Vec::new()));
        for name in std::mem::take(set) {
            let field = self.entities[entity].fields.iter().find(|field| field.name == name).cloned();
            let assignment = field.as_ref().and_then(|field| self.assignment(field));
            if field.is_some_and(|field| field.ty.contains('<')) && self.uses(0.8) {
                self.rng.one_of([1..2, 2..3, 1..3]).for_each(|at| lists[at].1.push(name.clone()));
            } else if self.uses(0.3) {
                lists[0].1.push(name);
            } else {
                set.push(assignment.unwrap_or(name));
            }
        }
        lists.iter().for_each(|(key, names)| map.list(key, names));
    }

    /// Now and then, a value for a field that the call doesn't give.
    pub(super) fn assignment(&mut self, field: &Field) -> Option<String> {
        let value = match () {
            () if !self.uses(0.4) => return None,
            () if field.optional && self.rng.chance(0.4) => "null",
            () if field.is_time() => "now()",
            () => constant(field.ty)?,
        };
        Some(format!("{} = {value}", field.name))
    }

    /// Adds an `or`, a limit, `returning` and a batch size to an action that has the `conditions` so far.
    pub(super) fn write_forms(
        &mut self,
        map: &mut Map,
        (verb, is_main): (&str, bool),
        entity: usize,
        conditions: &mut Vec<String>,
    ) {
        if ["update", "delete"].contains(&verb) {
            if self.uses(0.1) {
                conditions.push(self.either(entity, true));
            }
            if is_main && self.uses(0.2) {
                map.list("order_by", &self.own_order(entity));
                map.set("limit", self.rng.one_of([1, 1, 3]));
            }
        }
        let key = self.entities[entity].key.clone();
        if verb == "insert" && self.uses(0.3) {
            let field =
                self.pick_field(entity, |field| !field.is_derived && !key.iter().any(|part| part == field.name));
            map.list("set", &Vec::from_iter(field.and_then(|field| self.assignment(&field))));
        }
        if !verb.ends_with("link") && self.uses(0.35) {
            let field = self.pick_field(entity, |_| true).filter(|_| self.rng.chance(0.6));
            map.list("returning", &[field.map_or("*", |field| field.name).to_owned()]);
        }
        if is_main && self.uses(0.1) {
            map.set("batch", 5);
        }
    }
}
