//! Random reads, and the conditions that writes share with them.

use super::data::Field;
use super::{Map, Sketch};

impl Sketch {
    pub(super) fn reads(&mut self) -> Vec<String> {
        let mut reads = Vec::from_iter((0..2 + self.rng.below(4)).map(|_| self.read()));
        reads.extend((0..self.entities.len()).filter_map(|entity| self.lasting_totals(entity)));
        reads.iter().enumerate().map(|(number, read)| format!("read{number}: {read}")).collect()
    }

    fn read(&mut self) -> Map {
        let entity = self.rng.below(self.entities.len());
        let mut map = Map::default();
        map.set("from", self.entities[entity].name);
        let (conditions, single) = self.anchor(entity);
        if self.query(&mut map, entity, conditions, single, 0) {
            self.maybe(&mut map, 0.5, "paged", ["true"]);
            if self.uses(0.4) {
                map.set("max_limit", 8);
            }
        }
        map.set("rate", self.rng.one_of(["1/h", "2", "100", "100", "3k", "3k", "60k"]));
        self.maybe(&mut map, 0.2, "peak", ["5"]);
        self.maybe(&mut map, 0.1, "hottest", ["1%", "40%"]);
        self.maybe(&mut map, 0.15, "latency", ["3ms", "50ms"]);
        self.maybe(&mut map, 0.15, "window", ["1h", "30d"]);
        self.maybe(&mut map, 0.05, "list_size", ["20"]);
        self.maybe(&mut map, 0.05, "matches", ["3", "2k"]);
        match self.rng.below(8) {
            0 | 1 => _ = map.set("consistency", "strong"),
            2 => _ = map.set("staleness", self.rng.one_of(["1s", "10min"])),
            _ => {}
        }
        if map.to_string().contains("aggregate") && self.facts.chance(0.4) {
            map.set("approximate", true);
        }
        map
    }

    pub(super) fn parameter(&mut self) -> String {
        self.parameters += 1;
        format!(":p{}", self.parameters)
    }

    fn unit(&mut self, field: &Field) -> &'static str {
        self.rng.one_of([if field.ty == "date" { "week" } else { "hour" }, "day", "day", "week", "month", "year"])
    }

    fn equal(&mut self, prefix: &str, paths: Vec<String>) -> Vec<String> {
        let condition =
            |path| format!("{prefix}{path} {} {}", if self.rng.chance(0.08) { "in" } else { "=" }, self.parameter());
        paths.into_iter().map(condition).collect()
    }

    /// The conditions that say where to look, and whether they name one record.
    pub(super) fn anchor(&mut self, entity: usize) -> (Vec<String>, bool) {
        let unique = self.entities[entity].unique.first().map(|list| self.spelled(entity, list));
        let parent = self.step(entity, |step| step.holds);
        match (self.rng.below(20), unique, parent) {
            (0..4, ..) => (self.equal("", self.key(entity)), true),
            (4..6, Some(list), _) => (self.equal("", list), true),
            (4..12, _, Some(parent)) => (self.equal("", self.spelled(entity, &[parent.name])), false),
            (12..15, ..) => {
                let hops = self.rng.one_of([1, 1, 2, 2, 3]);
                let (prefix, end) = self.walk(entity, hops, |_| true);
                let field = self.pick_field(end, Field::is_ordered).filter(|_| self.rng.chance(0.35));
                let mut conditions =
                    self.equal(&prefix, field.map_or(self.key(end), |field| vec![field.name.to_owned()]));
                if self.rng.chance(0.3) {
                    conditions.extend(self.condition(&prefix, end));
                }
                (conditions, false)
            }
            (15 | 16, ..) => (Vec::new(), false),
            _ => match self.pick_field(entity, |field| field.is_ordered() || field.has_elements()) {
                Some(field) if field.has_elements() => {
                    let any = if self.uses(0.5) { " any" } else { "" };
                    (vec![format!("{} contains{any} {}", field.name, self.parameter())], false)
                }
                Some(field) if field.is_time() => {
                    (vec![format!("{}({}) = {}", self.unit(&field), field.name, self.parameter())], false)
                }
                field => (self.equal("", field.iter().map(|field| field.name.to_owned()).collect()), false),
            },
        }
    }

    /// A parameter, or now and then a constant.
    fn operand(&mut self, ty: &str) -> String {
        let constant = match ty {
            "int" | "decimal" | "list<int>" => self.rng.one_of(["0", "3", "-1"]),
            "float" => "0.5",
            "bool" => self.rng.one_of(["true", "false"]),
            "enum" | "set<enum>" => self.rng.one_of(["'new'", "'open'"]),
            "string" | "set<string>" => self.rng.one_of(["'a'", "'a#'", "''", "'it''s'", "'$b'"]),
            "date" | "timestamp" => "'2001-01-01'",
            _ => return self.parameter(),
        };
        if self.rng.chance(if ["bool", "enum"].contains(&ty) { 0.7 } else { 0.2 }) {
            constant.to_owned()
        } else {
            self.parameter()
        }
    }

    fn range(&mut self, path: &str, field: &Field) -> Vec<String> {
        let truncated = field.is_time() && self.rng.chance(0.15);
        let term = if truncated { format!("{}({path})", self.unit(field)) } else { path.to_owned() };
        let (above, below) = (self.rng.one_of([">", ">="]), self.rng.one_of(["<", "<="]));
        match self.rng.below(5) {
            0 => vec![format!("{term} between {} and {}", self.operand(field.ty), self.parameter())],
            1 => vec![format!("{term} {above} {}", self.parameter()), format!("{term} {below} {}", self.parameter())],
            2 if ["string", "enum"].contains(&field.ty) => {
                vec![format!("{term} starts_with {}", self.operand(field.ty))]
            }
            _ => vec![format!("{term} {} {}", self.rng.one_of([above, below]), self.operand(field.ty))],
        }
    }

    /// Any test of one of an entity's fields.
    pub(super) fn condition(&mut self, prefix: &str, entity: usize) -> Vec<String> {
        let Some(field) = self.pick_field(entity, |_| true) else { return Vec::new() };
        let path = format!("{prefix}{}", field.name);
        let may_lack = field.optional || !prefix.is_empty();
        let test = match self.rng.below(10) {
            0..4 if may_lack && self.rng.chance(0.7) => self.rng.one_of(["is null", "is not null"]).to_owned(),
            _ if field.has_elements() && self.uses(0.4) => format!("contains any {}", self.parameter()),
            _ if field.ty == "string" && self.uses(0.3) => format!("contains {}", self.operand(field.ty)),
            _ if field.has_elements() => format!("contains {}", self.operand(field.ty)),
            _ if !field.is_ordered() => "is not null".to_owned(),
            0..3 => format!("= {}", self.operand(field.ty)),
            3 => format!("!= {}", self.operand(field.ty)),
            4 | 5 if field.ty == "enum" => "in ('new', 'open')".to_owned(),
            4 => format!("in {}", self.parameter()),
            _ if field.ty == "bool" => "= true".to_owned(),
            _ => return self.range(&path, &field),
        };
        vec![format!("{path} {test}")]
    }

    /// A to-one path, mostly to a field of the entity itself.
    pub(super) fn path(&mut self, entity: usize, wanted: fn(&Field) -> bool) -> Option<(String, Field)> {
        let hops = self.rng.one_of([0, 0, 0, 0, 0, 1, 1, 2]);
        let (prefix, end) = self.walk(entity, hops, |step| !step.many);
        self.pick_field(end, wanted).map(|field| (format!("{prefix}{}", field.name), field))
    }

    /// Fills in a read or an include, and says whether it has a limit.
    fn query(&mut self, map: &mut Map, entity: usize, mut conditions: Vec<String>, single: bool, depth: usize) -> bool {
        for _ in 0..self.rng.one_of([0, 0, 0, 0, 1, 1, 2]) {
            let hops = self.rng.one_of([0, 0, 0, 0, 1, 2]);
            let (prefix, end) = self.walk(entity, hops, |_| true);
            conditions.extend(self.condition(&prefix, end));
        }
        self.choices(map, entity, &mut conditions, depth > 0);
        let mut order = Vec::new();
        let mut many = !single;
        if many && depth == 0 && self.uses(0.15) {
            order = self.distinct(map, entity);
        } else if many && self.rng.chance(0.25) {
            (order, many) = self.aggregate(map, entity, &mut conditions);
        } else {
            for position in 0..if many { self.rng.one_of([0, 1, 1, 1, 2]) } else { 0 } {
                let timed = self.path(entity, Field::is_time).filter(|_| self.rng.chance(0.4));
                let Some((path, field)) = timed.or_else(|| self.path(entity, Field::is_ordered)) else { continue };
                if position == 0 && self.rng.chance(0.4) {
                    conditions.extend(self.range(&path, &field));
                }
                order.push(path);
            }
            self.select(map, entity);
            self.include(map, entity, if single { 0.7 } else { 0.25 }, depth);
        }
        order.dedup();
        let order: Vec<String> = order.iter().map(|by| format!("{by}{}", self.rng.one_of(["", " desc"]))).collect();
        map.list("where", &conditions);
        map.list("order_by", &order);
        let limited = many && self.rng.chance(if order.is_empty() { 0.25 } else { 0.75 });
        if limited {
            map.set("limit", self.rng.one_of([1, 2, 3, 3, 5]));
        }
        limited
    }

    fn select(&mut self, map: &mut Map, entity: usize) {
        let mut paths: Vec<String> =
            (0..self.rng.below(4)).filter_map(|_| Some(self.path(entity, |_| true)?.0)).collect();
        if self.rng.chance(0.5) {
            let hops = self.rng.one_of([1, 1, 2]);
            let (prefix, end) = self.walk(entity, hops, |step| !step.many);
            let field = self.pick_field(end, |_| true).filter(|_| self.rng.chance(0.8));
            paths.push(format!("{prefix}{}", field.map_or("*", |field| field.name)));
        }
        if self.rng.chance(0.4) {
            paths.extend(self.key(entity));
        }
        map.list("select", &paths);
    }

    fn include(&mut self, map: &mut Map, entity: usize, share: f64, depth: usize) {
        let (mut includes, mut routes) = (Map::default(), Vec::new());
        for share in [share, share / 3.0].into_iter().filter(|_| depth < 2) {
            let hops = self.rng.one_of([0, 0, 0, 1]);
            let (prefix, end) = self.walk(entity, hops, |step| !step.many);
            let Some(step) = self.step(end, |step| step.many).filter(|_| self.rng.chance(share)) else { continue };
            let (route, mut nested) = (format!("{prefix}{}", step.name), Map::default());
            if !routes.contains(&route) {
                self.query(&mut nested, step.target, Vec::new(), false, depth + 1);
                includes.set(&route, nested);
                routes.push(route);
            }
        }
        if !routes.is_empty() {
            map.set("include", includes);
        }
    }

    /// Adds aggregates. Gives what to order by, and whether there are several groups.
    fn aggregate(&mut self, map: &mut Map, entity: usize, conditions: &mut Vec<String>) -> (Vec<String>, bool) {
        let mut aggregates = Map::default();
        for number in 0..1 + self.rng.below(3) {
            let function = self.rng.one_of(["count", "count", "sum", "sum", "avg", "min", "max"]);
            let wanted = if function.starts_with('m') { Field::is_ordered } else { Field::is_number };
            let path = self.path(entity, wanted).filter(|_| function != "count");
            aggregates.set(
                &format!("total{number}"),
                path.map_or("count(*)".to_owned(), |(path, _)| format!("{function}({path})")),
            );
        }
        map.set("aggregate", aggregates);
        let mut groups = Vec::new();
        for _ in 0..self.rng.one_of([0, 0, 1, 1, 1, 2]) {
            let timed = self.path(entity, Field::is_time).filter(|_| self.rng.chance(0.6));
            let Some((path, field)) = timed.or_else(|| self.path(entity, Field::is_ordered)) else { continue };
            // Totals that outlast their records have a read of their own.
            if self.entities[entity].has_totals && field.is_time() {
                continue;
            }
            let term = if field.is_time() { format!("{}({path})", self.unit(&field)) } else { path.clone() };
            if self.rng.chance(0.3) {
                conditions.push(format!("{} >= {}", self.rng.one_of([&term, &term, &path]), self.parameter()));
            }
            groups.push(term);
        }
        map.list("group_by", &groups);
        let several = !groups.is_empty();
        groups.dedup();
        groups.extend(several.then(|| "total0".to_owned()));
        let count = self.rng.one_of([0, 1, 1, 2]);
        (self.rng.some(groups, count), several)
    }
}
