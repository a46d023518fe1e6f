//! The keys that work on every page, the cards that they open, and the list of all keys.

use gloo_events::{EventListener, EventListenerOptions, EventListenerPhase};
use pleat_output::view::{icon, set_if_changed, styled};
use sycamore::{
    prelude::*,
    web::{
        document,
        tags::{dd, div, dl, dt, h3, kbd, section},
        window,
    },
};
use wasm_bindgen::JsCast;
use web_sys::KeyboardEvent;

use super::{app::App, dialog::modal, icons, route::Route, theme, widgets::push_button};

/// What each does, and its keys. `Mod` and `Alt` go by the names on the user's keyboard.
const GROUPS: &[(&str, &[(&str, &str)])] = &[
    (
        "Prompt box",
        &[
            ("Send, or queue during a turn", "Enter"),
            ("New line", "Shift Enter"),
            ("Send now, into the turn", "Mod Enter"),
            ("Earlier and later prompts", "↑ ↓"),
            ("Commands and skills", "/"),
            ("File names", "@"),
            ("Run in your shell", "!"),
            ("The same, kept from the agent", "!!"),
        ],
    ),
    (
        "Session",
        &[
            ("Stop the turn", "Esc"),
            ("Model", "Alt M"),
            ("Effort", "Alt E"),
            ("Permission mode", "Alt P"),
            ("Context map", "Alt X"),
        ],
    ),
    (
        "Context map",
        &[
            ("Pick a block", "← ↑ ↓ →"),
            ("Pick several", "Shift →"),
            ("Fold or unfold, or group several", "Enter"),
            ("Cancel, and then close", "Esc"),
        ],
    ),
    (
        "Everywhere",
        &[
            ("Search, switch session, or run a command", "Mod K"),
            ("All sessions", "Alt H"),
            ("Flip between light and dark", "Alt T"),
            ("Settings", "Alt ,"),
            ("Keyboard shortcuts", "Alt K"),
        ],
    ),
];

/// Which cards are open. Pages find it in their context.
#[derive(Clone, Copy)]
pub struct Cards {
    palette: Signal<bool>,
    /// Of the session on show.
    pub sheet: Signal<bool>,
    pub settings: Signal<bool>,
    pub shortcuts: Signal<bool>,
    pub devices: Signal<bool>,
    /// A wish for the context map, which the session's page clears.
    pub context: Signal<bool>,
}

/// Listens for as long as the current scope lives. Call it before drawing a page that has one of the buttons.
pub fn install(app: &'static App) -> View {
    let cards = Cards {
        palette: create_signal(false),
        sheet: create_signal(false),
        settings: create_signal(false),
        shortcuts: create_signal(false),
        devices: create_signal(false),
        context: create_signal(false),
    };
    provide_context(cards);
    // While capturing, since a dialog keeps its keys to itself and the theme can be flipped there too.
    let options = EventListenerOptions { phase: EventListenerPhase::Capture, passive: false };
    let listener = EventListener::new_with_options(&window(), "keydown", options, move |event| {
        let is_page_inert = || matches!(document().query_selector("dialog[open]"), Ok(Some(_)));
        match event.dyn_ref().and_then(key_with_alt) {
            None if event.dyn_ref().is_some_and(is_palette_key) && !is_page_inert() => {
                cards.palette.set(true)
            }
            Some('t') => theme::flip(),
            Some(',') if !is_page_inert() => cards.settings.set(true),
            Some('k') if !is_page_inert() => cards.shortcuts.set(true),
            Some('h') if !is_page_inert() => {
                if app.route.get_clone() != Route::List {
                    app.go(Route::List);
                }
            }
            _ => return,
        }
        event.prevent_default();
    });
    on_cleanup(move || drop(listener));
    let settings = move || app.later.view(move |parts| (parts.settings)(app, cards));
    let shortcuts = move || app.later.view(|parts| (parts.shortcuts)());
    let devices = move || app.phone.view(move |phone| (phone.devices)(app));
    let palette = move || app.control.view(move |control| (control.palette)(app, cards.palette));
    let sheet = move || match app.route.get_clone() {
        Route::Session(id) => app.control.view(move |control| (control.sheet)(app, id.clone(), cards.sheet)),
        _ => View::new(),
    };
    // The browser's Back button works under a dialog too.
    create_effect(move || {
        app.route.track();
        set_if_changed(cards.sheet, false);
    });
    (
        modal(cards.palette, "Search", palette),
        modal(cards.sheet, "Session", sheet),
        modal(cards.settings, "Settings", settings),
        modal(cards.shortcuts, "Keyboard shortcuts", shortcuts),
        modal(cards.devices, "Devices", devices),
    )
        .into()
}

fn is_palette_key(event: &KeyboardEvent) -> bool {
    // In a terminal, and in any text on a Mac, Ctrl K deletes the rest of the line.
    let is_in_terminal = || matches!(document().query_selector(".terminal-keys:focus"), Ok(Some(_)));
    let has_modifier = if is_apple() { event.meta_key() } else { event.ctrl_key() && !is_in_terminal() };
    event.key().eq_ignore_ascii_case("k") && has_modifier && !event.alt_key() && !event.shift_key()
}

fn is_apple() -> bool {
    window().navigator().user_agent().is_ok_and(|agent| agent.contains("Mac OS"))
}

pub fn key_with_alt(event: &KeyboardEvent) -> Option<char> {
    let has_other_modifier = event.ctrl_key() || event.meta_key() || event.shift_key();
    if !event.alt_key() || has_other_modifier || event.repeat() || event.is_composing() {
        return None;
    }
    // On a Mac, Option turns the key into a symbol or a dead key, so there its position must do.
    let (key, code) = (event.key(), event.code());
    let name = match code.as_str() {
        _ if key.len() == 1 => &key,
        "Comma" => ",",
        code => code.strip_prefix("Key")?,
    };
    name.parse::<char>().ok().map(|key| key.to_ascii_lowercase())
}

pub fn search_button() -> View {
    opener("icon-button", "Search", icons::SEARCH, use_context::<Cards>().palette)
}

/// It looks like a field where there is room.
pub fn search_field() -> View {
    let is_open = use_context::<Cards>().palette;
    // The style sheet draws the keys, so that the button's text is the same as its name.
    let keys = kbd().attr("data-keys", if is_apple() { "⌘K" } else { "Ctrl K" });
    push_button("search-field", move || is_open.set(true))
        .attr("aria-haspopup", "dialog")
        .attr("aria-label", "Search all sessions")
        .children((icon("", icons::SEARCH), styled("", "Search all sessions"), keys))
        .into()
}

pub fn sheet_button() -> View {
    opener("icon-button for-desktops", "Manage this session", icons::DOTS, use_context::<Cards>().sheet)
}

pub fn settings_button() -> View {
    opener("icon-button", "Settings", icons::SETTINGS, use_context::<Cards>().settings)
}

pub fn devices_button(class: &'static str) -> View {
    opener(class, "Devices", icons::PHONE, use_context::<Cards>().devices)
}

pub fn list_button() -> View {
    opener(
        "icon-button for-keyboards",
        "Keyboard shortcuts",
        icons::KEYBOARD,
        use_context::<Cards>().shortcuts,
    )
}

fn opener(class: &'static str, name: &'static str, outline: &'static str, is_open: Signal<bool>) -> View {
    let button = push_button(class, move || is_open.set(true)).attr("aria-haspopup", "dialog");
    button.attr("aria-label", name).attr("title", name).children(icon("", outline)).into()
}

pub fn list() -> View {
    let key = |name: &'static str| {
        View::from(kbd().children(match (name, is_apple()) {
            ("Mod", true) => "Cmd",
            ("Mod", false) => "Ctrl",
            ("Alt", true) => "Option",
            _ => name,
        }))
    };
    let row = |&(does, keys): &(&'static str, &'static str)| {
        let keys: Vec<_> = keys.split(' ').map(key).collect();
        View::from(div().children((dt().children(does), dd().children(keys))))
    };
    let group = |&(name, rows): &(&'static str, &[(&'static str, &'static str)])| {
        let rows: Vec<_> = rows.iter().map(row).collect();
        View::from(section().children((h3().class("label").children(name), dl().children(rows))))
    };
    div().class("shortcuts").children(GROUPS.iter().map(group).collect::<Vec<_>>()).into()
}
