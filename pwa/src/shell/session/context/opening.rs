//! The ways into the map, which do not wait for its code.

use std::cell::OnceCell;

use pleat_output::view::{icon, when};
use sycamore::{
    prelude::*,
    web::tags::{HtmlButton, aside},
};

use super::ContextMap;
use crate::shell::{
    icons, keys,
    later::Later,
    session::store::{Panel, Store},
    shortcuts::{Cards, key_with_alt},
    widgets::push_button,
};

thread_local! {
    /// Not beside the others in the app, where the code to load it would be in the first download.
    static PART: OnceCell<Later<ContextMap>> = const { OnceCell::new() };
}

pub fn is_open(store: Store) -> bool {
    store.panel.get() == Some(Panel::Context)
}

fn toggle(store: Store) {
    store.app.views.load();
    store.panel.set((!is_open(store)).then_some(Panel::Context));
}

pub fn button(store: Store, class: &'static str) -> HtmlButton {
    push_button(class, move || toggle(store))
        .attr("title", "Context map")
        .attr("aria-expanded", move || is_open(store).to_string())
}

pub fn rail_button(store: Store) -> View {
    button(store, "icon-button").attr("aria-label", "Context map").children(icon("", icons::MAP)).into()
}

pub fn view(store: Store) -> View {
    let part = PART.with(|part| *part.get_or_init(|| store.app.scope.run_in(Later::context_map)));
    let wish = use_context::<Cards>().context;
    create_effect(move || {
        if wish.get() {
            wish.set_silent(false);
            store.panel.set(Some(Panel::Context));
        }
    });
    keys::on_shortcut(Box::new(move |event| {
        if key_with_alt(event) == Some('x') {
            event.prevent_default();
            toggle(store);
        }
    }));
    let stand_in =
        move || aside().class("dock").attr("aria-label", "Context").children(part.view(|_| View::new()));
    let panel = part.once_loaded(Box::new(move |map| (map.panel)(store)));
    (when(move || is_open(store) && !part.is_loaded(), stand_in), panel).into()
}
