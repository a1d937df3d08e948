version: 1
structures:
- name: customer
  entity: Customer
  role: home
  partition_key:
  - id
- name: order
  entity: Order
  role: home
  partition_key:
  - customer.id
  sort_key:
  - placed_at desc
  - id desc
  embeds:
  - path: lines
    role: home
    sort_key:
    - number
- name: product
  entity: Product
  role: home
  partition_key:
  - sku
  embeds:
  - path: tags
    role: home
    sort_key:
    - name
- name: tag
  entity: Tag
  role: home
  partition_key:
  - name
- name: customer_by_email
  entity: Customer
  partition_key:
  - email
  unique: true
  stores:
  - born
  - id
  - name
  - orders_placed
- name: order_by_id
  entity: Order
  partition_key:
  - id
  stores:
  - placed_at
  - status
  - customer.id
  - customer.name
  embeds:
  - path: lines
    sort_key:
    - number
    stores:
    - quantity
    - product.sku
binding:
  key_encoding: 1
  keyspace: shop
  tables:
  - columns:
    - holds: id
      name: id
    - holds: born
      name: born
    - holds: email
      name: email
    - holds: name
      name: name
    - holds: orders_placed
      name: orders_placed
    compaction: tiered
    name: customer
    structure: customer
    version_column: schema_version
  - columns:
    - holds: customer.id
      name: customer_id
    - holds: placed_at
      name: placed_at
    - holds: id
      name: id
    - holds: status
      name: status
    - holds: total
      name: total
    - fields:
      - holds: number
        name: number
      - holds: quantity
        name: quantity
      - holds: product.sku
        name: product_sku
      holds: lines
      name: lines
      type: order_lines
    compaction: leveled
    name: order
    structure: order
    version_column: schema_version
  - columns:
    - holds: sku
      name: sku
    - holds: details
      name: details
    - holds: listed
      name: listed
    - holds: photo
      name: photo
    - holds: prices
      name: prices
    - holds: sizes
      name: sizes
    - holds: stock
      name: stock
    - holds: weight
      name: weight
    - fields:
      - holds: name
        name: name
      holds: tags
      name: tags
      type: product_tags
    compaction: leveled
    name: product
    structure: product
    version_column: schema_version
  - columns:
    - holds: name
      name: name
    compaction: tiered
    name: tag
    structure: tag
    version_column: schema_version
  - columns:
    - holds: email
      name: email
    - holds: born
      name: born
    - holds: id
      name: id
    - holds: name
      name: name
    - holds: orders_placed
      name: orders_placed
    compaction: leveled
    name: customer_by_email
    structure: customer_by_email
    version_column: schema_version
  - columns:
    - holds: id
      name: id
    - holds: placed_at
      name: placed_at
    - holds: status
      name: status
    - holds: customer.id
      name: customer_id
    - holds: customer.name
      name: customer_name
    - fields:
      - holds: number
        name: number
      - holds: quantity
        name: quantity
      - holds: product.sku
        name: product_sku
      holds: lines
      name: lines
      type: order_by_id_lines
    compaction: leveled
    name: order_by_id
    structure: order_by_id
    version_column: schema_version
