//! Everything that a device wants from one daemon.
//!
//! Wishes outlive connections: what is watched, fetched or unacknowledged is asked for again after each welcome,
//! so no caller needs to know whether the link is up.

use litemap::LiteMap;
use pleat_protocol::{
    Millis,
    command::{Failure, Outcome},
    document::Summary,
    id::{BlobId, EntryId, RequestId, SessionId},
    keys::PairingSecret,
    message::{PageQuery, Reply, Request, Snapshot, ToClient, ToDaemon, Welcome},
    replica::Update,
};

use crate::{
    Device, Effect, Event, Pairing, Pending, QueryId, Session, SocketId, Status, connection::Connection,
    list::SessionList, outbox::Outbox, session::BlobProgress,
};

pub struct Machine {
    connection: Connection,
    welcome: Option<Welcome>,
    outbox: Outbox,
    sessions: LiteMap<SessionId, Session>,
    list: SessionList,
    watches_list: bool,
    /// Requests on this connection whose replies are still wanted.
    awaited: LiteMap<RequestId, Request>,
    last_request: RequestId,
    /// Unanswered, each with its id on this connection.
    queries: LiteMap<QueryId, (Request, Option<RequestId>)>,
    last_query: QueryId,
}

/// Reading.
impl Machine {
    pub fn status(&self) -> Status {
        self.connection.status
    }

    pub fn pairing(&self) -> &Pairing {
        &self.connection.pairing
    }

    /// The latest one.
    pub fn welcome(&self) -> Option<&Welcome> {
        self.welcome.as_ref()
    }

    /// Present while it is watched.
    pub fn session(&self, id: &SessionId) -> Option<&Session> {
        self.sessions.get(id)
    }

    /// Most recently changed first. Absent until the first list has arrived.
    pub fn summaries(&self) -> Option<&[Summary]> {
        self.list.all()
    }

    /// Absent unless the daemon has sent them and keeps them up to date.
    pub fn live_summaries(&self) -> Option<&[Summary]> {
        self.list.fresh().filter(|_| self.watches_list)
    }

    /// Oldest first.
    pub fn outbox(&self) -> impl Iterator<Item = &Pending> {
        self.outbox.iter()
    }
}

/// What the user wants.
impl Machine {
    /// Sends a command until it is acknowledged, which [`Event::Settled`] reports. To survive a reload, store it
    /// first, and submit what is stored at each start. One that is already waiting is ignored.
    pub fn submit(&mut self, pending: Pending) {
        if self.outbox.iter().any(|waiting| waiting.id == pending.id) {
            return;
        }
        match self.outbox.push(&pending) {
            Ok(()) => self.connection.send(&pending.to_message()),
            Err(failure) => {
                self.emit(Event::Settled { pending: pending.into(), outcome: Outcome::Refused(failure) })
            }
        }
    }

    pub fn watch(&mut self, session: SessionId) {
        if !self.sessions.contains_key(&session) {
            self.sessions.insert(session.clone(), Session::default());
            self.request_snapshot(session);
        }
    }

    /// Shows a watched session as it was on an earlier visit, unless the daemon has been heard on it.
    pub fn recall_session(&mut self, session: SessionId, copy: Snapshot) {
        if let Some(held) = self.sessions.get_mut(&session) {
            let updates = held.replica.recall(copy);
            self.follow(session, updates);
        }
    }

    /// The same for the list.
    pub fn recall_list(&mut self, copy: Vec<Summary>) {
        self.list.recall(copy);
        self.emit(Event::Sessions);
    }

    /// Drops the copy. Commands for the session stay in the outbox.
    pub fn unwatch(&mut self, session: &SessionId) {
        if self.sessions.remove(session).is_some() {
            self.awaited.retain(|_, request| subject(request) != Some(session));
            self.connection.send(&ToDaemon::Unwatch { session: session.clone() });
        }
    }

    /// Asks for the page before the first entry held, unless there is none, it is on its way, or the link is down.
    pub fn load_older(&mut self, session: &SessionId, limit: usize) {
        if self.connection.is_open()
            && let Some(query) =
                self.sessions.get_mut(session).and_then(|held| held.replica.request_older(limit))
        {
            self.request(Request::Page { session: session.clone(), query });
        }
    }

    /// The opposite, so that a page which stays open does not grow with its session.
    pub fn forget_before(&mut self, session: &SessionId, first: EntryId) {
        let updates = self.sessions.get_mut(session).map(|held| held.replica.forget_before(first));
        if let Some(updates) = updates.filter(|updates| !updates.is_empty()) {
            self.follow(session.clone(), updates);
        }
    }

    /// Fetches the whole of a blob of a watched session, for [`Event::Blob`].
    pub fn fetch_blob(&mut self, session: &SessionId, blob: BlobId) {
        if let Some(held) = self.sessions.get_mut(session).filter(|held| !held.blobs.contains_key(&blob)) {
            held.blobs.insert(blob, String::new());
            self.request(Request::Blob { session: session.clone(), blob, offset: 0 });
        }
    }

    pub fn watch_list(&mut self) {
        if !std::mem::replace(&mut self.watches_list, true) {
            self.request_list();
        }
    }

    /// The list stays as it last was.
    pub fn unwatch_list(&mut self) {
        if std::mem::take(&mut self.watches_list) {
            self.awaited.retain(|_, request| !matches!(request, Request::Sessions { .. }));
            self.connection.send(&ToDaemon::UnwatchSessions);
        }
    }

    /// For a request that stands alone, such as a menu. It is put again after each reconnect, until
    /// [`Event::Answered`] or [`Self::drop_query`].
    pub fn query(&mut self, request: Request) -> QueryId {
        self.last_query.0 += 1;
        let sent_as = self.send_request(request.clone());
        self.queries.insert(self.last_query, (request, sent_as));
        self.last_query
    }

    /// It is lost if the link is down, and never sent again.
    pub fn send_once(&mut self, message: &ToDaemon) {
        self.connection.send(message);
    }

    pub fn drop_query(&mut self, query: QueryId) {
        self.queries.remove(&query);
    }
}

/// What the network says.
impl Machine {
    pub fn handle_open(&mut self, now: Millis, socket: SocketId) {
        self.connection.handle_open(now, socket);
    }

    /// `code` is the WebSocket close code, if there was one. Also call this for a dial that failed.
    pub fn handle_close(&mut self, now: Millis, socket: SocketId, code: Option<u16>) {
        self.connection.handle_close(now, socket, code);
    }

    pub fn handle_frame(&mut self, now: Millis, socket: SocketId, frame: &[u8]) {
        match self.connection.handle_frame(now, socket, frame) {
            Some(ToClient::Welcome(welcome)) => {
                self.welcome = Some(welcome);
                self.resume();
            }
            Some(ToClient::Reply { id, reply }) => {
                if let Some(request) = self.awaited.remove(&id) {
                    self.handle_reply(request, reply);
                } else if let Some((&query, _)) =
                    self.queries.iter().find(|(_, (_, sent_as))| *sent_as == Some(id))
                {
                    self.queries.remove(&query);
                    self.emit(Event::Answered { query, reply });
                }
            }
            Some(ToClient::Ack { id, outcome }) => {
                if let Some(pending) = self.outbox.remove(&id) {
                    self.emit(Event::Settled { pending: pending.into(), outcome });
                }
            }
            Some(ToClient::Patches { session, patches }) => {
                if let Some(held) = self.sessions.get_mut(&session) {
                    let updates =
                        patches.into_iter().flat_map(|patch| held.replica.handle_patch(patch)).collect();
                    self.follow(session, updates);
                }
            }
            Some(ToClient::Summary { summary }) => {
                self.list.handle_summary(*summary);
                self.emit(Event::Sessions);
            }
            Some(ToClient::Deleted { session }) => {
                self.list.handle_deletion(&session);
                self.emit(Event::Sessions);
                self.emit(Event::Deleted(session.clone()));
                self.request_snapshot(session);
            }
            Some(ToClient::News { news }) => self.emit(Event::News(news)),
            Some(ToClient::Refused { .. } | ToClient::Unknown) | None => {}
        }
    }

    fn resume(&mut self) {
        self.awaited.clear();
        for session in self.sessions.keys().cloned().collect::<Vec<_>>() {
            self.request_snapshot(session);
        }
        for pending in self.outbox.iter() {
            self.connection.send(&pending.to_message());
        }
        if self.watches_list {
            self.request_list();
        }
        let blobs = self.sessions.iter().flat_map(|(session, held)| {
            held.blobs.iter().map(|(&blob, text)| Request::Blob {
                session: session.clone(),
                blob,
                offset: text.len(),
            })
        });
        for request in blobs.collect::<Vec<_>>() {
            self.request(request);
        }
        for (query, (request, _)) in std::mem::take(&mut self.queries) {
            let sent_as = self.send_request(request.clone());
            self.queries.insert(query, (request, sent_as));
        }
    }

    fn handle_reply(&mut self, request: Request, reply: Reply) {
        match (request, reply) {
            (Request::Watch { session, .. }, reply) => self.handle_snapshot(session, reply),
            (Request::Page { session, query }, reply) => self.handle_page(session, query, reply),
            (Request::Blob { session, blob, .. }, reply) => self.handle_blob(session, blob, reply),
            (Request::Sessions { .. }, Reply::Sessions { sessions }) => {
                self.list.handle_list(sessions);
                self.emit(Event::Sessions);
            }
            (Request::Sessions { .. }, reply) => self.emit(Event::ListFailed(failure_of(reply))),
            _ => {}
        }
    }

    fn handle_snapshot(&mut self, session: SessionId, reply: Reply) {
        let Some(held) = self.sessions.get_mut(&session) else { return };
        let (updates, failure) = match reply {
            Reply::Snapshot(snapshot) => (held.replica.handle_snapshot(*snapshot), None),
            other => (Vec::new(), Some(failure_of(other))),
        };
        held.failure = failure;
        self.follow(session, updates);
    }

    fn handle_page(&mut self, session: SessionId, query: PageQuery, reply: Reply) {
        let Some(held) = self.sessions.get_mut(&session) else { return };
        if let Reply::Page(page) = reply {
            let updates = held.replica.handle_page(query, Some(page));
            self.follow(session, updates);
        } else {
            held.replica.handle_page(query, None);
            self.emit(Event::PageFailed { session, failure: failure_of(reply) });
        }
    }

    fn handle_blob(&mut self, session: SessionId, blob: BlobId, reply: Reply) {
        let Some(held) = self.sessions.get_mut(&session) else { return };
        let progress = if let Reply::Blob { offset, size, text } = reply {
            held.handle_blob_part(blob, offset, size, &text)
        } else {
            held.blobs.remove(&blob);
            BlobProgress::Ended(Err(failure_of(reply)))
        };
        match progress {
            BlobProgress::Needs { offset } => self.request(Request::Blob { session, blob, offset }),
            BlobProgress::Ended(text) => self.emit(Event::Blob { session, blob, text }),
        }
    }

    fn follow(&mut self, session: SessionId, updates: Vec<Update>) {
        let mut changes = Vec::new();
        let mut must_resync = false;
        for update in updates {
            match update {
                Update::Changed(applied) => changes.push(applied),
                Update::Fetch(query) => self.request(Request::Page { session: session.clone(), query }),
                Update::Resync => must_resync = true,
            }
        }
        if must_resync {
            self.request_snapshot(session.clone());
        }
        self.emit(Event::Session { session, changes });
    }

    fn request_snapshot(&mut self, session: SessionId) {
        let Some(held) = self.sessions.get_mut(&session) else { return };
        let since = held.replica.watch();
        self.awaited.retain(|_, request| {
            matches!(request, Request::Blob { .. }) || subject(request) != Some(&session)
        });
        self.request(Request::Watch { session, since });
    }

    fn request_list(&mut self) {
        self.list.expect_list();
        self.request(Request::Sessions { watch: true });
    }

    fn request(&mut self, request: Request) {
        if let Some(id) = self.send_request(request.clone()) {
            self.awaited.insert(id, request);
        }
    }

    /// Absent while the link is down.
    fn send_request(&mut self, request: Request) -> Option<RequestId> {
        self.connection.is_open().then(|| {
            self.last_request = self.last_request.next();
            self.connection.send(&ToDaemon::Request { id: self.last_request, request });
            self.last_request
        })
    }

    fn emit(&mut self, event: Event) {
        self.connection.effects.push_back(Effect::Event(event));
    }
}

/// What the client does for all of its machines.
impl Machine {
    pub(crate) fn new(device: Device, pairing: Pairing, random: fastrand::Rng) -> Self {
        Self {
            connection: Connection::new(device, pairing, random),
            welcome: None,
            outbox: Outbox::default(),
            sessions: LiteMap::new(),
            list: SessionList::default(),
            watches_list: false,
            awaited: LiteMap::new(),
            last_request: RequestId::default(),
            queries: LiteMap::new(),
            last_query: QueryId::default(),
        }
    }

    pub(crate) fn start(&mut self, now: Millis, pairing: Pairing, secret: Option<PairingSecret>) {
        self.connection.start(now, pairing, secret);
    }

    pub(crate) fn wake(&mut self, now: Millis) {
        self.connection.wake(now);
    }

    pub(crate) fn deadline(&self) -> Millis {
        self.connection.deadline()
    }

    pub(crate) fn handle_timeout(&mut self, now: Millis) {
        self.connection.handle_timeout(now);
    }

    pub(crate) fn poll_effect(&mut self, now: Millis) -> Option<Effect> {
        self.connection.poll_effect(now)
    }
}

fn subject(request: &Request) -> Option<&SessionId> {
    match request {
        Request::Watch { session, .. } | Request::Page { session, .. } | Request::Blob { session, .. } => {
            Some(session)
        }
        _ => None,
    }
}

/// A reply of a kind that was not asked for can only come from a daemon of another version.
fn failure_of(reply: Reply) -> Failure {
    match reply {
        Reply::Failed(failure) => failure,
        _ => Failure::unsupported(),
    }
}
