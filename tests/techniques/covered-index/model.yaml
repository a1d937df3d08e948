about: A statement's lines, of records that also hold a long note
entities:
  Payment:
    count: 50M
    fields: {id: int, account: {type: int, distinct: 100k}, at: timestamp, amount: decimal, note: {type: string, size: 1500, max_size: 4000}}
reads:
  statement: {from: Payment, where: [account = :account], select: [at, amount], order_by: [at desc], limit: 100, rate: 500/s}
  payment: {from: Payment, where: [id = :id], rate: 50/s}
writes:
  pay: {insert: Payment, rate: 1/min}
