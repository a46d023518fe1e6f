//! Keeps a context in step with its session and with the agent's record, between requests or without seeing any.

use std::{collections::HashSet, sync::Arc, time::Duration};

use pleat_protocol::{
    command::{Failure, FailureCode},
    context::{
        Change,
        history::{History, Kind, Message, Part, Role, Text, Usage},
    },
    document::State,
    id::Seq,
};
use tokio::{task::spawn_blocking, time::Instant};
use tracing::error;

use super::{Handle, state::Context, transcript};
use crate::{
    agents::{
        Profile,
        event::{LoginKind, Resume},
        records::{Shelf, Watching},
        route::{Facts, Rewriter, Route},
    },
    process::Environment,
};

/// An agent may move a conversation to a new file. Finding out means looking at all of them.
const SEARCH_EVERY: Duration = Duration::from_secs(10);

pub struct Source {
    profile: &'static Profile,
    pub route: Option<&'static Route>,
    pub state: State,
    /// Why the map is empty, or may be out of date.
    pub remark: Option<String>,
    seq: Seq,
    position: Option<Resume>,
    login: Option<LoginKind>,
    /// What the agent's latest start found against steering.
    obstacle: Option<String>,
    environment: Environment,
    /// Each with what stands for it.
    secrets: Vec<(String, String)>,
    record: Option<Record>,
    /// Whether the engine has refused what the record has.
    is_ahead: bool,
    is_unreadable: bool,
    /// What the record held during a turn, when it did not fit the latest request. It may not change again.
    postponed: Option<History>,
    /// The `seq` at which the demo's transcript was read.
    read_at: Option<Seq>,
}

struct Record {
    conversation: String,
    found_at: Instant,
    watching: Watching,
}

impl Source {
    pub async fn new(handle: &Handle) -> Result<Self, Failure> {
        let (daemon, id) = (&handle.daemon, handle.session.clone());
        let stored = daemon.store.call(move |store| store.load(&id)).await?;
        let (state, seq) = (stored.document.state, stored.document.seq);
        let profile = daemon.roster.find(&state.agent.id)?;
        let environment = daemon.environments.for_session(&handle.session, &state.folder).await;
        Ok(Self {
            profile,
            route: profile.route.as_ref(),
            state,
            remark: None,
            seq,
            position: stored.memory.position(),
            login: stored.memory.login_kind(),
            obstacle: stored.memory.steering_obstacle(),
            secrets: environment.secrets().collect(),
            environment,
            record: None,
            is_ahead: false,
            is_unreadable: false,
            postponed: None,
            read_at: None,
        })
    }

    /// Why the session cannot be steered.
    pub fn refusal(&self) -> Option<String> {
        let name = self.profile.name;
        let Some(route) = self.route else {
            return Some(format!(
                "{name} tells only how full its context is, so Pleat can neither map nor fold it."
            ));
        };
        if self.state.terminal.is_some() {
            return Some("This conversation is a terminal's. Choose Continue in Pleat to steer it.".into());
        }
        let refusal =
            (route.refusal)(&Facts { login: self.login, version: self.state.agent_version.as_deref() });
        refusal.or_else(|| {
            Some(format!("{} Pleat looks again whenever {name} starts.", self.obstacle.as_ref()?))
        })
    }

    /// Absent unless the engine has all that the record has, since a plan counts its messages.
    pub fn rewriter(&self) -> Option<&dyn Rewriter> {
        self.record.as_ref().filter(|_| self.position.is_some() && !self.is_ahead)?.watching.rewriter()
    }

    /// Fails if the agent's conversation is rewritten from a record that cannot be used.
    pub fn check_rewritable(&self) -> Result<(), Failure> {
        let is_stuck =
            self.route.is_some_and(|route| route.rewrites) && (self.is_unreadable || self.is_ahead);
        self.remark.as_ref().filter(|_| is_stuck).map_or(Ok(()), |why| Err(FailureCode::Stale.because(why)))
    }

    pub fn hide_too(&mut self, secret: &str, shown: &str) {
        if self.secrets.iter().all(|(known, _)| known != secret) {
            self.secrets.push((secret.into(), shown.into()));
        }
    }

    pub fn expect(&mut self, entry: &str, result: Part) {
        self.record.as_mut().into_iter().for_each(|record| record.watching.expect(entry, result.clone()));
    }

    /// An agent may print its key. That is kept out of the map and the store, as it is out of the transcript.
    pub fn hide_secrets(&self, history: &mut History) {
        for (secret, name) in &self.secrets {
            let finder = memchr::memmem::Finder::new(secret);
            let has_it = |text: &Text| finder.find(text.as_bytes()).is_some();
            let hide = |text: &mut Text| *text = text.replace(secret, name).into();
            history.preamble.system.iter_mut().filter(|text| has_it(text)).for_each(hide);
            let shows_it = |part: &Part| part.first_seen.iter().chain([&part.text]).any(has_it);
            for message in history.messages.iter_mut().filter(|it| it.parts.iter().any(shows_it)) {
                for part in &mut Arc::make_mut(message).parts {
                    part.first_seen.iter_mut().chain([&mut part.text]).for_each(hide);
                }
            }
        }
    }

    /// Absent if nothing has changed, or nothing could be read.
    async fn read(&mut self, handle: &Handle) -> Result<Option<History>, Failure> {
        let Some(route) = self.route else { return Ok(None) };
        let Some(window) = route.window else {
            let (id, is_new) = (handle.session.clone(), self.read_at != Some(self.seq));
            let read = move |store: &mut _| is_new.then(|| transcript::history(store, &id)).transpose();
            let history = handle.daemon.store.call(read).await?;
            self.read_at = Some(self.seq);
            return Ok(history);
        };
        let Some(resume) = self.position.clone() else {
            // During its first turn the agent has yet to say where its record is.
            return Ok(self.state.turn.is_none().then(History::default));
        };
        let shelf = Shelf::holding(self.profile, self.environment.clone(), &resume);
        let (catalogue, record) = (handle.daemon.terminal_sessions.catalogue.clone(), self.record.take());
        let read = spawn_blocking(move || {
            let mut record = record.filter(|record| record.conversation == resume.conversation);
            if record.as_ref().is_none_or(|record| record.found_at.elapsed() >= SEARCH_EVERY)
                && let Some(found) = catalogue.find(&shelf?, &resume.conversation)
            {
                let known =
                    record.map(|record| record.watching).filter(|watching| watching.path == found.path);
                let watching = known.unwrap_or_else(|| Watching::new(found.path, window));
                record =
                    Some(Record { conversation: resume.conversation, found_at: Instant::now(), watching });
            }
            let read = record.as_mut()?.watching.read(resume.branch_at);
            Some((record, read))
        });
        let read = read.await.ok().flatten();
        self.is_unreadable = matches!(read, Some((_, Err(_))));
        let (history, problem) = match read {
            Some((record, Ok(history))) => {
                self.record = record;
                (history, None)
            }
            Some((_, Err(error))) => (None, Some(format!("cannot be read: {error}"))),
            None => (None, self.state.turn.is_none().then(|| "was not found".into())),
        };
        let remark =
            problem.map(|it| format!("The map may be out of date, since the agent's own record {it}."));
        self.remark = remark.or(self.remark.take().filter(|_| self.is_ahead && history.is_none()));
        Ok(history)
    }
}

impl Context {
    /// For a request: steering may have been paused while the conversation was a terminal's.
    pub async fn look_at_session_if_off(&mut self, handle: &Handle) -> Result<(), Failure> {
        if self.engine.is_steering() { Ok(()) } else { self.look_at_session(handle).await }
    }

    async fn look_at_session(&mut self, handle: &Handle) -> Result<(), Failure> {
        let id = handle.session.clone();
        let stored = handle.daemon.store.call(move |store| store.load(&id)).await?;
        let source = &mut self.source;
        (source.position, source.login) = (stored.memory.position(), stored.memory.login_kind());
        source.obstacle = stored.memory.steering_obstacle();
        (source.state, source.seq) = (stored.document.state, stored.document.seq);
        self.follow_session();
        stored.memory.rules.into_iter().for_each(|rules| self.change(Change::Rules(rules)));
        Ok(())
    }

    pub async fn refresh(&mut self, handle: &Handle) -> Result<(), Failure> {
        self.look_at_session(handle).await?;
        let recorded = self.source.read(handle).await?;
        let postponed =
            self.source.postponed.take_if(|_| recorded.is_some() || self.source.state.turn.is_none());
        if let Some(recorded) = recorded.or(postponed) {
            self.take_record(recorded);
        }
        self.note_rewrite();
        if let Err(failure) = self.commit(handle, false).await {
            error!(session = %handle.session, %failure, "cannot store the context");
        }
        Ok(())
    }

    pub fn follow_session(&mut self) {
        let state = &self.source.state;
        let (is_on, window) = (state.steering.is_some(), state.usage.context_window);
        self.change(Change::Steering(is_on && state.terminal.is_none()));
        window.into_iter().for_each(|window| self.change(Change::Window(window)));
    }

    fn take_record(&mut self, mut recorded: History) {
        let is_rewound = self.source.position.as_ref().is_none_or(|resume| resume.branch_at.is_some());
        let (known, preamble) = (self.engine.messages(), self.engine.preamble());
        let was_empty = known.is_empty();
        let replies =
            |messages: &[Arc<Message>]| messages.iter().filter(|it| it.role == Role::Assistant).count();
        let has_replied = replies(&recorded.messages) > replies(known);
        if self.source.route.is_some_and(|route| route.needs_door) && !self.engine.is_steering() {
            // No further request will be seen, and the agent may yet change what the last one held.
            self.extras.requested = 0;
        }
        if self.extras.requested > 0 {
            // A request tells these better than a record does.
            recorded.preamble = preamble.clone();
            let requested = &known[..self.extras.requested.min(known.len())];
            match continuation(requested, &recorded)
                .filter(|_| !is_rewound || self.source.state.turn.is_some())
            {
                Some(from) => {
                    let moved = |usage: Usage| Some(requested.len() + usage.messages.checked_sub(from)?);
                    recorded.usage =
                        recorded.usage.and_then(|usage| Some(Usage { messages: moved(usage)?, ..usage }));
                    recorded.messages = [requested, &recorded.messages[from..]].concat();
                }
                None if self.source.state.turn.is_some() => {
                    self.source.postponed = Some(recorded);
                    return;
                }
                None => self.extras.requested = 0,
            }
        }
        let synced = self.sync(recorded);
        self.source.is_ahead = synced.is_err();
        if let Err(failure) = synced {
            self.source.remark = Some(failure.message);
        }
        // The demo has no model, so each reply stands for a request.
        let is_own_model = self.source.route.is_some_and(|route| route.window.is_none());
        if was_empty && self.source.state.turn.is_none() || is_own_model && has_replied {
            self.change(Change::Departed);
        }
    }
}

/// Where the record goes on from a request. Absent if it does not: it lags behind, or the agent has compacted.
fn continuation(requested: &[Arc<Message>], recorded: &History) -> Option<usize> {
    let ids =
        |message: &Arc<Message>| message.parts.iter().filter_map(|part| part.id.clone()).collect::<Vec<_>>();
    let all: HashSet<_> = recorded.messages.iter().flat_map(ids).collect();
    // A compaction may keep the user's words, and keeps no old calls.
    let mut parts =
        requested.iter().flat_map(|message| &message.parts).filter(|part| part.kind == Kind::ToolCall);
    if !parts.all(|part| part.id.as_ref().is_none_or(|id| all.contains(id))) {
        return None;
    }
    // Nor does it keep the oldest reply, which tells where there were no calls.
    let oldest =
        requested.iter().find(|message| message.role == Role::Assistant).map(ids).unwrap_or_default();
    if !oldest.is_empty() && !oldest.iter().any(|id| all.contains(id)) {
        return None;
    }
    let last = requested.iter().rev().find_map(|message| ids(message).pop())?;
    // An id that is made from a text repeats with that text.
    let earlier = requested.iter().filter(|message| ids(message).contains(&last)).count() - 1;
    let mut holders =
        recorded.messages.iter().enumerate().filter(|(_, message)| ids(message).contains(&last));
    let anchor = holders.nth(earlier)?.0 + 1;
    // What has no id and came with the request is in the record too.
    let trailing = requested.iter().rev().take_while(|message| ids(message).is_empty()).count();
    let unnamed = recorded.messages[anchor..].iter().take_while(|message| ids(message).is_empty()).count();
    Some(anchor + trailing.min(unnamed))
}
