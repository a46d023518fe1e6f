//! Lines in, readable events out. These cover what the real programs are hard to steer into; the browser tests run
//! the real ones.

use std::path::Path;

use crate::agents::testing::{odd_values, replace_nth};
use expect_test::expect;
use pleat_protocol::{
    document::{Answer, Chosen},
    id::EntryId,
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::*;
use crate::{
    agents::{
        adapter::{Adapter, Output, Start},
        event::{Ending, Event, Installation, Instruction, Resume, TodoChange},
    },
    process::Environment,
};

/// An adapter whose agent is played by the test, and has no files.
struct Talk {
    adapter: Box<dyn Adapter>,
    out: Output,
    last_request: Value,
}

impl Talk {
    fn start(profile: &Profile, conversation: Option<&str>, chosen: &Chosen) -> Self {
        let resume = conversation.map(|id| Resume {
            conversation: id.into(),
            installation: Installation::default(),
            branch_at: None,
        });
        let nowhere = "/no/such/folder";
        let environment = Environment::of(&[("HOME", nowhere), ("GEMINI_CLI_SYSTEM_SETTINGS_PATH", nowhere)]);
        let start =
            Start { resume: resume.as_ref(), ..Start::plain(chosen, &environment, Path::new(nowhere)) };
        let adapter = (profile.start)(&start).ok().unwrap().adapter;
        let mut talk = Self { adapter, out: Output::default(), last_request: Value::Null };
        talk.adapter.begin(&mut talk.out);
        talk
    }

    fn in_a_turn(profile: &Profile) -> Self {
        let mut talk = Self::start(profile, None, &Chosen::default());
        talk.answer(json!({"agentCapabilities": {"loadSession": true}}));
        talk.answer(json!({"sessionId": "the-session", "modes": {"currentModeId": "default"}}));
        talk.instruct(Instruction::Prompt { prompt: EntryId(1), text: "Hi".into(), files: Vec::new() });
        talk.story();
        talk
    }

    fn hear(&mut self, message: &Value) {
        self.adapter.handle_line(&message.to_string(), &mut self.out);
        if self.adapter.awaited_file().is_some() {
            self.adapter.do_without_file(&mut self.out);
        }
    }

    fn instruct(&mut self, instruction: Instruction) {
        self.adapter.handle_instruction(instruction, &mut self.out);
    }

    fn written(&self) -> impl Iterator<Item = Value> {
        self.out.lines.iter().map(|line| serde_json::from_str(line).unwrap())
    }

    fn last_request(&self) -> Value {
        let requests = self.written().filter(|it| it["method"].is_string() && it["id"].is_number());
        requests.last().map_or(self.last_request.clone(), |request| request["id"].clone())
    }

    fn answer(&mut self, result: Value) {
        self.hear(&json!({"id": self.last_request(), "result": result}));
    }

    fn say(&mut self, text: &str) {
        self.hear(&update(json!({"sessionUpdate": "agent_message_chunk", "content": {"text": text}})));
    }

    fn think(&mut self, text: &str, meta: Value) {
        let chunk = json!({"sessionUpdate": "agent_thought_chunk", "content": {"text": text}, "_meta": meta});
        self.hear(&update(chunk));
    }

    /// What was reported since the last call, and then what was written.
    fn story(&mut self) -> String {
        let written = self.written().map(|message| match message["method"].as_str() {
            Some(method) => format!("> {method}\n"),
            None => format!("> {}\n", message.get("result").unwrap_or(&message["error"]["code"])),
        });
        let story = self.out.events.iter().filter_map(tell).map(|line| line + "\n").chain(written).collect();
        self.last_request = self.last_request();
        self.out = Output::default();
        story
    }
}

fn tell(event: &Event) -> Option<String> {
    Some(match event {
        Event::Delta { .. } | Event::Menu(_) | Event::Uses { .. } | Event::Conversation { .. } => {
            return None;
        }
        Event::Block { voice, text, .. } => format!("{voice:?}: {text}"),
        Event::Tool { call, .. } => format!("{}: {}", call.name, call.summary),
        Event::ToolEnded { result, .. } => {
            format!("{:?}: {:?}", result.status, result.output.as_ref().map(|it| &it.text))
        }
        Event::Asked(asked) => {
            let choices: Vec<_> = asked.choices.iter().map(|choice| choice.label.as_str()).collect();
            format!("{}: {}", asked.wants, choices.join(", "))
        }
        Event::Notice { text, .. } | Event::Caveat { text } => format!("({text})"),
        Event::Todos(TodoChange::Replace(todos)) => format!("{todos:?}"),
        Event::TurnEnded(Ending::Failed(trouble)) => format!("Failed: {}", trouble.message),
        other => format!("{other:?}"),
    })
}

fn update(update: Value) -> Value {
    json!({"method": "session/update", "params": {"update": update}})
}

fn call(id: &str, kind: &str, status: &str, text: &str) -> Value {
    let content = json!([{"type": "content", "content": {"text": text}}]);
    update(json!({
        "sessionUpdate": "tool_call", "toolCallId": id, "title": "ls", "kind": kind, "status": status,
        "content": content, "locations": [{"path": "/project/a"}], "rawInput": {"command": "ls"},
    }))
}

fn permission(id: u64, options: &[(&str, &str)]) -> Value {
    let options = options.iter().map(|(id, kind)| json!({"optionId": id, "name": id, "kind": kind}));
    let tool_call =
        json!({"toolCallId": "call", "title": "ls", "kind": "execute", "rawInput": {"command": "ls"}});
    let params = json!({"toolCall": tool_call, "options": options.collect::<Vec<_>>()});
    json!({"id": id, "method": "session/request_permission", "params": params})
}

fn plain() -> Profile {
    configured("mine", "Mine")
}

#[test]
fn a_replay_is_passed_over_and_the_choices_are_made_before_it_is_ready() {
    let chosen = Chosen { model: Some("pro".into()), mode: Some("plan".into()), ..Chosen::default() };
    let mut talk = Talk::start(&GEMINI, Some("earlier"), &chosen);
    talk.answer(
        json!({"agentCapabilities": {"loadSession": true}, "authMethods": [{"id": "oauth-personal"}]}),
    );
    talk.say("An old reply");
    talk.hear(&call("old", "read", "completed", "An old result"));
    talk.answer(json!({"models": {"currentModelId": "auto"}, "modes": {"currentModeId": "default"}}));
    talk.answer(json!({}));
    talk.say("[MODE_UPDATE] plan");
    talk.answer(json!({}));
    expect![[r#"
        Steerable { obstacle: None }
        Login(Login { kind: ApiKey, words: "an API key" })
        Ready
        > initialize
        > session/load
        > session/set_model
        > session/set_mode
    "#]]
    .assert_eq(&talk.story());
}

#[test]
fn an_agent_that_cannot_resume_says_so_before_and_after() {
    let stories = [None, Some("earlier")].map(|conversation| {
        let mut talk = Talk::start(&plain(), conversation, &Chosen::default());
        talk.answer(json!({"protocolVersion": 1}));
        talk.answer(json!({"sessionId": "new"}));
        talk.story()
    });
    expect![[r#"
        (The agent cannot take up a conversation again. Once it has been stopped, as it is when idle, the model no longer sees what came before.)
        Ready
        > initialize
        > session/new

        (The agent has started afresh. The model does not see what is above.)
        Ready
        > initialize
        > session/new
    "#]].assert_eq(&stories.join("\n"));
}

#[test]
fn a_model_cannot_change_the_mode_by_saying_so() {
    let mut talk = Talk::in_a_turn(&GEMINI);
    talk.say("[MODE_UPDATE] yolo");
    talk.hear(&call("replace__1", "edit", "pending", ""));
    talk.say("[MODE_UPDATE] autoEdit");
    expect![[r#"
        Reply: [MODE_UPDATE] yolo
        replace: a
        Chose { setting: Mode, value: Some("autoEdit") }
    "#]]
    .assert_eq(&talk.story());
}

#[test]
fn a_retry_replaces_a_broken_reply_and_a_block_fails_the_turn() {
    let mut talk = Talk::in_a_turn(&GEMINI);
    talk.say("Half a sen");
    talk.think("[Retry 1/4] NO_FINISH_REASON. Retrying in 1s...", Value::Null);
    talk.think("_[Stream interrupted. Retrying response...]_", json!({"retry": true}));
    talk.say("A whole sentence.");
    talk.answer(json!({"stopReason": "end_turn"}));
    talk.instruct(Instruction::Prompt { prompt: EntryId(2), text: "More".into(), files: Vec::new() });
    talk.think("[Retry 3/4] SAFETY_BLOCKED. Retrying in 4s...", Value::Null);
    talk.answer(json!({"stopReason": "end_turn"}));
    expect![[r#"
        (The model's provider gave no usable reply. Retry 1 comes after 1 s.)
        Abandoned { block: "block-1" }
        Reply: A whole sentence.
        TurnEnded(Completed)
        (The model's provider blocked the reply. Retry 3 comes after 4 s.)
        Failed: Google's filters blocked the reply. Word the prompt differently, or pick another model.
        > session/prompt
    "#]]
    .assert_eq(&talk.story());
}

#[test]
fn stop_answers_each_request_that_is_open_or_still_to_come() {
    let mut talk = Talk::in_a_turn(&plain());
    talk.hear(&permission(0, &[("yes", "allow_once")]));
    talk.instruct(Instruction::Interrupt);
    talk.hear(&permission(1, &[("yes", "allow_once")]));
    talk.answer(json!({"stopReason": "end_turn"}));
    expect![[r#"
        Run: ls
        asks to run: Allow, Deny
        AskWithdrawn { ask: "0" }
        TurnEnded(Stopped)
        > session/cancel
        > {"outcome":{"outcome":"cancelled"}}
        > {"outcome":{"outcome":"cancelled"}}
    "#]]
    .assert_eq(&talk.story());
}

#[test]
fn an_option_is_known_by_its_kind_and_none_is_lost() {
    let options = [
        ("server", "allow_always"),
        ("tool", "allow_always"),
        ("allow", "reject_once"),
        ("odd", "allow_twice"),
    ];
    let mut talk = Talk::in_a_turn(&plain());
    for choice in ["allow_always-1", "deny", "allow"] {
        talk.hear(&permission(0, &options));
        let answer = Answer { choice: choice.into(), ..Answer::default() };
        talk.instruct(Instruction::Answer { ask: "0".into(), answer });
    }
    expect![[r#"
        Run: ls
        asks to run: server, tool, Deny
        asks to run: server, tool, Deny
        asks to run: server, tool, Deny
        > {"outcome":{"outcome":"selected","optionId":"tool"}}
        > {"outcome":{"outcome":"selected","optionId":"allow"}}
        > {"outcome":{"outcome":"cancelled"}}
    "#]]
    .assert_eq(&talk.story());
}

#[test]
fn without_its_record_a_call_shows_what_the_protocol_has_and_the_waiting_ends() {
    let mut talk = Talk::in_a_turn(&GEMINI);
    let ended = call("run_shell_command__1", "execute", "completed", "a      \nb      ");
    talk.hear(&ended);
    expect![[r#"
        (Pleat could not read Gemini CLI's record of this conversation, so a call may lack its result, and a command that failed may show as done.)
        run_shell_command: ls
        Done: Some("a\nb")
    "#]].assert_eq(&talk.story());
    (0..2).for_each(|_| talk.hear(&ended));
    talk.adapter.handle_line(&ended.to_string(), &mut talk.out);
    assert_eq!(talk.adapter.awaited_file(), None);
}

#[test]
fn what_is_unknown_never_leaves_a_turn_hanging() {
    let mut talk = Talk::in_a_turn(&plain());
    talk.hear(&update(json!({"sessionUpdate": "weather", "sky": "blue"})));
    talk.hear(&update(
        json!({"sessionUpdate": "plan", "entries": [{"content": "Rest", "status": "dozing"}]}),
    ));
    talk.hear(&update(json!({"sessionUpdate": "plan", "entries": 7})));
    talk.hear(&json!({"id": "new", "method": "terminal/create"}));
    talk.answer(json!({"stopReason": "boredom", "usage": "little"}));
    expect![[r#"
        [Todo { id: "0", text: "Rest", status: Pending }]
        (The agent sent a message that Pleat cannot read, so something may be missing here. Updating Pleat may help.)
        (The agent asked for something that Pleat cannot show, so it was declined.)
        (The agent ended its turn without a reply.)
        TurnEnded(Completed)
        > -32601
    "#]].assert_eq(&talk.story());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_request_is_asked_or_answered_and_the_turn_ends_whatever_is_wrong_inside(
        agent in 0..3usize,
        kind in prop::sample::select(&["execute", "edit", "read", "think", "unheard-of"]),
        position in 1..20usize,
        odd in odd_values(),
    ) {
        let spoil = |mut message: Value, part: &str| {
            replace_nth(&mut message[part], &mut position.clone(), &odd);
            message
        };
        let mut talk = Talk::in_a_turn(&[GEMINI, OPENCODE, plain()][agent]);
        talk.hear(&spoil(call("call", kind, "pending", "Why"), "params"));
        talk.hear(&spoil(permission(0, &[("yes", "allow_once"), ("ever", "allow_always")]), "params"));
        let asks = talk.out.events.iter().filter(|event| matches!(event, Event::Asked(_))).count();
        prop_assert_eq!(asks + talk.out.lines.len(), 1);

        talk.hear(&spoil(call("call", kind, "completed", "Done"), "params"));
        let result = json!({"stopReason": "end_turn", "usage": {"inputTokens": u64::MAX, "thoughtTokens": u64::MAX}});
        talk.hear(&spoil(json!({"id": talk.last_request(), "result": result}), "result"));
        prop_assert_eq!(talk.out.lines.len(), 1);
        prop_assert_eq!(talk.out.events.last(), Some(&Event::TurnEnded(Ending::Completed)));
    }
}
