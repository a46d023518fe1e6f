//! How much of the relay's time and memory one peer may hold.

use std::{num::NonZeroU32, time::Duration};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub daemons: usize,
    pub viewers: usize,
    /// Connections that have not become a WebSocket. Any more wait their turn.
    pub http_connections: usize,
    pub viewers_per_daemon: usize,
    /// Of any kind. It also sets how fast an address may open them.
    pub connections_per_address: NonZeroU32,
    /// For each viewer, in each direction. A frame counts as at least 1 KiB, and one that is early waits.
    pub kibibytes_per_second: NonZeroU32,
    /// Daemons that have dialled and not yet proved a route.
    pub pending_handshakes: usize,
    /// For a daemon to prove its route, a browser to send its request, and a viewer's stream to open.
    pub handshake_deadline: Duration,
    /// For passing on one frame, in either direction.
    pub write_deadline: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            // Twice the load that a relay is meant to hold in 1 GiB.
            daemons: 20_000,
            viewers: 20_000,
            http_connections: 4096,
            // Far more tabs and devices than one person has. It also bounds a daemon's buffers here.
            viewers_per_daemon: 64,
            // An office behind one address, or a carrier's phones behind one of theirs.
            connections_per_address: const { NonZeroU32::new(512).unwrap() },
            // More than a phone's link carries.
            kibibytes_per_second: const { NonZeroU32::new(8 << 10).unwrap() },
            // Strangers cost memory until their deadline. Honest daemons pass in milliseconds, or dial again.
            pending_handshakes: 1024,
            // Three round trips, with room to lose a few packets on a bad link.
            handshake_deadline: Duration::from_secs(10),
            // Long enough for a phone in a tunnel. A viewer that is closed resumes where it was.
            write_deadline: Duration::from_secs(30),
        }
    }
}
