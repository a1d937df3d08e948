# Every call reads the one record, and changes it under a guard on what it read.
horizon: 0
entities:
  Product: {count: 1, fields: {id: uuid, stock: int}}
reads: {}
writes:
  sell: {update: Product, increment: [stock], require: [stock != 123456789], rate: 10k/s}
