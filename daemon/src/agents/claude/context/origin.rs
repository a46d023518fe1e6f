//! Finds the transcript in which a boundary was first written. A fork does not name it. All of this blocks.

use std::{fs, path::Path};

use crate::agents::{
    claude::records::row::Row,
    json,
    records::file::{Line, RecordFile},
};

/// How much of a project's other transcripts is searched, newest first.
const MAX_SEARCHED_LEN: u64 = 2 << 30;

/// Its lines, up to and with the boundary's.
pub fn lines_through(fork: &Path, boundary: &str) -> Option<impl Iterator<Item = String> + use<>> {
    let siblings = fs::read_dir(fork.parent()?).ok()?.flatten().map(|entry| entry.path());
    let transcripts = siblings.filter(|path| path.extension().is_some_and(|it| it == "jsonl"));
    let mut dated: Vec<_> = transcripts.filter_map(|path| Some((fs::metadata(&path).ok()?, path))).collect();
    dated.sort_by_key(|(file, _)| std::cmp::Reverse(file.modified().ok()));
    let mut searched = 0;
    let within_limit = dated.into_iter().take_while(|(file, _)| {
        searched += file.len();
        searched <= MAX_SEARCHED_LEN
    });
    let (path, count) = within_limit.into_iter().find_map(|(_, path)| {
        let count = lines_before(&path, boundary)?;
        Some((path, count))
    })?;
    Some(lines(&path).take(count + 1))
}

/// Absent unless some of the conversation is among them.
fn lines_before(path: &Path, boundary: &str) -> Option<usize> {
    let id = |line: &str| json::parse::<Row>(line)?.uuid;
    let (at, _) = lines(path)
        .enumerate()
        .find(|(_, line)| line.contains(boundary) && id(line).is_some_and(|id| id == boundary))?;
    lines(path).take(at).any(|line| id(&line).is_some()).then_some(at)
}

fn lines(path: &Path) -> impl Iterator<Item = String> + use<> {
    let (mut file, mut at) = (RecordFile::open(path).ok(), 0);
    let all = std::iter::from_fn(move || {
        let line;
        (line, at) = file.as_mut()?.line_at(at).ok()??;
        Some(line)
    });
    all.filter_map(|line| if let Line::Whole(line) = line { Some(line) } else { None })
}
