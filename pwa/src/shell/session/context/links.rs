//! Leads from a row of the transcript to its block, and back.

use pleat_protocol::{
    context::map::{Answer, Query},
    id::EntryId,
};
use sycamore::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, Event};

use super::{
    asking::{ask, ask_once},
    model::Model,
};
use crate::shell::keys;

/// For as long as the current scope lives, pressing a row or tabbing into it picks its block.
pub fn follow_transcript(model: Model) {
    let pointed_at = create_signal(None);
    for name in ["click", "focusin"] {
        keys::on_window(
            name,
            Box::new(move |event| _ = entry_of(event).map(|entry| pointed_at.set(Some(entry)))),
        );
    }
    create_effect(move || {
        let Some(entry) = pointed_at.get() else { return };
        ask(model, &Query::Block(entry), move |answer| match answer {
            Ok(Answer::Block(Some(at))) => model.go_to(at),
            _ if model.picture().tiles.is_empty() => {}
            answer => model.notice.set(answer.err().or(Some("That row is not in the context.".into()))),
        });
    });
}

fn entry_of(event: &Event) -> Option<EntryId> {
    let target = event.target()?.dyn_into::<Element>().ok()?;
    let row = target.closest(".transcript li:is([data-entry], [data-run])").ok()??;
    row.get_attribute("data-entry").or(row.get_attribute("data-run"))?.parse().ok().map(EntryId)
}

pub fn show_in_transcript(model: Model, at: u32) {
    ask_once(model, &Query::Entry { layout: model.picture().layout, at }, move |answer| match answer {
        Ok(Answer::Entry(Some(entry))) => {
            model.is_full.set(false);
            model.store.app.wanted_entry.set(Some((entry, String::new())));
        }
        answer => model.notice.set(answer.err().or(Some("The transcript has no row for this block.".into()))),
    });
}
