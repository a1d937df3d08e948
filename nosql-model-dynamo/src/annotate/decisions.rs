//! The reasons for a binding: its item collections and its GSIs.

use nosql_model_core::design::{Decision, Design};

use super::{BoundLayout, listed, report};
use crate::binding::Projection;
use crate::binding::definition::IndexDefinition;
use crate::capabilities::INCLUDED_PER_INDEX;
use crate::codec::Located;

/// The most that the busiest collection can take of a partition's throughput: all its members at their busiest.
pub(crate) fn utilization(design: &Design, members: &[Located<'_>]) -> f64 {
    members.iter().filter_map(|found| report(design, *found)).map(|report| report.hottest.utilization).sum()
}

pub(super) fn all(layout: BoundLayout<'_>, design: &Design) -> Vec<Decision> {
    let mut decisions: Vec<_> = layout.collections().iter().filter_map(|members| collection(design, members)).collect();
    for table in layout.codec.tables() {
        for index in table.indexes.iter().filter(|index| !index.is_local) {
            let is_member = |found: &Located<'_>| found.table.name == table.name && found.index == Some(index);
            decisions.extend(gsi(layout, index, &layout.codec.all().filter(is_member).collect::<Vec<_>>()));
        }
    }
    decisions
}

fn collection(design: &Design, members: &[Located<'_>]) -> Option<Decision> {
    let first = members.first()?;
    let key = first.keys?.partition.template(&first.structure.shape);
    let because = format!(
        "they have one partition key, and each one's sort key prefix keeps its queries apart; the busiest collection \
         takes at most {}% of a partition's throughput",
        (100.0 * utilization(design, members)).ceil()
    );
    Some(Decision::new(first.container(), format!("item collection {key} gathers {}", listed(members)), because))
}

fn gsi(layout: BoundLayout<'_>, index: &IndexDefinition, members: &[Located<'_>]) -> Option<Decision> {
    let first = members.first()?;
    let keys = match (first.keys, members.len()) {
        (None, _) => "its key attributes are never absent or empty in an entry, and no other item type has them all",
        (_, 1) => "an item has one key in each GSI",
        _ => "an item has one key in each GSI, so different item types can share one",
    };
    let projection = match &index.projection {
        Projection::KeysOnly => "the keys hold all that is read".to_owned(),
        Projection::Include(names) => format!("besides the keys, reads need {}", names.join(", ")),
        Projection::All
            if members
                .iter()
                .any(|it| layout.usage(*it).is_some_and(|usage| usage.fetched.len() > INCLUDED_PER_INDEX)) =>
        {
            "it projects whole items, as it must when reads need more names than INCLUDE takes".to_owned()
        }
        Projection::All => "it projects whole items".to_owned(),
    };
    let choice = format!("serves {}, projecting {}", listed(members), index.projection.type_name());
    Some(Decision::new(first.container(), choice, format!("{keys}; {projection}")))
}
