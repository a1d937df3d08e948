//! What a schema shows by itself. The restrictions are those of the CQL reference's "Data definition" and "Materialized
//! views".

use nosql_model_core::design::Severity::{Error, Note, Warning};
use nosql_model_core::native::{Lifetime, Name, NativeIndex, NativeSchema, NativeTable};

use super::COMPACTION;
use crate::indexes::VIEW;

/// The longest time to live: 20 years.
const LONGEST_TTL: u64 = 630_720_000;
/// Words that make a part of a partition key a period of time.
const PERIODS: [&str; 10] = ["bucket", "year", "month", "week", "day", "date", "hour", "yyyy", "period", "shard"];

pub(super) fn find(schema: &mut NativeSchema) {
    let tables = std::mem::take(&mut schema.tables);
    for table in &tables {
        refusals(schema, table);
        table.indexes.iter().for_each(|index| of_index(schema, table, index));
        doubts(schema, table);
    }
    schema.tables = tables;
}

fn type_of<'t>(table: &'t NativeTable, name: &Name) -> &'t str {
    table.types.get(&name.text).map_or("", |ty| &ty.spelled)
}

fn has_counters(table: &NativeTable) -> bool {
    table.columns.iter().flatten().any(|column| column.is_counter)
}

fn refusals(schema: &mut NativeSchema, table: &NativeTable) {
    let mut refuse =
        |message: String, fix: &str| schema.fault(Error, &table.name, format!("Cassandra refuses it: {message}"), fix);
    for name in table.key.names() {
        let (ty, is_record) =
            (type_of(table, name), table.types.get(&name.text).is_some_and(|ty| !ty.fields.is_empty()));
        if ["counter", "duration"].contains(&ty) {
            refuse(format!("`{}` is a {ty}, which can't be in a key", name.text), "Key it by another column.");
        } else if ["list<", "set<", "map<"].iter().any(|lead| ty.starts_with(lead))
            || (is_record && !ty.starts_with("frozen<"))
        {
            refuse(format!("`{}` is in the key, and is not frozen", name.text), "Declare it as `frozen<...>`.");
        }
    }
    let columns = || table.columns.iter().flatten();
    if let Some(other) = columns().find(|column| !column.is_counter).filter(|_| has_counters(table)) {
        refuse(
            format!("it has counters, and `{}` is neither one nor in the key", other.name.text),
            "Give the counters a table of their own.",
        );
    }
    if let Some(column) = columns().find(|column| column.is_static && table.key.sort.is_empty()) {
        refuse(format!("`{}` is static, and there is no clustering column", column.name.text), "Leave out `STATIC`.");
    }
    match table.lifetime {
        Lifetime::Seconds(_) if has_counters(table) => {
            refuse("counters can't expire".into(), "Delete old counters yourself, or keep the totals as numbers.")
        }
        Lifetime::Seconds(seconds) if seconds > LONGEST_TTL => {
            refuse("its time to live is over 20 years".into(), "Shorten it, or leave it out.")
        }
        _ => {}
    }
}

fn of_index(schema: &mut NativeSchema, table: &NativeTable, index: &NativeIndex) {
    let (name, in_base) = (&index.name.text, |name: &Name| table.key.names().any(|it| it.text == name.text));
    let lacking = table.key.names().find(|name| index.key.names().all(|it| it.text != name.text));
    let problem = match (index.kind == Some(VIEW), lacking) {
        _ if has_counters(table) => Some("its table has counters".to_owned()),
        (true, Some(lacking)) => Some(format!("its key lacks `{}`, which is in its table's", lacking.text)),
        (true, _) if index.key.names().filter(|name| !in_base(name)).count() > 1 => {
            Some("its key has more than one column from outside its table's".to_owned())
        }
        (false, _)
            if table.key.partition.len() == 1 && index.key.names().all(|it| it.text == table.key.partition[0].text) =>
        {
            Some("it is on the whole partition key".to_owned())
        }
        _ => None,
    };
    if let Some(problem) = problem {
        schema.fault(
            Error,
            &table.name,
            format!("Cassandra refuses `{name}`: {problem}"),
            "Drop it, or keep a table that the application writes.",
        );
    } else if index.kind == Some(VIEW) {
        let message = format!(
            "the materialized view `{name}` can drift from it with no error. Repair doesn't mend that, and `audit` doesn't check it"
        );
        schema.fault(
            Note,
            &table.name,
            message,
            "Compare the two now and then, or keep a table that the application writes.",
        );
    } else {
        schema.doubt(
            Note,
            &table.name,
            format!("a read by `{name}` asks every node, unless it gives the partition key too"),
            "Keep it for rare reads.",
        );
    }
}

fn doubts(schema: &mut NativeSchema, table: &NativeTable) {
    let (key, expires) = (&table.key, matches!(table.lifetime, Lifetime::Seconds(_)));
    let is_time = |name: &Name| ["timestamp", "timeuuid"].contains(&type_of(table, name));
    let is_period = |name: &Name| {
        type_of(table, name) == "date" || PERIODS.iter().any(|word| name.text.to_lowercase().contains(word))
    };
    if let Some((time, _)) =
        key.sort.first().filter(|(name, _)| is_time(name) && !expires && !key.partition.iter().any(is_period))
    {
        let message = format!("its partitions grow by `{}`, with no bucket of time and no time to live", time.text);
        schema.doubt(
            Warning,
            &table.name,
            message,
            "Put a period in the partition key, unless the rows of one stay under 100 MB.",
        );
    }
    if let Some((last, _)) =
        key.sort.last().filter(|(name, _)| type_of(table, name) == "timestamp" && !has_counters(table))
    {
        let message = format!("its key ends in `{}`, so two rows of one millisecond overwrite each other", last.text);
        schema.doubt(Note, &table.name, message, "End the key with an id, unless that is meant.");
    }
    if key.partition.iter().all(|name| type_of(table, name) == "boolean") {
        schema.doubt(
            Warning,
            &table.name,
            "its partition key has so few values that a few nodes hold all of it",
            "Add a column with many values to it.",
        );
    } else if key.partition.iter().all(is_period) && !key.sort.is_empty() {
        schema.doubt(
            Warning,
            &table.name,
            "its partition key is only a period, so one partition takes every new row",
            "Add a source or a shard to it.",
        );
    }
    if !expires && table.settings.get(COMPACTION).is_some_and(|class| class.to_lowercase().contains("timewindow")) {
        let message = "it is compacted by time windows, and has no `default_time_to_live`";
        schema.doubt(
            Note,
            &table.name,
            message,
            "Set one, or see that every write gives a TTL: one row without it keeps its whole file.",
        );
    }
}
