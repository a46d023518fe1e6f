//! A page of the agent's own, inside the two frames of `pwa/static/sandbox.html`.
//!
//! Invariant: the frame is given its HTML and the theme's colours, and nothing else. What it sends is only ever a
//! request, which the shell shows and the user confirms.

use std::{cell::RefCell, rc::Rc};

use gloo_events::EventListener;
use gloo_timers::callback::{Interval, Timeout};
use pleat_output::{
    component::{self, with_file},
    reveal,
    view::{redraw, styled, when},
};
use pleat_protocol::{
    component::{
        Control,
        props::{Artifact, MAX_PROMPT_CHARS, Operation},
    },
    document::Attachment,
    id::CommandId,
    limits::label,
};
use serde::Deserialize;
use sycamore::{
    prelude::*,
    web::{
        document,
        tags::{div, iframe, pre},
        window,
    },
};
use wasm_bindgen::JsCast;
use web_sys::{Event, HtmlElement, HtmlIFrameElement, MessageEvent};

use super::{Shown, buttons::confirmation};
use crate::shell::widgets::{armed_after, push_button};

const MAX_RUNNING: usize = 4;
const MAX_MESSAGE_LEN: usize = 8 << 10;

/// In milliseconds, like the next two.
const MESSAGE_GAP: f64 = 500.0;

/// A request must have been in view this long, or the page could put it under a finger that is already falling.
const GUARD_TIME: u32 = 600;

/// When focus moves from one frame to another, this window is told nothing.
const FOCUS_CHECK_PACE: u32 = 100;

const COLOURS: [&str; 7] = ["--page", "--surface", "--text", "--text-dim", "--accent", "--line", "--danger"];

thread_local! {
    /// Oldest first, each after a signal that lives as long as its frame.
    static RUNNING: RefCell<Vec<(Signal<()>, Signal<Stage>)>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Waiting,
    /// Each load has a number of its own.
    Running(u32),
    /// Its source is shown instead, under these words.
    Source(&'static str),
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Message {
    token: String,
    method: String,
    text: String,
    tool: Option<Operation>,
}

#[derive(Clone, Copy)]
struct Sandbox {
    shown: Shown,
    stage: Signal<Stage>,
    /// Whether the user has let it take input.
    is_active: Signal<bool>,
    error: Signal<Option<String>>,
    request: Signal<Option<Message>>,
}

pub fn view(shown: Shown, page: Artifact, files: Vec<Attachment>, is_expanded: Signal<bool>) -> View {
    // One from history waits for a tap, so that a page that hangs cannot hang every reload.
    let is_live = shown.component.get_clone().updated_at > shown.store.opened_at.get();
    let stage = create_signal(if is_live { Stage::Running(0) } else { Stage::Waiting });
    let sandbox = Sandbox {
        shown,
        stage,
        is_active: create_signal(false),
        error: create_signal(None),
        request: create_signal(None),
    };
    let loads = create_signal(0);
    let start = move |is_active| {
        loads.set(loads.get() + 1);
        sandbox.error.set(None);
        sandbox.is_active.set(is_active);
        stage.set(Stage::Running(loads.get()));
    };
    let (alt, title) = (page.alt, reveal(&page.title));
    let draw = move |stage: Stage| -> View {
        let (fetch, title) = (shown.store.blob_fetcher(), title.clone());
        match stage {
            Stage::Waiting => div()
                .class("artifact-cover")
                .children((component::line(&alt), push_button("button", move || start(true)).children("Run")))
                .into(),
            Stage::Running(_) => {
                with_file(files.first(), &fetch, move |html| sandbox.frames(html, title.clone()))
            }
            Stage::Source(why) => with_file(files.first(), &fetch, move |html| {
                (
                    styled("detail", why),
                    pre().class("code quoted").attr("tabindex", "0").children(reveal(&html)),
                )
                    .into()
            }),
        }
    };
    let node = create_node_ref();
    let room = div().class("artifact").r#ref(node).children(redraw(move || stage.get(), draw));
    _ = node
        .get()
        .unchecked_into::<HtmlElement>()
        .style()
        .set_property("--height", &page.height.unwrap_or(400).to_string());
    let tools = (
        styled(
            "caption bad",
            pleat_output::view::live_text(move || sandbox.error.get_clone().unwrap_or_default()),
        ),
        push_button("tool-button", move || start(false)).children("Restart"),
        push_button("tool-button", move || stage.set(Stage::Source(""))).children("View source"),
        push_button("tool-button", move || is_expanded.set(!is_expanded.get()))
            .attr("aria-pressed", move || is_expanded.get().to_string())
            .children("Full screen"),
    );
    let request = redraw(move || sandbox.request.get_clone(), move |request| Some(sandbox.confirm(request?)));
    (room, request, div().class("toolbar").children(tools)).into()
}

impl Sandbox {
    fn frames(self, html: Rc<str>, title: String) -> View {
        self.take_turn();
        let node = create_node_ref();
        let frame =
            iframe().r#ref(node).attr("sandbox", "allow-scripts").attr("allow", "").attr("title", title);
        let frame = frame
            .attr("src", crate::browser::asset("sandbox.html"))
            .bool_attr("inert", move || !self.is_active.get());
        let element: HtmlIFrameElement = node.get().unchecked_into();
        let listeners = (self.listen(element.clone(), html), self.guard_focus(element));
        on_cleanup(move || drop(listeners));
        let cover = move || {
            push_button("artifact-shield", move || self.is_active.set(true))
                .children(styled("tag", "Use this page"))
        };
        (frame, when(move || !self.is_active.get(), cover)).into()
    }

    fn take_turn(self) {
        let oldest = RUNNING.with_borrow_mut(|running| {
            running.retain(|(load, _)| load.is_alive());
            running.push((create_signal(()), self.stage));
            (running.len() > MAX_RUNNING).then(|| running.remove(0).1)
        });
        if let Some(oldest) = oldest {
            Timeout::new(0, move || _ = oldest.is_alive().then(|| oldest.set(Stage::Waiting))).forget();
        }
    }

    /// Later, since it removes the listener that calls it.
    fn stop(self, why: &'static str) {
        Timeout::new(0, move || _ = self.stage.is_alive().then(|| self.stage.set(Stage::Source(why))))
            .forget();
    }

    fn listen(self, frame: HtmlIFrameElement, html: Rc<str>) -> EventListener {
        let (token, mut html, mut heard_at) = (CommandId::random().to_string(), Some(html), f64::MIN);
        EventListener::new(&window(), "message", move |event| {
            let event: &MessageEvent = event.unchecked_ref();
            let Some(source) = frame
                .content_window()
                .filter(|own| event.source().is_some_and(|it| js_sys::Object::is(&it, own)))
            else {
                return;
            };
            let text = event.data().as_string().filter(|text| text.len() <= MAX_MESSAGE_LEN);
            let Some(message) = text.and_then(|text| pleat_protocol::json::read::<Message>(text.as_bytes()))
            else {
                return;
            };
            match message.method.as_str() {
                "ready" if let Some(html) = html.take() => {
                    let load = serde_json::to_string(&(&token, &*html, theme())).unwrap_or_default();
                    _ = source.post_message(&load.into(), "*");
                }
                _ if message.token != token => {}
                "navigated" => self.stop("This page was stopped, because it tried to go to another."),
                "broken" => {
                    self.error.set(Some(label(&message.text)));
                    self.stop("This page failed before it showed anything.");
                }
                _ if js_sys::Date::now() - heard_at < MESSAGE_GAP => {}
                "error" => {
                    heard_at = js_sys::Date::now();
                    self.error.set(Some(label(&message.text)));
                }
                "prompt" | "tool" | "pin" if self.request.with(Option::is_none) => {
                    heard_at = js_sys::Date::now();
                    let is_whole = message.text.chars().count() <= MAX_PROMPT_CHARS
                        && (message.method != "tool" || message.tool.is_some());
                    self.request.set(Some(message).filter(|_| is_whole));
                }
                _ => {}
            }
        })
    }

    fn guard_focus(self, frame: HtmlIFrameElement) -> ([EventListener; 2], Interval) {
        let last_focused = Rc::new(RefCell::new(None::<HtmlElement>));
        let robbed = last_focused.clone();
        let check = Rc::new(move || {
            if !self.is_active.get_untracked() && document().active_element().is_some_and(|it| it == **frame)
            {
                self.stop("This page was stopped, because it took the keyboard.");
                // Firefox lets an inert frame have it. Once the frame has gone, the user can type on.
                let robbed = robbed.borrow().clone();
                Timeout::new(0, move || _ = robbed.map(|element| element.focus())).forget();
            }
        });
        let at_once = check.clone();
        let note = move |event: &Event| _ = last_focused.replace(event.target().map(JsCast::unchecked_into));
        (
            [
                EventListener::new(&window(), "focusout", note),
                EventListener::new(&window(), "blur", move |_| at_once()),
            ],
            Interval::new(FOCUS_CHECK_PACE, move || check()),
        )
    }

    fn confirm(self, Message { method, text, tool, .. }: Message) -> View {
        let (heading, words, control) = match (method.as_str(), tool) {
            ("prompt", _) => {
                ("The page asks to send this as your message", text.clone(), Some(Control::Prompt(text)))
            }
            ("tool", Some(tool)) => (
                "The page asks to show you",
                format!("{} {text}", tool.word()),
                Some(Control::Run(tool, text)),
            ),
            _ => (
                "The page asks",
                if self.shown.is_pinned() { "to be released" } else { "to be pinned" }.into(),
                None,
            ),
        };
        let is_armed = armed_after(GUARD_TIME);
        let agree = move || {
            control.clone().map_or_else(|| self.shown.toggle_pin(), |control| self.shown.submit(control));
            self.request.set(None);
        };
        let agree = push_button("button small", agree)
            .bool_attr("disabled", move || !is_armed.get() || self.shown.must_wait());
        let dismiss = push_button("text-button", move || self.request.set(None)).children("Dismiss");
        confirmation(heading, reveal(&words), vec![agree.children("Confirm").into(), dismiss.into()])
    }
}

/// As declarations for a style sheet.
fn theme() -> String {
    let style = document().document_element().and_then(|root| window().get_computed_style(&root).ok()?);
    let declare = |name: &str| Some(format!("{name}:{};", style.as_ref()?.get_property_value(name).ok()?));
    COLOURS.into_iter().chain(["color-scheme"]).filter_map(declare).collect()
}
