//! PostgreSQL as a source. Most values come as the text that it prints, which is exact.

use std::collections::BTreeMap;
use std::time::Duration;

use ::postgres::config::SslMode;
use ::postgres::fallible_iterator::FallibleIterator;
use ::postgres::types::{FromSql, Kind, Type as Native};
use ::postgres::{Client, Config, NoTls, Row};
use nosql_model::import::Table;
use nosql_model_core::value::{Type, Value};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Dialect, Reading, Visit, is_textual, text};
use crate::tls::Endpoint;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// `lc_monetary` stays as it is, since it says where the point of a `money` lies.
const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL statement_timeout = 0;
    SET LOCAL TIME ZONE 'UTC'; SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = postgres;
    SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex;
    SET LOCAL search_path = public; SET LOCAL row_security = off;
    SELECT set_config(name, '0', true) FROM pg_settings
    WHERE name IN ('idle_in_transaction_session_timeout', 'transaction_timeout')";

/// Each table that inherits or is a partition, and its parent, the first of several first.
const INHERITANCE: &str = "SELECT inhrelid::int8, inhparent::int8 FROM pg_inherits ORDER BY inhrelid, inhseqno";

/// A partition is left out, as it is read through its parent. A table comes after those that it inherits from.
const DDL: &str = "
WITH RECURSIVE depths (oid, depth) AS (
    SELECT inhrelid, 1 FROM pg_inherits
    UNION SELECT inhrelid, depth + 1 FROM pg_inherits JOIN depths ON inhparent = oid
), tables AS (
    SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND n.nspname !~ '^pg_|^information_schema$'
        AND NOT EXISTS (SELECT FROM pg_depend d WHERE d.objid = c.oid AND d.deptype = 'e')
)
SELECT statement FROM (
    SELECT 1, enumtypid, format('CREATE TYPE %s AS ENUM (%s);', enumtypid::regtype,
        string_agg('''' || replace(enumlabel, '''', '''''') || '''', ', ' ORDER BY enumsortorder))
    FROM pg_enum GROUP BY enumtypid
    UNION ALL
    SELECT 2, oid, format('CREATE DOMAIN %s AS %s;', oid::regtype, format_type(typbasetype, typtypmod))
    FROM pg_type WHERE typtype = 'd' AND typnamespace <> 'information_schema'::regnamespace
    UNION ALL
    SELECT 3, attrelid, format(E'CREATE TABLE %s (\\n%s\\n)%s;', attrelid::regclass,
        string_agg(concat('  \"', replace(attname, '\"', '\"\"'), '\" ', format_type(atttypid, atttypmod),
            (SELECT ' COLLATE insensitive' FROM pg_collation WHERE oid = attcollation AND NOT collisdeterministic),
        CASE WHEN attnotnull THEN ' NOT NULL' END,
            CASE WHEN attidentity <> '' OR pg_get_expr(adbin, adrelid) LIKE 'nextval(%' THEN ' IDENTITY' END),
            E',\\n' ORDER BY attnum),
        (SELECT ' INHERITS (' || inhparent::regclass || ')' FROM pg_inherits WHERE inhrelid = attrelid AND inhseqno = 1))
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid IN (TABLE tables) AND attnum > 0 AND NOT attisdropped GROUP BY attrelid
    UNION ALL
    SELECT 4, oid, format('ALTER TABLE %s ADD %s;', conrelid::regclass, pg_get_constraintdef(oid))
    FROM pg_constraint WHERE conrelid IN (TABLE tables) AND contype IN ('p', 'f', 'c', 'x') AND conparentid = 0
    UNION ALL
    SELECT 5, indexrelid, pg_get_indexdef(indexrelid) || ';'
    FROM pg_index WHERE indrelid IN (TABLE tables) AND indisunique AND NOT indisprimary
) AS ddl (kind, oid, statement) ORDER BY kind, (SELECT max(depth) FROM depths WHERE depths.oid = ddl.oid) NULLS FIRST, oid";

fn cause(error: ::postgres::Error) -> String {
    std::error::Error::source(&error).map_or(error.to_string(), |cause| format!("{error}: {cause}"))
}

pub(super) fn open(endpoint: &Endpoint) -> Result<Box<dyn Dialect>, String> {
    let form = |_| "expected postgres://[USER[:PASSWORD]@]HOST[:PORT]/DATABASE[?sslmode=MODE]";
    let mut config: Config = endpoint.url.parse().map_err(form)?;
    config.connect_timeout(CONNECT_TIMEOUT);
    let client = match &endpoint.tls {
        Some(tls) => config.ssl_mode(SslMode::Require).connect(MakeRustlsConnect::new(tls.client_config(None)?)),
        None => config.connect(NoTls),
    };
    let mut client = client.map_err(|error| endpoint.explain(cause(error)))?;
    client.batch_execute(BEGIN).map_err(cause)?;
    Ok(Box::new(client))
}

impl Dialect for Client {
    fn ddl(&mut self) -> Result<String, String> {
        Ok(self.all(DDL)?.iter().flatten().map(|statement| text(statement) + "\n").collect())
    }

    fn rows(&mut self, query: &str, visit: Visit<'_>) -> Result<(), String> {
        let mut rows = self.query_raw(query, std::iter::empty::<i32>()).map_err(cause)?;
        while let Some(row) = rows.next().map_err(cause)? {
            if !visit((0..row.len()).map(|at| value(&row, at)).collect::<Result<_, _>>().map_err(cause)?) {
                break;
            }
        }
        Ok(())
    }

    fn readings(&mut self, table: &Table, columns: &[(&str, &Type)]) -> Result<Vec<Reading>, String> {
        let names: Vec<String> = columns.iter().map(|(name, _)| self.quote(name)).collect();
        let select =
            self.prepare(&format!("SELECT {} FROM {}", names.join(", "), self.name_of(table))).map_err(cause)?;
        let all = names.iter().zip(select.columns()).zip(columns);
        Ok(all.map(|((name, native), (_, ty))| reading(name, native.type_(), ty)).collect())
    }

    /// A query of a table also gives its descendants' rows. Each counts for the nearest table above it that is read.
    fn own_rows(&mut self, table: &Table, others: &[&Table]) -> Result<String, String> {
        let (name, mut parents) = (self.name_of(table), BTreeMap::<i64, Vec<i64>>::new());
        for row in self.query(INHERITANCE, &[]).map_err(cause)? {
            parents.entry(row.get(0)).or_default().push(row.get(1));
        }
        let mut oids = |tables: &[&Table]| {
            let names: Vec<String> = tables.iter().map(|table| self.name_of(table)).collect();
            let found = self.query("SELECT name::regclass::oid::int8 FROM unnest($1::text[]) AS name", &[&names]);
            found.map(|rows| rows.iter().map(|row| row.get(0)).collect::<Vec<i64>>()).map_err(cause)
        };
        let own = oids(&[table])?;
        if !parents.values().flatten().any(|parent| own.contains(parent)) {
            return Ok(name);
        }
        let read = oids(others)?;
        let is_apart = |child: &&i64| {
            let lineage = lineage(**child, &parents);
            let nearest = lineage.iter().find(|held| own.contains(held) || read.contains(held));
            lineage.iter().any(|held| own.contains(held)) && nearest != own.first()
        };
        let apart: Vec<String> = parents.keys().filter(is_apart).map(i64::to_string).collect();
        Ok(if apart.is_empty() {
            name
        } else {
            format!("(SELECT * FROM {name} WHERE tableoid NOT IN ({})) AS own", apart.join(", "))
        })
    }
}

/// A table and all that it inherits from, nearest first.
fn lineage(table: i64, parents: &BTreeMap<i64, Vec<i64>>) -> Vec<i64> {
    let (mut lineage, mut next) = (vec![table], 0);
    while let Some(held) = lineage.get(next) {
        let new = Vec::from_iter(parents.get(held).into_iter().flatten().filter(|parent| !lineage.contains(parent)));
        lineage.extend(new);
        next += 1;
    }
    lineage
}

fn base(native: &Native) -> &Native {
    if let Kind::Domain(inner) = native.kind() { base(inner) } else { native }
}

fn reading(column: &str, native: &Native, ty: &Type) -> Reading {
    let Kind::Array(element) = base(native).kind() else { return scalar(column, base(native), ty) };
    let flaw = |condition| Some((condition, "the array is nested, or doesn't start at 1; make the field a string"));
    match ty {
        Type::List(ty) | Type::Set(ty) => {
            let Reading { value, witness, .. } = scalar(&format!("({column})[nosql_model_at]"), base(element), ty);
            let [value, witness] = [value, witness].map(|each| {
                let subscripts = format!("generate_subscripts({column}, 1) AS nosql_model_at");
                format!("CASE WHEN {column} IS NOT NULL THEN ARRAY(SELECT {each} FROM {subscripts} ORDER BY nosql_model_at) END")
            });
            Reading {
                value,
                witness,
                flaw: flaw(format!("array_ndims({column}) > 1 OR array_lower({column}, 1) <> 1")),
            }
        }
        Type::Json => {
            let json = scalar(&format!("to_json({column})"), &Native::JSON, ty);
            Reading { flaw: flaw(format!("{column}::text LIKE '[%'")), ..json }
        }
        _ => scalar(column, &Native::TEXT, ty),
    }
}

fn scalar(value: &str, native: &Native, ty: &Type) -> Reading {
    let as_text = |text: String| Reading::new(&text, format!("'s' || {text}"));
    let (text, instant) = (format!("{value}::text"), format!("{value}::timestamptz"));
    match *native {
        Native::BYTEA => Reading::new(format!("{value}::bytea"), format!("'b' || encode({value}, 'hex')")),
        // Its text has a currency's sign and separators. It is stored as a count of the smallest unit.
        Native::MONEY => Reading::new(
            format!("{value}::numeric::text"),
            format!(
                "'n' || ('x' || encode(cash_send({value}), 'hex'))::bit(64)::int8 || 'e-' || scale(0::money::numeric)"
            ),
        ),
        // A cast would add `/32` to a host's address.
        Native::INET => as_text(format!("abbrev({value}::inet)")),
        _ if is_textual(ty) || *ty == Type::Bytes => as_text(text),
        Native::FLOAT8 => Reading::new(format!("{value}::float8"), format!("'d' || {text}")),
        Native::FLOAT4 => Reading::new(format!("{value}::float4"), format!("'f' || {value}::float8")),
        Native::INT2 | Native::INT4 | Native::INT8 | Native::OID | Native::NUMERIC => {
            Reading::new(&text, format!("'n' || {text}"))
        }
        Native::BOOL => Reading::new(text, format!("'n' || {value}::bool::int4")),
        Native::UUID => Reading::new(text, format!("'b' || encode(uuid_send({value}), 'hex')")),
        Native::DATE | Native::TIMESTAMP | Native::TIMESTAMPTZ => {
            let seconds = format!("extract(epoch FROM date_trunc('second', {instant}))::int8");
            Reading::new(
                text,
                format!("'t' || {seconds} * 1000000 + extract(microseconds FROM {instant})::int8 % 1000000"),
            )
        }
        _ => as_text(text),
    }
}

fn value(row: &Row, at: usize) -> Result<Value, ::postgres::Error> {
    row.try_get(at).map(|Cell(value)| value)
}

/// A value of one of the types that our queries select.
struct Cell(Value);

impl<'a> FromSql<'a> for Cell {
    fn from_sql(native: &Native, raw: &'a [u8]) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        Ok(Self(match *native {
            Native::BYTEA => Value::Bytes(raw.to_vec()),
            Native::INT4 => i32::from_sql(native, raw)?.into(),
            Native::INT8 => i64::from_sql(native, raw)?.into(),
            Native::FLOAT8 => f64::from_sql(native, raw)?.into(),
            // With the digits that it was given, and not those of its wider twin.
            Native::FLOAT4 => format!("{:?}", f32::from_sql(native, raw)?).into(),
            Native::TEXT | Native::NAME => String::from_sql(native, raw)?.into(),
            _ if matches!(native.kind(), Kind::Array(_)) => {
                Value::List(Vec::<Self>::from_sql(native, raw)?.into_iter().map(|cell| cell.0).collect())
            }
            _ => return Err(format!("a query gave a value of type {native}").into()),
        }))
    }

    fn from_sql_null(_: &Native) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        Ok(Self(Value::Null))
    }

    fn accepts(_: &Native) -> bool {
        true
    }
}
