//! Fitting a fresh binding to those that are deployed.

use std::collections::BTreeSet;

use nosql_model_core::structure::{Schema, Structure, StructureId};

use super::names::Names;
use super::{Binding, EntryBinding, IndexBinding, ItemBinding, Projection, TableBinding};
use crate::indexes;

pub(crate) fn beside(schema: &Schema, fresh: &Binding, earlier: &[&Binding]) -> Binding {
    let mut placer =
        Placer { schema, deployed: earlier.iter().flat_map(|held| &held.tables).collect(), tables: Vec::new() };
    for table in &fresh.tables {
        // New items go where the deployed ones that they were to share a table with are.
        let neighbours = table.items.iter().find_map(|item| placer.deployed_item(&item.structure));
        let usual = neighbours.map_or(table, |(table, _)| table);
        table.items.iter().for_each(|item| placer.place_item(table, item, usual));
    }
    let entries = || {
        fresh
            .tables
            .iter()
            .flat_map(|table| &table.indexes)
            .flat_map(|index| index.entries.iter().map(move |entry| (index, entry)))
    };
    let rest: Vec<_> = entries().filter(|(_, entry)| placer.keep_entry(entry).is_none()).collect();
    rest.into_iter().for_each(|(index, entry)| _ = placer.place_entry(index, entry));
    placer
        .tables
        .iter_mut()
        .for_each(|table| table.indexes.sort_by(|a, b| (a.name.len(), &a.name).cmp(&(b.name.len(), &b.name))));
    Binding { key_encoding: fresh.key_encoding, tables: placer.tables }
}

struct Placer<'a> {
    schema: &'a Schema,
    deployed: Vec<&'a TableBinding>,
    tables: Vec<TableBinding>,
}

impl<'a> Placer<'a> {
    fn find(&self, name: &str) -> Option<(StructureId, &'a Structure)> {
        self.schema.structures().find(|(_, structure)| structure.name == name)
    }

    fn deployed_items(&self, name: &str) -> Vec<(&'a TableBinding, &'a ItemBinding)> {
        let items = self.deployed.iter().flat_map(|table| table.items.iter().map(move |item| (*table, item)));
        items.filter(|(_, item)| item.structure == name).collect()
    }

    fn deployed_item(&self, name: &str) -> Option<(&'a TableBinding, &'a ItemBinding)> {
        self.deployed_items(name).first().copied()
    }

    /// The deployed tables of that name, and the one that is being made.
    fn versions(&self, name: &'a str) -> impl Iterator<Item = &TableBinding> {
        self.deployed.iter().copied().chain(&self.tables).filter(move |table| table.name == name)
    }

    fn place_item(&mut self, fresh: &TableBinding, item: &ItemBinding, usual: &'a TableBinding) {
        let (versions, mut item) = (self.deployed_items(&item.structure), item.clone());
        let table = versions.first().map_or(usual, |(table, _)| table);
        if let Some((_, held)) = versions.first() {
            (item.partition_prefix, item.sort_prefix) = (held.partition_prefix.clone(), held.sort_prefix.clone());
            let shape = self.find(&item.structure).map(|(_, structure)| &structure.shape);
            let is_held = |path: &str| path.split('/').next().and_then(|top| shape?.find_name(top)).is_some();
            // A stored item has no map in which an update could set a new field.
            if let Some(shape) = shape.filter(|_| !item.nested.is_empty()) {
                (item.attributes, item.nested) = Default::default();
                super::rename(shape, "", &mut item.attributes);
            }
            for (_, held) in versions.iter().rev() {
                item.nested.extend(held.nested.clone().into_iter().filter(|(path, _)| is_held(path)));
                item.attributes.extend(held.attributes.clone().into_iter().filter(|(path, _)| is_held(path)));
            }
        } else {
            let mut taken = Names::default();
            self.versions(&table.name)
                .flat_map(|table| &table.items)
                .for_each(|held| _ = taken.claim(&held.sort_prefix));
            item.sort_prefix = taken.claim(&item.sort_prefix);
        }
        match self.tables.iter_mut().find(|held| held.name == table.name) {
            Some(table) => table.items.push(item),
            None => self.tables.push(TableBinding {
                name: table.name.clone(),
                capacity: fresh.capacity,
                items: vec![item],
                indexes: Vec::new(),
            }),
        }
    }

    /// The position of the table that has an index's base, that base, and the attributes that it needs projected.
    fn needs(&self, index: &str) -> Option<(usize, StructureId, Vec<String>)> {
        let (_, index) = self.find(index)?;
        let base = &self.schema[index.base?];
        let mut tables = self.tables.iter().enumerate();
        let (at, item) =
            tables.find_map(|(at, table)| Some((at, table.items.iter().find(|item| item.structure == base.name)?)))?;
        let columns = indexes::projected(&index.shape, &base.shape).map(|(_, at)| &base.shape.columns[at].name);
        Some((at, index.base?, columns.map(|name| item.attribute(name, name).to_owned()).collect()))
    }

    /// Leaves an entry in its GSI, unless that lacks an attribute: a projection can't change.
    fn keep_entry(&mut self, entry: &EntryBinding) -> Option<()> {
        let (at, _, needs) = self.needs(&entry.structure)?;
        let tables = self.deployed.iter().filter(|table| table.name == self.tables[at].name);
        let mut indexes = tables.flat_map(|table| &table.indexes).filter(|index| projects(index, &needs));
        let (index, held) = indexes
            .find_map(|index| Some((index, index.entries.iter().find(|held| held.structure == entry.structure)?)))?;
        self.enter(at, index, held.clone());
        Some(())
    }

    /// Puts an entry in a GSI that has room for it, or else in a new one.
    fn place_entry(&mut self, fresh: &IndexBinding, entry: &EntryBinding) -> Option<()> {
        let (at, base, needs) = self.needs(&entry.structure)?;
        let name = &self.tables[at].name;
        let all = self.deployed.iter().copied().chain(&self.tables).filter(|table| table.name == *name);
        let all: Vec<&IndexBinding> = all.flat_map(|table| &table.indexes).collect();
        let sharing = |index: &IndexBinding| -> Vec<&EntryBinding> {
            all.iter().filter(|held| held.name == index.name).flat_map(|held| &held.entries).collect()
        };
        // An entry that is on its way out may be of the same items, which have one key in each GSI.
        let is_other =
            |held: &&EntryBinding| self.find(&held.structure).is_some_and(|(_, index)| index.base != Some(base));
        let has_room = |index: &&&IndexBinding| {
            ![index.multi_attribute, fresh.multi_attribute, index.local, fresh.local].contains(&true)
                && projects(index, &needs)
                && sharing(index).iter().all(is_other)
        };
        let index = all.iter().find(has_room).map(|index| (*index).clone()).or_else(|| {
            let taken: BTreeSet<&str> = all.iter().map(|index| index.name.as_str()).collect();
            let name = (1..).map(|number| format!("GSI{number}")).find(|name| !taken.contains(name.as_str()))?;
            let projection = if projects(fresh, &needs) { fresh.projection.clone() } else { Projection::All };
            // An LSI can only be made with its table, so the codec refuses this one.
            let local = fresh.local && self.deployed.iter().all(|table| table.name != self.tables[at].name);
            Some(IndexBinding { name, projection, local, ..fresh.clone() })
        })?;
        let (mut entry, mut taken) = (entry.clone(), Names::default());
        sharing(&index).iter().for_each(|held| _ = taken.claim(&held.sort_prefix));
        entry.sort_prefix = taken.claim(&entry.sort_prefix);
        self.enter(at, &index, entry);
        Some(())
    }

    fn enter(&mut self, table: usize, index: &IndexBinding, entry: EntryBinding) {
        let table = &mut self.tables[table];
        match table.indexes.iter_mut().find(|held| held.name == index.name) {
            Some(held) => held.entries.push(entry),
            None => {
                let capacity = table.capacity.filter(|_| !index.local).map(|units| index.capacity.unwrap_or(units));
                table.indexes.push(IndexBinding { entries: vec![entry], capacity, ..index.clone() });
            }
        }
    }
}

fn projects(index: &IndexBinding, needs: &[String]) -> bool {
    needs.iter().all(|name| index.projection.holds(name))
}
