//! A block's own text, fetched a page at a time.

use pleat_output::{
    format, reveal,
    view::{live_text, when},
};
use pleat_protocol::context::map::{Answer, Query};
use sycamore::{
    prelude::*,
    web::tags::{div, p, pre},
};

use super::{asking::ask, element, model::Model};
use crate::shell::widgets::push_button;

pub fn view(model: Model, at: u32) -> View {
    let (node, layout) = (create_node_ref(), model.picture().layout);
    let pages = pre().class("map-text").r#ref(node);
    // In bytes. The size is absent until the first page.
    let (wanted, held, size) = (create_signal(0), create_signal(0), create_signal(None));
    let (is_waiting, failure) = (create_signal(true), create_signal(String::new()));
    create_effect(move || {
        let offset = wanted.get();
        is_waiting.set(true);
        ask(model, &Query::Original { layout, at, offset }, move |answer| {
            if let Ok(Answer::Original { text, size: whole }) = &answer {
                _ = element(node).append_with_str_1(&reveal(text));
                held.set(offset + text.len());
                size.set(Some(*whole));
            }
            failure.set(answer.err().unwrap_or_default());
            is_waiting.set(false);
        });
    });
    let more = move || {
        let words = live_text(move || match size.get() {
            _ if is_waiting.get() => "Loading".into(),
            Some(size) => format!("Show more ({} left)", format::size(size.saturating_sub(held.get()))),
            None => "Try again".into(),
        });
        push_button("text-button", move || wanted.set(held.get())).children(words)
    };
    let more = when(move || size.get().is_none_or(|size| held.get() < size), more);
    let failure = p().class("hint").attr("role", "status").children(live_text(move || failure.get_clone()));
    div().class("map-original").children((pages, failure, more)).into()
}
