//! Guessed patterns, for a schema that comes with no workload.

use super::database::Access;
use super::mapping::{Mapped, Mapping, Part};
use super::names::{self, Names};
use super::yaml::{Pattern, list, map, text};
use crate::model::Rate;

const ABOUT: &str = "A guess";
pub(super) const READ_RATE: &str = "10/s";
const PAGE: u64 = 50;
const DAYS_A_YEAR: u64 = 365;

/// As many records again in a year.
pub(super) fn write_rate(mapped: &Mapped<'_>) -> String {
    format!("{}/day", mapped.count.div_ceil(DAYS_A_YEAR).max(1))
}

/// The calls that were counted, or else guesses.
pub(super) fn patterns(mapping: &Mapping<'_>, notes: &mut Vec<super::Note>) -> Vec<Pattern> {
    let is_counted =
        mapping.entities().any(|(_, mapped)| mapped.table.accesses.iter().any(|access| access.rate.is_some()));
    let (mut patterns, mut taken) = (if is_counted { Vec::new() } else { guessed(mapping) }, Names::default());
    patterns.iter().for_each(|pattern| _ = taken.claim(std::slice::from_ref(&pattern.name)));
    for (at, mapped) in mapping.entities() {
        for access in mapped.table.accesses.iter().filter(|access| access.rate.is_some() == is_counted) {
            let found = spelled(mapping, at, access);
            let lost = format!("skipped calls on {}: they name a field that no sample has", mapped.table.name);
            notes.extend((found.is_none() && is_counted).then(|| mapping.database.file.note(mapped.table.line, lost)));
            let Some((name, body)) = found.filter(|(_, body)| patterns.iter().all(|it| it.body != *body)) else {
                continue;
            };
            let origin = Some(mapping.database.file.note(mapped.table.line, ""));
            patterns.push(Pattern {
                name: taken.claim(&[name]),
                is_read: access.verb == "from",
                body,
                origin,
                sql: None,
            });
        }
    }
    patterns
}

/// A name and a body for a call; `None` if it names a column that is gone, or is the read by key that is guessed anyway.
fn spelled(mapping: &Mapping<'_>, at: usize, access: &Access) -> Option<(String, String)> {
    let mapped = &mapping.tables[at];
    let path = |name: &String| Some(mapping.path(at, mapped.table.column(name)?));
    let paths = |names: &[String]| names.iter().map(path).collect::<Option<Vec<_>>>();
    let tested = paths(&Vec::from_iter(access.tests.iter().map(|(name, _)| name.clone())))?;
    let test = |(path, (_, operator)): (&String, &(String, &str))| {
        let side = [(">", "_from"), ("<", "_to")]
            .into_iter()
            .find(|(sign, _)| operator.starts_with(sign))
            .unwrap_or_default()
            .1;
        format!("{path} {operator} :{}{side}", path.replace('.', "_"))
    };
    let is_equal = |column: &usize| {
        access.tests.iter().any(|(name, operator)| *operator == "=" && mapped.table.column(name) == Some(*column))
    };
    let (key, is_read) = (mapping.key_columns(at), access.verb == "from");
    let is_by_key = !key.is_empty() && key.iter().all(is_equal);
    if is_read && is_by_key && access.rate.is_none() {
        return None;
    }
    let order = access.order.iter().map(|(name, descends)| Some(path(name)? + if *descends { " desc" } else { "" }));
    let lists = [
        (
            "where",
            if is_by_key && !is_read { Vec::new() } else { tested.iter().zip(&access.tests).map(test).collect() },
        ),
        ("order_by", order.collect::<Option<_>>()?),
        ("set", paths(&access.set)?),
        ("increment", paths(&access.increment)?),
    ];
    let mut keys = vec![(access.verb, text(&mapped.name))];
    keys.extend(lists.into_iter().filter(|(_, items)| !items.is_empty()).map(|(key, items)| (key, list(items))));
    match access.rate {
        Some(rate) => {
            keys.extend(access.limit.filter(|_| !is_by_key).map(|limit| ("limit", limit.to_string())));
            keys.push(("rate", Rate::per_second(rate).to_string()));
        }
        None if is_read => keys.extend([
            ("limit", PAGE.to_string()),
            ("paged", "true".into()),
            ("rate", READ_RATE.into()),
            ("about", text(ABOUT)),
        ]),
        None => keys.extend([("rate", write_rate(mapped)), ("about", text(ABOUT))]),
    }
    let mut by = Vec::from_iter(tested.iter().filter(|_| !is_by_key).filter_map(|path| path.split('.').next()));
    by.dedup();
    let (own, by) =
        (names::snake(&mapped.name), if by.is_empty() { String::new() } else { format!("_by_{}", by.join("_")) });
    let stem = match access.verb {
        "from" if is_by_key => own,
        "from" => names::plural(&own),
        verb => format!("{verb}_{own}"),
    };
    Some((names::snake(&(stem + &by)), map(keys)))
}

fn guessed(mapping: &Mapping<'_>) -> Vec<Pattern> {
    let (mut taken, mut patterns) = (Names::default(), Vec::new());
    let mut add = |name: String, is_read: bool, mut keys: Vec<(&str, String)>| {
        keys.push(("about", text(ABOUT)));
        patterns.push(Pattern { name: taken.claim(&[name]), is_read, body: map(keys), origin: None, sql: None });
    };
    // The conditions that name a record of `table` at the end of `route`.
    let naming = |route: &str, table: usize| {
        let own = mapping.key_columns(table).into_iter().map(|column| mapping.path(table, column));
        let paths = own.chain(mapping.tables[table].surrogate.clone()).map(|path| format!("{route}{path}"));
        list(paths.map(|path| format!("{path} = :{}", path.replace('.', "_"))))
    };
    let listing = |from: &Mapped<'_>, name: &str, table: usize| {
        let conditions = naming(&format!("{name}."), table);
        vec![
            ("from", text(&from.name)),
            ("where", conditions),
            ("limit", PAGE.to_string()),
            ("paged", "true".into()),
            ("rate", READ_RATE.into()),
        ]
    };
    for (at, mapped) in mapping.tables.iter().enumerate() {
        let rate = ("rate", write_rate(mapped));
        if let (true, [near, far]) = (mapped.is_junction, &mapped.references[..]) {
            for (near, far) in [(near, far), (far, near)] {
                let (from, owner) = (&mapping.tables[far.target], names::snake(&mapping.tables[near.target].name));
                add(format!("{}_of_{owner}", far.name), true, listing(from, &near.name, near.target));
            }
            let link = text(&format!("{}.{}", mapping.tables[near.target].name, far.name));
            add(format!("add_{}", names::snake(&mapped.table.name)), false, vec![("link", link), rate]);
            continue;
        }
        let (own, entity) = (names::snake(&mapped.name), text(&mapped.name));
        add(own.clone(), true, vec![("from", entity.clone()), ("where", naming("", at)), ("rate", READ_RATE.into())]);
        // What is no table of SQL can only be read as its keys allow.
        let references =
            mapped.references.iter().enumerate().filter(|(_, it)| mapping.database.is_relational || it.source.cascades);
        for reference in references.filter(|(at, _)| mapped.key != [Part::Reference(*at)]) {
            let (name, target) = (&reference.1.name, reference.1.target);
            add(format!("{}_by_{name}", names::plural(&own)), true, listing(mapped, name, target));
        }
        add(format!("add_{own}"), false, vec![("insert", entity.clone()), rate.clone()]);
        let parts = mapped.fields.iter().enumerate().filter(|(at, _)| !mapped.key.contains(&Part::Column(*at)));
        let is_counter =
            |at: usize| mapped.table.accesses.iter().any(|it| it.increment.contains(&mapped.table.columns[at].name));
        let set: Vec<String> =
            parts.filter(|(at, _)| !is_counter(*at)).filter_map(|(_, field)| field.clone()).collect();
        if !set.is_empty() {
            add(format!("edit_{own}"), false, vec![("update", entity), ("set", list(set)), rate]);
        }
    }
    patterns
}
