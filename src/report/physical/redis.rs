//! Redis: the keys of each entity, with what each holds.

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
            let branches = keys
                .into_iter()
                .map(|key| Branch { label: describe(subject, schema, &samples, key), branches: Vec::new() });
            Branch { label: Text::strong(entity).then(Text::quiet(format!(" {size}"))), branches: branches.collect() }
        });
    Some(vec![
        Block::caption("The keys that hold each entity's records, or point to them."),
        Block::Tree(entities.collect()),
    ])
}

fn describe(subject: &ReportedDesign<'_>, schema: &Schema, samples: &Samples, key: &StructureReport) -> Text {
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
        ("ordered by", Text::codes(&key.sort_key)),
        ("holds", Text::codes(values)),
        ("read by", Text::codes(subject.readers(&key.name))),
        ("such as", Text::codes(example.filter(|name| *name != key.container).map(|name| shortened(name, KEY_SHOWN)))),
    ];
    let details = details.into_iter().filter(|(_, text)| !text.is_empty());
    let details = details.map(|(lead, text)| Text::quiet(format!("{lead} ")).then(text));
    head.then(Text::quiet(format!(" {}", facts.join(", ")))).below(Text::stacked(details))
}
