//! How the log tells what was done.

use pleat_protocol::context::{Engine, history::Kind, op::Op};

/// More ops than this in one transaction are counted, and not listed.
const MAX_LISTED: usize = 3;

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `engine` has the blocks that the ops name.
pub fn of_ops(engine: &Engine, ops: &[Op]) -> String {
    let mut told: Vec<_> = ops.iter().take(MAX_LISTED).map(|op| of_op(engine, op)).collect();
    let more = ops.len().saturating_sub(MAX_LISTED);
    told.extend((more > 0).then(|| format!("and made {}", counted(more, "more change"))));
    told.join(", ")
}

fn of_op(engine: &Engine, op: &Op) -> String {
    let block = |id: &str| {
        let at = engine.index_of(id).or_else(|| Some(engine.group_named(id)?.blocks.start));
        at.map(|at| &engine.blocks()[at])
    };
    let turn = |id: &str| block(id).map_or(0, |block| block.turn);
    let it = match op.target().and_then(|id| block(id)) {
        Some(block) => match (block.kind, block.tool.as_deref().unwrap_or("tool")) {
            (Kind::ToolCall, tool) => format!("the {tool} call of turn {}", block.turn),
            (Kind::ToolResult, tool) => format!("the {tool} result of turn {}", block.turn),
            (Kind::User, _) => format!("the prompt of turn {}", block.turn),
            (kind, _) => format!("the {} of turn {}", kind.word(), block.turn),
        },
        None => "a block".into(),
    };
    match op {
        Op::Fold { digest: Some(_), .. } | Op::Replace { .. } => format!("wrote a digest for {it}"),
        Op::Fold { .. } => format!("folded {it}"),
        Op::Unfold { .. } => format!("unfolded {it}"),
        Op::Pin { .. } => format!("kept {it} open"),
        Op::Unpin { .. } | Op::Auto { .. } => format!("let go of {it}"),
        Op::Group { first, last, .. } if turn(first) == turn(last) => {
            format!("grouped blocks of turn {}", turn(first))
        }
        Op::Group { first, last, .. } => format!("grouped turns {} to {}", turn(first), turn(last)),
        Op::Summarise { id, .. } => format!("changed the summary of the group at turn {}", turn(id)),
        Op::Ungroup { id } => format!("undid the group at turn {}", turn(id)),
        Op::FoldGroup { id } => format!("folded the group at turn {}", turn(id)),
        Op::UnfoldGroup { id } => format!("opened the group at turn {}", turn(id)),
        Op::ResetAll => "reset every fold".into(),
    }
}
