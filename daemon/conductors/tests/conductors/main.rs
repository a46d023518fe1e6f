//! The conductors and their host, on generated sessions and a simulated clock.

mod host;
mod strategies;

use pleat_conductors::{
    BUILT_IN, Options,
    replay::{Replay, Settings},
    seat::Conductor,
};

fn conductor(id: &str) -> Box<dyn Conductor> {
    let built_in = BUILT_IN.iter().find(|it| it.id == id).expect("a built-in conductor");
    (built_in.make)(&Options::default())
}

fn settings(budget: u64, tail: u64) -> Settings {
    Settings { budget, tail, cache_read_percent: 10, cache_write_percent: 125, summary_tokens: 600 }
}

fn replay(id: &str, budget: u64, tail: u64) -> Replay {
    Replay::of(Some(conductor(id)), settings(budget, tail))
}
