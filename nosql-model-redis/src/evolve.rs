//! Changing one stored layout into the next, and filling one with `redis-cli --pipe`.

use std::collections::BTreeSet;

use nosql_model_core::backend::{Alteration, Artifact, Backend, Codec, CodecError, Evolving, Usage};
use nosql_model_core::request::{Edit, Guard, Mutation, Request};
use nosql_model_core::structure::{Schema, StructureId};
use nosql_model_core::value::{Timestamp, Value};

use crate::{Binding, Command, Kind, Redis, RedisCodec};

const BULK_SCRIPT: &str = r#"#!/bin/sh
# Loads the files beside it into one node. Run schema.redis first, then: ./load.sh [OPTIONS OF redis-cli]
set -eu
cd "$(dirname "$0")"
"#;

impl Evolving for Redis {
    /// For every primary.
    type Statement = Command;

    const DROPS_ROWS: bool = false;
    const DROPS_COLUMNS: bool = false;

    fn bind_beside(&self, schema: &Schema, usage: &[Usage], earlier: &[&Binding]) -> Binding {
        let mut binding = self.bind(schema, usage);
        let held = || earlier.iter().flat_map(|held| &held.keys);
        let mut taken: BTreeSet<String> = held().map(|keys| keys.stem.clone()).collect();
        binding.hash_tags |= earlier.iter().any(|held| held.hash_tags);
        if let Some(deployed) = earlier.first() {
            binding.prefix.clone_from(&deployed.prefix);
        }
        for (keys, (_, structure)) in
            binding.keys.iter_mut().zip(schema.structures().filter(|(_, structure)| structure.base.is_none()))
        {
            match held().find(|held| held.structure == keys.structure && held.kind.holds(&structure.shape)) {
                Some(held) => keys.clone_from(held),
                None => {
                    while !taken.insert(keys.stem.clone()) {
                        keys.stem.push('_');
                    }
                }
            }
        }
        binding
    }

    /// Only a hash names its values; the others tell them by their position.
    fn shares_rows(earlier: (&RedisCodec, StructureId), later: (&RedisCodec, StructureId)) -> bool {
        let (old, new) = (earlier.0.place(earlier.1), later.0.place(later.1));
        let [old_names, new_names] = [old, new].map(|place| place.shape.columns.iter().map(|column| &column.name));
        old.binding == new.binding
            && earlier.0.hash_tags == later.0.hash_tags
            && (old.binding.kind == Kind::Hash || old_names.eq(new_names))
    }

    /// Redis has no schema, and every layout has the same functions.
    fn alterations(earlier: Option<&RedisCodec>, later: &RedisCodec) -> Vec<Alteration<Command>> {
        let library = earlier.is_none().then(|| later.load_library());
        library.map(|command| Alteration::new("load the functions", command)).into_iter().collect()
    }

    fn script(_: &RedisCodec, command: &Command) -> Artifact {
        Artifact::new("redis", format!("{command}\n"))
    }

    fn bulk_row(
        codec: &RedisCodec,
        structure: StructureId,
        row: &[Value],
        now: Timestamp,
    ) -> Result<(String, Vec<u8>), CodecError> {
        let put = Mutation::new(structure, row.to_vec(), Edit::Put { replaces: false }, Guard::None);
        let mut bytes = Vec::new();
        for command in codec.encode(&Request::Commit { mutations: vec![put], atomic: false }, now)? {
            bytes.extend(format!("*{}\r\n", command.words.len()).bytes());
            for word in command.words {
                bytes.extend([format!("${}\r\n", word.len()).as_bytes(), &word, b"\r\n"].concat());
            }
        }
        Ok((format!("{}.resp", codec.place(structure).binding.structure), bytes))
    }

    /// A structure's name is letters, digits and `_`.
    fn bulk_script(_: &RedisCodec, files: &[String]) -> Artifact {
        let lines: String = files.iter().map(|file| format!("redis-cli \"$@\" --pipe <'{file}'\n")).collect();
        Artifact::new("load.sh", BULK_SCRIPT.to_owned() + &lines)
    }
}
