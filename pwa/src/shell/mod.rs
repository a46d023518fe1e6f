//! All that the user trusts: pages, the prompt box, asks and the state of the connection.
//!
//! Invariant: the agent can neither draw nor cover any of it, and its words appear here only as labelled text.

mod agent_choice;
mod agent_settings;
mod app;
mod chips;
mod clipboard;
mod computers;
mod control;
mod dialog;
mod folder_picker;
mod frame;
mod gate;
mod icons;
mod keys;
mod later;
mod list;
mod listbox;
mod menu;
mod new_session;
mod phone;
mod picker;
mod prompt_box;
mod route;
mod session;
mod settings;
mod shell_command;
mod shortcuts;
mod tab;
mod terminal_sessions;
mod theme;
mod widgets;
mod words;

use std::cell::Cell;

use gloo_events::EventListener;
use pleat_client::{Client, Device, Pairing, Pending};
use pleat_output::view::redraw;
use pleat_protocol::{
    keys::random_bytes,
    link::{BrokenLink, PairingLink},
};
use sycamore::{
    prelude::*,
    web::{document, window},
};
use wasm_bindgen_futures::{JsFuture, spawn_local};

use self::{
    app::App,
    later::Later,
    route::{Route, Wanted},
};
use crate::browser::{
    app_address, device,
    driver::Driver,
    storage::{self, StorageError},
};

/// What an earlier visit left behind.
struct Stored {
    device: Device,
    /// The machine to show: the link's, or else this tab's.
    pairing: Option<Pairing>,
    outbox: Vec<Pending>,
}

pub fn start() {
    let link = route::link_in_address();
    let wanted = route::wanted_in_address();
    if link.is_some() || wanted.is_some() {
        route::clear_fragment();
    }
    wanted.inspect(|wanted| computers::keep_to(wanted.computer));
    let is_session = match &link {
        Some(Ok(link)) => link.landing.session.is_some(),
        _ => matches!(Route::current(), Route::Session(_)),
    };
    let page = later::begin_page(is_session);
    spawn_local(async move {
        let stored = load(link.as_ref().and_then(|link| link.as_ref().ok())).await;
        // If that fails, the page tries again and says so.
        _ = JsFuture::from(page).await;
        if let Some(splash) = document().get_element_by_id("splash") {
            splash.remove();
        }
        let to_spare = link.as_ref().and_then(|link| link.as_ref().ok()).filter(|link| link.route.is_some());
        let to_spare = to_spare.filter(|_| device::is_ios_tab()).cloned();
        let rest = Cell::new(Some((stored, link)));
        sycamore::render(|| {
            let goes_on = create_signal(to_spare.is_none());
            let draw = move |may_go_on: bool| match to_spare.clone().filter(|_| !may_go_on) {
                Some(link) => Some(Later::phone().view(move |phone| (phone.install_first)(&link, goes_on))),
                None => rest.take().map(|(stored, link)| first_view(stored, link, wanted)),
            };
            redraw(move || goes_on.get(), draw)
        });
    });
}

async fn load(link: Option<&PairingLink>) -> Result<Stored, StorageError> {
    let device = Device { key: storage::device_key().await?, name: device::name() };
    let pairing = match link {
        Some(link) => Some(Pairing::from_link(link, &app_address())),
        None => computers::choose(storage::pairings().await?),
    };
    let outbox = match &pairing {
        Some(pairing) => storage::outbox(pairing.daemon).await?,
        None => Vec::new(),
    };
    Ok(Stored { device, pairing, outbox })
}

fn first_view(
    stored: Result<Stored, StorageError>,
    link: Option<Result<PairingLink, BrokenLink>>,
    wanted: Option<Wanted>,
) -> View {
    let Ok(Stored { device, pairing, outbox }) = stored else { return gate::no_storage() };
    let Some(pairing) = pairing else {
        follow_pasted_links(None);
        return if link.is_some() { gate::refused(&BrokenLink.to_string(), None) } else { gate::unpaired() };
    };
    computers::keep_to(pairing.daemon);
    let driver = Driver::start_in_page(Client::new(device, u64::from_le_bytes(random_bytes())));
    let app = App::start(driver, pairing, outbox, link);
    wanted.inspect(|wanted| app.seek(*wanted));
    follow_pasted_links(Some(app));
    frame::view(app)
}

/// A link or a notification that is opened where the app already is changes only the fragment, and loads nothing.
fn follow_pasted_links(app: Option<&'static App>) {
    EventListener::new(&window(), "hashchange", move |_| match (route::link_in_address(), app) {
        (None, Some(app)) => match route::wanted_in_address() {
            Some(wanted) if wanted.computer == app.daemon => {
                route::clear_fragment();
                app.seek(wanted);
            }
            Some(_) => _ = window().location().reload(),
            None => {}
        },
        (None, None) => {}
        (Some(link), Some(app)) if !link.as_ref().is_ok_and(|link| link.daemon != app.daemon) => {
            route::clear_fragment();
            app.follow(link);
        }
        (Some(_), _) => _ = window().location().reload(),
    })
    .forget();
}
