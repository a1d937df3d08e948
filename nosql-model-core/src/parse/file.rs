//! From a file's bytes to a tree with positions, and on to a [`Model`].

use std::path::Path;
use std::sync::Arc;

use super::resolve::resolve;
use super::{Mistake, limits, syntax};
use crate::model::diagnostic::DiagnosticKind::{MissingKey, Syntax};
use crate::model::diagnostic::ModelError;
use crate::model::{Model, Node, Source};

/// The name of a model that has neither a `name` nor a file.
const UNNAMED: &str = "model";

type Parse = fn(&str) -> Result<Node, Mistake>;

impl Model {
    /// Reads a model from YAML.
    ///
    /// ```
    /// let model = nosql_model_core::Model::from_yaml(
    ///     "
    /// entities:
    ///   User: {count: 2M, fields: {id: uuid, name: string}}
    /// reads:
    ///   profile: {from: User, where: [id = :id], rate: 500/s}
    /// ",
    /// )?;
    /// assert_eq!(model.reads()[0].traffic.rate.get(), 500.0);
    /// # Ok::<(), nosql_model_core::ModelError>(())
    /// ```
    #[cfg(feature = "yaml")]
    pub fn from_yaml(text: &str) -> Result<Self, ModelError> {
        load(Source::new("<yaml>", text), syntax::yaml::parse, UNNAMED)
    }

    /// Reads a model from JSON.
    pub fn from_json(text: &str) -> Result<Self, ModelError> {
        load(Source::new("<json>", text), syntax::json::parse, UNNAMED)
    }

    /// Reads a model from TOML.
    #[cfg(feature = "toml")]
    pub fn from_toml(text: &str) -> Result<Self, ModelError> {
        load(Source::new("<toml>", text), syntax::toml::parse, UNNAMED)
    }

    /// Reads a model from a file: JSON or TOML if its extension says so, and otherwise YAML.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, ModelError> {
        let path = path.as_ref();
        let parse: Parse = match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("json") => syntax::json::parse,
            #[cfg(feature = "toml")]
            Some(extension) if extension.eq_ignore_ascii_case("toml") => syntax::toml::parse,
            #[cfg(not(feature = "toml"))]
            Some(extension) if extension.eq_ignore_ascii_case("toml") => syntax::left_out,
            #[cfg(feature = "yaml")]
            _ => syntax::yaml::parse,
            #[cfg(not(feature = "yaml"))]
            _ => syntax::left_out,
        };
        let stem = path.file_stem().map_or(UNNAMED.into(), |stem| stem.to_string_lossy());
        let name: String = stem.replace(char::is_control, "_").chars().take(limits::NAME_CHARS).collect();
        load(Source::read(path), parse, &name)
    }
}

fn load(source: Result<Source, Mistake>, parse: Parse, name: &str) -> Result<Model, ModelError> {
    let source = source.map_err(|mistake| mistake.into_error(None))?;
    let parsed = match source.text.trim_start() {
        "" => Err(Mistake::new(MissingKey, "the file is empty", "a model needs `entities` and `reads`")),
        text if text.starts_with("```") => {
            Err(Mistake::new(Syntax, "the file starts with a Markdown fence", "remove the lines of backticks"))
        }
        _ => parse(&source.text),
    };
    match parsed {
        Ok(root) => resolve(&root, Some(Arc::new(source)), name),
        Err(mistake) => Err(mistake.into_error(Some(&source))),
    }
}
