//! The hunks of a unified diff, as numbered and tinted lines.

mod words;

use sycamore::{prelude::*, web::tags::span};

use crate::{
    text::verbatim,
    tree::{Element, Node, classed, element},
    view::styled,
};

/// Each line is several elements. Past this many, the rest is one block of plain text.
const MAX_TINTED_LINES: usize = 3_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LineKind {
    Context,
    Added,
    Removed,
    /// A hunk's header, or a remark such as "No newline at end of file".
    Remark,
}

#[derive(Debug, PartialEq)]
pub struct Line<'a> {
    pub kind: LineKind,
    /// In the old file for a removed line, and in the new one for any other.
    pub number: Option<u32>,
    pub text: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tally {
    added: usize,
    removed: usize,
}

impl Tally {
    pub fn of(diff: &str) -> Self {
        let count = |kind| parse(diff).filter(|line| line.kind == kind).count();
        Self { added: count(LineKind::Added), removed: count(LineKind::Removed) }
    }

    pub fn view(self) -> View {
        let counts =
            (styled("good", format!("+{}", self.added)), " ", styled("bad", format!("−{}", self.removed)));
        span().class("tally").children(counts).into()
    }
}

/// Each line with its text, in which the words that changed are marked.
pub fn marked_lines(diff: &str) -> Vec<(Line<'_>, Vec<Node>)> {
    let mut lines: Vec<_> = parse(diff).take(MAX_TINTED_LINES).collect();
    // The first header says nothing that the numbers do not.
    if lines.first().is_some_and(|line| line.kind == LineKind::Remark && hunk_start(line.text).is_some()) {
        lines.remove(0);
    }
    let mut texts: Vec<_> = lines.iter().map(|line| verbatim(line.text)).collect();
    for (removed, added) in replacements(&lines) {
        if let Some(marked) = words::marked(lines[removed].text, lines[added].text) {
            [texts[removed], texts[added]] = marked;
        }
    }
    lines.into_iter().zip(texts).collect()
}

pub fn block(diff: &str) -> Element {
    let mut nodes: Vec<_> =
        marked_lines(diff).into_iter().map(|(line, text)| line_node(&line, text)).collect();
    let rest = diff.splitn(MAX_TINTED_LINES + 1, '\n').nth(MAX_TINTED_LINES).filter(|rest| !rest.is_empty());
    nodes.extend(rest.map(|rest| element("pre").holding(verbatim(rest)).into()));
    classed("div", "code diff").with("tabindex", "0").holding(nodes)
}

/// Pairs the positions of a run of removed lines with those of the added lines that follow it.
fn replacements(lines: &[Line]) -> Vec<(usize, usize)> {
    let (mut pairs, mut removed, mut start) = (Vec::new(), 0..0, 0);
    for run in lines.chunk_by(|a, b| a.kind == b.kind) {
        let positions = start..start + run.len();
        start = positions.end;
        match run[0].kind {
            LineKind::Removed => removed = positions,
            LineKind::Added => pairs.extend(std::mem::take(&mut removed).zip(positions)),
            LineKind::Context => removed = 0..0,
            LineKind::Remark => {}
        }
    }
    pairs
}

fn line_node(line: &Line, text: Vec<Node>) -> Node {
    let (class, sign) = match line.kind {
        LineKind::Context => ("line", " "),
        LineKind::Added => ("line added", "+"),
        LineKind::Removed => ("line removed", "-"),
        LineKind::Remark => ("line remark", " "),
    };
    let number = line.number.map(|number| Node::Text(number.to_string()));
    let cells = [
        ("line-number", number.into_iter().collect()),
        ("line-sign", vec![Node::Text(sign.into())]),
        ("line-text", text),
    ];
    classed("div", class)
        .holding(cells.map(|(class, nodes)| classed("span", class).holding(nodes).into()).into())
        .into()
}

fn parse(diff: &str) -> impl Iterator<Item = Line<'_>> {
    let (mut old, mut new) = (None, None);
    let advance =
        |next: &mut Option<u32>| std::mem::replace(next, next.and_then(|number| number.checked_add(1)));
    diff.lines().map(move |line| match line.split_at_checked(1) {
        Some(("+", text)) => Line { kind: LineKind::Added, number: advance(&mut new), text },
        Some(("-", text)) => Line { kind: LineKind::Removed, number: advance(&mut old), text },
        Some((" ", text)) => {
            advance(&mut old);
            Line { kind: LineKind::Context, number: advance(&mut new), text }
        }
        _ => {
            if line.starts_with("@@") {
                (old, new) = hunk_start(line).unzip();
            }
            Line { kind: LineKind::Remark, number: None, text: line }
        }
    })
}

/// The first old and new line numbers in a header such as `@@ -41,2 +41,3 @@`.
fn hunk_start(header: &str) -> Option<(u32, u32)> {
    let mut ranges = header.strip_prefix("@@ ")?.split(' ');
    let mut start = |sign| ranges.next()?.strip_prefix(sign)?.split(',').next()?.parse().ok();
    Some((start('-')?, start('+')?))
}

#[cfg(test)]
mod tests {
    use super::{LineKind::*, *};

    fn read(diff: &str) -> Vec<(LineKind, Option<u32>, &str)> {
        parse(diff).map(|line| (line.kind, line.number, line.text)).collect()
    }

    #[test]
    fn lines_are_numbered_from_their_header() {
        let diff = "-a\n@@ -41,2 +50 @@\n same\n--old\n+new\n";
        let expected = [
            (Removed, None, "a"),
            (Remark, None, "@@ -41,2 +50 @@"),
            (Context, Some(50), "same"),
            (Removed, Some(42), "-old"),
            (Added, Some(51), "new"),
        ];
        assert_eq!(read(diff), expected);
        assert_eq!(Tally::of(diff), Tally { added: 1, removed: 2 });
    }

    #[test]
    fn what_is_not_a_diff_is_still_shown() {
        let lines = read("語\n\n@@ -1 +4294967295 @@\n+a\n+b");
        assert_eq!(lines[..2], [(Remark, None, "語"), (Remark, None, "")]);
        assert_eq!(lines[3..], [(Added, Some(u32::MAX), "a"), (Added, None, "b")]);
    }

    #[test]
    fn lines_past_the_3_000th_are_plain() {
        let last = |count| {
            let nodes = block(&"+a\n".repeat(count)).children;
            (nodes.len(), matches!(nodes.last(), Some(Node::Element(last)) if last.tag == "pre"))
        };
        assert_eq!([3_000, 3_001].map(last), [(3_000, false), (3_001, true)]);
    }
}
