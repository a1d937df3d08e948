//! Why a command could not do its job.

use std::io;
use std::path::PathBuf;

use nosql_model::compare::CompareError;
use nosql_model::generate::GenerateError;
use nosql_model::import::ImportError;
use nosql_model::rollout::RolloutError;
use nosql_model::{DesignError, ModelError};

/// Each prints as the whole message for standard error.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("error: {}: {target}: {source}", .model.display())]
    Design { model: PathBuf, target: String, source: DesignError },
    #[error("error: {}: {source}", .model.display())]
    Compare { model: PathBuf, source: CompareError },
    #[error("error: there is no rule `{}`\n  = help: {suggestion}", .name.escape_debug())]
    UnknownRule { name: String, suggestion: String },
    #[error("error: {0}")]
    Server(String),
    #[error("error: {0}")]
    Usage(String),
    #[error("error: {0}")]
    Import(#[from] ImportError),
    #[error("error: {0}")]
    Generate(#[from] GenerateError),
    #[error("error: {0}")]
    Rollout(RolloutError),
    #[error("error: can't write {}: {source}", .path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("error: can't write to standard output: {0}")]
    Stdout(io::Error),
    #[error("error: can't serialize the result, which is a bug in nosql-model: {0}")]
    Serialize(String),
    #[error("{}", .0.iter().map(Error::to_string).collect::<Vec<_>>().join("\n\n"))]
    Several(Vec<Error>),
}

impl Error {
    /// A modeler's refusal of the model in the file `model`.
    pub fn design(model: impl Into<PathBuf>, target: &str, source: DesignError) -> Self {
        match source {
            DesignError::Model(mistakes) => Self::Model(mistakes),
            source => Self::Design { model: model.into(), target: target.to_owned(), source },
        }
    }
}
