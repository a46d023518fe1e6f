//! The blocks as cards, each with the start of what the model gets for it.

use std::{ops::Range, rc::Rc};

use pleat_output::{
    reveal,
    view::{live_text, select, styled},
};
use pleat_protocol::context::digest::excerpt;
use sycamore::{
    prelude::*,
    web::tags::{div, p, span},
};

use super::{
    follow_style,
    listbox::{Layout, Listbox},
    model::Model,
    picture::Spot,
};
use crate::shell::widgets::keyed;

/// As in the style sheet, in pixels.
const HEIGHT: i32 = 92;

/// In characters: more than a card has room for. The inspector has the rest.
const SHOWN_LEN: usize = 600;

struct Cards(usize);

impl Layout for Cards {
    fn columns(&self) -> usize {
        1
    }

    fn height(&self) -> i32 {
        self.0 as i32 * HEIGHT
    }

    fn extent(&self, index: usize) -> Range<i32> {
        Cards(index).height()..Cards(index + 1).height()
    }
}

pub fn view(model: Model) -> View {
    let (list, cards) = (Listbox::new(model, "card"), move || Cards(model.spots.get_clone().len()));
    let drawn = select(move || {
        let near = list.near(cards().height());
        (near.start.max(0) / HEIGHT) as usize..(near.end.max(0) / HEIGHT) as usize + 1
    });
    let spots = select(move || {
        let drawn = drawn.get_clone();
        model.spots.get_clone().iter().copied().take(drawn.end).skip(drawn.start).collect::<Vec<_>>()
    });
    create_effect(move || model.listed.set(spots.get_clone().iter().map(|spot| spot.at).collect()));
    on_cleanup(move || _ = model.listed.is_alive().then(|| model.listed.set_silent(Vec::new())));
    let node = create_node_ref();
    let sheet = div().class("map-cards").r#ref(node);
    follow_style(node, "height", move || format!("{}px", cards().height()));
    follow_style(node, "padding-top", move || format!("{}px", Cards(drawn.get_clone().start).height()));
    let content = sheet.children(keyed(spots, |spot| *spot, move |spot| card(model, list, spot)));
    list.view("Cards", Rc::new(move || Box::new(cards())), content.into()).into()
}

fn card(model: Model, list: Listbox, spot: Spot) -> View {
    let (option, look) = list.option("map-card", spot);
    let is_protected = move || spot.at >= model.head(|head| head.tail_from);
    let title = div().class("map-card-title").children((
        span().class("map-swatch"),
        styled("map-name", live_text(move || look.get_clone().title(model.card(spot.at).as_deref()))),
        styled(
            "map-state",
            live_text(move || match look.get_clone().state() {
                state if state.is_empty() && is_protected() => "tail".into(),
                state => state,
            }),
        ),
        styled("map-facts", live_text(move || look.get_clone().facts())),
    ));
    let text = live_text(move || excerpt(&sent_text(model, spot), SHOWN_LEN));
    option.children((title, p().children(text))).into()
}

/// All of a digest or a summary, and otherwise how the block begins. Empty until its card has come.
pub fn sent_text(model: Model, spot: Spot) -> String {
    let Some(card) = model.card(spot.at) else { return String::new() };
    match if spot.is_block { &card.digest } else { &card.summary } {
        Some(digest) => reveal(&digest.text),
        None if spot.is_block => {
            reveal(&card.preview) + if card.preview.len() < card.size { "…" } else { "" }
        }
        None => String::new(),
    }
}
