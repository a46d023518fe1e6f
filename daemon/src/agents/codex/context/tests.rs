use axum::http;
use expect_test::expect;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{responses::Responses, window};
use crate::agents::{
    gateway::{Api, Purpose, testing::*},
    testing::odd_values,
};

fn message(id: &str, role: &str, text: &str) -> Value {
    json!({"type": "message", "id": format!("msg_{id}"), "role": role, "content": [{"text": text}]})
}

fn items(turns: &[Turn]) -> Vec<Value> {
    let mut items = vec![message("agents", "user", "# AGENTS.md instructions for /project")];
    for (turn, (prompt, steps, has_note)) in turns.iter().enumerate() {
        items.extend(
            has_note.then(|| message("note", "user", "<environment_context>.</environment_context>")),
        );
        items.push(message(&format!("u{turn}"), "user", prompt));
        for (step, (words, calls)) in steps.iter().enumerate() {
            let (id, sealed) = (format!("{turn}.{step}"), (step == 0).then_some("c2VhbGVk"));
            let summary = json!([{"type": "summary_text", "text": words}]);
            items.push(json!({"type": "reasoning", "id": format!("rs_{id}"), "summary": summary, "encrypted_content": sealed}));
            items.push(message(&id, "assistant", words));
            let calls =
                (0..*calls).map(|call| (format!("{id}.{call}"), ["function_call", "custom_tool_call"][call]));
            items.extend(
                calls
                    .clone()
                    .map(|(id, kind)| json!({"type": kind, "call_id": id, "name": "run", "input": "ls"})),
            );
            let output =
                if step == 0 { json!(words) } else { json!([{"type": "input_text", "text": words}]) };
            items.extend(calls.map(
                |(id, kind)| json!({"type": format!("{kind}_output"), "call_id": id, "output": output}),
            ));
        }
        items.push(message(&format!("a{turn}"), "assistant", prompt));
    }
    items
}

fn body(items: &[Value]) -> Value {
    json!({"model": "m", "input": ([&[message("prompt", "developer", "Be Codex.")], items].concat()), "store": false})
}

fn line(kind: &str, payload: &Value) -> String {
    format!("{}\n", json!({"type": kind, "payload": payload}))
}

fn header(base: &Value) -> String {
    line("session_meta", &json!({"base_instructions": {"text": "Be Codex."}, "history_base": base}))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_edited_request_says_what_was_planned(turns in turns(), attempts in attempts()) {
        check_edits(&Responses::default(), &body(&items(&turns)).to_string(), &attempts);
    }

    #[test]
    fn the_record_and_a_request_agree(turns in turns()) {
        let (items, mut record) = (items(&turns), window::open("/nowhere".as_ref()));
        record.handle_line(&header(&Value::Null));
        for item in &items {
            record.handle_line(&line("response_item", item));
            record.history(None);
        }
        assert_eq!(record.history(None), history(&Responses::default(), &body(&items).to_string()));
    }

    #[test]
    fn no_value_out_of_place_does_harm(turns in turns(), n in 1..120_usize, with in odd_values()) {
        check_damage(&Responses::default(), body(&items(&turns)), n, &with);
    }
}

#[test]
fn a_fold_changes_no_other_byte() {
    let body = r#"{ "new": 1.50, "input": [{"type":"reasoning","id":"rs_1","summary":[],"content":[{"text":"hm"}]},
        {"type":"reasoning","id":"rs_2","summary":[{"text":"cut \ud83d"}],"encrypted_content":"\u0041"},
        {"type":"function_call_output", "call_id":"1", "output" : [{"type":"input_image"}], "new":1e3}] }"#;
    let body = body.replace("\n        ", "");
    let ops = |_: &_| ["rs_1", "rs_2", "r:1"].map(|id| fold(id, "less")).to_vec();
    let expected = body
        .replace(r#"[{"text":"hm"}]"#, r#"[{"type":"reasoning_text","text":"less"}]"#)
        .replace(r#"[{"type":"input_image"}]"#, r#""less""#);
    assert_eq!(steered(&Responses::default(), &body, ops).0, expected);
}

#[test]
fn only_the_conversations_own_requests_are_edited() {
    let api = Responses { thread: "ours".to_owned().into() };
    let purpose = |path, thread, kind: &str| {
        let metadata = json!({"request_kind": kind}).to_string();
        let request =
            http::Request::post(path).header("thread-id", thread).header("x-codex-turn-metadata", metadata);
        api.purpose(&request.body(()).unwrap().into_parts().0)
    };
    assert_eq!(purpose("/responses?api-version=1", "ours", "turn"), Some(Purpose::Turn));
    assert_eq!(purpose("/responses", "ours", "compaction"), Some(Purpose::Compaction));
    assert_eq!(purpose("/responses", "a subagent's", "turn"), None);
    assert_eq!([purpose("/responses", "ours", "memory"), purpose("/models", "ours", "turn")], [None, None]);
}

#[test]
fn a_fork_has_its_sources_turns_and_a_bookmark_reaches_behind_a_compaction() {
    let turn = |name: &str, tokens: u64| {
        let usage = json!({"input_tokens": tokens, "total_tokens": tokens});
        let counted =
            json!({"type": "token_count", "info": {"total_token_usage": usage, "last_token_usage": usage}});
        line("event_msg", &json!({"type": "task_started", "turn_id": name}))
            + &line("response_item", &message(name, "user", name))
            + &line("response_item", &message("reply", "assistant", "Yes."))
            + &line("event_msg", &counted)
    };
    let home = tempfile::tempdir().unwrap();
    let [old, new] = ["01", "02"].map(|day| home.path().join("sessions/2026/01").join(day));
    let shared = header(&Value::Null) + &turn("one", 1_012);
    std::fs::create_dir_all(&old).and(std::fs::create_dir_all(&new)).unwrap();
    std::fs::write(old.join("rollout-then-source.jsonl"), shared.clone() + &turn("undone", 1_100)).unwrap();
    let kept =
        [message("two", "user", "two"), json!({"type": "compaction", "encrypted_content": "c2VhbGVk"})];
    let own = header(&json!({"thread_id": "source", "end_byte_offset": shared.len()}))
        + &turn("two", 1_200)
        + &line("event_msg", &json!({"type": "task_started", "turn_id": "compaction"}))
        + &line("compacted", &json!({"replacement_history": kept}))
        + &turn("three", 1_300)
        + &turn("taken back", 1_400)
        + &line("event_msg", &json!({"type": "thread_rolled_back", "num_turns": 1}));
    std::fs::write(new.join("rollout-now-fork.jsonl"), &own).unwrap();
    let mut record = window::open(&new.join("rollout-now-fork.jsonl"));
    own.lines().for_each(|line| record.handle_line(line));

    let (latest, earlier) = (record.history(None), record.history(Some("two")));
    expect![[r#"
        Some("Be Codex.")
        User: [you two]
        User, stays: [reply [A summary of the conversation so far, which only the provider can read]]
        User: [you three]
        Assistant: [reply Yes.]
        Some("Be Codex.")
        User: [you one]
        Assistant: [reply Yes.]
        User: [you two]
        Assistant: [reply Yes.]
    "#]]
    .assert_eq(&(outline(&latest) + &outline(&earlier)));
    let usage = earlier.usage.unwrap();
    assert_eq!((usage.messages, usage.tokens, earlier.preamble.tool_tokens), (3, 1_200, 1_000));
}
