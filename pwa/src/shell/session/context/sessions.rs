//! The computer's sessions, each with its model and how full it is, beside a map that fills the screen.

use std::cell::Cell;

use pleat_output::view::{live_text, select, styled};
use pleat_protocol::{document::Summary, id::SessionId};
use sycamore::{
    prelude::*,
    web::{
        events::click,
        tags::{a, h3, li, nav, span, ul},
    },
};
use web_sys::MouseEvent;

use super::{follow_style, model::Model};
use crate::shell::{list::Summaries, route::Route, widgets::keyed, words};

/// The most recent. The palette finds the rest.
const MAX_SESSIONS: usize = 50;

thread_local! {
    static IS_SWITCHING: Cell<bool> = const { Cell::new(false) };
}

/// Whether this page was reached from another session's map.
pub fn has_switched() -> bool {
    IS_SWITCHING.take()
}

pub fn view(model: Model) -> View {
    let all = Summaries::watch(model.store.app).all;
    let listed = select(move || {
        let here = model.store.id.get_clone();
        all.with(|all| {
            all.iter()
                .flatten()
                .filter(|it| !it.archived || it.id == here)
                .take(MAX_SESSIONS)
                .cloned()
                .collect::<Vec<_>>()
        })
    });
    let ids = select(move || listed.get_clone().into_iter().map(|summary| summary.id).collect());
    let rows = keyed(ids, SessionId::clone, move |id| {
        let ours = id.clone();
        row(model, id, select(move || listed.with(|listed| listed.iter().find(|it| it.id == ours).cloned())))
    });
    nav()
        .class("map-sessions")
        .attr("aria-label", "Sessions")
        .children((h3().class("label").children("Sessions"), ul().children(rows)))
        .into()
}

fn row(model: Model, id: SessionId, summary: ReadSignal<Option<Summary>>) -> View {
    let text = move |word: fn(&Summary) -> String| {
        live_text(move || summary.with(|it| it.as_ref().map(word).unwrap_or_default()))
    };
    let (node, is_here, route) = (create_node_ref(), model.store.id.get_clone() == id, Route::Session(id));
    let fill = span().class("map-fill").r#ref(node);
    follow_style(node, "--fill", move || {
        format!("{}%", summary.with(|it| it.as_ref()?.usage.context_percent()).unwrap_or(0))
    });
    let parts = (
        styled("map-name", text(|it| words::title(&it.title))),
        styled("map-facts", text(|it| it.model.clone().unwrap_or_else(|| words::agent(&it.agent)))),
        styled(
            "map-facts",
            text(|it| it.usage.context_percent().map(|percent| format!("{percent}%")).unwrap_or_default()),
        ),
        fill,
    );
    let link = a().attr("href", route.path()).attr("aria-current", is_here.then_some("page"));
    let link = link.on(click, move |event: MouseEvent| {
        if !(event.ctrl_key() || event.meta_key() || event.shift_key() || event.alt_key()) {
            event.prevent_default();
            if !is_here {
                IS_SWITCHING.set(true);
                model.store.app.go(route.clone());
            }
        }
    });
    li().children(link.children(parts)).into()
}
