//! Reads of sets and lists. Their members are encoded as a sorted set's are, and a list keeps them in that order.

use nosql_model_core::backend::CodecError;
use nosql_model_core::request::Slice;
use nosql_model_core::value::Value;

use super::command::Command;
use super::{Place, RedisCodec};
use crate::indexes::Span;

impl RedisCodec {
    pub(super) fn get_members(&self, place: Place<'_>, keys: &[Vec<Value>]) -> Result<Command, CodecError> {
        let (names, members) = place.members(keys)?;
        let command = if names.len() == 1 {
            Command::new("SISMEMBER").args(names)
        } else {
            self.call("FCALL_RO", "members", names)
        };
        Ok(command.args(members))
    }

    /// Reads or counts whole sets, each within the others that its slice names.
    pub(super) fn read_sets(&self, place: Place<'_>, slices: &[Slice], counts: bool) -> Result<Command, CodecError> {
        if slices.iter().any(|slice| {
            !slice.prefix.is_empty() || slice.start.is_some() || (self.cluster && !slice.within.is_empty())
        }) {
            return Err(place.unsupported("a set is read whole, and in a cluster alone"));
        }
        let keys = |slice: &Slice| {
            let others = slice.within.iter().map(|(set, partition)| self.place(*set).key(partition));
            Vec::from_iter([place.key(&slice.partition)].into_iter().chain(others))
        };
        let [slice] = slices else {
            let call = self.call("FCALL_RO", "sets", slices.iter().flat_map(keys).collect());
            let sizes = slices.iter().map(|slice| (1 + slice.within.len()).to_string());
            return Ok(call.arg(if counts { "count" } else { "list" }).args(sizes));
        };
        let command = match (counts, slice.within.len()) {
            (false, 0) => Command::new("SMEMBERS"),
            (false, _) => Command::new("SINTER"),
            (true, 0) => Command::new("SCARD"),
            (true, others) => Command::new("SINTERCARD").arg((1 + others).to_string()),
        };
        Ok(command.args(keys(slice)))
    }

    /// Reads a `page` of each slice of a list, or with none counts them.
    pub(super) fn read_lists(
        &self,
        place: Place<'_>,
        slices: &[Slice],
        reverse: bool,
        page: Option<usize>,
    ) -> Result<Command, CodecError> {
        let ((keys, spans), backward) = (place.spans(slices, reverse)?, reverse != place.order.flipped);
        if matches!(&spans[..], [Span { min, max }] if min == b"-" && max == b"+") {
            return Ok(match page {
                None => Command::new("LLEN").args(keys),
                Some(page) if backward => Command::new("LRANGE").args(keys).arg(format!("-{page}")).arg("-1"),
                Some(page) => Command::new("LRANGE").args(keys).arg("0").arg(page.saturating_sub(1).to_string()),
            });
        }
        let end = if backward { "greatest" } else { "least" };
        let wanted = page.map_or(vec!["count".to_owned()], |page| vec![end.to_owned(), page.to_string()]);
        Ok(self
            .call("FCALL_RO", "lists", keys)
            .args(spans.into_iter().flat_map(|Span { min, max }| [min, max]))
            .args(wanted))
    }
}

impl Place<'_> {
    /// The name of each row's key, and its member there.
    pub(super) fn members(&self, keys: &[Vec<Value>]) -> Result<(Vec<String>, Vec<Vec<u8>>), CodecError> {
        let place = |key: &Vec<Value>| {
            let (partition, sort_key) = key.split_at(self.shape.partition_len);
            Ok((self.key(partition), self.order.encode(sort_key).map_err(|error| self.bad_part(error))?))
        };
        keys.iter().map(place).collect()
    }
}
