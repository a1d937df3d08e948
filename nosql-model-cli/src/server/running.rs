//! Progress, Ctrl-C and the report of a run on a server.

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nosql_model::DesignError;
use nosql_model_live::data::{self, DataError, Progress};
use nosql_model_live::source::SourceError;
use nosql_model_live::{RunError, Stage};
use serde::Serialize;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::Place;
use crate::commands::Status;
use crate::error::Error;
use crate::output::Output;

/// The lines of progress that a stage gets.
const STEPS: usize = 4;
/// The least time between two counts of rows.
const COUNT_EVERY: Duration = Duration::from_secs(2);
/// The exit status after a second Ctrl-C, as a shell reports one.
const KILLED: i32 = 128 + SIGINT;
const REMOTE_HELP: &str = "\n  = help: to work on another machine's server, add --allow-remote";

/// Tells each stage of a run in a sandbox.
pub fn stages() -> Result<impl FnMut(Stage<'_>) -> ControlFlow<()>, Error> {
    let (go_on, mut last_line) = (until_interrupted()?, String::new());
    Ok(move |stage: Stage<'_>| {
        if let Some(line) = describe(stage).filter(|line| *line != last_line) {
            tell(&line);
            last_line = line;
        }
        go_on()
    })
}

/// Tells each activity as it begins, and then its rows now and again.
pub fn rows() -> Result<impl FnMut(Progress<'_>) -> ControlFlow<()>, Error> {
    let (go_on, mut last) = (until_interrupted()?, ("", Instant::now()));
    Ok(move |Progress { activity, subject, rows, .. }: Progress<'_>| {
        if activity != last.0 || last.1.elapsed() >= COUNT_EVERY {
            tell(&format!("{activity} {}: {rows} rows", subject.escape_debug()));
            last = (activity, Instant::now());
        }
        go_on()
    })
}

/// Progress that can't be shown is no reason to stop.
pub fn tell(line: &str) {
    _ = writeln!(io::stderr(), "{line}");
}

impl Place {
    pub fn options(&self) -> data::Options {
        let mut options = data::Options::default();
        (options.name, options.allow_remote) = (self.name.clone(), self.allow_remote);
        options
    }
}

impl From<DataError> for Error {
    fn from(error: DataError) -> Self {
        let is_remote = matches!(error, DataError::Remote | DataError::Source(SourceError::Remote));
        Self::Server(format!("{error}{}", if is_remote { REMOTE_HELP } else { "" }))
    }
}

pub fn report<Report: Display + Serialize>(
    report: &Report,
    passed: fn(&Report) -> bool,
    output: &Output,
) -> Result<Status, Error> {
    output.print(report, |_| report.to_string())?;
    Ok(if passed(report) { Status::Done } else { Status::FoundErrors })
}

pub fn conclude<Report: Display + Serialize>(
    result: Result<Report, RunError<Report>>,
    passed: fn(&Report) -> bool,
    refused: impl Fn(DesignError) -> Error,
    output: &Output,
) -> Result<Status, Error> {
    match result {
        Ok(done) => report(&done, passed, output),
        Err(RunError::Design(source)) => Err(refused(source)),
        Err(error) => {
            let mut message = error.to_string();
            match error {
                RunError::Remote => message += REMOTE_HELP,
                RunError::Leftover { result, .. } => match *result {
                    Ok(done) => _ = report(&done, passed, output)?,
                    Err(first) => message = format!("{first}\nerror: {message}"),
                },
                _ => {}
            }
            Err(Error::Server(message))
        }
    }
}

/// Says whether to go on. The first signal lets a run clean up, and the second ends the program.
fn until_interrupted() -> Result<impl Fn() -> ControlFlow<()>, Error> {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, KILLED, interrupted.clone())
            .and_then(|_| signal_hook::flag::register(signal, interrupted.clone()))
            .map_err(|error| Error::Server(format!("can't catch Ctrl-C: {error}")))?;
    }
    Ok(move || if interrupted.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
}

fn describe(stage: Stage<'_>) -> Option<String> {
    let percent = |done: usize, all: usize| done * STEPS / all.max(1) * 100 / STEPS;
    Some(match stage {
        Stage::Creating(name) => format!("creating {name}"),
        Stage::Loading(done, all) => format!("loading {all} records and links: {}%", percent(done, all)),
        Stage::Checking(done, all) => format!("checking writes and reads: {}%", percent(done, all)),
        Stage::Measuring(done, all) => format!("measuring a sample: {}%", percent(done, all)),
        Stage::Driving(done) => format!("calling the patterns: {}%", percent(done, 1000)),
        Stage::Removing(name) => format!("removing {name}"),
        _ => return None,
    })
}
