//! Guessed patterns, for a schema that comes with no workload.

use super::mapping::{Mapped, Mapping, Part};
use super::names::{self, Names};
use super::yaml::{Pattern, list, map, text};

const ABOUT: &str = "A guess";
const READ_RATE: &str = "10/s";
const PAGE: u64 = 50;
const DAYS_A_YEAR: u64 = 365;

pub(super) fn patterns(mapping: &Mapping<'_>) -> Vec<Pattern> {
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
        // As many again in a year.
        let rate = ("rate", format!("{}/day", mapped.count.div_ceil(DAYS_A_YEAR).max(1)));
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
        for reference in mapped.references.iter().enumerate().filter(|(at, _)| mapped.key != [Part::Reference(*at)]) {
            let (name, target) = (&reference.1.name, reference.1.target);
            add(format!("{}_by_{name}", names::plural(&own)), true, listing(mapped, name, target));
        }
        add(format!("add_{own}"), false, vec![("insert", entity.clone()), rate.clone()]);
        let parts = mapped.fields.iter().enumerate().filter(|(at, _)| !mapped.key.contains(&Part::Column(*at)));
        let set: Vec<String> = parts.filter_map(|(_, field)| field.clone()).collect();
        if !set.is_empty() {
            add(format!("edit_{own}"), false, vec![("update", entity), ("set", list(set)), rate]);
        }
    }
    patterns
}
