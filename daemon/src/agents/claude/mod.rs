//! Claude Code, driven through stream-json and its control channel, as one process that stays warm.

mod aside;
mod asks;
mod background;
mod blocks;
mod context;
mod failures;
mod local;
mod messages;
mod prompts;
mod records;
mod settings;
mod todos;
mod tools;
mod wire;

use std::collections::HashMap;

use pleat_protocol::{
    document::{Level, Progress, Setting},
    menu::Abilities,
};
use serde::Deserialize;
use serde_json::Value;

pub use self::records::home;
use self::{
    asks::Permission,
    background::Background,
    blocks::Blocks,
    context::Steering,
    prompts::Prompts,
    settings::Settings,
    wire::{AgentRequest, ControlAnswer, FromAgent, OurRequest, OurResponse, System, ToAgent, TurnResult},
};
use super::{
    Profile, Program, SignIn,
    adapter::{Adapter, Launch, Output, Start},
    event::{Ending, Event, Instruction, Key, TodoChange, Trouble},
    route::Rewriting,
};
use crate::components::{SERVER_NAME, desk::ServerCommand};

pub const PROFILE: Profile = Profile {
    id: "claude",
    name: "Claude Code",
    abilities: Abilities {
        steer: true,
        rewind: true,
        restore_files: true,
        attachments: true,
        pdf: true,
        deny_reason: true,
        deny_rules: true,
        effort: true,
        commands: true,
        todos: true,
        questions: true,
        plan_approval: true,
        subagents: true,
        background_tasks: true,
        cost: true,
        local_models: true,
        terminal_sessions: true,
    },
    program: Some(Program {
        command: "claude",
        install: Some("npm install -g @anthropic-ai/claude-code"),
        config_variable: Some("CLAUDE_CONFIG_DIR"),
        sign_in: Some(SignIn {
            command: "claude auth login",
            advice: "Run `claude auth login` in a terminal, or set ANTHROPIC_API_KEY before you run `pleat`.",
        }),
    }),
    start,
    records: Some(records::RECORDS),
    route: Some(context::ROUTE),
};

const FLAGS: &[&str] = &[
    "--print",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    "--replay-user-messages",
    "--forward-subagent-text",
    "--thinking-display=summarized",
    // Without this, whatever would ask is denied.
    "--permission-prompt-tool=stdio",
];

/// No hook or tool server should run just because a picker was opened, or for a side completion.
const MENU_FLAGS: &[&str] = &["--strict-mcp-config", r#"--settings={"disableAllHooks":true}"#];

/// Run headless, it keeps no copies to undo its edits with, and gives most models no todo list.
const VARIABLES: &[(&str, &str)] =
    &[("CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING", "1"), ("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1")];

/// Claude Code tries a refused key ten times, over minutes. An expired login is renewed by the second.
const MAX_LOGIN_RETRIES: u32 = 3;

/// The rule for reading covers searching too.
fn deny_rules(folder: &str) -> [String; 2] {
    // Each of these means something in a pattern or a rule, so any one character stands in for it.
    let pattern = folder.replace(['*', '[', ']', '(', ')', '\\', ','], "?");
    ["Read", "Edit"].map(|tool| format!("--disallowedTools={tool}(/{pattern}/**)"))
}

fn start(start: &Start<'_>) -> Result<Launch, Trouble> {
    let fixed = FLAGS
        .iter()
        .chain(MENU_FLAGS.iter().filter(|_| start.for_menu || start.aside.is_some()))
        .map(|&flag| flag.to_owned());
    let mut arguments: Vec<_> = fixed.chain(settings::flags(start.chosen)).collect();
    let branch_at = start.resume.and_then(|resume| resume.branch_at.clone());
    arguments.extend(start.resume.map(|resume| format!("--resume={}", resume.conversation)));
    if let Some(bookmark) = &branch_at {
        arguments.extend(["--fork-session".to_owned(), format!("--resume-session-at={bookmark}")]);
    }
    if let Some(ServerCommand { command, args, .. }) = start.tools {
        let servers = serde_json::json!({"mcpServers": {SERVER_NAME: {"command": command, "args": args, "alwaysLoad": true}}});
        arguments.extend([format!("--mcp-config={servers}"), format!("--allowedTools=mcp__{SERVER_NAME}")]);
    }
    arguments.extend(start.own_folders().iter().flat_map(|folder| deny_rules(folder)));
    let mut environment = start.environment.or_else(VARIABLES);
    if let Some(local) = start.local_model {
        arguments.extend(local::FLAGS.iter().map(|&flag| flag.to_owned()));
        environment = local::environment(&environment, local);
    }
    if let Some(aside) = start.aside {
        arguments.extend(aside::flags(aside));
        environment = aside::environment(&environment, aside);
    }
    let steering = start.door.map(|door| Steering::start(start, door, &mut arguments, &mut environment));
    let claude = Claude {
        steering: steering.transpose()?,
        folder: start.folder.to_owned(),
        is_local: start.local_model.is_some(),
        is_branching: branch_at.is_some(),
        ..Claude::default()
    };
    Ok(Launch { arguments, environment, adapter: Box::new(claude) })
}

#[derive(Default)]
struct Claude {
    folder: String,
    is_local: bool,
    /// Whether it has yet to find the point that it is to branch off at.
    is_branching: bool,
    is_ready: bool,
    steering: Option<Steering>,
    prompts: Prompts,
    blocks: Blocks,
    settings: Settings,
    background: Background,
    permissions: HashMap<Key, Permission>,
    /// The name and input of each call in progress that will change the todo list if it succeeds.
    todo_calls: HashMap<Key, (String, Value)>,
    /// Whether there is a conversation that a terminal could resume.
    has_record: bool,
    was_cleared: bool,
    /// Whether this turn's prompt is a slash command. It may be `/model` or `/effort`.
    ran_a_command: bool,
    /// The kind of error that the model's provider gave in this turn.
    api_error: Option<String>,
    /// Whether we interrupted this turn ourselves, because its login keeps being refused.
    gave_up_on_login: bool,
    /// The latest warning about usage limits, which is repeated with every request.
    rate_limit: Option<Event>,
    /// Our control requests that await an answer, by id.
    sent: HashMap<String, Sent>,
    requests_made: u64,
}

enum Sent {
    Initialize,
    Settings {
        after_command: bool,
    },
    ContextUsage,
    Choice(Setting),
    TaskOutput {
        task: String,
    },
    RestoreFiles,
    /// Its effect shows in other lines.
    Other,
}

impl Adapter for Claude {
    fn own_tool_prefix(&self) -> Option<&'static str> {
        Some("mcp__pleatui__")
    }

    fn begin(&mut self, out: &mut Output) {
        let hooks = self.steering.as_ref().map(Steering::hooks);
        // With that flag, Stop ends the turn and leaves background subagents at their work.
        self.request(Sent::Initialize, OurRequest::Initialize { per_task_stop_affordance: true, hooks }, out);
    }

    fn handle_line(&mut self, line: &str, out: &mut Output) {
        let line = FromAgent::parse(line);
        if self.steering.as_mut().is_some_and(|steering| steering.handle_line(&line, out)) {
            return;
        }
        match line {
            FromAgent::StreamEvent(stream) => self.blocks.handle_stream(stream, out),
            FromAgent::Assistant(message) => self.handle_assistant(message, out),
            FromAgent::User(message) => self.handle_user(message, out),
            FromAgent::CommandLifecycle { command_uuid, state } => match state.as_str() {
                "started" => self.prompts.handle_started(&command_uuid, out),
                "cancelled" => self.prompts.handle_cancelled(&command_uuid, out),
                _ => {}
            },
            FromAgent::System(system) => self.handle_system(system, out),
            FromAgent::Result(result) => self.handle_result(result, out),
            FromAgent::RateLimitEvent { rate_limit_info } => {
                let notice = failures::explain_rate_limit(&rate_limit_info);
                if std::mem::replace(&mut self.rate_limit, notice.clone()) != notice {
                    out.events.extend(notice);
                }
            }
            FromAgent::ControlRequest { request_id, request } => {
                self.handle_request(request_id, request, out)
            }
            FromAgent::ControlCancelRequest { request_id } => {
                self.permissions.remove(&request_id);
                out.emit(Event::AskWithdrawn { ask: request_id });
            }
            FromAgent::ControlResponse { response } => self.handle_answer(response, out),
            FromAgent::ConversationReset => {
                self.was_cleared = true;
                out.events.extend([
                    Event::ContextUsed { tokens: 0 },
                    Event::Todos(TodoChange::Replace(Vec::new())),
                ]);
                out.notice(
                    None,
                    Level::Info,
                    "The conversation was cleared. The model no longer sees what is above.",
                );
            }
            FromAgent::Unreadable => out.unreadable(PROFILE.name),
            FromAgent::Other => {}
        }
    }

    fn handle_instruction(&mut self, instruction: Instruction, out: &mut Output) {
        match instruction {
            Instruction::Prompt { prompt, text, files } => {
                self.ran_a_command |= text.trim_start().starts_with('/');
                self.prompts.send(prompt, text, files, out);
            }
            // A prompt that has not been taken up yet goes too, or it would start a turn straight after Stop.
            Instruction::Interrupt => {
                if let Some(steering) = &mut self.steering {
                    steering.was_interrupted = true;
                }
                self.request(Sent::Other, OurRequest::Interrupt { cancel_queued: true }, out)
            }
            Instruction::Answer { ask, answer } => {
                if let Some(permission) = self.permissions.remove(&ask) {
                    let response =
                        OurResponse::Success { request_id: &ask, response: permission.decide(&answer) };
                    out.write(&ToAgent::ControlResponse { response });
                }
            }
            Instruction::Choose { setting, value } => {
                self.request(Sent::Choice(setting), settings::change(setting, value), out);
            }
            Instruction::StopTask { task } => {
                self.request(Sent::Other, OurRequest::StopTask { task_id: task }, out)
            }
            Instruction::RestoreFiles { prompt } => {
                self.request(Sent::RestoreFiles, OurRequest::RewindFiles { user_message_id: prompt }, out);
            }
        }
    }

    fn rewriting(&self) -> Rewriting {
        let steering = self.steering.as_ref().filter(|_| self.is_ready && self.prompts.is_between_turns());
        steering.map_or(Rewriting::NotNow, Steering::state)
    }

    fn begin_rewrite(&mut self, out: &mut Output) {
        self.steering.iter_mut().for_each(|steering| steering.begin_rewrite(out));
    }

    fn poll_rewritten(&mut self) -> Option<Result<(), String>> {
        self.steering.as_mut()?.outcome.take()
    }
}

impl Claude {
    fn handle_system(&mut self, system: System, out: &mut Output) {
        match system {
            // It comes with every turn, by when there is a conversation on disk to resume.
            System::Init { session_id, permission_mode } => {
                self.is_branching = false;
                out.events.extend(session_id.map(|id| Event::Conversation { id }));
                self.settings.handle_mode(permission_mode, out);
            }
            System::Status { status, permission_mode } => {
                self.settings.handle_mode(permission_mode, out);
                let activity = match status.as_deref() {
                    Some("requesting") => "waiting for the model",
                    Some("compacting") => "compacting the conversation",
                    _ => return,
                };
                self.prompts.handle_activity(out);
                out.emit(Event::Activity { text: activity.into() });
            }
            System::CommandsChanged { commands } => self.settings.handle_commands(commands, out),
            System::ApiRetry(retry) => {
                out.notice(Some("retry"), Level::Warning, failures::explain_retry(&retry));
                if retry.error_status == Some(401)
                    && retry.attempt >= MAX_LOGIN_RETRIES
                    && !self.gave_up_on_login
                {
                    self.gave_up_on_login = true;
                    self.handle_instruction(Instruction::Interrupt, out);
                }
            }
            System::CompactBoundary { compact_metadata } => {
                out.events.extend(compact_metadata.post_tokens.map(|tokens| Event::ContextUsed { tokens }));
                out.compacted();
            }
            System::BackgroundTasksChanged { tasks } => self.background.handle_list(tasks, out),
            System::TaskStarted { task_id, tool_use_id, task_type } => {
                self.background.handle_started(task_id, tool_use_id, &task_type);
            }
            System::TaskProgress { tool_use_id: tool, description, usage } => {
                out.emit(Event::Progress {
                    tool,
                    progress: Progress { calls: usage.tool_uses, activity: description },
                });
            }
            System::TaskNotification { task_id, status, summary } => {
                if self.background.handle_ended(&task_id, &status, summary, out) {
                    self.request(
                        Sent::TaskOutput { task: task_id.clone() },
                        OurRequest::GetTaskOutput { task_id },
                        out,
                    );
                }
            }
            System::Informational { content, level } => {
                out.quote(
                    if level.as_deref() == Some("warning") { Level::Warning } else { Level::Info },
                    content,
                );
            }
            System::Refusal { content } => out.quote(Level::Warning, content),
            System::Other => {}
        }
    }

    fn handle_result(&mut self, result: TurnResult, out: &mut Output) {
        let cannot_branch =
            self.is_branching && result.errors.iter().any(|error| error.contains("message.uuid"));
        if cannot_branch || result.startup_failure_reason.as_deref() == Some("resume_target_not_found") {
            return out.emit(Event::ConversationLost);
        }
        out.events.extend(
            result.session_id.clone().filter(|_| !result.is_error).map(|id| Event::Conversation { id }),
        );
        if std::mem::take(&mut self.was_cleared) {
            out.emit(Event::Bookmark { at: None });
        }
        for spent in result.model_usage_since_last_result.iter().flat_map(HashMap::values) {
            // It prices a local model as one of Anthropic's.
            let cost = spent.cost_usd.filter(|_| !self.is_local);
            out.emit(Event::Spent {
                input_tokens: spent.input(),
                output_tokens: spent.output_tokens,
                cost_micro_usd: cost.map(|dollars| (dollars * 1e6).round() as u64),
            });
        }
        self.blocks.forget();
        let after_command = std::mem::take(&mut self.ran_a_command);
        self.request(Sent::Settings { after_command }, OurRequest::GetSettings, out);

        let ends_turn = self.prompts.handle_result(&result, out);
        let api_error = self.api_error.take();
        // An interrupt looks like an error, and an error can call itself a success.
        let ending = if std::mem::take(&mut self.gave_up_on_login) {
            Ending::Failed(failures::refused_login(None))
        } else if result.terminal_reason.as_deref().is_some_and(|reason| reason.starts_with("aborted")) {
            Ending::Stopped
        } else if result.is_error {
            Ending::Failed(failures::explain(result, api_error.as_deref()))
        } else {
            Ending::Completed
        };
        match ending {
            ending if ends_turn => out.emit(Event::TurnEnded(ending)),
            Ending::Failed(trouble) => out.quote(Level::Error, trouble.agent_said.unwrap_or(trouble.message)),
            Ending::Completed | Ending::Stopped => {}
        }
    }

    fn handle_request(&mut self, id: String, request: AgentRequest, out: &mut Output) {
        if let AgentRequest::CanUseTool(request) = request {
            let (permission, asked) = Permission::ask(&self.folder, id.clone(), *request);
            self.permissions.insert(id, permission);
            return out.emit(Event::Asked(Box::new(asked)));
        }
        // It would wait for ever without an answer.
        let response = OurResponse::Error { request_id: &id, error: "Pleat does not support this request" };
        out.write(&ToAgent::ControlResponse { response });
        out.declined(PROFILE.name);
    }

    fn request(&mut self, sent: Sent, request: OurRequest, out: &mut Output) {
        self.requests_made += 1;
        let id = format!("pleat-{}", self.requests_made);
        out.write(&ToAgent::ControlRequest { request_id: &id, request });
        self.sent.insert(id, sent);
    }

    fn handle_answer(
        &mut self,
        ControlAnswer { request_id, response, error }: ControlAnswer,
        out: &mut Output,
    ) {
        match self.sent.remove(&request_id) {
            Some(Sent::Initialize) => {
                let handshake = Deserialize::deserialize(response).unwrap_or_default();
                if self.settings.handle_handshake(handshake, out) {
                    return out.emit(Event::TurnEnded(Ending::Failed(failures::signed_out(None))));
                }
                self.request(Sent::Settings { after_command: false }, OurRequest::GetSettings, out);
                self.is_ready = true;
                // Prompts work even if it has refused.
                out.emit(Event::Ready);
            }
            Some(Sent::Settings { after_command }) => {
                if let Ok(applied) = Deserialize::deserialize(&response["applied"])
                    && self.settings.handle_applied(applied, after_command, out)
                {
                    self.request(Sent::ContextUsage, OurRequest::GetContextUsage { detail: "summary" }, out);
                }
            }
            Some(Sent::ContextUsage) => {
                out.events
                    .extend(response["maxTokens"].as_u64().map(|tokens| Event::ContextWindow { tokens }));
            }
            Some(Sent::Choice(setting)) => {
                if let Some(error) = error {
                    self.settings.handle_refusal(setting, error, out);
                }
                self.request(Sent::Settings { after_command: false }, OurRequest::GetSettings, out);
            }
            Some(Sent::TaskOutput { task }) => {
                self.background.handle_output(&task, Deserialize::deserialize(response).ok(), out);
            }
            Some(Sent::RestoreFiles) => {
                out.emit(Event::FilesRestored { restored: response["canRewind"] == true })
            }
            Some(Sent::Other) | None => {}
        }
    }
}

#[cfg(test)]
mod tests;
