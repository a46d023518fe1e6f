//! Keeps the list and the ends of the latest sessions, to show while the computer is out of reach.

use gloo_events::EventListener;
use gloo_timers::callback::Timeout;
use pleat_client::{Event, Machine, Status};
use pleat_output::view::set_if_changed;
use pleat_protocol::{
    document::{Applied, Summary},
    id::SessionId,
    keys::PublicKey,
    message::{Reply, Request},
    replica::PAGE_ENTRIES,
};
use sycamore::{prelude::*, web::document};
use wasm_bindgen_futures::spawn_local;

use crate::{
    browser::storage,
    shell::{app::App, route::Route},
};

const MAX_SESSIONS: usize = 20;
const MAX_SUMMARIES: usize = 200;

/// Of the text in one session's copy, beyond its last entry.
const MAX_TEXT_LEN: usize = 256 << 10;

/// While things keep changing, they are stored this often.
const SAVE_EVERY_MILLIS: u32 = 5_000;

pub fn keep(app: &'static App) {
    app.listen(move |event| {
        if let Event::Deleted(session) = event {
            spawn_local(drop_copy(app, session.clone()));
        }
    });
    create_effect(move || {
        let (route, is_connected) = (app.route.get_clone(), app.is_connected());
        if is_connected {
            untrack(|| follow(app, route));
        } else if !matches!(route, Route::Session(_)) || app.output.is_loaded() {
            // Only a session that is watched takes a copy, and its page starts to watch once its code is here.
            untrack(|| recall(app, route));
        }
    });
}

/// Removes all that is kept of a computer, and returns the sessions that were known.
pub async fn forget(daemon: PublicKey) -> Vec<SessionId> {
    let opened =
        storage::edit_list::<SessionId>(key(daemon, "opened"), Box::new(|_| {})).await.unwrap_or_default();
    let listed = list(daemon).await.unwrap_or_default().into_iter().map(|summary| summary.id);
    let parts = opened.iter().map(session_part).chain(["opened".into(), "list".into()]);
    for part in parts {
        _ = storage::write(key(daemon, &part), None).await;
    }
    listed.chain(opened).collect()
}

fn recall(app: &'static App, route: Route) {
    spawn_local(async move {
        if let Route::Session(session) = route {
            let json = storage::read(key(app.daemon, &session_part(&session))).await.unwrap_or_default();
            if let Some(copy) = pleat_protocol::json::read(json.as_bytes()) {
                app.act(|machine| machine.recall_session(session, copy));
            }
        } else if let Some(copy) = list(app.daemon).await.filter(|copy| !copy.is_empty()) {
            app.act(|machine| machine.recall_list(copy));
        }
    });
}

/// For as long as the current scope lives.
fn follow(app: &'static App, route: Route) {
    let session = if let Route::Session(id) = route { Some(id) } else { None };
    let session = create_signal(session);
    let (timer, is_due, has_saved) =
        (create_signal(None::<Timeout>), create_signal(false), create_signal(false));
    let save = move || {
        is_due.set(false);
        let saved = match session.get_clone_untracked() {
            Some(id) => save_session(app, id),
            None => {
                app.read(|machine| Some(machine.live_summaries()?.to_vec())).map(|all| save_list(app, all))
            }
        };
        has_saved.set(saved.is_some());
    };
    save();
    app.listen(move |event| match event {
        Event::Session { session, changes }
            if changes.contains(&Applied::State)
                && app.read(|machine| is_at_rest(machine, session)) == Some(true) =>
        {
            save();
        }
        Event::Deleted(_) if session.with(Option::is_none) => save(),
        Event::Session { .. } | Event::Sessions if !has_saved.get() => save(),
        Event::Session { .. } | Event::Sessions if !is_due.replace(true) => {
            timer.set(Some(Timeout::new(SAVE_EVERY_MILLIS, save)));
        }
        _ => {}
    });
    let leaving = EventListener::new(&document(), "visibilitychange", move |_| _ = is_due.get().then(save));
    on_cleanup(move || drop(leaving));
    if let Some(id) = session.get_clone_untracked() {
        list_it(app, id);
    } else {
        // By then the list that was held has made way for a fresh one.
        let wait = Timeout::new(SAVE_EVERY_MILLIS, move || spawn_local(drop_unlisted(app)));
        on_cleanup(move || drop(wait));
    }
}

fn is_at_rest(machine: &Machine, session: &SessionId) -> Option<bool> {
    Some(machine.session(session)?.document()?.state.turn.is_none())
}

/// The app starts at the list, so a session that is kept must be in the list that is kept, under its title.
fn list_it(app: &'static App, session: SessionId) {
    let (title, listed_as) = (create_signal(None), create_signal(None));
    let ours = session.clone();
    let read_title = move || {
        set_if_changed(
            title,
            app.read(|machine| Some(machine.session(&ours)?.document()?.state.title.clone())),
        );
    };
    read_title();
    app.listen(move |_| read_title());
    create_effect(move || {
        let (title, listed_as) = (title.get_clone(), listed_as.get_clone());
        if title.is_some() && listed_as.is_some_and(|listed_as| listed_as != title) {
            app.query(Request::Sessions { watch: false }, move |reply| {
                if let Reply::Sessions { sessions } = reply {
                    save_list(app, sessions.clone());
                }
            });
        }
    });
    spawn_local(async move {
        let summary = list(app.daemon).await.into_iter().flatten().find(|summary| summary.id == session);
        super::set_if_alive(listed_as, Some(summary.map(|summary| summary.title)));
    });
}

fn save_session(app: &'static App, id: SessionId) -> Option<()> {
    let copy = app.read(|machine| {
        let (session, mut len) = (machine.session(&id)?, 0);
        let last = session.document()?.entries.values().rev().take(PAGE_ENTRIES);
        let kept = last.take_while(|entry| {
            let fits = len <= MAX_TEXT_LEN;
            len += entry.text.len();
            fits
        });
        serde_json::to_string(&session.remember(kept.last().map(|entry| entry.id).unwrap_or_default())?).ok()
    })?;
    spawn_local(async move {
        let (newest, daemon) = (id.clone(), app.daemon);
        let move_up = move |opened: &mut Vec<SessionId>| {
            opened.retain(|other| *other != newest);
            opened.insert(0, newest);
        };
        let opened = storage::edit_list(key(daemon, "opened"), Box::new(move_up)).await.unwrap_or_default();
        store(app, &session_part(&id), Some(copy)).await;
        for old in opened.into_iter().skip(MAX_SESSIONS) {
            drop_copy(app, old).await;
        }
    });
    Some(())
}

fn save_list(app: &'static App, mut summaries: Vec<Summary>) {
    summaries.truncate(MAX_SUMMARIES);
    spawn_local(store(app, "list", serde_json::to_string(&summaries).ok()));
}

/// Of the sessions that were deleted while this device was away.
async fn drop_unlisted(app: &App) {
    let opened = storage::edit_list(key(app.daemon, "opened"), Box::new(|_| {})).await.unwrap_or_default();
    for id in opened {
        if app.read(|machine| Some(machine.live_summaries()?.iter().all(|summary| summary.id != id)))
            == Some(true)
        {
            drop_copy(app, id).await;
        }
    }
}

async fn drop_copy(app: &App, session: SessionId) {
    store(app, &session_part(&session), None).await;
    let drop_it = move |opened: &mut Vec<SessionId>| opened.retain(|other| *other != session);
    _ = storage::edit_list(key(app.daemon, "opened"), Box::new(drop_it)).await;
}

/// A copy that cannot be stored is no loss.
async fn store(app: &App, part: &str, json: Option<String>) {
    if !matches!(app.status.get_untracked(), Status::Refused(_)) {
        _ = storage::write(key(app.daemon, part), json).await;
    }
}

async fn list(daemon: PublicKey) -> Option<Vec<Summary>> {
    pleat_protocol::json::read(storage::read(key(daemon, "list")).await?.as_bytes())
}

fn session_part(session: &SessionId) -> String {
    format!("session/{session}")
}

fn key(daemon: PublicKey, part: &str) -> String {
    format!("seen/{daemon}/{part}")
}
