//! A slider that shows the context as each request carried it.

use std::rc::Rc;

use pleat_output::view::{live_text, select, set_if_changed, styled};
use pleat_protocol::context::map::{Answer, Query};
use sycamore::{prelude::*, web::tags::section};

use super::{asking::ask, dials::slider, model::Model};

/// The map is the present one again once this has gone.
pub fn view(model: Model) -> View {
    let live = move || model.picture.get_clone();
    let (layout, now) = (select(move || live().layout), select(move || live().head.requests + 1));
    // Each is a request, or absent for the present. One question is under way at a time, however fast it is dragged.
    let (chosen, asked, shown) = (create_signal(None::<u32>), create_signal(None), create_signal(None));
    create_effect(move || {
        layout.track();
        chosen.set(None);
    });
    create_effect(move || match chosen.get() {
        None => batch(|| {
            set_if_changed(asked, None);
            set_if_changed(shown, None);
            model.past.set(None);
        }),
        request if asked.get_untracked() == shown.get().map(|(request, _)| request) => {
            set_if_changed(asked, request)
        }
        _ => {}
    });
    create_effect(move || {
        let Some(request) = asked.get() else { return };
        ask(model, &Query::Moment { layout: layout.get_untracked(), request }, move |answer| match answer {
            Ok(Answer::Moment(moment)) => batch(|| {
                shown.set(Some((request, moment.turn)));
                set_if_changed(model.anchor, None);
                set_if_changed(model.cursor, None);
                model.past.set(Some(Rc::new(live().at(moment))));
            }),
            answer => {
                chosen.set(None);
                model.notice.set(answer.err());
            }
        });
    });
    on_cleanup(move || {
        // Not while the view that holds this is being taken down.
        sycamore::web::queue_microtask(move || _ = model.past.is_alive().then(|| model.past.set(None)));
    });
    let words = move || match shown.get() {
        Some((request, turn)) => format!("request {request} of {} · turn {turn}", now.get() - 1),
        None => "now".into(),
    };
    let (most, value) =
        (select(move || now.get().into()), select(move || chosen.get().unwrap_or(now.get()).into()));
    let slider =
        slider(1, most, 1, value, move |value| chosen.set(Some(value as u32).filter(|it| *it < now.get())))
            .attr("aria-label", "Request")
            .attr("aria-valuetext", words);
    section()
        .class("map-replay")
        .attr("aria-label", "Replay")
        .children((slider, styled("map-facts", live_text(words))))
        .into()
}
