//! How joined rows fall on the records that they pass through.
//!
//! Each entity has one busiest record, which is the `largest` of all its relationships. Its other records are alike.

use std::collections::BTreeSet;

use super::Statistics;
use crate::model::{EntityId, Hop, KeyPart, rerooted, reversed};

/// The joined rows of an entity's busiest record, and of each of its others.
#[derive(Clone, Copy, PartialEq)]
struct Split {
    busiest: f64,
    usual: f64,
}

impl Split {
    fn mean(self, records: f64) -> f64 {
        self.usual + (self.busiest - self.usual) / records.max(1.0)
    }
}

impl Statistics<'_> {
    /// The rows of `entity` joined along `expands`.
    pub(crate) fn tuples(&self, entity: EntityId, expands: &[Vec<Hop>]) -> f64 {
        let records = self.records(entity);
        match expands {
            [] => records,
            [route] if route.len() == 1 => records * self.fan(route[0]),
            _ => records * self.split(entity, expands.iter().map(Vec::as_slice).collect()).mean(records),
        }
    }

    /// Among those rows, how many times its even share the busiest record at the end of `route` is in.
    pub(super) fn join_skew(&self, entity: EntityId, expands: &[Vec<Hop>], route: &[Hop]) -> f64 {
        let routes: Vec<Vec<Hop>> =
            expands.iter().map(|other| rerooted(other, route)).chain([reversed(route)]).collect();
        let node = self.model.end(entity, route);
        let split = self.split(node, routes.iter().map(Vec::as_slice).collect());
        let mean = split.mean(self.records(node));
        if mean > 0.0 { (split.busiest / mean).max(1.0) } else { 1.0 }
    }

    fn split(&self, entity: EntityId, routes: Vec<&[Hop]>) -> Split {
        let hops: BTreeSet<Hop> = routes.iter().filter_map(|route| route.first().copied()).collect();
        hops.into_iter().fold(Split { busiest: 1.0, usual: 1.0 }, |all, hop| {
            let one = self.split_along(entity, hop, onward(&routes, hop));
            Split { busiest: all.busiest * one.busiest, usual: all.usual * one.usual }
        })
    }

    /// The rows that go through `hop`, and from its end along `routes`.
    fn split_along(&self, entity: EntityId, hop: Hop, routes: Vec<&[Hop]>) -> Split {
        let (model, records) = (self.model, self.records(entity));
        // An entity that is keyed by two parents joins a pair of them only once, as a many-to-many does.
        let pairing = match model[model.target(hop)].key_parts[..] {
            [KeyPart::Reference(a), KeyPart::Reference(b)] if a == hop.reversed() => Some(b),
            [KeyPart::Reference(a), KeyPart::Reference(b)] if b == hop.reversed() => Some(a),
            _ => None,
        };
        let pairing = pairing.filter(|far| routes.iter().all(|route| route.first().is_none_or(|first| first == far)));
        let (last, routes) = match pairing {
            Some(far) => (far, onward(&routes, far)),
            None => (hop, routes),
        };
        let (beyond, edges) = (self.split(model.target(last), routes), records * self.fan(hop));
        let largest = self.largest(hop).min(edges);
        // The two busiest records are relatives.
        let both = largest.min(1.0);
        let busiest = both * beyond.busiest + (largest - both) * beyond.usual;
        let to_busiest = if beyond.busiest == beyond.usual { 0.0 } else { self.largest(last.reversed()).min(edges) };
        let all = to_busiest * beyond.busiest + (edges - to_busiest) * beyond.usual;
        if records < 2.0 {
            let each = all / records.max(f64::MIN_POSITIVE);
            return Split { busiest: each, usual: each };
        }
        Split { busiest, usual: (all - busiest).max(0.0) / (records - 1.0) }
    }
}

/// What is left of the routes that begin with `hop`.
fn onward<'r>(routes: &[&'r [Hop]], hop: Hop) -> Vec<&'r [Hop]> {
    routes.iter().filter_map(|route| route.strip_prefix(&[hop])).collect()
}
