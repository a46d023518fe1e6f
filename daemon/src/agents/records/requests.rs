//! The requests that a saved session was made of, for a replay.

use std::{collections::HashSet, io, path::Path};

use pleat_conductors::replay::Request;
use pleat_protocol::context::history::{History, Role};
use serde::de::IgnoredAny;

use super::{
    file::{Line, RecordFile},
    format::About,
};
use crate::agents::{BUILT_IN, Profile, adapter::Output};

pub struct Source {
    pub agent: &'static Profile,
    /// Those that are no JSON, or too long.
    pub skipped_lines: u64,
}

/// Gives each in order. Those of a branch that was rewound count, since they
/// were paid for. This blocks.
pub fn read(path: &Path, mut each: impl FnMut(Request)) -> io::Result<Source> {
    let mut file = RecordFile::open(path)?;
    let unknown = || {
        io::Error::other(
            "it is no saved session of Claude Code, Codex, Gemini CLI or pi, or it has no prompt",
        )
    };
    let found = BUILT_IN.iter().find_map(|&profile| Some((profile, about(profile, path, &mut file)?)));
    let (profile, about) = found.ok_or_else(unknown)?;
    let (window, records) = profile
        .route
        .as_ref()
        .and_then(|route| route.window)
        .zip(profile.records.as_ref())
        .ok_or_else(unknown)?;
    let (mut window, mut clock) = (window(path), (records.reader)(&about));
    let (mut at, mut now, mut seen, mut skipped_lines) = (0, None, HashSet::new(), 0);
    // Its reply may go on in the next line.
    let mut open: Option<Request> = None;
    while let Some((line, next)) = file.line_at(at)? {
        at = next;
        let line = match line {
            Line::Blank => continue,
            Line::Whole(line) if serde_json::from_str::<IgnoredAny>(&line).is_ok() => line,
            _ => {
                skipped_lines += 1;
                continue;
            }
        };
        window.handle_line(&line);
        now = clock.handle_line(&line, &mut Output::default()).or(now);
        let History { preamble, mut messages, .. } = window.history(None);
        let Some(last) = messages.iter().rposition(|message| message.role == Role::Assistant) else {
            continue;
        };
        let reply = messages[last].clone();
        let name = (last, reply.parts.first().and_then(|part| part.id.clone()));
        if let Some(open) = open.as_mut().filter(|open| {
            open.history.messages.len() == last
                && reply.parts.first().map(|it| &it.id) == open.reply.parts.first().map(|it| &it.id)
        }) {
            open.reply = reply;
        } else if seen.insert(name) {
            messages.truncate(last);
            let request = Request { history: History { preamble, messages, usage: None }, reply, at: now };
            open.replace(request).into_iter().for_each(&mut each);
        }
    }
    each(open.ok_or_else(|| io::Error::other("it holds no reply of a model that Pleat can read"))?);
    Ok(Source { agent: profile, skipped_lines })
}

fn about(profile: &Profile, path: &Path, file: &mut RecordFile) -> Option<About> {
    file.about((profile.records.as_ref()?.index)(path), u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SESSION: &str = include_str!("../pi/records/session.jsonl");

    fn counts(text: &str) -> Result<(usize, u64), String> {
        let (file, mut requests) = (tempfile::NamedTempFile::new().unwrap(), 0);
        std::fs::write(&file, text).unwrap();
        let source = read(file.path(), |_| requests += 1).map_err(|error| error.to_string())?;
        Ok((requests, source.skipped_lines))
    }

    #[test]
    fn damage_is_counted_and_a_session_without_replies_is_refused() {
        assert_eq!(counts(&format!("\u{feff}{}", SESSION.replace('\n', "\r\n"))), Ok((4, 0)));
        assert_eq!(counts(&format!("{SESSION}{{\"cut\n\n")), Ok((4, 1)));
        assert!(counts(&SESSION.replace("assistant", "other")).unwrap_err().contains("no reply"));
    }
}
