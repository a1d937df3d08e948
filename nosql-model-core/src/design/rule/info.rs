//! What a rule tells a reader.

use serde::Serialize;

use crate::design::{Finding, Severity};

/// What a rule is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RuleInfo {
    /// Its name, after the fault: `hot-partition`.
    pub name: &'static str,
    /// What it says, in one line.
    pub summary: &'static str,
    /// The harm that the fault does.
    pub harm: &'static str,
    /// What to do about it. A finding may say so more exactly.
    pub fix: &'static str,
    /// The target's options that set its thresholds.
    pub options: &'static [&'static str],
    /// The address of a vendor's page on the subject.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<&'static str>,
    /// A design that has the fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Example>,
}

/// A model and a layout for which a rule has a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Example {
    /// The target that evaluates them.
    pub target: &'static str,
    /// A model file, in YAML.
    pub model: &'static str,
    /// A layout file, or a schema in the engine's own language: whatever `review` reads.
    pub layout: &'static str,
}

impl RuleInfo {
    /// Describes a rule.
    pub const fn new(name: &'static str, summary: &'static str, harm: &'static str, fix: &'static str) -> Self {
        Self { name, summary, harm, fix, options: &[], reference: None, example: None }
    }

    /// Names the options that set its thresholds.
    #[must_use]
    pub const fn options(self, options: &'static [&'static str]) -> Self {
        Self { options, ..self }
    }

    /// Gives the address of a vendor's page on the subject.
    #[must_use]
    pub const fn reference(self, url: &'static str) -> Self {
        Self { reference: Some(url), ..self }
    }

    /// Gives a model and a layout that have the fault on `target`.
    #[must_use]
    pub const fn example(self, target: &'static str, model: &'static str, layout: &'static str) -> Self {
        Self { example: Some(Example { target, model, layout }), ..self }
    }

    /// A finding of this rule, with its usual fix.
    pub fn finding(&self, severity: Severity, subject: impl Into<String>, message: impl Into<String>) -> Finding {
        Finding::new(self.name, severity, subject, message, self.fix)
    }
}
