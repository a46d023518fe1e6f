//! Puts questions about the context, and keeps the picture, the cards and the lease up to date.

use std::rc::Rc;

use gloo_timers::callback::Timeout;
use pleat_output::view::{select, set_if_changed};
use pleat_protocol::{
    context::{
        lease::RENEW_EVERY,
        map::{Answer, MAX_CARDS, Query, Wish},
    },
    deferred::Deferred,
    id::SessionId,
    message::{Reply, Request},
};
use sycamore::{prelude::*, web::queue_microtask};

use super::model::Model;
use crate::{
    browser::watch_visibility,
    shell::{menu::failure_in, shell_command::tab},
};

/// In milliseconds.
const RETRY_PACE: u32 = 1_500;

/// Past this many, only those on show are kept.
const MAX_HELD_CARDS: usize = 2_000;

pub type Answered = Result<Answer, String>;

/// Unless the current scope ends first, `answered` is called once, and not within that scope.
pub fn ask(model: Model, query: &Query, answered: impl Fn(Answered) + 'static) {
    boxed(model, query, Rc::new(answered));
}

fn boxed(model: Model, query: &Query, answered: Rc<dyn Fn(Answered)>) {
    let is_wanted = create_signal(());
    model.store.app.query(request(model.store.id.get_clone_untracked(), query), move |reply| {
        let answer = if let Reply::Context { answer } = reply { answer.read() } else { None };
        let (answer, answered) = (answer.ok_or_else(|| failure_in(reply)), answered.clone());
        queue_microtask(move || _ = is_wanted.is_alive().then(|| model.scope.run_in(|| answered(answer))));
    });
}

/// For a question that must outlast the button that put it.
pub fn ask_once(model: Model, query: &Query, answered: impl Fn(Answered) + 'static) {
    let scope = model.scope.run_in(|| create_child_scope(|| {}));
    scope.run_in(|| {
        ask(model, query, move |answer| {
            scope.dispose();
            answered(answer);
        })
    });
}

fn request(session: SessionId, query: &Query) -> Request {
    Request::Context { session, query: Deferred::new(query) }
}

/// For as long as the current scope lives, and the page is in view.
pub fn follow(model: Model) {
    let is_visible = watch_visibility();
    create_effect(move || {
        if is_visible.get() {
            untrack(|| {
                follow_map(model);
                follow_cards(model);
                hold_lease(model);
            });
        }
    });
}

fn follow_map(model: Model) {
    let round = create_signal(());
    create_effect(move || {
        round.track();
        let retry = create_signal(None);
        let seen = model.picture.with_untracked(|picture| picture.version);
        ask(model, &Query::Map { seen }, move |answer| match answer {
            Ok(Answer::Map(map)) => {
                set_if_changed(model.failure, None);
                model.take(*map);
                round.set(());
            }
            answer => {
                set_if_changed(model.failure, answer.err());
                retry.set(Some(Timeout::new(RETRY_PACE, move || round.set(()))));
            }
        });
    });
}

/// One question at a time, so that scrolling does not flood the link and constant change does not starve it.
fn follow_cards(model: Model) {
    let (asked, is_waiting) = (create_signal(None), create_signal(false));
    create_effect(move || {
        let wanted = next_cards(model);
        if !is_waiting.get() {
            set_if_changed(asked, wanted);
        }
    });
    create_effect(move || {
        let Some((version, layout, from, count)) = asked.get() else { return };
        is_waiting.set_silent(true);
        ask(model, &Query::Cards { layout, from, count }, move |answer| {
            if let Ok(Answer::Cards(cards)) = answer
                && model.picture().layout == layout
            {
                let wanted = wanted_cards(model);
                model.cards.update(|held| {
                    if held.len() > MAX_HELD_CARDS {
                        held.retain(|at, _| wanted.contains(at));
                    }
                    held.extend(cards.into_iter().map(|card| (card.at, (version, Rc::new(card)))));
                });
            }
            is_waiting.set(false);
        });
    });
}

fn wanted_cards(model: Model) -> Vec<u32> {
    let pointed_at = [model.cursor.get(), model.hovered.get()].into_iter().flatten().map(|spot| spot.at);
    pointed_at.chain(model.listed.get_clone()).collect()
}

/// The version and layout, and the first stretch that is missing, or else out of date.
fn next_cards(model: Model) -> Option<(u64, u64, u32, u32)> {
    let (picture, wanted) = (model.picture(), wanted_cards(model));
    let version_of = |at: &u32| model.cards.with(|cards| cards.get(at).map(|(version, _)| *version));
    let first = wanted.iter().position(|at| version_of(at).is_none());
    let first = first.or_else(|| wanted.iter().position(|at| version_of(at) != Some(picture.version)))?;
    let stretch = wanted[first..].chunk_by(|one, next| (*one..=one + 1).contains(next)).next()?;
    let count = stretch[stretch.len() - 1] - stretch[0] + 1;
    Some((picture.version, picture.layout, stretch[0], count.min(MAX_CARDS)))
}

fn hold_lease(model: Model) {
    let (app, session) = (model.store.app, model.store.id.get_clone());
    let is_wanted = select(move || model.is_steerable() && app.is_connected());
    create_effect(move || {
        if !is_wanted.get() {
            return set_if_changed(model.controller, None);
        }
        let (wish, renewal) = (model.wish.get(), create_signal(None));
        model.wish.set_silent(Wish::Keep);
        ask(model, &Query::Lease { surface: tab(), wish }, move |answer| {
            renewal.set(Some(Timeout::new(RENEW_EVERY as u32, move || model.wish.set(Wish::Keep))));
            if let Ok(Answer::Controller(controller)) = answer {
                set_if_changed(model.controller, controller);
            }
        });
    });
    on_cleanup(move || {
        // Sent once or not at all: after a reconnect it could undo a later claim.
        let leave = request(session, &Query::Lease { surface: tab(), wish: Wish::Leave });
        app.act(|machine| {
            let query = machine.query(leave);
            machine.drop_query(query);
        });
    });
}
