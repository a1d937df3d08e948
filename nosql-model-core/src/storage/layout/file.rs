//! A file that holds someone's layout, in any format.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::model::diagnostic::{DiagnosticKind, ModelError};
use crate::model::{Node, Source};
use crate::parse::resolve::{Report, typed};
use crate::parse::syntax::literal::Literals;
use crate::parse::{Mistake, syntax};

/// A layout file or a native schema, for [`Modeler::review`](crate::Modeler::review).
#[derive(Debug)]
pub struct LayoutFile {
    pub(crate) source: Source,
    /// Native names, each with what the user says it means.
    pub(crate) meanings: Vec<(String, String)>,
    items: Vec<String>,
    /// The files that are read together with it.
    others: Vec<LayoutFile>,
}

/// The endings of the files that are read from a folder. mongodump's `.bson` is not among them.
const ENDINGS: [&str; 6] = ["cql", "tf", "json", "yaml", "yml", "txt"];
/// The most files in a folder, and how deep they are looked for: mongodump makes a folder for each database.
const MOST_FILES: usize = 2000;
const DEPTH: usize = 2;

fn list(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        match path.is_dir() {
            _ if is_hidden || found.len() > MOST_FILES => {}
            true if depth > 1 => list(&path, depth - 1, found)?,
            false
                if path.extension().is_some_and(|it| ENDINGS.iter().any(|ending| it.eq_ignore_ascii_case(ending))) =>
            {
                found.push(path)
            }
            _ => {}
        }
    }
    Ok(())
}

impl LayoutFile {
    /// Reads a file of up to 4 MiB. Its content tells its format. Of a folder, it reads the `design.json`, or else the
    /// schemas in the order of their names.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ModelError> {
        let (path, mut files) = (path.as_ref(), Vec::new());
        let design = path.join("design.json");
        if !path.is_dir() || design.is_file() {
            return Self::of(Source::read(if path.is_dir() { &design } else { path }));
        }
        let refuse = |cause: String| {
            let message = format!("can't read {}: {cause}", path.display());
            Mistake::new(DiagnosticKind::Unreadable, message, "name the files themselves").into_error(None)
        };
        list(path, DEPTH, &mut files).map_err(|error| refuse(error.to_string()))?;
        if files.len() > MOST_FILES {
            return Err(refuse(format!("it has more than {MOST_FILES} files")));
        }
        files.sort();
        let files = files.iter().map(|file| Self::of(Source::read(file))).collect::<Result<Vec<_>, _>>()?;
        files
            .into_iter()
            .reduce(Self::and)
            .ok_or_else(|| refuse(format!("no file in it ends in .{}", ENDINGS.join(", ."))))
    }

    /// This file and another, as one native schema.
    #[must_use]
    pub fn and(mut self, mut other: Self) -> Self {
        let further = std::mem::take(&mut other.others);
        self.others.extend([other].into_iter().chain(further));
        self
    }

    /// This file, and then those that are read with it.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.others)
    }

    /// Gives one item type of a table that holds several, as `Task PK=TEAM#{team.id} SK=TASK#{id}`.
    #[must_use]
    pub fn item(mut self, line: impl Into<String>) -> Self {
        self.items.push(line.into());
        self
    }

    /// The [item types](Self::item) that were given.
    pub fn items(&self) -> &[String] {
        &self.items
    }

    /// Whether that name has been [given a meaning](Self::map).
    pub fn is_mapped(&self, name: &str) -> bool {
        self.meanings.iter().any(|(held, _)| held.eq_ignore_ascii_case(name))
    }

    /// A file's text, and the name that messages give it.
    pub fn new(name: &str, text: &str) -> Result<Self, ModelError> {
        Self::of(Source::new(name, text))
    }

    fn of(source: Result<Source, Mistake>) -> Result<Self, ModelError> {
        Ok(Self {
            source: source.map_err(|mistake| mistake.into_error(None))?,
            meanings: Vec::new(),
            items: Vec::new(),
            others: Vec::new(),
        })
    }

    /// Says what a name in a native schema means, where it would be matched wrongly or not at all.
    ///
    /// | `name` | `meaning` |
    /// |---|---|
    /// | A table | An entity, or a many-to-many relationship such as `Article.tags` |
    /// | `table.column`, or `*.column` for every table | A path, key part, total or relationship, as a layout spells it |
    /// | Either | `-`, to leave it out |
    #[must_use]
    pub fn map(mut self, name: impl Into<String>, meaning: impl Into<String>) -> Self {
        self.meanings.push((name.into().trim().to_owned(), meaning.into().trim().to_owned()));
        self
    }

    /// Its path, as given.
    pub fn name(&self) -> &str {
        &self.source.file
    }

    /// Its text, with no byte-order mark, and with lines that end in `\n`.
    pub fn text(&self) -> &str {
        &self.source.text
    }

    /// The error for a mistake at these bytes of the [text](Self::text).
    pub fn mistake(
        &self,
        span: Range<usize>,
        kind: DiagnosticKind,
        message: impl Into<String>,
        suggestion: impl Into<String>,
    ) -> ModelError {
        self.place(Mistake::new(kind, message, suggestion).at(span))
    }

    pub(crate) fn place(&self, mistake: Mistake) -> ModelError {
        mistake.into_error(Some(&self.source))
    }

    /// The file's values: one YAML document, or any number of JSON ones, which may have comments. A YAML tag such as
    /// `!Ref` becomes the one key of a map around its value.
    pub fn documents(&self) -> Result<Vec<Node>, ModelError> {
        #[cfg(feature = "yaml")]
        let parse = |text| syntax::yaml::parse_with(text, syntax::yaml::Tags::Kept);
        #[cfg(not(feature = "yaml"))]
        let parse = syntax::left_out;
        let as_yaml = || parse(self.text()).map(|root| vec![root]);
        let mut literals = Literals::new(self.text());
        if !literals.rest().starts_with(['{', '[']) {
            return as_yaml().map_err(|mistake| self.place(mistake));
        }
        let mut documents = Vec::new();
        while !literals.rest().is_empty() {
            match literals.value(0) {
                Ok(document) => documents.push(document),
                Err(mistake) => return as_yaml().map_err(|_| self.place(mistake)),
            }
        }
        Ok(documents)
    }

    /// The lists and maps that a JavaScript shell printed, each with the text since the one before: prompts,
    /// commands and comments. A value starts a line, or follows a name on it, outside any round bracket.
    pub fn printed_values(&self) -> Result<Vec<(&str, Node)>, ModelError> {
        let text = self.text();
        let (mut literals, mut values, mut since) = (Literals::new(text), Vec::new(), 0);
        loop {
            let rest = literals.rest();
            let line = rest.split('\n').next().unwrap_or_default();
            if rest.is_empty() {
                return Ok(values);
            }
            // Prompts have brackets too, as in `rs0 [direct: primary] shop>`.
            let opens = |at: &usize| {
                let inner = rest[at + 1..].trim_start();
                rest[*at..].starts_with('{') || inner.starts_with(['{', '[', ']', '/'])
            };
            match line.find(['{', '[', '(']).filter(|at| !line[*at..].starts_with('(')).filter(opens) {
                Some(at) => {
                    literals.at += at;
                    let before = &text[since..literals.at];
                    values.push((before, literals.value(0).map_err(|mistake| self.place(mistake))?));
                    since = literals.at;
                }
                None => literals.at += line.len(),
            }
        }
    }

    /// The file's one document.
    pub(crate) fn document(&self) -> Result<Node, ModelError> {
        let mut documents = self.documents()?.into_iter();
        let root = documents.next().unwrap_or(Node::scalar("", false, 0..0));
        match documents.next() {
            Some(next) => {
                Err(self.mistake(next.span, DiagnosticKind::Syntax, "a second document", "keep one in a file"))
            }
            None => Ok(root),
        }
    }

    /// The file as a modeler's own layout type.
    pub(crate) fn deserialize<T: DeserializeOwned>(&self) -> Result<T, ModelError> {
        let root = self.document()?;
        let report = Report::new(&root, Some(&self.source));
        let layout = typed(&report, &root, None);
        self.conclude(report, layout)
    }

    /// The mistakes in `report`, or else `value`, which is only missing if there are some.
    pub(crate) fn conclude<T>(&self, report: Report<'_>, value: Option<T>) -> Result<T, ModelError> {
        let unread = || self.mistake(0..0, DiagnosticKind::InvalidValue, "this is no layout", "see docs/layouts.md");
        report.finish(value)?.ok_or_else(unread)
    }
}
