//! What keeping writes right costs, and which facts in the model would save some of it.

use super::Assessment;
use crate::design::Decision;
use crate::estimate::{Statistics, Work};
use crate::model::{Fact, Write};
use crate::planner::{Catalog, Hazard, PlannedWrite, Planner};
use crate::storage::structure::Schema;

/// The least share of a write's time that a fact has to save to be worth a mention. Our own judgement.
const WORTH_SAYING: f64 = 0.2;

/// Why each journaled write is that, and what each fact that the model doesn't state would save in this layout.
pub(crate) fn safety_decisions(
    planner: &Planner<'_>,
    schema: &Schema,
    catalog: &Catalog,
    assessment: &Assessment,
) -> Vec<Decision> {
    let mut decisions = journaled(planner, catalog);
    for fact in Fact::ALL {
        let Some(model) = planner.model.assuming(fact) else { continue };
        let statistics = Statistics::new(&model);
        let assuming = planner.for_statistics(&statistics);
        let catalog = Catalog::of_schema(&assuming, schema);
        for ((write, plan), stated) in planner.model.writes().iter().zip(&assessment.writes).zip(model.writes()) {
            let Some((plan, cheaper)) = plan.as_ref().zip(assuming.plan_write(&catalog, stated)) else { continue };
            let subjects = planner.model.lacking(fact, write);
            decisions.extend(saving(planner, write, [plan, &cheaper]).filter(|_| !subjects.is_empty()).map(|saving| {
                let because = format!("`{}` on {} would {saving}", fact.key(), subjects.join(" and "));
                Decision::new(&write.name, fact.check(), because)
            }));
        }
    }
    decisions
}

fn journaled(planner: &Planner<'_>, catalog: &Catalog) -> Vec<Decision> {
    let writes = planner.model.writes().iter().filter(|write| catalog.journaled.contains_key(&write.name));
    let hazard = |write| planner.plan_as(catalog, write, false)?.gravest_hazard().filter(|it| Hazard::is_curable(*it));
    let hazards: Vec<(&Write, Option<Hazard>)> = writes.map(|write| (write, hazard(write))).collect();
    let needy = Vec::from_iter(hazards.iter().filter(|(_, hazard)| hazard.is_some()).map(|(write, _)| &*write.name));
    let decision = |(write, hazard): &(&Write, Option<Hazard>)| {
        let shared = || format!("it meets the records of other writes that do, for the sake of {}", needy.join(", "));
        Decision::new(&write.name, "go through the journal", hazard.map_or_else(shared, |it| it.spell(catalog)))
    };
    hazards.iter().map(decision).collect()
}

/// What the second plan does to the first one's figures, as a clause.
fn saving(planner: &Planner<'_>, write: &Write, plans: [&PlannedWrite; 2]) -> Option<String> {
    let [now, then] = plans.map(|plan| {
        let mut work = Work::default();
        plan.parts()
            .take(1 + usize::from(plan.creation.is_some()))
            .for_each(|(part, runs)| work.add(&part.work(planner.engine), runs));
        (work.round_trips.round().max(1.0), work.seconds(&planner.engine.profile().latency) * 1e3)
    });
    let trips = if then.0 < now.0 { format!(", and from {} round trips to {}", now.0, then.0) } else { String::new() };
    (write.traffic.rate.get() > 0.0 && then.1 < now.1 * (1.0 - WORTH_SAYING))
        .then(|| format!("bring a call from {:.1} ms to {:.1} ms{trips}", now.1, then.1))
}
