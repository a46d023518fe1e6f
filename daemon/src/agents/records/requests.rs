//! The requests that a saved session was made of, for a replay.

use std::{collections::HashSet, io, path::Path};

use pleat_conductors::replay::Request;
use pleat_protocol::context::history::{History, Role};

use super::{
    file::{Line, RecordFile},
    format::About,
};
use crate::agents::{BUILT_IN, Profile, adapter::Output};

/// Gives each in order, and then the agent that wrote the file. Those of a branch that was rewound count, since they
/// were paid for. This blocks.
pub fn read(path: &Path, mut each: impl FnMut(Request)) -> io::Result<&'static Profile> {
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
    let (mut at, mut now, mut seen) = (0, None, HashSet::new());
    // Its reply may go on in the next line.
    let mut open: Option<Request> = None;
    while let Some((line, next)) = file.line_at(at)? {
        at = next;
        let Line::Whole(line) = line else { continue };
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
    open.into_iter().for_each(each);
    Ok(profile)
}

fn about(profile: &Profile, path: &Path, file: &mut RecordFile) -> Option<About> {
    file.about((profile.records.as_ref()?.index)(path), u64::MAX)
}
