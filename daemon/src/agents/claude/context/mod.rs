//! Claude Code's context: seen in its transcript, and steered by a plugin that rewrites the conversation.

mod entry;
mod origin;
mod plugin;
mod rewrite;
mod steering;
mod window;

use pleat_protocol::context::Rules;
use semver::Version;

pub use self::steering::Steering;
use crate::agents::route::{Asides, Facts, Route};

pub const ROUTE: Route = Route {
    window: Some(|path| Box::new(window::Transcript::new(path))),
    name: "plugin",
    explanation: &[
        "Pleat starts Claude Code anew with a small plugin, for this session only. It works on any login, and no \
         request or credential passes through Pleat.",
        "Claude Code lets a plugin change the conversation only where it would compact it. So a change is made between \
         turns, or in place of an automatic compaction if it frees enough room. Otherwise that compaction runs as \
         usual, and what it summarises cannot be unfolded.",
        "Each change adds a copy of the conversation to Claude Code's transcript, which keeps the originals too. \
         Reasoning after the change is lost for good. Images, documents and messages with something attached, such \
         as a mentioned file, cannot be folded.",
        "Turning steering off puts the originals back. Do that before you carry on in a terminal, which would \
         otherwise get the digests. After a rewind or a fork they stay in the earlier transcript, which Claude Code \
         deletes once it has been unused for 30 days, unless its settings say otherwise.",
    ],
    applies: "before the next turn",
    needs_door: true,
    rewrites: true,
    asides: Some(Asides::AsPrompt),
    recall_len: 480_000,
    rules: Rules::USUAL,
    refusal,
};

/// The first whose plugins are known to do all that is needed here.
const OLDEST: Version = Version::new(2, 1, 358);

/// What follows `/compact` when Pleat sends it. The plugin knows it too.
pub const MARKER: &str = "pleat:rewrite";

/// The name of the row that the plugin writes just before a rewrite.
pub const ANNOUNCEMENT: &str = "pleat.rewrite";

/// The name of the row in which it keeps the original of a result that it folds at birth.
pub const KEPT_ORIGINAL: &str = "pleat.original";

/// Ends a rewritten conversation. Claude Code attaches a caveat about our command to the last entry, and so the next
/// rewrite can take that away again.
pub const NOTE: &str =
    "<system-reminder>The next command only applied folds. Nothing was summarised.</system-reminder>";

fn refusal(facts: &Facts<'_>) -> Option<String> {
    let version = Version::parse(facts.version?).ok().filter(|version| *version < OLDEST)?;
    Some(format!(
        "Steering needs Claude Code {OLDEST} or later, and this session last ran on {version}. Run `claude update`, \
         end the session, and send a prompt."
    ))
}

#[cfg(test)]
mod tests;
