//! Who changed what, newest first.

use pleat_output::{
    format::local_time,
    reveal,
    view::{live_text, redraw, select, styled},
};
use pleat_protocol::context::{
    map::{Answer, Logged, Query},
    op::Actor,
};
use sycamore::{
    prelude::*,
    web::tags::{li, ol, p, section, span},
};

use super::{asking::ask, model::Model};
use crate::shell::words::ago;

pub fn view(model: Model) -> View {
    let (logged, held) = (select(move || model.head(|head| head.logged)), create_signal(None));
    create_effect(move || {
        logged.track();
        ask(model, &Query::Log, move |answer| held.set(Some(answer)));
    });
    let line = move |Logged { at, actor, who, what }| {
        let actor = match actor {
            Some(Actor::Human) => "you",
            Some(Actor::Agent) => "call",
            Some(Actor::Conductor) => "thinking",
            None => "system",
        };
        let when = span()
            .class("map-facts")
            .attr("title", local_time(at))
            .children(live_text(move || ago(at, model.store.app.now.get())));
        let words = p().children((styled("map-name", reveal(&who)), " ", reveal(&what)));
        View::from(li().attr("data-block", actor).children((words, when)))
    };
    let body = redraw(
        move || held.get_clone(),
        move |answer| match answer {
            Some(Ok(Answer::Log(lines))) if !lines.is_empty() => {
                View::from(ol().children(lines.into_iter().map(line).collect::<Vec<_>>()))
            }
            Some(Ok(_)) => p().class("waiting").children("Nobody has changed this context yet.").into(),
            Some(Err(why)) => p().class("waiting").children(why).into(),
            None => p().class("waiting").children("Loading the log").into(),
        },
    );
    section().class("map-log").attr("aria-label", "Log").attr("tabindex", "0").children(body).into()
}
