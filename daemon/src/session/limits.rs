//! What a session allows its user and its agent. `docs/limits.md` lists these.

use pleat_protocol::Millis;

/// One display frame. Text that comes faster is merged.
pub const TEXT_PACE: Millis = 16;

/// How long more text waits after so many bytes. Above two bytes a millisecond nobody reads along, and the app draws
/// only a few times a second, so more patches would only keep a phone awake.
pub fn text_pace(sent_len: usize) -> Millis {
    (sent_len as Millis / 2).clamp(TEXT_PACE, 100)
}

/// An agent starts in a second, unless its hooks or tool servers are slow.
pub const START_LIMIT: Millis = 120_000;

/// An agent obeys Stop in a fraction of this. One that has not is killed.
pub const STOP_LIMIT: Millis = 4_000;

/// The waits that the user can set. By default they never end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Patience {
    /// After this an idle agent's memory is freed, and the next prompt resumes it.
    pub idle: Millis,
    /// After this an agent's ask is denied.
    pub ask: Option<Millis>,
}

impl Default for Patience {
    fn default() -> Self {
        Self { idle: Millis::MAX, ask: None }
    }
}

/// A running call shows the end of its output, this long and this often at most.
pub const LIVE_OUTPUT_LEN: usize = 1 << 10;
pub const LIVE_OUTPUT_LINES: usize = 8;
pub const LIVE_OUTPUT_PACE: Millis = 100;

/// An agent has two or three. Any more are shown, and not remembered.
pub const MAX_CAVEATS: usize = 16;

/// The queue is part of the state, which every viewer is sent whole.
pub const MAX_QUEUED: usize = 50;
pub const MAX_QUEUE_LEN: usize = 1 << 20;

/// Agents run about ten tools at once. Any more asks are denied.
pub const MAX_OPEN_ASKS: usize = 32;

/// An ask without its detail, as JSON. It cannot be cut without changing what is asked, so a larger one is denied.
pub const MAX_ASK_LEN: usize = 64 << 10;

/// A reason for denying, or all the replies to an ask's questions.
pub const MAX_ANSWER_LEN: usize = 64 << 10;

/// Todos, background tasks, or the images of one call. Any more are left out.
pub const MAX_LISTED: usize = 100;

/// Blocks and calls in progress. Beyond this the oldest is ended.
pub const MAX_OPEN_ENTRIES: usize = 256;

/// A screenful of a tool's input or output travels with its entry. The rest is fetched on demand.
pub const TOOL_PREVIEW_LEN: usize = 3 << 10;

/// Nearly every command or diff fits, so that an ask can be answered without another round trip.
pub const ASK_PREVIEW_LEN: usize = 16 << 10;

/// A notice, or what an agent says to explain itself.
pub const MAX_REMARK_LEN: usize = 4 << 10;

/// `text`, or as much as fits a remark and an ellipsis.
pub fn remark(mut text: String) -> String {
    if text.len() > MAX_REMARK_LEN {
        text.truncate(text.floor_char_boundary(MAX_REMARK_LEN));
        text.push('…');
    }
    text
}

/// Whether `length` has passed. A clock that was set back counts as time passing, so it cannot stall a timer.
pub fn has_passed(now: Millis, since: Millis, length: Millis) -> bool {
    now.abs_diff(since) >= length
}
