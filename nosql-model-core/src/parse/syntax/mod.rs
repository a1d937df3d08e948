//! Each format's text as the same tree.

mod budget;
pub(crate) mod json;
pub(crate) mod literal;
mod source;
#[cfg(feature = "toml")]
pub(crate) mod toml;
#[cfg(feature = "yaml")]
pub(crate) mod yaml;

pub(crate) use budget::Budget;
pub(crate) use source::decode;

/// Reads a format whose feature is off.
#[cfg(not(all(feature = "toml", feature = "yaml")))]
pub(crate) fn left_out(_: &str) -> Result<crate::model::Node, super::Mistake> {
    let kind = crate::model::diagnostic::DiagnosticKind::Unreadable;
    Err(super::Mistake::new(kind, "this build doesn't read the file's format", "enable the feature `yaml` or `toml`"))
}
