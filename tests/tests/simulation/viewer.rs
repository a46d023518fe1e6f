//! A viewer: the app's real core, an impatient user, and a link that stalls and breaks.

use std::collections::VecDeque;

use fastrand::Rng;
use pleat_client::{Client, Device, Effect, Event, Machine, Pairing, Pending, SocketId, Status};
use pleat_protocol::{
    Millis,
    command::{Action, Command, Outcome},
    document::{Answer, Document, Kind},
    envelope::{CLOSE_NO_DAEMON, Route},
    id::{EntryId, Seq, SessionId},
    keys::SecretKey,
};

use crate::{
    Trouble,
    daemon::Daemon,
    relay::{Passage, Refusal, Relay},
};

pub struct Viewer {
    pub settled: Vec<(Pending, Outcome)>,
    client: Client,
    device: Device,
    pairing: Pairing,
    session: SessionId,
    link: Option<Link>,
}

struct Link {
    socket: SocketId,
    /// Absent on loopback.
    passage: Option<Passage>,
    /// Nothing moves until then, and neither end is told.
    stalled_until: Millis,
    up: VecDeque<Vec<u8>>,
    down: VecDeque<Vec<u8>>,
}

impl Viewer {
    /// With a `route` it goes through the relay.
    pub fn new(now: Millis, daemon: &Daemon, route: Option<Route>, seed: u64) -> Self {
        let device = Device { key: SecretKey::generate(), name: "Simulated".into() };
        let pairing = Pairing::new(daemon.key.public(), "http://127.0.0.1", route);
        let (client, session) = (Client::new(device.clone(), seed), daemon.id.clone());
        let mut viewer = Self { settled: Vec::new(), client, device, pairing, session, link: None };
        viewer.load_page(now, seed, Vec::new());
        viewer
    }

    pub fn document(&self) -> Option<&Document> {
        self.client.machine(&self.pairing.daemon)?.session(&self.session)?.document()
    }

    pub fn has_caught_up(&self, seq: Seq) -> bool {
        let machine = self.client.machine(&self.pairing.daemon).unwrap();
        machine.status() == Status::Connected
            && machine.outbox().next().is_none()
            && !machine.session(&self.session).unwrap().has_older()
            && self.document().is_some_and(|document| document.seq == seq)
    }

    /// Only on loopback does that close the socket.
    pub fn lose_daemon(&mut self, now: Millis) {
        if self.pairing.route.is_none() {
            self.close(now, None);
        }
    }

    fn close(&mut self, now: Millis, code: Option<u16>) {
        if let Some(link) = self.link.take() {
            self.machine().handle_close(now, link.socket, code);
        }
    }

    fn stall(&mut self, until: Millis) {
        self.link.iter_mut().for_each(|link| link.stalled_until = link.stalled_until.max(until));
    }

    pub fn misbehave(&mut self, now: Millis, random: &mut Rng) {
        match random.u32(..600) {
            0..4 => self.close(now, None),
            4 => self.stall(Millis::MAX),
            5 => {
                let stored = self.machine().outbox().cloned().collect();
                self.load_page(now, random.u64(..), stored);
            }
            6..10 => return self.client.wake(now),
            10..12 => {
                Trouble::Stall.count();
                return self.stall(now + random.u64(..6_000));
            }
            _ => return,
        }
        Trouble::Cut.count();
    }

    /// A calm user only answers asks and scrolls up.
    pub fn use_app(&mut self, random: &mut Rng, is_restless: bool) {
        let session = self.session.clone();
        if random.u8(..60) == 0 {
            self.machine().load_older(&session, pleat_protocol::replica::PAGE_ENTRIES);
        }
        let newest = self.document().and_then(|document| document.entries.keys().last().copied());
        if let Some(newest) = newest.filter(|_| is_restless && random.u8(..100) == 0) {
            self.machine().forget_before(&session, EntryId(random.u64(..=newest.0)));
        }
        let Some(Document { state, entries, .. }) = self.document() else { return };
        let action = match random.u32(..400) {
            0..20 => state.asks.first().map(|ask| {
                let choice = ask.choices[random.usize(..ask.choices.len())].id.clone();
                Action::Answer { ask: ask.id, answer: Answer { choice, ..Answer::default() } }
            }),
            _ if !is_restless => None,
            20..26 => {
                let text = format!("prompt {}", random.u64(..));
                Some(Action::Prompt { text, uploads: Vec::new(), now: random.u8(..4) == 0 })
            }
            40..42 => state.queue.last().map(|queued| Action::SendNow { queued: queued.id.clone() }),
            26 => state.turn.as_ref().map(|turn| Action::Stop { turn: turn.id }),
            27..30 => Some(Action::Release),
            30..40 => (entries.values())
                .find(|entry| matches!(&entry.kind, Kind::Prompt(prompt) if prompt.delivery.offers_resend()))
                .map(|entry| Action::Resend { entry: entry.id }),
            _ => None,
        };
        if let Some(action) = action {
            self.machine().submit(Pending::new(Command::Session { session, action }));
        }
    }

    /// Moves a few frames each way.
    pub fn exchange(
        &mut self,
        now: Millis,
        random: &mut Rng,
        daemon: &mut Daemon,
        relay: &Relay<'_>,
        index: usize,
    ) {
        if self.link.as_ref().is_some_and(|link| link.passage.as_ref().is_some_and(Passage::is_closed)) {
            self.close(now, Some(CLOSE_NO_DAEMON));
        }
        self.client.handle_timeout(now);
        while let Some((_, effect)) = self.client.poll_effect(now) {
            match (effect, &mut self.link) {
                (Effect::Dial { socket, .. }, _) => {
                    daemon.hang_up(index);
                    self.dial(now, socket, relay);
                }
                (Effect::Send { socket, frame }, Some(link)) if link.socket == socket => {
                    link.up.push_back(frame)
                }
                (Effect::Close { socket }, link) => drop(link.take_if(|link| link.socket == socket)),
                (Effect::Event(Event::Settled { pending, outcome }), _) => {
                    self.settled.push((*pending, outcome))
                }
                _ => {}
            }
        }
        let moves = |link: &&mut Link| {
            now >= link.stalled_until && !link.passage.as_ref().is_some_and(Passage::is_silent)
        };
        let Some(link) = self.link.as_mut().filter(moves) else { return };
        for frame in take_a_few(&mut link.up, random) {
            link.down.extend(daemon.handle_frame(now, random, index, &frame));
        }
        link.down.extend(std::iter::from_fn(|| daemon.poll_frame(now, random, index)));
        let socket = link.socket;
        for frame in take_a_few(&mut link.down, random) {
            self.machine().handle_frame(now, socket, &frame);
        }
        let seen = self.document().map_or(Seq(0), |document| document.seq);
        assert!(seen <= daemon.seq(), "a viewer saw what was not committed");
    }

    fn dial(&mut self, now: Millis, socket: SocketId, relay: &Relay<'_>) {
        self.link = None;
        match self.pairing.route.map(|route| relay.admit(now, &route)).transpose() {
            Ok(passage) => {
                let (up, down) = Default::default();
                self.link = Some(Link { socket, passage, stalled_until: 0, up, down });
                self.machine().handle_open(now, socket);
            }
            Err(Refusal::NoAnswer) => self.machine().handle_close(now, socket, None),
            Err(Refusal::NoDaemon) => self.machine().handle_close(now, socket, Some(CLOSE_NO_DAEMON)),
        }
    }

    /// As after a reload, when only the outbox is left.
    fn load_page(&mut self, now: Millis, seed: u64, outbox: Vec<Pending>) {
        self.client = Client::new(self.device.clone(), seed);
        self.link = None;
        let machine = self.client.connect(now, self.pairing.clone(), None);
        machine.watch(self.session.clone());
        outbox.into_iter().for_each(|pending| machine.submit(pending));
    }

    fn machine(&mut self) -> &mut Machine {
        self.client.machine_mut(&self.pairing.daemon).unwrap()
    }
}

fn take_a_few(frames: &mut VecDeque<Vec<u8>>, random: &mut Rng) -> Vec<Vec<u8>> {
    let count = if random.u8(..3) == 0 { random.usize(..10) } else { 0 };
    frames.drain(..count.min(frames.len())).collect()
}
