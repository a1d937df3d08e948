//! Times our Cassandra design for RUBiS against three published layouts, on the same data and calls.
//!
//! Usage: `rubis URL MODEL [RECORDS [CALLS]]`. See docs/benchmarks.md.

use std::error::Error;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use nosql_model::layout::LayoutFile;
use nosql_model::{Cassandra, Designer, Model, Modeler};
use nosql_model_live::Stage;
use nosql_model_live::cassandra::CassandraDriver;
use nosql_model_live::load::{Options, Report, Rig};

const RIVALS: [&str; 3] = ["nose", "expert", "normalized"];
/// The rounds that count. One more comes first, to warm the server.
const ROUNDS: usize = 5;
const LONGEST_ROUND: Duration = Duration::from_secs(300);

fn go_on(_: Stage<'_>) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [url, model, sizes @ ..] = &arguments[..] else {
        return Err("usage: rubis URL MODEL [RECORDS [CALLS]]".into());
    };
    let (model, designer) = (Model::from_file(model)?, Designer::<Cassandra>::new());
    let mut options = Options::default();
    options.records = sizes.first().map_or(Ok(40_000), |records| records.parse())?;
    options.calls = Some(sizes.get(1).map_or(Ok(2000), |calls| calls.parse())?);
    options.duration = LONGEST_ROUND;

    let mut designs = vec![("ours", designer.design(&model)?)];
    for name in RIVALS {
        let file =
            LayoutFile::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../benches/rubis/{name}.yaml")))?;
        designs.push((name, designer.review(&model, &file)?));
    }
    let mut rigs = Vec::new();
    for (name, design) in &designs {
        eprintln!("loading {name}");
        let mut rig = Rig::<CassandraDriver>::connect(&designer, &model, &design.layout()?, url, &options)?;
        rig.fill(go_on)?;
        rigs.push((rig, Vec::<Report>::new()));
    }
    // Cassandra flushes every table when a keyspace is dropped, so no layout starts with more of its rows in memory.
    let (mut few, layout) = (options.clone(), designs[0].1.layout()?);
    few.records = 10;
    let mut spare = Rig::<CassandraDriver>::connect(&designer, &model, &layout, url, &few)?;
    spare.fill(go_on)?;
    spare.close()?;
    for round in 0..=ROUNDS {
        // Each round starts with another layout.
        for at in (0..rigs.len()).map(|turn| (round + turn) % designs.len()) {
            let report = rigs[at].0.run(go_on)?;
            eprintln!("round {round}, {}: {report}", designs[at].0);
            if !report.passed() || !report.uncalled.is_empty() {
                return Err(format!("{} doesn't answer every call", designs[at].0).into());
            }
            rigs[at].1.extend((round > 0).then_some(report));
        }
    }

    println!("| Layout | Tables | Requests per call | Mean ms | Range | Ours over it |\n|---|---|---|---|---|---|");
    let mut ours = None;
    for ((name, design), (rig, mut reports)) in designs.iter().zip(rigs) {
        rig.close()?;
        reports.sort_by(|a, b| a.mean_ms.total_cmp(&b.mean_ms));
        let [least, median, most] = [0, ROUNDS / 2, ROUNDS - 1].map(|at| reports[at].mean_ms);
        let patterns = || reports.iter().flat_map(|report| &report.patterns);
        let calls: f64 = patterns().map(|pattern| pattern.calls as f64).sum();
        let requests = patterns().map(|pattern| pattern.calls as f64 * pattern.work.requests).sum::<f64>() / calls;
        let tables = design.structures.iter().filter(|structure| structure.kind == "table").count();
        let share = *ours.get_or_insert(median) / median;
        println!("| {name} | {tables} | {requests:.2} | {median:.3} | {least:.3} to {most:.3} | {share:.2} |");
    }
    Ok(())
}
