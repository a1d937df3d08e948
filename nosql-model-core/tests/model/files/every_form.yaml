name: desk
entities:
  Agent:
    count: 5k
    unique: [{fields: [phone], where: [left_at is null]}]
    fields:
      id: uuid
      email: {type: string, unique: true, case: insensitive}
      phone: string
      left_at: {type: timestamp, optional: true}
      address: {type: object, fields: {city: string}}
      settings: {type: map<string>, keys: [theme]}
  Ticket:
    count: 1M
    durable: false
    cap: {per: [queue], order_by: [at desc], limit: 1k}
    fields: {id: uuid, queue: int, at: timestamp, state: string, tags: set<string>, title: string}
  Visit:
    count: 9M
    retention: {field: at, keep: 30d, totals: 2y}
    fields: {id: uuid, page: string, at: timestamp}
reads:
  search:
    from: Ticket
    where: ["queue = :queue or (state = 'new' and title contains :text)"]
    optional_where: [tags contains any :tags]
    limit: 20
    max_limit: 100
    rate: 1
  cities: {from: Agent, where: [settings.theme = :theme], select: [address.city], distinct: true, rate: 1}
  visits: {from: Visit, where: [page = :page], group_by: [day(at)], aggregate: {n: count(*)}, rate: 1}
writes:
  open: {insert: Ticket, set: [at = now()], batch: 50, rate: 1}
  edit: {update: Ticket, may_set: [title], add: [tags], remove: [tags], rate: 1}
  take:
    {update: Ticket, where: [state = 'new'], order_by: [at], limit: 1, set: [state = 'taken'], returning: [id], rate: 1}
