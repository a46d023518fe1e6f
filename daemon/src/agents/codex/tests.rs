//! What the real program is hard to steer into. The browser tests run it.

use expect_test::expect;
use pleat_protocol::document::{Answer, Chosen, QuestionReply};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::{
    agents::{
        records::format::About,
        testing::{odd_values, replace_nth, show},
    },
    process::Environment,
};

/// A Codex whose thread `t` is open, and that has been sent one prompt, as request 1.
struct Rig {
    codex: Codex,
    out: Output,
}

impl Rig {
    fn unopened() -> Self {
        let (chosen, environment) = (Chosen::default(), Environment::of(&[]));
        let start = Start::plain(&chosen, &environment, "/nowhere".as_ref());
        Self { codex: Codex::new(&start, Steering::new(&start)), out: Output::default() }
    }

    fn new() -> Self {
        let mut rig = Self::unopened();
        (rig.codex.opening, rig.codex.thread) = (None, "t".into());
        rig.prompt(1);
        rig.out.lines.clear();
        rig
    }

    fn instruct(&mut self, instruction: Instruction) {
        self.codex.handle_instruction(instruction, &mut self.out);
    }

    fn prompt(&mut self, id: u64) {
        self.instruct(Instruction::Prompt { prompt: EntryId(id), text: "Hi".into(), files: Vec::new() });
    }

    fn hear(&mut self, lines: impl IntoIterator<Item = Value>) {
        lines.into_iter().for_each(|line| self.codex.handle_line(&line.to_string(), &mut self.out));
    }

    /// The events since the last call, and then the lines for Codex.
    fn news(&mut self) -> String {
        let Output { events, lines } = std::mem::take(&mut self.out);
        show(events) + &lines.iter().map(|line| format!("< {line}\n")).collect::<String>()
    }
}

fn promised(request: u64, turn: &str) -> Value {
    json!({"id": request, "result": {"turn": {"id": turn}}})
}

fn turn(stage: &str, thread: &str, id: &str, status: &str) -> Value {
    json!({"method": format!("turn/{stage}"), "params": {"threadId": thread, "turn": {"id": id, "status": status}}})
}

fn item(stage: &str, item: Value) -> Value {
    json!({"method": format!("item/{stage}"), "params": {"threadId": "t", "turnId": "u", "item": item}})
}

fn echo(prompt: &str) -> Value {
    item("completed", json!({"type": "userMessage", "id": "m", "clientId": prompt}))
}

fn request(method: &str, params: Value) -> Value {
    json!({"id": 0, "method": method, "params": params})
}

#[test]
fn a_steer_that_misses_its_turn_begins_another_within_ours() {
    let (ended, begun) = (turn("completed", "t", "u", "completed"), promised(2, "v"));
    for race in [[ended.clone(), begun.clone()], [begun, ended]] {
        let mut rig = Rig::new();
        rig.hear([promised(1, "u"), turn("started", "t", "u", ""), echo("1")]);
        rig.prompt(2);
        rig.hear(race);
        rig.hear([turn("started", "t", "v", ""), echo("2"), turn("completed", "t", "v", "a new status")]);
        assert_eq!(show(rig.out.events), "received 1\nreceived 2\nCompleted\n");
    }
}

#[test]
fn a_retry_takes_back_the_half_written_reply() {
    let mut rig = Rig::new();
    let reply = |stage, id| item(stage, json!({"type": "agentMessage", "id": id, "text": "Whole."}));
    rig.hear([promised(1, "u"), reply("started", "a"), reply("completed", "a"), reply("started", "b")]);
    rig.hear([json!({"method": "error", "params": {"error": {"message": "1/5"}, "willRetry": true}})]);
    assert!(rig.news().starts_with("Reply: Whole.\nabandoned b\n(The model's provider cannot be reached"));
}

#[test]
fn a_stop_waits_until_there_is_a_turn_to_interrupt() {
    let mut rig = Rig::new();
    rig.instruct(Instruction::Interrupt);
    rig.hear([promised(1, "u")]);
    assert_eq!(rig.news(), "");
    rig.hear([turn("started", "t", "u", ""), turn("completed", "t", "u", "interrupted")]);
    expect![[r#"
        dropped 1
        Stopped
        < {"id":2,"method":"turn/interrupt","params":{"threadId":"t","turnId":"u"}}
    "#]]
    .assert_eq(&rig.news());
}

#[test]
fn what_cannot_be_shown_is_declined_and_an_unknown_item_is_still_a_step() {
    let mut rig = Rig::new();
    let secret = json!([{"id": "key", "question": "Your key?", "isSecret": true}]);
    rig.hear([
        request("item/fileChange/requestApproval", json!({"itemId": "never started"})),
        request("item/tool/requestUserInput", json!({"questions": secret})),
        request("telepathy/request", json!({})),
        item("completed", json!({"type": "imageGeneration", "id": "i"})),
    ]);
    expect![[r#"
        (Codex asked for something that Pleat cannot show, so it was declined.)
        (Codex asked for something that Pleat cannot show, so it was declined.)
        (Codex asked for something that Pleat cannot show, so it was declined.)
        i: imageGeneration 
        < {"id":0,"error":{"code":-32601,"message":"Pleat does not support this request"}}
        < {"id":0,"error":{"code":-32601,"message":"Pleat does not support this request"}}
        < {"id":0,"error":{"code":-32601,"message":"Pleat does not support this request"}}
    "#]]
    .assert_eq(&rig.news());
}

#[test]
fn a_tool_servers_form_is_answered_in_its_own_types() {
    let mut rig = Rig::new();
    let properties = json!({"a": {"type": "integer"}, "b": {"type": "boolean"}, "c": {"type": "string"}});
    let form = json!({"serverName": "shop", "requestedSchema": {"properties": properties}});
    rig.hear([request("mcpServer/elicitation/request", form)]);
    let typed = QuestionReply { text: "12".into(), picked: Vec::new() };
    let replies = vec![typed.clone(), QuestionReply { picked: vec![1], ..QuestionReply::default() }, typed];
    let answer = Answer { choice: "allow".into(), reason: None, replies };
    rig.instruct(Instruction::Answer { ask: "0".into(), answer });
    expect![[r#"
        < {"id":0,"result":{"action":"accept","content":{"a":12,"b":false,"c":"12"}}}
    "#]]
    .assert_eq(&rig.news());
}

#[test]
fn only_the_systems_own_shell_is_left_out_of_a_command() {
    assert_eq!(items::unwrapped(r#"/bin/bash -lc "echo 'a b'""#), "echo 'a b'");
    for kept in ["./bash -lc ls", "/bin/../tmp/bash -c ls", "/bin/bash -lc ls more", "/bin/bash -lc 'ls"] {
        assert_eq!(items::unwrapped(kept), kept);
    }
}

#[test]
fn a_subscription_is_known_even_when_its_account_cannot_be_read() {
    let mut rig = Rig::unopened();
    rig.codex.begin(&mut rig.out);
    rig.hear([
        json!({"id": 1, "result": {}}),
        json!({"id": 2, "result": {"config": {}}}),
        json!({"id": 3, "error": {"message": "no network"}}),
        json!({"id": 4, "result": {"authMethod": "chatgpt", "requiresOpenaiAuth": true}}),
    ]);
    rig.hear((5..=8).map(|id| json!({"id": id, "result": {}})));
    rig.hear([json!({"id": 9, "result": {"thread": {"id": "t"}, "modelProvider": "openai"}})]);
    let is_it =
        |event: &Event| matches!(event, Event::Login(login) if login.words == "a ChatGPT subscription");
    assert!(rig.out.events.iter().any(is_it));
}

#[test]
fn a_session_file_in_the_older_format_reads_without_what_was_rolled_back() {
    let line = |kind: &str, payload: Value| json!({"type": kind, "payload": payload}).to_string();
    let prompt = |words: &str| line("event_msg", json!({"type": "user_message", "message": words}));
    let call = json!({"type": "function_call", "call_id": "c", "name": "exec_command", "arguments": r#"{"cmd":"ls"}"#});
    let output = "Process exited with code 2\nOutput:\nno such folder\n";
    let lines = [
        line("session_meta", json!({"id": "t", "cwd": "/project", "source": "cli"})),
        line("session_meta", json!({"id": "the fork's source", "cwd": "/elsewhere"})),
        prompt("List it"),
        line("response_item", call),
        line("response_item", json!({"type": "function_call_output", "call_id": "c", "output": output})),
        prompt("Undone"),
        line("event_msg", json!({"type": "thread_rolled_back", "num_turns": 1})),
        prompt("Again"),
        line("event_msg", json!({"type": "agent_message", "message": "Done."})),
    ];
    let mut index = (records::RECORDS.index)("".as_ref());
    (0..).zip(&lines).for_each(|(at, line)| index.handle_line(at, line));
    let about = About { conversation: "t".into(), folder: "/project".into(), title: "List it".into() };
    assert_eq!(index.about().as_ref(), Some(&about));
    let (mut reader, mut out) = ((records::RECORDS.reader)(&about), Output::default());
    for at in index.live_lines() {
        reader.handle_line(&lines[at as usize], &mut out);
    }
    expect![[r#"
        > List it
        c: exec_command ls
        c: Failed "no such folder\n"
        > Again
        Reply: Done.
    "#]]
    .assert_eq(&show(out.events));
}

fn whole_turn() -> Vec<Value> {
    let command =
        json!({"type": "commandExecution", "id": "c", "command": "ls", "status": "completed", "exitCode": 0});
    let change = json!({"path": "/project/a", "kind": {"type": "add"}, "diff": "a\n"});
    let scout = json!({"type": "subAgentActivity", "id": "s", "kind": "started", "agentThreadId": "x", "agentPath": "/a"});
    let usage = json!({"total": {"totalTokens": 9}, "last": {"totalTokens": 9, "inputTokens": 8}});
    vec![
        promised(1, "u"),
        turn("started", "t", "u", "inProgress"),
        echo("1"),
        item("started", command.clone()),
        request("item/commandExecution/requestApproval", json!({"itemId": "c", "command": "ls", "cwd": "/"})),
        item("completed", command),
        item("started", json!({"type": "fileChange", "id": "f", "changes": [change]})),
        request("item/fileChange/requestApproval", json!({"threadId": "t", "itemId": "f"})),
        item("started", scout),
        turn("completed", "x", "w", "completed"),
        json!({"method": "thread/tokenUsage/updated", "params": {"threadId": "t", "tokenUsage": usage}}),
        turn("completed", "t", "u", "completed"),
        // The list of its terminals. That request's id depends on whether the subagent was noticed.
        json!({"id": 2, "result": {"data": [{"itemId": "c", "processId": "7", "command": "ls"}]}}),
        json!({"id": 3, "result": {"data": [{"itemId": "c", "processId": "7", "command": "ls"}]}}),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 256, ..Default::default() })]

    #[test]
    fn a_turn_ends_once_and_allows_nothing_whatever_is_wrong_inside_a_line(
        damaged in 0..whole_turn().len(),
        mut position in 1..10usize,
        odd in odd_values(),
    ) {
        let mut lines = whole_turn();
        let body = if lines[damaged].get("params").is_some() { "params" } else { "result" };
        for (_, field) in lines[damaged][body].as_object_mut().unwrap().iter_mut().filter(|(name, _)| *name != "threadId") {
            replace_nth(field, &mut position, &odd);
        }
        let mut rig = Rig::new();
        rig.hear(lines);
        prop_assert_eq!(rig.out.events.iter().filter(|event| matches!(event, Event::TurnEnded(_))).count(), 1);
        prop_assert!(rig.out.lines.iter().all(|line| !line.contains("accept")));
    }
}
