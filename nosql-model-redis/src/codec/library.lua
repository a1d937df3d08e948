-- Batched reads, and commits with guards. Every key is declared, and numbers stay strings.

-- The expired members that one write removes at most.
local PRUNED = 16
local DECIMAL_DIGITS = 34
local EXACT_IN_A_DOUBLE = '9007199254740991'
local INT_MAX, INT_MIN = '9223372036854775807', '-9223372036854775808'

-- Arguments: the fields.
local function get(keys, fields)
  local rows = {}
  for i, key in ipairs(keys) do rows[i] = redis.call('HMGET', key, unpack(fields)) end
  return rows
end

-- Arguments: the two ends for each key, then the command's options.
local function each_span(command)
  return function(keys, args)
    local answers = {}
    for i, key in ipairs(keys) do
      answers[i] = redis.call(command, key, args[2 * i - 1], args[2 * i], unpack(args, 2 * #keys + 1))
    end
    return answers
  end
end

-- Lua's own comparison follows the server's locale.
local function is_greater(a, b)
  for i = 1, math.min(#a, #b) do
    if a:byte(i) ~= b:byte(i) then return a:byte(i) > b:byte(i) end
  end
  return #a > #b
end

local function is_longer_or_greater(a, b)
  if #a ~= #b then return #a > #b end
  return is_greater(a, b)
end

-- Arguments: a member for each key.
local function scores(keys, asked)
  local found = {}
  for i, key in ipairs(keys) do found[i] = redis.call('ZSCORE', key, asked[i]) end
  return found
end

-- Arguments: a member for each key.
local function members(keys, asked)
  local found = {}
  for i, key in ipairs(keys) do found[i] = redis.call('SISMEMBER', key, asked[i]) end
  return found
end

-- Arguments: 'count' or 'list', and then how many of the keys each intersection takes.
local function sets(keys, args)
  local answers, first = {}, 1
  for i = 2, #args do
    local last = first + args[i] - 1
    if args[1] == 'list' then
      answers[i - 1] = redis.call('SINTER', unpack(keys, first, last))
    elseif first == last then
      answers[i - 1] = redis.call('SCARD', keys[first])
    else
      answers[i - 1] = redis.call('SINTERCARD', args[i], unpack(keys, first, last))
    end
    first = last + 1
  end
  return answers
end

-- How many members of a list come before a place: - or + for its ends, or a mark and some bytes.
local function place_in_list(key, place)
  local low, high, bytes = 0, place == '-' and 0 or redis.call('LLEN', key), place:sub(2)
  -- Most rows come last.
  if place == '+' or high == 0 or is_greater(bytes, redis.call('LINDEX', key, -1)) then return high end
  while low < high do
    local middle = math.floor((low + high) / 2)
    if is_greater(bytes, redis.call('LINDEX', key, middle)) then low = middle + 1 else high = middle end
  end
  return low
end

-- The ranks of so many members at the 'least' or the 'greatest' end of a run.
local function at_end(low, high, side, count)
  if side == 'least' then return low, low + count - 1 end
  return high - count, high - 1
end

-- Arguments: both ends for each key. Then 'count', or the end to begin at and the most members. It gives the least first.
local function lists(keys, args)
  local answers, side, most = {}, args[2 * #keys + 1], tonumber(args[2 * #keys + 2])
  for i, key in ipairs(keys) do
    local low, high = place_in_list(key, args[2 * i - 1]), place_in_list(key, args[2 * i])
    if side == 'count' then
      answers[i] = math.max(high - low, 0)
    else
      answers[i] = high <= low and {} or redis.call('LRANGE', key, at_end(low, high, side, math.min(most, high - low)))
    end
  end
  return #keys == 1 and answers[1] or answers
end

local function is_list(key)
  return redis.call('TYPE', key).ok == 'list'
end

-- How many members come before a place: a score, and then - or + for either side of it, or a mark and a member.
local function rank_at(key, score, member)
  if member == '+' then return redis.call('ZCOUNT', key, '-inf', score) end
  local low = redis.call('ZCOUNT', key, '-inf', '(' .. score)
  local high = member == '-' and low or redis.call('ZCOUNT', key, '-inf', score)
  while low < high do
    local middle = math.floor((low + high) / 2)
    if is_greater(member:sub(2), redis.call('ZRANGE', key, middle, middle)[1]) then low = middle + 1 else high = middle end
  end
  return low
end

-- The ranks from one end of a run up to its other. A set by score has two words for each end, and any other has one.
local function ranks_between(key, a, b, c, d)
  if c then return rank_at(key, a, b), rank_at(key, c, d) end
  if is_list(key) then return place_in_list(key, a), place_in_list(key, b) end
  local count = redis.call('ZLEXCOUNT', key, a, b)
  local low = redis.call('ZCARD', key) - redis.call('ZLEXCOUNT', key, a, '+')
  return low, low + count
end

-- So many members from the 'least' or the 'greatest' end of a run.
local function from_end(key, low, high, side, count, ...)
  if count <= 0 then return {} end
  if is_list(key) then
    local found, turned = redis.call('LRANGE', key, at_end(low, high, side, count)), {}
    for i = 1, #found do turned[i] = found[side == 'least' and i or #found + 1 - i] end
    return turned
  end
  if side == 'least' then return redis.call('ZRANGE', key, low, low + count - 1, ...) end
  return redis.call('ZRANGE', key, -high, count - high - 1, 'REV', ...)
end

-- Arguments: both ends for each key of sets by score. Then 'count', or the end to begin at and the most members.
local function ranks(keys, args)
  local answers, side, most = {}, args[4 * #keys + 1], tonumber(args[4 * #keys + 2])
  for i, key in ipairs(keys) do
    local low, high = ranks_between(key, unpack(args, 4 * i - 3, 4 * i))
    answers[i] = side == 'count' and math.max(high - low, 0)
      or from_end(key, low, high, side, math.min(most, high - low), 'WITHSCORES')
  end
  return #keys == 1 and answers[1] or answers
end

-- The exact sum of two integers of any length.
local function sum(a, b)
  local sign, x = a:match('^(-?)(%d+)$')
  local other, y = b:match('^(-?)(%d+)$')
  if not x then error('a stored number is no integer') end
  if #x < 15 and #y < 15 then return string.format('%.0f', a + b) end
  if is_longer_or_greater(y, x) then sign, other, x, y = other, sign, y, x end
  local direction, carry, digits = sign == other and 1 or -1, 0, ''
  for i = 1, #x do
    local digit = x:sub(-i, -i) + direction * (tonumber(y:sub(-i, -i)) or 0) + carry
    carry, digits = math.floor(digit / 10), digit % 10 .. digits
  end
  digits = (carry .. digits):match('[1-9]%d*')
  return digits and sign .. digits or '0'
end

-- The digits of a number, time or date as one integer. Those of one column are in the order of their values.
local function digits_of(text)
  local digits = text:gsub('%D', ''):match('[1-9]%d*')
  return digits and text:match('^"?(-?)') .. digits or '0'
end

local function compares(a, comparison, b)
  local difference = sum(digits_of(a), (('-' .. digits_of(b)):gsub('^%-%-', '')))
  local order = difference == '0' and '=' or difference:sub(1, 1) == '-' and '<' or '>'
  if comparison == '!=' then return order ~= '=' end
  return comparison:find(order, 1, true)
end

-- A decimal with as many places as `like`. In an embed it is a JSON string.
local function with_point(units, like)
  local sign, digits = units:match('^(-?)(%d+)$')
  local places, quote = #(like:match('%.(%d+)') or ''), like:match('^"?')
  digits = ('0'):rep(places + 1 - #digits) .. digits
  return quote .. sign .. digits:sub(1, #digits - places) .. (places > 0 and '.' .. digits:sub(-places) or '') .. quote
end

-- Each gives nil where its type overflows.
local ADD = {
  ['add-int'] = function(a, b)
    local total = sum(a, b)
    if not is_longer_or_greater(total, total:sub(1, 1) == '-' and INT_MIN or INT_MAX) then return total end
  end,
  ['add-score'] = function(a, b)
    local total = sum(a, b)
    if not is_longer_or_greater(total:match('%d+'), EXACT_IN_A_DOUBLE) then return total end
  end,
  ['add-decimal'] = function(a, b)
    local total = sum(digits_of(a), digits_of(b))
    if #total:match('%d+') <= DECIMAL_DIGITS then return with_point(total, b) end
  end,
  ['add-float'] = function(a, b)
    local total = a + b
    if math.abs(total) < math.huge then return string.format('%.17g', total) end
  end,
}

-- The texts of the items in a JSON array or object. cjson would round their numbers.
local function items_of(json)
  local items, start, at, depth = {}, 2, 2, 0
  while true do
    at = json:find('[][{}",]', at)
    local mark = json:sub(at, at)
    if mark == '"' then
      at = json:find('["\\]', at + 1)
      while json:sub(at, at) ~= '"' do at = json:find('["\\]', at + 2) end
    elseif mark == '[' or mark == '{' then depth = depth + 1
    elseif depth == 0 then
      if at > start then items[#items + 1] = json:sub(start, at - 1) end
      if mark ~= ',' then return items end
      start = at + 1
    elseif mark ~= ',' then depth = depth - 1
    end
    at = at + 1
  end
end

local function fields_of(row)
  local fields = {}
  for _, item in ipairs(items_of(row)) do
    local name, value = item:match('^"([^"]*)":(.*)$')
    fields[name] = value
  end
  return fields
end

local function row_of(fields)
  local items = {}
  for name, value in pairs(fields) do items[#items + 1] = '"' .. name .. '":' .. value end
  table.sort(items, is_longer_or_greater)
  return '{' .. table.concat(items, ',') .. '}'
end

-- Edits in place change the order of rows, and of their fields.
local function same_rows(a, b)
  if a == b then return true end
  local rows, others, known = items_of(a), items_of(b), {}
  for _, row in ipairs(rows) do known[row_of(fields_of(row))] = true end
  for _, row in ipairs(others) do
    if not known[row_of(fields_of(row))] then return false end
  end
  return #rows == #others
end

-- A mutation is an edit and a key type, then clauses. It takes the next key, and so does `track`.
-- A field F is a name in a hash, and a position from 1 in a member's tail. A string's value and a score are 1.
local EDITS = { put = true, update = true, accumulate = true, delete = true }
local ARITY = {
  member = 1,         -- SORT_KEY: what the row's member starts with
  ['if-absent'] = 0,  -- there is no such row, or it has expired
  ['if-present'] = 0,
  ['if-live'] = 1,    -- MILLISECONDS: the row has not expired by then
  ['if-equal'] = 2,   -- F VALUE
  ['if-float'] = 2,   -- F VALUE, compared as numbers
  ['if-rows'] = 2,    -- F VALUE, compared as an embed's rows
  ['if-number'] = 3,  -- F COMPARISON VALUE, for times too
  ['if-missing'] = 1, -- F
  set = 2,            -- F VALUE
  clear = 1,          -- F
  ['add-int'] = 2, ['add-score'] = 2, ['add-decimal'] = 2, ['add-float'] = 2, -- F AMOUNT
  ['expire-at'] = 1,  -- MILLISECONDS, or inf
  now = 1,            -- MILLISECONDS
  trim = 2,           -- MIN MAX: the members that have expired
  track = 0,          -- the next key has each member's expiry
  give = 1,           -- F: a lone mutation answers with that value, as it leaves it
  otherwise = 0,      -- this second mutation takes the place of the first if that one's row is not there
  within = 2,         -- F EDIT: the clauses that follow are of one row of that embed, and name its fields
  key = 2,            -- F VALUE: what tells that row, with an empty value for none
}

local function parse(keys, args)
  local mutations, m, at, used = {}, nil, 1, 0
  local function next_key()
    used = used + 1
    return keys[used]
  end
  while at <= #args do
    local word, a, b = args[at], args[at + 1], args[at + 2]
    if EDITS[word] then
      m = { edit = word, kind = a, key = next_key(), guards = {}, changes = {}, embedded = {}, given = {} }
      mutations[#mutations + 1] = m
    elseif word == 'within' then
      m = { edit = b, kind = 'embedded', field = a, key = {}, guards = {}, changes = {} }
      table.insert(mutations[#mutations].embedded, m)
    elseif word == 'key' then m.key[a] = b
    elseif word == 'if-number' then table.insert(m.guards, { field = a, comparison = b, value = args[at + 3] })
    elseif not ARITY[word] then error('unknown clause')
    elseif word:sub(1, 3) == 'if-' then table.insert(m.guards, { test = word, field = a, value = b })
    elseif word == 'set' or ADD[word] then table.insert(m.changes, { add = ADD[word], field = a, value = b })
    elseif word == 'clear' then table.insert(m.changes, { field = a })
    elseif word == 'give' then table.insert(m.given, a)
    elseif word == 'trim' then m.trim = { a, b }
    elseif word == 'otherwise' then m.is_otherwise = true
    elseif word == 'track' then m.tracker = next_key()
    else m[word] = a
    end
    at = at + 1 + (ARITY[word] or 1)
  end
  return mutations
end

local function find_member(key, sort_key)
  local member = redis.call('ZRANGE', key, '[' .. sort_key, '+', 'BYLEX', 'LIMIT', 0, 1)[1]
  return member and member:sub(1, #sort_key) == sort_key and member
end

-- The member of a list that starts with a sort key, if any, and its rank or the one that it would have.
local function find_in_list(key, sort_key)
  local rank = place_in_list(key, '[' .. sort_key)
  local member = redis.call('LINDEX', key, rank)
  return member and member:sub(1, #sort_key) == sort_key and member, rank
end

-- Reading every key first also means that one of the wrong type fails the call before any write.
local function load_row(m)
  if m.kind == 'hash' then
    m.stored = redis.call('HLEN', m.key) > 0
  elseif m.kind == 'string' then
    m.stored = redis.call('GET', m.key)
    m.values = { m.stored }
  elseif m.kind == 'set' then
    m.stored, m.values = redis.call('SISMEMBER', m.key, m.member) == 1, {}
  elseif m.kind == 'scored' then
    m.stored = redis.call('ZSCORE', m.key, m.member)
    -- The server may print a whole number with an exponent.
    m.values = { m.stored and (m.stored % 1 == 0 and string.format('%.0f', m.stored) or m.stored) }
  else
    m.stored, m.values = (m.kind == 'list' and find_in_list or find_member)(m.key, m.member), {}
    if m.tracker then m.tracked = redis.call('ZSCORE', m.tracker, m.member) end
    if m.stored then
      for value in (m.stored:sub(#m.member + 1) .. '|'):gmatch('([^|]*)|') do table.insert(m.values, value) end
    end
  end
end

local function stored_value(m, field)
  if m.kind == 'hash' then return redis.call('HGET', m.key, field) end
  return m.values[m.kind == 'embedded' and field or tonumber(field)]
end

-- Gives the position of an embed's row, or false, and its fields.
local function find_row(rows, key)
  for position, row in ipairs(rows) do
    local is_it = true
    -- Searching the text first saves taking most rows apart.
    for name, value in pairs(key) do
      is_it = is_it and (value == '' or row:find('"' .. name .. '":' .. value, 1, true))
    end
    local fields = is_it and fields_of(row)
    for name, value in pairs(key) do is_it = is_it and (fields[name] or '') == value end
    if is_it then return position, fields end
  end
  return false, {}
end

-- By the caller's clock, which may be ahead of the server's.
local function has_expired(m, now)
  if not now then return false end
  local time = m.tracked or m['expire-at']
  if m.kind ~= 'zset' then time = redis.call('PEXPIRETIME', m.key) end
  return time ~= 'inf' and time ~= -1 and tonumber(time) <= tonumber(now)
end

local function holds(m, guard)
  if guard.test == 'if-absent' then return not m.stored or has_expired(m, m.now) end
  if guard.test == 'if-live' then return not has_expired(m, guard.field) end
  if guard.test == 'if-present' then return m.stored end
  local value = stored_value(m, guard.field)
  if guard.test == 'if-missing' then return not value end
  if guard.comparison then return value and value ~= '%N' and compares(value, guard.comparison, guard.value) end
  if guard.test == 'if-rows' then return same_rows(value or '[]', guard.value) end
  if guard.test == 'if-float' then return value and tonumber(value) == tonumber(guard.value) end
  return value == guard.value
end

-- Turns each amount into the value to store; false if one overflows.
local function add_up(m)
  for _, change in ipairs(m.changes) do
    if change.add then
      change.value = change.add(stored_value(m, change.field) or '0', change.value)
      if not change.value then return false end
    end
  end
  return true
end

local function admits(m)
  for _, guard in ipairs(m.guards) do
    if not holds(m, guard) then return false end
  end
  return true
end

-- The text of an embed's row after its edit, or nil if it is gone. Totals go once they are all zero.
local function edited_row(inner)
  local is_there = inner.edit == 'put' or inner.edit == 'update'
  for name, value in pairs(inner.key) do inner.values[name] = value ~= '' and value or nil end
  for _, change in ipairs(inner.changes) do
    inner.values[change.field] = change.value
    is_there = is_there or digits_of(change.value) ~= '0'
  end
  return is_there and row_of(inner.values) or nil
end

-- Turns the edits of embedded rows into changes of their fields, or says why that can't be done.
local function edit_embeds(m)
  local embeds = {}
  for _, inner in ipairs(m.embedded) do
    local rows = embeds[inner.field] or items_of(stored_value(m, inner.field) or '[]')
    inner.stored, inner.values = find_row(rows, inner.key)
    if not admits(inner) then return 'refused' end
    if not add_up(inner) then return 'overflow' end
    local row = edited_row(inner)
    if row then rows[inner.stored or #rows + 1] = row
    elseif inner.stored then table.remove(rows, inner.stored) end
    embeds[inner.field] = rows
  end
  for field, rows in pairs(embeds) do
    table.insert(m.changes, { field = field, value = '[' .. table.concat(rows, ',') .. ']' })
  end
end

local function new_values(m)
  local values = m.edit == 'put' and {} or m.values
  for _, change in ipairs(m.changes) do values[tonumber(change.field)] = change.value end
  return values
end

local function write_key(m)
  if m.edit == 'delete' or m.edit == 'put' then redis.call('DEL', m.key) end
  if m.edit == 'delete' then return end
  if m.kind == 'string' then
    redis.call('SET', m.key, new_values(m)[1], 'KEEPTTL')
  else
    for _, change in ipairs(m.changes) do
      if change.value then redis.call('HSET', m.key, change.field, change.value)
      else redis.call('HDEL', m.key, change.field) end
    end
  end
  if m['expire-at'] == 'inf' then redis.call('PERSIST', m.key)
  elseif m['expire-at'] then redis.call('PEXPIREAT', m.key, m['expire-at']) end
end

-- A sorted set lasts as long as the longest-lived member that it has had.
local function add_member(key, score, member, expiry)
  local is_new = expiry and redis.call('EXISTS', key) == 0
  redis.call('ZADD', key, score, member)
  if expiry == 'inf' then redis.call('PERSIST', key)
  elseif expiry then redis.call('PEXPIREAT', key, expiry, is_new and 'NX' or 'GT') end
end

local function write_score(m)
  if m.edit == 'delete' then redis.call('ZREM', m.key, m.member)
  else redis.call('ZADD', m.key, new_values(m)[1], m.member) end
end

local function write_member(m)
  local member, expiry = m.edit ~= 'delete' and m.member .. table.concat(new_values(m), '|'), m['expire-at']
  -- Adding before removing keeps the key, and its expiry, alive.
  if member then add_member(m.key, 0, member, expiry) end
  if m.stored and m.stored ~= member then redis.call('ZREM', m.key, m.stored) end
  if m.tracker and expiry then add_member(m.tracker, expiry, m.member, expiry) end
  if m.tracker and not member then redis.call('ZREM', m.tracker, m.member) end
end

local function write_in_set(m)
  redis.call(m.edit == 'delete' and 'SREM' or 'SADD', m.key, m.member)
end

-- An earlier mutation may have moved it, so its rank is found again.
local function write_in_list(m)
  local stored, rank = find_in_list(m.key, m.member)
  if m.edit == 'delete' then return stored and redis.call('LREM', m.key, 1, stored) end
  local member, following = m.member .. table.concat(new_values(m), '|'), redis.call('LINDEX', m.key, rank)
  if stored then
    redis.call('LSET', m.key, rank, member)
  elseif following then
    redis.call('LINSERT', m.key, 'BEFORE', following, member)
  else
    redis.call('RPUSH', m.key, member)
  end
end

local WRITE = { zset = write_member, scored = write_score, set = write_in_set, list = write_in_list }

local function prune(m)
  if m.trim then
    local expired = redis.call('ZRANGE', m.key, m.trim[1], m.trim[2], 'BYLEX', 'LIMIT', 0, PRUNED)
    if #expired > 0 then redis.call('ZREM', m.key, unpack(expired)) end
  elseif m.tracker then
    for _, sort_key in ipairs(redis.call('ZRANGE', m.tracker, '-inf', m.now, 'BYSCORE', 'LIMIT', 0, PRUNED)) do
      local member = find_member(m.key, sort_key)
      if member then redis.call('ZREM', m.key, member) end
      redis.call('ZREM', m.tracker, sort_key)
    end
  end
end

local function given(m)
  local values = { 'given' }
  for i, field in ipairs(m.given) do
    values[i + 1] = stored_value(m, field) or false
    for _, change in ipairs(m.changes) do
      if change.field == field then values[i + 1] = change.value or false end
    end
  end
  return #m.given > 0 and values
end

-- Redis rolls nothing back, so all that can fail comes before the first write.
local function commit(keys, args)
  local mutations = parse(keys, args)
  if mutations[2] and mutations[2].is_otherwise then
    load_row(mutations[1])
    table.remove(mutations, mutations[1].stored and 2 or 1)
  end
  for position, m in ipairs(mutations) do
    load_row(m)
    local failure = not admits(m) and 'refused' or edit_embeds(m)
    if failure then return { failure, position } end
    m.applies = m.stored or m.edit ~= 'update'
  end
  for position, m in ipairs(mutations) do
    if m.applies and not add_up(m) then return { 'overflow', position } end
  end
  local answer = given(mutations[1])
  for _, m in ipairs(mutations) do
    if m.applies then (WRITE[m.kind] or write_key)(m) end
  end
  for _, m in ipairs(mutations) do prune(m) end
  return answer or redis.status_reply('OK')
end

-- Arguments: an integer to add to a score, and the member. It answers as `commit` does.
local function increment(keys, args)
  -- Each term is exact, so a sum that is rounded is beyond the limit too.
  local total = (redis.call('ZSCORE', keys[1], args[2]) or 0) + args[1]
  if math.abs(total) > tonumber(EXACT_IN_A_DOUBLE) then return { 'overflow', 1 } end
  redis.call('ZINCRBY', keys[1], args[1], args[2])
  return redis.status_reply('OK')
end

local function remove_ranks(key, first, last)
  if not is_list(key) then return redis.call('ZREMRANGEBYRANK', key, first, last) end
  if first == 0 then return redis.call('LTRIM', key, last + 1, -1) end
  if last + 1 == redis.call('LLEN', key) then return redis.call('LTRIM', key, 0, first - 1) end
  for _, member in ipairs(redis.call('LRANGE', key, first, last)) do redis.call('LREM', key, 1, member) end
end

-- Removes and returns members of a run. Arguments: the end to begin at, the most to take, how many to leave, and the
-- run's ends.
local function take(keys, args)
  local key, side = keys[1], args[1]
  local low, high = ranks_between(key, unpack(args, 4))
  local count = math.min(tonumber(args[2]), high - low - tonumber(args[3]))
  local taken = from_end(key, low, high, side, count, unpack(args[6] and { 'WITHSCORES' } or {}))
  if count > 0 then remove_ranks(key, at_end(low, high, side, count)) end
  return taken
end

-- Removes a run, and counts it. Arguments: its ends. A whole key is freed in the background.
local function clear(keys, args)
  local low, high = ranks_between(keys[1], unpack(args))
  if high <= low then return 0 end
  if high - low == redis.call(is_list(keys[1]) and 'LLEN' or 'ZCARD', keys[1]) then redis.call('UNLINK', keys[1])
  else remove_ranks(keys[1], low, high - 1) end
  return high - low
end

-- Arguments: the milliseconds for which the last key is to be a receipt, or 0 if there is none. Then those of
-- `commit`, or INCRBY and an amount. While its receipt lasts, a write that has been applied is not applied again.
local function once(keys, args)
  local lifetime = table.remove(args, 1)
  local receipt = lifetime ~= '0' and table.remove(keys)
  local applied = redis.status_reply('OK')
  if receipt and redis.call('EXISTS', receipt) == 1 then return applied end
  if args[1] == 'INCRBY' then
    redis.call('INCRBY', keys[1], args[2])
  else
    local outcome = commit(keys, args)
    if not outcome.ok then return outcome end
  end
  if receipt then redis.call('SET', receipt, 1, 'PX', lifetime) end
  return applied
end

-- `free` is for commits that delete, which a full server has to take.
local free, range, count = once, each_span('ZRANGE'), each_span('ZLEXCOUNT')
