//! Commits. A lone mutation that one plain command can do exactly gets that; the rest call the commit function,
//! whose clauses `library.lua` describes.

use std::ops::{Bound, Range};
use std::time::Duration;

use nosql_model_core::backend::CodecError;
use nosql_model_core::request::{Edit, Guard, Mutation, Slice};
use nosql_model_core::structure::{Column, Expiry};
use nosql_model_core::value::{Timestamp, Type, Value};

use super::clauses::{Call, Clauses, verb};
use super::command::Command;
use super::resend::{Effect, Receipt};
use super::values::{VERSION_FIELD, hole};
use super::{Place, RedisCodec, values};
use crate::binding::Kind;
use crate::indexes::{Forgetting, Span};

/// How long a stamp is remembered, which bounds how late a stalled process may send it. Our own judgement.
const STAMP_LIFETIME: Duration = Duration::from_secs(3600);

impl RedisCodec {
    /// The mutations of each command.
    pub(super) fn groups<'a>(&self, mutations: &'a [Mutation], atomic: bool) -> std::slice::Chunks<'a, Mutation> {
        mutations.chunks(if atomic { usize::MAX } else { self.batch() })
    }

    pub(super) fn commit(
        &self,
        mutations: &[Mutation],
        atomic: bool,
        now: Timestamp,
    ) -> Result<Vec<Command>, CodecError> {
        for mutation in mutations {
            let place = self.place(mutation.structure);
            if mutation.row.len() != place.shape.columns.len() {
                return Err(place.unsupported("a mutation takes a value for each column"));
            }
        }
        let command = |group: &[Mutation]| {
            if let [lone] = group
                && self.place(lone.structure).is_plain(lone)
            {
                return self.place(lone.structure).plain(lone);
            }
            self.check_one_slot(group)?;
            let mut call = Call::default();
            for mutation in group {
                self.place(mutation.structure).describe(mutation, now, &mut call)?;
            }
            Ok(self.call("FCALL", "commit", call.keys).args(call.words))
        };
        let noted = |group: &[Mutation]| {
            let command = Command { effect: Some(self.effect(group)), ..command(group)? };
            let receipt = group[0].stamp.map(|stamp| Receipt { token: stamp as u128, lifetime: STAMP_LIFETIME });
            Ok(receipt.and_then(|receipt| command.with_receipt(receipt)).unwrap_or(command))
        };
        self.groups(mutations, atomic).map(noted).collect()
    }

    pub(super) fn effect(&self, group: &[Mutation]) -> Effect {
        let repeats = |mutation: &Mutation| match &mutation.edit {
            Edit::Update { add, .. } => add.is_empty(),
            edit => *edit != Edit::Accumulate,
        };
        let takes_away = |mutation: &Mutation| {
            let mut totals = mutation.row[self.place(mutation.structure).rest()].iter().filter_map(Value::as_f64);
            mutation.edit == Edit::Delete || (mutation.edit == Edit::Accumulate && totals.any(|total| total < 0.0))
        };
        Effect {
            library: self.library.clone(),
            prefix: self.prefix.clone(),
            is_on_cluster: self.cluster,
            is_idempotent: group.iter().all(|mutation| mutation.guard == Guard::None && repeats(mutation)),
            frees: group.iter().any(takes_away)
                && !group.iter().any(|mutation| matches!(mutation.edit, Edit::Put { .. })),
        }
    }

    fn check_one_slot(&self, group: &[Mutation]) -> Result<(), CodecError> {
        // Two holes with different names may stand for one value.
        let agree = |(a, b): (&Value, &Value)| a == b || is_hole(a) || is_hole(b);
        for pair in group.windows(2).filter(|_| self.cluster) {
            let [a, b] = [&pair[0], &pair[1]].map(|mutation| self.place(mutation.structure).partition(mutation));
            if a.len() != b.len() || !a.iter().zip(b).all(agree) {
                return Err(self.place(pair[1].structure).unsupported("in a cluster, a commit keeps to one partition"));
            }
        }
        Ok(())
    }
}

fn is_hole(value: &Value) -> bool {
    matches!(value, Value::Unbound(_))
}

impl Place<'_> {
    fn partition<'m>(&self, mutation: &'m Mutation) -> &'m [Value] {
        &mutation.row[..self.shape.partition_len]
    }

    /// The columns outside the key.
    fn rest(&self) -> Range<usize> {
        self.shape.key_len()..self.shape.columns.len()
    }

    pub(super) fn member(&self, mutation: &Mutation) -> Result<Vec<u8>, CodecError> {
        self.order.encode(&mutation.row[self.shape.partition_len..]).map_err(|error| self.bad_part(error))
    }

    /// A column outside the key: its name for the commit function, and its stored bytes unless it has none.
    pub(super) fn field(&self, at: usize, value: &Value) -> Result<(Vec<u8>, Option<Vec<u8>>), CodecError> {
        let column = self.shape.columns.get(at).filter(|_| self.rest().contains(&at));
        let column = column.ok_or_else(|| self.unsupported("edits and guards take columns outside the key"))?;
        if let Some(problem) = super::scores::problem(value).filter(|_| self.is_scored()) {
            return Err(self.unrepresentable(at, problem));
        }
        let bytes = values::encode(column, value).map_err(|problem| self.unrepresentable(at, problem))?;
        Ok(match self.binding.kind {
            Kind::Hash => (column.name.clone().into(), bytes),
            Kind::String => (b"1".to_vec(), bytes),
            Kind::Zset | Kind::Set | Kind::List => {
                ((at + 1 - self.shape.key_len()).to_string().into(), Some(values::pack(bytes.as_deref())))
            }
        })
    }

    fn present_field(&self, at: usize, mutation: &Mutation) -> Result<[Vec<u8>; 2], CodecError> {
        let value = mutation.row.get(at).unwrap_or(&Value::Null);
        match self.field(at, value)? {
            (name, Some(bytes)) if !value.is_null() => Ok([name, bytes]),
            _ => Err(self.unrepresentable(at, "it can't be absent".to_owned())),
        }
    }

    /// The key that a whole row goes to, and what it adds there: a value, a member, or a hash's names and values.
    pub(crate) fn stored(&self, mutation: &Mutation) -> Result<(String, Vec<Vec<u8>>), CodecError> {
        let fields = self.rest().map(|at| self.field(at, &mutation.row[at])).collect::<Result<Vec<_>, _>>()?;
        let present = fields.into_iter().filter_map(|(name, bytes)| Some([name, bytes?]));
        let parts = match self.binding.kind {
            Kind::Hash => [[VERSION_FIELD.into(), self.codec.schema.version().to_string().into()]]
                .into_iter()
                .chain(present)
                .flatten()
                .collect(),
            Kind::String => present.map(|[_, bytes]| bytes).collect(),
            Kind::Zset | Kind::Set | Kind::List => {
                let tail = present.map(|[_, bytes]| bytes).collect::<Vec<_>>().join(&values::SEPARATOR);
                let separator: &[u8] = if self.is_scored() { b" " } else { b"" };
                vec![[&self.member(mutation)?, separator, &tail].concat()]
            }
        };
        Ok((self.key(self.partition(mutation)), parts))
    }

    /// Whether one of Redis's own commands does all that the mutation asks.
    pub(super) fn is_plain(&self, mutation: &Mutation) -> bool {
        let lasts = self.shape.expiry.is_empty();
        mutation.guard == Guard::None
            && mutation.stamp.is_none()
            && match (self.binding.kind, &mutation.edit) {
                (Kind::Hash | Kind::String, Edit::Delete) | (Kind::String, Edit::Put { .. }) => true,
                (Kind::Hash, Edit::Put { replaces }) => lasts && !replaces,
                (Kind::String, Edit::Accumulate) => {
                    lasts && self.rest().all(|at| self.shape.columns[at].ty == Type::Int)
                }
                (Kind::Zset | Kind::Set, Edit::Put { .. } | Edit::Delete) => {
                    lasts && (self.rest().is_empty() || self.is_scored())
                }
                _ => false,
            }
    }

    fn plain(&self, mutation: &Mutation) -> Result<Command, CodecError> {
        let on_key = |name| Command::new(name).arg(self.key(self.partition(mutation)));
        let only_value = || self.present_field(self.shape.key_len(), mutation).map(|[_, bytes]| bytes);
        Ok(match (self.binding.kind, &mutation.edit) {
            (Kind::Set, Edit::Delete) => on_key("SREM").arg(self.member(mutation)?),
            (Kind::Set, _) => on_key("SADD").arg(self.member(mutation)?),
            (Kind::List, _) => return Err(self.unsupported("no plain command finds a row's place in a list")),
            (Kind::Zset, Edit::Delete) => on_key("ZREM").arg(self.member(mutation)?),
            (Kind::Zset, _) if self.is_scored() => on_key("ZADD").arg(only_value()?).arg(self.member(mutation)?),
            (Kind::Zset, _) => on_key("ZADD").arg("0").arg(self.member(mutation)?),
            (_, Edit::Delete) => on_key("DEL"),
            (Kind::String, Edit::Accumulate) => on_key("INCRBY").arg(only_value()?),
            (Kind::String, _) => {
                let expiry = self.expires_at(mutation).map(|time| ["PXAT".to_owned(), time]);
                on_key("SET").arg(only_value()?).args(expiry.into_iter().flatten())
            }
            (Kind::Hash, _) => {
                let mut command = on_key("HSET").arg(VERSION_FIELD).arg(self.codec.schema.version().to_string());
                for at in self.rest().filter(|at| !mutation.row[*at].is_null()) {
                    command = command.args(self.present_field(at, mutation)?);
                }
                command
            }
        })
    }

    fn expires_at(&self, mutation: &Mutation) -> Option<String> {
        if self.shape.expiry.iter().any(|expiry| is_hole(&mutation.row[expiry.column])) {
            return Some(hole("expiry"));
        }
        // `SET` refuses a time that is not after 1970, and any past time does the same job.
        self.shape.expires_at(&mutation.row).map(|time| time.millis().max(1).to_string())
    }

    pub(super) fn describe(&self, mutation: &Mutation, now: Timestamp, call: &mut Call) -> Result<(), CodecError> {
        call.keys.push(self.key(self.partition(mutation)));
        call.clause(verb(&mutation.edit)?, [if self.is_scored() { "scored" } else { self.binding.kind.name() }.into()]);
        if self.binding.kind.has_members() {
            call.clause("member", [self.member(mutation)?]);
        }
        Clauses { place: self, shape: self.shape, is_embedded: false }.describe(mutation, call)?;
        self.describe_expiry(mutation, now, call)?;
        for (at, inner) in &mutation.embedded {
            let embed = self.shape.columns.get(*at).and_then(Column::embed);
            let embed = embed.ok_or_else(|| self.unsupported("only an embed has rows to edit"))?;
            call.clause("within", [self.field(*at, &Value::Null)?.0, verb(&inner.edit)?.into()]);
            Clauses { place: self, shape: &embed.shape, is_embedded: true }.describe(inner, call)?;
        }
        Ok(())
    }

    pub(super) fn clock(&self, mutation: &Mutation, now: Timestamp) -> Vec<u8> {
        if mutation.row.iter().any(is_hole) { hole("now") } else { now.millis().to_string() }.into()
    }

    fn describe_expiry(&self, mutation: &Mutation, now: Timestamp, call: &mut Call) -> Result<(), CodecError> {
        let forgetting = Forgetting::of(self.shape);
        if forgetting == Forgetting::Never {
            return Ok(());
        }
        let (clock, now) = (self.clock(mutation, now), (!mutation.row.iter().any(is_hole)).then_some(now));
        let sets_expiry = |set: &[usize]| self.shape.expiry.iter().any(|expiry| set.contains(&expiry.column));
        if matches!(mutation.edit, Edit::Put { .. } | Edit::Accumulate)
            || matches!(&mutation.edit, Edit::Update { set, .. } if sets_expiry(set))
        {
            call.clause("expire-at", [self.expires_at(mutation).unwrap_or_else(|| "inf".to_owned()).into()]);
        }
        if mutation.guard == Guard::Absent || forgetting == Forgetting::Tracked {
            call.clause("now", [clock]);
        }
        match forgetting {
            Forgetting::Never | Forgetting::WithKey => {}
            Forgetting::Trimmed(expiry) => {
                let Span { min, max } = self.expired(expiry, now)?;
                call.clause("trim", [min, max]);
            }
            Forgetting::Tracked => {
                call.keys.push(self.expiry_key(self.partition(mutation)));
                call.clause("track", []);
            }
        }
        Ok(())
    }

    /// The members that have expired, where the first sort column is what expires them.
    fn expired(&self, expiry: Expiry, now: Option<Timestamp>) -> Result<Span, CodecError> {
        let latest = now.map_or(Value::Unbound("latest expired".to_owned()), |now| {
            let edge = now.plus_millis(-expiry.keep.millis());
            let time = expiry.after_period.map_or(edge, |unit| unit.floor(edge).plus_millis(-1));
            if self.shape.columns[expiry.column].ty == Type::Date { Value::Date(time.day()) } else { time.into() }
        });
        let mut slice = Slice::new(Vec::new(), Vec::new());
        (slice.low, slice.high) = (Bound::Excluded(Value::Null), Bound::Included(latest));
        self.order.span(&slice, false).map_err(|error| self.bad_part(error))
    }
}
