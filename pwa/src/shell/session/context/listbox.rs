//! What the grid and the cards have in common: they draw only what is near the screen, and take the same gestures.

use std::{ops::Range, rc::Rc};

use gloo_timers::callback::Timeout;
use pleat_output::view::{on_resize, select, set_if_changed};
use sycamore::{
    prelude::*,
    web::{
        events::{click, keydown, scroll},
        queue_microtask,
        tags::{HtmlDiv, div},
    },
};
use wasm_bindgen::JsCast;
use web_sys::{Element, Event, KeyboardEvent, MouseEvent};

use super::{element, follow_style, model::Model, picture::Spot, wording::Look};
use crate::{browser::device, shell::keys};

/// In pixels, above and below the screen.
const OVERSCAN: i32 = 120;

/// In rows.
const PAGE: usize = 8;

/// Where the squares or cards lie, in pixels from the top.
pub trait Layout {
    fn columns(&self) -> usize;
    fn height(&self) -> i32;
    fn extent(&self, index: usize) -> Range<i32>;
}

#[derive(Clone, Copy)]
pub struct Listbox {
    model: Model,
    /// What its options' ids begin with.
    prefix: &'static str,
    node: NodeRef,
    pub width: Signal<i32>,
    /// How high it could grow, since its own height depends on what it holds.
    reach: Signal<i32>,
    /// Absent while it follows the end.
    top: Signal<Option<i32>>,
}

impl Listbox {
    pub fn new(model: Model, prefix: &'static str) -> Self {
        let (width, reach, top) = (create_signal(0), create_signal(0), create_signal(None));
        Self { model, prefix, node: create_node_ref(), width, reach, top }
    }

    /// What to draw, of something that is `height` high.
    pub fn near(self, height: i32) -> Range<i32> {
        let top = self.top.get().unwrap_or(height - self.reach.get());
        top - OVERSCAN..top + self.reach.get() + OVERSCAN
    }

    fn id(self, spot: Spot) -> String {
        format!("{}-{}-{}", self.prefix, if spot.is_block { "block" } else { "group" }, spot.at)
    }

    /// One effect sets all that changes, since a screen may hold thousands.
    pub fn option(self, class: &'static str, spot: Spot) -> (HtmlDiv, ReadSignal<Look>) {
        let (model, node) = (self.model, create_node_ref());
        let option = div().class(class).attr("role", "option").attr("id", self.id(spot)).r#ref(node);
        let look = select(move || model.look(spot));
        let standing = select(move || {
            let (is_cursor, spots) = (model.cursor.get() == Some(spot), model.spots.get_clone());
            let is_spanned = model.span.get_clone().is_some_and(|span| span.contains(&spot.at));
            (is_cursor, is_spanned, spots.partition_point(|it| *it <= spot), spots.len())
        });
        create_effect(move || {
            let (look, (is_cursor, is_spanned, position, len)) = (look.get_clone(), standing.get());
            let option = element(node);
            for (name, value) in [
                ("aria-selected", if is_cursor || is_spanned { "true" } else { "false" }),
                ("aria-posinset", &position.to_string()),
                ("aria-setsize", &len.to_string()),
                ("data-block", look.kind),
                ("data-pips", &look.pips().to_string()),
                ("data-form", look.form),
                ("data-standing", look.standing),
            ] {
                _ = option.set_attribute(name, value);
            }
            for (name, is_set) in
                [("data-cursor", is_cursor), ("data-member", look.is_member), ("data-error", look.is_error)]
            {
                _ = option.toggle_attribute_with_force(name, is_set);
            }
        });
        (option, look)
    }

    pub fn view(self, name: &'static str, layout: Rc<dyn Fn() -> Box<dyn Layout>>, content: View) -> HtmlDiv {
        let model = self.model;
        let extent = {
            let layout = layout.clone();
            select(move || {
                Some(layout().extent(model.spots.get_clone().binary_search(&model.cursor.get()?).ok()?))
            })
        };
        let height = {
            let layout = layout.clone();
            select(move || layout().height())
        };
        let active = move || {
            let (near, extent) = (self.near(height.get()), extent.get_clone()?);
            model
                .cursor
                .get()
                .filter(|_| near.start < extent.end && extent.start < near.end)
                .map(|spot| self.id(spot))
        };
        let listbox = div()
            .class("map-list")
            .attr("role", "listbox")
            .attr("aria-label", name)
            .attr("aria-multiselectable", "true")
            .attr("aria-activedescendant", active)
            .attr("tabindex", "0")
            .r#ref(self.node)
            .on(scroll, move |_| self.note_scroll())
            .on(click, move |event: MouseEvent| {
                let Some(spot) = spot_of(&event) else { return };
                // Not `dblclick`, which would act on another square if the first click had moved them.
                if event.detail() == 2 && model.cursor.get() == Some(spot) && model.anchor.get().is_none() {
                    model.activate();
                } else {
                    model.pick(spot, event.shift_key());
                }
            })
            .on(keydown, move |event: KeyboardEvent| {
                _ = handle_key(model, &event, layout().columns()).map(|()| event.prevent_default())
            });
        follow_style(self.node, "--width", move || format!("{}px", self.width.get()));
        self.keep_place(height, extent);
        listbox.children(content)
    }

    /// It follows the end until something is picked, and from then on keeps that in view.
    fn keep_place(self, height: ReadSignal<i32>, extent: ReadSignal<Option<Range<i32>>>) {
        let settle = move |shows_cursor: bool| {
            let list = element(self.node);
            match extent.get_clone() {
                Some(extent) if shows_cursor => {
                    let top = list.scroll_top().max(extent.end + 12 - list.client_height());
                    list.set_scroll_top(top.min(extent.start - 12));
                }
                None if self.top.get().is_none() => list.set_scroll_top(height.get()),
                _ => {}
            }
            self.note_scroll();
        };
        // Once what has changed is drawn.
        let settle_soon = move |shows_cursor| {
            queue_microtask(move || _ = self.top.is_alive().then(|| settle(shows_cursor)))
        };
        create_effect(move || {
            height.track();
            settle_soon(false);
        });
        create_effect(move || {
            extent.track();
            settle_soon(true);
        });
        let measure = move || {
            let list = element(self.node);
            // The pane's, since the list reaches past that to keep its scroll bar out of the way.
            let width = list.parent_element().map_or(0, |pane| pane.client_width());
            let room = device::window_height() - list.get_bounding_client_rect().top();
            let reach = list.client_height().max(room as i32);
            set_if_changed(self.width, width);
            set_if_changed(self.reach, reach);
            settle(true);
        };
        on_mount(measure);
        // In a task of its own, since sizes must not change while they are observed.
        let timer = create_signal(None);
        let list: Element = self.node.get().unchecked_into();
        on_resize(&[&list], Box::new(move || timer.set(Some(Timeout::new(0, measure)))));
    }

    fn note_scroll(self) {
        let list = element(self.node);
        let is_at_end = list.scroll_height() - list.client_height() - list.scroll_top() <= 2;
        set_if_changed(self.top, (!is_at_end).then(|| list.scroll_top()));
    }
}

pub fn option_of(event: &Event) -> Option<Element> {
    event.target()?.dyn_into::<Element>().ok()?.closest("[role=option]").ok()?
}

pub fn spot_of(event: &Event) -> Option<Spot> {
    let id = option_of(event)?.get_attribute("id")?;
    let (what, at) = id.rsplit_once('-')?;
    Some(Spot { at: at.parse().ok()?, is_block: what.ends_with("block") })
}

/// Absent if the key is not the map's.
fn handle_key(model: Model, event: &KeyboardEvent, columns: usize) -> Option<()> {
    let spots = model.spots.get_clone();
    let last =
        spots.len().checked_sub(1).filter(|_| !(event.ctrl_key() || event.meta_key() || event.alt_key()))?;
    let from = model.cursor.get().and_then(|cursor| spots.binary_search(&cursor).ok());
    let back = |steps| from.map_or(last, |from| from.saturating_sub(steps));
    let on = |steps: usize| from.map_or(last, |from| last.min(from + steps));
    let to = match keys::name(event).as_str() {
        "Enter" | " " => return (!event.repeat()).then(|| model.activate()),
        "ArrowLeft" => back(1),
        "ArrowRight" => on(1),
        "ArrowUp" => back(columns),
        "ArrowDown" => on(columns),
        "PageUp" => back(columns * PAGE),
        "PageDown" => on(columns * PAGE),
        "Home" => 0,
        "End" => last,
        _ => return None,
    };
    model.pick(spots[to], event.shift_key());
    Some(())
}
