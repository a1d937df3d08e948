//! Ordering declarations by their own figures, and then by those of what they mention and are mentioned by.
//!
//! This is colour refinement. It uses ranks and no hashes, so that a small change to a figure seldom changes the order.

use std::cmp::Reverse;

use super::mentions::{Id, Walk};
use crate::estimate::Statistics;
use crate::model::{EntityId, Field, Model, Relationship, Side, Traffic};

/// Each round looks one mention further. Declarations that differ only beyond that hardly bear on each other's choices.
const ROUNDS: usize = 8;

/// The kind of a declaration, what puts it first among its kind, and its other figures.
type Figures = (usize, [Reverse<u64>; 3], String);

/// For each item, how many different ones are less.
fn ranks<T: Ord>(items: &[T]) -> Vec<usize> {
    let mut sorted = Vec::from_iter(items);
    sorted.sort();
    sorted.dedup();
    items.iter().map(|item| sorted.partition_point(|other| *other < item)).collect()
}

fn figures(model: &Model) -> Vec<Figures> {
    let statistics = Statistics::new(model);
    let size = |id: EntityId| {
        [statistics.records(id) as u64, model[id].fields.len() as u64, model[id].hops.len() as u64].map(Reverse)
    };
    // The bits of a number that isn't negative are in its order.
    let rate = |traffic: &Traffic| [traffic.rate.get().to_bits(), 0, 0].map(Reverse);
    let entities = model.entities().map(|(id, it)| {
        let kept = (it.retention.map(|it| (it.keep, it.totals)), it.cap.as_ref().map(|cap| cap.limit));
        (0, size(id), format!("{:?}", (it.count, it.growth, kept, it.durable)))
    });
    let fields = model.fields().map(|(_, it)| {
        let Field { ty, size: bytes, max_size, items, max_items, values, distinct, hottest, range, .. } = it;
        let (sizes, spread) = ((bytes, max_size, items, max_items), (values, distinct, hottest, range));
        let facts = (it.optional, it.absent, it.monotonic, it.generated);
        (1, size(it.entity), format!("{:?}", (ty, sizes, spread, facts)))
    });
    let relationships = model.relationships().map(|(_, it)| {
        let Relationship { kind, from, to, avg, optional, absent, owned, trusted, .. } = it;
        let sides = [from, to].map(|Side { max, largest, .. }| (max, largest));
        (2, size(to.entity), format!("{:?}", (kind, sides, avg, optional, absent, owned, trusted)))
    });
    let reads = model.reads().iter().map(|it| {
        let (hints, lag) = ((it.window, it.list_size, it.matches), (it.consistency, it.staleness, it.approximate));
        (3, rate(&it.traffic), format!("{:?}", (it.traffic, it.paged, it.max_limit, hints, lag)))
    });
    let writes =
        model.writes().iter().map(|it| (4, rate(&it.traffic), format!("{:?}", (it.traffic, it.atomic, it.batch))));
    let pins = model.pins().iter().map(|_| (5, Default::default(), String::new()));
    entities.chain(fields).chain(relationships).chain(reads).chain(writes).chain(pins).collect()
}

/// For each declaration, the role and the position of all that it mentions.
fn mentions(model: &Model) -> Vec<Vec<(String, usize)>> {
    let (first_field, first_relationship) = (model.entities.len(), model.entities.len() + model.fields.len());
    let (found, mut all) = (std::cell::RefCell::new(Vec::new()), Vec::new());
    let mut walk = Walk::new(|role: &str, id: Id<'_>| {
        let position = match id {
            Id::Entity(id) => id.index(),
            Id::Field(id) => first_field + id.index(),
            Id::Relationship(id) => first_relationship + id.index(),
        };
        found.borrow_mut().push((role.to_owned(), position));
    });
    let taken = |()| found.take();
    all.extend(model.entities.iter().map(|it| walk.entity(&mut it.clone())).map(taken));
    all.extend(model.fields.iter().map(|it| walk.field(&mut it.clone())).map(taken));
    all.extend(model.relationships.iter().map(|it| walk.relationship(&mut it.clone())).map(taken));
    all.extend(model.reads.iter().map(|it| walk.query(&mut it.query.clone())).map(taken));
    all.extend(model.writes.iter().map(|it| walk.write(&mut it.clone())).map(taken));
    all.extend(model.pins.iter().map(|it| walk.pin(&mut it.clone())).map(taken));
    all
}

/// The positions of the entities, fields, relationships, reads and writes, each in their new order. The largest and the
/// busiest come first.
pub(super) fn of(model: &Model) -> [Vec<u32>; 5] {
    let (mut colours, mentions) = (ranks(&figures(model)), mentions(model));
    let roles = ranks(&Vec::from_iter(mentions.iter().flatten().map(|(role, _)| role)));
    let edges = mentions.iter().enumerate().flat_map(|(from, all)| all.iter().map(move |(_, to)| (from, *to)));
    let edges = Vec::from_iter(edges.zip(roles));
    for _ in 0..ROUNDS {
        let mut refined = Vec::from_iter(colours.iter().map(|colour| (*colour, Vec::new())));
        for ((from, to), role) in edges.iter().copied() {
            refined[from].1.push((false, role, colours[to]));
            refined[to].1.push((true, role, colours[from]));
        }
        refined.iter_mut().for_each(|(_, neighbours)| neighbours.sort_unstable());
        if std::mem::replace(&mut colours, ranks(&refined)) == colours {
            break;
        }
    }
    let mut rest = &colours[..];
    let counts =
        [model.entities.len(), model.fields.len(), model.relationships.len(), model.reads.len(), model.writes.len()];
    counts.map(|count| {
        let (own, mut order) = (rest.split_off(..count).unwrap_or_default(), Vec::from_iter(0..count as u32));
        order.sort_by_key(|at| own[*at as usize]);
        order
    })
}
