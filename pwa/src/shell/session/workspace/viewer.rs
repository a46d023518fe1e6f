//! One file: a page of its text, its Markdown, or its picture.

use std::rc::Rc;

use pleat_output::{
    Blob,
    component::{self, Host, Kept},
    format,
    view::{icon, redraw, styled},
};
use pleat_protocol::{
    component::{
        Props,
        props::{Code, Image, Mark},
    },
    document::Attachment,
    id::BlobId,
    workspace::{Answer, FileContent, Position, Query, legible},
};
use sycamore::{
    prelude::*,
    web::tags::{div, p},
};
use wasm_bindgen::JsCast;
use web_sys::{Element, ScrollIntoViewOptions, ScrollLogicalPosition};

use super::{Workspace, catch_focus, explorer};
use crate::shell::{session::components::plain_host, widgets::push_button};

const BACK: &str = "m15 6-6 6 6 6";

#[derive(Clone, Copy)]
struct Viewer {
    workspace: Workspace,
    path: Signal<String>,
    /// Zero for none.
    line: u32,
    /// Empty until the user turns a page. Then the last is the one on show.
    trail: Signal<Vec<Position>>,
    shows_source: Signal<bool>,
    kept: Kept,
}

pub fn view(workspace: Workspace, path: String, line: u32) -> View {
    let (trail, shows_source) = (create_signal(Vec::<Position>::new()), create_signal(line > 0));
    let viewer = Viewer {
        workspace,
        path: create_signal(path.clone()),
        line,
        trail,
        shows_source,
        kept: Kept::default(),
    };
    let stamp = create_signal(0);
    let answer = workspace.keep_asking(move || {
        let from = trail.with(|trail| trail.last().copied());
        Query::File {
            path: viewer.path.get_clone(),
            from: from.unwrap_or_default(),
            line: if from.is_some() { 0 } else { line },
            stamp: stamp.get_untracked(),
        }
    });
    on_mount(catch_focus);
    let (body, was_placed) = (create_node_ref(), create_signal(None));
    let draw = move |(answer, _): (Option<Result<Answer, String>>, bool)| match answer {
        Some(Ok(Answer::File { size, stamp: held, content })) => {
            stamp.set(held);
            let page = if let FileContent::Page { at, .. } = content { Some(at) } else { None };
            if was_placed.replace(page) != page {
                on_mount(move || {
                    show_line(&body.get().unchecked_into());
                    catch_focus();
                });
            }
            viewer.content(size, content)
        }
        Some(Err(why)) => {
            stamp.set(0);
            viewer.failure(why)
        }
        _ => styled("detail", "Loading"),
    };
    let back = push_button("icon-button", move || {
        workspace.file.set(None);
        catch_focus();
    })
    .attr("aria-label", "Back to the files")
    .children(icon("", BACK));
    let content = redraw(move || (answer.get_clone(), shows_source.get()), draw);
    let body = div()
        .class("panel-body file-view")
        .attr("role", "region")
        .attr("aria-label", "File")
        .attr("tabindex", "0")
        .r#ref(body);
    (div().class("file-title").children((back, explorer::name(&path))), body.children(content)).into()
}

fn show_line(body: &Element) {
    body.set_scroll_top(0);
    let options = ScrollIntoViewOptions::new();
    options.set_block(ScrollLogicalPosition::Center);
    body.query_selector(".marked")
        .ok()
        .flatten()
        .inspect(|line| line.scroll_into_view_with_scroll_into_view_options(&options));
}

impl Viewer {
    fn content(self, size: u64, content: FileContent) -> View {
        let (path, host) = (legible(&self.path.get_clone()), plain_host(self.workspace.store));
        let name = path.rsplit('/').next().unwrap_or_default().to_owned();
        let size =
            usize::try_from(size).map_or_else(|_| format!("{} GB", size / 1_000_000_000), format::size);
        match content {
            FileContent::Binary => p()
                .class("hint")
                .children(format!("A binary file of {size}. Pleat shows text, and pictures of up to 8 MiB."))
                .into(),
            FileContent::Image { base64, media, pixels } => {
                let data: Rc<str> = base64.into();
                let host =
                    Host { fetch_blob: Rc::new(move |_, blob| blob.set(Blob::Whole(data.clone()))), ..host };
                let file = Attachment { name: name.clone(), media, size: 0, pixels, blob: BlobId(0) };
                component::body(
                    Props::Image(Image { path: size, alt: name, compare_path: None }),
                    vec![file],
                    self.kept,
                    &host,
                )
            }
            FileContent::Page { text, at, earlier, next } => {
                let language = name.rsplit('.').next().unwrap_or_default().to_lowercase();
                let is_markdown = matches!(language.as_str(), "md" | "markdown");
                let shown = if is_markdown && !self.shows_source.get() {
                    component::prose(&text)
                } else {
                    let (marks, text) = (
                        vec![Mark { line: self.line, ..Mark::default() }],
                        text.strip_suffix('\n').unwrap_or(&text).into(),
                    );
                    let code = Code {
                        text: Some(text),
                        path: Some(path),
                        line: Some(at.lines_before + 1),
                        end_line: None,
                        language: Some(language),
                        marks,
                    };
                    component::body(Props::Code(code), Vec::new(), self.kept, &host)
                };
                let source = is_markdown.then(|| {
                    let button =
                        push_button("tool-button", move || self.shows_source.set(!self.shows_source.get()));
                    View::from(
                        button.attr("aria-pressed", self.shows_source.get().to_string()).children("Source"),
                    )
                });
                (source, shown, self.pager(at, earlier, next, &size)).into()
            }
        }
    }

    fn pager(self, at: Position, earlier: Vec<Position>, next: Option<Position>, size: &str) -> Option<View> {
        let so_far = if self.trail.with(Vec::is_empty) {
            [earlier, vec![at]].concat()
        } else {
            self.trail.get_clone()
        };
        let turn = |name: &'static str, trail: Option<Vec<Position>>| {
            let is_off = trail.is_none();
            push_button("button small", move || self.trail.set(trail.clone().unwrap_or_default()))
                .bool_attr("disabled", is_off)
                .children(name)
        };
        let before = turn("Previous page", (so_far.len() > 1).then(|| so_far[..so_far.len() - 1].into()));
        let after = turn("Next page", next.map(|next| [&so_far[..], &[next]].concat()));
        let place = styled("detail", format!("Page {} · {size}", so_far.len()));
        (so_far.len() > 1 || next.is_some())
            .then(|| div().class("pager").children((before, place, after)).into())
    }

    /// An agent often names a file without its folder.
    fn failure(self, why: String) -> View {
        let find = move || {
            self.workspace
                .search
                .set(self.path.with(|path| legible(path.rsplit('/').next().unwrap_or_default())));
            self.workspace.file.set(None);
        };
        let find = why
            .contains("not found")
            .then(|| View::from(push_button("button small", find).children("Find it by name")));
        (p().class("hint").attr("role", "status").children(why), find).into()
    }
}
