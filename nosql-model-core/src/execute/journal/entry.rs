//! A call's entry in the journal: the changes that it stores, and making them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::locks::number;
use crate::execute::commit::ATTEMPTS;
use crate::execute::patch::Obstacle;
use crate::execute::scheduler::{Session, Task, all};
use crate::execute::{ExecutionError, Result};
use crate::model::value::Value;
use crate::storage::profile::{Stamps, Transactions};
use crate::storage::request::{Edit, Guard, Mutation};
use crate::storage::structure::journal::{BODY, DONE, HOLDER, Journal};
use crate::storage::structure::{Column, Row, Schema};

/// The most changes in one transaction, where the engine has no lower limit. Our own judgement.
const MOST_IN_A_STEP: usize = 1000;

/// The most bytes of a body in one row. DynamoDB bills them again at each step of a long entry.
const PART_BYTES: usize = 32_000;

/// At least one.
pub(super) fn parts_of(mut text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    while parts.is_empty() || !text.is_empty() {
        let (part, rest) = text.split_at(text.floor_char_boundary(PART_BYTES));
        parts.push(part);
        text = rest;
    }
    parts
}

pub(super) struct Entry<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) journal: Journal,
    pub(super) id: Value,
    pub(super) holder: Value,
    /// The further rows that its body takes.
    pub(super) parts: usize,
}

/// What a committed entry holds.
pub(super) struct Body<Change = Mutation> {
    pub(super) locks: Vec<Value>,
    pub(super) stamp: i64,
    /// How many of the first mutations are made at once.
    pub(super) together: usize,
    pub(super) mutations: Vec<Change>,
}

/// A mutation by names, which the next version of a layout can read too. Stored journals depend on this form.
#[derive(Serialize, Deserialize)]
struct Saved {
    structure: String,
    verb: Verb,
    row: BTreeMap<String, Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verb {
    Put { replaces: bool },
    Set(Vec<String>),
    Add,
    Delete,
}

impl Body {
    pub(super) fn to_text(&self, schema: &Schema) -> String {
        let saved = self.mutations.iter().map(|Mutation { structure, row, edit, .. }| {
            let name = |at: usize| schema[*structure].shape.columns[at].name.clone();
            let verb = match edit {
                Edit::Put { replaces } => Verb::Put { replaces: *replaces },
                Edit::Update { set, .. } => Verb::Set(set.iter().copied().map(name).collect()),
                Edit::Accumulate => Verb::Add,
                Edit::Delete => Verb::Delete,
            };
            let row = row.iter().enumerate().filter(|(_, value)| !value.is_null());
            let row = row.map(|(at, value)| (name(at), value.clone())).collect();
            Saved { structure: schema[*structure].name.clone(), verb, row }
        });
        serde_json::to_string(&(&self.locks, self.stamp, self.together, Vec::from_iter(saved))).unwrap_or_default()
    }
}

impl Body<Option<Mutation>> {
    /// A mutation is `None` if this layout lacks what it changes. A rollout fills or drops that anyway.
    pub(super) fn from_text(text: &str, schema: &Schema) -> Result<Self> {
        let unreadable = |error| ExecutionError::BadReply(format!("an entry of the journal can't be read: {error}"));
        let (locks, stamp, together, saved): (_, _, _, Vec<Saved>) = serde_json::from_str(text).map_err(unreadable)?;
        let mutation = |Saved { structure, verb, mut row }| {
            let (id, structure) = schema.find(&structure)?;
            let edit = match verb {
                Verb::Put { replaces } => Edit::Put { replaces },
                Verb::Set(names) => {
                    let set = Vec::from_iter(names.iter().filter_map(|name| structure.shape.find_name(name)));
                    (!set.is_empty()).then_some(Edit::Update { set, add: Vec::new() })?
                }
                Verb::Add => Edit::Accumulate,
                Verb::Delete => Edit::Delete,
            };
            let empty = |column: &Column| column.embed().map_or(Value::Null, |_| Value::List(Vec::new()));
            let value = |column: &Column| row.remove(&column.name).unwrap_or_else(|| empty(column));
            Some(Mutation::new(id, structure.shape.columns.iter().map(value).collect(), edit, Guard::None))
        };
        Ok(Self { locks, stamp, together, mutations: saved.into_iter().map(mutation).collect() })
    }
}

impl Entry<'_> {
    /// Its row, unless that has gone.
    pub(super) async fn stored(&self) -> Result<Option<Row>> {
        let row = self.session.journal_rows(self.journal, std::slice::from_ref(&self.id)).await?.pop().flatten();
        Ok(row.filter(|row| row[HOLDER] == self.holder))
    }

    /// Removes it, and says whether it was still open.
    pub(super) async fn abort(&self) -> Result<bool> {
        self.session.applies(self.journal.close(&self.id, &self.holder)).await
    }

    pub(super) async fn release(&self, locks: impl IntoIterator<Item = &Value>) -> Result<()> {
        let release = async |mutation| match self.session.applies(mutation).await {
            // Either way, the lock is no longer this holder's.
            Err(error) if error.is_uncertain() => Ok(false),
            released => released,
        };
        let releases =
            locks.into_iter().map(|lock| Box::pin(release(self.journal.release(lock, &self.holder))) as Task<'_, bool>);
        let releases = Vec::from_iter(releases);
        all(releases).await.map(drop)
    }

    pub(super) fn part_ids(&self) -> Vec<Value> {
        let holder = self.holder.as_text().unwrap_or_default();
        (1..=self.parts).map(|number| Value::Text(format!("{holder}.{number}"))).collect()
    }

    pub(super) async fn remove_parts(&self) -> Result<()> {
        let removals = self.part_ids().into_iter().map(|id| self.journal.part(&id, &self.holder, None));
        self.session.send_loose(removals.collect()).await
    }

    /// What a step adds to its commit at most.
    pub(super) fn widest_step(&self) -> Mutation {
        self.journal.advance(&self.id, &self.holder, Value::Null, vec![(BODY, Value::Text(" ".repeat(PART_BYTES)))])
    }

    /// Its whole body, from its `first` part, unless a part has gone.
    pub(super) async fn text(&self, first: Option<&str>) -> Result<Option<String>> {
        let parts = self.session.journal_rows(self.journal, &self.part_ids()).await?;
        Ok(std::iter::once(first).chain(parts.iter().map(|row| row.as_ref()?[BODY].as_text())).collect())
    }

    /// Ends another call's committed entry.
    pub(super) async fn finish(&self, stored: &Row) -> Result<()> {
        // Parts are removed only once all the changes have been made.
        let Some(text) = self.text(stored[BODY].as_text()).await? else { return self.clear(&[]).await };
        let body = Body::from_text(&text, &self.session.executor.schema)?;
        self.apply(&body, number(&stored[DONE])).await?;
        self.clear(&body.locks).await
    }

    /// The locks go last: without them, an entry that stayed could be made again long after.
    pub(super) async fn clear(&self, locks: &[Value]) -> Result<()> {
        self.remove_parts().await?;
        self.release([&self.id]).await?;
        self.release(locks).await
    }

    /// Makes the changes after the first `done`.
    pub(super) async fn apply<Change>(&self, body: &Body<Change>, done: usize) -> Result<()>
    where
        Change: Clone + Into<Option<Mutation>>,
    {
        let mut mutations: Vec<Option<Mutation>> = body.mutations.iter().cloned().map(Into::into).collect();
        let capabilities = &self.session.executor.profile.capabilities;
        if capabilities.transactions == Transactions::Anywhere {
            return self.apply_in_steps(&mutations, done).await;
        }
        for (mutation, number) in mutations.iter_mut().zip(0..) {
            let stamp = if capabilities.stamps == Stamps::Clock { body.stamp } else { body.stamp + number };
            mutation.iter_mut().for_each(|mutation| mutation.stamp = Some(stamp));
        }
        let rest = mutations.split_off(body.together.min(mutations.len())).into_iter().flatten();
        let (last, mut rest): (Vec<Mutation>, Vec<Mutation>) = rest.partition(|it| it.edit == Edit::Delete);
        let mut together: Vec<Mutation> = mutations.into_iter().flatten().collect();
        let schema = &self.session.executor.schema;
        let partition = |it: &Mutation| it.row[..schema[it.structure].shape.partition_len].to_vec();
        let is_split = together.windows(2).any(|pair| partition(&pair[0]) != partition(&pair[1]));
        if is_split && capabilities.transactions == Transactions::SamePartition {
            rest.append(&mut together);
        }
        let first: [Task<'_, ()>; 2] =
            [Box::pin(self.session.insist_on(together, true)), Box::pin(self.session.send_loose(rest))];
        all(first.into()).await?;
        self.session.send_loose(last).await
    }

    /// Each transaction also counts its changes in the entry, so no two processes make the same ones.
    async fn apply_in_steps(&self, mutations: &[Option<Mutation>], mut done: usize) -> Result<()> {
        let (session, mut conflicts) = (self.session, 0);
        let weight = self.widest_step();
        while done < mutations.len() {
            let fits = |end: &usize| session.fits(mutations[done..*end].iter().flatten().chain([&weight]));
            let ends = Vec::from_iter(done + 2..=mutations.len().min(done + MOST_IN_A_STEP));
            let end = done + 1 + ends.partition_point(fits);
            let [from, to] = [done, end].map(|count| Value::Int(count as i64));
            let step = self.journal.advance(&self.id, &self.holder, from, vec![(DONE, to)]);
            let step = std::iter::once(step).chain(mutations[done..end].iter().flatten().cloned());
            session.back_off(conflicts);
            if session.commit(step.collect(), |_| Obstacle::Stale).await?.is_none() {
                (done, conflicts) = (end, 0);
                continue;
            }
            let Some(stored) = self.stored().await? else { return Ok(()) };
            conflicts = if number(&stored[DONE]) > done { 0 } else { conflicts + 1 };
            done = number(&stored[DONE]);
            if conflicts == ATTEMPTS {
                return Err(ExecutionError::PartlyApplied("other writes kept its rows busy".to_owned()));
            }
        }
        Ok(())
    }
}
