//! One square for each block, with the protected tail in a box of its own.

use std::{ops::Range, rc::Rc};

use pleat_output::view::{live_text, redraw, select, set_if_changed, styled, when};
use pleat_protocol::{context::history, document::Kind};
use sycamore::{
    prelude::*,
    web::{
        events::{click, pointerleave, pointerover, scroll},
        tags::{div, span},
    },
};
use web_sys::PointerEvent;

use super::{
    follow_style,
    listbox::{Layout, Listbox, option_of, spot_of},
    model::Model,
    picture::Spot,
    wording::Look,
};
use crate::shell::{
    widgets::keyed,
    words::{dotted, tokens},
};

/// As in the style sheet, in pixels: a box's border and padding, and the tail's heading.
const FRAME: i32 = 8;
const HEADING: i32 = 34;

/// How far back a row that still streams is looked for.
const STREAMING_REACH: usize = 20;

#[derive(Clone, Copy, PartialEq)]
struct Grid {
    columns: usize,
    /// From one square to the next.
    pitch: i32,
    /// How many squares each box has.
    older: usize,
    tail: usize,
}

impl Grid {
    fn new(width: i32, least_pitch: i32, older: usize, tail: usize) -> Self {
        let room = (width - 2 * FRAME).max(least_pitch);
        Self { columns: (room / least_pitch) as usize, pitch: room / (room / least_pitch), older, tail }
    }

    fn box_height(self, squares: usize) -> i32 {
        if squares == 0 { 0 } else { squares.div_ceil(self.columns) as i32 * self.pitch + 2 * FRAME }
    }

    /// Where a box begins, and its squares.
    fn part(self, is_tail: bool) -> (i32, Range<usize>) {
        match is_tail {
            true => (self.box_height(self.older) + HEADING, self.older..self.older + self.tail),
            false => (0, 0..self.older),
        }
    }

    /// How many of a box's rows lie above `near`, and the squares within it.
    fn drawn(self, is_tail: bool, near: Range<i32>) -> (usize, Range<usize>) {
        let (top, all) = self.part(is_tail);
        let rows = |pixels: i32| ((pixels - top - FRAME).max(0) / self.pitch) as usize;
        let (first, end) = (rows(near.start).min(all.len() / self.columns), rows(near.end + self.pitch - 1));
        (first, all.start + first * self.columns..all.end.min(all.start + end * self.columns))
    }
}

impl Layout for Grid {
    fn columns(&self) -> usize {
        self.columns
    }

    fn height(&self) -> i32 {
        self.part(true).0 + self.box_height(self.tail)
    }

    fn extent(&self, index: usize) -> Range<i32> {
        let (top, all) = self.part(index >= self.older);
        let top = top + FRAME + ((index - all.start) / self.columns) as i32 * self.pitch;
        top..top + self.pitch
    }
}

pub fn view(model: Model, pitch: Signal<u64>) -> View {
    let (list, streaming) = (Listbox::new(model, "square"), select(move || streaming(model)));
    let grid = select(move || {
        let (spots, tail_from) = (model.spots.get_clone(), model.head(|head| head.tail_from));
        let older = spots.partition_point(|spot| spot.at < tail_from);
        Grid::new(
            list.width.get(),
            pitch.get() as i32,
            older,
            spots.len() - older + usize::from(streaming.get().is_some()),
        )
    });
    let placeholder = redraw(
        move || streaming.get(),
        |kind| {
            let square =
                |kind: history::Kind| div().class("map-square streaming").attr("data-block", kind.word());
            kind.map(|kind| View::from(square(kind).attr("aria-hidden", "true")))
        },
    );
    let heading = live_text(move || match model.head(|head| head.tail_target) {
        0 => "No protected tail".into(),
        target => format!("Protected tail · {}", tokens(target)),
    });
    let content = (
        squares(model, list, grid, false, View::new()),
        div()
            .class("label map-tail-heading")
            .attr("aria-hidden", "true")
            .bool_attr("data-past", move || model.is_past())
            .children(heading),
        squares(model, list, grid, true, placeholder),
    );
    let place = create_signal((0, 0));
    let leave = move || set_if_changed(model.hovered, None);
    on_cleanup(move || _ = model.hovered.is_alive().then(|| model.hovered.set_silent(None)));
    let listbox = list
        .view("Blocks", Rc::new(move || Box::new(grid.get())), content.into())
        .on(pointerover, move |event: PointerEvent| {
            if let Some(square) = option_of(&event).map(|square| square.get_bounding_client_rect()) {
                place.set(((square.left() + square.width() / 2.0) as i32, square.top() as i32));
            }
            set_if_changed(model.hovered, spot_of(&event).filter(|_| event.pointer_type() == "mouse"));
        })
        .on(pointerleave, move |_| leave())
        .on(scroll, move |_| leave())
        .on(click, move |_| leave());
    (listbox, redraw(move || model.hovered.get(), move |spot| spot.map(|spot| tip(model, spot, place.get()))))
        .into()
}

fn squares(model: Model, list: Listbox, grid: ReadSignal<Grid>, is_tail: bool, last: View) -> View {
    let drawn = select(move || grid.get().drawn(is_tail, list.near(grid.get().height())));
    let spots = select(move || {
        let (spots, (_, drawn)) = (model.spots.get_clone(), drawn.get_clone());
        spots.iter().copied().take(drawn.end).skip(drawn.start).collect()
    });
    let squares = keyed(
        spots,
        |spot| *spot,
        move |spot| {
            let (square, look) = list.option("map-square", spot);
            square.attr("aria-label", move || look.with(Look::name)).children(span()).into()
        },
    );
    let (node, count) = (create_node_ref(), move || grid.get().part(is_tail).1.len());
    let view = div()
        .class(if is_tail { "map-box tail" } else { "map-box" })
        .attr("role", "group")
        .attr("aria-label", if is_tail { "Protected tail" } else { "Before the tail" })
        .bool_attr("hidden", move || count() == 0)
        .r#ref(node);
    follow_style(node, "--columns", move || grid.get().columns.to_string());
    follow_style(node, "--pitch", move || format!("{}px", grid.get().pitch));
    follow_style(node, "--above", move || drawn.get_clone().0.to_string());
    follow_style(node, "height", move || format!("{}px", grid.get().box_height(count())));
    view.children((squares, last)).into()
}

/// The kind of block that is on its way.
fn streaming(model: Model) -> Option<history::Kind> {
    let store = model.store;
    (store.state.with(|state| state.turn.is_some()) && !model.is_past()).then_some(())?;
    let rows: Vec<_> =
        store.slots.with(|slots| slots.values().rev().take(STREAMING_REACH).map(|slot| slot.row).collect());
    rows.into_iter().filter(|row| row.parent.is_none() && row.ended_at.get().is_none()).find_map(|row| {
        row.kind.with(|kind| match kind {
            Kind::Text => Some(history::Kind::Text),
            Kind::Thinking => Some(history::Kind::Thinking),
            Kind::Tool(_) => Some(history::Kind::ToolResult),
            _ => None,
        })
    })
}

/// For the square under the pointer. The inspector says the same to those who have none.
fn tip(model: Model, spot: Spot, (x, y): (i32, i32)) -> View {
    let title = live_text(move || model.look(spot).title(model.card(spot.at).as_deref()));
    let facts = live_text(move || dotted(&[Some(model.look(spot).facts()), Some(model.look(spot).state())]));
    let refusal = move || {
        model.card(spot.at).filter(|_| spot.is_block && model.is_steerable() && !model.is_past())?.refusal
    };
    let why = when(
        move || refusal().is_some(),
        move || styled("hint", live_text(move || refusal().map_or("", |it| it.why()).into())),
    );
    let node = create_node_ref();
    let tip = div().class("map-tip").attr("aria-hidden", "true").r#ref(node);
    follow_style(node, "--x", move || format!("{x}px"));
    follow_style(node, "--y", move || format!("{y}px"));
    tip.children((styled("map-name", title), styled("map-facts", facts), why)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_squares_near_the_screen_are_drawn() {
        let grid = Grid::new(338, 23, 1_000, 30);
        assert_eq!((grid.columns, grid.pitch), (14, 23));
        for top in (-200..grid.height() + 200).step_by(7) {
            let near = top..top + 100;
            let drawn: Vec<_> =
                [false, true].into_iter().flat_map(|is_tail| grid.drawn(is_tail, near.clone()).1).collect();
            let is_near =
                |index: &usize| near.start < grid.extent(*index).end && grid.extent(*index).start < near.end;
            assert!((0..1_030).filter(is_near).all(|index| drawn.contains(&index)), "{top}");
            assert!(drawn.len() <= 7 * grid.columns, "{top}");
        }
    }
}
