//! Meets each large result at the door: it is folded before the model has seen it, or never.

use std::collections::HashSet;

use pleat_protocol::context::history::{Kind, Text};

use crate::{
    reads,
    seat::{Conductor, Desk},
    skeleton::{self, Skeleton},
    sketch::Sketch,
    view::View,
    wire::{Declaration, ToConductor},
};

const LARGE: u32 = 1_500;

/// In percent of the file.
const LARGEST_SKELETON: u64 = 60;

#[derive(Default)]
pub struct Doorman {
    /// The fresh results that have had their one look.
    met: HashSet<Text>,
}

impl Conductor for Doorman {
    fn declare(&self) -> Declaration {
        Declaration { label: "Doorman".into(), hold_ms: 150, ..Declaration::default() }
    }

    fn handle(&mut self, view: &View, news: &ToConductor, desk: &mut Desk) {
        if let ToConductor::WireDeparting(departure) = news {
            let mut sketch = Sketch::new(view);
            self.met.retain(|id| departure.fresh.contains(id));
            for (at, block) in view.blocks.iter().enumerate().filter(|(_, block)| !block.state.sent) {
                let is_large = block.kind == Kind::ToolResult && !block.is_error && block.tokens >= LARGE;
                if is_large && !reads::is_recalled(block) && self.met.insert(block.id.clone()) {
                    match skeleton::of_result(view, at, LARGEST_SKELETON) {
                        Skeleton::NotCode => sketch.fold(at, None, 1),
                        Skeleton::Text(text) => sketch.fold(at, Some(text), 1),
                        Skeleton::TooLarge => false,
                    };
                }
            }
            desk.propose(view, sketch.ops);
        }
        let folded =
            view.blocks.iter().filter(|block| block.state.digest.is_some() && !block.state.held).count();
        desk.status(format!("Results folded at the door: {folded}."));
    }
}
