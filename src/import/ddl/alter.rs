//! `ALTER TABLE`.

use super::{Cursor, Reader, is_named};
use crate::import::database::{Table, TableName, is_same};

/// Actions that change nothing that a model has.
const IDLE: &str = "owner enable disable validate set reset replica cluster check nocheck engine auto_increment \
    algorithm lock convert force no character default";

impl Reader<'_> {
    pub(super) fn alter_table(&mut self, mut cursor: Cursor<'_>) -> Option<()> {
        cursor.skip("if exists only");
        let name = cursor.table_name()?;
        if cursor.sees("owner") || self.is_folded(&name) {
            return Some(());
        }
        let mut table = name.find(&self.tables)?;
        let mut is_adding = false;
        for item in cursor.items() {
            let mut action = item;
            _ = action.eat("with check") || action.eat("with nocheck");
            // SQL Server lists several columns after one `ADD`.
            is_adding =
                action.eat("add") || is_adding && !action.sees("drop alter modify change rename") && !action.sees(IDLE);
            let done = if is_adding {
                action.skip("column if not exists");
                let items = action.group().map_or(vec![action], Cursor::items);
                items.into_iter().try_for_each(|item| self.add(table, item))
            } else {
                self.act(&mut table, action)
            };
            if done.is_none() {
                self.skipped(item);
            }
        }
        Some(())
    }

    fn act(&mut self, at: &mut usize, mut action: Cursor<'_>) -> Option<()> {
        let (line, verb) = (action.line(), action.next()?);
        let table = &mut self.tables[*at];
        match verb.text.to_lowercase().as_str() {
            "drop" if action.eat("primary key") => table.primary = None,
            "drop" if action.sees("constraint foreign index key check") => {
                action.skip("constraint foreign index key check if exists");
                table.drop_constraint(&action.name()?)?;
            }
            "drop" => {
                action.skip("column if exists");
                table.drop_column(&action.name()?);
            }
            "rename" if action.eat("to") || action.eat("as") => self.rename_table(*at, action.table_name()?),
            "rename" => {
                let is_constraint = action.sees("constraint index key");
                action.skip("column constraint index key");
                let old = action.name()?;
                let new = action.eat("to").then(|| action.name())??;
                if is_constraint { table.rename_constraint(&old, &new) } else { self.rename_column(*at, &old, &new)? }
            }
            "alter" | "modify" | "change" => {
                action.eat("column");
                let mut definition = action;
                let name = action.name()?;
                if verb.is("change") {
                    definition = action;
                    self.rename_column(*at, &name, &action.name()?)?;
                } else if verb.is("alter") && action.sees("set drop add type") {
                    return self.alter_column(*at, &name, action);
                }
                let column = self.column(*at, definition)?;
                let held = self.tables[*at].column(&column.name)?;
                self.tables[*at].columns[held] = column;
            }
            "attach" => {
                let parent = TableName { schema: table.schema.clone(), name: table.name.clone() };
                let child = action.eat("partition").then(|| action.table_name())??;
                let held = child.find(&self.tables).filter(|held| held != at)?;
                let rows = self.tables.remove(held).rows;
                *at -= usize::from(held < *at);
                self.tables[*at].rows = [self.tables[*at].rows, rows].into_iter().flatten().reduce(u64::saturating_add);
                self.fold(line, child, parent);
            }
            _ => verb.is_any(IDLE).then_some(())?,
        }
        Some(())
    }

    fn alter_column(&mut self, table: usize, name: &str, mut change: Cursor<'_>) -> Option<()> {
        let at = self.tables[table].column(name)?;
        let column = &mut self.tables[table].columns[at];
        if change.eat("set data type") || change.eat("type") {
            let declared = self.types.read(&mut change)?;
            column.ignores_case = change.ignores_case().unwrap_or(declared.ignores_case);
            (column.ty, column.values, column.length, column.loss) =
                (declared.ty, declared.values, declared.length, declared.loss);
        } else if change.has("not null") && !change.has("default") {
            column.nullable = change.sees("drop");
        }
        column.rises |= change.has("nextval") || change.has("as identity");
        Some(())
    }

    pub(super) fn rename_table(&mut self, at: usize, new: TableName) {
        let targets: Vec<Vec<bool>> = (self.tables.iter())
            .map(|table| table.foreign_keys.iter().map(|key| key.target.find(&self.tables) == Some(at)).collect())
            .collect();
        for (table, refers) in self.tables.iter_mut().zip(targets) {
            let keys = table.foreign_keys.iter_mut().zip(refers).filter(|(_, refers)| *refers);
            keys.for_each(|(key, _)| key.target.name.clone_from(&new.name));
        }
        self.tables[at].name = new.name;
    }

    fn rename_column(&mut self, at: usize, old: &str, new: &str) -> Option<()> {
        let rename = |names: &mut Vec<String>| {
            names.iter_mut().filter(|name| is_same(name, old)).for_each(|name| new.clone_into(name));
        };
        let table = &mut self.tables[at];
        let (held, name) = (table.column(old)?, table.name.clone());
        new.clone_into(&mut table.columns[held].name);
        table.primary.iter_mut().chain(&mut table.uniques).for_each(|unique| rename(&mut unique.columns));
        table.foreign_keys.iter_mut().for_each(|key| rename(&mut key.columns));
        let keys = self.tables.iter_mut().flat_map(|table| &mut table.foreign_keys);
        keys.filter(|key| is_same(&key.target.name, &name)).for_each(|key| rename(&mut key.target_columns));
        Some(())
    }
}

impl Table {
    fn drop_column(&mut self, name: &str) {
        let Some(at) = self.column(name) else { return };
        let name = self.columns.remove(at).name;
        let lacks = |columns: &[String]| !columns.iter().any(|column| is_same(column, &name));
        self.primary.take_if(|primary| !lacks(&primary.columns));
        self.uniques.retain(|unique| lacks(&unique.columns));
        self.foreign_keys.retain(|key| lacks(&key.columns));
    }

    /// `None` if it has none of that name, which may be one that a model has no place for.
    fn drop_constraint(&mut self, name: &str) -> Option<()> {
        let count = |table: &Table| table.primary.iter().count() + table.uniques.len() + table.foreign_keys.len();
        let before = count(self);
        self.primary.take_if(|primary| is_named(&primary.name, name));
        self.uniques.retain(|unique| !is_named(&unique.name, name));
        self.foreign_keys.retain(|key| !is_named(&key.name, name));
        (count(self) < before).then_some(())
    }

    pub(super) fn rename_constraint(&mut self, old: &str, new: &str) {
        let uniques = self.primary.iter_mut().chain(&mut self.uniques).map(|unique| &mut unique.name);
        let names = uniques.chain(self.foreign_keys.iter_mut().map(|key| &mut key.name));
        names.filter(|name| is_named(name, old)).for_each(|name| *name = Some(new.to_owned()));
    }
}
