//! Random writes.

use super::{Map, Sketch};

impl Sketch {
    pub(super) fn writes(&mut self) -> Vec<String> {
        let mut writes = Vec::new();
        for entity in 0..self.entities.len() {
            let name = self.entities[entity].name;
            for (verb, share) in
                [("insert", 0.7), ("update", 0.65), ("update", 0.2), ("delete", 0.35), ("link", 0.4), ("unlink", 0.35)]
            {
                let link = self.step(entity, |step| step.link).map(|step| format!("{name}.{}", step.name));
                let subject = if verb.ends_with("link") { link } else { Some(name.to_owned()) };
                let Some(subject) = subject.filter(|_| self.rng.chance(share)) else { continue };
                let Some(mut map) = self.action(verb, &subject, entity, true) else { continue };
                self.also(&mut map, verb, entity);
                self.state_facts(&mut map, verb, &subject);
                let rates = if verb == "insert" {
                    ["1/h", "1", "1", "30", "30", "4k"]
                } else {
                    ["1/month", "1/day", "1/h", "1", "40", "4k"]
                };
                map.set("rate", self.rng.one_of(rates));
                self.maybe(&mut map, 0.15, "peak", ["10"]);
                self.maybe(&mut map, 0.1, "hottest", ["1%", "50%"]);
                self.maybe(&mut map, 0.05, "latency", ["10ms"]);
                writes.push(format!("{verb}{}: {map}", writes.len()));
            }
        }
        writes
    }

    fn state_facts(&mut self, map: &mut Map, verb: &str, subject: &str) {
        let has = |key: &str| map.0.iter().any(|entry| entry.starts_with(key));
        let is_plain = !has("also")
            && (self.has_all_forms || !has("require"))
            && !has("where")
            && !has("if_absent")
            && !has("limit");
        match verb {
            "insert" | "update" if is_plain && self.facts.chance(0.2) => map.0[0] = format!("upsert: {subject}"),
            "update" | "delete"
                if !["require", "returning", "limit"].into_iter().any(has) && self.facts.chance(0.25) =>
            {
                _ = map.set("blind", true)
            }
            _ => {}
        }
    }

    /// `None` for an update of an entity that has nothing to change.
    fn action(&mut self, verb: &str, subject: &str, entity: usize, main: bool) -> Option<Map> {
        let mut map = Map::default();
        map.set(verb, subject);
        match verb {
            "insert" => self.maybe(&mut map, if main { 0.25 } else { 0.1 }, "if_absent", ["true"]),
            "update" => self.changes(&mut map, entity)?,
            _ => {}
        }
        let mut conditions = Vec::new();
        if ["update", "delete"].contains(&verb) {
            if self.rng.chance(0.22) {
                conditions = if main { self.anchor(entity).0 } else { Vec::new() };
                if conditions.is_empty() || self.rng.chance(0.3) {
                    conditions.extend(self.condition("", entity));
                }
                self.maybe(&mut map, 0.3, "count", ["1", "4"]);
            }
            if self.rng.chance(0.2) {
                let required =
                    if self.uses(0.3) { vec![self.either(entity, false)] } else { self.condition("", entity) };
                map.list("require", &required);
            }
        }
        self.write_forms(&mut map, (verb, main), entity, &mut conditions);
        map.list("where", &conditions);
        Some(map)
    }

    fn changes(&mut self, map: &mut Map, entity: usize) -> Option<()> {
        let of = &self.entities[entity];
        let fields =
            of.fields.iter().filter(|field| !field.is_derived).map(|field| (field.name.to_owned(), field.is_number()));
        let references =
            of.steps.iter().filter(|step| step.holds && !step.owned).map(|step| (step.name.clone(), false));
        let parts = fields.chain(references).filter(|(name, _)| !of.key.contains(name)).collect();
        let count = self.rng.one_of([1, 1, 2, 3]);
        let parts: Vec<(String, bool)> = self.rng.some(parts, count);
        parts.first()?;
        let (added, set): (Vec<_>, Vec<_>) =
            parts.into_iter().partition(|(_, number)| *number && self.rng.chance(0.55));
        let [mut set, added] = [set, added].map(|parts| Vec::from_iter(parts.into_iter().map(|(name, _)| name)));
        self.other_changes(map, entity, &mut set);
        map.list("set", &set);
        map.list("increment", &added);
        Some(())
    }

    fn also(&mut self, map: &mut Map, main: &str, entity: usize) {
        let mut actions = Vec::new();
        for _ in 0..self.rng.one_of(if main == "insert" { [0, 0, 1, 1, 2, 3] } else { [0, 0, 0, 0, 1, 2] }) {
            let hops = self.rng.one_of([0, 0, 0, 1]);
            let (prefix, end) = self.walk(entity, hops, |_| true);
            let Some(step) = self.step(end, |_| true) else { continue };
            let verbs = match () {
                _ if step.link && main == "delete" => ["update"; 4],
                _ if step.link => ["link", "link", "unlink", "update"],
                _ if step.holds => ["update"; 4],
                _ if main == "delete" => ["delete", "delete", "delete", "update"],
                _ if main == "insert" && prefix.is_empty() => ["insert"; 4],
                _ => ["insert", "insert", "update", "delete"],
            };
            let (verb, path) = (self.rng.one_of(verbs), format!("{prefix}{}", step.name));
            // Inserts come first, nearest first, so that no action goes through what is inserted later.
            let rank = if verb == "insert" { path.matches('.').count() } else { usize::MAX };
            actions.extend(self.action(verb, &path, step.target, false).map(|action| (rank, action.to_string())));
        }
        actions.sort_by_key(|(rank, _)| *rank);
        if !actions.is_empty() {
            map.set(
                "also",
                format!("[{}]", actions.into_iter().map(|(_, action)| action).collect::<Vec<_>>().join(", ")),
            );
        }
        self.maybe(map, if main == "delete" { 0.1 } else { 0.25 }, "atomic", ["true"]);
    }
}
