//! The context map: what the agent's model is about to read, block by block, and the means to fold it.
//!
//! Invariant: the engine runs in the daemon, and nothing is shown ahead of its echo. A block's text is the agent's, and
//! is only ever drawn as text.

mod access;
mod asking;
mod batch;
mod cards;
mod conductor;
mod dials;
mod editor;
mod grid;
mod header;
mod inspector;
mod links;
mod listbox;
mod log;
mod model;
pub mod opening;
mod original;
mod panel;
mod picture;
mod replay;
mod sessions;
mod wording;

use sycamore::{prelude::*, web::tags::HtmlButton};
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

use super::store::Store;
use crate::shell::widgets::push_button;

/// It is loaded when a map is first opened.
pub struct ContextMap {
    panel: fn(Store) -> View,
}

pub const CONTEXT_MAP: ContextMap = ContextMap { panel: panel::view };

fn tool(name: &'static str, outline: View, press: impl Fn() + 'static) -> HtmlButton {
    push_button("icon-button", press).attr("aria-label", name).attr("title", name).children(outline)
}

fn element(node: NodeRef) -> HtmlElement {
    node.get().unchecked_into()
}

/// Keeps a property up to date. The content policy refuses a `style` attribute.
fn follow_style(node: NodeRef, name: &'static str, value: impl FnMut() -> String + 'static) {
    let value = pleat_output::view::select(value);
    create_effect(move || _ = element(node).style().set_property(name, &value.get_clone()));
}
