//! What the commands that take a model and a target share.

use std::path::Path;

use clap::builder::PossibleValuesParser;
use nosql_model::modeler::DynModeler;
use nosql_model::{Design, Model, ModelError};

use crate::error::Error;

/// Accepts the name of a target, and lists the names in help.
pub fn target_parser() -> PossibleValuesParser {
    PossibleValuesParser::new(target_names())
}

/// The modeler of `target`, or all of them.
pub fn modelers(target: Option<&str>) -> Vec<Box<dyn DynModeler>> {
    let mut modelers = nosql_model::modelers();
    modelers.retain(|modeler| target.is_none_or(|target| target == modeler.target()));
    modelers
}

/// The designs that could be made, each beside its modeler.
pub struct Designs {
    pub modelers: Vec<Box<dyn DynModeler>>,
    pub designs: Vec<Design>,
    /// Why the others could not. The command reports it after it has shown these.
    pub failures: Result<(), Error>,
}

/// Goes on after a refusal, so that one target's failure hides neither the others' designs nor their mistakes.
pub fn designs(path: &Path, model: &Model, mut modelers: Vec<Box<dyn DynModeler>>) -> Result<Designs, Error> {
    let mut errors: Vec<_> = check_targets(model).err().map(Error::from).into_iter().collect();
    let (is_misspelt, mut designs) = (!errors.is_empty(), Vec::new());
    modelers.retain(|modeler| {
        let design = modeler.design(model).map(|design| designs.push(design));
        design.map_err(|source| errors.push(Error::design(path, modeler.target(), source))).is_ok()
    });
    if is_misspelt || designs.is_empty() {
        return Err(Error::Several(errors));
    }
    Ok(Designs { modelers, designs, failures: if errors.is_empty() { Ok(()) } else { Err(Error::Several(errors)) } })
}

/// Refuses options under a misspelt target, which no modeler would read.
pub fn check_targets(model: &Model) -> Result<(), ModelError> {
    model.check_targets(&target_names().iter().map(String::as_str).collect::<Vec<_>>())
}

fn target_names() -> Vec<String> {
    nosql_model::modelers().iter().map(|modeler| modeler.target().to_owned()).collect()
}
