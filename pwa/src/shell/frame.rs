//! What surrounds every page: the choice of page, and the state of the connection.

use pleat_client::{Outage, Status};
use pleat_output::{
    sentences,
    view::{icon, live_text, redraw, styled},
};
use pleat_protocol::limits::label;
use sycamore::{
    prelude::*,
    web::tags::{div, footer, h1, header, main, p, span},
};

use super::{
    app::App,
    computers, gate, icons,
    route::Route,
    session, shortcuts,
    widgets::{link, problem, push_button, set_page_title},
};

pub fn view(app: &'static App) -> View {
    let rejection = move || match app.status.get() {
        Status::Refused(rejection) => Some(rejection),
        _ => None,
    };
    let body = redraw(rejection, move |rejection| match rejection {
        Some(rejection) => gate::refused(&rejection.to_string(), Some(app)),
        None => {
            let cards = shortcuts::install(app);
            (outage(app), page(app), cards).into()
        }
    });
    let banners = app.phone.once_loaded(Box::new(move |phone| (phone.attend)(app)));
    div().class("app").children((banners, body)).into()
}

fn page(app: &'static App) -> View {
    redraw(
        move || app.route.get_clone(),
        move |route| match route {
            Route::List => app.control.view(move |control| (control.page)(app)),
            Route::New => app.control.view(move |control| (control.new_session)(app)),
            Route::Session(id) => session::view(app, id),
            Route::Nowhere => no_such_session(app),
        },
    )
}

/// A page with the name at the top, `action` opposite it, and the connection at the bottom.
pub fn plain_page(app: &'static App, action: View, body: View) -> View {
    let machine = styled("fact-folder", live_text(move || app.pairing.with(|pairing| pairing.name.clone())));
    page_with_facts(app, action, body, machine)
}

pub fn page_with_facts(app: &'static App, action: View, body: View, facts: View) -> View {
    let brand = link(app, Route::List).class("brand").children((icon("logo", icons::LOGO), "Pleat"));
    let top = header().class("top-bar").children((
        brand,
        shortcuts::search_field(),
        shortcuts::list_button(),
        shortcuts::devices_button("icon-button"),
        shortcuts::settings_button(),
        action,
    ));
    (top, main().class("page").children(body), status_bar(app, facts)).into()
}

pub fn no_such_session(app: &'static App) -> View {
    let explanation = "It may be on another computer, or the address may be incomplete.";
    let elsewhere = computers::others(app.daemon, "Look on", app.route.get_clone());
    dead_end(app, "No such session", explanation, elsewhere)
}

pub fn dead_end(app: &'static App, heading: &'static str, explanation: &str, remedy: View) -> View {
    set_page_title(heading);
    let way_out = link(app, Route::List).class("button").children("See all sessions");
    let mark = icon("logo quiet", icons::WARNING);
    let parts = (mark, h1().children(heading), p().children(sentences(explanation)), remedy, way_out);
    plain_page(app, View::new(), (problem(app), div().class("blank").children(parts)).into())
}

/// The computer on show, for a list of facts.
pub fn machine_facts(app: &App) -> Vec<(&'static str, String)> {
    let (name, is_relayed) = app.pairing.with(|pairing| (pairing.name.clone(), pairing.route.is_some()));
    let way = if is_relayed && app.is_connected() { " through a relay" } else { "" };
    let version = app.read(|machine| Some(label(&machine.welcome()?.version)));
    vec![
        ("Computer", name),
        ("Connection", format!("{}{way}", connection_names(app).1)),
        ("Pleat version", version.unwrap_or_default()),
        ("App version", env!("CARGO_PKG_VERSION").into()),
    ]
}

/// For style sheets, and for people.
fn connection_names(app: &App) -> (&'static str, &'static str) {
    match app.status.get() {
        Status::Connecting => ("connecting", "Connecting"),
        Status::Connected => ("connected", "Connected"),
        Status::Offline(_) => ("offline", "Offline"),
        Status::Refused(_) => ("refused", "Refused"),
    }
}

pub fn status_bar(app: &'static App, details: View) -> View {
    let names = move || connection_names(app);
    let connection = span()
        .class("connection")
        .attr("data-connection", move || names().0)
        .children((styled("dot", ()), styled("connection-word", live_text(move || names().1.to_owned()))));
    footer().class("status-bar").children((connection, details)).into()
}

/// Says that what is on screen may be out of date, and why.
fn outage(app: &'static App) -> View {
    let explanation = move || {
        let Status::Offline(outage) = app.status.get() else { return None };
        let name = app.pairing.with(|pairing| pairing.name.clone());
        let name = if name.is_empty() { "your computer" } else { &name };
        Some(match outage {
            Outage::NoAnswer => format!("Cannot reach Pleat on {name}. Reconnecting."),
            Outage::RelayAway => {
                "Cannot reach the relay. Check your connection, and that the relay runs.".into()
            }
            Outage::DaemonAway => {
                format!("The relay cannot reach {name}. Check that it is awake and runs Pleat.")
            }
            Outage::TooManyViewers => format!("Too many tabs are connected to {name}. Close some."),
        })
    };
    let draw = move |explanation: String| {
        let words = p().children((styled("outage-word", "Offline. "), explanation));
        let retry = push_button("text-button", move || app.redial()).children("Retry now");
        View::from(div().class("outage").children((words, retry)))
    };
    div().attr("role", "status").children(redraw(explanation, move |words| words.map(draw))).into()
}
