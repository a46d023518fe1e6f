//! What a terminal shows, from what a program writes to it. Rows leave here as text with colour codes and no others.

use std::{fmt::Write, sync::mpsc::SyncSender, time::Instant};

use alacritty_terminal::{
    Term,
    event::{Event, EventListener},
    grid::Dimensions,
    index::{Column, Line},
    term::{
        Config, Osc52, TermMode,
        cell::{Cell, Flags},
    },
    vte::ansi::{Color, Processor, Rgb},
};
use pleat_protocol::shell::{Modes, Size};

pub const HISTORY_LINES: usize = 2_000;

/// The parser keeps an unfinished title or link whole, so one is cancelled after this many bytes.
const MAX_SEQUENCE_LEN: usize = 1 << 20;

/// On one character. The grid would keep any number.
const MAX_ACCENTS: usize = 16;

const CANCEL: u8 = 0x18;

pub struct Emulator {
    term: Term<Replies>,
    parser: Processor,
    bytes_since_escape: usize,
}

/// Answers a program's questions about the cursor, the device and the colours.
struct Replies(SyncSender<Vec<u8>>);

impl EventListener for Replies {
    fn send_event(&self, event: Event) {
        const BACKGROUND: usize = 257;
        let grey = |level| Rgb { r: level, g: level, b: level };
        let reply = match event {
            Event::PtyWrite(reply) => reply,
            Event::ColorRequest(index, write) => write(grey(if index == BACKGROUND { 12 } else { 230 })),
            _ => return,
        };
        self.0.try_send(reply.into()).ok();
    }
}

struct Extent(Size);

impl Dimensions for Extent {
    fn total_lines(&self) -> usize {
        self.screen_lines()
    }

    fn screen_lines(&self) -> usize {
        self.0.1.into()
    }

    fn columns(&self) -> usize {
        self.0.0.into()
    }
}

impl Emulator {
    pub fn new(size: Size, replies: SyncSender<Vec<u8>>) -> Self {
        let config = Config { scrolling_history: HISTORY_LINES, osc52: Osc52::Disabled, ..Config::default() };
        Self {
            term: Term::new(config, &Extent(size), Replies(replies)),
            parser: Processor::new(),
            bytes_since_escape: 0,
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.parser.advance(&mut self.term, bytes);
        self.bytes_since_escape =
            if bytes.contains(&0x1B) { 0 } else { self.bytes_since_escape + bytes.len() };
        if self.bytes_since_escape > MAX_SEQUENCE_LEN && bytes.last().is_some_and(u8::is_ascii) {
            self.parser.advance(&mut self.term, &[CANCEL]);
            self.bytes_since_escape = 0;
        }
        let line = self.term.grid().cursor.point.line;
        let is_laden = |cell: &&mut Cell| cell.zerowidth().is_some_and(|accents| accents.len() > MAX_ACCENTS);
        (&mut self.term.grid_mut()[line]).into_iter().filter(is_laden).for_each(|cell| cell.extra = None);
    }

    /// Shows what a program has held back for too long, or with `is_over` at all. Returns whether there was any.
    pub fn release(&mut self, is_over: bool) -> bool {
        let is_due =
            self.parser.sync_timeout().sync_timeout().is_some_and(|at| is_over || at <= Instant::now());
        if is_due {
            self.parser.stop_sync(&mut self.term);
        }
        is_due
    }

    pub fn resize(&mut self, size: Size) {
        self.term.resize(Extent(size));
    }

    pub fn modes(&self, asks_password: bool) -> Modes {
        let has = |mode| self.term.mode().contains(mode);
        Modes {
            asks_password,
            is_full_screen: has(TermMode::ALT_SCREEN),
            has_history: self.term.history_size() > 0,
            application_cursor: has(TermMode::APP_CURSOR),
            bracketed_paste: has(TermMode::BRACKETED_PASTE),
        }
    }

    pub fn rows(&self) -> Vec<String> {
        let cursor =
            Some(self.term.grid().cursor.point).filter(|_| self.term.mode().contains(TermMode::SHOW_CURSOR));
        let row = |line| self.row(line, cursor.filter(|at| at.line == line).map(|at| at.column));
        (0..self.term.screen_lines()).map(Line::from).map(row).collect()
    }

    pub fn history(&self) -> String {
        self.text(self.term.topmost_line().0..0)
    }

    /// The last `most` lines of the history and the screen together.
    pub fn output(&self, most: usize) -> String {
        let end = self.term.bottommost_line().0 + 1;
        self.text(self.term.topmost_line().0.max(end.saturating_sub_unsigned(most as u32))..end)
    }

    pub fn has_lost_lines(&self) -> bool {
        self.term.history_size() >= HISTORY_LINES
    }

    /// Lines that were only wrapped are joined again.
    fn text(&self, lines: std::ops::Range<i32>) -> String {
        let mut text = String::new();
        for line in lines.map(Line) {
            text += &self.row(line, None);
            text.extend((!self.wraps(line)).then_some('\n'));
        }
        text.trim_end().into()
    }

    fn wraps(&self, line: Line) -> bool {
        self.term.grid()[line][self.term.last_column()].flags.contains(Flags::WRAPLINE)
    }

    fn row(&self, line: Line, cursor: Option<Column>) -> String {
        let cells = &self.term.grid()[line][..];
        let is_used = |cell: &Cell| {
            !matches!(cell.c, ' ' | '\t')
                || colour(cell.bg, 48).is_some()
                || cell.flags.contains(Flags::INVERSE)
        };
        let len = if self.wraps(line) {
            cells.len()
        } else {
            cells.iter().rposition(is_used).map_or(0, |last| last + 1)
        };
        let (mut row, mut style) = (String::new(), String::new());
        for (column, cell) in cells.iter().enumerate().take(len.max(cursor.map_or(0, |at| at.0 + 1))) {
            if cell.flags.intersects(Flags::WIDE_CHAR_SPACER | Flags::LEADING_WIDE_CHAR_SPACER) {
                continue;
            }
            let wanted = codes(cell, cursor == Some(Column(column)));
            if wanted != style {
                style = wanted;
                write!(row, "\x1b[0{style}m").ok();
            }
            row.push(if cell.c.is_control() || cell.flags.contains(Flags::HIDDEN) { ' ' } else { cell.c });
            row.extend(cell.zerowidth().into_iter().flatten().take(MAX_ACCENTS));
        }
        if style.is_empty() { row } else { row + "\x1b[0m" }
    }
}

/// Each after a semicolon.
fn codes(cell: &Cell, is_cursor: bool) -> String {
    let flags = if is_cursor { cell.flags ^ Flags::INVERSE } else { cell.flags };
    let effects = [
        (Flags::BOLD, ";1"),
        (Flags::DIM, ";2"),
        (Flags::ITALIC, ";3"),
        (Flags::ALL_UNDERLINES, ";4"),
        (Flags::INVERSE, ";7"),
        (Flags::STRIKEOUT, ";9"),
    ];
    let effects =
        effects.into_iter().filter(|(flag, _)| flags.intersects(*flag)).map(|(_, code)| code.to_owned());
    effects.chain(colour(cell.fg, 38)).chain(colour(cell.bg, 48)).collect()
}

/// Absent for the default.
fn colour(colour: Color, code: u8) -> Option<String> {
    match colour {
        Color::Named(name) => (name as usize).lt(&16).then(|| format!(";{code};5;{}", name as usize)),
        Color::Indexed(index) => Some(format!(";{code};5;{index}")),
        Color::Spec(Rgb { r, g, b }) => Some(format!(";{code};2;{r};{g};{b}")),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::sync_channel;

    use super::*;

    #[test]
    fn output_is_what_was_left_on_the_screen() {
        let (replies, replied) = sync_channel(4);
        let mut emulator = Emulator::new((10, 3), replies);
        emulator.feed(
            "10%\r99%\r\n\x1b[31mred\x1b[m\r\n0123 5678語語\r\n\x1b[?1049hvim\x1b[?1049la\tb\x1b[6n\x1b[c"
                .as_bytes(),
        );
        assert_eq!(emulator.output(99), "99%\n\x1b[0;38;5;1mred\x1b[0m\n0123 5678語語\na       b");
        assert_eq!(emulator.rows()[2], "a       b\x1b[0;7m \x1b[0m");
        assert_eq!(replied.try_iter().collect::<Vec<_>>(), [&b"\x1b[3;10R"[..], b"\x1b[?6c"]);
    }

    #[test]
    fn nothing_but_colour_codes_comes_out_whatever_goes_in() {
        let parts = [
            "\x1b", "[", "]", "?", "1049", "h", "l", "9", ";", "m", "r", "L", "P", "@", "b", "語", "\u{301}",
            "\r", "\n", "\t", "\x07", "\u{9b}",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let mut emulator = Emulator::new((20, 4), sync_channel(1).0);
        for _ in 0..500 {
            emulator.feed((0..30).filter_map(|_| random.choice(parts)).collect::<String>().as_bytes());
            emulator.resize((random.u16(20..30), random.u16(2..6)));
            let shown = emulator.rows().concat() + &emulator.output(8);
            assert!(
                !shown.replace("\x1b[0", "").contains(|c: char| c.is_control() && c != '\n'),
                "{shown:?}"
            );
        }
    }

    #[test]
    fn two_thousand_lines_of_history_are_kept() {
        let mut emulator = Emulator::new((20, 2), sync_channel(1).0);
        // The last of these and the cursor's line are still on the screen.
        for line in 0..=2_000 {
            emulator.feed(format!("{line}\r\n").as_bytes());
        }
        assert!(emulator.history().starts_with("0\n"));
        emulator.feed(b"\r\n");
        assert!(emulator.history().starts_with("1\n") && emulator.has_lost_lines());
    }
}
