//! Reads the lines of a record in bounded memory, whatever state its writer has left it in.

use std::{
    fs::{File, Metadata},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    os::unix::fs::{FileExt, MetadataExt},
    path::Path,
};

use pleat_protocol::Millis;
use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize, de::IgnoredAny};

use super::format::{About, Index};
use crate::process::MAX_LINE_LEN;

/// Enough of a line's end to hold an id or a time, which a file that was written anew has elsewhere.
const SEAM_LEN: u64 = 256;

/// What changes whenever a file does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub len: u64,
    /// Seconds and nanoseconds.
    pub modified: (i64, i64),
}

impl Stamp {
    /// Absent for anything but a plain file.
    pub fn of(metadata: &Metadata) -> Option<Self> {
        let modified = (metadata.mtime(), metadata.mtime_nsec());
        metadata.is_file().then(|| Self { inode: metadata.ino(), len: metadata.len(), modified })
    }

    pub fn modified_at(self) -> Millis {
        let (seconds, nanoseconds) = self.modified;
        seconds.saturating_mul(1000).saturating_add(nanoseconds / 1_000_000).try_into().unwrap_or(0)
    }
}

pub enum Line {
    Whole(String),
    Blank,
    /// Not a JSON object, or too long to hold.
    Skipped,
}

/// Hands over each line that begins before `end`, as far as the file can be read.
pub fn read_start_of(path: &Path, end: u64, mut handle_line: impl FnMut(&str)) {
    let (Ok(mut file), mut at) = (RecordFile::open(path), 0) else { return };
    while at < end
        && let Ok(Some((line, next))) = file.line_at(at)
    {
        if let Line::Whole(line) = line {
            handle_line(&line);
        }
        at = next;
    }
}

pub struct RecordFile {
    reader: BufReader<File>,
    /// Where the reader stands.
    at: u64,
    /// As it was when it was opened.
    pub stamp: Stamp,
}

impl RecordFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        // Opening a FIFO would otherwise wait for a writer.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
        let stamp = Stamp::of(&file.metadata()?).ok_or_else(|| io::Error::other("it is not a plain file"))?;
        Ok(Self { reader: BufReader::new(file), at: 0, stamp })
    }

    /// The line that begins at `at`, and where the next begins. Absent at the end, or while it is half-written.
    pub fn line_at(&mut self, at: u64) -> io::Result<Option<(Line, u64)>> {
        if at != self.at {
            self.reader.seek(SeekFrom::Start(at))?;
        }
        let mut bytes = Vec::new();
        let mut len = (&mut self.reader).take(MAX_LINE_LEN as u64 + 1).read_until(b'\n', &mut bytes)?;
        let is_ended = bytes.ends_with(b"\n");
        let is_too_long = !is_ended && len > MAX_LINE_LEN;
        if is_too_long {
            bytes = Vec::new();
            len += self.reader.skip_until(b'\n')?;
        }
        self.at = at + len as u64;
        let text = String::from_utf8(bytes)
            .unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into_owned());
        let json = text.trim_start_matches('\u{feff}').trim();
        let is_object = json.starts_with('{') && json.ends_with('}');
        let line = match () {
            () if is_too_long => Line::Skipped,
            // An editor may leave a whole line without its line feed.
            () if !(is_ended || is_object && serde_json::from_str::<IgnoredAny>(json).is_ok()) => {
                return Ok(None);
            }
            () if is_object => Line::Whole(json.to_owned()),
            () if json.is_empty() => Line::Blank,
            () => Line::Skipped,
        };
        Ok(Some((line, self.at)))
    }

    /// What `index` makes of as few lines as it needs. None that begins at or beyond `end` is read.
    pub fn about(&mut self, mut index: Box<dyn Index>, end: u64) -> Option<About> {
        let mut at = 0;
        while at < end {
            let (line, next) = self.line_at(at).ok()??;
            if let Line::Whole(line) = line {
                index.handle_line(at, &line);
                if let Some(about) = index.about() {
                    return Some(about);
                }
            }
            at = next;
        }
        None
    }

    /// The bytes just before `end`, which stay the same for as long as the file only grows.
    pub fn seam(&self, end: u64) -> Option<Vec<u8>> {
        let len = end.min(SEAM_LEN);
        let mut bytes = vec![0; len as usize];
        self.reader.get_ref().read_exact_at(&mut bytes, end - len).ok().map(|()| bytes)
    }
}
