//! Showing how far long work has got, on standard error: a bar on a terminal, and plain lines in a pipe.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressState, ProgressStyle};

/// The least time between two lines about one activity.
const LINE_EVERY: Duration = Duration::from_secs(2);
/// How often a bar is drawn while its work stands still.
const TICK: Duration = Duration::from_millis(200);
const BAR: &str = "{msg} {wide_bar} {human_pos}/{human_len}, {rate}/s, {left} left";
const SPINNER: &str = "{spinner} {msg}: {human_pos}, {rate}/s, {elapsed}";

#[derive(Default)]
pub struct Meter {
    /// The activity and its subject, and their bar.
    current: Option<(String, String, ProgressBar)>,
    last_line: Option<Instant>,
}

impl Meter {
    pub fn show(&mut self, activity: &str, subject: &str, done: u64, total: Option<u64>) {
        let label = format!("{activity} {}", subject.escape_debug());
        let is_new_activity = self.current.as_ref().is_none_or(|(held, ..)| held != activity);
        self.current.take_if(|(_, held, bar)| *held != label || done < bar.position());
        let (.., bar) = self.current.get_or_insert_with(|| (activity.to_owned(), label.clone(), bar(&label, total)));
        bar.set_position(done);
        if bar.is_hidden() && (is_new_activity || self.last_line.is_none_or(|last| last.elapsed() >= LINE_EVERY)) {
            tell(&format!("{label}: {done}{}", total.map(|total| format!(" of {total}")).unwrap_or_default()));
            self.last_line = Some(Instant::now());
        }
    }

    /// Ends the bar with a line that stays.
    pub fn say(&mut self, line: &str) {
        self.current = None;
        tell(line);
    }
}

fn bar(label: &str, total: Option<u64>) -> ProgressBar {
    let style = ProgressStyle::with_template(if total.is_some() { BAR } else { SPINNER });
    let (true, Ok(style)) = (io::stderr().is_terminal(), style) else { return ProgressBar::hidden() };
    let rate = |state: &ProgressState, out: &mut dyn std::fmt::Write| _ = write!(out, "{:.0}", state.per_sec());
    let left =
        |state: &ProgressState, out: &mut dyn std::fmt::Write| _ = write!(out, "{:#}", HumanDuration(state.eta()));
    let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new).with_finish(ProgressFinish::AndClear);
    let bar = bar.with_style(style.with_key("rate", rate).with_key("left", left)).with_message(label.to_owned());
    bar.enable_steady_tick(TICK);
    bar
}

/// Progress that can't be shown is no reason to stop.
fn tell(line: &str) {
    _ = writeln!(io::stderr(), "{line}");
}
