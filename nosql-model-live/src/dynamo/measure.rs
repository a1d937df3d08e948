//! The sizes of items and GSI entries, from what `DescribeTable` gains as each item type is stored.

use std::collections::BTreeMap;

use nosql_model_core::backend::Codec;

use super::DynamoDriver;
use crate::{LiveError, Measurements, Quantity, Stock};

/// The bytes and the items of each table and GSI, by container.
type Totals = BTreeMap<String, (i64, i64)>;

impl DynamoDriver {
    pub(super) fn measure_items(&mut self, stock: &Stock<'_>) -> Result<Measurements, LiveError> {
        let (mut found, mut before) = (Measurements::default(), self.totals()?);
        // The units that follow are to be an application's.
        self.connection.exactly_once = false;
        for (base, rows) in &stock.structures {
            stock.store(self, rows)?;
            let after = self.totals()?;
            for (id, structure) in [(*base, &stock.schema[*base])].into_iter().chain(stock.schema.indexes(*base)) {
                let container = self.codec.placement(id).container;
                let [old, new] = [&before, &after].map(|totals| totals.get(&container).copied().unwrap_or_default());
                let (bytes, items) = (new.0 - old.0, new.1 - old.1);
                if bytes > 0 && items > 0 && (id != *base || items == rows.len() as i64) {
                    found.add(&structure.name, Quantity::RecordBytes, bytes as f64 / items as f64);
                } else {
                    // DynamoDB itself brings these totals up to date only every six hours or so.
                    found
                        .missing
                        .push(format!("record_bytes of `{}`: DescribeTable shows none of its items", structure.name));
                }
            }
            before = after;
        }
        Ok(found)
    }

    fn totals(&self) -> Result<Totals, LiveError> {
        let mut totals = Totals::new();
        for name in self.codec.tables().iter().map(|table| &table.name) {
            let Some(table) = self.runtime.block_on(self.connection.describe(name))? else { continue };
            totals.insert(name.clone(), table.table_size_bytes.zip(table.item_count).unwrap_or_default());
            for index in table.global_secondary_indexes() {
                let container = format!("{name}.{}", index.index_name().unwrap_or_default());
                totals.insert(container, index.index_size_bytes.zip(index.item_count).unwrap_or_default());
            }
        }
        Ok(totals)
    }
}
