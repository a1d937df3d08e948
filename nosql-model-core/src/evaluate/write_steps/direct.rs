//! The one request of a write that the engine makes by itself.

use super::{Shown, holes, read_step};
use crate::model::value::Value;
use crate::model::{Change, Comparison, KeyPart, Operand, Path, Setting, Test};
use crate::plan::DirectPlan;
use crate::storage::request::{Compared, Edit, Elements, Guard, Modification, Mutation, Pick, Request};
use crate::storage::structure::{Shape, Structure};

impl Shown<'_> {
    pub(super) fn direct(&self, plan: DirectPlan, home: &Structure) -> (String, Request) {
        let (main, shape) = (&self.write.action, &home.shape);
        let mutation = Mutation::new(plan.home, holes(shape, ""), Edit::Delete, Guard::Matches(Vec::new()));
        let mut modification = Modification {
            pick: self.pick(plan),
            returning: main.returned_columns(shape),
            ..Modification::new(mutation)
        };
        modification.creation = plan.creates.then(|| holes(shape, ""));
        if modification.pick.is_none() {
            self.guard(shape, &mut modification.mutation);
        }
        if main.change != Change::Delete {
            self.update(shape, &mut modification);
        }
        let verb = match (&main.change, &modification.pick) {
            (Change::Delete, None) => "delete from",
            (Change::Delete, Some(_)) if plan.clears => "delete a range of",
            (Change::Delete, Some(_)) if self.write.is_trim() => "trim",
            (Change::Delete, Some(_)) => "take the first from",
            (_, Some(_)) => "update the first in",
            (_, None) if plan.creates => "update or insert in",
            (_, None) => "update",
        };
        (format!("{verb} {}", home.name), Request::Modify(Box::new(modification)))
    }

    fn pick(&self, plan: DirectPlan) -> Option<Pick> {
        let (share, lookup) =
            (plan.picked(&self.write.action)?, self.plan.target.as_ref()?.planned.estimate.lookups.first()?);
        let (_, Request::Range { fetch, mut slices, reverse, .. }) = read_step(lookup) else { return None };
        Some(Pick { structure: fetch.structure, slice: slices.pop()?, reverse, share })
    }

    fn guard(&self, shape: &Shape, mutation: &mut Mutation) {
        let mut equal = Vec::new();
        for condition in self.write.action.tests() {
            let Some(at) = shape.find(&condition.term.path).filter(|at| *at >= shape.key_len()) else { continue };
            equal.extend((condition.test == Test::IsNull).then_some((at, Value::Null)));
            for (comparison, operand) in condition.test.comparisons() {
                let value = match operand {
                    Operand::Literal(value) => value.fit(&shape.columns[at].ty).ok(),
                    other => other.parameter().cloned().map(Value::Unbound),
                };
                match comparison {
                    Comparison::Equal => equal.extend(value.map(|value| (at, value))),
                    _ => mutation.compared.extend(value.map(|value| Compared::new(at, comparison, value))),
                }
            }
        }
        mutation.guard = Guard::Matches(equal);
    }

    fn update(&self, shape: &Shape, modification: &mut Modification) {
        let (main, mut set) = (&self.write.action, Vec::new());
        for part in main.sets() {
            for at in self.model.part_paths(*part).iter().filter_map(|path| shape.find(path)) {
                let list = |verb: &str| Value::Unbound(format!("{verb} {}", shape.columns[at].name));
                match (main.setting(*part), part) {
                    (Setting::Elements { adds: true, .. }, _) => {
                        modification.elements.push((at, Elements::Add(list("add"))))
                    }
                    (Setting::Elements { .. }, _) => modification.elements.push((at, Elements::Remove(list("remove")))),
                    (Setting::Constant(value), KeyPart::Field(_)) => {
                        modification.mutation.row[at] = value.clone();
                        set.push(at);
                    }
                    _ => set.push(at),
                }
            }
        }
        let add = main.increments().iter().filter_map(|field| shape.find(&Path::own(*field))).collect();
        modification.mutation.edit = Edit::Update { set, add };
    }
}
