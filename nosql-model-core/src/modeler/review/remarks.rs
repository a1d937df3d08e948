//! What a review says of where a schema and its model differ.

use super::columns::{Match, Place};
use super::tables::Draft;
use super::vocabulary::Meaning;
use crate::backend::native::{Lifetime, NativeIndex, NativeTable};
use crate::design::rule::DifferenceKind::{
    Assumed, Fault, Guessed, LengthenedKey, MissingHome, RedundantIndex, UnmatchedName,
};
use crate::design::rule::{Difference, DifferenceKind};
use crate::design::{Decision, Severity};
use crate::model::{Duration, Model, Path};
use crate::storage::structure::{Total, expiry_sources};

/// What the rules and the design's decisions are to say of a reviewed schema.
#[derive(Default)]
pub(crate) struct Remarks {
    pub(super) differences: Vec<Difference>,
    pub(super) decisions: Vec<Decision>,
}

fn quoted<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}

/// Why a table or index is left out, and a fix if there is a particular one.
pub(super) type Obstacle = (String, Option<String>);

impl Remarks {
    fn add(&mut self, kind: DifferenceKind, severity: Severity, subject: &str, message: String, fix: Option<String>) {
        let (subject, fix) = (subject.to_owned(), fix.unwrap_or_default());
        self.differences.push(Difference { kind, severity, subject, message, fix });
    }

    pub(super) fn fault(&mut self, severity: Severity, subject: &str, message: String, fix: &str) {
        self.add(Fault, severity, subject, message, Some(fix.to_owned()));
    }

    /// Marks the structures of a table that is matched by too little to be sure of. The table's own comes first.
    pub(super) fn guessed(&mut self, draft: &Draft<'_>, model: &Model, names: impl Iterator<Item = String>) {
        let (table, subject) = (&draft.table.name.text, draft.subject.spell(model));
        let mut message = format!(
            "it is taken to hold {subject} by its columns alone, so nothing is priced or advised to be dropped"
        );
        let fix = format!("Confirm it with `--map {table}={subject}`, or leave it out with `--map {table}=-`.");
        names
            .for_each(|name| self.add(Guessed, Severity::Note, &name, std::mem::take(&mut message), Some(fix.clone())));
    }

    pub(super) fn home_assumed(&mut self, name: &str, subject: &str, obstacle: Option<String>) {
        let obstacle = obstacle.map_or(String::new(), |obstacle| format!(" ({obstacle})"));
        let message =
            format!("nothing in the schema is the home of {subject}{obstacle}, so this one is assumed and costed");
        self.add(MissingHome, Severity::Warning, name, message, None);
    }

    pub(super) fn table_left_out(&mut self, table: &NativeTable, (why, fix): Obstacle) {
        let name = &table.name.text;
        let whole = format!("Add it to the model, or name it: `--map {name}=Entity`. `--map {name}=-` silences this.");
        let message = format!("it is left out, with its indexes: {why}");
        self.add(UnmatchedName, Severity::Warning, name, message, fix.or(Some(whole)));
    }

    pub(super) fn index_left_out(&mut self, base: &str, index: &NativeIndex, (why, fix): Obstacle) {
        let by_hand = "Judge this index, and any read that the plans say scans without it, by hand.".to_owned();
        let message = format!("its index `{}` is left out: {why}", index.name.text);
        self.add(UnmatchedName, Severity::Warning, base, message, fix.or(Some(by_hand)));
    }

    pub(super) fn caveat(&mut self, subject: &str, caveat: Option<&String>) {
        let fix = "Judge its plans and figures with that in mind.";
        caveat.into_iter().for_each(|it| self.add(Assumed, Severity::Note, subject, it.clone(), Some(fix.into())));
    }

    pub(super) fn redundant(&mut self, name: &str, wider: &NativeIndex) {
        let message = format!("its key begins that of `{}`", wider.name.text);
        self.add(RedundantIndex, Severity::Warning, name, message, None);
    }

    pub(super) fn index(&mut self, model: &Model, name: &str, index: &NativeIndex, appended: Vec<Path>) {
        self.caveat(name, index.caveat.as_ref());
        if !appended.is_empty() {
            let end = quoted(appended.iter().map(|path| model.spell(path)));
            let message =
                format!("planned as if the index ended in {end}; as declared, equal keys come in no promised order");
            let kind = LengthenedKey { by: appended, resumes: index.resumes };
            self.add(kind, Severity::Warning, name, message, Some(format!("End the index's key with {end}.")));
        }
    }

    /// How a table was understood. `lacks` is what it was taken to hold as a home.
    pub(super) fn table(&mut self, model: &Model, name: &str, draft: &Draft<'_>, lacks: &[Path]) {
        let Draft { table, subject, dropped, .. } = draft;
        let renamed = subject.columns.iter().filter_map(|(mention, found)| {
            let spelled = found.meaning()?.spell(model);
            (spelled != mention.name.text).then(|| format!("{} is {spelled}", mention.name.text))
        });
        let because = match renamed.collect::<Vec<_>>().join(", ") {
            renamed if renamed.is_empty() => "its names are the model's".to_owned(),
            renamed => renamed,
        };
        self.decisions.push(Decision::new(name, format!("read as {}", subject.spell(model)), because));

        let unknown =
            subject.columns.iter().filter(|(it, found)| it.place == Place::Stored && matches!(found, Match::Unknown));
        let unknown: Vec<&str> = unknown.map(|(mention, _)| mention.name.text.as_str()).collect();
        if let Some(first) = unknown.first() {
            let message =
                format!("{} has nothing like {}, whose bytes are not counted", subject.spell(model), quoted(&unknown));
            self.add(UnmatchedName, Severity::Note, name, message, Some(subject.advice(model, table, first)));
        }
        for (column, why) in dropped {
            self.add(UnmatchedName, Severity::Note, name, format!("`{column}` is left out, as it {why}"), None);
        }
        if !lacks.is_empty() {
            let paths = quoted(lacks.iter().map(|path| model.spell(path)));
            let message = format!(
                "as the home of {}, it is planned with {paths}, for which it has no column",
                subject.spell(model)
            );
            let fix = format!("Add the columns, or name them: `--map '{}.COLUMN=PATH'`.", table.name.text);
            self.add(Assumed, Severity::Warning, name, message, Some(fix));
        }
        let has_count = subject.columns.iter().any(|(_, found)| found.meaning() == Some(&Meaning::Total(Total::Count)));
        if !has_count && draft.definition.content.totals.iter().flatten().any(|total| *total == Total::Count) {
            self.caveat(name, Some(&"it is planned with a counter `count` too, which tells a row that is gone".into()));
        }
        self.lifetime(model, name, draft);
    }

    fn lifetime(&mut self, model: &Model, name: &str, draft: &Draft<'_>) {
        let kept =
            expiry_sources(model, draft.subject.entity).into_iter().map(|(_, keep)| keep.seconds()).reduce(f64::min);
        let declared = match (draft.table.lifetime, kept) {
            (Lifetime::Forever, Some(_)) => "nothing makes its rows expire".to_owned(),
            (Lifetime::PerRow, None) => "its rows can expire".to_owned(),
            (Lifetime::Seconds(seconds), _) if kept.map(f64::ceil) != Some(seconds as f64) => {
                format!("its rows expire after {}", Duration::from_seconds(seconds as f64))
            }
            _ => return,
        };
        let planned = kept.map_or("for good".to_owned(), |seconds| format!("for {}", Duration::from_seconds(seconds)));
        let message = format!("{declared}, and the figures are for the model, which keeps them {planned}");
        self.add(Assumed, Severity::Warning, name, message, None);
    }
}
