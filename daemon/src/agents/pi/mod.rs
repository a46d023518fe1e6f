//! pi, driven through its RPC mode and our bridge extension, as one process that stays warm.
//!
//! Invariant: no command is sent that rewrites the user's `settings.json`, as `set_auto_retry` and its like do.

mod aside;
mod bridge;
mod context;
mod dialogs;
mod failures;
mod launch;
mod messages;
mod permissions;
mod records;
mod settings;
mod startup;
pub mod terminal;
mod tools;
mod turn;
mod wire;

use std::collections::{HashMap, VecDeque};

use pleat_conductors::wire::Completion;
use pleat_protocol::{
    context::Plan,
    document::{Level, Setting},
    id::EntryId,
    menu::Abilities,
};

use self::{
    context::Hook,
    dialogs::Dialogs,
    messages::Messages,
    permissions::Permissions,
    settings::Settings,
    startup::Startup,
    turn::Turn,
    wire::{Command, FromAgent, Response, UiRequest},
};
use super::{
    Profile, Program, SignIn,
    adapter::{Adapter, Departure, Output},
    aside::Answer,
    event::{Event, Instruction, received},
    json,
};

pub const PROFILE: Profile = Profile {
    id: "pi",
    name: "pi",
    abilities: Abilities {
        steer: true,
        rewind: true,
        attachments: true,
        deny_reason: true,
        effort: true,
        commands: true,
        cost: true,
        local_models: true,
        terminal_sessions: true,
        ..Abilities::NONE
    },
    program: Some(Program {
        command: "pi",
        install: Some("npm install -g @earendil-works/pi-coding-agent"),
        config_variable: Some("PI_CODING_AGENT_DIR"),
        sign_in: Some(SignIn { command: "pi", advice: "Run `pi` in a terminal and enter /login there." }),
    }),
    start: launch::start,
    records: Some(records::RECORDS),
    route: Some(context::ROUTE),
};

#[derive(Default)]
struct Pi {
    /// Absent once it is ready.
    startup: Option<Startup>,
    settings: Settings,
    permissions: Permissions,
    dialogs: Dialogs,
    messages: Messages,
    turn: Turn,
    hook: Hook,
    answered_asides: Vec<(u64, Answer)>,
    /// Present if the user started this pi in a terminal, where the bridge stands in for RPC.
    terminal_ticket: Option<String>,
    /// pi runs commands side by side, so a prompt would overtake the change of model before it.
    held: VecDeque<(Sent, Command)>,
    /// Our commands that await an answer, by id.
    sent: HashMap<String, Sent>,
    commands_made: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Sent {
    Greeting,
    Branch,
    Models,
    Commands,
    Choice(Setting),
    Prompt(EntryId),
    Compact(EntryId),
    Aside(u64),
    /// Its effect shows in other lines.
    Other,
}

impl Sent {
    fn prompt(self) -> Option<EntryId> {
        if let Self::Prompt(prompt) | Self::Compact(prompt) = self { Some(prompt) } else { None }
    }
}

impl Adapter for Pi {
    fn own_tool_prefix(&self) -> Option<&'static str> {
        Some(bridge::TOOL_PREFIX)
    }

    fn begin(&mut self, out: &mut Output) {
        self.send(Sent::Greeting, Command::GetState, out);
    }

    fn handle_line(&mut self, line: &str, out: &mut Output) {
        match FromAgent::parse(line) {
            FromAgent::Response(response) => self.handle_response(response, out),
            FromAgent::ExtensionUiRequest(request) => self.handle_ui(request, out),
            FromAgent::AgentStart => self.handle_run_started(out),
            FromAgent::TurnStart => out.emit(Event::Activity { text: "waiting for the model".into() }),
            FromAgent::AgentSettled { aborted } => self.handle_settled(aborted, out),
            FromAgent::MessageUpdate { assistant_message_event: update } => {
                self.messages.handle_update(update, out)
            }
            FromAgent::MessageEnd { message } => {
                self.turn.handle_message(&message, out);
                messages::report_usage(&message, out);
                self.messages.handle_message(message, out);
            }
            FromAgent::ToolExecutionStart(call) => self.messages.handle_call(call, out),
            FromAgent::ToolExecutionUpdate { tool_call_id: tool, partial_result } => {
                out.emit(Event::ToolOutput { tool, text: partial_result.content.text(), is_whole: true });
            }
            FromAgent::ToolExecutionEnd { tool_call_id: tool, result, is_error } => {
                let result = tools::result(result, is_error, self.turn.is_stopping);
                out.emit(Event::ToolEnded { tool, result });
            }
            FromAgent::EntryAppended { entry } => messages::report_spending(entry.usage, out),
            FromAgent::CompactionStart => {
                out.emit(Event::Activity { text: "compacting the conversation".into() })
            }
            FromAgent::CompactionEnd(compaction) => messages::report_compaction(compaction, out),
            FromAgent::AutoRetryStart(retry) => {
                out.notice(Some("retry"), Level::Warning, failures::explain_retry(&retry))
            }
            FromAgent::ExtensionError { extension_path, error } => match &mut self.startup {
                Some(startup) if extension_path.ends_with(bridge::BRANCH) => startup.is_bookmark_lost = true,
                _ => out.quote(Level::Warning, format!("Extension {extension_path} failed: {error}")),
            },
            FromAgent::SessionTree => {
                out.emit(Event::Moved);
                let text = "The conversation moved to another branch in the terminal. The model may no longer see all \
                    that is above.";
                out.notice(None, Level::Warning, text)
            }
            FromAgent::Unreadable => out.unreadable(PROFILE.name),
            FromAgent::Other => {}
        }
    }

    fn handle_instruction(&mut self, instruction: Instruction, out: &mut Output) {
        match instruction {
            Instruction::Prompt { prompt, text, files } => self.handle_prompt(prompt, text, files, out),
            Instruction::Interrupt => self.interrupt(out),
            Instruction::Answer { ask, answer } => {
                self.permissions.handle_answer(&ask, &answer, out);
                self.dialogs.handle_answer(&ask, &answer, out);
            }
            Instruction::Choose { setting: Setting::Mode, value } => {
                if self.terminal_ticket.is_some() {
                    out.notice(
                        Some("mode"),
                        Level::Warning,
                        "A pi in a terminal asks for nothing, in any mode.",
                    );
                }
                self.permissions.set_mode(Some(&value));
                self.permissions.announce(out);
            }
            Instruction::Choose { setting: setting @ Setting::Model, value } => {
                let (provider, model) = value.split_once('/').unwrap_or(("", &value));
                let command = Command::SetModel { provider: provider.into(), model_id: model.into() };
                self.send_in_order(Sent::Choice(setting), command, out);
            }
            Instruction::Choose { setting: setting @ Setting::Effort, value: level } => {
                self.send_in_order(Sent::Choice(setting), Command::SetThinkingLevel { level }, out);
            }
            Instruction::RestoreFiles { .. } => out.emit(Event::FilesRestored { restored: false }),
            Instruction::StopTask { .. } => {}
        }
    }

    fn handle_steering(&mut self, is_on: bool) {
        self.hook.set_steering(is_on);
    }

    fn poll_departure(&mut self) -> Option<Departure> {
        self.hook.poll_departure()
    }

    fn handle_plan(&mut self, plan: Plan, out: &mut Output) {
        self.hook.handle_plan(plan, out);
    }

    fn handle_aside(&mut self, id: u64, request: Option<&Completion>, out: &mut Output) {
        self.ask_aside(id, request.cloned(), out);
    }

    fn poll_aside(&mut self) -> Option<(u64, Answer)> {
        self.answered_asides.pop()
    }
}

impl Pi {
    fn handle_ui(&mut self, request: UiRequest, out: &mut Output) {
        if request.status_key.as_deref() == Some(bridge::STATUS_KEY) {
            match (request.status_text.as_deref().and_then(json::parse), &mut self.startup) {
                (Some(standing), Some(startup)) => startup.standing = Some(standing),
                (Some(standing), None) => self.settings.handle_standing(standing, out),
                (None, _) => out.unreadable(PROFILE.name),
            }
        } else if request.status_key.as_deref() == Some(bridge::ASIDE_ANSWER) {
            self.answered_asides.extend(request.status_text.as_deref().and_then(aside::read_answer));
        } else if request.status_key.as_deref() == Some(bridge::LATE) {
            let text =
                "Steering took too long, so pi went on with the folds of its previous request, if any.";
            out.notice(Some("late"), Level::Warning, text);
        } else if request.method == "input" && request.title.as_deref() == Some(bridge::CONTEXT) {
            self.hook.handle_request(request, out);
        } else if request.method == "input" && request.title.as_deref() == Some(bridge::PERMIT) {
            self.permissions.handle_request(request, out);
        } else {
            self.dialogs.handle_request(request, out);
        }
    }

    fn handle_response(&mut self, response: Response, out: &mut Output) {
        let Some(sent) = self.sent.remove(&response.id) else { return };
        match sent {
            Sent::Greeting | Sent::Branch | Sent::Models | Sent::Commands => {
                self.continue_startup(sent, response, out)
            }
            Sent::Choice(setting) => self.settings.handle_choice(setting, response.error, out),
            Sent::Prompt(prompt) => self.handle_prompt_taken(prompt, response, out),
            Sent::Compact(_) => self.turn.handle_compacted(response.error),
            Sent::Aside(id) => {
                self.answered_asides.extend(response.error.map(|why| (id, Answer::failed(why))))
            }
            Sent::Other => {}
        }
        self.release(out);
        self.end_turn_if_idle(out);
    }

    fn send_in_order(&mut self, sent: Sent, command: Command, out: &mut Output) {
        self.held.push_back((sent, command));
        self.release(out);
    }

    fn release(&mut self, out: &mut Output) {
        while !self.sent.values().any(|sent| matches!(sent, Sent::Choice(_) | Sent::Compact(_)))
            && let Some((sent, command)) = self.held.pop_front()
        {
            // pi answers this one only when it has finished.
            if let Sent::Compact(prompt) = sent {
                out.emit(received(prompt));
            }
            self.send(sent, command, out);
        }
    }

    fn send(&mut self, sent: Sent, command: Command, out: &mut Output) {
        self.commands_made += 1;
        let id = format!("pleat-{}", self.commands_made);
        command.write(&id, out);
        self.sent.insert(id, sent);
    }
}

#[cfg(test)]
mod tests;
