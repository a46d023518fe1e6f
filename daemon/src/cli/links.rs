//! `pleat`, `pleat open` and `pleat pair`: the commands that let a browser in.

use std::{
    env, fs,
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Context;
use pleat_protocol::{
    access::{Answer, Query},
    id::SessionId,
    link::{LINK_LIFETIME, Landing},
    message::{Reach, Reply, Request},
};
use qrcode::{EcLevel, QrCode, render::unicode::Dense1x2};
use tokio::time::timeout;

use super::{
    connection::{Connection, unexpected},
    print::{print, say},
    sessions::absolute,
    upgrade,
};
use crate::{clock, devices::links::NO_RELAY, home::Home};

const FIRST_RUN: &str = "Before you begin: each browser or phone that you pair has a shell on this computer, as you. \
    And text that an agent reads, in a file or on the web, can mislead it, so read what it asks before you allow it.";

const REDIRECT_PREFIX: &str = "open-";

struct Link {
    url: String,
    /// A sentence on how long it is good for.
    terms: String,
}

pub async fn start(home: &Home, dir: &Path, agent: Option<String>, no_open: bool) -> anyhow::Result<()> {
    anyhow::ensure!(
        dir.exists() || dir.components().count() != 1,
        "{0} is not a command, and the folder {0} does not exist. See `pleat --help`, or create it first.",
        dir.display()
    );
    let landing = Landing { folder: Some(absolute(dir)?), agent, ..Landing::default() };
    let mut connection = upgrade::offer(home, Connection::open(home).await?).await?;
    if connection.status().await?.devices == 0 {
        say(FIRST_RUN);
    }
    show(home, &request(&mut connection, landing).await?, !no_open)
}

pub async fn open(home: &Home, session: Option<SessionId>, print_only: bool) -> anyhow::Result<()> {
    let landing = Landing { session, ..Landing::default() };
    let link = request(&mut Connection::open(home).await?, landing).await?;
    if print_only { print(&link.url) } else { show(home, &link, true) }
}

/// On a terminal it stays, and renews the code until a device has paired.
pub async fn pair(home: &Home, session: Option<SessionId>, print_only: bool) -> anyhow::Result<()> {
    let (mut connection, query) = (Connection::open(home).await?, Query::Code { session });
    let stays = !print_only && io::stdout().is_terminal();
    loop {
        let Answer::Code(code) = connection.access(&query).await? else { anyhow::bail!(NO_RELAY) };
        if stays {
            // Clears the screen, so that no old code is there to be scanned.
            write!(io::stdout(), "\x1b[H\x1b[2J")?;
        }
        if !print_only {
            let squares = QrCode::with_error_correction_level(&code.url, EcLevel::L)?;
            // Ink stands for light, as it is on a dark terminal. Phones read the code either way round.
            print(&squares.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build())?;
            say(&format!(
                "Scan this with the device to pair. It gets a shell as you, so keep the code private. It runs the app \
                 that {} serves, so you are trusting that host too. {}",
                code.host,
                if stays {
                    "The code renews until you press Ctrl-C."
                } else {
                    "It works once, for a few minutes."
                },
            ));
        }
        code.problem.iter().for_each(|problem| say(problem));
        print(&code.url)?;
        if !stays {
            return Ok(());
        }
        if let Ok(name) = timeout(Duration::from_millis(code.renew_in), connection.next_pairing()).await {
            say(&format!("Paired {}.", name?));
            return Ok(());
        }
    }
}

async fn request(connection: &mut Connection, landing: Landing) -> anyhow::Result<Link> {
    let Reply::Link { url, expires_at } =
        connection.request(Request::Link { reach: Reach::Local, landing }).await?
    else {
        return Err(unexpected());
    };
    let lifetime = match expires_at.saturating_sub(clock::now()).div_ceil(1000) {
        seconds @ ..120 => format!("{seconds} seconds"),
        seconds => format!("{} minutes", (seconds + 30) / 60),
    };
    Ok(Link { url, terms: format!("It works once, for {lifetime}.") })
}

fn show(home: &Home, link: &Link, wants_browser: bool) -> anyhow::Result<()> {
    let advice = match wants_browser.then(|| launch_browser(home, &link.url)) {
        Some(Ok(())) => "Opening Pleat in your browser. If nothing appears, use this link.".to_owned(),
        Some(Err(error)) => format!("{error:#}. Open this link in a browser on this machine."),
        None => "Open this link in a browser on this machine.".to_owned(),
    };
    say(&format!("{advice} {}", link.terms));
    print(&link.url)
}

/// Any user can read a command line, so the browser is given a private file that redirects to the link.
fn launch_browser(home: &Home, url: &str) -> anyhow::Result<()> {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let chosen = env::var("BROWSER").ok().filter(|browser| !browser.is_empty());
    let is_wsl = is_set("WSL_DISTRO_NAME");
    let has_screen = cfg!(target_os = "macos") || is_wsl || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
    anyhow::ensure!(chosen.is_some() || has_screen, "There is no screen here to open a browser on");

    // Those browsers cannot read the file.
    let target = if is_wsl || is_snap(chosen.as_deref()) { url.into() } else { write_redirect(home, url)? };
    match chosen {
        Some(browser) => open::with_detached(target, browser),
        None => open::that_detached(target),
    }
    .context("No browser could be started")
}

fn is_snap(chosen: Option<&str>) -> bool {
    let default = || {
        let asked =
            std::process::Command::new("xdg-settings").args(["get", "default-web-browser"]).output().ok()?;
        Some(String::from_utf8_lossy(&asked.stdout).trim().to_owned()).filter(|name| !name.is_empty())
    };
    match chosen {
        Some(browser) => {
            Path::new(browser).file_name().is_some_and(|name| Path::new("/snap/bin").join(name).exists())
        }
        None => {
            default().is_some_and(|name| Path::new("/var/lib/snapd/desktop/applications").join(name).exists())
        }
    }
}

fn write_redirect(home: &Home, url: &str) -> anyhow::Result<PathBuf> {
    for file in fs::read_dir(&home.state)?.flatten() {
        let age = file.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
        let has_expired = age.is_some_and(|age| age > Duration::from_millis(LINK_LIFETIME));
        if has_expired
            && file
                .file_name()
                .to_str()
                .is_some_and(|name| name.starts_with(REDIRECT_PREFIX) && name.ends_with(".html"))
        {
            fs::remove_file(file.path()).ok();
        }
    }
    let mut file =
        tempfile::Builder::new().prefix(REDIRECT_PREFIX).suffix(".html").tempfile_in(&home.state)?;
    let url = html_escape::encode_double_quoted_attribute(url);
    write!(
        file,
        r#"<!doctype html><meta charset="utf-8"><meta name="color-scheme" content="dark light"><title>Pleat</title>
<meta http-equiv="refresh" content="0;url={url}"><a href="{url}">Open Pleat</a>"#
    )?;
    Ok(file.keep()?.1)
}
