//! Draws a component's props. The frame, the buttons and all that can act are the shell's.
//!
//! Each view follows a signal of its props, and keeps what the user did to it in a [`Kept`], which outlasts an update.

mod chart;
mod code;
mod diff;
mod filetree;
mod lists;
mod numbers;
mod picture;
mod status;
mod table;

use std::rc::Rc;

use pleat_protocol::{
    Millis,
    component::{Props, props::Operation},
    document::Attachment,
};
use sycamore::{
    prelude::*,
    web::{
        events::click,
        tags::{HtmlButton, button, div, span},
    },
};

pub use self::{
    diff::{Commenting, DiffLine, fence as diff_fence, for_review},
    picture::svg,
    table::from_markdown as markdown_table,
};
use crate::{
    Blob, FetchBlob, Highlight,
    dom::Patcher,
    markdown,
    text::disarm,
    tree::Node,
    view::{on_near, redraw, styled},
};

pub type OpenFile = Rc<dyn Fn(Operation, String)>;

/// All that a component can ask of the shell.
#[derive(Clone)]
pub struct Host {
    pub fetch_blob: FetchBlob,
    pub highlight: Highlight,
    /// Puts text in the prompt box.
    pub quote: Rc<dyn Fn(String)>,
    /// Asks the daemon to show a file that the component names.
    pub open: Option<OpenFile>,
    /// When it was last updated, if the agent has since gone idle.
    pub idle_since: ReadSignal<Option<Millis>>,
}

/// What the user has done to a component. Each kind uses the parts that it has.
#[derive(Clone, Copy)]
pub struct Kept {
    /// A column, and whether it descends.
    order: Signal<Option<(usize, bool)>>,
    filter: Signal<String>,
    /// The names of the groups, folders, files or series that are not as they began.
    flipped: Signal<Vec<String>>,
    /// The other way of showing it: data for a chart, source for a diagram, split for a diff, wrapped for code.
    is_other_way: Signal<bool>,
}

impl Default for Kept {
    fn default() -> Self {
        let (order, filter) = (create_signal(None), create_signal(String::new()));
        Self { order, filter, flipped: create_signal(Vec::new()), is_other_way: create_signal(false) }
    }
}

impl Kept {
    fn is_flipped(self, name: &str) -> bool {
        self.flipped.with(|names| names.iter().any(|flipped| flipped == name))
    }

    fn flip(self, name: &str) {
        let was = self.is_flipped(name);
        self.flipped
            .update(|names| if was { names.retain(|it| it != name) } else { names.push(name.into()) });
    }

    /// A heading that closes and opens `body`.
    fn fold(self, name: String, heading: View, begins_open: bool, body: View) -> View {
        let key = name.clone();
        let is_open = crate::view::select(move || begins_open != self.is_flipped(&key));
        let toggle = press("part-heading", move || self.flip(&name))
            .attr("aria-expanded", move || is_open.get().to_string())
            .children((crate::view::icon("chevron", crate::fold::CHEVRON), heading));
        (toggle, div().class("part-body").bool_attr("hidden", move || !is_open.get()).children(body)).into()
    }

    fn other_way(self, name: &'static str) -> View {
        let toggle = press("tool-button", move || self.is_other_way.set(!self.is_other_way.get()));
        toggle.attr("aria-pressed", move || self.is_other_way.get().to_string()).children(name).into()
    }
}

/// Empty for a question or an artifact, which the shell draws.
pub fn body(props: Props, files: Vec<Attachment>, kept: Kept, host: &Host) -> View {
    match props {
        Props::Card(card) => lists::card(card),
        Props::List(list) => lists::list(list, kept),
        Props::Links(links) => lists::links(links),
        Props::KeyValue(attributes) => lists::attributes(attributes, kept),
        Props::Table(table) => table::view(table, kept),
        Props::Chart(chart) => chart::view(chart, kept),
        Props::Progress(progress) => status::progress(progress, host),
        Props::Timeline(timeline) => status::timeline(timeline),
        Props::StatusList(list) => status::list(list, kept),
        Props::Stat(stat) => status::figures(stat, kept),
        Props::FileTree(tree) => filetree::view(tree, kept, host),
        Props::Diff(diff) => diff::view(diff, files, kept, host),
        Props::Code(source) => code::view(source, files, kept, host),
        Props::Console(console) => code::console(console, kept),
        Props::Image(image) => picture::image(image, files, host),
        Props::Diagram(diagram) => picture::diagram(diagram, files, kept, host),
        Props::Question(_) | Props::Artifact(_) => View::new(),
    }
}

/// One line with bold, italics, code and links.
pub fn line(text: &str) -> View {
    nodes_in("inline", &markdown::inline(text))
}

pub fn prose(text: &str) -> View {
    markdown::finished(text)
}

/// Draws a stored file once it nears the screen and has been fetched.
pub fn with_file(
    file: Option<&Attachment>,
    fetch: &FetchBlob,
    draw: impl Fn(Rc<str>) -> View + 'static,
) -> View {
    let Some(blob) = file.map(|file| file.blob) else {
        return styled("placeholder", "This gave way to newer content, to keep the session within its size.");
    };
    let (state, fetch, node) = (create_signal(Blob::Absent), fetch.clone(), create_node_ref());
    let load = Rc::new(move || fetch(blob, state));
    let retry = load.clone();
    let draw = move |held| match held {
        Blob::Whole(text) => draw(text),
        Blob::Failed(reason) => {
            let retry = retry.clone();
            styled(
                "placeholder",
                (styled("bad", reason), press("text-button", move || retry()).children("Try again")),
            )
        }
        Blob::Absent | Blob::Loading => styled("placeholder", "Loading"),
    };
    let view = div().class("fetched").r#ref(node).children(redraw(move || state.get_clone(), draw)).into();
    on_near(node, Box::new(move || load()));
    view
}

fn label(text: &str) -> View {
    span().attr("dir", "auto").children(disarm(text)).into()
}

fn detail(text: &Option<String>) -> Option<View> {
    text.as_deref().map(|text| styled("detail", line(text)))
}

pub(crate) fn nodes_in(class: &'static str, nodes: &[Node]) -> View {
    let node = create_node_ref();
    let view = span().class(class).attr("dir", "auto").r#ref(node).into();
    Patcher::new(&node.get()).into_iter().for_each(|mut patcher| patcher.patch(&node.get(), 0, &[], nodes));
    view
}

fn press(class: &'static str, act: impl Fn() + 'static) -> HtmlButton {
    fn boxed(class: &'static str, act: Box<dyn Fn()>) -> HtmlButton {
        button().attr("type", "button").class(class).on(click, move |_| act())
    }
    boxed(class, Box::new(act))
}

/// The shell makes it copy `text`. Without `words` it is only an icon.
fn copy(name: &str, words: &'static str, text: String) -> View {
    let class = if words.is_empty() { "copy" } else { "copy with-words" };
    let button = button().attr("type", "button").class(class).attr("aria-label", disarm(name));
    button.attr("data-text", text).children(words).into()
}

fn toolbar(tools: Vec<View>) -> View {
    div().class("toolbar").children(tools).into()
}

/// In order of first appearance.
fn grouped<T>(items: Vec<T>, name: fn(&T) -> Option<String>) -> Vec<(Option<String>, Vec<T>)> {
    let mut groups: Vec<(Option<String>, Vec<T>)> = Vec::new();
    for item in items {
        match groups.iter_mut().find(|(group, _)| *group == name(&item)) {
            Some((_, members)) => members.push(item),
            None => groups.push((name(&item), vec![item])),
        }
    }
    groups
}
