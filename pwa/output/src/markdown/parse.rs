//! Parses Markdown into a tree, and says how much of that more text could not change.
//!
//! HTML stays text, links are `http(s)` only, and an image becomes a link, so nothing is ever fetched.

use std::ops::Range;

use pulldown_cmark::{
    Alignment, BlockQuoteKind, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd,
};

use super::{
    chunks,
    links::{link, linked},
};
use crate::{
    paths::{is_path, opening},
    text::{PIECE_LEN, disarm, in_pieces, verbatim},
    tree::{Element, Node, classed, element},
};

/// Deeper nesting is flattened, so that no text can exhaust the stack here or in the browser.
const MAX_DEPTH: usize = 24;

/// Past so many inline elements or bytes, the rest of a paragraph is plain text, which can be cut into pieces.
const MAX_INLINE_ELEMENTS: usize = 1_000;
const MAX_INLINE_LEN: usize = 4 * PIECE_LEN;

/// The text of further cells runs together at the end of their row.
const MAX_COLUMNS: usize = 64;

const MAX_LANGUAGE_LEN: usize = 24;

pub const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_GFM);

pub struct Parsed {
    pub blocks: Vec<Node>,
    /// How many blocks no further text can change, and how many bytes they cover.
    pub settled_blocks: usize,
    pub settled_len: usize,
    /// Present if the first block after those is a fence or a table with chunks that are full.
    pub growing: Option<Growing>,
    pub defines_links: bool,
}

pub struct Growing {
    /// The line that opens the fence, or the two that head the table.
    pub opening: Range<usize>,
    pub full_chunks: Vec<Node>,
    /// Where the text after those chunks starts.
    pub rest: usize,
}

/// If `text` starts with a fence or a table, `carried` are the chunks that were left out after its opening.
pub fn parse(text: &str, carried: &[Node], has_ended: bool) -> Parsed {
    let text = &without_lone_returns(text);
    let whole_lines_len = line_start(text, text.len());
    let mut builder = Builder { chunks: carried.to_vec(), ..Builder::default() };
    let (mut settled_blocks, mut settled_len, mut growing) = (0, 0, None);
    let mut events = Parser::new_ext(text, OPTIONS).into_offset_iter();
    for (event, range) in events.by_ref() {
        if builder.open.is_empty() {
            // Half a line may yet turn out to belong to the block before it, as "2" does to a list.
            let decided_by = usize::from(matches!(event, Event::Start(Tag::Table(_))));
            if after_lines(text, range.start, decided_by) < whole_lines_len {
                (settled_blocks, settled_len) = (builder.blocks.len(), line_start(text, range.start));
                growing = None;
            }
        }
        if let Event::Start(Tag::CodeBlock(_)) = event {
            builder.is_code_closed =
                has_ended || text.get(range.end..).is_some_and(|rest| rest.contains('\n'));
        }
        builder.handle(event);
        if let Some(Chunked { opening_lines, full_lines, full_chunks }) = builder.chunked.take()
            && builder.open.is_empty()
            && builder.blocks.len() == settled_blocks + 1
            && !full_chunks.is_empty()
        {
            let opening = settled_len..after_lines(text, settled_len, opening_lines);
            growing =
                Some(Growing { rest: after_lines(text, opening.end, full_lines), opening, full_chunks });
        }
    }
    let defines_links = events.reference_definitions().iter().next().is_some();
    Parsed { blocks: builder.blocks, settled_blocks, settled_len, growing, defines_links }
}

/// The parser takes a carriage return alone for a line's end in some places and not in others. Offsets stay the same.
pub fn without_lone_returns(text: &str) -> String {
    text.split("\r\n").map(|part| part.replace('\r', " ")).collect::<Vec<_>>().join("\r\n")
}

fn line_start(text: &str, offset: usize) -> usize {
    let before = text.as_bytes().get(..offset).unwrap_or_default();
    before.iter().rposition(|byte| *byte == b'\n').map_or(0, |newline| newline + 1)
}

fn after_lines(text: &str, start: usize, count: usize) -> usize {
    let lines = text.get(start..).unwrap_or_default().split_inclusive('\n');
    start + lines.take(count).map(str::len).sum::<usize>()
}

#[derive(Default)]
struct Builder {
    blocks: Vec<Node>,
    open: Vec<Element>,
    /// How many open tags got no element.
    flattened: usize,
    /// Text that has no node yet, since more may follow.
    text: String,
    /// What the innermost block has used of its limits.
    inline_elements: usize,
    inline_len: usize,
    columns: Vec<Alignment>,
    is_in_table_head: bool,
    /// Absent outside a fence.
    language: Option<String>,
    is_code_closed: bool,
    /// Those that the next fence or table starts with.
    chunks: Vec<Node>,
    chunked: Option<Chunked>,
}

/// A fence or a table that has just ended.
struct Chunked {
    opening_lines: usize,
    /// Without those of the chunks that it started with.
    full_lines: usize,
    full_chunks: Vec<Node>,
}

impl Builder {
    fn handle(&mut self, event: Event) {
        match event {
            Event::Start(tag) if !self.has_room_for(&tag) => self.flattened += 1,
            Event::End(tag) if self.flattened > 0 => {
                self.flattened -= 1;
                if !is_inline(tag) && !self.text.is_empty() && !self.text.ends_with(' ') {
                    self.text.push(' ');
                }
            }
            Event::Start(tag) => {
                self.flush();
                if is_inline(tag.to_end()) {
                    self.inline_elements += 1;
                } else {
                    (self.inline_elements, self.inline_len) = (0, 0);
                }
                let element = self.element_for(tag);
                self.open.push(element);
            }
            Event::End(tag) => self.close(tag),
            Event::Code(code) if self.has_inline_room() => {
                self.inline_elements += 1;
                self.inline_len += code.len();
                let shown = element("code").holding(verbatim(&code));
                self.push(if self.is_outside_links() && is_path(&code) {
                    opening(shown, &code)
                } else {
                    shown
                });
            }
            // The only way to break a line in a table's cell.
            Event::InlineHtml(html) if matches!(&*html, "<br>" | "<br/>" | "<br />") => self.text.push('\n'),
            Event::Code(text)
            | Event::Text(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => {
                self.inline_len += text.len();
                self.text.push_str(&text);
            }
            Event::SoftBreak | Event::HardBreak => self.text.push('\n'),
            Event::Rule => self.push(element("hr")),
            Event::TaskListMarker(is_done) => {
                let (class, label) = if is_done { ("task done", "done") } else { ("task", "not done") };
                self.push(classed("span", class).with("role", "img").with("aria-label", label));
            }
        }
    }

    fn has_room_for(&self, tag: &Tag) -> bool {
        let fits = match tag {
            Tag::TableCell => self.column() < MAX_COLUMNS,
            _ => !is_inline(tag.to_end()) || self.has_inline_room(),
        };
        fits && self.flattened == 0 && self.open.len() < MAX_DEPTH
    }

    fn has_inline_room(&self) -> bool {
        self.inline_elements < MAX_INLINE_ELEMENTS && self.inline_len < MAX_INLINE_LEN
    }

    fn column(&self) -> usize {
        self.open.last().map_or(0, |row| row.children.len())
    }

    fn is_outside_links(&self) -> bool {
        self.open.iter().all(|outer| outer.attribute("title").is_none())
    }

    fn element_for(&mut self, tag: Tag) -> Element {
        match tag {
            Tag::Paragraph | Tag::HtmlBlock => element("p"),
            // The page has the only `h1`.
            Tag::Heading { level: HeadingLevel::H1, .. } => element("h2"),
            Tag::Heading { level: HeadingLevel::H2, .. } => element("h3"),
            Tag::Heading { .. } => element("h4"),
            Tag::BlockQuote(None) => element("blockquote"),
            Tag::BlockQuote(Some(kind)) => element("blockquote").with("data-alert", alert_name(kind)),
            Tag::CodeBlock(kind) => {
                self.language = match kind {
                    CodeBlockKind::Fenced(info) => Some(language_in(&info)),
                    CodeBlockKind::Indented => None,
                };
                element("pre")
            }
            Tag::List(Some(start)) => element("ol").with("start", &start.to_string()),
            Tag::List(None) => element("ul"),
            Tag::Item => element("li"),
            Tag::Table(columns) => {
                self.columns = columns;
                element("table")
            }
            Tag::TableHead | Tag::TableRow => {
                self.is_in_table_head = matches!(tag, Tag::TableHead);
                element("tr")
            }
            Tag::TableCell => {
                let cell = if self.is_in_table_head { "th" } else { "td" };
                match self.columns.get(self.column()) {
                    Some(Alignment::Center) => classed(cell, "centre"),
                    Some(Alignment::Right) => classed(cell, "right"),
                    _ => element(cell),
                }
            }
            Tag::Emphasis => element("em"),
            Tag::Strong => element("strong"),
            Tag::Strikethrough => element("del"),
            Tag::Link { dest_url, .. } if self.is_outside_links() && is_path(&dest_url) => {
                opening(link(&dest_url, false), &dest_url)
            }
            Tag::Link { dest_url, .. } => link(&dest_url, self.is_outside_links()),
            Tag::Image { dest_url, .. } => link(&dest_url, self.is_outside_links()).with("class", "image"),
            _ => element("span"),
        }
    }

    fn close(&mut self, tag: TagEnd) {
        if tag != TagEnd::CodeBlock {
            self.flush();
        }
        let Some(closed) = self.open.pop() else { return };
        let closed = match (tag, closed.children.split_first()) {
            (TagEnd::CodeBlock, _) => {
                let full_lines = chunks::push_code(&mut self.chunks, &std::mem::take(&mut self.text));
                let language = self.language.take();
                let chunks = self.take_chunks(language.is_some().then_some(1), full_lines);
                chunks::fence(&language.unwrap_or_default(), chunks, self.is_code_closed)
            }
            (TagEnd::Table, Some((head, rows))) => {
                let full_lines = chunks::push_rows(&mut self.chunks, rows);
                chunks::table(head.clone(), self.take_chunks(Some(2), full_lines))
            }
            _ => closed,
        };
        self.push(closed);
    }

    /// A block with no opening, which is indented code, cannot be taken up in the middle.
    fn take_chunks(&mut self, opening_lines: Option<usize>, full_lines: usize) -> Vec<Node> {
        let chunks = std::mem::take(&mut self.chunks);
        self.chunked = opening_lines.filter(|_| full_lines > 0).zip(chunks.split_last()).map(
            |(opening_lines, (_, full))| Chunked { opening_lines, full_lines, full_chunks: full.to_vec() },
        );
        chunks
    }

    fn siblings(&mut self) -> &mut Vec<Node> {
        self.open.last_mut().map_or(&mut self.blocks, |parent| &mut parent.children)
    }

    fn push(&mut self, element: Element) {
        self.flush();
        self.siblings().push(element.into());
    }

    fn flush(&mut self) {
        let text = std::mem::take(&mut self.text);
        if text.is_empty() {
            return;
        }
        let nodes = if self.is_outside_links() {
            let mut room = MAX_INLINE_ELEMENTS.saturating_sub(self.inline_elements);
            let nodes = in_pieces(&text, &mut |piece| linked(piece, &mut room));
            self.inline_elements = MAX_INLINE_ELEMENTS - room;
            nodes
        } else {
            in_pieces(&text, &mut |piece| vec![Node::Text(disarm(piece))])
        };
        self.siblings().extend(nodes);
    }
}

fn is_inline(tag: TagEnd) -> bool {
    matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image)
}

fn language_in(info: &str) -> String {
    let is_in_name = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '+' | '#' | '-' | '_' | '.');
    info.chars().take_while(is_in_name).take(MAX_LANGUAGE_LEN).collect()
}

fn alert_name(kind: BlockQuoteKind) -> &'static str {
    match kind {
        BlockQuoteKind::Note => "Note",
        BlockQuoteKind::Tip => "Tip",
        BlockQuoteKind::Important => "Important",
        BlockQuoteKind::Warning => "Warning",
        BlockQuoteKind::Caution => "Caution",
    }
}

#[cfg(test)]
mod tests {
    use expect_test::{Expect, expect};

    use super::*;
    use crate::tree::outline;

    fn shape(markdown: &str) -> String {
        outline(&parse(markdown, &[], false).blocks)
    }

    fn check(markdown: &str, expected: Expect) {
        expected.assert_eq(&shape(markdown));
    }

    #[test]
    fn html_stays_text() {
        check(
            "<script>alert(1)</script>\n\n- <img src=x> here",
            expect![[r#"p("<script>alert(1)</script>\n") ul(li("<img src=x> here"))"#]],
        );
    }

    #[test]
    fn only_web_addresses_become_links_and_images_are_not_fetched() {
        check(
            "[a](javascript:alert(1))[b](/new)[c](HTTPS://x.example)![d](https://x.example/d.png)[e](語語語)",
            expect![[
                r#"p(span("a") span("b") a[href=HTTPS://x.example]("c") a[href=https://x.example/d.png][class=image]("d") span("e"))"#
            ]],
        );
    }

    #[test]
    fn a_bare_address_is_a_link_without_the_punctuation_round_it() {
        check(
            "(http://x.example/a_(b)). `http://code` http://",
            expect![[
                r#"p("(" a[href=http://x.example/a_(b)]("http://x.example/a_(b)") "). " code("http://code") " http://")"#
            ]],
        );
    }

    #[test]
    fn tables_and_lists_keep_their_shape() {
        check(
            "| a | b |\n|---|--:|\n| 1 | 2 |\n\n3. [x] `c`",
            expect![[
                r#"div[class=table](table(thead(tr(th("a") th[class=right]("b"))) tbody(tr(td("1") td[class=right]("2"))))) ol[start=3](li(span[class=task done]() code("c")))"#
            ]],
        );
    }

    #[test]
    fn a_fence_is_closed_once_its_last_line_is_whole() {
        let is_closed = |markdown| shape(markdown).contains("data-closed");
        assert_eq!(["```rs\na\n", "```rs\na\n```", "```rs\na\n```\n"].map(is_closed), [false, false, true]);
    }

    #[test]
    fn deep_nesting_is_flattened_and_loses_no_text() {
        let shape = shape(&format!("{} deep", ">".repeat(50_000)));
        assert_eq!(shape.matches("blockquote").count(), MAX_DEPTH);
        assert!(shape.contains("deep"));
    }

    #[test]
    fn a_crowded_paragraph_goes_on_as_plain_text() {
        let shape = shape(&"*x* ".repeat(20_000));
        assert_eq!((shape.matches("em(").count(), shape.matches('x').count()), (MAX_INLINE_ELEMENTS, 20_000));
    }

    #[test]
    fn each_limit_holds_exactly() {
        let count = |markdown: String, what: &str| shape(&markdown).matches(what).count();
        let quotes = |depth| count(">".repeat(depth) + " x", "blockquote(");
        assert_eq!([24, 25].map(quotes), [24, 24]);
        let elements = |given| count("*x* ".repeat(given), "em(");
        assert_eq!([1_000, 1_001].map(elements), [1_000, 1_000]);
        let after_bytes = |len: usize| count("a".repeat(len - 1) + " *x*", "em(");
        assert_eq!([(32 << 10) - 1, 32 << 10].map(after_bytes), [1, 0]);
        let columns = |given| count(format!("{}|\n{}|\n", "|a".repeat(given), "|-".repeat(given)), "th(");
        assert_eq!([64, 65].map(columns), [64, 64]);
        let links = |len: usize| count(format!("[a]({:a<len$})", "https://x.example/"), "[href=");
        assert_eq!([2_048, 2_049].map(links), [1, 0]);
    }
}
