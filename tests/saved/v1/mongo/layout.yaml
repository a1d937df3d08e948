version: 1
structures:
- name: customer
  entity: Customer
  role: home
  sort_key:
  - id
- name: order
  entity: Order
  role: home
  sort_key:
  - id
  stores:
  - customer.name
  embeds:
  - path: lines
    role: home
    sort_key:
    - number
- name: product
  entity: Product
  role: home
  sort_key:
  - sku
  embeds:
  - path: tags
    role: home
    sort_key:
    - name
- name: tag
  entity: Tag
  role: home
  sort_key:
  - name
- name: customer_by_email
  entity: Customer
  index_of: customer
  sort_key:
  - email
  unique: true
- name: order_by_customer
  entity: Order
  index_of: order
  sort_key:
  - customer.id
  - id
- name: order_by_customer_placed_at
  entity: Order
  index_of: order
  sort_key:
  - customer.id
  - placed_at desc
  - id desc
binding:
  collections:
    customer:
      fields:
        id: _id
      name: customer
    order:
      fields:
        id: _id
      name: order
    product:
      fields:
        sku: _id
      name: product
    tag:
      fields:
        name: _id
      name: tag
  encoding: 1
  indexes:
    customer_by_email: customer_by_email
    order_by_customer: order_by_customer
    order_by_customer_placed_at: order_by_customer_placed_at
