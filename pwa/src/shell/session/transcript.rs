//! The scrolling list of rows.

use gloo_timers::callback::Timeout;
use pleat_client::Event;
use pleat_output::view::{icon, redraw, select, set_if_changed, when};
use pleat_protocol::{
    command::Action,
    document::{Applied, Delivery, Kind, TurnOutcome},
};
use sycamore::{
    prelude::*,
    web::{
        events::{click, scroll as on_scroll},
        tags::{div, ol, p, section},
    },
};
use wasm_bindgen::JsCast;
use web_sys::{Element, MouseEvent};

use super::{
    action_button, copy,
    outline::Outline,
    prompt_row::{delivery_of, pending_prompt},
    rows,
    scroll::Scroll,
    store::Store,
};
use crate::shell::{icons, prompt_box, widgets::push_button, words};

pub fn view(store: Store, scroll: Scroll) -> View {
    let outline = Outline::new(store, scroll);
    let rows = rows::view(store, *outline.lines);
    let unconfirmed = select(move || store.unconfirmed_prompts());
    let pending = redraw(
        move || if scroll.shows_end.get() { unconfirmed.get_clone() } else { Vec::new() },
        move |prompts| {
            prompts.into_iter().map(|(id, text)| pending_prompt(store, &id, text)).collect::<Vec<_>>()
        },
    );
    let is_empty = select(move || outline.lines.with(Vec::is_empty) && unconfirmed.with(Vec::is_empty));
    let parts = (
        heading(store, outline, is_empty),
        ol().r#ref(scroll.rows).children((rows, pending)),
        when(
            move || scroll.shows_end.get() && unconfirmed.with(Vec::is_empty) && can_continue(store),
            move || continue_button(store),
        ),
    );

    let was_laid_out = create_signal(false);
    let extend_soon = extender(outline, scroll, was_laid_out);
    let content = div().class("transcript-content").r#ref(scroll.content).children(parts);
    let viewport = section()
        .class("transcript")
        .attr("aria-label", "Transcript")
        .attr("tabindex", "0")
        .r#ref(scroll.viewport)
        .on(on_scroll, move |_| {
            scroll.settle();
            extend_soon.set(());
        })
        .on(click, move |event: MouseEvent| {
            // A row that the user opens must stay under the pointer, not be pushed up by its own body.
            if opens_a_row(&event) {
                set_if_changed(scroll.follows_end, false);
                scroll.settle();
            }
        })
        .children(div().class("transcript-sheet").r#ref(scroll.sheet).children(content));
    scroll.observe(move || {
        was_laid_out.set(!outline.lines.with(Vec::is_empty));
        extend_soon.set(());
    });
    // A page may add no line, and one that was on its way when the link broke must be asked for again.
    store.app.listen(move |event| {
        let Event::Session { changes, .. } = event else { return };
        if !matches!(changes.first(), Some(Applied::Appended { .. })) {
            extend_soon.set(());
        }
    });
    copy::listen(store);

    let to_end = when(
        move || !scroll.follows_end.get(),
        move || {
            let press = move || {
                prompt_box::focus();
                scroll.to_end();
            };
            push_button("to-end", press)
                .attr("aria-label", "Go to the latest")
                .children(icon("", icons::ARROW_DOWN))
        },
    );
    let jump = move |(entry, words): (_, String)| {
        store.app.views.load();
        store
            .app
            .views
            .once_loaded(Box::new(move |views| (views.jump)(store, outline, scroll, entry, words.clone())))
    };
    let jump = redraw(move || store.app.wanted_entry.get_clone(), move |wanted| wanted.map(jump));
    div().class("transcript-frame").children((viewport, to_end, jump)).into()
}

/// Setting the signal extends the outline in a task of its own, since sizes must not change while they are observed.
fn extender(outline: Outline, scroll: Scroll, was_laid_out: Signal<bool>) -> Signal<()> {
    let (wanted, scope) = (create_signal(()), use_current_scope());
    let is_due = create_signal(false);
    let mut timer = None;
    // The first lines are painted before any more are drawn. Their size then asks for those.
    let may_extend = move || was_laid_out.get_untracked() || outline.lines.with_untracked(Vec::is_empty);
    create_effect(move || {
        wanted.track();
        if may_extend() && !is_due.replace(true) {
            timer.replace(Timeout::new(0, move || {
                is_due.set(false);
                if may_extend() && scope.run_in(|| outline.extend()) {
                    scroll.settle();
                }
            }));
        }
    });
    wanted
}

fn opens_a_row(event: &MouseEvent) -> bool {
    let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
    target.and_then(|target| target.closest("[aria-expanded=true]").ok()?).is_some()
}

/// What stands above the first row, or in place of it.
fn heading(store: Store, outline: Outline, is_empty: ReadSignal<bool>) -> View {
    // Once it has stood there it stays, since the rows below would move up if it went.
    let mut had_earlier = false;
    let words = move || {
        let has_earlier = store.has_older.get() || outline.hides_earlier();
        had_earlier |= has_earlier;
        let words = match (store.is_loaded.get(), has_earlier, store.app.is_connected()) {
            (false, _, true) => "Loading the session",
            (false, _, false) => "The session will show once your computer answers.",
            (true, true, true) => "Loading earlier rows",
            (true, true, false) => "Earlier rows will show once your computer answers.",
            (true, false, _) if is_empty.get() => {
                let agent = store.state.with(|state| words::agent(&state.agent));
                return Some(format!("{agent} will work in {}. Tell it what you need.", store.folder()));
            }
            (true, false, _) if had_earlier => "The start of the session",
            (true, false, _) => return None,
        };
        Some(words.to_owned())
    };
    redraw(words, |words| words.map(|words| View::from(p().class("waiting").children(words))))
}

/// Whether the last turn was cut off after the agent had its prompt. If it never had, Resend is the way on.
fn can_continue(store: Store) -> bool {
    let was_interrupted = store.slots.with(|slots| {
        let mut kinds = slots.values().rev().map(|slot| slot.row.kind);
        let is_interruption =
            |kind: &Kind| matches!(kind, Kind::TurnEnd { outcome: TurnOutcome::Interrupted, .. });
        kinds.next().is_some_and(|last| last.with(is_interruption))
            && !kinds.find_map(|kind| kind.with(delivery_of)).is_some_and(Delivery::offers_resend)
    });
    was_interrupted && store.state.with(|state| state.turn.is_none())
}

fn continue_button(store: Store) -> View {
    let action = Action::prompt("Continue where you left off.");
    div().class("row").children(action_button(store, "button primary", action, "Continue")).into()
}
