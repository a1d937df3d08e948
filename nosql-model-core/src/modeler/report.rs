//! From a layout to its design document.

use std::collections::BTreeMap;

use super::Designer;
use super::designer::built_in;
use crate::backend::{Backend, Bound, workload};
use crate::design::rule::{Difference, RuleContext};
use crate::design::{Decision, Design, DesignError, Finding, StructureReport, rounded};
use crate::estimate::Statistics;
use crate::evaluate::{
    commands, forecast, immutable, lower_bound, plan_summaries, read_report, read_requests, safety_decisions,
    structure_report, write_report, write_requests,
};
use crate::model::Model;
use crate::runtime::Command;
use crate::storage::codec::Codec;
use crate::storage::layout::{Layout, LayoutError};
use crate::storage::pricing::Pricing;
use crate::storage::profile::Profile;
use crate::storage::structure::Schema;

impl<B: Backend> Designer<B> {
    /// The commands of each pattern's [`steps`](crate::design::PatternReport::steps), in the backend's own type. Each
    /// value that a call gives is a named hole. A pattern that has no plan is left out.
    pub fn commands(&self, design: &Design) -> Result<BTreeMap<String, Vec<Command<B>>>, DesignError> {
        let (model, layout) = (design.model()?, design.layout::<Layout<B::Binding>>()?);
        let (backend, statistics) = (self.backend(&model)?, Statistics::new(&model));
        let Bound { planner, catalog, assessment, codec, .. } =
            self.bind(&backend, &statistics, &layout.schema(&model, &backend)?, &layout)?;
        let reads = model.reads().iter().zip(&assessment.reads);
        let reads = reads.filter_map(|(read, planned)| Some((&read.name, read_requests(&planned.as_ref()?.estimate))));
        let writes =
            model.writes().iter().zip(&assessment.writes).filter_map(|(write, plan)| {
                Some((&write.name, write_requests(&planner, &catalog, write, plan.as_ref()?)))
            });
        let typed = reads.chain(writes).map(|(name, requests)| {
            Ok((name.clone(), commands(&codec, &requests)?.into_iter().map(|(_, command)| command).collect()))
        });
        typed.collect()
    }

    pub(crate) fn report(
        &self,
        backend: &B,
        model: &Model,
        layout: &Layout<B::Binding>,
        decisions: Vec<Decision>,
        differences: &[Difference],
    ) -> Result<Design, DesignError> {
        let (schema, statistics) = (layout.schema(model, backend)?, Statistics::new(model).noting_assumptions());
        let bound = self.bind(backend, &statistics, &schema, layout)?;
        let mut design = Design::new(model.name(), B::TARGET);
        design.layout = serde_json::to_value(Layout { binding: Some(bound.binding.clone()), ..layout.clone() })
            .map_err(|error| LayoutError::new("binding", error.to_string()))?;
        design.layout.sort_all_objects();
        (design.workload, design.decisions) = (workload::<B>(model, self.options.as_ref())?, decisions);
        describe(&bound, &mut design)?;
        price(&bound, &mut design);
        design.decisions.extend(safety_decisions(&bound.planner, &schema, &bound.catalog, &bound.assessment));

        // The backend may correct sizes and add structures, so the total is taken on both sides of it.
        let bytes = |design: &Design| design.structures.iter().map(|structure| structure.bytes).sum();
        design.totals.bytes = bytes(&design);
        backend.annotate(&schema, &bound.codec, &bound.usage, &mut design);
        design.totals.bytes = rounded(bytes(&design));
        rent(backend.profile(), &mut design);
        design.immutable = immutable(&schema);
        forecast(&bound.planner, &bound.catalog, &mut design);

        design.findings = self.findings(backend, &bound, &schema, &design, differences);
        design.assumptions = statistics.assumptions();
        Ok(design)
    }

    /// What the rules find and the model doesn't `allow`, worst first.
    fn findings(
        &self,
        backend: &B,
        bound: &Bound<'_, B>,
        schema: &Schema,
        design: &Design,
        differences: &[Difference],
    ) -> Vec<Finding> {
        let profile = backend.profile();
        let context = RuleContext {
            plans: &plan_summaries(&bound.planner, &bound.catalog, &bound.assessment),
            records: bound.planner.statistics.all_records(),
            differences,
            ..RuleContext::new(backend, &bound.codec, schema, design, &bound.usage)
        };
        // Where two rules share a name and a subject, the backend's is the more exact, and comes first.
        let rules = B::rules().iter().copied().chain(built_in()).chain(self.own_rules());
        let mut findings: Vec<Finding> = rules.flat_map(|rule| rule.check(&context)).collect();
        findings.retain(|Finding { rule, subject, .. }| {
            !profile.allow.contains(rule) && !profile.allow.contains(&format!("{rule}:{subject}"))
        });
        findings.sort_by(|a, b| (a.severity, &a.rule, &a.subject).cmp(&(b.severity, &b.rule, &b.subject)));
        findings
    }
}

/// Adds a report for each structure and pattern.
fn describe<B: Backend>(bound: &Bound<'_, B>, design: &mut Design) -> Result<(), DesignError> {
    let Bound { planner, catalog, assessment, sizes, codec, .. } = bound;
    let loads = assessment.loads(planner, catalog, sizes);
    for entry in &catalog.structures {
        let placement = codec.placement(entry.id);
        let report = structure_report(planner, catalog, assessment, &loads, entry, placement);
        design.structures.push(StructureReport { native: codec.outline(entry.id), ..report });
    }
    for (read, planned) in planner.model.reads().iter().zip(&assessment.reads) {
        design.reads.push(read_report(planner, codec, catalog, sizes, read, planned.as_deref())?);
    }
    for (write, plan) in planner.model.writes().iter().zip(&assessment.writes) {
        design.writes.push(write_report(planner, codec, catalog, sizes, write, plan.as_deref())?);
    }
    Ok(())
}

/// Adds the design's cost. The search gave each alternative only what it would add to that.
fn price<B: Backend>(Bound { planner, catalog, assessment, .. }: &Bound<'_, B>, design: &mut Design) {
    let cost = assessment.cost(planner, catalog);
    design.totals.cost = rounded(cost);
    for alternative in design.decisions.iter_mut().flat_map(|decision| &mut decision.rejected) {
        alternative.cost = alternative.cost.map(|more| rounded(cost + more));
    }
    design.totals.lower_bound = rounded(lower_bound(planner)).min(design.totals.cost);
}

/// Adds the bill of a cluster.
fn rent(profile: &Profile, design: &mut Design) {
    let (Some(Pricing::Servers { nodes_option, prices }), Some(cluster)) =
        (&profile.pricing, &mut design.totals.cluster)
    else {
        return;
    };
    cluster.is_fixed = !design.workload["targets"][&design.target][nodes_option].is_null();
    let rental = cluster.rent(prices);
    design.totals.monthly_usd = Some(rounded(rental.servers_usd + rental.disk_usd));
    cluster.rental = Some(rental);
}
