//! Mission control: the sessions of every paired computer, and the ways to find and look after them.

mod board;
mod cards;
mod deletion;
mod export;
mod fleet;
mod layout;
mod page;
mod palette;
mod row;
mod sheet;

use pleat_protocol::{
    deferred::Deferred,
    id::SessionId,
    manage::{Answer, Query},
    message::{Reply, Request},
};
use sycamore::prelude::*;

use super::{app::App, menu::failure_in, new_session};

pub struct Control {
    pub page: fn(&'static App) -> View,
    pub new_session: fn(&'static App) -> View,
    /// Each of these two clears the signal when it is done.
    pub palette: fn(&'static App, Signal<bool>) -> View,
    pub sheet: fn(&'static App, SessionId, Signal<bool>) -> View,
}

pub const CONTROL: Control = Control {
    page: page::view,
    new_session: new_session::view,
    palette: palette::view,
    sheet: sheet::of_page,
};

/// Calls `answered` unless the current scope has ended by then. The error is words for the user.
fn ask(app: &'static App, query: &Query, answered: impl Fn(Result<Answer, String>) + 'static) {
    let answered: Box<dyn Fn(_)> = Box::new(answered);
    app.query(Request::Manage { query: Deferred::new(query) }, move |reply| {
        let answer = if let Reply::Manage { answer } = reply { answer.read() } else { None };
        answered(answer.ok_or_else(|| failure_in(reply)));
    });
}

fn disk_size(bytes: u64) -> String {
    match bytes {
        ..1_000_000_000 => pleat_output::format::size(bytes as usize),
        _ => format!("{}.{} GB", bytes / 1_000_000_000, bytes / 100_000_000 % 10),
    }
}
