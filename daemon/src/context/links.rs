//! Which row of the transcript a block stands for.

use std::collections::HashMap;

use pleat_protocol::{
    context::{Block, digest::excerpt, history::Kind},
    id::EntryId,
};

use crate::store::Landmark;

/// In characters: enough to tell texts apart, and little enough that a row has it even if its block goes on.
pub const WORDS_LEN: usize = 400;
const COMPARED_LEN: usize = 60;

/// For a call that has no key but its entry.
pub fn own_key(entry: EntryId) -> String {
    format!("entry-{entry}")
}

/// For each block. Rows and blocks that read alike are paired from the end, since a compaction takes the oldest.
pub fn entries(blocks: &[Block], landmarks: &[Landmark]) -> Vec<Option<EntryId>> {
    let mut rows: HashMap<(Kind, String), Vec<EntryId>> = HashMap::new();
    for Landmark { entry, kind, words } in landmarks {
        let said = |kind| vec![(kind, excerpt(words, COMPARED_LEN))];
        // An agent may put the tool's name before the model's id.
        let keys = [words.rsplit("__").next().unwrap_or(words).to_owned(), own_key(*entry)];
        let names = match kind.as_str() {
            "prompt" => said(Kind::User),
            "text" => said(Kind::Text),
            "thinking" => said(Kind::Thinking),
            "tool" => keys
                .iter()
                .flat_map(|key| [(Kind::ToolCall, key.clone()), (Kind::ToolResult, key.clone())])
                .collect(),
            _ => Vec::new(),
        };
        names.into_iter().for_each(|name| rows.entry(name).or_default().push(*entry));
    }
    let mut find = |block: &Block| {
        let part = block.original();
        let words = match &part.call {
            Some(call) => call.rsplit("__").next().unwrap_or(call).to_owned(),
            None => excerpt(&part.text, COMPARED_LEN),
        };
        rows.get_mut(&(block.kind, words))?.pop()
    };
    let mut entries: Vec<_> = blocks.iter().rev().map(&mut find).collect();
    entries.reverse();
    entries
}

/// A block with no row of its own, such as a call that draws, leads to the nearest one of its turn.
pub fn entry_near(blocks: &[Block], entries: &[Option<EntryId>], at: usize) -> Option<EntryId> {
    let turn = blocks.get(at)?.turn;
    let is_of_turn = |near: &usize| blocks[*near].turn == turn;
    let (earlier, later) = ((0..=at).rev().take_while(is_of_turn), (at..blocks.len()).take_while(is_of_turn));
    earlier.chain(later).find_map(|near| entries[near])
}

/// A call's row leads to its result, which is what can be folded. A row with no block of its own, such as a command
/// within a script, leads to the first result or text after it, unless a compaction has taken all before it.
pub fn block_of(blocks: &[Block], entries: &[Option<EntryId>], entry: EntryId) -> Option<usize> {
    entries.iter().rposition(|linked| *linked == Some(entry)).or_else(|| {
        let before = entries.iter().rposition(|linked| linked.is_some_and(|linked| linked < entry))?;
        let mut unlinked = (before + 1..blocks.len()).take_while(|&at| entries[at].is_none());
        unlinked.find(|&at| blocks[at].kind == Kind::ToolResult).or(Some(before))
    })
}
