//! A relay that restarts, and the daemon's link to it.
//!
//! The envelope, the proof and the table of routes are the real ones. What the real relay does with sockets and tasks
//! is played here, and tried by the kills in `tests/trials/`.

use fastrand::Rng;
use pleat_protocol::{
    Millis,
    envelope::{Claim, FromRelay, Route, ToRelay, route_of},
    keys::SecretKey,
    message::encode,
    retry::Backoff,
};
use pleat_relay::routes::{Hold, Link, Routes};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// As the daemon has them.
const SILENCE_LIMIT: Millis = 15_000;
const LONGEST_WAIT: Millis = 5_000;

pub struct Relay<'a> {
    routes: &'a Routes,
    route_key: SecretKey,
    is_back_at: Millis,
    /// The relay's end of the daemon's connection, which can outlast the daemon's.
    hold: Option<Hold<'a>>,
    /// Cancelled once nothing passes on that connection, whether or not either end knows.
    dead: CancellationToken,
    redial_at: Option<Millis>,
    backoff: Backoff,
}

/// A viewer's way through the relay.
pub struct Passage {
    route_lost: CancellationToken,
    dead: CancellationToken,
}

pub enum Refusal {
    NoAnswer,
    NoDaemon,
}

impl<'a> Relay<'a> {
    pub fn new(routes: &'a Routes) -> Self {
        Self {
            routes,
            route_key: SecretKey::generate(),
            is_back_at: 0,
            hold: None,
            dead: CancellationToken::new(),
            redial_at: Some(0),
            backoff: Backoff::up_to(LONGEST_WAIT),
        }
    }

    pub fn route(&self) -> Route {
        route_of(&self.route_key.public())
    }

    /// It forgets everything, and is away for a while.
    pub fn restart(&mut self, now: Millis, random: &mut Rng) {
        (self.hold, self.is_back_at) = (None, now + random.u64(..2_000));
        self.lose_daemon(now, random.u8(..4) > 0);
    }

    /// The relay is not told, and goes on taking viewers.
    pub fn lose_daemon(&mut self, now: Millis, does_daemon_know: bool) {
        self.dead.cancel();
        let noticed_at = if does_daemon_know { now } else { now + SILENCE_LIMIT };
        self.redial_at = Some(self.redial_at.map_or(noticed_at, |due| due.min(noticed_at)));
    }

    pub fn tick(&mut self, now: Millis, random: &mut Rng) {
        if self.redial_at.take_if(|due| *due <= now).is_none() {
            return;
        }
        if now < self.is_back_at {
            self.redial_at = Some(now + self.backoff.next_wait(random.u64(..)));
            return;
        }
        // The older hold goes after the newer one has come, and must not take the route with it.
        self.hold = Some(self.routes.hold(self.prove_route(), Link::Fallback(mpsc::channel(1).0), 1));
        self.dead = CancellationToken::new();
        self.backoff.reset();
    }

    fn prove_route(&self) -> Route {
        let (challenge, binding) = (SecretKey::generate(), [0; 32]);
        let heard = FromRelay::decode(&encode(&FromRelay::Challenge { key: challenge.public() }));
        let FromRelay::Challenge { key } = heard else { panic!("the daemon heard {heard:?}") };
        let claim = Claim::prove(&self.route_key, &key, &binding).unwrap();
        let heard = ToRelay::decode(&encode(&ToRelay::Claim(Box::new(claim))));
        let ToRelay::Claim(claim) = heard else { panic!("the relay heard {heard:?}") };
        claim.verify(&challenge, &binding).unwrap()
    }

    pub fn admit(&self, now: Millis, route: &Route) -> Result<Passage, Refusal> {
        if now < self.is_back_at {
            return Err(Refusal::NoAnswer);
        }
        let daemon = self.routes.find(route).ok_or(Refusal::NoDaemon)?;
        Ok(Passage { route_lost: daemon.gone.clone(), dead: self.dead.clone() })
    }
}

impl Passage {
    pub fn is_closed(&self) -> bool {
        self.route_lost.is_cancelled()
    }

    pub fn is_silent(&self) -> bool {
        self.dead.is_cancelled()
    }
}
