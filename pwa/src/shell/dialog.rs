//! A modal card, which is a sheet along the bottom of a phone.
//!
//! The browser's own `<dialog>` makes the rest of the page inert, and gives focus back when it closes.

use gloo_events::EventListener;
use pleat_output::view::{icon, when};
use sycamore::{
    prelude::*,
    web::{
        document,
        tags::{dialog, div, h2},
    },
};
use wasm_bindgen::JsCast;
use web_sys::{Event, HtmlDialogElement, HtmlElement};

use super::{icons, widgets::push_button};

/// Shows `body` under `title` for as long as `is_open` holds. Escape, the backdrop and the Close button clear it.
///
/// Focus starts on the element of `body` that has `autofocus`, or else on Close. Keys that are pressed inside
/// do not reach the page's shortcuts.
pub fn modal(is_open: Signal<bool>, title: &'static str, body: impl Fn() -> View + 'static) -> View {
    let body: Box<dyn Fn() -> View> = Box::new(body);
    when(move || is_open.get(), move || card(is_open, title, body()))
}

/// For a body that came after its card had opened, and so found the focus on Close.
pub fn focus_late_body() {
    if let Ok(Some(first)) = document().query_selector(".dialog-title:focus-within + * [autofocus]") {
        _ = first.unchecked_into::<HtmlElement>().focus();
    }
}

/// For when the control that has the focus is about to go, or to be disabled.
pub fn focus_close_button() {
    if let Ok(Some(close)) = document().query_selector("dialog[open] .dialog-title button") {
        _ = close.unchecked_into::<HtmlElement>().focus();
    }
}

fn card(is_open: Signal<bool>, title: &'static str, body: View) -> View {
    let close = push_button("icon-button", move || is_open.set(false))
        .attr("aria-label", "Close")
        .children(icon("", icons::CLOSE));
    let parts = (
        div().class("dialog-title").children((h2().children(title), close)),
        div().class("dialog-body").children(body),
    );
    let node = create_node_ref();
    let view = dialog().class("dialog").attr("aria-label", title).r#ref(node).children(parts).into();

    let element: HtmlDialogElement = node.get().unchecked_into();
    let listeners = listen(&element, is_open);
    let shown = element.clone();
    on_mount(move || {
        _ = shown.show_modal();
        // A body that scrolls and holds no control would be out of the keyboard's reach.
        if let Some(body) = shown.last_element_child()
            && matches!(body.query_selector("a, button, input, textarea, [tabindex]"), Ok(None))
        {
            _ = body.set_attribute("tabindex", "0");
        }
    });
    on_cleanup(move || {
        drop(listeners);
        // Removing it while it is open would leave focus nowhere.
        element.close();
    });
    view
}

fn listen(element: &HtmlDialogElement, is_open: Signal<bool>) -> [EventListener; 4] {
    // The card's children fill it, so an event that is aimed at the element itself came from the backdrop.
    let is_on_backdrop = |event: &Event| event.target() == event.current_target();
    // A selection that is dragged out of the card also ends in a click there.
    let began_on_backdrop = create_signal(false);
    [
        EventListener::new(element, "close", move |_| is_open.set(false)),
        EventListener::new(element, "keydown", Event::stop_propagation),
        EventListener::new(element, "pointerdown", move |event| began_on_backdrop.set(is_on_backdrop(event))),
        EventListener::new(element, "click", move |event| {
            if is_on_backdrop(event) && began_on_backdrop.get() {
                is_open.set(false);
            }
        }),
    ]
}
