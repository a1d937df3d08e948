//! Tables that hold another's records under a second key, which a model says as reads of the one entity.

use crate::import::database::{Access, Database, Table};
use crate::import::names;

/// Words that make a part of a key a bucket or a shard, which a design chooses by itself.
const SPREADS: [&str; 8] = ["bucket", "shard", "year", "month", "week", "day", "hour", "yyyy"];

fn key(table: &Table) -> &[String] {
    table.primary.as_ref().map_or(&[], |key| &key.columns)
}

fn is_spread(name: &str) -> bool {
    SPREADS.iter().any(|word| name.to_lowercase().contains(word))
}

/// What stands before `_by_`.
fn stem(table: &Table) -> String {
    let name = names::snake(&table.name);
    names::entity(name.split("_by_").next().unwrap_or(&name))
}

/// Whether `copy` names the records of `home`, and says so by its name, or else has little that `home` lacks.
fn is_copy(copy: &Table, home: &Table) -> bool {
    let has = |table: &Table, name: &String| table.columns.iter().any(|column| column.name == *name);
    let columns = Vec::from_iter(
        copy.columns.iter().map(|column| &column.name).filter(|name| has(home, name) || !is_spread(name)),
    );
    let shared = columns.iter().filter(|name| has(home, name)).count();
    let is_named = (names::snake(&copy.name).contains("_by_") || copy.name == home.name) && stem(copy) == stem(home);
    if let [holder] = &copy.foreign_keys[..] {
        // A list inside a record, of records that also have a table.
        let listed = copy.name.rsplit(' ').next().map(names::entity).is_some_and(|name| name == stem(home));
        let mut own = columns.iter().filter(|name| !holder.columns.contains(name));
        return listed && home.foreign_keys.is_empty() && own.all(|name| has(home, name));
    }
    // Any two tables may have an `id` and a `name`.
    let names_records =
        key(home).iter().all(|name| has(copy, name)) && key(home).iter().any(|name| !name.eq_ignore_ascii_case("id"));
    // Only their counts can show that further columns are a relative's, and not those of another kind of record.
    let is_as_many = copy.rows.zip(home.rows).is_some_and(|(copies, records)| copies.abs_diff(records) <= records / 5);
    let is_covered = shared == columns.len() || is_as_many && 2 * shared >= columns.len();
    let is_alike = names_records && key(copy) != key(home) && shared > key(home).len() && is_covered;
    let has_counters =
        [copy, home].iter().any(|table| table.accesses.iter().any(|access| !access.increment.is_empty()));
    !key(home).is_empty() && copy.foreign_keys.is_empty() && !has_counters && (is_named || is_alike)
}

pub(super) fn fold(database: &mut Database) {
    // A home has the plainer name, the shorter key and the most columns.
    let rank = |table: &Table| {
        (
            table.foreign_keys.len(),
            names::snake(&table.name).contains("_by_"),
            key(table).len(),
            usize::MAX - table.columns.len(),
        )
    };
    let mut order = Vec::from_iter(0..database.tables.len());
    order.sort_by_key(|at| rank(&database.tables[*at]));
    let (mut homes, mut is_kept) = (Vec::<usize>::new(), vec![true; order.len()]);
    for at in order {
        let copy = database.tables[at].clone();
        // A list comes right after the table that it is in, and goes with that.
        let holder = copy
            .foreign_keys
            .first()
            .and_then(|key| database.tables[..at].iter().rposition(|it| it.name == key.target.name));
        if holder.is_some_and(|holder| !is_kept[holder]) {
            is_kept[at] = false;
            continue;
        }
        let Some(home) = homes.iter().copied().find(|home| is_copy(&copy, &database.tables[*home])) else {
            homes.push(at);
            continue;
        };
        let message = format!(
            "{} is guessed to be a copy of {}, and becomes a read of it",
            copy.name, database.tables[home].name
        );
        database.notes.push(database.file.note(copy.line, message));
        if holder.is_none() {
            absorb(&mut database.tables[home], copy);
        }
        is_kept[at] = false;
    }
    let stems = Vec::from_iter(homes.iter().map(|at| stem(&database.tables[*at])));
    let referred =
        Vec::from_iter(database.tables.iter().flat_map(|it| &it.foreign_keys).map(|key| key.target.name.clone()));
    for (at, own) in homes.iter().zip(&stems).filter(|(_, own)| stems.iter().filter(|other| other == own).count() == 1)
    {
        let name = &mut database.tables[*at].name;
        if names::snake(name).contains("_by_") && !referred.contains(name) {
            name.clone_from(own);
        }
    }
    let mut is_kept = is_kept.into_iter();
    database.tables.retain(|_| is_kept.next().unwrap_or(true));
}

fn absorb(home: &mut Table, copy: Table) {
    let by_key = Access {
        verb: "from",
        tests: key(&copy).iter().map(|name| (name.clone(), "=")).collect(),
        ..Access::default()
    };
    let mut accesses = if copy.accesses.is_empty() { vec![by_key] } else { copy.accesses };
    for access in &mut accesses {
        for (name, operator) in &mut access.tests {
            let holder =
                home.column(&names::plural(name)).map(|at| &home.columns[at]).filter(|it| it.ty.element().is_some());
            holder.inspect(|holder| (*name, *operator) = (holder.name.clone(), "contains"));
        }
        access.tests.retain(|(name, _)| home.column(name).is_some() || !is_spread(name));
    }
    // A copy that has been measured may hold its relatives' fields, which are not the record's.
    let is_own = |name: &str| {
        home.column(name).is_none()
            && home.column(&names::plural(name)).is_none()
            && !is_spread(name)
            && copy.rows.is_none()
    };
    home.columns.extend(Vec::from_iter(copy.columns.into_iter().filter(|column| is_own(&column.name))));
    home.accesses.extend(accesses.into_iter().filter(|access| !access.tests.is_empty() || !access.order.is_empty()));
}

/// Drops a field such as `author_name` beside `author_id`, since a design decides by itself what to copy.
pub(super) fn drop_relatives_fields(database: &mut Database) {
    for at in 0..database.tables.len() {
        let (table, mut copies) = (&database.tables[at], Vec::new());
        for reference in table.foreign_keys.iter().filter(|key| !key.cascades) {
            let Some(target) = database.tables.iter().find(|it| it.name == reference.target.name) else { continue };
            let lead = names::snake(&target.name);
            let lead = [names::snake(&names::entity(&lead)), lead];
            let is_copy = |name: &&String| {
                let is_of = |own: &String| {
                    lead.iter().any(|lead| names::snake(name) == format!("{lead}_{}", names::snake(own)))
                };
                !reference.columns.contains(name) && target.columns.iter().any(|it| is_of(&it.name))
            };
            let is_used = |name: &String| {
                let accesses = table
                    .accesses
                    .iter()
                    .flat_map(|it| it.tests.iter().map(|it| &it.0).chain(it.order.iter().map(|it| &it.0)));
                accesses
                    .chain(key(table))
                    .chain(table.uniques.iter().flat_map(|it| &it.columns))
                    .any(|used| used == name)
            };
            for name in table.columns.iter().map(|it| &it.name).filter(is_copy).filter(|name| !is_used(name)) {
                copies.push((
                    name.clone(),
                    format!("{}.{name} is guessed to be a copy from {}, and is left out", table.name, target.name),
                ));
            }
        }
        for (name, message) in copies {
            database.notes.push(database.file.note(database.tables[at].line, message));
            database.tables[at].columns.retain(|column| column.name != name);
        }
    }
}
