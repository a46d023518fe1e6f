//! The prompts that wait for the turn to end.

use pleat_output::view::{icon, redraw, select, styled, when};
use pleat_protocol::{command::Action, document::Queued, id::CommandId, limits::label};
use sycamore::{
    prelude::*,
    web::{
        events::{input, keydown},
        tags::{div, li, section, textarea, ul},
    },
};
use wasm_bindgen::JsCast;
use web_sys::{HtmlTextAreaElement, KeyboardEvent};

use super::{action_button, composer::draft, store::Store};
use crate::{
    browser::device,
    shell::{
        chips, icons, keys, prompt_box,
        widgets::{keyed, push_button},
    },
};

const PENCIL: &str = "M4 20l1-4L16 5l3 3L8 19l-4 1ZM14 7l3 3";

const FIELD: &str = "edit";

/// An edit under way. It is kept apart from its row, which is drawn afresh whenever its prompt changes.
#[derive(Clone, Copy)]
struct Edit {
    store: Store,
    /// The prompt as it was when the edit began.
    of: Signal<Option<Queued>>,
    text: Signal<String>,
    /// Until then the text may be a stale copy of another tab's.
    is_typed_here: Signal<bool>,
}

pub fn view(store: Store) -> View {
    let edit = Edit {
        store,
        of: create_signal(None),
        text: create_signal(String::new()),
        is_typed_here: create_signal(false),
    };
    let queue = store.part(|state| state.queue.clone());
    // Later on, a stored edit is one that another tab is making.
    let mut is_opening = true;
    create_effect(move || {
        let (queue, is_live) = (queue.get_clone(), store.is_live.get());
        untrack(|| {
            edit.rescue_unless_in(&queue);
            is_opening.then(|| edit.resume_in(&queue));
        });
        is_opening &= !is_live;
    });
    let draw = move || {
        let ids =
            select(move || queue.with(|queue| queue.iter().map(|it| it.id.clone()).collect::<Vec<_>>()));
        let items = keyed(ids, CommandId::clone, move |id| {
            let row = redraw(move || as_edited(store, &id), move |it| it.map(|it| queued_prompt(edit, it)));
            li().children(row).into()
        });
        let release = when(
            move || queue.with(|queue| queue.iter().any(|queued| queued.held)),
            move || {
                let why = styled("", "Held, because the turn before did not finish.");
                div()
                    .class("queue-held")
                    .children((why, action_button(store, "button small", Action::Release, "Run the queue")))
            },
        );
        let editor = when(move || edit.of.with(Option::is_some), move || edit.view());
        section().class("queue").attr("aria-label", "Queue").children((ul().children(items), editor, release))
    };
    when(move || queue.with(|queue| !queue.is_empty()), draw)
}

/// With this device's latest edit, though that may not have arrived yet.
fn as_edited(store: Store, id: &CommandId) -> Option<Queued> {
    let session = store.id.get_clone();
    let edited = store.app.last_awaited(&|pending| match pending.action_in(&session)? {
        Action::Edit { queued, text } if queued == id => Some(text.clone()),
        _ => None,
    });
    let queued = store.state.with(|state| state.queue.iter().find(|queued| queued.id == *id).cloned())?;
    Some(Queued { text: edited.unwrap_or(queued.text), ..queued })
}

fn queued_prompt(edit: Edit, queued: Queued) -> View {
    let (store, id) = (edit.store, queued.id.clone());
    let is_edited = select(move || edit.id().as_ref() == Some(&id));
    let can_send_now = move || {
        let (agent, is_idle) = store.state.with(|state| (state.agent.id.clone(), state.turn.is_none()));
        !is_edited.get() && (is_idle || store.app.abilities(&agent).steer)
    };
    let send_now = Action::SendNow { queued: queued.id.clone() };
    let name = (icon("", icons::CLOSE), styled("unseen", "Remove from the queue"));
    let held = queued.held;
    let standing = move || match (is_edited.get(), held) {
        (true, _) => "editing",
        (false, true) => "held",
        (false, false) => "queued",
    };
    let mut parts = vec![
        icon("prompt-mark", icons::PROMPT),
        styled("queue-text", label(&queued.text)),
        chips::attachments(&queued.attachments, &store.blob_fetcher()),
        redraw(standing, |standing| styled("queue-standing", standing)),
        when(can_send_now, move || action_button(store, "text-button", send_now.clone(), "Send now")),
    ];
    let withdraw = action_button(store, "icon-button", Action::Withdraw { queued: queued.id.clone() }, name);
    let begin = push_button("icon-button", move || {
        edit.text.set(queued.text.clone());
        edit.of.set(Some(queued.clone()));
    })
    .attr("aria-label", "Edit")
    .attr("title", "Edit")
    .bool_attr("disabled", move || edit.of.with(Option::is_some))
    .children(icon("", PENCIL));
    parts.extend([begin.into(), withdraw]);
    parts.into()
}

impl Edit {
    fn id(self) -> Option<CommandId> {
        self.of.with(|of| of.as_ref().map(|queued| queued.id.clone()))
    }

    /// Takes up one that a reload, or a visit to another page, broke off.
    fn resume_in(self, queue: &[Queued]) {
        let mut begun = queue.iter().map(|it| (it, self.store.jottings().on_queued(&it.id).read(FIELD)));
        if self.id().is_none()
            && let Some((queued, text)) = begun.find(|(_, text)| !text.is_empty())
        {
            self.text.set(text);
            self.of.set(Some(queued.clone()));
        }
    }

    fn jot(self, text: &str) {
        if let Some(was) = self.of.get_clone() {
            self.store.jottings().on_queued(&was.id).write(FIELD, if text == was.text { "" } else { text });
        }
    }

    /// What was typed goes to the prompt box, if its prompt has left the queue meanwhile.
    fn rescue_unless_in(self, queue: &[Queued]) {
        let Some(was) = self.of.get_clone().filter(|was| queue.iter().all(|queued| queued.id != was.id))
        else {
            return;
        };
        let stored = || self.store.jottings().on_queued(&was.id).read(FIELD);
        let (app, text) =
            (self.store.app, if self.is_typed_here.get() { self.text.get_clone() } else { stored() });
        if !text.is_empty() && text != was.text {
            app.drafts.put_back(&draft(self.store), &text, &[]);
            app.problem
                .set(Some("That prompt left the queue before you saved it. Your edit is in the box.".into()));
        }
        self.end();
    }

    fn save(self) {
        if let Some(queued) = self.id() {
            self.store.submit(Action::Edit { queued, text: self.text.get_clone() });
        }
        self.end();
    }

    fn end(self) {
        self.jot("");
        prompt_box::focus();
        self.is_typed_here.set(false);
        self.of.set(None);
    }

    fn view(self) -> View {
        let node = create_node_ref();
        let element = move || node.get().unchecked_into::<HtmlTextAreaElement>();
        let on_key = move |event: KeyboardEvent| {
            match keys::name(&event).as_str() {
                "Enter" if !(event.shift_key() || device::is_touch()) => self.save(),
                "Escape" => self.end(),
                _ => return,
            }
            event.prevent_default();
        };
        let field = textarea()
            .r#ref(node)
            .attr("aria-label", "Queued prompt")
            .attr("rows", "3")
            .on(input, move |_| {
                self.jot(&element().value());
                self.is_typed_here.set(true);
                self.text.set(element().value());
            })
            .on(keydown, on_key);
        element().set_value(&self.text.get_clone());
        on_mount(move || _ = element().focus());
        let save = push_button("button small primary", move || self.save()).children("Save");
        let cancel = push_button("button small", move || self.end()).children("Cancel");
        div().class("queue-edit").children((field, save, cancel)).into()
    }
}
