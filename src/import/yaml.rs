//! The model file.

use super::Note;
use super::database::{Column, Table};
use super::mapping::{Mapped, Mapping, Part, Reference};
use crate::text::words::grouped;
use crate::value::Type;

/// The pairs that each record is guessed to be in, where a junction table's rows are not known.
const GUESSED_PAIRS: f64 = 3.0;
/// A longer declared length says only that the column has no real bound.
const LONGEST_BOUND: u64 = 65_535;

/// A read or write, as a line of the file.
pub(super) struct Pattern {
    pub(super) name: String,
    pub(super) is_read: bool,
    pub(super) body: String,
    /// Where its statement is.
    pub(super) origin: Option<Note>,
    pub(super) sql: Option<String>,
}

/// What YAML takes for the end of a line, or allows in no file.
pub(super) fn is_unprintable(letter: char) -> bool {
    letter.is_control() || ['\u{2028}', '\u{2029}', '\u{feff}', '\u{fffe}', '\u{ffff}'].contains(&letter)
}

/// A scalar that is read as this text.
pub(super) fn text(value: &str) -> String {
    let is_plain = value.starts_with(|letter: char| letter.is_alphabetic() || letter == '_')
        && value.chars().all(|letter| letter.is_alphanumeric() || " _.=<>!():-".contains(letter))
        && !value.ends_with([' ', ':'])
        && !value.contains(": ")
        && !["null", "true", "false"].contains(&value.to_lowercase().as_str());
    let escaped = value.chars().map(|letter| match letter {
        '"' | '\\' => format!("\\{letter}"),
        _ if is_unprintable(letter) => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.to_string(),
    });
    if is_plain { value.to_owned() } else { format!("\"{}\"", escaped.collect::<String>()) }
}

pub(super) fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!("[{}]", Vec::from_iter(items.into_iter().map(|item| text(item.as_ref()))).join(", "))
}

/// The values are YAML already.
pub(super) fn map(entries: impl IntoIterator<Item = (impl AsRef<str>, String)>) -> String {
    let entries = entries.into_iter().map(|(key, value)| format!("{}: {value}", text(key.as_ref())));
    format!("{{{}}}", Vec::from_iter(entries).join(", "))
}

/// Three digits are as many as an estimate can use.
pub(super) fn number(value: f64) -> String {
    format!("{value:.2e}").parse().unwrap_or(value).to_string()
}

fn percentage(share: f64) -> String {
    format!("{}%", number(100.0 * share.clamp(0.0, 1.0)))
}

pub(super) fn file(name: &str, mapping: &Mapping<'_>, patterns: &[Pattern], notes: &[Note]) -> String {
    let mut lines = vec![
        match mapping.database.is_relational {
            true => "# Imported from SQL. `table`, `column` and `columns` tell `migrate` where each value comes from."
                .to_owned(),
            false => "# Imported from a NoSQL schema, or from its data.".to_owned(),
        },
        "# A design is as good as its counts, rates and bounds: correct whatever is marked as a guess.".to_owned(),
        format!(
            "name: {}\n\nentities:",
            text(&name.replace(is_unprintable, " ").chars().take(100).collect::<String>())
        ),
    ];
    mapping.entities().for_each(|(_, mapped)| lines.extend(entity(mapping, mapped)));
    let relationships = mapping.tables.iter().flat_map(|mapped| match (mapped.is_junction, &mapped.references[..]) {
        (true, [near, far]) => vec![junction(mapping, mapped, near, far)],
        (_, references) => references.iter().map(|held| relationship(mapping, mapped, held)).collect(),
    });
    let relationships: Vec<String> = relationships.map(|entry| format!("  - {entry}")).collect();
    lines.extend((!relationships.is_empty()).then(|| "\nrelationships:".to_owned()).into_iter().chain(relationships));
    for (section, is_read) in [("reads", true), ("writes", false)] {
        let mut held = patterns.iter().filter(|pattern| pattern.is_read == is_read).peekable();
        lines.push(format!("\n{section}:{}", if held.peek().is_none() { " {}" } else { "" }));
        for Pattern { name, body, sql, .. } in held {
            lines.extend(sql.iter().map(|sql| format!("  # {}", sql.replace(is_unprintable, " "))));
            lines.push(format!("  {}: {body}", text(name)));
        }
    }
    lines.extend((!notes.is_empty()).then(|| "\n# Skipped, or said less exactly than in SQL:".to_owned()));
    lines.extend(notes.iter().map(|note| format!("#   {note}")));
    lines.join("\n") + "\n"
}

fn table_name(table: &Table) -> String {
    table.schema.as_ref().map_or_else(|| text(&table.name), |schema| list([schema, &table.name]))
}

fn entity(mapping: &Mapping<'_>, mapped: &Mapped<'_>) -> Vec<String> {
    let names = |parts: &[Part]| list(parts.iter().map(|part| mapped.part_name(*part)));
    let mut lines = vec![format!("  {}:", text(&mapped.name))];
    let is_relational = mapping.database.is_relational;
    lines.extend(is_relational.then(|| format!("    table: {}", table_name(mapped.table))));
    lines.extend(mapped.table.about.iter().map(|about| format!("    about: {}", text(about))));
    lines.push(format!(
        "    count: {}{}",
        mapped.count,
        if mapped.table.rows == Some(mapped.count) { "" } else { " # a guess" }
    ));
    let key = mapped.surrogate.as_ref().map_or_else(|| names(&mapped.key), |id| list([id]));
    lines.extend((key != "[id]").then(|| format!("    key: {key}")));
    let partial = mapped
        .partial_uniques
        .iter()
        .map(|(parts, conditions)| map([("fields", names(parts)), ("where", list(conditions))]));
    let together: Vec<String> =
        mapped.uniques.iter().filter(|parts| parts.len() > 1).map(|parts| names(parts)).chain(partial).collect();
    lines.extend((!together.is_empty()).then(|| format!("    unique: [{}]", together.join(", "))));
    let retention = mapped
        .table
        .retention
        .as_ref()
        .and_then(|(name, keep)| Some((mapped.fields[mapped.table.column(name)?].as_ref()?, keep)));
    lines.extend(retention.map(|(field, keep)| format!("    retention: {{field: {}, keep: {keep}s}}", text(field))));
    let has_fields = mapped.surrogate.is_some() || mapped.fields.iter().any(Option::is_some);
    lines.push(format!("    fields:{}", if has_fields { "" } else { " {}" }));
    lines.extend(
        mapped
            .surrogate
            .iter()
            .map(|id| format!("      {id}: {{type: int, monotonic: true}} # no column: `migrate` numbers the rows")),
    );
    let fields = mapped.fields.iter().zip(&mapped.table.columns).enumerate().filter_map(|(at, (name, column))| {
        let mut keys = field(mapped, at, column);
        keys.retain(|(key, _)| is_relational || *key != "column");
        Some((name.as_deref()?, map(keys)))
    });
    lines.extend(
        nested(&Vec::from_iter(fields)).into_iter().map(|(name, body)| format!("      {}: {body}", text(name))),
    );
    lines
}

/// Fields, with those whose names share a part before a dot as one object.
fn nested<'n>(fields: &[(&'n str, String)]) -> Vec<(&'n str, String)> {
    let groups = grouped(fields, |(name, _)| name.split('.').next().unwrap_or(name));
    let entry = |(head, members): (&'n str, Vec<&(&'n str, String)>)| {
        let inner =
            Vec::from_iter(members.iter().filter_map(|(name, body)| Some((name.split_once('.')?.1, body.clone()))));
        (
            head,
            if inner.is_empty() {
                members[0].1.clone()
            } else {
                map([("type", "object".to_owned()), ("fields", map(nested(&inner)))])
            },
        )
    };
    groups.into_iter().map(entry).collect()
}

fn field(mapped: &Mapped<'_>, at: usize, column: &Column) -> Vec<(&'static str, String)> {
    let (facts, scalar) = (&column.facts, column.ty.element().unwrap_or(&column.ty));
    let mut keys = vec![("type", column.ty.to_string())];
    if let Type::Decimal { scale } = scalar {
        keys.push(("scale", scale.to_string()));
    }
    keys.extend((*scalar == Type::Enum).then(|| ("values", list(&column.values))));
    if matches!(scalar, Type::String | Type::Bytes | Type::Json) {
        let bound = column.length.filter(|length| *length <= LONGEST_BOUND);
        keys.extend(facts.sizes.map(|(mean, _)| ("size", mean.round().to_string())));
        keys.extend(bound.max(facts.sizes.map(|(_, most)| most)).map(|most| ("max_size", most.to_string())));
    }
    keys.extend(
        facts.items.iter().flat_map(|(mean, most)| [("items", number(*mean)), ("max_items", most.max(&1).to_string())]),
    );
    let is_unique = mapped.uniques.contains(&vec![Part::Column(at)]);
    if column.ty.is_ordered() && !is_unique && mapped.key != [Part::Column(at)] {
        keys.extend(facts.distinct.filter(|distinct| *distinct > 0).map(|distinct| ("distinct", distinct.to_string())));
        keys.extend(facts.hottest.map(|share| ("hottest", percentage(share))));
    }
    keys.extend(mapped.is_optional(at).then(|| ("optional", facts.absent.map_or("true".to_owned(), percentage))));
    keys.extend(mapped.is_folded(at).then(|| ("case", "insensitive".to_owned())));
    keys.extend(is_unique.then(|| ("unique", "true".to_owned())));
    keys.extend((column.rises && column.ty.is_ordered()).then(|| ("monotonic", "true".to_owned())));
    keys.push(("column", text(&column.name)));
    keys.extend(column.about.iter().map(|about| ("about", text(about))));
    keys
}

fn columns(mapping: &Mapping<'_>, mapped: &Mapped<'_>, references: &[&Reference<'_>]) -> (&'static str, String) {
    let columns = references.iter().flat_map(|reference| mapping.reference_columns(reference));
    ("columns", list(columns.map(|at| &mapped.table.columns[at].name)))
}

fn largest(key: &'static str, reference: &Reference<'_>) -> Option<(&'static str, String)> {
    Some((key, reference.source.largest.filter(|largest| *largest > 0 && !reference.is_unique)?.to_string()))
}

fn relationship(mapping: &Mapping<'_>, child: &Mapped<'_>, reference: &Reference<'_>) -> String {
    let mut keys = vec![
        ("kind", if reference.is_unique { "one-to-one" } else { "one-to-many" }.to_owned()),
        ("from", text(&format!("{}.{}", mapping.tables[reference.target].name, reference.inverse))),
        ("to", text(&format!("{}.{}", child.name, reference.name))),
    ];
    keys.extend(largest("largest", reference));
    // A rounded share could give a parent of one child a little more than one.
    let absent = reference.columns().filter_map(|at| child.table.columns[at].facts.absent).reduce(f64::max);
    let absent = absent.filter(|_| !reference.is_unique).map_or("true".to_owned(), percentage);
    keys.extend(reference.is_optional.then_some(("optional", absent)));
    keys.extend(reference.is_owned.then(|| ("owned", "true".to_owned())));
    keys.extend(mapping.database.is_relational.then(|| columns(mapping, child, &[reference])));
    map(keys)
}

fn junction(mapping: &Mapping<'_>, mapped: &Mapped<'_>, near: &Reference<'_>, far: &Reference<'_>) -> String {
    let (from, to) = (&mapping.tables[near.target], &mapping.tables[far.target]);
    let measured = mapped.table.rows.zip(from.table.rows).map(|(pairs, records)| pairs as f64 / records.max(1) as f64);
    let most = near.source.largest.map_or(f64::INFINITY, |largest| largest as f64);
    let avg = measured.map_or(GUESSED_PAIRS, |avg| number(avg).parse().unwrap_or(avg).min(most));
    let mut keys = vec![
        ("kind", "many-to-many".to_owned()),
        ("from", text(&format!("{}.{}", from.name, far.name))),
        ("to", text(&format!("{}.{}", to.name, near.name))),
        ("avg", avg.to_string()),
    ];
    keys.extend(largest("largest", near).into_iter().chain(largest("inverse_largest", far)));
    if mapping.database.is_relational {
        keys.extend([("table", table_name(mapped.table)), columns(mapping, mapped, &[near, far])]);
    }
    map(keys) + if measured.is_some() { "" } else { " # avg is a guess" }
}
