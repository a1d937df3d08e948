//! Redis: the keys of each entity, with what each holds.

use std::collections::BTreeSet;

use super::samples::{Samples, shortened};
use super::{find, is_derived};
use crate::design::StructureReport;
use crate::report::ReportedDesign;
use crate::report::document::{Block, Branch, Text, Tone};
use crate::structure::Schema;
use crate::text::words::{bytes, count, expiry, grouped};

const KEY_SHOWN: usize = 100;

pub fn draw(subject: &ReportedDesign<'_>, schema: &Schema) -> Option<Vec<Block>> {
    let samples = Samples::of(subject);
    let entities =
        grouped(&subject.design.structures, |structure| &structure.entity).into_iter().map(|(entity, keys)| {
            let size = bytes(keys.iter().map(|key| key.bytes).sum());
            // A sorted set by score is two structures: its members, and their order.
            let branches = grouped(keys, |key| &key.container).into_iter().filter_map(|(_, parts)| {
                Some(Branch { label: describe(subject, schema, &samples, &parts)?, branches: Vec::new() })
            });
            Branch { label: Text::strong(entity).then(Text::quiet(format!(" {size}"))), branches: branches.collect() }
        });
    Some(vec![
        Block::caption("The keys that hold each entity's records, or point to them."),
        Block::Tree(entities.collect()),
    ])
}

fn describe(
    subject: &ReportedDesign<'_>,
    schema: &Schema,
    samples: &Samples,
    parts: &[&StructureReport],
) -> Option<Text> {
    let (key, order) = (parts.first()?, parts.last()?);
    let structure = find(schema, &key.name);
    let keys = (key.records / key.partition_records.avg.max(1.0)).round();
    let mut facts = vec![format!("{} key{}", count(keys), if keys == 1.0 { "" } else { "s" }), bytes(key.bytes)];
    facts.extend(structure.is_some_and(is_derived).then(|| "derived".to_owned()));
    facts.extend(key.ttl_seconds.map(expiry));
    let head = Text::code(&key.container).then(" ").then(Text::badge(Tone::Note, &key.kind));

    let shape = structure.map(|structure| &structure.shape);
    let values = shape.iter().flat_map(|shape| &shape.columns[shape.key_len()..]).map(|column| &column.name);
    let example = samples.records(&key.name).first().and_then(|record| record["key"].as_str());
    let details = [
        ("ordered by", Text::codes(&order.sort_key)),
        ("holds", Text::codes(values)),
        ("read by", Text::codes(parts.iter().flat_map(|part| subject.readers(&part.name)).collect::<BTreeSet<_>>())),
        ("such as", Text::codes(example.filter(|name| *name != key.container).map(|name| shortened(name, KEY_SHOWN)))),
    ];
    let details = details.into_iter().filter(|(_, text)| !text.is_empty());
    let details = details.map(|(lead, text)| Text::quiet(format!("{lead} ")).then(text));
    Some(head.then(Text::quiet(format!(" {}", facts.join(", ")))).below(Text::stacked(details)))
}
