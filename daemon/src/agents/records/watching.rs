//! Feeds a record to a [`Window`] as it grows, and from its start if it is written anew.

use std::{io, path::PathBuf};

use pleat_protocol::context::history::{History, Part};

use super::file::{Line, RecordFile, Stamp};
use crate::agents::route::{NewWindow, Rewriter, Window};

/// A window holds what it reads in memory. Months of work in one conversation come to a fifth of this.
const MAX_RECORD_LEN: u64 = 512 << 20;

pub struct Watching {
    pub path: PathBuf,
    make: NewWindow,
    window: Box<dyn Window>,
    /// Where the next line begins, and the bytes just before that.
    at: u64,
    seam: Vec<u8>,
    /// What the latest history was made from.
    seen: Option<(Stamp, Option<String>)>,
}

impl Watching {
    pub fn new(path: PathBuf, make: NewWindow) -> Self {
        Self { window: make(&path), path, make, at: 0, seam: Vec::new(), seen: None }
    }

    pub fn expect(&mut self, entry: &str, result: Part) {
        self.window.expect(entry, result);
        self.seen = None;
    }

    pub fn rewriter(&self) -> Option<&dyn Rewriter> {
        self.window.rewriter()
    }

    /// Absent if it is as it was the last time. This blocks.
    pub fn read(&mut self, bookmark: Option<String>) -> io::Result<Option<History>> {
        let mut file = RecordFile::open(&self.path)?;
        let seen = Some((file.stamp, bookmark.clone()));
        if self.seen == seen {
            return Ok(None);
        } else if file.stamp.len > MAX_RECORD_LEN {
            return Err(io::Error::other(format!("it is over {} MiB", MAX_RECORD_LEN >> 20)));
        } else if file.seam(self.at).as_ref() != Some(&self.seam) {
            *self = Self::new(self.path.clone(), self.make);
        }
        while let Some((line, next)) = file.line_at(self.at)? {
            if let Line::Whole(line) = line {
                self.window.handle_line(&line);
            }
            self.at = next;
        }
        (self.seam, self.seen) = (file.seam(self.at).unwrap_or_default(), seen);
        Ok(Some(self.window.history(bookmark.as_deref())))
    }
}
