//! What the agent is doing now, and how much is left to do.
//!
//! Nothing here is animated. It changes once a second at most, so it takes no time from streaming text.

use gloo_events::EventListener;
use pleat_client::Event;
use pleat_output::{
    format,
    view::{icon, live_text, redraw, select, set_if_changed, spinner, styled, when},
};
use pleat_protocol::{
    Millis,
    command::Action,
    component::TODO_LIST,
    document::{Kind, Status},
    id::TurnId,
};
use sycamore::{
    prelude::*,
    web::{
        tags::{div, span},
        window,
    },
};

use super::{store::Store, work};
use crate::shell::{icons, prompt_box, widgets::push_button};

/// On a smaller screen the lists would crowd out the transcript, so they start closed and make way for an ask.
const ROOMY_SCREEN: &str = "(min-width: 641px) and (min-height: 641px)";

pub fn line(store: Store) -> View {
    let app = store.app;
    let status = store.part(|state| state.status());
    let todos = store.part(|state| {
        let done = state.todos.iter().filter(|todo| !todo.is_left());
        (done.count(), state.todos.len())
    });
    let tasks = store.part(|state| state.tasks.len());
    let queued = store.part(|state| state.queue.len());

    let (shows_todos, shows_tasks) = (create_signal(false), create_signal(false));
    let is_roomy = is_roomy();
    let has_todos_left = select(move || todos.with(|(done, all)| done < all));
    let is_pinned = store.part(|state| state.board.is_pinned(TODO_LIST));
    create_effect(move || shows_todos.set(is_roomy.get() && has_todos_left.get() && !is_pinned.get()));
    create_effect(move || shows_tasks.set(is_roomy.get()));
    create_effect(move || {
        if !is_roomy.get() && status.get() == Status::Waiting {
            shows_todos.set(false);
            shows_tasks.set(false);
        }
    });
    let lists = div().class("work").children((
        when(move || shows_todos.get() && todos.get().1 > 0, move || work::todos(store)),
        when(
            move || !shows_todos.get() && status.get() != Status::Waiting,
            move || work::current_todo(store),
        ),
        when(move || shows_tasks.get() && tasks.get() > 0, move || work::tasks(store)),
    ));

    let todo_count = move || {
        let (done, all) = todos.get();
        (all > 0).then(|| (format!("{done} of {all}"), if all == 1 { " todo" } else { " todos" }))
    };
    let task_count = move || count(tasks.get(), " background task", " background tasks");
    let queued_count = redraw(
        move || count(queued.get(), " prompt queued", " prompts queued"),
        |count| {
            count.map(|(number, noun)| styled("count", count_parts(icons::QUEUE, number.into(), noun.into())))
        },
    );
    let turn = store.part(|state| state.turn.as_ref().map(|turn| turn.id));
    let standing = move || match (app.is_connected(), status.get()) {
        (false, _) => "stale",
        (true, Status::Waiting) => "waiting",
        (true, Status::Working) => "working",
        (true, _) => "idle",
    };
    let is_ticking = move || app.is_connected() && status.get() == Status::Working;
    let beat = select(move || is_ticking() && app.now.get() / 1_000 % 2 == 1);
    let parts = vec![
        span().class("activity-mark").bool_attr("data-beat", beat).children(spinner()).into(),
        styled("activity-words", live_text(move || doing(store))),
        styled("activity-time", elapsed(store)),
        toggle(icons::TODOS, shows_todos, select(todo_count)),
        toggle(icons::TASKS, shows_tasks, select(task_count)),
        queued_count,
        redraw(move || turn.get(), move |turn| turn.map(|turn| stop(store, turn))),
    ];
    let line = div().class("activity").attr("role", "group").attr("aria-label", "Activity");
    (lists, line.attr("data-activity", standing).children(parts)).into()
}

fn is_roomy() -> ReadSignal<bool> {
    let Ok(Some(query)) = window().match_media(ROOMY_SCREEN) else { return *create_signal(false) };
    let is_roomy = create_signal(query.matches());
    let listener = EventListener::new(&query.clone(), "change", move |_| is_roomy.set(query.matches()));
    on_cleanup(move || drop(listener));
    *is_roomy
}

fn doing(store: Store) -> String {
    let (turn, is_waiting) = store.state.with(|state| (state.turn.clone(), !state.asks.is_empty()));
    let is_stopping = turn.as_ref().is_some_and(|turn| is_stopping(store, turn.id));
    match (store.is_loaded.get(), store.app.is_connected(), turn) {
        (false, true, _) => "loading",
        (false, false, _) => "not connected",
        (true, false, Some(_)) if is_stopping => "will stop once connected",
        (true, false, Some(_)) => "last seen running",
        (true, false, None) => "last seen idle",
        (true, true, _) if is_stopping => "stopping",
        (true, true, _) if is_waiting => "waiting for you",
        (true, true, Some(turn)) if turn.activity.is_empty() => "working",
        (true, true, Some(turn)) => return turn.activity,
        (true, true, None) => "idle",
    }
    .into()
}

/// How long the turn has run, or else how long the last one took.
fn elapsed(store: Store) -> View {
    let app = store.app;
    let started_at = store.part(|state| state.turn.as_ref().map(|turn| turn.started_at));
    let last_took = create_signal(last_turn_took(store));
    app.listen(move |event| {
        if matches!(event, Event::Session { .. }) && started_at.get_untracked().is_none() {
            set_if_changed(last_took, last_turn_took(store));
        }
    });
    live_text(move || match (started_at.get(), last_took.get()) {
        _ if !app.is_connected() => String::new(),
        (Some(started_at), _) => format::duration(app.now.get().saturating_sub(started_at)),
        (None, Some(took)) => format!("last turn {}", format::duration(took)),
        (None, None) => String::new(),
    })
}

fn last_turn_took(store: Store) -> Option<Millis> {
    /// Only background work writes after a turn's end, and the search must not grow with it.
    const MAX_SEARCHED: usize = 100;
    let id = store.id.get_clone_untracked();
    store.app.read(|machine| {
        let mut latest = machine.session(&id)?.document()?.entries.values().rev().take(MAX_SEARCHED);
        latest.find_map(|entry| if let Kind::TurnEnd { took, .. } = entry.kind { Some(took) } else { None })
    })
}

/// A number, and the words after it that a phone has no room for.
type Count = Option<(String, &'static str)>;

fn count(number: usize, one: &'static str, many: &'static str) -> Count {
    (number > 0).then(|| (number.to_string(), if number == 1 { one } else { many }))
}

fn count_parts(outline: &'static str, number: View, noun: View) -> View {
    (icon("", outline), styled("", (number, styled("count-noun", noun)))).into()
}

/// A count that opens and closes its list.
fn toggle(outline: &'static str, is_open: Signal<bool>, count: ReadSignal<Count>) -> View {
    let draw = move || {
        let number = live_text(move || count.get_clone().unwrap_or_default().0);
        let noun = live_text(move || count.get_clone().unwrap_or_default().1.to_owned());
        let button = push_button("count", move || is_open.set(!is_open.get()))
            .attr("aria-expanded", move || if is_open.get() { "true" } else { "false" });
        View::from(button.children(count_parts(outline, number, noun)))
    };
    when(move || count.get_clone().is_some(), draw)
}

fn is_stopping(store: Store, turn: TurnId) -> bool {
    store.state.with(|state| state.turn.as_ref().is_some_and(|turn| turn.stopping))
        || store.awaits(&|action| *action == Action::Stop { turn })
}

fn stop(store: Store, turn: TurnId) -> View {
    let press = move || {
        prompt_box::focus();
        store.submit(Action::Stop { turn });
    };
    push_button("stop", press)
        .bool_attr("disabled", select(move || is_stopping(store, turn)))
        .children((icon("", icons::STOP), "Stop"))
        .into()
}
