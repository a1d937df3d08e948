//! Small random models that between them use the whole format.

mod data;
mod forms;
mod reads;
mod shrink;
mod writes;

use proptest::prelude::Strategy;

use crate::data::Rng;
use crate::model::Model;
use data::{Entity, Step};

/// Lower seeds keep to the plainer forms, so that a test which names one keeps its model.
const FIRST_SEED_OF_ALL_FORMS: u64 = 1000;

/// Valid models of one to five entities, with counts, rates and skew from tiny to huge.
///
/// Each is named `random_SEED`, and [`model_yaml`] gives its text. One that fails a property shrinks to the
/// declarations that the failure needs.
pub fn models() -> impl Strategy<Value = Model> {
    shrink::Models
}

/// The text of a valid random model, with one declaration to a line. The same seed gives the same text. Seeds from 1,000 on
/// use the whole format.
pub fn model_yaml(seed: u64) -> String {
    let (rng, facts) = (Rng::new(seed), Rng::new(!seed));
    let mut sketch = Sketch {
        rng,
        facts,
        has_all_forms: seed >= FIRST_SEED_OF_ALL_FORMS,
        entities: Vec::new(),
        relationships: Vec::new(),
        parameters: 0,
    };
    sketch.data();
    sketch.bounds();
    let sections = [
        ("entities", sketch.entities.iter().map(Entity::declaration).collect()),
        ("relationships", sketch.relationships.clone()),
        ("reads", sketch.reads()),
        ("writes", sketch.writes()),
        ("pins", sketch.pins()),
    ];
    let mut text = format!("name: random_{seed}\n");
    for (title, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        text += &format!("{title}:\n  {}\n", lines.join("\n  "));
    }
    text
}

/// A model that is being made up.
struct Sketch {
    rng: Rng,
    /// Chooses the facts that buy cheaper writes. It stands apart so that they change nothing else of a seed's model.
    facts: Rng,
    has_all_forms: bool,
    entities: Vec<Entity>,
    relationships: Vec<String>,
    parameters: usize,
}

/// A YAML flow map under construction.
#[derive(Clone, Default)]
struct Map(Vec<String>);

impl Map {
    fn set(&mut self, key: &str, value: impl std::fmt::Display) -> &mut Self {
        self.0.push(format!("{key}: {value}"));
        self
    }

    /// Sets a list of texts, each once, unless there are none.
    fn list(&mut self, key: &str, items: &[String]) {
        let distinct = items.iter().enumerate().filter(|(at, item)| !items[..*at].contains(item));
        let quoted: Vec<String> = distinct.map(|(_, item)| format!("\"{item}\"")).collect();
        if !quoted.is_empty() {
            self.set(key, format!("[{}]", quoted.join(", ")));
        }
    }
}

impl std::fmt::Display for Map {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{{{}}}", self.0.join(", "))
    }
}

impl Sketch {
    /// Sets `key` to one of `values`, that share of the time.
    fn maybe<const N: usize>(&mut self, map: &mut Map, share: f64, key: &str, values: [&str; N]) {
        if self.rng.chance(share) {
            map.set(key, self.rng.one_of(values));
        }
    }

    fn step(&mut self, entity: usize, wanted: impl Fn(&Step) -> bool) -> Option<Step> {
        let steps: Vec<&Step> = self.entities[entity].steps.iter().filter(|step| wanted(step)).collect();
        self.rng.pick(&steps).map(|step| (*step).clone())
    }

    /// Up to `hops` steps onward, as a prefix such as `order.customer.`, and the entity that they lead to.
    fn walk(&mut self, mut entity: usize, hops: usize, wanted: impl Fn(&Step) -> bool) -> (String, usize) {
        let (mut prefix, mut back) = (String::new(), None);
        for _ in 0..hops {
            let may_return = self.rng.chance(0.15);
            let Some(step) =
                self.step(entity, |step| wanted(step) && (may_return || back.as_ref() != Some(&step.name)))
            else {
                break;
            };
            prefix += &format!("{}.", step.name);
            (entity, back) = (step.target, Some(step.back));
        }
        (prefix, entity)
    }

    fn pins(&mut self) -> Vec<String> {
        let mut pins = Vec::new();
        let entity = self.rng.below(self.entities.len());
        let name = self.entities[entity].name;
        if let Some(step) = self.step(entity, |step| !step.holds).filter(|_| self.rng.chance(0.25)) {
            let embeds = self.rng.chance(if step.owns { 0.7 } else { 0.3 });
            pins.push(format!("- {{{}: {name}.{}}}", if embeds { "embed" } else { "reference" }, step.name));
        }
        if let Some(step) = self.step(entity, |step| step.holds).filter(|_| self.rng.chance(0.3)) {
            let parent = &self.entities[step.target];
            let copies = self.rng.chance(0.6);
            pins.extend(self.rng.pick(&parent.fields).filter(|field| !field.is_derived).map(|field| match copies {
                true => format!("- {{copy: {}.{}, into: {name}}}", parent.name, field.name),
                false => format!("- {{never_copy: {}.{}}}", parent.name, field.name),
            }));
        }
        pins
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_model_is_valid_and_together_they_use_the_whole_format() {
        let texts: Vec<String> = (0..400).map(model_yaml).collect();
        for text in &texts {
            Model::from_yaml(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        }
        let features = "one-to-one many-to-many owned optional inverse_max largest retention unique map< json \
            starts_with contains between != null week( include group_by avg( min( paged strong staleness if_absent \
            increment require also atomic unlink delete embed reference copy never_copy upsert blind generated \
            trusted approximate";
        for feature in features.split_whitespace() {
            assert!(texts.iter().filter(|text| text.contains(feature)).count() >= 4, "{feature}");
        }
    }
}
