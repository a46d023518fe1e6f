//! Everything that a client and the daemon say to each other, over the channel or the Unix socket.
//!
//! A client opens with [`ToDaemon::Hello`] and is answered with a welcome or a refusal. After that, requests
//! read and die with their connection, while commands change things and outlive it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Millis,
    access::{self, News, Transport},
    channel::Lane,
    command::{Command, Failure, Outcome},
    context::map,
    deferred::Deferred,
    document::{Entry, Patch, State, Summary},
    id::{BlobId, CommandId, DeviceId, EntryId, Epoch, RequestId, Seq, SessionId, TabId},
    json,
    link::Landing,
    manage,
    menu::{Abilities, Menu},
    setup::{AgentOffer, AgentQuery, Folders, ModelServer, SettingGroup},
    shell::{Input, Terminal},
    syntax::Span,
    terminal::{TerminalCommand, TerminalQuery, TerminalSessions},
    workspace::{Answer, Query},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToDaemon {
    /// `name` is what the device list will call a new device, such as "Safari on iPhone".
    Hello {
        name: String,
        version: String,
    },
    Request {
        id: RequestId,
        request: Request,
    },
    Command {
        id: CommandId,
        command: Command,
    },
    /// Ends a [`Request::Watch`].
    Unwatch {
        session: SessionId,
    },
    /// Ends the updates that [`Request::Sessions`] began.
    UnwatchSessions,
    /// For a terminal. It is not answered.
    Input {
        session: SessionId,
        terminal: Terminal,
        tab: TabId,
        input: Deferred<Input>,
    },
    /// Someone is looking at the sessions that this client watches, for this long unless it says so again.
    Looking {
        for_millis: Millis,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToClient {
    Welcome(Welcome),
    /// The daemon closes the connection after this.
    Refused {
        refusal: Refusal,
    },
    Reply {
        id: RequestId,
        reply: Reply,
    },
    /// Comes after the patches that hold the command's effect.
    Ack {
        id: CommandId,
        outcome: Outcome,
    },
    Patches {
        session: SessionId,
        patches: Vec<Patch>,
    },
    Summary {
        summary: Box<Summary>,
    },
    /// For those who watch the session, or the list.
    Deleted {
        session: SessionId,
    },
    News {
        news: Deferred<News>,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Welcome {
    /// The computer's name.
    pub machine: String,
    pub version: String,
    /// The user's home folder, so that paths can be shown with `~`.
    pub home: String,
    /// The daemon's clock, so that a device with a wrong one still shows the right elapsed times.
    pub now: Millis,
    /// Absent for the command line.
    pub device: Option<DeviceId>,
    /// Whether this client may pair devices.
    pub local: bool,
    /// The URL of every relay that the daemon dials.
    pub relays: Vec<String>,
    /// By the agent's id.
    #[serde(default)]
    pub abilities: BTreeMap<String, Abilities>,
}

/// Why a client was not let in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("This browser is not paired with that computer. Run `pleat open` or `pleat pair` there.")]
    UnknownDevice,
    #[error("This device was removed. To use it again, run `pleat open` or `pleat pair` on your computer.")]
    Revoked,
    #[error("This link has expired. Run `pleat open` or `pleat pair` on your computer for a new one.")]
    LinkExpired,
    #[error("This link was already used. Run `pleat open` or `pleat pair` on your computer for a new one.")]
    LinkUsed,
    #[error(
        "This link is not valid any more. Run `pleat open` or `pleat pair` on your computer for a new one."
    )]
    LinkUnknown,
    #[error("This link works only on the computer that made it. For another device, run `pleat pair` there.")]
    LinkIsLocal,
    #[error("That computer has too many paired devices. Remove some with `pleat devices revoke`.")]
    TooManyDevices,
    #[error(
        "Pleat refuses requests from the agents it runs, and from its own shell. Run this command in your own terminal."
    )]
    CalledByAgent,
    #[error("Too many `pleat` commands are running. End some, and try again.")]
    TooManyCommands,
    #[serde(other)]
    #[error("Pleat refused the connection. Check that it is up to date on your computer.")]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    /// Answered by [`Reply::Snapshot`]. Patches start at once, and may overtake the snapshot.
    Watch { session: SessionId, since: Option<Cursor> },
    /// Answered by [`Reply::Page`].
    Page { session: SessionId, query: PageQuery },
    /// Answered by [`Reply::Blob`], with the part that starts `offset` bytes in.
    Blob { session: SessionId, blob: BlobId, offset: usize },
    /// Answered by [`Reply::Sessions`]. With `watch`, a [`ToClient::Summary`] follows each change.
    Sessions { watch: bool },
    /// Answered by [`Reply::Agents`], with what is known so far.
    Agents(AgentQuery),
    /// Answered by [`Reply::Folders`]. `path` may be half typed.
    Folders { path: String },
    /// Answered by [`Reply::Settings`].
    Settings,
    /// Answered by [`Reply::Settings`]. An empty `value` unsets it. A repeat does no harm, so it is no command.
    ChangeSetting { key: String, value: String },
    /// Answered by [`Reply::ModelServers`].
    ModelServers,
    /// Answered by [`Reply::Link`]. For local clients only.
    Link { reach: Reach, landing: Landing },
    /// Answered by [`Reply::Menu`]. The first time, it can take as long as the agent takes to start.
    Menu { agent: String, folder: String },
    /// Answered by [`Reply::Files`].
    Files { folder: String, query: String },
    /// Answered by [`Reply::Spans`]. `language` is the word after a code fence.
    Highlight { language: String, code: String },
    /// Answered by [`Reply::Diagram`]. `source` is Mermaid.
    Diagram { source: String },
    /// Answered by [`Reply::Workspace`]. For a browser only.
    Workspace { session: SessionId, query: Deferred<Query> },
    /// Answered by [`Reply::Context`].
    Context { session: SessionId, query: Deferred<map::Query> },
    /// Answered by [`Reply::Access`].
    Access { query: Deferred<access::Query> },
    /// Answered by [`Reply::Manage`].
    Manage { query: Deferred<manage::Query> },
    /// Answered by [`Reply::TerminalSessions`].
    TerminalSessions(TerminalQuery),
    /// Answered by [`Reply::TerminalCommand`].
    TerminalCommand { session: SessionId },
    /// Answered by [`Reply::Status`].
    Status,
    /// Answered by [`Reply::Done`]. For the command line only.
    Shutdown,
    #[serde(other)]
    Unknown,
}

/// Who a pairing link is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// A browser on the daemon's own machine.
    Local,
    /// A device that comes through a relay.
    Relay,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    Snapshot(Box<Snapshot>),
    Page(Page),
    /// The blob is complete once `offset + text.len()` reaches `size`.
    Blob {
        offset: usize,
        size: usize,
        text: String,
    },
    /// Most recently changed first.
    Sessions {
        sessions: Vec<Summary>,
    },
    /// Always in the same order. The demo is among them when no other is ready, or it was asked for.
    Agents {
        agents: Vec<AgentOffer>,
    },
    Folders(Folders),
    Settings {
        groups: Deferred<Vec<SettingGroup>>,
    },
    ModelServers {
        servers: Deferred<Vec<ModelServer>>,
    },
    Link {
        url: String,
        expires_at: Millis,
    },
    Menu(Menu),
    /// Best match first, relative to the folder. A folder's path ends in a slash.
    Files {
        paths: Vec<String>,
    },
    /// They cover the code from its start, and may stop short of its end. None if the language is unknown.
    Spans {
        spans: Vec<Span>,
    },
    Diagram {
        svg: String,
    },
    Workspace {
        answer: Deferred<Answer>,
    },
    Context {
        answer: Deferred<map::Answer>,
    },
    Access {
        answer: Deferred<access::Answer>,
    },
    Manage {
        answer: Deferred<manage::Answer>,
    },
    TerminalSessions {
        list: Deferred<TerminalSessions>,
    },
    TerminalCommand(TerminalCommand),
    Status {
        status: Deferred<DaemonStatus>,
    },
    Done,
    Failed(Failure),
    #[serde(other)]
    Unknown,
}

/// How much of a session a viewer already holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub epoch: Epoch,
    pub seq: Seq,
    /// The viewer holds every entry from this id on.
    pub from: EntryId,
}

/// A session as it stood at `seq`: its last page, or what changed since a [`Cursor`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub epoch: Epoch,
    pub seq: Seq,
    pub state: State,
    /// Whether `entries` replace all that the viewer holds, instead of updating it.
    pub fresh: bool,
    /// With this snapshot, the viewer holds every entry from this id on. Zero means the whole history.
    pub from: EntryId,
    pub entries: Vec<Entry>,
    pub removed: Vec<EntryId>,
}

/// Asks for the newest entries with ids below `before`. The daemon may send fewer than `limit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PageQuery {
    pub before: EntryId,
    pub limit: usize,
}

/// Every entry from `from` up to but not including `before`, as it stood at `seq`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Page {
    pub seq: Seq,
    /// Zero when the history holds nothing older.
    pub from: EntryId,
    pub before: EntryId,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DaemonStatus {
    pub version: String,
    pub pid: u32,
    pub port: u16,
    /// Where the app is served on this machine.
    pub url: String,
    pub sessions: usize,
    pub running_agents: usize,
    pub devices: usize,
    pub relays: Vec<RelayStatus>,
    /// What the database and the log take.
    pub disk_bytes: u64,
    /// Whether the file that it was started from has been replaced since.
    pub program_replaced: bool,
    /// Whether it will restart once it is idle.
    pub restart_pending: bool,
    /// How many it is running within itself. A count that only grows is a leak.
    pub tasks: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RelayStatus {
    pub url: String,
    pub connected: bool,
    /// Why the latest dial failed.
    pub error: Option<String>,
    /// Present while it is connected.
    pub transport: Option<Transport>,
    pub token_expires_at: Option<Millis>,
    /// Present once the token is about to expire.
    pub warning: Option<String>,
}

/// The JSON of a message.
pub fn encode(message: &impl Serialize) -> Vec<u8> {
    // Only a map with keys that are not strings can fail to serialise, and no message has one.
    serde_json::to_vec(message).unwrap_or_default()
}

impl ToDaemon {
    /// Never fails. A request or command that cannot be read keeps its id, so it can be answered "unsupported".
    pub fn decode(json: &[u8]) -> Self {
        #[derive(Deserialize)]
        #[serde(tag = "type", rename_all = "snake_case")]
        enum Header {
            Request { id: RequestId },
            Command { id: CommandId },
        }
        serde_json::from_slice(json).unwrap_or_else(|_| match serde_json::from_slice(json) {
            Ok(Header::Request { id }) => Self::Request { id, request: Request::Unknown },
            Ok(Header::Command { id }) => Self::Command { id, command: Command::Unknown },
            Err(_) => Self::Unknown,
        })
    }
}

impl ToClient {
    /// Never fails. A reply that cannot be read keeps its id, so that nobody waits for it for ever.
    pub fn decode(json: &[u8]) -> Self {
        #[derive(Deserialize)]
        struct Header {
            id: RequestId,
        }
        json::read(json).unwrap_or_else(|| match json::read(json) {
            Some(Header { id }) => Self::Reply { id, reply: Reply::Unknown },
            None => Self::Unknown,
        })
    }

    /// History waits its turn, so that it never delays live text or an acknowledgement.
    pub fn lane(&self) -> Lane {
        match self {
            Self::Reply {
                reply:
                    Reply::Menu(_)
                    | Reply::Folders(_)
                    | Reply::TerminalSessions { .. }
                    | Reply::Spans { .. }
                    | Reply::Diagram { .. }
                    | Reply::Snapshot(_)
                    | Reply::Page(_)
                    | Reply::Blob { .. }
                    | Reply::Sessions { .. },
                ..
            } => Lane::Bulk,
            Self::Reply { reply: Reply::Workspace { answer }, .. } if answer.is_large() => Lane::Bulk,
            Self::Reply { reply: Reply::Context { answer }, .. } if answer.is_large() => Lane::Bulk,
            Self::Reply { reply: Reply::Access { answer }, .. } if answer.is_large() => Lane::Bulk,
            Self::Reply { reply: Reply::Manage { answer }, .. } if answer.is_large() => Lane::Bulk,
            _ => Lane::Urgent,
        }
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;
    use crate::{
        command::Action,
        document::{Applied, Change, Document, Field, Kind},
    };

    #[test]
    fn the_wire_form_is_pinned() {
        let command = ToDaemon::Command {
            id: "c1".parse().unwrap(),
            command: Command::Session { session: "s1".parse().unwrap(), action: Action::prompt("hi") },
        };
        let append = Change::Append { id: EntryId(2), offset: 5, text: " there".into(), ended_at: None };
        let patches = ToClient::Patches {
            session: "s1".parse().unwrap(),
            patches: vec![Patch { seq: Seq(7), change: append }],
        };
        expect![[r#"{"type":"command","id":"c1","command":{"type":"session","session":"s1","action":{"type":"prompt","text":"hi"}}}"#]]
            .assert_eq(&String::from_utf8(encode(&command)).unwrap());
        expect![[r#"{"type":"patches","session":"s1","patches":[{"seq":7,"change":{"type":"append","id":2,"offset":5,"text":" there"}}]}"#]]
            .assert_eq(&String::from_utf8(encode(&patches)).unwrap());
        assert_eq!(ToDaemon::decode(&encode(&command)), command);
        assert_eq!(ToClient::decode(&encode(&patches)), patches);
    }

    #[test]
    fn a_command_from_a_newer_client_keeps_its_id() {
        let unknown = ToDaemon::Command { id: "c1".parse().unwrap(), command: Command::Unknown };
        assert_eq!(
            ToDaemon::decode(br#"{"type":"command","id":"c1","command":{"type":"fold","n":1}}"#),
            unknown
        );
        assert_eq!(
            ToDaemon::decode(br#"{"type":"command","id":"c1","command":{"type":"session"}}"#),
            unknown
        );
        assert_eq!(ToDaemon::decode(br#"{"type":"telepathy","thought":[1]}"#), ToDaemon::Unknown);
        assert_eq!(ToDaemon::decode(b"\xff not JSON"), ToDaemon::Unknown);
    }

    #[test]
    fn patches_from_a_newer_daemon_keep_their_place_in_the_order() {
        let json = br#"{"type":"patches","session":"s1","extra":true,"patches":[
            {"seq":1,"change":{"type":"sparkle","id":4}},
            {"seq":2,"change":{"type":"state","field":{"name":"weather","sky":"blue"}}},
            {"seq":3,"change":{"type":"put","entry":{"id":1,"seq":3,"at":0,"kind":{"type":"hologram","depth":3},"text":"a hologram"}}}]}"#;
        let ToClient::Patches { patches, .. } = ToClient::decode(json) else {
            panic!("the patches were dropped")
        };
        assert_eq!(patches[1].change, Change::State { field: Field::Unknown });
        let mut document = Document::default();
        let applied: Vec<_> = patches.iter().map(|patch| document.apply(patch)).collect();
        assert_eq!(applied, [Applied::Nothing, Applied::State, Applied::Put(EntryId(1))]);
        assert_eq!(document.seq, Seq(3));
        assert_eq!(document.entries[&EntryId(1)].kind, Kind::Unknown);
        assert_eq!(document.entries[&EntryId(1)].text, "a hologram");
        assert_eq!(ToClient::decode(br#"{"type":"horoscope"}"#), ToClient::Unknown);
    }
}
