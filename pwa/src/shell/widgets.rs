//! Controls that several pages use.

use std::hash::Hash;

use gloo_timers::callback::Timeout;
use pleat_output::{
    sentences,
    view::{icon, redraw},
};
use pleat_protocol::document::Status;
use sycamore::{
    prelude::*,
    web::{
        events::{click, input as on_input},
        tags::{HtmlA, HtmlButton, HtmlInput, a, button, dd, div, dl, dt, input, p},
    },
};
use wasm_bindgen::JsCast;
use web_sys::{HtmlInputElement, MouseEvent};

use super::{app::App, icons, route::Route, tab};

pub fn push_button(class: &'static str, press: impl Fn() + 'static) -> HtmlButton {
    boxed_button(class, Box::new(press))
}

// Not generic, so that the download holds it once.
fn boxed_button(class: &'static str, press: Box<dyn Fn()>) -> HtmlButton {
    button().attr("type", "button").class(class).on(click, move |_| press())
}

/// False for the first `millis`, in which a press was probably meant for whatever stood there before.
pub fn armed_after(millis: u32) -> ReadSignal<bool> {
    let is_armed = create_signal(false);
    let arming = Timeout::new(millis, move || is_armed.set(true));
    on_cleanup(move || drop(arming));
    *is_armed
}

/// A link within the app. With a modifier key it behaves as any link does.
pub fn link(app: &'static App, route: Route) -> HtmlA {
    a().attr("href", route.path()).on(click, move |event: MouseEvent| {
        if !(event.ctrl_key() || event.meta_key() || event.shift_key() || event.alt_key()) {
            event.prevent_default();
            app.go(route.clone());
        }
    })
}

/// A one-line text box that shows and edits `text`.
pub fn text_field(text: Signal<String>) -> HtmlInput {
    let node = create_node_ref();
    let element = move || node.get().unchecked_into::<HtmlInputElement>();
    let field = input().attr("type", "text").attr("autocomplete", "off").r#ref(node);
    create_effect(move || {
        // Writing what is there already would break off an input method's composition.
        text.with(|text| (element().value() != *text).then(|| element().set_value(text)));
    });
    field.on(on_input, move |_| text.set(element().value()))
}

/// Draws each item once, and keeps its nodes for as long as its key is in the list.
pub fn keyed<T: Clone + PartialEq + 'static, K: Hash + Eq + 'static>(
    list: ReadSignal<Vec<T>>,
    key: fn(&T) -> K,
    draw: impl Fn(T) -> View + 'static,
) -> View {
    let draw: Box<dyn Fn(T) -> View> = Box::new(move |item| untrack(|| draw(item)));
    view! { Keyed(list=list, key=key, view=draw) }
}

/// The latest thing that went wrong, if anything did.
pub fn problem(app: &'static App) -> View {
    let draw = move |message: String| {
        let dismiss = push_button("icon-button", move || app.problem.set(None))
            .attr("aria-label", "Dismiss")
            .children(icon("", icons::CLOSE));
        div()
            .class("problem")
            .children((p().attr("role", "alert").children(sentences(&message)), dismiss))
            .into()
    };
    redraw(move || app.problem.get_clone(), move |message| -> Option<View> { message.map(draw) })
}

pub fn set_page_title(title: &str) {
    tab::show(title, Status::Idle);
}

/// Names and their values. One whose value is empty is left out.
pub fn fact_list(facts: Vec<(&'static str, String)>) -> View {
    let known = facts.into_iter().filter(|(_, value)| !value.is_empty());
    let rows =
        known.map(|(name, value)| View::from(div().children((dt().children(name), dd().children(value)))));
    dl().class("fact-list").children(rows.collect::<Vec<_>>()).into()
}
