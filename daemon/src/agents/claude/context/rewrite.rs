//! Works out the entries that make the conversation in Claude Code's process what a plan says.
//!
//! Invariant: an entry is left out only if the transcript has all that it stands for, or it is reasoning that a
//! change before it has voided.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
};

use pleat_protocol::context::{
    Plan,
    history::{Kind, Message, Part, Role, Text},
};

use super::{
    entry::{Entry, Share},
    window::{Transcript, Unit},
};
use crate::agents::{
    claude::records::chain::Cause,
    route::{Held, Mismatch, Piece, Rewriter},
};

/// One message of the plan's wire.
struct Wanted<'a> {
    /// Absent for a summary.
    unit: Option<&'a Unit>,
    is_folded: bool,
    message: Arc<Message>,
    /// With the words of its riders, if making it anew would lose some that matter.
    anew: Option<Arc<Message>>,
}

/// An entry in the process.
struct Slot {
    /// Absent if the transcript does not have it yet.
    node: Option<usize>,
    is_reasoning: bool,
}

/// What tells one entry that a hook has made from another.
type Gist<'a> = (bool, String, Vec<(Option<&'a str>, &'a str)>);

fn gist(message: &Message) -> Gist<'_> {
    let calls = message.parts.iter().filter(|part| part.call.is_some());
    let calls =
        calls.map(|it| (it.call.as_deref(), if it.kind == Kind::ToolCall { "" } else { it.text.trim() }));
    (message.role == Role::Assistant, words(message).trim().into(), calls.collect())
}

/// An entry has only one text.
pub fn words(message: &Message) -> String {
    let spoken = message.parts.iter().filter(|part| matches!(part.kind, Kind::User | Kind::Text));
    spoken.map(|part| &*part.text).collect::<Vec<_>>().join("\n\n")
}

impl Rewriter for Transcript {
    fn differs(&self, plan: &Plan) -> bool {
        let is_echo = |&node: &usize| self.chain.nodes[node].cause == Cause::Echo;
        let slot = |node| Some(Slot { node: Some(node), is_reasoning: self.entry(node)?.is_reasoning() });
        (!plan.edits.is_empty()
            || self.units.iter().any(|unit| unit.is_birth)
            || self.present.iter().any(is_echo))
            && self.pieces(plan, &self.present.iter().copied().filter_map(slot).collect::<Vec<_>>()).is_some()
    }

    fn rewrite(&self, plan: &Plan, held: &[Held]) -> Result<Option<Vec<Piece>>, Mismatch> {
        let present: HashSet<_> = self.present.iter().copied().collect();
        let slot = |Held { id, is_reasoning }: &Held| Slot {
            node: self.chain.find(id).filter(|node| present.contains(node)),
            is_reasoning: *is_reasoning,
        };
        let slots: Vec<_> = held.iter().map(slot).collect();
        let first = self.present.iter().copied().find(|&node| self.entry(node).is_some());
        // The rest of an earlier rewrite would be taken for new entries, and made a second time.
        let is_behind = self.chain.is_echoing() && slots.last().is_some_and(|slot| slot.node.is_none());
        let begins_alike = slots.first().is_some_and(|slot| slot.node == first);
        if begins_alike && !is_behind { Ok(self.pieces(plan, &slots)) } else { Err(Mismatch) }
    }
}

impl Transcript {
    /// Absent if the slots are as the plan would have them.
    fn pieces(&self, plan: &Plan, slots: &[Slot]) -> Option<Vec<Piece>> {
        let own: HashMap<_, _> =
            self.units.iter().flat_map(|unit| unit.nodes.iter().map(move |&node| (node, unit))).collect();
        let (mut originals, mut made) = (HashMap::new(), HashMap::<_, VecDeque<_>>::new());
        // What is neither an original nor stands for one is none of the plan's business.
        let mut is_foreign = vec![true; slots.len()];
        for (at, slot) in slots.iter().enumerate() {
            let Some(node) = slot.node.map(|node| self.original_of(node)) else { continue };
            match self.entry(node).filter(|_| !self.is_for_steering(node)) {
                Some(_) if own.get(&node).is_some_and(|unit| !unit.is_birth) => {
                    originals.insert(node, at);
                }
                Some(entry) if own.contains_key(&node) || self.chain.nodes[node].cause == Cause::Echo => {
                    made.entry(gist(&entry.message)).or_default().push_back(at)
                }
                _ => continue,
            }
            is_foreign[at] = false;
        }

        let (wire, mut pieces) = (self.wire(plan), Vec::new());
        let (mut is_kept, mut reached, mut changed_from) = (is_foreign.clone(), 0, None);
        for Wanted { unit, is_folded, message, anew } in &wire {
            let mut find = |message| {
                let alike = made.get_mut(&gist(message))?;
                // Only a call's id tells an entry from an earlier one that reads the same.
                if message.parts.iter().all(|part| part.call.is_none()) {
                    alike.drain(..alike.partition_point(|&at| at < reached));
                }
                Some(vec![alike.pop_front()?])
            };
            let whole = unit.filter(|_| !is_folded).and_then(|unit| self.places_of(unit, &originals));
            let kept = whole.or_else(|| find(message)).or_else(|| find(anew.as_ref()?));
            if kept.is_none() {
                changed_from.get_or_insert(reached);
                pieces.push(Piece::Made(anew.as_ref().unwrap_or(message).clone()));
            }
            for at in kept.into_iter().flatten() {
                (is_kept[at], reached) = (true, reached.max(at + 1));
                pieces.push(Piece::Kept(at));
            }
        }
        let changed_from = changed_from.into_iter().chain(is_kept.iter().position(|it| !it)).min()?;
        let carriers = self.carriers();
        let is_void = |slot: &Slot| {
            slot.is_reasoning
                || slot.node.is_some_and(|it| self.is_for_steering(it) && !carriers.contains(&it))
        };
        let mut pieces = with_foreign(pieces, &is_foreign, changed_from);
        pieces
            .retain(|piece| !matches!(*piece, Piece::Kept(at) if at >= changed_from && is_void(&slots[at])));
        Some(pieces)
    }

    fn wire(&self, plan: &Plan) -> Vec<Wanted<'_>> {
        let whole = self.units.iter().map(|unit| {
            let aside =
                unit.nodes.first().and_then(|&first| self.entry(first)).filter(|entry| entry.is_aside);
            let message = aside.map_or_else(|| unit.message.clone(), |entry| Arc::new(entry.message.clone()));
            Wanted { unit: Some(unit), is_folded: false, message, anew: None }
        });
        let fold = |wanted: &mut Wanted<'_>, part: usize, text: &Text| {
            wanted.is_folded = true;
            Arc::make_mut(&mut wanted.message)
                .parts
                .get_mut(part)
                .into_iter()
                .for_each(|it| it.text = text.clone());
        };
        let mut wire = plan.apply(whole, fold, |role, text| {
            let message = Message::new(role, vec![Part::new(None, Kind::Text, text.clone())]);
            Wanted { unit: None, is_folded: true, message: Arc::new(message), anew: None }
        });
        for wanted in &mut wire {
            wanted.anew = wanted.unit.and_then(|unit| self.with_riders(unit, &wanted.message));
        }
        wire
    }

    /// Only a result that was folded at birth can have such riders and still be edited.
    fn with_riders(&self, unit: &Unit, message: &Message) -> Option<Arc<Message>> {
        let words = |&node: &usize| match self.share(node) {
            Share::Rider(rider) => Some(Part::new(None, Kind::User, rider.lasting.as_deref()?)),
            _ => None,
        };
        let riders: Vec<_> = unit.nodes.iter().filter(|_| unit.is_birth).filter_map(words).collect();
        (!riders.is_empty())
            .then(|| Arc::new(Message::new(message.role, [&message.parts[..], &riders].concat())))
    }

    /// Absent if any of it is missing, other than reasoning, which cannot be brought back.
    fn places_of(&self, unit: &Unit, originals: &HashMap<usize, usize>) -> Option<Vec<usize>> {
        let is_needed = |entry: &Entry| !entry.is_reasoning() && !entry.message.parts.is_empty();
        let wanted =
            |node: &&usize| originals.contains_key(node) || self.entry(**node).is_some_and(is_needed);
        unit.nodes.iter().filter(wanted).map(|node| originals.get(node).copied()).collect()
    }

    /// The entries whose riders would be missed.
    fn carriers(&self) -> HashSet<usize> {
        let (mut carriers, mut latest) = (HashSet::new(), None);
        for &node in &self.present {
            match self.share(node) {
                Share::Entry(_) => latest = Some(node),
                Share::Rider(rider) if rider.lasting.is_some() => carriers.extend(latest),
                _ => {}
            }
        }
        carriers
    }
}

/// All before the first change stays as it stands. After it, a foreign entry goes before the next that is kept.
fn with_foreign(pieces: Vec<Piece>, is_foreign: &[bool], changed_from: usize) -> Vec<Piece> {
    let mut all: Vec<_> = (0..changed_from).map(Piece::Kept).collect();
    let mut foreign = (changed_from..is_foreign.len()).filter(|&at| is_foreign[at]).peekable();
    for piece in pieces {
        match piece {
            Piece::Kept(at) if at < changed_from => {}
            Piece::Kept(at) => {
                all.extend(std::iter::from_fn(|| foreign.next_if(|&it| it < at)).map(Piece::Kept));
                all.push(piece);
            }
            Piece::Made(_) => all.push(piece),
        }
    }
    all.into_iter().chain(foreign.map(Piece::Kept)).collect()
}
