//! The transcript's items. Prompts are the user's, so the shell draws them; the rest is `pleat-output`'s.

use std::rc::Rc;

use pleat_output::{
    Row, Surroundings,
    view::{live_text, select, when},
};
use pleat_protocol::{
    document::Kind,
    id::EntryId,
    message::{Reply, Request},
};
use sycamore::{
    prelude::*,
    web::{
        queue_microtask,
        tags::{li, ol},
    },
};
use wasm_bindgen::JsCast;
use web_sys::Element;

use super::{outline::Line, prompt_row::prompt, store::Store, unread::Unread};
use crate::shell::{
    widgets::{keyed, push_button},
    words,
};

/// How many of a subagent's rows show at first, and how many more with each press.
const CHILDREN_STEP: usize = 50;

/// Below this many subagents within each other, rows show only when the user asks for them.
const MAX_DEPTH: usize = 8;

/// How far before the end of a turn its reply is looked for.
const REPLY_REACH: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Row(u64),
    /// Named after its first row, so that it stays as it is while more join it.
    Run(u64),
    Marker,
}

#[derive(Clone, PartialEq)]
struct Item(Key, Line);

pub fn view(store: Store, lines: ReadSignal<Vec<Line>>) -> View {
    let unread = Unread::track(store, lines);
    let items = select(move || {
        let lines = lines.get_clone();
        let marked = unread.first_in(&lines);
        let mut items: Vec<_> = lines.into_iter().map(item).collect();
        if let Some(position) = marked {
            items.insert(position, Item(Key::Marker, Vec::new()));
        }
        items
    });
    list(store, items, surroundings(store))
}

fn item(line: Line) -> Item {
    let key = if line.len() == 1 { Key::Row } else { Key::Run };
    Item(key(line[0].identity), line)
}

fn list(store: Store, items: ReadSignal<Vec<Item>>, around: Surroundings) -> View {
    let draw = move |Item(key, line)| match key {
        Key::Row(_) => named("data-entry", line[0], single(store, line[0], &around)),
        Key::Run(_) => {
            let held = move |items: &Vec<Item>| Some(items.iter().find(|item| item.0 == key)?.1.clone());
            let rows = select(move || items.with(held).unwrap_or_default());
            let around = around.clone();
            named(
                "data-run",
                line[0],
                (store.output.run_of_reads)(rows, Box::new(move || nested(store, rows, &around))),
            )
        }
        Key::Marker => li().class("unread").children("new since you left").into(),
    };
    keyed(items, |item| item.0, Box::new(draw) as Box<dyn Fn(Item) -> View>)
}

/// So that a search can find it on the page.
fn named(attribute: &str, row: Row, view: View) -> View {
    if let Some(item) = view.as_web_sys().first().and_then(|node| node.dyn_ref::<Element>()) {
        _ = item.set_attribute(attribute, &row.id.0.to_string());
    }
    view
}

fn single(store: Store, row: Row, around: &Surroundings) -> View {
    let (later, item) = (store.app.views, |kind| li().class("row").attr("data-kind", kind));
    match row.kind.get_clone() {
        Kind::Prompt(_) => prompt(store, row),
        Kind::Component(_) => {
            item("component").children(later.view(move |views| (views.component)(store, row))).into()
        }
        Kind::Shell(_) => li()
            .attr("data-kind", "shell")
            .children(later.view(move |views| (views.command)(store, row)))
            .into(),
        Kind::Update { of } => {
            item("update").children(later.view(move |views| (views.update)(store, row, of))).into()
        }
        _ => (store.output.row)(row, around),
    }
}

fn nested(store: Store, rows: ReadSignal<Vec<Row>>, around: &Surroundings) -> View {
    let items = select(move || rows.get_clone().into_iter().map(|row| item(vec![row])).collect());
    ol().class("nested").children(list(store, items, around.clone())).into()
}

fn children(store: Store, call: EntryId, around: &Surroundings, depth: usize) -> View {
    let deeper = move |call, around: &Surroundings| children(store, call, around, depth + 1);
    let around = Surroundings { children: Rc::new(deeper), ..around.clone() };
    let count = select(move || store.child_count(call));
    let most = create_signal(if depth < MAX_DEPTH { CHILDREN_STEP } else { 0 });
    let rows = select(move || store.last_children(call, most.get()));
    let hidden = move || count.get().saturating_sub(most.get());
    let earlier = move || {
        push_button("text-button earlier-steps", move || most.set(most.get() + CHILDREN_STEP))
            .children(live_text(move || format!("Show earlier steps ({})", hidden())))
    };
    (when(move || hidden() > 0, earlier), nested(store, rows, &around)).into()
}

pub fn surroundings(store: Store) -> Surroundings {
    let scope = use_current_scope();
    Surroundings {
        agent_name: store.part(|state| words::agent(&state.agent)),
        now: *store.app.now,
        fetch_blob: store.blob_fetcher(),
        highlight: Rc::new(move |language, code, learn| {
            // A query listens until its scope ends, so each gets one that ends with its answer.
            let query = scope.run_in(|| create_child_scope(|| {}));
            query.run_in(|| {
                store.app.query(Request::Highlight { language, code }, move |reply| {
                    if let Reply::Spans { spans } = reply {
                        learn(spans);
                    }
                    queue_microtask(move || query.dispose());
                });
            });
        }),
        upgrade: Rc::new(move |block, replace| {
            store
                .app
                .views
                .once_loaded(Box::new(move |views| (views.upgrade)(store, block.clone(), replace.clone())))
        }),
        children: Rc::new(move |call, around| children(store, call, around, 0)),
        has_children: Rc::new(move |call| store.child_count(call) > 0),
        reply_before: Rc::new(move |end| reply_before(store, end)),
    }
}

fn reply_before(store: Store, end: EntryId) -> Option<EntryId> {
    store.slots.with(|slots| {
        let rows = slots.range(..end).rev().take(REPLY_REACH).map(|(_, slot)| slot.row);
        let is_boundary = |kind: &Kind| matches!(kind, Kind::Prompt(_) | Kind::TurnEnd { .. });
        let mut turn =
            rows.filter(|row| row.parent.is_none()).take_while(|row| !row.kind.with_untracked(is_boundary));
        Some(turn.find(|row| row.kind.with_untracked(|kind| *kind == Kind::Text))?.id)
    })
}
