//! Lays the map out: beside the transcript, under it on a phone, or in its place.

use pleat_output::view::{icon, live_text, redraw, select, set_if_changed, when};
use pleat_protocol::context::map::Deed;
use sycamore::{
    prelude::*,
    web::{
        document,
        events::keydown,
        queue_microtask,
        tags::{div, h2, p},
    },
};
use wasm_bindgen::JsCast;
use web_sys::{HtmlElement, KeyboardEvent};

use super::{
    access, asking, batch, cards, conductor, dials, editor, grid, header, inspector, links, log,
    model::Model, opening, replay, sessions, tool,
};
use crate::{
    browser::device::matches_media,
    shell::{
        icons, keys,
        session::store::{Panel, Store},
        widgets::push_button,
        words::tokens,
    },
};

/// As in the style sheet. A narrower screen has room for one pane.
const WIDE_ENOUGH: &str = "(min-width: 1100px)";

const CARDS: &str = "M4 4h16v6H4ZM4 14h16v6H4Z";
const LOG: &str = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18ZM12 7.5V12l3 2";
const REPLAY: &str = "M11 6v12l-8-6ZM21 6v12l-8-6Z";
const GROW: &str = "M14 4h6v6M20 4l-6 6M10 20H4v-6M4 20l6-6";
const SHRINK: &str = "M20 10h-6V4M14 10l6-6M4 14h6v6M10 14l-6 6";

#[derive(Clone, Copy, PartialEq)]
enum Pane {
    Squares,
    Cards,
    Log,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Awaited,
    /// The agent tells only how full it is, or its record has yet to be read.
    Usage,
    Blocks,
}

pub fn view(store: Store) -> View {
    let model = Model::new(store);
    editor::resume(model);
    if sessions::has_switched() {
        model.is_full.set(true);
        store.panel.set(Some(Panel::Context));
    }
    when(move || opening::is_open(store), move || panel(model))
}

fn panel(model: Model) -> View {
    let store = model.store;
    asking::follow(model);
    links::follow_transcript(model);
    // A request must never be covered.
    let is_full = select(move || model.is_full.get() && store.state.with(|state| state.asks.is_empty()));
    // A layout here would move the transcript while panels change places.
    let measure = || matches_media(WIDE_ENOUGH);
    let is_wide = create_signal(measure());
    keys::on_window("resize", Box::new(move |_| set_if_changed(is_wide, measure())));
    let is_split = select(move || is_full.get() && is_wide.get());

    let content = select(move || match model.picture() {
        _ if !model.is_loaded() => Content::Awaited,
        picture if picture.tiles.is_empty() && !model.is_steerable() => Content::Usage,
        _ => Content::Blocks,
    });
    let body = redraw(
        move || content.get(),
        move |content| match content {
            Content::Awaited => awaited(model),
            Content::Usage => div().class("map-header").children(header::usage(model)).into(),
            Content::Blocks => blocks(model, is_split),
        },
    );
    let sidebar = when(move || is_split.get(), move || sessions::view(model));
    let top = div().class("map-top").children((title(model), access::banner(model)));
    let opener = document().active_element().and_then(|opener| opener.dyn_into::<HtmlElement>().ok());
    on_mount(move || model.focus());
    on_cleanup(move || {
        if model.is_full.is_alive() {
            model.is_full.set_silent(false);
            model.notice.set_silent(None);
        }
        // Once the panel has gone, and only if the focus went with it.
        queue_microtask(move || {
            if document().active_element() == document().body().map(Into::into) {
                _ = opener.map(|opener| opener.focus());
            }
        });
    });
    div()
        .attr("class", move || if is_full.get() { "map full" } else { "map dock" })
        .attr("role", move || if is_full.get() { "main" } else { "complementary" })
        .attr("aria-label", "Context")
        .attr("tabindex", "-1")
        .r#ref(model.panel)
        .on(keydown, move |event: KeyboardEvent| {
            if keys::name(&event) == "Escape" && !event.default_prevented() {
                // Or it would stop the turn.
                event.prevent_default();
                step_back(model);
            }
        })
        .children((top, body, sidebar))
        .into()
}

fn step_back(model: Model) {
    if model.draft.with(Option::is_some) {
        return;
    }
    model.focus();
    if model.anchor.get().is_some() {
        model.anchor.set(None);
    } else if model.cursor.get().is_some() {
        model.cursor.set(None);
    } else if model.is_full.get() {
        model.is_full.set(false);
    } else {
        model.store.panel.set(None);
    }
}

fn title(model: Model) -> View {
    let outline =
        redraw(move || model.is_full.get(), |is_full| icon("", if is_full { SHRINK } else { GROW }));
    let parts = (
        h2().class("label").children("Context"),
        access::switch(model),
        tool("Full screen", outline, move || model.is_full.set(!model.is_full.get()))
            .attr("aria-pressed", move || model.is_full.get().to_string()),
        tool("Close the map", icon("", icons::CLOSE), move || model.store.panel.set(None)),
    );
    div().class("dock-title").children(parts).into()
}

fn awaited(model: Model) -> View {
    let words = live_text(move || match model.failure.get_clone() {
        _ if !model.store.app.is_connected() => "The map will show once your computer answers.".into(),
        Some(why) => format!("{why} Trying again."),
        None => "Reading the context".into(),
    });
    p().class("waiting").attr("role", "status").children(words).into()
}

fn blocks(model: Model, is_split: ReadSignal<bool>) -> View {
    let (pane, shows_dials, pitch) = (create_signal(Pane::Squares), create_signal(false), dials::pitch());
    let is_empty = select(move || model.picture().conversation().is_empty());
    // Split, the squares stay and the other pane holds the cards or the log.
    let replays = create_signal(false);
    let chosen = select(move || match (pane.get(), is_split.get()) {
        // A card has only the present.
        (Pane::Squares | Pane::Cards, true) if replays.get() => Pane::Log,
        (_, false) if replays.get() => Pane::Squares,
        (Pane::Squares, true) => Pane::Cards,
        (pane, _) => pane,
    });
    let pane_button = |name, outline, ours| {
        let press = move || {
            pane.set(if chosen.get() == ours { Pane::Squares } else { ours });
            set_if_changed(replays, false);
        };
        tool(name, icon("", outline), press).attr("aria-pressed", move || (chosen.get() == ours).to_string())
    };
    let dials_button = tool("Dials", icon("", icons::SETTINGS), move || shows_dials.set(!shows_dials.get()))
        .attr("aria-expanded", move || shows_dials.get().to_string());
    let tools = div().class("map-tools").children((
        pane_button("Cards", CARDS, Pane::Cards),
        pane_button("Log", LOG, Pane::Log),
        tool("Replay", icon("", REPLAY), move || replays.set(!replays.get()))
            .attr("aria-pressed", move || replays.get().to_string()),
        dials_button,
    ));
    let remark = p()
        .class("hint")
        .children(live_text(move || model.head(|head| head.remark.clone().unwrap_or_default())));
    let header = div().class("map-header").children((
        header::view(model, tools.into()),
        when(move || model.is_steerable(), move || conductor::view(model)),
        when(move || replays.get(), move || replay::view(model)),
        when(move || shows_dials.get(), move || dials::view(model, pitch)),
        remark,
        when(move || !replays.get(), move || all_tail(model)),
    ));
    let draw = move |(pane, is_empty)| match pane {
        Pane::Log => log::view(model),
        _ if is_empty => div()
            .class("map-empty")
            .children((
                icon("", icons::MAP),
                p().children("Nothing here yet. Each prompt, reply, call and result becomes a square."),
            ))
            .into(),
        Pane::Squares => grid::view(model, pitch),
        Pane::Cards => cards::view(model),
    };
    let first =
        redraw(move || (if is_split.get() { Pane::Squares } else { chosen.get() }, is_empty.get()), draw);
    let second = when(
        move || is_split.get(),
        move || {
            let pane = move || Some(chosen.get()).filter(|pane| *pane == Pane::Log || !is_empty.get());
            div()
                .class("map-pane second")
                .children(redraw(pane, move |pane| pane.map(|pane| draw((pane, false)))))
        },
    );
    let inspector = when(
        move || !is_empty.get() && !replays.get() || model.draft.with(Option::is_some),
        move || inspector::view(model),
    );
    let is_focused = move || document().active_element().map(Into::into) == model.panel.try_get();
    on_mount(move || _ = is_focused().then(|| model.focus()));
    let foot = div().class("map-foot").children((notice(model), batch::view(model)));
    (header, div().class("map-pane").children(first), second, inspector, foot).into()
}

/// A young session has nothing that can be folded, which would look like a fault.
fn all_tail(model: Model) -> View {
    let shorter = select(move || {
        let (picture, blocks) = (model.picture(), model.picture().conversation());
        let is_all_tail =
            model.is_steerable() && !blocks.is_empty() && picture.head.tail_from <= blocks.start;
        is_all_tail.then(|| picture.sizes(blocks).0 / 400 * 100)
    });
    when(
        move || shorter.get().is_some(),
        move || {
            let shorten = move || {
                model.focus();
                model.steer(Deed::Tail(shorter.get().unwrap_or(0)));
            };
            let label = live_text(move || match shorter.get().unwrap_or(0) {
                0 => "Turn the tail off".into(),
                shorter => format!("Shorten it to {}", tokens(shorter)),
            });
            let words = p().children(
                "Nothing can be folded yet: it all fits in the protected tail, which is sent whole.",
            );
            div().class("map-banner").children((
                words,
                push_button("button", shorten)
                    .bool_attr("disabled", move || !model.can_steer())
                    .children(label),
            ))
        },
    )
}

fn notice(model: Model) -> View {
    let draw = move |why: String| {
        let dismiss = move || {
            model.focus();
            model.notice.set(None);
        };
        let dismiss = tool("Dismiss", icon("", icons::CLOSE), dismiss);
        View::from(div().class("problem").children((p().attr("role", "alert").children(why), dismiss)))
    };
    redraw(move || model.notice.get_clone(), move |why| why.map(draw))
}
