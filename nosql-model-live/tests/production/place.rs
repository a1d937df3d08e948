//! Servers, and places on them that go when a test ends.

use std::ops::ControlFlow;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use nosql_model_core::backend::Backend;
use nosql_model_core::call::{Call, Outcome, Record};
use nosql_model_core::runtime::{AsyncStore, Client, Value};
use nosql_model_core::{Deployment, Design, Designer, Model, Modeler};
use nosql_model_live::data::{Options, Progress};
use nosql_model_live::{Driver, Sandbox};

/// Counters that are added to in place, and a value that only one record may have.
pub const COUNTERS: &str = "
name: counters
entities:
  Counter: {count: 1M, fields: {id: int, hits: int, label: {type: string, size: 8, max_size: 20}}}
reads:
  counter: {from: Counter, where: [id = :id], consistency: strong, rate: 100/s}
writes:
  create: {insert: Counter, if_absent: true, rate: 1/min}
  hit: {update: Counter, increment: [hits], rate: 1/s}
  relabel: {update: Counter, set: [label], rate: 1/min}
  remove: {delete: Counter, rate: 1/day}
";

pub fn url(target: &str) -> String {
    let variable = format!("NOSQL_MODEL_{}_URL", target.to_uppercase());
    std::env::var(&variable).unwrap_or_else(|_| panic!("{variable} is not set"))
}

pub fn go_on(_: Progress<'_>) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

pub fn design<B: Backend>(yaml: &str) -> Design {
    Designer::<B>::new().design(&Model::from_yaml(yaml).unwrap()).unwrap()
}

pub fn deploy<B: Backend>(yaml: &str) -> Arc<Deployment<B>> {
    Arc::new(Deployment::from_design(&design::<B>(yaml)).unwrap())
}

pub fn block_on<T>(task: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(task)
}

pub fn fresh_name() -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    format!("prod_{}_{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed))
}

pub async fn apply<B: Backend, S: AsyncStore<B>>(client: &Client<B, S>, write: &str, call: Call) {
    assert_eq!(client.write(write, &call).await.unwrap(), Outcome::Applied, "{write}");
}

pub fn counter(id: i64) -> Call {
    Call::new().value("id", id).value("hits", 0).value("label", "new")
}

pub fn hit(id: i64) -> Call {
    Call::new().value("id", id).value("hits", 1)
}

pub async fn hits<B: Backend, S: AsyncStore<B>>(client: &Client<B, S>, id: i64) -> Value {
    client.get::<Record>("counter", &Call::new().parameter("id", id)).await.unwrap()["hits"].clone()
}

/// A design's schema under a name of its own.
pub struct Place<D: Driver> {
    pub sandbox: Sandbox,
    pub deployment: Arc<Deployment<D::Backend>>,
    pub driver: D,
}

impl<D: Driver<Backend: Backend<Codec: Sync>>> Place<D> {
    pub fn new(url: &str, deployment: Arc<Deployment<D::Backend>>) -> Self {
        let sandbox = Sandbox::new(url, fresh_name());
        let mut driver: D = connect(&sandbox, &deployment);
        driver.create().unwrap();
        Self { sandbox, deployment, driver }
    }

    /// A newly started application.
    pub fn client(&self, deployment: &Arc<Deployment<D::Backend>>) -> Client<D::Backend, Mutex<D>> {
        Client::new(deployment.clone(), Mutex::new(connect(&self.sandbox, deployment)))
    }

    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.name = Some(self.sandbox.name.clone());
        options
    }
}

impl<D: Driver> Drop for Place<D> {
    fn drop(&mut self) {
        _ = self.driver.remove();
    }
}

pub fn connect<D: Driver>(sandbox: &Sandbox, deployment: &Deployment<D::Backend>) -> D {
    D::connect(sandbox, deployment.executor.schema(), &deployment.codec).unwrap()
}

/// A server that one test starts for itself, as it is going to disturb it.
pub struct OwnServer {
    target: &'static str,
    settings: Vec<(&'static str, String)>,
    pub url: String,
}

impl OwnServer {
    pub fn start(target: &'static str, settings: &[(&'static str, &str)]) -> Self {
        const OFFSET: &str = "NOSQL_MODEL_ENGINES_PORT_OFFSET";
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        let first: usize = std::env::var(OFFSET).map_or(0, |offset| offset.parse().unwrap());
        let offset = (first + 20 * NEXT.fetch_add(1, Ordering::Relaxed)).to_string();
        let settings = settings.iter().map(|(name, value)| (*name, value.to_string())).chain([(OFFSET, offset)]);
        let mut server = Self { target, settings: settings.collect(), url: String::new() };
        assert!(server.script("url").is_err(), "a server is running at {:?}", server.settings);
        server.url = server.script("start").and_then(|_| server.script("url")).unwrap();
        server
    }

    fn script(&self, action: &str) -> Result<String, String> {
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/engines"));
        let output = script.args([action, self.target]).envs(self.settings.clone()).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }
}

impl Drop for OwnServer {
    fn drop(&mut self) {
        if !self.url.is_empty() {
            _ = self.script("stop");
        }
    }
}
