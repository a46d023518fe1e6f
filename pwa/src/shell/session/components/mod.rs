//! The shell's side of what an agent draws: the frame, and every control that can act.
//!
//! Invariant: a control sends no words that the user has not seen, and names the real operation beside its label.

mod artifact;
mod buttons;
pub mod dock;
mod position;
mod question;
mod viewer;

use std::rc::Rc;

use pleat_output::{
    Row, Surroundings, Upgradable,
    component::{self, Host, Kept},
    reveal,
    view::{icon, live_text, on_resize, redraw, select, set_if_changed, styled, when},
};
use pleat_protocol::{
    command::Action,
    component::{Component, Control, Props, props::Frame},
    document::Kind,
    id::EntryId,
    message::{Reply, Request},
};
use sycamore::{
    prelude::*,
    web::tags::{button, div, figure, p},
};
use wasm_bindgen::JsCast;
use web_sys::Element;

use super::{rows, store::Store};
use crate::{
    browser::{device, drafts::Draft},
    shell::{menu::failure_in, widgets::push_button, words},
};

const PIN: &str = "M9 4h6l-.5 6 3 3v1.5h-11V13l3-3ZM12 14.5V21";
const EXPAND: &str = "M14 4h6v6M10 20H4v-6M20 4l-6 6M4 20l6-6";

/// One component, wherever it is drawn.
#[derive(Clone, Copy)]
struct Shown {
    store: Store,
    entry: EntryId,
    component: ReadSignal<Component>,
}

impl Shown {
    fn part<T: PartialEq + 'static>(self, pick: fn(&Component) -> T) -> ReadSignal<T> {
        select(move || pick(&self.component.get_clone()))
    }

    fn action(self, control: Control) -> Action {
        Action::Use { entry: self.entry, revision: self.component.get_clone().revision, control }
    }

    fn must_wait(self) -> bool {
        must_wait(self.store, self.entry)
    }

    fn submit(self, control: Control) {
        if !self.must_wait() {
            self.store.submit(self.action(control));
        }
    }

    fn is_pinned(self) -> bool {
        dock::is_pinned(self.store, self.entry)
    }

    fn toggle_pin(self) {
        dock::toggle_pin(self.store, self.entry);
    }
}

/// Offline, a tap would act later on something that the user may no longer want.
fn must_wait(store: Store, entry: EntryId) -> bool {
    !store.app.is_connected() || store.awaits(&|action| action.entry() == Some(entry))
}

pub fn in_transcript(store: Store, row: Row) -> View {
    let component =
        select(
            move || if let Kind::Component(it) = row.kind.get_clone() { *it } else { Component::default() },
        );
    let shown = Shown { store, entry: row.id, component };
    let node = create_node_ref();
    let draw = move |is_pinned| {
        position::carry_over(node);
        match is_pinned {
            true => reference(store, row.id, "Pinned", shown.part(|it| it.heading.clone())),
            false => frame(shown, select(move || row.whole_text())),
        }
    };
    div().r#ref(node).children(redraw(move || shown.is_pinned(), draw)).into()
}

pub fn update(store: Store, row: Row, of: EntryId) -> View {
    reference(store, of, "Updated", select(move || row.whole_text()))
}

/// A line that leads to a component.
fn reference(store: Store, entry: EntryId, what: &'static str, heading: ReadSignal<String>) -> View {
    let words = (styled("dim", what), " ", live_text(move || reveal(&heading.get_clone())));
    push_button("reference", move || store.spotlight.set(Some(entry))).children((icon("", PIN), words)).into()
}

/// A table or a fence of a reply.
pub fn upgrade(store: Store, block: Upgradable, replace: Rc<dyn Fn()>) -> View {
    let drawn = match block {
        Upgradable::Table(source) => component::markdown_table(&source),
        Upgradable::Diff(source) => Some(component::diff_fence(&source, &host(store, None))),
        Upgradable::Diagram(source) => {
            let answer = create_signal(None);
            store.app.query(Request::Diagram { source: source.clone() }, move |reply| {
                answer.set(Some(if let Reply::Diagram { svg } = reply {
                    Ok(svg.clone())
                } else {
                    Err(failure_in(reply))
                }));
            });
            return redraw(
                move || answer.get_clone(),
                move |answer| {
                    Some(match answer? {
                        Ok(svg) => (replace(), component::svg(&svg, &source, None, Kept::default())).1,
                        Err(why) => styled("detail bad", format!("This diagram cannot be drawn: {why}")),
                    })
                },
            );
        }
    };
    drawn.inspect(|_| replace()).into()
}

pub fn plain_host(store: Store) -> Host {
    host(store, None)
}

fn host(store: Store, shown: Option<Shown>) -> Host {
    let Surroundings { fetch_blob, highlight, .. } = rows::surroundings(store);
    let is_idle = store.part(|state| state.turn.is_none() && state.tasks.is_empty());
    Host {
        fetch_blob,
        highlight,
        quote: Rc::new(move |text| quote(store, &text)),
        open: shown
            .map(|shown| Rc::new(move |operation, path| shown.submit(Control::Run(operation, path))) as _),
        idle_since: select(move || Some(shown.filter(|_| is_idle.get())?.component.get_clone().updated_at)),
    }
}

fn quote(store: Store, text: &str) {
    store.app.drafts.put_back(&Draft::Prompt(store.id.get_clone()), text, &[]);
}

/// `text` is its text form.
fn frame(shown: Shown, text: ReadSignal<String>) -> View {
    let (store, kept, host) = (shown.store, Kept::default(), host(shown.store, Some(shown)));
    let (is_expanded, is_tall) = (create_signal(false), create_signal(false));
    let (heading, tool) = (shown.part(|it| reveal(&it.heading)), shown.component.get_clone().tool);
    let drawn = shown.part(|it| (it.tool.clone(), it.props.clone(), it.files.clone()));
    let shared =
        shown.part(|it| pleat_protocol::json::read::<Frame>(it.props.as_bytes()).unwrap_or_default());
    let (inside, agent) = (create_node_ref(), store.part(|state| words::agent(&state.agent)));
    let draw = move |(tool, props, files): (String, String, _)| {
        position::carry_over(inside);
        match Props::read(&tool, &props) {
            Some(Props::Question(asked)) => question::view(shown, asked),
            Some(Props::Artifact(page)) => artifact::view(shown, page, files, is_expanded),
            Some(props) => component::body(props, files, kept, &host),
            None => component::prose(&text.get_clone()),
        }
    };
    let content =
        div().class("component-content").r#ref(inside).children(redraw(move || drawn.get_clone(), draw));
    let is_whole = matches!(tool.as_str(), "render_question" | "emit_artifact");
    if !is_whole {
        watch_height(inside.get().unchecked_into(), is_tall);
    }
    let expand = push_button("icon-button", move || is_expanded.set(!is_expanded.get()))
        .attr("aria-label", "Expand")
        .attr("title", "Expand")
        .attr("aria-pressed", move || is_expanded.get().to_string());
    let header = div().class("component-header").children((
        styled("component-names", (styled("component-title", heading), styled("component-author", agent))),
        button().class("copy").attr("type", "button").attr("aria-label", "Copy").attr("data-text", text),
        expand.children(icon("", EXPAND)),
        dock::pin_button(store, shown.entry),
    ));
    let is_clipped = move || is_tall.get() && !is_expanded.get();
    let more = when(is_clipped, move || {
        push_button("text-button show-rest", move || is_expanded.set(true)).children("Show all")
    });
    let small_print = move |(note, left_out): (Option<String>, String)| {
        let parts = (note.as_deref().map(component::line), " ", left_out.clone());
        (note.is_some() || !left_out.is_empty())
            .then(|| View::from(p().class("component-note").children(parts)))
    };
    let parts = (
        header,
        div().class("component-body").bool_attr("data-clipped", is_clipped).children(content),
        more,
        redraw(move || (shared.get_clone().note, shown.component.get_clone().left_out), small_print),
        redraw(move || shared.get_clone().buttons, move |all| buttons::view(shown, all)),
    );
    figure()
        .class("component")
        .attr("data-tool", tool)
        .attr("aria-label", heading)
        .bool_attr("data-expanded", move || is_expanded.get())
        .children(parts)
        .into()
}

/// Content over this share of the screen begins collapsed.
const TALL_SHARE: f64 = 0.6;

fn watch_height(element: Element, is_tall: Signal<bool>) {
    let measured = element.clone();
    let measure = move || {
        let most = device::window_height() * TALL_SHARE + 40.0;
        set_if_changed(is_tall, f64::from(measured.client_height()) > most);
    };
    on_resize(&[&element], Box::new(measure));
}
