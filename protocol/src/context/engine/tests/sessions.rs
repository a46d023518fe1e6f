//! Generates what can happen to an engine, awkward histories included.

use proptest::{prelude::*, sample::Index};

use super::*;
use crate::context::{digest, history::Obstacle};

/// Two ids with one code.
pub const COLLIDING: [&str; 2] = ["costarring", "liquid"];

#[derive(Clone, Debug)]
pub enum Step {
    Append(Vec<Sketch>),
    /// Removes this message, or all up to it, or all from it on, or rewrites its text.
    Rebuild(Index, u8),
    Ops {
        actor: Actor,
        age: Option<u64>,
        ops: Vec<(u8, Index, u8, u8)>,
    },
    Change(Change),
    Count(u64),
}

#[derive(Clone, Debug)]
pub enum Sketch {
    Prompt {
        len: usize,
        is_durable: bool,
    },
    /// With whether each call is answered.
    Reply {
        len: usize,
        thinking: Option<bool>,
        calls: Vec<bool>,
        results_together: bool,
        id: u8,
    },
    Blockless(Role),
    Orphan,
}

fn sketch() -> impl Strategy<Value = Sketch> {
    let len = || prop_oneof![1 => Just(0), 6 => 1..40_usize, 2 => 100..400_usize];
    let calls = prop::collection::vec(prop::bool::weighted(0.93), 0..4);
    let reply = (len(), any::<Option<bool>>(), calls, any::<bool>(), 0..20_u8);
    prop_oneof![
        6 => (len(), prop::bool::weighted(0.9)).prop_map(|(len, is_durable)| Sketch::Prompt { len, is_durable }),
        12 => reply.prop_map(|(len, thinking, calls, results_together, id)| {
            Sketch::Reply { len, thinking, calls, results_together, id }
        }),
        1 => prop_oneof![Just(Role::User), Just(Role::System)].prop_map(Sketch::Blockless),
        1 => Just(Sketch::Orphan),
    ]
}

fn change() -> impl Strategy<Value = Change> {
    let locks = (prop::bool::weighted(0.3), any::<bool>(), prop::option::weighted(0.3, 0..200_u64));
    let reasoning = prop_oneof![Just(Reasoning::Kept), Just(Reasoning::Dropped), Just(Reasoning::Rejected)];
    prop_oneof![
        2 => prop::bool::weighted(0.8).prop_map(Change::Steering),
        1 => (0..5_000_u64).prop_map(Change::Budget),
        3 => prop_oneof![Just(0), 1..400_u64].prop_map(Change::Tail),
        1 => (0..5_000_u64).prop_map(Change::Window),
        1 => reasoning.prop_map(|reasoning| Change::Rules(Rules { reasoning, ..Rules::USUAL })),
        4 => Just(Change::Departed),
        2 => locks.prop_map(|(human_steering, agent_unfold, tail)| {
            Change::Attach(Claim { conductor: "any".into(), locks: Locks { human_steering, agent_unfold, tail } })
        }),
        2 => Just(Change::Detach),
    ]
}

pub fn steps() -> impl Strategy<Value = Vec<Step>> {
    let actor = prop_oneof![3 => Just(Actor::Human), 3 => Just(Actor::Conductor), 1 => Just(Actor::Agent)];
    let ops = prop::collection::vec((0..19_u8, any::<Index>(), 0..8_u8, 0..7_u8), 1..4);
    let step = prop_oneof![
        4 => prop::collection::vec(sketch(), 1..4).prop_map(Step::Append),
        1 => (any::<Index>(), 0..4_u8).prop_map(|(at, how)| Step::Rebuild(at, how)),
        14 => (actor, prop::option::weighted(0.3, 0..4_u64), ops).prop_map(|(actor, age, ops)| Step::Ops { actor, age, ops }),
        4 => change().prop_map(Step::Change),
        1 => (0..3_000_u64).prop_map(Step::Count),
    ];
    let opening = (prop::collection::vec(sketch(), 3..12), 0..150_u64);
    (opening, prop::collection::vec(step, 0..40)).prop_map(|((sketches, tail), steps)| {
        let opening =
            [Step::Change(Change::Steering(true)), Step::Change(Change::Tail(tail)), Step::Append(sketches)];
        opening.into_iter().chain(steps).collect()
    })
}

/// The agent's side.
#[derive(Default)]
pub struct Agent {
    pub messages: Vec<Arc<Message>>,
    made: usize,
}

impl Agent {
    pub fn append(&mut self, sketch: &Sketch) {
        self.made += 1;
        let n = self.made;
        let text = |name: &str, len: usize| {
            if len == 0 { String::new() } else { format!("<{name}{n}>{}", "é語 \n".repeat(len)) }
        };
        match *sketch {
            Sketch::Prompt { len, is_durable } => {
                let id = is_durable.then(|| format!("u{n}").into());
                self.messages.push(message(Role::User, [Part::new(id, Kind::User, text("u", len))]));
            }
            Sketch::Reply { len, thinking, ref calls, results_together, id } => {
                let thought = thinking.map(|is_signed| Part {
                    fixed: is_signed.then_some(Obstacle::Signed),
                    ..said(&format!("k{n}"), Kind::Thinking, &text("k", 9))
                });
                let id = match id {
                    0 => None,
                    1 | 2 => Some(COLLIDING[usize::from(id) - 1].into()),
                    _ => Some(format!("t{n}").into()),
                };
                let key = |call| format!("call{n}-{call}");
                let made = (0..calls.len()).map(|call| Part::call(&key(call), "Bash", "{}"));
                let parts =
                    thought.into_iter().chain([Part::new(id, Kind::Text, text("t", len))]).chain(made);
                self.messages.push(message(Role::Assistant, parts.collect::<Vec<_>>()));
                let answered = calls.iter().enumerate().filter(|(_, is_answered)| **is_answered);
                let results: Vec<_> = answered
                    .map(|(call, _)| Part::result(&key(call), text(&format!("r{call}-"), len), call == 2))
                    .collect();
                let together = results.chunks(if results_together { 4 } else { 1 });
                self.messages.extend(together.map(|parts| message(Role::User, parts)));
            }
            Sketch::Blockless(role) => {
                let stays = (role == Role::System).then_some(Obstacle::Instructions);
                self.messages.push(Arc::new(Message {
                    other_tokens: 30,
                    stays,
                    ..Message::new(role, Vec::new())
                }));
            }
            Sketch::Orphan => {
                self.messages.push(message(Role::User, [Part::result(&format!("lost{n}"), "?", false)]))
            }
        }
    }

    pub fn rebuild(&mut self, at: &Index, how: u8) {
        let Some(at) = (!self.messages.is_empty()).then(|| at.index(self.messages.len())) else { return };
        match how {
            0 => drop(self.messages.remove(at)),
            1 => drop(self.messages.drain(..at)),
            2 => self.messages.truncate(at),
            _ => {
                let parts = &mut Arc::make_mut(&mut self.messages[at]).parts;
                parts.iter_mut().for_each(|part| part.text = format!("{} (cut)", part.text).into());
            }
        }
    }
}

pub fn op(engine: &Engine, &(kind, ref at, span, words): &(u8, Index, u8, u8)) -> Op {
    let blocks = engine.blocks();
    let at = at.index(blocks.len() + 2);
    let name =
        |at: usize| blocks.get(at).map_or(["sys:0", "nothing"][at % 2].into(), |block| block.id.to_string());
    let (id, last) = (name(at), name((at + usize::from(span)).min(blocks.len().saturating_sub(1))));
    let group = engine.groups().get(usize::from(span) % engine.groups().len().max(1));
    let group = group.map_or(id.clone(), |group| group.id.to_string());
    let words = |id: &str| match words {
        0 => Some(" ".into()),
        1 => Some("in my words".into()),
        2 => Some(digest::tagged(id, &digest::tagged("other", "in my words"))),
        3 => Some(digest::tagged(id, "")),
        _ => None,
    };
    match kind {
        0..=4 => Op::Fold { digest: words(&id), id },
        5 => Op::Replace { text: words(&id).unwrap_or_default(), is_recoverable: span % 2 == 0, id },
        6 | 7 => Op::Unfold { id },
        8 => Op::Pin { id },
        9 => Op::Unpin { id },
        10 => Op::Auto { id },
        11..=13 => Op::Group { summary: words(&Engine::group_id(&id)), first: id, last },
        14 => Op::Summarise { summary: words(&group), id: group },
        15 => Op::Ungroup { id: group },
        16 => Op::FoldGroup { id: group },
        17 => Op::UnfoldGroup { id: group },
        _ if span == 0 => Op::ResetAll,
        _ => Op::Fold { id, digest: None },
    }
}
