//! One-time links: making them, and spending them.

use std::{collections::VecDeque, sync::Mutex};

use pleat_protocol::{
    Millis,
    access::Code,
    command::{Failure, FailureCode},
    keys::{PairingSecret, PublicKey},
    link::{Landing, PairingLink},
    message::{Reach, Refusal},
};
use qrcode::{Color, EcLevel, QrCode};

use crate::{clock, daemon::Daemon, lock};

pub const NO_RELAY: &str = "Another device needs a relay, and none is set. To set one up:

  1. On a server, run `pleat-relay token --domain NAME`, and then `pleat-relay serve --domain NAME`.
  2. Here, run `pleat relay add https://NAME`, and paste the token. (`pleat serve --relay URL` does for one run.)

docs/relay.md has the details, also for Fly.io.";

/// Each is tried against a handshake that pairs. A spent or expired one is kept so its refusal can say why.
const MAX_LINKS: usize = 64;

/// So that a code has most of its life left when it is scanned.
const RENEWALS_PER_LIFETIME: u64 = 5;

/// Newest first. They live in memory only, so none survives a restart.
#[derive(Default)]
pub struct Links(Mutex<VecDeque<Link>>);

#[derive(Clone, Copy, PartialEq)]
pub struct LinkId(u64);

struct Link {
    id: LinkId,
    secret: PairingSecret,
    reach: Reach,
    expires_at: Millis,
    used_by: Option<PublicKey>,
}

impl Links {
    pub fn issue(&self, reach: Reach, expires_at: Millis) -> PairingSecret {
        let (mut links, secret) = (lock(&self.0), PairingSecret::generate());
        let id = LinkId(fastrand::u64(..));
        links.truncate(MAX_LINKS - 1);
        links.push_front(Link { id, secret: secret.clone(), reach, expires_at, used_by: None });
        secret
    }

    pub fn withdraw_all(&self) {
        lock(&self.0).clear();
    }

    pub fn secrets(&self) -> Vec<(LinkId, PairingSecret)> {
        lock(&self.0).iter().map(|link| (link.id, link.secret.clone())).collect()
    }

    /// The device that used a link may use it again, because it may never have heard that it got in.
    pub fn spend(
        &self,
        now: Millis,
        id: LinkId,
        device: PublicKey,
        came_by: Reach,
    ) -> Result<Reach, Refusal> {
        let mut links = lock(&self.0);
        let link = links.iter_mut().find(|link| link.id == id).ok_or(Refusal::LinkUnknown)?;
        if link.used_by.is_some_and(|user| user != device) {
            Err(Refusal::LinkUsed)
        } else if now >= link.expires_at {
            Err(Refusal::LinkExpired)
        } else if link.reach == Reach::Local && came_by != Reach::Local {
            Err(Refusal::LinkIsLocal)
        } else {
            link.used_by = Some(device);
            Ok(link.reach)
        }
    }
}

/// A link and when it expires. Absent if it needs a relay, and there is none.
pub fn make(daemon: &Daemon, reach: Reach, landing: Landing) -> Option<(String, Millis)> {
    let config = daemon.config();
    let (base, route, relays) = match reach {
        Reach::Local => (daemon.url(), None, Vec::new()),
        Reach::Relay => {
            let mut relays = daemon.relays.statuses();
            relays.sort_by_key(|relay| !relay.connected);
            let mut relays: Vec<_> = relays.into_iter().map(|relay| relay.url).collect();
            let first = relays.first()?;
            let base = config.app_url.as_ref().map_or_else(|| first.clone(), |app| app.0.to_string());
            if relays == [base.as_str()] {
                relays.clear();
            }
            (base, Some(daemon.identity.route()), relays)
        }
    };
    let expires_at = clock::now() + config.link_lifetime_seconds * 1000;
    let secret = daemon.links.issue(reach, expires_at);
    let link = PairingLink { daemon: daemon.identity.channel_key.public(), secret, route, relays, landing };
    Some((link.to_url(&base), expires_at))
}

/// A link through the relays, as a QR code. Absent if there are none.
pub fn code(daemon: &Daemon, landing: Landing) -> Result<Option<Code>, Failure> {
    let Some((url, _)) = make(daemon, Reach::Relay, landing) else { return Ok(None) };
    let squares = QrCode::with_error_correction_level(&url, EcLevel::L).map_err(|_| {
        FailureCode::TooMuch.because("The relays' URLs are too long for a QR code. Remove some.")
    })?;
    let side = squares.width();
    let dark = squares.to_colors().into_iter().enumerate().filter(|(_, colour)| *colour == Color::Dark);
    let path: Vec<_> = dark.map(|(at, _)| format!("M{} {}h1v1h-1z", at % side, at / side)).collect();
    let relays = daemon.relays.statuses();
    let is_cut_off = relays.iter().all(|relay| !relay.connected);
    let why = relays.into_iter().find_map(|relay| relay.error).filter(|_| is_cut_off);
    Ok(Some(Code {
        host: url.split('/').nth(2).unwrap_or_default().to_owned(),
        url,
        path: path.concat(),
        side,
        renew_in: daemon.config().link_lifetime_seconds * 1000 / RENEWALS_PER_LIFETIME,
        problem: why
            .map(|why| format!("The link will not work until the relay is connected. For now, {why}.")),
    }))
}

#[cfg(test)]
mod tests {
    use pleat_protocol::keys::Bytes;

    use super::*;

    const PHONE: PublicKey = Bytes([1; 32]);
    const STRANGER: PublicKey = Bytes([2; 32]);

    fn one_link(reach: Reach) -> (Links, LinkId) {
        let links = Links::default();
        links.issue(reach, 1000);
        let id = links.secrets()[0].0;
        (links, id)
    }

    #[test]
    fn a_link_admits_one_device_until_it_expires() {
        let (links, id) = one_link(Reach::Relay);
        assert_eq!(links.spend(998, id, PHONE, Reach::Relay), Ok(Reach::Relay));
        assert_eq!(links.spend(999, id, STRANGER, Reach::Relay), Err(Refusal::LinkUsed));
        assert_eq!(links.spend(999, id, PHONE, Reach::Relay), Ok(Reach::Relay));
        assert_eq!(links.spend(1000, id, PHONE, Reach::Relay), Err(Refusal::LinkExpired));
    }

    #[test]
    fn a_local_link_tried_through_a_relay_is_refused_and_not_spent() {
        let (links, id) = one_link(Reach::Local);
        assert_eq!(links.spend(0, id, STRANGER, Reach::Relay), Err(Refusal::LinkIsLocal));
        assert_eq!(links.spend(0, id, PHONE, Reach::Local), Ok(Reach::Local));
    }

    #[test]
    fn the_oldest_link_makes_room() {
        let (links, id) = one_link(Reach::Local);
        (0..63).for_each(|_| drop(links.issue(Reach::Local, 1000)));
        assert_eq!(links.spend(0, id, PHONE, Reach::Local), Ok(Reach::Local));
        links.issue(Reach::Local, 1000);
        assert_eq!(links.spend(0, id, PHONE, Reach::Local), Err(Refusal::LinkUnknown));
    }
}
