//! Responses as replies.

use nosql_model_core::backend::CodecError;
use nosql_model_core::request::{Fetch, Mutation, Reply, Run, Slice};
use nosql_model_core::structure::Row;
use nosql_model_core::value::Value;

use super::command::Response;
use super::read::page;
use super::values::SEPARATOR;
use super::{Place, RedisCodec, values};
use crate::binding::Kind;

fn malformed(problem: &str) -> CodecError {
    CodecError::Malformed(problem.to_owned())
}

pub(super) fn array(response: Response) -> Result<Vec<Response>, CodecError> {
    match response {
        Response::Array(items) => Ok(items),
        _ => Err(malformed("an array was expected")),
    }
}

impl RedisCodec {
    /// Each key or slice with its own response, however they were batched.
    fn unbatch<'a, T>(
        &self,
        items: &'a [T],
        responses: Vec<Response>,
    ) -> Result<impl Iterator<Item = (&'a T, Response)>, CodecError> {
        let batches = items.chunks(self.batch());
        if batches.len() != responses.len() {
            return Err(malformed("each command needs one response"));
        }
        let mut all = Vec::with_capacity(items.len());
        for (batch, response) in batches.zip(responses) {
            let each = if batch.len() == 1 { vec![response] } else { array(response)? };
            if each.len() != batch.len() {
                return Err(malformed("each key needs one answer"));
            }
            all.extend(each);
        }
        Ok(items.iter().zip(all))
    }

    pub(super) fn found(
        &self,
        fetch: &Fetch,
        keys: &[Vec<Value>],
        responses: Vec<Response>,
    ) -> Result<Reply, CodecError> {
        let place = self.place(fetch.structure);
        let row = |(key, response): (&Vec<Value>, Response)| match (place.binding.kind, response) {
            (_, score) if place.is_scored() => place.scored_row(key, &score),
            (Kind::Set, Response::Int(is_there)) => Ok((is_there == 1).then(|| key.clone())),
            (Kind::Set, _) => Err(malformed("a number was expected")),
            (Kind::Zset | Kind::List, response) => {
                let member = array(response)?.into_iter().next();
                member.map(|member| place.member_row(fetch, key, member)).transpose()
            }
            (Kind::Hash, response) => place.hash_row(fetch, key, array(response)?),
            (Kind::String, Response::Nil) => Ok(None),
            (Kind::String, value) => Ok(Some([&key[..], &[place.value(place.shape.key_len(), value)?]].concat())),
        };
        self.unbatch(keys, responses)?.map(row).collect::<Result<_, _>>().map(Reply::Found)
    }

    pub(super) fn runs(
        &self,
        fetch: &Fetch,
        slices: &[Slice],
        (reverse, limit): (bool, Option<usize>),
        responses: Vec<Response>,
    ) -> Result<Reply, CodecError> {
        let place = self.place(fetch.structure);
        let run = |(slice, response): (&Slice, Response)| {
            let mut rows = place.listed_rows(fetch, &slice.partition, array(response)?)?;
            // A list gives its members from the least on, whichever end they are from.
            if place.binding.kind == Kind::List && reverse != place.order.flipped {
                rows.reverse();
            }
            Ok(Run { more: rows.len() >= page(limit) && place.binding.kind != Kind::Set, rows })
        };
        self.unbatch(slices, responses)?.map(run).collect::<Result<_, _>>().map(Reply::Runs)
    }

    pub(super) fn counts(&self, slices: &[Slice], responses: Vec<Response>) -> Result<Reply, CodecError> {
        let count = |(_, response)| match response {
            Response::Int(count @ 0..) => Ok(count.unsigned_abs()),
            _ => Err(malformed("a count was expected")),
        };
        self.unbatch(slices, responses)?.map(count).collect::<Result<_, _>>().map(Reply::Counts)
    }

    pub(super) fn outcome(
        &self,
        mutations: &[Mutation],
        atomic: bool,
        responses: Vec<Response>,
    ) -> Result<Reply, CodecError> {
        let groups = self.groups(mutations, atomic);
        if groups.len() != responses.len() {
            return Err(malformed("each command needs one response"));
        }
        let mut earlier = 0;
        for (group, response) in groups.zip(responses) {
            let plain = matches!(group, [lone] if self.place(lone.structure).is_plain(lone));
            if !plain && response != Response::Bytes(b"OK".to_vec()) {
                return self.failure(group, earlier, &array(response)?);
            }
            earlier += group.len();
        }
        Ok(Reply::Committed)
    }

    /// Why the commit function wrote nothing: a word, and a mutation's position from 1.
    pub(super) fn failure(&self, group: &[Mutation], earlier: usize, reason: &[Response]) -> Result<Reply, CodecError> {
        let unknown = || malformed("the commit function gave no known outcome");
        let [Response::Bytes(word), Response::Int(position @ 1..)] = reason else { return Err(unknown()) };
        let at = usize::try_from(position - 1).map_err(|_| unknown())?;
        match (&word[..], group.get(at)) {
            (b"refused", Some(_)) => Ok(Reply::Refused(earlier + at)),
            (b"overflow", Some(mutation)) => Err(CodecError::Unrepresentable {
                place: self.place(mutation.structure).binding.structure.clone(),
                problem: "a sum is beyond the range of its type".to_owned(),
            }),
            _ => Err(unknown()),
        }
    }
}

impl Place<'_> {
    pub(super) fn misshapen(&self, what: &str) -> CodecError {
        CodecError::Malformed(format!("{}: {what} is not in the layout's shape", self.binding.structure))
    }

    pub(super) fn value(&self, at: usize, response: Response) -> Result<Value, CodecError> {
        let column = &self.shape.columns[at];
        let value = match response {
            Response::Nil => Some(Value::Null),
            Response::Bytes(bytes) => values::decode(column, bytes.into()),
            _ => None,
        };
        value.ok_or_else(|| self.misshapen(&format!("`{}`", column.name)))
    }

    fn hash_row(&self, fetch: &Fetch, key: &[Value], fields: Vec<Response>) -> Result<Option<Row>, CodecError> {
        if fields.len() != 1 + self.fields(fetch).count() {
            return Err(malformed("each field needs one answer"));
        }
        let mut fields = fields.into_iter();
        if fields.next() == Some(Response::Nil) {
            return Ok(None);
        }
        let mut row = key.to_vec();
        row.resize(self.shape.columns.len(), Value::Null);
        for (at, field) in self.fields(fetch).zip(fields) {
            row[at] = self.value(at, field)?;
        }
        Ok(Some(row))
    }

    pub(super) fn listed_rows(
        &self,
        fetch: &Fetch,
        partition: &[Value],
        answer: Vec<Response>,
    ) -> Result<Vec<Row>, CodecError> {
        match self.is_ranking {
            true => self.ranked_rows(partition, answer),
            false => answer.into_iter().map(|member| self.member_row(fetch, partition, member)).collect(),
        }
    }

    /// The row of a member, in the partition that `key` starts with.
    fn member_row(&self, fetch: &Fetch, key: &[Value], member: Response) -> Result<Row, CodecError> {
        let Response::Bytes(member) = member else { return Err(malformed("a member was expected")) };
        let mut row = Row::with_capacity(self.shape.columns.len());
        row.extend(key.iter().take(self.shape.partition_len).cloned());
        let tail = self.order.decode_into(&member, &mut row).ok_or_else(|| self.misshapen("a member's key"))?;
        let mut packed = tail.split(|byte| *byte == SEPARATOR);
        for (at, column) in self.shape.columns.iter().enumerate().skip(self.shape.key_len()) {
            let read =
                |bytes| if fetch.columns.contains(&at) { values::unpack(column, bytes) } else { Some(Value::Null) };
            row.push(packed.next().and_then(read).ok_or_else(|| self.misshapen(&format!("`{}`", column.name)))?);
        }
        Ok(row)
    }
}
