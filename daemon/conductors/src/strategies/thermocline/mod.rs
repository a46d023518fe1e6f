//! Ranks old blocks by how much they matter to the tail, and steps the coldest down a ladder, in batches. A batch is
//! prepared at 80% of the cap, committed as one transaction by 90%, and aims for 70%.

mod ladder;
mod scorer;

use std::collections::HashMap;

use pleat_protocol::context::{Locks, history::Text};

use self::{
    ladder::{Heat, Ladder, Need},
    scorer::{Question, Scored, Scorer},
};
use super::{overflow, summary};
use crate::{
    seat::{Conductor, Desk},
    sketch::Sketch,
    view::View,
    wire::{Completion, Declaration, MAX_COMPLETIONS, ToConductor},
};

/// In percent of the cap.
const PREPARE: u64 = 80;
const COMMIT: u64 = 90;
const AIM: u64 = 70;

/// Summaries for one batch. Any more steps make do with the engine's words.
const MAX_SUMMARIES: usize = 12;

pub struct Thermocline {
    scorer: Scorer,
    /// What the latest batch went by.
    ranking: String,
    heat: HashMap<Text, Heat>,
    batch: Option<Batch>,
    /// What the latest batch left. If that is above its aim, the next waits until as much has been added as usual.
    left: u64,
}

#[derive(Default)]
struct Batch {
    wanted: Vec<Need>,
    asked: Vec<(u64, Need)>,
    written: HashMap<Need, String>,
}

impl Thermocline {
    pub fn new(scorer: &[String]) -> Self {
        let scorer = Scorer::new(scorer);
        let ranking = format!("Scorer: {}.", scorer.name());
        Self { scorer, ranking, heat: HashMap::new(), batch: None, left: 0 }
    }

    /// Returns whether it could. It waits for an outside scorer until the batch is due.
    fn rank(&mut self, view: &View) -> bool {
        let (old, tail) = view.blocks.split_at(view.head.tail_from);
        let question = || Question {
            tail: if tail.is_empty() { &old[old.len().saturating_sub(8)..] } else { tail }
                .iter()
                .flat_map(|block| [block.as_sent(), "\n"])
                .collect(),
            blocks: (old.iter().enumerate().filter(|(at, _)| view.group_at(*at).is_none()))
                .map(|(_, block)| Scored { id: block.id.clone(), text: block.text.clone() })
                .collect(),
        };
        let (name, scores) = (self.scorer.name(), self.scorer.poll(question));
        let Some(scores) = scores.or_else(|| view.is_over(COMMIT).then(|| Err("it is still at work".into())))
        else {
            return false;
        };
        self.scorer.give_up();
        self.ranking = match &scores {
            Ok(_) => format!("Scorer: {name}."),
            Err(why) => format!("Going by age, without {name}: {why}."),
        };
        let by_age =
            |_| (0..).zip(old).map(|(n, it)| (it.id.clone(), n as f32 / old.len() as f32 / 2.0)).collect();
        for (id, score) in scores.unwrap_or_else(by_age) {
            self.heat.entry(id).or_default().measure(score);
        }
        true
    }

    fn prepare(&mut self, view: &View) {
        let written = HashMap::new();
        let mut ladder = Ladder::new(view, &self.heat, &written, true);
        ladder.descend(view.head.cap * AIM / 100);
        // A preview must not spend the user's money.
        let wanted =
            ladder.needs.into_iter().take(if view.head.steering { MAX_SUMMARIES } else { 0 }).rev().collect();
        self.batch = Some(Batch { wanted, ..Batch::default() });
    }

    fn commit(&mut self, view: &View, desk: &mut Desk) -> bool {
        let Batch { asked, written, .. } = self.batch.take().unwrap_or_default();
        asked.into_iter().for_each(|(id, _)| desk.cancel(id));
        let (mut ladder, aim) = (Ladder::new(view, &self.heat, &written, false), view.head.cap * AIM / 100);
        ladder.descend(aim);
        let mut sketch = ladder.sketch;
        if sketch.live > view.head.cap {
            force(&mut sketch);
        }
        self.left = sketch.live;
        desk.propose(view, sketch.ops)
    }
}

/// Over the cap there is no time for a model, nor room for what is warm.
fn force(sketch: &mut Sketch<'_>) {
    let cap = sketch.view.head.cap;
    sketch.squeeze(cap * AIM / 100, cap);
}

impl Batch {
    fn ask(&mut self, view: &View, desk: &mut Desk) {
        while self.asked.len() < MAX_COMPLETIONS
            && let Some(need) = self.wanted.pop()
        {
            let task = format!(
                "Summarise this in at most {} words. Keep every path, name and number that may matter.",
                need.words()
            );
            let request = need
                .blocks(view)
                .and_then(|blocks| summary::request(view, &task, &need.text(view, blocks)).ok());
            let short =
                |request: Completion| Completion { max_tokens: request.max_tokens.min(2_000), ..request };
            self.asked.extend(request.map(|request| (desk.complete(short(request)), need)));
        }
    }
}

impl Conductor for Thermocline {
    fn declare(&self) -> Declaration {
        Declaration {
            label: "Thermocline".into(),
            locks: Locks { human_steering: true, ..Locks::default() },
            hold_ms: 200,
        }
    }

    fn handle(&mut self, view: &View, news: &ToConductor, desk: &mut Desk) {
        match (news, &mut self.batch) {
            (ToConductor::Resync, _) => {
                self.batch
                    .take()
                    .into_iter()
                    .flat_map(|batch| batch.asked)
                    .for_each(|(id, _)| desk.cancel(id));
                (self.heat, self.left) = Default::default();
                self.scorer.give_up();
            }
            (ToConductor::StateChanged { recalled, .. }, _) => {
                recalled.iter().for_each(|id| self.heat.entry(id.clone()).or_default().recall());
            }
            (ToConductor::Completion { id, text, .. }, Some(batch)) => {
                let need = batch.asked.extract_if(.., |(asked, _)| asked == id).next().map(|(_, need)| need);
                batch.written.extend(need.zip(text.clone().filter(|text| !text.trim().is_empty())));
            }
            _ => {}
        }
        let is_new = view.head.live >= self.left + view.head.cap * (PREPARE - AIM) / 100;
        if self.batch.is_none() && view.is_over(PREPARE) && is_new && self.rank(view) && !view.is_over(100) {
            self.prepare(view);
        }
        let is_ready = self.batch.as_mut().is_some_and(|batch| {
            batch.ask(view, desk);
            // Those who wait for no request can wait for the summaries.
            batch.asked.is_empty() || view.is_over(COMMIT) && desk.departure.is_some()
        });
        if (is_ready || view.head.live > view.head.cap) && self.commit(view, desk) {
            return;
        }
        let doing = match &self.batch {
            _ if view.head.live > view.head.cap => overflow(view),
            Some(_) => "Preparing summaries.".into(),
            None => format!("Waiting for {PREPARE}% of the budget."),
        };
        desk.status(format!("{doing} {}", self.ranking));
    }
}
