//! The bar in which the user answers what the agent asks.
//!
//! Invariant: nothing can be allowed until all of it is on the page, and an ask never takes the focus, so no key
//! that was meant for the prompt box can answer it.

use std::rc::Rc;

use pleat_output::{
    Blob, reveal, sentences,
    view::{icon, live_text, redraw, select, styled, when},
};
use pleat_protocol::{
    command::Action,
    document::{Answer, Ask, AskKind, Choice, Content},
};
use sycamore::{
    prelude::*,
    web::{
        events::{keydown, mousedown},
        tags::{a, code, div, h2, p, section},
    },
};
use wasm_bindgen::JsCast;
use web_sys::{HtmlElement, KeyboardEvent, MouseEvent};

use super::{questions::Replies, store::Store};
use crate::shell::{
    icons, keys, prompt_box,
    widgets::{armed_after, push_button, text_field},
    words,
};

/// A tap that was meant for whatever stood here a moment ago must not answer this.
pub const ARMING_MILLIS: u32 = 350;

/// A longer detail may not fit without scrolling, so its length is stated.
const SHORT_DETAIL_LINES: usize = 10;

/// In UTF-16 units, as the browser counts: a few paragraphs.
pub const MAX_TYPED_LEN: &str = "4000";

pub fn view(store: Store) -> View {
    redraw(
        move || {
            let wanted = store.app.wanted_ask.get();
            store.state.with(|state| {
                state.asks.iter().find(|ask| Some(ask.id) == wanted).or(state.asks.first()).cloned()
            })
        },
        move |ask| ask.map(|ask| bar(store, ask)),
    )
}

fn bar(store: Store, ask: Ask) -> View {
    let id = ask.id;
    let whole = create_signal(Blob::Absent);
    let blob = ask.detail.as_ref().and_then(|detail| detail.blob);
    if let Some(blob) = blob {
        store.blob_fetcher()(blob, whole);
    }
    let is_armed = armed_after(ARMING_MILLIS);

    let jottings = move || store.jottings().on_ask(id);
    let replies = Replies::new(&ask.questions, &jottings());
    let reason = jottings().field("reason".into());
    let is_answered =
        select(move || store.awaits(&|action| matches!(action, Action::Answer { ask, .. } if *ask == id)));
    let may_allow = select(move || {
        let is_all_here = blob.is_none() || whole.with(|whole| matches!(whole, Blob::Whole(_)));
        is_armed.get() && is_all_here && replies.are_complete()
    });
    let may_give =
        move |allows: bool| !is_answered.get() && if allows { may_allow.get() } else { is_armed.get() };
    let answer_with = move |choice: &Choice| -> Rc<dyn Fn()> {
        let (allows, choice) = (choice.allows, choice.id.clone());
        Rc::new(move || {
            if !may_give(allows) {
                return;
            }
            let reason =
                Some(reason.with(|reason| reason.trim().to_owned())).filter(|reason| !reason.is_empty());
            let (reason, replies) = if allows { (None, replies.read()) } else { (reason, Vec::new()) };
            jottings().discard();
            store.submit(Action::Answer {
                ask: id,
                answer: Answer { choice: choice.clone(), reason, replies },
            });
            prompt_box::focus();
        })
    };
    let choice_button = move |choice: &Choice, class| -> View {
        let (allows, answer) = (choice.allows, answer_with(choice));
        push_button(class, move || answer())
            // Leaving a field would close a phone's keyboard, and move the button from under the finger.
            .on(mousedown, |event: MouseEvent| event.prevent_default())
            .bool_attr("disabled", move || !may_give(allows))
            .children(choice.label.clone())
            .into()
    };
    let first_that = |allows| ask.choices.iter().find(|choice| choice.allows == allows);

    // Choices that grant more than this request wait behind a button, where there is room to spell them out.
    let (mut choices, mut notes, mut broader) = (Vec::new(), Vec::new(), Vec::new());
    for (index, choice) in ask.choices.iter().enumerate() {
        if index > 0 && choice.allows && choice.grants.is_some() {
            broader.push(choice.clone());
        } else {
            choices.push(choice_button(
                choice,
                if index == 0 && choice.allows { "button primary" } else { "button" },
            ));
            notes.push(grants(choice));
        }
    }
    // A refusal to trust a folder reaches no model, so there is nobody to give a reason to.
    let agent = store.state.with(|state| state.agent.id.clone());
    let takes_reason = ask.kind != AskKind::Trust && untrack(|| store.app.abilities(&agent).deny_reason);
    let denial = first_that(false).filter(|_| takes_reason);
    let (shows_more, reason_node) = (create_signal(false), create_node_ref());
    if !broader.is_empty() {
        choices.push(toggle("ask-toggle", shows_more, icons::MORE, "More options"));
    } else if denial.is_some() {
        choices.push(toggle("ask-toggle for-reason", shows_more, icons::SPEECH, "Add a reason"));
        create_effect(move || {
            if shows_more.get() {
                on_mount(move || _ = reason_node.get().unchecked_into::<HtmlElement>().focus());
            }
        });
    }
    choices.extend(denial.map(|denial| {
        let field = text_field(reason)
            .r#ref(reason_node)
            .attr("aria-label", "Reason")
            .attr("maxlength", MAX_TYPED_LEN)
            .attr("enterkeyhint", "send")
            .attr("placeholder", format!("{}, and say why", denial.label));
        let deny = answer_with(denial);
        let on_key = move |event: KeyboardEvent| {
            if is_enter(&event) && reason.with(|reason| !reason.trim().is_empty()) {
                event.prevent_default();
                deny();
            }
        };
        let class = move || if shows_more.get() { "field ask-reason" } else { "field ask-reason tucked" };
        div().class(class).children(field.on(keydown, on_key)).into()
    }));
    let more = move || {
        let spelled_out = |choice| {
            div().class("ask-broader").children((choice_button(choice, "button"), grants(choice))).into()
        };
        div().class("ask-more").children(broader.iter().map(spelled_out).collect::<Vec<View>>())
    };
    let questions = replies.view(&ask.questions, first_that(true).map(answer_with));
    let parts = vec![
        heading(store, &ask, whole, replies),
        div()
            .class("ask-body")
            .attr("tabindex", "0")
            .attr("role", "group")
            .attr("aria-label", "Details")
            .children((body(store, &ask, whole), questions))
            .into(),
        notes.into(),
        div().class("ask-choices").children(choices).into(),
        when(move || shows_more.get(), more),
        when(
            move || is_answered.get() && !store.app.is_connected(),
            || p().class("hint").children("Your answer will be sent once connected."),
        ),
    ];
    section().class("ask").attr("role", "region").attr("aria-label", "Request").children(parts).into()
}

fn heading(store: Store, ask: &Ask, whole: Signal<Blob>, replies: Replies) -> View {
    let target = ask.target.as_ref().map(|target| View::from(code().children(reveal(target))));
    let preview_lines = ask.detail.as_ref().filter(|detail| detail.blob.is_none()).map_or(0, line_count);
    let extent = live_text(move || {
        let lines = whole
            .with(|whole| if let Blob::Whole(text) = whole { text.lines().count() } else { preview_lines });
        let others = store.state.with(|state| state.asks.len().saturating_sub(1));
        words::dotted(&[
            (lines > SHORT_DETAIL_LINES).then(|| format!("{lines} lines")),
            replies.progress(),
            (others > 0).then(|| format!("{others} more waiting")),
        ])
    });
    div()
        .class("ask-heading")
        .children((h2().children(ask.title.clone()), target, styled("ask-extent", extent)))
        .into()
}

fn line_count(detail: &Content) -> usize {
    detail.preview.lines().count()
}

fn body(store: Store, ask: &Ask, whole: Signal<Blob>) -> View {
    let said = ask.agent_said.as_ref().map(|said| {
        let speaker =
            styled("speaker", format!("{} says: ", store.state.with(|state| words::agent(&state.agent))));
        View::from(p().class("ask-said").children((speaker, reveal(said))))
    });
    let detail = ask.detail.clone().map(|detail| match (ask.kind, detail.blob) {
        // These are Pleat's own sentences, not something to run.
        (AskKind::Trust, None) => p().class("ask-note").children(sentences(&detail.preview)).into(),
        _ => (store.output.content)(detail, whole, store.blob_fetcher()),
    });
    let link = ask.link.clone().filter(|link| link.starts_with("https://")).map(|link| {
        let anchor = a().attr("href", link.clone()).attr("target", "_blank").attr("rel", "noreferrer");
        View::from(p().class("ask-note").children(anchor.children(link)))
    });
    (detail, said, link).into()
}

fn grants(choice: &Choice) -> View {
    choice.grants.as_ref().map(|grants| View::from(p().class("ask-grants").children(reveal(grants)))).into()
}

fn toggle(class: &'static str, is_open: Signal<bool>, outline: &'static str, name: &'static str) -> View {
    push_button(class, move || is_open.set(!is_open.get()))
        .attr("aria-label", name)
        .attr("aria-expanded", move || if is_open.get() { "true" } else { "false" })
        .children((icon("", outline), styled("", name)))
        .into()
}

pub fn is_enter(event: &KeyboardEvent) -> bool {
    keys::name(event) == "Enter" && !event.repeat()
}
