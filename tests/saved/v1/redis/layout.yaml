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
  - customer.id
binding:
  encoding: 1
  hash_tags: false
  keys:
  - kind: hash
    stem: customer
    structure: customer
  - kind: zset
    stem: order
    structure: order
  - kind: hash
    stem: product
    structure: product
  - kind: hash
    stem: tag
    structure: tag
  - kind: hash
    stem: customer_by_email
    structure: customer_by_email
  - kind: hash
    stem: order_by_id
    structure: order_by_id
