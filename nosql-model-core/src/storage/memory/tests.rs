use std::ops::Bound;

use super::*;
use crate::model::{Consistency, Model};
use crate::storage::engine::{Extent, RowSize};
use crate::storage::layout::Layout;
use crate::storage::profile::Transactions;
use crate::storage::request::Start;
use crate::storage::structure::Structure;

pub(crate) const NOW: Timestamp = Timestamp::from_millis(1_800_000_000_000);

const MODEL: &str = "
name: fixture
entities:
  Post:
    count: 1k
    fields: {id: int, slug: {type: string, optional: true}, tags: set<string>, views: int, score: float}
  Note: {count: 2k, key: [post, number], fields: {number: int, author: string, price: decimal}}
  Visit:
    count: 1M
    retention: {field: at, keep: 1h}
    fields: {id: uuid, at: timestamp, data: {type: bytes, optional: true}, page: {type: enum, values: [a, b]}}
relationships:
  - {kind: one-to-many, from: Post.notes, to: Note.post, owned: true, max: 5}
reads:
  post: {from: Post, where: [id = :id], rate: 1}
";

const LAYOUT: &str = "
version: 1
structures:
  - {name: posts, entity: Post, role: home, partition_key: [id], embeds: [{path: notes, role: home, sort_key: [number]}]}
  - {name: slugs, entity: Post, index_of: posts, partition_key: [slug], unique: true, filter: [slug is not null]}
  - {name: tagged, entity: Post, index_of: posts, partition_key: [each(tags)], sort_key: [slug desc, id]}
  - {name: noted, entity: Post, index_of: posts, partition_key: [notes.author], sort_key: [id]}
  - {name: visits, entity: Visit, partition_key: [day(at), shard(2)], sort_key: [data, at desc, id], stores: [page]}
  - {name: prices, entity: Note, partition_key: [author], sort_key: [post.id], totals: [count(*), sum(price)]}
  - {name: visit, entity: Visit, role: home, partition_key: [id]}
";

/// An engine that can maintain any index.
pub(crate) struct Able(pub Profile);

impl Engine for Able {
    fn profile(&self) -> &Profile {
        &self.0
    }

    fn index(&self, _: &Model, index: &Structure, _: &Structure) -> Option<IndexAccess> {
        Some(IndexAccess { composed_key: index.name == "tagged", ..IndexAccess::default() })
    }

    fn size(&self, _: &Model, _: &Structure, _: Option<&Structure>, _: &[Extent]) -> RowSize {
        RowSize::default()
    }
}

pub(crate) fn fixture() -> (Schema, Able) {
    let mut profile = Profile::default();
    let able = &mut profile.capabilities;
    (able.unique_indexes, able.increments, able.counters, able.scans, able.counts) = (true, true, true, true, true);
    let engine = Able(profile);
    let layout: Layout<()> = serde_saphyr::from_str(LAYOUT).unwrap();
    (layout.schema(&Model::from_yaml(MODEL).unwrap(), &engine).unwrap(), engine)
}

const POSTS: StructureId = StructureId(0);
const TAGGED: StructureId = StructureId(2);
const NOTED: StructureId = StructureId(3);

fn put(id: i64, slug: Option<&str>, tags: &[&str], authors: &[&str]) -> Mutation {
    let note = |(author, number): (&&str, i64)| {
        let price = Value::Int(1).fit(&crate::model::value::Type::Decimal { scale: 2 }).unwrap();
        Value::List(vec![number.into(), (*author).into(), price])
    };
    let tags = Value::List(tags.iter().map(|tag| (*tag).into()).collect());
    let notes = Value::List(authors.iter().zip(1..).map(note).collect());
    let row = vec![id.into(), 0.0.into(), slug.map_or(Value::Null, Value::from), tags, 0.into(), notes];
    Mutation::new(POSTS, row, Edit::Put { replaces: true }, Guard::None)
}

fn ask(store: &mut MemoryStore, request: Request) -> Result<Reply, String> {
    store.answer(&[request], NOW).map(|mut replies| replies.remove(0)).map_err(|error| error.to_string())
}

fn commit(store: &mut MemoryStore, mutations: Vec<Mutation>) -> Result<Reply, String> {
    ask(store, Request::Commit { mutations, atomic: true })
}

/// The ids in a slice of an index whose key ends with one.
fn ids(store: &mut MemoryStore, structure: StructureId, slice: Slice) -> Result<Vec<Value>, String> {
    let last = store.schema[structure].shape.key_len() - 1;
    let fetch = Fetch { structure, columns: (1..=last).collect(), consistency: Consistency::Strong };
    match ask(store, Request::Range { fetch, slices: vec![slice], reverse: false, limit: None })? {
        Reply::Runs(runs) => Ok(runs[0].rows.iter().map(|row| row[last].clone()).collect()),
        other => Err(format!("{other:?}")),
    }
}

fn store() -> MemoryStore {
    let (schema, engine) = fixture();
    let mut store = MemoryStore::for_engine(&schema, &engine);
    let posts = vec![
        put(1, Some("a"), &["x", "y"], &["ann", "ann"]),
        put(2, None, &["x"], &["bo"]),
        put(3, Some("b"), &["x"], &[]),
    ];
    assert_eq!(commit(&mut store, posts), Ok(Reply::Committed));
    store
}

fn all(key: &str) -> Slice {
    Slice::new(vec![key.into()], Vec::new())
}

#[test]
fn indexes_follow_elements_and_embedded_rows() {
    let mut store = store();
    assert_eq!(ids(&mut store, TAGGED, all("x")), Ok(vec![3.into(), 1.into(), 2.into()]));
    assert_eq!(ids(&mut store, NOTED, all("ann")), Ok(vec![1.into()]));
    commit(&mut store, vec![put(1, Some("a"), &["y"], &["bo"])]).unwrap();
    assert_eq!(ids(&mut store, TAGGED, all("x")), Ok(vec![3.into(), 2.into()]));
    assert_eq!(ids(&mut store, NOTED, all("bo")), Ok(vec![1.into(), 2.into()]));
}

#[test]
fn a_slice_honours_its_bounds_its_start_and_the_cut() {
    let mut store = store();
    let present = Slice { low: Bound::Excluded(Value::Null), ..all("x") };
    assert_eq!(ids(&mut store, TAGGED, present.clone()), Ok(vec![3.into(), 1.into()]));
    let resumed = Slice { start: Some(Start { values: vec!["b".into()], inclusive: false }), ..present };
    assert_eq!(ids(&mut store, TAGGED, resumed), Ok(vec![1.into()]));
    assert_eq!(ids(&mut store.cutting_runs_at(1), TAGGED, all("x")), Ok(vec![3.into()]));
}

#[test]
fn a_failed_commit_leaves_nothing() {
    let mut store = store();
    let before = store.tables.clone();
    let first = put(4, Some("c"), &["x"], &[]);
    assert_eq!(commit(&mut store, vec![first.clone(), put(5, Some("a"), &[], &[])]), Ok(Reply::Duplicate));
    let taken = Mutation { guard: Guard::Absent, ..put(2, None, &[], &[]) };
    assert_eq!(commit(&mut store, vec![first, taken]), Ok(Reply::Refused(1)));
    assert_eq!(store.tables, before);
}

#[test]
fn requests_outside_the_contract_are_errors() {
    let mut store = store();
    let refuses = |result: Result<Reply, String>, words: &str| assert!(result.unwrap_err().contains(words), "{words}");
    let changed = put(1, Some("z"), &[], &[]);
    let edit = |edit| vec![Mutation { edit, ..changed.clone() }];
    refuses(commit(&mut store, edit(Edit::Put { replaces: false })), "other values");
    refuses(commit(&mut store, edit(Edit::Update { set: vec![2], add: vec![] })), "`tags` as it is stored");
    refuses(commit(&mut store, edit(Edit::Update { set: vec![], add: vec![1] })), "can't add");
    refuses(commit(&mut store, edit(Edit::Accumulate)), "accumulated totals");
    refuses(commit(&mut store, vec![changed.clone(), changed.clone()]), "twice");
    store.profile.capabilities.transactions = Transactions::SamePartition;
    refuses(commit(&mut store, vec![changed, put(9, None, &[], &[])]), "spans partitions");
    let backwards = Slice { low: Bound::Included("b".into()), high: Bound::Included("a".into()), ..all("x") };
    assert!(ids(&mut store, TAGGED, backwards).unwrap_err().contains("wrong way round"));
}

#[test]
fn an_index_over_an_embed_can_hold_that_embed() {
    let mut engine = fixture().1;
    engine.0.capabilities.indexes_hold_all = true;
    let layout: Layout<()> = serde_saphyr::from_str(LAYOUT).unwrap();
    let schema = layout.schema(&Model::from_yaml(MODEL).unwrap(), &engine).unwrap();
    assert_eq!(schema[NOTED].shape.columns.last(), schema[POSTS].shape.columns.last());
}
