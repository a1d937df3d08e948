//! The model's reads, as one `SELECT` each and another for each included list.

use nosql_model_core::call::Call;
use nosql_model_core::data::answer::{Answer, Expected};
use nosql_model_core::model::{Function, Hop, Path, Query, SortBy, Term};
use nosql_model_core::value::{Timestamp, Type, Value};

use super::cells::from_cell;
use super::sql::{Sql, all, column, table};
use super::{Reference, Result};

/// An SQL expression, and the type of its values.
type Typed = (String, Type);

impl Reference<'_> {
    /// Every row that meets a query, in its order.
    pub(crate) fn read<'q>(&self, query: &'q Query, call: &Call, now: Timestamp) -> Result<Answer<'q>> {
        self.expire(now)?;
        let counting = |longer| self.answer(query, None, call, (now, longer));
        let overcounted = self.model.overcounted_for(query, now).map(|longer| counting(Some(longer))).transpose()?;
        Ok(counting(self.model.outlasts(query))?.or(overcounted))
    }

    /// With `longer`, records count for so long after they have expired.
    fn answer<'q>(
        &self,
        query: &'q Query,
        from: Option<(i64, &[Hop])>,
        call: &Call,
        (now, longer): (Timestamp, Option<nosql_model_core::model::Duration>),
    ) -> Result<Answer<'q>> {
        let model = self.model;
        let mut sql = Sql::new(model, &call.parameters);
        let mut source = table(query.entity);
        if let Some((longer, retention)) = longer.zip(model[query.entity].retention) {
            let oldest = sql.bind(now.plus_millis(-retention.keep.millis() - longer.millis()).millis());
            let time = column(&Path::own(retention.field));
            source =
                format!("(SELECT * FROM {source} UNION ALL SELECT * FROM {source}_expired WHERE {time} > {oldest})");
            sql.is_raw = true;
        }
        let terms = query.select.iter().cloned().map(Term::from).chain(query.group_by.iter().cloned());
        let mut named: Vec<(String, Typed)> =
            terms.map(|term| (model.spell_term(&term), self.term(&mut sql, &term))).collect();
        let totals: Vec<Typed> = query.aggregates.iter().map(|total| self.total(&mut sql, &total.function)).collect();
        named.extend(query.shown_aggregates().iter().map(|total| total.name.clone()).zip(totals.iter().cloned()));
        let sort = query.order.iter().map(|order| match &order.by {
            SortBy::Term(term) => self.term(&mut sql, term),
            SortBy::Aggregate(at) => totals[*at].clone(),
        });

        // The columns are the record's id, what is named, and what it is sorted by.
        let columns: Vec<Typed> = [("root.id".to_owned(), Type::Int)]
            .into_iter()
            .chain(named.iter().map(|(_, column)| column.clone()))
            .chain(sort)
            .collect();
        let relatives = from.map(|(id, route)| sql.reached(&[id], route, "root"));
        let statement = format!(
            "SELECT {} FROM {} root WHERE {}{}{}",
            columns.iter().map(|(expression, _)| expression.as_str()).collect::<Vec<_>>().join(", "),
            source,
            all(relatives.into_iter().chain([sql.admits("root", query.clause())?])),
            clause("GROUP BY", (2..).take(query.group_by.len()).map(|position| position.to_string())),
            clause(
                "ORDER BY",
                (named.len() + 2..).zip(&query.order).map(|(position, order)| {
                    format!("{position} {}", if order.descending { "DESC NULLS LAST" } else { "ASC NULLS FIRST" })
                })
            ),
        );

        let mut rows = Vec::new();
        for cells in self.rows(&statement, &sql.bound)? {
            let values = cells.iter().zip(&columns).map(|(cell, (_, ty))| from_cell(cell, ty));
            let mut values = values.collect::<Result<Vec<_>>>()?.into_iter();
            let mut includes = Vec::new();
            if let Some(Value::Int(id)) = values.next() {
                for include in &query.includes {
                    let relatives = self.answer(
                        &include.query,
                        Some((id, &include.route)),
                        call,
                        (now, model.outlasts(&include.query)),
                    )?;
                    includes.push((model.spell_route(&include.route), relatives));
                }
            }
            let record = named.iter().map(|(name, _)| name.clone()).zip(values.by_ref()).collect();
            rows.push(Expected::new(values.collect(), record, includes));
        }
        Ok(Answer::new(model, query, rows, now))
    }

    fn term(&self, sql: &mut Sql<'_>, term: &Term) -> Typed {
        (sql.term("root", term), self.model[term.path.field].ty.clone())
    }

    fn total(&self, sql: &mut Sql<'_>, function: &Function) -> Typed {
        let Some(path) = function.path() else { return ("count(*)".to_owned(), Type::Int) };
        let (value, ty) = (sql.value("root", path), self.model[path.field].ty.clone());
        match (function, &ty) {
            (Function::Min(_), _) => (format!("min({value})"), ty),
            (Function::Max(_), _) => (format!("max({value})"), ty),
            (Function::Avg(_), Type::Float) => (format!("avg({value})"), ty),
            (Function::Avg(_), Type::Decimal { scale }) => (format!("exact_avg({value}) / 1e{scale}"), Type::Float),
            (Function::Avg(_), _) => (format!("exact_avg({value})"), Type::Float),
            (_, Type::Float) => (format!("sum({value})"), ty),
            _ => (format!("exact_sum({value})"), ty),
        }
    }
}

fn clause(keyword: &str, items: impl Iterator<Item = String>) -> String {
    let items: Vec<String> = items.collect();
    if items.is_empty() { String::new() } else { format!(" {keyword} {}", items.join(", ")) }
}
