# Every call changes the one product in a transaction, with a record of its own.
horizon: 0
entities:
  Product: {count: 1, fields: {id: uuid, sold_at: timestamp}}
  Sale: {count: 1k, fields: {id: uuid}}
relationships:
  - {kind: one-to-many, from: Product.sales, to: Sale.product}
reads: {}
writes:
  sell: {insert: Sale, also: [{update: product, set: [sold_at]}], atomic: true, rate: 900/s}
