//! One-time pairing links.
//!
//! All that is private is in the fragment, which a browser sends to nobody: the secret, and also the folder
//! and session to open, which a relay has no business knowing.

use serde::{Deserialize, Serialize};

use crate::{
    Millis,
    envelope::Route,
    id::SessionId,
    keys::{Bytes, PairingSecret, PublicKey},
    limits::MAX_RELAYS,
};

/// Long enough to find a phone, and short enough that a link in old scrollback is dead.
pub const LINK_LIFETIME: Millis = 5 * 60 * 1000;

#[derive(Clone)]
pub struct PairingLink {
    pub daemon: PublicKey,
    pub secret: PairingSecret,
    /// Present for a device that comes through a relay.
    pub route: Option<Route>,
    /// The relays to dial. With none, it is whoever serves the app.
    pub relays: Vec<String>,
    pub landing: Landing,
}

/// Where the app goes once it is paired: to a session, to a new one in a folder, or else to the list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Landing {
    pub session: Option<SessionId>,
    pub folder: Option<String>,
    /// The agent to offer first for a new session.
    pub agent: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("This link is incomplete. Copy all of it, or run `pleat open` or `pleat pair` for a new one.")]
pub struct BrokenLink;

impl PairingLink {
    /// The link, for an app served at `base`.
    pub fn to_url(&self, base: &str) -> String {
        let mut fragment = form_urlencoded::Serializer::new(String::new());
        fragment.append_pair("pair", &format!("{}.{}", self.daemon, Bytes(*self.secret.0)));
        let optional = [
            ("route", self.route.map(String::from)),
            ("session", self.landing.session.as_ref().map(SessionId::to_string)),
            ("folder", self.landing.folder.clone()),
            ("agent", self.landing.agent.clone()),
        ];
        fragment.extend_pairs(optional.into_iter().filter_map(|(name, value)| Some((name, value?))));
        fragment.extend_pairs(self.relays.iter().map(|relay| ("relay", relay)));
        format!("{}/#{}", base.trim_end_matches('/'), fragment.finish())
    }

    /// Reads a fragment, without its `#`. `None` means that it is not about pairing.
    pub fn from_fragment(fragment: &str) -> Option<Result<Self, BrokenLink>> {
        let fields = |name: &'static str| {
            let pairs = form_urlencoded::parse(fragment.as_bytes());
            pairs.filter(move |(key, _)| key == name).map(|(_, value)| value.into_owned())
        };
        let field = |name| fields(name).next();
        let keys = field("pair")?;
        let link = || {
            let (daemon, secret) = keys.split_once('.')?;
            Some(Self {
                daemon: daemon.parse().ok()?,
                secret: PairingSecret(secret.parse::<Bytes<32>>().ok()?.0.into()),
                route: field("route").map(Route::try_from).transpose().ok()?,
                relays: fields("relay").take(MAX_RELAYS).collect(),
                landing: Landing {
                    session: field("session").map(SessionId::try_from).transpose().ok()?,
                    folder: field("folder"),
                    agent: field("agent"),
                },
            })
        };
        Some(link().ok_or(BrokenLink))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::keys::SecretKey;

    fn link(folder: &str) -> PairingLink {
        PairingLink {
            daemon: SecretKey::generate().public(),
            secret: PairingSecret::generate(),
            route: Some(Bytes([7; 16])),
            relays: vec!["https://one.example/a&b".into(), "https://two.example".into()],
            landing: Landing { session: None, folder: Some(folder.into()), agent: Some("claude".into()) },
        }
    }

    #[test]
    fn a_link_carries_any_folder_name_in_its_fragment() {
        let link = link("/home/me/日本語 & #more=?%");
        let url = link.to_url("https://relay.example/");
        let fragment = url.strip_prefix("https://relay.example/#").unwrap();
        let read = PairingLink::from_fragment(fragment).unwrap().unwrap();
        assert_eq!((read.daemon, read.route, &read.landing), (link.daemon, link.route, &link.landing));
        assert_eq!((read.secret.0, read.relays), (link.secret.0, link.relays));
    }

    #[test]
    fn a_cut_link_is_told_from_no_link() {
        let url = link("/").to_url("");
        assert!(PairingLink::from_fragment(&url[2..60]).unwrap().is_err());
        assert!(PairingLink::from_fragment("heading").is_none());
    }

    #[test]
    fn a_link_names_up_to_eight_relays() {
        let kept = |count| {
            let relays = vec!["https://one.example".into(); count];
            let url = PairingLink { relays, ..link("/") }.to_url("");
            PairingLink::from_fragment(&url[2..]).unwrap().unwrap().relays.len()
        };
        assert_eq!([8, 9].map(kept), [8, 8]);
    }
}
