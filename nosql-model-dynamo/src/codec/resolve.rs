//! Checking a binding, which may be someone else's, and resolving its names.

use std::collections::BTreeSet;

use nosql_model_core::layout::LayoutError;
use nosql_model_core::model::Model;
use nosql_model_core::structure::{Column, JOURNAL, Schema, Shape, StructureId};

use super::values::Attribute;
use super::{DynamoCodec, Place, values};
use crate::binding::definition::{IndexDefinition, KeyAttribute, TableDefinition};
use crate::binding::names::{PK, SK, TTL, VERSION};
use crate::binding::{Binding, Capacity, IndexBinding, ItemBinding, Projection, TableBinding, has_own_keys, names};
use crate::capabilities::{INCLUDED_PER_INDEX, INCLUDED_PER_TABLE, NAME_BYTES};
use crate::indexes;
use crate::keys::{KEY_ENCODING, KeyFormat};

fn demand(holds: bool, place: &str, problem: impl Into<String>) -> Result<(), LayoutError> {
    if holds { Ok(()) } else { Err(LayoutError::new(place, problem)) }
}

impl DynamoCodec {
    pub(crate) fn new(schema: &Schema, binding: &Binding) -> Result<Self, LayoutError> {
        let problem = format!("is {}, and only {KEY_ENCODING} is known", binding.key_encoding);
        demand(binding.key_encoding == KEY_ENCODING, "key_encoding", problem)?;
        let mut resolver = Resolver { schema, places: vec![None; schema.structures().len()] };
        let mut tables = Vec::new();
        for (at, table) in binding.tables.iter().enumerate() {
            let fresh = binding.tables[..at].iter().all(|other| other.name != table.name);
            demand(fresh, &table.name, "another table has this name")?;
            let alike = binding.tables.iter().all(|other| other.capacity.is_some() == table.capacity.is_some());
            demand(alike, &table.name, "either every table has a `capacity`, or none has")?;
            tables.push(resolver.table(at, table)?);
        }
        let places = schema.structures().zip(resolver.places).map(|((_, structure), place)| {
            place.ok_or_else(|| LayoutError::new(&structure.name, "the binding puts it in no table or index"))
        });
        let journal = schema.journal().map(|id| Ok(journal(&schema[id].shape)));
        Ok(Self { schema: schema.clone(), tables, places: places.chain(journal).collect::<Result<_, _>>()? })
    }
}

/// A journal's items are in the first table, under a prefix that no structure's name gives.
fn journal(shape: &Shape) -> Place {
    let prefix = JOURNAL.to_uppercase();
    // With its own names, no index that is keyed by other items' attributes takes them in.
    let attribute =
        |column: &Column| Attribute { name: format!("_journal_{}", column.name), stored: true, ..Attribute::default() };
    let (keys, attributes) =
        (Some(KeyFormat::new("", &prefix, &prefix)), shape.columns.iter().map(attribute).collect());
    Place { table: 0, index: None, keys, attributes }
}

struct Resolver<'a> {
    schema: &'a Schema,
    places: Vec<Option<Place>>,
}

impl Resolver<'_> {
    /// The structure of that name, which must still be without a place.
    fn find(&self, name: &str) -> Result<StructureId, LayoutError> {
        let found = self.schema.structures().find(|(_, structure)| structure.name == name);
        let (id, _) = found.ok_or_else(|| LayoutError::new(name, "the binding names it, but it is no structure"))?;
        demand(self.places[id.index()].is_none(), name, "the binding names it twice").map(|()| id)
    }

    fn table(&mut self, at: usize, table: &TableBinding) -> Result<TableDefinition, LayoutError> {
        let schema = self.schema;
        container(&table.name, table.capacity)?;
        let mut reserved: BTreeSet<String> = [PK, SK, VERSION, TTL].map(str::to_owned).into();
        for index in &table.indexes {
            let fresh = [PK, SK].iter().all(|suffix| reserved.insert(format!("{}{suffix}", index.name)));
            demand(fresh, &index.name, "another index of the table has this name")?;
        }
        let mut members = Vec::new();
        let mut sort_prefixes = BTreeSet::new();
        for item in &table.items {
            let id = self.find(&item.structure)?;
            demand(schema[id].base.is_none(), &item.structure, "an index belongs under `indexes`")?;
            prefixes(&item.structure, &item.partition_prefix, &item.sort_prefix, &mut sort_prefixes)?;
            let mut unused = item.attributes.keys().chain(item.nested.keys()).cloned().collect();
            let attributes = attributes(schema.model(), &schema[id].shape, item, "", &reserved, &mut unused)?;
            if let Some(column) = unused.first() {
                return Err(LayoutError::new(
                    &item.structure,
                    format!("`attributes` names `{column}`, which is no column"),
                ));
            }
            let keys = Some(KeyFormat::new("", &item.partition_prefix, &item.sort_prefix));
            self.places[id.index()] = Some(Place { table: at, index: None, keys, attributes });
            members.push((id, item));
        }
        let mut indexes = Vec::new();
        for (slot, index) in table.indexes.iter().enumerate() {
            let alike = index.capacity.is_some() == (table.capacity.is_some() && !index.local);
            demand(alike, &index.name, "a global index has a `capacity` exactly if its table has one")?;
            indexes.push(self.index(at, slot, index, &members)?);
        }
        let included: usize = indexes.iter().map(|index| index.projection.included().len()).sum();
        let problem = format!("its indexes include {included} attributes, and DynamoDB allows {INCLUDED_PER_TABLE}");
        demand(included <= INCLUDED_PER_TABLE, &table.name, problem)?;
        Ok(TableDefinition {
            name: table.name.clone(),
            key: vec![KeyAttribute::new(PK, "S", true), KeyAttribute::new(SK, "S", false)],
            capacity: table.capacity,
            indexes,
            streamed: members.iter().any(|(id, _)| schema.is_watched(*id)),
            ttl_attribute: members.iter().any(|(id, _)| !schema[*id].shape.expiry.is_empty()).then(|| TTL.to_owned()),
        })
    }

    fn index(
        &mut self,
        table: usize,
        slot: usize,
        index: &IndexBinding,
        members: &[(StructureId, &ItemBinding)],
    ) -> Result<IndexDefinition, LayoutError> {
        let (schema, name) = (self.schema, &index.name);
        container(name, index.capacity)?;
        demand(name.len() + PK.len() <= NAME_BYTES, name, "the name is too long for its key attributes")?;
        if let Projection::Include(included) = &index.projection {
            let distinct =
                included.iter().filter(|name| (1..=NAME_BYTES).contains(&name.len())).collect::<BTreeSet<_>>();
            let fits = (1..=INCLUDED_PER_INDEX).contains(&included.len()) && distinct.len() == included.len();
            demand(fits, name, format!("`include` takes 1 to {INCLUDED_PER_INDEX} different attribute names"))?;
        }
        let alone = !index.multi_attribute || index.entries.len() == 1;
        demand(alone, name, "a multi-attribute index serves one structure")?;

        let composed = |suffix| KeyAttribute::new(&format!("{name}{suffix}"), "S", suffix == PK);
        let mut key = vec![if index.local { KeyAttribute::new(PK, "S", true) } else { composed(PK) }, composed(SK)];
        let (mut bases, mut sort_prefixes) = (BTreeSet::new(), BTreeSet::new());
        for entry in &index.entries {
            let (id, place) = (self.find(&entry.structure)?, &entry.structure);
            let base = schema[id].base.filter(|base| members.iter().any(|(member, _)| member == base));
            let Some((base, Some(stored))) = base.map(|base| (base, &self.places[base.index()])) else {
                return Err(LayoutError::new(place, "it is no index of an item type in this table"));
            };
            demand(bases.insert(base), place, format!("`{name}` serves another index of the same items"))?;
            let is_alike = index.local == indexes::is_local(&schema[id]) && !(index.local && index.multi_attribute);
            demand(
                is_alike,
                place,
                "its `kind` is `lsi` exactly if its index is `local`, and that can only be made with its table",
            )?;
            let (shape, base_shape) = (&schema[id].shape, &schema[base].shape);
            for (_, at) in indexes::projected(shape, base_shape) {
                let needed = &stored.attributes[at].name;
                demand(index.projection.holds(needed), place, format!("`{name}` doesn't project `{needed}`"))?;
            }
            let attributes = shape.columns.iter().map(|column| match base_shape.find_name(&column.name) {
                Some(at) => stored.attributes[at].clone(),
                None => Attribute { name: column.name.clone(), ..Attribute::default() },
            });
            let attributes: Vec<Attribute> = attributes.collect();
            let keys = if index.multi_attribute {
                let problem =
                    "its attributes can't be a GSI's key: one may be absent or empty, or other items have them";
                demand(has_own_keys(schema, members, id), place, problem)?;
                let own = shape.columns.iter().zip(&attributes).take(shape.key_len()).enumerate();
                let own = own.map(|(at, (column, attribute))| {
                    KeyAttribute::new(&attribute.name, values::tag(&column.ty), at < shape.partition_len)
                });
                key = own.collect();
                None
            } else {
                prefixes(place, &entry.partition_prefix, &entry.sort_prefix, &mut sort_prefixes)?;
                let mut keys = KeyFormat::new(name, &entry.partition_prefix, &entry.sort_prefix);
                keys.partition =
                    stored.keys.as_ref().filter(|_| index.local).map_or(keys.partition, |it| it.partition.clone());
                Some(keys)
            };
            self.places[id.index()] = Some(Place { table, index: Some(slot), keys, attributes });
        }
        Ok(IndexDefinition {
            name: name.clone(),
            is_local: index.local,
            key,
            projection: index.projection.clone(),
            capacity: index.capacity,
        })
    }
}

fn container(name: &str, capacity: Option<Capacity>) -> Result<(), LayoutError> {
    demand(names::is_table(name), name, "a name takes 3 to 255 ASCII letters, digits, `_`, `.` and `-`")?;
    demand(capacity.is_none_or(|units| units.read > 0 && units.write > 0), name, "a capacity is at least 1")
}

fn prefixes<'a>(place: &str, partition: &str, sort: &'a str, taken: &mut BTreeSet<&'a str>) -> Result<(), LayoutError> {
    let legal = names::is_prefix(partition) && names::is_prefix(sort);
    demand(legal, place, "a key prefix is one or more letters, digits and `_`")?;
    demand(taken.insert(sort), place, format!("another structure beside it has the sort prefix `{sort}`"))
}

/// The attributes of an item, or of the embed at the path `within`. `unused` loses each path that is met.
fn attributes(
    model: &Model,
    shape: &Shape,
    item: &ItemBinding,
    within: &str,
    reserved: &BTreeSet<String>,
    unused: &mut BTreeSet<String>,
) -> Result<Vec<Attribute>, LayoutError> {
    let mut resolved: Vec<Attribute> = Vec::new();
    for (at, column) in shape.columns.iter().enumerate() {
        let path = format!("{within}{}", column.name);
        unused.remove(&path);
        let name = item.attribute(&path, &column.name).to_owned();
        let stored = !within.is_empty() || values::is_stored(shape, at);
        let inner = item
            .nested
            .get(&path)
            .filter(|_| within.is_empty() && column.embed().is_none())
            .cloned()
            .unwrap_or_default();
        let overlaps = |other: &Attribute| {
            other.stored && other.name == name && other.inner.iter().zip(&inner).all(|(a, b)| a == b)
        };
        let is_taken = (within.is_empty() && reserved.contains(&name)) || resolved.iter().any(overlaps);
        let usable =
            !stored || ((1..=NAME_BYTES).contains(&name.len()) && !is_taken && !inner.contains(&String::new()));
        let problem = format!("`{path}` needs another attribute than `{name}`, which is taken, empty or too long");
        demand(usable, &item.structure, problem)?;
        let (single, nested) = match column.embed() {
            Some(embed) => (
                values::is_single(model, embed),
                attributes(model, &embed.shape, item, &format!("{path}/"), reserved, unused)?,
            ),
            None => (false, Vec::new()),
        };
        resolved.push(Attribute { name, inner, stored, single, nested });
    }
    Ok(resolved)
}
