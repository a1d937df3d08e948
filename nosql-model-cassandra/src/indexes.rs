//! Which indexes Cassandra can maintain: materialized views, and storage-attached indexes (SAI).

use nosql_model_core::backend::IndexAccess;
use nosql_model_core::model::{Model, Test};
use nosql_model_core::structure::{Column, Shape, Structure};
use nosql_model_core::value::Type;

use crate::binding::statics;
use crate::{Dialect, Options};

/// `sai_string_term_size_warn_threshold`. Writes fail at eight times this.
const TERM_BYTES: f64 = 1024.0;

/// A layout's names for the two kinds.
pub(crate) const VIEW: &str = "view";
pub(crate) const ATTACHED: &str = "sai";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IndexKind {
    View,
    Attached,
}

impl IndexKind {
    pub(crate) fn access(self) -> IndexAccess {
        let mut access = IndexAccess::default();
        match self {
            IndexKind::View => access.lags = true,
            IndexKind::Attached => (access.unordered, access.scatters, access.fetches_base) = (true, true, true),
        }
        access
    }
}

/// The kind that the layout demands, or else the first that the options allow.
pub(crate) fn kind(options: &Options, model: &Model, index: &Structure, base: &Shape) -> Option<IndexKind> {
    let allows = |kind: &str, option: bool| index.kind.as_deref().map_or(option, |demanded| demanded == kind);
    let index = &index.shape;
    // Counters can have neither kind.
    if (base.grouped && !base.guarded) || index.expands != base.expands || index.partition_len == 0 {
        return None;
    }
    // Neither kind computes a value, so each column must be one of the base's.
    let position =
        |column: &Column| base.find_name(&column.name).filter(|at| base.columns[*at].source == column.source);
    let positions = index.columns.iter().map(position).collect::<Option<Vec<usize>>>()?;
    let key = &positions[..index.key_len()];
    if allows(VIEW, options.materialized_views) && fits_view(model, index, base, key) {
        return Some(IndexKind::View);
    }
    let has_sai = allows(ATTACHED, options.sai) && options.dialect == Dialect::Cassandra;
    (has_sai && !base.grouped && index.partition_len == 1 && fits_attached(model, index, base, key[0]))
        .then_some(IndexKind::Attached)
}

/// Whether the index has an entry for just the rows that have a value in the base's column `keyed`.
fn skips_only_absent(index: &Shape, base: &Shape, keyed: Option<usize>) -> bool {
    let skipped = index
        .filter
        .iter()
        .map(|condition| base.find(&condition.term.path).filter(|_| condition.test == Test::IsNotNull));
    skipped.collect::<Option<Vec<usize>>>().is_some_and(|mut skipped| {
        skipped.retain(|at| base.columns[*at].nullable);
        skipped.dedup();
        skipped == Vec::from_iter(keyed.filter(|at| base.columns[*at].nullable))
    })
}

/// A view's key takes at most one column from outside its base's key, and a view has no static column.
fn fits_view(model: &Model, index: &Shape, base: &Shape, key: &[usize]) -> bool {
    let mut added = key.iter().enumerate().filter(|(_, at)| **at >= base.key_len());
    let (first, second) = (added.next(), added.next());
    // To sort by a uuid, the base would have to store an ordinary column as a blob.
    let sorts_by_uuid =
        first.is_some_and(|(place, at)| place >= index.partition_len && base.columns[*at].ty == Type::Uuid);
    second.is_none()
        && !sorts_by_uuid
        && skips_only_absent(index, base, first.map(|(_, at)| *at))
        && !(0..base.columns.len()).any(|at| statics::is_shared(model, base, at))
}

fn fits_attached(model: &Model, index: &Shape, base: &Shape, at: usize) -> bool {
    let column = &base.columns[at];
    let is_short = column.path().is_some_and(|path| {
        let field = &model[path.field];
        field.max_size.or(field.size).is_none_or(|size| size.bytes() <= TERM_BYTES)
    });
    // SAI takes no blob, and no column whose name isn't ASCII.
    at >= base.key_len()
        && is_short
        && column.ty != Type::Bytes
        && column.name.is_ascii()
        && skips_only_absent(index, base, Some(at))
        && !statics::is_shared(model, base, at)
}
