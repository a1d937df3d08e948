//! Which keys hold each structure, as a layout file keeps it.

use nosql_model_core::layout::LayoutError;
use nosql_model_core::structure::{Form, Role, Schema, Shape, Structure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Options;

/// The version of the encodings in `keys`, `indexes` and `values`. Stored data depends on it.
pub(crate) const ENCODING: u32 = 1;

/// The keys of a layout's structures.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Binding {
    /// The version of the key, member and value encodings: 1.
    pub encoding: u32,
    /// Whether a key's partition values are its hash tag, as a cluster needs.
    #[serde(default)]
    pub hash_tags: bool,
    /// What goes before every key, with a colon.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub prefix: String,
    /// An entry for each structure but the indexes, which are the order of their bases' own keys.
    pub keys: Vec<KeyBinding>,
}

/// The keys of one structure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct KeyBinding {
    /// The structure's name.
    pub structure: String,
    /// What its keys start with: letters, digits, `_`, `-` and `.`.
    pub stem: String,
    /// Their type.
    pub kind: Kind,
    /// The schema version that they were first stored with. Any but a hash has it in its name.
    #[serde(default = "first_version", skip_serializing_if = "is_first_version")]
    pub version: u32,
}

fn first_version() -> u32 {
    1
}

fn is_first_version(version: &u32) -> bool {
    *version == first_version()
}

/// The type of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// A row that has one value outside its key.
    String,
    /// A row, with a field for each column.
    Hash,
    /// A partition, with a member for each row.
    Zset,
    /// Likewise, in no order.
    Set,
    /// Likewise, with the members side by side.
    List,
}

impl Kind {
    /// The name that `TYPE` gives.
    pub fn name(self) -> &'static str {
        match self {
            Kind::String => "string",
            Kind::Hash => "hash",
            Kind::Zset => "zset",
            Kind::Set => "set",
            Kind::List => "list",
        }
    }

    pub(crate) fn holds(self, shape: &Shape) -> bool {
        let sorted = !shape.descending.is_empty();
        match self {
            Kind::String => !sorted && matches!(&shape.columns[shape.key_len()..], [only] if !only.nullable),
            Kind::Hash => !sorted,
            Kind::Zset => sorted && !matches!(shape.form, Form::Set | Form::List),
            Kind::Set => shape.form == Form::Set,
            Kind::List => shape.form == Form::List,
        }
    }

    /// Whether a key is a partition, and not a row.
    pub(crate) fn has_members(self) -> bool {
        !matches!(self, Kind::String | Kind::Hash)
    }
}

/// A brace would be a hash tag, and `*` or `[` would change what `SCAN` matches.
pub(crate) fn prefix_problem(prefix: &str) -> Option<&'static str> {
    let is_plain = prefix.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:".contains(c));
    (!is_plain).then_some("must be ASCII letters, digits, `_`, `-`, `.` and `:`")
}

/// What keys begin with under a prefix, which may have its colon already.
pub(crate) fn key_prefix(prefix: &str) -> String {
    if prefix.is_empty() || prefix.ends_with(':') { prefix.to_owned() } else { format!("{prefix}:") }
}

impl KeyBinding {
    /// Keys that are as long as these are after a prefix.
    pub(crate) fn after(&self, prefix: &str) -> Self {
        Self { stem: format!("{prefix}{}", self.stem), ..self.clone() }
    }

    pub(crate) fn of(structure: &Structure) -> Self {
        let kind = if let Some(kind) =
            [Kind::Zset, Kind::Set, Kind::List].into_iter().find(|kind| kind.holds(&structure.shape))
        {
            kind
        } else if structure.role == Role::Derived && Kind::String.holds(&structure.shape) {
            Kind::String
        } else {
            Kind::Hash
        };
        Self { structure: structure.name.clone(), stem: structure.name.clone(), kind, version: first_version() }
    }
}

impl Binding {
    pub(crate) fn of(schema: &Schema, options: &Options) -> Self {
        let keys = schema
            .structures()
            .filter(|(_, structure)| structure.base.is_none())
            .map(|(_, structure)| KeyBinding { version: schema.version(), ..KeyBinding::of(structure) })
            .collect();
        Self { encoding: ENCODING, hash_tags: options.is_cluster(), prefix: options.prefix.clone(), keys }
    }

    /// The entries in the schema's order, if they fit it.
    pub(crate) fn resolve(&self, schema: &Schema, cluster: bool) -> Result<Vec<KeyBinding>, LayoutError> {
        if self.encoding != ENCODING {
            let problem = format!("is {}, and only encoding {ENCODING} can be read", self.encoding);
            return Err(LayoutError::new("binding.encoding", problem));
        }
        if let Some(problem) = prefix_problem(&self.prefix) {
            return Err(LayoutError::new("binding.prefix", problem));
        }
        if cluster && !self.hash_tags {
            return Err(LayoutError::new("binding.hash_tags", "must be true on more than one node"));
        }
        for (at, entry) in self.keys.iter().enumerate() {
            let fail = |problem: String| Err(LayoutError::new(&entry.structure, problem));
            let earlier = &self.keys[..at];
            if schema.structures().all(|(_, structure)| structure.name != entry.structure || structure.base.is_some()) {
                return fail("the binding names it, but it is no structure with keys of its own".to_owned());
            }
            if earlier.iter().any(|other| other.structure == entry.structure) {
                return fail("the binding names it twice".to_owned());
            }
            if entry.stem.is_empty() || !entry.stem.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c)) {
                return fail("a stem is letters, digits, `_`, `-` and `.`".to_owned());
            }
            if let Some(other) = earlier.iter().find(|other| other.stem == entry.stem) {
                return fail(format!("`{}` has the same stem, so their keys would collide", other.structure));
            }
        }
        let entry = |structure: &Structure| {
            let fail = |problem: String| LayoutError::new(&structure.name, problem);
            let entry = self.keys.iter().find(|entry| entry.structure == structure.name);
            let entry = entry.ok_or_else(|| fail("the binding gives it no keys".to_owned()))?;
            if entry.kind.holds(&structure.shape) {
                Ok(entry.clone())
            } else {
                let fitting = KeyBinding::of(structure).kind;
                Err(fail(format!("a {} can't hold its rows; use a {}", entry.kind.name(), fitting.name())))
            }
        };
        schema
            .structures()
            .map(|(_, structure)| entry(structure.base.map_or(structure, |base| &schema[base])))
            .collect()
    }
}
