//! The same application, with more calls.

use super::Statistics;
use crate::model::{Count, Hop, Largest, Model, Rate};

impl Model {
    /// This model with every rate and growth multiplied by `factor`; `None` unless that is finite and above zero.
    ///
    /// Today's counts stay, so the extra inserts show at the horizon. The record with the most relatives stays the
    /// same multiple of the average, within its `max`.
    pub fn with_traffic(&self, factor: f64) -> Option<Self> {
        if !(factor.is_finite() && factor > 0.0) {
            return None;
        }
        let mut scaled = self.clone();
        let reads = scaled.reads.iter_mut().map(|read| &mut read.traffic.rate);
        let writes = scaled.writes.iter_mut().map(|write| &mut write.traffic.rate);
        for rate in reads.chain(writes).chain(scaled.entities.iter_mut().filter_map(|entity| entity.growth.as_mut())) {
            *rate = Rate::per_second((rate.get() * factor).min(f64::MAX));
        }

        let (before, after) = (Statistics::new(self), Statistics::new(&scaled));
        let mut relationships = self.relationships.clone();
        for ((id, _), relationship) in self.relationships().zip(&mut relationships) {
            for (forward, side) in [(true, &mut relationship.from), (false, &mut relationship.to)] {
                let hop = Hop { relationship: id, forward };
                let growth = after.fan(hop) / before.fan(hop);
                if let (Some(Largest::Count(count)), true) = (&mut side.largest, growth.is_finite()) {
                    *count = Count::new((count.get() * growth).min(side.max.map_or(f64::MAX, Count::get)));
                }
            }
        }
        Some(Self { relationships, ..scaled })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_parent_grows_with_the_average() {
        let model = Model::from_yaml(
            "
entities:
  Sensor: {count: 100, fields: {id: uuid}}
  Reading: {count: 1M, growth: 1/s, retention: {field: at, keep: 1d}, fields: {id: uuid, at: {type: timestamp, monotonic: true}}}
relationships:
  - {kind: one-to-many, from: Sensor.readings, to: Reading.sensor, largest: 5k, max: 80k}
reads:
  reading: {from: Reading, where: [id = :id], rate: 3/s}
",
        )
        .unwrap();
        let largest = |factor| model.with_traffic(factor).unwrap().relationships[0].from.largest;
        assert_eq!([10.0, 100.0].map(largest), [50e3, 80e3].map(|count| Some(Largest::Count(Count::new(count)))));
        assert_eq!(model.with_traffic(10.0).unwrap().reads[0].traffic.rate.get(), 30.0);
        assert_eq!(model.with_traffic(1.0).as_ref(), Some(&model));
        assert_eq!([0.0, -1.0, f64::NAN].map(|factor| model.with_traffic(factor)), [None, None, None]);
    }
}
