//! Where one row is.

use nosql_model_core::backend::{CodecError, KeyCodec};
use nosql_model_core::structure::StructureId;
use nosql_model_core::value::Value;

use super::RedisCodec;

/// A Redis key, and in a sorted set one member.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Key {
    /// The key's name.
    pub name: String,
    /// The member, or as much of its start as holds the sort key. Empty for a hash or a string.
    pub member: Vec<u8>,
}

impl Key {
    /// The key of that name, and that member.
    pub fn new(name: impl Into<String>, member: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), member: member.into() }
    }
}

impl KeyCodec for RedisCodec {
    type Key = Key;

    fn build_key(&self, structure: StructureId, key: &[Value]) -> Result<Key, CodecError> {
        let place = self.place(structure);
        let parts = key.split_at_checked(place.shape.partition_len).filter(|_| key.len() == place.shape.key_len());
        let (partition, sort_key) = parts.ok_or_else(|| place.unsupported("a key needs a value for each part"))?;
        Ok(Key::new(place.key(partition), place.order.encode(sort_key).map_err(|error| place.bad_part(error))?))
    }

    fn parse_key(&self, structure: StructureId, key: &Key) -> Result<Vec<Value>, CodecError> {
        let place = self.place(structure);
        let parts = self.partition_of(structure, &key.name).zip(place.order.decode(&key.member));
        let foreign =
            || CodecError::Malformed(format!("`{}` and its member are no row of {}", key.name, place.template()));
        parts.map(|(partition, (sort_key, _))| [partition, sort_key].concat()).ok_or_else(foreign)
    }
}
