# Every type, every kind of result, and every kind of action.
name: shop
entities:
  Customer:
    count: 2M
    fields:
      id: uuid
      name: {type: string, size: 18, max_size: 80}
      email: {type: string, size: 24, max_size: 80, unique: true}
      born: {type: date, optional: true}
      orders_placed: int
  Product:
    count: 50k
    fields:
      sku: {type: string, size: 10, max_size: 20}
      stock: int
      weight: float
      listed: bool
      photo: {type: bytes, size: 100, max_size: 1KB}
      details: {type: json, size: 100, max_size: 1KB}
      sizes: {type: set<enum>, values: [small, extra large], max_items: 2}
      prices: {type: map<decimal>, max_items: 10}
    key: [sku]
  Tag: {count: 500, key: [name], fields: {name: {type: string, size: 8, max_size: 20}}}
  Order:
    count: 24M
    fields:
      id: int
      placed_at: {type: timestamp, monotonic: true}
      total: decimal
      status: {type: enum, values: [open, shipped]}
  Line: {count: 72M, key: [order, number], fields: {number: int, quantity: int}}
relationships:
  - {kind: one-to-many, from: Customer.orders, to: Order.customer, largest: 500}
  - {kind: one-to-many, from: Order.lines, to: Line.order, owned: true, max: 20}
  - {kind: one-to-many, from: Product.lines, to: Line.product, largest: 50k}
  - {kind: many-to-many, from: Product.tags, to: Tag.products, avg: 2, max: 10}
reads:
  by_email: {from: Customer, where: [email = :email], consistency: strong, rate: 50/s}
  product_page: {from: Product, where: [sku = :sku], include: {tags: {order_by: [name]}}, rate: 500/s}
  order_page:
    from: Order
    where: [id = :id]
    select: [status, customer.name]
    include: {lines: {order_by: [number], select: [quantity, product.sku]}}
    rate: 200/s
  history:
    from: Order
    where: [customer.id = :customer]
    order_by: [placed_at desc]
    limit: 2
    paged: true
    select: [id]
    rate: 100/s
  spending: {from: Order, where: [customer.id = :customer], aggregate: {orders: count(*), spent: sum(total)}, rate: 1/s}
  by_status:
    from: Order
    where: [customer.id = :customer, status in :statuses]
    group_by: [status]
    aggregate: {mean: avg(total)}
    order_by: [status]
    rate: 1/s
  profile: {from: Customer, where: [id = :id], select: [name], include: {orders: {aggregate: {last: max(placed_at)}}}, rate: 1/s}
writes:
  sign_up: {insert: Customer, rate: 1/min}
  rename: {update: Customer, set: [name, born], rate: 1/h}
  add_product: {insert: Product, also: [{link: tags}], rate: 1/h}
  untag: {unlink: Product.tags, rate: 1/day}
  place_order:
    insert: Order
    also:
      - {insert: lines}
      - {update: lines.product, increment: [stock], require: [stock >= :wanted]}
      - {update: customer, increment: [orders_placed]}
    rate: 1/s
  ship: {update: Order, set: [status], require: [status = :from], rate: 1/s}
  forget_orders: {delete: Order, where: [customer.id = :customer], rate: 1/day}
