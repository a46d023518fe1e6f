//! How full the context is: the count, the bar by kind with the tail's handle, and the legend.

use pleat_output::view::{live_text, redraw, select, styled, when};
use pleat_protocol::{
    Millis,
    context::{
        history::Kind,
        map::{Deed, Form, Head, Standing},
    },
};
use sycamore::{
    prelude::*,
    web::tags::{div, li, p, span, ul},
};

use super::{
    dials::{Dial, STEP},
    follow_style,
    model::Model,
    wording::number,
};
use crate::shell::words::{dotted, tokens};

/// The delay that steering adds is amber from the first, and red from the second.
const SLOW: Millis = 250;
const TOO_SLOW: Millis = 1_000;

/// The bar's stretches, in the order of [`by_kind`]. The last is what makes no block, such as images.
const STRETCHES: [&str; 8] = ["system", "you", "reply", "thinking", "call", "result", "group", "other"];

/// `tools` stand beside the count.
pub fn view(model: Model, tools: View) -> View {
    let live = live_text(move || {
        model.head(|head| {
            format!("{}{}", if head.totals.is_calibrated { "" } else { "≈" }, number(head.totals.live))
        })
    });
    let rest = live_text(move || {
        model.head(|head| {
            let folded = Some(head.totals.full.saturating_sub(head.totals.live)).filter(|folded| *folded > 0);
            let how = match (head.steering.is_on, head.batched) {
                (false, _) => folded.map(|_| format!("preview of {}", tokens(head.totals.full))),
                (true, 0) => folded.map(|folded| format!("{} folded", tokens(folded))),
                (true, _) => Some("once applied".into()),
            };
            dotted(&[Some(format!("/ {}", number(head.budget))), how])
        })
    });
    let count = p()
        .class("map-count")
        .bool_attr("data-over", move || model.head(|head| head.totals.live > head.budget))
        .attr("title", move || {
            model.head(|head| {
                if head.totals.is_calibrated {
                    "Tokens"
                } else {
                    "Tokens, estimated until the model's next reply"
                }
            })
        })
        .children((styled("map-live", live), " ", styled("map-facts", rest), styled("unseen", " tokens")));
    (div().class("map-row").children((count, tools)), bar(model), legend(model)).into()
}

/// For an agent that tells nothing else.
pub fn usage(model: Model) -> View {
    let draw = |(used, window): (Option<u64>, Option<u64>)| {
        let rest = window.map_or("tokens".into(), |window| format!("/ {} tokens", number(window)));
        let count = p().class("map-count").children((
            styled("map-live", used.map_or("–".into(), number)),
            " ",
            styled("map-facts", rest),
        ));
        let bar = window.map(|window| {
            View::from(div().class("map-bar").children(stretch("other", move || (used.unwrap_or(0), window))))
        });
        View::from((count, bar))
    };
    redraw(
        move || model.store.state.with(|state| (state.usage.context_tokens, state.usage.context_window)),
        draw,
    )
}

fn by_kind(head: &Head) -> [u64; 8] {
    let [system, user, text, thinking, call, result] = head.totals.by_kind;
    [system + head.totals.tools, user, text, thinking, call, result, head.totals.summaries, head.totals.other]
}

/// What the whole bar stands for. It leaves room past the budget where the window has some.
fn scale(head: &Head) -> u64 {
    let room = (head.budget + head.budget / 4).min(head.window.unwrap_or(u64::MAX));
    [room, head.budget, head.totals.live, head.tail_target].into_iter().fold(STEP, u64::max)
}

fn share((part, whole): (u64, u64)) -> String {
    let hundredths = (part.saturating_mul(10_000) / whole.max(1)).min(10_000);
    format!("{}.{:02}%", hundredths / 100, hundredths % 100)
}

fn stretch(kind: &'static str, size: impl Fn() -> (u64, u64) + Copy + 'static) -> View {
    let node = create_node_ref();
    let stretch = span().attr("data-block", kind).bool_attr("hidden", move || size().0 == 0).r#ref(node);
    follow_style(node, "width", move || share(size()));
    stretch.into()
}

fn bar(model: Model) -> View {
    let stretches: Vec<_> = (0..STRETCHES.len())
        .map(|index| {
            stretch(STRETCHES[index], move || model.head(|head| (by_kind(head)[index], scale(head))))
        })
        .collect();
    let (tail, node) = (Dial::new(model, |head| head.tail_target, Deed::Tail), create_node_ref());
    let gauge = div().class("map-gauge").r#ref(node);
    follow_style(node, "--budget", move || share(model.head(|head| (head.budget, scale(head)))));
    follow_style(node, "--tail", move || share((tail.value(), model.head(scale))));
    let words = live_text(move || {
        if tail.value() == 0 { "no tail".into() } else { format!("tail {}", tokens(tail.value())) }
    });
    let parts = (
        div().class("map-bar").children(stretches),
        span().class("map-budget").attr("title", "The budget"),
        tail.slider("Protected tail", 0, move || model.head(scale)).class("map-handle").attr(
            "title",
            "The newest stretch, which is sent whole. Folds that it comes to cover are undone.",
        ),
        span()
            .class("map-handle-words")
            .attr("aria-hidden", "true")
            .bool_attr("data-far", move || tail.value() > model.head(scale) / 2)
            .children(words),
    );
    gauge.children(parts).into()
}

fn legend(model: Model) -> View {
    let key = |kind: &'static str, words: View| {
        li().attr("data-block", kind).children((span().class("map-swatch"), words))
    };
    let kinds = Kind::ALL.map(|kind| {
        let size = move || model.head(|head| by_kind(head)[kind as usize]);
        let words = (kind.word(), styled("map-key-size", live_text(move || format!(" {}", tokens(size())))));
        View::from(
            key(kind.word(), words.into()).bool_attr("hidden", move || kind == Kind::System && size() == 0),
        )
    });
    // Only the marks that are in use.
    let marks = select(move || {
        let picture = model.picture();
        let has_form = |form| picture.tiles.iter().any(|tile| tile.form == form);
        let has_standing = |standing| picture.tiles.iter().any(|tile| tile.standing == standing);
        [
            ("group", "data-group", !picture.groups.is_empty()),
            ("folded", "data-form", has_form(Form::Folded)),
            ("kept open", "data-form", has_form(Form::KeptOpen)),
            ("pending", "data-standing", has_standing(Standing::Batched)),
            ("not sent yet", "data-standing", has_standing(Standing::Due)),
            ("preview", "data-standing", has_standing(Standing::Preview)),
        ]
    });
    let marks = redraw(
        move || marks.get(),
        move |marks| {
            let used = marks.into_iter().filter(|(.., is_used)| *is_used);
            let kind = |name| if name == "group" { name } else { "other" };
            used.map(|(name, attribute, _)| {
                View::from(key(kind(name), name.into()).class("map-key-mark").attr(attribute, name))
            })
            .collect::<Vec<_>>()
        },
    );
    let delay = move || model.head(|head| head.delay);

    let delay = when(
        move || delay().is_some(),
        move || {
            let words = live_text(move || format!("+{} ms a request", number(delay().unwrap_or(0))));
            li().class("map-delay")
                .attr("data-pace", move || pace(delay().unwrap_or(0)))
                .attr("title", "What steering added to the latest request")
                .children(words)
        },
    );
    ul().class("map-legend").attr("aria-label", "Legend").children((Vec::from(kinds), marks, delay)).into()
}

fn pace(delay: Millis) -> &'static str {
    match delay {
        ..SLOW => "quick",
        SLOW..TOO_SLOW => "slow",
        _ => "too slow",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delay_turns_amber_and_then_red() {
        assert_eq!([249, 250, 999, 1_000].map(pace), ["quick", "slow", "slow", "too slow"]);
    }

    #[test]
    fn the_bar_has_room_for_all_that_it_marks() {
        let head =
            |budget, tail_target| Head { budget, tail_target, window: Some(200_000), ..Head::default() };
        let scales = [head(40_000, 0), head(200_000, 0), head(1_000, 20_000)].map(|head| scale(&head));
        assert_eq!(scales, [50_000, 200_000, 20_000]);
        assert_eq!([(1, 3), (5, 0)].map(share), ["33.33%", "100.00%"]);
    }
}
