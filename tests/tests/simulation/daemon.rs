//! The daemon's part: the real session and store, with tasks and sockets replaced by calls in a random order.

use std::collections::BTreeMap;

use fastrand::Rng;
use pleat::{
    agents::event::{self, Instruction},
    session::{Effect, Exit, Session, Step, Supplied},
    store::Store,
};
use pleat_protocol::{
    Millis,
    channel::{self, Channel, Packed},
    command::Command,
    document::{AgentLabel, Document},
    id::{CommandId, EntryId, RequestId, Seq, SessionId},
    keys::{PairingSecret, SecretKey},
    menu::Abilities,
    message::{PageQuery, Reply, Request, ToClient, ToDaemon, Welcome, encode},
};

use crate::{Trouble, agent::Agent};

const ABILITIES: Abilities = Abilities { steer: true, rewind: true, ..Abilities::NONE };

pub struct Daemon {
    pub key: SecretKey,
    pub id: SessionId,
    /// Every prompt that reached an agent.
    pub heard: Vec<String>,
    store: Store,
    session: Session,
    seq: Seq,
    agent: Option<Agent>,
    life: Life,
    /// By the viewer's position.
    peers: BTreeMap<usize, Peer>,
}

#[derive(PartialEq)]
enum Life {
    Well,
    /// It will store its next step, and tell nobody.
    Doomed,
    Dead,
}

struct Peer {
    channel: Channel,
    is_watching: bool,
    /// Requests that the store has not read yet.
    unread: Vec<(RequestId, Request)>,
    /// Replies that were read at some number, and are slow to leave.
    late: Vec<(Seq, ToClient)>,
}

impl Daemon {
    pub fn new(now: Millis) -> Self {
        let id: SessionId = "simulated".parse().unwrap();
        let mut session =
            Session::create(now, id.clone(), AgentLabel::default(), ABILITIES, "/project".into());
        session.handle_creation(now, CommandId::random(), true, None).unwrap();
        let mut store = Store::in_memory().unwrap();
        store.commit(&session.poll_step(now).unwrap().commit).unwrap();
        let (key, peers) = (SecretKey::generate(), BTreeMap::new());
        Self { key, id, heard: Vec::new(), store, session, seq: Seq(0), agent: None, life: Life::Well, peers }
    }

    pub fn seq(&self) -> Seq {
        self.seq
    }

    pub fn is_at_rest(&self) -> bool {
        !self.is_dead() && (self.session.is_dormant() || self.session.is_idle())
    }

    pub fn is_dead(&self) -> bool {
        self.life == Life::Dead
    }

    pub fn die(&mut self) {
        Trouble::Crash.count();
        self.life = Life::Dead;
    }

    pub fn die_after_next_commit(&mut self) {
        if self.life == Life::Well {
            self.life = Life::Doomed;
        }
    }

    /// Without everything that was not committed.
    pub fn restart(&mut self, now: Millis) {
        self.store = std::mem::replace(&mut self.store, Store::in_memory().unwrap()).reopen().unwrap();
        let was_busy = self.store.load(&self.id).unwrap().document.state.turn.is_some();
        assert!(!was_busy || self.store.unfinished_sessions().unwrap() == [self.id.clone()]);
        self.session = Session::restore(now, self.id.clone(), ABILITIES, self.store.load(&self.id).unwrap());
        (self.agent, self.life) = (None, Life::Well);
        self.peers.clear();
    }

    pub fn tick(&mut self, now: Millis, random: &mut Rng) {
        self.session.handle_timeout(now);
        self.take_step(now, random);
        if self.agent.take_if(|agent| random.u32(..if agent.is_terminated { 5 } else { 900 }) == 0).is_some()
        {
            self.session.handle_exit(now, Exit::Failed(event::Trouble::new("It died.")));
        }
        for _ in 0..random.usize(..3) {
            if let Some(event) = self.agent.as_mut().and_then(Agent::next_event) {
                self.session.handle_event(now, event);
            }
        }
        self.take_step(now, random);
    }

    fn take_step(&mut self, now: Millis, random: &mut Rng) {
        let Some(Step { commit, effects }) = self.session.poll_step(now).filter(|_| self.life != Life::Dead)
        else {
            return;
        };
        self.store.commit(&commit).unwrap();
        self.seq = commit.patches.last().map_or(self.seq, |patch| patch.seq);
        if self.life == Life::Doomed {
            Trouble::CrashAfterCommit.count();
            self.life = Life::Dead;
            return;
        }
        let patches = encode(&ToClient::Patches { session: self.id.clone(), patches: commit.patches });
        for peer in self.peers.values_mut().filter(|peer| peer.is_watching) {
            peer.channel.send(patches.clone()).unwrap();
        }
        for effect in effects {
            match (effect, &mut self.agent) {
                (Effect::Launch { .. }, agent) => {
                    assert!(agent.replace(Agent::new()).is_none(), "two agents at once")
                }
                (Effect::Deliver { prompt, text, .. }, Some(agent)) => {
                    self.heard.push(text.clone());
                    agent.instruct(Instruction::Prompt { prompt, text, files: Vec::new() }, random);
                }
                (Effect::Instruct(instruction), Some(agent)) => agent.instruct(instruction, random),
                (Effect::Terminate, Some(agent)) => agent.is_terminated = true,
                _ => {}
            }
        }
    }

    pub fn hang_up(&mut self, viewer: usize) {
        self.peers.remove(&viewer);
    }

    /// Returns the handshake's answer, if this was its frame.
    pub fn handle_frame(
        &mut self,
        now: Millis,
        random: &mut Rng,
        viewer: usize,
        frame: &[u8],
    ) -> Option<Vec<u8>> {
        if self.is_dead() {
            return None;
        }
        let Some(peer) = self.peers.get_mut(&viewer) else {
            let accepted = channel::accept(now, &self.key, frame, None::<((), &PairingSecret)>).unwrap();
            let peer =
                Peer { channel: accepted.channel, is_watching: false, unread: Vec::new(), late: Vec::new() };
            self.peers.insert(viewer, peer);
            return Some(accepted.reply);
        };
        let answer = match ToDaemon::decode(&peer.channel.handle_frame(now, frame).unwrap()?) {
            ToDaemon::Hello { .. } => ToClient::Welcome(Welcome::default()),
            ToDaemon::Request { id, request } => {
                peer.is_watching |= matches!(request, Request::Watch { .. });
                peer.unread.push((id, request));
                return None;
            }
            ToDaemon::Command { id, command: Command::Session { action, .. } } => {
                if self.store.outcome(&id).unwrap().is_some() {
                    Trouble::RepeatedCommand.count();
                } else {
                    let entry = action.entry().and_then(|entry| self.store.entry(&self.id, entry).unwrap());
                    self.session.handle_command(
                        now,
                        id.clone(),
                        action,
                        Supplied { entry, ..Supplied::default() },
                    );
                    self.take_step(now, random);
                }
                ToClient::Ack { outcome: self.store.outcome(&id).unwrap().unwrap(), id }
            }
            other => panic!("the app sent {other:?}"),
        };
        self.peers.get_mut(&viewer)?.channel.send(encode(&answer)).unwrap();
        None
    }

    /// Reads and sends replies after random delays, so that patches come both before and after them.
    pub fn poll_frame(&mut self, now: Millis, random: &mut Rng, viewer: usize) -> Option<Vec<u8>> {
        let peer = self.peers.get_mut(&viewer).filter(|_| self.life != Life::Dead)?;
        if !peer.unread.is_empty() && random.u8(..6) == 0 {
            let (id, request) = peer.unread.swap_remove(random.usize(..peer.unread.len()));
            let reply = match request {
                Request::Watch { session, since } => {
                    let snapshot = self.store.snapshot(&session, since.as_ref()).unwrap();
                    if !snapshot.fresh {
                        Trouble::CatchUp.count();
                    }
                    Reply::Snapshot(Box::new(snapshot))
                }
                Request::Page { session, query } => {
                    Trouble::OlderPage.count();
                    Reply::Page(self.store.page(&session, query).unwrap())
                }
                other => panic!("the app asked for {other:?}"),
            };
            peer.late.push((self.seq, ToClient::Reply { id, reply }));
        }
        if !peer.late.is_empty() && random.u8(..20) == 0 {
            let (read_at, reply) = peer.late.swap_remove(random.usize(..peer.late.len()));
            if read_at < self.seq {
                Trouble::OvertakenReply.count();
            }
            peer.channel.send_bulk(Packed::new(&encode(&reply))).unwrap();
        }
        peer.channel.poll_frame(now)
    }

    pub fn whole_document(&self) -> Document {
        let snapshot = self.store.snapshot(&self.id, None).unwrap();
        let (mut entries, mut before) = (snapshot.entries, snapshot.from);
        while before > EntryId(0) {
            let page = self.store.page(&self.id, PageQuery { before, limit: usize::MAX }).unwrap();
            before = page.from;
            entries.extend(page.entries);
        }
        let entries = entries.into_iter().map(|entry| (entry.id, entry)).collect();
        Document { seq: snapshot.seq, state: snapshot.state, entries }
    }
}
