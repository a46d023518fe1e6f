//! Strips a thread down to one side completion. Codex takes no limit for a reply.

use serde_json::{Value, json};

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

/// `params` are those of `thread/start`, and `servers` the names of the user's tool servers.
pub fn strip<'a>(params: &mut Value, system: &str, servers: impl Iterator<Item = &'a String>) {
    let config = &mut params["config"];
    SWITCHED_OFF.iter().for_each(|&key| config[key] = false.into());
    config["mcp_servers"] = servers.map(|name| (name, json!({"enabled": false}))).collect();
    (config["web_search"], config["project_doc_max_bytes"], config["notify"]) =
        ("disabled".into(), 0.into(), json!([]));
    // With no environment it has no files to read or patch.
    (params["ephemeral"], params["environments"]) = (true.into(), json!([]));
    (params["baseInstructions"], params["developerInstructions"]) = (system.into(), "".into());
    (params["sandbox"], params["approvalPolicy"]) = ("read-only".into(), "never".into());
}
