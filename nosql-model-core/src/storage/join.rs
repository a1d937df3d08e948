//! One request that also brings the rows of other structures, where the engine can join them.

use serde::{Deserialize, Serialize};

use super::request::{Fetch, Reply, Request, Run};
use crate::model::value::Value;

/// A get or range, and the rows that its rows lead to. [`Reply::Joined`] answers it.
///
/// A backend may leave any of those rows out, and core then asks for them apart.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct JoinRequest {
    /// The get or range.
    pub root: Request,
    /// At least one, within the engine's [`Joins`].
    pub joined: Vec<Joined>,
}

/// The rows of a structure whose keys begin with the values of a root's row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Joined {
    /// What is read.
    pub fetch: Fetch,
    /// The root's columns that give its partition key, and perhaps a prefix of its sort key.
    pub on: Vec<usize>,
    /// Whether to go against the stored order.
    pub reverse: bool,
    /// The most rows wanted for each of the root's.
    pub limit: Option<usize>,
}

/// The answer to a [`JoinRequest`].
#[derive(Clone, Debug, PartialEq)]
pub struct JoinReply {
    /// The answer to its root.
    pub root: Reply,
    /// For each of its [`Joined`], the runs that were read, each with the values that it was read for.
    pub found: Vec<Vec<(Vec<Value>, Run)>>,
}

/// The [joins](JoinRequest) that an engine makes. By default it makes none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Joins {
    /// What it reads together with a get of one key, by values of that key.
    pub children: Children,
    /// It gets a row for each of the root's, from a structure whose key is one column, and not of bytes.
    pub parents: bool,
}

/// The rows that an engine reads together with a get of one key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Children {
    /// None.
    #[default]
    None,
    /// Whole partitions of structures that are no index, and whose partition key is the root's whole key. They are one
    /// run in the engine, so one that has a limit comes alone.
    SamePartition,
    /// Any.
    Anywhere,
}

impl JoinRequest {
    /// A root with what is joined to it.
    pub fn new(root: Request, joined: Vec<Joined>) -> Self {
        Self { root, joined }
    }

    /// If its root gets one key that gives all that `joined` is read by, those values.
    pub fn given(&self, joined: &Joined) -> Option<Vec<Value>> {
        let Request::Get { keys, .. } = &self.root else { return None };
        let [key] = &keys[..] else { return None };
        joined.on.iter().map(|at| key.get(*at).cloned()).collect()
    }
}

impl Joined {
    /// All the rows whose keys begin with the root's columns `on`, in their stored order.
    pub fn new(fetch: Fetch, on: Vec<usize>) -> Self {
        Self { fetch, on, reverse: false, limit: None }
    }
}
