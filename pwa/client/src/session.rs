//! What a device holds of a session that it watches.

use litemap::LiteMap;
use pleat_protocol::{
    command::{Failure, FailureCode},
    document::{Document, Kind},
    id::{BlobId, CommandId, EntryId},
    message::Snapshot,
    replica::Replica,
};

/// As much text as a phone's browser can be expected to hold and lay out.
const MAX_BLOB_LEN: usize = 32 << 20;

#[derive(Default)]
pub struct Session {
    pub(crate) replica: Replica,
    pub(crate) failure: Option<Failure>,
    /// What has arrived of each blob that is being fetched.
    pub(crate) blobs: LiteMap<BlobId, String>,
}

pub(crate) enum BlobProgress {
    Needs { offset: usize },
    Ended(Result<String, Failure>),
}

impl Session {
    /// Absent until the first snapshot. It stays, unchanged, while the link is down.
    pub fn document(&self) -> Option<&Document> {
        self.replica.document()
    }

    /// Whether the document is the daemon's word, and not a copy from an earlier visit or link.
    pub fn is_live(&self) -> bool {
        self.replica.is_live()
    }

    /// The entries from `from` on, for [`crate::Machine::recall_session`]. Absent unless they are the daemon's word.
    pub fn remember(&self, from: EntryId) -> Option<Snapshot> {
        self.replica.is_live().then(|| self.replica.remember(from))?
    }

    /// Why the daemon would not show it, as when there is no such session.
    pub fn failure(&self) -> Option<&Failure> {
        self.failure.as_ref()
    }

    /// Whether the history holds entries before the first one here.
    pub fn has_older(&self) -> bool {
        self.replica.has_older()
    }

    /// Whether the prompt that `command` sent is in the transcript or the queue. That can show before its
    /// acknowledgement does.
    pub fn shows_prompt(&self, command: &CommandId) -> bool {
        self.document().is_some_and(|document| {
            let mut kinds = document.entries.values().rev().map(|entry| &entry.kind);
            document.state.queue.iter().any(|queued| queued.id == *command)
                || kinds.any(|kind| matches!(kind, Kind::Prompt(prompt) if prompt.command == *command))
        })
    }

    pub(crate) fn handle_blob_part(
        &mut self,
        blob: BlobId,
        offset: usize,
        size: usize,
        part: &str,
    ) -> BlobProgress {
        let mut text = self.blobs.remove(&blob).unwrap_or_default();
        if size > MAX_BLOB_LEN {
            let failure = FailureCode::TooMuch.because("This is too large to show in a browser.");
            return BlobProgress::Ended(Err(failure));
        }
        let follows = offset == text.len();
        text.push_str(part);
        if follows && text.len() == size {
            BlobProgress::Ended(Ok(text))
        } else if follows && text.len() < size && !part.is_empty() {
            let offset = text.len();
            self.blobs.insert(blob, text);
            BlobProgress::Needs { offset }
        } else {
            BlobProgress::Ended(Err(FailureCode::Invalid.because("This arrived damaged. Try again.")))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blob_is_fetched_up_to_32_mib() {
        let goes_on = |size| {
            let progress = Session::default().handle_blob_part(BlobId(1), 0, size, "abc");
            matches!(progress, BlobProgress::Needs { offset: 3 })
        };
        assert_eq!([32 << 20, (32 << 20) + 1].map(goes_on), [true, false]);
    }
}
