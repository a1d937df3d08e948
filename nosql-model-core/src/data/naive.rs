//! A read's answer, worked out record by record.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use crate::data::answer::{Answer, Expected};
use crate::data::{Key, View};
use crate::execute::call::Record;
use crate::model::value::Value;
use crate::model::{Duration, Function, Model, Path, Query, SortBy};

impl<'a> Answer<'a> {
    pub(crate) fn to_read(view: View<'a>, query: &'a Query, parameters: &BTreeMap<String, Value>) -> Self {
        let model = view.data.model();
        let counting = |longer| Self::of(view, query, view.keys(query.entity), parameters, longer);
        counting(model.outlasts(query)).or(model.overcounted_for(query, view.now).map(|longer| counting(Some(longer))))
    }

    /// With `longer`, records count for so long after they have expired.
    fn of(
        view: View<'a>,
        query: &'a Query,
        mut keys: Vec<&'a Key>,
        parameters: &BTreeMap<String, Value>,
        longer: Option<Duration>,
    ) -> Self {
        let model = view.data.model();
        keys.retain(|key| view.admits(key, query.clause(), parameters));
        let record = |key: &'a Key| {
            let sort = query.order.iter().map(|order| match &order.by {
                SortBy::Term(term) => term.apply(&view.value(key, &term.path)),
                SortBy::Aggregate(_) => Value::Null,
            });
            let includes = query.includes.iter().map(|include| {
                let relatives = view.follow(key, &include.route).into_iter().collect();
                (
                    model.spell_route(&include.route),
                    Answer::of(view, &include.query, relatives, parameters, model.outlasts(&include.query)),
                )
            });
            let values = query.select.iter().map(|path| (model.spell(path), view.value(key, path)));
            Expected::new(sort.collect(), values.collect(), includes.collect())
        };
        let mut rows = match longer {
            _ if query.aggregates.is_empty() => keys.into_iter().map(record).collect(),
            None => groups(model, query, keys, |key, path| view.value(key, path)),
            Some(longer) => {
                let records = view.counted(query.entity, longer, query.clause(), parameters);
                groups(model, query, records, |record, path| record[path].clone())
            }
        };
        rows.sort_by(|a: &Expected<'_>, b| {
            let parts = a.sort.iter().zip(&b.sort).zip(&query.order);
            parts.fold(Ordering::Equal, |so_far, ((a, b), order)| {
                so_far.then(if order.descending { b.cmp(a) } else { a.cmp(b) })
            })
        });
        Self::new(model, query, rows, view.now)
    }
}

fn groups<'a, R>(model: &Model, query: &Query, keys: Vec<R>, value: impl Fn(&R, &Path) -> Value) -> Vec<Expected<'a>> {
    let mut groups = BTreeMap::<Vec<Value>, Vec<R>>::new();
    if query.group_by.is_empty() {
        groups.insert(Vec::new(), Vec::new());
    }
    for key in keys {
        let group = query.group_by.iter().map(|term| term.apply(&value(&key, &term.path)));
        groups.entry(group.collect()).or_default().push(key);
    }
    let row = |(group, keys): (Vec<Value>, Vec<R>)| {
        let mut values: Record = query.group_by.iter().map(|term| model.spell_term(term)).zip(group).collect();
        values.extend(
            query
                .shown_aggregates()
                .iter()
                .map(|total| (total.name.clone(), aggregate(&total.function, &keys, &value))),
        );
        let sort = query.order.iter().map(|order| match &order.by {
            SortBy::Term(term) => model.spell_term(term),
            SortBy::Aggregate(at) => query.aggregates[*at].name.clone(),
        });
        let sort = sort.map(|name| values.get(&name).cloned().unwrap_or_default()).collect();
        Expected::new(sort, values, Vec::new())
    };
    groups.into_iter().map(row).collect()
}

fn aggregate<R>(function: &Function, keys: &[R], value: impl Fn(&R, &Path) -> Value) -> Value {
    let Some(path) = function.path() else { return Value::Int(keys.len() as i64) };
    let values: Vec<Value> = keys.iter().map(|key| value(key, path)).filter(|value| !value.is_null()).collect();
    let sum = || values.iter().cloned().reduce(|sum, value| sum.checked_add(&value).unwrap_or_default());
    let result = match function {
        Function::Min(_) => values.iter().min().cloned(),
        Function::Max(_) => values.iter().max().cloned(),
        Function::Avg(_) => sum().and_then(|sum| sum.as_f64()).map(|sum| Value::Float(sum / values.len() as f64)),
        _ => sum(),
    };
    result.unwrap_or_default()
}
