about: Photos found by two tags at once, and the people that two users have in common
entities:
  Photo: {count: 2M, fields: {id: int, title: {type: string, size: 30}, tags: {type: set<string>, size: 8, items: 4, max_items: 10, distinct: 20k}}}
  User: {count: 1M, fields: {id: int, name: string}}
relationships:
  - {kind: many-to-many, from: User.following, to: User.followers, avg: 300, max: 5k, inverse_max: 8k}
reads:
  tagged: {from: Photo, where: [tags contains :first, tags contains :second], select: [id], rate: 2k/s}
  in_common: {from: User, where: [followers.id = :me, following.id = :other], aggregate: {n: count(*)}, rate: 2k/s}
  follows: {from: User, where: [id = :other, followers.id = :me], select: [id], rate: 2k/s}
writes:
  upload: {insert: Photo, rate: 1/min}
  retag: {update: Photo, set: [tags], rate: 1/min}
  remove: {delete: Photo, rate: 10/h}
  follow: {link: User.following, rate: 1/s}
  unfollow: {unlink: User.following, rate: 1/s}
