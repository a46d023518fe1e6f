//! Feeds arbitrary text to what reads an agent's output, records and requests, for `tests/fuzz`. A panic is a finding.

use std::path::Path;

use pleat_protocol::{
    Millis,
    command::Action,
    context::{
        Change, Engine,
        history::History,
        op::{Actor, Op},
    },
    document::{Answer, Applied, Chosen, Document},
    id::CommandId,
};
use uuid::Uuid;

use super::{
    BUILT_IN, Profile, acp,
    adapter::{Adapter, Output, Start},
    codex,
    event::Instruction,
    gateway::{Api, Purpose, Request},
};
use crate::{
    process::Environment,
    session::{Effect, Session, Step, Supplied},
};

/// A session whose user prompts whenever it is idle, and answers every ask.
struct Rig {
    now: Millis,
    session: Session,
    /// What a viewer makes of its patches.
    document: Document,
    adapter: Box<dyn Adapter>,
    out: Output,
    /// Stands in for the nil UUID, so that a line can name our latest prompt.
    last_uuid: Uuid,
}

/// Each line is the agent's, or its session file's if it begins with `@`. A line of `!` is Stop.
pub fn output(agent: &str, scratch: &Path, text: &str) {
    let profile = BUILT_IN.iter().find(|profile| profile.id == agent).expect("no such agent");
    let (chosen, environment) = (Chosen::default(), Environment::of(&[]).with("HOME", scratch.to_str()));
    let start = Start::plain(&chosen, &environment, scratch);
    let Ok(launch) = (profile.start)(&start) else { panic!("{agent} cannot be started") };
    let (now, document, out, last_uuid) = Default::default();
    let mut rig = Rig { now, session: session(profile), document, adapter: launch.adapter, out, last_uuid };
    rig.adapter.begin(&mut rig.out);
    rig.act(Action::prompt("Go"));
    text.lines().for_each(|line| rig.hear(line));
}

fn session(profile: &Profile) -> Session {
    let id = "fuzzed".parse().expect("it is an id");
    let mut session = Session::create(0, id, profile.label(), profile.abilities, "/project".into());
    session.handle_creation(0, CommandId::random(), true, None).expect("it has no prompt to refuse");
    session
}

impl Rig {
    fn hear(&mut self, line: &str) {
        self.now += 20;
        let line = line.replace(&Uuid::nil().to_string(), &self.last_uuid.to_string());
        match (line.strip_prefix('@'), &self.session.state().turn) {
            (Some(line), _) => self.adapter.handle_file_line(line, &mut self.out),
            (None, Some(turn)) if line == "!" => self.act(Action::Stop { turn: turn.id }),
            (None, _) => {
                if self.adapter.awaited_file().is_some() {
                    self.adapter.do_without_file(&mut self.out);
                }
                self.adapter.handle_line(&line, &mut self.out);
            }
        }
        self.settle();
        if let Some(ask) = self.session.state().asks.first() {
            let choice = ask.choices.first().expect("an ask cannot be answered").id.clone();
            self.act(Action::Answer { ask: ask.id, answer: Answer { choice, ..Answer::default() } });
        } else if self.session.is_idle() {
            self.act(Action::prompt("Go on"));
        }
    }

    fn act(&mut self, action: Action) {
        self.session.handle_command(self.now, CommandId::random(), action, Supplied::default());
        self.settle();
    }

    fn settle(&mut self) {
        loop {
            let Output { events, lines } = std::mem::take(&mut self.out);
            for line in lines {
                assert!(!line.contains('\n'), "one message became two");
                let uuid = line.split_once(r#""uuid":""#).and_then(|(_, rest)| rest.get(..36)?.parse().ok());
                self.last_uuid = uuid.unwrap_or(self.last_uuid);
            }
            events.into_iter().for_each(|event| self.session.handle_event(self.now, event));
            let Some(Step { commit, effects }) = self.session.poll_step(self.now) else { return };
            for patch in commit.patches {
                assert!(
                    !matches!(self.document.apply(&patch), Applied::Mismatch(_)),
                    "a viewer lost its place"
                );
            }
            for effect in effects {
                let instruction = match effect {
                    Effect::Deliver { prompt, text, .. } => {
                        Instruction::Prompt { prompt, text, files: Vec::new() }
                    }
                    Effect::Instruct(instruction) => instruction,
                    _ => continue,
                };
                self.adapter.handle_instruction(instruction, &mut self.out);
            }
        }
    }
}

/// Imports the text as the saved session of each agent that would take it for its own, and maps its context.
pub fn record(text: &str) {
    let (path, lines) = (Path::new("/nowhere/session.jsonl"), text.lines().collect::<Vec<_>>());
    for profile in BUILT_IN {
        let Some(records) = &profile.records else { continue };
        let mut index = (records.index)(path);
        (0..).zip(&lines).for_each(|(at, line)| index.handle_line(at, line));
        let Some(about) = index.about() else { continue };
        let mut reader = (records.reader)(&about);
        for at in index.live_lines() {
            reader.handle_line(lines[at as usize], &mut Output::default());
        }
        if let Some(window) = profile.route.as_ref().and_then(|route| route.window) {
            let mut window = window(path);
            lines.iter().for_each(|line| window.handle_line(line));
            let history = window.history(None);
            let plan = fold_and_group(&history).plan();
            plan.wire(&history.messages);
            window.rewriter().map(|rewriter| rewriter.differs(&plan));
        }
    }
}

/// Each line is the body of a request through the gateway, which remembers the one before.
pub fn requests(text: &str) {
    for api in [&acp::Contents as &dyn Api, &codex::Responses::default()] {
        let mut latest = None;
        for body in text.lines() {
            let read =
                |earlier| Request::read(api, Purpose::Turn, body.to_owned().into(), earlier).ok().flatten();
            let Some(request) = read(latest.as_ref()) else { continue };
            let history = request.history();
            assert!(read(None).is_some_and(|alone| alone.history() == history), "an earlier request shows");
            let is_json = |text: &str| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
            let edited = request.edited(api, &fold_and_group(&history).plan());
            assert!(edited.is_none_or(|edited| is_json(&edited)), "an edit broke the request");
            latest = Some(request);
        }
    }
}

fn fold_and_group(history: &History) -> Engine {
    let mut engine = Engine::default();
    engine.sync(history);
    [Change::Steering(true), Change::Tail(0)].into_iter().for_each(|change| _ = engine.change(change));
    let ids: Vec<String> = engine.blocks().iter().map(|block| block.id.to_string()).collect();
    let op = |(at, pair): (usize, &[String])| match at % 3 {
        0 => Op::Group { first: pair[0].as_str().into(), last: pair[1].as_str().into(), summary: None },
        _ => Op::Fold { id: pair[0].as_str().into(), digest: None },
    };
    engine.transact(Actor::Human, None, ids.windows(2).enumerate().rev().map(op).collect());
    engine
}
