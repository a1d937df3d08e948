# The counts, sizes and mix are those of RUBiS in NoSE's papers (Mior et al.); `largest` is ours.
name: rubis-write-heavy
about: The RUBiS bidding mix with every writing page 100 times as frequent
horizon: 0

entities:
  categories: {count: 50, fields: {id: uuid, name: {type: string, size: 20}}}
  regions: {count: 5, fields: {id: uuid, name: {type: string, size: 25}}}
  users:
    count: 2k
    fields:
      id: uuid
      firstname: {type: string, size: 6}
      lastname: {type: string, size: 7}
      nickname: {type: string, size: 12}
      password: {type: string, size: 15}
      email: {type: string, size: 23}
      rating: {type: int, distinct: 50}
      balance: float
      creation_date: timestamp
  items:
    count: 20k
    fields:
      id: uuid
      name: {type: string, size: 19}
      description: {type: string, size: 197}
      initial_price: float
      quantity: {type: int, distinct: 100}
      reserve_price: float
      buy_now: float
      nb_of_bids: {type: int, distinct: 100}
      max_bid: float
      start_date: timestamp
      end_date: timestamp
  bids: {count: 200k, fields: {id: uuid, qty: {type: int, distinct: 5}, bid: float, date: timestamp}}
  comments:
    count: 100k
    fields: {id: uuid, rating: {type: int, distinct: 10}, date: timestamp, comment: {type: string, size: 130}}
  buynow: {count: 40k, fields: {id: uuid, qty: {type: int, distinct: 4}, date: timestamp}}

relationships:
  - {kind: one-to-many, from: regions.users, to: users.region, largest: 500}
  - {kind: one-to-many, from: users.items_sold, to: items.seller, largest: 30}
  - {kind: one-to-many, from: categories.items, to: items.category, largest: 500}
  - {kind: one-to-many, from: users.bids, to: bids.user, largest: 150}
  - {kind: one-to-many, from: items.bids, to: bids.item, largest: 30}
  - {kind: one-to-many, from: users.comments_sent, to: comments.from_user, largest: 90}
  - {kind: one-to-many, from: users.comments_received, to: comments.to_user, largest: 90}
  - {kind: one-to-many, from: items.comments, to: comments.item, largest: 20}
  - {kind: one-to-many, from: users.bought_now, to: buynow.buyer, largest: 45}
  - {kind: one-to-many, from: items.bought_now, to: buynow.item, largest: 12}

reads:
  browse_categories_login: {from: users, where: [id = :id], select: [nickname, password], rate: 7.65}
  browse_categories_list: {from: categories, rate: 7.65}
  bid_history_item: {from: items, where: [id = :id], select: [name], rate: 1.54}
  bid_history_bids: {from: bids, where: [item.id = :item], order_by: [date], select: [id, qty, bid, date, item.id, user.id, user.nickname], rate: 1.54}
  view_item_item: {from: items, where: [id = :id], rate: 14.17}
  view_item_bids: {from: bids, where: [item.id = :item], rate: 14.17}
  search_category_items: {from: items, where: [category.id = :category, end_date >= :now], limit: 25, select: [id, name, initial_price, max_bid, nb_of_bids, end_date], rate: 15.94}
  view_user_user: {from: users, where: [id = :id], rate: 2.48}
  view_user_comments: {from: comments, where: [to_user.id = :user], rate: 2.48}
  buy_now_user: {from: users, where: [id = :id], select: [nickname], rate: 1.16}
  buy_now_item: {from: items, where: [id = :id], rate: 1.16}
  store_buy_now_item: {from: items, where: [id = :id], select: [quantity, nb_of_bids, end_date], rate: 110}
  put_bid_login: {from: users, where: [id = :id], select: [nickname, password], rate: 5.4}
  put_bid_item: {from: items, where: [id = :id], rate: 5.4}
  put_bid_bids: {from: bids, where: [item.id = :item], order_by: [bid], limit: 2, select: [qty, date], rate: 5.4}
  store_bid_item: {from: items, where: [id = :id], select: [nb_of_bids, max_bid], rate: 374}
  put_comment_login: {from: users, where: [id = :id], select: [nickname, password], rate: 0.46}
  put_comment_item: {from: items, where: [id = :id], rate: 0.46}
  put_comment_user: {from: users, where: [id = :id], rate: 0.46}
  store_comment_rating: {from: users, where: [id = :id], select: [rating], rate: 45}
  about_me_user: {from: users, where: [id = :id], rate: 1.71}
  about_me_comments: {from: comments, where: [to_user.id = :user], rate: 1.71}
  about_me_commenter: {from: comments, where: [id = :id], select: [from_user.nickname], rate: 1.71}
  about_me_bought: {from: buynow, where: [buyer.id = :user, date >= :since], select: ["*", item.*], rate: 1.71}
  about_me_selling: {from: items, where: [seller.id = :user, end_date >= :now], rate: 1.71}
  about_me_bidding: {from: items, where: [bids.user.id = :user, end_date >= :now], rate: 1.71}
  search_region_items: {from: items, where: [seller.region.id = :region, category.id = :category, end_date >= :now], limit: 25, select: [id, name, initial_price, max_bid, nb_of_bids, end_date], rate: 6.34}
  browse_regions_list: {from: regions, rate: 5.39}

writes:
  register_item_insert: {insert: items, rate: 53}
  register_user_insert: {insert: users, rate: 107}
  store_buy_now_update: {update: items, set: [quantity, nb_of_bids, end_date], blind: true, rate: 110}
  store_buy_now_insert: {insert: buynow, rate: 110}
  store_bid_insert: {insert: bids, rate: 374}
  store_bid_update: {update: items, set: [nb_of_bids, max_bid], blind: true, rate: 374}
  store_comment_update: {update: users, set: [rating], blind: true, rate: 45}
  store_comment_insert: {insert: comments, rate: 45}
