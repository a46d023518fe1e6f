//! A session's prompt box.

use pleat_output::view::{live_text, select, styled};
use pleat_protocol::{
    command::{Action, Command},
    document::{Kind, Origin},
    id::SessionId,
    shell::typed,
};
use sycamore::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, KeyboardEvent};

use super::{scroll::Scroll, store::Store};
use crate::{
    browser::drafts::Draft,
    shell::{
        app::App,
        keys,
        menu::Place,
        prompt_box::{self, PromptBox, Written},
        shell_command,
    },
};

const RESCUED: &str = "What you were answering or editing has gone. Your words are in the box.";

pub fn place(store: Store) -> Place {
    let (agent, folder) = (store.part(|state| state.agent.clone()), store.part(|state| state.folder.clone()));
    Place { app: store.app, agent, folder }
}

pub fn draft(store: Store) -> Draft {
    Draft::Prompt(store.id.get_clone())
}

pub fn view(store: Store, scroll: Scroll) -> View {
    let app = store.app;
    let is_busy = store.part(|state| state.turn.is_some());
    let placeholder = move || match (app.is_connected(), is_busy.get()) {
        (false, _) => "Prompt, to send later",
        (true, true) => "Queue another prompt",
        (true, false) => "Prompt, /command, @file",
    };
    keys::on_shortcut(Box::new(move |event| {
        if keys::name(event) == "Escape" && !keys::has_modifier(event) {
            if is_in_another_field(event) { prompt_box::focus() } else { stop(store) }
        }
    }));
    rescue_jottings(store);

    let can_send = create_signal(true);
    let send = move |written| _ = send(app, store.id.get_clone(), written, can_send).then(|| scroll.to_end());
    let written = app.drafts.get(&draft(store));
    let lead = move || match store.state.with(|state| state.shell_folder.clone()) {
        within if !within.is_empty() && written.with(|text| text.trim_start().starts_with('!')) => {
            format!("{}/{within}", store.folder())
        }
        _ => store.folder(),
    };
    PromptBox {
        place: place(store),
        draft: draft(store),
        lead: styled("prompt-folder", live_text(lead)),
        placeholder: select(move || placeholder().to_owned()),
        can_send: *can_send,
        earlier: Box::new(move || earlier_prompts(store)),
        send: Box::new(send),
    }
    .view()
}

/// Returns whether it took what was written. A large prompt stays in the box until it is stored, and `can_send` is
/// cleared meanwhile so that it is not sent twice.
pub fn send(app: &'static App, session: SessionId, written: Written, can_send: Signal<bool>) -> bool {
    let Written { text, uploads, now } = written;
    let (action, uploads) = match shell_command::of(&text, app.now.get()) {
        // Run later, it might do what the user no longer wants.
        Some(_) if !app.is_connected() => {
            app.problem.set(Some("A command needs the connection. Send it once that is back.".into()));
            return false;
        }
        Some(run) => (Action::Run(run), Vec::new()),
        None => (Action::Prompt { text: text.clone(), uploads: uploads.clone(), now }, uploads),
    };
    let draft = Draft::Prompt(session.clone());
    let clear = move || {
        app.drafts.take_out(&draft, &text, &uploads);
        if can_send.is_alive() {
            can_send.set(true);
        }
    };
    can_send.set(false);
    app.submit_then(Command::Session { session, action }, Box::new(clear));
    true
}

fn is_in_another_field(event: &KeyboardEvent) -> bool {
    let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
    target.is_some_and(|it| {
        it.id() != prompt_box::FIELD_ID && it.matches("textarea, [type=text], [type=search]") == Ok(true)
    })
}

/// What was typed about a queued prompt, a request or a question goes to the box once that has gone.
fn rescue_jottings(store: Store) {
    let kept = select(move || {
        let all = store.jottings();
        store.state.with(|state| {
            let queued = state.queue.iter().map(|queued| all.on_queued(&queued.id));
            let asks = state.asks.iter().map(|ask| all.on_ask(ask.id));
            let questions = state.board.questions.iter().map(|&entry| all.on_question(entry));
            queued.chain(asks).chain(questions).chain([all.on_block()]).collect::<Vec<_>>()
        })
    });
    create_effect(move || {
        let (kept, true) = (kept.get_clone(), store.is_live.get()) else { return };
        untrack(|| {
            for text in store.jottings().take_all_but(&kept) {
                store.app.drafts.put_back(&draft(store), &text, &[]);
                store.app.problem.update(|problem| _ = problem.get_or_insert_with(|| RESCUED.into()));
            }
        });
    });
}

fn stop(store: Store) {
    let turn =
        store.state.with(|state| state.turn.as_ref().filter(|turn| !turn.stopping).map(|turn| turn.id));
    if let Some(stop) = turn.map(|turn| Action::Stop { turn })
        && !store.awaits(&|action| *action == stop)
    {
        store.submit(stop);
    }
}

/// Those that this device holds, newest first, whichever device sent them.
fn earlier_prompts(store: Store) -> Vec<String> {
    let id = store.id.get_clone();
    let mut prompts = store
        .app
        .read(|machine| {
            let document = machine.session(&id)?.document()?;
            let sent = document.entries.values().filter_map(|entry| match &entry.kind {
                Kind::Prompt(prompt) if prompt.origin != Some(Origin::Shell) => Some(entry.text.clone()),
                Kind::Shell(shell) => Some(typed(&entry.text, shell.is_private)),
                _ => None,
            });
            let queued = document.state.queue.iter().filter(|queued| queued.origin != Some(Origin::Shell));
            Some(sent.chain(queued.map(|queued| queued.text.clone())).collect::<Vec<_>>())
        })
        .unwrap_or_default();
    store.app.outbox.with(|outbox| {
        for pending in outbox {
            if let Some(Action::Prompt { text, .. }) = pending.action_in(&id) {
                prompts.push(text.clone());
            }
        }
    });
    prompts.reverse();
    prompts
}
