//! What the user has typed or attached and not sent. Every tab shows the same draft of a prompt.
//!
//! Text is in `localStorage` because it writes at once, so a reload right after a keystroke loses nothing. Files are
//! too large for that, so they are in IndexedDB, and `localStorage` holds only a stamp that changes when they do.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use litemap::LiteMap;
use pleat_output::view::set_if_changed;
use pleat_protocol::{
    command::Upload,
    id::{CommandId, SessionId},
};
use sycamore::prelude::*;
use wasm_bindgen_futures::spawn_local;

use super::{local, storage};

pub const FILES_PREFIX: &str = "files/";

type FilesEdit = Rc<dyn Fn(&mut Vec<Upload>)>;

#[derive(Clone)]
pub enum Draft {
    Prompt(SessionId),
    /// The fields of a new session.
    FirstPrompt,
    Folder,
    Agent,
    Worktree,
    Choices,
}

impl Draft {
    pub fn session(&self) -> Option<&SessionId> {
        if let Self::Prompt(session) = self { Some(session) } else { None }
    }

    fn key(&self) -> String {
        match self {
            Self::Prompt(session) => format!("draft/session/{session}"),
            Self::FirstPrompt => "draft/new/prompt".into(),
            Self::Folder => "draft/new/folder".into(),
            Self::Agent => "draft/new/agent".into(),
            Self::Worktree => "draft/new/worktree".into(),
            Self::Choices => "draft/new/choices".into(),
        }
    }
}

pub struct Drafts {
    /// Drafts outlive their pages, so that a refused prompt can be put back after its page has gone.
    scope: NodeHandle,
    held: RefCell<LiteMap<String, Held>>,
    /// Changes to files that storage has yet to confirm.
    unconfirmed: Cell<usize>,
}

#[derive(Clone, Copy)]
struct Held {
    text: Signal<String>,
    files: Signal<Vec<Upload>>,
}

impl Drafts {
    /// They live as long as the page.
    pub fn start() -> &'static Self {
        let drafts: &'static Self = Box::leak(Box::new(Self {
            scope: use_current_scope(),
            held: RefCell::default(),
            unconfirmed: Cell::new(0),
        }));
        local::watch(|key| drafts.follow(key));
        drafts
    }

    /// Whatever is written to the signal is stored. Where storage is full or off, it lasts until the tab closes.
    pub fn get(&'static self, draft: &Draft) -> Signal<String> {
        self.hold(draft).text
    }

    pub fn files(&'static self, draft: &Draft) -> ReadSignal<Vec<Upload>> {
        *self.hold(draft).files
    }

    pub fn edit_files(&'static self, draft: &Draft, change: FilesEdit) {
        let files = self.hold(draft).files;
        files.update(|files| change(files));
        self.store_files(&draft.key(), files, Some(change));
    }

    /// Removes a prompt that was sent, and leaves whatever has been added since.
    pub fn take_out(&'static self, draft: &Draft, text: &str, uploads: &[Upload]) {
        let held = self.get(draft);
        if let Some(rest) = held.with(|held| held.strip_prefix(text).map(str::to_owned)) {
            held.set(rest);
        }
        if !uploads.is_empty() {
            let sent = uploads.to_vec();
            self.edit_files(draft, Rc::new(move |files| files.retain(|file| !sent.contains(file))));
        }
    }

    pub fn discard(&'static self, draft: &Draft) {
        self.take_out(
            draft,
            &self.get(draft).get_clone_untracked(),
            &self.files(draft).get_clone_untracked(),
        );
    }

    /// Puts a prompt ahead of whatever has been typed since. Several tabs may do so, and it comes back once.
    pub fn put_back(&'static self, draft: &Draft, text: &str, uploads: &[Upload]) {
        self.get(draft).update(|held| {
            if held.is_empty() {
                *held = text.to_owned();
            } else if !text.is_empty() && held != text && !held.starts_with(&format!("{text}\n\n")) {
                *held = format!("{text}\n\n{held}");
            }
        });
        if !uploads.is_empty() {
            let returned = uploads.to_vec();
            let restore = move |files: &mut Vec<Upload>| {
                files.retain(|file| !returned.contains(file));
                *files = [returned.as_slice(), files].concat();
            };
            self.edit_files(draft, Rc::new(restore));
        }
    }

    fn hold(&'static self, draft: &Draft) -> Held {
        let mut held = self.held.borrow_mut();
        *held.entry(draft.key()).or_insert_with(|| self.scope.run_in(|| self.load(draft.key())))
    }

    fn load(&'static self, key: String) -> Held {
        let held = Held { text: create_signal(local::get(&key)), files: create_signal(Vec::new()) };
        if !local::get(&format!("{FILES_PREFIX}{key}")).is_empty() {
            self.store_files(&key, held.files, None);
        }
        create_effect(move || _ = held.text.with(|text| local::set(&key, text)));
        held
    }

    /// Takes up another tab's change. Where and how a session starts must not change under somebody about to start it.
    fn follow(&'static self, changed: &str) {
        let key = changed.trim_start_matches(FILES_PREFIX);
        let held = self.held.borrow().get(key).copied();
        match held {
            Some(held) if key != changed => self.store_files(key, held.files, None),
            Some(held) if !key.starts_with("draft/new/") || key == Draft::FirstPrompt.key() => {
                set_if_changed(held.text, local::get(key));
            }
            _ => {}
        }
    }

    /// Applies `change` to the stored files, and then shows what is stored.
    fn store_files(&'static self, key: &str, files: Signal<Vec<Upload>>, change: Option<FilesEdit>) {
        let (key, is_change) = (format!("{FILES_PREFIX}{key}"), change.is_some());
        let edit = move |stored: &mut Vec<Upload>| _ = change.map(|change| change(stored));
        self.unconfirmed.set(self.unconfirmed.get() + 1);
        spawn_local(async move {
            let stored = storage::edit_files(key.clone(), Box::new(edit)).await;
            self.unconfirmed.set(self.unconfirmed.get() - 1);
            let Ok(stored) = stored else { return };
            if is_change {
                local::set(
                    &key,
                    &if stored.is_empty() { String::new() } else { CommandId::random().to_string() },
                );
            }
            if !is_change || self.unconfirmed.get() == 0 {
                set_if_changed(files, stored);
            }
        });
    }
}
