//! Building and parsing the native keys of stored rows, for streams, consoles and other programs' requests.

use super::{Deployment, FromValue, ToValue};
use crate::backend::Backend;
use crate::execute::call::Record;
use crate::model::value::Value;
use crate::storage::codec::{CodecError, KeyCodec};
use crate::storage::structure::{Shape, StructureId};

/// The key of one structure's rows, as a type that converts to and from a map of its
/// [given columns](Shape::given_key).
pub trait StoredKey: ToValue + FromValue {
    /// The structure's name.
    const STRUCTURE: &'static str;
}

impl<B: Backend<Codec: KeyCodec>> Deployment<B> {
    /// The key as the engine holds it.
    pub fn build_key<K: StoredKey>(&self, key: &K) -> Result<<B::Codec as KeyCodec>::Key, CodecError> {
        let (id, shape) = self.keyed(K::STRUCTURE)?;
        let given = Record::from_value(key.to_value()).unwrap_or_default();
        self.codec.build_key(id, &whole_key(K::STRUCTURE, shape, &given)?)
    }

    /// The values in a native key. One of another structure is an error, unless the engine stores both alike.
    pub fn parse_key<K: StoredKey>(&self, native: &<B::Codec as KeyCodec>::Key) -> Result<K, CodecError> {
        let (id, shape) = self.keyed(K::STRUCTURE)?;
        let values = self.codec.parse_key(id, native)?;
        let named = |at: usize| Some((shape.columns[at].name.clone(), values.get(at)?.clone()));
        let given: Record = shape.given_key().filter_map(named).collect();
        let foreign = |why: String| CodecError::Malformed(format!("it is no key of `{}`: {why}", K::STRUCTURE));
        if whole_key(K::STRUCTURE, shape, &given).map_err(|error| foreign(error.to_string()))? != values {
            return Err(foreign("its bucket or shard doesn't follow from its other parts".to_owned()));
        }
        K::from_value(Value::Map(given)).map_err(|error| foreign(error.to_string()))
    }

    fn keyed(&self, name: &str) -> Result<(StructureId, &Shape), CodecError> {
        let mut stored = self.executor.schema().structures().filter(|(_, structure)| structure.base.is_none());
        let found = stored.find(|(_, structure)| structure.name == name).map(|(id, structure)| (id, &structure.shape));
        found.ok_or_else(|| CodecError::Unsupported(format!("the layout stores no structure called `{name}`")))
    }
}

fn whole_key(structure: &str, shape: &Shape, given: &Record) -> Result<Vec<Value>, CodecError> {
    let mut key = vec![Value::Null; shape.key_len()];
    for at in shape.given_key() {
        let column = &shape.columns[at];
        let refused = |problem| CodecError::Unrepresentable { place: format!("{structure}.{}", column.name), problem };
        let value = given.get(&column.name).filter(|value| column.nullable || !value.is_null());
        let value = value.ok_or_else(|| refused("a value is needed".to_owned()))?;
        key[at] = value.fit(&column.ty).map_err(|error| refused(error.to_string()))?;
    }
    shape.complete_key(&mut key);
    Ok(key)
}
