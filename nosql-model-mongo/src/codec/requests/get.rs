//! Documents by `_id`.

use std::collections::{BTreeMap, BTreeSet};

use nosql_model_core::backend::CodecError;
use nosql_model_core::request::{Reply, Slice};
use nosql_model_core::value::Value;

use super::{Command, Reader};
use crate::binding::ID_INDEX;
use crate::binding::fields::ID;
use crate::capabilities::KEYS_PER_GET;
use crate::codec::document::{Bson, Document, doc};

impl Reader<'_> {
    pub(super) fn get(&self, keys: &[Vec<Value>]) -> Result<Vec<Command>, CodecError> {
        let collection = self.view.collection;
        let fields = &collection.fields;
        let command = |keys: &[Vec<Value>]| {
            if let [key] = keys {
                return Ok(self.find(fields.by_id(key)?, Document::default()));
            }
            let ids = keys.iter().map(|key| fields.id(key)).collect::<Result<Vec<_>, _>>()?;
            let mut filter = doc! { ID => doc! { "$in" => ids } };
            // The router looks into one `_id` for the shard key, but not into a list of them.
            let lead = collection.sharding.as_ref().and_then(|by| by.lead);
            let Some(lead) = lead.filter(|lead| fields.key_len > 1 && *lead < fields.key_len) else {
                return Ok(self.find(filter, Document::default()));
            };
            let field = fields.get(lead)?;
            let mut values: Vec<&Value> = keys.iter().filter_map(|key| key.get(lead)).collect();
            values.sort();
            values.dedup();
            let values = values.into_iter().map(|value| field.encode(value)).collect::<Result<Vec<Bson>, _>>()?;
            filter.push(&field.path, doc! { "$in" => values });
            Ok(self.find(filter, doc! { "hint" => ID_INDEX }))
        };
        match self.view.buckets() {
            Some(buckets) => {
                let keys = Vec::from_iter(BTreeSet::from_iter(keys.iter().map(|key| buckets.key(key))));
                keys.chunks(KEYS_PER_GET).map(command).collect()
            }
            None => keys.chunks(KEYS_PER_GET).map(command).collect(),
        }
    }

    pub(super) fn found(&self, keys: &[Vec<Value>], documents: &[Document]) -> Result<Reply, CodecError> {
        let mut rows = BTreeMap::new();
        for document in documents {
            let found = self.rows(document, &Slice::new(Vec::new(), Vec::new()), false)?;
            rows.extend(found.into_iter().map(|row| (row[..self.view.shape.key_len()].to_vec(), row)));
        }
        Ok(Reply::Found(keys.iter().map(|key| rows.remove(key)).collect()))
    }
}
