//! `CREATE TABLE`, with its columns and constraints.

use super::{Cursor, MOST_COLUMNS, Reader};
use crate::import::database::{Column, ForeignKey, Table, TableName, Unique};
use crate::import::lexer::Kind;

impl Reader<'_> {
    pub(super) fn create_table(&mut self, mut cursor: Cursor<'_>) -> Option<()> {
        let (line, may_exist) = (cursor.line(), cursor.eat("if not exists"));
        let name = cursor.table_name()?;
        if cursor.eat("partition of") {
            return cursor.table_name().map(|parent| self.fold(line, name, parent));
        }
        let is_same_place =
            |at: &usize| (&self.tables[*at].schema, &self.tables[*at].name) == (&name.schema, &name.name);
        if name.find(&self.tables).filter(is_same_place).is_some() {
            return may_exist.then_some(());
        }
        if name.name.starts_with("sqlite_") {
            return Some(());
        }
        if cursor.sees("as select") {
            return self.create_copy(line, name, cursor);
        }
        let items = cursor.group()?.items();
        let mut table = Table { schema: name.schema.clone(), name: name.name.clone(), line, ..Table::default() };
        if let Some(parent) = cursor.eat("inherits").then(|| cursor.group()?.table_name()).flatten() {
            let columns = &self.tables[parent.find(&self.tables)?].columns;
            let is_inherited = |mut item: Cursor<'_>| {
                is_constraint(item) || item.name().is_some_and(|name| columns.iter().any(|column| column.name == name))
            };
            if items.iter().copied().all(is_inherited) {
                self.fold(line, name, parent);
                return Some(());
            }
            table.columns.clone_from(columns);
        }
        if cursor.has("with system versioning") {
            self.note(line, format!("{} is system-versioned, and only its current rows are taken", name.name));
        }
        let ignores_case = cursor.ignores_case() == Some(true);
        if cursor.seek("comment") {
            cursor.eat("=");
            table.about = cursor.name();
        }
        self.tables.push(table);
        for item in items {
            if self.add(self.tables.len() - 1, item).is_none() {
                self.skipped(item);
            } else if ignores_case && !is_constraint(item) && item.ignores_case().is_none() {
                self.tables.last_mut()?.columns.last_mut().into_iter().for_each(|column| column.ignores_case = true);
            }
        }
        // MariaDB adds the end of a row's period to every key.
        let table = self.tables.last_mut()?;
        let is_period = |column: &String| self.row_periods.contains(&(table.name.clone(), column.clone()));
        table
            .primary
            .iter_mut()
            .chain(&mut table.uniques)
            .for_each(|key| key.columns.retain(|column| !is_period(column)));
        self.tables.pop_if(|table| table.columns.is_empty()).is_none().then_some(())
    }

    pub(super) fn fold(&mut self, line: usize, child: TableName, parent: TableName) {
        self.note(line, format!("the rows of {} count as those of {}", child.name, parent.name));
        let top = self.folded.iter().find(|(held, _)| held.name == parent.name).map_or(parent, |(_, top)| top.clone());
        self.folded.push((child, top));
    }

    /// Adds a column or a constraint.
    pub(super) fn add(&mut self, table: usize, mut item: Cursor<'_>) -> Option<()> {
        if self.is_too_wide {
            return Some(());
        }
        if item.eat("period for") {
            return Some(());
        }
        if item.has("as row start") || item.has("as row end") {
            self.row_periods.extend(item.name().map(|name| (self.tables[table].name.clone(), name)));
            return Some(());
        }
        if !is_constraint(item) {
            let column = self.column(table, item)?;
            let columns = &mut self.tables[table].columns;
            columns.extend(columns.iter().all(|held| held.name != column.name).then_some(column));
            self.is_too_wide |= columns.len() > MOST_COLUMNS;
            return Some(());
        }
        let line = item.line();
        let mut name =
            (item.eat("constraint") && !item.sees("primary foreign unique check")).then(|| item.name()).flatten();
        let kind = item.next()?.text.to_lowercase();
        item.skip("key index clustered nonclustered nulls not distinct");
        if !item.sees("( using") {
            name = name.or(item.name());
        }
        if item.eat("using") {
            item.next();
        }
        match kind.as_str() {
            "primary" => {
                // A key on the beginning of a text makes the whole text unique too.
                let columns =
                    item.group()?.items().into_iter().map(|mut column| column.name()).collect::<Option<_>>()?;
                self.tables[table].set_primary(name, columns);
            }
            "unique" => self.add_unique(table, line, name, item.unique()),
            "foreign" => {
                let columns = item.columns()?;
                item.eat("references").then_some(())?;
                self.tables[table].refer(name, columns, item)?;
            }
            "key" | "index" => self.tables[table].note_index(item),
            "fulltext" | "spatial" | "default" => {}
            _ => return None,
        }
        Some(())
    }

    /// A column's definition. Its constraints go to the table.
    pub(super) fn column(&mut self, table: usize, mut item: Cursor<'_>) -> Option<Column> {
        let (line, name) = (item.line(), item.name().filter(|name| !name.is_empty())?);
        let declared = self.types.read(&mut item).unwrap_or_default();
        let mut column = Column {
            nullable: !item.has("not null") && !declared.rises,

            values: declared.values,
            length: declared.length,
            loss: declared.loss,

            ignores_case: item.ignores_case().unwrap_or(declared.ignores_case),
            rises: declared.rises
                || ["auto_increment", "autoincrement", "identity", "nextval"].iter().any(|word| item.has(word)),
            line,
            ..Column::new(&name, declared.ty)
        };
        let mut constraint = None;
        while !item.0.is_empty() {
            if item.eat("constraint") {
                constraint = item.name();
            } else if item.eat("primary key") {
                self.tables[table].set_primary(constraint.take(), vec![name.clone()]);
            } else if item.eat("unique") {
                self.add_unique(
                    table,
                    line,
                    constraint.take(),
                    Some(Unique { columns: vec![name.clone()], ..Unique::default() }),
                );
            } else if item.eat("references") {
                self.tables[table].refer(constraint.take(), vec![name.clone()], item)?;
            } else if item.eat("comment") {
                column.about = item.name();
            } else if item.eat("default") {
                if column.ty.is_time() && item.0.first().is_some_and(|token| token.value().starts_with("0000-00-00")) {
                    column.note_zero_dates("defaults to a zero date");
                }
            } else if item.eat("check") {
                self.note(line, format!("skipped the check of {name}"));
            } else if item.eat("as") && item.sees("(") {
                self.note(line, format!("{name} is computed; the application will have to give its value"));
            } else {
                item.step();
            }
        }
        Some(column)
    }
}

/// SQLite and PostgreSQL let a column be called `key` or `index`.
fn is_constraint(item: Cursor<'_>) -> bool {
    let mut rest = Cursor(item.0.get(1..).unwrap_or_default());
    if item.sees("key index fulltext spatial exclude") {
        rest.skip("key index");
        while !rest.sees("(")
            && rest.0.first().is_some_and(|token| {
                token.kind != Kind::Symbol && !token.is_any("check default references enum set as")
            })
        {
            rest.next();
        }
        return rest
            .group()
            .and_then(|mut inside| inside.next())
            .is_some_and(|first| !first.text.starts_with(|c: char| c.is_ascii_digit()) && !first.is("max"));
    }
    item.sees("constraint primary foreign unique check like default")
}

impl Table {
    /// `rest` has the index's columns in its first brackets.
    pub(super) fn note_index(&mut self, mut rest: Cursor<'_>) {
        while !rest.sees("(") && rest.step() {}
        let first = rest.group().and_then(|mut columns| columns.name());
        self.indexed.extend(first.filter(|name| !self.indexed.contains(name)));
    }

    fn set_primary(&mut self, name: Option<String>, columns: Vec<String>) {
        self.primary =
            Some(Unique { name: name.or_else(|| Some(format!("{}_pkey", self.name))), columns, ..Unique::default() });
    }

    /// `rest` follows `REFERENCES`.
    fn refer(&mut self, name: Option<String>, columns: Vec<String>, mut rest: Cursor<'_>) -> Option<()> {
        let (line, target) = (rest.line(), rest.table_name()?);
        self.foreign_keys.push(ForeignKey {
            name: name.or_else(|| Some(format!("{}_{}_fkey", self.name, columns.join("_")))),
            target_columns: rest.columns().unwrap_or_default(),
            cascades: rest.has("on delete cascade"),
            largest: None,
            columns,
            target,
            line,
        });
        Some(())
    }
}
