//! PostgreSQL as a source. Values come as the text that it prints, which is exact.

use std::time::Duration;

use ::postgres::fallible_iterator::FallibleIterator;
use ::postgres::types::Type as Native;
use ::postgres::{Client, Config, NoTls, Row};
use nosql_model_core::value::{Type, Value};

use super::{Dialect, Visit, text};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET LOCAL TIME ZONE 'UTC'; SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL extra_float_digits = 3;
    SET LOCAL lc_monetary = 'C'; SET LOCAL search_path = public; SET LOCAL row_security = off";

/// A partition, or a table that inherits, is read through its parent.
const DDL: &str = "
WITH tables AS (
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
            CASE WHEN attnotnull THEN ' NOT NULL' END,
            CASE WHEN attidentity <> '' OR pg_get_expr(adbin, adrelid) LIKE 'nextval(%' THEN ' IDENTITY' END),
            E',\\n' ORDER BY attnum),
        (SELECT ' INHERITS (' || min(inhparent::regclass::text) || ')' FROM pg_inherits WHERE inhrelid = attrelid))
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid IN (TABLE tables) AND attnum > 0 AND NOT attisdropped GROUP BY attrelid
    UNION ALL
    SELECT 4, oid, format('ALTER TABLE %s ADD %s;', conrelid::regclass, pg_get_constraintdef(oid))
    FROM pg_constraint WHERE conrelid IN (TABLE tables) AND contype IN ('p', 'f', 'c', 'x') AND conparentid = 0
    UNION ALL
    SELECT 5, indexrelid, pg_get_indexdef(indexrelid) || ';'
    FROM pg_index WHERE indrelid IN (TABLE tables) AND indisunique AND NOT indisprimary
) AS ddl (kind, oid, statement) ORDER BY kind, oid";

fn cause(error: ::postgres::Error) -> String {
    std::error::Error::source(&error).map_or(error.to_string(), |cause| format!("{error}: {cause}"))
}

pub(super) fn open(url: &str) -> Result<Box<dyn Dialect>, String> {
    let mut config: Config = url.parse().map_err(|_| "expected postgres://[USER[:PASSWORD]@]HOST[:PORT]/DATABASE")?;
    let mut client = config.connect_timeout(CONNECT_TIMEOUT).connect(NoTls).map_err(cause)?;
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

    fn select(&self, column: &str, ty: &Type) -> String {
        match ty {
            Type::Bytes => self.quote(column),
            Type::List(_) | Type::Set(_) => format!("to_json({}::text[])::text", self.quote(column)),
            _ => format!("{}::text", self.quote(column)),
        }
    }
}

fn value(row: &Row, at: usize) -> Result<Value, ::postgres::Error> {
    let value = match *row.columns()[at].type_() {
        Native::BYTEA => row.try_get::<_, Option<Vec<u8>>>(at)?.map(Value::Bytes),
        Native::INT4 => row.try_get::<_, Option<i32>>(at)?.map(Value::from),
        Native::INT8 => row.try_get::<_, Option<i64>>(at)?.map(Value::Int),
        _ => row.try_get::<_, Option<String>>(at)?.map(Value::Text),
    };
    Ok(value.unwrap_or_default())
}
