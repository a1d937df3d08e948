//! The hash that holds the ledger. A field is an entry's id, and its value is `POSITION REVISION TEXT`.

use nosql_model_core::ledger::{Entry, Fingerprint};

use crate::{Command, RedisCodec, Response};

/// Arguments: an entry's id, revision and text. It gives 1 if that is stored, and 0 if it is not the latest.
const STORE: &str = "#!lua flags=allow-oom
local at, revision = (redis.call('HGET', KEYS[1], ARGV[1]) or ''):match('^(%d+) (%d+) ')
if at and tonumber(revision) >= tonumber(ARGV[2]) then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], table.concat({at or redis.call('HLEN', KEYS[1]), ARGV[2], ARGV[3]}, ' '))
return 1";

impl RedisCodec {
    /// The ledger's entry for a server on which the layout is yet to be used.
    pub fn first_entry(&self) -> Entry {
        Entry::new(Fingerprint::of(&self.schema, self))
    }

    /// The ledger's key. No structure's key can begin like it.
    pub fn ledger_key(&self) -> String {
        format!("{}@ledger", self.prefix)
    }

    /// The command that stores an entry unless that revision or a later one is there, and gives 1 or 0.
    pub fn store_entry(&self, entry: &Entry) -> Command {
        let arguments = [self.ledger_key(), entry.id.clone(), entry.revision.to_string(), entry.to_json()];
        Command::new("EVAL").args([STORE, "1"]).args(arguments)
    }

    /// The command whose response [`RedisCodec::entries`] takes.
    pub fn read_ledger(&self) -> Command {
        Command::new("HVALS").arg(self.ledger_key())
    }

    /// The text of each entry, oldest first; `None` if the key holds something else.
    pub fn entries(response: Response) -> Option<Vec<String>> {
        let Response::Array(values) = response else { return None };
        let entry = |value: Response| {
            let Response::Bytes(bytes) = value else { return None };
            let (position, rest) = str::from_utf8(&bytes).ok()?.split_once(' ')?;
            Some((position.parse::<u32>().ok()?, rest.split_once(' ')?.1.to_owned()))
        };
        let mut entries = values.into_iter().map(entry).collect::<Option<Vec<_>>>()?;
        entries.sort();
        Some(entries.into_iter().map(|(_, text)| text).collect())
    }
}
