//! Bounds on a model, which keep recursion shallow and every product of estimates finite.
//!
//! `docs/model.md` lists them.

pub(crate) const FILE_BYTES: usize = 4 << 20;
/// The TOML parser builds its whole document first, at up to a hundred times the size of the text.
#[cfg(feature = "toml")]
pub(crate) const TOML_BYTES: usize = 1 << 20;
pub(crate) const NESTING: usize = 32;
/// Keys and values in a file, with aliases spelled out.
pub(crate) const NODES: usize = 250_000;
pub(crate) const MISTAKES: usize = 100;

pub(crate) const NAME_CHARS: usize = 128;
pub(crate) const ENTITIES: usize = 1000;
/// Fields of one entity, relationships, reads, writes, pins, or names of one enum.
pub(crate) const DECLARATIONS: usize = 5000;
/// Items of one `where`, `order_by`, `group_by`, `aggregate`, `include`, `also` or `unique`.
pub(crate) const CLAUSES: usize = 64;
/// The alternatives of one item of a `where`, once each `and` is multiplied out.
pub(crate) const ALTERNATIVES: usize = 32;
/// How often a model is resolved again for the sake of map keys that its patterns use and its fields don't list.
pub(crate) const KEY_ROUNDS: usize = 16;
/// Selected paths in the whole model, with `*` spelled out.
pub(crate) const SELECTED: usize = 1_000_000;
/// Relationships in one path, in a chain of includes, or in a chain of owners.
pub(crate) const HOPS: usize = 8;
pub(crate) const INCLUDE_DEPTH: usize = 4;
/// Fields in a key or unique list, with references spelled out.
pub(crate) const KEY_FIELDS: usize = 16;

pub(crate) const COUNT: f64 = 1e15;
pub(crate) const BYTES: f64 = 1e12;
pub(crate) const SECONDS: f64 = 100.0 * 365.0 * 86_400.0;
pub(crate) const RATE: f64 = 1e9;
pub(crate) const PEAK: f64 = 1e6;
pub(crate) const LIMIT: f64 = 1e9;
/// The least quantity above zero, since estimates divide by them.
pub(crate) const SMALLEST: f64 = 1e-15;
