//! What is picked, and what can be done to it.

use pleat_output::{
    format::count,
    view::{icon, live_text, redraw, select, styled, when},
};
use pleat_protocol::context::{
    history::Kind,
    map::{Form, Standing},
    op::{Actor, Op},
};
use sycamore::{
    prelude::*,
    web::tags::{HtmlButton, div, h3, p, pre, section},
};

use super::{cards::sent_text, editor, links, model::Model, original, picture::Spot, tool, wording};
use crate::shell::{icons, widgets::push_button};

/// In tokens. A shorter block is hardly longer than its digest.
const WORTH_FOLDING: u32 = 50;

#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Nothing,
    One(Spot),
    Several,
    Draft,
}

pub fn view(model: Model) -> View {
    let subject = move || match model.cursor.get() {
        _ if model.draft.with(Option::is_some) => Subject::Draft,
        None => Subject::Nothing,
        Some(_) if model.anchor.get().is_some() => Subject::Several,
        Some(spot) => Subject::One(spot),
    };
    let body = redraw(subject, move |subject| match subject {
        Subject::Nothing => guide(model),
        Subject::One(spot) if spot.is_block => block(model, spot),
        Subject::One(spot) => group(model, spot),
        Subject::Several => several(model),
        Subject::Draft => editor::view(model),
    });
    section().class("map-inspector").attr("aria-label", "Inspector").children(body).into()
}

/// A title with its facts, then what scrolls, and then the buttons.
pub fn frame(title: View, facts: View, corner: View, body: View, actions: Vec<View>) -> View {
    (
        div().class("map-inspector-title").children((
            div().children((h3().class("map-name").children(title), styled("map-facts", facts))),
            corner,
        )),
        div().class("map-inspector-body").attr("tabindex", "0").children(body),
        div().class("map-actions").children(actions),
    )
        .into()
}

fn guide(model: Model) -> View {
    let folding = when(
        move || model.is_steerable(),
        || {
            p().children("Double-click to fold it to a short digest. Shift-click another, and press Enter to group them.")
        },
    );
    let picking =
        p().children("Pick a square, or a row of the transcript, to see what the model gets for it.");
    div().class("map-guide").children((picking, folding)).into()
}

fn put_away(model: Model) -> View {
    let clear = move || {
        model.focus();
        model.anchor.set(None);
        model.cursor.set(None);
    };
    tool("Close the inspector", icon("", icons::CLOSE), clear).into()
}

fn plain(label: impl Into<View>, press: impl Fn() + 'static) -> HtmlButton {
    push_button("button", press).children(label.into())
}

/// It is not there where nobody can steer, or while it would make no sense.
fn action(
    model: Model,
    label: impl Fn() -> Option<&'static str> + 'static,
    press: impl Fn() + Copy + 'static,
) -> View {
    let label = select(move || label().filter(|_| model.is_steerable()));
    when(
        move || label.get().is_some(),
        move || {
            let words = live_text(move || label.get().unwrap_or_default().into());
            plain(words, press).bool_attr("disabled", move || !model.can_steer())
        },
    )
}

fn note(text: impl FnMut() -> String + 'static) -> View {
    p().class("hint").children(live_text(text)).into()
}

fn sent(model: Model, spot: Spot) -> View {
    pre().class("map-text").children(live_text(move || sent_text(model, spot))).into()
}

fn standing(model: Model, standing: Standing, is_reachable: Option<bool>) -> String {
    let reach = match is_reachable {
        Some(true) => " The agent can recall the original.",
        Some(false) => " The agent cannot recall or reopen the original.",
        None => "",
    };
    wording::standing(standing, &model.picture().head.steering.applies) + reach
}

fn one(model: Model, spot: Spot, body: View, actions: Vec<View>) -> View {
    let title = live_text(move || model.look(spot).title(model.card(spot.at).as_deref()));
    let link = model.picture().conversation().contains(&spot.at).then(|| {
        View::from(tool("Show in transcript", icon("", icons::SPEECH), move || {
            links::show_in_transcript(model, spot.at)
        }))
    });
    frame(title, live_text(move || model.look(spot).facts()), (link, put_away(model)).into(), body, actions)
}

fn block(model: Model, spot: Spot) -> View {
    let (id, shows_original) = (spot.at, create_signal(false));
    let tile = select(move || model.picture().tile(id));
    let (form, can_fold) =
        (move || Some(tile.get()?.form), move || tile.get().is_some_and(|tile| tile.can_fold));
    let is_hidden = move || model.picture().group_at(id).is_some_and(|group| group.is_folded);
    let is_loose = move || {
        let picture = model.picture();
        (picture.conversation().start..picture.head.tail_from).contains(&id) && picture.group_at(id).is_none()
    };
    let status = note(move || {
        let (Some(tile), Some(card)) = (tile.get(), model.card(id)) else { return String::new() };
        let by = match (tile.form, card.by) {
            (Form::Unfolded, Some(Actor::Agent)) => " The agent unfolded it.",
            (Form::Folded, Some(Actor::Conductor)) => " The conductor folded it.",
            _ if is_hidden() && tile.live == 0 => return "Its group's summary stands in for it.".into(),
            _ if is_hidden() => " Its group cannot leave it out.",
            _ => "",
        };
        standing(model, tile.standing, card.digest.as_ref().map(|digest| digest.is_reachable)) + by
    });
    let why = note(move || {
        let refusal = model.card(id).filter(|_| model.is_steerable()).and_then(|card| card.refusal);
        refusal.map_or("", |refusal| refusal.why()).into()
    });
    let text = redraw(
        move || shows_original.get(),
        move |shows| if shows { original::view(model, id) } else { sent(model, spot) },
    );
    let fold = move || match form()? {
        Form::Folded if !is_hidden() => Some("Unfold"),
        _ => can_fold().then_some("Fold"),
    };
    let edit =
        move || can_fold().then(|| if form() == Some(Form::Folded) { "Edit digest" } else { "Write digest" });
    let keep = move || match tile.get().filter(|tile| tile.kind != Kind::System && !is_hidden())?.form {
        Form::KeptOpen => Some("Let go"),
        _ => Some("Keep open"),
    };
    let toggle_keep = move || {
        model.apply(vec![if form() == Some(Form::KeptOpen) { Op::Unpin { id } } else { Op::Pin { id } }])
    };
    let extend = move || {
        model.focus();
        model.is_extending.set(true);
        model.anchor.set(Some(spot));
    };
    let original = plain("Original", move || shows_original.set(!shows_original.get()))
        .attr("aria-pressed", move || shows_original.get().to_string());
    let actions = vec![
        action(model, fold, move || model.activate()),
        action(model, edit, move || editor::begin(model, spot)),
        original.into(),
        action(model, keep, toggle_keep),
        action(model, move || is_loose().then_some("Select more"), extend),
    ];
    one(model, spot, (why, text, status).into(), actions)
}

fn group(model: Model, spot: Spot) -> View {
    let id = spot.at;
    let group = select(move || model.picture().group_at(id).cloned());
    let is_folded = move || group.get_clone().is_some_and(|group| group.is_folded);
    let is_dropped = move || group.get_clone().is_some_and(|group| group.is_dropped);
    let status = note(move || {
        let Some(group) = group.get_clone() else { return String::new() };
        let summary = model.card(id).and_then(|card| card.summary.clone()).filter(|_| group.is_folded);
        standing(model, group.standing, summary.filter(|_| !group.is_dropped).map(|it| it.is_reachable))
    });
    let form = note(move || {
        match (is_folded(), is_dropped()) {
            (true, true) => "It is dropped: its messages are left out, and no summary is sent.",
            (true, false) => "",
            (false, _) => "It is open, so its blocks are sent in place of a summary.",
        }
        .into()
    });
    let stragglers = note(move || {
        let (picture, members) = (model.picture(), group.get_clone().map_or(0, |group| group.count));
        match (id..id + members).filter(|&at| picture.tile(at).is_some_and(|tile| tile.live > 0)).count() {
            sent @ 1.. if is_folded() => {
                format!("{sent} of its {members} blocks cannot be left out. Peek shows what is still sent.")
            }
            _ => String::new(),
        }
    });
    let peek = when(is_folded, move || {
        plain("Peek", move || model.toggle_peek(id))
            .attr("aria-pressed", move || model.peeked.with(|peeked| peeked.contains(&id)).to_string())
    });
    let toggle_drop =
        move || model.apply(vec![Op::Summarise { id, summary: (!is_dropped()).then(String::new) }]);
    let ungroup = move || {
        model.focus();
        model.apply(vec![Op::Ungroup { id }]);
    };
    let actions = vec![
        action(model, move || Some(if is_folded() { "Open" } else { "Refold" }), move || model.activate()),
        peek,
        action(model, || Some("Edit summary"), move || editor::begin(model, spot)),
        action(model, move || Some(if is_dropped() { "Restore" } else { "Drop" }), toggle_drop),
        action(model, || Some("Ungroup"), ungroup),
    ];
    one(model, spot, (form, stragglers, sent(model, spot), status).into(), actions)
}

fn several(model: Model) -> View {
    let span = move || model.span.get_clone().unwrap_or_default();

    let folds = move || {
        let picture = model.picture();
        let gains = |at: &u32| {
            picture
                .tile(*at)
                .is_some_and(|it| it.can_fold && it.form != Form::Folded && it.tokens > WORTH_FOLDING)
        };
        span().filter(gains).map(|id| Op::Fold { id, digest: None }).collect::<Vec<_>>()
    };
    let title = live_text(move || count(span().len() as u64, "block", "blocks") + " selected");
    let facts = live_text(move || {
        let (full, live) = model.picture().sizes(span());
        wording::sizes(full, live)
    });
    let body = (
        note(move || {
            if model.is_extending.get() { "Pick the square at which the selection ends." } else { "" }.into()
        }),
        note(|| {
            "A group is sent as one summary, and takes whole messages, prompts and calls included.".into()
        }),
    );
    let cancel = move || {
        model.focus();
        model.anchor.set(None);
    };
    let actions = vec![
        action(model, || Some("Group"), move || model.activate()),
        action(model, move || (!folds().is_empty()).then_some("Fold each"), move || model.apply(folds())),
        plain("Cancel", cancel).into(),
    ];
    frame(title, facts, put_away(model), body.into(), actions)
}
