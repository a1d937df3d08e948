//! Data that stays: migrations, audits and rollouts.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use nosql_model_core::backend::{Backend, Engine};
use nosql_model_core::call::{Call, Record};
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Edit, Fetch, Guard, Mutation, Request};
use nosql_model_core::rollout::Phase;
use nosql_model_core::structure::Role;
use nosql_model_core::value::Value;
use nosql_model_core::{Deployment, Model, Modeler};
use nosql_model_live::Sandbox;
use nosql_model_live::data::{Audit, DataError, Maintenance, Migration, Options, Progress, audit, migrate};
use nosql_model_live::verify::rehearse;

use crate::sources::{SHOP_ROWS, Sqlite};
use crate::{Server, sized};

pub const SHOP: &str = include_str!("shop.yaml");

pub fn go_on(_: Progress<'_>) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

/// A design on a server, under a name that is removed afterwards.
pub struct Target<'a, D: Maintenance> {
    url: &'a str,
    deployment: Deployment<D::Backend>,
    driver: D,
    pub options: Options,
}

impl<'a, D: Maintenance> Target<'a, D> {
    pub fn new(server: &'a Server, model: &Model) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("moving_{}_{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        let deployment = server.designer().deploy(model, &server.layout::<D::Backend>(model)).unwrap();
        let sandbox = Sandbox::new(&server.url, &name);
        let mut driver = D::connect(&sandbox, deployment.executor.schema(), &deployment.codec).unwrap();
        // That driver removes only a database that it has marked.
        if D::Backend::TARGET == "mongo" {
            driver.create().unwrap();
        }
        let mut options = Options::default();
        options.name = Some(name);
        Self { url: &server.url, deployment, driver, options }
    }

    pub fn migrate(&self, from: &str) -> Result<Migration, DataError> {
        migrate::<D>(&self.deployment, from, self.url, &self.options, go_on)
    }

    fn audit(&self, repair: bool) -> Audit {
        let mut options = self.options.clone();
        options.repair = repair;
        audit::<D>(&self.deployment, self.url, &options, go_on).unwrap()
    }

    fn read(&mut self, name: &str, call: &Call) -> Vec<Record> {
        self.driver.settle().unwrap();
        self.deployment.executor.read(name, call, self.options.now).unwrap().run(&mut self.driver).unwrap().records
    }

    /// The product's title in a line of the first purchase.
    fn title(&mut self, line: usize) -> Value {
        let Value::List(lines) = &self.read("purchase", &Call::new().parameter("id", 1))[0]["lines"] else {
            panic!("no list")
        };
        let Value::Map(line) = &lines[line] else { panic!("no record") };
        line["product.title"].clone()
    }
}

impl<D: Maintenance> Drop for Target<'_, D> {
    fn drop(&mut self) {
        _ = self.driver.remove();
    }
}

pub fn a_migration_resumes_and_spares_other_data<D: Maintenance>(server: &Server) {
    let (source, mut target) = (Sqlite::shop(""), Target::<D>::new(server, &Model::from_yaml(SHOP).unwrap()));
    let mut batches = 0;
    let stop = |progress: Progress<'_>| {
        batches += usize::from(progress.activity == "writing");
        if batches > 2 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let cut = migrate::<D>(&target.deployment, &source.url(), target.url, &target.options, stop);
    assert!(matches!(cut, Err(DataError::Interrupted)), "{cut:?}");

    let (second, third) = (target.migrate(&source.url()).unwrap(), target.migrate(&source.url()).unwrap());
    assert!(second.resumed > 0 && second.written > 0, "{second}");
    assert_eq!((second.rows, second.differences), (SHOP_ROWS, Some(0)), "{second}");
    assert_eq!((third.written, third.resumed, third.differences), (0, second.resumed + second.written, Some(0)));
    assert_eq!(target.read("sold", &Call::new().parameter("id", 1))[0]["units"], Value::Int(42));
    assert_eq!(target.title(1), "茶".into());

    let refusal = target.migrate(&Sqlite::shop("UPDATE customer SET name = 'Other' WHERE id = 3").url());
    assert!(matches!(refusal, Err(DataError::Occupied(_))), "{refusal:?}");
    assert_eq!(target.read("customer", &Call::new().parameter("email", "x"))[0]["name"], "No purchases".into());
}

pub fn an_audit_finds_drift_and_mends_it<D: Maintenance>(server: &Server) {
    let (source, mut target) = (Sqlite::shop(""), Target::<D>::new(server, &Model::from_yaml(SHOP).unwrap()));
    target.migrate(&source.url()).unwrap();
    assert!(target.audit(false).passed());

    let schema = target.deployment.executor.schema().clone();
    let mut mutations = Vec::new();
    for (id, structure) in schema.structures().filter(|(_, held)| held.base.is_none()) {
        let (mut rows, mut next) = (Vec::new(), Some(None::<String>));
        let fetch = Fetch::new(id, (0..structure.shape.columns.len()).collect(), Consistency::Strong);
        while let Some(position) = next {
            let page = target.driver.scan(&fetch, position.as_deref()).unwrap();
            rows.extend(page.rows);
            next = page.next.map(Some);
        }
        let Some(mut row) = rows.into_iter().min() else { continue };
        // With the owner's title changed alone, every copy of it is stale.
        if let Some(title) =
            row.iter_mut().find(|value| **value == "Tea".into()).filter(|_| structure.role == Role::Home)
        {
            *title = Value::from("Green tea");
            mutations.push(Mutation::new(id, row, Edit::Put { replaces: true }, Guard::None));
        } else if target.deployment.backend.profile().capabilities.accumulates(&structure.shape) {
            mutations.push(Mutation::new(id, row, Edit::Accumulate, Guard::None));
        } else if structure.role != Role::Home {
            mutations.push(Mutation::new(id, row, Edit::Delete, Guard::None));
        }
    }
    let commits: Vec<_> =
        mutations.iter().map(|one| Request::Commit { mutations: vec![one.clone()], atomic: false }).collect();
    target.driver.answer(&commits, target.options.now).unwrap();

    let found = target.audit(false);
    assert!(found.structures.iter().map(|held| held.drifted).sum::<u64>() >= mutations.len() as u64 - 1, "{found}");
    assert!(!found.passed() && !target.audit(false).passed(), "{found}");
    assert!(target.audit(true).passed() && target.audit(false).examples.is_empty());
    assert_eq!(target.read("sold", &Call::new().parameter("id", 1))[0]["units"], Value::Int(42));
    assert_eq!(target.title(0), "Green tea".into());
}

pub fn a_shop_survives_three_changes<D: Maintenance>(server: &Server) {
    let changes = [
        ("reads:\n", "reads:\n  named: {from: Customer, where: [name = :name], select: [id, email], rate: 50}\n"),
        ("placed_at: timestamp", "placed_at: timestamp, channel: {type: string, size: 5, max_size: 20, default: web}"),
        ("{embed: Purchase.lines}", "{reference: Purchase.lines}"),
    ];
    let (designer, mut text) = (server.designer::<D::Backend>(), SHOP.to_owned());
    let mut old = designer.design(&Model::from_yaml(&text).unwrap()).unwrap();
    for (before, after) in changes {
        text = text.replacen(before, after, 1);
        let new = designer.redesign(&Model::from_yaml(&text).unwrap(), &old).unwrap();
        let rollout = designer.rollout(&old, &new).unwrap();
        assert!(rollout.steps().iter().any(|step| step.phase < Phase::Switch), "{rollout}");
        let rehearsal = rehearse::<D>(&designer, &rollout, &server.url, &sized(12, 1), |_| ControlFlow::Continue(()));
        let rehearsal = rehearsal.unwrap_or_else(|error| panic!("{rollout}\n{error}"));
        assert!(rehearsal.passed() && rehearsal.steps.len() == rollout.steps().len() + 1, "{rollout}\n{rehearsal}");
        assert!(rehearsal.steps.iter().all(|step| step.report.patterns.iter().any(|proof| proof.rows_compared > 0)));
        println!("{rehearsal}");
        old = rollout.design().clone();
    }
}
