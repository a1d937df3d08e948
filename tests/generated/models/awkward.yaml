# Names that Rust has taken, and text that must stay text.
name: "a \"#b\"## `c` */ \\ é"
about: "\"# \u202e"
entities:
  Result:
    about: "```\npanic!()\n```\n1. <b>[link]</b> https://example.com \u202e */"
    count: 1k
    fields:
      id: {type: int, about: "1. first"}
      type: {type: enum, values: ["-", self, Self, "1st", "a b", a_b, "\"", "é", HTTP], about: "- item"}
      self: string
      gen: int
      _: int
      _1: int
      userId: int
      user_id: int
      größe: float
      名前: string
      call: bool
  Option: {count: 1k, fields: {id: int}}
  Client: {count: 1k, fields: {id: int}}
  S: {count: 1k, fields: {id: int}}
  Self: {count: 1k, fields: {id: int}}
  Box: {count: 1k, fields: {id: int}}
  Clone: {count: 1k, fields: {id: int}}
reads:
  new: {from: Result, where: [id = :self], rate: 1}
  from_cache: {from: Result, where: [type starts_with :type], select: [id], rate: 1}
  len: {from: Result, aggregate: {type: count(*)}, rate: 1}
  clone: {from: Clone, rate: 1}
  load_result: {from: Box, rate: 1}
writes:
  match: {update: Result, set: [type, call], require: [type = :type], rate: 1}
  into_bin: {delete: Result, where: ["self = '`\"'"], rate: 1}
