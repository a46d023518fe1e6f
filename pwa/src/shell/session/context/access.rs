//! Whether the map steers the model, and whether this tab may steer the map.

use pleat_output::view::{live_text, redraw, styled, when};
use pleat_protocol::context::map::{Deed, Wish};
use sycamore::{
    prelude::*,
    web::tags::{div, p, span},
};

use super::{model::Model, wording};
use crate::shell::{dialog::modal, widgets::push_button};

/// A question, with `paragraphs` on what follows from a yes.
pub fn confirmation(
    is_open: Signal<bool>,
    title: &'static str,
    paragraphs: impl Fn() -> Vec<String> + Copy + 'static,
    yes: &'static str,
    confirmed: impl Fn() + Copy + 'static,
) -> View {
    modal(is_open, title, move || {
        let words = redraw(paragraphs, |all| {
            all.into_iter().map(|it| View::from(p().children(it))).collect::<Vec<_>>()
        });
        let confirm = move || {
            is_open.set(false);
            confirmed();
        };
        let buttons = (
            push_button("button primary", confirm).children(yes),
            push_button("button", move || is_open.set(false)).children("Cancel"),
        );
        div().class("map-question").children((words, div().class("map-actions").children(buttons))).into()
    })
}

pub fn switch(model: Model) -> View {
    let is_on = move || model.head(|head| head.steering.is_on);
    let flip =
        move || if is_on() { model.steer(Deed::Steering(false)) } else { model.asks_consent.set(true) };
    let switch = when(
        move || model.is_steerable(),
        move || {
            push_button("map-switch", flip)
                .attr("role", "switch")
                .attr("aria-label", "Steering")
                .attr("aria-checked", move || is_on().to_string())
                .bool_attr("disabled", move || !model.can_steer())
                .children((
                    live_text(move || if is_on() { "steering on" } else { "steering off" }.into()),
                    span(),
                ))
        },
    );
    let explanation = move || {
        model.head(|head| {
            let price = head.price.map(|price| {
                format!("The model gets your preview {}. {}", head.steering.applies, wording::price(price))
            });
            head.steering.explanation.iter().cloned().chain(price).collect()
        })
    };
    let consent = confirmation(model.asks_consent, "Turn steering on?", explanation, "Turn on", move || {
        model.steer(Deed::Steering(true))
    });
    (switch, consent).into()
}

/// Says why nothing can be changed, if that is so.
pub fn banner(model: Model) -> View {
    let is_asking = create_signal(false);
    let hindrance =
        move || match (model.head(|head| head.steering.refusal.clone()), model.controller.get_clone()) {
            _ if !model.store.app.is_connected() && model.is_loaded() => Some((
                "Offline",
                "This is the map as it last was. It catches up by itself.".to_owned(),
                false,
            )),
            (Some(refusal), _) => Some(("Read-only", refusal, false)),
            (_, Some(controller)) => Some(("Read-only", format!("{controller} is steering."), true)),
            _ => {
                model.failure.get_clone().filter(|_| model.is_loaded()).map(|why| ("Out of date", why, false))
            }
        };
    let draw = move |(name, why, can_take): (&'static str, String, bool)| {
        let take = can_take.then(|| {
            View::from(
                push_button("button", move || is_asking.set(true))
                    .attr("aria-haspopup", "dialog")
                    .children("Take control"),
            )
        });
        let words = p().children((styled("badge", name), " ", why));
        View::from(
            div().class(if can_take { "map-banner taken" } else { "map-banner" }).children((words, take)),
        )
    };
    let consequence = move || {
        let controller = model.controller.get_clone().unwrap_or("Any other tab or device".into());
        vec![format!(
            "{controller} becomes read-only in every session's map, until it takes control back. It can still prompt and approve."
        )]
    };
    let take = move || {
        model.focus();
        model.notice.set(None);
        model.wish.set(Wish::Take);
    };
    let status = div().attr("role", "status").children(redraw(hindrance, move |it| it.map(draw)));
    (status, confirmation(is_asking, "Take control?", consequence, "Take control", take)).into()
}
