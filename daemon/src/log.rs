//! The log: a file of bounded size that is safe to attach to a bug report, and the same on the terminal.
//!
//! Invariant: the file takes only Pleat's own events from `info` up, whose fields are ids, counts and Pleat's own
//! words. What a library says, and what a panic quotes, could hold anything, and so reaches the terminal alone.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Mutex,
};

use tracing::Level;
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    fmt,
    prelude::*,
};

use crate::home::open_private;

/// Of the file, and of the one before it: some 10,000 lines each.
const MAX_FILE_LEN: u64 = 1 << 20;

/// The target of an event that the terminal is told of in other words.
pub const FILE_ONLY: &str = concat!(env!("CARGO_CRATE_NAME"), "::log::file");

pub fn start(path: PathBuf, is_verbose: bool) {
    let ours = |level| Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    // A full disk must not fill the terminal with complaints about the log.
    let file = fmt::layer().with_writer(Mutex::new(Capped { path, file: None })).log_internal_errors(false);
    let terminal = fmt::layer().with_writer(io::stderr).with_target(false);
    let on_terminal =
        if is_verbose { ours(Level::DEBUG).with_default(Level::WARN) } else { ours(Level::INFO) };
    tracing_subscriber::registry()
        .with(file.with_filter(ours(Level::INFO)))
        .with(terminal.with_filter(on_terminal.with_target(FILE_ONLY, LevelFilter::OFF)))
        .init();
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!(at = panic.location().map(tracing::field::display), "panicked");
        usual(panic);
    }));
}

pub fn earlier(log: &Path) -> PathBuf {
    log.with_extension("old.log")
}

/// Opened at the first line, by when the daemon has claimed its folder.
struct Capped {
    path: PathBuf,
    file: Option<File>,
}

impl Write for Capped {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut file = self.file.take().map_or_else(|| open_private(&self.path), Ok)?;
        if file.metadata()?.len() + line.len() as u64 > MAX_FILE_LEN {
            fs::rename(&self.path, earlier(&self.path))?;
            file = open_private(&self.path)?;
        }
        self.file.insert(file).write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_under_its_cap_and_keeps_the_latest_lines_whole() {
        let folder = tempfile::tempdir().unwrap();
        let mut log = Capped { path: folder.path().join("daemon.log"), file: None };
        (0..5_000).for_each(|n| log.write_all(format!("{n:999}\n").as_bytes()).unwrap());
        let [old, new] = [earlier(&log.path), log.path].map(|path| fs::read_to_string(path).unwrap());
        assert!(old.len().max(new.len()) as u64 <= MAX_FILE_LEN);
        let numbers: Vec<u32> = (old + &new).lines().map(|line| line.trim().parse().unwrap()).collect();
        assert!(numbers.len() > 1_000 && numbers.iter().copied().eq(numbers[0]..5_000));
    }

    #[test]
    fn a_file_gives_way_only_past_one_mebibyte() {
        let folder = tempfile::tempdir().unwrap();
        let mut log = Capped { path: folder.path().join("daemon.log"), file: None };
        log.write_all("x".repeat(1 << 20).as_bytes()).unwrap();
        assert!(!earlier(&log.path).exists());
        log.write_all(b"x").unwrap();
        assert!(earlier(&log.path).exists());
    }
}
