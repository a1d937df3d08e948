//! What only Redis knows of a finished design.

use nosql_model_core::backend::Usage;
use nosql_model_core::design::{Decision, Design, StructureReport};
use nosql_model_core::structure::Schema;

use crate::binding::Kind;
use crate::codec::{Place, RedisCodec};
use crate::size::Footprint;
use crate::{Options, heat};

pub(crate) fn annotate(options: &Options, schema: &Schema, codec: &RedisCodec, usage: &[Usage], design: &mut Design) {
    for (((id, _), usage), report) in schema.structures().zip(usage).zip(&mut design.structures) {
        let place = codec.place(id);
        if place.is_ranking {
            continue;
        }
        design.totals.bytes += resize(
            &Footprint::new(&place.binding.after(&codec.prefix), place.shape, codec.hash_tags, &usage.average),
            report,
        );
        design.decisions.push(key_type(place));
    }
    design.totals.cluster = Some(heat::cluster(options, usage, design));
}

/// Sizes keys by their bound names, and sorted sets by the encoding that their members' number gives them. It
/// returns the change in bytes.
fn resize(footprint: &Footprint, report: &mut StructureReport) -> f64 {
    let partition = footprint.partition_bytes(report.partition_records, report.records);
    let before = report.bytes;
    report.partition_bytes = partition;
    report.bytes = partition.avg * report.records / report.partition_records.avg.max(1.0);
    report.bytes - before
}

fn key_type(place: Place<'_>) -> Decision {
    let because = match place.binding.kind {
        Kind::String => "a row has one value besides its key, and a string is the smallest type that holds it",
        Kind::Hash => "a row is found by its whole key, and its fields can be read and changed one by one",
        Kind::Set => {
            "its rows are only keys and no read wants them in order, so a set holds them in less memory than a sorted one"
        }
        Kind::List => {
            "a partition has few enough rows to lie side by side, which takes far less memory than a skiplist"
        }
        Kind::Zset if place.is_scored() => {
            "a double holds its one value exactly, so as the score it gives the order and the ranks with no second key"
        }
        Kind::Zset => {
            "members that sort by their bytes give ranges, pages and counts in logarithmic time, and are exact for \
             values that a score would round"
        }
    };
    let choice = format!("a {} at {}", place.binding.kind.name(), place.template());
    Decision::new(&place.binding.structure, choice, because)
}
