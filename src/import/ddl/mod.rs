//! Replaying DDL, statement by statement. A clause that says nothing of the data is passed over.

mod alter;
mod copy;
mod cursor;
mod table;

pub(super) use cursor::Cursor;

use super::database::{Access, Database, Table, TableName, Unique, is_same};
use super::lexer::{Kind, Script, Statement, Token};
use super::types::{Declared, Types};
use super::{ImportError, Note, Sql};

/// Statements that neither define nor fill anything that a model has.
const IDLE: &str = "set use begin commit start end pragma lock unlock grant revoke select analyze vacuum print delete \
    update truncate rollback savepoint release reindex";
const IDLE_OBJECTS: &str = "sequence schema database extension role user default statistics publication";

/// Past these a model is refused anyway, and every statement looks its table and columns up by name.
const MOST_TABLES: usize = 5000;
const MOST_COLUMNS: usize = 5000;
const MOST_PARTITIONS: usize = 20_000;

struct Reader<'s> {
    sql: &'s Sql,
    tables: Vec<Table>,
    /// Partitions and other tables whose rows count as another's, each with that one's name.
    folded: Vec<(TableName, TableName)>,
    /// The columns, after their tables, in which a system-versioned table keeps when a row was current.
    row_periods: Vec<(String, String)>,
    types: Types,
    notes: Vec<Note>,
    is_too_wide: bool,
}

impl Database {
    /// The tables that a dump or a run of migrations leaves: from PostgreSQL, MySQL, SQLite or SQL Server.
    pub fn from_ddl(sql: &Sql) -> Result<Self, ImportError> {
        let mut script = Script::new(sql);
        let types = Types::new(script.is_mysql, script.is_sql_server);
        let mut reader = Reader {
            sql,
            tables: Vec::new(),
            folded: Vec::new(),
            row_periods: Vec::new(),
            types,
            notes: Vec::new(),
            is_too_wide: false,
        };
        while let Some(statement) = script.next_statement()? {
            if reader.read(&statement).is_none() {
                reader.skipped(Cursor(&statement.tokens));
            }
            reader.check_limits(statement.tokens[0].line)?;
        }
        let Reader { mut tables, notes, .. } = reader;
        if tables.is_empty() {
            return Err(ImportError::NoTables(sql.name.clone(), notes.into_iter().take(3).collect()));
        }
        // A few rows among empty tables are a schema's own, such as its list of migrations.
        if 2 * tables.iter().filter(|table| table.rows.is_some()).count() >= tables.len() {
            tables.iter_mut().for_each(|table| _ = table.rows.get_or_insert(0));
        }
        let mut database = Self { tables, notes, file: Sql::new(&sql.name, ""), is_relational: true };
        database.guess_references(|table, column| table.indexed.iter().any(|name| is_same(name, &column.name)));
        for table in &mut database.tables {
            let is_key = |name: &String| {
                table.foreign_keys.iter().any(|key| key.columns.first().is_some_and(|it| is_same(it, name)))
            };
            let loose = table.indexed.iter().filter(|name| super::names::snake(name).ends_with("_id") && !is_key(name));
            table.accesses = loose
                .map(|name| Access { verb: "from", tests: vec![(name.clone(), "=")], ..Access::default() })
                .collect();
        }
        Ok(database)
    }
}

impl Reader<'_> {
    fn note(&mut self, line: usize, message: String) {
        self.notes.push(self.sql.note(line, message));
    }

    fn check_limits(&self, line: usize) -> Result<(), ImportError> {
        let limits = [
            (self.tables.len() > MOST_TABLES, MOST_TABLES, "tables"),
            (self.folded.len() > MOST_PARTITIONS, MOST_PARTITIONS, "partitions"),
            (self.is_too_wide, MOST_COLUMNS, "columns in this table"),
        ];
        limits
            .into_iter()
            .find(|(is_passed, ..)| *is_passed)
            .map_or(Ok(()), |(_, most, what)| Err(self.sql.too_many(line, most, what)))
    }

    fn skipped(&mut self, what: Cursor<'_>) {
        const WORDS: usize = 7;
        const LETTERS: usize = 80;
        let head = what.0.iter().take_while(|token| !token.is_any("( as") && token.kind != Kind::Text).take(WORDS);
        let head: String =
            Vec::from_iter(head.map(|token| token.text)).join(" ").replace(" . ", ".").chars().take(LETTERS).collect();
        self.note(what.line(), format!("skipped {head}"));
    }

    /// `None` if it is not understood, or is something that a model has no place for.
    fn read(&mut self, statement: &Statement<'_>) -> Option<()> {
        let mut cursor = Cursor(&statement.tokens);
        let verb = cursor.next()?;
        if verb.is_any("insert replace copy") {
            return self.count_rows(cursor, statement.copied);
        }
        cursor.skip("or replace global local unlogged clustered nonclustered fulltext spatial");
        if verb.is_any(IDLE) || verb.is_any("create alter drop") && cursor.sees(IDLE_OBJECTS) {
            return Some(());
        }
        let object = cursor.next()?.text.to_lowercase();
        match (verb.text.to_lowercase().as_str(), object.as_str()) {
            ("create", "table") => self.create_table(cursor),
            ("create", "unique") => self.create_unique_index(cursor),
            ("create", "index") => {
                cursor.seek("on");
                cursor.eat("only");
                let at = cursor.table_name().and_then(|name| name.find(&self.tables));
                at.into_iter().for_each(|at| self.tables[at].note_index(cursor));
                Some(())
            }
            ("create", "type" | "domain") => self.create_type(cursor),
            ("alter", "table") => self.alter_table(cursor),
            ("alter", _) if cursor.has("owner to") || cursor.has("attach partition") => Some(()),
            ("alter", "type") => self.alter_type(cursor),
            ("alter", "index") => self.rename_index(cursor),
            ("rename", "table") => cursor.items().into_iter().try_for_each(|mut item| {
                let at = item.table_name()?.find(&self.tables)?;
                item.eat("to");
                item.table_name().map(|name| self.rename_table(at, name))
            }),
            ("drop", "table" | "index") => self.drop(&object, cursor),
            ("drop", _) => Some(()),
            ("comment", "on") => self.comment(cursor),
            _ => None,
        }
    }

    fn count_rows(&mut self, mut cursor: Cursor<'_>, copied: u64) -> Option<()> {
        cursor.skip("or replace ignore into");
        let name = cursor.table_name()?;
        let folded = self.folded.iter().find(|(child, _)| is_same(&child.name, &name.name));
        let Some(at) = folded.map_or(&name, |(_, parent)| parent).find(&self.tables) else { return Some(()) };
        let mut rows = copied;
        if cursor.seek("values") {
            while cursor.group().is_some() {
                rows += 1;
                if !cursor.eat(",") {
                    break;
                }
            }
        }
        // An `INSERT … SELECT` has as many as its database had.
        if rows > 0 || cursor.has("stdin") {
            *self.tables[at].rows.get_or_insert(0) += rows;
        }
        Some(())
    }

    fn create_unique_index(&mut self, mut cursor: Cursor<'_>) -> Option<()> {
        cursor.skip("clustered nonclustered index concurrently if not exists");
        let name = if cursor.sees("on") { None } else { cursor.dotted()?.pop() };
        cursor.seek("on");
        cursor.eat("only");
        let table = cursor.table_name()?;
        if self.is_folded(&table) {
            return Some(());
        }
        let at = table.find(&self.tables)?;
        if cursor.eat("using") {
            cursor.next();
        }
        let (line, unique) = (cursor.line(), cursor.unique());
        let filter = cursor.seek("where").then(|| cursor.text());
        self.add_unique(at, line, name, unique.map(|unique| Unique { filter, ..unique }));
        Some(())
    }

    fn add_unique(&mut self, table: usize, line: usize, name: Option<String>, unique: Option<Unique>) {
        let table_name = self.tables[table].name.clone();
        match unique.filter(|unique| !unique.columns.is_empty()) {
            Some(unique) => {
                let name = name.or_else(|| Some(format!("{table_name}_{}_key", unique.columns.join("_"))));
                self.tables[table].uniques.push(Unique { name, ..unique });
            }
            None => self.note(line, format!("skipped a unique index of {table_name} that is on an expression")),
        }
    }

    fn is_folded(&self, name: &TableName) -> bool {
        self.folded.iter().any(|(child, _)| is_same(&child.name, &name.name))
    }

    fn create_type(&mut self, mut cursor: Cursor<'_>) -> Option<()> {
        let name = cursor.dotted()?.pop()?;
        cursor.skip("as from");
        let declared = self.types.read(&mut cursor).filter(|_| !cursor.sees("("))?;
        self.types.named.retain(|held| !is_same(&held.0, &name));
        self.types.named.push((name, declared));
        Some(())
    }

    /// Columns have their own copy of an enum's values, so those that had the same ones follow.
    fn alter_type(&mut self, mut cursor: Cursor<'_>) -> Option<()> {
        let name = cursor.dotted()?.pop()?;
        let (name, Declared { values, .. }) = self.types.named.iter_mut().find(|held| is_same(&held.0, &name))?;
        let before = values.clone();
        if cursor.eat("rename to") {
            *name = cursor.name()?;
        } else if cursor.eat("add value") {
            cursor.eat("if not exists");
            values.extend(cursor.name().filter(|value| !before.contains(value)));
        } else {
            let old = cursor.eat("rename value").then(|| cursor.name())??;
            cursor.eat("to");
            *values.iter_mut().find(|value| **value == old)? = cursor.name()?;
        }
        let columns = self.tables.iter_mut().flat_map(|table| &mut table.columns);
        columns.filter(|column| column.values == before).for_each(|column| column.values.clone_from(values));
        Some(())
    }

    fn rename_index(&mut self, mut cursor: Cursor<'_>) -> Option<()> {
        cursor.eat("if exists");
        let old = cursor.dotted()?.pop()?;
        let new = cursor.eat("rename to").then(|| cursor.name())??;
        self.tables.iter_mut().for_each(|table| table.rename_constraint(&old, &new));
        Some(())
    }

    fn drop(&mut self, object: &str, mut cursor: Cursor<'_>) -> Option<()> {
        cursor.skip("concurrently if exists");
        for mut item in cursor.items() {
            let name = item.table_name()?;
            if object == "index" {
                let owner = item.eat("on").then(|| item.table_name()?.find(&self.tables)).flatten();
                let tables =
                    self.tables.iter_mut().enumerate().filter(|(at, _)| owner.is_none_or(|owner| owner == *at));
                tables.for_each(|(_, table)| table.uniques.retain(|unique| !is_named(&unique.name, &name.name)));
            } else if let Some(at) = name.find(&self.tables) {
                self.tables.remove(at);
                // Without CASCADE, SQLite lets a table be made anew under the keys that refer to it.
                for table in self.tables.iter_mut().filter(|_| cursor.has("cascade")) {
                    table.foreign_keys.retain(|key| !is_same(&key.target.name, &name.name));
                }
            }
        }
        Some(())
    }

    fn comment(&mut self, mut cursor: Cursor<'_>) -> Option<()> {
        let object = cursor.next()?;
        if !object.is_any("table column") {
            return Some(());
        }
        let mut parts = cursor.dotted()?;
        let column = if object.is("column") { parts.pop() } else { None };
        let about = cursor.0.last().filter(|token| token.kind == Kind::Text).map(Token::value);
        let Some(table) = TableName::new(parts).find(&self.tables).map(|at| &mut self.tables[at]) else {
            return Some(());
        };
        match column.map(|name| table.column(&name)) {
            Some(at) => table.columns[at?].about = about,
            None => table.about = about,
        }
        Some(())
    }
}

fn is_named(name: &Option<String>, wanted: &str) -> bool {
    name.as_deref().is_some_and(|name| is_same(name, wanted))
}
