version: 1
name: shop
about: Uses every key of the format
horizon: 2y

entities:
  Customer:
    about: Whoever buys
    count: 2M
    growth: 1k/day
    fields:
      id: uuid
      email: {type: string, size: 24, max_size: 1KiB, unique: true, about: For signing in}
      name: {type: string, distinct: 50k, hottest: 1%, optional: 5%}
      labels: {type: set<enum>, values: [new, loyal], items: 1.5, max_items: 2}
      active: bool
  Profile:
    count: 1M
    key: [customer]
    fields: {photo: bytes, born: {type: date, range: ["1900-01-01", "2026-01-01"]}, extra: {type: json, optional: true}}
  Order:
    count: 24M
    unique: [[customer, placed_at]]
    retention: {field: placed_at, keep: 90d}
    fields:
      id: uuid
      placed_at: {type: timestamp, monotonic: true}
      status: {type: enum, values: {open: 2%, shipped: 98%}}
      total: {type: decimal, scale: 3, range: [0.5, 900]}
  Line:
    count: 72M
    key: [order, number]
    fields: {number: {type: int, generated: true}, quantity: int}
  Product:
    count: 20k
    table: [sales, Products]
    fields: {id: int, stock: int, weight: {type: float, column: Weight (kg), default: 0.5}}

relationships:
  - {kind: one-to-one, from: Customer.profile, to: Profile.customer, owned: true}
  - {kind: one-to-many, from: Customer.orders, to: Order.customer, largest: 0.1%, optional: 3%, about: Guests have none}
  - {kind: one-to-many, from: Order.lines, to: Line.order, max: 50, owned: true, trusted: true}
  - {kind: one-to-many, from: Product.lines, to: Line.product, largest: 5M, optional: true}
  - {kind: many-to-many, from: Customer.wishes, to: Product.fans, avg: 3, inverse_max: 1M, inverse_largest: 30k,
    table: wish, columns: [who, what]}

reads:
  history:
    about: A customer's latest orders
    from: Order
    where: ["customer.id = :customer", "status in ('shipped', 'open')"]
    order_by: [placed_at desc, id]
    limit: 20
    paged: true
    select: [total, "*", customer.name]
    include:
      lines:
        where: [quantity > 1]
        order_by: [number]
        limit: 5
        select: [quantity]
        include: {product.fans: {aggregate: {fans: count(*)}, group_by: [active]}}
    rate: 500/s
    peak: 2.5
    hottest: 1%
    latency: 20ms
    consistency: strong
  sales:
    from: Order
    where: ["customer.id in :customers", "placed_at >= :since"]
    group_by: [day(placed_at)]
    aggregate: {revenue: sum(total), orders: count(*)}
    order_by: [revenue desc, day(placed_at)]
    rate: 5/min
    window: 30d
    list_size: 10
    matches: 200
    staleness: 5min
    approximate: true

writes:
  place_order:
    about: Checkout
    insert: Order
    if_absent: true
    also:
      - {insert: lines, count: 3, if_absent: true}
      - {update: lines.product, increment: [stock], set: [weight], where: [stock > 0], require: ["stock >= :quantity"]}
      - {link: customer.wishes}
      - {unlink: customer.wishes}
      - {delete: customer.profile}
    atomic: true
    rate: 2/s
    peak: 20
    hottest: 0.1%
    latency: 50ms
  ship:
    update: Order
    where: ["customer.id = :customer"]
    require: ["status = 'open'"]
    set: [status, customer]
    increment: [total]
    count: 2
    rate: 2/s
  close_account: {delete: Customer, rate: 10/day}
  restock: {upsert: Product, increment: [stock], rate: 1}
  retire: {delete: Product, blind: true, rate: 1}
  wish: {link: Customer.wishes, rate: 1}
  unwish: {unlink: Product.fans, rate: 1/h}

pins:
  - {embed: Order.lines}
  - {reference: Customer.orders}
  - {copy: Customer.name, into: Line}
  - {never_copy: Product.stock}

targets:
  redis: {nodes: 12, memory: 16GB, allow: [hot-key], weights: {storage: 0.5}}
