about: A product's lowest price, which may be a minute old, among offers that come, change and go
entities:
  Offer: {count: 20M, key: [product, seller], fields: {product: {type: int, distinct: 100k}, seller: {type: int, distinct: 50k}, price: decimal, note: {type: string, size: 200}}}
reads:
  from_price: {from: Offer, where: [product = :product], aggregate: {lowest: min(price), offers: count(*)}, staleness: 1min, rate: 5k/s}
writes:
  offer: {insert: Offer, rate: 1/min}
  reprice: {update: Offer, set: [price], rate: 5/s}
  withdraw: {delete: Offer, rate: 1/min}
  close: {delete: Offer, where: [product = :product], rate: 1/day}
