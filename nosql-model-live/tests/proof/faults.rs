//! `verify` can fail: each test passes with a sound driver, and then breaks one thing.

use std::marker::PhantomData;
use std::ops::Bound;

use nosql_model_core::Model;
use nosql_model_core::backend::Backend;
use nosql_model_core::call::Call;
use nosql_model_core::layout::Layout;
use nosql_model_core::request::{Edit, Mutation, Reply, Request, Store, StoreError};
use nosql_model_core::structure::Schema;
use nosql_model_core::value::Timestamp;
use nosql_model_live::verify::Report;
use nosql_model_live::{Changes, Driver, LiveError, Sandbox, Worker};

use crate::races::Arena;
use crate::{Server, sized};

pub const MODEL: &str = "
name: posts
entities:
  Author: {count: 10k, fields: {id: int, name: string}}
  Post: {count: 1M, fields: {id: int, score: int}}
relationships:
  - {kind: one-to-many, from: Author.posts, to: Post.author, max: 200}
reads:
  post: {from: Post, where: [id = :id], select: [id, author.name], rate: 1k}
  best: {from: Post, where: [author.id = :author, score >= :least], order_by: [score], select: [id, score], rate: 1k}
writes:
  rename: {update: Author, set: [name], rate: 1/day}
pins:
  - {copy: Author.name, into: Post}
";

/// What a [`Faulty`] driver gets wrong.
pub trait Fault: Send {
    const IGNORES_THE_STREAM: bool = false;

    fn alter(_: &Schema, _: &mut Request) {}

    fn after_creating(_: &Sandbox) -> Result<(), LiveError> {
        Ok(())
    }
}

pub struct Faulty<D, F> {
    driver: D,
    schema: Schema,
    sandbox: Sandbox,
    fault: PhantomData<F>,
}

impl<D: Driver, F: Fault> Store for Faulty<D, F> {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        let answer = |request: &Request| {
            let mut request = request.clone();
            F::alter(&self.schema, &mut request);
            match &request {
                Request::Commit { mutations, .. } if mutations.is_empty() => Ok(Reply::Committed),
                _ => Ok(self.driver.answer(&[request], now)?.remove(0)),
            }
        };
        requests.iter().map(answer).collect()
    }
}

impl<D: Driver, F: Fault> Driver for Faulty<D, F> {
    type Backend = D::Backend;

    fn connect(sandbox: &Sandbox, schema: &Schema, codec: &<D::Backend as Backend>::Codec) -> Result<Self, LiveError> {
        let driver = D::connect(sandbox, schema, codec)?;
        Ok(Self { driver, schema: schema.clone(), sandbox: sandbox.clone(), fault: PhantomData })
    }

    fn create(&mut self) -> Result<(), LiveError> {
        self.driver.create()?;
        F::after_creating(&self.sandbox)
    }

    fn remove(&mut self) -> Result<(), LiveError> {
        self.driver.remove()
    }

    fn settle(&mut self) -> Result<(), LiveError> {
        self.driver.settle()
    }

    fn inspect(&mut self, request: &Request, now: Timestamp) -> Result<Vec<String>, LiveError> {
        self.driver.inspect(request, now)
    }

    fn changes(&mut self, position: Option<&str>) -> Result<Changes, LiveError> {
        if F::IGNORES_THE_STREAM { Ok(Default::default()) } else { self.driver.changes(position) }
    }
}

/// The designer's layout, with the copies of the author's name kept by the write or by the stream's worker.
fn layout<B: Backend>(server: &Server, model: &Model, streamed: bool) -> Layout<B::Binding> {
    let mut layout = server.layout::<B>(model);
    layout.streamed = streamed.then(|| "Author.name".to_owned()).into_iter().collect();
    layout.binding = None;
    layout
}

/// The report with the fault, which has to be found in the read `culprit` and in no other.
fn caught<D: Driver, F: Fault>(server: &Server, streamed: bool, culprit: &str) -> Report {
    let (model, options) = (Model::from_yaml(MODEL).unwrap(), sized(30, 10));
    let layout = layout::<D::Backend>(server, &model, streamed);
    let sound = server.verify::<D>(&model, &layout, &options);
    assert!(sound.passed(), "{sound}");
    let report = server.verify::<Faulty<D, F>>(&model, &layout, &options);
    assert!(!report.passed(), "{report}");
    assert!(report.patterns.iter().all(|proof| (proof.mismatches > 0) == (proof.name == culprit)), "{report}");
    report
}

pub fn a_dropped_copy_update_is_caught<D: Driver>(server: &Server) {
    struct DropsCopies;
    impl Fault for DropsCopies {
        fn alter(schema: &Schema, request: &mut Request) {
            let Request::Commit { mutations, .. } = request else { return };
            let of_post = |mutation: &Mutation| schema.model()[schema[mutation.structure].shape.entity].name == "Post";
            let inserts = |mutation: &Mutation| mutation.edit == Edit::Put { replaces: false };
            mutations.retain(|mutation| !of_post(mutation) || inserts(mutation));
        }
    }
    let report = caught::<D, DropsCopies>(server, false, "post");
    let mismatch = &report.mismatches[0];
    let (expected, found) = (&mismatch.expected[0], &mismatch.found[0]);
    assert_eq!((&expected["id"], &found["id"]), (&mismatch.parameters[":id"], &mismatch.parameters[":id"]));
    assert_ne!(expected["author.name"], found["author.name"]);
    let text = report.to_string();
    for shown in ["`post`, seed 1".to_owned(), mismatch.parameters.to_string(), expected.to_string(), found.to_string()]
    {
        assert!(text.contains(&shown), "{shown} is not in {text}");
    }
}

pub fn a_wrong_range_bound_is_caught<D: Driver>(server: &Server) {
    struct ExcludesTheBound;
    impl Fault for ExcludesTheBound {
        fn alter(_: &Schema, request: &mut Request) {
            let Request::Range { slices, .. } = request else { return };
            for slice in slices {
                if let Bound::Included(low) = &slice.low {
                    slice.low = Bound::Excluded(low.clone());
                }
            }
        }
    }
    let report = caught::<D, ExcludesTheBound>(server, false, "best");
    let mismatch = &report.mismatches[0];
    assert_eq!(mismatch.expected[0]["score"], mismatch.parameters[":least"]);
}

pub fn an_index_that_is_never_written_is_caught<D: Driver>(server: &Server) {
    struct SkipsTheIndex;
    impl Fault for SkipsTheIndex {
        fn alter(schema: &Schema, request: &mut Request) {
            let Request::Commit { mutations, .. } = request else { return };
            mutations.retain(|mutation| schema[mutation.structure].name != "by_score");
        }
    }
    let model = Model::from_yaml(&MODEL[..MODEL.find("writes:").unwrap()]).unwrap();
    let layout = server.keyed::<D::Backend>(&[
        ("name: author, entity: Author, role: home", "id", ""),
        ("name: post, entity: Post, role: home", "id", ""),
        ("name: by_score, entity: Post", "author.id", "score, id"),
    ]);
    assert!(server.verify::<D>(&model, &layout, &sized(30, 4)).passed());
    let report = server.verify::<Faulty<D, SkipsTheIndex>>(&model, &layout, &sized(30, 4));
    assert!(report.patterns.iter().all(|proof| (proof.mismatches > 0) == (proof.name == "best")), "{report}");
}

pub fn streamed_copies_follow<D: Driver>(server: &Server) {
    struct IgnoresTheStream;
    impl Fault for IgnoresTheStream {
        const IGNORES_THE_STREAM: bool = true;
    }
    caught::<D, IgnoresTheStream>(server, true, "post");

    let model = Model::from_yaml(MODEL).unwrap();
    let mut arena = Arena::<D>::with_layout(server, &model, &layout::<D::Backend>(server, &model, true));
    let author = |name: &str| Call::new().value("id", 1).value("name", name);
    let name = |arena: &mut Arena<D>| arena.read("post", Call::new().parameter("id", 1))[0]["author.name"].clone();
    let drain = |arena: &mut Arena<D>, worker: &mut Worker| {
        worker.drain(&arena.deployment.executor, &mut arena.driver, arena.now).unwrap()
    };
    arena.write("load Author", author("first"));
    arena.write("load Post", Call::new().value("id", 1).value("score", 0).value("author.id", 1));
    arena.write("rename", author("second"));
    assert_eq!(name(&mut arena), "first".into());

    let mut worker = Worker::new();
    assert_eq!((drain(&mut arena, &mut worker), name(&mut arena)), (1, "second".into()));
    let mut resumed = Worker::resume(worker.position().unwrap());
    assert_eq!(drain(&mut arena, &mut resumed), 0);
    arena.write("rename", author("third"));
    assert_eq!((drain(&mut arena, &mut resumed), name(&mut arena)), (1, "third".into()));
    // One that lost its position goes through the old changes again, and brings back no old value.
    assert_eq!((drain(&mut arena, &mut Worker::new()), name(&mut arena)), (1, "third".into()));
}

#[cfg(feature = "mongo")]
pub fn a_missing_index_is_caught(server: &Server) {
    struct DropsIndexes;
    impl Fault for DropsIndexes {
        fn after_creating(sandbox: &Sandbox) -> Result<(), LiveError> {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                let database = mongodb::Client::with_uri_str(&sandbox.url).await.unwrap().database(&sandbox.name);
                for name in database.list_collection_names().await.unwrap() {
                    database.collection::<()>(&name).drop_indexes().await.unwrap();
                }
            });
            Ok(())
        }
    }
    // With no write, which would miss the index first.
    let model = Model::from_yaml(&MODEL.replace("writes:\n  rename: {update: Author, set: [name], rate: 1/day}\n", ""))
        .unwrap();
    let layout = server.layout::<nosql_model_mongo::Mongo>(&model);
    let report =
        server.verify::<Faulty<nosql_model_live::mongo::MongoDriver, DropsIndexes>>(&model, &layout, &sized(30, 2));
    assert!(report.patterns.iter().all(|proof| (proof.mismatches > 0) == (proof.name == "best")), "{report}");
    assert!(report.mismatches[0].problem.contains("index"), "{report}");
}
