//! The words that stand for what is folded, and the tags by which the agent reaches it.
//!
//! Invariant: the same block always gets the same bytes, or every request would miss the provider's cache.

use std::ops::RangeInclusive;

use super::history::Kind;

/// A message part cannot be blank, so this is what a cleared digest becomes.
pub const EMPTY: &str = "{empty}";

const CODE_LEN: usize = 6;
const TAG_START: &str = "{#";
const TAG_END: &str = " FOLDED}";

/// The last six base-36 digits of the id's FNV-1a hash.
pub fn code(id: &str) -> String {
    let hash =
        id.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    (0..CODE_LEN as u32)
        .rev()
        .filter_map(|place| char::from_digit(hash / 36_u32.pow(place) % 36, 36))
        .collect()
}

pub fn tagged(id: &str, text: &str) -> String {
    format!("{TAG_START}{}{TAG_END} {text}", code(id))
}

/// The code of the tag at the very start, and what follows the tag.
pub fn split_tag(text: &str) -> Option<(&str, &str)> {
    let (code, rest) = text.strip_prefix(TAG_START)?.split_at_checked(CODE_LEN)?;
    code.bytes().all(|byte| byte.is_ascii_alphanumeric()).then_some((code, rest.strip_prefix(TAG_END)?))
}

pub fn without_tags(text: &str) -> &str {
    let mut text = text.trim();
    while let Some((_, rest)) = split_tag(text) {
        text = rest.trim_start();
    }
    text
}

/// The first so many characters, on one line.
pub fn excerpt(text: &str, len: usize) -> String {
    let mut spaced =
        text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut excerpt: String = spaced.by_ref().take(len).collect();
    excerpt.extend(spaced.next().map(|_| '…'));
    excerpt
}

pub(super) fn of_text(text: &str) -> String {
    excerpt(text, 120)
}

pub(super) fn of_thinking(text: &str, tokens: u32) -> String {
    format!("thinking, ~{tokens} tokens: {}", excerpt(first_line(text), 80))
}

pub(super) fn of_result(tool: &str, text: &str, is_error: bool, tokens: u32) -> String {
    let (tool, start) = (excerpt(tool, 60), excerpt(first_line(text), 60));
    let extent = match () {
        () if is_error => "error".into(),
        () if start.is_empty() => "empty".into(),
        () => counted(text.lines().count(), "line"),
    };
    format!("{tool}: {extent}, ~{tokens} tokens. {start}").trim_end().into()
}

/// `counts` is in the order of [`Kind::ALL`].
pub(super) fn recap(
    counts: [usize; 6],
    turns: RangeInclusive<u32>,
    tokens: u64,
    request: Option<&str>,
) -> String {
    let names = ["system prompt", "request", "text", "thought", "call", "result"];
    let kinds = Kind::ALL.iter().map(|&kind| (counts[kind as usize], names[kind as usize]));
    let kinds: Vec<_> =
        kinds.filter(|(count, _)| *count > 0).map(|(count, name)| counted(count, name)).collect();
    let turns = match turns.into_inner() {
        (first, last) if first == last => format!("turn {first}"),
        (first, last) => format!("turns {first}-{last}"),
    };
    let request = request.map(|request| format!(" Asked: {}", excerpt(request, 70))).unwrap_or_default();
    format!(
        "{}, {turns}, ~{tokens} tokens: {}.{request}",
        counted(counts.iter().sum(), "block"),
        kinds.join(", ")
    )
}

pub(super) fn stub(messages: usize) -> String {
    format!("{} left out.", counted(messages, "message"))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn first_line(text: &str) -> &str {
    text.trim_start().lines().next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_words_are_pinned() {
        assert_eq!(
            tagged("r:call_1", &of_result("Bash", "\n running\t38  tests\r\nok\n", false, 9120)),
            "{#0sjusx FOLDED} Bash: 3 lines, ~9120 tokens. running 38 tests"
        );
        assert_eq!(of_result("Read", " ", false, 5), "Read: empty, ~5 tokens.");
        assert_eq!(of_result("Read", "no such file", true, 7), "Read: error, ~7 tokens. no such file");
        assert_eq!(of_thinking("Let me see.\nMore.", 9), "thinking, ~9 tokens: Let me see.");
        assert_eq!(of_text(&"語".repeat(121)), "語".repeat(120) + "…");
        assert_eq!(
            recap([0, 1, 2, 0, 3, 3], 2..=4, 5000, Some("fix\nit")),
            "9 blocks, turns 2-4, ~5000 tokens: 1 request, 2 texts, 3 calls, 3 results. Asked: fix it"
        );
    }

    #[test]
    fn every_leading_tag_is_stripped_and_no_other() {
        assert_eq!(
            without_tags(" {#0sjusx FOLDED}\n{#abc123 FOLDED}a {#abc123 FOLDED}"),
            "a {#abc123 FOLDED}"
        );
        assert_eq!(without_tags("{#語語語 FOLDED} a"), "{#語語語 FOLDED} a");
    }
}
