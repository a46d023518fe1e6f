//! Strips a thread down to one side completion. Codex takes no limit for a reply.

use std::{fs, io, path::PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::agents::{aside::Aside, event::Trouble};

pub const LIST_MODELS: &[&str] = &["debug", "models"];

/// Each would offer the model a tool, add to its prompt or run something of the user's.
const SWITCHED_OFF: &[&str] = &[
    "features.apps",
    "features.code_mode",
    "features.code_mode_only",
    "features.goals",
    "features.hooks",
    "features.image_generation",
    "features.memories",
    "features.multi_agent",
    "features.multi_agent_v2",
    "features.plugins",
    "features.request_permissions_tool",
    "features.shell_snapshot",
    "features.shell_tool",
    "features.sleep_tool",
    "features.standalone_web_search",
    "features.tool_suggest",
    "features.unified_exec",
    "features.view_image",
    "agents.enabled",
    "include_environment_context",
    "include_permissions_instructions",
    "skills.include_instructions",
    "tools.experimental_request_user_input.enabled",
    "tools.update_plan.enabled",
];

#[derive(Deserialize, Serialize)]
struct Catalogue {
    models: Vec<Map<String, Value>>,
}

/// Some tools come with a model, whatever the settings, so the thread gets a catalogue of models without them.
pub fn write_catalogue(aside: &Aside) -> Result<(), Trouble> {
    let write = || -> io::Result<()> {
        let mut catalogue: Catalogue = serde_json::from_slice(&aside.listing)?;
        for model in &mut catalogue.models {
            model.remove("tool_mode");
            model.insert("apply_patch_tool_type".into(), Value::Null);
            model.insert("experimental_supported_tools".into(), json!([]));
        }
        fs::write(catalogue_file(aside), serde_json::to_vec(&catalogue)?)
    };
    write().map_err(|error| {
        Trouble::new(format!("Codex's models could not be listed: {error}. Check `codex debug models`."))
    })
}

fn catalogue_file(aside: &Aside) -> PathBuf {
    aside.scratch.join("models.json")
}

/// `params` are those of `thread/start`, and `servers` the names of the user's tool servers.
pub fn strip<'a>(params: &mut Value, aside: &Aside, servers: impl Iterator<Item = &'a String>) {
    let config = &mut params["config"];
    SWITCHED_OFF.iter().for_each(|&key| config[key] = false.into());
    config["mcp_servers"] = servers.map(|name| (name, json!({"enabled": false}))).collect();
    (config["web_search"], config["project_doc_max_bytes"], config["notify"]) =
        ("disabled".into(), 0.into(), json!([]));
    config["model_catalog_json"] = catalogue_file(aside).to_string_lossy().into();
    (params["ephemeral"], params["environments"]) = (true.into(), json!([]));
    (params["baseInstructions"], params["developerInstructions"]) =
        (aside.request.system.as_str().into(), "".into());
    (params["sandbox"], params["approvalPolicy"]) = ("read-only".into(), "never".into());
}
