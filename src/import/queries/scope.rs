//! A statement's tables, and the relationships that its joins follow.

use sqlparser::ast::{
    BinaryOperator, DataType, Expr, Ident, JoinConstraint, JoinOperator, ObjectName, TableFactor, TableWithJoins,
};

use super::Skip;
use crate::import::database::{TableName, is_same};
use crate::import::mapping::Mapping;

const MOST_TABLES: usize = 16;

/// An alias's position, and a column's in its table.
pub(super) type Cell = (usize, usize);

pub(super) struct Alias {
    /// Empty for a table that the statement only refers to through a junction table.
    name: String,
    pub(super) table: usize,
    pub(super) is_outer: bool,
}

/// A relationship from one alias to another.
#[derive(Clone)]
pub(super) struct Edge {
    from: usize,
    pub(super) to: usize,
    pub(super) name: String,
    pub(super) is_many: bool,
    /// Whether every record has a relative along it.
    pub(super) is_certain: bool,
}

pub(super) struct Scope<'a> {
    pub(super) mapping: &'a Mapping<'a>,
    pub(super) aliases: Vec<Alias>,
    edges: Vec<Edge>,
    /// For each column of a junction table, the one that it refers to.
    stand_ins: Vec<(Cell, Cell)>,
    /// The conditions that join nothing.
    pub(super) conditions: Vec<&'a Expr>,
}

pub(super) fn parts(name: &ObjectName) -> Vec<String> {
    name.0.iter().filter_map(|part| part.as_ident()).map(|ident| ident.value.clone()).collect()
}

pub(super) fn find_table(mapping: &Mapping<'_>, name: &ObjectName) -> Result<usize, Skip> {
    TableName::new(parts(name)).find(&mapping.database.tables).ok_or_else(|| format!("there is no table {name}"))
}

fn conjuncts<'e>(expr: &'e Expr, found: &mut Vec<&'e Expr>) {
    match expr {
        Expr::Nested(inner) => conjuncts(inner, found),
        Expr::BinaryOp { left, op: BinaryOperator::And, right } => {
            [left, right].into_iter().for_each(|side| conjuncts(side, found))
        }
        _ => found.push(expr),
    }
}

impl<'a> Scope<'a> {
    pub(super) fn new(
        mapping: &'a Mapping<'a>,
        from: &'a [TableWithJoins],
        selection: Option<&'a Expr>,
    ) -> Result<Self, Skip> {
        let (aliases, edges, stand_ins, conditions) = Default::default();
        let (mut scope, mut equal, mut outer) =
            (Self { mapping, aliases, edges, stand_ins, conditions }, Vec::new(), Vec::new());
        for TableWithJoins { relation, joins } in from {
            scope.add(relation, false)?;
            for join in joins {
                let (constraint, is_outer) = match &join.join_operator {
                    JoinOperator::Join(on)
                    | JoinOperator::Inner(on)
                    | JoinOperator::StraightJoin(on)
                    | JoinOperator::CrossJoin(on) => (on, false),
                    JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (on, true),
                    _ => return Err("only inner and left joins follow a relationship".to_owned()),
                };
                let joined = scope.add(&join.relation, is_outer)?;
                match constraint {
                    JoinConstraint::On(on) => conjuncts(on, if is_outer { &mut outer } else { &mut scope.conditions }),
                    JoinConstraint::Using(names) => {
                        for name in names.iter().flat_map(parts) {
                            let holds = |alias: usize| Some((alias, scope.mapped(alias).table.column(&name)?));
                            equal.push(
                                (0..joined)
                                    .find_map(holds)
                                    .zip(holds(joined))
                                    .ok_or_else(|| format!("there is no column {name}"))?,
                            );
                        }
                    }
                    JoinConstraint::None => {}
                    _ => return Err("a natural join doesn't say which key it follows".to_owned()),
                }
            }
        }
        selection.inspect(|selection| conjuncts(selection, &mut scope.conditions));
        let pair = |expr: &Expr| match expr {
            Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => {
                scope.written(left).ok().zip(scope.written(right).ok())
            }
            _ => None,
        };
        for expr in outer {
            equal.push(pair(expr).ok_or("a left join has a condition of its own")?);
        }
        equal.extend(scope.conditions.iter().filter_map(|expr| pair(expr)));
        scope.conditions = scope.conditions.iter().copied().filter(|expr| pair(expr).is_none()).collect();
        scope.join(&equal)?;
        Ok(scope)
    }

    /// That of conditions on one table's own columns.
    pub(super) fn of_table(mapping: &'a Mapping<'a>, table: usize, selection: &'a Expr) -> Self {
        let mut scope = Self::bare(mapping, table, &mapping.tables[table].table.name);
        conjuncts(selection, &mut scope.conditions);
        scope
    }

    /// That of one table, with no conditions.
    pub(super) fn bare(mapping: &'a Mapping<'a>, table: usize, name: &str) -> Self {
        let (edges, stand_ins, conditions) = Default::default();
        Self {
            mapping,
            aliases: vec![Alias { name: name.to_owned(), table, is_outer: false }],
            edges,
            stand_ins,
            conditions,
        }
    }

    pub(super) fn mapped(&self, alias: usize) -> &'a crate::import::mapping::Mapped<'a> {
        &self.mapping.tables[self.aliases[alias].table]
    }

    fn add(&mut self, factor: &TableFactor, is_outer: bool) -> Result<usize, Skip> {
        let TableFactor::Table { name, alias, args: None, .. } = factor else {
            return Err("it reads from something that is no table".to_owned());
        };
        let table = find_table(self.mapping, name)?;
        let name = alias
            .as_ref()
            .map_or_else(|| self.mapping.tables[table].table.name.clone(), |alias| alias.name.value.clone());
        self.aliases.push(Alias { name, table, is_outer });
        if self.aliases.len() > MOST_TABLES {
            Err(format!("it joins more than {MOST_TABLES} tables"))
        } else {
            Ok(self.aliases.len() - 1)
        }
    }

    /// Makes an edge of each foreign key whose columns are all among the `equal` ones.
    fn join(&mut self, equal: &[(Cell, Cell)]) -> Result<(), Skip> {
        let (mut unused, written) = (equal.to_vec(), self.aliases.len());
        for child in 0..written {
            let (mapped, mut ends) = (self.mapped(child), Vec::new());
            for reference in &mapped.references {
                let pairs =
                    |parent: usize| reference.pairs.iter().map(move |(own, theirs)| ((child, *own), (parent, *theirs)));
                let is_joined = |parent: &usize| {
                    *parent != child
                        && self.aliases[*parent].table == reference.target
                        && pairs(*parent).all(|(a, b)| equal.contains(&(a, b)) || equal.contains(&(b, a)))
                };
                let parent = match (0..written).find(is_joined) {
                    Some(parent) => parent,
                    None if mapped.is_junction => {
                        self.aliases.push(Alias {
                            name: String::new(),
                            table: reference.target,
                            is_outer: self.aliases[child].is_outer,
                        });
                        self.aliases.len() - 1
                    }
                    None => continue,
                };
                unused.retain(|held| !pairs(parent).any(|(a, b)| [(a, b), (b, a)].contains(held)));
                if mapped.is_junction {
                    self.stand_ins.extend(pairs(parent));
                    ends.push((parent, &reference.name));
                } else {
                    let (name, is_certain) = (reference.name.clone(), !reference.is_optional);
                    self.edges.push(Edge { from: child, to: parent, name, is_many: false, is_certain });
                    let (name, is_many) = (reference.inverse.clone(), !reference.is_unique);
                    self.edges.push(Edge { from: parent, to: child, name, is_many, is_certain: false });
                }
            }
            if let [a, b] = ends[..] {
                let edge = |(from, _), (to, name): (usize, &String)| Edge {
                    from,
                    to,
                    name: name.clone(),
                    is_many: true,
                    is_certain: false,
                };
                self.edges.extend([edge(a, b), edge(b, a)]);
            }
        }
        match () {
            () if !unused.is_empty() => Err("it compares two columns that no foreign key ties".to_owned()),
            () if self.edges.len() + 2 != 2 * self.entities().count() => {
                Err("its joins don't tie each table to the others once".to_owned())
            }
            () => Ok(()),
        }
    }

    /// The aliases that are no junction tables.
    pub(super) fn entities(&self) -> impl Iterator<Item = usize> {
        (0..self.aliases.len()).filter(|alias| !self.mapped(*alias).is_junction)
    }

    pub(super) fn find_alias(&self, name: &str) -> Result<usize, Skip> {
        self.aliases
            .iter()
            .position(|alias| is_same(&alias.name, name))
            .ok_or_else(|| format!("there is no table {name}"))
    }

    /// The column that an expression is, as it is written.
    fn written(&self, expr: &Expr) -> Result<Cell, Skip> {
        let (table, column): (Option<&Ident>, _) = match expr {
            Expr::Nested(inner) => return self.written(inner),
            Expr::Cast { expr, data_type: DataType::Text, .. } => return self.written(expr),
            Expr::Identifier(column) => (None, column),
            Expr::CompoundIdentifier(parts) if parts.len() > 1 => (parts.get(parts.len() - 2), &parts[parts.len() - 1]),
            _ => return Err(format!("`{expr}` is no column")),
        };
        let given = table.map(|table| self.find_alias(&table.value)).transpose()?;
        let mut aliases =
            (0..self.aliases.len()).filter(|at| given.map_or(!self.aliases[*at].name.is_empty(), |given| given == *at));
        let found = aliases.find_map(|alias| Some((alias, self.mapped(alias).table.column(&column.value)?)));
        found.ok_or_else(|| format!("there is no column {expr}"))
    }

    /// The column of an entity's table that an expression stands for.
    pub(super) fn cell(&self, expr: &Expr) -> Result<Cell, Skip> {
        self.written(expr).map(|cell| self.standing_for(cell))
    }

    fn standing_for(&self, cell: Cell) -> Cell {
        self.stand_ins.iter().find(|(held, _)| *held == cell).map_or(cell, |(_, other)| *other)
    }

    /// What `alias.*` stands for, or `*`.
    pub(super) fn cells(&self, given: Option<usize>) -> Vec<Cell> {
        let aliases =
            (0..self.aliases.len()).filter(|at| given.map_or(!self.aliases[*at].name.is_empty(), |given| given == *at));
        aliases
            .flat_map(|alias| (0..self.mapped(alias).table.columns.len()).map(move |at| self.standing_for((alias, at))))
            .collect()
    }

    /// For each alias, the edges from `root` to it. `None` if two of an entity's would have one path.
    pub(super) fn routes(&self, root: usize) -> Option<Vec<Vec<Edge>>> {
        let (mut routes, mut pending) = (vec![None; self.aliases.len()], vec![(root, Vec::<Edge>::new())]);
        while let Some((alias, route)) = pending.pop() {
            let onward: Vec<&Edge> =
                self.edges.iter().filter(|edge| edge.from == alias && routes[edge.to].is_none()).collect();
            for (at, edge) in onward.iter().enumerate() {
                onward[..at].iter().all(|other| other.name != edge.name).then_some(())?;
                pending.push((edge.to, [&route[..], &[(*edge).clone()]].concat()));
            }
            routes[alias] = Some(route);
        }
        self.entities()
            .all(|alias| routes[alias].is_some())
            .then(|| routes.into_iter().map(Option::unwrap_or_default).collect())
    }

    /// The path along `route`, which ends at the cell's alias.
    pub(super) fn path(&self, route: &[Edge], (alias, column): Cell) -> String {
        let own = self.mapping.path(self.aliases[alias].table, column);
        Vec::from_iter(route.iter().map(|edge| edge.name.as_str()).chain([own.as_str()])).join(".")
    }
}
