//! Turns Claude Code's permission requests into asks, and the user's answers into its decisions.

use pleat_protocol::document::{Answer, AskKind, Choice, Format, Question, QuestionOption};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    tools,
    wire::{CanUseTool, Decision},
};
use crate::agents::{
    adapter::within,
    event::{Asked, Key, Text, allow, denial, deny},
};

/// What must be remembered of a request until it is answered.
pub struct Permission {
    /// The choices that grant more than this one call, each with the update that does so.
    updates: Vec<(String, Value)>,
    /// The call's input and the questions in it, if the answers must go back within it.
    questions: Option<(Value, Vec<Question>)>,
}

impl Permission {
    pub fn ask(folder: &str, key: Key, request: CanUseTool) -> (Self, Asked) {
        let CanUseTool { tool_name, input, tool_use_id, decision_reason, permission_suggestions } = request;
        let text = |field: &str| input[field].as_str().map(str::to_owned);
        let mut asked = Asked {
            tool: tool_use_id,
            edit: tools::edit(&tool_name, &input),
            agent_said: text("description").or(decision_reason),
            ..Asked::new(key, "asks to use")
        };
        let mut suggestions = permission_suggestions.unwrap_or_default();
        let path = text("file_path").map(|path| within(folder, &path));

        if let ("Bash", Some(command)) = (tool_name.as_str(), text("command")) {
            let is_unconfined = input["dangerouslyDisableSandbox"] == true;
            asked.wants =
                if is_unconfined { "asks to run, outside its sandbox" } else { "asks to run" }.into();
            asked.detail = Some(Text::new(Format::Command, command));
        } else if let Some(edit) = &asked.edit {
            asked.wants = if tool_name == "Write" { "asks to write" } else { "asks to edit" }.into();
            asked.detail = Some(edit.bare_diff());
            asked.target = path;
        } else if tool_name == "Read" && path.is_some() {
            asked.wants = "asks to read".into();
            asked.target = path;
        } else if let ("ExitPlanMode", Some(plan)) = (tool_name.as_str(), text("plan")) {
            (asked.kind, asked.wants) = (AskKind::Plan, "has a plan".into());
            asked.detail = Some(Text::new(Format::Markdown, plan));
            asked.choices = vec![allow("Approve"), deny("Keep planning")];
            suggestions = vec![json!({ "type": "setMode", "mode": "acceptEdits", "destination": "session" })];
        } else if let ("AskUserQuestion", Some(questions)) = (tool_name.as_str(), questions(&input)) {
            (asked.kind, asked.wants) = (AskKind::Question, "asks".into());
            asked.questions = questions;
            asked.choices = vec![allow("Answer"), deny("Skip")];
            suggestions.clear();
        } else {
            asked.target = Some(tool_name);
            asked.detail = Some(Text::json(&input));
        }

        // The suggestions are alternatives, so each is a choice of its own. One we cannot explain is not offered.
        let mut updates = Vec::new();
        for suggestion in suggestions {
            if let Some((label, grants)) =
                Suggestion::deserialize(&suggestion).ok().and_then(Suggestion::explain)
            {
                let id = format!("suggestion-{}", updates.len());
                let choice =
                    Choice { id: id.clone(), label: label.into(), allows: true, grants: Some(grants) };
                asked.choices.insert(asked.choices.len() - 1, choice);
                updates.push((id, suggestion));
            }
        }
        let questions = (asked.kind == AskKind::Question).then(|| (input, asked.questions.clone()));
        (Self { updates, questions }, asked)
    }

    pub fn decide(self, answer: &Answer) -> Decision {
        let update = self.updates.into_iter().find(|(id, _)| *id == answer.choice).map(|(_, update)| update);
        if update.is_none() && answer.choice != allow("").id {
            return Decision::Deny { message: denial(answer) };
        }
        let updated_input = self.questions.and_then(|(mut input, questions)| {
            let answers = questions.into_iter().zip(&answer.replies).map(|(question, reply)| {
                let picked = reply
                    .picked
                    .iter()
                    .filter_map(|&option| Some(question.options.get(option)?.label.as_str()));
                let words: Vec<_> =
                    picked.chain([reply.text.trim()]).filter(|words| !words.is_empty()).collect();
                (question.text.clone(), words.join(", "))
            });
            input.as_object_mut()?.insert("answers".into(), answers.collect());
            Some(input)
        });
        Decision::Allow { updated_input, updated_permissions: update.into_iter().collect() }
    }
}

fn questions(input: &Value) -> Option<Vec<Question>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Asked {
        question: String,
        #[serde(default)]
        header: String,
        #[serde(default)]
        multi_select: bool,
        options: Vec<QuestionOption>,
    }
    let asked = Vec::<Asked>::deserialize(&input["questions"]).ok()?.into_iter();
    let question = |Asked { question, header, multi_select, options }| Question {
        header,
        text: question,
        multiple: multi_select,
        options,
    };
    Some(asked.map(question).collect())
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Suggestion {
    AddRules { rules: Vec<Rule>, behavior: String, destination: String },
    AddDirectories { directories: Vec<String>, destination: String },
    SetMode { mode: String, destination: String },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    tool_name: String,
    rule_content: Option<String>,
}

impl Suggestion {
    /// A label, and exactly what the choice grants.
    fn explain(self) -> Option<(&'static str, String)> {
        let (label, what, destination) = match self {
            Self::AddRules { rules, behavior, destination } if behavior == "allow" => {
                let rules = rules.into_iter().map(|rule| match rule.rule_content {
                    Some(content) => format!("{}({content})", rule.tool_name),
                    None => format!("every use of {}", rule.tool_name),
                });
                ("Don't ask again", format!("Allows {}", rules.collect::<Vec<_>>().join(", ")), destination)
            }
            Self::AddDirectories { directories, destination } => {
                ("Add the folder", format!("Lets it work in {}", directories.join(", ")), destination)
            }
            Self::SetMode { mode, destination } if mode == "acceptEdits" && destination == "session" => {
                let grants = "Lets it change files in its folders without asking, until you change the mode.";
                return Some(("Accept all edits", grants.to_owned()));
            }
            Self::AddRules { .. } | Self::SetMode { .. } => return None,
        };
        let scope = match destination.as_str() {
            "session" | "cliArg" => "until Claude Code next restarts",
            "localSettings" => "from now on in this project (.claude/settings.local.json)",
            "projectSettings" => "from now on, for everyone on this project (.claude/settings.json)",
            "userSettings" => "from now on, in every project (~/.claude/settings.json)",
            _ => return None,
        };
        Some((label, format!("{what}, {scope}.")))
    }
}
