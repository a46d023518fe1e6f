//! Keeps the transcript at its end until the user scrolls up, and from then on keeps the line being read still.
//!
//! Not every browser anchors scrolling by itself, so the style sheet turns that off and it is done here for all.

use js_sys::Number;
use pleat_output::view::{on_resize, set_if_changed};
use sycamore::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};

/// In pixels. Zoom leaves a scroller a fraction short of its end.
const END_SLACK: i32 = 6;

/// In pixels. About a screen, so that the next rows are usually there before they are needed.
const LOAD_AHEAD: i32 = 800;

#[derive(Clone, Copy)]
pub struct Scroll {
    /// The element that scrolls.
    pub viewport: NodeRef,
    /// Its one child. That shrinks only in [`Self::settle`], so the browser never has to move the view by itself,
    /// which could not be told from the user's scrolling.
    pub sheet: NodeRef,
    /// The one child of that.
    pub content: NodeRef,
    /// The list of rows, within that.
    pub rows: NodeRef,
    pub follows_end: Signal<bool>,
    /// Whether the last row that is drawn is the session's last.
    pub shows_end: Signal<bool>,
    /// The viewport's scroll position and height when it last settled.
    settled: Signal<(i32, i32)>,
    /// What is at the top of the screen, from its row inwards, each with its place in the content.
    anchors: Signal<Vec<(Element, f64)>>,
}

impl Scroll {
    pub fn new() -> Self {
        Self {
            viewport: create_node_ref(),
            sheet: create_node_ref(),
            content: create_node_ref(),
            rows: create_node_ref(),
            follows_end: create_signal(true),
            shows_end: create_signal(true),
            settled: create_signal((0, 0)),
            anchors: create_signal(Vec::new()),
        }
    }

    pub fn to_end(self) {
        set_if_changed(self.follows_end, true);
        self.settled.set((0, 0));
        self.settle();
    }

    /// Scrolls what is at `top` on the screen to a third of the way down.
    pub fn bring_into_view(self, top: f64) {
        let viewport = element(self.viewport);
        let below = (top - viewport.get_bounding_client_rect().top()) as i32;
        viewport.set_scroll_top(viewport.scroll_top() + below - viewport.client_height() / 3);
        self.anchors.set(Vec::new());
        set_if_changed(self.follows_end, false);
        self.settle();
    }

    pub fn is_near_start(self) -> bool {
        element(self.viewport).scroll_top() < LOAD_AHEAD
    }

    pub fn is_near_end(self) -> bool {
        self.distance_to_end() < LOAD_AHEAD
    }

    /// Call after the user has scrolled, and after anything has changed size.
    pub fn settle(self) {
        let viewport = element(self.viewport);
        let (top, height) = (viewport.scroll_top(), viewport.client_height());
        let (last_top, last_height) = self.settled.get_untracked();
        // Only moving up lets go of the end. Distance alone says nothing, since the end itself keeps moving.
        let follows = self.follows_end.get_untracked() && (top >= last_top || height > last_height);
        let shift = self.shift();
        // The browser writes the number, since Rust's way to would add 7 KB to the first download.
        let content_height = Number::from(element(self.content).get_bounding_client_rect().height());
        let content_height = content_height.to_string_with_radix(10).map(String::from).unwrap_or_default();
        _ = element(self.sheet).style().set_property("min-height", &(content_height + "px"));
        if !follows && shift != 0 {
            viewport.set_scroll_top(top + shift);
        }
        let follows = follows || (self.shows_end.get_untracked() && self.distance_to_end() <= END_SLACK);
        // The first pixels of a slow scroll upwards must not be undone.
        if follows && (top >= last_top || self.distance_to_end() > END_SLACK) {
            viewport.set_scroll_top(viewport.scroll_height());
        }
        self.settled.set((viewport.scroll_top(), height));
        self.anchors.set(if follows { Vec::new() } else { self.find_anchors() });
        set_if_changed(self.follows_end, follows);
    }

    /// Settles whenever a size changes, and then calls `after`.
    pub fn observe(self, after: impl Fn() + 'static) {
        let resized = move || {
            self.settle();
            after();
        };
        let (viewport, content) = (element(self.viewport), element(self.content));
        on_resize(&[viewport.unchecked_ref(), content.unchecked_ref()], Box::new(resized));
    }

    fn distance_to_end(self) -> i32 {
        let viewport = element(self.viewport);
        viewport.scroll_height() - viewport.client_height() - viewport.scroll_top()
    }

    /// How far the innermost anchor that still exists has moved within the content.
    fn shift(self) -> i32 {
        self.anchors.with_untracked(|anchors| {
            let held = anchors.iter().rfind(|(anchor, _)| anchor.is_connected());
            held.map_or(0, |(anchor, place)| (self.place_of(anchor) - place).round() as i32)
        })
    }

    fn place_of(self, anchor: &Element) -> f64 {
        anchor.get_bounding_client_rect().top() - element(self.content).get_bounding_client_rect().top()
    }

    fn find_anchors(self) -> Vec<(Element, f64)> {
        let edge = element(self.viewport).get_bounding_client_rect().top();
        let row = first_child_below(&element(self.rows), edge);
        // It stands in if the row itself goes.
        let next_row = row.as_ref().and_then(Element::next_element_sibling);
        let inwards = std::iter::successors(row, |outer| {
            // What is in a control can scroll or turn without moving anything else.
            let is_control = outer.has_attribute("tabindex") || outer.tag_name() == "BUTTON";
            (!is_control && outer.get_bounding_client_rect().top() < edge)
                .then(|| first_child_below(outer, edge))?
        });
        next_row.into_iter().chain(inwards).map(|anchor| (anchor.clone(), self.place_of(&anchor))).collect()
    }
}

/// The first child that reaches below `edge`.
fn first_child_below(parent: &Element, edge: f64) -> Option<Element> {
    let children = parent.children();
    let (mut low, mut high) = (0, children.length());
    while low < high {
        let middle = low.midpoint(high);
        if children.item(middle)?.get_bounding_client_rect().bottom() > edge {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    children.item(low)
}

fn element(node: NodeRef) -> HtmlElement {
    node.get().unchecked_into()
}
