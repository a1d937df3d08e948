about: A ranking by name, a series, and values that other programs read
entities:
  Entry:
    count: 20M
    growth: 0
    key: [board, player]
    fields:
      board: {type: string, size: 16, max_size: 40, distinct: 40, hottest: 10%}
      player: {type: string, size: 12, max_size: 40, distinct: 3M}
      score: {type: int, range: [-1000000000, 1000000000]}
  Reading:
    count: 390M
    growth: 50/s
    key: [sensor, at]
    retention: {field: at, keep: 90d}
    fields: {sensor: {type: int, distinct: 500, hottest: 0.2%}, at: {type: timestamp, monotonic: true}, value: float}
  Product: {count: 1M, fields: {id: int, price: decimal, details: {type: json, size: 60, max_size: 400}}}
reads:
  top: {from: Entry, where: [board = :board], order_by: [score desc], limit: 3, paged: true, rate: 500/s}
  ahead: {from: Entry, where: [board = :board, score > :score], aggregate: {n: count(*)}, rate: 50/s}
  behind: {from: Entry, where: [board = :board, score <= :score], aggregate: {n: count(*)}, rate: 50/s}
  latest: {from: Reading, where: [sensor = :sensor], order_by: [at desc], limit: 60, paged: true, rate: 100/s}
  product: {from: Product, where: [id = :id], rate: 100/s}
writes:
  add_points: {upsert: Entry, increment: [score], rate: 50/s}
  report: {upsert: Reading, rate: 50/s}
  offer: {insert: Product, rate: 1/min}
  raise: {update: Product, increment: [price], rate: 1/min}
  describe: {update: Product, set: [details], rate: 1/min}
