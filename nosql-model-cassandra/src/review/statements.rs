//! The statements of a CQL script, applied in order.

use nosql_model_core::diagnostic::DiagnosticKind::{Duplicate, LimitExceeded, UnknownName};
use nosql_model_core::layout::LayoutFile;
use nosql_model_core::native::{Name, NativeIndex, NativeTable, NativeType};

use super::KEYSPACE;
use super::columns::{self, Types};
use super::tokens::{Parsed, Tokens};
use crate::indexes::{ATTACHED, VIEW};

/// The most statements that create or change a table, type or index. Each looks through those before it.
const DEFINITIONS: usize = 10_000;

/// How the statements start that change no table: CQL's, then cqlsh's.
const IDLE: &str = "insert update delete select truncate begin apply grant revoke list \
    consistency serial describe desc copy source tracing paging expand capture show login exit quit";
/// What can be created, altered or dropped with no effect on a table.
const IDLE_OBJECTS: &str = "keyspace schema function aggregate trigger role user service_level type or";

/// The column that every table of ours has, and that is counted in any layout.
const VERSION_COLUMN: &str = "schema_version";

struct Script<'a> {
    tokens: Tokens<'a>,
    /// The keyspace in use.
    keyspace: Option<String>,
    types: Types,
    /// The position of the file that is being read.
    file: usize,
    tables: Vec<NativeTable>,
}

pub(super) fn read<'a>(files: impl Iterator<Item = (usize, &'a LayoutFile)>) -> Parsed<Vec<NativeTable>> {
    let (mut keyspace, mut types, mut tables, mut definitions) = (None, Types::new(), Vec::new(), 0);
    for (file, text) in files {
        let mut script = Script { tokens: Tokens::new(text)?, keyspace, types, file, tables };
        while !script.tokens.is_done() {
            if script.tokens.eat(";") {
                continue;
            }
            definitions += usize::from(["create", "alter", "drop"].iter().any(|verb| script.tokens.sees(verb)));
            if definitions > DEFINITIONS {
                let (verb, problem) = (script.tokens.name()?, format!("comes after {DEFINITIONS} definitions"));
                return Err(script.tokens.refuse(
                    &verb,
                    LimitExceeded,
                    &problem,
                    "give the output of `DESCRIBE KEYSPACE`",
                ));
            }
            script.statement()?;
        }
        (keyspace, types, tables) = (script.keyspace, script.types, script.tables);
    }
    tables.retain(|table| table.name.text != crate::ledger::TABLE);
    for NativeTable { key, columns, types, .. } in &mut tables {
        let declared = columns.iter().flatten().filter(|column| column.name.text != VERSION_COLUMN);
        *types = declared.map(|column| (column.name.text.clone(), column.ty.clone())).collect();
        let is_apart = |name: &str| name != VERSION_COLUMN && key.names().all(|keyed| keyed.text != name);
        columns.iter_mut().for_each(|columns| columns.retain(|column| is_apart(&column.name.text)));
    }
    Ok(tables)
}

impl Script<'_> {
    fn statement(&mut self) -> Parsed<()> {
        let tokens = &mut self.tokens;
        let mut eats = |phrases: &[&str]| phrases.iter().any(|phrase| tokens.eat(phrase));
        match () {
            () if eats(&["cqlsh", "cassandra @ cqlsh"]) => {
                self.tokens.skip_to(&[">"]);
                return self.tokens.expect(">");
            }
            () if eats(&["create table", "create columnfamily"]) => self.create_table()?,
            () if eats(&["create type"]) => self.create_type()?,
            () if eats(&["create index", "create custom index"]) => self.create_index()?,
            () if eats(&["create materialized view"]) => self.create_view()?,
            () if eats(&["alter table", "alter columnfamily"]) => self.alter_table()?,
            () if eats(&["alter type"]) => self.alter_type()?,
            () if eats(&["drop table", "drop columnfamily"]) => {
                self.tokens.eat("if exists");
                let (keyspace, name) = self.tokens.qualified()?;
                self.position(keyspace, &name).into_iter().for_each(|at| _ = self.tables.remove(at));
            }
            () if eats(&["drop index", "drop materialized view"]) => {
                self.tokens.eat("if exists");
                let (_, name) = self.tokens.qualified()?;
                self.tables.iter_mut().for_each(|table| table.indexes.retain(|index| index.name.text != name.text));
            }
            () if eats(&["use"]) => self.keyspace = Some(self.tokens.name()?.text),
            () if eats(&["alter materialized view"]) => _ = self.tokens.skip_to(&[]),
            () => {
                let defines = eats(&["create", "alter", "drop"]);
                let (known, what) =
                    if defines { (IDLE_OBJECTS, "what to define, as `TABLE`") } else { (IDLE, "a CQL statement") };
                if !known.split_whitespace().any(|word| self.tokens.eat(word)) {
                    return Err(self.tokens.expected(what));
                }
                self.tokens.skip_to(&[]);
                // `CREATE` is also a permission.
                if ["create on", "create permission", "create ,"].iter().any(|phrase| self.tokens.eat(phrase)) {
                    self.tokens.skip_to(&[]);
                }
            }
        }
        let has_ended = self.tokens.is_done() || self.tokens.eat(";") || self.tokens.sees("create");
        if has_ended { Ok(()) } else { Err(self.tokens.expected("`;`")) }
    }

    /// A table that was created with no keyspace is in whichever is asked for.
    fn position(&self, keyspace: Option<String>, name: &Name) -> Option<usize> {
        let wanted = keyspace.or(self.keyspace.clone());
        self.tables.iter().rposition(|table| {
            let keyspaces = table.settings.get(KEYSPACE).zip(wanted.as_ref());
            table.name.text == name.text && keyspaces.is_none_or(|(held, wanted)| held == wanted)
        })
    }

    fn existing(&mut self) -> Parsed<usize> {
        let (keyspace, name) = self.tokens.qualified()?;
        let missing =
            || self.tokens.refuse(&name, UnknownName, "is no table so far", "put its `CREATE TABLE` before this");
        self.position(keyspace, &name).ok_or_else(missing)
    }

    fn create_table(&mut self) -> Parsed<()> {
        let may_exist = self.tokens.eat("if not exists");
        let (keyspace, name) = self.tokens.qualified()?;
        let exists = self.position(keyspace.clone(), &name).is_some();
        if exists && !may_exist {
            return Err(self.tokens.refuse(&name, Duplicate, "is created twice", "remove or rename one of the two"));
        }
        let mut table = NativeTable::default();
        (table.name, table.file) = (name, self.file);
        table.settings.extend(keyspace.or(self.keyspace.clone()).map(|keyspace| (KEYSPACE, keyspace)));
        columns::body(&mut self.tokens, &self.types, &mut table)?;
        columns::options(&mut self.tokens, &mut table)?;
        self.tables.extend((!exists).then_some(table));
        Ok(())
    }

    fn create_type(&mut self) -> Parsed<()> {
        self.tokens.eat("if not exists");
        let (_, name) = self.tokens.qualified()?;
        let mut fields = Vec::new();
        self.tokens.list(|tokens| {
            columns::column(tokens, &self.types).and_then(|it| columns::declare(tokens, &mut fields, it))
        })?;
        self.types.insert(name.text, fields.into_iter().map(|field| (field.name, field.ty)).collect());
        Ok(())
    }

    fn alter_type(&mut self) -> Parsed<()> {
        self.tokens.eat("if exists");
        let (_, name) = self.tokens.qualified()?;
        if let (Some(fields), true) = (self.types.get_mut(&name.text), self.tokens.eat("add")) {
            self.tokens.eat("if not exists");
            let added = self.tokens.name()?;
            let columns = self.tables.iter_mut().flat_map(|table| table.columns.iter_mut().flatten());
            let typed = columns.filter(|column| column.fields.first() == fields.first().map(|(name, _)| name));
            typed.for_each(|column| column.fields.push(added.clone()));
            fields.push((added, NativeType::default()));
        }
        self.tokens.skip_to(&[]);
        Ok(())
    }

    fn alter_table(&mut self) -> Parsed<()> {
        self.tokens.eat("if exists");
        let at = self.existing()?;
        let Self { tokens, types, tables, .. } = self;
        let table = &mut tables[at];
        let held = table.columns.get_or_insert_default();
        if tokens.eat("add") {
            let may_exist = tokens.eat("if not exists");
            for column in one_or_more(tokens, |tokens| columns::column(tokens, types))? {
                held.retain(|old| !may_exist || old.name.text != column.name.text);
                columns::declare(tokens, held, column)?;
            }
        } else if !tokens.sees("drop compact storage") && tokens.eat("drop") {
            tokens.eat("if exists");
            for name in one_or_more(tokens, Tokens::name)? {
                held.retain(|column| column.name.text != name.text);
            }
        } else if tokens.eat("rename") {
            tokens.eat("if exists");
            loop {
                let (old, (), new) = (tokens.name()?, tokens.expect("to")?, tokens.name()?);
                let keyed = table.key.partition.iter_mut().chain(table.key.sort.iter_mut().map(|(name, _)| name));
                let names = keyed.chain(held.iter_mut().map(|column| &mut column.name));
                names.filter(|name| name.text == old.text).for_each(|name| name.clone_from(&new));
                if !tokens.eat("and") {
                    break;
                }
            }
        }
        columns::options(tokens, table)?;
        tokens.skip_to(&[]);
        Ok(())
    }

    fn create_index(&mut self) -> Parsed<()> {
        self.tokens.eat("if not exists");
        let name = if self.tokens.sees("on") { None } else { Some(self.tokens.qualified()?.1) };
        self.tokens.expect("on")?;
        let at = self.existing()?;
        let Self { tokens, tables, .. } = self;
        let table = &mut tables[at];
        let mut index = NativeIndex::default();
        (index.kind, index.sparse, index.resumes, index.multikey) = (Some(ATTACHED), true, true, true);
        // `KEYS(column)` and the like; ScyllaDB's local index starts with the partition key in brackets.
        let targets = tokens.list(|tokens| {
            let outer = if tokens.sees("(") { None } else { Some(tokens.name()?) };
            if tokens.sees("(") { tokens.list(Tokens::name) } else { Ok(Vec::from_iter(outer)) }
        })?;
        index.key.partition = targets.concat();
        index.key.names().try_for_each(|name| columns::check_declared(tokens, table, name))?;
        let unnamed =
            |column: &Name| Name::new(format!("{}_{}_idx", table.name.text, column.text), column.span.clone());
        index.name = name.or(index.key.partition.last().map(unnamed)).unwrap_or_default();
        let class = tokens.skip_to(&["with"]).to_lowercase();
        if !class.ends_with("sai") && !class.ends_with("storageattachedindex") {
            index.caveat =
                Some("it is planned as a storage-attached index, and is declared as another kind".to_owned());
        }
        tokens.skip_to(&[]);
        add_index(table, index);
        Ok(())
    }

    fn create_view(&mut self) -> Parsed<()> {
        self.tokens.eat("if not exists");
        let mut view = NativeIndex::default();
        (view.kind, view.sparse, view.resumes) = (Some(VIEW), true, true);
        view.name = self.tokens.qualified()?.1;
        self.tokens.expect("as select")?;
        let selected = if self.tokens.eat("*") { None } else { Some(one_or_more(&mut self.tokens, Tokens::name)?) };
        self.tokens.expect("from")?;
        let at = self.existing()?;
        let Self { tokens, tables, .. } = self;
        let table = &mut tables[at];
        let conditions = tokens.skip_to(&["primary key"]);
        if conditions.split(" and ").any(|condition| !condition.ends_with("is not null") && !condition.is_empty()) {
            view.unusable = Some("it has a condition besides `IS NOT NULL`".to_owned());
        }
        tokens.expect("primary key")?;
        let mut keyed = NativeTable::default();
        keyed.key = columns::primary_key(tokens)?;
        columns::options(tokens, &mut keyed)?;
        view.key = keyed.key;
        let named = || view.key.names().chain(selected.iter().flatten());
        named().try_for_each(|name| columns::check_declared(tokens, table, name))?;
        let is_named = |name: &Name| named().any(|it| it.text == name.text);
        if selected.is_some() && !table.columns.iter().flatten().all(|column| is_named(&column.name)) {
            view.caveat = Some("it is planned with every column of its table, and selects only some".to_owned());
        }
        add_index(table, view);
        Ok(())
    }
}

fn add_index(table: &mut NativeTable, index: NativeIndex) {
    if table.indexes.iter().all(|held| held.name.text != index.name.text) {
        table.indexes.push(index);
    }
}

/// Items with commas between them, in brackets or not.
fn one_or_more<'a, T>(tokens: &mut Tokens<'a>, mut item: impl FnMut(&mut Tokens<'a>) -> Parsed<T>) -> Parsed<Vec<T>> {
    if tokens.sees("(") {
        return tokens.list(item);
    }
    let mut items = vec![item(tokens)?];
    while tokens.eat(",") {
        items.push(item(tokens)?);
    }
    Ok(items)
}
