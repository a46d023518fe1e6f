//! Strips a process down to one side completion. `--bare` would do the same, but ignores a subscription's login.

use crate::{agents::aside::Aside, process::Environment};

const FLAGS: [&str; 3] = ["--tools=", "--no-session-persistence", "--disable-slash-commands"];

const SWITCHES: [&str; 6] = [
    // A prompt is made of history, in which `@path` must not fetch a file.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS",
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS",
    "CLAUDE_CODE_DISABLE_TERMINAL_TITLE",
    // Writing to the cache costs more, and no request will follow.
    "DISABLE_PROMPT_CACHING",
];

pub fn flags(aside: &Aside) -> impl Iterator<Item = String> {
    FLAGS
        .map(String::from)
        .into_iter()
        .chain([format!("--system-prompt-file={}", aside.system_file().display())])
}

pub fn environment(users: &Environment, aside: &Aside) -> Environment {
    let limited = users.with("CLAUDE_CODE_MAX_OUTPUT_TOKENS", Some(&aside.request.max_tokens.to_string()));
    SWITCHES.iter().fold(limited, |environment, name| environment.with(name, Some("1")))
}
