name: shop
entities:
  Customer:
    count: 100k
    fields:
      id: int
      name: {type: string, size: 16, max_size: 80}
      email: {type: string, size: 24, max_size: 80, unique: true}
  Product:
    count: 10k
    fields:
      id: int
      title: {type: string, size: 30, max_size: 80}
      price: decimal
      picture: {type: bytes, size: 40, max_size: 100, optional: true}
  Tag:
    count: 100
    fields: {id: int, label: {type: string, size: 10, max_size: 40}}
  Purchase:
    count: 1M
    fields: {id: int, placed_at: timestamp}
  Line:
    count: 3M
    key: [purchase, position]
    fields: {position: int, quantity: int}
relationships:
  - {kind: one-to-many, from: Customer.purchases, to: Purchase.customer}
  - {kind: one-to-many, from: Purchase.lines, to: Line.purchase, owned: true, max: 20}
  - {kind: one-to-many, from: Product.lines, to: Line.product}
  - {kind: many-to-many, from: Product.tags, to: Tag.products, avg: 2, max: 10}
reads:
  customer: {from: Customer, where: [email = :email], rate: 100}
  history:
    {from: Purchase, where: [customer.id = :id], order_by: [placed_at desc], limit: 10, paged: true, rate: 200}
  purchase:
    from: Purchase
    where: [id = :id]
    select: [placed_at, customer.name]
    include: {lines: {select: [quantity, product.title], order_by: [position]}}
    rate: 500
  tagged: {from: Product, where: [tags.id = :tag], select: [id, title, price], limit: 20, order_by: [id], rate: 100}
  sold: {from: Line, where: [product.id = :id], aggregate: {units: sum(quantity)}, rate: 300}
writes:
  join: {insert: Customer, rate: 1k/day}
  rename: {update: Customer, set: [name], rate: 100/day}
  retitle: {update: Product, set: [title], rate: 1/day}
  tag: {link: Product.tags, rate: 10/day}
  buy: {insert: Purchase, also: [{insert: lines}], rate: 5k/day}
  cancel: {delete: Purchase, rate: 100/day}
pins:
  - {embed: Purchase.lines}
