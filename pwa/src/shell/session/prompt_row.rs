//! The user's own prompts, as rows of the transcript.

use pleat_output::{
    Row,
    view::{icon, live_text, redraw, select, styled, when},
};
use pleat_protocol::{
    command::Action,
    document::{Delivery, Kind, Origin, Prompt},
    id::CommandId,
};
use sycamore::{
    prelude::*,
    web::tags::{HtmlLi, details, div, li, summary},
};

use super::{action_button, rewind, store::Store};
use crate::shell::{chips, icons};

pub fn delivery_of(kind: &Kind) -> Option<Delivery> {
    match kind {
        Kind::Prompt(prompt) => Some(prompt.delivery),
        _ => None,
    }
}

fn strip(kind: &'static str, text: View, files: View, aside: View) -> HtmlLi {
    let parts = (icon("prompt-mark", icons::PROMPT), styled("prompt-text", text), aside, files);
    li().class("prompt").attr("data-kind", kind).children(parts)
}

fn read<T: Default>(row: Row, pick: fn(&Prompt) -> T) -> T {
    row.kind.with(|kind| if let Kind::Prompt(prompt) = kind { pick(prompt) } else { T::default() })
}

pub fn prompt(store: Store, row: Row) -> View {
    let delivery = select(move || row.kind.with(delivery_of).unwrap_or(Delivery::Unknown));
    let (resend, steers) = (Action::Resend { entry: row.id }, read(row, |prompt| prompt.steers));
    let standing = redraw(
        move || delivery.get(),
        move |delivery| {
            let button = delivery
                .offers_resend()
                .then(|| action_button(store, "button small", resend.clone(), "Resend"));
            let joins = (steers && delivery == Delivery::Sent).then_some("joins at the agent's next step");
            let note = describe(delivery).1.or(joins)?;
            Some(View::from(div().class("prompt-aside").children((styled("", note), button))))
        },
    );
    let go_back = when(
        move || read(row, |prompt| prompt.anchor.is_some()) && !store.is_in_terminal(),
        move || rewind::button(store, row),
    );
    let files = chips::attachments(&read(row, |prompt| prompt.attachments.clone()), &store.blob_fetcher());
    let text = live_text(move || row.whole_text());
    let (kind, text, origin) = match read(row, |prompt| prompt.origin.clone()) {
        Some(Origin::Shell) => {
            let heading = summary().children((icon("", icons::MORE), "Sent to the agent"));
            ("report", details().class("disclosure").children((heading, text)).into(), None)
        }
        Some(Origin::Component(heading)) => {
            ("prompt", text, Some(format!("from {}", pleat_output::reveal(&heading))))
        }
        Some(Origin::Unknown) | None => ("prompt", text, None),
    };
    let origin = origin.map(|words| View::from(div().class("prompt-aside").children(words)));
    strip(kind, text, files, (origin, go_back, standing).into())
        .attr("data-delivery", move || describe(delivery.get()).0)
        .into()
}

/// Its name in the protocol, and what the user needs to be told about it.
fn describe(delivery: Delivery) -> (&'static str, Option<&'static str>) {
    match delivery {
        Delivery::Waiting => ("waiting", None),
        Delivery::Sent => ("sent", None),
        Delivery::Received => ("received", None),
        Delivery::NotSent => ("not_sent", Some("never reached the agent")),
        Delivery::InDoubt => ("in_doubt", Some("may not have reached the agent")),
        Delivery::Unanswered => ("unanswered", Some("not answered")),
        Delivery::Resent => ("resent", Some("sent again below")),
        Delivery::Unknown => ("unknown", None),
    }
}

pub fn pending_prompt(store: Store, command: &CommandId, text: String) -> View {
    let note = live_text(move || {
        if store.app.is_connected() { "sending" } else { "waits for the connection" }.into()
    });
    let session = store.id.get_clone();
    let uploads = store.app.outbox.with(|outbox| {
        match outbox
            .iter()
            .find(|pending| pending.id == *command)
            .and_then(|pending| pending.action_in(&session))
        {
            Some(Action::Prompt { uploads, .. }) => uploads.clone(),
            _ => Vec::new(),
        }
    });
    let files = chips::row(uploads.iter().map(|upload| chips::upload(upload, View::new())).collect());
    strip("pending", text.into(), files, div().class("prompt-aside").children(note).into()).into()
}
