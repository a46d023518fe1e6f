//! Has the model rewrite old history as one untagged summary. A later round sees only the last summary and what is
//! newer, so losses compound. This is compaction-naive and handoff, and the last third of triptych.

use pleat_protocol::context::{Locks, history::Text, op::Clamp};

use super::{overflow, summary};
use crate::{
    seat::{Conductor, Desk},
    sketch::Sketch,
    view::View,
    wire::{Declaration, ToConductor},
};

/// In percent of the cap.
pub const DUE: u64 = 90;

/// In percent of the cap. Less new material than this is not worth a call.
const LEAST_NEWS: u64 = 5;

pub const EXCLUSIVE: Locks = Locks { human_steering: true, agent_unfold: true, tail: None };

const SUMMARY: &str = "Summarise this session under these headings. User messages: each one, word for word. Goal. \
    Progress. Decisions, with their reasons. Next steps. Files: each that was read or changed, and what matters in it.";

const BRIEFING: &str = "Write a briefing for a successor who will see nothing else of this session. Give what the user \
    asked for in their own words, what is done, what was being done just now and what comes next, the decisions made \
    and why, the files that matter, and the traps to avoid.";

/// For the stretches that a message which cannot be removed cuts off from the first.
const CONTINUED: &str = "(Covered by the notes above.)";

pub struct Rewriter {
    declaration: Declaration,
    task: &'static str,
    /// The completion under way, and the last block that it covers.
    job: Option<(u64, Text)>,
    /// The same for the summary that awaits its verdict.
    proposed: Option<Text>,
    /// The last block of the material on which it failed.
    failed_on: Option<Text>,
}

impl Rewriter {
    pub fn compaction() -> Self {
        let declaration = Declaration { label: "Naive compaction".into(), locks: EXCLUSIVE, hold_ms: 0 };
        Self { declaration, task: SUMMARY, job: None, proposed: None, failed_on: None }
    }

    pub fn handoff() -> Self {
        let locks = Locks { tail: Some(0), ..EXCLUSIVE };
        let declaration = Declaration { label: "Handoff".into(), locks, hold_ms: 0 };
        Self { declaration, task: BRIEFING, job: None, proposed: None, failed_on: None }
    }

    /// Summarises the blocks before `end` once that is due, and sends the summary when it comes.
    pub fn run(&mut self, view: &View, news: &ToConductor, desk: &mut Desk, end: usize) {
        if let ToConductor::Completion { id, text, error } = news
            && let Some((_, last)) = self.job.take_if(|(job, _)| job == id)
        {
            match text.as_deref().filter(|text| !text.trim().is_empty()) {
                Some(text) if send(view, desk, &last, text) => return self.proposed = Some(last),
                Some(_) => {}
                None => {
                    self.failed_on = Some(last);
                    desk.status(format!(
                        "The summary failed. {}",
                        error.as_deref().unwrap_or("It was empty.")
                    ));
                }
            }
        }
        // Asking again at once could go on for ever, at the user's expense.
        if let ToConductor::Verdict { clamps, .. } = news
            && let Some(last) = self.proposed.take()
            && clamps.iter().flatten().any(|clamp| *clamp != Clamp::Noop)
        {
            self.failed_on = Some(last);
            desk.status("The summary could not be put in place.");
        }
        if let Some((job, _)) = self.job.take_if(|(_, last)| view.index_of(last).is_none()) {
            desk.cancel(job);
        }
        // A preview must not spend the user's money.
        if self.job.is_none() && view.is_over(DUE) && view.head.steering {
            self.begin(view, desk, end);
        } else if self.job.is_none() {
            self.failed_on = None;
            desk.status(format!("Waiting for {DUE}% of the budget, with steering on."));
        }
    }

    fn begin(&mut self, view: &View, desk: &mut Desk, end: usize) {
        let stretches = view.stretches(end, |_| true);
        let last = stretches.last().map(|last| view.blocks[last.end - 1].id.clone());
        if self.failed_on.is_some() && self.failed_on == last {
            return;
        }
        let new = stretches.iter().cloned().flatten().filter(|&at| view.group_at(at).is_none());
        let new: u64 = new.map(|at| view.real(at, view.blocks[at].state.live)).sum();
        let Some(last) = last.filter(|_| new * 100 >= view.head.cap * LEAST_NEWS) else {
            return desk.status(if view.is_over(100) {
                overflow(view)
            } else {
                "Waiting for more to summarise.".into()
            });
        };
        let history: String = stretches.into_iter().map(|stretch| summary::told(view, stretch)).collect();
        match summary::request(view, self.task, &history) {
            Ok(request) => {
                self.job = Some((desk.complete(request), last));
                desk.status("Writing a summary.");
            }
            Err(why) => {
                self.failed_on = Some(last);
                desk.status(why);
            }
        }
    }
}

fn send(view: &View, desk: &mut Desk, last: &str, summary: &str) -> bool {
    let mut sketch = Sketch::new(view);
    let stretches = view.stretches(view.index_of(last).map_or(0, |last| last + 1), |_| true);
    let summary = format!("Notes on the session so far:\n\n{summary}");
    for (stretch, words) in
        stretches.into_iter().zip([summary].into_iter().chain(std::iter::repeat(CONTINUED.into())))
    {
        sketch.group(stretch, words);
    }
    desk.propose(view, sketch.ops)
}

impl Conductor for Rewriter {
    fn declare(&self) -> Declaration {
        self.declaration.clone()
    }

    fn handle(&mut self, view: &View, news: &ToConductor, desk: &mut Desk) {
        self.run(view, news, desk, view.head.tail_from);
    }
}
