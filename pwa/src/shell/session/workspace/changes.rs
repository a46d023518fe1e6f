//! Uncommitted changes, a file at a time.

use pleat_output::{
    component,
    view::{icon, redraw, select, set_if_changed, styled, when},
};
use pleat_protocol::workspace::{Answer, Change, Mark, Query};
use sycamore::{
    prelude::*,
    web::{
        events::mousedown,
        tags::{div, p, section},
    },
};
use wasm_bindgen::JsCast;
use web_sys::{Element, MouseEvent};

use super::{Workspace, comments::Comments, explorer};
use crate::{
    browser::local,
    shell::{
        icons,
        session::store::Panel,
        widgets::{keyed, push_button},
    },
};

const SPLIT_KEY: &str = "changes/split";

/// So many files begin open.
const FEW: usize = 8;

pub fn view(workspace: Workspace, comments: Comments) -> View {
    let overview = workspace.overview;
    let changes = create_signal(Vec::new());
    create_effect(move || {
        let latest = overview.with(|it| it.changes.clone());
        (!comments.is_writing.get()).then(|| set_if_changed(changes, latest));
    });
    let is_split = create_signal(!local::get(SPLIT_KEY).is_empty());
    let flip = move || {
        is_split.set(!is_split.get());
        local::set(SPLIT_KEY, if is_split.get() { "yes" } else { "" });
    };
    let summary = select(move || {
        overview.with(|it| {
            let standing = match (&it.branch, it.count) {
                _ if it.version == 0 => "Loading.".into(),
                (None, _) if !it.remark.is_empty() => String::new(),
                (None, _) => "This folder is not in a git repository.".into(),
                (_, 0) => "Nothing has changed since the last commit.".into(),
                (_, count) if count > it.changes.len() => {
                    format!("{count} files changed. The first {} are listed.", it.changes.len())
                }
                (_, count) => {
                    format!("{} changed", pleat_output::format::count(count as u64, "file", "files"))
                }
            };
            format!("{standing} {}", it.remark)
        })
    });
    let split = push_button("tool-button", flip)
        .attr("aria-pressed", move || is_split.get().to_string())
        .children("Split");
    let file = move |change: Change| {
        let begins_open = overview.with(|it| it.changes.iter().take(FEW).any(|early| *early == change));
        file(workspace, comments, change, (begins_open, *is_split))
    };
    let tools = div().class("toolbar").children((styled("caption", summary), split));
    // Leaving the comment would redraw the diffs, and take the button from under the press.
    let keep_writing = move |event: MouseEvent| {
        let button = event.target().and_then(|it| it.dyn_into::<Element>().ok()?.closest("button").ok()?);
        (button.is_some() && comments.is_writing.get()).then(|| event.prevent_default());
    };
    let files = div().class("panel-body").on(mousedown, keep_writing);
    (tools, files.children(keyed(*changes, Change::clone, file)), comments.outbox()).into()
}

fn file(
    workspace: Workspace,
    comments: Comments,
    change: Change,
    (begins_open, is_split): (bool, ReadSignal<bool>),
) -> View {
    let (is_open, path) = (create_signal(begins_open), change.path.clone());
    let from = change.from.as_deref().map(|from| styled("detail", ("from ", explorer::name(from))));
    let heading = push_button("tree-item", move || is_open.set(!is_open.get()))
        .attr("aria-expanded", move || is_open.get().to_string())
        .children((icon("chevron", icons::MORE), explorer::name(&path), from, explorer::tag(change.mark)));
    let open = (change.mark != Mark::Deleted).then(|| {
        let path = path.clone();
        let show = move || {
            workspace.file.set(Some((path.clone(), 0)));
            workspace.store.panel.set(Some(Panel::Files));
        };
        View::from(push_button("tool-button", show).children("Open"))
    });
    let body = move || {
        let (asked, path) = (change.clone(), change.path.clone());
        let diff = workspace.keep_asking(move || Query::Diff(asked.clone()));
        let draw = move |answer| match answer {
            Some(Ok(Answer::Diff(hunks))) if hunks.starts_with("@@") => {
                component::for_review(&hunks, is_split, comments.on(&path))
            }
            Some(Ok(Answer::Diff(why)) | Err(why)) => p().class("hint").children(why).into(),
            _ => styled("detail", "Loading"),
        };
        let shown = create_signal(diff.get_clone());
        create_effect(move || {
            if !comments.is_writing.get() || shown.with_untracked(Option::is_none) {
                shown.set(diff.get_clone());
            }
        });
        redraw(move || shown.get_clone(), draw)
    };
    let title = div().class("file-title").children((heading, open));
    section()
        .class("changed-file")
        .attr("aria-label", path)
        .children((title, when(move || is_open.get(), body)))
        .into()
}
