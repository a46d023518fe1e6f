//! Once a reply has ended, its tables and its `mermaid` and `diff` fences give way to the components' renderers.

use std::rc::Rc;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::parse::{OPTIONS, without_lone_returns};
use crate::dom::block_at;

/// A larger block stays as it was streamed.
const MAX_LEN: usize = 32 << 10;

/// In one reply.
const MAX_UPGRADES: usize = 16;

#[derive(Clone)]
pub enum Upgradable {
    Table(String),
    Diff(String),
    Diagram(String),
}

/// Draws a block afresh, and calls the function that it is given once the plain block can go.
pub type Upgrade = Rc<dyn Fn(Upgradable, Rc<dyn Fn()>) -> sycamore::web::View>;

pub fn all(blocks: &web_sys::Node, found: Vec<(usize, Upgradable)>, upgrade: &Upgrade) {
    // All are looked up before any changes: positions would move, and each look at the selection would force a layout.
    let unselected = |position| block_at(blocks, position).filter(|plain| !is_selected(plain));
    let found: Vec<_> =
        found.into_iter().filter_map(|(position, block)| Some((unselected(position)?, block))).collect();
    for (plain, block) in found {
        let Some(holder) = plain.owner_document().and_then(|it| it.create_element("div").ok()) else {
            continue;
        };
        holder.set_class_name("upgraded");
        _ = plain.after_with_node_1(&holder);
        sycamore::render_in_scope(|| upgrade(block, Rc::new(move || plain.remove())), &holder);
    }
}

fn is_selected(block: &web_sys::Node) -> bool {
    let selection =
        block.owner_document().and_then(|it| it.get_selection().ok()?).filter(|it| !it.is_collapsed());
    selection.is_some_and(|it| it.contains_node_with_allow_partial_containment(block, true) == Ok(true))
}

/// Each with its position among the reply's blocks.
pub fn find(text: &str) -> Vec<(usize, Upgradable)> {
    if !["|", "mermaid", "diff"].iter().any(|sign| text.contains(sign)) {
        return Vec::new();
    }
    let (mut found, mut depth, mut blocks) = (Vec::new(), 0, 0);
    // Read exactly as it was drawn, or a position could name another block.
    let text = without_lone_returns(text);
    for (event, range) in Parser::new_ext(&text, OPTIONS).into_offset_iter() {
        let is_small = depth == 0 && range.len() <= MAX_LEN && found.len() < MAX_UPGRADES;
        blocks += usize::from(depth == 0);
        match (&event, found.last_mut()) {
            (Event::Start(Tag::Table(_)), _) if is_small => {
                found.push((blocks - 1, Upgradable::Table(text[range].into())))
            }
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), _) if is_small => {
                match &**language {
                    "mermaid" => found.push((blocks - 1, Upgradable::Diagram(String::new()))),
                    "diff" => found.push((blocks - 1, Upgradable::Diff(String::new()))),
                    _ => {}
                }
            }
            (Event::Text(part), Some((block, Upgradable::Diagram(code) | Upgradable::Diff(code))))
                if *block + 1 == blocks =>
            {
                code.push_str(part);
            }
            _ => {}
        }
        depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_carriage_return_moves_no_block() {
        let found = find("one\r\rblock\n\n```diff\n+a\n```");
        assert!(matches!(&found[..], [(1, Upgradable::Diff(code))] if code == "+a\n"));
    }

    #[test]
    fn up_to_16_blocks_of_32_kib_are_upgraded() {
        let of_count = |count| find(&"```diff\n+a\n```\n\n".repeat(count)).len();
        assert_eq!([16, 17].map(of_count), [16, 16]);
        let of_len =
            |len: usize| find(&format!("```diff\n{}\n```", "a".repeat(len - "```diff\n\n```".len()))).len();
        assert_eq!([32 << 10, (32 << 10) + 1].map(of_len), [1, 0]);
    }
}
