//! `sample-data.redis`, `queries.redis` and `samples.json`.

use nosql_model_core::backend::{Artifact, CodecError};
use nosql_model_core::sample::{Samples, Shell};
use serde::{Serialize, Serializer};

use crate::binding::Kind;
use crate::codec::RedisCodec;
use crate::codec::command::Command;

pub(crate) fn artifacts(codec: &RedisCodec, samples: &Samples) -> Result<Vec<Artifact>, CodecError> {
    let cli = if codec.suits_cluster() { "redis-cli -c" } else { "redis-cli" };
    let script = |file: &str, purpose: &str, after: &str, body: String| {
        let header = RedisCli.remark(&format!("{purpose}. Run it after {after}, with: {cli} < {file}"));
        Artifact::new(file, format!("{header}\n{body}"))
    };
    let keys = |id| {
        let (place, mut keys) = (codec.place(id), Vec::<Key>::new());
        for mutation in samples.mutations(id).into_iter().filter(|_| !place.is_ranking) {
            let (key, parts) = place.stored(&mutation)?;
            match keys.last_mut() {
                Some(last) if last.key == key => last.value.parts.extend(parts),
                _ => keys.push(Key { key, value: Content { kind: place.binding.kind, parts } }),
            }
        }
        Ok(keys)
    };
    // One row to a command, so that each gets a plain `HSET` or `ZADD` where that will do.
    let (data, queries) = (samples.data_script(codec, &RedisCli, 1)?, samples.queries_script(codec, &RedisCli)?);
    Ok(vec![
        script("sample-data.redis", "Sample keys", "schema.redis", data),
        script("queries.redis", "One example of each read and write", "a fresh sample-data.redis", queries),
        samples.document(codec, keys)?,
    ])
}

struct RedisCli;

impl Shell for RedisCli {
    type Command = Command;

    /// `redis-cli` has no comments. Single quotes spare JSON its escapes, but can't hold every backslash.
    fn comment(&self, text: &str) -> String {
        if text.contains('"') && !text.contains(['\'', '\\']) {
            format!("ECHO '{text}'")
        } else {
            Command::new("ECHO").arg(text).to_string()
        }
    }

    fn announce(&self, _: &str) -> Option<String> {
        None
    }

    fn command(&self, command: &Command) -> Result<String, CodecError> {
        Ok(command.to_string())
    }
}

#[derive(Serialize)]
struct Key {
    key: String,
    value: Content,
}

/// A string's value, a hash's names and values in turn, or any other key's members.
struct Content {
    kind: Kind,
    parts: Vec<Vec<u8>>,
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.kind {
            Kind::String => text(&self.parts.concat()).serialize(serializer),
            Kind::Hash => {
                serializer.collect_map(self.parts.chunks_exact(2).map(|pair| (text(&pair[0]), text(&pair[1]))))
            }
            Kind::Zset | Kind::Set | Kind::List => {
                let mut members: Vec<&Vec<u8>> = self.parts.iter().collect();
                members.sort();
                serializer.collect_seq(members.into_iter().map(|member| text(member)))
            }
        }
    }
}

/// Bytes as text. A backslash, and each byte that is not UTF-8, is written as `\xNN`.
fn text(bytes: &[u8]) -> String {
    let chunk = |chunk: std::str::Utf8Chunk<'_>| {
        let invalid = chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}"));
        chunk.valid().replace('\\', "\\x5c") + &invalid.collect::<String>()
    };
    bytes.utf8_chunks().map(chunk).collect()
}
