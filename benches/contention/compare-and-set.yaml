# Every call reads the one record, and changes it under a guard on what it read. An int would be compared in place.
horizon: 0
entities:
  Product: {count: 1, fields: {id: uuid, stock: float}}
reads: {}
writes:
  sell: {update: Product, increment: [stock], require: [stock != 123456789], rate: 10k/s}
