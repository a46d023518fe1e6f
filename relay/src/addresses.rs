//! Keeps one address from taking the whole relay: by how many connections it holds, and how fast it opens them.

use std::{
    collections::{HashMap, hash_map::Entry},
    convert::Infallible,
    net::{IpAddr, Ipv6Addr},
    num::NonZeroU32,
    sync::{Arc, Mutex},
    time::Duration,
};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use tokio::sync::Semaphore;

use crate::{Limits, lock};

/// An address may open all its connections at once, and as many again over this many seconds.
const REFILL_SECONDS: u32 = 10;

/// One in this many may be a daemon that has yet to prove its route, since there are few such places.
const UNPROVED_SHARE: u32 = 16;

pub struct Addresses {
    most: NonZeroU32,
    /// How many connections each has, and a permit for each daemon there that may still be unproved.
    held: Mutex<HashMap<IpAddr, (u32, Arc<Semaphore>)>>,
    arrivals: DefaultKeyedRateLimiter<IpAddr>,
}

/// One connection's share, until it is dropped.
pub struct Pass {
    addresses: Arc<Addresses>,
    network: IpAddr,
    pub handshakes: Arc<Semaphore>,
}

impl Addresses {
    pub fn new(limits: &Limits) -> Self {
        let most = limits.connections_per_address;
        let rate = NonZeroU32::new(most.get() / REFILL_SECONDS).unwrap_or(NonZeroU32::MIN);
        let arrivals = RateLimiter::keyed(Quota::per_second(rate).allow_burst(most));
        Self { most, held: Mutex::default(), arrivals }
    }

    pub fn admit(self: &Arc<Self>, address: IpAddr) -> Option<Pass> {
        let network = network_of(address);
        self.arrivals.check_key(&network).ok()?;
        let mut held = lock(&self.held);
        let handshakes = || Arc::new(Semaphore::new(self.most.get().div_ceil(UNPROVED_SHARE) as usize));
        let (count, handshakes) = held.entry(network).or_insert_with(|| (0, handshakes()));
        (*count < self.most.get()).then(|| {
            *count += 1;
            Pass { addresses: self.clone(), network, handshakes: handshakes.clone() }
        })
    }

    pub async fn forget_the_quiet(&self) -> Infallible {
        loop {
            tokio::time::sleep(Duration::from_secs(REFILL_SECONDS.into())).await;
            self.arrivals.retain_recent();
            self.arrivals.shrink_to_fit();
        }
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        if let Entry::Occupied(mut count) = lock(&self.addresses.held).entry(self.network) {
            count.get_mut().0 -= 1;
            if count.get().0 == 0 {
                count.remove();
            }
        }
    }
}

/// Whoever has one IPv6 address has the whole /64.
fn network_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & (u128::MAX << 64)).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowing(most: u32) -> Arc<Addresses> {
        Arc::new(Addresses::new(&Limits {
            connections_per_address: most.try_into().unwrap(),
            ..Limits::default()
        }))
    }

    #[test]
    fn neighbours_in_ipv6_share_an_allowance_and_others_do_not() {
        let addresses = allowing(1);
        let tried = [
            "2001:db8::1",
            "2001:db8::2",
            "2001:db8:0:1::1",
            "192.0.2.1",
            "::ffff:192.0.2.1",
            "::ffff:192.0.2.2",
        ];
        let passes = tried.map(|address| addresses.admit(address.parse().unwrap()));
        assert_eq!(passes.each_ref().map(Option::is_some), [true, false, true, true, false, true]);
        drop(passes);
        assert!(lock(&addresses.held).is_empty());
    }

    #[test]
    fn connections_that_come_and_go_are_limited_too() {
        let addresses = allowing(5);
        assert!((0..10_000).any(|_| addresses.admit([192, 0, 2, 1].into()).is_none()));
    }

    #[test]
    fn by_default_an_address_holds_512_connections_of_which_32_may_be_unproved() {
        let addresses = Arc::new(Addresses::new(&Limits::default()));
        let passes: Vec<_> = (0..513).filter_map(|_| addresses.admit([192, 0, 2, 1].into())).collect();
        assert_eq!((passes.len(), passes[0].handshakes.available_permits()), (512, 32));
    }
}
