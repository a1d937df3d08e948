//! Holding the server's own account of a query against the plan.

use std::collections::BTreeSet;

use mongodb::bson::{Bson, Document, doc};
use nosql_model_core::request::Request;
use nosql_model_mongo::Command;

use super::convert::to_driver;
use super::send::integer;
use super::server::Server;
use crate::LiveError;

/// A position among several columns is read as one run for each, and a run that admits absent values reads twice.
const EXAMINED_PER_RETURNED: i64 = 2;
/// What one run may examine in finding its ends.
const EXAMINED_PER_RUN: i64 = 4;

/// What a request's plan promises.
pub(super) struct Expected {
    scans: bool,
    counts: bool,
    runs: i64,
    /// The collections in which it looks something up for each document.
    joined: i64,
    /// Whether one shard should answer it.
    targeted: bool,
}

impl Expected {
    pub(super) fn of(request: &Request, scatters: bool) -> Self {
        if let Request::Join(join) = request {
            let root = Self::of(&join.root, scatters);
            return Self { runs: root.runs + join.joined.len() as i64, joined: join.joined.len() as i64, ..root };
        }
        let (places, runs) = match request {
            Request::Get { keys, .. } => (keys.len(), keys.len()),
            Request::Range { slices, .. } | Request::Count { slices, .. } => (
                slices.len(),
                slices.iter().map(|slice| 1 + slice.start.as_ref().map_or(0, |at| at.values.len())).sum(),
            ),
            _ => (0, 0),
        };
        Self {
            scans: matches!(request, Request::Scan(_)),
            counts: matches!(request, Request::Count { .. }),
            runs: runs as i64,
            joined: 0,
            targeted: places == 1 && !scatters,
        }
    }
}

/// What an explanation says, wherever in its tree it says it.
#[derive(Default)]
struct Account {
    faults: BTreeSet<&'static str>,
    scans: bool,
    sorts: bool,
    examined: i64,
    shards: usize,
}

impl Account {
    fn read(&mut self, node: &Document) {
        match node.get_str("stage").unwrap_or_default() {
            "COLLSCAN" => self.scans = true,
            "SORT" => self.sorts = true,
            "EOF" if node.get_str("type").is_ok_and(|why| why == "nonExistentNamespace") => {
                self.faults.insert("finds no collection");
            }
            _ => {}
        }
        for (name, value) in node {
            match (name.as_str(), value) {
                // These hold the query's own text, or plans that didn't run.
                ("command" | "parsedQuery" | "filter" | "indexBounds" | "keyPattern" | "transformBy", _) => continue,
                ("rejectedPlans" | "allPlansExecution" | "splitPipeline" | "$match" | "$project", _) => continue,
                ("$sort", _) => self.sorts = true,
                ("totalKeysExamined" | "totalDocsExamined", count) => {
                    self.examined = self.examined.max(integer(count).unwrap_or(0));
                }
                ("shards", Bson::Array(shards)) => self.shards = self.shards.max(shards.len()),
                ("shards", Bson::Document(shards)) => self.shards = self.shards.max(shards.len()),
                _ => {}
            }
            let children = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            children.iter().filter_map(Bson::as_document).for_each(|child| self.read(child));
        }
    }
}

impl Server {
    pub(super) async fn inspect(&self, command: &Command, expected: &Expected) -> Result<Vec<String>, LiveError> {
        let Command::Query(query) = command else {
            return Err(LiveError::Engine("only a request that reads can be inspected".to_owned()));
        };
        let mut query = to_driver(query)?;
        query.remove("readConcern");
        let collection = query.values().next().and_then(Bson::as_str).unwrap_or_default().to_owned();
        let mut departures = Vec::new();
        if let Ok(index) = query.get_str("hint")
            && !self.has_index(&collection, index).await?
        {
            departures.push(format!("lacks its index `{index}`"));
            query.remove("hint");
        }

        let mut account = Account::default();
        account.read(&self.run(doc! { "explain": query.clone(), "verbosity": "executionStats" }).await?);
        let found = self.query(query).await?;
        let counted = || found.iter().filter_map(|group| group.get("count").and_then(integer)).sum();
        let returned = if expected.counts { counted() } else { found.len() as i64 };
        let allowed = (returned * (1 + expected.joined) * EXAMINED_PER_RETURNED + expected.runs * EXAMINED_PER_RUN)
            * account.shards.max(1) as i64;

        departures.extend(account.faults.iter().map(|fault| (*fault).to_owned()));
        // Values outside a partial index's filter leave empty bounds, for which the server plans a sort of nothing.
        departures.extend((account.sorts && account.examined > 0).then(|| "sorts at query time".to_owned()));
        if !expected.scans {
            departures.extend(account.scans.then(|| "scans the collection".to_owned()));
            departures
                .extend((account.examined > allowed).then(|| format!("examines {} for {returned}", account.examined)));
        }
        if expected.targeted && account.shards > 1 && !self.may_span_shards(&collection).await? {
            departures.push(format!("asks {} shards", account.shards));
        }
        Ok(departures.into_iter().map(|departure| format!("a query of `{collection}` {departure}")).collect())
    }

    async fn indexes(&self, collection: &str) -> Result<Vec<Document>, LiveError> {
        if !self.collections().await?.iter().any(|name| name == collection) {
            return Ok(Vec::new());
        }
        self.query(doc! { "listIndexes": collection }).await
    }

    async fn has_index(&self, collection: &str, name: &str) -> Result<bool, LiveError> {
        Ok(self.indexes(collection).await?.iter().any(|index| index.get_str("name").is_ok_and(|held| held == name)))
    }

    /// A compound shard key is there so that one value of its first field can lie on several shards.
    async fn may_span_shards(&self, collection: &str) -> Result<bool, LiveError> {
        let is_compound_hash = |key: &Document| key.values().skip(1).any(|kind| kind.as_str() == Some("hashed"));
        Ok(self.indexes(collection).await?.iter().any(|index| index.get_document("key").is_ok_and(is_compound_hash)))
    }
}
