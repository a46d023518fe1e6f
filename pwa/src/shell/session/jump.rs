//! Goes to an entry that a search has found, however far back it is, and selects the words.

use gloo_timers::callback::Timeout;
use pleat_client::Event;
use pleat_output::{Row, view::set_if_changed};
use pleat_protocol::{id::EntryId, replica::MAX_PAGE_ENTRIES};
use sycamore::{
    prelude::*,
    web::{document, tags::p, window},
};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, FocusOptions, HtmlElement, Node};

use super::{outline::Outline, scroll::Scroll, store::Store};
use crate::browser::device::is_short;

enum Standing {
    TooEarly,
    /// The row, and the calls that it is nested in.
    Loaded(Vec<Row>),
    Gone,
}

/// It says that it is under way, and clears the wanted entry when it has arrived.
pub fn view(store: Store, outline: Outline, scroll: Scroll, entry: EntryId, words: String) -> View {
    let app = store.app;
    let (heard, timer) = (create_signal(()), create_signal(None::<Timeout>));
    app.listen(move |event| match event {
        Event::Session { .. } | Event::Status => heard.set(()),
        Event::PageFailed { .. } => timer.set(Some(Timeout::new(0, move || app.wanted_entry.set(None)))),
        _ => {}
    });
    let scope = use_current_scope();
    let go_on = move || {
        match standing(store, entry) {
            Standing::TooEarly => return store.load_older(MAX_PAGE_ENTRIES),
            Standing::Gone => app.problem.set(Some("That part of the conversation has been rewound.".into())),
            Standing::Loaded(rows) => {
                // There a panel covers the transcript.
                if is_short() {
                    set_if_changed(store.panel, None);
                    set_if_changed(store.shows_pins, false);
                }
                rows.iter().for_each(|row| set_if_changed(row.is_open, Some(true)));
                rows.last().inspect(|outermost| outline.move_to(outermost.id));
                _ = show(scroll, outline, &rows, &words);
            }
        }
        app.scope.run_in(|| app.wanted_entry.set(None));
    };
    create_effect(move || {
        heard.track();
        // In a task of its own, so that what it changes is drawn by the time that it measures.
        let go_on = go_on.clone();
        timer.set(Some(Timeout::new(0, move || scope.run_in(go_on))));
    });
    p().class("jumping").attr("role", "status").children("Going to that place").into()
}

fn standing(store: Store, entry: EntryId) -> Standing {
    let (has_older, mut rows) = (store.has_older.get(), Vec::<Row>::new());
    // The copy that is kept for offline use may end before it.
    if !store.is_loaded.get() || !store.app.is_connected() {
        return Standing::TooEarly;
    }
    store.slots.with(|slots| {
        let mut next = Some(entry);
        while let Some(id) = next {
            match slots.get(&id) {
                Some(slot) => rows.push(slot.row),
                None if has_older && slots.keys().next().is_none_or(|first| id < *first) => {
                    return Standing::TooEarly;
                }
                None => break,
            }
            next = rows.last().and_then(|row| row.parent).filter(|call| *call < id);
        }
        if rows.is_empty() { Standing::Gone } else { Standing::Loaded(rows) }
    })
}

fn show(scroll: Scroll, outline: Outline, rows: &[Row], words: &str) -> Result<(), JsValue> {
    let list: Element = scroll.rows.get().unchecked_into();
    let find = |selector: String| list.query_selector(&selector).ok().flatten();
    let line =
        outline.lines.get_clone().into_iter().find(|line| line.iter().any(|it| Some(it) == rows.last()));
    if let Some(run) =
        line.and_then(|line| find(format!("[data-run='{}'] > [aria-expanded=false]", line[0].id.0)))
    {
        run.unchecked_into::<HtmlElement>().click();
    }
    let Some(row) = rows.iter().find_map(|row| find(format!("[data-entry='{}']", row.id.0))) else {
        return Ok(());
    };
    if let Some(earlier) = list.query_selector("[data-found]")? {
        earlier.remove_attribute("data-found")?;
    }
    row.set_attribute("data-found", "")?;
    let mut top = row.get_bounding_client_rect().top();
    if let Some([(text, start), (last, end)]) = find_text(&row, words) {
        // The selection leaves the prompt box, which would keep the focus and take no keys.
        row.set_attribute("tabindex", "-1")?;
        let quietly = FocusOptions::new();
        quietly.set_prevent_scroll(true);
        row.unchecked_ref::<HtmlElement>().focus_with_options(&quietly)?;
        let range = document().create_range()?;
        range.set_start(&text, start)?;
        range.set_end(&last, end)?;
        // Output, code and tables scroll within a box of their own.
        for outer in
            std::iter::successors(text.parent_element(), |it| it.parent_element()).take_while(|it| *it != row)
        {
            let (found, frame) = (range.get_bounding_client_rect(), outer.get_bounding_client_rect());
            let (below, beside) = (found.top() - frame.top(), found.left() - frame.left());
            outer.set_scroll_top(outer.scroll_top() + below as i32 - outer.client_height() / 2);
            if beside < 0.0 || found.right() > frame.right() {
                outer.set_scroll_left(outer.scroll_left() + beside as i32 - outer.client_width() / 4);
            }
        }
        top = range.get_bounding_client_rect().top();
        if let Some(selection) = window().get_selection()? {
            selection.remove_all_ranges()?;
            selection.add_range(&range)?;
        }
    }
    scroll.bring_into_view(top);
    Ok(())
}

/// Where `words` first start and end, each as a text node and UTF-16 units into it. Highlighting cuts code into many.
fn find_text(root: &Element, words: &str) -> Option<[(Node, u32); 2]> {
    const TEXT_NODES: u32 = 0x4;
    let walker = document().create_tree_walker_with_what_to_show(root, TEXT_NODES).ok()?;
    let (mut whole, mut nodes) = (String::new(), Vec::new());
    while let Some(node) = walker.next_node().ok()? {
        let from = whole.len();
        whole += &node.node_value()?;
        nodes.push((node, from..whole.len()));
    }
    let start = whole.find(words).filter(|_| !words.is_empty())?;
    let place = |at: usize, within: usize| {
        let (node, span) = nodes.iter().find(|(_, span)| span.contains(&within))?;
        Some((node.clone(), whole[span.start..at].encode_utf16().count() as u32))
    };
    let end = start + words.len();
    Some([place(start, start)?, place(end, end - 1)?])
}
