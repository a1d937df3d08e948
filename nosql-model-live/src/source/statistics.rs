//! Counting a table's rows and values.

use nosql_model::import::Table;
use nosql_model_core::value::{Type, Value};

use super::{Dialect, Reading, text};

pub(super) fn measure(dialect: &mut dyn Dialect, table: &mut Table, all: &[&Table]) -> Result<(), String> {
    let name = dialect.own_rows(table, all)?;
    let rows = numbers(dialect, &format!("SELECT count(*) FROM {name}"))?.first().copied().unwrap_or(0);
    table.rows = Some(rows);
    // The groups of one value, and the rows of the biggest.
    let groups = |dialect: &mut dyn Dialect, columns: &[String]| {
        let present = Vec::from_iter(columns.iter().map(|column| format!("{column} IS NOT NULL"))).join(" AND ");
        let counted = format!("SELECT count(*) AS size FROM {name} WHERE {present} GROUP BY {}", columns.join(", "));
        numbers(dialect, &format!("SELECT count(*), max(size) FROM ({counted}) AS counted"))
    };
    let readings =
        dialect.readings(table, &Vec::from_iter(table.columns.iter().map(|column| (&*column.name, &column.ty))))?;
    for (column, Reading { value: selected, .. }) in table.columns.iter_mut().zip(readings).filter(|_| rows > 0) {
        let is_sized = matches!(column.ty, Type::String | Type::Bytes | Type::Json);
        let length = if is_sized { dialect.length(&selected) } else { "0".to_owned() };
        let zero = if column.ty.is_time() {
            format!("CASE WHEN {selected} LIKE '0000-00-00%' THEN 1 END")
        } else {
            "NULL".to_owned()
        };
        let query = format!("SELECT count({selected}), sum({length}), max({length}), count({zero}) FROM {name}");
        let [present, bytes, longest, zeros] = numbers(dialect, &query)?[..] else { continue };
        if zeros > 0 {
            column.note_zero_dates(&format!("has {zeros} zero dates"));
        }
        column.facts.absent = Some(1.0 - (present - zeros) as f64 / rows as f64);
        column.facts.sizes = (is_sized && present > 0).then(|| (bytes as f64 / present as f64, longest));
        if column.ty.is_ordered() && column.ty != Type::Bytes && present > 0 {
            let [distinct, commonest] = groups(dialect, &[selected])?[..] else { continue };
            column.facts.distinct = Some(distinct);
            column.facts.hottest = (commonest > 1).then(|| commonest as f64 / present as f64);
        }
    }
    for key in table.foreign_keys.iter_mut().filter(|_| rows > 0) {
        let columns: Vec<String> = key.columns.iter().map(|column| dialect.quote(column)).collect();
        key.largest = groups(dialect, &columns)?.get(1).copied();
    }
    Ok(())
}

/// The one row of a query, with 0 for NULL.
fn numbers(dialect: &mut dyn Dialect, query: &str) -> Result<Vec<u64>, String> {
    let number = |value: &Value| text(value).parse().unwrap_or(0);
    Ok(dialect.all(query)?.iter().flatten().map(number).collect())
}
