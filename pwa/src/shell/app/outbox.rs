//! A command's way through the page: stored, sent, shared with the other tabs, and settled.

use gloo_timers::callback::Timeout;
use pleat_client::Pending;
use pleat_output::view::set_if_changed;
use pleat_protocol::{
    command::{Action, Command, FailureCode, Outcome},
    component::Control,
    id::SessionId,
    shell::typed,
};
use wasm_bindgen_futures::spawn_local;

use super::{App, NOT_STORED};
use crate::{
    browser::{drafts::Draft, history, journal, storage},
    shell::route::Route,
};

/// By then the tab that stored a command has usually seen it acknowledged, so it crosses the network only once.
const ADOPTION_MILLIS: u32 = 1_000;

impl App {
    /// Sends what an earlier visit left, and from then on what other tabs leave.
    pub(super) fn take_up(&'static self, outbox: Vec<Pending>) {
        outbox.into_iter().for_each(|pending| self.send(pending));
        storage::watch_outbox(self.daemon, || {
            _ = Timeout::new(ADOPTION_MILLIS, || self.adopt_stored()).forget()
        });
    }

    /// Stores a command and then sends it, so that whatever is shown as waiting survives a reload.
    pub fn submit(&'static self, command: Command) {
        self.submit_then(command, Box::new(|| {}));
    }

    /// Calls `safe` as soon as a reload can no longer lose the command, which is at once unless it is large.
    pub fn submit_then(&'static self, command: Command, safe: Box<dyn FnOnce()>) {
        let pending = Pending::new(command);
        let mut safe = Some(safe);
        set_if_changed(self.problem, None);
        if let Some(safe) = safe.take_if(|_| journal::note(self.daemon, &pending)) {
            safe();
        }
        self.storing.update(|storing| storing.push(pending.clone()));
        spawn_local(async move {
            if storage::keep(self.daemon, pending.clone()).await.is_err() {
                self.problem.set(Some(NOT_STORED.into()));
            }
            if let Some(safe) = safe {
                self.scope.run_in(safe);
            }
            let id = pending.id.clone();
            self.send(pending);
            self.storing.update(|storing| storing.retain(|other| other.id != id));
        });
    }

    pub fn submit_action(&'static self, session: &SessionId, action: Action) {
        self.submit(Command::Session { session: session.clone(), action });
    }

    /// Whether such a command was submitted, and is not yet acknowledged.
    pub fn awaits(&self, is_it: &dyn Fn(&Pending) -> bool) -> bool {
        [self.storing, self.outbox].iter().any(|list| list.with(|list| list.iter().any(is_it)))
    }

    /// What `pick` finds in the newest of those commands.
    pub fn last_awaited(&self, pick: &dyn Fn(&Pending) -> Option<String>) -> Option<String> {
        let [storing, sent] =
            [self.storing, self.outbox].map(|list| list.with(|list| list.iter().rev().find_map(pick)));
        storing.or(sent)
    }

    fn send(&self, pending: Pending) {
        if self.outbox.with(|outbox| outbox.iter().all(|other| other.id != pending.id)) {
            self.outbox.update(|outbox| outbox.push(pending.clone()));
            self.act(|machine| machine.submit(pending));
        }
    }

    /// Takes on what other tabs have stored, since they may have been closed. The daemon runs each command once.
    pub(super) fn adopt_stored(&'static self) {
        // These may be settled while storage is being read, and must not come back.
        let mut known = Vec::new();
        for list in [self.storing, self.outbox] {
            list.with(|list| known.extend(list.iter().map(|pending| pending.id.clone())));
        }
        spawn_local(async move {
            let stored = storage::outbox(self.daemon).await.unwrap_or_default();
            stored
                .into_iter()
                .filter(|pending| !known.contains(&pending.id))
                .for_each(|pending| self.send(pending));
        });
    }

    pub(super) fn settle(&'static self, pending: &Pending, outcome: &Outcome) {
        let id = pending.id.clone();
        self.outbox.update(|outbox| outbox.retain(|other| other.id != id));
        // If this fails the command is sent again after a reload, and the daemon knows it by its id.
        spawn_local(async move { _ = storage::forget(self.daemon, id).await });
        match (&pending.command, outcome) {
            (Command::NewSession(new), Outcome::Created { session }) => {
                // A command was trimmed, so the draft's own text says what to take out.
                let command =
                    || new.run.as_ref().map(|_| self.drafts.get(&Draft::FirstPrompt).get_clone_untracked());
                let text = new.prompt.clone().or_else(command).unwrap_or_default();
                self.drafts.take_out(&Draft::FirstPrompt, &text, &new.uploads);
                for spent in [Draft::Worktree, Draft::Choices] {
                    self.drafts.get(&spent).set(String::new());
                }
                // Now it can go when its session is deleted.
                history::add(Some(session), &text);
                if self.route.with(|route| *route == Route::New) {
                    let route = Route::Session(session.clone());
                    route.replace();
                    self.show(route);
                }
            }
            // The turn ended by itself, which is what the user wanted.
            (Command::Session { action: Action::Stop { .. }, .. }, Outcome::Refused(failure))
                if failure.code == FailureCode::Stale => {}
            (command, Outcome::Refused(failure)) => {
                if let Command::Session { session, action } = command {
                    let draft = Draft::Prompt(session.clone());
                    match action {
                        Action::Prompt { text, uploads, .. } => self.drafts.put_back(&draft, text, uploads),
                        Action::Run(run) => {
                            self.drafts.put_back(&draft, &typed(&run.command, run.is_private), &[])
                        }
                        Action::Edit { text, .. } | Action::Use { control: Control::Answer(_, text), .. } => {
                            self.drafts.put_back(&draft, text, &[])
                        }
                        Action::Answer { answer, .. } => {
                            let typed = answer.replies.iter().map(|reply| &reply.text).chain(&answer.reason);
                            typed.rev().for_each(|text| self.drafts.put_back(&draft, text, &[]));
                        }
                        _ => {}
                    }
                }
                self.problem.set(Some(failure.message.clone()));
            }
            _ => {}
        }
    }
}
