//! Decides whether a daemon gets its route, whichever way it came, and for how long.

use std::time::Duration;

use pleat_protocol::{
    envelope::{Claim, Route},
    keys::SecretKey,
};
use tokio::sync::OwnedSemaphorePermit;

use crate::{
    Shared,
    addresses::Pass,
    metrics::Refusal,
    routes::{Goodbye, Hold},
    tokens,
};

/// A daemon's share of the relay. `handshake` goes back once it has proved its route.
pub struct Place {
    pub handshake: Option<[OwnedSemaphorePermit; 2]>,
    _place: OwnedSemaphorePermit,
}

pub struct Admitted {
    pub route: Route,
    time_left: Duration,
}

/// The daemon is told these words, and shows them to its user.
#[derive(Debug, thiserror::Error)]
pub enum Denial {
    #[error("the proof does not match the route's key, or this relay goes by another name")]
    WrongProof,
    #[error("it needs an access token; give one with `pleat relay add`")]
    NoToken,
    #[error("the access token is not one of this relay's; get another from `pleat-relay token`")]
    ForeignToken,
    #[error("the access token has expired; get another from `pleat-relay token`")]
    ExpiredToken,
}

pub fn take_place(shared: &Shared, pass: &Pass) -> Option<Place> {
    match [&pass.handshakes, &shared.handshakes, &shared.places].map(|room| room.clone().try_acquire_owned())
    {
        [Ok(own), Ok(common), Ok(place)] => Some(Place { handshake: Some([own, common]), _place: place }),
        [Err(_), ..] => shared.metrics.refuse(Refusal::Address),
        _ => shared.metrics.refuse(Refusal::Full),
    }
}

pub fn judge(
    shared: &Shared,
    claim: &Claim,
    challenge: &SecretKey,
    binding: Option<[u8; 32]>,
) -> Result<Admitted, Denial> {
    let route = binding.and_then(|binding| claim.verify(challenge, &binding));
    let route = route.or_else(|| shared.metrics.refuse(Refusal::Proof)).ok_or(Denial::WrongProof)?;
    let time_left = match (&shared.token_key, &claim.token) {
        (None, _) => Ok(Duration::MAX),
        (Some(_), None) => Err(Denial::NoToken),
        (Some(key), Some(token)) => match tokens::time_left(key, token) {
            None => Err(Denial::ForeignToken),
            Some(Duration::ZERO) => Err(Denial::ExpiredToken),
            Some(time_left) => Ok(time_left),
        },
    };
    let time_left = time_left.inspect_err(|_| shared.metrics.count_refusal(Refusal::Token))?;
    Ok(Admitted { route, time_left })
}

impl Admitted {
    /// Resolves when the relay should send the daemon away.
    pub async fn dismissal(&self, hold: &Hold<'_>, shared: &Shared) -> Goodbye {
        tokio::select! {
            () = hold.lost() => Goodbye::Replaced,
            () = tokio::time::sleep(self.time_left) => Goodbye::Expired,
            () = shared.stopping.cancelled() => Goodbye::ShuttingDown,
        }
    }
}
