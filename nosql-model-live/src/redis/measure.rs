//! The memory of a sandbox's keys: what deleting them takes off `used_memory`.

use ::redis::pipe;

use super::RedisDriver;
use super::transport::failure;
use crate::{LiveError, Measurements, Quantity, Stock};

impl RedisDriver {
    /// Both readings and the deletion are one transaction, so no other client's work comes between them.
    pub(super) fn measure_keys(&mut self, stock: &Stock<'_>) -> Result<Measurements, LiveError> {
        if self.link.is_cluster() {
            return Ok(Measurements::missing("memory_bytes: on a cluster, no transaction covers all the keys"));
        }
        stock.structures.iter().try_for_each(|(_, rows)| stock.store(self, rows))?;
        let mut found = Measurements::default();
        for primary in &mut self.link.primaries()? {
            let mut keys = Vec::new();
            self.scan(primary, |_, page| {
                keys.extend(page.into_iter().filter(|key| *key != self.codec.ledger_key().as_bytes()));
                Ok(())
            })?;
            if keys.is_empty() {
                continue;
            }
            let mut transaction = pipe();
            transaction.atomic().cmd("INFO").arg("memory").cmd("DEL").arg(keys).ignore().cmd("INFO").arg("memory");
            let (before, after): (String, String) = transaction.query(primary).map_err(failure)?;
            match used_memory(&before).zip(used_memory(&after)) {
                Some((before, after)) if before > after => found.add("all keys", Quantity::MemoryBytes, before - after),
                _ => found.missing.push("memory_bytes: deleting the keys freed no memory at once".to_owned()),
            }
        }
        Ok(found)
    }
}

fn used_memory(info: &str) -> Option<f64> {
    info.lines().find_map(|line| line.strip_prefix("used_memory:"))?.trim().parse().ok()
}
