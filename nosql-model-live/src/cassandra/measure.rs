//! The bytes of tables and partitions, over CQL alone.
//!
//! Only `system.compaction_history` has exact sizes, and an `ALTER TABLE` flushes. So each table, with compression off,
//! is made to compact twice: once with only its largest partition, and once with all its rows. Whatever else flushes it,
//! such as another keyspace being dropped, adds compactions of part of its rows.

use std::time::{Duration, Instant};

use nosql_model_cassandra::CqlValue;
use nosql_model_core::backend::Codec;
use nosql_model_core::request::{Edit, Mutation, Request};
use nosql_model_core::structure::Shape;

use super::{CassandraDriver, POLL_INTERVAL};
use crate::measurement::bulk;
use crate::{LiveError, Measurements, Quantity, Stock};

/// A file stores write times as offsets from its earliest. One write this old gives them the width of a table in use.
const OLDEST_WRITE: Duration = Duration::from_secs(30 * 86_400);
/// In a smaller partition, chance decides how many rows it has and how big they are.
const FEWEST_ROWS: usize = 10;
/// Files of unlike sizes are compacted together only while both are under `min_sstable_size`, so that is 1 TB.
const COMPACTS_ANY_TWO: &str = "compression = {'enabled': 'false'} AND compaction = \
    {'class': 'SizeTieredCompactionStrategy', 'min_threshold': 2, 'min_sstable_size': 1000000000000}";

struct Table<'s> {
    structure: &'s str,
    name: String,
    shape: &'s Shape,
    largest: &'s [Mutation],
    others: Vec<Mutation>,
}

impl CassandraDriver {
    pub(super) fn measure_tables(&mut self, stock: &Stock<'_>) -> Result<Measurements, LiveError> {
        if self.connection.nodes() > 1 {
            return Ok(Measurements::missing("table_bytes and partition_bytes: they are measured on a lone node only"));
        }
        let (mut found, mut tables) = (Measurements::default(), Vec::new());
        for (id, rows) in &stock.structures {
            let (structure, shape) = (&stock.schema[*id].name, &stock.schema[*id].shape);
            for (_, index) in stock.schema.indexes(*id) {
                found.missing.push(format!("the bytes of `{}`: views and indexes are not measured", index.name));
            }
            if self.codec.replication() > 1 && rows.iter().any(|row| row.edit == Edit::Accumulate) {
                let why = "a counter has a part for each replica, and this server is one; set `replication: 1`";
                found.missing.push(format!("the bytes of `{structure}`: {why}"));
                continue;
            }
            let partition = |row: &Mutation| row.row[..shape.partition_len].to_vec();
            let mut partitions: Vec<&[Mutation]> = rows.chunk_by(|a, b| partition(a) == partition(b)).collect();
            let most = partitions.iter().map(|rows| rows.len()).max().unwrap_or(0);
            // A design sizes it at its rows' average, so of several with the most rows the middle one counts.
            partitions.retain(|rows| rows.len() == most);
            partitions.sort_by_cached_key(|rows| rows.iter().map(|row| bulk(&row.row)).sum::<usize>());
            let Some(largest) = partitions.get(partitions.len() / 2) else { continue };
            let others = rows.iter().filter(|row| partition(row) != partition(&largest[0])).cloned().collect();
            tables.push(Table { structure, name: self.codec.placement(*id).container, shape, largest, others });
        }

        self.enter_keyspace()?;
        for table in &tables {
            self.backdate(stock, table, &table.largest[..1])?;
            self.alter(table, COMPACTS_ANY_TWO)?;
            // A lone row is written again, as a compaction takes two files.
            self.send_all(self.commands(stock, table, &table.largest[usize::from(table.largest.len() > 1)..])?)?;
            self.alter(table, "comment = 'the largest partition'")?;
        }
        for table in &tables {
            let mut bytes = self.compacted(table, 1)?;
            if table.largest.len() >= FEWEST_ROWS {
                found.add(table.structure, Quantity::PartitionBytes, bytes);
            } else if !table.shape.descending.is_empty() {
                found.missing.push(format!("partition_bytes of `{}`: it has too few rows", table.structure));
            }
            if !table.others.is_empty() {
                self.backdate(stock, table, &table.others[..1])?;
                self.send_all(self.commands(stock, table, &table.others[1..])?)?;
                self.alter(table, "comment = 'all rows'")?;
                bytes = self.compacted(table, 2)?;
            }
            found.add(table.structure, Quantity::TableBytes, bytes);
        }
        Ok(found)
    }

    /// Writes rows at [`OLDEST_WRITE`]. A compaction heeds that time only if a file that it reads still has such a row.
    fn backdate(&mut self, stock: &Stock<'_>, table: &Table<'_>, rows: &[Mutation]) -> Result<(), LiveError> {
        for command in self.commands(stock, table, rows)? {
            for statement in command.statements() {
                self.runtime.block_on(self.connection.send_backdated(statement, OLDEST_WRITE))?;
            }
        }
        Ok(())
    }

    /// Each row is written as if at its own time, so that all have the same TTL, as they do in use.
    fn commands(
        &self,
        stock: &Stock<'_>,
        table: &Table<'_>,
        rows: &[Mutation],
    ) -> Result<Vec<nosql_model_cassandra::Command>, LiveError> {
        let keep = table.shape.expiry.iter().map(|expiry| expiry.keep.millis()).min().unwrap_or(0);
        let commands = rows.iter().map(|row| {
            let now = table.shape.expires_at(&row.row).map_or(stock.now, |end| end.plus_millis(-keep));
            self.codec.encode(&Request::Commit { mutations: vec![row.clone()], atomic: false }, now)
        });
        let commands = commands.collect::<Result<Vec<_>, _>>().map_err(|error| LiveError::Engine(error.to_string()))?;
        Ok(commands.into_iter().flatten().collect())
    }

    fn alter(&self, table: &Table<'_>, options: &str) -> Result<(), LiveError> {
        let statement =
            format!("ALTER TABLE \"{}\".\"{}\" WITH {options}", self.keyspace, table.name.replace('"', "\"\""));
        self.runtime.block_on(self.connection.query(&statement)).map(drop)
    }

    /// Whether no flush is under way, and then no compaction. A flush starts its compaction before it ends.
    fn is_quiet(&self) -> Result<bool, LiveError> {
        for pool in ["MemtableFlushWriter", "MemtablePostFlush", "CompactionExecutor"] {
            let query =
                format!("SELECT active_tasks, pending_tasks FROM system_views.thread_pools WHERE name = '{pool}'");
            let tasks = self.runtime.block_on(self.connection.query(&query))?.rows;
            if tasks.iter().flatten().any(|count| *count != CqlValue::Integer(0)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The bytes that a table's last compaction wrote, once it has had that many and no other is to come.
    fn compacted(&self, table: &Table<'_>, times: usize) -> Result<f64, LiveError> {
        let query = format!(
            "SELECT bytes_out FROM system.compaction_history WHERE keyspace_name = {} AND columnfamily_name = {} ALLOW FILTERING",
            CqlValue::Text(self.keyspace.clone()),
            CqlValue::Text(table.name.clone())
        );
        let started = Instant::now();
        while started.elapsed() < self.timeout {
            let is_quiet = self.is_quiet()?;
            let rows = self.runtime.block_on(self.connection.query(&query))?.rows;
            let sizes = rows
                .iter()
                .flatten()
                .filter_map(|cell| if let CqlValue::Integer(bytes) = cell { Some(*bytes) } else { None });
            if let Some(bytes) = sizes.max().filter(|_| is_quiet && rows.len() >= times) {
                return Ok(bytes as f64);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Err(LiveError::Engine(format!("`{}` was not compacted within {:?}", table.name, self.timeout)))
    }
}
