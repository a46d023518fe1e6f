//! Terminal output: its colours are honoured, and no code in it can hide, move or overwrite text.

use crate::{
    text::{in_pieces, reveal},
    tree::{Node, classed},
};

const ESCAPE: char = '\x1b';

/// Each is an element. Past this many, the rest of an output is plain.
const MAX_STYLED_RUNS: usize = 20_000;

/// In bytes. A longer sequence is shown as the text that it is.
const MAX_SEQUENCE_LEN: usize = 512;

#[derive(Clone, Copy, Default, PartialEq)]
struct Style {
    /// Among the theme's sixteen.
    colour: Option<u8>,
    background: Option<u8>,
    /// Bit `n` is set by code `n`: bold, dim, italic, underlined and so on.
    effects: u16,
}

pub fn coloured(output: &str) -> Vec<Node> {
    let (mut style, mut room) = (Style::default(), MAX_STYLED_RUNS);
    // A progress bar's every state gets a line.
    in_pieces(&output.replace("\r\n", "\n").replace('\r', "\n"), &mut |piece| {
        let (mut nodes, mut rest) = (Vec::new(), piece);
        while !rest.is_empty() {
            if let Some((sequence, after)) = split_sequence(rest) {
                if let Some(codes) = sequence.strip_prefix("\x1b[").and_then(|codes| codes.strip_suffix('m'))
                {
                    style.apply(codes);
                }
                rest = after;
                continue;
            }
            let len =
                rest.bytes().skip(1).position(|byte| byte == ESCAPE as u8).map_or(rest.len(), |at| at + 1);
            let text = reveal(&rest[..len]);
            rest = &rest[len..];
            if style != Style::default() && room > 0 {
                room -= 1;
                nodes.push(style.around(text));
            } else if let Some(Node::Text(before)) = nodes.last_mut() {
                before.push_str(&text);
            } else {
                nodes.push(Node::Text(text));
            }
        }
        nodes
    })
}

/// Splits off the escape sequence that `text` starts with.
fn split_sequence(text: &str) -> Option<(&str, &str)> {
    let bytes = text.strip_prefix(ESCAPE)?.as_bytes();
    let bytes = &bytes[..bytes.len().min(MAX_SEQUENCE_LEN)];
    let body_len = match bytes {
        [b'[', rest @ ..] => {
            let end = rest.iter().position(|byte| !(0x20..0x40).contains(byte))?;
            (0x40..0x7F).contains(&rest[end]).then_some(end + 2)?
        }
        // A link or a window title.
        [b']', rest @ ..] => match rest.split_at(rest.iter().position(|byte| *byte < 0x20)?) {
            (body, [0x07, ..]) => body.len() + 2,
            (body, [0x1B, b'\\', ..]) => body.len() + 3,
            _ => return None,
        },
        [b'(', b'B', ..] => 2,
        _ => return None,
    };
    text.split_at_checked(1 + body_len)
}

impl Style {
    fn apply(&mut self, codes: &str) {
        let mut codes = codes
            .split([';', ':'])
            .map(|code| if code.is_empty() { 0 } else { code.parse().unwrap_or(u8::MAX) });
        while let Some(code) = codes.next() {
            match code {
                0 => *self = Self::default(),
                1..=4 | 7 | 9 => self.effects |= 1 << code,
                22 => self.effects &= !0b110,
                23 | 24 | 27 | 29 => self.effects &= !(1 << (code - 20)),
                30..=37 => self.colour = Some(code - 30),
                90..=97 => self.colour = Some(code - 82),
                38 => self.colour = extended_colour(&mut codes),
                39 => self.colour = None,
                40..=47 => self.background = Some(code - 40),
                100..=107 => self.background = Some(code - 92),
                48 => self.background = extended_colour(&mut codes),
                49 => self.background = None,
                _ => {}
            }
        }
    }

    fn around(self, text: String) -> Node {
        let has = |code: u8| self.effects & (1 << code) != 0;
        // The theme's colours are all legible on the code surface, and not on each other. So a background is
        // drawn under that surface's colour, and black is that surface itself.
        let background =
            if has(7) { self.colour.or(Some(7)) } else { self.background.filter(|colour| *colour != 0) };
        let effects = [(1, " bold"), (2, " dim"), (3, " italic"), (4, " underlined"), (9, " struck")];
        let mut class = String::from(if background.is_some() { "ansi filled" } else { "ansi" });
        class.extend(effects.into_iter().filter(|(code, _)| has(*code)).map(|(_, name)| name));
        let span = match background.or(self.colour) {
            Some(colour) => classed("span", &class).with("--ink", &format!("var(--ansi-{colour})")),
            None => classed("span", &class),
        };
        span.holding(vec![Node::Text(text)]).into()
    }
}

/// The nearest of the sixteen to one of 256 colours, or to any red, green and blue.
fn extended_colour(codes: &mut impl Iterator<Item = u8>) -> Option<u8> {
    let [red, green, blue] = match (codes.next()?, codes.next()?) {
        (5, basic @ ..16) => return Some(basic),
        (5, grey @ 232..) => [(grey - 232) * 10 + 8; 3],
        (5, cube) => [36, 6, 1].map(|step| (cube - 16) / step % 6 * 51),
        (2, red) => [red, codes.next()?, codes.next()?],
        _ => return None,
    };
    let (least, most) = (red.min(green).min(blue), red.max(green).max(blue));
    let is_strong = |channel: u8| u8::from(channel > least.midpoint(most));
    Some(match (most - least, most) {
        (..40, ..64) => 0,
        (..40, ..176) => 8,
        (..40, _) => 7,
        _ => is_strong(red) | is_strong(green) << 1 | is_strong(blue) << 2,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::outline;

    fn runs(output: &str) -> Vec<String> {
        let describe = |node: &Node| match (node, node.children()) {
            (Node::Element(span), [Node::Text(text)]) => {
                format!(
                    "{text}: {} {}",
                    span.attribute("class").unwrap(),
                    span.attribute("--ink").unwrap_or("")
                )
            }
            (Node::Text(text), _) => text.clone(),
            _ => unreachable!(),
        };
        coloured(output).iter().map(describe).collect()
    }

    #[test]
    fn colours_become_the_themes() {
        assert_eq!(
            runs("\x1b[1;31ma\x1b[22mb\x1b[mc\x1b[38;5;46md\x1b[38;2;20;30;250me\x1b[30;42mf"),
            [
                "a: ansi bold var(--ansi-1)",
                "b: ansi var(--ansi-1)",
                "c",
                "d: ansi var(--ansi-2)",
                "e: ansi var(--ansi-4)",
                "f: ansi filled var(--ansi-2)"
            ]
        );
    }

    #[test]
    fn nothing_is_hidden_or_overwritten() {
        let output = "a\x1b[8mb\x1b[2K\rc\x1b]8;;http://x\x1b\\語\x1b]8;;\x07\x1b[語\x1b";
        assert_eq!(runs(output), ["ab\nc語\\u{1b}[語\\u{1b}"]);
    }

    #[test]
    fn up_to_20_000_runs_are_coloured() {
        let styled = |count| outline(&coloured(&"\x1b[31mx".repeat(count))).matches("class=ansi").count();
        assert_eq!([20_000, 20_001].map(styled), [20_000, 20_000]);
    }

    #[test]
    fn a_sequence_has_up_to_512_bytes_after_its_escape() {
        let is_one = |len: usize| split_sequence(&format!("\x1b[{}m", "0".repeat(len - 2))).is_some();
        assert_eq!([512, 513].map(is_one), [true, false]);
    }
}
