use std::collections::{BTreeMap, BTreeSet};

use nosql_model::memory::MemoryStore;
use nosql_model::request::{Mutation, Reply, Request, Store, StoreError};
use nosql_model::value::{Timestamp, Value};
use nosql_model::{Designer, Dynamo};
use nosql_model_core::data::Generator;

use super::model;

const NOW: Timestamp = Timestamp::from_millis(1_800_000_000_000);

const MODEL: &str = "
entities:
  Room: {count: 1k, fields: {id: int}}
  Message: {count: 1000M, fields: {id: int, at: timestamp}}
relationships: [{kind: one-to-many, from: Room.messages, to: Message.room}]
reads:
  room: {from: Room, where: [id = :id], include: {messages: {order_by: [at desc], limit: 5, select: [id]}}, rate: 1}
  history: {from: Message, where: [room.id = :room, at between :a and :b], order_by: [at], limit: 4, paged: true, rate: 1}
";

const LAYOUT: &str = "
version: 1
structures:
  - {name: room, entity: Room, role: home, partition_key: [id], embeds: [{path: messages, sort_key: [at desc, id], limit: 5}]}
  - {name: message, entity: Message, role: home, partition_key: [room.id, day(at), shard(8)], sort_key: [at, id]}
";

struct Watched(MemoryStore, Vec<Mutation>);

impl Store for Watched {
    fn answer(&mut self, requests: &[Request], now: Timestamp) -> Result<Vec<Reply>, StoreError> {
        for request in requests {
            if let Request::Commit { mutations, .. } = request {
                self.1.extend(mutations.iter().cloned());
            }
        }
        self.0.answer(requests, now)
    }
}

#[test]
fn seeded_data_reaches_bucket_edges_every_shard_and_past_subsets_and_pages() {
    let model = model(MODEL);
    let deployment = Designer::<Dynamo>::new().deploy(&model, &serde_saphyr::from_str(LAYOUT).unwrap()).unwrap();
    let (executor, schema) = (&deployment.executor, deployment.executor.schema());
    for seed in 0..3 {
        let mut store = Watched(MemoryStore::for_engine(schema, &deployment.backend), Vec::new());
        let mut generator = Generator::hostile(&model, 200, seed);
        let (data, loads) = generator.load(NOW);
        for (name, call) in &loads {
            executor.write(name, call, NOW).unwrap().run(&mut store).unwrap();
        }

        let is_message = |mutation: &&Mutation| schema[mutation.structure].name == "message";
        let rows: Vec<&[Value]> = store.1.iter().filter(is_message).map(|mutation| &mutation.row[..]).collect();
        assert_eq!(rows.iter().map(|row| &row[2]).collect::<BTreeSet<_>>().len(), 8, "seed {seed}");
        let into_day = |row: &&[Value]| row[3].as_time().unwrap().millis() - row[1].as_time().unwrap().millis();
        let instants: BTreeSet<i64> = rows.iter().map(into_day).collect();
        assert!(instants.contains(&0) && instants.contains(&86_399_999), "seed {seed}");

        let mut per_room = BTreeMap::new();
        rows.iter().for_each(|row| *per_room.entry(&row[0]).or_insert(0) += 1);
        assert!(per_room.values().any(|messages| *messages > 5), "seed {seed}");

        let has_more = |_| {
            let call = generator.read(&data, model.reads().iter().find(|read| read.paged).unwrap(), NOW);
            let page = executor.read("history", &call, NOW).and_then(|read| read.run(&mut store));
            page.is_ok_and(|page| page.next.is_some())
        };
        assert!((0..40).any(has_more), "seed {seed}");
    }
}
