//! The sizes of documents and indexes, from `$collStats`.

use std::collections::BTreeMap;

use mongodb::bson::{Bson, Document, doc};
use nosql_model_core::backend::Codec;
use nosql_model_mongo::Statement;

use super::MongoDriver;
use super::convert::to_driver;
use super::send::integer;
use super::server::Server;
use crate::{LiveError, Measurements, Quantity, Stock};

/// In a smaller index, the headers of the pages would hide the error.
const LEAST_INDEX_BYTES: f64 = 1000.0;
const MOST_BUILDS: usize = 4;
/// The share of an index's bytes by which two undisturbed builds may differ.
const AGREEMENT: f64 = 0.01;

/// What the server reports after one build of a collection's indexes, where it does.
struct Weights {
    bytes: Option<f64>,
    index_bytes: BTreeMap<String, Option<f64>>,
}

impl Weights {
    fn agrees_with(&self, other: &Weights) -> bool {
        self.index_bytes.iter().all(|(name, bytes)| match bytes.zip(other.index_bytes.get(name).copied().flatten()) {
            Some((one, other)) => (one - other).abs() <= AGREEMENT * one,
            None => bytes.is_none(),
        })
    }
}

/// A checkpoint that meets a build has its pages written twice, or not yet at all. So this builds until two in a row
/// agree, and else gives no index a size.
fn settled(mut build: impl FnMut() -> Result<Weights, LiveError>) -> Result<Weights, LiveError> {
    let mut last = build()?;
    for _ in 1..MOST_BUILDS {
        let before = std::mem::replace(&mut last, build()?);
        if last.agrees_with(&before) {
            return Ok(last);
        }
    }
    last.index_bytes.values_mut().for_each(|bytes| *bytes = None);
    Ok(last)
}

impl MongoDriver {
    /// An index that inserts have grown also holds their timestamps and half-empty pages for a while, so each is
    /// built anew. Its file has 16 kB of its own and grows 4 kB at a time; the pages written to it don't.
    pub(super) fn measure_collections(&mut self, stock: &Stock<'_>) -> Result<Measurements, LiveError> {
        let mut found = Measurements::missing("index_bytes of `_id` and of a shard key: they can't be built anew");
        let statements = self.codec.statements();
        let commands = statements.iter().filter_map(|statement| match statement {
            Statement::Command(command) => Some(to_driver(command)),
            _ => None,
        });
        let commands = commands.collect::<Result<Vec<_>, _>>()?;
        for (id, rows) in &stock.structures {
            let collection = self.codec.placement(*id).container;
            let build =
                commands.iter().find(|command| command.get_str("createIndexes").is_ok_and(|on| on == collection));
            stock.store(self, rows)?;
            let weights = settled(|| self.runtime.block_on(self.server.rebuild(&collection, build)))?;
            match weights.bytes.filter(|_| !rows.is_empty()) {
                Some(bytes) => found.add(&stock.schema[*id].name, Quantity::RecordBytes, bytes / rows.len() as f64),
                None => found.missing.push(format!("record_bytes of `{collection}`: the server gives no size")),
            }
            for (name, bytes) in weights.index_bytes {
                let subject = format!("{collection}.{name}");
                match bytes {
                    Some(bytes) if bytes >= LEAST_INDEX_BYTES => found.add(subject, Quantity::IndexBytes, bytes),
                    Some(_) => found.missing.push(format!("index_bytes of `{subject}`: it has too few entries")),
                    None => found.missing.push(format!("index_bytes of `{subject}`: the server gives no steady size")),
                }
            }
        }
        Ok(found)
    }
}

impl Server {
    /// Measures the documents of all shards, and those indexes that can be dropped.
    async fn rebuild(&self, collection: &str, build: Option<&Document>) -> Result<Weights, LiveError> {
        self.run(doc! { "dropIndexes": collection, "index": "*" }).await?;
        let kept = self.timed(self.database.collection::<Document>(collection).list_index_names()).await?;
        if let Some(build) = build {
            self.run(build.clone()).await?;
        }
        let pipeline = [doc! { "$collStats": { "storageStats": {} } }, doc! { "$replaceWith": "$storageStats" }];
        let shards = self.query(doc! { "aggregate": collection, "pipeline": pipeline.to_vec(), "cursor": {} }).await?;
        let sum = |path: &[&str]| shards.iter().map(|stats| number(stats, path)).sum::<Option<f64>>();

        let indexes = shards.first().and_then(|stats| stats.get_document("indexSizes").ok());
        let built = indexes.into_iter().flat_map(Document::keys).filter(|name| !kept.contains(name));
        let written = |name: &String| (name.clone(), sum(&["indexDetails", name, "cache", "bytes written from cache"]));
        Ok(Weights { bytes: sum(&["size"]), index_bytes: built.map(written).collect() })
    }
}

fn number(document: &Document, path: &[&str]) -> Option<f64> {
    let (last, outer) = path.split_last()?;
    let value: &Bson = outer.iter().try_fold(document, |inner, name| inner.get_document(name).ok())?.get(last)?;
    value.as_f64().or_else(|| integer(value).map(|number| number as f64))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settle(builds: &[f64]) -> Option<f64> {
        let mut builds = builds.iter();
        let build = || Ok(Weights { bytes: None, index_bytes: [("a".into(), builds.next().copied())].into() });
        settled(build).unwrap().index_bytes["a"]
    }

    #[test]
    fn a_build_that_a_checkpoint_disturbs_is_not_believed() {
        assert_eq!(settle(&[3021.0, 234_100.0, 234_102.0]), Some(234_102.0));
        assert_eq!(settle(&[124_589.0, 156_878.0, 124_589.0, 124_589.0]), Some(124_589.0));
        assert_eq!(settle(&[1000.0, 2000.0, 3000.0, 4000.0, 4000.0]), None);
    }
}
