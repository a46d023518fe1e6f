//! Describes a tool call as Gemini CLI recorded it, whether it is running now or ran in a terminal.

use pleat_protocol::document::{Format, ToolClass, ToolStatus};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    agents::{
        acp::{tools, wire},
        adapter::within,
        diff,
        event::{Call, CallResult, Edit, Event, Text},
        json::first_text,
    },
    attachments::returned_image,
};

pub const SHELL: &str = "run_shell_command";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RecordedCall {
    pub id: String,
    name: String,
    display_name: Option<String>,
    args: Value,
    status: String,
    /// The parts that the model was sent.
    result: Value,
    result_display: Display,
}

/// What its terminal shows. For a command that is a screen of styled cells, which is not worth keeping.
#[derive(Deserialize)]
#[serde(untagged)]
enum Display {
    Diff {
        #[serde(rename = "fileDiff")]
        patch: String,
    },
    Other(serde::de::IgnoredAny),
}

impl Default for Display {
    fn default() -> Self {
        Self::Other(serde::de::IgnoredAny)
    }
}

impl RecordedCall {
    /// A call is recorded when the model makes it, and again with its result.
    pub fn has_ended(&self) -> bool {
        matches!(self.status.as_str(), "success" | "error" | "cancelled")
    }

    pub fn describe(&self, folder: &str) -> Call {
        let field = |name: &str| self.args[name].as_str().unwrap_or_default().to_owned();
        let path = |name: &str| within(folder, &field(name));
        let (class, summary, shown) = match self.name.as_str() {
            SHELL => (ToolClass::Run, field("command"), Some(Text::new(Format::Command, field("command")))),
            "read_file" => (ToolClass::Read, path("file_path"), None),
            "list_directory" => (ToolClass::Read, path("dir_path"), None),
            "write_file" => {
                let edit = Edit::Write { path: field("file_path"), content: field("content") };
                (ToolClass::Edit, path("file_path"), Some(edit.bare_diff()))
            }
            "replace" => {
                let (old, new) = (field("old_string"), field("new_string"));
                let edit = Edit::Replace { path: field("file_path"), old, new, everywhere: false };
                (ToolClass::Edit, path("file_path"), Some(edit.bare_diff()))
            }
            "glob" | "grep_search" => (ToolClass::Search, field("pattern"), None),
            "google_web_search" => (ToolClass::Fetch, field("query"), None),
            "web_fetch" => (ToolClass::Fetch, field("url") + &field("prompt"), None),
            "invoke_agent" => {
                (ToolClass::Agent, field("agent_name"), Some(Text::new(Format::Markdown, field("prompt"))))
            }
            "update_topic" => (ToolClass::Other, field("title"), None),
            _ => (ToolClass::Other, first_text(&self.args).to_owned(), None),
        };
        // The summary of a plain read says all there is to say.
        let is_plain_read = class == ToolClass::Read && self.args.as_object().is_some_and(|it| it.len() == 1);
        let input = shown.or_else(|| tools::arguments(&self.args).filter(|_| !is_plain_read));
        Call { name: self.display_name.as_ref().unwrap_or(&self.name).clone(), class, summary, input }
    }

    pub fn result(&self) -> CallResult {
        let parts = || self.result.as_array().into_iter().flatten();
        let responses = || parts().map(|part| &part["functionResponse"]);
        // The results of the calls beside it may be listed too.
        let own = responses()
            .find(|it| it["id"] == self.id.as_str())
            .or(responses().next())
            .unwrap_or(&Value::Null);
        let said =
            own["response"]["output"].as_str().or(own["response"]["error"].as_str()).unwrap_or_default();
        let said = without_wrapper(said);
        let status = match self.status.as_str() {
            "success" => ToolStatus::Done,
            "error" if is_denial(said) => ToolStatus::Denied,
            "error" => ToolStatus::Failed,
            "cancelled" if said.contains("User denied") => ToolStatus::Denied,
            _ => ToolStatus::Stopped,
        };
        let mut result = CallResult::new(status, tools::plain(said));
        if let Display::Diff { patch } = &self.result_display {
            result.input = diff::from_patch(patch);
            // The model is sent the changed file again, which the diff shows better.
            result.output.take_if(|_| status == ToolStatus::Done);
        }
        let attached = parts().chain(own["parts"].as_array().into_iter().flatten());
        result.images =
            attached.filter_map(|part| returned_image(part["inlineData"]["data"].as_str()?.into())).collect();
        if self.name == SHELL {
            read_command_report(said, &mut result);
        }
        result
    }

    pub fn todos(&self) -> Option<Event> {
        let has_written = self.name == "write_todos" && self.status == "success";
        has_written.then(|| wire::read(self.args["todos"].clone()))?.map(tools::todos)
    }
}

pub fn is_denial(error: &str) -> bool {
    error.starts_with("Tool execution") && error.contains("denied by policy")
}

/// The tag that warns the model against what a tool returned.
fn without_wrapper(text: &str) -> &str {
    let inside = text.strip_prefix("<untrusted_context").and_then(|rest| rest.split_once(">\n"));
    inside.and_then(|(_, rest)| rest.strip_suffix("\n</untrusted_context>")).unwrap_or(text)
}

/// A command that ran counts as a success however it ended. Only the report to the model says how.
fn read_command_report(report: &str, result: &mut CallResult) {
    let Some(mut printed) = report.strip_prefix("Output: ") else {
        if report.starts_with("Command was automatically cancelled") {
            result.status = ToolStatus::Failed;
        } else if report.starts_with("Command was cancelled") {
            result.status = ToolStatus::Stopped;
        }
        return;
    };
    let [_, _, signal, code] =
        ["Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: "].map(|label| {
            let (before, last_line) = printed.rsplit_once('\n')?;
            last_line.strip_prefix(label).inspect(|_| printed = before)
        });
    result.output = tools::plain(printed).filter(|_| printed != "(empty)");
    if let Some(how) =
        code.map(|code| format!("Exit code {code}")).or(signal.map(|it| format!("Signal {it}")))
    {
        tools::fail(result, &how);
    }
}
