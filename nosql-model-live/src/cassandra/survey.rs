//! A keyspace's CQL, and the first rows of each table in the order of their tokens, which is a random one.

use std::ops::ControlFlow;
use std::sync::Arc;

use nosql_model_cassandra::CqlValue;
use scylla::response::PagingState;
use scylla::statement::Statement;

use super::connection::{Connection, execution_failed, response};
use super::session;
use crate::driver::runtime;
use crate::survey::{Sample, Survey};
use crate::{LiveError, Sandbox};

const PAGE_ROWS: i32 = 2000;

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn text(cell: Option<&CqlValue>) -> &str {
    if let Some(CqlValue::Text(text)) = cell { text } else { "" }
}

impl Connection {
    /// Shows each row to `visit` until that says to stop, and says whether there were no more.
    async fn walk(&self, cql: &str, mut visit: impl FnMut(&[CqlValue]) -> bool) -> Result<bool, LiveError> {
        let (statement, mut state) = (Statement::new(cql).with_page_size(PAGE_ROWS), PagingState::start());
        loop {
            let page = self.session().query_single_page(statement.clone(), (), state).await;
            let (page, next) = page.map_err(|error| execution_failed(cql, &error))?;
            match (response(page)?.rows.iter().all(|row| visit(row)), next.into_paging_control_flow()) {
                (true, ControlFlow::Continue(next)) => state = next,
                (is_whole, _) => return Ok(is_whole),
            }
        }
    }

    async fn sample(&self, keyspace: &str, table: &str) -> Result<Sample, LiveError> {
        let (name, mut sample) = (format!("{}.{}", quoted(keyspace), quoted(table)), Sample::of(table));
        let take = |row: &[CqlValue]| {
            sample.push(text(row.first()));
            sample.fullness() < 1.0
        };
        if self.walk(&format!("SELECT JSON * FROM {name}"), take).await? {
            return Ok(sample);
        }
        // The rows that were read are as much of the table as their tokens are of the ring.
        let [keyspace, table] = [keyspace, table].map(|name| CqlValue::Text(name.to_owned()));
        let columns = format!(
            "SELECT kind, position, column_name FROM system_schema.columns WHERE keyspace_name = {keyspace} AND table_name = {table}"
        );
        let mut key = self.query(&columns).await?.rows;
        key.retain(|column| text(column.first()) == "partition_key");
        key.sort_by_key(|column| column[1].to_string());
        let key = Vec::from_iter(key.iter().map(|column| quoted(text(column.last())))).join(", ");
        let mut last = f64::NAN;
        let note = |row: &[CqlValue]| {
            last = row.first().and_then(|token| token.to_string().parse().ok()).unwrap_or(last);
            true
        };
        self.walk(&format!("SELECT token({key}) FROM {name} LIMIT {}", sample.taken), note).await?;
        sample.rows = (sample.taken as f64 * u64::MAX as f64 / (last - i64::MIN as f64)) as u64;
        Ok(sample)
    }
}

pub(crate) fn survey(sandbox: &Sandbox) -> Result<Survey, LiveError> {
    if sandbox.name.is_empty() {
        return Err(LiveError::Url("name the keyspace".to_owned()));
    }
    runtime()?.block_on(async {
        let connection =
            Connection::over(Arc::new(session::open(&sandbox.url, sandbox.timeout).await?), sandbox.timeout);
        let (mut survey, mut tables) = (Survey::default(), Vec::new());
        // Each row has the keyspace, the kind of thing, its name and its statement.
        let describe = |row: &[CqlValue]| {
            survey.schema += &format!("{}\n", text(row.get(3)));
            tables.extend((text(row.get(1)) == "table").then(|| text(row.get(2)).trim_matches('"').to_owned()));
            true
        };
        connection.walk(&format!("DESCRIBE KEYSPACE {}", quoted(&sandbox.name)), describe).await?;
        for table in tables {
            survey.samples.push(connection.sample(&sandbox.name, &table).await?);
        }
        Ok(survey)
    })
}
