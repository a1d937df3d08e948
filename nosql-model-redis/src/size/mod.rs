//! How long a structure's keys, values and members are, and so how much memory it takes.

pub(crate) mod memory;

use nosql_model_core::backend::{Extent, RowSize, expected};
use nosql_model_core::design::Spread;
use nosql_model_core::model::Term;
use nosql_model_core::structure::{Column, Form, Shape, Source};
use nosql_model_core::value::{TimeUnit, Type, Value};

use crate::binding::{KeyBinding, Kind};
use crate::codec::values::VERSION_FIELD;
use crate::indexes::Forgetting;
use crate::keys;
use memory::{Field, Key, LISTPACK_MEMBERS, Stored};

// The lengths of values as text, for times in this century.
const UUID: f64 = 36.0;
const DATE: f64 = 10.0;
const DAY_NUMBER: f64 = 5.0;
const MILLISECONDS: f64 = 13.0;
const HOUR_IN_KEY: f64 = 13.0;
const TIME_IN_KEY: f64 = 21.0;
const TIME_IN_JSON: f64 = 24.0;
const FLOAT_IN_MEMBER: f64 = 16.0;
/// A float that needs all its digits.
const FLOAT: f64 = 18.0;
/// The most digits that always fit in 64 bits.
const INTEGER_DIGITS: f64 = 18.0;
const ABSENT: f64 = 2.0;

/// What one structure's keys hold.
#[derive(Clone, Debug)]
pub(crate) struct Footprint {
    key: Key,
    content: Content,
    /// The rows of an average partition.
    run: f64,
}

#[derive(Clone, Debug)]
enum Content {
    String(Stored),
    Hash(Vec<Field>),
    /// The partition's sorted set, and the one that tracks its expiry if there is one.
    Sets(Vec<Set>),
    /// The member of a set.
    Members(Stored),
    /// That of a list.
    List(Stored),
}

#[derive(Clone, Copy, Debug)]
struct Set {
    member: Stored,
    score: f64,
}

impl Footprint {
    pub(crate) fn new(binding: &KeyBinding, shape: &Shape, hash_tags: bool, extents: &[Extent]) -> Self {
        let columns = || shape.columns.iter().zip(extents);
        let rest = || columns().skip(shape.key_len());
        let one_byte_parts = vec![Value::Int(0); shape.partition_len];
        let frame = keys::name(binding, hash_tags, &one_byte_parts).len() - shape.partition_len;
        let parts: f64 = columns().take(shape.partition_len).map(|(c, e)| mean(e, in_key(c, e), ABSENT)).sum();
        let deviation = |span: std::ops::Range<usize>| {
            columns().take(span.end).skip(span.start).map(|(c, e)| stored(c, e).deviation.powi(2)).sum::<f64>().sqrt()
        };
        let key = Key {
            length: frame as f64 + parts,
            deviation: deviation(0..shape.partition_len),
            expires: !shape.expiry.is_empty(),
        };

        let content = match (binding.kind, rest().next()) {
            (Kind::String, Some((column, extent))) => Content::String(stored(column, extent)),
            (Kind::Zset, Some((column, extent))) if shape.form == Form::Scored => {
                let sort_key = columns().take(shape.key_len()).skip(shape.partition_len);
                let length = sort_key.map(|(c, e)| mean(e, in_member(c, e), ABSENT)).sum();
                let member =
                    Stored { length, deviation: deviation(shape.partition_len..shape.key_len()), integer: false };
                Content::Sets(vec![Set { member, score: memory::listpack_entry(stored(column, extent)) }])
            }
            (Kind::Zset | Kind::Set | Kind::List, _) => {
                let sort_key = columns().take(shape.key_len()).skip(shape.partition_len);
                let head: f64 = sort_key.map(|(c, e)| mean(e, in_member(c, e), ABSENT)).sum();
                let tail: f64 = rest().map(|(c, e)| mean(e, stored(c, e).length, ABSENT) + 1.0).sum();
                let text =
                    |length, end| Stored { length, deviation: deviation(shape.partition_len..end), integer: false };
                let mut sets = vec![Set {
                    member: text(head + (tail - 1.0).max(0.0), shape.columns.len()),
                    score: memory::ZERO_SCORE,
                }];
                if Forgetting::of(shape) == Forgetting::Tracked {
                    sets.push(Set { member: text(head, shape.key_len()), score: memory::WIDE_INTEGER });
                }
                let integer = matches!(shape.sort_key(), [only] if only.ty == Type::Int && only.is_legible);
                match binding.kind {
                    Kind::Set => Content::Members(Stored { integer, ..sets[0].member }),
                    Kind::List => Content::List(sets[0].member),
                    _ => Content::Sets(sets),
                }
            }
            _ => {
                let field = |name: &str, value, present| Field { name: name.len() as f64, value, present };
                let version = field(VERSION_FIELD, Stored { length: 1.0, deviation: 0.0, integer: true }, 1.0);
                Content::Hash(rest().map(|(c, e)| field(&c.name, stored(c, e), e.present)).chain([version]).collect())
            }
        };
        Self { key, content, run: extents.get(shape.partition_len).map_or(0.0, |extent| extent.run) }
    }

    /// A member is priced by the encoding that an average partition has.
    pub(crate) fn row_size(&self) -> RowSize {
        match &self.content {
            Content::String(value) => {
                RowSize { record: value.length, stored: self.key.string(*value), per_partition: 0.0 }
            }
            Content::Hash(fields) => RowSize {
                record: fields.iter().map(|field| field.present * (field.name + field.value.length)).sum(),
                stored: self.key.hash(fields),
                per_partition: 0.0,
            },
            Content::Sets(sets) => self.member_size(sets.first().map_or(0.0, |set| set.member.length)),
            Content::Members(member) | Content::List(member) => self.member_size(member.length),
        }
    }

    fn member_size(&self, record: f64) -> RowSize {
        // Extents that say nothing of a partition are those of a large one.
        let run = if self.run > 0.0 { self.run } else { f64::from(u16::MAX) };
        let all = self.key_bytes(run);
        let stored = (all - self.key_bytes(0.0)).max(0.0) / run;
        RowSize { record, stored, per_partition: all - stored * run }
    }

    /// One key that has so many rows.
    fn key_bytes(&self, members: f64) -> f64 {
        match &self.content {
            Content::Sets(sets) => sets.iter().map(|set| self.set_bytes(set, members)).sum(),
            Content::Members(member) => self.key.set(members, *member),
            Content::List(member) => self.key.list(members, *member),
            Content::String(_) | Content::Hash(_) => members.max(1.0) * self.row_size().stored,
        }
    }

    /// The bytes of the average and the biggest key, given the rows in each and in all.
    pub(crate) fn partition_bytes(&self, members: Spread, rows: f64) -> Spread {
        let bytes = |members: f64| self.key_bytes(members);
        if matches!(self.content, Content::String(_) | Content::Hash(_)) {
            return Spread { avg: bytes(members.avg), max: bytes(members.avg) };
        }
        let (max, others) = (bytes(members.max), rows / members.avg.max(1.0) - 1.0);
        if others < 1.0 {
            return Spread { avg: bytes(members.avg), max };
        }
        // The others have one member each, and more as counts of random events do.
        let more = ((rows - members.max) / others - 1.0).max(0.0);
        let usual = expected(more, more.sqrt().min(members.max - members.avg), |more| bytes(1.0 + more));
        Spread { avg: (max + others * usual) / (1.0 + others), max }
    }

    fn set_bytes(&self, set: &Set, members: f64) -> f64 {
        // One long member converts the whole set.
        let packed = f64::from(members <= LISTPACK_MEMBERS) * set.member.short().0.powf(members.max(1.0));
        packed * self.key.packed_set(members, set.member, set.score)
            + (1.0 - packed) * self.key.skiplist(members, set.member)
    }
}

fn mean(extent: &Extent, present: f64, absent: f64) -> f64 {
    extent.present * present + (1.0 - extent.present) * absent
}

fn in_key(column: &Column, extent: &Extent) -> f64 {
    match (&column.ty, &column.source) {
        (Type::Timestamp, Source::Term(Term { truncate: Some(TimeUnit::Hour), .. })) => HOUR_IN_KEY,
        (Type::Timestamp, Source::Term(Term { truncate: Some(_), .. })) => DATE,
        (Type::Timestamp, _) => TIME_IN_KEY,
        (Type::Bytes, _) => 2.0 * extent.length,
        _ => stored(column, extent).length,
    }
}

/// With the letter that counts a number's digits, and the byte that ends the part.
fn in_member(column: &Column, extent: &Extent) -> f64 {
    match column.ty {
        _ if column.is_legible => stored(column, extent).length,
        Type::Float => FLOAT_IN_MEMBER + 1.0,
        Type::Date => DAY_NUMBER + 2.0,
        Type::Bool | Type::Int | Type::Decimal { .. } | Type::Timestamp => stored(column, extent).length + 2.0,
        _ => stored(column, extent).length + 1.0,
    }
}

fn stored(column: &Column, extent: &Extent) -> Stored {
    let (length, integer) = match column.ty {
        _ if column.embed().is_some() => (in_json(column, extent), false),
        Type::List(_) | Type::Set(_) | Type::Map(_) => (in_json(column, extent), false),
        Type::Bool => (1.0, true),
        Type::Decimal { .. } if column.is_legible => (extent.length + 1.0, false),
        Type::Int | Type::Decimal { .. } => (extent.length, extent.length <= INTEGER_DIGITS),
        Type::Timestamp => (MILLISECONDS, true),
        Type::Float => (FLOAT, false),
        Type::Uuid => (UUID, false),
        Type::Date => (DATE, false),
        Type::String | Type::Enum | Type::Json | Type::Bytes => (extent.length, false),
    };
    // The items of a collection or embed are taken to vary as counts of random events do.
    let deviation = if extent.items > 1.0 { length / extent.items.sqrt() } else { extent.deviation };
    Stored { length, deviation, integer }
}

fn in_json(column: &Column, extent: &Extent) -> f64 {
    // Each item has a comma after it, or the closing bracket.
    let list = |item: f64| (1.0 + extent.items * (item + 1.0)).max(2.0);
    let name = |length: f64| length + r#""":"#.len() as f64;
    if let Some(embed) = column.embed() {
        let entries = embed.shape.columns.iter().zip(&extent.nested);
        return list(
            1.0 + entries.map(|(c, e)| e.present * (name(c.name.len() as f64) + in_json(c, e) + 1.0)).sum::<f64>(),
        );
    }
    match &column.ty {
        Type::List(ty) | Type::Set(ty) => list(json_scalar(ty, extent.length)),
        Type::Map(ty) => list(name(extent.key_length) + json_scalar(ty, extent.length)),
        ty => json_scalar(ty, extent.length),
    }
}

fn json_scalar(ty: &Type, length: f64) -> f64 {
    let quoted = |length: f64| length + 2.0;
    match ty {
        Type::Bool => "false".len() as f64,
        Type::Int => length,
        Type::Float => FLOAT,
        Type::Decimal { .. } => quoted(length + 1.0),
        Type::Bytes => quoted((length / 3.0).ceil() * 4.0),
        Type::Uuid => quoted(UUID),
        Type::Timestamp => quoted(TIME_IN_JSON),
        Type::Date => quoted(DATE),
        _ => quoted(length),
    }
}
