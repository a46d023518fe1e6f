//! Feeds arbitrary arguments to the tools that draw, for `tests/fuzz`. A panic is a finding.

use std::path::Path;

use pleat_protocol::component::{Props, TOOLS};

use super::{MAX_PROPS_LEN, prepare};
use crate::workspace::Workspace;

/// Gives them to every tool but the one for diagrams, whose parser is not ours and may panic on a thread of its own.
pub async fn arguments(scratch: &Path, arguments: &str) {
    let workspace = Workspace::new(scratch);
    for tool in TOOLS.iter().filter(|tool| tool.name != "render_diagram") {
        if let Ok(drawing) = prepare(&workspace, tool.name, arguments).await {
            assert!(drawing.props.len() <= MAX_PROPS_LEN, "it is over the limit");
            assert!(Props::read(tool.name, &drawing.props).is_some(), "the app cannot read what was stored");
        }
    }
}
