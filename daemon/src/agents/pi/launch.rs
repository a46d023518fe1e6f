//! pi's command line.

use std::path::Path;

use super::{Pi, bridge, messages::Messages, permissions::Permissions, settings::EFFORTS, startup::Startup};
use crate::agents::{
    adapter::{Launch, Start},
    event::Trouble,
};
use crate::components::{SERVER_NAME, server::GUIDANCE};

/// No project extension, tool server or download should run just because a picker was opened.
const MENU_FLAGS: &[&str] = &["--no-approve", "--no-mcp", "--no-session", "--offline"];

/// What a trusted project adds to the menu without running any of its code.
const PROJECT_TEXTS: &[(&str, &str)] =
    &[("--prompt-template", ".pi/prompts"), ("--skill", ".pi/skills"), ("--skill", ".agents/skills")];

pub fn start(start: &Start<'_>) -> Result<Launch, Trouble> {
    let bridge = bridge::install(start.own_files).map_err(|error| {
        Trouble::new(format!(
            "Pleat could not write its extension for pi in {}: {error}. Fix that, then send the prompt again.",
            start.own_files.display()
        ))
    })?;
    let bridge = bridge.to_string_lossy();
    let mut arguments = vec!["--mode", "rpc", "--extension", &bridge];
    if start.for_menu {
        arguments.extend(MENU_FLAGS);
        let is_there = |path| start.is_trusted && Path::new(start.folder).join(path).is_dir();
        arguments.extend(PROJECT_TEXTS.iter().filter(|(_, path)| is_there(path)).flat_map(|&(a, b)| [a, b]));
    } else {
        arguments.push(if start.is_trusted { "--approve" } else { "--no-approve" });
        arguments.extend(start.aside.iter().flat_map(|_| ["--no-mcp", "--no-session"]));
    }
    let local_model = start.local_model.map(|local| format!("{}/{}", bridge::LOCAL_PROVIDER, local.name));
    let options = [
        ("--model", local_model.as_deref().or(start.chosen.model.as_deref())),
        ("--thinking", start.chosen.effort.as_deref().filter(|effort| EFFORTS.contains(effort))),
        // `--session` would exit if the record has gone, and ask on standard input if it has moved.
        ("--session-id", start.resume.map(|resume| resume.conversation.as_str())),
    ];
    arguments.extend(options.into_iter().filter_map(|(flag, value)| Some([flag, value?])).flatten());

    let tools = start.tools.map(|server| {
        let guidance = server.offer.draws.then_some(GUIDANCE);
        serde_json::json!({"name": SERVER_NAME, "server": server, "guidance": guidance}).to_string()
    });
    let mut permissions =
        Permissions::new(start.folder, start.environment.home(), start.chosen.mode.as_deref());
    permissions.forbidden = start.own_folders();
    let pi = Pi {
        startup: Some(Startup::new(start.resume.cloned())),
        permissions,
        messages: Messages::new(start.folder),
        ..Pi::default()
    };
    Ok(Launch {
        arguments: arguments.into_iter().map(Into::into).collect(),
        environment: bridge::environment(start.environment, start.local_model)
            .with("PLEAT_TOOLS", tools.as_deref()),
        adapter: Box::new(pi),
    })
}
