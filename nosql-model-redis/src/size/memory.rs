//! The memory of keys, by their encoding. The formulas are fitted to `used_memory` on Redis 8.8 with jemalloc.

use nosql_model_core::backend::expected;

/// The longest field, value or member of a listpack: `hash-max-listpack-value` and `zset-max-listpack-value`.
pub(crate) const LISTPACK_VALUE: f64 = 64.0;
/// `zset-max-listpack-entries`.
pub(crate) const LISTPACK_MEMBERS: f64 = 128.0;
/// `hash-max-listpack-entries`.
const LISTPACK_FIELDS: f64 = 512.0;
/// `set-max-intset-entries`.
const INTSET_MEMBERS: f64 = 512.0;
const INTSET_HEADER: f64 = 8.0;
/// The most bytes of one listpack in a list, by the default `list-max-listpack-size`.
const LIST_NODE: f64 = 8192.0;
/// A longer list is a chain of those, and it and each of its links have a header.
const LIST_HEADER: f64 = 40.0;
const LISTPACK_HEADER: f64 = 7.0;
/// A score of 0 in a listpack.
pub(crate) const ZERO_SCORE: f64 = 2.0;
/// An integer of more than 32 bits in a listpack, such as a time in milliseconds.
pub(crate) const WIDE_INTEGER: f64 = 10.0;
const OBJECT_HEADER: f64 = 17.0;
const EXPIRY_FIELD: f64 = 8.0;
/// A key this long gets room for an expiry whether or not it has one.
const LONG_KEY: f64 = 128.0;
/// The most bytes of key and value that share one allocation.
const EMBEDDED_STRING: f64 = 41.0;
/// The most bytes of a hash table's field and value that share one allocation.
const EMBEDDED_FIELD: f64 = 128.0;
const TABLE_HEADER: f64 = 56.0;
/// An element of a hash table takes from 14 to 20 bytes, by how full the table is.
const TABLE_ELEMENT: f64 = 17.0;
const SKIPLIST_HEADER: f64 = 696.0;
/// The chance that a skiplist node has one more level, and the bytes of a level.
const LEVEL_CHANCE: f64 = 0.25;
const LEVEL: f64 = 16.0;

/// A stored value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stored {
    /// Its bytes as text.
    pub(crate) length: f64,
    /// Their standard deviation.
    pub(crate) deviation: f64,
    /// Whether Redis can hold it as a number.
    pub(crate) integer: bool,
}

/// One field of a hash.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Field {
    pub(crate) name: f64,
    pub(crate) value: Stored,
    /// The share of hashes that have it.
    pub(crate) present: f64,
}

/// What the allocator gives: multiples of 8 up to 64, then four sizes for each doubling.
fn allocated(bytes: f64) -> f64 {
    let step = (bytes.log2().ceil().exp2() / 8.0).max(if bytes <= 64.0 { 8.0 } else { 16.0 });
    if step.is_finite() { (bytes / step).ceil() * step } else { bytes }
}

/// The mean allocation of sizes that vary.
fn mean_allocated(bytes: f64, deviation: f64) -> f64 {
    expected(bytes, deviation, allocated)
}

impl Stored {
    /// The share of such values that are short enough for a listpack, and their mean length.
    pub(crate) fn short(self) -> (f64, f64) {
        let reach = 3f64.sqrt() * self.deviation;
        let (least, most) = (self.length - reach, self.length + reach);
        if most <= LISTPACK_VALUE || least >= LISTPACK_VALUE {
            return (f64::from(most <= LISTPACK_VALUE), self.length.min(LISTPACK_VALUE));
        }
        ((LISTPACK_VALUE - least) / (most - least), (least + LISTPACK_VALUE) / 2.0)
    }
}

/// A string with its header and terminator.
fn sds(length: f64) -> f64 {
    let headers = [(32.0, 2.0), (253.0, 4.0), (65_530.0, 6.0)];
    length + headers.iter().find(|(below, _)| length < *below).map_or(10.0, |(_, header)| *header)
}

pub(crate) fn listpack_entry(value: Stored) -> f64 {
    if value.integer {
        let widths = [(2.0, 2.0), (3.0, 3.0), (4.0, 4.0), (6.0, 5.0), (9.0, 6.0)];
        return widths.iter().find(|(digits, _)| value.length <= *digits).map_or(WIDE_INTEGER, |(_, bytes)| *bytes);
    }
    listpack_text(value.short().1)
}

/// Only ever asked of a text that is short enough for a listpack.
fn listpack_text(length: f64) -> f64 {
    length + if length < LISTPACK_VALUE { 2.0 } else { 3.0 }
}

/// A key's name, and its share of the tables of keys.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Key {
    pub(crate) length: f64,
    pub(crate) deviation: f64,
    pub(crate) expires: bool,
}

impl Key {
    fn with_inline(self, extra: f64) -> f64 {
        let expiry = if self.expires || self.length >= LONG_KEY { EXPIRY_FIELD } else { 0.0 };
        let tables = if self.expires { 2.0 } else { 1.0 };
        mean_allocated(OBJECT_HEADER + sds(self.length) + expiry + extra, self.deviation) + tables * TABLE_ELEMENT
    }

    fn alone(self) -> f64 {
        self.with_inline(0.0)
    }

    pub(crate) fn string(self, value: Stored) -> f64 {
        let holding = |length: f64| {
            if self.length + length <= EMBEDDED_STRING {
                self.with_inline(length + 4.0)
            } else {
                self.alone() + allocated(sds(length))
            }
        };
        if value.integer { self.alone() } else { expected(value.length, value.deviation, holding) }
    }

    pub(crate) fn hash(self, fields: &[Field]) -> f64 {
        let total = |each: &dyn Fn(&Field) -> f64| fields.iter().map(|field| field.present * each(field)).sum::<f64>();
        let short = |field: &Field| if field.name <= LISTPACK_VALUE { field.value.short().0 } else { 0.0 };
        // One long value converts the whole hash.
        let mut packed: f64 = fields.iter().map(|field| 1.0 - field.present * (1.0 - short(field))).product();
        if total(&|_| 1.0) > LISTPACK_FIELDS {
            packed = 0.0;
        }
        let entry = |field: &Field| short(field).ceil() * (listpack_text(field.name) + listpack_entry(field.value));
        let variance = total(&|field| {
            (short(field) * field.value.deviation).powi(2) + (1.0 - field.present) * entry(field).powi(2)
        });
        let listpack = mean_allocated(LISTPACK_HEADER + total(&entry), variance.sqrt());
        let element = |field: &Field| {
            expected(field.value.length, field.value.deviation, |length| match sds(field.name) + length + 4.0 {
                together if together <= EMBEDDED_FIELD => allocated(together),
                _ => allocated(field.name + 12.0) + allocated(sds(length)),
            })
        };
        let table = TABLE_HEADER + total(&|field| TABLE_ELEMENT + element(field));
        self.alone() + packed * listpack + (1.0 - packed) * table
    }

    /// A sorted set as a listpack, where a score takes `score` bytes.
    pub(crate) fn packed_set(self, members: f64, member: Stored, score: f64) -> f64 {
        let bytes = LISTPACK_HEADER + members * (listpack_entry(member) + score);
        self.alone() + mean_allocated(bytes, members.sqrt() * member.deviation)
    }

    pub(crate) fn set(self, members: f64, member: Stored) -> f64 {
        if member.integer && members <= INTSET_MEMBERS {
            // The widest member decides, and one of nine digits fits 32 bits.
            let width = if member.length <= 4.0 {
                2.0
            } else if member.length <= 9.0 {
                4.0
            } else {
                8.0
            };
            return self.alone() + allocated(INTSET_HEADER + members * width);
        }
        let packed = f64::from(members <= LISTPACK_MEMBERS) * member.short().0.powf(members.max(1.0));
        let table = TABLE_HEADER + members * (TABLE_ELEMENT + mean_allocated(sds(member.length), member.deviation));
        packed * self.packed_set(members, member, 0.0) + (1.0 - packed) * (self.alone() + table)
    }

    pub(crate) fn list(self, members: f64, member: Stored) -> f64 {
        let entry = member.length
            + if member.length < LISTPACK_VALUE {
                2.0
            } else if member.length < 126.0 {
                3.0
            } else {
                4.0
            };
        let bytes = LISTPACK_HEADER + members * entry;
        let in_node = (LIST_NODE / entry).floor().max(1.0);
        let node = LIST_HEADER + allocated(LISTPACK_HEADER + in_node * entry);
        self.alone()
            + if bytes <= LIST_NODE {
                mean_allocated(bytes, members.sqrt() * member.deviation)
            } else {
                LIST_HEADER + members / in_node * node
            }
    }

    /// A sorted set as a skiplist.
    pub(crate) fn skiplist(self, members: f64, member: Stored) -> f64 {
        self.alone() + SKIPLIST_HEADER + TABLE_HEADER + members * skiplist_member(member)
    }
}

pub(crate) fn skiplist_member(member: Stored) -> f64 {
    let node = |levels: i32| {
        let chance = (1.0 - LEVEL_CHANCE) * LEVEL_CHANCE.powi(levels - 1);
        chance * mean_allocated(LEVEL * f64::from(1 + levels) + sds(member.length), member.deviation)
    };
    TABLE_ELEMENT + (1..=8).map(node).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allocations_follow_the_size_classes() {
        let sizes = [1.0, 9.0, 64.0, 65.0, 128.0, 129.0, 257.0, 1036.0].map(allocated);
        assert_eq!(sizes, [8.0, 16.0, 64.0, 80.0, 128.0, 160.0, 320.0, 1280.0]);
    }

    /// Keys of 16 bytes and field names of 8, against the growth of `used_memory` on Redis 8.8.0.
    #[test]
    fn estimates_are_near_what_was_measured() {
        let key = Key { length: 16.0, deviation: 0.0, expires: false };
        let text = |length| Stored { length, deviation: 0.0, integer: false };
        let hash = |fields, length| key.hash(&vec![Field { name: 8.0, value: text(length), present: 1.0 }; fields]);
        let cases = [
            (key.string(Stored { integer: true, ..text(5.0) }), 58.0),
            (key.string(text(20.0)), 79.0),
            (key.string(text(100.0)), 168.0),
            (Key { expires: true, ..key }.string(text(100.0)), 191.0),
            (key.string(text(1030.0)), 1337.0),
            (hash(10, 20.0), 440.0),
            (hash(10, 64.0), 944.0),
            (hash(10, 65.0), 1156.0),
            (hash(512, 20.0), 21_115.0),
            (hash(513, 20.0), 30_795.0),
            (hash(50_000, 200.0), 13_425_532.0),
            (key.packed_set(128.0, text(16.0), WIDE_INTEGER), 4081.0),
            (key.skiplist(129.0, text(16.0)), 11_489.0),
            (key.skiplist(100_000.0, text(16.0)), 8_427_516.0),
        ];
        for (estimated, measured) in cases {
            assert!((estimated / measured - 1.0).abs() < 0.08, "{estimated} against {measured}");
        }
    }
}
