//! A structure with all that the planner works out once for it.

use std::sync::Arc;

use super::key::{CatalogKey, catalog_keys};
use super::view::EntityView;
use crate::estimate::{Measured, Statistics, Work};
use crate::model::{Condition, EntityId, Hop, Model, Path};
use crate::plan::NestingLevel;
use crate::storage::engine::{Engine, IndexAccess};
use crate::storage::structure::{Column, Form, Part, Role, Source, Structure, StructureId, paths};

/// Decides between plans of equal cost. Ids can't: they differ between the search and the layout that it gives.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Precedence {
    role: Role,
    entity: EntityId,
    partition: Vec<Part>,
    sort: Vec<(Part, bool)>,
    filter: Vec<Condition>,
    is_index: bool,
}

impl Precedence {
    fn of(structure: &Structure) -> Self {
        let shape = &structure.shape;
        let part = |column: &Column| match &column.source {
            Source::Term(term) => Some(Part::Term(term.clone())),
            Source::Element(path) => Some(Part::Element(path.clone())),
            Source::Shard { count, .. } => Some(Part::Shard(*count)),
            Source::Total(total) => Some(Part::Total(total.clone())),
            _ => None,
        };
        Self {
            role: structure.role,
            entity: shape.entity,
            partition: shape.partition_key().iter().filter_map(part).collect(),
            sort: shape.sort_key().iter().filter_map(part).zip(shape.descending.iter().copied()).collect(),
            filter: shape.filter.clone(),
            is_index: structure.base.is_some(),
        }
    }
}

/// Where an entity's records live within a home.
#[derive(Debug)]
pub(crate) struct Residence {
    pub(crate) entity: EntityId,
    /// The paths that key the row in which they are.
    pub(crate) locator: Vec<Path>,
    /// Whether the place of a record tells its whole key. That of an only child inside its parent may not.
    pub(crate) tells_key: bool,
    /// The hop to the record that they are embedded in.
    pub(crate) container: Option<Hop>,
}

#[derive(Debug)]
pub(crate) struct CatalogEntry {
    pub(crate) id: StructureId,
    pub(crate) structure: Arc<Structure>,
    /// How the engine maintains it, if it is an index.
    pub(crate) index: Option<IndexAccess>,
    /// The bytes that reading one row examines.
    pub(crate) read_bytes: f64,
    /// The tombstones that a range steps over for each live row.
    pub(crate) tombstones: f64,
    /// Each column's share of those bytes.
    column_shares: Vec<f64>,
    /// For an index with several entries per row, the key columns that a lookup has to give.
    pub(crate) must_bind: usize,
    pub(crate) measured: Measured,
    pub(crate) views: Vec<Arc<EntityView>>,
    pub(crate) level: NestingLevel,
    pub(crate) precedence: Precedence,
    pub(crate) residences: Vec<Residence>,
    /// What it is filed under in a catalog, each with the view that is meant.
    pub(crate) catalog_keys: Vec<(CatalogKey, usize)>,
}

impl CatalogEntry {
    pub(crate) fn new(
        statistics: &Statistics<'_>,
        engine: &dyn Engine,
        id: StructureId,
        structure: Arc<Structure>,
        base: Option<&CatalogEntry>,
    ) -> Self {
        let (model, shape) = (statistics.model, &structure.shape);
        let index = base.map(|base| engine.index(model, &structure, &base.structure).unwrap_or_default());
        let measured = statistics.measure(engine, &structure, base.map(|base| &*base.structure));
        let fetched = base.filter(|_| index.is_some_and(|index| index.fetches_base));
        let in_base = |at: &usize| match &shape.columns[*at].source {
            Source::Term(term) => base.is_none_or(|base| base.structure.shape.find(&term.path).is_some()),
            source => base.is_none() || !matches!(source, Source::Element(_)),
        };
        let must_bind = (0..shape.key_len()).rfind(|at| !in_base(at)).map_or(0, |at| at + 1);
        let mut views = if structure.counter {
            vec![EntityView::of_counter(statistics, shape)]
        } else {
            EntityView::all(statistics, shape, base.map_or(structure.role, |base| base.structure.role))
        };
        views.retain(|view| must_bind == 0 || view.is_direct);
        let tombstones = engine.profile().capabilities.tombstones.filter(|_| fetched.is_none());
        let tombstones = tombstones.map_or(0.0, |it| {
            statistics.expired_among(shape, it.grace) + statistics.deleted_among(shape, measured.rows, it.grace)
        });
        let mut entry = Self {
            id,
            tombstones,
            index,
            read_bytes: fetched.map_or(&measured, |base| &base.measured).size.record,
            must_bind,
            column_shares: measured.column_shares(),
            views: views.into_iter().map(Arc::new).collect(),
            level: NestingLevel::new(model, shape),
            precedence: Precedence::of(&structure),
            residences: residences(model, &structure),
            catalog_keys: Vec::new(),
            measured,
            structure,
        };
        entry.catalog_keys = catalog_keys(model, &entry);
        entry
    }

    /// What reading `columns` costs, as a share of reading whole rows.
    pub(crate) fn share_read(&self, columns: &[usize]) -> f64 {
        // A column that is left out is stepped over, not decoded or sent. Our own judgement.
        const SKIPPED: f64 = 0.01;
        SKIPPED + (1.0 - SKIPPED) * columns.iter().map(|at| self.column_shares[*at]).sum::<f64>()
    }

    /// The share of a row's bytes that is in the embeds along the `chosen` hops.
    pub(crate) fn share_embedded(&self, chosen: impl Fn(Hop) -> bool) -> f64 {
        let columns = self.structure.shape.columns.iter().zip(&self.column_shares);
        columns
            .filter(|(column, _)| column.embed().is_some_and(|embed| chosen(embed.hop)))
            .map(|(_, share)| share)
            .sum()
    }

    /// What it takes just to have it.
    pub(crate) fn keeping(&self) -> Work {
        let kept_by_application = f64::from(self.structure.role == Role::Derived && self.index.is_none());
        Work { bytes_stored: self.measured.bytes(), structures: 1.0, kept_by_application, ..Work::default() }
    }

    /// Whether it is an index that gives these columns without its base.
    pub(crate) fn covers(&self, columns: &[usize]) -> bool {
        self.index.is_some_and(|index| index.covers) && columns.iter().all(|at| *at < self.structure.shape.key_len())
    }

    /// Whether a range of it is a whole partition, in no order.
    pub(crate) fn is_unordered(&self) -> bool {
        self.index.is_some_and(|index| index.unordered) || self.structure.shape.form == Form::Set
    }

    /// Whether it only lists which groups have had records.
    pub(crate) fn is_directory(&self) -> bool {
        self.structure.shape.is_directory()
    }
}

fn residences(model: &Model, structure: &Structure) -> Vec<Residence> {
    let shape = &structure.shape;
    if structure.role != Role::Home || !shape.expands.is_empty() {
        return Vec::new();
    }
    let locator = shape.columns[..shape.key_len()].iter().flat_map(paths).cloned().collect();
    let mut pending = vec![(shape, Residence { entity: shape.entity, locator, tells_key: true, container: None })];
    let mut found = Vec::new();
    while let Some((shape, parent)) = pending.pop() {
        let embeds = shape.columns.iter().filter_map(|column| column.embed());
        for embed in embeds.filter(|embed| embed.role == Role::Home && !model.is_link(embed.hop)) {
            let (entity, back) = (embed.shape.entity, embed.hop.reversed());
            let is_implied = model[entity].key.iter().all(|path| path.hops.first() == Some(&back));
            let locator = parent.locator.iter().map(|path| path.under(&[back])).collect();
            let tells_key = parent.tells_key && (model.is_many(embed.hop) || is_implied);
            pending.push((&embed.shape, Residence { entity, locator, tells_key, container: Some(back) }));
        }
        found.push(parent);
    }
    found
}
