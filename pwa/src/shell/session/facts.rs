//! What the status bar says about a session, and the card that says all of it in full.

use pleat_output::view::{icon, live_text, redraw, styled, when};
use pleat_protocol::document::State;
use sycamore::{prelude::*, web::tags::progress};

use super::{choices, context::opening, handover, store::Store};
use crate::shell::{
    dialog::modal,
    frame, icons,
    widgets::{fact_list, push_button},
    words,
};

/// From here on an agent is likely to compact its context soon.
const NEARLY_FULL_PERCENT: u64 = 80;

pub fn view(store: Store) -> View {
    let fact = |class, word: fn(&State) -> String| styled(class, store.part(word));
    let is_open = create_signal(false);
    let more = push_button("icon-button", move || is_open.set(true))
        .attr("aria-label", "Session details")
        .attr("title", "Session details")
        .attr("aria-haspopup", "dialog")
        .children(icon("", icons::INFO));
    let percent = store.part(|state| state.usage.context_percent());
    let tokens = store.part(|state| state.usage.context_tokens);
    let parts = vec![
        fact("fact fact-agent", |state| words::agent(&state.agent)),
        fact("fact fact-version", |state| state.agent_version.clone().unwrap_or_default()),
        styled("fact-choices", when(move || !store.is_in_terminal(), move || choices::view(store))),
        styled("fact-folder", live_text(move || store.folder())),
        store.app.views.once_loaded(Box::new(move |views| (views.branch)(store))),
        fact("fact fact-steering", |state| state.steering.clone().unwrap_or_default()),
        redraw(move || (percent.get(), tokens.get()), move |fill| context(store, fill)),
        fact("fact fact-tokens", |state| match (state.usage.input_tokens, state.usage.output_tokens) {
            (0, 0) => String::new(),
            (input, output) => format!("{} in · {} out", words::tokens(input), words::tokens(output)),
        }),
        fact("fact fact-cost", |state| state.usage.cost_micro_usd.map(words::dollars).unwrap_or_default()),
        more.into(),
        modal(is_open, "Session details", move || {
            store.app.later.view(move |parts| (parts.session.details)(store))
        }),
    ];
    parts.into()
}

fn context(store: Store, (percent, tokens): (Option<u64>, Option<u64>)) -> View {
    let Some(amount) = percent.map(|percent| format!("{percent}%")).or(tokens.map(words::tokens)) else {
        return View::new();
    };
    let bar = percent.map(|percent| {
        let bar = progress().attr("max", "100").attr("value", percent.to_string());
        View::from(bar.attr("aria-hidden", "true"))
    });
    let class =
        if percent >= Some(NEARLY_FULL_PERCENT) { "fact-context nearly-full" } else { "fact-context" };
    opening::button(store, class)
        .children((bar, styled("", (styled("fact-noun", "context "), amount))))
        .into()
}

pub fn card(store: Store) -> View {
    (redraw(move || details(store), fact_list), handover::way_out(store)).into()
}

fn details(store: Store) -> Vec<(&'static str, String)> {
    let state = store.state.get_clone();
    let usage = state.usage;
    let context = usage.context_tokens.map(|tokens| match (usage.context_window, usage.context_percent()) {
        (Some(window), Some(percent)) => {
            format!("{} of {} tokens · {percent}%", words::tokens(tokens), words::tokens(window))
        }
        _ => format!("{} tokens", words::tokens(tokens)),
    });
    let mut facts = vec![
        ("Agent", words::agent(&state.agent)),
        ("Agent version", state.agent_version.unwrap_or_default()),
        ("Paid for by", state.login.unwrap_or_default()),
        ("Model", state.model.unwrap_or_default()),
        ("Effort", state.effort.unwrap_or_default()),
        ("Mode", state.mode.unwrap_or_default()),
        ("Folder", state.folder),
        ("Context", context.unwrap_or_default()),
        ("Tokens in", words::tokens(usage.input_tokens)),
        ("Tokens out", words::tokens(usage.output_tokens)),
        ("Estimated cost", usage.cost_micro_usd.map(words::dollars).unwrap_or_default()),
    ];
    facts.extend(frame::machine_facts(store.app));
    facts
}
