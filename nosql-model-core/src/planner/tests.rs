use std::cell::Cell;

use super::policy::DefaultPolicy;
use super::{Cache, Catalog, CatalogKey, PlanRequest, Planner};
use crate::design::Access;
use crate::estimate::Statistics;
use crate::model::Model;
use crate::storage::engine::{Engine, Extent, RowSize};
use crate::storage::layout::Layout;
use crate::storage::profile::Profile;
use crate::storage::structure::{Schema, Structure};

/// An ordered key-value store with transactions.
#[derive(Default)]
pub(crate) struct PlainEngine(pub(crate) Profile);

impl Engine for PlainEngine {
    fn profile(&self) -> &Profile {
        &self.0
    }

    fn size(&self, _: &Model, _: &Structure, _: Option<&Structure>, extents: &[Extent]) -> RowSize {
        let bytes = extents.iter().map(|extent| 8.0 + extent.length).sum();
        RowSize { record: bytes, stored: bytes, per_partition: 0.0 }
    }
}

const FORUM: &str = "
entities:
  User: {count: 1k, fields: {id: int, name: string}}
  Post: {count: 100k, growth: 0, fields: {id: int, at: timestamp, title: string}}
relationships: [{kind: one-to-many, from: User.posts, to: Post.author}]
writes:
  retitle: {update: Post, set: [title], rate: 1}
  rename: {update: User, set: [name], rate: 1}
";
const HOMES: &str = "
version: 1
structures:
  - {name: user, entity: User, role: home, partition_key: [id]}
  - {name: post, entity: Post, role: home, partition_key: [id]}
";
const NEWEST: &str = "from: Post, where: [author.id = :a], order_by: [at desc], limit: 10, select: [title]";

fn planning<T>(read: &str, more: &str, work: impl FnOnce(&Planner<'_>, Catalog, &Schema) -> T) -> T {
    let model = Model::from_yaml(&format!("{FORUM}reads: {{read: {{{read}, rate: 1}}}}")).unwrap();
    let (engine, statistics) = (PlainEngine::default(), Statistics::new(&model));
    let layout: Layout<()> = serde_saphyr::from_str(&format!("{HOMES}{more}")).unwrap();
    let schema = layout.schema(&model, &engine).unwrap();
    let planner = Planner::new(&statistics, &engine, &DefaultPolicy).allowing_scans();
    work(&planner, Catalog::of_schema(&planner, &schema), &schema)
}

/// Each lookup's structure, access, partition reads and rows.
fn lookups(read: &str, more: &str) -> Vec<(String, Access, f64, f64)> {
    planning(read, more, |planner, catalog, _| {
        let request = PlanRequest::of_read(&planner.model.reads()[0], planner.engine.profile());
        let planned = planner.plan(&catalog, &request).unwrap();
        let lookups = planned.estimate.lookups.iter();
        lookups
            .map(|it| (it.entry.structure.name.clone(), it.access, it.partition_reads.round(), it.rows.round()))
            .collect()
    })
}

fn by_author(key: &str) -> String {
    format!("  - {{name: by_author, entity: Post, {key}}}")
}

#[test]
fn with_no_key_to_use_a_read_scans() {
    assert_eq!(lookups(NEWEST, "")[0].1, Access::Scan);
}

#[test]
fn a_stored_order_or_its_reverse_stops_at_the_limit() {
    for order in ["at desc, id desc", "at, id"] {
        let found =
            lookups(NEWEST, &by_author(&format!("partition_key: [author.id], sort_key: [{order}], stores: [title]")));
        assert_eq!(found, [("by_author".to_owned(), Access::Range, 1.0, 10.0)], "{order}");
    }
}

#[test]
fn another_order_reads_the_whole_partition() {
    let found = lookups(NEWEST, &by_author("partition_key: [author.id], sort_key: [id], stores: [at, title]"));
    assert_eq!(found[0].3, 100.0);
}

#[test]
fn pointers_are_followed_only_for_the_rows_within_the_limit() {
    let found = lookups(NEWEST, &by_author("partition_key: [author.id], sort_key: [at desc, id desc]"));
    assert_eq!((found[1].0.as_str(), found[1].2), ("post", 10.0));
}

#[test]
fn every_shard_is_asked() {
    let found = lookups(
        NEWEST,
        &by_author("partition_key: [author.id, shard(4)], sort_key: [at desc, id desc], stores: [title]"),
    );
    assert_eq!((found[0].1, found[0].2), (Access::Range, 4.0));
}

#[test]
fn a_write_reads_only_to_find_the_rows_that_hold_its_field() {
    let copies = by_author("partition_key: [author.id], sort_key: [at desc, id desc], stores: [title]");
    planning(NEWEST, &copies, |planner, catalog, _| {
        let reads = |name: &str| {
            let write = planner.model.writes().iter().find(|write| write.name == name).unwrap();
            planner.plan_write(&catalog, write).unwrap().pre_reads().count()
        };
        assert_eq!((reads("rename"), reads("retitle")), (0, 1));
    });
}

#[test]
fn a_cached_value_lasts_until_a_key_that_it_depends_on_changes() {
    planning(NEWEST, "", |planner, mut catalog, schema| {
        let (cache, made) = (Cache::default(), Cell::new(0));
        let users = CatalogKey::Home(planner.model.find_entity("User").unwrap());
        let get = |catalog: &Catalog| {
            planner.cached(catalog, &cache, (), || {
                planner.record_dependency([users]);
                made.replace(made.get() + 1)
            })
        };
        let user = catalog[schema.find("user").unwrap().0].clone();
        assert_eq!(get(&catalog), 0);
        catalog.remove(schema.find("post").unwrap().0);
        assert_eq!(get(&catalog), 0);
        catalog.remove(user.id);
        assert_eq!(get(&catalog), 1);
        catalog.insert(&user);
        assert_eq!(get(&catalog), 0);
    });
}
