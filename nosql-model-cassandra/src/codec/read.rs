//! Reads as selects. Each asks one partition for one run of rows, so none needs `ALLOW FILTERING`.

use std::ops::Bound;

use nosql_model_core::backend::CodecError;
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Fetch, Modification, Picked, Slice};
use nosql_model_core::structure::Source;
use nosql_model_core::value::Value;

use super::cql::names::quote;
use super::cql::{Relation, Select, Verb};
use crate::binding::table::{Column, Kind, Table};
use crate::{CassandraCodec, Command, ConsistencyLevel, CqlValue, Dialect, Statement};

impl CassandraCodec {
    pub(super) fn get(&self, fetch: &Fetch, key: &[Value]) -> Result<Command, CodecError> {
        let table = self.table(fetch.structure)?;
        let relations = table.primary_key(key)?.into_iter().map(Relation::equal).collect();
        self.select(fetch, Select { selectors: table.selectors(fetch)?, ..Select::default() }, relations)
    }

    pub(super) fn scan(&self, fetch: &Fetch) -> Result<Command, CodecError> {
        let selectors = self.table(fetch.structure)?.selectors(fetch)?;
        self.select(fetch, Select { selectors, ..Select::default() }, Vec::new())
    }

    pub(super) fn range(
        &self,
        fetch: &Fetch,
        slice: &Slice,
        reverse: bool,
        limit: Option<usize>,
    ) -> Result<Vec<Command>, CodecError> {
        let table = self.table(fetch.structure)?;
        let selectors = table.selectors(fetch)?;
        let limit = limit.and_then(|limit| i32::try_from(limit.max(1)).ok());
        let select = |piece: &Slice| {
            let is_reversed = reverse && !matches!(table.kind, Kind::Attached(_));
            let stored = table.clustering(if is_reversed { piece.prefix.len() + 1 } else { 0 });
            let order = stored.into_iter().map(|(name, descending)| (name.to_owned(), !descending)).collect();
            self.select(fetch, Select { selectors: selectors.clone(), order, limit }, table.relations(piece, reverse)?)
        };
        self.pieces(table, slice, reverse).iter().map(select).collect()
    }

    pub(super) fn count(&self, fetch: &Fetch, slice: &Slice) -> Result<Vec<Command>, CodecError> {
        let table = self.table(fetch.structure)?;
        let counted = table.version.as_deref().map_or("*".into(), quote);
        let select = |piece: &Slice| {
            let selectors = vec![format!("count({counted})")];
            self.select(fetch, Select { selectors, ..Select::default() }, table.relations(piece, false)?)
        };
        self.pieces(table, slice, false).iter().map(select).collect()
    }

    /// One tombstone for a partition or a range, however many rows it covers.
    pub(super) fn clear(&self, modification: &Modification) -> Result<Vec<Command>, CodecError> {
        let pick = modification.pick.as_ref().filter(|pick| pick.share == Picked::All);
        let (table, slice) =
            (self.table(modification.mutation.structure)?, &pick.ok_or_else(CodecError::unknown_kind)?.slice);
        let delete = |piece: &Slice| {
            let statement = Statement::new(&table.name, Verb::Delete, table.relations(piece, false)?);
            Ok(Command::new(vec![statement], ConsistencyLevel::LocalQuorum))
        };
        self.pieces(table, slice, false).iter().map(delete).collect()
    }

    fn select(&self, fetch: &Fetch, select: Select, relations: Vec<Relation>) -> Result<Command, CodecError> {
        let table = self.table(fetch.structure)?;
        let from = if let Kind::Attached(base) = table.kind { self.table(base)? } else { table };
        let level = match fetch.consistency {
            Consistency::Strong => ConsistencyLevel::LocalQuorum,
            Consistency::Eventual => ConsistencyLevel::LocalOne,
        };
        let command = Command::new(vec![Statement::new(&from.name, Verb::Select(select), relations)], level);
        Ok(Command { version: table.version.clone(), ..command })
    }

    /// A slice as runs that one select each can ask for, in the direction of travel.
    pub(super) fn pieces(&self, table: &Table, slice: &Slice, reverse: bool) -> Vec<Slice> {
        // ScyllaDB can't mix a tuple with the prefix's single columns.
        if self.options.dialect == Dialect::Cassandra && table.seeks_by_tuple(slice) {
            return vec![slice.clone()];
        }
        let pieces = slice.without_start(&table.shape, reverse).into_iter();
        pieces.flat_map(|piece| table.split_at_absent(piece, reverse)).collect()
    }
}

impl Table {
    /// The wanted columns, and the version that tells a row from what an update or a static column left behind.
    fn selectors(&self, fetch: &Fetch) -> Result<Vec<String>, CodecError> {
        let mut names: Vec<&str> = Vec::new();
        for at in &fetch.columns {
            names.extend(self.column(*at)?.names());
        }
        names.extend(self.version.as_deref());
        if names.is_empty() {
            names.extend(self.partition_names());
        }
        let mut times = self.columns.iter().zip(&self.shape.columns).filter(|(_, it)| it.source == Source::WriteTime);
        let time = times.next().map(|(column, _)| column.name.as_str());
        let selector = |name: &str| match &self.version {
            Some(version) if time == Some(name) => format!("WRITETIME({}) AS {}", quote(version), quote(name)),
            _ => quote(name).into_owned(),
        };
        Ok(names.into_iter().map(selector).collect())
    }

    pub(super) fn column(&self, at: usize) -> Result<&Column, CodecError> {
        self.columns.get(at).ok_or_else(|| CodecError::Unsupported(format!("`{}` has no column {at}", self.name)))
    }

    /// A tuple relation compares values, so it means "after this row" only if its columns run the same way.
    fn seeks_by_tuple(&self, slice: &Slice) -> bool {
        let Some(start) = slice.start.as_ref().filter(|start| start.values.len() > 1) else { return false };
        let span = slice.prefix.len()..slice.prefix.len() + start.values.len();
        let same_way = |ways: &[bool]| ways.windows(2).all(|pair| pair[0] == pair[1]);
        self.shape.descending.get(span.clone()).is_some_and(same_way)
            && self.sort_key()[span].iter().all(|column| column.presence.is_none())
    }

    /// "At most x" admits absent values, which are a run of their own under the presence column.
    fn split_at_absent(&self, slice: Slice, reverse: bool) -> Vec<Slice> {
        let depth = slice.prefix.len();
        let can_be_absent = self.sort_key().get(depth).is_some_and(|column| column.presence.is_some());
        if !can_be_absent || slice.low != Bound::Unbounded || slice.high == Bound::Unbounded {
            return vec![slice];
        }
        let absent = Slice::new(slice.partition.clone(), [&slice.prefix[..], &[Value::Null]].concat());
        let mut present = slice;
        present.low = Bound::Excluded(Value::Null);
        if self.shape.descending[depth] == reverse { vec![absent, present] } else { vec![present, absent] }
    }

    /// The `WHERE` clause for one of [`CassandraCodec::pieces`].
    fn relations(&self, slice: &Slice, reverse: bool) -> Result<Vec<Relation>, CodecError> {
        let fixed = [self.partition(&slice.partition)?, self.prefix(&slice.prefix)?].concat();
        let mut relations: Vec<Relation> = fixed.into_iter().map(Relation::equal).collect();
        let depth = slice.prefix.len();
        let Some(column) = self.sort_key().get(depth) else { return Ok(relations) };
        let is_bounded = slice.low != Bound::Unbounded || slice.high != Bound::Unbounded;
        if let Some(presence) = column.presence.as_ref().filter(|_| is_bounded) {
            relations.push(Relation::new(presence, "=", CqlValue::Boolean(true)));
        }
        let mut low = self.bound(column, &slice.low, [">", ">="])?;
        let mut high = self.bound(column, &slice.high, ["<", "<="])?;
        if let Some(start) = &slice.start {
            let terms = self.prefix(&[&slice.prefix[..], &start.values].concat())?;
            let terms = terms[terms.len() - start.values.len()..].to_vec();
            let rises = self.shape.descending[depth] == reverse;
            let (near, far, operators) =
                if rises { (&mut low, &mut high, [">", ">="]) } else { (&mut high, &mut low, ["<", "<="]) };
            *near = Some(Relation { terms, operator: operators[usize::from(start.inclusive)], is_tuple: true });
            far.iter_mut().for_each(|far| far.is_tuple = true);
        }
        relations.extend(low.into_iter().chain(high));
        Ok(relations)
    }

    fn bound(
        &self,
        column: &Column,
        bound: &Bound<Value>,
        [excluded, included]: [&'static str; 2],
    ) -> Result<Option<Relation>, CodecError> {
        let (operator, value) = match bound {
            Bound::Unbounded | Bound::Excluded(Value::Null) => return Ok(None),
            Bound::Excluded(value) => (excluded, value),
            Bound::Included(value) => (included, value),
        };
        Ok(Some(Relation::new(&column.name, operator, self.encode(column, value)?)))
    }
}
