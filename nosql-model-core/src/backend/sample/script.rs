//! The `sample-data` and `queries` scripts, as far as they are the same for every shell.

use super::document::Plain;
use super::{Ending, Example, Samples, Step};
use crate::execute::call::Call;
use crate::storage::codec::{Codec, CodecError};
use crate::storage::request::Request;
use crate::storage::structure::{Schema, StructureId};

/// How an engine's own shell spells things. Each method gives one or more lines, with no final line break.
pub trait Shell {
    /// The codec's command.
    type Command;

    /// A comment. The text has no control character or line separator, and may have anything else.
    fn comment(&self, text: &str) -> String;

    /// What prints a pattern's name, if comments aren't printed and the shell has a way. A name is letters, digits
    /// and `_`.
    fn announce(&self, name: &str) -> Option<String>;

    /// What sends a command, and shows what it reads.
    fn command(&self, command: &Self::Command) -> Result<String, CodecError>;

    /// A comment that stays one, whatever the text.
    fn remark(&self, text: &str) -> String {
        self.comment(&text.replace(|c: char| c.is_control() || ['\u{2028}', '\u{2029}'].contains(&c), " "))
    }
}

impl Samples {
    /// The body of `sample-data`: for each structure, the commands that store its rows, `batch` at a time.
    pub fn data_script<C: Codec>(
        &self,
        codec: &C,
        shell: &impl Shell<Command = C::Command>,
        batch: usize,
    ) -> Result<String, CodecError> {
        let mut lines: Vec<String> = self.gaps.iter().map(|gap| shell.remark(gap)).collect();
        for (id, structure) in self.schema.structures() {
            let mutations = self.mutations(id);
            if !mutations.is_empty() {
                lines.push(String::new());
                lines.push(shell.remark(&format!("{}: {}", structure.name, counted(mutations.len(), "row"))));
            }
            for mutations in mutations.chunks(batch.max(1)) {
                let request = Request::Commit { mutations: mutations.to_vec(), atomic: false };
                lines.extend(self.commands(codec, shell, &request)?);
            }
        }
        Ok(lines.join("\n") + "\n")
    }

    /// The body of `queries`: each example, with its inputs and its answer as comments.
    pub fn queries_script<C: Codec>(
        &self,
        codec: &C,
        shell: &impl Shell<Command = C::Command>,
    ) -> Result<String, CodecError> {
        let mut lines = Vec::new();
        for example in &self.examples {
            lines.push(String::new());
            lines.extend(introduction(example).iter().map(|line| shell.remark(line)));
            lines.extend(shell.announce(&example.name));
            for step in &example.steps {
                lines.push(shell.remark(&caption(&self.schema, step)));
                lines.extend(self.commands(codec, shell, &step.request)?);
            }
        }
        Ok(lines.join("\n") + "\n")
    }

    fn commands<C: Codec>(
        &self,
        codec: &C,
        shell: &impl Shell<Command = C::Command>,
        request: &Request,
    ) -> Result<Vec<String>, CodecError> {
        codec.encode(request, self.now)?.iter().map(|command| shell.command(command)).collect()
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn introduction(example: &Example) -> Vec<String> {
    let mut lines = vec![format!("== {}", example.name)];
    lines.extend(example.about.iter().flat_map(|about| about.lines()).map(str::to_owned));
    lines.extend(inputs(&example.call).map(|inputs| format!("Given {inputs}")));
    for (label, entries) in &example.call.also {
        lines.extend(entries.iter().filter_map(inputs).map(|inputs| format!("  and for {label}: {inputs}")));
    }
    match &example.ending {
        Ending::Returned(records) => {
            lines.push(format!("The rows that are read make an answer of {}.", counted(records.len(), "record")));
            // Text, numbers and maps with text keys always serialize.
            let json = |record| serde_json::to_string(&Plain::fields(record)).unwrap_or_default();
            lines.extend(records.iter().map(|record| format!("  {}", json(record))));
        }
        Ending::Applied if example.uses_journal => {
            lines.push("A client also uses the journal. Without it, these steps are only right for one call at a time that is never cut off.".to_owned());
        }
        Ending::Applied => {}
        Ending::Skipped(reason) => lines.push(format!("There is no example: {reason}.")),
    }
    lines
}

fn inputs(call: &Call) -> Option<String> {
    let parameters = call.parameters.iter().map(|(name, value)| format!(":{name} = {value}"));
    let inputs: Vec<String> =
        parameters.chain(call.values.iter().map(|(path, value)| format!("{path} = {value}"))).collect();
    (!inputs.is_empty()).then(|| inputs.join(", "))
}

fn caption(schema: &Schema, step: &Step) -> String {
    let names: Vec<&str> = step.structures().into_iter().map(|id| schema[id].name.as_str()).collect();
    let (names, rows) = (names.join(", "), counted(step.rows, "row"));
    let (action, part) = match &step.request {
        Request::Get { .. } => (format!("get {rows} from {names}"), "key"),
        Request::Range { .. } => (format!("read {rows} of {names}"), "range"),
        Request::Join(_) => (format!("read {rows} of {names} at once"), "key"),
        Request::Count { .. } => (format!("count {rows} of {names}"), "range"),
        Request::Scan(_) => (format!("scan {rows} of {names}"), "scan"),
        Request::Commit { atomic: true, .. } if step.rows > 1 => {
            (format!("change {rows} of {names} at once"), "update")
        }
        Request::Commit { .. } | Request::Modify(_) => (format!("change {rows} of {names}"), "update"),
    };
    let who = if step.by_worker { ", by the stream's worker" } else { "" };
    let rest = match step.left_out {
        0 => String::new(),
        count => format!(" Not shown: {} that would meet no sample.", counted(count, &format!("more {part}"))),
    };
    format!("Round {}{who}: {action}.{rest}", step.round)
}

impl Step {
    /// The structures that its request names, each once.
    pub fn structures(&self) -> Vec<StructureId> {
        let read = self.request.fetches().into_iter().map(|fetch| fetch.structure);
        let changed = std::collections::BTreeSet::from_iter(self.request.mutations().iter().map(|it| it.structure));
        read.chain(changed).collect()
    }
}
