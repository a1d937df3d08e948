//! Keys that are named alike as a table, whose records are their hashes, JSON objects or members.

use std::collections::{BTreeMap, BTreeSet};

use ::redis::{Connection, RedisResult, cmd, pipe};
use serde_json::{Map, Value as Json};

use super::link::Link;
use super::transport::failure;
use crate::survey::{Sample, Survey};
use crate::{LiveError, Sandbox};

/// The keys that are looked at on each node, the keys that are read of each kind, and the members of each of those.
const MOST_KEYS: usize = 200_000;
const MOST_READ: usize = 2000;
const MOST_MEMBERS: usize = 200;

/// A key's name, the node that has it, and its type.
struct Key {
    name: Vec<u8>,
    node: usize,
    kind: String,
}

impl Key {
    /// Whether it holds one record, and not a member for each of many.
    fn is_record(&self) -> bool {
        ["hash", "string"].contains(&self.kind.as_str())
    }
}

/// Up to [`MOST_KEYS`] of a node's keys, and how many of all each stands for.
fn keys(connection: &mut Connection) -> RedisResult<(BTreeSet<Vec<u8>>, f64)> {
    let (mut cursor, mut found) = (0_u64, BTreeSet::new());
    loop {
        let (next, page): (u64, Vec<Vec<u8>>) = cmd("SCAN").arg(cursor).arg("COUNT").arg(2000).query(connection)?;
        found.extend(page);
        cursor = next;
        if cursor == 0 || found.len() >= MOST_KEYS {
            let weight = if cursor == 0 { 1.0 } else { cmd("DBSIZE").query::<f64>(connection)? / found.len() as f64 };
            return Ok((found, weight));
        }
    }
}

fn is_version(part: &str) -> bool {
    part.strip_prefix('v').is_some_and(|number| number.starts_with(|it: char| it.is_ascii_digit()) && number.len() < 12)
}

/// Splits names that have the same first part and as many parts into the words that tell their kind, and their values.
/// A place has words if it has only a few, each in many keys, and no version such as `v1` comes before it.
fn split(names: &[Vec<String>]) -> Vec<(String, Vec<String>)> {
    let has_words = |at: usize| {
        let all = BTreeSet::from_iter(names.iter().map(|name| name[at].as_str()));
        let is_word = |part: &&str| part.chars().all(|it| it.is_alphabetic() || "_-.".contains(it));
        let is_few =
            all.len().pow(2) <= names.len() && names[0].len() > 2 && !names[0][..at].iter().any(|it| is_version(it));
        at == 0 || all.iter().all(|part| is_version(part)) || is_few && all.iter().all(is_word)
    };
    let words = Vec::from_iter((0..names[0].len()).map(has_words));
    let parts = |name: &[String], wanted: bool| {
        Vec::from_iter(
            name.iter()
                .zip(&words)
                .filter(|(part, is_word)| **is_word == wanted && !(wanted && is_version(part)))
                .map(|(part, _)| part.clone()),
        )
    };
    names.iter().map(|name| (parts(name, true).join("_"), parts(name, false))).collect()
}

/// Redis has only text, so a number is told by its looks.
fn value(text: &[u8]) -> Json {
    serde_json::from_slice(text).unwrap_or_else(|_| {
        text.iter().map(|byte| if byte.is_ascii() { char::from(*byte) } else { '?' }).collect::<String>().into()
    })
}

/// Some of the records that a key holds, and how many it has.
fn records(connection: &mut Connection, key: &Key) -> RedisResult<(Vec<Map<String, Json>>, usize)> {
    let named = |name: &str, text: &[u8]| match value(text) {
        Json::Object(fields) => fields,
        other => Map::from_iter([(name.to_owned(), other)]),
    };
    let (count, read, first): (_, _, &[usize]) = match key.kind.as_str() {
        "hash" => {
            let scanned: (u64, BTreeMap<Vec<u8>, Vec<u8>>) =
                cmd("HSCAN").arg(&key.name).arg(0).arg("COUNT").arg(MOST_MEMBERS).query(connection)?;
            let fields = scanned.1.iter().map(|(name, text)| (String::from_utf8_lossy(name).into_owned(), value(text)));
            return Ok((vec![fields.filter(|(name, _)| !name.starts_with('@')).collect()], 1));
        }
        "string" => {
            let text: Option<Vec<u8>> = cmd("GET").arg(&key.name).query(connection)?;
            return Ok((Vec::from_iter(text.map(|text| named("value", &text))), 1));
        }
        "list" => ("LLEN", "LRANGE", &[0, MOST_MEMBERS - 1]),
        "zset" => ("ZCARD", "ZRANGE", &[0, MOST_MEMBERS - 1]),
        "set" => ("SCARD", "SRANDMEMBER", &[MOST_MEMBERS]),
        _ => return Ok((Vec::new(), 0)),
    };
    let (all, members): (usize, Vec<Vec<u8>>) =
        pipe().cmd(count).arg(&key.name).cmd(read).arg(&key.name).arg(first).query(connection)?;
    Ok((members.iter().map(|member| named("member", member)).collect(), all))
}

/// A record with the values in its key's name, which identify it unless it is one of several members.
fn keyed(mut record: Map<String, Json>, values: &[String], is_alone: bool) -> Json {
    let name = |at: usize| {
        if values.len() == 1 { if is_alone { "id" } else { "key" }.to_owned() } else { format!("key{}", at + 1) }
    };
    let parts = Map::from_iter(values.iter().enumerate().map(|(at, text)| (name(at), value(text.as_bytes()))));
    if is_alone {
        record.extend([("_id".to_owned(), parts.into())])
    } else {
        record.extend(parts)
    }
    record.into()
}

fn look(nodes: &mut [Connection], prefix: &str) -> RedisResult<Survey> {
    let (mut alike, mut weights) = (BTreeMap::<_, (Vec<Vec<String>>, Vec<Key>)>::new(), Vec::new());
    for (node, connection) in nodes.iter_mut().enumerate() {
        let (found, weight) = keys(connection)?;
        weights.push(weight);
        let found = Vec::from_iter(found.into_iter().filter(|name| name.starts_with(prefix.as_bytes())));
        let mut asked = pipe();
        found.iter().for_each(|name| _ = asked.cmd("TYPE").arg(name));
        let kinds: Vec<String> = if found.is_empty() { Vec::new() } else { asked.query(connection)? };
        for (name, kind) in found.into_iter().zip(kinds) {
            let text = String::from_utf8_lossy(&name[prefix.len()..]).replace(['{', '}'], "");
            let parts = Vec::from_iter(text.trim_start_matches(':').split(':').map(str::to_owned));
            // nosql-model keeps such a set beside another, with the same members in order of expiry.
            if parts.iter().any(|part| is_version(part) && part.ends_with("-expiry")) {
                continue;
            }
            let (names, keys) = alike.entry((parts[0].clone(), parts.len(), kind.clone())).or_default();
            names.push(parts);
            keys.push(Key { name, node, kind });
        }
    }
    let mut tables = BTreeMap::<String, Vec<(Key, Vec<String>)>>::new();
    for (names, keys) in alike.into_values() {
        // A string or hash with no value in its name is a setting or a counter, and no kind of record.
        for ((table, values), key) in
            split(&names).into_iter().zip(keys).filter(|((_, values), key)| !values.is_empty() || !key.is_record())
        {
            let is_other =
                tables.get(&table).is_some_and(|held| held[0].0.kind != key.kind || held[0].1.len() != values.len());
            tables
                .entry(if is_other { format!("{table}_{}", key.kind) } else { table })
                .or_default()
                .push((key, values));
        }
    }
    let mut survey = Survey::default();
    for (table, keys) in tables {
        let (mut sample, mut read, mut held) = (Sample::of(&table), 0, 0);
        for (key, values) in keys.iter().step_by(keys.len().div_ceil(MOST_READ)) {
            let (records, count) = records(&mut nodes[key.node], key)?;
            (read, held) = (read + 1, held + count);

            records.into_iter().for_each(|record| sample.push(keyed(record, values, key.is_record())));
            if sample.fullness() >= 1.0 {
                break;
            }
        }
        sample.rows =
            (keys.iter().map(|(key, _)| weights[key.node]).sum::<f64>() * held as f64 / f64::from(read)).round() as u64;
        survey.samples.push(sample);
    }
    Ok(survey)
}

pub(crate) fn survey(sandbox: &Sandbox) -> Result<Survey, LiveError> {
    look(&mut Link::open(sandbox)?.primaries()?, &sandbox.name).map_err(failure)
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_name_a_kind_of_key_and_the_rest_are_its_values() {
        let names = ["ann", "bob", "cy"]
            .map(|user| ["posts", "likes"].map(|list| ["user", user, list, "v2"].map(String::from).to_vec()));
        let split = super::split(names.as_flattened());
        assert_eq!(
            split[..2],
            [("user_posts".into(), vec!["ann".to_owned()]), ("user_likes".into(), vec!["ann".to_owned()])]
        );
    }
}
