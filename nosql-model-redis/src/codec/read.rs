//! Gets, ranges and counts. One key takes a plain command; several, on one node, take a function call.

use nosql_model_core::backend::CodecError;
use nosql_model_core::request::{Fetch, Slice};
use nosql_model_core::value::Value;

use super::command::Command;
use super::values::VERSION_FIELD;
use super::{Place, RedisCodec};
use crate::binding::Kind;
use crate::capabilities::PAGE_ROWS;
use crate::indexes::Span;

/// The members asked of each slice.
pub(super) fn page(limit: Option<usize>) -> usize {
    limit.map_or(PAGE_ROWS, |limit| limit.min(PAGE_ROWS))
}

impl RedisCodec {
    pub(super) fn get(&self, fetch: &Fetch, keys: &[Vec<Value>]) -> Result<Vec<Command>, CodecError> {
        let place = self.place(fetch.structure);
        if keys.iter().any(|key| key.len() != place.shape.key_len()) {
            return Err(place.unsupported("a get takes whole keys"));
        }
        if place.is_scored() {
            return keys
                .chunks(self.batch())
                .map(|keys| Ok(self.get_scores(place, keys)?.reading(fetch.consistency)))
                .collect();
        }
        if place.binding.kind == Kind::Set {
            return keys
                .chunks(self.batch())
                .map(|keys| Ok(self.get_members(place, keys)?.reading(fetch.consistency)))
                .collect();
        }
        if place.binding.kind.has_members() {
            let halves = keys.iter().map(|key| key.split_at(place.shape.partition_len));
            let slices: Vec<_> =
                halves.map(|(partition, sort)| Slice::new(partition.to_vec(), sort.to_vec())).collect();
            return self.range(fetch, &slices, place.order.flipped, Some(1));
        }
        // The version is there whenever the row is, even if every wanted field is absent.
        let names = place.fields(fetch).map(|at| place.shape.columns[at].name.as_str());
        let fields: Vec<&str> = [VERSION_FIELD].into_iter().chain(names).collect();
        let command = |keys: &[Vec<Value>]| {
            let keys: Vec<String> = keys.iter().map(|key| place.key(key)).collect();
            let command = match (place.binding.kind, keys.len()) {
                (Kind::String, 1) => Command::new("GET").args(keys),
                (Kind::String, _) => Command::new("MGET").args(keys),
                (_, 1) => Command::new("HMGET").args(keys).args(fields.iter().copied()),
                (_, _) => self.call("FCALL_RO", "get", keys).args(fields.iter().copied()),
            };
            command.reading(fetch.consistency)
        };
        Ok(keys.chunks(self.batch()).map(command).collect())
    }

    pub(super) fn range(
        &self,
        fetch: &Fetch,
        slices: &[Slice],
        reverse: bool,
        limit: Option<usize>,
    ) -> Result<Vec<Command>, CodecError> {
        let place = self.place(fetch.structure);
        let backward = reverse != place.order.flipped;
        let ends = |Span { min, max }| if backward { [max, min] } else { [min, max] };
        let page = page(limit).to_string();
        let options = || ["BYLEX"].into_iter().chain(backward.then_some("REV")).chain(["LIMIT", "0", &page]);
        let command = |slices: &[Slice]| {
            if place.is_ranking {
                return Ok(self.rank(place, slices, reverse, Some(self::page(limit)))?.reading(fetch.consistency));
            }
            match place.binding.kind {
                Kind::Set => return Ok(self.read_sets(place, slices, false)?.reading(fetch.consistency)),
                Kind::List => {
                    return Ok(self
                        .read_lists(place, slices, reverse, Some(self::page(limit)))?
                        .reading(fetch.consistency));
                }
                _ => {}
            }
            let (keys, spans) = place.spans(slices, reverse)?;
            let command =
                if keys.len() == 1 { Command::new("ZRANGE").args(keys) } else { self.call("FCALL_RO", "range", keys) };
            Ok(command.args(spans.into_iter().flat_map(ends)).args(options()).reading(fetch.consistency))
        };
        slices.chunks(self.batch()).map(command).collect()
    }

    pub(super) fn count(&self, fetch: &Fetch, slices: &[Slice]) -> Result<Vec<Command>, CodecError> {
        let command = |slices: &[Slice]| {
            let place = self.place(fetch.structure);
            if place.is_ranking {
                return Ok(self.rank(place, slices, false, None)?.reading(fetch.consistency));
            }
            match place.binding.kind {
                Kind::Set => return Ok(self.read_sets(place, slices, true)?.reading(fetch.consistency)),
                Kind::List => return Ok(self.read_lists(place, slices, false, None)?.reading(fetch.consistency)),
                _ => {}
            }
            let (keys, spans) = place.spans(slices, false)?;
            let command = if keys.len() == 1 {
                Command::new("ZLEXCOUNT").args(keys)
            } else {
                self.call("FCALL_RO", "count", keys)
            };
            Ok(command.args(spans.into_iter().flat_map(|Span { min, max }| [min, max])).reading(fetch.consistency))
        };
        slices.chunks(self.batch()).map(command).collect()
    }
}

impl Place<'_> {
    /// The wanted columns that are outside the key.
    pub(super) fn fields(&self, fetch: &Fetch) -> impl Iterator<Item = usize> {
        (self.shape.key_len()..self.shape.columns.len()).filter(|at| fetch.columns.contains(at))
    }

    pub(super) fn spans(&self, slices: &[Slice], reverse: bool) -> Result<(Vec<String>, Vec<Span>), CodecError> {
        if !matches!(self.binding.kind, Kind::Zset | Kind::List) || self.is_scored() {
            return Err(self.unsupported("only a structure in the order of a sort key has ranges"));
        }
        let span = |slice: &Slice| {
            let span = self.order.span(slice, reverse).map_err(|error| self.bad_part(error))?;
            Ok((self.key(&slice.partition), span))
        };
        slices.iter().map(span).collect()
    }
}
