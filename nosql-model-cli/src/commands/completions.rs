//! `nosql-model completions`.

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::Status;
use crate::error::Error;
use crate::output;

const EXAMPLES: &str = "\
Examples:
  source <(nosql-model completions bash)
  nosql-model completions zsh > ~/.zfunc/_nosql-model
  nosql-model completions fish > ~/.config/fish/completions/nosql-model.fish";

/// Print a shell's script that completes commands and options
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The shell
    shell: Shell,
}

impl Arguments {
    pub fn run(self) -> Result<Status, Error> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Arguments::command(), "nosql-model", &mut script);
        // For bash, clap_complete spells a hyphen in the program's name in two ways, and then completes no option.
        output::print(&String::from_utf8_lossy(&script).replace("nosql__subcmd__model", "nosql__model"))?;
        Ok(Status::Done)
    }
}
