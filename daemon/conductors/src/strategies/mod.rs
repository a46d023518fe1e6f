//! The conductors that come with Pleat.

mod doorman;
mod frugal;
mod rewriter;
mod summary;
mod thermocline;
mod triptych;

use crate::{seat::Conductor, view::View};

pub struct BuiltIn {
    pub id: &'static str,
    /// For the picker.
    pub about: &'static str,
    pub calls_model: bool,
    /// Whether it ever does more than birth-folds.
    pub edits_history: bool,
    pub has_own_process: bool,
    pub make: fn(&Options) -> Box<dyn Conductor>,
}

#[derive(Default)]
pub struct Options {
    /// The command of an outside scorer for thermocline.
    pub scorer: Vec<String>,
}

/// The recommended one is first.
pub const BUILT_IN: [BuiltIn; 6] = [
    BuiltIn {
        id: "frugal",
        about: "Keeps under the budget at the lowest bill, in rare large batches. The agent can recall all that it folds.",
        calls_model: false,
        edits_history: true,
        has_own_process: false,
        make: |_| Box::new(frugal::Frugal),
    },
    BuiltIn {
        id: "doorman",
        about: "Folds large tool output before the model sees it, and outlines source files. It ignores the budget.",
        calls_model: false,
        edits_history: false,
        has_own_process: false,
        make: |_| Box::new(doorman::Doorman::default()),
    },
    BuiltIn {
        id: "thermocline",
        about: "Shrinks what matters least to the recent work, step by step. All but its last resort can be recalled.",
        calls_model: true,
        edits_history: true,
        has_own_process: true,
        make: |options| Box::new(thermocline::Thermocline::new(&options.scorer)),
    },
    BuiltIn {
        id: "triptych",
        about: "Leaves the newest third whole, outlines the code in the next, and summarises the rest for good.",
        calls_model: true,
        edits_history: true,
        has_own_process: true,
        make: |_| Box::new(triptych::Triptych::new()),
    },
    BuiltIn {
        id: "compaction-naive",
        about: "Summarises all before the tail when the budget is nearly used, for good. It is the baseline.",
        calls_model: true,
        edits_history: true,
        has_own_process: false,
        make: |_| Box::new(rewriter::Rewriter::compaction()),
    },
    BuiltIn {
        id: "handoff",
        about: "Replaces the whole session with a briefing for a successor when the budget is nearly used, for good.",
        calls_model: true,
        edits_history: true,
        has_own_process: false,
        make: |_| Box::new(rewriter::Rewriter::handoff()),
    },
];

fn overflow(view: &View) -> String {
    let over = view.head.live.saturating_sub(view.head.cap);
    format!("Over budget by {over} tokens, and the rest is protected. Shorten the tail, or raise the budget.")
}
