horizon: 0
entities:
  Product: {count: 1k, fields: {id: int}}
  Variant: {count: 3k, key: [product, size], fields: {size: int, stock: int}}
  Review: {count: 20k, key: [product, id], fields: {id: {type: int, generated: true}, stars: int}}
relationships:
  - {kind: one-to-many, from: Product.variants, to: Variant.product, owned: true, max: 10}
  - {kind: one-to-many, from: Product.reviews, to: Review.product, owned: true, max: 100}
reads:
  product: {from: Product, where: [id = :id], include: {variants: {}, reviews: {}}, rate: 1k/s}
writes:
  restock: {update: Variant, increment: [stock], rate: 1/s}
  review: {insert: Review, rate: 1/min}
pins:
  - {embed: Product.variants}
  - {embed: Product.reviews}
