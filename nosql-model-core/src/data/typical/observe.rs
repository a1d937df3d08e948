//! The data's statistics, in the terms that a model file has for them.

use std::collections::BTreeMap;

use crate::data::Dataset;
use crate::data::values::scalars;
use crate::model::value::Value;
use crate::model::{ByteSize, Cardinality, Count, Field, FieldId, Hop, Largest, Model, Path, Rate, Share};

impl Dataset {
    /// The model, with every estimate replaced by what this data has. Its bounds, which are promises, stay.
    /// Each write takes one record, as generated calls do.
    pub fn observed_model(&self) -> Model {
        let mut model = self.model().clone();
        for (id, _) in self.model().entities() {
            let entity = &mut model.entities[id.index()];
            (entity.count, entity.growth) = (Count::new(self.records(id).len() as f64), Some(Rate::per_second(0.0)));
        }
        model.writes.iter_mut().for_each(|write| write.batch = None);
        for (id, _) in self.model().fields() {
            observe_field(self, id, &mut model.fields[id.index()]);
        }
        for (relationship, _) in self.model().relationships() {
            let fans = |forward| {
                let hop = Hop { relationship, forward };
                self.records(self.model().source(hop)).map(move |(key, _)| self.tied(hop, key).len() as f64)
            };
            let largest = |forward| Some(Largest::Count(Count::new(fans(forward).fold(0.0, f64::max))));
            let observed = &mut model.relationships[relationship.index()];
            (observed.from.largest, observed.to.largest) = (largest(true), largest(false));
            if observed.kind == Cardinality::ManyToMany {
                observed.avg = Some(Count::new(mean(fans(true))));
            } else if observed.optional {
                observed.absent = Some(Share::new(1.0 - mean(fans(false))));
            }
        }
        model
    }
}

fn observe_field(data: &Dataset, id: FieldId, field: &mut Field) {
    let (records, path) = (data.records(field.entity).len(), Path::own(id));
    let values: Vec<&Value> =
        data.records(field.entity).filter_map(|(_, record)| record.get(&path)).filter(|v| !v.is_null()).collect();
    if field.optional {
        field.absent = Some(Share::new(1.0 - values.len() as f64 / records.max(1) as f64));
    }
    if field.ty.element().is_some() {
        field.items = Some(Count::new(mean(values.iter().map(|value| scalars(value).len() as f64))));
    }
    let all: Vec<&Value> = values.into_iter().flat_map(scalars).collect();
    let mut counts: BTreeMap<&Value, f64> = BTreeMap::new();
    all.iter().for_each(|value| *counts.entry(value).or_default() += 1.0);
    let (Some((low, _)), Some((high, _))) = (counts.first_key_value(), counts.last_key_value()) else { return };
    let share = |count: f64| Share::new(count / all.len() as f64);
    field.distinct = Some(Count::new(counts.len() as f64));
    field.hottest = Some(share(counts.values().copied().fold(0.0, f64::max)));
    field.range = low.as_f64().map(|_| ((*low).clone(), (*high).clone()));
    for (name, held) in &mut field.values {
        *held = share(counts.get(&Value::from(name.as_str())).copied().unwrap_or(0.0));
    }
    let lengths = || {
        all.iter().map(|value| match value {
            Value::Text(text) => text.len() as f64,
            Value::Bytes(bytes) => bytes.len() as f64,
            _ => 0.0,
        })
    };
    field.size = Some(ByteSize::from_bytes(mean(lengths())));
    field.max_size = Some(ByteSize::from_bytes(lengths().fold(0.0, f64::max)));
}

fn mean(numbers: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = numbers.fold((0.0_f64, 0.0), |(count, sum), number| (count + 1.0, sum + number));
    sum / count.max(1.0)
}
