//! A live terminal: the daemon's screen, and the user's keys.
//!
//! Invariant: what is typed is sent once, to the terminal, and is never stored.

pub mod command;
mod keyboard;
mod keys;

use gloo_timers::callback::Timeout;
use pleat_output::{
    terminal::coloured,
    view::{on_resize, redraw, select, set_if_changed, styled, when},
};
use pleat_protocol::{
    deferred::Deferred,
    message::ToDaemon,
    shell::{Input, Modes, Screen, Size, Terminal},
    workspace::{Answer, Query},
};
use sycamore::{
    prelude::*,
    web::{
        events::click,
        tags::{div, p},
        window,
    },
};
use wasm_bindgen::JsCast;
use web_sys::Element;

use self::keyboard::Keyboard;
use super::{store::Store, workspace::asking::ask};
use crate::{
    browser::device,
    shell::{
        shell_command::{ROWS, tab},
        widgets::{keyed, push_button},
    },
};

/// In milliseconds. A command's row is there a moment before its terminal.
const RETRY_PACE: u32 = 100;

/// As in the style sheet, in pixels.
const LINE_HEIGHT: f64 = 18.0;
const RULER: &str = "0000000000";

#[derive(Clone, Copy)]
struct Live {
    store: Store,
    terminal: Terminal,
    rows: Signal<Vec<String>>,
    modes: Signal<Modes>,
    /// Absent until its first screen.
    is_yours: Signal<Option<bool>>,
    /// Why the panel has no shell.
    ending: Signal<Option<String>>,
}

impl Live {
    fn new(store: Store, terminal: Terminal) -> Self {
        let (rows, modes) = (create_signal(Vec::new()), create_signal(Modes::default()));
        let live =
            Self { store, terminal, rows, modes, is_yours: create_signal(None), ending: create_signal(None) };
        let seen = create_signal(0);
        create_effect(move || {
            let query = match seen.get() {
                0 if terminal.is_none() => Query::OpenTerminal { tab: tab(), size: (80, ROWS) },
                seen => Query::Screen { terminal, tab: tab(), seen },
            };
            ask(store, query, move |answer| match answer {
                Ok(Answer::Screen(Some(screen))) => seen.set(live.show(screen)),
                _ if terminal.is_some() => {
                    _ = Timeout::new(RETRY_PACE, move || _ = seen.is_alive().then(|| seen.set(0))).forget()
                }
                answer => live.ending.set(Some(answer.err().unwrap_or("The shell has ended.".into()))),
            });
        });
        live
    }

    /// Returns its version.
    fn show(self, Screen { version, rows, modes, is_yours }: Screen) -> u64 {
        let mut old = self.rows.get_clone_untracked().into_iter();
        set_if_changed(
            self.rows,
            rows.into_iter().map(|row| row.or(old.next()).unwrap_or_default()).collect(),
        );
        set_if_changed(self.modes, modes);
        set_if_changed(self.is_yours, Some(is_yours));
        version
    }

    fn send(self, input: &Input) {
        let (session, terminal) = (self.store.id.get_clone_untracked(), self.terminal);
        let message = ToDaemon::Input { session, terminal, tab: tab(), input: Deferred::new(input) };
        self.store.app.act(|machine| machine.send_once(&message));
    }

    fn view(self) -> View {
        let keyboard = Keyboard::new(self);
        // A command's row grows with its output, as a terminal's would.
        let places = select(move || {
            let is_whole = self.terminal.is_none() || self.modes.get().is_full_screen;
            let used = |rows: &Vec<String>| {
                rows.iter().rposition(|row| is_whole || !row.is_empty()).map_or(1, |last| last + 1)
            };
            (0..self.rows.with(used)).collect::<Vec<_>>()
        });
        let row = move |index: usize| {
            let text = move || self.rows.with(|rows| rows.get(index).cloned().unwrap_or_default());
            // A keyed list loses track of an item that replaces its own top node.
            View::from(div().children(redraw(text, |row: String| coloured("screen-row", &row))))
        };
        let (node, ruler) = (create_node_ref(), create_node_ref());
        let ruler_view = div().class("ruler").attr("aria-hidden", "true").r#ref(ruler).children(RULER);
        let take_keys = move |_| {
            if window().get_selection().ok().flatten().is_none_or(|it| it.is_collapsed()) {
                keyboard.focus();
            }
        };
        let screen = div()
            .class("screen")
            .attr("role", "group")
            .attr("aria-label", "Screen")
            .attr("tabindex", "0")
            .r#ref(node)
            .on(click, take_keys);
        let screen = screen.children((keyed(places, |index| *index, row), ruler_view));
        self.follow_size(node.get().unchecked_into(), ruler.get().unchecked_into());

        let history = create_signal(None::<String>);
        let earlier = redraw(
            move || history.get_clone(),
            |text| {
                text.map(|text| {
                    View::from(
                        div().class("history").attr("tabindex", "0").children(coloured("printed", &text)),
                    )
                })
            },
        );
        let parts = (earlier, screen, keyboard.view(), self.controls(keyboard, history));
        div().class("terminal").children(parts).into()
    }

    fn controls(self, keyboard: Keyboard, history: Signal<Option<String>>) -> View {
        let app = self.store.app;
        let button = move |name: &'static str, input: Input| {
            push_button("tool-button", move || self.send(&input))
                .bool_attr("disabled", move || !app.is_connected())
                .children(name)
        };
        let standing = move |standing| match standing {
            (false, _) => styled("caption", "Offline. What you type is not sent."),
            (_, Some(false)) => {
                (styled("caption", "Another tab types here."), button("Take over", Input::TakeOver)).into()
            }
            (_, Some(true)) => (styled("caption", ()), keyboard.mask_toggle()).into(),
            (_, None) => styled("caption", "Starting"),
        };
        let wants_history = create_signal(false);
        create_effect(move || match wants_history.get() {
            true => ask(self.store, Query::History(self.terminal), move |answer| {
                history.set(if let Ok(Answer::History(text)) = answer { Some(text) } else { None });
            }),
            false => history.set(None),
        });
        let earlier = move || {
            let toggle = push_button("tool-button", move || wants_history.set(!wants_history.get()));
            toggle.attr("aria-pressed", move || wants_history.get().to_string()).children("Earlier output")
        };
        let parts = (
            redraw(move || (app.is_connected(), self.is_yours.get()), standing),
            when(move || self.modes.get().has_history || wants_history.get(), earlier),
            button("Interrupt", Input::Interrupt),
            button("Kill", Input::Kill),
        );
        div().class("toolbar").children(parts).into()
    }

    /// The tab that types decides the size.
    fn follow_size(self, screen: Element, ruler: Element) {
        let (size, measured) = (create_signal(None::<Size>), screen.clone());
        let measure = move || {
            let columns = f64::from(measured.client_width()) * RULER.len() as f64
                / ruler.get_bounding_client_rect().width();
            let height = if self.terminal.is_none() {
                f64::from(measured.client_height())
            } else {
                (device::window_height() / 2.0).min(f64::from(ROWS) * LINE_HEIGHT)
            };
            if columns.is_finite() && columns > 0.0 {
                set_if_changed(size, Some((columns as u16, (height / LINE_HEIGHT) as u16)));
            }
        };
        create_effect(move || {
            if let Some(size) =
                size.get().filter(|_| self.is_yours.get() == Some(true) && self.store.app.is_connected())
            {
                self.send(&Input::Resize(size));
            }
        });
        on_resize(&[&screen], Box::new(measure));
    }
}

pub fn panel(store: Store) -> View {
    let starts = create_signal(0);
    let draw = move |_| {
        let live = Live::new(store, None);
        let draw = move |ending: Option<String>| match ending {
            None => live.view(),
            Some(why) => {
                let again =
                    push_button("button", move || starts.set(starts.get() + 1)).children("Start a shell");
                div().class("blank").children((p().children(why), again)).into()
            }
        };
        redraw(move || live.ending.get_clone(), draw)
    };
    (redraw(move || starts.get(), draw), styled("detail", "The agent never sees this terminal.")).into()
}
