//! What another crate can do: build a model, put in its own rule and policy, and be a modeler itself.
#![cfg(feature = "mongo")]

use nosql_model::backend::{Artifact, CostWeights};
use nosql_model::builder::{Action, Entity, Field, Include, Read, Relationship, Write};
use nosql_model::design::{Access, Finding, PatternReport, Severity, StructureReport};
use nosql_model::layout::LayoutError;
use nosql_model::policy::{CostPolicy, EmbedCandidate, EmbeddingPolicy, Verdict, Work};
use nosql_model::rule::{Rule, RuleContext, RuleInfo};
use nosql_model::structure::Role;
use nosql_model::{Design, DesignError, Designer, Model, Modeler, Mongo, text};
use nosql_model_core::testing::check_modeler;
use serde::{Deserialize, Serialize};

fn shop() -> Model {
    Model::builder("shop")
        .entity("Order", Entity::new("1M").field("id", Field::uuid()).field("total", Field::decimal()))
        .entity("Line", Entity::new("3M").key(["order", "number"]).field("number", Field::int()))
        .relationship(Relationship::one_to_many("Order.lines", "Line.order").max(20).owned())
        .read("order_page", Read::from("Order").filter("id = :order").include("lines", Include::new()).rate("500/s"))
        .write("place_order", Write::insert("Order").also(Action::insert("lines")).rate("1k/day"))
        .build()
        .unwrap()
}

/// A house rule: every record must expire.
struct KeptForever;

impl Rule for KeptForever {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("kept-forever", "Records never expire", "Old data is a liability.", "Add a `retention`.")
    }

    fn check(&self, context: &RuleContext<'_>) -> Vec<Finding> {
        let RuleInfo { name, summary, fix, .. } = self.info();
        let homes = context.design.structures.iter().filter(|structure| structure.role == Role::Home);
        let lasting = homes.filter(|home| home.ttl_seconds.is_none());
        lasting.map(|home| Finding::new(name, Severity::Error, &home.name, summary, fix)).collect()
    }
}

struct FlatRecords;

impl EmbeddingPolicy for FlatRecords {
    fn judge(&self, _: &EmbedCandidate<'_>) -> Verdict {
        Verdict::Veto("the warehouse reads only flat records".to_owned())
    }
}

/// Keeps each entity in a file, which every read scans.
struct Files;

#[derive(Serialize, Deserialize)]
struct FileLayout {
    entities: Vec<String>,
}

impl Modeler for Files {
    type Layout = FileLayout;

    fn target(&self) -> &str {
        "files"
    }

    fn design(&self, model: &Model) -> Result<Design, DesignError> {
        let entities = model.entities().map(|(_, entity)| entity.name.clone()).collect();
        self.evaluate(model, &FileLayout { entities })
    }

    fn evaluate(&self, model: &Model, layout: &FileLayout) -> Result<Design, DesignError> {
        let mut design = Design::new(model.name(), "files");
        design.layout = serde_json::json!(layout);
        for name in &layout.entities {
            let entity = model.find_entity(name).ok_or_else(|| LayoutError::new(name, "there is no such entity"))?;
            let mut file = StructureReport::default();
            (file.name, file.entity, file.role) = (name.clone(), name.clone(), Role::Home);
            (file.container, file.kind) = (format!("{name}.csv"), "file".to_owned());
            file.records = model[entity].count.get();
            design.structures.push(file);
        }
        let scan = |name: &String| {
            let mut plan = PatternReport::default();
            (plan.name, plan.uses, plan.access) = (name.clone(), layout.entities.clone(), Access::Scan);
            plan
        };
        design.reads = model.reads().iter().map(|read| scan(&read.name)).collect();
        design.writes = model.writes().iter().map(|write| scan(&write.name)).collect();
        Ok(design)
    }

    fn artifacts(&self, _: &Model, layout: &FileLayout) -> Result<Vec<Artifact>, DesignError> {
        Ok(layout.entities.iter().map(|name| Artifact::new(format!("{name}.csv"), "")).collect())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        Vec::new()
    }
}

#[test]
fn a_rule_a_policy_and_a_modeler_come_from_outside() {
    let model = shop();
    let embeds = |design: &Design| design.structures.iter().any(|structure| !structure.embeds.is_empty());

    let usual = Designer::<Mongo>::new().design(&model).unwrap();
    assert!(embeds(&usual) && !usual.has_errors());

    let strict = Designer::<Mongo>::new().rule(KeptForever).embedding(FlatRecords);
    let modelers = [strict.boxed(), Files.boxed()];

    let flat = modelers[0].design(&model).unwrap();
    assert!(!embeds(&flat));
    assert!(serde_json::to_string(&flat.decisions).unwrap().contains("the warehouse reads only flat records"));
    assert_eq!(flat.findings.iter().filter(|finding| finding.rule == "kept-forever").count(), 2);
    assert!(modelers[0].rules().contains(&KeptForever.info()));

    let files = modelers[1].design(&model).unwrap();
    assert_eq!(files.layout::<FileLayout>().unwrap().entities, ["Line", "Order"]);
    assert_eq!(modelers[1].evaluate(&model, &files.layout).unwrap(), files);
    assert_eq!(modelers[1].artifacts(&model, &files.layout).unwrap()[1].name, "Order.csv");
    assert!(text::render(&files, text::Options::default()).contains("home of Order, in Order.csv"));
    for bad in [serde_json::json!({"entities": ["Basket"]}), serde_json::json!({"entities": 7})] {
        assert!(matches!(modelers[1].evaluate(&model, &bad), Err(DesignError::Layout(_))));
    }
}

/// [`Files`], with a fault in each design.
struct Faulty(fn(&mut Design));

impl Modeler for Faulty {
    type Layout = FileLayout;

    fn target(&self) -> &str {
        Files.target()
    }

    fn design(&self, model: &Model) -> Result<Design, DesignError> {
        let mut design = Files.design(model)?;
        self.0(&mut design);
        Ok(design)
    }

    fn evaluate(&self, model: &Model, layout: &FileLayout) -> Result<Design, DesignError> {
        Files.evaluate(model, layout)
    }

    fn artifacts(&self, _: &Model, _: &FileLayout) -> Result<Vec<Artifact>, DesignError> {
        Ok(vec![Artifact::new("../outside", "")])
    }
}

#[test]
fn the_conformance_suite_takes_any_modeler_and_finds_its_faults() {
    let model = shop();
    check_modeler(&Files, &model).unwrap();
    for (modeler, problem) in [
        (Faulty(|design| design.writes.clear()), "not reported exactly once"),
        (Faulty(|design| design.reads[0].uses.push("cache".into())), "a structure that the design lacks"),
        (Faulty(|design| design.reads[0].access = Access::Unserved), "its access and its findings disagree"),
        (Faulty(|design| design.structures[0].role = Role::Derived), "it has no home"),
        (Faulty(|design| design.totals.bytes = -1.0), "negative"),
        (Faulty(|design| design.totals.bytes = f64::INFINITY), "expected f64"),
        (Faulty(|design| design.structures[0].records = 1.0), "other structures"),
        (Faulty(|_| {}), "leaves its folder"),
    ] {
        let mismatch = check_modeler(&modeler, &model).unwrap_err();
        assert!(mismatch.problem.contains(problem), "{mismatch}");
    }
}

/// Counts only the bytes that are stored.
struct OnlyStorage;

impl CostPolicy for OnlyStorage {
    fn price(&self, work: &Work, _: &CostWeights) -> f64 {
        work.bytes_stored
    }
}

#[test]
fn a_cost_policy_comes_from_outside() {
    let design = Designer::<Mongo>::new().cost(OnlyStorage).design(&shop()).unwrap();
    assert!((design.totals.cost / design.totals.bytes - 1.0).abs() < 0.2, "{:?}", design.totals);
}
