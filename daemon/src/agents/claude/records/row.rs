//! One line of a transcript, and what it says to a person. Much that has the user's role is not the user's words.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    agents::{
        claude::{
            context::{ANNOUNCEMENT, KEPT_ORIGINAL, MARKER},
            wire::{Block, Body, Content, Message, ResultMeta},
        },
        event::File,
    },
    attachments::returned_image,
};

/// Text that begins with one of these was put there by Claude Code or an editor.
const INJECTED: &[&str] = &["<system-reminder>", "<task-notification>", "<local-command-caveat>", "<ide_"];

const PRINTED: &[&str] = &["local-command-stdout", "local-command-stderr", "bash-stdout", "bash-stderr"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Row {
    pub r#type: String,
    subtype: Option<String>,
    pub uuid: Option<String>,
    pub parent_uuid: Option<String>,
    /// Leads from a compaction back to what it summarises.
    pub logical_parent_uuid: Option<String>,
    pub timestamp: Option<String>,
    pub cwd: Option<String>,
    pub is_sidechain: Option<bool>,
    /// The first row with this content, if a hook has answered a compaction with it.
    pub copy_of: Option<String>,
    row_source: Option<String>,
    prompt_source: Option<String>,
    plugin_row: Option<PluginRow>,
    compact_metadata: Option<Compaction>,
    /// A reply names its request, whose row has that id and names its system prompt and tools.
    pub request_ref: Option<String>,
    pub id: Option<String>,
    pub shape_hash: Option<String>,
    pub is_meta: Option<bool>,
    pub is_compact_summary: Option<bool>,
    is_api_error_message: Option<bool>,
    pub message: Option<Body>,
    attachment: Option<Attachment>,
    content: Option<Content>,
    tool_use_result: Value,
    tool_denial_kind: Option<String>,
    pub custom_title: Option<String>,
    pub ai_title: Option<String>,
    pub leaf_uuid: Option<String>,
    pub rewound: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attachment {
    r#type: String,
    prompt: Option<Content>,
    command_mode: Option<String>,
    is_meta: Option<bool>,
}

#[derive(Deserialize)]
struct PluginRow {
    name: Option<String>,
    #[serde(default)]
    data: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Compaction {
    preserved_messages: Option<Preserved>,
}

/// The rows that a compaction keeps, and the one that it puts them after.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Preserved {
    pub anchor_uuid: Option<String>,
    pub uuids: Vec<String>,
}

pub enum Said {
    Prompt(String),
    /// A slash command or a shell command, as the user typed it.
    Command(String),
    /// What such a command printed.
    Printed(String),
    Reply,
    Results,
    Stopped,
    Failed(String),
    Compacted,
    /// The command by which Pleat has the conversation rewritten.
    Steered,
    Nothing,
}

impl Row {
    pub fn said(&self) -> Said {
        let has_results = self.blocks().iter().any(|block| matches!(block, Block::ToolResult { .. }));
        match (self.r#type.as_str(), self.subtype.as_deref()) {
            ("assistant", _) if self.is_api_error_message == Some(true) => Said::Failed(self.words()),
            ("assistant", _) if !self.is_synthetic() => Said::Reply,
            ("user", _) if has_results => Said::Results,
            ("system", Some("compact_boundary")) => Said::Compacted,
            _ if self.is_meta == Some(true) || self.is_compact_summary == Some(true) => Said::Nothing,
            _ if self.is_made_by_hook() => Said::Nothing,
            ("user" | "attachment", _) | ("system", Some("local_command")) => self.typed(),
            _ => Said::Nothing,
        }
    }

    fn is_synthetic(&self) -> bool {
        self.message.as_ref().is_some_and(|body| body.model.as_deref() == Some("<synthetic>"))
    }

    /// A reply that a hook has made looks like one that Claude Code has.
    pub fn is_made_by_hook(&self) -> bool {
        self.row_source.as_deref() == Some("hook") && self.prompt_source.is_none()
            || self.is_synthetic() && self.is_api_error_message != Some(true)
    }

    pub fn announces_rewrite(&self) -> bool {
        self.plugin_row.as_ref().is_some_and(|row| row.name.as_deref() == Some(ANNOUNCEMENT))
    }

    /// The id of a result's row, and what that said before the plugin folded it.
    pub fn kept_original(&self) -> Option<(&str, &str)> {
        let row = self.plugin_row.as_ref().filter(|row| row.name.as_deref() == Some(KEPT_ORIGINAL))?;
        row.data["row"].as_str().zip(row.data["text"].as_str())
    }

    pub fn preserved(&self) -> Preserved {
        self.compact_metadata.as_ref().and_then(|it| it.preserved_messages.clone()).unwrap_or_default()
    }

    pub fn attachment_type(&self) -> Option<&str> {
        self.attachment.as_ref().map(|attachment| attachment.r#type.as_str())
    }

    pub fn blocks(&self) -> &[Block] {
        if let Some(Content::Blocks(blocks)) = self.content() { blocks } else { &[] }
    }

    pub fn files(&self) -> Vec<File> {
        let image = |block: &Block| match block {
            Block::Image { source } => returned_image(source.data.clone()?),
            _ => None,
        };
        self.blocks().iter().filter_map(image).collect()
    }

    /// As the live stream would have carried it.
    pub fn into_message(self) -> Option<Message> {
        let meta = |block: &Block| match block {
            Block::ToolResult { tool_use_id, .. } => Some(ResultMeta {
                id: tool_use_id.clone(),
                non_execution_kind: self.tool_denial_kind.clone(),
                call_ended: None,
            }),
            _ => None,
        };
        Some(Message {
            tool_result_meta: self.blocks().iter().filter_map(meta).collect(),
            message: self.message?,
            uuid: self.uuid,
            tool_use_result: self.tool_use_result,
            parent_tool_use_id: None,
            error: None,
            session_id: None,
            local_command_outcome: None,
        })
    }

    pub fn content(&self) -> Option<&Content> {
        // A prompt that joins a running turn is kept as an attachment.
        let joined = self.attachment.as_ref().filter(|attachment| {
            attachment.r#type == "queued_command"
                && attachment.is_meta != Some(true)
                && attachment.command_mode.as_deref().is_none_or(|mode| mode == "prompt")
        });
        let message = self.message.as_ref().map(|body| &body.content);
        message.or(joined.and_then(|attachment| attachment.prompt.as_ref())).or(self.content.as_ref())
    }

    fn words(&self) -> String {
        let whole = if let Some(Content::Text(text)) = self.content() { Some(text) } else { None };
        let parts = self.blocks().iter().filter_map(|block| match block {
            Block::Text { text } => Some(text),
            _ => None,
        });
        let texts = whole.into_iter().chain(parts).map(|text| text.trim());
        texts.filter(|text| !INJECTED.iter().any(|tag| text.starts_with(tag))).collect::<Vec<_>>().join("\n")
    }

    fn typed(&self) -> Said {
        let words = self.words();
        let opens_with = |tag: &str| words.strip_prefix('<').is_some_and(|rest| rest.starts_with(tag));
        if words.starts_with("[Request interrupted by user") {
            Said::Stopped
        } else if let Some(name) = inside(&words, "command-name").filter(|_| opens_with("command-")) {
            let arguments = inside(&words, "command-args").unwrap_or_default();
            match (name, arguments) {
                ("/compact", MARKER) => Said::Steered,
                _ => Said::Command(format!("{name} {arguments}").trim_end().to_owned()),
            }
        } else if let Some(command) = inside(&words, "bash-input").filter(|_| opens_with("bash-input")) {
            Said::Command(format!("!{command}"))
        } else if PRINTED.iter().any(|tag| opens_with(tag)) {
            let parts = PRINTED.iter().filter_map(|tag| inside(&words, tag)).filter(|part| !part.is_empty());
            let printed = parts.collect::<Vec<_>>().join("\n");
            if printed.is_empty() { Said::Nothing } else { Said::Printed(printed) }
        } else if words.is_empty() && !self.blocks().iter().any(|block| matches!(block, Block::Image { .. }))
        {
            Said::Nothing
        } else {
            Said::Prompt(words)
        }
    }
}

fn inside<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{tag}>"))?.1.rsplit_once(&format!("</{tag}>"))?.0.trim())
}
