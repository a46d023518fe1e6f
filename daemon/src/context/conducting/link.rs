//! The two ways in which a conductor runs, on a thread or as a process, behind the same pair of queues.

use std::{path::PathBuf, time::Duration};

use futures_util::StreamExt;
use pleat_conductors::{
    BUILT_IN, Options,
    seat::Seat,
    wire::{Declaration, FromConductor, ToConductor},
};
use pleat_protocol::{limits::label, message::encode};
use tokio::{io::AsyncWriteExt, sync::mpsc, time::timeout};
use tokio_util::codec::FramedRead;

use crate::{
    context::{Handle, deeds::MAX_DIAL},
    home::expand_tilde,
    process::{Kept, Line, Lines, last_words},
};

pub const SUBCOMMAND: &str = "conductor";

const HELLO_LIMIT: Duration = Duration::from_secs(10);

/// A conductor that is this many messages behind, about a hundred requests, has stopped reading.
const MAX_UNREAD: usize = 512;

/// It ends once this, and every copy of `to`, is dropped.
pub struct Link {
    pub to: mpsc::Sender<ToConductor>,
    /// An error is its last word, and follows its name: "exited with code 1".
    from: mpsc::Receiver<Result<FromConductor, String>>,
}

impl Link {
    pub async fn start(handle: &Handle, id: &str) -> Result<Self, String> {
        let (daemon, config) = (&handle.daemon, handle.daemon.config());
        let ((to, told), (say, from)) = (mpsc::channel(MAX_UNREAD), mpsc::channel(1));
        let configured = config.conductors.get(id).cloned().unwrap_or_default();
        let command = match BUILT_IN.iter().find(|built_in| built_in.id == id) {
            Some(built_in) if !built_in.has_own_process => {
                let seat = Seat::new((built_in.make)(&Options::default()));
                let thread =
                    std::thread::Builder::new().name(SUBCOMMAND.into()).spawn(|| on_thread(seat, told, say));
                return thread
                    .map(|_| Self { to, from })
                    .map_err(|error| format!("It cannot be started: {error}."));
            }
            Some(_) => {
                let own = daemon.keepers.own_program().to_string_lossy().into_owned();
                [vec![own, SUBCOMMAND.into(), id.into(), "--".into()], configured.scorer].concat()
            }
            None => configured.command,
        };
        let Some((program, arguments)) = command.split_first() else {
            let added =
                config.conductors.iter().filter(|(_, it)| !it.command.is_empty()).map(|(id, _)| id.as_str());
            let known: Vec<_> = BUILT_IN.iter().map(|built_in| built_in.id).chain(added).collect();
            return Err(format!(
                "There is no conductor called {:?}. Use one of: {}.",
                label(id),
                known.join(", ")
            ));
        };
        // It needs no key, since the session's agent makes its completions.
        let environment = daemon.environments.for_folder("").await.without_secret_variables();
        let folder = daemon
            .home
            .config_file
            .parent()
            .filter(|folder| folder.is_dir())
            .map_or("/".into(), PathBuf::from);
        let kept = daemon.keepers.spawn(&expand_tilde(program.as_ref()), arguments, &folder, &environment);
        daemon.tasks.spawn(as_process(
            kept.map_err(|error| format!("It cannot be started: {error}."))?,
            told,
            say,
        ));
        Ok(Self { to, from })
    }

    pub async fn hello(&mut self) -> Result<Declaration, String> {
        match timeout(HELLO_LIMIT, self.next()).await {
            Ok(Ok(FromConductor::Hello(declared))) if declared.locks.tail > Some(MAX_DIAL) => {
                Err(format!("asks for a tail of over {MAX_DIAL} tokens"))
            }
            Ok(Ok(FromConductor::Hello(declared))) => {
                Ok(Declaration { label: label(&declared.label), ..declared })
            }
            Ok(Ok(_)) => Err("did not begin with a hello".into()),
            Ok(Err(why)) => Err(why),
            Err(_) => Err(format!("did not say hello within {} seconds", HELLO_LIMIT.as_secs())),
        }
    }

    pub async fn next(&mut self) -> Result<FromConductor, String> {
        self.from.recv().await.unwrap_or_else(|| Err("crashed".into()))
    }
}

fn on_thread(
    mut seat: Seat,
    mut told: mpsc::Receiver<ToConductor>,
    say: mpsc::Sender<Result<FromConductor, String>>,
) {
    let hello = seat.hello();
    let answers = std::iter::from_fn(|| told.blocking_recv()).flat_map(|message| seat.handle(message));
    std::iter::once(hello).chain(answers).try_for_each(|message| say.blocking_send(Ok(message))).ok();
}

async fn as_process(
    kept: Kept,
    mut told: mpsc::Receiver<ToConductor>,
    say: mpsc::Sender<Result<FromConductor, String>>,
) {
    let Kept { mut keeper, mut stdin, stdout, stderr } = kept;
    let said = tokio::spawn(last_words(stderr));
    let feed = async move {
        while let Some(message) = told.recv().await {
            // What it leaves unread is no reason to stop hearing it.
            stdin.write_all(&[encode(&message), vec![b'\n']].concat()).await.ok();
        }
    };
    let hear = async {
        let mut lines = FramedRead::new(stdout, Lines::default());
        while let Some(Ok(line)) = lines.next().await {
            let message = match line {
                Line::Whole(line) if line.trim().is_empty() => continue,
                Line::Whole(line) => serde_json::from_str(line.trim_start_matches('\u{feff}')).ok(),
                Line::TooLong => None,
            };
            say.send(message.ok_or_else(|| "sent a line that is no message of the protocol".into()))
                .await
                .ok();
        }
    };
    // Dropping its input ends it.
    tokio::select! {
        () = feed => {}
        () = hear => {}
        () = say.closed() => {}
    }
    let how = keeper.wait().await.map_or("was killed".into(), |code| format!("exited with code {code}"));
    let last_line = said.await.ok().and_then(|said| Some(label(said.trim().lines().last()?)));
    say.send(Err(last_line.map_or(how.clone(), |line| format!("{how}, saying {line:?}")))).await.ok();
}
