//! The panel beside a session, or under it on a phone: the folder's files, its changes, and a terminal.

pub mod asking;
mod changes;
mod comments;
mod explorer;
mod named;
mod viewer;

use gloo_timers::callback::Timeout;
use pleat_output::{
    reveal,
    view::{icon, redraw, set_if_changed, styled, when},
};
use pleat_protocol::workspace::{Answer, Overview, Query};
use sycamore::{
    prelude::*,
    web::{
        document,
        tags::{aside, div},
    },
};
use wasm_bindgen::JsCast;
use web_sys::{Element, Event, HtmlElement, KeyboardEvent};

use self::asking::ask;
use super::{
    store::{Panel, Store},
    terminal,
};
use crate::{
    browser::watch_visibility,
    shell::{icons, keys, prompt_box, widgets::push_button},
};

const PANELS: [(Panel, &str); 3] =
    [(Panel::Files, "Files"), (Panel::Changes, "Changes"), (Panel::Terminal, "Terminal")];

/// In milliseconds.
const UNWATCHED_PACE: u32 = 10_000;

const TERMINAL: &str = "M4 5h16v14H4ZM8 10l3 2.5L8 15M13 15h3";
const BRANCH: &str = "M7 4v16M7 14h4a6 6 0 0 0 6-6V6";

/// What the panels share. It outlasts their closing.
#[derive(Clone, Copy)]
struct Workspace {
    store: Store,
    overview: Signal<Overview>,
    /// The file on show, and the line to go to.
    file: Signal<Option<(String, u32)>>,
    open_folders: Signal<Vec<String>>,
    search: Signal<String>,
}

impl Workspace {
    /// Asks, and asks again whenever the folder changes.
    fn keep_asking(self, query: impl Fn() -> Query + 'static) -> ReadSignal<Option<Result<Answer, String>>> {
        let (latest, asked) = (create_signal(None), create_signal(0));
        let version = pleat_output::view::select(move || self.overview.with(|overview| overview.version));
        // A change that comes while an answer is awaited waits for it, or constant writes would starve a slow one.
        let (is_waiting, answered_for) = (create_signal(false), create_signal(0));
        create_effect(move || {
            if version.get() != answered_for.get_untracked() && !is_waiting.get() {
                asked.set(asked.get_untracked() + 1);
            }
        });
        create_effect(move || {
            asked.track();
            answered_for.set(version.get_untracked());
            is_waiting.set_silent(true);
            ask(self.store, query(), move |answer| {
                if answer != Ok(Answer::Unchanged) {
                    set_if_changed(latest, Some(answer));
                }
                is_waiting.set(false);
            });
        });
        *latest
    }

    /// `beside` is the file that names it, if one does.
    fn open(self, named: &str, beside: Option<&str>) {
        let folder = self.store.state.with(|state| state.folder.clone());
        self.file.set(Some(named::place(named, &folder, beside)));
        self.store.panel.set(Some(Panel::Files));
    }
}

/// For when a redraw has taken the control that had the focus.
fn catch_focus() {
    if let Ok(Some(panel)) = document().query_selector("body:not(:focus-within) .workspace") {
        _ = panel.unchecked_into::<HtmlElement>().focus();
    }
}

pub fn panel(store: Store) -> View {
    let (overview, file) = (create_signal(Overview::default()), create_signal(None));
    let workspace = Workspace {
        store,
        overview,
        file,
        open_folders: create_signal(Vec::new()),
        search: create_signal(String::new()),
    };
    follow(workspace);
    ["click", "keydown"]
        .into_iter()
        .for_each(|name| keys::on_window(name, Box::new(move |event| _ = open_named(workspace, event))));
    let comments = comments::Comments::of(store);

    let draw = move || {
        let tab = |(panel, name): (Panel, &'static str)| {
            let button = push_button("tool-button", move || set_if_changed(store.panel, Some(panel)));
            View::from(
                button
                    .attr("aria-pressed", move || (store.panel.get() == Some(panel)).to_string())
                    .children(name),
            )
        };
        let close = push_button("icon-button", move || {
            store.panel.set(None);
            prompt_box::focus();
        })
        .attr("aria-label", "Close the panel");
        let title = div()
            .class("dock-title")
            .children((styled("tabs", Vec::from(PANELS.map(tab))), close.children(icon("", icons::CLOSE))));
        let body = move |panel| match panel {
            Some(Panel::Files) => redraw(
                move || file.get_clone(),
                move |file| match file {
                    Some((path, line)) => viewer::view(workspace, path, line),
                    None => explorer::view(workspace),
                },
            ),
            Some(Panel::Changes) => changes::view(workspace, comments),
            Some(Panel::Terminal) => terminal::panel(store),
            Some(Panel::Context) | None => View::new(),
        };
        aside()
            .class("dock workspace")
            .attr("aria-label", "Workspace")
            .attr("tabindex", "-1")
            .children((title, redraw(move || store.panel.get(), body)))
    };
    when(move || store.panel.get().is_some_and(|panel| panel != Panel::Context), draw)
}

/// Only while the page is in view, since the daemon watches the folder for as long as it is asked.
fn follow(Workspace { store, overview, .. }: Workspace) {
    let (is_visible, round) = (watch_visibility(), create_signal(()));
    let is_browsing =
        pleat_output::view::select(move || matches!(store.panel.get(), Some(Panel::Files | Panel::Changes)));
    create_effect(move || {
        round.track();
        if is_visible.get() {
            let query = Query::Overview {
                seen: overview.with_untracked(|it| it.version),
                is_browsing: is_browsing.get(),
            };
            ask(store, query, move |answer| {
                let Ok(Answer::Overview(news)) = answer else { return };
                let is_watched = news.version > 0 || is_browsing.get();
                set_if_changed(store.branch, news.branch.clone().map(|branch| (branch, news.count)));
                set_if_changed(overview, news);
                if is_watched {
                    round.set(());
                } else {
                    // It may yet become a repository.
                    Timeout::new(UNWATCHED_PACE, move || _ = round.is_alive().then(|| round.set(())))
                        .forget();
                }
            });
        }
    });
}

fn open_named(workspace: Workspace, event: &Event) -> Option<()> {
    let is_press = event.dyn_ref::<KeyboardEvent>().is_none_or(|key| key.key() == "Enter");
    let link =
        event.target().filter(|_| is_press)?.dyn_into::<Element>().ok()?.closest("[data-path]").ok()??;
    let beside = workspace.file.get_clone().filter(|_| matches!(link.closest(".file-view"), Ok(Some(_))));
    workspace.open(&link.get_attribute("data-path")?, beside.as_ref().map(|(path, _)| path.as_str()));
    Some(())
}

fn toggle(store: Store, class: &'static str, panel: Panel) -> sycamore::web::tags::HtmlButton {
    let is_open = move || store.panel.get() == Some(panel);
    push_button(class, move || store.panel.set((!is_open()).then_some(panel)))
        .attr("aria-expanded", move || is_open().to_string())
}

/// For the title bar.
pub fn buttons(store: Store) -> View {
    let button = |class, panel, name: &'static str, outline| {
        toggle(store, class, panel).attr("aria-label", name).attr("title", name).children(icon("", outline))
    };
    let files = button("icon-button", Panel::Files, "Show the files", icons::FOLDER);
    (files, button("icon-button for-wide", Panel::Terminal, "Show the terminal", TERMINAL)).into()
}

/// For the status bar.
pub fn branch(store: Store) -> View {
    let draw = move |(name, count): (String, usize)| {
        let words = (
            styled("branch-name", reveal(&name)),
            (count > 0).then(|| styled("branch-count", format!("±{count}"))),
        );
        let button = toggle(store, "fact-branch", Panel::Changes)
            .attr("aria-label", format!("Branch {name}, {count} changed"));
        View::from(button.children((icon("", BRANCH), words)))
    };
    redraw(move || store.branch.get_clone(), move |branch| branch.map(draw))
}
