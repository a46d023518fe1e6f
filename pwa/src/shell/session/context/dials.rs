//! The budget, the size of the squares, and starting afresh.

use gloo_timers::callback::Timeout;
use pleat_output::view::{live_text, select, styled};
use pleat_protocol::context::{
    DEFAULT_BUDGET, MIN_BUDGET,
    map::{Deed, Head},
    op::Op,
};
use sycamore::{
    prelude::*,
    web::{
        events::{change, input as on_input},
        tags::{HtmlInput, div, input, label, section},
    },
};
use wasm_bindgen::JsCast;
use web_sys::HtmlInputElement;

use super::{access::confirmation, model::Model, wording::number};
use crate::{
    browser::{device::matches_media, local},
    shell::{widgets::push_button, words::tokens},
};

/// In tokens.
pub const STEP: u64 = 1_000;

/// In milliseconds. A key that is held turns a dial many times, and the log should tell one.
const SETTLING: u32 = 250;

const PITCH_KEY: &str = "context/pitch";

/// From one square to the next, in pixels.
const SMALLEST_PITCH: u64 = 16;
const LARGEST_PITCH: u64 = 60;

/// A number of tokens that the daemon holds. While it is being turned, it shows the user's.
#[derive(Clone, Copy)]
pub struct Dial {
    model: Model,
    held: ReadSignal<u64>,
    turned: Signal<Option<u64>>,
    deed: fn(u64) -> Deed<u32>,
}

impl Dial {
    pub fn new(model: Model, read: fn(&Head) -> u64, deed: fn(u64) -> Deed<u32>) -> Self {
        let (held, turned) = (select(move || model.head(read)), create_signal(None));
        create_effect(move || {
            if Some(held.get()) == turned.get_untracked() {
                turned.set(None);
            }
        });
        Self { model, held, turned, deed }
    }

    pub fn value(self) -> u64 {
        self.turned.get().unwrap_or(self.held.get())
    }

    pub fn slider(self, name: &'static str, least: u64, most: impl Fn() -> u64 + 'static) -> HtmlInput {
        let timer = self.model.scope.run_in(|| create_signal(None));
        let send = move |_| {
            let Some(value) = self.turned.get() else { return };
            let ended = move |is_done: bool| {
                if self.turned.is_alive()
                    && self.turned.get() == Some(value)
                    && (!is_done || self.held.get() == value)
                {
                    self.turned.set(None);
                }
            };
            timer.set(Some(Timeout::new(SETTLING, move || {
                self.model.steer_then((self.deed)(value), Box::new(ended))
            })));
        };
        slider(least, select(most), STEP, select(move || self.value()), move |value| {
            self.turned.set(Some(value))
        })
        .attr("aria-label", name)
        .attr("aria-valuetext", move || format!("{} tokens", number(self.value())))
        .bool_attr("disabled", move || !self.model.can_steer())
        .on(change, send)
    }
}

pub fn slider(
    least: u64,
    most: ReadSignal<u64>,
    step: u64,
    value: ReadSignal<u64>,
    turn: impl Fn(u64) + 'static,
) -> HtmlInput {
    let node = create_node_ref();
    let field = move || node.get().unchecked_into::<HtmlInputElement>();
    let slider = input()
        .attr("type", "range")
        .attr("min", least.to_string())
        .attr("step", step.to_string())
        .r#ref(node);
    create_effect(move || {
        // In this order, or the browser would cut the value down to the old limit.
        _ = field().set_attribute("max", &most.get().to_string());
        field().set_value(&value.get().to_string());
    });
    slider.on(on_input, move |_| turn(field().value().parse().unwrap_or(least)))
}

/// What this browser has chosen. Until then, a square is as large as a finger where there may be one.
pub fn pitch() -> Signal<u64> {
    let is_for_fingers = matches_media("(max-width: 640px), (pointer: coarse)");
    let chosen = local::get(PITCH_KEY).parse().unwrap_or(if is_for_fingers { 44 } else { 24 });
    create_signal(u64::clamp(chosen, SMALLEST_PITCH, LARGEST_PITCH))
}

pub fn view(model: Model, pitch: Signal<u64>) -> View {
    let row = |name: &'static str, slider: HtmlInput, value: View| {
        label().class("map-dial").children((styled("", name), slider, styled("map-facts", value)))
    };
    let budget = Dial::new(model, |head| head.budget, Deed::Budget);
    let most = move || model.head(|head| head.window.unwrap_or(4 * DEFAULT_BUDGET).max(head.budget));
    let resize = move |chosen: u64| {
        pitch.set(chosen);
        local::set(PITCH_KEY, &chosen.to_string());
    };
    let size =
        slider(SMALLEST_PITCH, select(|| LARGEST_PITCH), 4, *pitch, resize).attr("aria-label", "Squares");
    let is_asking = create_signal(false);
    let reset = push_button("button", move || is_asking.set(true))
        .attr("aria-haspopup", "dialog")
        .bool_attr("disabled", move || !model.can_steer())
        .children("Reset");
    let consequence = || {
        vec![
            "Every block goes back to its full text. All folds, groups and digests that you wrote are lost."
                .into(),
        ]
    };
    let parts = (
        row("Budget", budget.slider("Budget", MIN_BUDGET, most), live_text(move || tokens(budget.value()))),
        row("Squares", size, live_text(move || format!("{} px", pitch.get()))),
        div()
            .class("map-row")
            .children((styled("hint", "The budget is a target. A conductor folds to meet it."), reset)),
        confirmation(is_asking, "Reset the context?", consequence, "Reset everything", move || {
            model.apply(vec![Op::ResetAll])
        }),
    );
    section().class("map-dials").attr("aria-label", "Dials").children(parts).into()
}
