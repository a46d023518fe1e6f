//! One watched session as signals. The store owns them, and views only draw them.

use std::{collections::BTreeMap, rc::Rc};

use pleat_client::{Event, Session};
use pleat_output::{
    Blob, FetchBlob, Row,
    view::{select, set_if_changed},
};
use pleat_protocol::{
    Millis,
    command::{Action, Failure},
    document::{Applied, Entry, Kind, State},
    id::{BlobId, CommandId, EntryId, SessionId},
};
use sycamore::prelude::*;

use super::Output;
use crate::{
    browser::jottings::Jottings,
    shell::{app::App, words},
};

#[derive(Clone, Copy)]
pub struct Store {
    pub app: &'static App,
    pub output: &'static Output,
    pub id: Signal<SessionId>,
    /// Until the first snapshot, the state is empty.
    pub is_loaded: Signal<bool>,
    /// Whether the state is the daemon's word, and not a copy that was kept.
    pub is_live: Signal<bool>,
    pub failure: Signal<Option<Failure>>,
    pub state: Signal<State>,
    pub has_older: Signal<bool>,
    /// It wakes its readers when rows come, go or must be grouped anew, and not when one changes.
    pub slots: Signal<BTreeMap<EntryId, Slot>>,
    /// The rows that subagents wrote, each after its call, in order.
    children: Signal<Vec<(EntryId, EntryId)>>,
    pub shows_pins: Signal<bool>,
    /// It takes the place of the pins.
    pub panel: Signal<Option<Panel>>,
    /// A component that the user has asked to see.
    pub spotlight: Signal<Option<EntryId>>,
    /// A component that is to be pinned once another has been released.
    pub unplaced_pin: Signal<Option<EntryId>>,
    /// The latest time in the first snapshot. What is no later is history.
    pub opened_at: Signal<Millis>,
    /// The branch, and how many files have changed.
    pub branch: Signal<Option<(String, usize)>>,
    last_identity: Signal<u64>,
    /// Who waits for which blob.
    fetching: Signal<Vec<(BlobId, Signal<Blob>)>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Panel {
    Files,
    Changes,
    Terminal,
    Context,
}

/// A row, and the scope that owns its signals.
#[derive(Clone, Copy)]
pub struct Slot {
    pub row: Row,
    scope: NodeHandle,
}

impl Store {
    /// Watches the session for as long as the current scope lives.
    pub fn watch(app: &'static App, id: SessionId, output: &'static Output) -> Self {
        let store = Self {
            app,
            output,
            id: create_signal(id.clone()),
            is_loaded: create_signal(false),
            is_live: create_signal(false),
            failure: create_signal(None),
            state: create_signal(State::default()),
            has_older: create_signal(false),
            slots: create_signal(BTreeMap::new()),
            children: create_signal(Vec::new()),
            shows_pins: create_signal(false),
            panel: create_signal(None),
            spotlight: create_signal(None),
            unplaced_pin: create_signal(None),
            opened_at: create_signal(Millis::MAX),
            branch: create_signal(None),
            last_identity: create_signal(0),
            fetching: create_signal(Vec::new()),
        };
        app.act(|machine| machine.watch(id.clone()));
        let ours = id.clone();
        app.listen(move |event| match event {
            Event::Session { session, changes } if *session == ours => store.follow(session, changes),
            Event::Blob { session, blob, text } if *session == ours => store.deliver(*blob, text),
            _ => {}
        });
        on_cleanup(move || app.act(|machine| machine.unwatch(&id)));
        store
    }

    pub fn part<T: PartialEq + 'static>(self, pick: fn(&State) -> T) -> ReadSignal<T> {
        select(move || self.state.with(pick))
    }

    pub fn folder(self) -> String {
        self.state.with(|state| self.app.pairing.with(|pairing| words::folder(&state.folder, &pairing.home)))
    }

    pub fn jottings(self) -> Jottings {
        self.id.with_untracked(Jottings::of)
    }

    pub fn is_in_terminal(self) -> bool {
        self.state.with(|state| state.terminal.is_some())
    }

    pub fn submit(self, action: Action) {
        self.app.submit_action(&self.id.get_clone(), action);
    }

    /// Whether such an action was submitted, and is not yet acknowledged.
    pub fn awaits(self, is_it: &dyn Fn(&Action) -> bool) -> bool {
        self.id.with(|id| self.app.awaits(&|pending| pending.action_in(id).is_some_and(is_it)))
    }

    /// Prompts that this device has sent, and the session does not show yet.
    pub fn unconfirmed_prompts(self) -> Vec<(CommandId, String)> {
        self.slots.track();
        self.state.track();
        let id = self.id.get_clone();
        let is_shown = |command| self.app.read(|machine| Some(machine.session(&id)?.shows_prompt(command)));
        let outbox = self.app.outbox.get_clone();
        let prompts = outbox.iter().filter_map(|pending| match pending.action_in(&id)? {
            Action::Prompt { text, .. } if is_shown(&pending.id) != Some(true) => {
                Some((pending.id.clone(), text.clone()))
            }
            _ => None,
        });
        prompts.collect()
    }

    pub fn child_count(self, call: EntryId) -> usize {
        self.children.with(|children| under(children, call).len())
    }

    /// Oldest first.
    pub fn last_children(self, call: EntryId, most: usize) -> Vec<Row> {
        let ids: Vec<_> = self
            .children
            .with(|children| under(children, call).iter().rev().take(most).map(|(_, id)| *id).collect());
        self.slots.with(|slots| ids.iter().rev().filter_map(|id| Some(slots.get(id)?.row)).collect())
    }

    pub fn load_older(self, limit: usize) {
        self.id.with_untracked(|id| self.app.act(|machine| machine.load_older(id, limit)));
    }

    pub fn forget_before(self, first: EntryId) {
        self.id.with_untracked(|id| self.app.act(|machine| machine.forget_before(id, first)));
    }

    pub fn blob_fetcher(self) -> FetchBlob {
        Rc::new(move |blob, progress| {
            self.fetching.update(|fetching| fetching.push((blob, progress)));
            self.id.with(|id| self.app.act(|machine| machine.fetch_blob(id, blob)));
            progress.set(Blob::Loading);
        })
    }

    fn deliver(self, blob: BlobId, text: &Result<String, Failure>) {
        let result = match text {
            Ok(text) => Blob::Whole(text.as_str().into()),
            Err(failure) => Blob::Failed(failure.message.clone()),
        };
        let waiting: Vec<_> = self.fetching.update(|all| all.extract_if(.., |(id, _)| *id == blob).collect());
        for (_, progress) in waiting.into_iter().filter(|(_, progress)| progress.is_alive()) {
            progress.set(result.clone());
        }
    }

    fn follow(self, id: &SessionId, changes: &[Applied]) {
        // Views run when the batch ends, by which time the client is no longer borrowed.
        let gone = batch(|| self.app.read(|machine| Some(self.copy(machine.session(id)?, changes))));
        gone.into_iter().flatten().for_each(|slot| slot.scope.dispose());
    }

    /// Returns the rows that have gone.
    fn copy(self, session: &Session, changes: &[Applied]) -> Vec<Slot> {
        let mut gone = Vec::new();
        set_if_changed(self.failure, session.failure().cloned());
        set_if_changed(self.is_live, session.is_live());
        set_if_changed(self.has_older, session.has_older());
        let Some(document) = session.document() else { return gone };
        if !self.is_loaded.get_untracked() {
            let latest =
                |entry: &Entry| if let Kind::Component(it) = &entry.kind { it.updated_at } else { entry.at };
            self.opened_at.set(document.entries.values().map(latest).max().unwrap_or_default());
        }
        set_if_changed(self.is_loaded, true);
        if changes.contains(&Applied::State) {
            self.state.set(document.state.clone());
        }
        for &change in changes {
            let (Applied::Put(id) | Applied::Appended { id, .. } | Applied::Removed(id)) = change else {
                continue;
            };
            let held = self.slots.with_untracked(|slots| slots.get(&id).map(|slot| slot.row));
            match (document.entries.get(&id), held) {
                (Some(entry), Some(row)) if matches!(change, Applied::Appended { .. }) => row.extend(entry),
                (Some(entry), Some(row)) if can_show(row, entry) => {
                    let was_quiet_read = row.is_quiet_read();
                    row.replace(entry);
                    if row.is_quiet_read() != was_quiet_read {
                        self.slots.update(|_| ());
                    }
                }
                (entry, _) => {
                    gone.extend(self.remove(id));
                    entry.inspect(|entry| self.insert(entry));
                }
            }
        }
        gone
    }

    fn insert(self, entry: &Entry) {
        self.last_identity.set(self.last_identity.get_untracked() + 1);
        let scope = create_child_scope(|| {});
        let row = scope.run_in(|| Row::new(entry, self.last_identity.get_untracked()));
        self.slots.update(|slots| slots.insert(entry.id, Slot { row, scope }));
        // A call comes before what it started, so no row can be its own ancestor.
        if let Some(call) = entry.parent.filter(|call| *call < entry.id) {
            let child = (call, entry.id);
            self.children
                .update(|children| children.insert(children.partition_point(|it| *it < child), child));
        }
    }

    fn remove(self, id: EntryId) -> Option<Slot> {
        let slot = self.slots.update(|slots| slots.remove(&id))?;
        if let Some(call) = slot.row.parent {
            self.children.update(|children| children.retain(|it| *it != (call, id)));
        }
        Some(slot)
    }
}

fn under(children: &[(EntryId, EntryId)], call: EntryId) -> &[(EntryId, EntryId)] {
    &children[children.partition_point(|it| it.0 < call)..children.partition_point(|it| it.0 <= call)]
}

/// The views of prompts, tools, commands and components follow their kind as it changes. Others read it once.
fn can_show(row: Row, entry: &Entry) -> bool {
    let follows_kind = row.kind.with_untracked(|kind| match (kind, &entry.kind) {
        (Kind::Prompt { .. }, Kind::Prompt { .. })
        | (Kind::Tool(_), Kind::Tool(_))
        | (Kind::Shell(_), Kind::Shell(_))
        | (Kind::Component(_), Kind::Component(_)) => true,
        (held, new) => held == new,
    });
    follows_kind && row.at == entry.at && row.parent == entry.parent
}
