//! The design that a command works on, under its backend's own type.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use nosql_model::backend::Evolving;
use nosql_model::design::{Severity, read_saved};
use nosql_model::layout::Layout;
use nosql_model::{Cassandra, Deployment, Design, DesignError, Designer, Dynamo, Model, Modeler, Mongo, Redis};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::error::Error;
use crate::input;
use crate::layout::Meanings;

/// Work that needs a backend's type.
pub trait Typed {
    type Output;

    fn run<B: Evolving>(self) -> Result<Self::Output, Error>;
}

/// `target` has passed [`input::target_parser`].
pub fn for_target<T: Typed>(target: &str, work: T) -> Result<T::Output, Error> {
    match target {
        "mongo" => work.run::<Mongo>(),
        "dynamo" => work.run::<Dynamo>(),
        "cassandra" => work.run::<Cassandra>(),
        _ => work.run::<Redis>(),
    }
}

/// What tells a `deployment.json` from a `design.json`, and whose it is.
#[derive(Deserialize)]
struct Heading {
    target: String,
    plans: Option<IgnoredAny>,
}

/// A `deployment.json`, whose design is its layout's evaluation.
struct Deployed<'a> {
    path: &'a Path,
    text: &'a str,
}

impl Typed for Deployed<'_> {
    type Output = Design;

    fn run<B: Evolving>(self) -> Result<Design, Error> {
        let evaluate =
            |loaded: Deployment<B>| Designer::<B>::new().evaluate(loaded.executor.schema().model(), loaded.layout());
        Deployment::from_json(self.text)
            .and_then(evaluate)
            .map_err(|source| Error::design(self.path, B::TARGET, source))
    }
}

/// What a file holds.
pub enum Saved {
    Model(Box<Model>),
    Design(Box<Design>),
}

impl Saved {
    pub fn read(path: &Path, target: Option<&str>) -> Result<Self, Error> {
        let Some(text) = read_saved(path) else {
            let model = Model::from_file(path)?;
            input::check_targets(&model)?;
            return Ok(Self::Model(Box::new(model)));
        };
        let unreadable = |error: &dyn std::fmt::Display| Error::Usage(format!("{}: {error}", path.display()));
        let heading: Heading =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| unreadable(&error))?;
        if !input::modelers(target).iter().any(|modeler| modeler.target() == heading.target) {
            let (found, wanted) = (heading.target.escape_debug(), target.unwrap_or("a known engine"));
            return Err(Error::Usage(format!("{} is a design for {found}, not {wanted}", path.display())));
        }
        let design = match heading.plans {
            Some(_) => for_target(&heading.target, Deployed { path, text: &text })?,
            None => Design::from_json(&text).map_err(|error| unreadable(&error))?,
        };
        Ok(Self::Design(Box::new(design)))
    }

    /// A design as it was saved, or a new one for a model.
    pub fn design<B: Evolving>(self, deployed: Option<&Design>) -> Result<Design, DesignError> {
        match (self, deployed) {
            (Self::Design(design), _) => Ok(*design),
            (Self::Model(model), Some(deployed)) => Designer::<B>::new().redesign(&model, deployed),
            (Self::Model(model), None) => Designer::<B>::new().design(&model),
        }
    }
}

#[derive(Args)]
pub struct DesignArgs {
    /// The model file, or a design.json that `design --out` saved
    pub model: PathBuf,
    /// The engine
    #[arg(long, short, value_parser = input::target_parser())]
    pub target: String,
    /// A layout to use in place of a new design: any file that `review` reads
    #[arg(long, value_name = "FILE")]
    pub layout: Option<PathBuf>,
    #[command(flatten)]
    pub meanings: Meanings,
}

impl DesignArgs {
    pub fn load<B: Evolving>(&self) -> Result<(Model, Layout<B::Binding>), Error> {
        let saved = Saved::read(&self.model, Some(&self.target))?;
        let model = match &saved {
            Saved::Model(model) => Model::clone(model),
            Saved::Design(design) => design.model().map_err(|source| self.refused(source))?,
        };
        let design = match &self.layout {
            Some(file) => {
                Designer::<B>::new().review(&model, &self.meanings.load(file, &[])?).inspect(tell_differences)
            }
            None => saved.design::<B>(None),
        };
        let layout = design.and_then(|design| Ok(design.layout()?)).map_err(|source| self.refused(source))?;
        Ok((model, layout))
    }

    pub fn deploy<B: Evolving>(&self) -> Result<Deployment<B>, Error> {
        let (model, layout) = self.load::<B>()?;
        Designer::<B>::new().deploy(&model, &layout).map_err(|source| self.refused(source))
    }

    pub fn refused(&self, source: DesignError) -> Error {
        match (&source, &self.layout) {
            (DesignError::Layout(_), Some(file)) => Error::design(file, &self.target, source),
            _ => Error::design(&self.model, &self.target, source),
        }
    }
}

/// A run of a reviewed schema is one of the layout that was made from it, so the differences are told first.
fn tell_differences(design: &Design) {
    let differing = design.findings.iter().filter(|finding| finding.is_difference());
    for finding in differing.filter(|finding| finding.severity != Severity::Note) {
        _ = writeln!(
            io::stderr(),
            "warning: {}: {}",
            finding.subject.escape_debug(),
            finding.message.replace(char::is_control, " ")
        );
    }
}
