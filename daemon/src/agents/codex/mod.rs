//! Codex, driven through `codex app-server`, as one process that stays warm.
//!
//! Invariant: no request that opens a thread has a `cwd`. With one, Codex may mark the folder trusted in the user's
//! `config.toml`.

mod aside;
mod asks;
mod background;
mod context;
mod failures;
mod forms;
mod items;
mod opening;
mod records;
mod remarks;
mod settings;
mod turn;
mod unreported;
mod wire;

use pleat_protocol::{document::Setting, id::EntryId, menu::Abilities};
use serde_json::Value;

pub use self::context::Responses;
use self::{
    asks::Asks,
    background::Background,
    context::Steering,
    opening::{Opening, Step},
    remarks::Remarks,
    settings::Settings,
    turn::Turn,
    unreported::Unreported,
    wire::{Item, News, Notification, TokenUsage},
};
use super::{
    Profile, Program, SignIn,
    adapter::{Adapter, Launch, Output, Start},
    event::{Event, Instruction, Voice, received},
    rpc::{Incoming, Peer, RpcError},
};

pub const PROFILE: Profile = Profile {
    id: "codex",
    name: "Codex",
    abilities: Abilities {
        steer: true,
        rewind: true,
        attachments: true,
        deny_reason: true,
        deny_rules: true,
        effort: true,
        commands: true,
        todos: true,
        questions: true,
        plan_approval: true,
        subagents: true,
        background_tasks: true,
        local_models: true,
        terminal_sessions: true,
        ..Abilities::NONE
    },
    program: Some(Program {
        command: "codex",
        install: Some("npm install -g @openai/codex"),
        config_variable: Some("CODEX_HOME"),
        sign_in: Some(SignIn { command: "codex login", advice: "Run `codex login` in a terminal." }),
    }),
    start: |start| {
        start.aside.map(aside::write_catalogue).transpose()?;
        let steering = Steering::new(start);
        let (arguments, environment) = (vec!["app-server".into()], steering.environment(start.environment));
        Ok(Launch { arguments, environment, adapter: Box::new(Codex::new(start, steering)) })
    },
    records: Some(records::RECORDS),
    route: Some(context::ROUTE),
};

struct Codex {
    peer: Peer<Sent>,
    folder: String,
    /// Absent once it is ready.
    opening: Option<Opening>,
    /// The conversation's own. Subagents have theirs, on the same pipe.
    thread: String,
    /// Codex keeps no record of a thread until its first prompt.
    is_resumable: bool,
    tokens_so_far: u64,
    settings: Settings,
    turn: Turn,
    asks: Asks,
    background: Background,
    unreported: Unreported,
    remarks: Remarks,
}

enum Sent {
    Opening(Step),
    Choice(Setting),
    /// It begins a turn, or joins the one that is running. Pleat's own words have no entry.
    Input(Option<EntryId>),
    /// `/compact` or `/review`, which Codex does not echo.
    Command(EntryId),
    Terminals,
    /// Its effect shows in other lines.
    Other,
}

impl Adapter for Codex {
    fn own_tool_prefix(&self) -> Option<&'static str> {
        Some("pleatui.")
    }

    fn begin(&mut self, out: &mut Output) {
        self.greet(out);
    }

    fn handle_line(&mut self, line: &str, out: &mut Output) {
        match self.peer.read(line) {
            Incoming::Answer { sent, result } => self.handle_answer(sent, result, out),
            Incoming::Request { id, method, params } => self.handle_request(id, &method, params, out),
            Incoming::Notification { method, params } => {
                self.handle_news(Notification::read(method, params), out)
            }
            Incoming::Other => {}
        }
    }

    fn handle_instruction(&mut self, instruction: Instruction, out: &mut Output) {
        match instruction {
            Instruction::Prompt { prompt, text, files } => self.handle_prompt(prompt, text, files, out),
            Instruction::Interrupt => self.interrupt(out),
            Instruction::Answer { ask, answer } if ask == turn::PLAN_ASK => self.handle_verdict(&answer, out),
            Instruction::Answer { ask, answer } => self.pass_on_answer(&ask, &answer, out),
            Instruction::Choose { setting, value } => self.choose(setting, value, out),
            Instruction::StopTask { task } => self.stop_task(&task, out),
            Instruction::RestoreFiles { .. } => out.emit(Event::FilesRestored { restored: false }),
        }
    }

    fn awaited_file(&self) -> Option<String> {
        self.unreported.awaited_file()
    }

    fn handle_file_line(&mut self, line: &str, out: &mut Output) {
        self.unreported.handle_line(&self.folder, line, out);
    }

    fn do_without_file(&mut self, _: &mut Output) {
        self.unreported.give_up();
    }
}

impl Codex {
    fn new(start: &Start<'_>, steering: Steering) -> Self {
        Self {
            peer: Peer::new(false),
            folder: start.folder.into(),
            opening: Some(Opening::new(start, steering)),
            thread: String::new(),
            is_resumable: false,
            tokens_so_far: 0,
            settings: Settings::new(start.chosen.clone()),
            turn: Turn::default(),
            asks: Asks::default(),
            background: Background::default(),
            unreported: Unreported::default(),
            remarks: Remarks::default(),
        }
    }

    fn handle_answer(&mut self, sent: Sent, result: Result<Value, RpcError>, out: &mut Output) {
        let result = result.map_err(|error| error.message);
        match sent {
            Sent::Opening(step) => self.continue_opening(step, result, out),
            Sent::Choice(setting) => self.settings.handle_choice(setting, result.err(), out),
            Sent::Input(prompt) => self.handle_input_taken(prompt, result, out),
            Sent::Command(prompt) => {
                out.events.extend(result.is_ok().then(|| received(prompt)));
                self.handle_input_taken(Some(prompt), result, out);
            }
            Sent::Terminals => self.handle_terminals(result.unwrap_or_default(), out),
            Sent::Other => {}
        }
        self.end_turn_if_idle(out);
    }

    fn handle_news(&mut self, Notification { thread, turn, news }: Notification, out: &mut Output) {
        let subagent = thread.filter(|thread| *thread != self.thread);
        let delta = |block, voice, text| Event::Delta { block, voice, text };
        match (news, subagent) {
            (News::ItemStarted { item }, by) => self.handle_item(item, false, by.as_deref(), turn, out),
            (News::ItemCompleted { item }, by) => self.handle_item(item, true, by.as_deref(), turn, out),
            (News::CommandOutput { item_id: tool, delta: text }, _) => {
                out.emit(Event::ToolOutput { tool, text, is_whole: false });
            }
            (News::RequestResolved { request_id }, _) => self.asks.withdraw(&request_id, out),
            (News::TokenUsage { token_usage }, by) => self.handle_usage(token_usage, by.as_deref(), out),
            (News::Remark(remark), _) => self.remarks.show(remark, out),
            (News::Unreadable, _) => out.unreadable(PROFILE.name),

            (News::TurnStarted { turn }, Some(thread)) => self.begin_subagent(&thread, turn.id, out),
            (News::TurnCompleted { turn }, Some(thread)) => self.end_subagent(&thread, turn, out),
            (_, Some(_)) | (News::Other, _) => {}

            (News::TurnStarted { turn }, None) => self.handle_turn_started(turn.id, out),
            (News::TurnCompleted { turn }, None) => self.handle_turn_completed(turn, out),
            // A reviewer answers in JSON, which Codex then puts into words.
            (News::ReplyDelta { .. }, None) if self.turn.is_reviewing => {}
            (News::ReplyDelta { item_id, delta: text }, None) => out.emit(delta(item_id, Voice::Reply, text)),
            (News::ThinkingDelta { item_id, delta: text }, None) => {
                out.emit(delta(item_id, Voice::Thinking, text))
            }
            (News::ThinkingPart { item_id, summary_index }, None) => {
                out.events
                    .extend((summary_index > 0).then(|| delta(item_id, Voice::Thinking, "\n\n".into())));
            }
            (News::Todos { plan }, None) => out.emit(items::todos(plan)),
            (News::Settings { thread_settings }, None) => self.settings.handle_update(thread_settings, out),
            (News::Error { error, will_retry }, None) => self.handle_error(error, will_retry, out),
        }
    }

    /// `by` is the thread of the subagent whose item it is.
    fn handle_item(
        &mut self,
        item: Item,
        is_done: bool,
        by: Option<&str>,
        turn: Option<String>,
        out: &mut Output,
    ) {
        self.asks.note_item(&item, is_done);
        let parent = match by {
            Some(thread) => Some(self.background.note_step(&self.folder, thread, &item, is_done, out)),
            None => {
                self.unreported.note_item(&item.id);
                self.follow_item(&item, is_done, turn, out);
                None
            }
        };
        if !self.background.handle_item(&item, is_done, by, out) {
            items::show(&self.folder, item, is_done, parent, out);
        }
        self.background.report(out);
    }

    fn handle_usage(&mut self, usage: TokenUsage, by: Option<&str>, out: &mut Output) {
        let (total, last) = (usage.total.total_tokens, usage.last);
        let so_far = by.map_or(Some(&mut self.tokens_so_far), |thread| self.background.tokens_of(thread));
        // Codex repeats its figures, as when it resumes.
        let is_new = so_far.is_some_and(|so_far| std::mem::replace(so_far, total) != total);
        if is_new && (by.is_some() || self.turn.is_running()) {
            out.emit(last.spent());
        }
        if by.is_none() {
            out.events.extend(usage.context());
            if is_new && let Some(turn) = self.turn.recorded_as() {
                self.unreported.read_up_to(turn, total);
            }
        }
    }
}

#[cfg(test)]
mod tests;
