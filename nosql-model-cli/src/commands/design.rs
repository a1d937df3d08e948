//! `nosql-model design`.

use std::path::{Path, PathBuf};

use clap::Args;
use nosql_model::backend::{Artifact, Evolving};
use nosql_model::modeler::DynModeler;
use nosql_model::report::Report;
use nosql_model::{Design, Designer, Model, text};
use serde::Serialize;

use super::Status;
use crate::deny::Deny;
use crate::error::Error;
use crate::input::Designs;
use crate::output::Output;
use crate::subject::{self, Saved, Typed};
use crate::{files, input};

const EXAMPLES: &str = "\
Examples:
  nosql-model design shop.yaml --compact
  nosql-model design shop.yaml --target cassandra --out design
  nosql-model design shop.yaml --keep design/cassandra/design.json
  nosql-model design shop.yaml --target dynamo --format json | jq .findings";

/// Design a schema for one engine, or for all four
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The model file: YAML, or JSON or TOML by its extension
    model: PathBuf,
    /// The engine to design for; all, if left out
    #[arg(long, short, value_parser = input::target_parser())]
    target: Option<String>,
    /// Also save a report in DIR, and each target's design, layout, samples and scripts in DIR/TARGET
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Keep what this design.json has deployed, wherever it can still serve; its engine is the target
    #[arg(long, value_name = "OLD.json")]
    keep: Option<PathBuf>,
    /// Shorten the text to the structures, the reads, and any errors and warnings
    #[arg(long)]
    compact: bool,
    #[command(flatten)]
    deny: Deny,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Document<'a> {
    One(&'a Design),
    All { designs: &'a [Design] },
}

struct Redesign<'a> {
    path: &'a Path,
    model: &'a Model,
    deployed: &'a Design,
}

impl Typed for Redesign<'_> {
    type Output = Design;

    fn run<B: Evolving>(self) -> Result<Design, Error> {
        input::check_targets(self.model)?;
        let design = Designer::<B>::new().redesign(self.model, self.deployed);
        design.map_err(|source| Error::design(self.path, B::TARGET, source))
    }
}

fn deployed(file: &Path, target: Option<&str>) -> Result<Design, Error> {
    match Saved::read(file, target)? {
        Saved::Design(design) => Ok(*design),
        Saved::Model(_) => {
            Err(Error::Usage(format!("{} is a model; --keep takes a design.json that --out saved", file.display())))
        }
    }
}

impl Arguments {
    pub fn run(mut self, output: &Output) -> Result<Status, Error> {
        let model = Model::from_file(&self.model)?;
        let deployed = self.keep.as_ref().map(|file| deployed(file, self.target.as_deref())).transpose()?;
        self.target = deployed.as_ref().map(|design| design.target.clone()).or(self.target);
        let modelers = input::modelers(self.target.as_deref());
        let Designs { modelers, designs, failures } = match &deployed {
            Some(deployed) => {
                let design =
                    subject::for_target(&deployed.target, Redesign { path: &self.model, model: &model, deployed })?;
                Designs { modelers, designs: vec![design], failures: Ok(()) }
            }
            None => input::designs(&self.model, &model, modelers)?,
        };
        if let Some(folder) = &self.out {
            self.save(folder, &model, &modelers, &designs)?;
        }

        let document = match designs.as_slice() {
            [design] if self.target.is_some() => Document::One(design),
            designs => Document::All { designs },
        };
        output.print(&document, |width| self.text(&designs, width))?;
        failures.map(|()| self.deny.status(&designs))
    }

    /// Makes every file's text before it writes the first.
    fn save(
        &self,
        folder: &Path,
        model: &Model,
        modelers: &[Box<dyn DynModeler>],
        designs: &[Design],
    ) -> Result<(), Error> {
        let mut all = Vec::new();
        for (modeler, design) in modelers.iter().zip(designs) {
            let refused = |source| Error::design(&self.model, modeler.target(), source);
            let scripts = modeler.artifacts(model, &design.layout).map_err(refused)?;
            let documents = design.artifacts().map_err(|error| refused(error.into()))?;
            let placed = |file: Artifact| Artifact::new(format!("{}/{}", modeler.target(), file.name), file.text);
            all.extend(scripts.into_iter().chain(documents).map(placed));
        }
        let report = Report::new(model, modelers, designs)
            .map_err(|source| Error::Compare { model: self.model.clone(), source })?;
        all.extend(report.artifacts());
        files::save(folder, &all)
    }

    fn text(&self, designs: &[Design], width: usize) -> String {
        let options = text::Options::default().width(width);
        let options = if self.compact { options.compact() } else { options };
        let pages: Vec<_> = designs.iter().map(|design| text::render(design, options)).collect();
        pages.join(&format!("\n{}\n\n", "=".repeat(width)))
    }
}
