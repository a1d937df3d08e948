//! The statements that create a layout, and the `schema.cql` that holds them.

use nosql_model_core::value::Type;

use crate::binding::table::{Column, Form, Kind, Table};
use crate::codec::cql::names::{quote, quote_all};
use crate::codec::expiry;
use crate::{CassandraCodec, Compaction, Dialect, ledger};

/// The most compaction windows in a row's lifetime; Cassandra's documentation advises 20 to 30.
const WINDOWS: f64 = 30.0;

impl CassandraCodec {
    /// The copies of each partition that the options ask for.
    pub fn replication(&self) -> u32 {
        self.options.replication
    }

    /// The statement that creates a keyspace with that many replicas in each data centre.
    pub fn keyspace_statement(keyspace: &str, replication: u32, dialect: Dialect) -> String {
        let replication = format!("{{'class': 'NetworkTopologyStrategy', 'replication_factor': {replication}}}");
        // Before 2025.4 ScyllaDB refuses lightweight transactions and counters on tablets, which can't be turned off later.
        let tablets = if dialect == Dialect::Scylla { "\n    AND tablets = {'enabled': false}" } else { "" };
        format!("CREATE KEYSPACE {} WITH replication = {replication}{tablets}", quote(keyspace))
    }

    /// The dialect that the options ask for.
    pub fn dialect(&self) -> Dialect {
        self.options.dialect
    }

    /// The statements that create the layout's types, tables, views and indexes in the current keyspace, in order.
    pub fn schema_statements(&self) -> Vec<String> {
        let mut statements = Vec::new();
        for statement in self.tables.iter().flat_map(|table| self.creation(table)) {
            // Indexes on one column are one.
            if !statements.contains(&statement) {
                statements.push(statement);
            }
        }
        statements
    }

    pub(crate) fn creation(&self, table: &Table) -> Vec<String> {
        match table.kind {
            Kind::Table => {
                let mut statements = Vec::new();
                create_types(&table.columns, &mut statements);
                statements.push(self.create_table(table));
                statements
            }
            Kind::View(base) => vec![self.create_view(table, &self.tables[base.index()])],
            Kind::Attached(base) => {
                let (name, base) = (quote(&table.name), quote(&self.tables[base.index()].name));
                vec![format!("CREATE INDEX {name} ON {base} ({}) USING 'sai'", quote_all(table.partition_names()))]
            }
        }
    }

    pub(crate) fn outline_of(&self, table: &Table) -> String {
        let (name, partition) = (quote(&table.name), quote_all(table.partition_names()));
        let ordered = table.clustering(usize::MAX).into_iter();
        let rest = String::from_iter(
            ordered.map(|(name, down)| format!(", {}{}", quote(name), if down { " DESC" } else { "" })),
        );
        let others = table.columns[table.shape.key_len()..].iter().map(|column| column.name.as_str());
        let with = Some(quote_all(others))
            .filter(|names| !names.is_empty())
            .map_or(String::new(), |names| format!("; {names}"));
        match table.kind {
            Kind::Table => format!("TABLE {name}: PRIMARY KEY (({partition}){rest}){with}"),
            Kind::View(_) => format!("MATERIALIZED VIEW {name}: PRIMARY KEY (({partition}){rest})"),
            Kind::Attached(base) => {
                format!("INDEX {name} ON {} ({partition}) USING 'sai'", quote(&self.tables[base.index()].name))
            }
        }
    }

    pub(crate) fn schema_script(&self) -> String {
        let version = self.tables.first().map_or(1, |table| table.schema_version);
        let mut script = format!("-- Schema version {version}. Run it with: cqlsh -f schema.cql\n");
        let uses = |form: Form| self.tables.iter().flat_map(|table| &table.columns).any(|column| column.form == form);
        if uses(Form::NeverEmpty) {
            script += "-- A partition key can't be empty: where text or bytes are a whole partition key, or are indexed,\n\
                       -- a value that is empty or all NULs is stored with one more NUL.\n";
        }
        if self.tables.iter().any(|table| matches!(table.kind, Kind::View(_)))
            && self.options.dialect == Dialect::Cassandra
        {
            script += "-- The views need `materialized_views_enabled: true` in cassandra.yaml.\n";
        }
        let keyspace = Self::keyspace_statement(&self.keyspace, self.options.replication, self.options.dialect);
        let statements =
            [keyspace, format!("USE {}", quote(&self.keyspace))].into_iter().chain(self.schema_statements());
        let about = "-- The ledger tells clients and tools which layout the data has.";
        let ledger = [format!("{about}\n{}", ledger::creation()), ledger::update(&self.first_entry())];
        statements.chain(ledger).fold(script, |script, statement| format!("{script}\n{statement};\n"))
    }

    fn create_table(&self, table: &Table) -> String {
        let line = |name: &str, ty: &str, remark: &str| {
            let lead = if remark.is_empty() { "" } else { " -- " };
            format!("    {} {ty},{lead}{remark}\n", quote(name))
        };
        let mut lines: Vec<String> = table.constant.iter().map(|name| line(name, "tinyint", "always 0")).collect();
        for column in &table.columns {
            lines.extend(
                column.presence.iter().map(|name| line(name, "boolean", "if false, the next column is a filler")),
            );
            let ty = column.cql_type() + if column.is_static { " STATIC" } else { "" };
            lines.push(line(&column.name, &ty, &remark(column)));
        }
        lines.extend(table.version.iter().map(|name| line(name, "tinyint", "")));
        let clustering = table.clustering(usize::MAX);
        let key = primary_key(&table.partition_names(), &clustering);
        let mut options = self.options_of(table, &clustering);
        if table.version.is_none() {
            options += &format!("\n  AND comment = 'schema version {}'", table.schema_version);
        }
        format!("CREATE TABLE {} (\n{}    {key}\n) WITH {options}", quote(&table.name), lines.concat())
    }

    fn create_view(&self, view: &Table, base: &Table) -> String {
        let (partition, mut clustering) = (view.partition_names(), view.clustering(usize::MAX));
        // A view's key must hold all of its base's. What the index left out comes last, where it only breaks ties.
        let base_key = base.partition_names().into_iter().map(|name| (name, false)).chain(base.clustering(usize::MAX));
        for (name, _) in base_key {
            if !partition.contains(&name) && clustering.iter().all(|(held, _)| *held != name) {
                clustering.push((name, false));
            }
        }
        let key = partition.iter().chain(clustering.iter().map(|(name, _)| name));
        let present: Vec<String> = key.map(|name| format!("{} IS NOT NULL", quote(name))).collect();
        format!(
            "CREATE MATERIALIZED VIEW {} AS\n    SELECT * FROM {}\n    WHERE {}\n    {}\n  WITH {}",
            quote(&view.name),
            quote(&base.name),
            present.join(" AND "),
            primary_key(&partition, &clustering),
            self.options_of(view, &clustering),
        )
    }

    fn options_of(&self, table: &Table, clustering: &[(&str, bool)]) -> String {
        let mut options = Vec::new();
        if !clustering.is_empty() {
            let way = |(name, descending): &(&str, bool)| {
                format!("{} {}", quote(name), if *descending { "DESC" } else { "ASC" })
            };
            options
                .push(format!("CLUSTERING ORDER BY ({})", clustering.iter().map(way).collect::<Vec<_>>().join(", ")));
        }
        options.push(format!("compaction = {{{}}}", self.compaction(table)));
        let grace = self.options.gc_grace.seconds().ceil();
        options.extend((grace != crate::options::GC_GRACE_SECONDS).then(|| format!("gc_grace_seconds = {grace}")));
        // Every write states its own TTL; this one is for rows that are added by hand.
        let retention = expiry::retention(&table.shape).filter(|seconds| *seconds <= expiry::SAFE_RETENTION);
        if let Some(seconds) = retention.filter(|_| table.kind == Kind::Table && table.expires()) {
            options.push(format!("default_time_to_live = {}", seconds.ceil()));
        }
        options.join("\n  AND ")
    }

    fn compaction(&self, table: &Table) -> String {
        let unified = |scaling| format!("'class': 'UnifiedCompactionStrategy', 'scaling_parameters': '{scaling}'");
        match (table.compaction, self.options.dialect) {
            (Compaction::Tiered, Dialect::Cassandra) => unified("T4"),
            (Compaction::Leveled, Dialect::Cassandra) => unified("L10"),
            (Compaction::Tiered, Dialect::Scylla) => "'class': 'SizeTieredCompactionStrategy'".to_owned(),
            (Compaction::Leveled, Dialect::Scylla) => "'class': 'LeveledCompactionStrategy'".to_owned(),
            (Compaction::TimeWindow, _) => {
                let (size, unit) = window(expiry::retention(&table.shape).unwrap_or_default());
                let window = format!("'compaction_window_unit': '{unit}', 'compaction_window_size': {size}");
                format!("'class': 'TimeWindowCompactionStrategy', {window}")
            }
        }
    }
}

/// The compaction window for rows that live that many seconds.
fn window(lifetime: f64) -> (u16, &'static str) {
    let width = lifetime / WINDOWS;
    let units = [(86_400.0, "DAYS"), (3600.0, "HOURS")];
    let (seconds, unit) = units.into_iter().find(|(seconds, _)| width >= *seconds).unwrap_or((60.0, "MINUTES"));
    (((width / seconds).ceil() as u16).max(1), unit)
}

fn primary_key(partition: &[&str], clustering: &[(&str, bool)]) -> String {
    let rest: String = clustering.iter().map(|(name, _)| format!(", {}", quote(name))).collect();
    format!("PRIMARY KEY (({}){rest})", quote_all(partition.iter().copied()))
}

fn remark(column: &Column) -> String {
    match (&column.form, &column.ty) {
        (Form::UuidBytes, _) => "a uuid, as bytes so that it sorts by them".to_owned(),
        (Form::Counter, Type::Decimal { scale: scale @ 1.. }) => format!("the last {scale} digits are decimals"),
        _ => String::new(),
    }
}

/// Adds the types that `columns` need, innermost first.
fn create_types(columns: &[Column], statements: &mut Vec<String>) {
    for column in columns {
        let Form::Embed { type_name, fields } = &column.form else { continue };
        create_types(fields, statements);
        let fields: Vec<String> =
            fields.iter().map(|field| format!("    {} {}", quote(&field.name), field.cql_type())).collect();
        statements.push(format!("CREATE TYPE {} (\n{}\n)", quote(type_name), fields.join(",\n")));
    }
}
