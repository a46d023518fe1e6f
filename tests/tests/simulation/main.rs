//! One session, a relay and several viewers, on a simulated clock and a network that misbehaves.
//!
//! The session logic, the store, the encrypted channel and the app's core are the real ones. A seed decides
//! everything else, so a failure names its seed and can be run again with `SEED=n`. `SEEDS=n` runs that many,
//! and `FROM=n` leaves out those below, so that a long run which was cut short can go on.

#![allow(clippy::unwrap_used, reason = "helpers here fail a test by panicking, as the tests do")]

mod agent;
mod daemon;
mod promises;
mod relay;
mod viewer;

use std::{
    collections::BTreeMap,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
    thread,
};

use fastrand::Rng;
use pleat_protocol::Millis;
use pleat_relay::routes::Routes;

use self::{daemon::Daemon, relay::Relay, viewer::Viewer};

const SEEDS: u64 = 300;
const SEEDS_BETWEEN_REPORTS: u64 = 5_000;

/// Far more than it takes to come to rest.
const MAX_CALM_TICKS: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Trouble {
    Cut,
    Stall,
    Crash,
    CrashAfterCommit,
    RelayRestart,
    RelayLosesDaemon,
    RepeatedCommand,
    PromptInDoubt,
    OvertakenReply,
    OlderPage,
    CatchUp,
}

const KINDS_OF_TROUBLE: usize = Trouble::CatchUp as usize + 1;

/// How often each kind came up, so that the test cannot pass by meeting none.
static TROUBLES: Mutex<BTreeMap<Trouble, usize>> = Mutex::new(BTreeMap::new());

impl Trouble {
    fn count(self) {
        *TROUBLES.lock().unwrap().entry(self).or_default() += 1;
    }
}

struct World<'a> {
    now: Millis,
    random: Rng,
    daemon: Daemon,
    relay: Relay<'a>,
    viewers: Vec<Viewer>,
}

impl<'a> World<'a> {
    fn new(seed: u64, routes: &'a Routes) -> Self {
        let (now, mut random) = (1_000_000, Rng::with_seed(seed));
        let (daemon, relay) = (Daemon::new(now), Relay::new(routes));
        let ways = [None, Some(relay.route()), Some(relay.route())];
        let viewers = ways.map(|route| Viewer::new(now, &daemon, route, random.u64(..))).into();
        Self { now, random, daemon, relay, viewers }
    }

    fn tick(&mut self, is_stormy: bool) {
        // Now and then everything stands still, so that even a short run meets the time-outs.
        let longest = if self.random.u8(..80) == 0 { 4_000 } else { 40 };
        self.now += self.random.u64(..longest);
        if is_stormy {
            self.misbehave();
        }
        let Self { now, random, daemon, relay, viewers } = self;
        if daemon.is_dead() {
            daemon.restart(*now);
            relay.lose_daemon(*now, true);
            viewers.iter_mut().for_each(|viewer| viewer.lose_daemon(*now));
        }
        relay.tick(*now, random);
        daemon.tick(*now, random);
        for (index, viewer) in viewers.iter_mut().enumerate() {
            viewer.use_app(random, is_stormy);
            viewer.exchange(*now, random, daemon, relay, index);
        }
    }

    fn misbehave(&mut self) {
        let Self { now, random, daemon, relay, viewers } = self;
        viewers.iter_mut().for_each(|viewer| viewer.misbehave(*now, random));
        match random.u32(..1_000) {
            0 => daemon.die(),
            1 => daemon.die_after_next_commit(),
            2 => {
                Trouble::RelayRestart.count();
                relay.restart(*now, random);
            }
            3 => {
                Trouble::RelayLosesDaemon.count();
                relay.lose_daemon(*now, random.bool());
            }
            _ => {}
        }
    }

    fn come_to_rest(&mut self) {
        for _ in 0..MAX_CALM_TICKS {
            self.tick(false);
            if self.daemon.is_at_rest()
                && self.viewers.iter().all(|viewer| viewer.has_caught_up(self.daemon.seq()))
            {
                return;
            }
        }
        panic!("it never came to rest");
    }
}

fn run(seed: u64) {
    let routes = Routes::default();
    let mut world = World::new(seed, &routes);
    // Many beginnings find more than a few long runs, but only a long one fills several pages.
    let ticks = if seed.is_multiple_of(25) { 2_500 } else { world.random.usize(100..400) };
    (0..ticks).for_each(|_| world.tick(true));
    world.come_to_rest();
    promises::check(&world.daemon, &world.viewers);
}

#[test]
fn every_viewer_ends_equal_to_the_store_and_every_command_runs_once() {
    let number = |name| std::env::var(name).ok().map(|number| number.parse::<u64>().unwrap());
    if let Some(seed) = number("SEED") {
        return run(seed);
    }
    let (first, seeds) = (number("FROM").unwrap_or(0), number("SEEDS").unwrap_or(SEEDS));
    let next = AtomicU64::new(first);
    let work = || {
        let mine = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let fails = |&seed: &u64| {
            if seed > first && seed.is_multiple_of(SEEDS_BETWEEN_REPORTS) {
                println!("at seed {seed} of {seeds}");
            }
            std::panic::catch_unwind(|| run(seed)).is_err()
        };
        mine.take_while(|&seed| seed < seeds).filter(fails).take(5).collect::<Vec<_>>()
    };
    let failed: Vec<_> = thread::scope(|scope| {
        let cores = thread::available_parallelism().unwrap().get();
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");

    let troubles = TROUBLES.lock().unwrap();
    println!("seeds {first} to {seeds} met {troubles:?}");
    let common = troubles.values().filter(|&&count| count >= 10).count();
    assert_eq!(common, KINDS_OF_TROUBLE, "too calm to prove anything");
}
