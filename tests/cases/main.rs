//! Each case's design is what its `expect.json` asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use nosql_model::backend::Backend;
use nosql_model::design::{Access, KeySource, PatternReport, Severity, StructureReport};
use nosql_model::structure::Role;
use nosql_model::{Cassandra, Design, Designer, Dynamo, Model, Modeler, Mongo, Redis};
use serde::Deserialize;

type ByName<T> = BTreeMap<String, T>;

#[derive(Deserialize)]
struct Expectations {
    /// If given, the only targets that are checked.
    only: Option<Vec<String>>,
    targets: ByName<Expected>,
}

/// Besides these, every pattern is served, only a read with no `where` scans, and no finding is an error.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Expected {
    /// Rules that may be errors, as `rule` or `rule:subject`. `scan` and `unserved` also allow that access.
    allow: Vec<String>,
    /// Rules that must be warnings or errors.
    findings: Vec<String>,
    /// For a read, the key of a structure that it uses.
    keys: ByName<Key>,
    /// For a read, the kind of a structure that it uses.
    kinds: ByName<String>,
    /// By entity, the paths that its home is keyed by.
    homes: ByName<Vec<String>>,
    embeds: Vec<String>,
    /// Relationships that may be embedded only as a subset.
    not_embeds: Vec<String>,
    copies: Vec<String>,
    not_copies: Vec<String>,
    ttl_seconds: ByName<u64>,
    /// Reads that use a time bucket, shards, either, and neither.
    bucketed: Vec<String>,
    sharded: Vec<String>,
    spread: Vec<String>,
    unspread: Vec<String>,
    max_partition_bytes: Option<f64>,
    /// By kind.
    max_containers: ByName<usize>,
    /// By pattern; `*` stands for every read that is not named.
    max_requests: ByName<u64>,
    max_examined: ByName<f64>,
    max_round_trips: ByName<u64>,
    max_units: ByName<f64>,
    /// By pattern, texts that are in none of its requests.
    lacks: ByName<Vec<String>>,
    /// By entity, the least and most records of its home.
    records: ByName<[f64; 2]>,
    max_bytes: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Key {
    /// All are in the partition key.
    partition: Vec<String>,
    /// These come in this order in the whole key.
    order: Vec<String>,
}

struct Case {
    model: Model,
    design: Design,
    expected: Expected,
}

macro_rules! demand {
    ($faults:expr, $holds:expr, $($fault:tt)*) => {{
        let holds: bool = $holds;
        if !holds {
            $faults.push(format!($($fault)*));
        }
    }};
}

impl Case {
    /// A path by its last step: `customer.id` from `Order` is `Customer.id`.
    fn resolve(&self, entity: &str, path: &str) -> String {
        let (route, last) = path.rsplit_once('.').unwrap_or(("", path));
        let step = |entity: nosql_model::model::EntityId, name: &str| {
            let hop = self.model[entity].hops.iter().find(|hop| self.model.side(**hop).name == name).unwrap();
            self.model.target(*hop)
        };
        let end = route.split_terminator('.').fold(self.model.find_entity(entity).unwrap(), step);
        format!("{}.{last}", self.model[end].name)
    }

    fn pattern(&self, name: &str) -> &PatternReport {
        self.design.pattern(name).unwrap()
    }

    fn used(&self, read: &str) -> impl Iterator<Item = &StructureReport> {
        self.pattern(read).uses.iter().map(|name| self.design.structure(name).unwrap())
    }

    fn has_key(&self, read: &str, key: &Key) -> bool {
        let from = self.model.reads().iter().find(|found| found.name == read).unwrap().query.entity;
        let wanted = |path: &String| self.resolve(&self.model[from].name, path);
        self.used(read).any(|structure| {
            let [partition, sort] = [structure.partition_columns(), structure.sort_columns()].map(|columns| {
                let paths = columns.into_iter().filter_map(|column| match column.source {
                    KeySource::Path(path) => Some(self.resolve(&structure.entity, path)),
                    _ => None,
                });
                paths.collect::<Vec<_>>()
            });
            let mut rest = partition.iter().chain(&sort);
            key.partition.iter().all(|path| partition.contains(&wanted(path)))
                && key.order.iter().all(|path| rest.any(|held| *held == wanted(path)))
        })
    }

    fn served(&self) -> Vec<String> {
        let (expected, mut faults) = (&self.expected, Vec::new());
        let allows = |rule: &str, subject: &str| {
            expected.allow.iter().chain(&expected.findings).any(|it| it == rule || *it == format!("{rule}:{subject}"))
        };
        for PatternReport { name, access, .. } in self.design.patterns() {
            let reads_all = self.model.reads().iter().any(|read| {
                read.name == *name
                    && read.query.conditions.is_empty()
                    && read.query.disjunctions.iter().all(|it| it.is_optional)
            });
            demand!(faults, *access != Access::Unserved || allows("unserved", name), "{name} is unserved");
            demand!(faults, *access != Access::Scan || reads_all || allows("scan", name), "{name} scans");
        }
        for finding in self.design.findings.iter().filter(|finding| finding.severity == Severity::Error) {
            demand!(faults, allows(&finding.rule, &finding.subject), "{}: {}", finding.rule, finding.message);
        }
        for rule in &expected.findings {
            let is_reported = self.design.findings.iter().any(|it| it.rule == *rule && it.severity != Severity::Note);
            demand!(faults, is_reported, "{rule} is not reported");
        }
        faults
    }

    fn shape(&self) -> Vec<String> {
        let (expected, structures, mut faults) = (&self.expected, &self.design.structures, Vec::new());
        let embeds = structures.iter().flat_map(|structure| {
            structure.embeds.iter().map(|embed| (self.resolve(&structure.entity, &embed.path), embed.limit))
        });
        let embeds: Vec<_> = embeds.collect();
        let is_copied = |field: &String| structures.iter().flat_map(|it| &it.copies).any(|copy| copy.owner == *field);
        for (read, key) in &expected.keys {
            demand!(faults, self.has_key(read, key), "{read} has another key");
        }
        for (read, kind) in &expected.kinds {
            demand!(faults, self.used(read).any(|structure| structure.kind == *kind), "{read} uses no {kind}");
        }
        for (entity, key) in &expected.homes {
            let home = structures.iter().find(|it| it.entity == *entity && it.role == Role::Home).unwrap();
            demand!(faults, [&home.partition_key[..], &home.sort_key].concat() == *key, "{entity} has another home");
        }
        for hop in &expected.embeds {
            demand!(faults, embeds.iter().any(|(held, _)| held == hop), "{hop} is not embedded");
        }
        for hop in &expected.not_embeds {
            demand!(faults, !embeds.contains(&(hop.clone(), None)), "{hop} is embedded whole");
        }
        for (fields, wanted) in [(&expected.copies, true), (&expected.not_copies, false)] {
            fields
                .iter()
                .for_each(|field| demand!(faults, is_copied(field) == wanted, "{field}: a copy is {}", !wanted));
        }
        for (entity, seconds) in &expected.ttl_seconds {
            let expires = structures.iter().any(|it| it.entity == *entity && it.ttl_seconds == Some(*seconds));
            demand!(faults, expires, "{entity} doesn't expire after {seconds} s");
        }
        faults
    }

    fn size(&self) -> Vec<String> {
        let (expected, structures, mut faults) = (&self.expected, &self.design.structures, Vec::new());
        let parts = |read| self.used(read).flat_map(StructureReport::partition_columns).map(|column| column.source);
        let is_bucketed = |read| parts(read).any(|source| matches!(source, KeySource::Bucket { .. }));
        let is_sharded = |read| parts(read).any(|source| matches!(source, KeySource::Shards(2..)));
        expected.bucketed.iter().for_each(|read| demand!(faults, is_bucketed(read), "{read} has no bucket"));
        expected.sharded.iter().for_each(|read| demand!(faults, is_sharded(read), "{read} has no shards"));
        for (reads, wanted) in [(&expected.spread, true), (&expected.unspread, false)] {
            for read in reads {
                demand!(faults, (is_bucketed(read) || is_sharded(read)) == wanted, "{read}: a spread is {}", !wanted);
            }
        }
        for StructureReport { name, partition_bytes, .. } in structures {
            let fits = expected.max_partition_bytes.is_none_or(|most| partition_bytes.max <= most);
            demand!(faults, fits, "{name} has a partition of {} B", partition_bytes.max);
        }
        for (kind, most) in &expected.max_containers {
            let count =
                structures.iter().filter(|it| it.kind == *kind).map(|it| &it.container).collect::<BTreeSet<_>>().len();
            demand!(faults, count <= *most, "{count} of {kind}");
        }
        for PatternReport { name, requests, .. } in &self.design.reads {
            let most = expected.max_requests.get(name).or(expected.max_requests.get("*"));
            demand!(faults, most.is_none_or(|most| requests <= most), "{name} takes {requests} requests");
        }
        for (read, most) in &expected.max_examined {
            demand!(faults, self.pattern(read).records_examined.unwrap() <= *most, "{read} examines too much");
        }
        for (name, most) in &expected.max_round_trips {
            demand!(faults, self.pattern(name).round_trips <= *most, "{name} takes too many round trips");
        }
        for (name, most) in &expected.max_units {
            demand!(faults, self.pattern(name).units.unwrap() <= *most, "{name} takes too many units");
        }
        for (name, texts) in &expected.lacks {
            let requests = serde_json::to_string(&self.pattern(name).steps).unwrap();
            demand!(faults, !texts.iter().any(|text| requests.contains(text)), "{name} sends one of {texts:?}");
        }
        for (entity, [least, most]) in &expected.records {
            let home = self.design.structures.iter().find(|it| it.entity == *entity && it.role == Role::Home).unwrap();
            demand!(faults, (*least..=*most).contains(&home.records), "{entity} has {} records", home.records);
        }
        demand!(faults, expected.max_bytes.is_none_or(|most| self.design.totals.bytes <= most), "it is too big");
        faults
    }
}

fn check<B: Backend>() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = ["tests/cases", "tests/apps", "tests/techniques", "tests/judgement"]
        .into_iter()
        .flat_map(|set| fs::read_dir(root.join(set)).unwrap());
    let folders: Vec<_> = folders.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty());
    let mut faults = Vec::new();
    for folder in folders {
        let shipped = root.join("examples/models").join(folder.file_name().unwrap()).with_extension("yaml");
        let model =
            Model::from_file(Some(folder.join("model.yaml")).filter(|own| own.exists()).unwrap_or(shipped)).unwrap();
        let mut all: Expectations = serde_json::from_slice(&fs::read(folder.join("expect.json")).unwrap()).unwrap();
        if all.only.is_some_and(|only| !only.iter().any(|it| it == B::TARGET)) {
            continue;
        }
        let (design, expected) = (Designer::<B>::new().design(&model).unwrap(), all.targets.remove(B::TARGET));
        let case = Case { model, design, expected: expected.unwrap_or_default() };
        let found = [case.served(), case.shape(), case.size()].concat();
        faults.extend(found.iter().map(|fault| format!("{}: {fault}", case.design.model)));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn on_mongo() {
    check::<Mongo>();
}

#[test]
fn on_dynamo() {
    check::<Dynamo>();
}

#[test]
fn on_cassandra() {
    check::<Cassandra>();
}

#[test]
fn on_redis() {
    check::<Redis>();
}
