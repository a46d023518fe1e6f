//! Turns a request for permission into an ask with the agent's own choices, and the answer into its outcome.

use pleat_protocol::document::{Choice, Format, ToolClass};
use serde_json::{Value, json};

use super::{
    dialect::Dialect,
    tools,
    wire::{PermissionOption, ToolCall},
};
use crate::agents::event::{Asked, Key, Text, allow, deny};

/// What must be remembered of a request until it is answered.
pub struct Permission {
    pub request: Value,
    pub tool: Key,
    /// Each choice, with the agent's id for it.
    options: Vec<(Choice, String)>,
}

impl Permission {
    pub fn ask(
        dialect: &dyn Dialect,
        folder: &str,
        request: Value,
        call: &ToolCall,
        offered: &[PermissionOption],
    ) -> (Self, Asked) {
        let described = dialect.describe(folder, call);
        let is_diff = |text: &Text| text.format == Format::Diff;
        // The request's own diff is of the whole file, where the call's arguments give a fragment.
        let detail = tools::describe(folder, call).input.filter(is_diff).or(described.input);
        let (wants, target) = match described.class {
            ToolClass::Run => ("asks to run", None),
            ToolClass::Edit => ("asks to edit", Some(described.summary)),
            ToolClass::Read => ("asks to read", Some(described.summary)),
            ToolClass::Fetch => ("asks to fetch", Some(described.summary)),
            _ => ("asks to use", Some(format!("{} {}", described.name, described.summary).trim().to_owned())),
        };
        let options = choices(dialect, call, offered);
        let mut asked = Asked {
            tool: Some(call.id.clone()),
            target,
            detail,
            agent_said: Some(call.text()).filter(|said| !said.is_empty()),
            choices: options.iter().map(|(choice, _)| choice.clone()).collect(),
            ..Asked::new(request.to_string(), wants)
        };
        // The user can always say no, and the agent then hears that the request was cancelled.
        if !asked.choices.iter().any(|choice| choice.id == deny("").id) {
            let place = asked.choices.partition_point(|choice| choice.allows);
            asked.choices.insert(place, deny("Deny"));
        }
        dialect.amend_ask(call, &mut asked);
        (Self { request, tool: call.id.clone(), options }, asked)
    }

    /// Whether `choice` lets the call run, and the answer that says so.
    pub fn decide(&self, choice: &str) -> (bool, Value) {
        match self.options.iter().find(|(offered, _)| offered.id == choice) {
            Some((choice, id)) => {
                (choice.allows, json!({"outcome": {"outcome": "selected", "optionId": id}}))
            }
            None => (false, cancelled()),
        }
    }
}

pub fn cancelled() -> Value {
    json!({"outcome": {"outcome": "cancelled"}})
}

/// An option is known by its kind, never by its id. One of an unknown kind is not offered.
fn choices(dialect: &dyn Dialect, call: &ToolCall, offered: &[PermissionOption]) -> Vec<(Choice, String)> {
    let mut choices = Vec::new();
    for kind in ["allow_once", "allow_always", "reject_once", "reject_always"] {
        for (rank, option) in offered.iter().filter(|option| option.kind == kind).enumerate() {
            let choice = match (kind, rank) {
                ("allow_once", 0) => allow("Allow"),
                ("reject_once", 0) => deny("Deny"),
                _ => {
                    let unknown = || {
                        let name = dialect.name();
                        format!("{name} does not tell Pleat what this covers, or for how long.")
                    };
                    let is_lasting = kind.ends_with("always");
                    Choice {
                        id: format!("{kind}-{rank}"),
                        label: option.name.clone(),
                        allows: kind.starts_with("allow"),
                        grants: is_lasting.then(|| dialect.grants(call, option).unwrap_or_else(unknown)),
                    }
                }
            };
            choices.push((choice, option.option_id.clone()));
        }
    }
    choices
}
