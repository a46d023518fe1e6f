//! The user's comments on changed lines. They are kept in this browser until they are sent, as one prompt.

use std::rc::Rc;

use pleat_output::{
    component::{Commenting, DiffLine},
    format, reveal,
    view::{icon, live_text, select, set_if_changed, when},
};
use pleat_protocol::{
    command::{Action, Command},
    limits::label,
    workspace::legible,
};
use serde::{Deserialize, Serialize};
use sycamore::{
    prelude::*,
    web::{
        document,
        events::{blur, focus, focusin, input},
        queue_microtask,
        tags::{details, div, li, summary, textarea, ul},
    },
};
use wasm_bindgen::JsCast;
use web_sys::{HtmlTextAreaElement, StorageEvent};

use crate::{
    browser::local,
    shell::{
        icons, keys,
        session::{ask::MAX_TYPED_LEN, store::Store},
        widgets::{keyed, push_button},
    },
};

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Place {
    path: String,
    line: u32,
    is_removed: bool,
    /// What the line said. If that changes, the comment is no longer shown under it, and is still sent.
    quote: String,
}

impl Place {
    fn name(&self) -> String {
        format!(
            "{}:{}{}",
            legible(&self.path),
            self.line,
            if self.is_removed { " (a removed line)" } else { "" }
        )
    }
}

type Comment = (Place, String);

#[derive(Clone, Copy)]
pub struct Comments {
    store: Store,
    all: Signal<Vec<Comment>>,
    /// The one that takes the keyboard when it is drawn.
    newest: Signal<Option<Place>>,
    /// Whether one has the keyboard, which redrawing its diff would take away.
    pub is_writing: Signal<bool>,
}

impl Comments {
    pub fn of(store: Store) -> Self {
        let comments = Self {
            store,
            all: create_signal(Vec::new()),
            newest: create_signal(None),
            is_writing: create_signal(false),
        };
        let load = move || {
            comments
                .all
                .set(pleat_protocol::json::read(local::get(&comments.key()).as_bytes()).unwrap_or_default())
        };
        load();
        let is_ours =
            move |event: &web_sys::Event| event.unchecked_ref::<StorageEvent>().key() == Some(comments.key());
        keys::on_window("storage", Box::new(move |event| _ = is_ours(event).then(load)));
        comments
    }

    fn key(self) -> String {
        format!("comments/{}", self.store.id.get_clone_untracked())
    }

    fn change(self, change: &dyn Fn(&mut Vec<Comment>)) {
        let mut all = self.all.get_clone_untracked();
        change(&mut all);
        local::set(
            &self.key(),
            &serde_json::to_string(&all).ok().filter(|_| !all.is_empty()).unwrap_or_default(),
        );
        self.all.set(all);
    }

    fn text_at(self, place: &Place) -> Option<String> {
        self.all.with(|all| all.iter().find(|(at, _)| at == place).map(|(_, text)| text.clone()))
    }

    pub fn on(self, path: &str) -> Commenting {
        let path = path.to_owned();
        let place = Rc::new(move |line: &DiffLine| {
            Some(Place {
                path: path.clone(),
                line: line.number?,
                is_removed: line.is_removed,
                quote: label(&line.text),
            })
        });
        let picked = place.clone();
        let pick = move |line: &DiffLine| {
            if let Some(place) = picked(line).filter(|place| self.text_at(place).is_none()) {
                self.newest.set(Some(place.clone()));
                self.change(&|all| all.push((place.clone(), String::new())));
            }
        };
        // So that typing wakes no line.
        let places = select(move || {
            self.all.with(|all| all.iter().map(|(place, _)| place.clone()).collect::<Vec<_>>())
        });
        let under = move |line: &DiffLine| {
            let Some(place) = place(line) else { return View::new() };
            let wanted = place.clone();
            when(move || places.get_clone().contains(&wanted), move || self.editor(place.clone()))
        };
        Commenting { pick: Rc::new(pick), under: Box::new(under) }
    }

    fn editor(self, place: Place) -> View {
        let (node, name, place) = (create_node_ref(), reveal(&place.name()), create_signal(place));
        let field = move || node.get().unchecked_into::<HtmlTextAreaElement>();
        let write = move |_| {
            self.change(&|all| {
                all.iter_mut()
                    .filter(|(at, _)| place.with(|it| it == at))
                    .for_each(|(_, text)| *text = field().value())
            })
        };
        let area = textarea()
            .r#ref(node)
            .attr("rows", "2")
            .attr("maxlength", MAX_TYPED_LEN)
            .attr("placeholder", "Your comment");
        let area = area.attr("aria-label", format!("Comment on {name}")).on(input, write);
        // Later, since a blur also comes while it is being removed, or on the way to the next comment.
        let note = move || {
            queue_microtask(move || {
                let is_writing = matches!(document().query_selector(".comment textarea:focus"), Ok(Some(_)));
                self.is_writing.is_alive().then(|| set_if_changed(self.is_writing, is_writing));
            })
        };
        let area = area.on(focus, move |_| note()).on(blur, move |_| note());
        on_cleanup(note);
        create_effect(move || {
            let text = self.text_at(&place.get_clone()).unwrap_or_default();
            // Writing what is there already would break off an input method's composition.
            _ = (field().value() != text).then(|| field().set_value(&text));
        });
        if self.newest.get_clone() == Some(place.get_clone()) {
            on_mount(move || _ = (self.newest.set(None), field().focus()));
        }
        div().class("comment").children((area, self.remove_button(place.get_clone()))).into()
    }

    fn remove_button(self, place: Place) -> View {
        let name = format!("Remove the comment on {}", place.name());
        let button =
            push_button("icon-button", move || self.change(&|all| all.retain(|(at, _)| *at != place)));
        button.attr("aria-label", name).children(icon("", icons::CLOSE)).into()
    }

    /// Those that are not empty, and the button that sends them.
    pub fn outbox(self) -> View {
        let written = select(move || {
            self.all.get_clone().into_iter().filter(|(_, text)| !text.trim().is_empty()).collect::<Vec<_>>()
        });
        let send = move || {
            let (sent, session) = (written.get_clone(), self.store.id.get_clone());
            let command = Command::Session { session, action: Action::prompt(prompt(&sent)) };
            // From here the outbox keeps it, and a refusal puts it in the prompt box.
            self.store.app.submit(command);
            self.change(&Vec::clear);
        };
        // It stays in the list when it is cleared to be written anew.
        let edited = create_signal(None);
        let places = select(move || {
            let (all, edited) = (self.all.get_clone(), edited.get_clone());
            let is_listed =
                |(place, text): &Comment| !text.trim().is_empty() || edited.as_ref() == Some(place);
            all.into_iter().filter(is_listed).map(|(place, _)| place).collect::<Vec<_>>()
        });
        let draw = move || {
            let row = move |place: Place| {
                let parts = (reveal(&place.name()), self.editor(place.clone()));
                View::from(li().on(focusin, move |_| edited.set(Some(place.clone()))).children(parts))
            };
            let rows = keyed(places, Place::clone, row);
            let count =
                live_text(move || format::count(written.get_clone().len() as u64, "comment", "comments"));
            let heading = summary().children((icon("", icons::MORE), count));
            let list = details().class("disclosure").children((heading, ul().children(rows)));
            let send = push_button("button primary", send)
                .bool_attr("disabled", move || written.with(Vec::is_empty));
            div().class("comments").children((list, send.children("Send the comments")))
        };
        when(move || !places.with(Vec::is_empty), draw)
    }
}

fn prompt(comments: &[Comment]) -> String {
    // A line of code or a path must not be taken for the mention of a file.
    let quoted = |text: &str| reveal(text).replace('@', "\\@");
    let one = |(place, text): &Comment| {
        format!("\n\n{}\n> {}\n\n{}", quoted(&place.name()), quoted(&place.quote), text.trim())
    };
    comments
        .iter()
        .map(one)
        .fold("Here are my comments on the uncommitted changes.".into(), |all, next| all + &next)
}
