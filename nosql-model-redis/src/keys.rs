//! Key names: a stem, then the partition's values.
//!
//! A value's text depends on the value alone, never on its column, so that equal partitions of different structures
//! get the same hash tag.

use std::fmt::Write as _;

use nosql_model_core::value::{Type, Value};

use crate::binding::{KeyBinding, Kind};
use crate::codec::values::hole;

// No escape has a letter after its `%`, so no text looks like these.
const ABSENT: &str = "%N";
/// Redis takes `{}` for no tag at all.
const EMPTY: &str = "%E";
/// The hash tag of a structure that has one partition.
const CONSTANT_TAG: &str = "all";

/// The name of the key that holds a partition.
pub(crate) fn name(binding: &KeyBinding, hash_tags: bool, partition: &[Value]) -> String {
    match binding.kind {
        Kind::Hash => join(binding.stem.clone(), hash_tags, partition),
        // These have no field to carry the version in.
        Kind::String | Kind::Zset | Kind::Set | Kind::List => {
            join(format!("{}:v{}", binding.stem, binding.version), hash_tags, partition)
        }
    }
}

/// The name of the sorted set that holds the times at which a partition's members expire.
pub(crate) fn expiry_name(binding: &KeyBinding, hash_tags: bool, partition: &[Value]) -> String {
    join(format!("{}:v{}-expiry", binding.stem, binding.version), hash_tags, partition)
}

/// The partition whose key has that name, if there is one with values of these types.
pub(crate) fn partition(binding: &KeyBinding, hash_tags: bool, types: &[&Type], key: &str) -> Option<Vec<Value>> {
    let parts = key.get(name(binding, false, &[]).len()..)?.trim_start_matches(':').trim_matches(['{', '}']);
    let values = parts.split(':').zip(types).map(|(text, ty)| value(text, ty)).collect::<Option<Vec<_>>>()?;
    (values.len() == types.len() && name(binding, hash_tags, &values) == key).then_some(values)
}

/// The inverse of [`part`].
fn value(part: &str, ty: &Type) -> Option<Value> {
    let text = match part {
        ABSENT => return Some(Value::Null),
        EMPTY => String::new(),
        _ => percent_encoding::percent_decode_str(part).decode_utf8().ok()?.into_owned(),
    };
    let value = match ty {
        Type::Bool => Value::Bool(text.parse().ok()?),
        Type::Int => Value::Int(text.parse().ok()?),
        Type::Float => Value::Float(text.parse().ok()?),
        Type::Bytes => Value::Bytes(hex::decode(&text).ok()?),
        Type::Timestamp => {
            let (day, time) = text.split_once('T').unwrap_or((&text, ""));
            let time = format!("{time:0<6}");
            Value::Text(format!("{day}T{}:{}:{}Z", time.get(..2)?, time.get(2..4)?, time.get(4..)?))
        }
        _ => Value::Text(text),
    };
    value.fit(ty).ok()
}

fn join(stem: String, hash_tags: bool, partition: &[Value]) -> String {
    let parts = partition.iter().map(part).collect::<Vec<_>>().join(":");
    match (hash_tags, partition.is_empty()) {
        (true, true) => format!("{stem}:{{{CONSTANT_TAG}}}"),
        (true, false) => format!("{stem}:{{{parts}}}"),
        (false, true) => stem,
        (false, false) => format!("{stem}:{parts}"),
    }
}

fn part(value: &Value) -> String {
    let text = match value {
        Value::Null => return ABSENT.to_owned(),
        Value::Unbound(name) => return hole(name),
        Value::Float(number) => format!("{:?}", number + 0.0),
        Value::Decimal(number) if number.scale() > 0 => {
            number.to_string().trim_end_matches('0').trim_end_matches('.').to_owned()
        }
        Value::Bytes(bytes) => hex::encode(bytes),
        Value::Timestamp(time) => {
            // Without its trailing zeros, a bucket reads as its day or hour.
            let text = time.to_string().replace(':', "");
            let ends = ["T000000.000Z", "0000.000Z", ".000Z", "Z"];
            ends.iter().find_map(|end| text.strip_suffix(end)).unwrap_or(&text).to_owned()
        }
        other => match other.to_json() {
            serde_json::Value::String(text) => text,
            json => json.to_string(),
        },
    };
    if text.is_empty() { EMPTY.to_owned() } else { escape(&text) }
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_ascii_control() || "%:{}".contains(c) {
            let _ = write!(escaped, "%{:02X}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use nosql_model_core::value::Timestamp;
    use proptest::prelude::*;

    use super::*;
    use crate::codec::values::strategies::{config, pair_of_rows};

    fn binding(kind: Kind) -> KeyBinding {
        KeyBinding { structure: "s".into(), stem: "s".into(), kind, version: 1 }
    }

    #[test]
    fn encoding_1_is_pinned() {
        let time = |text| Value::from(Timestamp::parse(text).unwrap());
        let decimal = |text: &str| Value::Decimal(text.parse().unwrap());
        let cases = [
            (Value::Null, "%N"),
            ("".into(), "%E"),
            ("a:{b}%\0é".into(), "a%3A%7Bb%7D%25%00é"),
            ((-7).into(), "-7"),
            (true.into(), "true"),
            (1e300.into(), "1e300"),
            (decimal("10.50"), "10.5"),
            (decimal("100.00"), "100"),
            (decimal("100"), "100"),
            (Value::Bytes(vec![0, 255]), "00ff"),
            (Value::Uuid([0xab; 16]), "abababab-abab-abab-abab-abababababab"),
            (Value::Date(-1), "1969-12-31"),
            (time("2026-12-25"), "2026-12-25"),
            (time("2026-12-25T10:00:00Z"), "2026-12-25T10"),
            (time("2026-12-25T00:00:01Z"), "2026-12-25T000001"),
            (time("2026-12-25T10:20:30.004Z"), "2026-12-25T102030.004"),
        ];
        for (value, text) in cases {
            assert_eq!(part(&value), text);
        }
        let partition = [Value::from(1), "x".into()];
        assert_eq!(name(&binding(Kind::Hash), false, &partition), "s:1:x");
        assert_eq!(name(&binding(Kind::Zset), true, &partition), "s:v1:{1:x}");
        assert_eq!(name(&binding(Kind::String), true, &[]), "s:v1:{all}");
        assert_eq!(expiry_name(&binding(Kind::Zset), false, &[]), "s:v1-expiry");
    }

    proptest! {
        #![proptest_config(config())]

        #[test]
        fn a_name_gives_its_partition_back((parts, row, _) in pair_of_rows(), hash_tags: bool) {
            let types: Vec<&Type> = parts.iter().map(|(ty, _)| ty).collect();
            prop_assume!(row.iter().zip(&types).all(|(value, ty)| value.fit(ty).is_ok()));
            for binding in [binding(Kind::Hash), binding(Kind::Zset)] {
                let key = name(&binding, hash_tags, &row);
                prop_assert_eq!(partition(&binding, hash_tags, &types, &key), Some(row.clone()), "{}", key);
                prop_assert_eq!(partition(&binding, hash_tags, &types, &format!("{key}:1")), None);
            }
        }

        #[test]
        fn names_are_injective_and_their_tag_is_the_whole_partition((_, a, b) in pair_of_rows()) {
            let key = |partition| name(&binding(Kind::Hash), true, partition);
            prop_assert_eq!(key(&a) == key(&b), a == b);
            let key = key(&a);
            let tag = &key["s:{".len()..key.len() - 1];
            prop_assert!(!tag.is_empty() && !tag.contains(['{', '}']), "{}", key);
        }
    }
}
