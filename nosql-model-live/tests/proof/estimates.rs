//! A design's estimates are near what the engine reports, for one model. docs/benchmarks.md has the errors on others.

use std::collections::BTreeSet;

use nosql_model_core::Model;
use nosql_model_live::verify::Estimate;
use nosql_model_live::{Driver, Quantity};

use crate::{Server, sized};

/// An embed, an index or copy, a total, a join to a popular record, and a text about as long as a write unit.
const MODEL: &str = "
name: reviews
entities:
  Shop: {count: 10k, fields: {id: int, name: {type: string, size: 20, max_size: 60}}}
  Review:
    count: 1M
    fields:
      id: uuid
      at: {type: timestamp, monotonic: true}
      stars: {type: int, range: [1, 5]}
      text: {type: string, size: 800, max_size: 4KB}
      reply: {type: string, size: 40, max_size: 200, optional: 70%}
relationships:
  - {kind: one-to-many, from: Shop.reviews, to: Review.shop, largest: 20k}
reads:
  review: {from: Review, where: [id = :id], select: ['*', shop.name], rate: 100}
  latest: {from: Review, where: [shop.id = :shop], order_by: [at desc], limit: 5, select: [id, stars], rate: 100}
  rating: {from: Review, where: [shop.id = :shop], aggregate: {reviews: count(*), stars: sum(stars)}, rate: 100}
writes:
  write: {insert: Review, rate: 1/min}
  rename: {update: Shop, set: [name], rate: 1}
targets:
  cassandra: {replication: 1}
";

/// `reported` is what the server has to report, besides the share of the hottest key.
pub fn estimates_meet_their_targets<D: Driver>(server: &Server, reported: &[Quantity]) {
    let (model, mut options) = (Model::from_yaml(MODEL).unwrap(), sized(1, 1));
    options.sample = 500;
    let report = server.verify::<D>(&model, &server.layout::<D::Backend>(&model), &options);
    assert!(report.estimates.iter().all(Estimate::is_close), "{report}");
    let quantities: BTreeSet<Quantity> = report.estimates.iter().map(|estimate| estimate.quantity).collect();
    assert_eq!(quantities, reported.iter().copied().chain([Quantity::HottestShare]).collect());
}
