//! Which indexes a GSI can be, and what it must project for them.

use nosql_model_core::backend::IndexAccess;
use nosql_model_core::model::{Model, Test};
use nosql_model_core::structure::{Column, Shape, Source, Structure};
use nosql_model_core::value::Type;

use crate::capabilities::{INCLUDED_PER_INDEX, KEY_ATTRIBUTES};

/// A layout's name for a local secondary index. No design has one unless a layout asks for it.
pub(crate) const LOCAL: &str = "lsi";

pub(crate) fn is_local(index: &Structure) -> bool {
    index.kind.as_deref() == Some(LOCAL)
}

pub(crate) fn access(index: &Structure, base: &Structure) -> Option<IndexAccess> {
    let by_element = |shape: &Shape| shape.columns.iter().any(|column| matches!(column.source, Source::Element(_)));
    let one_entry = index.shape.expands == base.shape.expands && !by_element(&index.shape) && !by_element(&base.shape);
    // Past the names that INCLUDE takes, entries are whole items, and the index must be costed as that.
    let holds_all = || {
        base.shape.columns.iter().all(|column| {
            column.path().is_none() && column.embed().is_none() || index.shape.find_name(&column.name).is_some()
        })
    };
    let projectable = projected(&index.shape, &base.shape).count() <= INCLUDED_PER_INDEX || holds_all();
    // An addition can't work out the key string that holds its sum.
    let is_composable = !base.shape.grouped || base.shape.guarded;
    let is_placed = !is_local(index) || index.shape.partition_key() == base.shape.partition_key();
    (one_entry && projectable && is_composable && is_placed && !index.unique).then(|| {
        let mut access = IndexAccess::default();
        (access.lags, access.composed_key) = (!is_local(index), true);
        access
    })
}

/// The columns that neither key gives, each by its position in the index and in the base.
pub(crate) fn projected<'a>(index: &'a Shape, base: &'a Shape) -> impl Iterator<Item = (usize, usize)> + 'a {
    let rest = index.columns.iter().enumerate().skip(index.key_len());
    rest.filter_map(|(at, column)| Some((at, base.find_name(&column.name).filter(|at| *at >= base.key_len())?)))
}

/// Whether a column's attribute can be in an index's key. DynamoDB refuses an item whose key attribute is empty,
/// which rules out strings and bytes.
pub(crate) fn can_be_key(model: &Model, column: &Column) -> bool {
    column.path().is_some_and(|path| match column.ty {
        Type::Enum => model[path.field].values.iter().all(|(name, _)| !name.is_empty()),
        _ => matches!(column.ty, Type::Int | Type::Decimal { .. } | Type::Uuid | Type::Timestamp | Type::Date),
    })
}

/// Whether an item's own attributes can be this index's key: DynamoDB leaves out exactly the items that lack one,
/// and has one direction for all parts.
pub(crate) fn suits_attributes(model: &Model, index: &Shape) -> bool {
    let key = || index.partition_key().iter().chain(index.sort_key());
    let only_asks_presence = index.filter.iter().all(|condition| {
        condition.test == Test::IsNotNull && key().any(|column| column.path() == Some(&condition.term.path))
    });
    (1..=KEY_ATTRIBUTES).contains(&index.partition_len)
        && index.descending.len() <= KEY_ATTRIBUTES
        && index.descending.iter().all(|descending| Some(descending) == index.descending.first())
        && key().all(|column| can_be_key(model, column) && !column.nullable)
        && only_asks_presence
}
