//! The user's own words for a block or a group.
//!
//! Invariant: nothing but Save and Cancel ends a draft. It names its block by id, so it outlasts a change of layout.

use pleat_output::view::{live_text, when};
use pleat_protocol::context::{
    digest::{self, EMPTY},
    map::{Answer, Deed, Query},
    op::{Clamp, Op},
};
use sycamore::{
    prelude::*,
    web::{
        events::{input, keydown},
        tags::{p, textarea},
    },
};
use wasm_bindgen::JsCast;
use web_sys::{HtmlTextAreaElement, KeyboardEvent};

use super::{asking::ask_once, inspector::frame, model::Model, picture::Spot};
use crate::shell::{keys, widgets::push_button};

/// In characters, of a block that has no digest yet.
const SUGGESTED_LEN: usize = 120;

/// As a draft is stored.
const FIELDS: [&str; 5] = ["id", "kind", "title", "sent", "typed"];

#[derive(Clone)]
pub struct Draft {
    /// Of the block, or of the group's first.
    id: String,
    is_block: bool,
    title: String,
    /// What is sent for it now. Absent while it is whole.
    sent: Option<String>,
}

pub fn begin(model: Model, spot: Spot) {
    let Some(card) = model.card(spot.at) else { return };
    let sent = if spot.is_block { &card.digest } else { &card.summary }.as_ref().map(|it| it.text.clone());
    model.typed.set(sent.clone().unwrap_or_else(|| digest::excerpt(&card.preview, SUGGESTED_LEN)));
    let title = model.look(spot).title(Some(&card));
    model.draft.set(Some(Draft { id: card.id.clone(), is_block: spot.is_block, title, sent }));
}

/// Takes up the draft that a reload, or a visit to another page, broke off.
pub fn resume(model: Model) {
    let jottings = model.store.jottings().on_block();
    let [id, kind, title, sent, typed] = FIELDS.map(|field| jottings.read(field));
    if !id.is_empty() {
        model.typed.set(typed);
        let sent = Some(sent).filter(|sent| !sent.is_empty());
        model.draft.set(Some(Draft { id, is_block: kind == "block", title, sent }));
    }
}

fn take_input(model: Model, typed: String) {
    let jottings = model.store.jottings().on_block();
    if let Some(Draft { id, is_block, title, sent }) = model.draft.get_clone() {
        let values =
            [&*id, if is_block { "block" } else { "group" }, &title, &sent.unwrap_or_default(), &typed];
        FIELDS.into_iter().zip(values).for_each(|(field, value)| jottings.write(field, value));
    }
    model.typed.set(typed);
}

fn end(model: Model) {
    model.store.jottings().on_block().discard();
    model.focus();
    model.draft.set(None);
}

/// Without words, Pleat writes them.
fn save(model: Model, words: Option<String>) {
    let Some(Draft { id, is_block, .. }) = model.draft.get_clone() else { return };
    let (layout, typed) = (model.picture().layout, model.typed.get_clone());
    ask_once(model, &Query::Place(id), move |answer| {
        let (words, typed) = (words.clone(), typed.clone());
        let op = match answer {
            Ok(Answer::Block(Some(_))) if model.picture().layout != layout => return save(model, words),
            Ok(Answer::Block(Some(id))) if is_block => Op::Fold { id, digest: words },
            Ok(Answer::Block(Some(id))) => Op::Summarise { id, summary: words },
            answer => return model.notice.set(answer.err().or(Some(Clamp::UnknownId.why().into()))),
        };
        model.steer_then(
            Deed::Ops(vec![op]),
            Box::new(move |is_done| {
                if is_done && model.typed.with(|now| *now == typed) {
                    end(model);
                }
            }),
        );
    });
}

pub fn view(model: Model) -> View {
    let Some(Draft { is_block, title, sent, .. }) = model.draft.get_clone() else { return View::new() };
    let (noun, node, first) =
        (if is_block { "Digest" } else { "Summary" }, create_node_ref(), model.typed.get_clone());
    let has_sent = sent.is_some();
    let is_changed = create_selector(move || Some(model.typed.get_clone()) != sent);
    let can_save = move || model.can_steer() && is_changed.get();
    let save_typed = move || _ = can_save().then(|| save(model, Some(model.typed.get_clone())));
    let field = move || node.get().unchecked_into::<HtmlTextAreaElement>();
    let area = textarea()
        .class("map-editor")
        .attr("aria-label", noun)
        .attr("aria-describedby", "map-editor-hint")
        .r#ref(node)
        .on(input, move |_| take_input(model, field().value()))
        .on(keydown, move |event: KeyboardEvent| match keys::name(&event).as_str() {
            "Enter" if event.ctrl_key() || event.meta_key() => save_typed(),
            "Escape" if !is_changed.get() => {
                event.prevent_default();
                end(model);
            }
            _ => {}
        });
    field().set_value(&first);
    on_mount(move || _ = field().focus());
    let hint = live_text(move || match model.typed.get_clone() {
        typed if typed.trim().is_empty() && is_block => {
            format!("Left blank, it is sent as {EMPTY}, and the agent cannot recall or reopen the original.")
        }
        typed if typed.trim().is_empty() => {
            "Left blank, the group is dropped: its messages are left out.".into()
        }
        typed if digest::without_tags(&typed).is_empty() => "With only the tag left, Pleat writes it.".into(),
        _ => "The model gets your words without the tag, so the agent cannot recall or reopen the original."
            .into(),
    });
    let own = when(
        move || has_sent,
        move || {
            push_button("button", move || save(model, None))
                .bool_attr("disabled", move || !model.can_steer())
                .children("Let Pleat write it")
        },
    );
    let actions = vec![
        push_button("button primary", save_typed)
            .bool_attr("disabled", move || !can_save())
            .children("Save")
            .into(),
        push_button("button", move || end(model)).children("Cancel").into(),
        own,
    ];
    let body = (area, p().class("hint").attr("id", "map-editor-hint").attr("role", "status").children(hint));
    frame(title.into(), noun.to_ascii_lowercase().into(), View::new(), body.into(), actions)
}
