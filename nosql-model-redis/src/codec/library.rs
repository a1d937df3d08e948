//! The Lua that commands call: a function library, or scripts where a server has no functions.

use super::command::Command;

/// It changes with the clauses, so that clients of two versions can share a server.
const VERSION: u32 = 5;
const CODE: &str = include_str!("library.lua");

/// Each function, and its flag.
const FUNCTIONS: [(&str, Option<&str>); 14] = [
    ("commit", None),
    ("once", None),
    ("increment", None),
    ("free", Some("allow-oom")),
    ("take", Some("allow-oom")),
    ("clear", Some("allow-oom")),
    ("get", Some("no-writes")),
    ("range", Some("no-writes")),
    ("count", Some("no-writes")),
    ("scores", Some("no-writes")),
    ("ranks", Some("no-writes")),
    ("members", Some("no-writes")),
    ("sets", Some("no-writes")),
    ("lists", Some("no-writes")),
];

pub(crate) fn name(namespace: &str) -> String {
    format!("{namespace}_v{VERSION}")
}

/// The library, under that name.
pub(crate) fn source(name: &str) -> String {
    let registration = |(function, flag): (&str, Option<&str>)| {
        let flags = flag.map(|flag| format!(", flags = {{ '{flag}' }}")).unwrap_or_default();
        format!("redis.register_function {{ function_name = '{name}_{function}', callback = {function}{flags} }}\n")
    };
    format!("#!lua name={name}\n{CODE}\n{}", FUNCTIONS.map(registration).concat())
}

pub(crate) fn load(name: &str) -> Command {
    Command::new("FUNCTION").args(["LOAD", "REPLACE"]).arg(source(name))
}

impl Command {
    /// The library and the function that it calls.
    fn function(&self) -> Option<(&str, &str)> {
        let [verb, name, ..] = &self.words[..] else { return None };
        str::from_utf8(name).ok().filter(|_| verb.starts_with(b"FCALL"))?.rsplit_once('_')
    }

    /// Whether it is an `FCALL` or `FCALL_RO`.
    pub fn calls_a_function(&self) -> bool {
        self.function().is_some()
    }

    /// If it calls a function, the command that loads that function's library.
    pub fn library_load(&self) -> Option<Command> {
        self.function().map(|(library, _)| load(library))
    }

    /// If it calls a function, the script that does the same, given the words after the function's name.
    pub fn script(&self) -> Option<String> {
        let (_, called) = self.function()?;
        let (function, flag) = FUNCTIONS.into_iter().find(|(function, _)| *function == called)?;
        let flags = flag.map(|flag| format!(" flags={flag}")).unwrap_or_default();
        Some(format!("#!lua{flags}\n{CODE}return {function}(KEYS, ARGV)\n"))
    }
}
