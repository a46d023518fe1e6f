//! What a session does about each thing that its agent reports.

use pleat_protocol::{
    Millis,
    document::{Delivery, Field, Level, Setting, ToolStatus, Usage},
    limits::label,
};

use super::{Agent, Effect, Session, turn::End};
use crate::agents::event::{Ending, Event, Trouble, Voice};

impl Session {
    pub fn handle_event(&mut self, now: Millis, event: Event) {
        if self.is_cut_off {
            return;
        }
        // An agent on its way out still has its words kept, but no say in a turn that waits for its successor.
        let is_dismissed = self.agent == Agent::Exiting && !self.is_stopping();
        if let Agent::Ready { last_active } = &mut self.agent {
            *last_active = now;
        }
        match event {
            Event::Ready if matches!(self.agent, Agent::Starting { .. }) => {
                self.agent = Agent::Ready { last_active: now };
                self.pass_on_late_choices();
            }
            Event::TurnStarted if self.work.is_none() && matches!(self.agent, Agent::Ready { .. }) => {
                self.begin_turn(now);
            }
            Event::Prompted { text, files } if self.memory.is_attached() => {
                self.add_typed_prompt(now, text, files)
            }
            Event::Ready | Event::TurnStarted | Event::Menu(_) | Event::Prompted { .. } => {}
            Event::Uses { setting: Setting::Model, .. } | Event::Chose { setting: Setting::Model, .. }
                if self.is_outdated => {}
            Event::Conversation { .. }
            | Event::Bookmark { .. }
            | Event::TurnEnded(_)
            | Event::Asked(_)
            | Event::Tasks(_)
            | Event::Login(_)
            | Event::Terms(_)
            | Event::Chose { .. }
                if is_dismissed => {}
            Event::Conversation { id } => {
                self.memory.conversation = Some(label(&id));
                (self.memory.branches, self.memory.is_lost) = (false, false);
            }
            Event::Bookmark { at } => {
                self.memory.bookmark = at.as_deref().map(label);
                self.memory.attached_at = self.memory.attached_at.and(Some(now));
            }
            Event::Moved => self.memory.moved_to = self.memory.bookmark.clone(),
            Event::ConversationLost => self.handle_lost_conversation(now),
            Event::Installation(installation) => self.memory.installation = installation,
            Event::Login(login) => {
                self.memory.login_kind = Some(login.kind);
                self.check_login(now, label(&login.words));
            }
            Event::Steerable { obstacle } => self.handle_steerable(now, obstacle),
            Event::Terms(terms) => self.ask_about_terms(now, terms),
            Event::Caveat { text } => self.show_caveat(now, text),
            // It was sent to steer a turn whose end was already on its way, so it has begun another.
            Event::PromptReceived { .. }
                if self.work.is_none() && matches!(self.agent, Agent::Ready { .. }) =>
            {
                self.begin_turn(now);
            }
            Event::PromptReceived { prompt, known_as } => {
                self.confirm(now, prompt, Delivery::Received, Some(label(&known_as)));
            }
            Event::PromptDropped { prompt } => self.confirm(now, prompt, Delivery::NotSent, None),
            Event::FilesRestored { restored } => self.handle_files_restored(now, restored),
            Event::TurnEnded(ending) => self.handle_ending(now, ending),
            Event::Asked(asked) => self.open_ask(now, *asked),
            Event::AskWithdrawn { ask } => self.withdraw_ask(&ask),

            Event::Delta { block, voice, text } => {
                self.note_output(now, if voice == Voice::Reply { "writing" } else { "thinking" });
                self.transcript.extend_block(&mut self.ledger, now, block, voice, &text);
            }
            Event::Block { block, parent, voice, text } => {
                if parent.is_none() {
                    self.note_output(now, "working");
                    if let (Voice::Reply, Some(work)) = (voice, &mut self.work) {
                        work.last_words = gist(&text);
                    }
                }
                self.transcript.finish_block(&mut self.ledger, now, &block, parent.as_ref(), voice, &text);
            }
            // Nothing will replace it, and the user has read it.
            Event::Abandoned { .. } if self.is_stopping() => {}
            Event::Abandoned { block } => self.transcript.abandon_block(&mut self.ledger, &block),
            Event::Tool { tool, parent, call } => {
                if parent.is_none() {
                    self.note_output(now, &format!("{} {}", call.name, call.summary));
                }
                self.transcript.show_call(&mut self.ledger, now, tool, parent.as_ref(), call);
            }
            Event::Drawing { tool, parent, name } => {
                if parent.is_none() {
                    self.note_output(now, "drawing");
                }
                self.keep_place(now, tool, parent.as_ref(), name);
            }
            Event::ToolOutput { tool, text, is_whole } => self.transcript.note_output(&tool, &text, is_whole),
            Event::ToolDetached { tool } => {
                self.transcript.set_call_status(&mut self.ledger, &tool, ToolStatus::Background);
            }
            Event::Progress { tool, progress } => {
                self.transcript.show_progress(&mut self.ledger, &tool, progress)
            }
            Event::ToolEnded { tool, result } => {
                self.give_up_place(&tool);
                self.transcript.end_call(&mut self.ledger, now, &tool, result)
            }
            Event::Notice { topic, notice, text } => {
                self.transcript.notice(&mut self.ledger, now, topic, notice, text)
            }

            Event::Activity { text } => self.set_activity(&text),
            Event::Todos(change) => self.change_todos(change),
            Event::Tasks(tasks) => {
                self.set_tasks(now, tasks);
                if !self.has_background_work() && self.work.is_none() {
                    self.transcript.end_open(&mut self.ledger, now, |_| true);
                }
            }
            Event::Uses { setting, value } => self.show_setting(setting, value),
            Event::Chose { setting, value } => self.remember_choice(setting, value),
            Event::Version { version } => {
                self.ledger.set(Field::AgentVersion { version: Some(label(&version)) })
            }
            Event::ContextUsed { tokens } => self.change_usage(|usage| usage.context_tokens = Some(tokens)),
            Event::ContextWindow { tokens } => self.change_usage(|usage| usage.context_window = Some(tokens)),
            Event::Rules(rules) => self.memory.rules = Some(rules),
            Event::Spent { input_tokens, output_tokens, cost_micro_usd } => self.change_usage(|usage| {
                usage.input_tokens = usage.input_tokens.saturating_add(input_tokens);
                usage.output_tokens = usage.output_tokens.saturating_add(output_tokens);
                usage.cost_micro_usd =
                    usage.cost_micro_usd.into_iter().chain(cost_micro_usd).reduce(u64::saturating_add);
            }),
            Event::CostSoFar { micro_usd } => {
                self.change_usage(|usage| usage.cost_micro_usd = usage.cost_micro_usd.max(Some(micro_usd)));
            }
        }
        self.advance(now);
    }

    fn handle_ending(&mut self, now: Millis, ending: Ending) {
        let end = match ending {
            Ending::Completed => End::Completed,
            Ending::Stopped => End::Stopped,
            Ending::Failed(_) if self.is_stopping() => End::Stopped,
            Ending::Failed(trouble) => {
                if trouble.login {
                    self.effects.push(Effect::LoginFailed);
                }
                // In a terminal, the user can sign in without a new process.
                let needs_new_process = trouble.login && !self.memory.is_attached();
                if needs_new_process || matches!(self.agent, Agent::Starting { .. }) {
                    self.terminate_agent();
                }
                End::Failed(trouble)
            }
        };
        self.end_turn(now, end);
    }

    /// The record may only be out of reach for now, so the conversation is given up only when the user says so.
    fn handle_lost_conversation(&mut self, now: Millis) {
        let Some(id) = self.memory.conversation.clone() else { return };
        let problem =
            format!("{} cannot find its record of this conversation ({id})", self.state().agent.name);
        let is_resent = self.work.as_ref().is_some_and(|work| work.is_resent);
        self.terminate_agent();
        if std::mem::replace(&mut self.memory.is_lost, true) && is_resent {
            (self.memory.conversation, self.memory.bookmark) = (None, None);
            let text = format!("{problem}, so it starts afresh. The model does not see what is above.");
            self.tell_user(now, Level::Warning, text);
        } else {
            let message = format!(
                "{problem}. If the record was moved, put it back. Otherwise Resend starts afresh, and the model \
                 will not see what is above."
            );
            self.end_turn(now, End::Failed(Trouble::new(message)));
        }
    }

    fn note_output(&mut self, now: Millis, activity: &str) {
        if let Some(prompt) = self.prompt_that_is(Delivery::Sent) {
            self.confirm(now, prompt, Delivery::Received, None);
        }
        if let Some(work) = &mut self.work {
            work.has_output = true;
        }
        self.set_activity(activity);
    }

    fn change_usage(&mut self, change: impl FnOnce(&mut Usage)) {
        let mut usage = self.state().usage;
        change(&mut usage);
        self.ledger.set(Field::Usage { usage });
    }
}

/// The first line of a reply that has words in it, without its Markdown.
fn gist(reply: &str) -> String {
    let line = reply
        .lines()
        .find(|line| !line.trim_start().starts_with("```") && line.contains(char::is_alphanumeric));
    label(
        &line
            .unwrap_or_default()
            .trim_start_matches(['#', '>', '-', '*', ' '])
            .replace("**", "")
            .replace('`', ""),
    )
}
