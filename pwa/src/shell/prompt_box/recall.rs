//! Earlier prompts on the arrow keys. The draft is untouched until one of them is edited or sent.

use pleat_output::view::{select, set_if_changed};
use pleat_protocol::id::SessionId;
use sycamore::prelude::*;

use super::Field;
use crate::browser::history;

/// In pixels. No character of the box's font is wider, outside East Asian scripts.
const CHAR_WIDTH: usize = 10;

pub struct Recall {
    /// The recalled prompt, or else the draft.
    pub shown: ReadSignal<String>,
    draft: Signal<String>,
    session: Option<SessionId>,
    earlier: Box<dyn Fn() -> Vec<String>>,
    /// Newest first, as they were when the first key was pressed.
    prompts: Signal<Vec<String>>,
    position: Signal<Option<usize>>,
}

impl Recall {
    pub fn new(
        draft: Signal<String>,
        session: Option<SessionId>,
        earlier: Box<dyn Fn() -> Vec<String>>,
    ) -> Self {
        let (prompts, position) = (create_signal(Vec::<String>::new()), create_signal(None::<usize>));
        let shown = select(move || {
            let recalled = position.get().and_then(|at| prompts.with(|prompts| prompts.get(at).cloned()));
            recalled.unwrap_or_else(|| draft.get_clone())
        });
        // A prompt that comes back to the box must not be hidden behind a recalled one.
        create_effect(move || {
            draft.track();
            set_if_changed(position, None);
        });
        Self { shown, draft, session, earlier, prompts, position }
    }

    /// Makes `text` the draft. One that a recalled prompt thereby displaces can be recalled in its turn.
    pub fn replace(&self, text: String) {
        if self.position.get().is_some() {
            self.draft.with(|draft| history::add_draft(self.session.as_ref(), draft));
        }
        self.draft.set(text);
    }

    pub fn note_sent(&self, prompt: &str) {
        history::add(self.session.as_ref(), prompt);
    }

    /// Returns false if the key should move the caret instead.
    pub fn older(&self, field: Field) -> bool {
        let Some((before, after)) = field.around_caret() else { return false };
        let position = self.position.get();
        if !(is_one_line(field, &before) || (position.is_some() && after.is_empty())) {
            return false;
        }
        if position.is_none() {
            let (draft, mut prompts) = (self.draft.get_clone(), Vec::new());
            for prompt in (self.earlier)().into_iter().chain(history::read()) {
                if !prompt.is_empty() && prompt != draft && !prompts.contains(&prompt) {
                    prompts.push(prompt);
                }
            }
            self.prompts.set(prompts);
        }
        let next = position.map_or(0, |at| at + 1);
        let is_there = next < self.prompts.with(Vec::len);
        if is_there {
            self.position.set(Some(next));
        }
        is_there
    }

    /// Returns false if the key should move the caret instead.
    pub fn newer(&self, field: Field) -> bool {
        let is_on_last_line = field.around_caret().is_some_and(|(_, after)| is_one_line(field, &after));
        let position = self.position.get().filter(|_| is_on_last_line);
        position.inspect(|at| self.position.set(at.checked_sub(1))).is_some()
    }
}

fn is_one_line(field: Field, text: &str) -> bool {
    let columns = usize::try_from(field.element().client_width()).unwrap_or(0) / CHAR_WIDTH;
    !text.contains('\n') && text.chars().nth(columns).is_none()
}
