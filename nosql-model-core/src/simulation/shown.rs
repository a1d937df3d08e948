//! What a design shows of a write is what the executor sends.

use std::collections::BTreeSet;

use crate::data::{Generator, clock};
use crate::estimate::Statistics;
use crate::evaluate::write_requests;
use crate::execute::Executor;
use crate::execute::call::Outcome;
use crate::model::Model;
use crate::model::value::Timestamp;
use crate::planner::policy::DefaultPolicy;
use crate::planner::tests::PlainEngine;
use crate::planner::{Catalog, Planner};
use crate::storage::layout::Layout;
use crate::storage::memory::MemoryStore;
use crate::storage::profile::{EmbedEdits, Stamps, Transactions};
use crate::storage::request::{Edit, Guard, Mutation, Reply, Request, Store, StoreError};

const MODEL: &str = "
entities:
  User: {count: 1k, fields: {id: int, name: string, views: int, email: {type: string, unique: true}}}
  Post: {count: 100k, fields: {id: uuid, topic: string, text: string}}
  Session: {count: 1k, retention: {field: seen, keep: 1y}, fields: {id: int, seen: timestamp, hits: int}}
  Cart: {count: 1k, fields: {id: int, credit: int}}
  Line: {count: 3k, key: [cart, sku], fields: {sku: string, units: int}}
relationships:
  - {kind: one-to-many, from: User.posts, to: Post.author}
  - {kind: one-to-many, from: Cart.lines, to: Line.cart, owned: true, max: 9}
reads: {}
writes:
  join: {insert: User, rate: 1}
  rename: {update: User, set: [name], rate: 1}
  view: {update: User, increment: [views], rate: 1}
  readdress: {update: User, set: [email], rate: 1}
  publish: {insert: Post, rate: 1}
  edit: {update: Post, set: [text], require: [author.id = :user], rate: 1}
  move: {update: Post, set: [topic], rate: 1}
  remove: {delete: Post, rate: 1}
  start: {insert: Session, rate: 1}
  touch: {update: Session, set: [seen], increment: [hits], rate: 1}
  spend: {update: Cart, increment: [credit], require: [credit >= :least], rate: 1}
  add: {insert: Line, rate: 1}
  more: {update: Line, increment: [units], rate: 1}
  drop: {delete: Line, rate: 1}
";
const LAYOUT: &str = "
version: 1
structures:
  - {name: user, entity: User, role: home, partition_key: [id]}
  - {name: by_email, entity: User, unique: true, partition_key: [email]}
  - {name: post, entity: Post, role: home, partition_key: [id], stores: [author.name]}
  - {name: by_author, entity: Post, partition_key: [author.id], sort_key: [id]}
  - {name: by_topic, entity: Post, partition_key: [topic], sort_key: [id]}
  - {name: session, entity: Session, role: home, partition_key: [id]}
  - {name: cart, entity: Cart, role: home, partition_key: [id], embeds: [{path: lines, role: home, sort_key: [sku]}]}
";

/// Each structure that is read, and each kind of change with the columns that it sets and guards.
fn outline<'r>(requests: impl Iterator<Item = &'r Request>) -> BTreeSet<String> {
    fn change(Mutation { structure, edit, guard, compared, embedded, .. }: &Mutation) -> String {
        let edit = if let Edit::Put { .. } = edit { "Put".to_owned() } else { format!("{edit:?}") };
        let compared = Vec::from_iter(compared.iter().map(|it| (it.column, it.comparison)));
        let embedded = BTreeSet::from_iter(embedded.iter().map(|(at, inner)| (at, change(inner))));
        let edit = format!("{edit} {compared:?} {embedded:?}");
        match guard {
            Guard::Matches(values) => {
                format!("{structure:?} {edit} if {:?}", Vec::from_iter(values.iter().map(|it| it.0)))
            }
            guard => format!("{structure:?} {edit} {guard:?}"),
        }
    }
    let lines = requests.flat_map(|request| match request {
        Request::Get { fetch, .. } => vec![format!("{:?} get {:?}", fetch.structure, fetch.columns)],
        Request::Range { fetch, .. } => vec![format!("{:?} range {:?}", fetch.structure, fetch.columns)],
        Request::Commit { mutations, .. } => mutations.iter().map(change).collect(),
        Request::Modify(it) => vec![format!("{:?} modify {:?}", it.mutation.structure, it.returning)],
        other => panic!("{other:?}"),
    });
    lines.collect()
}

struct Recording(MemoryStore, Vec<Vec<Request>>);

impl Store for Recording {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        self.1.push(requests.to_vec());
        self.0.answer(requests, now)
    }
}

#[test]
fn steps_and_round_trips_are_those_of_a_usual_call() {
    let model = Model::from_yaml(MODEL).unwrap();
    let engines = [
        (Transactions::Anywhere, Stamps::None),
        (Transactions::SamePartition, Stamps::Receipts),
        (Transactions::Unguarded, Stamps::Clock),
    ];
    for ((transactions, stamps), journal) in engines.into_iter().flat_map(|engine| [(engine, false), (engine, true)]) {
        let (mut engine, statistics) = (PlainEngine::default(), Statistics::new(&model));
        (engine.0.capabilities.transactions, engine.0.capabilities.stamps) = (transactions, stamps);
        engine.0.capabilities.journals = true;
        if transactions != Transactions::Unguarded {
            let capabilities = &mut engine.0.capabilities;
            (capabilities.increments, capabilities.comparisons, capabilities.embed_edits) =
                (true, true, EmbedEdits::All);
        }
        let schema =
            Layout::<()> { journal, ..serde_saphyr::from_str(LAYOUT).unwrap() }.schema(&model, &engine).unwrap();
        let planner = Planner::new(&statistics, &engine, &DefaultPolicy);
        let catalog = Catalog::of_schema(&planner, &schema);
        let executor = Executor::new(schema.clone(), engine.0.clone(), planner.plan_all(&catalog), vec![0.0; 7]);
        let (mut generator, mut store, now) =
            (Generator::readable(&model), MemoryStore::for_engine(&schema, &engine), clock(&model));
        let data = generator
            .load_into(now, |loader, call| executor.write(&loader.name, &call, now).unwrap().run(&mut store).is_ok());
        for write in model.writes() {
            let applied = generator.assorted(&data, write, now).into_iter().filter_map(|call| {
                let mut recording = Recording(store.clone(), Vec::new());
                let written = executor.write(&write.name, &call, now).unwrap().run(&mut recording).unwrap();
                (written.outcome == Outcome::Applied).then_some(recording.1)
            });
            let rounds = applied.max_by_key(|rounds| outline(rounds.iter().flatten()).len()).unwrap();
            let plan = planner.plan_write(&catalog, write).unwrap();
            let shown = write_requests(&planner, &catalog, write, &plan);
            assert_eq!(
                (outline(shown.iter().map(|(_, request)| request)), plan.work(&engine).round_trips.round()),
                (outline(rounds.iter().flatten()), rounds.len() as f64),
                "{} with {transactions:?}, and a journal: {journal}",
                write.name
            );
        }
    }
}
