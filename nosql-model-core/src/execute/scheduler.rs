//! Suspending a plan at its requests, and gathering those of one round into batches.
//!
//! Plans run as futures that only this module polls, so they read as straight-line code and need no runtime.

use std::collections::{BTreeMap, HashMap};
use std::future::{Future, poll_fn};
use std::hash::{BuildHasher, RandomState};
use std::pin::Pin;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::carried::Carried;
use super::{ExecutionError, Executor, Result};
use crate::model::value::Timestamp;
use crate::storage::request::{Mutation, Reply, Request, Store};

/// The longest wait before the second retry, which doubles with each one after it, and the longest of all. They are about
/// one round trip and a hundred; our own judgement.
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

pub(super) type Task<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>;

/// What an [`Execution`] needs next.
#[derive(Debug)]
pub enum Progress<T> {
    /// Replies to these requests, which may be sent at the same time.
    Requests(Vec<Request>),
    /// Nothing: this is the result.
    Done(T),
}

#[derive(Default)]
pub(super) struct Mailbox {
    pub(super) carried: Carried,
    asked: Vec<(u64, Request)>,
    answered: BTreeMap<u64, Reply>,
    tickets: u64,
    pause: Duration,
    promised: Vec<Mutation>,
}

/// One call's view of its executor.
#[derive(Clone)]
pub(super) struct Session<'e> {
    pub(super) executor: &'e Executor,
    pub(super) now: Timestamp,
    pub(super) turn: i64,
    mailbox: Arc<Mutex<Mailbox>>,
}

impl Session<'_> {
    pub(super) fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        self.mailbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Asks the caller to wait before the next round, for a random time so that rivals don't meet again.
    pub(super) fn back_off(&self, conflicts: usize) {
        let Some(doublings) = conflicts.checked_sub(2) else { return };
        let longest = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(doublings as u32)).min(LONGEST_PAUSE);
        let pause = Duration::from_nanos(RandomState::new().hash_one(self.turn) % longest.as_nanos() as u64 + 1);
        let mut mailbox = self.mailbox();
        mailbox.pause = mailbox.pause.max(pause);
    }

    /// Has the caller make sure that mutations can be sent, before the next round binds the call to them.
    pub(super) fn promise(&self, mutations: Vec<Mutation>) {
        self.mailbox().promised.extend(mutations);
    }

    /// The requests of the next round. One that changes the same row as another waits for a later round, unless
    /// the two commute.
    fn next_round(&self) -> Vec<(u64, Request)> {
        let mut mailbox = self.mailbox();
        if mailbox.asked.len() <= 1 {
            return std::mem::take(&mut mailbox.asked);
        }
        let (Executor { schema, profile, .. }, mut changed) = (self.executor, HashMap::new());
        let is_free = |(_, request): &mut (u64, Request)| {
            let mut is_free = true;
            for mutation in request.mutations() {
                let shape = &schema[mutation.structure].shape;
                let commutes = profile.capabilities.commutes(shape, mutation);
                let row = changed.entry((mutation.structure, mutation.row[..shape.key_len()].to_vec()));
                row.and_modify(|all_commute| {
                    *all_commute &= commutes;
                    is_free &= *all_commute;
                })
                .or_insert(commutes);
            }
            is_free
        };
        mailbox.asked.extract_if(.., is_free).collect()
    }

    pub(super) async fn ask(&self, request: Request) -> Reply {
        let ticket = {
            let mut mailbox = self.mailbox();
            if let Some(reply) = mailbox.carried.answer(&request) {
                return reply;
            }
            mailbox.tickets += 1;
            let ticket = mailbox.tickets;
            mailbox.asked.push((ticket, request));
            ticket
        };
        poll_fn(|_| self.mailbox().answered.remove(&ticket).map_or(Poll::Pending, Poll::Ready)).await
    }
}

/// Runs the tasks side by side, so that their requests share rounds.
pub(super) async fn all<T: Send>(tasks: Vec<Task<'_, T>>) -> Result<Vec<T>> {
    let mut tasks: Vec<(Task<'_, T>, Option<T>)> = tasks.into_iter().map(|task| (task, None)).collect();
    poll_fn(move |context| {
        for (task, result) in tasks.iter_mut().filter(|(_, result)| result.is_none()) {
            if let Poll::Ready(done) = task.as_mut().poll(context) {
                *result = Some(done?);
            }
        }
        if tasks.iter().any(|(_, result)| result.is_none()) {
            return Poll::Pending;
        }
        Poll::Ready(Ok(tasks.drain(..).filter_map(|(_, result)| result).collect()))
    })
    .await
}

/// Runs two tasks side by side.
pub(super) async fn both<A: Send, B: Send>(a: Task<'_, A>, b: Task<'_, B>) -> Result<(A, B)> {
    let a: Task<'_, _> = Box::pin(async { Ok((Some(a.await?), None)) });
    let b: Task<'_, _> = Box::pin(async { Ok((None, Some(b.await?))) });
    let (a, b): (Vec<_>, Vec<_>) = all(vec![a, b]).await?.into_iter().unzip();
    let pair = a.into_iter().flatten().zip(b.into_iter().flatten()).next();
    pair.ok_or_else(|| ExecutionError::Internal("a task gave no result".to_owned()))
}

/// Where one task's request went: into which request of the round, and at which of its keys or slices.
struct Share {
    ticket: u64,
    request: usize,
    /// `None` for a request that was not merged.
    positions: Option<Vec<usize>>,
}

/// A read or write in progress.
#[must_use = "nothing happens until it is run or resumed"]
pub struct Execution<'e, T> {
    session: Session<'e>,
    task: Option<Task<'e, T>>,
    shares: Vec<Share>,
    awaited: usize,
}

impl<T> std::fmt::Debug for Execution<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Execution").field("awaited", &self.awaited).finish_non_exhaustive()
    }
}

impl<'e, T> Execution<'e, T> {
    pub(super) fn start<F>(executor: &'e Executor, now: Timestamp, body: impl FnOnce(Session<'e>) -> F) -> Self
    where
        F: Future<Output = Result<T>> + Send + 'e,
    {
        let turn = executor.turns.fetch_add(1, Ordering::Relaxed);
        let session = Session { executor, now, turn, mailbox: Arc::default() };
        Self { task: Some(Box::pin(body(session.clone()))), session, shares: Vec::new(), awaited: 0 }
    }

    /// Goes on with a reply to each request of the last round; the first time, with none.
    pub fn resume(&mut self, mut replies: Vec<Reply>) -> Result<Progress<T>> {
        let mut task = self.task.take().ok_or_else(|| ExecutionError::BadReply("the call has ended".to_owned()))?;
        if replies.len() != self.awaited {
            return Err(ExecutionError::BadReply(format!("{} replies to {} requests", replies.len(), self.awaited)));
        }
        if let [Share { ticket, positions: None, .. }] = self.shares[..]
            && let Some(whole) = replies.pop()
        {
            // A lone request has its reply to itself, which spares the rows a copy.
            self.session.mailbox().answered.insert(ticket, whole);
            self.shares.clear();
        }
        for share in self.shares.drain(..) {
            let whole = &replies[share.request];
            let reply = share.positions.map_or_else(|| Some(whole.clone()), |positions| part(whole, &positions));
            let reply = reply.ok_or_else(|| ExecutionError::BadReply("a reply lacks a key or slice".to_owned()))?;
            self.session.mailbox().answered.insert(share.ticket, reply);
        }
        self.session.mailbox().pause = Duration::ZERO;
        if let Poll::Ready(result) = task.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return result.map(Progress::Done);
        }
        let (requests, shares) = batch(self.session.next_round());
        (self.task, self.shares, self.awaited) = (Some(task), shares, requests.len());
        Ok(Progress::Requests(requests))
    }

    /// How long to wait before sending the last round's requests, if the call keeps meeting other writes.
    pub fn pause(&self) -> Option<Duration> {
        Some(self.session.mailbox().pause).filter(|pause| !pause.is_zero())
    }

    /// What the last round's requests bind the call to send later. If that can't be encoded, give the call up and don't
    /// send them: it would keep other writes from its records for good.
    pub fn promised(&mut self) -> Option<Request> {
        let mutations = std::mem::take(&mut self.session.mailbox().promised);
        (!mutations.is_empty()).then_some(Request::Commit { mutations, atomic: false })
    }

    /// Runs to the end on a store, and sleeps through any [pause](Self::pause).
    pub fn run<S: Store + ?Sized>(mut self, store: &mut S) -> Result<T> {
        let mut replies = Vec::new();
        loop {
            match self.resume(replies)? {
                Progress::Done(result) => return Ok(result),
                Progress::Requests(requests) => {
                    if let Some(promised) = self.promised() {
                        store.rehearse(&promised, self.session.now).map_err(ExecutionError::Store)?;
                    }
                    self.pause().into_iter().for_each(std::thread::sleep);
                    replies = store.answer(&requests, self.session.now).map_err(ExecutionError::Store)?
                }
            }
        }
    }
}

fn part(reply: &Reply, positions: &[usize]) -> Option<Reply> {
    fn pick<T: Clone>(items: &[T], positions: &[usize]) -> Option<Vec<T>> {
        positions.iter().map(|at| items.get(*at).cloned()).collect()
    }
    Some(match reply {
        Reply::Found(rows) => Reply::Found(pick(rows, positions)?),
        Reply::Runs(runs) => Reply::Runs(pick(runs, positions)?),
        Reply::Counts(counts) => Reply::Counts(pick(counts, positions)?),
        whole => whole.clone(),
    })
}

/// Merges reads that differ only in their keys or slices, and asks for each of those once.
fn batch(asked: Vec<(u64, Request)>) -> (Vec<Request>, Vec<Share>) {
    fn place<T: Clone + Eq + std::hash::Hash>(
        at: usize,
        held: &mut Vec<T>,
        more: Vec<T>,
        seen: &mut HashMap<(usize, T), usize>,
    ) -> Vec<usize> {
        let position = |item: T| {
            *seen.entry((at, item.clone())).or_insert_with(|| {
                held.push(item);
                held.len() - 1
            })
        };
        more.into_iter().map(position).collect()
    }
    let is_one = |request: &Request| match request {
        Request::Get { keys, .. } => keys.len() == 1,
        Request::Range { slices, .. } | Request::Count { slices, .. } => slices.len() == 1,
        _ => false,
    };
    if let [(ticket, request)] = &asked[..]
        && is_one(request)
    {
        let share = Share { ticket: *ticket, request: 0, positions: None };
        return (asked.into_iter().map(|(_, request)| request).collect(), vec![share]);
    }
    let (mut requests, mut shares) = (Vec::<Request>::new(), Vec::new());
    let (mut seen_keys, mut seen_slices, mut readers) =
        (HashMap::new(), HashMap::new(), Vec::<(Request, usize)>::new());
    for (ticket, mut request) in asked {
        let (keys, slices) = match &mut request {
            Request::Get { keys, .. } => (std::mem::take(keys), Vec::new()),
            Request::Range { slices, .. } | Request::Count { slices, .. } => (Vec::new(), std::mem::take(slices)),
            _ => Default::default(),
        };
        let at = readers.iter().find(|(bare, _)| *bare == request).map(|(_, at)| *at).unwrap_or_else(|| {
            if request.mutations().is_empty() {
                readers.push((request.clone(), requests.len()));
            }
            requests.push(request);
            requests.len() - 1
        });
        let positions = match &mut requests[at] {
            Request::Get { keys: held, .. } => Some(place(at, held, keys, &mut seen_keys)),
            Request::Range { slices: held, .. } | Request::Count { slices: held, .. } => {
                Some(place(at, held, slices, &mut seen_slices))
            }
            _ => None,
        };
        shares.push(Share { ticket, request: at, positions });
    }
    (requests, shares)
}
