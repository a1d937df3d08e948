//! When each size reaches its limit: every structure is measured again for other days than the horizon.
//!
//! The largest parent keeps its share of the children, and today's records expire evenly over their retention. A record
//! whose embeds all have a `max` is sized at that, so it doesn't grow.

use super::is_partitioned;
use super::structures::is_rising_period;
use crate::design::{Design, Forecast, Quantity, rounded};
use crate::estimate::Measured;
use crate::model::Model;
use crate::planner::{Catalog, Planner};

const DAY_SECONDS: f64 = 86_400.0;
/// The longest horizon that a model may have.
const CENTURY_SECONDS: f64 = 36_500.0 * DAY_SECONDS;
/// Less than this many times today's size, in a century, is the rounding of an estimate and not growth.
const GROWN: f64 = 1.01;

/// The moments to measure, in seconds from now. Sizes are close to linear between them.
fn moments(model: &Model) -> Vec<f64> {
    let doubling = (0..12).map(|halvings| CENTURY_SECONDS / f64::from(1 << halvings));
    let kept = model.entities().filter_map(|(_, entity)| Some(entity.retention?.keep.seconds()));
    let mut moments: Vec<f64> = doubling.chain(kept).chain([0.0, model.horizon().seconds()]).collect();
    moments.sort_by(f64::total_cmp);
    moments.dedup();
    moments
}

/// A quantity at each moment.
struct Curve<'a> {
    moments: &'a [f64],
    values: Vec<f64>,
}

impl Curve<'_> {
    /// The curve scaled to the design's figure, which the backend may have corrected. `None` if it doesn't grow.
    fn forecast(&self, subject: &str, quantity: Quantity, at_horizon: f64, limit: f64) -> Option<Forecast> {
        let values: Vec<f64> = self.values.iter().map(|share| share * at_horizon).collect();
        let today = *values.first()?;
        if !limit.is_finite() || !values.iter().any(|value| *value > GROWN * today) {
            return None;
        }
        let seconds = values.iter().position(|value| *value > limit).map(|after| match after.checked_sub(1) {
            Some(before) => {
                let part = (limit - values[before]) / (values[after] - values[before]);
                self.moments[before] + part * (self.moments[after] - self.moments[before])
            }
            None => 0.0,
        });
        let days_left = seconds.map(|seconds| rounded(seconds / DAY_SECONDS));
        Some(Forecast { subject: subject.to_owned(), quantity, today: rounded(today), at_horizon, limit, days_left })
    }
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

/// Adds the forecasts, and today's size, to a design that its backend has reviewed.
pub(crate) fn forecast(planner: &Planner<'_>, catalog: &Catalog, design: &mut Design) {
    let (model, limits) = (planner.model, &planner.engine.profile().limits);
    let moments = moments(model);
    let statistics: Vec<_> = moments.iter().map(|seconds| planner.statistics.after(*seconds)).collect();
    let (mut stored, mut stored_at_horizon) = (vec![0.0; moments.len()], 0.0);
    for (entry, report) in catalog.structures.iter().zip(&design.structures) {
        let base = entry.structure.base.map(|base| &*catalog[base].structure);
        let measured: Vec<Measured> =
            statistics.iter().map(|then| then.measure(planner.engine, &entry.structure, base)).collect();
        let curve = |of: fn(&Measured) -> f64| Curve {
            moments: &moments,
            values: measured.iter().map(|then| ratio(of(then), of(&entry.measured))).collect(),
        };
        stored.iter_mut().zip(curve(Measured::bytes).values).for_each(|(sum, share)| *sum += share * report.bytes);
        stored_at_horizon += report.bytes;

        let record = curve(|then| then.largest_size.record);
        let mut found = vec![(record, Quantity::RecordBytes, report.record_bytes.max, limits.record_bytes.bytes())];
        // The bucket of a rising time fills, and the next one starts.
        let partition_key = entry.structure.shape.partition_key();
        if is_partitioned(planner, entry) && !partition_key.iter().any(|column| is_rising_period(model, column)) {
            let (bytes, rows) = (curve(|then| then.partition_bytes().max), curve(|then| then.partition_rows.max));
            found.push((bytes, Quantity::PartitionBytes, report.partition_bytes.max, limits.partition_bytes.bytes()));
            found.push((rows, Quantity::PartitionRecords, report.partition_records.max, limits.partition_rows.get()));
        }
        let found = found.into_iter();
        design.forecasts.extend(
            found.filter_map(|(curve, quantity, figure, limit)| curve.forecast(&report.name, quantity, figure, limit)),
        );
    }
    let all =
        Curve { moments: &moments, values: stored.iter().map(|bytes| ratio(*bytes, stored_at_horizon)).collect() };
    design.totals.bytes_today = rounded((all.values[0] * design.totals.bytes).round());
    design.forecasts.extend(design.totals.cluster.as_ref().and_then(|cluster| {
        all.forecast(Forecast::CLUSTER, Quantity::NodeBytes, cluster.busiest_node.bytes, cluster.node_capacity.bytes)
    }));
    let days = |forecast: &Forecast| forecast.days_left.unwrap_or(f64::INFINITY);
    design.forecasts.sort_by(|a, b| days(a).total_cmp(&days(b)));
}
