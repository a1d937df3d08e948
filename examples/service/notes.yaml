name: notes
entities:
  Note:
    count: 5M
    fields:
      id: int
      author: {type: string, size: 12, max_size: 40, distinct: 100k}
      at: {type: timestamp, monotonic: true}
      text: {type: string, size: 200, max_size: 2KB}
reads:
  note: {from: Note, where: [id = :id], rate: 200/s}
  latest: {from: Note, where: [author = :author], order_by: [at desc], limit: 2, paged: true, rate: 100/s}
writes:
  post: {insert: Note, if_absent: true, rate: 1k/day}
