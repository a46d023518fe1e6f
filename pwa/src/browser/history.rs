//! The prompts that this browser sent most recently, in any session.

use pleat_protocol::id::SessionId;

use super::local;

pub const KEY: &str = "history";

/// Together about 400 KB of the 5 MB that browsers give `localStorage`.
const MAX_PROMPTS: usize = 100;
const MAX_PROMPT_LEN: usize = 4_000;

/// Of drafts that are longer than that, which exist nowhere else.
const MAX_LONG_DRAFTS: usize = 2;

/// No keyboard types these. The second comes after the id of the prompt's session, if that is known.
const SEPARATOR: &str = "\0";
const AFTER_SESSION: char = '\u{1}';

/// Newest first.
pub fn read() -> Vec<String> {
    entries(&local::get(KEY)).map(|entry| prompt_in(entry).to_owned()).collect()
}

/// For a prompt that was sent. A long one is left to its session's transcript.
pub fn add(session: Option<&SessionId>, prompt: &str) {
    if prompt.len() <= MAX_PROMPT_LEN {
        add_draft(session, prompt);
    }
}

pub fn add_draft(session: Option<&SessionId>, draft: &str) {
    if draft.trim().is_empty() {
        return;
    }
    let newest = format!("{}{AFTER_SESSION}{draft}", session.map(SessionId::to_string).unwrap_or_default());
    let (stored, mut long) = (local::get(KEY), 0);
    let all = std::iter::once(&*newest).chain(entries(&stored).filter(|entry| prompt_in(entry) != draft));
    let fits = |entry: &&str| {
        let is_long = prompt_in(entry).len() > MAX_PROMPT_LEN;
        long += usize::from(is_long);
        !is_long || long <= MAX_LONG_DRAFTS
    };
    local::set(KEY, &all.filter(fits).take(MAX_PROMPTS).collect::<Vec<_>>().join(SEPARATOR));
}

pub fn forget(session: &SessionId) {
    let (stored, mark) = (local::get(KEY), format!("{session}{AFTER_SESSION}"));
    let others: Vec<_> = entries(&stored).filter(|entry| !entry.starts_with(&mark)).collect();
    local::set(KEY, &others.join(SEPARATOR));
}

fn entries(stored: &str) -> impl Iterator<Item = &str> {
    stored.split(SEPARATOR).filter(|entry| !entry.is_empty())
}

fn prompt_in(entry: &str) -> &str {
    entry.split_once(AFTER_SESSION).map_or(entry, |(_, prompt)| prompt)
}
