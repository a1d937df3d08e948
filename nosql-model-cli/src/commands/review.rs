//! `nosql-model review`.

use std::path::PathBuf;

use clap::Args;
use nosql_model::backend::Evolving;
use nosql_model::layout::LayoutFile;
use nosql_model::{Design, Designer, Model, text};

use super::Status;
use crate::deny::Deny;
use crate::error::Error;
use crate::input;
use crate::layout::Meanings;
use crate::output::Output;
use crate::subject::{self, Typed};

const EXAMPLES: &str = "\
Examples:
  nosql-model review --target cassandra --layout schema.cql
  nosql-model review shop.yaml --target cassandra --layout schema.cql
  nosql-model review shop.yaml --target dynamo --layout template.yaml --map Orders.buyer=customer.id
  nosql-model review shop.yaml --target mongo --layout indexes.txt --format json | jq .findings
  nosql-model review shop.yaml --target redis --layout layout.yaml";

/// Plan, estimate and check a schema that you already have, beside a new design
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The model file: YAML, or JSON or TOML by its extension. Without one, only what the schema shows by itself is reported
    model: Option<PathBuf>,
    /// The engine
    #[arg(long, short, value_parser = input::target_parser())]
    target: String,
    /// A layout file, a native schema or a folder of them; repeat it for several files
    #[arg(long, value_name = "FILE", required = true)]
    layout: Vec<PathBuf>,
    #[command(flatten)]
    meanings: Meanings,
    /// Shorten the text to the comparison, the structures, the reads, and any errors and warnings
    #[arg(long)]
    compact: bool,
    #[command(flatten)]
    deny: Deny,
}

struct Inspection<'a>(&'a LayoutFile);

impl Typed for Inspection<'_> {
    type Output = Design;

    fn run<B: Evolving>(self) -> Result<Design, Error> {
        Designer::<B>::new().inspect(self.0).map_err(|source| Error::design(self.0.name(), B::TARGET, source))
    }
}

impl Arguments {
    pub fn run(self, output: &Output) -> Result<Status, Error> {
        let file = self.meanings.load(&self.layout[0], &self.layout[1..])?;
        let Some(path) = &self.model else {
            let design = subject::for_target(&self.target, Inspection(&file))?;
            output.print(&design, |width| text::render_inspection(&design, text::Options::default().width(width)))?;
            return Ok(self.deny.status(&[design]));
        };
        let model = Model::from_file(path)?;
        input::check_targets(&model)?;
        let mut reviewed = Vec::new();
        for modeler in input::modelers(Some(&self.target)) {
            let refused = |source| Error::design(path, &self.target, source);
            let mut design = modeler.review(&model, &file).map_err(refused)?;
            let own = modeler.design(&model).map_err(refused)?;
            design.set_beside(&own);
            output.print(&design, |width| {
                let options = text::Options::default().width(width);
                text::render_review(&design, &own, if self.compact { options.compact() } else { options })
            })?;
            reviewed.push(design);
        }
        Ok(self.deny.status(&reviewed))
    }
}
