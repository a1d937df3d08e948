//! The rows that came along with a lookup, which answer the requests of its joins with no further round.

use std::collections::HashMap;
use std::ops::Bound;

use super::scheduler::Session;
use crate::model::value::Value;
use crate::storage::request::{JoinReply, JoinRequest, Joined, Reply, Request, Run, Slice};

#[derive(Default)]
pub(super) struct Carried(Vec<(Joined, HashMap<Vec<Value>, Run>)>);

impl Carried {
    fn keep(&mut self, joined: &Joined, runs: Vec<(Vec<Value>, Run)>) {
        match self.0.iter_mut().find(|(held, _)| held == joined) {
            Some((_, held)) => held.extend(runs),
            None => self.0.push((joined.clone(), runs.into_iter().collect())),
        }
    }

    /// The reply to a request, if all of it has come already.
    pub(super) fn answer(&self, request: &Request) -> Option<Reply> {
        self.0.iter().find_map(|(joined, runs)| match request {
            Request::Get { fetch, keys } if *fetch == joined.fetch => {
                let rows = keys.iter().map(|key| runs.get(key).map(|run| run.rows.first().cloned()));
                rows.collect::<Option<_>>().map(Reply::Found)
            }
            Request::Range { fetch, slices, reverse, .. } if *fetch == joined.fetch && *reverse == joined.reverse => {
                let run = |Slice { partition, prefix, low, high, start, .. }: &Slice| {
                    let is_whole = *low == Bound::Unbounded && *high == Bound::Unbounded && start.is_none();
                    runs.get(&[&partition[..], prefix].concat()).filter(|_| is_whole).cloned()
                };
                slices.iter().map(run).collect::<Option<_>>().map(Reply::Runs)
            }
            _ => None,
        })
    }
}

impl Session<'_> {
    /// Asks for `root`, and keeps what comes along with it.
    pub(super) async fn ask_with(&self, root: Request, joined: &[Joined]) -> Reply {
        if joined.is_empty() {
            return self.ask(root).await;
        }
        match self.ask(Request::Join(Box::new(JoinRequest::new(root, joined.to_vec())))).await {
            Reply::Joined(reply) => {
                let (JoinReply { root, found }, mut mailbox) = (*reply, self.mailbox());
                joined.iter().zip(found).for_each(|(joined, runs)| mailbox.carried.keep(joined, runs));
                root
            }
            other => other,
        }
    }
}
