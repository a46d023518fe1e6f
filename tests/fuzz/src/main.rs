//! One program for every target, since linking the daemon is the slow part. `./dev fuzz` runs it.
//!
//! `TARGET` names the target, and `SCRATCH` is a folder that it may write in.

#![no_main]
#![allow(clippy::unwrap_used, reason = "a panic is how a target reports a finding")]

mod channel;
mod envelope;
mod mutation;

use std::{env, path::PathBuf, sync::LazyLock};

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use pleat::fuzz;
use tokio::runtime::{Builder, Runtime};

static TARGET: LazyLock<String> = LazyLock::new(|| env::var("TARGET").expect("set TARGET"));
static SCRATCH: LazyLock<PathBuf> = LazyLock::new(|| env::var_os("SCRATCH").expect("set SCRATCH").into());
static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());

fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    match TARGET.as_str() {
        "channel" => channel::run(bytes),
        "envelope" => envelope::run(bytes),
        "import" => fuzz::record(&text),
        "components" => RUNTIME.block_on(fuzz::arguments(&SCRATCH, &text)),
        "gateway" => fuzz::requests(&text),
        agent => fuzz::output(agent, &SCRATCH, &text),
    }
});

fuzz_mutator!(|room: &mut [u8], len: usize, max_len: usize, seed: u32| {
    match mutation::of_json_lines(&room[..len], seed).filter(|mutated| mutated.len() <= max_len) {
        Some(mutated) => {
            room[..mutated.len()].copy_from_slice(&mutated);
            mutated.len()
        }
        None => fuzzer_mutate(room, len, max_len),
    }
});
