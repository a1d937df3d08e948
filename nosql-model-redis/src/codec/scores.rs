//! Sorted sets by score: a row's sort key is the member, and its one value the score.
//!
//! Such a set is both a structure, whose rows are got by their members, and its index, which lists them by score.

use std::ops::Bound;

use nosql_model_core::backend::CodecError;
use nosql_model_core::request::{Fetch, Slice, Start};
use nosql_model_core::structure::{Column, EXACT_IN_A_DOUBLE, Form, Row, Shape, Structure};
use nosql_model_core::value::{Timestamp, Type, Value};

use super::command::{Command, Response};
use super::decode::array;
use super::{Place, RedisCodec, values};
use crate::indexes::Span;

/// The members that one step of a scan asks for.
const SCANNED: usize = 1000;

/// Before, and after, all the members that have a score.
const FIRST: &[u8] = b"-";
const LAST: &[u8] = b"+";

/// Whether `index` is by the score of `base`, and then by its member.
pub(crate) fn is_order_of(index: &Structure, base: &Shape) -> bool {
    let shape = &index.shape;
    let order = base.partition_key().iter().chain(base.columns.last()).chain(base.sort_key());
    base.form == Form::Scored
        && !index.unique
        && (shape.partition_len, &shape.filter, &shape.expands) == (base.partition_len, &base.filter, &base.expands)
        && shape.key_len() == shape.columns.len()
        && shape.columns.iter().map(|column| &column.source).eq(order.map(|column| &column.source))
        && shape.descending.iter().all(|descends| Some(descends) == shape.descending.first())
}

/// What is wrong with a value as a score, if anything.
pub(super) fn problem(value: &Value) -> Option<String> {
    let is_beyond = matches!(value, Value::Int(number) if number.unsigned_abs() > EXACT_IN_A_DOUBLE.unsigned_abs());
    is_beyond.then(|| format!("{value} is beyond the ±{EXACT_IN_A_DOUBLE} that a score holds exactly"))
}

fn decode(column: &Column, score: &[u8]) -> Option<Value> {
    let number: f64 = std::str::from_utf8(score).ok()?.parse().ok()?;
    let whole = (number.fract() == 0.0).then_some(number as i64);
    match column.ty {
        Type::Float => Some(Value::Float(number + 0.0)),
        Type::Timestamp => whole.map(|millis| Timestamp::from_millis(millis).into()),
        _ => whole.map(Value::Int),
    }
}

/// A place in a set: a score, and then [`FIRST`], [`LAST`], or a mark and the bytes that it comes before.
pub(super) type Cut = [Vec<u8>; 2];

impl Place<'_> {
    /// Whether it is a scored structure, and not its index.
    pub(crate) fn is_scored(&self) -> bool {
        self.shape.form == Form::Scored
    }

    fn score(&self, value: &Value) -> Result<Vec<u8>, CodecError> {
        let at = self.shape.partition_len;
        Ok(values::encode(&self.shape.columns[at], value)
            .map_err(|it| self.unrepresentable(at, it))?
            .unwrap_or_default())
    }

    /// The ends of a slice of the index, the lower first.
    pub(super) fn cuts(&self, slice: &Slice, reverse: bool) -> Result<[Cut; 2], CodecError> {
        let members = |score: &Value, within: &Slice| {
            let Span { min, max } = self.order.span(within, reverse).map_err(|error| self.bad_part(error))?;
            Ok([[self.score(score)?, min], [self.score(score)?, max]])
        };
        if let Some((score, rest)) = slice.prefix.split_first() {
            let mut within = slice.clone();
            within.prefix = rest.to_vec();
            return members(score, &within);
        }
        let end = |bound: &Bound<Value>, infinity: &str, [included, excluded]: [&[u8]; 2]| match bound {
            Bound::Unbounded => Ok([infinity.into(), included.to_vec()]),
            Bound::Included(score) => Ok([self.score(score)?, included.to_vec()]),
            Bound::Excluded(score) => Ok::<_, CodecError>([self.score(score)?, excluded.to_vec()]),
        };
        let mut cuts = [end(&slice.low, "-inf", [FIRST, LAST])?, end(&slice.high, "+inf", [LAST, FIRST])?];
        if let Some((start, (score, rest))) = slice.start.as_ref().and_then(|it| Some((it, it.values.split_first()?))) {
            let (mut within, side) = (Slice::new(Vec::new(), Vec::new()), usize::from(reverse != self.order.flipped));
            within.start = Some(Start::new(rest.to_vec(), start.inclusive));
            cuts[side] = members(score, &within)?[side].clone();
        }
        Ok(cuts)
    }

    /// The index's rows in an answer that has each member and then its score.
    pub(super) fn ranked_rows(&self, partition: &[Value], answer: Vec<Response>) -> Result<Vec<Row>, CodecError> {
        let row = |pair: &[Response]| {
            let [Response::Bytes(member), Response::Bytes(score)] = pair else { return None };
            let (score, (key, _)) = (decode(self.shape.sort_key().first()?, score)?, self.order.decode(member)?);
            Some(partition.iter().cloned().chain([score]).chain(key).collect())
        };
        answer.chunks(2).map(|pair| row(pair).ok_or_else(|| self.misshapen("a member or its score"))).collect()
    }

    /// The structure's row, given its key and its score.
    pub(super) fn scored_row(&self, key: &[Value], score: &Response) -> Result<Option<Row>, CodecError> {
        let Response::Bytes(score) = score else { return Ok(None) };
        let value =
            decode(&self.shape.columns[self.shape.key_len()], score).ok_or_else(|| self.misshapen("a score"))?;
        Ok(Some([key, &[value]].concat()))
    }
}

/// Both ends as `ZRANGE BYSCORE` and `ZCOUNT` take them, unless one lies among the members of a score.
fn by_score([low, high]: &[Cut; 2]) -> Option<[Vec<u8>; 2]> {
    let end = |[score, member]: &Cut, included: &[u8]| match &member[..] {
        member if member == included => Some(score.clone()),
        FIRST | LAST => Some([b"(", &score[..]].concat()),
        _ => None,
    };
    Some([end(low, FIRST)?, end(high, LAST)?])
}

impl RedisCodec {
    pub(super) fn get_scores(&self, place: Place<'_>, keys: &[Vec<Value>]) -> Result<Command, CodecError> {
        let (names, members) = place.members(keys)?;
        let command =
            if names.len() == 1 { Command::new("ZSCORE").args(names) } else { self.call("FCALL_RO", "scores", names) };
        Ok(command.args(members))
    }

    /// Reads a `page` of each slice of the index, or with none counts them.
    pub(super) fn rank(
        &self,
        place: Place<'_>,
        slices: &[Slice],
        reverse: bool,
        page: Option<usize>,
    ) -> Result<Command, CodecError> {
        let keys = Vec::from_iter(slices.iter().map(|slice| place.key(&slice.partition)));
        let cuts = slices.iter().map(|slice| place.cuts(slice, reverse)).collect::<Result<Vec<_>, _>>()?;
        let backward = reverse != place.order.flipped;
        let Some([min, max]) = cuts.first().filter(|_| keys.len() == 1).and_then(by_score) else {
            let end = if backward { "greatest" } else { "least" };
            let wanted = page.map_or(vec!["count".to_owned()], |page| vec![end.to_owned(), page.to_string()]);
            let call = self.call("FCALL_RO", "ranks", keys).args(cuts.into_iter().flatten().flatten()).args(wanted);
            return Ok(call);
        };
        let Some(page) = page else { return Ok(Command::new("ZCOUNT").args(keys).args([min, max])) };
        let command = Command::new("ZRANGE").args(keys).args(if backward { [max, min] } else { [min, max] });
        Ok(command.arg("BYSCORE").args(backward.then_some("REV")).args(["LIMIT", "0", &page.to_string(), "WITHSCORES"]))
    }

    /// One step of a walk through a set, or a sorted set by score, which misses no row that stays meanwhile.
    /// The first has the cursor `0`.
    #[doc(hidden)]
    pub fn scan_members(&self, fetch: &Fetch, partition: &[Value], cursor: &str) -> Command {
        let place = self.place(fetch.structure);
        Command::new(if place.is_scored() { "ZSCAN" } else { "SSCAN" }).arg(place.key(partition)).args([
            cursor,
            "COUNT",
            &SCANNED.to_string(),
        ])
    }

    /// The rows of that step, and the next one's cursor unless it was the last.
    #[doc(hidden)]
    pub fn scanned_members(
        &self,
        fetch: &Fetch,
        partition: &[Value],
        response: Response,
    ) -> Result<(Vec<Row>, Option<String>), CodecError> {
        let (place, answer) = (self.place(fetch.structure), array(response)?);
        let [Response::Bytes(cursor), Response::Array(found)] = &answer[..] else {
            return Err(place.misshapen("a scan"));
        };
        let row = |pair: &[Response]| {
            let [Response::Bytes(member), score] = pair else { return Err(place.misshapen("a scan")) };
            let (key, _) = place.order.decode(member).ok_or_else(|| place.misshapen("a member's key"))?;
            place.scored_row(&[partition, &key].concat(), score)
        };
        let rows = match place.is_scored() {
            true => found.chunks(2).filter_map(|pair| row(pair).transpose()).collect::<Result<_, _>>()?,
            false => place.listed_rows(fetch, partition, found.clone())?,
        };
        Ok((rows, (cursor != b"0").then(|| String::from_utf8_lossy(cursor).into_owned())))
    }
}
