//! `CREATE TABLE … AS SELECT`, whose columns have the types of what it selects and none of their constraints.

use super::{Cursor, MOST_COLUMNS, Reader};
use crate::import::database::{Column, Table, TableName, is_same};

impl Reader<'_> {
    pub(super) fn create_copy(&mut self, line: usize, name: TableName, mut cursor: Cursor<'_>) -> Option<()> {
        cursor.skip("as select distinct all");
        let mut from = cursor;
        let list = if from.seek("from") { Cursor(&cursor.0[..cursor.0.len() - from.0.len() - 1]) } else { cursor };
        let sources = self.sources(from);
        let mut table = Table { schema: name.schema, name: name.name, line, ..Table::default() };
        for item in list.items() {
            let Some(columns) = self.selected(item, &sources) else {
                self.note(
                    line,
                    format!("skipped {}, since the tables that it selects `*` from are not known", table.name),
                );
                return Some(());
            };
            for column in columns {
                let copy = Column { nullable: true, rises: false, line, ..column };
                table.columns.extend(table.columns.iter().all(|held| held.name != copy.name).then_some(copy));
                self.is_too_wide |= table.columns.len() > MOST_COLUMNS;
            }
            if self.is_too_wide {
                break;
            }
        }
        (!table.columns.is_empty()).then(|| self.tables.push(table))
    }

    /// The tables after `FROM` and each `JOIN`, with the names that they go by.
    fn sources(&self, mut cursor: Cursor<'_>) -> Vec<(String, usize)> {
        let mut sources = Vec::new();
        loop {
            if let Some((name, at)) =
                cursor.table_name().and_then(|name| Some((name.name.clone(), name.find(&self.tables)?)))
            {
                cursor.eat("as");
                sources.extend([Some(name), { cursor }.name()].into_iter().flatten().map(|name| (name, at)));
            }
            while !cursor.sees("join , where group order") && cursor.step() {}
            if !(cursor.eat("join") || cursor.eat(",")) {
                return sources;
            }
        }
    }

    fn selected(&self, mut item: Cursor<'_>, sources: &[(String, usize)]) -> Option<Vec<Column>> {
        let (whole, qualifier) =
            (item, item.0.get(1).filter(|dot| dot.is(".")).and_then(|_| item.name().filter(|_| item.eat("."))));
        let tables = sources
            .iter()
            .filter(|(alias, _)| qualifier.as_ref().is_none_or(|it| is_same(it, alias)))
            .map(|(_, at)| &self.tables[*at]);
        if item.sees("*") {
            return Some(tables.flat_map(|table| table.columns.clone()).collect::<Vec<_>>())
                .filter(|all| !all.is_empty());
        }
        let (own, mut renamed) = (item.name(), whole);
        let alias = if renamed.seek("as") { renamed.name() } else { { item }.name().filter(|_| item.0.len() == 1) };
        let is_plain = item.0.len() <= 1 || item.sees("as");
        let found = own
            .as_ref()
            .filter(|_| is_plain)
            .and_then(|own| tables.into_iter().find_map(|it| Some(it.columns[it.column(own)?].clone())));
        let name = alias.or(own).unwrap_or("column".to_owned());
        let computed = || {
            let mut cast = whole;
            let declared =
                (cast.seek("::") || cast.seek(": :")).then(|| self.types.read(&mut cast)).flatten().unwrap_or_default();
            Column {
                loss: declared.loss,
                length: declared.length,
                values: declared.values,
                ..Column::new(&name, declared.ty)
            }
        };
        Some(vec![Column { name: name.clone(), ..found.unwrap_or_else(computed) }])
    }
}
