//! What the agent can reach by the codes that it has read in tags.

use super::{Block, Engine};
use crate::context::{digest, history::Kind, op::Op};

/// A folded block or group that a code names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// With its index.
    Block(usize),
    Group(usize),
}

impl Engine {
    /// Several if codes collide.
    pub fn resolve(&self, code: &str) -> Vec<Reach> {
        let is_named = |id: &str| digest::code(id) == code;
        let is_reachable =
            |at, block: &Block| block.is_tagged() && is_named(&block.id) && !self.is_in_folded_group(at);
        let blocks = self.log.blocks.iter().enumerate().filter(|&(at, block)| is_reachable(at, block));
        let groups = self.groups.iter().enumerate();
        let groups = groups.filter(|(_, group)| group.is_folded && group.is_tagged() && is_named(&group.id));
        blocks.map(|(at, _)| Reach::Block(at)).chain(groups.map(|(at, _)| Reach::Group(at))).collect()
    }

    pub fn unfolding(&self, reach: Reach) -> Op {
        match reach {
            Reach::Block(at) => Op::Unfold { id: self.log.blocks[at].id.to_string() },
            Reach::Group(at) => Op::UnfoldGroup { id: self.groups[at].id.to_string() },
        }
    }

    /// A block's own text, or a group's members joined.
    pub fn recall(&self, reach: Reach) -> String {
        match reach {
            Reach::Block(at) => self.log.blocks[at].original().recalled().to_string(),
            Reach::Group(at) => {
                let members = self.log.blocks[self.groups[at].blocks.clone()].iter();
                members.map(recalled_member).collect::<Vec<_>>().join("\n\n")
            }
        }
    }
}

fn recalled_member(block: &Block) -> String {
    let text = block.digest().filter(|_| block.is_authored()).unwrap_or(block.original().recalled());
    let tool = block.tool.as_deref().unwrap_or("tool");
    match block.kind {
        Kind::System | Kind::User => format!("[user]\n{text}"),
        Kind::Text => format!("[assistant]\n{text}"),
        Kind::Thinking => format!("[thinking]\n{text}"),
        Kind::ToolCall => format!("[{tool} call]\n{text}"),
        Kind::ToolResult => format!("[{tool} result]\n{text}"),
    }
}
