//! One program on a pseudo-terminal, under a keeper.
//!
//! Invariant: what is typed goes to the terminal and nowhere else.

use std::{
    ffi::OsString,
    io::{Read, Write},
    path::Path,
    sync::{Arc, Mutex, mpsc},
    thread,
    time::{Duration, Instant},
};

use anyhow::Context;
use pleat_protocol::{
    id::TabId,
    shell::{Input, MAX_INPUT_LEN, Modes, Screen, Size},
};
use portable_pty::{MasterPty, PtySize, SlavePty};
use rustix::termios::LocalModes;
use tokio::{
    sync::{oneshot, watch},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::emulator::Emulator;
use crate::{
    clock, lock,
    process::{Environment, Keepers, Kept, last_words},
};

/// Pieces of input that a program has not read. More are dropped.
const MAX_WAITING_INPUTS: usize = 256;

/// However fast a program prints, a viewer gets no more screens than this allows.
const FRAME_GAP: Duration = Duration::from_millis(30);

/// A program can turn echo off without printing anything.
const MODE_CHECK_PACE: Duration = Duration::from_millis(150);

/// Then a viewer is told that nothing has changed, and asks again.
const LONGEST_WAIT: Duration = Duration::from_secs(15);

/// A process that could not be killed, as under `sudo`, can hold the terminal open.
const DRAIN_LIMIT: Duration = Duration::from_secs(1);

pub struct Pty {
    master: Mutex<Box<dyn MasterPty + Send>>,
    input: mpsc::SyncSender<Vec<u8>>,
    view: Mutex<View>,
    /// Whether it has ended. It also wakes those who wait for output.
    news: watch::Sender<bool>,
    killed: CancellationToken,
}

struct View {
    emulator: Emulator,
    holder: TabId,
    is_stale: bool,
    version: u64,
    drawn_at: Instant,
    /// Each with the version that last changed it.
    rows: Vec<(u64, String)>,
    modes: Modes,
}

/// Dropping it ends the program and all that it started.
pub struct Process {
    kept: Kept,
    /// Until the keeper has gone, so that the terminal does not close before the program has opened it.
    slave: Box<dyn SlavePty + Send>,
    drained: oneshot::Receiver<()>,
}

fn pty_size((columns, rows): Size) -> PtySize {
    PtySize { cols: columns.clamp(20, 300), rows: rows.clamp(2, 120), ..PtySize::default() }
}

impl Pty {
    pub fn start(
        keepers: &Keepers,
        command: &[OsString],
        (folder, environment): (&Path, &Environment),
        (holder, size): (TabId, Size),
    ) -> anyhow::Result<(Arc<Self>, Process)> {
        let size = pty_size(size);
        let pair = portable_pty::native_pty_system().openpty(size)?;
        let (reader, mut writer) = (pair.master.try_clone_reader()?, pair.master.take_writer()?);
        let device = pair.master.tty_name().context("the terminal has no name")?;
        let kept = keepers.spawn_on_terminal(&device, command, folder, environment)?;

        let (input, unwritten) = mpsc::sync_channel::<Vec<u8>>(MAX_WAITING_INPUTS);
        thread::Builder::new()
            .spawn(move || unwritten.iter().try_for_each(|bytes| writer.write_all(&bytes)))?;
        let view = View {
            emulator: Emulator::new((size.cols, size.rows), input.clone()),
            holder,
            is_stale: true,
            // It follows the clock, so that a viewer cannot take a later terminal's version for one that it has seen.
            version: clock::now() * 1_000,
            drawn_at: Instant::now(),
            rows: Vec::new(),
            modes: Modes::default(),
        };
        let (news, killed) = Default::default();
        let pty =
            Arc::new(Self { master: Mutex::new(pair.master), input, view: Mutex::new(view), news, killed });
        let ((is_drained, drained), reading) = (oneshot::channel(), pty.clone());
        thread::Builder::new().spawn(move || (reading.read(reader), is_drained.send(())))?;
        Ok((pty, Process { kept, slave: pair.slave, drained }))
    }

    fn read(&self, mut reader: Box<dyn Read + Send>) {
        let mut buffer = [0; 4096];
        while let Ok(len @ 1..) = reader.read(&mut buffer) {
            let started = Instant::now();
            self.change(|view| view.emulator.feed(&buffer[..len]));
            // A flood gets half a core, and leaves the lock free for the other half.
            thread::sleep(started.elapsed());
        }
    }

    fn change(&self, change: impl FnOnce(&mut View)) {
        let mut view = lock(&self.view);
        change(&mut view);
        view.is_stale = true;
        self.news.send_modify(|_| {});
    }

    /// Returns the exit code once the program and all that it started have gone, and what the keeper said.
    pub async fn wait(&self, Process { kept, slave, drained }: Process) -> (Option<i32>, String) {
        let Kept { mut keeper, stdin: lifeline, stderr, .. } = kept;
        let code = tokio::select! {
            code = keeper.wait() => code,
            () = self.killed.cancelled() => (drop(lifeline), keeper.wait().await).1,
        };
        drop(slave);
        timeout(DRAIN_LIMIT, drained).await.ok();
        lock(&self.view).emulator.release(true);
        self.news.send_replace(true);
        (code, timeout(DRAIN_LIMIT, last_words(stderr)).await.unwrap_or_default())
    }

    /// The result resolves once it has gone.
    pub fn kill(&self) -> impl Future<Output = ()> + use<> {
        self.killed.cancel();
        let mut news = self.news.subscribe();
        async move { _ = news.wait_for(|has_ended| *has_ended).await }
    }

    pub fn handle(&self, tab: TabId, input: Input) {
        let is_holder = lock(&self.view).holder == tab;
        let write =
            |keys: String| _ = (keys.len() <= MAX_INPUT_LEN).then(|| self.input.try_send(keys.into()));
        match input {
            Input::Keys(keys) if is_holder => write(keys),
            Input::Password(keys) if is_holder && self.asks_password() => write(keys),
            Input::Resize(size) if is_holder => {
                let size = pty_size(size);
                self.change(|view| view.emulator.resize((size.cols, size.rows)));
                lock(&self.master).resize(size).ok();
            }
            Input::TakeOver => self.change(|view| (view.holder, view.version) = (tab, view.version + 1)),
            Input::Interrupt => write("\x03".into()),
            Input::Kill => self.killed.cancel(),
            Input::Keys(_) | Input::Password(_) | Input::Resize(_) => {}
        }
    }

    /// Echo is off, and the terminal still edits the line. A program that reads keys itself turns both off.
    fn asks_password(&self) -> bool {
        let modes =
            lock(&self.master).get_termios().map(|it| LocalModes::from_bits_retain(it.local_flags.bits()));
        modes.is_some_and(|modes| modes.contains(LocalModes::ICANON) && !modes.contains(LocalModes::ECHO))
    }

    pub fn look<T>(&self, look: impl FnOnce(&Emulator) -> T) -> T {
        look(&lock(&self.view).emulator)
    }

    /// Waits for a version other than `seen`. Absent once it has ended.
    pub async fn screen(&self, tab: &TabId, seen: u64) -> Option<Screen> {
        let (mut news, asked_at) = (self.news.subscribe(), Instant::now());
        while !*news.borrow_and_update() {
            let since_drawn = lock(&self.view).drawn_at.elapsed();
            sleep(FRAME_GAP.saturating_sub(since_drawn)).await;
            let screen = self.draw(tab, seen);
            if screen.version != seen || asked_at.elapsed() > LONGEST_WAIT {
                return Some(screen);
            }
            timeout(MODE_CHECK_PACE, news.changed()).await.ok();
        }
        None
    }

    fn draw(&self, tab: &TabId, seen: u64) -> Screen {
        let asks_password = self.asks_password();
        let view = &mut *lock(&self.view);
        let (is_released, modes) = (view.emulator.release(false), view.emulator.modes(asks_password));
        if std::mem::take(&mut view.is_stale) || is_released || modes != view.modes {
            (view.version, view.modes, view.drawn_at) = (view.version + 1, modes, Instant::now());
            let mut old = std::mem::take(&mut view.rows).into_iter();
            let dated = |row| old.next().filter(|(_, was)| *was == row).unwrap_or((view.version, row));
            view.rows = view.emulator.rows().into_iter().map(dated).collect();
        }
        let rows = view
            .rows
            .iter()
            .map(|(changed, row)| (*changed > seen || seen > view.version).then(|| row.clone()));
        Screen { version: view.version, rows: rows.collect(), modes, is_yours: view.holder == *tab }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminals_size_stays_within_its_limits() {
        let (least, most) = ((20, 2), (300, 120));
        for (asked, given) in [((19, 1), least), (least, least), (most, most), ((301, 121), most)] {
            let size = pty_size(asked);
            assert_eq!((size.cols, size.rows), given);
        }
    }
}
