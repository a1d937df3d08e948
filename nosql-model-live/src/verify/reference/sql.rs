//! SQL for the model's tables, paths and conditions. Names are numbers and values are bound, so no text of a
//! user's is ever part of a statement.

use std::collections::{BTreeMap, BTreeSet};

use nosql_model_core::Model;
use nosql_model_core::model::{Clause, Comparison, Condition, EntityId, Hop, Operand, Path, Term, Test};
use nosql_model_core::value::{MILLIS_PER_DAY, TimeUnit, Type, Value};

use super::Result;
use super::cells::{Cell, element, to_cell};

/// SQL that SQLite refuses, for a period or a test that the reference has not learnt.
const UNKNOWN: &str = "unknown_to_the_reference()";

pub(super) type Parameters = BTreeMap<String, Value>;

pub(super) fn table(entity: EntityId) -> String {
    format!("entity{}", entity.index())
}

/// The column of a field, or of one part of a reference.
pub(super) fn column(path: &Path) -> String {
    let hops: String = path.hops.iter().map(|hop| format!("via{}_", hop.relationship.index())).collect();
    format!("{hops}field{}", path.field.index())
}

/// The table of a many-to-many relationship, with its columns for the near and the far end of `hop`.
pub(super) fn links(hop: Hop) -> (String, &'static str, &'static str) {
    let (near, far) = if hop.forward { ("source", "target") } else { ("target", "source") };
    (format!("links{}", hop.relationship.index()), near, far)
}

/// The normalized schema. No index is unique, since uniqueness holds of a whole write and not of each step.
pub(super) fn schema(model: &Model) -> String {
    let columns = |paths: &[Path]| paths.iter().map(column).collect::<Vec<_>>().join(", ");
    let mut script = String::new();
    for (id, entity) in model.entities() {
        let (name, stored) = (table(id), columns(&model.record_paths(id)));
        script += &format!("CREATE TABLE {name} (id INTEGER PRIMARY KEY AUTOINCREMENT, {stored});");
        script += &format!("CREATE TABLE {name}_expired (id, {stored});");
        let references = entity.hops.iter().filter(|hop| model.holds(**hop)).map(|hop| model.reference(*hop));
        let expiry = entity.retention.map(|retention| vec![Path::own(retention.field)]);
        let indexed = [entity.key.clone()]
            .into_iter()
            .chain(entity.constraints().map(|(paths, _)| paths.to_vec()))
            .chain(references)
            .chain(expiry);
        for (number, paths) in indexed.enumerate() {
            script += &format!("CREATE INDEX {name}_{number} ON {name} ({});", columns(&paths));
        }
        for hop in entity.hops.iter().filter(|hop| hop.forward && model.is_link(**hop)) {
            let (name, near, far) = links(*hop);
            script += &format!("CREATE TABLE {name} ({near}, {far}, PRIMARY KEY ({near}, {far}));");
            script += &format!("CREATE INDEX {name}_back ON {name} ({far});");
        }
    }
    script
}

/// Conditions that all hold.
pub(super) fn all(conditions: impl IntoIterator<Item = String>) -> String {
    conditions.into_iter().reduce(|all, next| format!("{all} AND {next}")).unwrap_or_else(|| "TRUE".to_owned())
}

/// The parts of one statement, and the values that they bind.
pub(super) struct Sql<'a> {
    model: &'a Model,
    parameters: &'a Parameters,
    pub(super) bound: Vec<Cell>,
    aliases: usize,
    /// Whether a reference is what the row holds, even if its record has gone.
    pub(super) is_raw: bool,
}

impl<'a> Sql<'a> {
    pub(super) fn new(model: &'a Model, parameters: &'a Parameters) -> Self {
        Self { model, parameters, bound: Vec::new(), aliases: 0, is_raw: false }
    }

    pub(super) fn bind(&mut self, cell: impl Into<Cell>) -> String {
        self.bound.push(cell.into());
        format!("?{}", self.bound.len())
    }

    fn alias(&mut self) -> String {
        self.aliases += 1;
        format!("row{}", self.aliases)
    }

    /// Whether `hop` leads from the row `near` to the row `far`.
    pub(super) fn related(&self, near: &str, hop: Hop, far: &str) -> String {
        if self.model.is_link(hop) {
            let (links, from, to) = links(hop);
            return format!("{far}.id IN (SELECT {to} FROM {links} WHERE {from} = {near}.id)");
        }
        let (child, up, parent) = if hop.forward { (far, hop.reversed(), near) } else { (near, hop, far) };
        let key = &self.model[self.model.target(up)].key;
        all(key.iter().map(|path| format!("{parent}.{} = {child}.{}", column(path), column(&path.under(&[up])))))
    }

    /// Whether `route` leads to `row` from one of the records `starts`.
    pub(super) fn reached(&mut self, starts: &[i64], route: &[Hop], row: &str) -> String {
        let Some((hop, before)) = route.split_last() else {
            let ids: Vec<String> = starts.iter().map(|id| self.bind(*id)).collect();
            return format!("{row}.id IN ({})", ids.join(", "));
        };
        let (near, far) = (self.alias(), self.alias());
        let (from, to) = (table(self.model.source(*hop)), table(self.model.target(*hop)));
        let (start, join) = (self.reached(starts, before, &near), self.related(&near, *hop, &far));
        format!("{row}.id IN (SELECT {far}.id FROM {from} {near} CROSS JOIN {to} {far} WHERE {start} AND {join})")
    }

    /// The value at the end of a to-one path.
    pub(super) fn value(&mut self, row: &str, path: &Path) -> String {
        let Some((hop, rest)) = path.hops.split_first().filter(|_| !self.is_raw) else {
            return format!("{row}.{}", column(path));
        };
        let far = self.alias();
        let value = self.value(&far, &Path { hops: rest.to_vec(), field: path.field });
        format!(
            "(SELECT {value} FROM {} {far} WHERE {})",
            table(self.model.target(*hop)),
            self.related(row, *hop, &far)
        )
    }

    pub(super) fn term(&mut self, row: &str, term: &Term) -> String {
        let value = self.value(row, &term.path);
        // SQLite's remainder takes the sign of a time before 1970.
        let floor =
            |period: i64, shift: i64| format!("({value} - (({value} + {shift}) % {period} + {period}) % {period})");
        let start =
            |of| format!("(unixepoch({} / 1000, 'unixepoch', 'start of {of}') * 1000)", floor(MILLIS_PER_DAY, 0));
        match term.truncate {
            None => value.clone(),
            Some(TimeUnit::Hour) => floor(MILLIS_PER_DAY / 24, 0),
            Some(TimeUnit::Day) => floor(MILLIS_PER_DAY, 0),
            // 1970 began three days after a Monday.
            Some(TimeUnit::Week) => floor(7 * MILLIS_PER_DAY, 3 * MILLIS_PER_DAY),
            Some(TimeUnit::Month) => start("month"),
            Some(TimeUnit::Year) => start("year"),
            _ => UNKNOWN.to_owned(),
        }
    }

    /// Whether `row` meets all the items of a `where` or `require` that apply.
    pub(super) fn admits(&mut self, row: &str, (conditions, disjunctions): Clause<'_>) -> Result<String> {
        let (mut parts, parameters) = (vec![self.meets(row, conditions)?], self.parameters);
        let is_given = |name: &String| parameters.get(name).is_some_and(|value| !value.is_null());
        for either in disjunctions.iter().filter(|either| either.switches().all(is_given)) {
            let alternatives: Vec<String> =
                either.alternatives.iter().map(|it| self.meets(row, it)).collect::<Result<_>>()?;
            parts.push(format!("({})", alternatives.join(" OR ")));
        }
        Ok(all(parts))
    }

    /// Whether `row` meets the conditions. Those that share a relationship speak of the same relative.
    fn meets(&mut self, row: &str, conditions: &[Condition]) -> Result<String> {
        let (mut parts, is_raw) = (Vec::new(), self.is_raw);
        for condition in conditions.iter().filter(|condition| is_raw || condition.term.path.hops.is_empty()) {
            parts.push(self.test(row, condition)?);
        }
        let hops: BTreeSet<Hop> = conditions.iter().filter_map(|one| one.term.path.hops.first().copied()).collect();
        for hop in hops.into_iter().filter(|_| !is_raw) {
            let beyond = conditions.iter().filter_map(|Condition { term, test }| {
                Some(Condition { term: Term { path: term.path.beyond(&[hop])?, ..*term }, test: test.clone() })
            });
            let (far, relatives) = (self.alias(), table(self.model.target(hop)));
            let (join, rest) = (self.related(row, hop, &far), self.meets(&far, &beyond.collect::<Vec<_>>())?);
            parts.push(if self.model.is_many(hop) {
                format!("EXISTS (SELECT 1 FROM {relatives} {far} WHERE {join} AND {rest})")
            } else {
                // A missing relative is a row of absent values.
                format!("EXISTS (SELECT 1 FROM (SELECT 1) LEFT JOIN {relatives} {far} ON {join} WHERE {rest})")
            });
        }
        Ok(all(parts))
    }

    fn test(&mut self, row: &str, condition: &Condition) -> Result<String> {
        let (model, parameters) = (self.model, self.parameters);
        let (term, ty) = (self.term(row, &condition.term), &model[condition.term.path.field].ty);
        let given = |operand: &Operand| match operand {
            Operand::Literal(value) => value.clone(),
            Operand::Parameter(name) => parameters.get(name).cloned().unwrap_or_default(),
            Operand::Folded(name) => parameters.get(name).map(Value::folded).unwrap_or_default(),
            _ => Value::Null,
        };
        Ok(match &condition.test {
            Test::Compare(comparison, operand) => {
                let operator = match comparison {
                    Comparison::Equal => "=",
                    Comparison::NotEqual => "<>",
                    Comparison::Less => "<",
                    Comparison::AtMost => "<=",
                    Comparison::Greater => ">",
                    Comparison::AtLeast => ">=",
                };
                format!("{term} {operator} {}", self.operand(&given(operand), ty)?)
            }
            Test::Between(low, high) => {
                format!("{term} BETWEEN {} AND {}", self.operand(&given(low), ty)?, self.operand(&given(high), ty)?)
            }
            Test::StartsWith(prefix) => format!("instr({term}, {}) = 1", self.operand(&given(prefix), ty)?),
            Test::Contains(wanted) => {
                let wanted = self.bind(element(&given(wanted).fit(ty.element().unwrap_or(ty))?));
                format!("EXISTS (SELECT 1 FROM json_each({term}) WHERE value = {wanted})")
            }
            Test::ContainsAny(list) => {
                let wanted = given(list).fit(&model.operand_type(condition))?;
                let wanted = Vec::from_iter(wanted.elements().iter().map(|it| self.bind(element(it))));
                format!("EXISTS (SELECT 1 FROM json_each({term}) WHERE value IN ({}))", wanted.join(", "))
            }
            Test::HasSubstring(part) => format!("instr({term}, {}) > 0", self.operand(&given(part), ty)?),
            Test::In(list) => {
                let items: Result<Vec<_>> = given(list).elements().iter().map(|item| self.operand(item, ty)).collect();
                format!("{term} IN ({})", items?.join(", "))
            }
            Test::IsNull => format!("{term} IS NULL"),
            Test::IsNotNull => format!("{term} IS NOT NULL"),
            _ => UNKNOWN.to_owned(),
        })
    }

    fn operand(&mut self, value: &Value, ty: &Type) -> Result<String> {
        Ok(self.bind(to_cell(value, ty)?))
    }
}
