//! Which rows are drawn: a stretch round the reader, so that the DOM does not grow with the session.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use pleat_output::{Row, view::set_if_changed};
use pleat_protocol::{id::EntryId, replica::PAGE_ENTRIES};
use sycamore::prelude::*;

use super::{scroll::Scroll, store::Store};

/// Lines added at a time: about a screen.
const STEP: usize = 30;

/// Lines drawn before the first paint: about a phone's screen. The rest follow it.
const FIRST_STEP: usize = 16;

/// Even at their shortest these fill five screens, so the ones that are dropped are far out of sight.
const MAX_LINES: usize = 200;

/// Beyond this many, those far above a reader who is at the end are let go, to be fetched again if wanted.
const MAX_HELD_ROWS: usize = 1_000;

/// More than are ever drawn, so that none of those goes and none is fetched again at once.
const KEPT_LINES: usize = 2 * MAX_LINES;

const MAX_RUN_LEN: usize = 50;

/// One row, or a run of reads. It is never empty.
pub type Line = Vec<Row>;

#[derive(Clone, Copy)]
pub struct Outline {
    pub lines: Signal<Vec<Line>>,
    store: Store,
    scroll: Scroll,
    /// Absent until there has been a row.
    first: Signal<Option<EntryId>>,
    /// Absent while the stretch reaches the session's end.
    last: Signal<Option<EntryId>>,
}

impl Outline {
    pub fn new(store: Store, scroll: Scroll) -> Self {
        let (first, last) = (create_signal(None), create_signal(None));
        let outline = Self { lines: create_signal(Vec::new()), store, scroll, first, last };
        create_effect(move || {
            store.slots.track();
            store.has_older.track();
            let follows = scroll.follows_end.get();
            untrack(|| {
                if follows {
                    outline.move_to_end();
                }
                outline.refresh();
                // A search that is on its way back loads rows which are still to be shown.
                if follows && store.app.wanted_entry.with(Option::is_none) {
                    outline.forget_far_rows();
                }
            });
        });
        outline
    }

    /// Draws or loads more rows where the reader is about to need them. Returns whether it drew any.
    pub fn extend(self) -> bool {
        let wants_earlier = self.scroll.is_near_start();
        let wants_later = self.last.get().is_some() && self.scroll.is_near_end();
        // On a screen that shows both ends at once, to add at one would only take from the other.
        if wants_earlier && self.scroll.is_near_end() && self.lines.with(Vec::len) > MAX_LINES - STEP {
            return false;
        }
        let earlier =
            self.first.get().filter(|_| wants_earlier).and_then(|first| self.start_of(Excluded(first), STEP));
        if earlier.is_some() {
            self.first.set(earlier);
        } else if let Some(last) = self.last.get().filter(|_| wants_later) {
            let later = self.take((Excluded(last), Unbounded), false, STEP);
            self.last.set(later.get(STEP - 1).and_then(|line| line.last()).map(|row| row.id));
            let start = self.start_of(self.last.get().map_or(Unbounded, Included), MAX_LINES - 1);
            self.first.set(self.first.get().max(start));
        } else {
            if wants_earlier {
                self.store.load_older(PAGE_ENTRIES);
            }
            return false;
        }
        self.refresh();
        true
    }

    /// Whether rows that are loaded come before the first line. It is read reactively.
    pub fn hides_earlier(self) -> bool {
        self.store.slots.track();
        self.first.get().is_some_and(|first| untrack(|| self.start_of(Excluded(first), 1)).is_some())
    }

    /// Draws the stretch round a row that is loaded.
    pub fn move_to(self, row: EntryId) {
        set_if_changed(self.scroll.follows_end, false);
        self.first.set(self.start_of(Included(row), STEP).or(Some(row)));
        let later = self.take((Included(row), Unbounded), false, STEP + 1);
        self.last
            .set(later.get(STEP).and(later.get(STEP - 1)).and_then(|line| line.last()).map(|row| row.id));
        self.refresh();
    }

    fn move_to_end(self) {
        let is_elsewhere = self.last.replace(None).is_some() || self.first.get().is_none();
        if is_elsewhere {
            self.first.set(self.start_of(Unbounded, FIRST_STEP));
        } else if self.take((self.start(), Unbounded), true, MAX_LINES).len() == MAX_LINES {
            self.first.set(self.start_of(Unbounded, MAX_LINES - STEP));
        }
    }

    fn forget_far_rows(self) {
        if self.store.slots.with(|slots| slots.len()) > MAX_HELD_ROWS {
            let lines = self.take((Unbounded, Unbounded), true, KEPT_LINES);
            lines
                .get(KEPT_LINES - 1)
                .and_then(|line| line.last())
                .inspect(|row| self.store.forget_before(row.id));
        }
    }

    fn refresh(self) {
        if self.first.get().is_none() {
            self.first.set(self.start_of(Unbounded, FIRST_STEP));
        }
        let mut lines =
            self.take((self.start(), self.last.get().map_or(Unbounded, Included)), false, MAX_LINES + 1);
        if lines.len() > MAX_LINES {
            lines.pop();
            self.last.set(lines.last().and_then(|line| line.last()).map(|row| row.id));
        }
        set_if_changed(self.scroll.shows_end, self.last.get().is_none());
        set_if_changed(self.lines, lines);
    }

    fn start(self) -> Bound<EntryId> {
        self.first.get().map_or(Unbounded, Included)
    }

    /// Where the `count` lines up to `end` start.
    fn start_of(self, end: Bound<EntryId>, count: usize) -> Option<EntryId> {
        Some(self.take((Unbounded, end), true, count).last()?.last()?.id)
    }

    /// Up to `count` lines, from one end of `ids`.
    fn take(self, ids: (Bound<EntryId>, Bound<EntryId>), backwards: bool, count: usize) -> Vec<Line> {
        let has_older = self.store.has_older.get();
        self.store.slots.with(|slots| {
            // A subagent's rows go under their call, even if that is yet to be loaded.
            let stands_alone =
                |row: &Row| row.parent.is_none_or(|call| !has_older && !slots.contains_key(&call));
            let mut rows = slots.range(ids).map(|(_, slot)| slot.row).filter(stands_alone);
            lines_of(
                &mut std::iter::from_fn(|| if backwards { rows.next_back() } else { rows.next() }),
                count,
            )
        })
    }
}

fn lines_of(rows: &mut dyn Iterator<Item = Row>, count: usize) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    for row in rows {
        let is_full = lines.len() == count;
        match lines.last_mut() {
            Some(run) if run.len() < MAX_RUN_LEN && row.is_quiet_read() && run[0].is_quiet_read() => {
                run.push(row)
            }
            _ if is_full => break,
            _ => lines.push(vec![row]),
        }
    }
    lines
}
