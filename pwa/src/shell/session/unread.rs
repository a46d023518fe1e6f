//! Marks what came while the user was away.

use pleat_output::{Row, view::select};
use pleat_protocol::{Millis, id::EntryId};
use sycamore::prelude::*;

use super::{outline::Line, store::Store};
use crate::browser::{
    read_marks::{self, ReadMarks},
    wall_now, watch_visibility,
};

#[derive(Clone, Copy)]
pub struct Unread {
    /// The last entry that was shown before the user left, and when they came back by this device's clock.
    absence: Signal<Option<(EntryId, Millis)>>,
    /// How far the daemon's clock is ahead of this device's, in milliseconds.
    skew: ReadSignal<i64>,
}

impl Unread {
    pub fn track(store: Store, lines: ReadSignal<Vec<Line>>) -> Self {
        let session = store.id.get_clone_untracked();
        let seen = create_signal(ReadMarks::load().of(&session));
        let absence = create_signal(None);
        let is_visible = watch_visibility();
        let newest = select(move || lines.with(|lines| Some(lines.last()?.last()?.id)));
        let mut was_visible = false;
        create_effect(move || {
            if is_visible.get() && !was_visible {
                absence.set(seen.get_untracked().map(|seen| (seen, wall_now())));
            }
            was_visible = is_visible.get();
            if let Some(newest) =
                newest.get().filter(|newest| was_visible && Some(*newest) > seen.get_untracked())
            {
                seen.set(Some(newest));
                read_marks::set(&session, newest);
            }
        });
        let skew = select(move || store.app.now.get().wrapping_sub(wall_now()).cast_signed());
        Self { absence, skew }
    }

    /// The position of the first line that came during the absence. Such lines may be loaded only after it.
    pub fn first_in(self, lines: &[Line]) -> Option<usize> {
        let (seen, returned_at) = self.absence.get()?;
        let is_new = |row: &&Row| row.id > seen;
        let (position, row) = lines
            .iter()
            .enumerate()
            .find_map(|(position, line)| Some((position, line.iter().find(is_new)?)))?;
        (position > 0 && row.at < returned_at.saturating_add_signed(self.skew.get_untracked()))
            .then_some(position)
    }
}
