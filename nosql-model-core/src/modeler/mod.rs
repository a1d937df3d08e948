//! What designs for one target, and the one implementation that every backend shares.

mod designer;
mod report;
mod review;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

pub use designer::Designer;

use crate::design::Design;
pub use crate::design::DesignError;
use crate::design::rule::RuleInfo;
use crate::model::Model;
use crate::storage::codec::Artifact;
use crate::storage::layout::{LayoutError, LayoutFile};
use crate::storage::profile::Profile;
use crate::storage::structure::Schema;

/// Designs for one target. The same input always gives the same output.
pub trait Modeler {
    /// What it decides. A design's `layout` is this, serialized.
    type Layout: Serialize + DeserializeOwned;

    /// The target's name.
    fn target(&self) -> &str;

    /// Chooses a layout, and evaluates it. A pattern that can't be served gets an `unserved` finding.
    fn design(&self, model: &Model) -> Result<Design, DesignError>;

    /// Plans, estimates and checks a layout, whoever chose it.
    fn evaluate(&self, model: &Model, layout: &Self::Layout) -> Result<Design, DesignError>;

    /// Evaluates the layout in a file, which may be in the engine's own schema language. What the file and the model
    /// don't have in common is among the findings, and the design's `layout` is what was understood.
    ///
    /// ```
    /// use nosql_model::layout::LayoutFile;
    /// use nosql_model::{Cassandra, Designer, Modeler};
    ///
    /// # let model = nosql_model::Model::from_yaml(
    /// #     "entities: {Note: {count: 1M, fields: {id: int, text: string}}}
    /// # reads: {note: {from: Note, where: [id = :id], rate: 100/s}}
    /// # writes: {post: {insert: Note, rate: 1/min}}",
    /// # )?;
    /// let schema = LayoutFile::new("notes.cql", "CREATE TABLE notes (id bigint PRIMARY KEY, text text);")?;
    /// let design = Designer::<Cassandra>::new().review(&model, &schema)?;
    /// assert_eq!(design.reads[0].uses, ["notes"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn review(&self, model: &Model, file: &LayoutFile) -> Result<Design, DesignError> {
        self.evaluate(model, &file.deserialize()?)
    }

    /// The files that put a layout in place, and that try it out on sample data.
    fn artifacts(&self, model: &Model, layout: &Self::Layout) -> Result<Vec<Artifact>, DesignError>;

    /// The limits that it holds `model` to, if it states them. A report charts sizes against these.
    fn profile(&self, _model: &Model) -> Result<Option<Profile>, DesignError> {
        Ok(None)
    }

    /// A layout in core's vocabulary, if it can be put so. A report draws its diagrams from this.
    fn schema(&self, _model: &Model, _layout: &Self::Layout) -> Result<Option<Schema>, DesignError> {
        Ok(None)
    }

    /// The rules that its findings can name.
    fn rules(&self) -> Vec<RuleInfo> {
        Vec::new()
    }

    /// This modeler in the form that lets a tool hold several.
    fn boxed(self) -> Box<dyn DynModeler>
    where
        Self: Sized + Send + Sync + 'static,
    {
        Box::new(Erased(self))
    }
}

/// A [`Modeler`] whose layouts are JSON. Get one from [`Modeler::boxed`].
///
/// ```
/// # let model = nosql_model::Model::from_yaml(
/// #     "entities: {Note: {count: 1M, fields: {id: int, text: string}}}
/// # reads: {note: {from: Note, where: [id = :id], rate: 100/s}}
/// # writes: {post: {insert: Note, rate: 1/min}}",
/// # )?;
/// for modeler in nosql_model::modelers() {
///     let design = modeler.design(&model)?;
///     assert!(modeler.artifacts(&model, &design.layout)?[0].name.starts_with("schema."));
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait DynModeler: Send + Sync {
    /// See [`Modeler::target`].
    fn target(&self) -> &str;
    /// See [`Modeler::design`].
    fn design(&self, model: &Model) -> Result<Design, DesignError>;
    /// See [`Modeler::evaluate`].
    fn evaluate(&self, model: &Model, layout: &Json) -> Result<Design, DesignError>;
    /// See [`Modeler::review`].
    fn review(&self, model: &Model, file: &LayoutFile) -> Result<Design, DesignError>;
    /// See [`Modeler::artifacts`].
    fn artifacts(&self, model: &Model, layout: &Json) -> Result<Vec<Artifact>, DesignError>;
    /// See [`Modeler::profile`].
    fn profile(&self, model: &Model) -> Result<Option<Profile>, DesignError>;
    /// See [`Modeler::schema`].
    fn schema(&self, model: &Model, layout: &Json) -> Result<Option<Schema>, DesignError>;
    /// See [`Modeler::rules`].
    fn rules(&self) -> Vec<RuleInfo>;
}

struct Erased<M>(M);

fn typed<L: DeserializeOwned>(layout: &Json) -> Result<L, LayoutError> {
    L::deserialize(layout).map_err(|error| LayoutError::new("layout", error.to_string()))
}

impl<M: Modeler + Send + Sync> DynModeler for Erased<M> {
    fn target(&self) -> &str {
        self.0.target()
    }

    fn design(&self, model: &Model) -> Result<Design, DesignError> {
        self.0.design(model)
    }

    fn evaluate(&self, model: &Model, layout: &Json) -> Result<Design, DesignError> {
        self.0.evaluate(model, &typed(layout)?)
    }

    fn review(&self, model: &Model, file: &LayoutFile) -> Result<Design, DesignError> {
        self.0.review(model, file)
    }

    fn artifacts(&self, model: &Model, layout: &Json) -> Result<Vec<Artifact>, DesignError> {
        self.0.artifacts(model, &typed(layout)?)
    }

    fn profile(&self, model: &Model) -> Result<Option<Profile>, DesignError> {
        self.0.profile(model)
    }

    fn schema(&self, model: &Model, layout: &Json) -> Result<Option<Schema>, DesignError> {
        self.0.schema(model, &typed(layout)?)
    }

    fn rules(&self) -> Vec<RuleInfo> {
        self.0.rules()
    }
}
