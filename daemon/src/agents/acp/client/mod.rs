//! Pleat's side of the conversation: routes what the agent says and what the session wants.

mod choices;
mod opening;
mod turn;

use std::collections::VecDeque;

use pleat_protocol::document::Setting;
use serde_json::Value;

use self::turn::Turn;
use super::{
    dialect::Dialect,
    failures,
    settings::Settings,
    tools,
    wire::{self, Cost, Update},
};
use crate::agents::{
    adapter::{Adapter, Output, Start},
    event::{Ending, Event, Instruction, Login, Trouble, Voice},
    rpc::{Incoming, Peer},
};
use crate::components::desk::ServerCommand;

pub struct Client {
    dialect: Box<dyn Dialect>,
    peer: Peer<Sent>,
    folder: String,
    for_menu: bool,
    tools: Option<ServerCommand>,
    stage: Stage,
    /// The session's id, or until that is open, the one to take up.
    conversation: Option<String>,
    /// Whether the session has been told that id. An agent need not keep a conversation in which nothing was said.
    has_named_conversation: bool,
    takes_images: bool,
    settings: Settings,
    /// What to call the model, if it is on a local server.
    local_name: Option<String>,
    /// Made one at a time, since an effort depends on the model. The first is on its way if `is_choosing`.
    choices: VecDeque<(Setting, String)>,
    is_choosing: bool,
    login: Option<Login>,
    /// Reported as the agent starts.
    findings: Vec<Event>,
    turn: Turn,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// What the agent says now is a replay of history that the session already has.
    Opening,
    /// The user's choices are being applied.
    Settling,
    Ready,
    Failed,
}

enum Sent {
    Initialize,
    NewSession,
    TakeUpSession,
    Choice,
    Prompt,
}

impl Client {
    pub fn new(start: &Start<'_>, dialect: impl Dialect + 'static) -> Self {
        let chosen = [
            // An agent is started with a local model as its only one.
            (Setting::Model, start.chosen.model.as_ref().filter(|_| start.local_model.is_none())),
            (Setting::Effort, start.chosen.effort.as_ref()),
            (Setting::Mode, start.chosen.mode.as_ref()),
        ];
        Self {
            dialect: Box::new(dialect),
            peer: Peer::new(true),
            folder: start.folder.to_owned(),
            for_menu: start.for_menu,
            tools: start.tools.cloned(),
            stage: Stage::Opening,
            conversation: start.resume.map(|resume| resume.conversation.clone()),
            has_named_conversation: false,
            takes_images: false,
            settings: Settings::default(),
            local_name: start.local_model.map(|local| local.name.clone()),
            choices: chosen
                .into_iter()
                .filter_map(|(setting, value)| Some((setting, value?.clone())))
                .collect(),
            is_choosing: false,
            login: None,
            findings: Vec::new(),
            turn: Turn::default(),
        }
    }

    pub fn with_findings(self, findings: impl IntoIterator<Item = Event>) -> Self {
        Self { findings: findings.into_iter().collect(), ..self }
    }

    fn handle_update(&mut self, mut params: Value, out: &mut Output) {
        let is_ours = params["sessionId"].as_str().is_none_or(|id| Some(id) == self.conversation.as_deref());
        let Some(update) = params.get_mut("update").map(Value::take).and_then(wire::read) else {
            if self.stage == Stage::Ready {
                out.unreadable(self.dialect.name());
            }
            return;
        };
        match update {
            _ if !is_ours && self.stage != Stage::Opening => {}
            Update::Commands { available_commands } => {
                self.settings.take_commands(available_commands);
                self.announce(out);
            }
            _ if self.stage == Stage::Opening => {}
            Update::AgentMessageChunk(chunk) => self.handle_chunk(Voice::Reply, chunk, out),
            Update::AgentThoughtChunk(chunk) => self.handle_chunk(Voice::Thinking, chunk, out),
            Update::ToolCall(call) => self.handle_call(*call, out),
            Update::Plan { entries } => out.emit(tools::todos(entries)),
            Update::Mode { current_mode_id } => self.handle_mode(current_mode_id, out),
            Update::Options(offer) => {
                self.settings.take_offer(offer);
                self.announce(out);
            }
            Update::Usage { used, size, cost } => {
                out.events.extend(used.map(|tokens| Event::ContextUsed { tokens }));
                out.events.extend(size.map(|tokens| Event::ContextWindow { tokens }));
                out.events.extend(cost.and_then(cost_so_far));
            }
            Update::Other => {}
        }
    }

    /// Takes whichever step is next: a choice, the end of the start, or a prompt that waited for the choices.
    fn advance(&mut self, out: &mut Output) {
        if matches!(self.stage, Stage::Opening | Stage::Failed) || self.send_next_choice(out) {
            return;
        }
        let awaits_commands = self.for_menu && self.dialect.lists_commands() && !self.settings.has_commands();
        if self.stage == Stage::Settling && !awaits_commands {
            self.stage = Stage::Ready;
            self.announce(out);
            out.events.extend((self.stage == Stage::Ready).then_some(Event::Ready));
        }
        self.send_waiting_prompt(out);
    }

    fn request_in_session(&mut self, sent: Sent, method: &str, mut params: Value, out: &mut Output) {
        params["sessionId"] = self.conversation.clone().into();
        self.peer.request(sent, method, params, out);
    }

    fn fail(&mut self, trouble: Trouble, out: &mut Output) {
        if std::mem::replace(&mut self.stage, Stage::Failed) != Stage::Failed {
            out.emit(Event::TurnEnded(Ending::Failed(trouble)));
        }
    }
}

/// An agent reports nothing spent for a model whose price it does not know.
fn cost_so_far(Cost { amount, currency }: Cost) -> Option<Event> {
    let micro_usd = (amount * 1e6).round() as u64;
    (currency == "USD" && micro_usd > 0).then_some(Event::CostSoFar { micro_usd })
}

impl Adapter for Client {
    fn own_tool_prefix(&self) -> Option<&'static str> {
        self.dialect.own_tool_prefix()
    }

    fn begin(&mut self, out: &mut Output) {
        out.events.append(&mut self.findings);
        self.initialize(out);
    }

    fn handle_line(&mut self, line: &str, out: &mut Output) {
        self.show_call(out);
        match self.peer.read(line) {
            Incoming::Answer { sent, result } => match sent {
                Sent::Initialize => self.handle_initialized(result, out),
                Sent::NewSession => self.handle_opened(result, false, out),
                Sent::TakeUpSession => self.handle_opened(result, true, out),
                Sent::Choice => self.handle_chosen(result, out),
                Sent::Prompt => self.end_turn(result, out),
            },
            Incoming::Request { id, method, params } => match method.as_str() {
                "session/request_permission" => self.handle_permission_request(id, params, out),
                // OpenCode sends this after each edit, though Pleat does not offer it, and writes the file itself.
                "fs/write_text_file" => self.peer.decline(&id, out),
                _ => {
                    self.peer.decline(&id, out);
                    out.declined(self.dialect.name());
                }
            },
            Incoming::Notification { method, params } if method == "session/update" => {
                self.handle_update(params, out);
            }
            Incoming::Other if self.stage == Stage::Opening && self.dialect.awaits_sign_in(line) => {
                self.fail(failures::signed_out(self.dialect.as_ref(), None), out);
            }
            Incoming::Other if line.starts_with(r#"{"jsonrpc""#) => out.unreadable(self.dialect.name()),
            Incoming::Notification { .. } | Incoming::Other => {}
        }
        self.advance(out);
    }

    fn handle_instruction(&mut self, instruction: Instruction, out: &mut Output) {
        match instruction {
            Instruction::Prompt { prompt, text, files } => self.take_prompt(prompt, text, files, out),
            Instruction::Choose { setting, value } => self.choose(setting, value),
            Instruction::Interrupt => self.interrupt(out),
            Instruction::Answer { ask, answer } => self.answer(&ask, &answer.choice, out),
            Instruction::RestoreFiles { .. } => out.emit(Event::FilesRestored { restored: false }),
            Instruction::StopTask { .. } => {}
        }
        self.advance(out);
    }

    fn awaited_file(&self) -> Option<String> {
        self.dialect.awaited_file(self.conversation.as_ref()?, self.turn.awaited_call()?)
    }

    fn handle_file_line(&mut self, line: &str, out: &mut Output) {
        self.dialect.handle_file_line(line);
        if self.awaited_file().is_none() {
            self.show_call(out);
        }
    }

    fn do_without_file(&mut self, out: &mut Output) {
        if let Some(call) = self.turn.awaited_call() {
            self.dialect.do_without_file(call, out);
        }
        self.show_call(out);
    }
}
