//! Keeps under the cap at the lowest bill, with no model, and hides nothing that the agent cannot recall.
//!
//! A token costs a cache write once and a cache read on every later request, and an edit writes all after it again. So
//! bulk is folded before it is ever sent, and old blocks go in rare large batches: when the cap calls for one, when one
//! pays for itself at once, or when the cache has expired anyway.

use std::collections::HashSet;

use pleat_protocol::context::{Reasoning, Rules, history::Kind};

use super::overflow;
use crate::{
    reads,
    seat::{Conductor, Desk},
    sketch::{LEAST_SAVING, Sketch, ends_of},
    view::View,
    wire::{Declaration, Reach, ToConductor},
};

/// Output from this size on is bulk, of which the ends are kept: this many bytes.
const BULK: u32 = 2_000;
const ENDS_LEN: usize = 1_600;

/// In percent of the cap: when a batch is due, which leaves room for an estimate's error; and what a batch keeps of the
/// newest blocks before the tail.
const DUE: u64 = 90;
const KEPT: u64 = 10;

/// In percent of the cap. Above this, in blocks that no batch can reach, every fresh result is folded.
const CROWDED: u64 = 75;

/// A batch that the cap does not call for must save this many tokens, and pay for itself within so many requests.
const LARGE_BATCH: u64 = 40_000;
const SOON: u64 = 5;

/// With no cache to lose, a batch need save only this many.
const SMALL_BATCH: u64 = 4_000;

pub struct Frugal;

impl Conductor for Frugal {
    fn declare(&self) -> Declaration {
        Declaration { label: "Frugal".into(), hold_ms: 1_000, ..Declaration::default() }
    }

    fn handle(&mut self, view: &View, _: &ToConductor, desk: &mut Desk) {
        let departure = desk.departure.clone();
        // Waiting for the request loses nothing, and tells whether the cache is still there.
        if departure.is_some() || view.head.live > view.head.cap {
            let (reach, is_cold) =
                departure.as_ref().map_or((Reach::All, false), |it| (it.reach, it.cache_expired));
            let mut sketch = Sketch::new(view);
            if departure.is_some() {
                fold_bulk(&mut sketch);
            }
            if reach != Reach::BirthFolds
                && let Some(batch) = batch(&sketch, reach, is_cold)
            {
                sketch = batch;
            }
            if departure.is_some() {
                make_room(&mut sketch, reach);
            }
            if desk.propose(view, sketch.ops) {
                return;
            } else if view.head.live > view.head.cap {
                return desk.status(overflow(view));
            }
        }
        if view.head.live <= view.head.cap {
            desk.status("Under budget.");
        }
    }
}

/// A file that the agent has asked for is left whole, since it would only recall it.
fn fold_bulk(sketch: &mut Sketch<'_>) {
    let view = sketch.view;
    for (at, block) in
        view.blocks.iter().enumerate().filter(|(_, it)| !it.state.sent && it.state.digest.is_none())
    {
        let is_bulk = block.kind == Kind::ToolResult && block.tokens >= BULK && !reads::is_recalled(block);
        if is_bulk && reads::read_by(view, at).is_none() {
            sketch.fold(at, Some(ends_of(&block.text, ENDS_LEN)), LEAST_SAVING);
        }
    }
}

fn batch<'a>(sketch: &Sketch<'a>, reach: Reach, is_cold: bool) -> Option<Sketch<'a>> {
    let (view, head) = (sketch.view, &sketch.view.head);
    let headroom = if reach == Reach::LastChance { largest_recent_turn(sketch) } else { 0 };
    let due = (head.cap * DUE / 100).saturating_sub(headroom + uncounted(sketch));
    let old = sketch.size(0..head.tail_from);
    if sketch.live <= due && old < if is_cold { SMALL_BATCH } else { LARGE_BATCH } {
        return None;
    }
    let mut batch = sketch.clone();
    fold_superseded_reads(&mut batch);
    let target =
        (sketch.live.saturating_sub(old) + (head.cap * KEPT / 100).min(LARGE_BATCH / 4)).min(due * 3 / 4);
    batch.squeeze(target, due * DUE / 100);

    let saved = sketch.live.saturating_sub(batch.live);
    let rules =
        Rules { reasoning: Reasoning::Kept, cache_read: head.cache_read, cache_write: head.cache_write };
    let pays_back = rules.pays_back(sketch.size(batch.first..view.blocks.len()), saved as i64);
    let is_wanted = match () {
        () if sketch.live + uncounted(sketch) > head.cap => saved > 0,
        // Each small batch would rewrite the whole tail again.
        () if sketch.live > due => saved >= head.cap / 20,
        () if is_cold => saved >= SMALL_BATCH,
        () => saved >= LARGE_BATCH && pays_back.is_some_and(|requests| requests <= SOON),
    };
    is_wanted.then_some(batch)
}

/// A file that has since been read whole again says nothing that the model needs.
fn fold_superseded_reads(sketch: &mut Sketch<'_>) {
    let (view, mut newer) = (sketch.view, HashSet::new());
    for at in (0..view.blocks.len()).rev() {
        let is_shown = !sketch.is_grouped(at) && view.blocks[at].state.digest.is_none();
        let Some(read) = is_shown.then(|| reads::read_by(view, at)).flatten() else { continue };
        if newer.contains(&read.path) && at < view.head.tail_from {
            sketch.fold(
                at,
                Some(format!("An earlier read of {}, which was read again later.", read.path)),
                LEAST_SAVING,
            );
        }
        newer.extend(read.is_whole.then_some(read.path));
    }
}

/// The tail cannot be folded once it is sent, so this is the only time to keep it from filling the cap.
fn make_room(sketch: &mut Sketch<'_>, reach: Reach) {
    let head = &sketch.view.head;
    let (pending, reclaimable) = match reach {
        Reach::BirthFolds => (head.in_effect.saturating_sub(head.live), 0),
        Reach::All | Reach::LastChance => (0, sketch.size(0..head.tail_from)),
    };
    let limit = (head.cap * CROWDED / 100 + reclaimable).min(head.cap);
    sketch.birth_fold_down_to(limit.saturating_sub(pending + uncounted(sketch)));
}

/// What the blocks that the provider has yet to count will probably add to their estimate.
fn uncounted(sketch: &Sketch<'_>) -> u64 {
    let head = &sketch.view.head;
    sketch.size(head.counted..sketch.view.blocks.len()) * head.ratio.saturating_sub(1000) / 1000
}

fn largest_recent_turn(sketch: &Sketch<'_>) -> u64 {
    let (blocks, mut end) = (&sketch.view.blocks, sketch.view.blocks.len());
    let turns = blocks.chunk_by(|one, next| one.turn == next.turn).rev().take(3).map(|turn| {
        end -= turn.len();
        (end..end + turn.len()).map(|at| sketch.view.real(at, blocks[at].state.live)).sum()
    });
    turns.max().unwrap_or(0).min(sketch.view.head.cap / 2)
}
