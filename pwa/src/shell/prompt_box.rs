//! Where the user types a prompt.

mod completion;
mod files;
mod recall;
mod token;

use std::rc::Rc;

use pleat_output::{
    format,
    view::{icon, select},
};
use pleat_protocol::{command::Upload, document::Setting, limits::MAX_PROMPT_LEN};
use sycamore::{
    prelude::*,
    web::{
        document,
        events::{click, input, keydown, keyup, paste},
        tags::{div, textarea},
    },
};
use wasm_bindgen::JsCast;
use web_sys::{HtmlElement, HtmlTextAreaElement, KeyboardEvent};

use self::{completion::Completion, files::Files, recall::Recall};
use super::{icons, keys, listbox::Item, menu::Place, widgets::push_button};
use crate::browser::{device, drafts::Draft};

pub const FIELD_ID: &str = "prompt";

/// Enough text to fill the box at its tallest.
const MAX_MIRRORED_CHARS: usize = 4_000;

pub struct PromptBox {
    pub place: Place,
    pub draft: Draft,
    /// Goes before the prompt mark, as a folder does in a terminal.
    pub lead: View,
    pub placeholder: ReadSignal<String>,
    pub can_send: ReadSignal<bool>,
    /// The prompts that the arrow keys reach first, newest first.
    pub earlier: Box<dyn Fn() -> Vec<String>>,
    /// Whether to clear the draft is up to this.
    pub send: Box<dyn Fn(Written)>,
}

pub struct Written {
    pub text: String,
    pub uploads: Vec<Upload>,
    /// Whether it should steer a running turn.
    pub now: bool,
}

/// Unless that would raise an on-screen keyboard.
pub fn focus() {
    if let Some(field) = document().get_element_by_id(FIELD_ID).filter(|_| !device::is_touch()) {
        _ = field.unchecked_into::<HtmlElement>().focus();
    }
}

#[derive(Clone, Copy)]
struct Field(NodeRef);

impl Field {
    fn element(self) -> HtmlTextAreaElement {
        self.0.get().unchecked_into()
    }

    /// The text before the caret and after it, unless some is selected.
    fn around_caret(self) -> Option<(String, String)> {
        let element = self.element();
        let caret = element.selection_start().ok()??;
        let (mut before, mut units) = (element.value(), 0);
        let split = before.find(|c: char| {
            units += c.len_utf16();
            units > caret as usize
        });
        let after = before.split_off(split.unwrap_or(before.len()));
        (element.selection_end().ok()? == Some(caret)).then_some((before, after))
    }

    fn put_caret_after(self, text: &str) {
        let caret = text.encode_utf16().count() as u32;
        _ = self.element().set_selection_range(caret, caret);
    }
}

struct Editor {
    place: Place,
    field: Field,
    text: Signal<String>,
    files: Files,
    recall: Recall,
    completion: Completion,
    is_ready: ReadSignal<bool>,
    /// Whether Enter or else Tab was pressed while the list that it picks from was still on its way.
    early_key: Signal<Option<bool>>,
    send: Box<dyn Fn(Written)>,
}

impl PromptBox {
    pub fn view(self) -> View {
        let Self { place, draft, lead, placeholder, can_send, earlier, send } = self;
        let (field, text) = (Field(create_node_ref()), place.app.drafts.get(&draft));
        let (recall, files) =
            (Recall::new(text, draft.session().cloned(), earlier), Files::new(place, draft));
        let (completion, shown) = (Completion::new(place, field), recall.shown);
        let is_ready = select(move || {
            can_send.get()
                && !files.are_being_read()
                && (files.any() || shown.with(|text| !text.trim().is_empty()))
        });
        let early_key = create_signal(None);
        let editor =
            Rc::new(Editor { place, field, text, files, recall, completion, is_ready, early_key, send });
        let [typing, pressing, picking, sending, waiting] = [(); 5].map(|()| editor.clone());

        let area = textarea()
            .r#ref(field.0)
            .id(FIELD_ID)
            .attr("aria-label", "Prompt")
            .attr("rows", "1")
            .attr("placeholder", placeholder)
            .attr("aria-autocomplete", "list")
            .attr("aria-controls", move || completion.list.active_id().map(|_| completion.list.id.to_owned()))
            .attr("aria-activedescendant", move || completion.list.active_id())
            .on(input, move |_| typing.handle_input())
            .on(keydown, move |event: KeyboardEvent| {
                _ = pressing.handle_key(&event).then(|| event.prevent_default())
            })
            .on(keyup, move |_| completion.follow_caret())
            .on(click, move |_| completion.follow_caret())
            .on(paste, move |event| files.handle_paste(&event));
        create_effect(move || {
            let shown = shown.get_clone();
            // Writing what is there already would break off an input method's composition.
            if field.element().value() != shown {
                field.element().set_value(&shown);
                untrack(|| completion.close());
            }
        });
        create_effect(move || {
            if !completion.is_waiting.get() {
                // Outside this effect, since the key may end the very completion that it depends on.
                let (waiting, scope) = (waiting.clone(), use_current_scope());
                if let Some(is_enter) = early_key.get_untracked() {
                    sycamore::web::queue_microtask(move || {
                        if early_key.is_alive() && early_key.take().is_some() {
                            scope.run_in(|| waiting.accept(is_enter));
                        }
                    });
                }
            }
        });
        on_mount(focus);

        // The style sheet sizes the box by an unseen copy of its text.
        let mirrored = move || shown.with(|text| text.chars().take(MAX_MIRRORED_CHARS).collect::<String>());
        let growing = div().class("growing").attr("data-text", mirrored).children(area);
        let send = push_button("send", move || {
            focus();
            sending.submit(false);
        })
        .attr("aria-label", "Send")
        .bool_attr("disabled", move || !is_ready.get())
        .children(icon("", icons::ARROW_UP));
        let line = (lead, icon("prompt-mark", icons::PROMPT), growing, files.picker(), send);
        let parts = (
            files.chips(),
            div().class("prompt-line").children(line),
            completion.view(Rc::new(move |item| picking.pick(&item, true))),
            files.drop_zone(),
        );
        div()
            .class("prompt-box")
            .bool_attr("data-shell", move || shown.with(|text| text.trim_start().starts_with('!')))
            .children(parts)
            .into()
    }
}

impl Editor {
    fn handle_input(&self) {
        self.early_key.set(None);
        self.recall.replace(self.field.element().value());
        self.completion.open();
    }

    /// Returns whether the key was used.
    fn handle_key(&self, event: &KeyboardEvent) -> bool {
        let (key, is_plain) = (keys::name(event), !keys::has_modifier(event));
        let is_completing = is_plain && self.completion.is_open();
        let has_options = self.completion.is_waiting.get() || self.completion.list.active_item().is_some();
        match key.as_str() {
            // It was pressed on a button or in a list, which has since handed the focus here.
            "Enter" if event.repeat() && !event.shift_key() && !device::is_touch() => {}
            "Enter" if event.ctrl_key() || event.meta_key() => self.submit(true),
            "Enter" | "Tab" if is_completing && has_options => self.accept(key == "Enter"),
            "Enter" if is_plain && !device::is_touch() => self.submit(false),
            "Escape" if is_completing => {
                self.early_key.set(None);
                self.completion.close();
            }
            key if is_completing && self.completion.list.handle_key(key) => {}
            "ArrowUp" if is_plain => return self.recall.older(self.field),
            "ArrowDown" if is_plain => return self.recall.newer(self.field),
            _ => return false,
        }
        true
    }

    /// Enter on a name that is typed out in full has nothing to complete, and so does what it does elsewhere.
    fn accept(&self, is_enter: bool) {
        if self.completion.is_waiting.get() {
            return self.early_key.set(Some(is_enter));
        }
        let sends = is_enter && !device::is_touch();
        match self.completion.list.active_item() {
            Some(item) if !(sends && self.completion.is_typed(&item)) => self.pick(&item, is_enter),
            _ if sends => self.submit(false),
            _ => {}
        }
    }

    /// With `runs`, a command that Pleat itself answers is carried out at once.
    fn pick(&self, item: &Item, runs: bool) {
        let Some((before, after)) = self.completion.completed_by(item) else { return };
        self.completion.close();
        self.text.set(format!("{before}{after}"));
        self.field.put_caret_after(&before);
        if !(runs && self.answer_command()) {
            self.completion.open();
        }
    }

    /// Returns whether the text is a command that must not go to the agent.
    fn answer_command(&self) -> bool {
        let (app, text) = (self.place.app, self.text.get_clone());
        let Some(command) = text.trim_end().strip_prefix('/') else { return false };
        let name = command.split_whitespace().next().unwrap_or_default();
        let setting = match command {
            "model" => Setting::Model,
            "effort" => Setting::Effort,
            _ if self.completion.needs_terminal(name) => {
                let agent = self.place.agent_name();
                app.problem.set(Some(format!(
                    "`/{name}` works only in {agent}'s own terminal interface. Start {agent} in a terminal on \
                     your computer, and run it there."
                )));
                return true;
            }
            _ => return false,
        };
        if app.route.get_clone() == super::route::Route::List {
            app.problem.set(Some(format!("Open the session to use `/{name}`.")));
            return true;
        }
        self.text.set(String::new());
        app.pick(setting);
        true
    }

    fn submit(&self, now: bool) {
        let text = self.recall.shown.get_clone();
        if text.len() > MAX_PROMPT_LEN {
            return self.place.app.problem.set(Some(too_long(text.len())));
        }
        if self.is_ready.get() {
            self.completion.close();
            self.recall.replace(text.clone());
            if !self.answer_command() {
                self.recall.note_sent(&text);
                (self.send)(Written { text, uploads: self.files.all(), now });
            }
        }
    }
}

fn too_long(len: usize) -> String {
    format!(
        "This prompt is {}, and the most that can be sent is {}. Save it as a file, and ask the agent to read that.",
        format::size(len),
        format::size(MAX_PROMPT_LEN)
    )
}
