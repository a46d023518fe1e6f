//! Each test tells one story to a session that commits to a real store.

mod bounds;
mod components;
mod going_back;
mod shell;
mod terminal;
mod turns;

use pleat_protocol::{
    command::{Action, FailureCode},
    document::{
        Answer, AskKind, Delivery, Entry, Format, Kind, Level, Notice, Prompt, Task, ToolClass, ToolStatus,
        TurnOutcome,
    },
    limits::{MAX_ENTRY_TEXT_LEN, MAX_LABEL_CHARS, MAX_PROMPT_LEN},
    message::{PageQuery, Reply},
};

use super::{limits::*, *};
use crate::{
    agents::event::{Asked, Call, CallResult, Ending, Event, Login, LoginKind, Text, Voice, allow, deny},
    store::Store,
};

struct Story {
    now: Millis,
    session: Session,
    store: Store,
    effects: Vec<Effect>,
}

impl Story {
    fn new() -> Self {
        let (now, agent) = (1_000_000, AgentLabel { name: "Agent".into(), ..AgentLabel::default() });
        let session = Session::create(now, SessionId::random(), agent, ABILITIES, "/project".into());
        let mut story = Self { now, session, store: Store::in_memory().unwrap(), effects: Vec::new() };
        story.session.set_patience(Patience { idle: IDLE_LIMIT, ask: None });
        story.session.handle_creation(now, CommandId::random(), false, None).unwrap();
        story.step();
        story
    }

    fn in_a_turn() -> Self {
        let mut story = Self::new();
        story.prompt("first");
        story.agent([Event::Ready, received(1)]);
        story.effects.clear();
        story
    }

    fn step(&mut self) -> Option<Outcome> {
        let Step { mut commit, effects } = self.session.poll_step(self.now)?;
        self.store.commit(&commit).unwrap();
        self.effects.extend(effects);
        Some(commit.commands.pop()?.1)
    }

    /// Returns why it was refused, if it was.
    fn user(&mut self, action: Action) -> Option<FailureCode> {
        let entry = action.entry().and_then(|entry| self.store.entry(&self.session.id, entry).unwrap());
        self.session.handle_command(
            self.now,
            CommandId::random(),
            action,
            Supplied { entry, ..Supplied::default() },
        );
        if let Outcome::Refused(failure) = self.step().unwrap() { Some(failure.code) } else { None }
    }

    fn prompt(&mut self, text: &str) -> Option<FailureCode> {
        self.user(Action::prompt(text))
    }

    fn stop(&mut self) {
        assert_eq!(self.user(Action::Stop { turn: self.session.state().turn.as_ref().unwrap().id }), None);
    }

    fn agent(&mut self, events: impl IntoIterator<Item = Event>) {
        for event in events {
            self.session.handle_event(self.now, event);
            self.step();
        }
    }

    fn exit(&mut self) {
        self.session.handle_exit(self.now, Exit::Failed(Trouble::new("It exited.")));
        self.step();
    }

    fn wait(&mut self, time: Millis) {
        self.now += time;
        self.session.handle_timeout(self.now);
        self.step();
    }

    fn crash(&mut self) {
        let id = self.session.id.clone();
        self.session = Session::restore(self.now, id.clone(), ABILITIES, self.store.load(&id).unwrap());
        self.effects.clear();
        self.step();
    }

    fn effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    fn entries(&self) -> Vec<Entry> {
        let (mut entries, mut before) = (Vec::new(), EntryId(u64::MAX));
        while before > EntryId(0) {
            let page = self.store.page(&self.session.id, PageQuery { before, limit: usize::MAX }).unwrap();
            before = page.from;
            entries.splice(..0, page.entries);
        }
        entries
    }

    fn transcript(&self) -> Vec<String> {
        let line = |entry: Entry| match entry.kind {
            Kind::Prompt(prompt) => format!("{} {:?}", entry.text, prompt.delivery),
            Kind::Tool(tool) => format!("{} {:?}", tool.name, tool.status),
            Kind::TurnEnd { outcome, .. } => format!("{outcome:?}"),
            _ => entry.text,
        };
        self.entries().into_iter().map(line).collect()
    }
}

fn delta(text: &str) -> Event {
    Event::Delta { block: "block".into(), voice: Voice::Reply, text: text.into() }
}

fn block(text: &str) -> Event {
    Event::Block { block: "block".into(), parent: None, voice: Voice::Reply, text: text.into() }
}

fn call(key: &str, class: ToolClass, parent: Option<&str>) -> Event {
    let call = Call { name: key.into(), class, summary: String::new(), input: None };
    Event::Tool { tool: key.into(), parent: parent.map(Into::into), call }
}

fn ask(key: &str) -> Event {
    Event::Asked(Box::new(Asked {
        ask: key.into(),
        tool: Some(key.into()),
        kind: AskKind::Permission,
        wants: "asks to run".into(),
        target: None,
        detail: None,
        edit: None,
        agent_said: None,
        questions: Vec::new(),
        choices: vec![allow("Allow"), deny("Deny")],
    }))
}

fn answer(choice: &str) -> Answer {
    Answer { choice: choice.into(), ..Answer::default() }
}

fn answered(key: &str, choice: &str) -> Effect {
    Effect::Instruct(Instruction::Answer { ask: key.into(), answer: answer(choice) })
}

fn prompted(entry: u64, text: &str) -> Effect {
    Effect::Deliver { prompt: EntryId(entry), text: text.into(), attachments: Vec::new() }
}

fn received(entry: u64) -> Event {
    Event::PromptReceived { prompt: EntryId(entry), known_as: format!("prompt-{entry}") }
}

fn background(tasks: usize) -> Event {
    let task =
        |n: usize| Task { id: n.to_string(), description: String::new(), is_agent: true, started_at: 0 };
    Event::Tasks((0..tasks).map(task).collect())
}

fn resume(conversation: &str, branch_at: Option<&str>) -> Effect {
    Effect::Launch {
        resume: Some(Resume {
            conversation: conversation.into(),
            installation: Installation::default(),
            branch_at: branch_at.map(Into::into),
        }),
    }
}

const ABILITIES: Abilities = Abilities {
    steer: true,
    rewind: true,
    restore_files: true,
    attachments: true,
    terminal_sessions: true,
    ..Abilities::NONE
};
const IDLE_LIMIT: Millis = 30 * 60_000;

const LAUNCH: Effect = Effect::Launch { resume: None };
const COMPLETED: Event = Event::TurnEnded(Ending::Completed);
