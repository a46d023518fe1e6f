//! The map's foot: what differs from what the model was last sent, and what that costs.

use pleat_output::{
    format::count,
    view::{live_text, redraw, select, styled},
};
use pleat_protocol::context::map::{Deed, Head};
use sycamore::{
    prelude::*,
    web::tags::{div, p, section},
};

use super::{model::Model, wording};
use crate::shell::widgets::push_button;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Preview,
    Pending,
    Due,
}

fn stage(head: &Head) -> Option<Stage> {
    match (head.steering.is_on, head.batched) {
        (false, _) => (head.totals.live != head.totals.full).then_some(Stage::Preview),
        (true, 0) => head.price.map(|_| Stage::Due),
        (true, _) => Some(Stage::Pending),
    }
}

pub fn view(model: Model) -> View {
    let stage = select(move || model.head(stage));
    let lead = live_text(move || {
        model.head(|head| match stage.get() {
            Some(Stage::Preview) => "Preview: the model still gets everything. ".into(),
            Some(Stage::Pending) => format!("{} pending. ", count(head.batched.into(), "change", "changes")),
            Some(Stage::Due) => format!("Applied: the model gets it {}. ", head.steering.applies),
            None => String::new(),
        })
    });
    let price = live_text(move || {
        stage.get().and(model.head(|head| head.price)).map(wording::price).unwrap_or_default()
    });
    let button = move |class, label: &'static str, press: fn(Model)| {
        let press = move || {
            model.focus();
            press(model);
        };
        View::from(
            push_button(class, press).bool_attr("disabled", move || !model.can_steer()).children(label),
        )
    };
    let buttons = redraw(
        move || stage.get().filter(|_| model.is_steerable()),
        move |stage| match stage {
            Some(Stage::Preview) => {
                vec![button("button", "Turn steering on", |model| model.asks_consent.set(true))]
            }
            Some(Stage::Pending) => vec![
                button("button", "Discard", |model| model.steer(Deed::DiscardBatch)),
                button("button primary", "Apply", |model| model.steer(Deed::ApplyBatch)),
            ],
            Some(Stage::Due) | None => Vec::new(),
        },
    );
    section()
        .class("map-batch")
        .attr("aria-label", "Changes")
        .bool_attr("data-idle", move || stage.get().is_none())
        .children((
            p().attr("role", "status").children((styled("map-lead", lead), price)),
            div().class("map-actions").children(buttons),
        ))
        .into()
}
