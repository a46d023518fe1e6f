//! The engine as it is stored.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Dials, Engine, Group, block::Marks};
use crate::context::history::{Message, Preamble};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub preamble: Preamble,
    pub messages: Vec<Arc<Message>>,
    pub saved: Saved,
}

/// All but the agent's own text, which is large and changes only at its end. Fields may only be added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    dials: Dials,
    /// By the block's index.
    marks: Vec<(usize, Marks)>,
    groups: Vec<Group>,
}

impl Engine {
    pub fn saved(&self) -> Saved {
        let marks = self.log.blocks.iter().map(|block| &block.marks).enumerate();
        let marks =
            marks.filter(|(_, marks)| **marks != Marks::default()).map(|(at, marks)| (at, marks.clone()));
        Saved { dials: self.dials.clone(), marks: marks.collect(), groups: self.groups.clone() }
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot { preamble: self.preamble.clone(), messages: self.log.messages.clone(), saved: self.saved() }
    }

    /// Whatever does not fit the messages is left out.
    pub fn restore(Snapshot { preamble, messages, saved }: Snapshot) -> Self {
        let mut engine = Self { dials: saved.dials, preamble, ..Self::default() };
        messages.into_iter().for_each(|message| engine.log.push(message));
        engine.log.blocks.iter_mut().for_each(|block| block.marks.is_fresh = false);
        for (at, marks) in saved.marks {
            if let Some(block) = engine.log.blocks.get_mut(at) {
                block.set_marks(marks);
            }
        }
        for mut group in saved.groups {
            let free = engine.groups.last().map_or(0, |last| last.blocks.end)..engine.log.blocks.len();
            if free.start <= group.blocks.start
                && group.blocks.start < group.blocks.end
                && group.blocks.end <= free.end
            {
                engine.describe(&mut group);
                engine.groups.push(group);
            }
        }
        engine.measure();
        engine.reshape();
        engine
    }
}
