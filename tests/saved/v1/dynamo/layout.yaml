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
- name: order_by_customer
  entity: Order
  partition_key:
  - customer.id
  sort_key:
  - id
  stores:
  - total
- name: order_by_customer_placed_at
  entity: Order
  index_of: order
  partition_key:
  - customer.id
  sort_key:
  - placed_at desc
  - id desc
binding:
  key_encoding: 1
  tables:
  - indexes:
    - entries:
      - partition_prefix: CUSTOMER
        sort_prefix: ORDER_BY_CUSTOMER_PLACED_AT
        structure: order_by_customer_placed_at
      name: GSI1
      projection: keys_only
    items:
    - partition_prefix: CUSTOMER
      sort_prefix: CUSTOMER
      structure: customer
    - attributes:
        customer.id: customer_id
        customer.name: customer_name
        lines/product.sku: product_sku
      partition_prefix: ORDER
      sort_prefix: ORDER
      structure: order
    - partition_prefix: PRODUCT
      sort_prefix: PRODUCT
      structure: product
    - partition_prefix: TAG
      sort_prefix: TAG
      structure: tag
    - partition_prefix: CUSTOMER_BY_EMAIL
      sort_prefix: CUSTOMER_BY_EMAIL
      structure: customer_by_email
    - attributes:
        customer.id: customer_id
      partition_prefix: CUSTOMER
      sort_prefix: ORDER_BY_CUSTOMER
      structure: order_by_customer
    name: shop
