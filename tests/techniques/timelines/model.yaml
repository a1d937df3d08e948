about: The newest 800 posts of each user's timeline, as ids
entities:
  Entry:
    count: 400M
    key: [user, post]
    cap: {per: [user], order_by: [post desc], limit: 800}
    fields: {user: {type: int, distinct: 1M}, post: {type: int, monotonic: true}}
reads:
  timeline: {from: Entry, where: [user = :user], select: [post], order_by: [post desc], limit: 50, paged: true, rate: 3k/s}
  unread: {from: Entry, where: [user = :user, post > :seen], aggregate: {n: count(*)}, rate: 100/s}
writes:
  deliver: {insert: Entry, rate: 200/s}
  retract: {delete: Entry, rate: 1/s}
