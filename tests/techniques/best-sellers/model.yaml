about: Each shop's best sellers by exact revenue, with sales that are corrected and refunded
entities:
  Sale: {count: 200M, fields: {id: uuid, shop: {type: int, distinct: 100k}, product: {type: int, distinct: 300}, amount: decimal}}
reads:
  best: {from: Sale, where: [shop = :shop], group_by: [product], aggregate: {revenue: sum(amount), n: count(*)}, order_by: [revenue desc], limit: 3, rate: 3k/s}
writes:
  sell: {insert: Sale, rate: 1/s}
  correct: {update: Sale, set: [amount, product], rate: 1/min}
  refund: {delete: Sale, rate: 1/min}
