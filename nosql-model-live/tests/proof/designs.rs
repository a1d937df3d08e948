//! The designer's own layouts give the right answers.

use std::path::Path;

use nosql_model_core::Model;
use nosql_model_core::layout::Layout;
use nosql_model_core::request::{Reply, Request, Store, StoreError};
use nosql_model_core::testing::{AnswerOptions, check_backend, model_yaml};
use nosql_model_core::value::Timestamp;
use nosql_model_live::verify::PatternProof;
use nosql_model_live::{Driver, Sandbox};

use crate::{Server, sized};

/// The random models that are verified, unless `NOSQL_MODEL_RANDOM_MODELS` gives another number.
const RANDOM_MODELS: u64 = 4;

pub fn shipped_models_answer_rightly<D: Driver>(server: &Server) {
    let files: Vec<_> = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/models").read_dir().unwrap().collect();
    assert!(!files.is_empty());
    for file in files {
        let model = Model::from_yaml(&std::fs::read_to_string(file.unwrap().path()).unwrap()).unwrap();
        let report = server.verify::<D>(&model, &server.layout::<D::Backend>(&model), &sized(40, 5));
        assert!(report.passed(), "{report}");
        assert!(report.patterns.iter().all(|pattern| pattern.served), "{report}");
        assert!(report.patterns.iter().any(|pattern| pattern.rows_compared > 0), "{report}");
    }
}

pub fn the_techniques_answer_rightly<D: Driver>(server: &Server) {
    let folders: Vec<_> =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/techniques").read_dir().unwrap().collect();
    assert!(!folders.is_empty());
    for folder in folders {
        let model = Model::from_file(folder.unwrap().path().join("model.yaml")).unwrap();
        let report = server.verify::<D>(&model, &with_few_shards(server.layout::<D::Backend>(&model)), &sized(20, 3));
        assert!(report.passed() && report.patterns.iter().any(|pattern| pattern.rows_compared > 0), "{report}");
    }
}

pub fn random_models_answer_rightly<D: Driver>(server: &Server) {
    let count = std::env::var("NOSQL_MODEL_RANDOM_MODELS").map_or(RANDOM_MODELS, |count| count.parse().unwrap());
    let (mut rows, mut failures) = (0, Vec::new());
    for seed in (0..count).chain(1001..1001 + count) {
        let (text, mut options) = (model_yaml(seed), sized(12, 3));
        options.seed = seed;
        let model = Model::from_yaml(&text).unwrap();
        let report = server.verify::<D>(&model, &with_few_shards(server.layout::<D::Backend>(&model)), &options);
        rows += report.patterns.iter().map(|pattern| pattern.rows_compared).sum::<u64>();
        failures.extend((!report.passed()).then(|| format!("{text}\n{report}")));
    }
    println!("{count} plain and {count} rich random models, {rows} rows compared, {} with a mismatch", failures.len());
    assert!(rows > 0 && failures.is_empty(), "{}", failures.join("\n"));
}

/// A store in a sandbox of its own, which goes when it does.
struct Temporary<D: Driver>(D);

impl<D: Driver> Store for Temporary<D> {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        self.0.answer(requests, now)
    }
}

impl<D: Driver> Drop for Temporary<D> {
    fn drop(&mut self) {
        self.0.remove().unwrap();
    }
}

pub fn the_conformance_suite_passes<D: Driver>(server: &Server) {
    let model = Model::from_yaml(include_str!("../../../examples/models/blog.yaml")).unwrap();
    let options = AnswerOptions::new(1, Timestamp::now()).size(8).writes(12);
    let report = check_backend(&server.designer::<D::Backend>(), &model, options, |loaded| {
        let sandbox = Sandbox::new(&server.url, format!("conformance_{}", std::process::id()));
        let mut driver = D::connect(&sandbox, loaded.executor.schema(), &loaded.codec)?;
        driver.create()?;
        Ok(Temporary(driver))
    });
    assert!(report.unwrap().rows > 0);
}

/// Scales the shards down with the data, so that each has several rows and a read doesn't take a thousand requests.
fn with_few_shards<Binding>(mut layout: Layout<Binding>) -> Layout<Binding> {
    let keys = layout.structures.iter_mut().flat_map(|held| held.partition_key.iter_mut().chain(&mut held.sort_key));
    keys.filter(|part| part.starts_with("shard(")).for_each(|part| *part = "shard(3)".to_owned());
    layout.binding = None;
    layout
}

pub fn counters_answer_rightly<D: Driver>(server: &Server) {
    let text = "
entities:
  Post: {count: 1M, fields: {id: int, title: string, likes: int, tips: decimal}}
  Like: {count: 1M, fields: {id: int}}
relationships:
  - {kind: one-to-many, from: Post.liked, to: Like.post, owned: true}
reads:
  post: {from: Post, where: [id = :id], rate: 1}
  liked: {from: Post, where: [id in :ids, likes > :least], order_by: [tips desc], select: [id, likes], rate: 1}
  like: {from: Like, where: [id = :id], select: [post.likes, post.title], rate: 1}
writes:
  publish: {insert: Post, if_absent: true, rate: 1}
  tip: {update: Post, increment: [tips], rate: 1}
  edit: {update: Post, set: [title], increment: [likes], rate: 1}
  add_like: {insert: Like, also: [{update: post, increment: [likes]}], rate: 1}
  remove: {delete: Post, rate: 1}
";
    let layout = server.keyed::<D::Backend>(&[
        ("name: post, entity: Post, role: home", "id", ""),
        ("name: like, entity: Like, role: home", "id", ""),
        ("name: by_post, entity: Like", "post.id", "id"),
        ("name: counts, entity: Post, counter: true, totals: [count(*), sum(likes), sum(tips)]", "id, shard(3)", ""),
    ]);
    let report = server.verify::<D>(&Model::from_yaml(text).unwrap(), &layout, &sized(12, 10));
    let ran = |proof: &PatternProof| proof.rows_compared + proof.applied > 0;
    assert!(report.passed() && report.patterns.iter().all(ran), "{report}");
}

pub fn a_route_comes_back_over_a_new_link<D: Driver>(server: &Server) {
    let text = "
entities:
  Post: {count: 1M, fields: {id: int, peers: int}}
  Tag: {count: 1M, fields: {id: int}}
relationships:
  - {kind: many-to-many, from: Post.tags, to: Tag.posts, avg: 1}
reads:
  post: {from: Post, where: [id = :id], rate: 1}
writes:
  tag: {link: Post.tags, also: [{update: tags.posts, increment: [peers]}], rate: 1}
";
    let model = Model::from_yaml(text).unwrap();
    let report = server.verify::<D>(&model, &server.layout::<D::Backend>(&model), &sized(20, 20));
    assert!(report.passed() && report.patterns[1].applied == 20, "{report}");
}
