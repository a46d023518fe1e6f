//! Lists one folder, and reads one page of a file, at a cost that the rest of the workspace does not add to.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    io::SeekFrom,
};

use data_encoding::BASE64;
use pleat_protocol::workspace::{Answer, FileContent, Item, Position};
use tokio::{
    fs::File,
    io::{AsyncReadExt, AsyncSeekExt},
};

use super::{
    jail::{SECRET, Workspace, holds_private_key, unreadable},
    names,
};
use crate::attachments::returned_image;

const MAX_ITEMS: usize = 5_000;
const PAGE_LEN: usize = 96 << 10;
const PAGE_LINES: usize = 1_500;
const MAX_IMAGE_LEN: u64 = 8 << 20;

/// On the way to a line.
const MAX_PAGES_PASSED: usize = 200;

/// A private key is shorter, so one that reaches into a page begins within this of its start.
const KEY_REACH: u64 = 16 << 10;

/// With whether there are more.
pub async fn list(workspace: &Workspace, path: &str) -> Result<(Vec<Item>, bool), String> {
    let (real, workspace) = (workspace.resolve(path).await?, workspace.clone());
    let read = move || {
        let item = |entry: std::fs::DirEntry| {
            let (kind, mut real) = (entry.file_type().ok(), Some(entry.path()));
            let is_shown = |path: &std::path::Path| {
                workspace.name_of(path).and_then(|it| workspace.allowed(&it)).is_ok()
            };
            let mut is_folder = kind.is_some_and(|kind| kind.is_dir());
            if kind.is_some_and(|kind| kind.is_symlink()) {
                real = real.filter(|link| is_shown(link)).and_then(|link| link.canonicalize().ok());
                is_folder = real.as_ref().is_some_and(|real| is_shown(real) && real.is_dir());
            }
            let name = names::encode(entry.file_name().as_encoded_bytes());
            Item { name, is_folder, is_allowed: real.is_some_and(|real| is_shown(&real)) }
        };
        let entries =
            std::fs::read_dir(real).map_err(unreadable)?.flatten().filter(|it| it.file_name() != ".git");
        let mut items: Vec<_> = entries.take(MAX_ITEMS + 1).map(item).collect();
        let is_cut = items.len() > MAX_ITEMS;
        items.sort_by_cached_key(|item| (!item.is_folder, item.name.to_lowercase()));
        items.truncate(MAX_ITEMS);
        Ok((items, is_cut))
    };
    tokio::task::spawn_blocking(read).await.map_err(|error| error.to_string())?
}

pub async fn read(
    workspace: &Workspace,
    path: &str,
    mut at: Position,
    line: u32,
    seen: u64,
) -> Result<Answer, String> {
    let (mut file, size) = workspace.open(path).await?;
    let written_at = file.metadata().await.and_then(|found| found.modified()).map_err(unreadable)?;
    let stamp = BuildHasherDefault::<DefaultHasher>::new().hash_one((written_at, size, at.offset, line));
    if stamp == seen {
        return Ok(Answer::Unchanged);
    }
    let mut bytes = part(&mut file, 0, PAGE_LEN as u64).await?;
    if image::guess_format(&bytes).is_ok()
        && size <= MAX_IMAGE_LEN
        && let Some(image) = returned_image(BASE64.encode(&part(&mut file, 0, MAX_IMAGE_LEN).await?))
    {
        let content = FileContent::Image { base64: image.data, media: image.media, pixels: image.pixels };
        return Ok(Answer::File { size, stamp, content });
    } else if bytes.contains(&0) {
        return Ok(Answer::File { size, stamp, content: FileContent::Binary });
    }
    let mut earlier = Vec::new();
    let next = loop {
        bytes = part(&mut file, at.offset, PAGE_LEN as u64 + 1).await?;
        let len = page_len(&bytes);
        let lines = memchr::memchr_iter(b'\n', &bytes[..len]).count() as u32;
        let next =
            Position { offset: at.offset + len as u64, lines_before: at.lines_before.saturating_add(lines) };
        let next = (len < bytes.len()).then_some(next);
        bytes.truncate(len);
        match next.filter(|next| next.lines_before < line && earlier.len() < MAX_PAGES_PASSED) {
            Some(next) => earlier.push(std::mem::replace(&mut at, next)),
            None => break next,
        }
    };
    let reach = at.offset.min(KEY_REACH);
    let around = part(&mut file, at.offset - reach, reach + bytes.len() as u64).await?;
    if holds_private_key(&String::from_utf8_lossy(&around)) {
        return Err(SECRET.into());
    }
    let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n");
    Ok(Answer::File { size, stamp, content: FileContent::Page { text, at, earlier, next } })
}

async fn part(file: &mut File, offset: u64, most: u64) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset)).await.map_err(unreadable)?;
    file.take(most).read_to_end(&mut bytes).await.map_err(unreadable)?;
    Ok(bytes)
}

/// It ends after a line, or failing that between two characters.
fn page_len(bytes: &[u8]) -> usize {
    let ends = memchr::memchr_iter(b'\n', &bytes[..bytes.len().min(PAGE_LEN)]).map(|at| at + 1);
    match ends.take(PAGE_LINES).enumerate().last() {
        Some((index, end)) if index + 1 == PAGE_LINES || bytes.len() > PAGE_LEN => end,
        _ if bytes.len() <= PAGE_LEN => bytes.len(),
        _ => (PAGE_LEN - 3..=PAGE_LEN).rfind(|&at| bytes[at] & 0xC0 != 0x80).unwrap_or(PAGE_LEN),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_holds_1500_lines_or_96_kibibytes() {
        for (unit, most) in [("\n", 1_500), ("x", 96 << 10)] {
            let lens = [most - 1, most, most + 1].map(|count| page_len(unit.repeat(count).as_bytes()));
            assert_eq!(lens, [most - 1, most, most]);
        }
    }
}
