//! Progress, Ctrl-C and the report of a run on a server.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nosql_model::DesignError;
use nosql_model_live::data::{self, DataError, Progress};
use nosql_model_live::source::SourceError;
use nosql_model_live::{RunError, Stage};
use serde::Serialize;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::Place;
use super::progress::Meter;
use crate::commands::Status;
use crate::error::Error;
use crate::output::Output;

/// The exit status after a second Ctrl-C, as a shell reports one.
const KILLED: i32 = 128 + SIGINT;
const REMOTE_HELP: &str = "\n  = help: to work on another machine's server, add --allow-remote";

/// Tells each stage of a run in a sandbox.
pub fn stages() -> Result<impl FnMut(Stage<'_>) -> ControlFlow<()>, Error> {
    let (go_on, mut meter) = (until_interrupted()?, Meter::default());
    Ok(move |stage: Stage<'_>| {
        let mut show =
            |activity, subject, done: usize, all: usize| meter.show(activity, subject, done as u64, Some(all as u64));
        match stage {
            Stage::Loading(done, all) => show("loading", "records and links", done, all),
            Stage::Checking(done, all) => show("checking", "writes and reads", done, all),
            Stage::Measuring(done, all) => show("measuring", "a sample", done, all),
            Stage::Driving(done) => show("calling", "the patterns", done / 10, 100),
            Stage::Creating(name) => meter.say(&format!("creating {name}")),
            Stage::Removing(name) => meter.say(&format!("removing {name}")),
            _ => {}
        }
        go_on()
    })
}

/// Tells each activity as it begins, and then its rows.
pub fn rows() -> Result<impl FnMut(Progress<'_>) -> ControlFlow<()>, Error> {
    let (go_on, mut meter) = (until_interrupted()?, Meter::default());
    Ok(move |Progress { activity, subject, rows, total, .. }: Progress<'_>| {
        meter.show(activity, subject, rows, total);
        go_on()
    })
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
