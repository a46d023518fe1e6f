//! The page of one session.

mod activity;
mod announce;
mod ask;
mod choices;
mod components;
mod composer;
mod context;
mod copy;
mod facts;
mod handover;
mod jump;
mod outline;
mod prompt_row;
mod questions;
mod queue;
mod rewind;
mod rows;
mod scroll;
mod store;
mod terminal;
mod transcript;
mod unread;
mod work;
mod workspace;

use pleat_output::{
    Blob, FetchBlob, Row, Surroundings, Upgradable,
    view::{icon, redraw, select, styled, when},
};
use pleat_protocol::{
    command::{Action, FailureCode},
    document::{Content, Prompt, State, Status},
    id::{EntryId, SessionId},
};
use sycamore::{
    prelude::*,
    web::tags::{div, h1, h2, header, main, nav},
};

pub use self::{
    ask::ARMING_MILLIS,
    composer::send,
    context::{CONTEXT_MAP, ContextMap},
};
use self::{outline::Outline, scroll::Scroll, store::Store};
use super::{
    app::App,
    frame, icons, prompt_box,
    route::Route,
    shortcuts, tab,
    widgets::{link, problem, push_button},
    words,
};

type Draw = Box<dyn Fn() -> View>;

/// What draws the agent's words, which mission control and the form can do without.
pub struct Output {
    row: fn(Row, &Surroundings) -> View,
    run_of_reads: fn(ReadSignal<Vec<Row>>, Draw) -> View,
    content: fn(Content, Signal<Blob>, FetchBlob) -> View,
}

pub const OUTPUT: Output = Output {
    row: pleat_output::agent_row,
    run_of_reads: pleat_output::run_of_reads,
    content: pleat_output::content,
};

/// Components, terminals and files, which are loaded later.
pub struct Views {
    component: fn(Store, Row) -> View,
    update: fn(Store, Row, EntryId) -> View,
    upgrade: fn(Store, Upgradable, std::rc::Rc<dyn Fn()>) -> View,
    dock: fn(Store) -> View,
    dock_toggle: fn(Store) -> View,
    pin_button: fn(Store, EntryId) -> View,
    command: fn(Store, Row) -> View,
    workspace: fn(Store) -> View,
    workspace_buttons: fn(Store) -> View,
    branch: fn(Store) -> View,
    context: fn(Store) -> View,
    jump: fn(Store, Outline, Scroll, EntryId, String) -> View,
}

/// What a session adds to the forms and dialogs, which are loaded later too.
pub struct Parts {
    details: fn(Store) -> View,
    handover: fn(Store) -> View,
    ways_back: fn(Store, Row, Prompt, Signal<bool>) -> View,
}

pub const VIEWS: Views = Views {
    component: components::in_transcript,
    update: components::update,
    upgrade: components::upgrade,
    dock: components::dock::view,
    dock_toggle: components::dock::toggle,
    pin_button: components::dock::pin_button,
    command: terminal::command::view,
    workspace: workspace::panel,
    workspace_buttons: workspace::buttons,
    branch: workspace::branch,
    context: context::opening::view,
    jump: jump::view,
};

pub const PARTS: Parts =
    Parts { details: facts::card, handover: handover::bar, ways_back: rewind::ways_back };

pub fn view(app: &'static App, id: SessionId) -> View {
    app.output.view(move |output| page_or_failure(Store::watch(app, id.clone(), output)))
}

fn page_or_failure(store: Store) -> View {
    let app = store.app;
    redraw(
        move || store.failure.get_clone(),
        move |failure| match failure {
            None => page(store),
            Some(failure) if failure.code == FailureCode::NotFound => frame::no_such_session(app),
            Some(failure) => {
                frame::dead_end(app, "This session cannot be shown", &failure.message, View::new())
            }
        },
    )
}

/// What a session asks, whole, for a page that is not its own.
pub fn request(app: &'static App, id: SessionId) -> View {
    app.output.view(move |output| {
        let store = Store::watch(app, id.clone(), output);
        let waiting = || sycamore::web::tags::p().class("waiting").children("Loading the request");
        (when(move || !store.is_loaded.get(), waiting), ask::view(store)).into()
    })
}

fn page(store: Store) -> View {
    let app = store.app;
    let title = select(move || {
        if store.is_loaded.get() {
            store.state.with(|state| words::title(&state.title))
        } else {
            "Session".into()
        }
    });
    // What was last heard before an outage may no longer be true.
    let status =
        select(move || if app.is_connected() { store.state.with(State::status) } else { Status::Idle });
    create_effect(move || tab::show(&title.get_clone(), status.get()));

    let rail_link = |route, name: &'static str, icon: View| {
        link(app, route).class("icon-button").attr("aria-label", name).attr("title", name).children(icon)
    };
    let rail = nav().class("rail").children((
        rail_link(Route::List, "All sessions", icon("logo", icons::LOGO)),
        rail_link(Route::New, "New session", icon("", icons::PLUS)),
        context::opening::rail_button(store),
        shortcuts::search_button(),
        shortcuts::list_button(),
        shortcuts::devices_button("icon-button for-desktops"),
        shortcuts::settings_button(),
    ));
    let demo = when(move || store.state.with(|state| state.agent.demo), || styled("badge", "Demo"));
    let panels = app.views.once_loaded(Box::new(move |views| {
        ((views.dock_toggle)(store), (views.workspace_buttons)(store)).into()
    }));
    let tools =
        div().class("title-tools").children((panels, rewind::fork_button(store), shortcuts::sheet_button()));
    let heading = header().class("session-title").children((h1().children(title), demo, tools));

    let scroll = Scroll::new();
    let body = vec![
        // The headings in replies belong under it.
        h2().class("unseen").children("Conversation").into(),
        transcript::view(store, scroll),
        ask::view(store),
        queue::view(store),
        activity::line(store),
        announce::view(store),
        problem(app),
        redraw(
            move || store.is_in_terminal(),
            move |is_in_terminal| {
                if is_in_terminal {
                    app.later.view(move |parts| (parts.session.handover)(store))
                } else {
                    composer::view(store, scroll)
                }
            },
        ),
    ];
    let dock = app.views.once_loaded(Box::new(move |views| {
        ((views.dock)(store), (views.workspace)(store), (views.context)(store)).into()
    }));
    let parts = (rail, heading, main().children(body), dock, frame::status_bar(app, facts::view(store)));
    div().class("session").children(parts).into()
}

/// Submits `action`, and cannot be pressed again until that is acknowledged.
fn action_button(store: Store, class: &'static str, action: Action, label: impl Into<View>) -> View {
    let awaited = action.clone();
    let press = move || {
        // The button is about to be disabled, which would leave the focus nowhere.
        prompt_box::focus();
        store.submit(action.clone());
    };
    push_button(class, press)
        .bool_attr("disabled", move || store.awaits(&|action| *action == awaited))
        .children(label.into())
        .into()
}
