//! A design as text for a terminal.

mod capacity;
#[cfg(feature = "compare")]
mod comparison;
pub(crate) mod page;
mod patterns;
mod reasons;
mod review;
mod structures;
mod table;
mod verdict;
pub(crate) mod words;

#[cfg(feature = "compare")]
pub use comparison::render_comparison;
use page::Page;
pub use review::{render_inspection, render_review};

use crate::design::{Design, Severity};

/// The columns that text takes unless [`Options::width`] says otherwise.
pub const DEFAULT_WIDTH: usize = 100;

/// The fewest columns that leave room for words after the deepest indent.
pub const MIN_WIDTH: usize = 40;

/// How a design is set out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Options {
    width: usize,
    compact: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { width: DEFAULT_WIDTH, compact: false }
    }
}

impl Options {
    /// Fits each line in this many columns, or in [`MIN_WIDTH`] if that is more.
    pub fn width(self, columns: usize) -> Self {
        Self { width: columns.max(MIN_WIDTH), ..self }
    }

    /// Keeps only the verdict, the structures, the reads, and the errors and warnings.
    pub fn compact(self) -> Self {
        Self { compact: true, ..self }
    }
}

/// The design for a person to read: a verdict, the schema, the structures, each pattern's path, the largest and hottest
/// partitions, growth, the cluster or the bill, the findings, the reasons and the assumptions.
///
/// Control characters are shown as escapes, so a model's text can't drive the terminal. The wording may change in
/// any release; a tool should read the [`Design`].
pub fn render(design: &Design, options: Options) -> String {
    let mut page = Page::new(options.width);
    verdict::write(&mut page, design);
    structures::write_schema(&mut page, design);
    structures::write(&mut page, design);
    patterns::write_reads(&mut page, design);
    if options.compact {
        reasons::write_findings(&mut page, design, Severity::Warning);
    } else {
        patterns::write_writes(&mut page, design);
        structures::write_extremes(&mut page, design);
        capacity::write_heat(&mut page, design);
        capacity::write_growth(&mut page, design);
        capacity::write_cluster(&mut page, design);
        capacity::write_bill(&mut page, design);
        reasons::write_findings(&mut page, design, Severity::Note);
        reasons::write_decisions(&mut page, design);
        reasons::write_immutable(&mut page, design);
        reasons::write_assumptions(&mut page, design);
    }
    page.finish()
}
