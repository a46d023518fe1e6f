//! Every component, drawn through the same checks as a real agent's calls.

use std::{
    fs,
    io::{self, Read, Write},
    os::unix::{fs::DirBuilderExt, net::UnixStream},
    path::{Path, PathBuf},
    time::Duration,
};

use pleat_protocol::message::encode;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    program::{Stage, Stopped, emit},
    showcase::{GREEN, SALES, bar_chart},
};
use crate::{
    agents::event::Event,
    components::desk::{Call, Greeting, Verdict},
    home::with_socket_path,
};

/// Pairs of a tool and its arguments.
const CALLS: &str = include_str!("gallery.json");

/// The demo reads none of the user's files, so its components take theirs from here.
pub fn workspace(state: &Path) -> PathBuf {
    state.join("demo")
}

/// The demo's line to the daemon, in place of a tool server.
pub struct Easel(UnixStream);

impl Easel {
    pub fn open(state: &Path, ticket: String) -> io::Result<Self> {
        let folder = workspace(state);
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        fs::write(folder.join("sales.png"), bar_chart(SALES, GREEN))?;
        fs::write(
            folder.join("last-year.png"),
            bar_chart(SALES.map(|height| height * 2 / 3), [130, 140, 150]),
        )?;
        let mut easel = Self(with_socket_path(state, |path| UnixStream::connect(path))?);
        easel.send(&Greeting { ticket })?;
        // The refusal shows that the daemon has read the greeting. A quick first turn could end before that, and be
        // told that it has no tool server.
        easel.call(&Call { tool: String::new(), arguments: String::new(), key: None })?.ok();
        Ok(easel)
    }

    fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let json = encode(message);
        self.0.write_all(&[&(json.len() as u32).to_be_bytes(), &json[..]].concat())
    }

    fn call(&mut self, call: &Call) -> io::Result<Verdict> {
        let mut len = [0; 4];
        self.send(call).and_then(|()| self.0.read_exact(&mut len))?;
        Ok(serde_json::from_reader((&self.0).take(u32::from_be_bytes(len).into()))?)
    }
}

pub fn show(stage: &mut Stage, _: &str) -> Result<(), Stopped> {
    if stage.easel.is_none() {
        return stage.say("Components are turned off in the settings.");
    }
    stage.say("Here is what an agent can draw. Pin one, sort the table, or press a button.")?;
    for (tool, arguments) in serde_json::from_str::<Vec<(String, Value)>>(CALLS).unwrap_or_default() {
        draw(stage, tool, &arguments)?;
    }
    for done in [120, 260, 380] {
        stage.pause(Duration::from_millis(400))?;
        let progress = json!({"id": "migration", "title": "Migration", "label": "Orders moved", "done": done, "total": 480, "unit": "rows"});
        draw(stage, "render_progress".into(), &progress)?;
    }
    Ok(())
}

fn draw(stage: &mut Stage, tool: String, arguments: &Value) -> Result<(), Stopped> {
    let key = stage.new_key();
    emit(&Event::Drawing { tool: key.clone(), parent: None, name: tool.clone() });
    let call = Call { tool, arguments: arguments.to_string(), key: Some(key) };
    match stage.easel.as_mut().ok_or(Stopped)?.call(&call).map_err(|_| Stopped)? {
        Ok(_) => stage.pause(Duration::from_millis(60)),
        Err(why) => stage.say(&format!("One could not be drawn: {why}")),
    }
}
